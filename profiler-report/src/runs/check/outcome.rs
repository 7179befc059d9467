//! What a check found.

use std::fmt;

use serde::Serialize;

use super::sections;
use crate::View;
use crate::document;
use crate::redact::Redactor;
use crate::runs::{Divergence, LayerError};

/// What a [`Check`](super::Check) found.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
#[must_use]
pub struct Outcome {
    /// The answer.
    pub verdict: Verdict,
    /// The limit that applied.
    pub max_regression: f64,
    /// How many base runs there were.
    pub base_runs: usize,
    /// How many new runs there were.
    pub new_runs: usize,
    /// How many layers were large enough, and had calls enough, to be judged.
    pub judged: usize,
    /// One pass through the model, slower or not. `None` where it could not be judged.
    pub whole: Option<Slowdown>,
    /// A request's time to its first token. `None` without generation, or with under 5 requests a side.
    pub first_token: Option<Slowdown>,
    /// The time between two tokens, with sampling. `None` without generation, or with under 5 of them a side.
    pub between_tokens: Option<Slowdown>,
    /// The layers at fault, the costliest first. An ancestor is here only for what they do not explain.
    pub regressions: Vec<Slowdown>,
    /// Layers that stand out past the limit, but by no more than noise could explain. They fail nothing.
    pub suspects: Vec<Slowdown>,
    /// The budgets that were exceeded.
    pub overruns: Vec<Overrun>,
    /// The limit on values, if there was one.
    pub max_error: Option<f64>,
    /// The output that is furthest from the base's. `None` without that limit.
    pub largest_error: Option<LayerError>,
    /// Where the values first differ by more than rounding. It fails nothing while all errors are within the limit.
    pub first_divergence: Option<Divergence>,
    /// What could not be judged, and why.
    pub doubts: Vec<String>,
    /// Where the machines, builds or shapes differ.
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub(super) judges_times: bool,
    #[serde(skip)]
    pub(super) redactor: Redactor,
}

/// The answer of a [`Check`](super::Check).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// Nothing is past a limit.
    Passed,
    /// A layer or the whole regressed, a budget was exceeded, or values differ.
    Failed,
    /// Nothing failed, but something that matters could not be judged.
    #[default]
    TooLittleData,
}

/// The time of a layer's call, or of a pass, on both sides.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Slowdown {
    /// The layer's path. In a profile without layers, the name of a scope or operation.
    pub name: String,
    /// Whether this is the layer's backward pass.
    pub backward: bool,
    /// The time in the base runs, with children included.
    pub base_ns: f64,
    /// The time in the new runs.
    pub new_ns: f64,
    /// The times are means over all calls but the first. Otherwise they are those of the faster calls.
    pub by_mean: bool,
    /// New time to base time for the median of its twins, or else of the other layers. `None` where there are none.
    pub others_ratio: Option<f64>,
    /// What the change adds to a pass.
    pub effect_ns: f64,
    /// The change is past the limit, and too large to be noise.
    pub significant: bool,
}

/// A budget that was exceeded.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Overrun {
    /// The layer's path, the name of the operation, scope or phase, `steps` or `total`.
    pub name: String,
    /// Whether this is a layer's backward pass.
    pub backward: bool,
    /// The budget's key, such as `peak_memory`.
    pub budget: String,
    /// The budget, in nanoseconds, bytes or blocks.
    pub limit: f64,
    /// The median over the new runs.
    pub measured: f64,
}

impl Outcome {
    /// The times that were judged beside the layers, each with what it is of.
    pub(super) fn wholes(&self) -> impl Iterator<Item = (&'static str, &Slowdown)> {
        let all = [
            ("The first token", &self.first_token),
            ("Each further token", &self.between_tokens),
            ("A pass", &self.whole),
        ];
        all.into_iter().filter_map(|(what, slowdown)| Some((what, slowdown.as_ref()?)))
    }

    /// The outcome for a terminal. Of the view, width, colour and `full` apply.
    pub fn render(&self, view: &View) -> String {
        sections::document(self).text(view)
    }

    /// The outcome for a pull request.
    pub fn to_markdown(&self) -> String {
        let mut outcome = self.clone();
        for text in outcome.doubts.iter_mut().chain(&mut outcome.warnings) {
            outcome.redactor.prose(text);
        }
        let slowdowns = outcome.regressions.iter_mut().chain(&mut outcome.suspects).map(|row| &mut row.name);
        for name in slowdowns.chain(outcome.overruns.iter_mut().map(|row| &mut row.name)) {
            outcome.redactor.name(name);
        }
        if let Some(largest) = &mut outcome.largest_error {
            outcome.redactor.name(&mut largest.new);
        }
        if let Some(first) = &mut outcome.first_divergence {
            first.redact(&mut outcome.redactor);
        }
        sections::document(&outcome).markdown()
    }

    /// Every field of this value.
    pub fn to_json(&self) -> String {
        document::json(self)
    }
}

/// The outcome in the default [`View`], without a final newline.
impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.render(&View::new()).trim_end())
    }
}
