//! Generation is recognised from the calls alone. Expected figures follow from the loops that each test runs.

mod impostors;
mod model;
mod programs;
mod reports;

use crate::support::{begin, begin_with, forward, saved_and_loaded, spend};
use model::*;
use profiler::Report;
use profiler::profile::Generation;

#[track_caller]
fn generation(report: &Report) -> &Generation {
    report.profile().generation.as_ref().unwrap_or_else(|| panic!("no generation in\n{report}"))
}

/// Requests, prompt tokens and new tokens.
#[track_caller]
fn tokens(report: &Report) -> (u64, u64, u64) {
    let generation = generation(report);
    (generation.requests, generation.prompt_tokens, generation.new_tokens)
}

fn phases(report: &Report) -> Vec<&str> {
    report.profile().phases.iter().map(|phase| phase.name.as_str()).collect()
}

#[track_caller]
fn calls_in(report: &Report, phase: &str, path: &str) -> u64 {
    forward(&report.phase(phase).unwrap(), path).calls
}

#[test]
fn a_prompt_and_then_single_tokens_are_a_request() {
    let _turn = begin();
    let mut lm = Lm::new(Caching::Cat);
    lm.generate(1, 5, 4);
    spend(1_000_000);
    lm.generate(1, 9, 3);
    let report = saved_and_loaded(&profiler::flush());
    let found = generation(&report);
    assert_eq!((&*found.model, found.encoder.as_deref(), found.whole_prefix), ("Lm", None, false));
    assert_eq!(tokens(&report), (2, 5 + 9, 4 + 3));
    assert_eq!((found.decode_passes, found.other_passes, found.longest_context), (5, 0, 11));

    let token_ns = |positions, keys| pass_ns(positions, keys) + HEAD_NS + SAMPLING_NS;
    let first_ns = token_ns(5, 5) + token_ns(9, 9);
    assert_eq!(found.time_to_first_token_ns, Some(first_ns / 2));
    assert_eq!(found.prompt_tokens_per_second, Some(14.0 * 1e9 / first_ns as f64));
    let contexts = [6, 7, 8, 10, 11];
    let by_context = Vec::from_iter(found.by_context.iter().map(|at| (at.context, at.passes, at.total_ns)));
    assert_eq!(by_context, contexts.map(|keys| (keys, 1, token_ns(1, keys))));
    let decode_ns: u64 = contexts.map(|keys| token_ns(1, keys)).iter().sum();
    assert_eq!(found.tokens_per_second, Some(5.0 * 1e9 / decode_ns as f64));
    let between = found.between_tokens.as_ref().unwrap();
    assert_eq!((between.min_ns, between.max_ns), (token_ns(1, 6), token_ns(1, 11)));

    let (split, blocks) = (found.split.as_ref().unwrap(), BLOCKS as u64);
    assert_eq!(split.weights_ns, 5 * blocks * WEIGHTS_NS_PER_POSITION);
    assert_eq!(split.attention_ns, blocks * ATTENTION_NS_PER_KEY * contexts.iter().sum::<u64>());
    assert_eq!((split.sampling_ns, split.other_ns), (5 * SAMPLING_NS, 5 * (blocks * BLOCK_NS + HEAD_NS)));
    assert_eq!(found.weight_bytes_per_pass, Some(WEIGHT_BYTES));
    assert_eq!(found.cache_bytes_per_pass, Some(BYTES_PER_TOKEN * contexts.iter().sum::<u64>() / 5));
}

#[test]
fn the_phases_are_those_that_marks_would_give() {
    let _turn = begin();
    let mut lm = Lm::new(Caching::Cat);
    (0..2).for_each(|_| lm.generate(2, 5, 4));
    let recognised = profiler::flush();
    for _ in 0..2 {
        lm.body.clear();
        for (phase, positions) in [("prefill", 5), ("decode", 1), ("decode", 1), ("decode", 1)] {
            let _phase = profiler::phase(phase);
            lm.forward(&ids(2, positions)).unwrap();
        }
    }
    let marked = profiler::flush();

    let rows = |report: &Report| {
        let row = |layer: &profiler::profile::Layer| {
            let pass = layer.forward.as_ref().unwrap();
            (
                layer.path.clone(),
                layer.kind.clone(),
                layer.total_params,
                pass.calls,
                pass.total_ns,
                pass.flops,
                pass.output_shapes.clone(),
            )
        };
        let mut ops =
            Vec::from_iter(report.ops().iter().map(|op| (op.name.clone(), op.pass.calls, op.pass.flops)));
        ops.sort();
        (Vec::from_iter(report.layers().iter().map(row)), ops, report.totals().params)
    };
    assert_eq!(rows(&recognised), rows(&marked));
    for (report, are_recognised) in [(&recognised, true), (&marked, false)] {
        assert_eq!(phases(report), ["prefill", "decode"]);
        assert!(report.profile().phases.iter().all(|phase| phase.recognised == are_recognised));
        assert_eq!(tokens(report), (2, 2 * 2 * 5, 2 * 2 * 4));
    }
    for phase in ["prefill", "decode"] {
        assert_eq!(rows(&recognised.phase(phase).unwrap()), rows(&marked.phase(phase).unwrap()), "{phase}");
    }
}

#[test]
fn the_programs_own_phases_win() {
    let _turn = begin();
    let mut lm = Lm::new(Caching::Cat);
    let chat = profiler::phase("chat");
    lm.generate(1, 5, 4);
    drop(chat);
    let report = profiler::flush();
    assert_eq!((phases(&report), tokens(&report)), (vec!["chat"], (1, 5, 4)));
    assert_eq!(calls_in(&report, "chat", "Lm"), 4);
    assert!(generation(&report).split.is_some());
}

