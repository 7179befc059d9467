//! Many runs into one profile.

mod declare;
mod finish;
mod generation;
mod notes;
mod params;
mod rules;
mod special;
mod spread;
mod table;
mod training;

use std::path::Path;

use profiler_model::profile::{FORMAT_VERSION, Layer, NoteKind, Profile};

use self::notes::Oddities;
use self::rules::Merge;
use super::{Error, load, name_of};
use crate::{Report, analyse};

/// Opens the runs one at a time and merges them, as [`Merger`] does.
///
/// # Errors
///
/// At the first run that [`load`] cannot open.
pub fn merge(runs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Report, Error> {
    let mut merger = Merger::new();
    for run in runs {
        merger.add(&name_of(run.as_ref()), &load(&run)?);
    }
    Ok(merger.finish())
}

/// Makes one profile of the processes or ranks of a job.
///
/// Calls, times, FLOPs, bytes and histograms add up exactly. Peaks are those of the highest rank, and
/// a layer that several ranks hold counts its parameters once. The result's `merged` field has each
/// layer's spread across the runs, and the straggler.
///
/// Memory follows the size of the result, not the number of runs.
#[derive(Debug, Default)]
pub struct Merger {
    /// Partial results with their sizes, each under half the size of the one before. Merging takes time
    /// in proportion to both sides, so a large result must not take in small runs one by one.
    partial: Vec<(Profile, usize)>,
    oddities: Oddities,
}

impl Merger {
    /// No runs yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a run, which may itself be merged. `name` is what the result calls it.
    pub fn add(&mut self, name: &str, run: &Report) {
        let mut profile = run.profile().clone();
        self.oddities.see(&profile.run);
        profile.notes.retain(|note| note.kind != NoteKind::Merging);
        if profile.merged.is_none() {
            profile.merged = Some(spread::of_one(name, &profile));
        }
        let mut size = size_of(&profile);
        while let Some((mut earlier, _)) = self.partial.pop_if(|(_, earlier)| *earlier <= 2 * size) {
            earlier.merge(profile);
            (size, profile) = (size_of(&earlier), earlier);
        }
        self.partial.push((profile, size));
    }

    /// The merged profile. It is empty if no run was added.
    pub fn finish(self) -> Report {
        let partial = self.partial.into_iter().map(|(profile, _)| profile);
        let whole = partial.reduce(|mut whole, later| {
            whole.merge(later);
            whole
        });
        let mut profile = whole.unwrap_or_default();
        (profile.format_version, profile.run.in_progress) = (FORMAT_VERSION, false);
        finish::profile(&mut profile);
        let mut merged = profile.merged.take().unwrap_or_default();
        // Runs of one rank came one after another, so their rates do not add up.
        if let (Some(steps), (_, 1..)) = (&mut profile.steps, notes::ranks_and_repeats(&merged.members)) {
            steps.samples_per_second = None;
        }
        merged.straggler = spread::straggler(&merged, &profile);
        profile.notes.extend(self.oddities.notes(&merged.members, profile.run.world_size));
        profile.merged = Some(merged);
        analyse(&mut profile);
        Report::new(profile)
    }
}

fn size_of(profile: &Profile) -> usize {
    let of_layers = profile.layers.iter().flat_map(Layer::passes);
    let passes = of_layers.chain(profile.ops.iter().map(|op| &op.pass));
    let signatures: usize = passes.map(|pass| pass.signatures.len()).sum();
    let in_phases: usize = profile.phases.iter().map(|phase| 1 + phase.layers.len() + phase.ops.len()).sum();
    let rows = profile.layers.len() + profile.ops.len() + profile.scopes.len() + profile.metrics.len();
    1 + rows + signatures + in_phases + profile.memory.snapshots.len()
}
