//! Finds the tensors that share their elements, as a weight that is tied through `reshape` or `detach` does.
//!
//! An address alone cannot tell, since a later model may get that of one that was dropped. But ids rise
//! over time: a tensor that existed when the address was last seen in use is its only owner.

use crate::fork::PerProcess;
use profiler_model::autograd::next_tensor_id;
use profiler_model::hash::FastMap;
use profiler_model::tensor::Parameter;
use std::sync::{Mutex, PoisonError};

/// Far more than any model has.
const MAX_STORAGES: usize = 1 << 18;

static STORAGES: PerProcess<Mutex<FastMap<Elements, Sighting>>> = PerProcess::new(|_| Mutex::default());

/// The address and the offset, and the count.
type Elements = ((usize, usize), u64);

#[derive(Clone, Copy)]
struct Sighting {
    original: u64,
    is_variable: bool,
    /// The next tensor's id at that time.
    at: u64,
}

pub(crate) fn find_originals(parameters: &mut [Parameter]) {
    if parameters.iter().all(|parameter| parameter.storage.is_none()) {
        return;
    }
    let now = next_tensor_id();
    let mut storages = STORAGES.get().lock().unwrap_or_else(PoisonError::into_inner);
    if storages.len() >= MAX_STORAGES {
        storages.clear();
    }
    for parameter in parameters {
        let Some((storage, id)) = parameter.storage.take().zip(parameter.id) else { continue };
        let is_variable = parameter.requires_grad == Some(true) && !parameter.is_view;
        let own = Sighting { original: parameter.original.unwrap_or(id), is_variable, at: now };
        let known = storages.entry((storage, parameter.count)).or_insert(own);
        // A variable is detached anew for each step.
        let is_same = id < known.at || parameter.is_view || (known.is_variable && !is_variable);
        *known = if is_same { Sighting { at: now, ..*known } } else { own };
        parameter.original = Some(known.original);
    }
}
