//! Programs whose lengths look like those of generation.

use super::model::*;
use super::phases;
use crate::support::{begin, forward, linear, zeros};
use candle_core::{Module, Result, Tensor};
use profiler::profile_layer;

const LENGTHS: [&[usize]; 5] = [
    &[9, 1, 1, 1, 1, 1],
    &[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12],
    &[5, 5, 6, 7, 8, 8, 8, 9, 9, 10],
    &[7, 3, 12, 1, 9, 1, 1, 4, 5, 6],
    &[1, 1, 1, 1],
];

#[track_caller]
fn assert_no_generation(root: &str, mut pass: impl FnMut(usize) -> Result<Tensor>) {
    for lengths in LENGTHS {
        lengths.iter().for_each(|&length| _ = pass(length).unwrap());
        let report = profiler::flush();
        assert_eq!((&report.profile().generation, phases(&report)), (&None, vec![]), "{lengths:?}");
        assert_eq!(forward(&report, root).calls, lengths.len() as u64);
    }
}

#[test]
fn an_encoder_that_meets_varied_lengths_does_not_generate() {
    let _turn = begin();
    let mut encoder = Body::new(Caching::None);
    assert_no_generation("Body", |length| encoder.forward(&ids(2, length), None));
    let mut block = Block::new(Caching::None);
    assert_no_generation("Block", |length| block.forward(&zeros(&[1, length, WIDTH])));
}

#[test]
fn nor_does_one_that_fills_in_masked_tokens() {
    struct MaskedLm(Lm);

    impl MaskedLm {
        #[profile_layer]
        fn forward(&mut self, tokens: &Tensor) -> Result<Tensor> {
            self.0.forward(tokens)
        }
    }

    let _turn = begin();
    let mut masked = MaskedLm(Lm::new(Caching::None));
    assert_no_generation("MaskedLm", |length| masked.forward(&ids(1, length)));
}

#[test]
fn nor_does_a_classifier_whose_batches_vary() {
    struct Classifier(candle_nn::Linear);

    #[profile_layer]
    impl Module for Classifier {
        fn forward(&self, x: &Tensor) -> Result<Tensor> {
            candle_nn::ops::softmax_last_dim(&self.0.forward(x)?)
        }
    }

    let _turn = begin();
    for classes in [2, 9, 10] {
        let classifier = Classifier(linear(WIDTH, classes));
        assert_no_generation("Classifier", |batch| classifier.forward(&zeros(&[batch, WIDTH])));
    }
}

#[test]
fn nor_does_a_language_model_that_scores_texts() {
    let _turn = begin();
    let mut lm = Lm::new(Caching::None);
    for length in [7, 3, 12, 4, 5, 6, 9, 2, 9, 1, 1, 8] {
        lm.forward(&ids(1, length)).unwrap();
    }
    assert_eq!(profiler::flush().profile().generation, None);
}
