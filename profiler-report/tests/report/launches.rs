//! A launch takes microseconds whatever its work, so no reader may set work against its time.

use profiler_model::profile::OpCategory::Matmul;
use profiler_model::profile::*;
use profiler_report::{Format, Group, View, analyse};

use crate::exports::bytes;
use crate::screen::*;
use crate::support::*;

/// `matmul` does 7,770 FLOPs on 4 × (6 + 12 + 8) bytes in 1 µs: 7.77 GFLOP/s and 104 MB/s.
pub fn product(launch_time: bool) -> Profile {
    let matmul = Spec { flops: Some(7_770), ..op("matmul", Matmul, 1_000, &[&[2, 3], &[3, 4]], &[2, 4]) };
    let mut profile = profile(&layer("Net", "Net", 0, [matmul]));
    profile.ops[0].pass.launch_time = launch_time;
    profile.layers[0].forward.as_mut().unwrap().launch_time = launch_time;
    let Profile { totals, layers, ops, .. } = profile.clone();
    profile.phases.push(make!(Phase { name: "decode".into(), totals: totals, layers: layers, ops: ops }));
    analyse(&mut profile);
    profile
}

#[test]
fn every_table_has_the_same_rate_and_none_for_a_launch() {
    let text = render(&product(false), View::new().width(160));
    for (title, row) in [("Layers", "Net"), ("Phases", "decode"), ("Rates", "matmul"), ("By shape", "2×3")] {
        assert_eq!(cell(&text, title, row, "FLOP/s"), "7.77G", "{title}");
    }
    let view = || View::new().width(160);
    for view in [view(), view().full(true), view().top(1), view().group(Group::Kind), view().phase("decode")]
    {
        let text = render(&product(true), view);
        assert!(!text.contains("FLOP/s") && !text.contains("bytes/s") && text.contains("»10.0µs"), "{text}");
    }
}

#[test]
fn times_by_shape_and_by_phase_are_marked_as_launches() {
    let text = render(&product(true), View::new());
    assert_eq!(cell(&text, "By shape", "2×3", "time"), "»10.0µs");
    assert_eq!(cell(&text, "Phases", "decode", "in calls"), "»10.0µs");
    let text = render(&product(true), View::new().group(Group::Shape));
    assert_eq!(cell(&text, "Operations by shape", "matmul", "time"), "»10.0µs");
}

#[test]
fn no_export_has_the_rate_of_a_launch() {
    for format in [Format::Json, Format::Csv, Format::Html] {
        let has_rates = |launch_time| {
            let text = String::from_utf8(bytes(&product(launch_time), format)).unwrap();
            ["7770000000", "104000000"].map(|rate| text.contains(rate))
        };
        assert_eq!((has_rates(false), has_rates(true)), ([true; 2], [false; 2]), "{format}");
    }
}
