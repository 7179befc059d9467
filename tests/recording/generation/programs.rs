//! The ways in which programs drive a model.

use super::model::*;
use super::{calls_in, generation, phases, tokens};
use crate::support::{begin, linear, paths, spend, zeros};
use candle_core::{Module, Result, Tensor};
use profiler::profile_layer;

#[test]
fn an_encoder_is_part_of_the_first_token_and_a_head_of_each() {
    struct Listener(candle_nn::Linear);

    #[profile_layer]
    impl Module for Listener {
        fn forward(&self, sound: &Tensor) -> Result<Tensor> {
            spend(50_000);
            self.0.forward(sound)
        }
    }

    for (caching, lengths) in [(Caching::None, [3, 4, 5, 6]), (Caching::Cat, [1; 4])] {
        // On a thread of its own, where nothing has woken the recorder before the encoder.
        let _turn = begin();
        let run = move || {
            let (listener, mut decoder, head) = (Listener(linear(3, WIDTH)), Body::new(caching), Head::new());
            for _ in 0..2 {
                spend(1_000_000);
                decoder.clear();
                let heard = listener.forward(&zeros(&[1, 30, 3])).unwrap();
                for length in lengths {
                    head.forward(&decoder.forward(&ids(1, length), Some(&heard)).unwrap()).unwrap();
                    spend(SAMPLING_NS);
                }
            }
        };
        std::thread::spawn(run).join().unwrap();
        let report = profiler::flush();
        let (found, start) = (generation(&report), lengths[0] as u64);
        assert_eq!((&*found.model, found.encoder.as_deref()), ("Body", Some("Listener")));
        assert_eq!((tokens(&report), found.prompt_tokens_per_second), ((2, 2 * start, 8), None));
        assert_eq!(
            found.time_to_first_token_ns,
            Some(50_000 + pass_ns(start, start) + HEAD_NS + SAMPLING_NS)
        );
        let passes_ns: u64 = (1..4).map(|made| pass_ns(lengths[made] as u64, start + made as u64)).sum();
        assert_eq!(found.decode_ns, 2 * (passes_ns + 3 * (HEAD_NS + SAMPLING_NS)));
        assert_eq!(["Listener", "Body", "Head"].map(|root| calls_in(&report, "prefill", root)), [2; 3]);
        assert_eq!(["Body", "Head"].map(|root| calls_in(&report, "decode", root)), [6; 2]);
        assert!(report.phase("decode").unwrap().layer("Listener").is_none());
    }
}

#[test]
fn the_prompt_of_a_translation_is_the_encoders() {
    struct Reader(Body);

    impl Reader {
        #[profile_layer]
        fn forward(&mut self, tokens: &Tensor) -> Result<Tensor> {
            self.0.forward(tokens, None)
        }
    }

    let _turn = begin();
    let (mut reader, mut decoder) = (Reader(Body::new(Caching::None)), Body::new(Caching::Cat));
    for source in [12, 7] {
        decoder.clear();
        let read = reader.forward(&ids(1, source)).unwrap();
        (0..5).for_each(|_| _ = decoder.forward(&ids(1, 1), Some(&read)).unwrap());
    }
    assert_eq!(tokens(&profiler::flush()), (2, 12 + 7, 10));
}

#[test]
fn a_loop_that_is_itself_annotated_holds_both_phases() {
    struct Chat {
        lm: Lm,
    }

    #[profile_layer]
    impl Chat {
        fn answer(&mut self, prompt: &Tensor, new: usize) -> Result<Tensor> {
            self.lm.body.clear();
            let mut logits = self.lm.forward(prompt)?;
            for _ in 1..new {
                let next = logits.narrow(1, 0, 1)?.argmax(2)?;
                spend(SAMPLING_NS);
                logits = self.lm.forward(&next)?;
            }
            Ok(logits)
        }
    }

    let _turn = begin();
    let mut chat = Chat { lm: Lm::new(Caching::Cat) };
    (0..3).for_each(|_| _ = chat.answer(&ids(1, 6), 5).unwrap());
    let report = profiler::flush();
    let model = &generation(&report).model;
    assert_eq!((tokens(&report), generation(&report).other_passes), ((3, 18, 15), 0), "{:?}", paths(&report));
    assert_eq!(["prefill", "decode"].map(|phase| calls_in(&report, phase, model)), [3, 12]);
    assert_eq!(generation(&report).split.as_ref().unwrap().sampling_ns, 12 * SAMPLING_NS);
}

