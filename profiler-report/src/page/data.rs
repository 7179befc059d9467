//! What the page is given of a profile. It is listed field by field, so nothing bulky gets in unasked.

use profiler_model::profile::{
    CriticalPath, Finding, Function, Memory, Merged, Metric, NonFinite, Note, Profile, Run, Steps, System,
};
use serde::Serialize;

use super::tables::Tables;
use crate::lists::pick;
use crate::rows::Rows;

#[derive(Serialize)]
pub(super) struct Data<'a> {
    run: &'a Run,
    whole: Tables<'a>,
    phases: Vec<Tables<'a>>,
    analysed: bool,
    findings: &'a Vec<Finding>,
    critical_path: &'a Option<CriticalPath>,
    steps: &'a Option<Steps>,
    memory: &'a Memory,
    first_non_finite: &'a Option<NonFinite>,
    system: &'a System,
    merged: &'a Option<Merged>,
    metrics: &'a Vec<Metric>,
    never_ran: &'a Vec<Function>,
    notes: &'a Vec<Note>,
}

impl<'a> Data<'a> {
    pub(super) fn of(profile: &'a Profile) -> Self {
        Self {
            run: &profile.run,
            whole: Tables::new(profile.run.phase.as_deref(), &profile.totals, &Rows::of(profile)),
            phases: pick(&profile.phases, |phase| {
                Some(Tables::new(Some(&phase.name), &phase.totals, &Rows::of_phase(phase)))
            }),
            analysed: profile.thresholds.is_some(),
            findings: &profile.findings,
            critical_path: &profile.critical_path,
            steps: &profile.steps,
            memory: &profile.memory,
            first_non_finite: &profile.first_non_finite,
            system: &profile.system,
            merged: &profile.merged,
            metrics: &profile.metrics,
            never_ran: &profile.never_ran,
            notes: &profile.notes,
        }
    }
}
