//! Explains a kernel's time from what was recorded of it.

mod needless;
mod slow;

use profiler_model::profile::{FindingKind, FindingRule, TensorShape};

use super::advice::Advice;
use super::facts::Facts;
use super::kernels::Kernel;

/// A weight is at least this many times the input that it multiplies.
const OUTSIZED: f64 = 8.0;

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
    /// None of the kernel's work is needed, so its least time says nothing.
    pub is_needless: bool,
    /// Its share is large only because the rest of the run is short.
    pub is_minor: bool,
}

type Explainer = fn(&Kernel, &Facts) -> Option<Cause>;

/// The first that applies wins.
const EXPLAINERS: &[Explainer] = &[
    slow::grouped,
    slow::strided,
    needless::repeated_heads,
    needless::cache_copy,
    needless::joins,
    needless::weight_copy,
    needless::fixed_operand,
    needless::copy,
    needless::table,
    needless::batch_norm,
    slow::element_type,
    slow::scalar_function,
    slow::softmax,
    slow::im2col,
];

pub(super) fn of(kernel: &Kernel, facts: &Facts) -> Option<Cause> {
    EXPLAINERS.iter().find_map(|explain| explain(kernel, facts))
}

impl Cause {
    fn new(rule: FindingRule, title: &'static str, reason: String, lost_ns: f64) -> Self {
        Self {
            kind: FindingKind::Compute,
            rule,
            title,
            reason,
            advice: None,
            lost_ns,
            is_needless: false,
            is_minor: false,
        }
    }

    fn needless(rule: FindingRule, title: &'static str, reason: String, kernel: &Kernel) -> Self {
        Self { kind: FindingKind::Memory, is_needless: true, ..Self::new(rule, title, reason, kernel.ns) }
    }

    fn with(self, advice: impl Into<Option<&'static Advice>>) -> Self {
        Self { advice: advice.into(), ..self }
    }
}

fn elements(tensor: &TensorShape) -> f64 {
    tensor.shape.iter().map(|&length| length as f64).product()
}
