//! Decides whether a new run is slower than its base, or over its budgets.

mod budgets;
mod noise;
mod outcome;
mod overruns;
mod quantity;
mod reading;
mod regressions;
mod sections;
mod subjects;
mod values;

use profiler_model::profile::Profile;

pub use self::budgets::Budgets;
pub use self::outcome::{Outcome, Overrun, Slowdown, Verdict};
use super::differences::warnings;
use super::ports::{Comparison, LayerMap};
use crate::Report;
use crate::redact::Redactor;
use crate::rows::by_device_time;

/// The limits that a new run must keep.
#[derive(Debug, Clone)]
#[must_use]
pub struct Check {
    max_regression: f64,
    min_share: f64,
    run_noise: f64,
    budgets: Option<Budgets>,
    max_error: Option<f64>,
    /// Whether a limit on time was set, and is not the default.
    has_time_limit: bool,
    map: LayerMap,
}

impl Check {
    /// A limit of 10% on each layer with 1% of the time and on the whole, and no budgets.
    pub fn new() -> Self {
        Self {
            max_regression: 0.1,
            min_share: 0.01,
            run_noise: 0.1,
            budgets: None,
            max_error: None,
            has_time_limit: false,
            map: LayerMap::default(),
        }
    }

    /// How much slower a layer or the whole may get: 0.1 is 10%. The least is 0.
    pub fn max_regression(self, share: f64) -> Self {
        Self { max_regression: share.max(0.0), has_time_limit: true, ..self }
    }

    /// Layers under this share of the time, on both sides, count only as part of their parents.
    pub fn min_share(self, share: f64) -> Self {
        Self { min_share: share.max(0.0), ..self }
    }

    /// The standard deviation to assume between identical runs, 0.1 by default. With several runs a
    /// side, what they show takes over.
    pub fn run_noise(self, share: f64) -> Self {
        Self { run_noise: share.max(0.0), ..self }
    }

    /// Absolute limits for the new runs.
    pub fn budgets(self, budgets: Budgets) -> Self {
        Self { budgets: Some(budgets), ..self }
    }

    /// The relative error that the output of a layer may have against the base's. Both sides need values. Times
    /// are then judged only if [`max_regression`](Self::max_regression) is set too.
    pub fn max_error(self, error: f64) -> Self {
        Self { max_error: Some(error.max(0.0)), ..self }
    }

    /// Pairs of layers in place of those that would be found.
    pub fn map(self, map: LayerMap) -> Self {
        Self { map, ..self }
    }

    /// Judges the new runs against the base runs. With budgets and no base, it judges the budgets alone.
    pub fn run(&self, base: &[Report], new: &[Report]) -> Outcome {
        let sides =
            [base, new].map(|side| Vec::from_iter(side.iter().map(|run| by_device_time(run.profile()))));
        let [base, new] =
            sides.each_ref().map(|side| Vec::<&Profile>::from_iter(side.iter().map(|run| &**run)));
        let mut outcome = Outcome {
            max_regression: self.max_regression,
            max_error: self.max_error,
            judges_times: self.max_error.is_none() || self.has_time_limit,
            base_runs: base.len(),
            new_runs: new.len(),
            redactor: Redactor::of(&[&base[..], &new].concat()),
            ..Outcome::default()
        };
        if new.is_empty() || (base.is_empty() && (self.budgets.is_none() || self.max_error.is_some())) {
            outcome.doubts.push("A side has no runs.".into());
            return outcome;
        }
        // Each run meets one of the other side, which is enough to show an odd one out.
        let pairs = base.iter().cycle().zip(new.iter().cycle()).take(base.len().max(new.len()));
        let mut renamed = Vec::new();
        for (&base, &new) in pairs {
            let comparison = Comparison::of([base, new], &self.map);
            let with_new_paths = comparison.renamed(base);
            let general = warnings(with_new_paths.as_ref().unwrap_or(base), new, comparison.is_port);
            for warning in comparison.warnings.iter().chain(&general) {
                if !outcome.warnings.contains(warning) {
                    outcome.warnings.push(warning.clone());
                }
            }
            renamed.push(with_new_paths);
            if self.max_error.is_some() {
                values::judge(comparison, &mut outcome);
            }
        }
        if !base.is_empty() && outcome.judges_times {
            let base: Vec<_> =
                base.iter().zip(&renamed).map(|(base, renamed)| renamed.as_ref().unwrap_or(base)).collect();
            regressions::find(self, &base, &new, &mut outcome);
        }
        if let Some(budgets) = &self.budgets {
            overruns::find(budgets, &new, &mut outcome);
        }
        let whole_failed = outcome.wholes().any(|(_, whole)| whole.significant);
        if whole_failed
            || outcome.values_failed()
            || !outcome.regressions.is_empty()
            || !outcome.overruns.is_empty()
        {
            outcome.verdict = Verdict::Failed;
        } else if outcome.doubts.is_empty() {
            outcome.verdict = Verdict::Passed;
        }
        outcome
    }
}

impl Default for Check {
    fn default() -> Self {
        Self::new()
    }
}
