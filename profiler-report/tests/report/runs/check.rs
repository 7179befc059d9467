use profiler_model::profile::{Op, Profile};
use profiler_report::Report;
use profiler_report::runs::{Check, Outcome, Verdict};

use super::simulate::*;
use crate::support::make;

const SLOW: &str = "Net.block2.mlp";

fn check(base: Report, new: Report) -> Outcome {
    Check::new().run(&[base], &[new])
}

fn at_fault(outcome: &Outcome) -> Vec<&str> {
    outcome.regressions.iter().map(|layer| &*layer.name).collect()
}

#[test]
fn a_slower_machine_is_no_regression_and_does_not_hide_one() {
    let mut dice = Dice::new(5);
    for _ in 0..20 {
        let machine = 1.0 + 0.25 * dice.unit();
        let base = noisy(&mut dice, |_| 1.0);
        let same = check(base.clone(), noisy(&mut dice, |_| machine));
        assert_ne!(same.verdict, Verdict::Failed, "{same}");
        let planted = check(base, noisy(&mut dice, |path| machine * only(SLOW, 1.3)(path)));
        assert_eq!((planted.verdict, at_fault(&planted)), (Verdict::Failed, vec![SLOW]), "{planted}");
    }
}

#[test]
fn the_limit_decides() {
    let run =
        |limit| Check::new().max_regression(limit).run(&[exact(20, |_| 1.0)], &[exact(50, only(SLOW, 1.4))]);
    let (strict, lax) = (run(0.35), run(0.45));
    assert_eq!((strict.verdict, lax.verdict), (Verdict::Failed, Verdict::Passed));
    assert!(strict.to_string().contains("Failed: `Net.block2.mlp` regressed."), "{strict}");
    assert!((strict.regressions[0].effect_ns - 1.2 * MS).abs() < 1.0);
}

#[test]
fn an_ancestor_is_at_fault_only_for_its_own_part() {
    let base = exact(20, |_| 1.0);
    assert_eq!(at_fault(&check(base.clone(), exact(20, only(SLOW, 10.0)))), [SLOW]);
    assert_eq!(at_fault(&check(base.clone(), exact(20, only("Net.block2", 40.0)))), ["Net.block2"]);
    let both = exact(20, |path| only("Net.block2", 40.0)(path) * only(SLOW, 2.0)(path));
    assert_eq!(at_fault(&check(base, both)), ["Net.block2", SLOW]);
}

#[test]
fn every_layer_of_a_kind_can_regress_at_once() {
    let mut dice = Dice::new(6);
    let slow_kind = |path: &str| if path.ends_with("mlp") { 1.4 } else { 1.0 };
    let outcome = check(noisy(&mut dice, |_| 1.0), noisy(&mut dice, slow_kind));
    assert_eq!(
        at_fault(&outcome).iter().map(|path| path.ends_with("mlp")).collect::<Vec<_>>(),
        [true; 6],
        "{outcome}"
    );
}

#[test]
fn a_layer_that_stays_as_it_was_while_the_others_speed_up_passes() {
    let outcome = check(exact(20, |_| 1.0), exact(20, |path| if path == SLOW { 1.0 } else { 0.5 }));
    assert_eq!(outcome.verdict, Verdict::Passed);
}

#[test]
fn a_small_layer_counts_once_it_has_grown_or_the_least_share_is_lowered() {
    let run = |check: Check, factor| {
        check.run(&[exact(20, |_| 1.0)], &[exact(20, only("Net.block0.norm", factor))])
    };
    assert_eq!(run(Check::new(), 2.0).verdict, Verdict::Passed);
    assert_eq!(at_fault(&run(Check::new(), 8.0)), ["Net.block0.norm"]);
    assert_eq!(at_fault(&run(Check::new().min_share(0.001), 2.0)), ["Net.block0.norm"]);
}

#[test]
fn a_slowdown_of_some_calls_counts_but_one_stall_or_a_slow_start_does_not() {
    let run = |factor: fn(usize) -> f64| {
        Report::new(record(&net(), 200, |path, pass| usual_ns(path) * only(SLOW, factor(pass))(path)))
    };
    let every_fourth = check(run(|_| 1.0), run(|pass| if pass % 4 == 3 { 4.0 } else { 1.0 }));
    assert_eq!((at_fault(&every_fourth), every_fourth.regressions[0].by_mean), (vec![SLOW], true));
    let stalls = run(|pass| if pass == 0 || pass == 77 { 500.0 } else { 1.0 });
    assert_eq!(check(run(|_| 1.0), stalls).verdict, Verdict::Passed);
}

#[test]
fn a_slowdown_of_everything_takes_more_runs_the_smaller_it_is() {
    let mut dice = Dice::new(7);
    let mut verdict = |check: Check, runs, factor| {
        let [base, new] =
            [1.0, factor].map(|factor| (0..runs).map(|_| noisy(&mut dice, |_| factor)).collect::<Vec<_>>());
        check.run(&base, &new).verdict
    };
    assert_eq!(verdict(Check::new(), 1, 2.0), Verdict::Failed);
    assert_eq!(verdict(Check::new(), 1, 1.25), Verdict::TooLittleData);
    assert_eq!(verdict(Check::new(), 5, 1.25), Verdict::Failed);
    assert_eq!(verdict(Check::new().run_noise(0.01), 1, 1.25), Verdict::Failed);
}

