//! Explains a kernel's time from what was recorded of it.

use profiler_model::profile::{FindingKind, FindingRule, OpCategory, Signature, TensorShape};

use super::advice::{self, Advice};
use super::facts::Facts;
use super::kernels::{Kernel, MANY_TEMPORARIES};
use super::purpose::Purpose;
use crate::rows::Callee;
use crate::units::{amount, bytes, exact, rounded_time, shape};

/// A cause that only makes work slower is named where the work takes this many times what it needs.
const SLOWER: f64 = 2.0;
/// A product of fewer rows is bound by reading its right side.
const FEW_ROWS: u64 = 32;
/// Fewer groups cost little beyond their work.
const LEAST_GROUPS: i64 = 8;
/// A weight is at least this many times the input that it multiplies.
const OUTSIZED: u64 = 8;
/// A shape is fixed if it came this often in a third of the layers. A growing cache has each shape once.
const MANY_CALLS: u64 = 8;
/// A product that allocates this many times its result has copied its operands.
const CONVERTS: f64 = 8.0;
/// A copy of less than this takes a fraction of a millisecond.
const SMALL_CACHE_BYTES: f64 = 1e6;
/// Arithmetic on an element takes less than this.
const SLOW_ELEMENT_NS: f64 = 1.5;
/// What it takes to gather a byte into a temporary, and to read it again.
const UNFOLDING_NS: f64 = 0.4;
const FUNCTIONS: &[&str] = &[
    "gelu",
    "gelu_erf",
    "erf",
    "tanh",
    "exp",
    "log",
    "sin",
    "cos",
    "silu",
    "sigmoid",
    "elu",
    "powf",
    "Activation",
];

/// One reason for lost time.
pub(super) struct Cause {
    pub kind: FindingKind,
    pub rule: FindingRule,
    pub title: &'static str,
    /// A sentence or two, true of this kernel.
    pub reason: String,
    pub advice: Option<&'static Advice>,
    /// What the kernel would lose no longer.
    pub lost_ns: f64,
    /// Its share is large only because the rest of the run is short.
    pub is_minor: bool,
}

type Explainer = fn(&Kernel, &Facts) -> Option<Cause>;

/// The first that applies wins.
const EXPLAINERS: &[Explainer] = &[
    grouped,
    strided,
    element_type,
    repeated_heads,
    cache_copy,
    fixed_operand,
    copy,
    scalar_function,
    softmax,
    batch_norm,
    im2col,
];

pub(super) fn of(kernel: &Kernel, facts: &Facts) -> Option<Cause> {
    EXPLAINERS.iter().find_map(|explain| explain(kernel, facts))
}

impl Cause {
    fn new(rule: FindingRule, title: &'static str, reason: String, lost_ns: f64) -> Self {
        Self { kind: FindingKind::Compute, rule, title, reason, advice: None, lost_ns, is_minor: false }
    }

    fn of_copy(rule: FindingRule, title: &'static str, reason: String, kernel: &Kernel) -> Self {
        Self { kind: FindingKind::Memory, ..Self::new(rule, title, reason, kernel.ns) }
    }

    fn with(self, advice: impl Into<Option<&'static Advice>>) -> Self {
        Self { advice: advice.into(), ..self }
    }
}

/// The time beyond the least, if that is much.
fn excess_ns(kernel: &Kernel, facts: &Facts) -> Option<f64> {
    let least_ns = facts.least_ns(kernel);
    (kernel.ns >= SLOWER * least_ns).then_some(kernel.ns - least_ns)
}

fn elements(tensor: &TensorShape) -> f64 {
    tensor.shape.iter().map(|&length| length as f64).product()
}

fn grouped(kernel: &Kernel, facts: &Facts) -> Option<Cause> {
    let groups = kernel.setting("groups").filter(|&groups| groups >= LEAST_GROUPS && facts.is_candle)?;
    let excess_ns = excess_ns(kernel, facts)?;
    let (input, output) = (kernel.input(0)?, kernel.usual.outputs.first()?);
    let has_one_each = [input, output].iter().all(|of| of.shape.get(1) == Some(&(groups as u64)));
    let is_depthwise = has_one_each && !kernel.name.to_lowercase().contains("transpose");
    // With the time that each of those forms takes for a FLOP.
    let (advice, each_ns) = match input.shape.len() {
        3 => (&advice::DEPTHWISE_1D, 1.2),
        _ => (&advice::DEPTHWISE_2D, 0.25),
    };
    let shifted_ns = each_ns * kernel.flops;
    let advice = (is_depthwise && 2.0 * shifted_ns <= excess_ns).then_some(advice);
    let reason = format!(
        "candle runs a {} convolution once for each of its {} groups, and then joins the results.",
        if is_depthwise { "depthwise" } else { "grouped" },
        exact(groups as u64),
    );
    let lost_ns = excess_ns - advice.map_or(0.0, |_| shifted_ns);
    Some(Cause::new(FindingRule::GroupedConvolution, "Convolution in groups", reason, lost_ns).with(advice))
}

