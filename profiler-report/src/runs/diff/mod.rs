//! What changed between two runs.

mod compare;
mod flame;
mod sections;

use std::fmt;

use serde::Serialize;

pub use self::compare::{diff, diff_with_map};
pub(super) use self::sections::Tables;
use super::ports::{Comparison, plot};
use crate::View;
use crate::document::{self, Document};
use crate::redact::Redactor;

/// What changed between a base run and a new one.
///
/// Runs of different lengths compare by the *pass*: one call of the heaviest outermost layer.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// The base run as a whole.
    pub base: Whole,
    /// The new run as a whole.
    pub new: Whole,
    /// Where the models, machines, builds or shapes differ.
    pub warnings: Vec<String>,
    /// The median over layers of new own time to base own time. Far from 1, it points at the machine or
    /// at something that all layers share. `None` with fewer than five layers to go by.
    pub common_ratio: Option<f64>,
    /// Each layer in each direction, by falling size of effect.
    pub layers: Vec<Change>,
    /// Each operation, by falling size of effect. Its time is also in its callers' own time.
    pub ops: Vec<Change>,
    /// Each scope, likewise.
    pub scopes: Vec<Change>,
    /// Each phase, likewise. Its own time is all of its wall time.
    pub phases: Vec<Change>,
    /// The layers as pairs, whatever their names, and where their values first differ. In JSON, its fields
    /// stand beside the others.
    #[serde(flatten)]
    pub comparison: Comparison,
    #[serde(skip)]
    redactor: Redactor,
}

/// One run's totals.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Whole {
    /// What tells the run from others: its program, its name and its date, as far as it has them.
    pub label: String,
    /// The phase to which the run was narrowed.
    pub phase: Option<String>,
    /// How many passes the run made.
    pub passes: u64,
    /// Recorded time for a pass.
    pub time_ns: f64,
    /// Forward and backward FLOPs for a pass.
    pub flops: Option<f64>,
    /// Whether `flops` has all the products.
    pub flops_complete: Option<bool>,
    /// Heap bytes allocated in a pass.
    pub allocated_bytes: Option<f64>,
    /// The number of blocks behind `allocated_bytes`, in layers only.
    pub allocations: Option<f64>,
    /// The highest rise of the heap within one call.
    pub peak_bytes: Option<u64>,
    /// The highest level of the process's heap.
    pub heap_peak_bytes: Option<u64>,
    /// The mean time of a step, without warm-up.
    pub step_ns: Option<f64>,
    /// The items that steps handled in a second.
    pub samples_per_second: Option<f64>,
    /// The mean time to a request's first token.
    pub time_to_first_token_ns: Option<u64>,
    /// The rate at which prompts were read.
    pub prompt_tokens_per_second: Option<f64>,
    /// The rate of decoding.
    pub tokens_per_second: Option<f64>,
    /// The 95th percentile of the time between tokens.
    pub between_tokens_p95_ns: Option<u64>,
    /// What a token adds to the KV cache.
    pub cache_bytes_per_token: Option<u64>,
    /// The model's parameters.
    pub params: Option<u64>,
    /// Whether `params` has all the weights.
    pub params_complete: Option<bool>,
}

/// One row in both runs.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// A layer's path, or the name of an operation or scope.
    pub name: String,
    /// Whether this is a layer's backward pass.
    pub backward: bool,
    /// The path of the layer above.
    pub parent: Option<String>,
    /// `None` for a row that was added.
    pub base: Option<Figures>,
    /// `None` for a row that was removed.
    pub new: Option<Figures>,
    /// How much the row's own time added to a pass. A layer's children have effects of their own, so
    /// an ancestor is not blamed for them.
    pub effect_ns: f64,
    /// The change in own time for a call is under two standard errors of the row's call times.
    pub within_noise: bool,
}

