use profiler_model::profile::*;
use profiler_report::runs::{Merger, load};
use profiler_report::{Format, Report};
use tempfile::tempdir;

use super::simulate::*;
use super::{encode, write};
use crate::models::{bert, mlp_training};
use crate::support::{self, leaf, make, tensor};

fn merged(runs: impl IntoIterator<Item = Report>) -> Report {
    let mut merger = Merger::new();
    runs.into_iter().enumerate().for_each(|(position, run)| merger.add(&format!("run {position}"), &run));
    merger.finish()
}

fn job(ranks: u32, mut run: impl FnMut(u32) -> Report) -> Report {
    merged((0..ranks).map(|rank| edited(&run(rank), |profile| profile.run.rank = Some(rank))))
}

fn about(merged: &Report) -> &Merged {
    merged.profile().merged.as_ref().unwrap()
}

#[test]
fn the_merged_distribution_is_that_of_all_the_calls() {
    let mut dice = Dice::new(3);
    let ranks: Vec<Vec<u64>> = (1..=7)
        .map(|rank| (0..rank * 13).map(|_| (dice.unit().powi(3) * rank as f64 * MS) as u64).collect())
        .collect();
    let report = merged(
        ranks.iter().map(|times| Report::new(record(&["Net"], times.len(), |_, at| times[at] as f64))),
    );

    let all = ranks.concat();
    let mut found = report.layers()[0].forward.clone().unwrap();
    let (expected, latency) = (pass_of(&all, all.iter().sum()), found.latency.as_mut().unwrap());
    let of_all = expected.latency.as_ref().unwrap();
    assert!(
        (latency.mean_ns - of_all.mean_ns).abs() < 1e-6
            && (latency.std_dev_ns - of_all.std_dev_ns).abs() < 1e-6
    );
    assert_eq!(Some(latency.first_ns), ranks.iter().map(|times| times[0]).max());
    (latency.mean_ns, latency.std_dev_ns, latency.first_ns) =
        (of_all.mean_ns, of_all.std_dev_ns, of_all.first_ns);
    assert_eq!(found, expected);
}

#[test]
fn replicas_add_their_work_but_not_their_parameters_or_peaks() {
    let one = Report::new(bert());
    let three = merged(vec![one.clone(); 3]);
    let totals = three.totals();
    assert_eq!((totals.params, totals.flops), (Some(22_565_376), Some(30 * 684_195_840)));
    assert_eq!((totals.total_ns, totals.peak_bytes), (3 * one.totals().total_ns, one.totals().peak_bytes));
    assert_eq!(three.layers()[0].total_params, Some(22_565_376));
    for (one, three) in one.ops().iter().zip(three.ops()) {
        let counts = |op: &Op, times: u64| {
            let of_callers = op.callers.iter().map(|caller| caller.self_ns).sum();
            let of_signatures = op.pass.signatures.iter().map(|signature| signature.calls).sum();
            [op.pass.calls, op.pass.allocated_bytes.unwrap(), of_callers, of_signatures]
                .map(|count| times * count)
        };
        assert_eq!((&one.name, counts(one, 3)), (&three.name, counts(three, 1)));
        assert_eq!(one.pass.signatures.len(), three.pass.signatures.len());
    }
    let reopened = load(write(&tempdir().unwrap(), "job.json", encode(&three, Format::Json))).unwrap();
    assert_eq!(reopened.profile(), three.profile());
}

#[test]
fn the_stages_of_a_pipeline_make_one_tree() {
    let weights = |name, params| support::Spec { params: Some(params), ..leaf(name, "Linear", 500) };
    let stage = |name, inner, params| {
        let trunk = support::layer("trunk", "Trunk", 9, [weights(inner, params)]);
        Report::new(support::profile(&support::layer("Net", "Net", 9, [trunk, weights(name, 1)])))
    };
    let report = merged([stage("embed", "a", 10), stage("head", "b", 200), stage("embed", "a", 10)]);
    let rows: Vec<_> =
        report.layers().iter().map(|layer| (&*layer.path, layer.total_params.unwrap())).collect();
    let expected = [
        ("Net", 212),
        ("Net.trunk", 210),
        ("Net.trunk.a", 10),
        ("Net.trunk.b", 200),
        ("Net.embed", 1),
        ("Net.head", 1),
    ];
    assert_eq!((&rows[..], report.totals().params), (&expected[..], Some(212)));
}

#[test]
fn what_one_rank_did_not_measure_is_null_and_metrics_add_up() {
    let one = Report::new(mlp_training());
    let blind = edited(&one, |profile| {
        (profile.totals.allocated_bytes, forward(profile, "Mlp").allocated_bytes) = (None, None);
        profile.metrics[0].min = Some(0.1);
    });
    let report = merged([one.clone(), blind]);
    assert_eq!(
        report.totals().allocated_bytes.or(report.layers()[0].forward.as_ref().unwrap().allocated_bytes),
        None
    );
    let loss = &report.profile().metrics[0];
    assert_eq!((loss.count, loss.sum, loss.min, loss.max), (20, Some(16.254), Some(0.1), Some(2.3109)));

    let with_an_idle_rank = merged([Report::new(Profile::default()), one.clone()]);
    assert_eq!(with_an_idle_rank.totals().allocated_bytes, one.totals().allocated_bytes);
}

