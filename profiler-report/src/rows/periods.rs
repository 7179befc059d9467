//! The time of one pass, in the whole run or in each of the phases that share the model.

use profiler_model::profile::{Profile, WARM_UP};
use profiler_model::stats::Stats;

use super::{LayerRow, Rows};
use crate::slices::{pick, sort_by, sort_falling};

/// Calls outside every phase are a period of their own from this share of the time on.
const LEAST_OUTSIDE: f64 = 0.01;

/// A part of a run in which passes are alike.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Period {
    Whole,
    Phase(usize),
    /// In no phase.
    Outside,
}

pub(crate) struct Periods<'a> {
    pub whole: &'a Rows<'a>,
    phases: Vec<(&'a str, Rows<'a>)>,
    /// The whole run, unless some layer ran in several periods. Each comes with the time of its calls.
    pub all: Vec<(Period, u64)>,
}

/// What some layer, or a part of it, took in a period. Each pair is forward and backward.
#[derive(Clone, Copy, Default)]
pub(crate) struct Timing {
    pub ns: [u64; 2],
    /// Those of the layer's model.
    pub passes: [u64; 2],
}

impl Timing {
    pub fn total_ns(self) -> u64 {
        self.ns[0].saturating_add(self.ns[1])
    }

    /// A mean forward pass and a mean backward pass together, since there can be fewer of the one.
    pub fn each_ns(self) -> f64 {
        let each = |direction: usize| self.ns[direction] as f64 / self.passes[direction].max(1) as f64;
        each(0) + each(1)
    }
}

/// Picks a forward and a backward time from a layer.
pub(crate) type Part<'p> = &'p dyn Fn(&LayerRow) -> [u64; 2];

impl<'a> Periods<'a> {
    pub fn new(profile: &'a Profile, whole: &'a Rows<'a>) -> Self {
        // The calls of warm-up steps are no part of the whole.
        let phases = pick(&profile.phases, |phase| {
            (phase.name != WARM_UP && !phase.layers.is_empty()).then(|| (&*phase.name, Rows::of_phase(phase)))
        });
        let mut periods = Self { whole, phases, all: Vec::new() };
        let mut is_shared = false;
        for (position, (_, rows)) in periods.phases.iter().enumerate() {
            periods.all.push((Period::Phase(position), rows.whole_ns));
            for model in rows.models() {
                let path = Some(&*rows.layers[model].layer.path);
                is_shared |=
                    whole.layer(path).is_some_and(|all| all.sums.calls > rows.layers[model].sums.calls);
            }
        }
        let mut outside_ns = 0_u64;
        for model in whole.models() {
            let timing =
                periods.timing(Period::Outside, &whole.layers[model].layer.path, &|row| row.total_ns());
            outside_ns = outside_ns.saturating_add(timing.unwrap_or_default().total_ns());
        }
        if whole.share(outside_ns) >= LEAST_OUTSIDE {
            periods.all.push((Period::Outside, outside_ns));
        }
        if !is_shared {
            periods.all = vec![(Period::Whole, whole.whole_ns)];
        }
        periods
    }

    pub fn are_phases(&self) -> bool {
        self.all.first().is_some_and(|&(period, _)| period != Period::Whole)
    }

    /// The `most` longest periods, in the order in which they began.
    pub fn longest(&self, most: usize) -> Vec<(Period, u64)> {
        let mut longest: Vec<usize> = (0..self.all.len()).collect();
        sort_falling(&mut longest, |&period| self.all[period].1 as f64);
        longest.truncate(most);
        sort_by(&mut longest, usize::cmp);
        pick(&longest, |&period| Some(self.all[period]))
    }

    pub fn name(&self, period: Period) -> Option<&'a str> {
        match period {
            Period::Whole => None,
            Period::Phase(position) => Some(self.phases[position].0),
            Period::Outside => Some("(no phase)"),
        }
    }

    /// For the calls outside every phase, which have no rows of their own, these are the whole run's.
    pub fn rows(&self, period: Period) -> &Rows<'a> {
        if let Period::Phase(position) = period { &self.phases[position].1 } else { self.whole }
    }

    /// `None` where the layer has no finished call in the period.
    pub fn timing(&self, period: Period, path: &str, part: Part) -> Option<Timing> {
        let mut timing = self.rows(period).timing(path, part)?;
        if period != Period::Outside {
            return Some(timing);
        }
        let layer = self.whole.layer(Some(path))?;
        let mut calls = layer.sums.calls;
        for (_, rows) in &self.phases {
            let Some(inside) = rows.timing(path, part) else {
                // The phase began inside this layer, whose time is then not all outside.
                let is_in_phase = |&child: &usize| rows.position(Some(&self.whole.layers[child].layer.path));
                if layer.children.iter().any(|child| is_in_phase(child).is_some()) {
                    return None;
                }
                continue;
            };
            calls = calls.saturating_sub(rows.layer(Some(path))?.sums.calls);
            for direction in 0..2 {
                timing.ns[direction] = timing.ns[direction].saturating_sub(inside.ns[direction]);
            }
        }
        let model = &self.whole.layers[layer.model].layer.path;
        for (_, rows) in &self.phases {
            let inside = rows.layer(Some(model)).map(LayerRow::timed_calls).unwrap_or_default();
            timing.passes =
                [0, 1].map(|direction| timing.passes[direction].saturating_sub(inside[direction]));
        }
        (calls > 0).then_some(timing)
    }
}

impl Rows<'_> {
    /// The layers whose calls are passes.
    pub fn models(&self) -> Vec<usize> {
        let mut models = Vec::new();
        for (position, row) in self.layers.iter().enumerate() {
            if row.model == position && row.sums.finished {
                models.push(position);
            }
        }
        models
    }

    fn timing(&self, path: &str, part: Part) -> Option<Timing> {
        let layer = self.layer(Some(path)).filter(|layer| layer.sums.finished)?;
        let [forward, backward] = self.layers[layer.model].timed_calls();
        // Only some layers may have an annotated backward function.
        let backward = if backward > 0 { backward } else { forward };
        Some(Timing { ns: part(layer), passes: [forward, backward] })
    }
}

impl LayerRow<'_> {
    /// Forward and backward, with children included.
    pub fn total_ns(&self) -> [u64; 2] {
        [&self.layer.forward, &self.layer.backward].map(|pass| pass.as_ref().map_or(0, |pass| pass.total_ns))
    }

    fn timed_calls(&self) -> [u64; 2] {
        [&self.layer.forward, &self.layer.backward]
            .map(|pass| pass.as_ref().map_or(0, |pass| Stats::of(pass).timed_calls()))
    }
}

/// Gives each layer its model: the outermost layer around it that has finished a call.
pub(super) fn assign_models(rows: &mut [LayerRow]) {
    for position in 0..rows.len() {
        rows[position].model = match rows[position].parent.filter(|&parent| rows[parent].sums.finished) {
            Some(parent) => rows[parent].model,
            None => driven_model(rows, position).unwrap_or(position),
        };
    }
}

/// A function such as `generate` or `train` is called once, and calls the layer with all the weights in a loop.
fn driven_model(rows: &[LayerRow], root: usize) -> Option<usize> {
    let params = rows[root].sums.params.filter(|&params| params > 0)?;
    let mut layer = root;
    while rows[layer].sums.calls == 1 {
        layer = *rows[layer].children.iter().find(|&&child| rows[child].sums.params == Some(params))?;
    }
    rows[layer].sums.finished.then_some(layer)
}