fn strided(kernel: &Kernel, facts: &Facts) -> Option<Cause> {
    let input = kernel.input(0).filter(|input| input.contiguous == Some(false) && facts.is_candle)?;
    let [batches @ .., rows, _] = &input.shape[..] else { return None };
    let batch = batches.iter().fold(1_u64, |product, &length| product.saturating_mul(length));
    let what = match kernel.name {
        _ if batch < 2 => return None,
        "Linear" if *rows <= FEW_ROWS => "one product".into(),
        "broadcast_matmul" => {
            format!(
                "a copy of the {} right side",
                bytes(kernel.input(1).filter(|of| of.shape.len() == 2)?.bytes as f64)
            )
        }
        _ => return None,
    };
    let reason = format!(
        "Its {} input is strided, not contiguous, so candle makes {what} for each of the {} batch entries.",
        shape(&input.shape),
        exact(batch),
    );
    Some(
        Cause::new(FindingRule::StridedInput, "Strided input", reason, excess_ns(kernel, facts)?)
            .with(&advice::CONTIGUOUS),
    )
}

fn element_type(kernel: &Kernel, facts: &Facts) -> Option<Cause> {
    let is_judged = kernel.flops > 0.0 && kernel.is_on_cpu() && !facts.profile.run.debug_build;
    let dtype = &kernel.input(0).filter(|input| is_judged && matches!(&*input.dtype, "bf16" | "f16"))?.dtype;
    let (reason, lost_ns) = match kernel.temporaries() {
        Some(times) if times >= CONVERTS && kernel.usual.inputs.iter().all(|of| of.shape.len() < 4) => (
            format!(
                "On the CPU it converts `{dtype}` to `f32` in each call, in copies of {times:.0}× its result."
            ),
            0.6 * kernel.ns,
        ),
        // In `f32` it moves twice the bytes.
        _ => (
            format!("It multiplies `{dtype}`, for which this CPU has no fast kernel."),
            Some(kernel.ns - 2.0 * facts.least_ns(kernel)).filter(|&ns| ns >= kernel.ns / 2.0)?,
        ),
    };
    Some(
        Cause::new(FindingRule::ElementType, "Slow element type", reason, lost_ns)
            .with(&advice::SINGLE_PRECISION),
    )
}

fn repeated_heads(kernel: &Kernel, _: &Facts) -> Option<Cause> {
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
        || Cause::of_copy(FindingRule::RepeatedHeads, "Keys and values are repeated", reason.into(), kernel);
    repeats.then(|| cause().with(&advice::GROUP_QUERIES))
}

fn cache_copy(kernel: &Kernel, _: &Facts) -> Option<Cause> {
    let joins = match kernel.name {
        "cat" => kernel.usual.inputs.len() == 2 && kernel.grows(),
        "append" => kernel.temporaries() >= Some(0.5),
        _ => false,
    };
    let size = kernel.usual.outputs.first().filter(|_| joins)?.bytes as f64;
    let reason = format!("To add one position to a KV cache of {}, it copies the whole cache.", bytes(size));
    let cause = Cause::of_copy(FindingRule::CacheCopy, "The cache is copied for each token", reason, kernel);
    Some(Cause { is_minor: size < SMALL_CACHE_BYTES, ..cause }.with(&advice::RESERVED_CACHE))
}

fn copy(kernel: &Kernel, facts: &Facts) -> Option<Cause> {
    let op = kernel
        .op
        .filter(|&op| Purpose::of(Callee::Op(op), facts.any_accelerator) == Some(Purpose::Copying))?;
    let Some(weight) =
        kernel.input(0).filter(|input| input.shape.len() == 2 && is_large_operand(input, kernel, facts))
    else {
        let reason = "Copies and casts compute nothing.".into();
        return Some(Cause::of_copy(FindingRule::CopiesAndCasts, "Copies and casts", reason, kernel));
    };
    let (verb, advice) = match op.category {
        OpCategory::Cast => ("converts", (op.name == "to_dtype").then_some(&advice::CAST_ONCE)),
        _ => ("copies", (op.name == "contiguous").then_some(&advice::VIEW)),
    };
    let reason = format!(
        "In each call it {verb} a weight of {} ({}), only to multiply by it.",
        shape(&weight.shape),
        bytes(weight.bytes as f64)
    );
    Some(
        Cause::of_copy(FindingRule::CopiesAndCasts, "A weight is copied in each call", reason, kernel)
            .with(advice),
    )
}