/// One row in one run. Figures are for one call, and `own` leaves out child layers, or for an
/// operation or scope all that it calls.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Figures {
    /// Calls in a pass.
    pub calls_per_pass: f64,
    /// The mean time, with children.
    pub time_ns: f64,
    /// The mean own time.
    pub own_ns: f64,
    /// The standard error of `time_ns`. `None` with fewer than two calls.
    pub error_ns: Option<f64>,
    /// FLOPs, with children.
    pub flops: Option<f64>,
    /// Own FLOPs.
    pub own_flops: Option<f64>,
    /// Whether `flops` and `own_flops` have all the products.
    pub flops_complete: Option<bool>,
    /// Heap bytes allocated, with children.
    pub allocated_bytes: Option<f64>,
    /// Own heap bytes allocated.
    pub own_allocated_bytes: Option<f64>,
    /// Heap blocks allocated, with children.
    pub allocations: Option<f64>,
    /// The highest rise of the heap in any call.
    pub peak_bytes: Option<u64>,
    /// The input shapes of the most frequent call.
    pub input_shapes: Vec<Vec<u64>>,
    /// The output shapes of the most frequent call.
    pub output_shapes: Vec<Vec<u64>>,
}

impl Diff {
    /// The diff for a terminal. Of the view, width, colour, `full`, `top` and `filter` apply.
    pub fn render(&self, view: &View) -> String {
        self.document(view).text(view)
    }

    /// The diff for a pull request. Of the view, `full`, `top` and `filter` apply.
    pub fn to_markdown(&self, view: &View) -> String {
        self.redacted().document(view).markdown()
    }

    /// Every field of this value.
    pub fn to_json(&self) -> String {
        document::json(self)
    }

    /// One page that works offline, with a differential flame graph and every row.
    pub fn to_html(&self) -> String {
        let (mut summary, mut tables) = (Document::default(), Document::default());
        let diff = self.redacted();
        sections::summary(&diff, &mut summary);
        sections::tables(&diff, &View::new().full(true), &mut tables);
        let title = document::html(&format!("{} → {}", diff.base.label, diff.new.label));
        let (style, script) = (include_str!("page.css"), include_str!("page.js"));
        format!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>Diff: {title}</title>\n<link rel=\"icon\" href=\"data:,\">\n<style>\n{style}</style>\n\
             <main>\n{}{}{}{}</main>\n<script>\n{script}</script>\n</html>\n",
            summary.html(),
            plot::errors(&diff.comparison),
            if diff.comparison.is_port {
                flame::of_pairs(&diff.comparison)
            } else {
                flame::graph(&diff.layers)
            },
            tables.html(),
        )
    }

    fn redacted(&self) -> Self {
        let mut diff = self.clone();
        for warning in &mut diff.warnings {
            diff.redactor.prose(warning);
        }
        diff.comparison.redact(&mut diff.redactor);
        for side in [&mut diff.base, &mut diff.new] {
            diff.redactor.prose(&mut side.label);
            if let Some(phase) = &mut side.phase {
                diff.redactor.name(phase);
            }
        }
        for row in [&mut diff.layers, &mut diff.ops, &mut diff.scopes, &mut diff.phases].into_iter().flatten()
        {
            diff.redactor.name(&mut row.name);
            if let Some(parent) = &mut row.parent {
                diff.redactor.name(parent);
            }
        }
        diff
    }

    fn document(&self, view: &View) -> Document {
        let mut document = Document::default();
        sections::summary(self, &mut document);
        sections::tables(self, view, &mut document);
        document
    }
}

/// The diff in the default [`View`], without a final newline.
impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.render(&View::new()).trim_end())
    }
}

impl Change {
    fn label(&self) -> String {
        super::words::row_name(&self.name, self.backward)
    }

    fn both(&self) -> Option<(&Figures, &Figures)> {
        self.base.as_ref().zip(self.new.as_ref())
    }

    /// New own time for a call, as a multiple of the base's.
    fn ratio(&self) -> Option<f64> {
        self.both().map(|(base, new)| new.own_ns / base.own_ns).filter(|ratio| ratio.is_finite())
    }

    /// How much a figure for one call adds to a pass.
    fn effect_of(&self, figure: fn(&Figures) -> f64) -> f64 {
        let per_pass = |side: Option<&Figures>| side.map_or(0.0, |side| figure(side) * side.calls_per_pass);
        per_pass(self.new.as_ref()) - per_pass(self.base.as_ref())
    }
}

impl Figures {
    fn own_ns_per_pass(&self) -> f64 {
        self.own_ns * self.calls_per_pass
    }
}
