//! Work that is needed, and takes longer than it must.

use profiler_model::profile::FindingRule;

use super::{Cause, OUTSIZED, elements};
use crate::findings::advice;
use crate::findings::facts::Facts;
use crate::findings::kernels::{Kernel, MANY_TEMPORARIES};
use crate::units::{amount, bytes, exact, rounded_time, shape};

/// A cause is named where the work takes this many times what it needs.
const SLOWER: f64 = 2.0;
/// A product of fewer rows is bound by reading its right side.
const FEW_ROWS: u64 = 32;
/// Fewer groups cost little beyond their work.
const LEAST_GROUPS: i64 = 8;
/// A product that allocates this many times its result has copied its operands.
const CONVERTS: f64 = 8.0;
/// Arithmetic on an element takes less than this.
const SLOW_ELEMENT_NS: f64 = 1.5;
/// What it takes to gather a byte into a temporary, and to read it again.
const UNFOLDING_NS: f64 = 0.4;
const FUNCTIONS: &str = "gelu gelu_erf erf tanh exp log sin cos silu sigmoid elu powf Activation";

/// The time beyond the least, if that is much.
fn excess_ns(kernel: &Kernel, facts: &Facts) -> Option<f64> {
    let least_ns = facts.least_ns(kernel);
    (kernel.ns >= SLOWER * least_ns).then_some(kernel.ns - least_ns)
}

pub(super) fn grouped(kernel: &Kernel, facts: &Facts) -> Option<Cause> {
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
    let has_no_stride = elements(output) > 0.55 * elements(input);
    let advice = (is_depthwise && has_no_stride && 2.0 * shifted_ns <= excess_ns).then_some(advice);
    let reason = format!(
        "candle runs a {} convolution once for each of its {} groups, and then joins the results.",
        if is_depthwise { "depthwise" } else { "grouped" },
        exact(groups as u64),
    );
    let lost_ns = excess_ns - advice.map_or(0.0, |_| shifted_ns);
    Some(Cause::new(FindingRule::GroupedConvolution, "Convolution in groups", reason, lost_ns).with(advice))
}

pub(super) fn strided(kernel: &Kernel, facts: &Facts) -> Option<Cause> {
    let input = kernel.input(0).filter(|input| input.contiguous == Some(false) && facts.is_candle)?;
    let [batches @ .., rows, _] = &input.shape[..] else { return None };
    let batch = batches.iter().fold(1_u64, |product, &length| product.saturating_mul(length));
    let (right_bytes, what) = match kernel.name {
        "Linear" if *rows <= FEW_ROWS => (kernel.bytes / kernel.calls(), "one product".into()),
        "broadcast_matmul" => {
            let size = kernel.input(1).filter(|of| of.shape.len() == 2)?.bytes as f64;
            (size, format!("a copy of the {} right side", bytes(size)))
        }
        _ => return None,
    };
    // Otherwise copying the input costs more than it spares.
    if batch < 2 || batch as f64 * right_bytes < OUTSIZED * input.bytes as f64 {
        return None;
    }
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

pub(super) fn element_type(kernel: &Kernel, facts: &Facts) -> Option<Cause> {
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

pub(super) fn scalar_function(kernel: &Kernel, facts: &Facts) -> Option<Cause> {
    let is_judged = facts.is_candle && kernel.is_on_cpu() && !facts.profile.run.debug_build;
    let input =
        kernel.input(0).filter(|_| is_judged && FUNCTIONS.split(' ').any(|name| name == kernel.name))?;
    let call_ns = kernel.usual.total_ns as f64 / kernel.usual.calls.max(1) as f64;
    let each_ns = Some(call_ns / elements(input)).filter(|&ns| ns >= SLOW_ELEMENT_NS && call_ns >= 10e3)?;
    let reason =
        format!("candle computes it one element at a time, on one thread: {each_ns:.1}ns an element.");
    Some(Cause::new(FindingRule::ScalarFunction, "Scalar function", reason, excess_ns(kernel, facts)?))
}

pub(super) fn softmax(kernel: &Kernel, facts: &Facts) -> Option<Cause> {
    let input = kernel.input(0).filter(|_| kernel.name == "softmax" && facts.is_candle)?;
    let is_last = kernel.setting("dim").is_some_and(|dim| dim == -1 || dim + 1 == input.shape.len() as i64);
    let each = rounded_time(kernel.usual.total_ns as f64 / kernel.usual.calls.max(1) as f64);
    let reason =
        format!("It is five operations, each a pass over memory: {each} for {}.", shape(&input.shape));
    let cause = Cause::new(FindingRule::UnfusedSoftmax, "Unfused softmax", reason, excess_ns(kernel, facts)?);
    Some(cause.with(is_last.then_some(&advice::FUSED_SOFTMAX)))
}

pub(super) fn im2col(kernel: &Kernel, facts: &Facts) -> Option<Cause> {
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
