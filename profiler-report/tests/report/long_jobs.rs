//! Periodic saves, and the history's limit.

use std::fs;
use std::path::{Path, PathBuf};

use profiler_model::profile::{Profile, Run};
use profiler_report::{Report, RunFolder, prune_history};

fn report(unix_ms: u64, edit: impl FnOnce(&mut Run)) -> Report {
    let mut profile = Profile::default();
    (profile.format_version, profile.run.ended_unix_ms) = (1, Some(unix_ms));
    edit(&mut profile.run);
    Report::new(profile)
}

fn plain(dir: &Path, unix_ms: u64) -> PathBuf {
    report(unix_ms, |_| {}).save(dir).unwrap()
}

fn rank(dir: &Path, unix_ms: u64, job: Option<&str>, rank: u32) -> PathBuf {
    report(unix_ms, |run| (run.job, run.rank) = (job.map(Into::into), Some(rank))).save(dir).unwrap()
}

fn run_in(folder: &Path) -> Run {
    serde_json::from_slice::<Profile>(&fs::read(folder.join("profile.json")).unwrap()).unwrap().run
}

fn times_left(dir: &Path) -> Vec<u64> {
    let runs = dir.read_dir().unwrap().map(|entry| run_in(&entry.unwrap().path()));
    let mut times: Vec<_> = runs.map(|run| run.ended_unix_ms.unwrap()).collect();
    times.sort_unstable();
    times
}

#[test]
fn periodic_saves_and_the_final_one_share_a_folder_and_the_next_job_gets_another() {
    let (dir, mut folder) = (tempfile::tempdir().unwrap(), RunFolder::new());
    let mut save = |unix_ms, unfinished| {
        folder.save(&report(unix_ms, |run| run.in_progress = unfinished), dir.path()).unwrap()
    };
    let first = save(1, true);
    assert_eq!((save(2, true), run_in(&first).in_progress), (first.clone(), true));
    assert_eq!((save(3, false), run_in(&first).in_progress), (first.clone(), false));
    let second = save(4, true);
    assert_eq!(times_left(dir.path()), [3, 4]);

    fs::remove_dir_all(second).unwrap();
    save(5, true);
    assert_eq!(times_left(dir.path()), [3, 5]);
}

#[test]
fn the_newest_jobs_stay_and_ranks_count_as_one() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    for (unix_ms, job, place) in [(1, "old", 0), (2, "now", 0), (3, "old", 1), (5, "b", 0), (7, "b", 1)] {
        rank(dir, unix_ms, Some(job), place);
    }
    plain(dir, 4);
    plain(dir, 6);
    let saved = rank(dir, 8, Some("now"), 1);
    prune_history(&saved, 0);
    assert_eq!(times_left(dir).len(), 8);
    prune_history(&saved, 3);
    assert_eq!(times_left(dir), [2, 5, 6, 7, 8]);
    prune_history(&saved, 1);
    assert_eq!(times_left(dir), [2, 8]);
}

#[test]
fn ranks_without_a_job_id_do_not_delete_each_other() {
    let dir = tempfile::tempdir().unwrap();
    for unix_ms in 0..9 {
        prune_history(&rank(dir.path(), unix_ms, None, unix_ms as u32 % 3), 1);
    }
    assert_eq!(times_left(dir.path()), [6, 7, 8]);
}

#[test]
fn only_what_the_profiler_wrote_and_nobody_claimed_is_deleted() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    report(1, |run| run.name = Some("baseline\n  },\n".into())).save(dir).unwrap();
    report(2, |run| (run.in_progress, run.job) = (true, Some("slow".into()))).save(dir).unwrap();
    rank(dir, 3, Some("slow"), 1);
    fs::write(plain(dir, 4).join("notes.txt"), "mine").unwrap();
    fs::rename(plain(dir, 5), dir.join("kept")).unwrap();
    let copied = plain(dir, 6);
    fs::rename(&copied, format!("{}-good", copied.display())).unwrap();
    fs::write(plain(dir, 7).join("profile.json"), r#"{"run":{"ended_unix_ms":7}}"#).unwrap();
    fs::write(plain(dir, 8).join(".profile-12-0.tmp"), "left by a killed job").unwrap();
    plain(dir, 99);

    // The clock was set back, and yet the run that was just saved stays.
    prune_history(&plain(dir, 9), 1);
    assert_eq!(times_left(dir), [1, 2, 3, 4, 5, 6, 7, 9]);
}

#[test]
fn a_limit_deletes_only_its_own_programs_runs_and_names_them() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    let of = |program: &str, unix_ms| report(unix_ms, |run| run.program = Some(program.into()));
    of("other", 1).save(dir).unwrap();
    let oldest = [2, 3].map(|unix_ms| of("train", unix_ms).save(dir).unwrap());
    of("train", 4).save(dir).unwrap();
    let mut merged = of("train", 5).profile().clone();
    merged.merged = Some(Default::default());
    Report::new(merged).save(dir).unwrap();
    of("other", 6).save(dir).unwrap();

    assert_eq!(prune_history(&of("train", 7).save(dir).unwrap(), 2), oldest);
    assert_eq!(times_left(dir), [1, 4, 5, 6, 7]);
}

#[test]
fn many_savers_that_prune_at_once_all_succeed() {
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    std::thread::scope(|scope| {
        for saver in 0..6 {
            scope.spawn(move || {
                (0..8).for_each(|round| drop(prune_history(&plain(dir, round * 6 + saver), 5)))
            });
        }
    });
    prune_history(&plain(dir, 48), 5);
    assert_eq!(times_left(dir), [44, 45, 46, 47, 48]);
}
