//! A language model's figures, in the terminal's words, and a token's time by the length of its context.

use profiler_model::histogram::{bucket_of, lowest_in};
use profiler_model::profile::{ContextTime, DECODE, PREFILL, Profile};
use serde::Serialize;

use crate::document::{Style, Text};
use crate::sections::generation::{fields, parts};
use crate::slices::pick;

#[derive(Serialize)]
pub(super) struct Panel {
    /// Each label with its text in pieces, and whether a piece is the figure.
    fields: Vec<(&'static str, Vec<(String, bool)>)>,
    /// Each part's name, its time in a mean pass and its share.
    split: Vec<(&'static str, f64, f64)>,
    by_context: Vec<Point>,
    is_batched: bool,
    phases: Vec<&'static str>,
}

/// The decode passes with a context of `from` to `to` tokens.
#[derive(Serialize)]
struct Point {
    from: u64,
    to: u64,
    passes: u64,
    mean_ns: f64,
}

impl Panel {
    pub(super) fn of(profile: &Profile) -> Option<Self> {
        let generation = profile.generation.as_ref()?;
        let pieces =
            |text: &Text| pick(&text.spans, |span| Some((span.text.clone(), span.style == Style::Strong)));
        let part = |&(name, ns): &(&'static str, u64)| {
            let of = |whole: u64| ns as f64 / whole.max(1) as f64;
            Some((name, of(generation.decode_passes), of(generation.decode_ns)))
        };
        let point = |&ContextTime { context, passes, total_ns, .. }: &ContextTime| {
            let to = (lowest_in(bucket_of(context) + 1) - 1).min(generation.longest_context).max(context);
            (passes > 0).then(|| Point {
                from: context,
                to,
                passes,
                mean_ns: total_ns as f64 / passes as f64,
            })
        };
        let has_phase = |name: &str| profile.phases.iter().any(|phase| phase.name == name);
        Some(Self {
            fields: pick(&fields(profile), |(label, text)| Some((*label, pieces(text)))),
            split: generation.split.as_ref().map_or(Vec::new(), |split| pick(&parts(split), part)),
            by_context: pick(&generation.by_context, point),
            is_batched: generation.largest_batch > 1,
            phases: pick(&[PREFILL, DECODE], |&name| has_phase(name).then_some(name)),
        })
    }
}
