//! What the report, `diff` and `check` say of generation.

use super::model::*;
use crate::support::{begin, begin_with, spend, zeros};
use candle_core::Tensor;
use profiler::runs::{Check, Verdict};
use profiler::{Report, View, profile_layer};

/// Its words, without the layout's line breaks and padding.
fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn the_summary_leads_with_the_tokens() {
    let _turn = begin_with(|config| config.peak_bandwidth(2e9));
    let mut lm = Lm::new(Caching::InPlace);
    lm.generate(1, 5, 4);
    lm.generate(1, 9, 3);
    let text = words(&profiler::flush().render(&View::new()));
    // 10,670ns and 18,750ns to the first tokens; 13,690ns for five more. A pass reads 2,024 bytes of weights.
    let expected = [
        "Prefill 14.7µs to the first token on average (10.7µs to 18.8µs); 476k prompt tokens a second",
        "Decode 365k tokens a second; 2.75µs between tokens (median), longest 2.79µs",
        "A token 2.74µs: weights 73%, attention 6.1%, sampling and all else between passes 2.6%, the rest 18%",
        "Reads 3.10kB of weights and cache a token, 1.13GB/s, 57% of the machine's 2.00GB/s",
        "KV cache 1.41kB at 11 tokens, growing by 128B a token; 32.8kB is reserved",
        "Requests 2 of `Lm`, with 14 prompt tokens and 7 new",
    ];
    let start = text.find(&expected.join(" ")).unwrap_or_else(|| panic!("{text}"));
    assert!(!text[..start].contains("Time"), "{text}");
}

/// Requests of an encoder that outweighs its 24 decoder passes.
fn transcribe(requests: usize, encoder_ns: u64, sampling_ns: u64) -> Report {
    #[profile_layer]
    fn listen(ns: u64) -> Tensor {
        spend(ns);
        zeros(&[1, 30, WIDTH])
    }

    let mut decoder = Body::new(Caching::Cat);
    for _ in 0..requests {
        decoder.clear();
        let heard = listen(encoder_ns);
        for _ in 0..24 {
            decoder.forward(&ids(1, 1), Some(&heard)).unwrap();
            spend(sampling_ns);
        }
    }
    profiler::flush()
}

#[test]
fn a_check_counts_the_decoders_passes_and_judges_the_tokens() {
    let _turn = begin();
    let check = |base, new| Check::new().run(&[base], &[new]);
    let same = check(transcribe(1, 1_000_000, 100), transcribe(1, 1_000_000, 100));
    assert_eq!((same.verdict, &same.first_token), (Verdict::Passed, &None), "{same}");

    let sampler = check(transcribe(1, 1_000_000, 100), transcribe(1, 1_000_000, 3_000));
    assert!(sampler.to_string().contains("Failed: the time between tokens regressed."), "{sampler}");

    let encoder = check(transcribe(5, 1_000_000, 100), transcribe(5, 2_000_000, 100));
    let significant =
        [&encoder.first_token, &encoder.between_tokens].map(|time| time.as_ref().unwrap().significant);
    assert_eq!((significant, &*encoder.regressions[0].name), ([true, false], "listen"), "{encoder}");
}

#[test]
fn a_diff_compares_the_tokens_and_says_where_the_prompts_differ() {
    let _turn = begin();
    let [base, new] = [(Caching::Cat, 5), (Caching::None, 9)].map(|(caching, prompt)| {
        Lm::new(caching).generate(1, prompt, 3);
        profiler::flush()
    });
    let diff = profiler::runs::diff(&base, &new);
    let first_ns = [5, 9].map(|prompt| Some(pass_ns(prompt, prompt) + HEAD_NS + SAMPLING_NS));
    assert_eq!([diff.base.time_to_first_token_ns, diff.new.time_to_first_token_ns], first_ns);
    let text = words(&diff.to_string());
    // Two tokens take 5,400ns with the cache, and 43,560ns without.
    for line in [
        "tokens a second 370k 45.9k",
        "KV cache a token 128B –",
        "lengths differ: 5 tokens in the base, 9 tokens",
    ] {
        assert!(text.contains(line), "{line} is not in {text}");
    }
}
