use std::{fs, thread};

use profiler_report::runs::{Listing, find, merge, name_of, newest};
use profiler_report::{Format, Report, View};
use tempfile::tempdir;

use super::simulate::{edited, exact};
use super::{encode, write};

fn ended(unix_ms: u64) -> Report {
    edited(&exact(5, |_| 1.0), |profile| profile.run.ended_unix_ms = Some(unix_ms))
}

#[test]
fn runs_are_found_by_their_time_whatever_their_names() {
    let dir = tempdir().unwrap();
    let last = ended(3000).save(dir.path()).unwrap();
    fs::rename(ended(2000).save(dir.path()).unwrap(), dir.path().join("baseline")).unwrap();
    write(&dir, "z.msgpack", encode(&ended(1000), Format::MessagePack));
    write(&dir, "notes.txt", "no run");
    fs::create_dir(dir.path().join("being saved")).unwrap();

    let names: Vec<_> = find(dir.path()).unwrap().iter().map(|run| name_of(run)).collect();
    assert_eq!(names, ["z.msgpack", "baseline", "1970-01-01T00-00-03.000Z"]);
    assert_eq!((newest(dir.path()).unwrap(), newest(&last).unwrap()), (last.clone(), last));
    assert!(newest(dir.path().join("being saved")).unwrap_err().to_string().contains("holds no run"));
}

#[test]
fn a_listing_has_a_line_for_each_run() {
    let dir = tempdir().unwrap();
    let running = edited(&ended(0), |profile| {
        (profile.run.in_progress, profile.run.rank, profile.run.world_size) = (true, Some(2), Some(8));
    });
    let mut listing = Listing::new();
    listing.add(running.save(dir.path()).unwrap()).unwrap();
    assert!(listing.add(write(&dir, "bad.json", "")).is_err());

    let text = listing.render(&View::new());
    let words: Vec<_> = text.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(words.join(" "), "1970-01-01T00-00-00.000Z 155ms unfinished 2 of 8 25");
    assert_eq!(text.lines().count(), 2);
}

#[test]
fn ranks_that_save_in_the_same_millisecond_all_arrive() {
    let dir = tempdir().unwrap();
    thread::scope(|threads| {
        for rank in 0..16 {
            let report = edited(&ended(7), |profile| profile.run.rank = Some(rank));
            let dir = dir.path();
            threads.spawn(move || report.save(dir).unwrap());
        }
    });
    let merged = merge(find(dir.path()).unwrap()).unwrap();
    let mut ranks: Vec<_> =
        merged.profile().merged.iter().flat_map(|of| &of.members).flat_map(|member| member.rank).collect();
    ranks.sort_unstable();
    assert_eq!(ranks, Vec::from_iter(0..16));
}
