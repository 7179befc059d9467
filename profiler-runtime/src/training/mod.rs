//! What is known of layers beside their calls: their tensors' values, and why backward time is missing.
//!
//! It goes by path and not by node, and travels from a buffer to the ledgers like any other tally.

mod gaps;
mod health;

pub(crate) use gaps::{Cause, Gap, listed};
pub(crate) use health::{Moment, Sighting};

use crate::tree::Shown;
use health::LayerHealth;
use profiler_model::profile::{Layer, NonFinite, Profile, TensorRole, WARM_UP};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// An error's text is part of a gap, so paths alone do not bound them.
const MAX_GAPS: usize = 1 << 12;

/// A layer's path, and the phase that was open.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Subject {
    pub path: Arc<str>,
    pub phase: Option<Arc<str>>,
}

#[derive(Debug, Default)]
pub(crate) struct Training {
    layers: BTreeMap<Subject, LayerHealth>,
    /// The first infinity in an output, which may be an attention mask, and the first of the rest.
    first_non_finite: [Option<(Moment, NonFinite)>; 2],
    gaps: BTreeSet<Gap>,
}

impl Training {
    pub fn is_empty(&self) -> bool {
        self.layers.is_empty() && self.gaps.is_empty()
    }

    pub fn add_values(&mut self, subject: Subject, sighting: &Sighting) {
        if !sighting.moments.is_finite() {
            let found = record!(NonFinite {
                path: subject.path.to_string(),
                step: sighting.at.step,
                tensor: sighting.role,
                is_nan: sighting.moments.has_nan(),
            });
            self.keep_earlier(&(sighting.at, found));
        }
        self.layers.entry(subject).or_default().add(sighting);
    }

    pub fn add_gradient_bytes(&mut self, subject: Subject, bytes: u64) {
        self.layers.entry(subject).or_default().add_gradient_bytes(Some(bytes));
    }

    pub fn add_gap(&mut self, gap: Gap) {
        if self.gaps.len() < MAX_GAPS {
            self.gaps.insert(gap);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other
            .layers
            .iter()
            .for_each(|(subject, health)| self.layers.entry(subject.clone()).or_default().merge(health));
        other.first_non_finite.iter().flatten().for_each(|found| self.keep_earlier(found));
        other.gaps.iter().for_each(|gap| self.add_gap(gap.clone()));
    }

    /// The same under the paths that a report shows.
    pub fn renamed(&self, rename: &dyn Fn(&str) -> Shown) -> Self {
        let mut renamed = Self { first_non_finite: self.first_non_finite.clone(), ..Self::default() };
        for (subject, health) in &self.layers {
            if let Shown { path, has_its_values: true } = rename(&subject.path) {
                renamed.layers.entry(Subject { path, ..subject.clone() }).or_default().merge(health);
            }
        }
        for (_, found) in renamed.first_non_finite.iter_mut().flatten() {
            found.path = rename(&found.path).path.to_string();
        }
        for gap in &self.gaps {
            renamed.add_gap(Gap { path: rename(&gap.path).path, ..gap.clone() });
        }
        renamed
    }

    fn keep_earlier(&mut self, found: &(Moment, NonFinite)) {
        let is_fault = found.1.is_nan || found.1.tensor != TensorRole::Activation;
        let first = &mut self.first_non_finite[usize::from(is_fault)];
        if first.as_ref().is_none_or(|(at, _)| found.0 < *at) {
            *first = Some(found.clone());
        }
    }

    /// An infinite output is the origin of a fault only if that follows by the next step.
    fn origin_of_non_finite(&self, warmup: &Self) -> Option<NonFinite> {
        let [output, fault] = [0, 1].map(|sort| {
            self.first_non_finite[sort].iter().chain(&warmup.first_non_finite[sort]).min_by_key(|(at, _)| at)
        });
        let output = output.filter(|(at, _)| fault.is_none_or(|(later, _)| later.step <= at.step + 1));
        output.into_iter().chain(fault).min_by_key(|(at, _)| at).map(|(_, found)| found.clone())
    }

    /// Completes a profile whose rows are made. A NaN counts even if it came in a warm-up step.
    pub fn complete(&self, warmup: &Self, profile: &mut Profile) {
        self.fill(&mut profile.layers, None);
        for phase in &mut profile.phases {
            let is_warmup = phase.name == WARM_UP && phase.pass.is_none();
            let (source, only) = if is_warmup { (warmup, None) } else { (self, Some(&*phase.name)) };
            source.fill(&mut phase.layers, only);
        }
        profile.first_non_finite = self.origin_of_non_finite(warmup);
        let notes = gaps::notes(&self.gaps, profile);
        profile.notes.extend(notes);
    }

    fn fill(&self, layers: &mut [Layer], only_phase: Option<&str>) {
        let mut by_path: BTreeMap<&str, LayerHealth> = BTreeMap::new();
        for (subject, health) in &self.layers {
            if only_phase.is_none() || subject.phase.as_deref() == only_phase {
                by_path.entry(&subject.path).or_default().merge(health);
            }
        }
        for layer in layers {
            if let Some(health) = by_path.get(&*layer.path) {
                (layer.health, layer.gradient_bytes) = (health.to_record(), health.gradient_bytes);
            }
        }
    }
}
