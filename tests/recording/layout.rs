//! The tree as a PyTorch user would draw it.

use crate::support::{begin, counts, exact, forward, linear, paths, saved_and_loaded, spend, times, zeros};
use candle_core::{Module, Result, Tensor};
use candle_nn::Linear;
use profiler::{Report, profile_layer};

fn parent<'a>(report: &'a Report, path: &str) -> Option<&'a str> {
    report.layer(path).unwrap().parent.as_deref()
}

/// Takes 10 ns.
struct Slow;

#[profile_layer]
impl Module for Slow {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        spend(10);
        Ok(x.clone())
    }
}

#[profile_layer]
mod wrapped {
    use super::*;

    pub struct Traced<Inner>(pub Inner);

    impl<Inner: Module> Module for Traced<Inner> {
        fn forward(&self, x: &Tensor) -> Result<Tensor> {
            self.0.forward(x)
        }
    }

    pub struct Pooler(pub Linear);

    impl Module for Pooler {
        fn forward(&self, x: &Tensor) -> Result<Tensor> {
            self.0.forward(x)?.tanh()
        }
    }

    pub struct Net {
        pub fc: Traced<Traced<Linear>>,
        pub slow: Traced<Slow>,
        pub pooler: Traced<Pooler>,
    }

    impl Net {
        pub fn forward(&self, x: &Tensor) -> Result<Tensor> {
            x.apply(&self.fc)?.apply(&self.slow)?.apply(&self.pooler)
        }
    }
}

#[test]
fn a_wrapper_around_one_leaf_is_one_row() {
    use wrapped::*;
    let _turn = begin();
    let net =
        Net { fc: Traced(Traced(linear(8, 8))), slow: Traced(Slow), pooler: Traced(Pooler(linear(8, 2))) };
    (0..3).for_each(|_| drop(net.forward(&zeros(&[3, 8]))));
    let report = saved_and_loaded(&profiler::flush());
    assert_eq!(paths(&report), ["Net", "Net.fc", "Net.slow", "Net.pooler", "Net.pooler.0", "Net.pooler.0.0"]);
    let fc = report.layer("Net.fc").unwrap();
    assert_eq!((&*fc.kind, fc.params), ("Linear", Some(64)));
    assert_eq!(forward(&report, "Net.fc").signatures[0].flops, Some(3 * 384));
    assert_eq!(times(forward(&report, "Net.slow")), (3, 30, 30));
    assert_eq!(counts(&report), exact(80, 3 * (384 + 96)));
}

struct Block {
    norm: Slow,
    query: Linear,
    mlp: Linear,
}

#[profile_layer]
impl Block {
    fn forward_attn(&self, x: &Tensor) -> Result<Tensor> {
        self.query.forward(x)
    }
}

struct Reach {
    layers: Vec<Block>,
    attends: bool,
}

#[profile_layer]
impl Reach {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let mut x = x.clone();
        for layer in &self.layers {
            x = layer.norm.forward(&x)?;
            x = if self.attends { layer.forward_attn(&x)? } else { x };
            x = layer.mlp.forward(&x)?;
        }
        spend(1);
        Ok(x)
    }
}

#[test]
fn a_field_of_an_element_is_its_child_whoever_calls_it() {
    let _turn = begin();
    for (attends, children) in [(true, &["norm", "query", "mlp"][..]), (false, &["norm", "mlp"])] {
        let layers = (0..2).map(|_| Block { norm: Slow, query: linear(8, 8), mlp: linear(8, 8) }).collect();
        let model = Reach { layers, attends };
        (0..3).for_each(|_| drop(model.forward(&zeros(&[3, 8]))));
        let report = saved_and_loaded(&profiler::flush());
        let below = report.layers().iter().filter(|layer| layer.parent.as_deref() == Some("Reach.layers.1"));
        assert_eq!(Vec::from_iter(below.map(|layer| &layer.path["Reach.layers.1.".len()..])), children);
        assert_eq!(parent(&report, "Reach.layers.1"), Some("Reach"));
        let (block, linears) = (forward(&report, "Reach.layers.1"), children.len() as u64 - 1);
        assert_eq!((times(block), block.flops), ((3, 30, 0), Some(3 * 384 * u128::from(linears))));
        assert_eq!(report.layer("Reach.layers.1").unwrap().total_params, Some(64 * linears));
        assert_eq!(times(forward(&report, "Reach")), (3, 63, 3));
        assert_eq!(report.profile().totals.total_ns, 63);
    }
}

struct Decoder {
    block: Slow,
    head: Linear,
}

#[profile_layer(params = 7)]
impl Decoder {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        self.block.forward(x)
    }

    fn final_linear(&self, x: &Tensor) -> Result<Tensor> {
        spend(1);
        self.head.forward(x)
    }
}

struct Speech(Decoder);

#[profile_layer]
impl Speech {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        self.0.final_linear(&self.0.forward(x)?)
    }
}

