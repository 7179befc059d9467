//! Names, figures and trees that no sane model has.

use profiler_model::profile::*;
use profiler_report::{Group, Report, Sort, View, analyse};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use unicode_width::UnicodeWidthChar;

use crate::exports::{bytes, formats};
use crate::names::*;
use crate::screen::*;
use crate::support::*;

pub fn views() -> [View; 8] {
    let view = View::new;
    [
        view(),
        view().full(true),
        view().full(true).unfold(true),
        view().top(3),
        view().group(Group::Kind),
        view().group(Group::Shape),
        view().filter("a*"),
        view().depth(2).sort(Sort::Name),
    ]
}

#[track_caller]
fn assert_fits(text: &str, width: usize) {
    for line in text.split('\n') {
        let columns: Option<usize> = line.chars().map(|character| character.width()).sum();
        // A source path that is wider than the terminal stays whole, on a line of its own.
        let is_source = HOSTILE_NAMES.iter().any(|name| line == format!("{}:1", spelled_out(name)));
        assert!(
            columns.is_some_and(|columns| columns <= width || is_source) && !line.contains('\u{202e}'),
            "{line:?}"
        );
    }
}

#[test]
fn no_name_reaches_the_terminal_as_a_command_or_overflows_a_line() {
    let long = profile(&layer(&"層".repeat(300), &"K".repeat(300), 1, [leaf(&"a.".repeat(300), "", 900)]));
    for profile in [hostile(), crate::job::hostile_job(), long, crate::models::mlp_training()] {
        for (view, width) in
            views().into_iter().flat_map(|view| [20, 41, 100].map(|width| (view.clone(), width)))
        {
            assert_fits(&render(&profile, view.width(width)), width);
        }
    }
}

#[test]
fn control_characters_are_spelled_out() {
    let text = render(&hostile(), View::new().full(true).width(300));
    for name in HOSTILE_NAMES {
        assert!(section(&text, "Layers").iter().any(|row| row.starts_with(&spelled_out(name))), "{name:?}");
    }
}

/// Each level works too, so that none is a mere wrapper.
pub fn chain(depth: u64) -> Profile {
    let mut layers: Vec<Layer> = Vec::new();
    for level in 0..depth {
        let parent = layers.last().map(|layer| layer.path.clone());
        let path = parent.as_ref().map_or("Net".into(), |parent| format!("{parent}.a"));
        let pass = make!(Pass { calls: 1 + level % 2, total_ns: 1_000 * (depth - level), self_ns: 1_000 });
        layers.push(make!(Layer { path: path, parent: parent, kind: "Node".into(), forward: Some(pass) }));
    }
    make!(Profile { layers: layers })
}

#[test]
fn a_tree_1024_deep_needs_little_stack_and_keeps_to_the_width() {
    let check = || {
        let profile = chain(1_024);
        for view in views() {
            assert_fits(&render(&profile, view), 100);
        }
        assert!(render(&profile, View::new()).lines().count() <= 100);
        assert!(render(&profile, View::new().depth(1_024)).contains("1023… "));
        assert!(formats().all(|format| !bytes(&profile, format).is_empty()));
    };
    std::thread::Builder::new().stack_size(512 << 10).spawn(check).unwrap().join().unwrap();
}

fn figure() -> impl Strategy<Value = u64> {
    prop_oneof![Just(0), Just(u64::MAX), 1..5_000_u64, any::<u64>()]
}

fn any_pass() -> impl Strategy<Value = Pass> {
    let floats = select(&[0.0, -1.0, 2.5, f64::MAX, f64::INFINITY, f64::NAN][..]);
    (vec(figure(), 6), floats, any::<bool>()).prop_map(|(figures, float, flag)| {
        let signature = make!(Signature { calls: figures[5], total_ns: figures[1], other: flag });
        make!(Pass {
            calls: figures[0],
            total_ns: figures[1],
            self_ns: figures[2],
            counted_ns: figures[3],
            flops: Some(u128::from(figures[4]) * u128::from(figures[5])),
            bytes_moved: Some(figures[3].into()),
            allocated_bytes: Some(figures[4]),
            net_bytes: Some(figures[5] as i64),
            too_short: flag,
            latency: Some(make!(Latency { mean_ns: float, std_dev_ns: float })),
            signatures: vec![signature; 2],
            metrics: vec![make!(Metric { count: figures[0], sum: Some(float), min: Some(float) })],
        })
    })
}

/// Paths repeat, and parents may be missing, later or the layer itself.
pub fn any_profile() -> impl Strategy<Value = Profile> {
    let path = || {
        select(&["", "a", "a.0", "a.1", "a.2", "a.0.b", "a.1.b", "a.99999999999999999999", ".", OTHER][..])
    };
    let pass = || proptest::option::weighted(0.8, any_pass());
    let layer = (path(), proptest::option::of(path()), pass(), pass()).prop_map(
        |(path, parent, forward, backward)| {
            make!(Layer {
                path: path.into(),
                parent: parent.map(Into::into),
                forward: forward,
                backward: backward
            })
        },
    );
    let op = (path(), any_pass(), vec((path(), figure()), 0..3)).prop_map(|(name, pass, callers)| {
        let caller = |(layer, ns): (&str, u64)| make!(Caller { layer: Some(layer.into()), self_ns: ns });
        make!(Op { name: name.into(), pass: pass, callers: callers.into_iter().map(caller).collect() })
    });
    (vec(layer, 0..10), vec(op, 0..3)).prop_map(|(layers, ops)| make!(Profile { layers: layers, ops: ops }))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn an_inconsistent_profile_still_renders_and_exports(mut profile in any_profile(), width in 20..130_usize) {
        profile.system.peak_flops = peak(1e9, PeakOrigin::Setting);
        analyse(&mut profile);
        let report = Report::new(profile);
        for view in views() {
            assert_fits(&report.render(&view.width(width)), width);
        }
        for format in formats() {
            prop_assert!(report.export(format, std::io::sink()).is_ok());
        }
    }
}
