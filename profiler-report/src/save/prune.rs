//! Deletes the oldest runs of a history.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::head::{self, Head};
use super::{PROFILE_FILE, RUN_FILES, atomic, timestamp};

/// Of the program that has just saved the run folder `saved`, keeps the newest `keep` jobs there, and
/// deletes the rest. Zero keeps all. Returns the folders that it deleted, oldest first.
///
/// These stay, and do not count: other programs' runs, named and merged runs, jobs with a run in
/// progress, and folders that were renamed, edited or added to. What cannot be deleted is left for a
/// later call.
///
/// Any number of processes may do this at once. Each deletes a job only after it has seen `keep`
/// others that stay, and a run that is being written has no profile yet or is in progress.
pub fn prune_history(saved: &Path, keep: usize) -> Vec<PathBuf> {
    let runs = if keep == 0 { Vec::new() } else { runs_of_program(saved) };
    let jobs = jobs_of(&runs);
    let runs = || runs.iter().zip(&jobs);
    let unfinished: Vec<_> = runs().filter(|((run, _), _)| run.in_progress).map(|(_, job)| job).collect();
    let mut kept = Vec::new();
    let mut deleted = Vec::new();
    for ((run, folder), job) in runs() {
        let is_current = folder.file_name() == saved.file_name();
        let is_protected = run.is_labelled || unfinished.contains(&job);
        // A named rank must still claim the place of the current job, for the other ranks.
        if is_current && (!is_protected || !matches!(job, Job::Single(_))) {
            kept.push(job);
        } else if is_protected || kept.contains(&job) {
            continue;
        } else if let Some(files) = own_files(folder).filter(|_| head::is_single(&folder.join(PROFILE_FILE)))
        {
            if kept.len() < keep {
                kept.push(job);
            } else if delete(folder, &files).is_ok() {
                deleted.push(folder.clone());
            }
        }
    }
    deleted.reverse();
    deleted
}

/// The runs beside `saved` that its program made, newest first.
fn runs_of_program(saved: &Path) -> Vec<(Head, PathBuf)> {
    let head_of = |folder: &Path| head::read(&folder.join(PROFILE_FILE));
    let Some(Head { program, .. }) = head_of(saved) else { return Vec::new() };
    let dir = saved.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let runs = dated_folders(dir).into_iter().filter_map(|folder| Some((head_of(&folder)?, folder)));
    let mut runs: Vec<_> = runs.filter(|(run, _)| run.program == program).collect();
    // The run just saved comes first even if the clock was set back.
    let rank = |(run, folder): &(Head, PathBuf)| (folder.file_name() == saved.file_name(), run.ended_unix_ms);
    runs.sort_unstable_by(|one, other| rank(other).cmp(&rank(one)).then_with(|| other.1.cmp(&one.1)));
    runs
}

#[derive(PartialEq)]
enum Job<'a> {
    Id(&'a str),
    /// Ranks without an id: the newest run of each rank makes job 0, the one before it job 1.
    Round(usize),
    Single(&'a Path),
}

/// The job of each run. They are given newest first.
fn jobs_of(runs: &[(Head, PathBuf)]) -> Vec<Job<'_>> {
    let newer = |position: usize| runs[..position].iter().filter(|(run, _)| run.job.is_none());
    let jobs = runs.iter().enumerate().map(|(position, (run, folder))| match (&run.job, run.rank) {
        (Some(id), _) => Job::Id(id),
        (None, Some(_)) => Job::Round(newer(position).filter(|(other, _)| other.rank == run.rank).count()),
        (None, None) => Job::Single(folder),
    });
    jobs.collect()
}

/// The folders that have the name of a run. A link to a folder is not one.
fn dated_folders(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().to_str().is_some_and(timestamp::is_folder_name))
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .map(|entry| entry.path())
        .collect()
}

/// All that the folder holds, unless some of it is not the profiler's.
fn own_files(folder: &Path) -> Option<Vec<PathBuf>> {
    let own = |entry: io::Result<fs::DirEntry>| {
        let entry = entry.ok()?;
        let name = entry.file_name().into_string().ok()?;
        let is_ours = RUN_FILES.contains(&&*name) || atomic::is_temporary(&name);
        (is_ours && entry.file_type().ok()?.is_file()).then(|| entry.path())
    };
    fs::read_dir(folder).ok()?.map(own).collect()
}

/// Never recursive, so a file that appeared meanwhile survives.
fn delete(folder: &Path, files: &[PathBuf]) -> io::Result<()> {
    // The profile goes last: until then a later call knows the folder and can finish the work.
    let others = files.iter().filter(|file| !file.ends_with(PROFILE_FILE));
    for file in others.chain([&folder.join(PROFILE_FILE)]) {
        match fs::remove_file(file) {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(cause),
            _ => {}
        }
    }
    fs::remove_dir(folder)
}