#[test]
fn each_kind_of_cache_has_its_growth_and_its_size() {
    use Caching::*;
    let _turn = begin();
    for (caching, held, is_reserved) in [
        (Cat, 24, false),
        (FrameworkCat, 24, false),
        (FrameworkReserved, 24, true),
        (InPlace, 24, true),
        (Static, 24, true),
        (Window(22), 22, false),
    ] {
        for batch in [1, 3] {
            Lm::new(caching).generate(batch as usize, 20, 5);
            let report = profiler::flush();
            let found = generation(&report);
            assert_eq!(tokens(&report), (1, batch * 20, batch * 5), "{caching:?}");
            assert_eq!((found.largest_batch, found.longest_context), (batch, 24), "{caching:?}");
            assert_eq!(found.cache_bytes_per_token, Some(BYTES_PER_TOKEN), "{caching:?}");
            assert_eq!(found.cache_bytes, Some(batch * held * BYTES_PER_TOKEN), "{caching:?}");
            let reserved = is_reserved.then_some(batch * RESERVED as u64 * BYTES_PER_TOKEN);
            // The heap, which tells the framework's, has the tensors' headers too.
            let headers = if caching == FrameworkReserved { 1_024 * BLOCKS as u64 } else { 0 };
            assert!(found.cache_reserved_bytes >= reserved, "{caching:?}");
            assert!(found.cache_reserved_bytes <= reserved.map(|bytes| bytes + headers), "{caching:?}");
        }
    }
}

#[test]
fn a_growing_prefix_is_generation_without_a_cache() {
    let _turn = begin();
    let mut lm = Lm::new(Caching::None);
    lm.generate(2, 4, 5);
    lm.generate(2, 4, 3);
    let report = profiler::flush();
    let found = generation(&report);
    assert_eq!(tokens(&report), (2, 2 * 8, 2 * 8));
    assert_eq!((found.whole_prefix, found.cache_bytes_per_token, found.longest_context), (true, None, 8));
    let decode_ns: u64 =
        [5, 6, 7, 8, 5, 6].map(|length| pass_ns(length, length) + HEAD_NS + SAMPLING_NS).iter().sum();
    assert_eq!((found.decode_ns, calls_in(&report, "prefill", "Lm")), (decode_ns, 2));

    // Cut to a window of 7, as small GPTs do.
    for length in [3, 4, 5, 6, 7, 7, 7] {
        lm.forward(&ids(1, length)).unwrap();
    }
    assert_eq!(tokens(&profiler::flush()), (1, 3, 7));
}

#[test]
fn a_flush_within_a_request_splits_its_tokens() {
    let _turn = begin();
    let mut lm = Lm::new(Caching::Cat);
    lm.generate(1, 5, 3);
    assert_eq!(tokens(&profiler::flush()), (1, 5, 3));
    (0..4).for_each(|_| _ = lm.forward(&ids(1, 1)).unwrap());
    let report = profiler::flush();
    assert_eq!((tokens(&report), phases(&report)), ((0, 0, 4), vec!["decode"]));
    assert_eq!((generation(&report).time_to_first_token_ns, generation(&report).longest_context), (None, 11));
}

#[test]
fn a_pass_that_the_report_interrupts_is_no_part_of_a_token() {
    let _turn = begin();
    for caching in [Caching::Cat, Caching::FrameworkCat, Caching::InPlace] {
        let mut lm = Lm::new(caching);
        lm.generate(1, 5, 4);
        let (sender, receiver) = std::sync::mpsc::channel();
        lm.body.interrupt(move || sender.send(profiler::flush()).unwrap());
        lm.forward(&ids(1, 1)).unwrap();
        profiler::flush();
        let report = receiver.recv().unwrap();
        let found = generation(&report);
        assert_eq!(
            (found.decode_passes, found.cache_bytes_per_token),
            (3, Some(BYTES_PER_TOKEN)),
            "{caching:?}"
        );
        let reserved = (caching == Caching::InPlace).then_some(RESERVED as u64 * BYTES_PER_TOKEN);
        assert_eq!(found.cache_reserved_bytes, reserved);
        assert_eq!(found.weight_bytes_per_pass, Some(WEIGHT_BYTES));
        assert_eq!(found.split.as_ref().unwrap().weights_ns, 3 * BLOCKS as u64 * WEIGHTS_NS_PER_POSITION);
    }
}

#[test]
fn what_needs_operations_is_null_without_them() {
    let _turn = begin_with(|config| config.ops(false));
    Lm::new(Caching::Cat).generate(1, 5, 4);
    let report = profiler::flush();
    let found = generation(&report);
    assert_eq!(tokens(&report), (1, 5, 4));
    assert_eq!((&found.split, found.cache_bytes_per_token, found.weight_bytes_per_pass), (&None, None, None));
}

#[test]
fn merged_runs_add_their_requests() {
    let _turn = begin();
    let dir = tempfile::tempdir().unwrap();
    let runs = [(5, 4), (9, 3)].map(|(prompt, new)| {
        Lm::new(Caching::Cat).generate(1, prompt, new);
        profiler::flush().save(dir.path()).unwrap()
    });
    let mut lm = Lm::new(Caching::Cat);
    lm.generate(1, 5, 4);
    lm.generate(1, 9, 3);
    let together = profiler::flush();
    let merged = profiler::runs::merge(runs).unwrap();
    let figures = |found: &Generation| {
        let rates = (found.tokens_per_second, found.prompt_tokens_per_second, found.time_to_first_token_ns);
        (rates, found.split.clone(), found.by_context.clone(), found.cache_bytes, found.cache_bytes_per_pass)
    };
    assert_eq!(
        (tokens(&merged), figures(generation(&merged))),
        (tokens(&together), figures(generation(&together)))
    );
}
