//! Rates and the roofline, on a machine of 100 GFLOP/s and 10 GB/s.

use profiler_model::profile::PeakOrigin::{Calibration, Setting};
use profiler_model::profile::*;
use profiler_report::analyse;

use crate::support::*;

/// One millisecond of counted work.
fn work(flops: u128, bytes: u128) -> Pass {
    let mut pass = timed(1_000_000);
    (pass.flops, pass.bytes_moved, pass.counted_ns) = (Some(flops), Some(bytes), 1_000_000);
    pass
}

fn analysed(pass: Pass, origin: Option<PeakOrigin>) -> Profile {
    let mut profile =
        make!(Profile { layers: vec![make!(Layer { path: "Net".into(), forward: Some(pass) })] });
    profile.system.peak_flops = origin.and_then(|origin| peak(100e9, origin));
    profile.system.peak_bandwidth = origin.and_then(|origin| peak(10e9, origin));
    analyse(&mut profile);
    profile
}

fn rates(profile: &Profile) -> Option<Rates> {
    profile.layers[0].forward.as_ref().unwrap().rates.clone()
}

fn roofline(profile: &Profile) -> (Option<f64>, Option<Bound>) {
    rates(profile).map(|rates| (rates.roofline_share, rates.bound)).unwrap()
}

#[test]
fn rates_need_no_peaks_but_the_roofline_does() {
    let expected = make!(Rates {
        flops_per_second: Some(50e9),
        bytes_per_second: Some(2e9),
        flops_per_byte: Some(25.0),
    });
    assert_eq!(rates(&analysed(work(50_000_000, 2_000_000), None)), Some(expected));
}

#[test]
fn the_nearer_peak_bounds_a_row() {
    let place = |flops, bytes| roofline(&analysed(work(flops, bytes), Some(Setting)));
    assert_eq!(place(50_000_000, 2_000_000), (Some(0.5), Some(Bound::Compute)));
    assert_eq!(place(50_000_000, 8_000_000), (Some(0.8), Some(Bound::Memory)));
}

#[test]
fn a_mostly_uncounted_row_has_a_share_but_no_bound() {
    let mut pass = work(50_000_000, 2_000_000);
    pass.counted_ns = 400_000;
    assert_eq!(roofline(&analysed(pass, Some(Setting))), (Some(0.5), None));
}

#[test]
fn uncounted_short_and_timeless_rows_have_no_rates() {
    let (mut short, mut timeless) = (work(1, 1), work(1, 1));
    (short.too_short, timeless.total_ns) = (true, 0);
    for pass in [timed(1_000_000), short, timeless] {
        assert_eq!(rates(&analysed(pass, Some(Setting))), None);
    }
    assert_eq!(rates(&analysed(work(1, 0), None)).unwrap().flops_per_byte, None);
}

#[test]
fn a_rate_above_the_peak_is_flagged_once_and_only_while_it_is() {
    let mut profile = analysed(work(200_000_000, 1), Some(Calibration));
    analyse(&mut profile);
    assert!(rates(&profile).unwrap().above_peak);
    let [note] = &profile.notes[..] else { panic!("{:?}", profile.notes) };
    assert!(note.kind == NoteKind::LowCalibration && note.message.contains("`Net` computed at 2.00×"));

    profile.system.peak_flops = peak(400e9, Setting);
    analyse(&mut profile);
    assert!(!rates(&profile).unwrap().above_peak && profile.notes.is_empty());
}

#[test]
fn a_calibration_of_the_cpu_does_not_judge_a_gpu() {
    let mut pass = work(50_000_000, 2_000_000);
    pass.signatures.push(make!(Signature { inputs: vec![tensor(&[2], "cuda:0")] }));
    let calibrated = analysed(pass.clone(), Some(Calibration));
    assert_eq!(roofline(&calibrated), (None, None));
    assert!(calibrated.notes[0].message.contains("PROFILER_PEAK_FLOPS"));
    assert_eq!(roofline(&analysed(pass, Some(Setting))).0, Some(0.5));
}

#[test]
fn the_rows_of_a_phase_have_rates_too() {
    let rows = profile(&Spec { flops: Some(4_000), ..leaf("Net", "Net", 2_000) });
    let mut profile = make!(Profile { phases: vec![make!(Phase { layers: rows.layers })] });
    analyse(&mut profile);
    let rates = profile.phases[0].layers[0].forward.clone().unwrap().rates.unwrap();
    assert_eq!(rates.flops_per_second, Some(2e9));
}
