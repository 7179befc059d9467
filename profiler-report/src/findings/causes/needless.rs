//! Work that need not be done in each call, or at all.

use profiler_model::profile::{FindingRule, OpCategory, Signature, TensorShape};

use super::{Cause, OUTSIZED, elements};
use crate::findings::advice;
use crate::findings::attention::is_cache;
use crate::findings::facts::Facts;
use crate::findings::kernels::Kernel;
use crate::findings::purpose::Purpose;
use crate::rows::Callee;
use crate::units::{bytes, exact, shape};

/// A shape is fixed if it came this often in a third of the layers. A growing cache has each shape once.
const MANY_CALLS: u64 = 8;
/// A copy of less than this takes a fraction of a millisecond.
const SMALL_CACHE_BYTES: f64 = 1e6;

pub(super) fn repeated_heads(kernel: &Kernel, _: &Facts) -> Option<Cause> {
    let (input, inputs) = (kernel.input(0)?, &kernel.usual.inputs);
    let repeats = match kernel.name {
        "repeat_kv" => kernel.bytes > 0.0,
        "cat" => {
            input.shape.len() == 4
                && inputs.len() > 1
                && inputs.iter().all(|of| of == input)
                && kernel.grows()
        }
        "reshape" | "contiguous" => {
            input.shape.len() == 5 && input.contiguous == Some(false) && kernel.grows()
        }
        _ => false,
    };
    let reason = "In each pass it copies all keys and values once for each query head that shares them.";
    let cause =
        || Cause::needless(FindingRule::RepeatedHeads, "Keys and values are repeated", reason.into(), kernel);
    repeats.then(|| cause().with(&advice::GROUP_QUERIES))
}

pub(super) fn cache_copy(kernel: &Kernel, facts: &Facts) -> Option<Cause> {
    let has_views = |of: &Kernel| {
        of.name == "append" && of.layers.first().is_some_and(|path| kernel.layers.contains(path))
    };
    let (size, advice) = match kernel.name {
        "cat" if is_cache(kernel, facts) => (kernel.bytes / 2.0, &advice::RESERVED_CACHE),
        "append" if kernel.temporaries() >= Some(0.5) => {
            (kernel.pass.allocated_bytes? as f64, &advice::RESERVED_CACHE)
        }
        "contiguous" if kernel.bytes > 0.0 && kernel.grows() && facts.kernels.iter().any(has_views) => {
            (kernel.bytes / 2.0, &advice::CACHE_VIEWS)
        }
        _ => return None,
    };
    let size = size / kernel.calls();
    let reason =
        format!("To add a little to a KV cache, it copies all of it: {} in the mean call.", bytes(size));
    let cause = Cause::needless(FindingRule::CacheCopy, "The cache is copied for each token", reason, kernel);
    Some(Cause { is_minor: size < SMALL_CACHE_BYTES, ..cause }.with(advice))
}

pub(super) fn joins(kernel: &Kernel, _: &Facts) -> Option<Cause> {
    (kernel.name == "cat" && kernel.usual.inputs.len() == 2 && kernel.grows()).then(|| {
        let size = bytes(kernel.bytes / 2.0 / kernel.calls());
        let reason = format!(
            "For each piece that it adds to a tensor, it copies all of that: {size} in the mean call."
        );
        Cause::needless(FindingRule::CopiesAndCasts, "A tensor is joined piece by piece", reason, kernel)
            .with(&advice::JOIN_ONCE)
    })
}

pub(super) fn weight_copy(kernel: &Kernel, facts: &Facts) -> Option<Cause> {
    let (verb, advice) = match kernel.name {
        "to_dtype" => ("converts", &advice::CAST_ONCE),
        "contiguous" => ("copies", &advice::VIEW),
        _ => return None,
    };
    let weight = kernel.input(0).filter(|input| is_weight(input, kernel, facts))?;
    let reason = format!("In each call it {verb} a matrix of {}, only to multiply by it.", describe(weight));
    Some(
        Cause::needless(FindingRule::CopiesAndCasts, "A weight is copied in each call", reason, kernel)
            .with(advice),
    )
}

/// Computes a weight, or scales or copies a tensor such as the cached keys of a cross-attention.
pub(super) fn fixed_operand(kernel: &Kernel, facts: &Facts) -> Option<Cause> {
    let result = kernel.usual.outputs.first().filter(|_| kernel.op.is_some() && is_fixed(kernel))?;
    let prepares = matches!(kernel.name, "mul" | "div" | "affine" | "contiguous" | "to_dtype")
        && kernel.usual.inputs.len() == 1;
    let is_operand = match result.shape.len() {
        2 => is_weight(result, kernel, facts),
        _ => prepares && is_large_operand(result, kernel, facts),
    };
    is_operand.then(|| {
        let (made, calls) = (describe(result), exact(kernel.usual.calls));
        let reason = format!(
            "It makes a tensor of {made} in each of {calls} calls, only to multiply a far smaller one by it."
        );
        let cause = Cause::needless(
            FindingRule::RepeatedWork,
            "A large operand is made again and again",
            reason,
            kernel,
        );
        Cause { lost_ns: kernel.usual.total_ns as f64, ..cause }.with(&advice::PREPARE_ONCE)
    })
}