/// Scales or copies a tensor such as the cached keys of a cross-attention. `copy` has the plain matrices.
fn fixed_operand(kernel: &Kernel, facts: &Facts) -> Option<Cause> {
    let is_scaling = matches!(kernel.name, "mul" | "div" | "affine");
    let [input] = &kernel.usual.inputs[..] else { return None };
    let prepares = is_scaling || (matches!(kernel.name, "contiguous" | "to_dtype") && input.shape.len() > 2);
    let is_fixed = kernel.usual.calls >= MANY_CALLS.saturating_mul(kernel.layers.len() as u64 / 3 + 1);
    let reason = || {
        format!(
            "It goes over all of a tensor of {} ({}) in each of {} calls, only to multiply a far smaller one by it.",
            shape(&input.shape),
            bytes(input.bytes as f64),
            exact(kernel.usual.calls),
        )
    };
    let cause =
        || Cause::of_copy(FindingRule::RepeatedWork, "Work is repeated on a fixed tensor", reason(), kernel);
    let lost_ns = kernel.usual.total_ns as f64;
    (prepares && is_fixed && is_large_operand(input, kernel, facts))
        .then(|| Cause { lost_ns, ..cause() }.with(&advice::PREPARE_ONCE))
}

/// Whether the tensor is the right side of a product in the same layer, and dwarfs the left.
fn is_large_operand(tensor: &TensorShape, kernel: &Kernel, facts: &Facts) -> bool {
    let Some(path) = kernel.layers.first() else { return false };
    let is_by_it = |call: &Signature| match &call.inputs[..] {
        [left, right] => {
            elements(right) == elements(tensor) && left.bytes.saturating_mul(OUTSIZED) <= tensor.bytes
        }
        _ => false,
    };
    let mut products =
        facts.kernels.iter().filter(|of| of.op.is_some() && of.flops > 0.0 && of.layers.contains(path));
    products.any(|product| product.pass.signatures.iter().any(is_by_it))
}

fn scalar_function(kernel: &Kernel, facts: &Facts) -> Option<Cause> {
    let is_judged = facts.is_candle && kernel.is_on_cpu() && !facts.profile.run.debug_build;
    let input = kernel.input(0).filter(|_| is_judged && FUNCTIONS.contains(&kernel.name))?;
    let call_ns = kernel.usual.total_ns as f64 / kernel.usual.calls.max(1) as f64;
    let each_ns = Some(call_ns / elements(input)).filter(|&ns| ns >= SLOW_ELEMENT_NS && call_ns >= 10e3)?;
    let reason =
        format!("candle computes it one element at a time, on one thread: {each_ns:.1}ns an element.");
    Some(Cause::new(FindingRule::ScalarFunction, "Scalar function", reason, excess_ns(kernel, facts)?))
}

fn softmax(kernel: &Kernel, facts: &Facts) -> Option<Cause> {
    let input = kernel.input(0).filter(|_| kernel.name == "softmax" && facts.is_candle)?;
    let is_last = kernel.setting("dim").is_some_and(|dim| dim == -1 || dim + 1 == input.shape.len() as i64);
    let each = rounded_time(kernel.usual.total_ns as f64 / kernel.usual.calls.max(1) as f64);
    let reason =
        format!("It is five operations, each a pass over memory: {each} for {}.", shape(&input.shape));
    let cause = Cause::new(FindingRule::UnfusedSoftmax, "Unfused softmax", reason, excess_ns(kernel, facts)?);
    Some(cause.with(is_last.then_some(&advice::FUSED_SOFTMAX)))
}

fn batch_norm(kernel: &Kernel, facts: &Facts) -> Option<Cause> {
    let &path = kernel.layers.first().filter(|_| kernel.name == "BatchNorm" && facts.is_candle)?;
    let position = facts.rows.position(Some(path))?;
    let follows_convolution = facts.rows.layers[position.checked_sub(1)?].layer.kind == "Conv2d";
    let reason = "It is four operations or more, each a pass over memory.".into();
    let cause = Cause::new(FindingRule::UnfoldedNorm, "Unfused batch norm", reason, kernel.ns);
    follows_convolution.then(|| cause.with(&advice::FOLD_NORM))
}

fn im2col(kernel: &Kernel, facts: &Facts) -> Option<Cause> {
    let is_judged = facts.is_candle && kernel.is_on_cpu() && !facts.profile.run.debug_build;
    let convolves = matches!(&*kernel.name.to_lowercase(), "conv1d" | "conv2d");
    let times = kernel.temporaries().filter(|&times| is_judged && convolves && times >= MANY_TEMPORARIES)?;
    let copying_ns = (UNFOLDING_NS * kernel.pass.allocated_bytes? as f64).min(kernel.ns / 2.0);
    let reason = format!(
        "candle first unfolds the input into a matrix (im2col), so the slowest allocates {times:.0}× its result, and \
         runs at {} FLOP/s.",
        amount(1e9 * kernel.flops / kernel.ns),
    );
    let lost_ns = copying_ns.max(kernel.ns - facts.least_ns(kernel));
    Some(Cause::new(FindingRule::SlowMatmul, "Convolutions copy their input", reason, lost_ns))
}
