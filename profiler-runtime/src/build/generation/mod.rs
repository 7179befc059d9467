//! Decides whether the passes that the recorder took for decoding were that, and gives their record and phases.

mod proof;
mod token;

use super::Circumstances;
use super::view::{Item, View};
use crate::tally::{Duty, Requests, Sums};
use crate::tree::Role;
use profiler_model::histogram::lowest_in;
use profiler_model::profile::{ContextTime, DECODE, Generation, PREFILL, Pass};
use profiler_model::stats::{Missing, Stats};

/// One model's requests, and where their calls are in the view.
pub(super) struct Found<'v, 'a> {
    view: &'v View<'a>,
    model: &'a str,
    requests: Requests,
    /// For each item, whether it is part of a decode pass or of a prompt's. `None` for neither.
    is_decode: Vec<Option<bool>>,
}

/// Of several models, the one whose tokens took longest.
pub(super) fn find<'v, 'a>(view: &'v View<'a>) -> Option<Found<'v, 'a>> {
    let generations = &view.basis.ledger.generations.0;
    let mut models: Vec<(&str, Requests)> = Vec::new();
    for item in view.items.iter().filter(|item| item.sums.is_some() && !generations.is_empty()) {
        let Some((model, requests)) = item.layer().zip(generations.get(&item.place.id)) else { continue };
        match models.iter_mut().find(|(known, _)| *known == model) {
            Some((_, sums)) => sums.merge(requests),
            None => models.push((model, requests.clone())),
        }
    }
    let found = |(model, requests)| Found { view, model, is_decode: stages(view, &requests), requests };
    models
        .into_iter()
        .map(found)
        .filter(proof::holds)
        .max_by_key(|found| found.requests.between_tokens.total_ns)
}

/// The requests' calls, all below them, and the helpers around them that hold only one stage.
fn stages(view: &View<'_>, requests: &Requests) -> Vec<Option<bool>> {
    let count = view.items.len();
    let (mut is_marked, mut is_member) = (vec![false; count], vec![false; count]);
    for (position, item) in view.items.iter().enumerate() {
        let inherits = |flags: &[bool]| item.parent.is_some_and(|parent| flags[parent]);
        is_marked[position] = item.label().is_decode || inherits(&is_marked);
        is_member[position] = requests.places.contains_key(&item.place.id) || inherits(&is_member);
    }
    let mut holds_marked = is_marked.clone();
    for (position, item) in view.items.iter().enumerate().rev() {
        if let Some(parent) = item.parent {
            holds_marked[parent] |= holds_marked[position];
            is_member[parent] |= is_member[position] && view.items[parent].role() == Role::Layer;
        }
    }
    let stage = |at: usize| (is_member[at] && is_marked[at] == holds_marked[at]).then_some(is_marked[at]);
    (0..count).map(stage).collect()
}

impl<'a> Found<'_, 'a> {
    fn decode_passes(&self) -> u64 {
        self.requests.between_tokens.calls()
    }

    fn is_whole_prefix(&self) -> bool {
        2 * self.requests.prefix_passes > self.decode_passes()
    }

    /// The calls of the model that are neither a request's prompt nor its decoding.
    fn other_passes(&self) -> u64 {
        let is_pass = |item: &&Item<'_>| {
            let is_prompt = self.requests.places.get(&item.place.id) == Some(&Duty::Prompt);
            item.role() == Role::Layer && !item.label().backward && (item.name == self.model || is_prompt)
        };
        let is_outermost = |item: &&Item<'_>| item.place.is_model();
        let passes: u64 =
            self.view.items.iter().filter(is_pass).filter(is_outermost).map(|item| item.calls()).sum();
        passes.saturating_sub(self.requests.prompt_passes + self.decode_passes())
    }

    pub fn record(&self) -> Generation {
        let requests = &self.requests;
        let is_encoder = |item: &&Item<'_>| requests.places.get(&item.place.id) == Some(&Duty::Encoder);
        let by_context = requests.passes_by_context.iter().zip(&requests.ns_by_context);
        let context_time = |(&(bucket, passes), &(_, total_ns)): (&(u64, u64), &(u64, u64))| {
            record!(ContextTime { context: lowest_in(bucket as usize), passes: passes, total_ns: total_ns })
        };
        let mut generation = record!(Generation {
            model: self.model.into(),
            encoder: self.view.items.iter().rfind(is_encoder).and_then(|item| Some(item.layer()?.into())),
            whole_prefix: self.is_whole_prefix(),
            requests: requests.first_token.calls(),
            prompt_tokens: requests.prompt_tokens,
            new_tokens: requests.first_tokens + requests.decode_tokens,
            decode_tokens: requests.decode_tokens,
            decode_passes: self.decode_passes(),
            other_passes: self.other_passes(),
            largest_batch: requests.batches.keys().copied().max().unwrap_or(1),
            longest_context: requests.longest_context,
            first_token: requests.first_token.latency(),
            prompt_is_signal: requests.prompt_is_signal,
            decode_ns: requests.between_tokens.total_ns,
            between_tokens: requests.between_tokens.latency(),
            by_context: by_context.map(context_time).collect(),
        });
        token::describe(self, &mut generation);
        generation.fill_rates();
        generation
    }

    /// Each phase's name, its own row and its calls. A call in one of the program's phases stays there.
    pub fn phases(&self, circumstances: &Circumstances) -> Vec<(&'static str, Option<Pass>, Vec<&'a Sums>)> {
        let requests = &self.requests;
        let mut phases = Vec::new();
        for (name, is_decode, times) in
            [(PREFILL, false, &requests.first_token), (DECODE, true, &requests.between_tokens)]
        {
            let items = self.view.items.iter().zip(&self.is_decode);
            let members = items.filter(|&(item, &stage)| stage == Some(is_decode) && item.phase.is_none());
            let members: Vec<_> = members.filter_map(|(item, _)| item.sums).collect();
            // Other passes share the prompts' rows, and a few, such as a warm-up, are of their kind.
            let is_mostly_other = !is_decode && self.other_passes() > requests.prompt_passes.max(3);
            if !members.is_empty() && !is_mostly_other {
                let missing = Missing::HEAP.and(Missing::CPU);
                let stats =
                    Stats { missing, calls: times.calls(), total_ns: times.total_ns, ..Stats::default() };
                phases.push((name, (stats.calls > 0).then(|| circumstances.pass(stats, times)), members));
            }
        }
        phases
    }
}
