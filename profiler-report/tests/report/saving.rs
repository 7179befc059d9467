use std::collections::HashSet;
use std::fs;
use std::path::Path;

use profiler_model::profile::Profile;
use profiler_report::Report;

use crate::models::{bert, mlp_training};

fn ended_at(unix_ms: u64) -> Report {
    let mut profile = mlp_training();
    profile.run.ended_unix_ms = Some(unix_ms);
    Report::new(profile)
}

fn load(run: &Path) -> Profile {
    serde_json::from_slice(&fs::read(run.join("profile.json")).unwrap()).unwrap()
}

#[test]
fn a_saved_run_loads_back_equal_with_a_line_for_each_row() {
    let dir = tempfile::tempdir().unwrap();
    let run = Report::new(bert()).save(dir.path().join("made/on/demand")).unwrap();
    assert_eq!(load(&run), bert());
    let json = fs::read_to_string(run.join("profile.json")).unwrap();
    assert_eq!(json.lines().filter(|line| line.starts_with("    {\"path\":")).count(), 139);
    assert!(run.read_dir().unwrap().all(|file| file.unwrap().path().extension().unwrap() != "tmp"));
}

#[test]
fn a_run_is_named_by_its_time_in_utc() {
    let dir = tempfile::tempdir().unwrap();
    // The names are those that `date -u` gives.
    for (unix_ms, name) in [
        (0, "1970-01-01T00-00-00.000Z"),
        (951_868_799_999, "2000-02-29T23-59-59.999Z"),
        (1_700_000_000_042, "2023-11-14T22-13-20.042Z"),
        (4_107_542_400_000, "2100-03-01T00-00-00.000Z"),
    ] {
        assert_eq!(ended_at(unix_ms).save(dir.path()).unwrap(), dir.path().join(name));
    }
}

#[test]
fn saves_of_the_same_millisecond_get_a_folder_each() {
    let (dir, report) = (tempfile::tempdir().unwrap(), ended_at(1));
    let runs: HashSet<_> = std::thread::scope(|scope| {
        let savers: Vec<_> = (0..8).map(|_| scope.spawn(|| report.save(dir.path()).unwrap())).collect();
        savers.into_iter().map(|saver| saver.join().unwrap()).collect()
    });
    assert_eq!(runs.len(), 8);
    assert!(runs.iter().all(|run| load(run) == *report.profile()));
}

/// A file is in the way, since permissions do not stop root.
#[test]
fn a_folder_that_cannot_be_written_is_named_and_the_report_stays_whole() {
    let (dir, report) = (tempfile::tempdir().unwrap(), ended_at(1));
    let (file, printed) = (dir.path().join("file"), report.to_string());
    fs::write(&file, "mine").unwrap();
    for target in [file.clone(), file.join("below")] {
        let error = report.save(&target).unwrap_err();
        assert_eq!(error.kind(), std::io::ErrorKind::NotADirectory);
        assert!(error.to_string().starts_with(&format!("cannot save the profile to {}: ", target.display())));
    }
    assert_eq!((fs::read_to_string(&file).unwrap(), report.to_string()), ("mine".into(), printed));
}