#[test]
fn tokens_may_come_as_a_slice_or_as_features() {
    struct Sliced(Lm);

    impl Sliced {
        #[profile_layer]
        fn forward(&mut self, tokens: &[u32]) -> Result<Tensor> {
            self.0.forward(&ids(1, tokens.len()))
        }
    }

    let _turn = begin();
    let mut sliced = Sliced(Lm::new(Caching::Cat));
    for _ in 0..2 {
        sliced.0.body.clear();
        for length in [4, 1, 1] {
            sliced.forward(&vec![0; length]).unwrap();
        }
    }
    let report = profiler::flush();
    assert_eq!(tokens(&report), (2, 8, 6));
    assert_eq!(["prefill", "decode"].map(|phase| calls_in(&report, phase, "Sliced.0.body.embed")), [2, 4]);

    let mut block = Block::new(Caching::Cat);
    for length in [4, 1, 1] {
        block.forward(&zeros(&[2, length, WIDTH])).unwrap();
    }
    assert_eq!(tokens(&profiler::flush()), (1, 8, 6));
}

#[test]
fn chunks_are_one_prompt_and_a_later_turn_keeps_the_context() {
    let _turn = begin();
    let mut lm = Lm::new(Caching::Cat);
    for length in [8, 8, 3, 1, 1, 4, 1, 1] {
        lm.forward(&ids(1, length)).unwrap();
    }
    let report = profiler::flush();
    let found = generation(&report);
    assert_eq!((tokens(&report), found.other_passes, found.longest_context), ((2, 19 + 4, 6), 0, 27));
    let first_ns = found.first_token.as_ref().unwrap().max_ns;
    assert_eq!(first_ns, pass_ns(8, 8) + pass_ns(8, 16) + pass_ns(3, 19) + 3 * HEAD_NS);
}

#[test]
fn a_warm_up_is_no_request_and_training_is_no_prefill() {
    let _turn = begin();
    let mut lm = Lm::new(Caching::Cat);
    for (passes, expected) in [(1, &["prefill", "decode"][..]), (40, &["decode"])] {
        for _ in 0..passes {
            lm.generate(1, 5, 1);
        }
        lm.generate(1, 5, 4);
        let report = profiler::flush();
        assert_eq!((tokens(&report), generation(&report).other_passes), ((1, 5, 4), passes));
        assert_eq!(generation(&report).time_to_first_token_ns, Some(pass_ns(5, 5) + HEAD_NS + SAMPLING_NS));
        assert_eq!(phases(&report), expected);
    }
}

#[test]
fn requests_that_take_turns_are_told_apart_by_their_contexts() {
    let _turn = begin();
    // One model at one address, whose cache is swapped.
    let (mut lm, mut waiting) = (Lm::new(Caching::Cat), Body::new(Caching::Cat));
    for length in [10, 3, 1, 1, 1, 1, 1, 1] {
        lm.forward(&ids(1, length)).unwrap();
        lm.body.swap_caches(&mut waiting);
    }
    let report = profiler::flush();
    let found = generation(&report);
    assert_eq!(tokens(&report), (2, 13, 8));
    assert_eq!(Vec::from_iter(found.by_context.iter().map(|at| at.context)), [4, 5, 6, 11, 12, 13]);
    assert_eq!(found.first_token.as_ref().unwrap().max_ns, pass_ns(10, 10) + HEAD_NS);
    // Each waits for the other's pass, which is no sampling.
    assert_eq!(found.by_context[5].total_ns, pass_ns(1, 5) + pass_ns(1, 13) + 2 * HEAD_NS);
    assert_eq!(found.split.as_ref().unwrap().sampling_ns, 0);
}

#[test]
fn each_thread_has_its_own_requests() {
    let _turn = begin();
    std::thread::scope(|threads| {
        for prompt in [3, 5, 7] {
            threads.spawn(move || Lm::new(Caching::Cat).generate(1, prompt, 20));
        }
    });
    let report = profiler::flush();
    assert_eq!((tokens(&report), calls_in(&report, "decode", "Lm")), ((3, 15, 60), 57));
}

#[test]
fn a_cache_that_is_no_tensor_is_read_from_the_kernel() {
    use candle_nn::attention::cpu_flash::causal::causal_decode_f32_interleaved;

    #[profile_layer]
    fn decoder(tokens: &Tensor, cache: &mut Vec<f32>) -> Result<Tensor> {
        let (heads, kv_heads, head_size) = (4, 2, 3);
        let entry = 2 * kv_heads * head_size;
        cache.resize(cache.len() + tokens.elem_count() * entry, 0.0);
        let (query, keys) = (vec![0.0; heads * head_size], cache.len() / entry);
        causal_decode_f32_interleaved(&query, cache, heads, kv_heads, head_size, keys, 1.0)
    }

    let _turn = begin();
    let mut cache = Vec::new();
    for length in [5, 1, 1, 1] {
        decoder(&ids(1, length), &mut cache).unwrap();
    }
    let report = profiler::flush();
    let (found, bytes) = (generation(&report), size_of_val(&cache[..]) as u64);
    assert_eq!((found.cache_bytes, found.cache_bytes_per_token), (Some(bytes), Some(bytes / 8)));
}
