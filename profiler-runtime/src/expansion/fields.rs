//! What `#[derive(Weights)]` calls for each field.

use super::Instance;
use crate::weights::{is_all_weights, is_weight_in_field};
use profiler_model::Tensors;
use profiler_model::tensor::Purpose;

/// A chain of values may be longer than the stack is deep.
const MAX_DEPTH: usize = 64;

/// What the user has said of a field.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Marking {
    /// Nothing, since the derive is not theirs.
    Inferred,
    /// Its tensors are weights.
    Plain,
    /// So are those of the struct in it.
    Flatten,
}

/// Hears of a field that is marked as a buffer.
pub fn skip_field(tensors: &mut Tensors, name: &'static str) {
    tensors.fields.cover(name);
}

/// Lists a field's tensors, and in a deep listing its layer's.
#[inline(always)]
pub fn list_field(
    tensors: &mut Tensors,
    name: &'static str,
    marking: Marking,
    list: impl Fn(&mut Tensors),
    instance: Instance<'_>,
) {
    list_erased(tensors, name, marking, &list, &instance);
}

fn list_erased(
    tensors: &mut Tensors,
    name: &'static str,
    marking: Marking,
    list: &dyn Fn(&mut Tensors),
    instance: &Instance<'_>,
) {
    let inferred = (marking == Marking::Inferred).then_some(name);
    let start = tensors.parameters.len();
    if inferred.is_none_or(|name| holds_weights(tensors, name, list)) {
        list(tensors);
    }
    // A matrix type of the user's own is no layer.
    let as_weight = inferred.filter(|name| tensors.parameters.len() == start && is_all_weights(name));
    let fields = &mut tensors.fields;
    let Some(layer) = instance.layer() else {
        let is_unread = instance.may_be_layer() && !instance.is_standard();
        fields.unsure = fields.unsure.or(as_weight.filter(|_| is_unread));
        return;
    };
    let outer = fields.outer_weight;
    let is_entered = fields.is_deep || marking == Marking::Flatten || outer.or(as_weight).is_some();
    let identity = (instance.identity.address, instance.identity.type_key);
    if is_entered && fields.depth < MAX_DEPTH && fields.entered.insert(identity, ()).is_none() {
        fields.cover(name);
        fields.depth += 1;
        fields.outer_weight = outer.or(as_weight);
        layer.parameters(tensors);
        tensors.fields.depth -= 1;
        tensors.fields.outer_weight = outer;
    }
}

fn holds_weights(tensors: &mut Tensors, name: &'static str, list: &dyn Fn(&mut Tensors)) -> bool {
    let (purpose, start) = (tensors.purpose(), tensors.parameters.len());
    let wants_weights = std::mem::take(&mut tensors.sketches.wants_weights);
    tensors.set_purpose(Purpose::Parameters);
    list(tensors);
    tensors.sketches.wants_weights = wants_weights;
    tensors.set_purpose(purpose);
    let verdict = tensors.parameters.get(start).map_or(Some(false), |first| is_weight_in_field(first, name));
    tensors.parameters.truncate(start);
    let fields = &mut tensors.fields;
    if verdict.is_none() && fields.outer_weight.is_none() {
        fields.unsure.get_or_insert(name);
    }
    verdict.unwrap_or(fields.outer_weight.is_some())
}