#[test]
fn a_straggler_is_named_with_the_layer_that_holds_it_up() {
    let report =
        job(5, |rank| exact(10 + rank as usize, only("Net.block2.mlp", if rank == 3 { 4.0 } else { 1.0 })));
    let straggler = about(&report).straggler.as_ref().unwrap();
    assert_eq!((straggler.member, straggler.layer.as_deref()), (3, Some("Net.block2.mlp")));
    assert!((straggler.ratio - 39.95 / 30.95).abs() < 1e-9);

    let spread = about(&report).spreads.iter().find(|spread| spread.path == "Net.block2.mlp").unwrap();
    let figures = [spread.min_ns, spread.mean_ns, spread.max_ns, spread.std_dev_ns].map(f64::round);
    assert_eq!((spread.runs, spread.slowest, figures), (5, 3, [3e6, 4.8e6, 12e6, 3.6e6]));
    assert!(report.to_string().contains("Straggler: rank 3 takes 1.29×"), "{report}");
}

#[test]
fn ranks_that_differ_by_noise_have_no_straggler() {
    let mut dice = Dice::new(4);
    let report = job(16, |_| noisy(&mut dice, |_| 1.0));
    assert_eq!(about(&report).straggler, None);
    assert!(report.to_string().contains("No straggler"));
}

#[test]
fn merging_merged_runs_is_merging_them_all() {
    let rank = |rank: u32| {
        edited(&exact(8, only("Net.block0.mlp", f64::from(1 << rank))), |run| run.run.rank = Some(rank))
    };
    let (at_once, by_node) =
        (merged((0..4).map(rank)), merged([merged((0..2).map(rank)), merged((2..4).map(rank))]));
    assert_eq!(at_once.to_string(), by_node.to_string());
    assert_eq!(about(&by_node).straggler.as_ref().unwrap().member, 3);
}

#[test]
fn runs_that_are_not_one_whole_job_get_notes() {
    let rank = |rank, job: &str| {
        edited(&exact(1, |_| 1.0), |Profile { run, .. }| {
            (run.rank, run.world_size, run.job) = (Some(rank), Some(4), Some(job.into()));
        })
    };
    let notes =
        |report: &Report| report.profile().notes.iter().map(|note| note.message.clone()).collect::<Vec<_>>();
    let expected = [
        "The runs belong to different jobs.",
        "1 run had the rank of another. All count, but there is no rate of samples.",
        "Missing are 2 of the job's 4 ranks: 1, 3.",
    ];
    assert_eq!(notes(&merged([rank(0, "a"), rank(2, "a"), rank(2, "b")])), expected);
    let half = merged([rank(0, "a"), rank(1, "a")]);
    assert_eq!(notes(&merged([half, rank(2, "a"), rank(3, "a")])), [""; 0]);
}

#[test]
fn a_thousand_runs_keep_exact_counts_in_bounded_rows() {
    let report = job(1000, |rank| {
        let mut profile = record(&["Net", &format!("Net.expert{rank}")], 3, |_, _| MS);
        let signature =
            |tokens| make!(Signature { inputs: vec![tensor(&[tokens, rank.into()], "cpu")], calls: 1 });
        forward(&mut profile, "Net").signatures = (0..3).map(signature).collect();
        Report::new(profile)
    });
    let root = report.layers()[0].forward.as_ref().unwrap();
    assert_eq!((report.layers().len(), root.calls, root.total_ns), (1001, 3000, 6_000_000_000));
    assert_eq!(
        (root.signatures.len(), root.signatures[1024].other, root.signatures[1024].calls),
        (1025, true, 1976)
    );
    assert_eq!(report.layers()[1000].path, "Net.expert999");
    assert_eq!(about(&report).members[999].rank, Some(999));
}

#[test]
fn rates_add_up_only_over_distinct_ranks() {
    let rank = |rank| {
        edited(&exact(1, |_| 1.0), |profile| {
            profile.run.rank = Some(rank);
            profile.steps.get_or_insert_default().samples_per_second = Some(50.0);
        })
    };
    let rate = |ranks: [u32; 2]| merged(ranks.map(rank)).profile().steps.as_ref().unwrap().samples_per_second;
    assert_eq!([rate([0, 1]), rate([0, 0])], [Some(100.0), None]);
}

#[test]
fn native_functions_add_up_by_name_and_the_list_stays_bounded() {
    use crate::native::{functions, sampled};
    let with_own = |rank: usize| {
        let mut profile = sampled();
        profile.totals.functions.push(NativeFunction::new(format!("only in {rank}"), 1_000_000));
        Report::new(profile)
    };
    let report = merged((0..50).map(with_own));
    let profile = report.profile();
    assert_eq!(profile.ops[0].pass.functions, functions(&[("gemm::kernel", 2_000), ("memcpy", 500)]));
    assert_eq!(profile.ops[0].callers[1].functions, functions(&[("gemm::kernel", 500)]));
    // Three shared functions and 45 of the 50 others have room.
    assert_eq!(profile.totals.functions[48..], functions(&[(OTHER, 5)]));
    let samples = profile.cpu_samples.as_ref().unwrap();
    assert_eq!((samples.count, &samples.ambiguous), (1_300, &functions(&[("rayon::wait", 600)])));
}