pub(super) fn copy(kernel: &Kernel, facts: &Facts) -> Option<Cause> {
    let copies = Purpose::of(Callee::Op(kernel.op?), facts.any_accelerator) == Some(Purpose::Copying);
    let reason = || "Copies and casts compute nothing.".into();
    copies.then(|| Cause::needless(FindingRule::CopiesAndCasts, "Copies and casts", reason(), kernel))
}

/// Sines and cosines of one shape are mostly a table of positions.
pub(super) fn table(kernel: &Kernel, facts: &Facts) -> Option<Cause> {
    let angles = kernel.input(0).filter(|input| input.requires_grad != Some(true) && is_fixed(kernel))?;
    let is_other_half = |of: &Kernel| {
        of.name != kernel.name && matches!(of.name, "sin" | "cos") && of.input(0) == Some(angles)
    };
    (matches!(kernel.name, "sin" | "cos") && facts.kernels.iter().any(is_other_half)).then(|| {
        let reason = format!(
            "It computes {} sines and cosines in each call, as for a rotary table.",
            shape(&angles.shape)
        );
        Cause::needless(FindingRule::RepeatedWork, "A table is computed in each call", reason, kernel)
            .with(&advice::TABLE_ONCE)
    })
}

pub(super) fn batch_norm(kernel: &Kernel, facts: &Facts) -> Option<Cause> {
    let &path = kernel.layers.first().filter(|_| kernel.name == "BatchNorm" && facts.is_candle)?;
    let position = facts.rows.position(Some(path))?;
    let follows_convolution = facts.rows.layers[position.checked_sub(1)?].layer.kind == "Conv2d";
    let reason = "It is four operations or more, each a pass over memory.".into();
    let cause = Cause::needless(FindingRule::UnfoldedNorm, "Unfused batch norm", reason, kernel);
    follows_convolution.then(|| cause.with(&advice::FOLD_NORM))
}

fn describe(tensor: &TensorShape) -> String {
    format!("{} ({})", shape(&tensor.shape), bytes(tensor.bytes as f64))
}

fn is_fixed(kernel: &Kernel) -> bool {
    kernel.usual.calls >= MANY_CALLS.saturating_mul(kernel.layers.len() as u64 / 3 + 1)
}

/// A large operand that is a matrix, and is far larger than anything that its layer was given.
fn is_weight(tensor: &TensorShape, kernel: &Kernel, facts: &Facts) -> bool {
    let given = facts
        .layer(kernel.layers.first().copied())
        .and_then(|layer| layer.forward.as_ref()?.signatures.first());
    let is_given = given
        .and_then(|call| call.inputs.first())
        .is_some_and(|input| 2.0 * elements(input) > elements(tensor));
    tensor.shape.len() == 2 && !is_given && is_large_operand(tensor, kernel, facts)
}

/// Whether the tensor is the right side of a product in the same layer, and dwarfs the left.
fn is_large_operand(tensor: &TensorShape, kernel: &Kernel, facts: &Facts) -> bool {
    let Some(row) = facts.rows.layer(kernel.layers.first().copied()) else { return false };
    let dwarfs = |left: &TensorShape| OUTSIZED * elements(left) <= elements(tensor);
    let is_by_it = |call: &Signature| matches!(&call.inputs[..], [left, right] if elements(right) == elements(tensor) && dwarfs(left));
    let is_here = |of: &&Kernel| {
        of.op.is_some_and(|op| op.category == OpCategory::Matmul) && of.layers.contains(&&*row.layer.path)
    };
    // A `Linear` that is built in the call has the tensor for its weight.
    let is_weight_of = |call: &Signature| {
        let features = |tensors: &[TensorShape]| Some(*tensors.first()?.shape.last()?);
        [features(&call.outputs), features(&call.inputs)]
            == [0, 1].map(|axis| tensor.shape.get(axis).copied())
            && call.inputs.first().is_some_and(dwarfs)
    };
    // A line keeps only a few of its signatures, and the operation has them all.
    let mut products = facts.kernels.iter().filter(is_here).filter_map(|of| of.op);
    let mut children =
        row.children.iter().filter_map(|&child| facts.rows.layers[child].layer.forward.as_ref());
    children.any(|child| child.flops > Some(0) && child.signatures.first().is_some_and(is_weight_of))
        || products.any(|product| product.pass.signatures.iter().any(is_by_it))
}