#[test]
fn one_slow_run_among_several_fails_nothing() {
    let new = [1.0, 2.5, 1.0].map(|machine| exact(20, |_| machine));
    assert_eq!(Check::new().run(&[exact(20, |_| 1.0)], &new).verdict, Verdict::Passed);
}

#[test]
fn too_few_calls_or_nothing_in_common_cannot_be_judged() {
    let (base, new) = (exact(1, |_| 1.0), exact(1, only(SLOW, 3.0)));
    let few = check(base.clone(), new.clone());
    assert_eq!((few.verdict, few.judged), (Verdict::TooLittleData, 0));
    assert!(few.to_string().contains("only 1 of the 5 passes"), "{few}");
    assert_eq!(at_fault(&Check::new().run(&vec![base; 5], &vec![new; 5])), [SLOW]);

    let other = check(exact(20, |_| 1.0), Report::new(record(&["Other"], 20, |_, _| MS)));
    assert_eq!(
        (other.verdict, &*other.doubts[0]),
        (Verdict::TooLittleData, "The two sides have no layer in common.")
    );
    assert_eq!(Check::new().run(&[], &[]).verdict, Verdict::TooLittleData);
}

#[test]
fn backward_passes_and_profiles_without_layers_are_judged() {
    let training = |backward: Report| {
        edited(&exact(20, |_| 1.0), |profile| {
            profile
                .layers
                .iter_mut()
                .zip(backward.layers())
                .for_each(|(layer, of)| layer.backward = of.forward.clone());
        })
    };
    let outcome = check(training(exact(20, |_| 1.0)), training(exact(20, only(SLOW, 1.5))));
    assert_eq!((at_fault(&outcome), outcome.regressions[0].backward), (vec![SLOW], true));

    let ops = |ns| {
        Report::new(make!(Profile {
            ops: vec![make!(Op { name: "solve".into(), pass: pass_of(&[ns; 9], 0) })]
        }))
    };
    assert_eq!(at_fault(&check(ops(1_000_000), ops(3_000_000))), ["solve"]);
}

/// Calls wait for a core once for each millisecond that they run, so short ones mostly escape.
fn crowded(dice: &mut Dice, load: f64, factor: impl Fn(&str) -> f64) -> Report {
    let mut paths = net();
    paths.extend((0..30).map(|index| format!("Net.short{index}.norm")));
    Report::new(record(&paths, 20, |path, _| {
        let ns = usual_ns(path) * factor(path);
        let waits = (ns / MS + dice.unit()) as usize;
        ns + (0..waits).map(|_| -dice.unit().ln() * load * MS).sum::<f64>()
    }))
}

#[test]
fn a_machine_with_no_core_to_spare_cannot_be_judged_unless_the_change_is_gross() {
    let mut dice = Dice::new(6);
    for _ in 0..20 {
        let load = 3.0 + 6.0 * dice.unit();
        let outcome = check(crowded(&mut dice, 3.0, |_| 1.0), crowded(&mut dice, load, |_| 1.0));
        assert_eq!(outcome.verdict, Verdict::TooLittleData, "{outcome}");
        assert!(outcome.doubts[0].contains("keeps every core busy"), "{outcome}");
    }
    let gross = check(crowded(&mut dice, 3.0, |_| 1.0), crowded(&mut dice, 3.0, only(SLOW, 50.0)));
    assert_eq!(at_fault(&gross), [SLOW], "{gross}");
}

#[test]
fn calls_of_many_shapes_are_not_taken_for_a_busy_machine() {
    let growing = |factor| {
        let mut profile = record(&net(), 200, |path, pass| {
            usual_ns(path) * only(SLOW, factor)(path) * (1 + pass % 50) as f64
        });
        let passes = profile.layers.iter_mut().flat_map(|layer| &mut layer.forward);
        passes.for_each(|pass| pass.signatures = vec![Default::default(); 50]);
        Report::new(profile)
    };
    assert_eq!(check(growing(1.0), growing(1.0)).verdict, Verdict::Passed);
    assert_eq!(at_fault(&check(growing(1.0), growing(1.6))), [SLOW]);
}

/// Gives each layer a kind, which makes twins of the blocks' parts.
fn with_kinds(report: Report) -> Report {
    edited(&report, |profile| {
        for layer in &mut profile.layers {
            layer.kind = layer.path.rsplit('.').next().unwrap().trim_end_matches(char::is_numeric).into();
        }
    })
}

#[test]
fn twins_show_a_slowdown_on_a_machine_that_changes_each_kind_differently() {
    let mut dice = Dice::new(8);
    let machine = |path: &str| match path.rsplit('.').next().unwrap() {
        "mlp" => 0.82,
        "attention" => 1.05,
        _ => 0.65,
    };
    let base = with_kinds(noisy(&mut dice, |_| 1.0));
    assert_eq!(check(base.clone(), with_kinds(noisy(&mut dice, machine))).verdict, Verdict::Passed);
    let planted = with_kinds(noisy(&mut dice, |path| machine(path) * only(SLOW, 1.3)(path)));
    assert_eq!(at_fault(&check(base, planted)), [SLOW]);
}

#[test]
fn twins_that_regress_together_do_not_excuse_each_other() {
    let slow_kind = |path: &str| if path.ends_with("mlp") { 1.4 } else { 1.0 };
    let outcome = check(with_kinds(exact(20, |_| 1.0)), with_kinds(exact(20, slow_kind)));
    assert_eq!(at_fault(&outcome).len(), 6, "{outcome}");
}
