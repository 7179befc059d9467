//! What `#[derive(Weights)]` calls for each field.

use super::Instance;
use crate::weights::is_weight_in_field;
use profiler_model::Tensors;
use profiler_model::tensor::Purpose;

/// A chain of values may be longer than the stack is deep.
const MAX_DEPTH: usize = 64;

/// Lists a field's tensors, and in a deep listing its layer's. `inferred` is the field's name, where the
/// user has not said that it is a weight.
#[inline(always)]
pub fn list_field(
    tensors: &mut Tensors,
    inferred: Option<&'static str>,
    list: impl Fn(&mut Tensors),
    instance: Instance<'_>,
) {
    list_erased(tensors, inferred, &list, &instance);
}

fn list_erased(
    tensors: &mut Tensors,
    inferred: Option<&'static str>,
    list: &dyn Fn(&mut Tensors),
    instance: &Instance<'_>,
) {
    if inferred.is_none_or(|name| holds_weights(tensors, name, list)) {
        list(tensors);
    }
    let fields = &mut tensors.fields;
    if let Some(layer) = instance.layer().filter(|_| fields.is_deep && fields.depth < MAX_DEPTH)
        && fields.entered.insert((instance.identity.address, instance.identity.type_key), ()).is_none()
    {
        fields.depth += 1;
        layer.parameters(tensors);
        tensors.fields.depth -= 1;
    }
}

fn holds_weights(tensors: &mut Tensors, name: &'static str, list: &dyn Fn(&mut Tensors)) -> bool {
    let (purpose, start) = (tensors.purpose(), tensors.parameters.len());
    tensors.set_purpose(Purpose::Parameters);
    list(tensors);
    tensors.set_purpose(purpose);
    let verdict = tensors.parameters.get(start).map_or(Some(false), |first| is_weight_in_field(first, name));
    tensors.parameters.truncate(start);
    if verdict.is_none() {
        tensors.fields.unsure.get_or_insert(name);
    }
    verdict == Some(true)
}
