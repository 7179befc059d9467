//! Says where the runs do not look like one whole job.

use std::collections::BTreeSet;

use profiler_model::profile::{Member, Note, NoteKind, Run};

use crate::units::counted;

#[derive(Debug, Default)]
pub(super) struct Oddities {
    first: Option<Run>,
    other_jobs: bool,
    other_programs: bool,
    mixed_builds: bool,
    unfinished: usize,
}

impl Oddities {
    pub(super) fn see(&mut self, run: &Run) {
        let first = self.first.get_or_insert_with(|| run.clone());
        self.other_jobs |= run.rank.is_some() && run.job != first.job;
        self.other_programs |= run.program != first.program;
        self.mixed_builds |= run.debug_build != first.debug_build;
        self.unfinished += usize::from(run.in_progress);
    }

    pub(super) fn notes(&self, members: &[Member], world_size: Option<u32>) -> Vec<Note> {
        let (ranks, repeats) = ranks_and_repeats(members);
        let repeated = "had the rank of another. All count, but there is no rate of samples.";
        let messages = [
            self.other_jobs.then(|| "The runs belong to different jobs.".into()),
            self.other_programs.then(|| "The runs are of different programs.".into()),
            self.mixed_builds.then(|| "Some runs are of a debug build, and some are not.".into()),
            (self.unfinished > 0).then(|| format!("{} had not finished.", counted(self.unfinished, "run"))),
            (repeats > 0).then(|| format!("{} {repeated}", counted(repeats, "run"))),
            world_size.and_then(|size| missing_ranks(&ranks, size)),
        ];
        messages.into_iter().flatten().map(|message| Note::new(NoteKind::Merging, message)).collect()
    }
}

/// The distinct ranks, and how many runs have the rank of an earlier one.
pub(super) fn ranks_and_repeats(members: &[Member]) -> (BTreeSet<u32>, usize) {
    let all = || members.iter().filter_map(|member| member.rank);
    let ranks: BTreeSet<u32> = all().collect();
    let repeats = all().count() - ranks.len();
    (ranks, repeats)
}

fn missing_ranks(ranks: &BTreeSet<u32>, world_size: u32) -> Option<String> {
    const LISTED: usize = 8;
    let count = world_size as usize - ranks.range(..world_size).count();
    let missing = (0..world_size).filter(|rank| !ranks.contains(rank));
    let listed: Vec<_> = missing.take(LISTED).map(|rank| rank.to_string()).collect();
    let more = if count > LISTED { ", …" } else { "" };
    (count > 0)
        .then(|| format!("Missing are {count} of the job's {world_size} ranks: {}{more}.", listed.join(", ")))
}