#[test]
fn a_second_entry_point_has_its_own_row() {
    let _turn = begin();
    let (speech, x) = (Speech(Decoder { block: Slow, head: linear(8, 8) }), zeros(&[3, 8]));
    for _ in 0..4 {
        speech.0.final_linear(&x).unwrap();
        speech.0.forward(&x).unwrap();
    }
    let report = saved_and_loaded(&profiler::flush());
    assert_eq!(paths(&report), ["Decoder::final_linear", "Decoder.head", "Decoder", "Decoder.block"]);
    assert_eq!(times(forward(&report, "Decoder")), (4, 40, 0));
    assert_eq!(times(forward(&report, "Decoder::final_linear")), (4, 4, 4));
    assert_eq!(parent(&report, "Decoder.head"), Some("Decoder::final_linear"));
    assert_eq!(counts(&report), exact(7 + 64, 4 * 384));

    (0..4).for_each(|_| drop(speech.forward(&x)));
    let report = profiler::flush();
    assert_eq!(
        paths(&report),
        ["Speech", "Speech.0", "Speech.0.block", "Speech.0::final_linear", "Speech.0.head"]
    );
    assert_eq!(times(forward(&report, "Speech.0")), (4, 40, 0));
}

#[profile_layer]
mod rotary {
    use super::*;

    fn width(x: &Tensor) -> Result<usize> {
        spend(5);
        x.dim(1)
    }

    fn apply(x: &Tensor) -> Result<Tensor> {
        x.neg()
    }

    fn interpolate(table: &Tensor) -> Result<Tensor> {
        table.matmul(&zeros(&[8, 8]))
    }

    pub fn frequencies(length: usize) -> Result<Tensor> {
        zeros(&[length, 1]).matmul(&zeros(&[1, 8]))
    }

    pub trait Doubled {
        fn doubled(&self) -> Result<Tensor>;
    }

    impl Doubled for Tensor {
        fn doubled(&self) -> Result<Tensor> {
            self.affine(2.0, 0.0)
        }
    }

    pub struct Rotary {
        fc: Linear,
        cos: Tensor,
    }

    impl Rotary {
        pub fn new(table: &Tensor) -> Result<Self> {
            Ok(Self { fc: linear(8, 8), cos: interpolate(table)? })
        }

        pub fn forward(&self, x: &Tensor) -> Result<Tensor> {
            assert_eq!(width(x)?, 8);
            let x = apply(&x.doubled()?)?;
            self.fc.forward(&x)? * &self.cos
        }
    }
}

#[test]
fn loading_and_idle_helpers_have_no_row_and_none_has_an_empty_name() {
    let _turn = begin();
    let model = rotary::Rotary::new(&rotary::frequencies(3).unwrap()).unwrap();
    model.forward(&zeros(&[3, 8])).unwrap();
    let report = saved_and_loaded(&profiler::flush());
    assert_eq!(paths(&report), ["Rotary", "Rotary.doubled", "Rotary.rotary", "Rotary.fc"]);
    assert_eq!(times(forward(&report, "Rotary")), (1, 5, 5));
    assert_eq!(counts(&report), exact(64, 384));
    assert!(report.profile().ops.iter().all(|op| op.name != "matmul"));
}

#[profile_layer]
mod by_hand {
    use super::*;

    fn gram(x: &Tensor) -> Result<Tensor> {
        x.matmul(&x.t()?)
    }

    pub struct Square;

    impl Square {
        fn twice(&self, x: &Tensor) -> Result<Tensor> {
            gram(x)?.affine(2.0, 0.0)
        }

        #[profile_layer(flops = 1_000)]
        pub fn forward(&self, x: &Tensor) -> Result<Tensor> {
            gram(x)
        }

        pub fn backward(&self, gradient: &Tensor) -> Result<Tensor> {
            self.twice(gradient)
        }
    }

    pub struct Outer(pub Square);

    impl Outer {
        pub fn backward(&self, gradient: &Tensor) -> Result<Tensor> {
            self.0.twice(gradient)
        }
    }

    pub struct Fitted(Linear);

    impl Fitted {
        fn predict(&self, x: &Tensor) -> Result<Tensor> {
            self.0.forward(x)
        }

        fn error(&self, x: &Tensor) -> Result<Tensor> {
            gram(x)
        }

        pub fn fit(x: &Tensor) -> Result<Self> {
            let model = Self(linear(8, 8));
            model.error(&model.predict(x)?)?;
            Ok(model)
        }
    }
}

#[test]
fn a_helper_works_for_the_pass_that_calls_it() {
    let _turn = begin();
    let (model, x) = (by_hand::Outer(by_hand::Square), zeros(&[3, 8]));
    model.0.forward(&x).unwrap();
    model.0.backward(&x).unwrap();
    model.backward(&x).unwrap();
    let report = profiler::flush();
    let totals = &report.profile().totals;
    assert_eq!((totals.flops, totals.backward_flops), (Some(1_000), Some(2 * 144)));
    let square = forward(&report, "Square");
    assert_eq!((square.calls, square.flops), (1, Some(1_000)));
    assert!(report.layer("Outer.0").unwrap().forward.is_none());
}

#[test]
fn training_in_a_function_that_returns_the_model_is_no_loading() {
    let _turn = begin();
    by_hand::Fitted::fit(&zeros(&[3, 8])).unwrap();
    assert_eq!(counts(&profiler::flush()), exact(64, 384 + 144));
}
