//! Parameters with the attributes alone. A product of `[3, m]` and `[m, n]` has `6 * m * n` FLOPs.

use crate::support::{begin, counts, exact, linear, paths, zeros};
use candle_core::{DType, Device, Module, Result, Tensor, Var};
use candle_nn::{Embedding, Linear};
use profiler::{Weights, profile_layer};
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

#[derive(Weights)]
struct Scaled {
    fc: Linear,
    gamma: Tensor,
    shifts: Vec<Option<(Tensor, usize)>>,
    stride: [usize; 2],
    #[weights(buffer)]
    table: Tensor,
}

#[profile_layer]
impl Scaled {
    fn new() -> Self {
        let shifts = vec![Some((zeros(&[8]), 0)), None];
        Self { fc: linear(8, 8), gamma: zeros(&[8]), shifts, stride: [1, 1], table: Self::table(3).unwrap() }
    }

    fn table(length: usize) -> Result<Tensor> {
        zeros(&[length, 1]).matmul(&zeros(&[1, 8]))
    }

    fn features(&self, x: &Tensor) -> Result<Tensor> {
        self.fc.forward(x)? + &self.table
    }

    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        assert_eq!(self.stride, [1, 1]);
        self.features(x)?.broadcast_mul(&self.gamma)
    }

    fn repeat(&self, x: &Tensor, times: usize) -> Result<Tensor> {
        (0..times).try_fold(x.clone(), |x, _| self.forward(&x))
    }
}

#[test]
fn the_derive_lists_own_weights_and_a_block_covers_its_helpers() {
    let _turn = begin();
    Scaled::new().repeat(&zeros(&[3, 8]), 2).unwrap();
    let report = profiler::flush();
    assert_eq!(paths(&report), ["Scaled", "Scaled.fc"]);
    assert_eq!(counts(&report), exact(64 + 8 + 8, 2 * 384));
    let root = report.layer("Scaled").unwrap();
    assert_eq!((root.params, root.forward.as_ref().unwrap().calls), (Some(16), 2));
    assert_eq!(report.profile().notes, []);
}

#[derive(Weights)]
struct Factors {
    left: Tensor,
    right: Tensor,
}

#[derive(Weights)]
struct LowRank {
    #[weights(flatten)]
    entered: Vec<Factors>,
    other: Factors,
}

#[profile_layer]
impl LowRank {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        self.entered.iter().try_fold(x.clone(), |x, factors| x.matmul(&factors.left)?.matmul(&factors.right))
    }

    fn forward_other(&self, x: &Tensor) -> Result<Tensor> {
        x.matmul(&self.other.left)
    }
}

#[test]
fn weights_in_a_struct_that_is_no_layer_count_or_are_said_to_be_missing() {
    let _turn = begin();
    let factors = || Factors { left: zeros(&[8, 2]), right: zeros(&[2, 8]) };
    let model = LowRank { entered: vec![factors(), factors()], other: factors() };
    model.forward(&zeros(&[3, 8])).unwrap();
    assert_eq!(counts(&profiler::flush()), exact(64, 384));

    model.forward_other(&zeros(&[3, 8])).unwrap();
    let report = profiler::flush();
    assert_eq!(counts(&report).0, (Some(64), Some(false)));
    let note = &report.profile().notes[0].message;
    assert!(note.contains("(`other.left`)") && note.contains("#[weights(flatten)]"), "{note}");
}

#[derive(Weights)]
enum Expert {
    Dense(Linear),
    Raw { weights: RefCell<Vec<f32>> },
}

#[derive(Weights)]
struct Mixture<Gate> {
    gate: Gate,
    experts: Vec<Expert>,
}

#[profile_layer]
impl<Gate: Module> Mixture<Gate> {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let Expert::Dense(expert) = &self.experts[1] else { unreachable!() };
        expert.forward(&self.gate.forward(x)?)
    }
}

#[test]
fn idle_experts_are_loaded_and_do_not_run() {
    let _turn = begin();
    let raw = Expert::Raw { weights: RefCell::new(vec![0.0; 5]) };
    let experts = vec![Expert::Dense(linear(4, 4)), Expert::Dense(linear(4, 4)), raw];
    Mixture { gate: linear(8, 4), experts }.forward(&zeros(&[3, 8])).unwrap();
    let report = profiler::flush();
    assert_eq!(counts(&report), exact(32 + 16, 192 + 96));
    assert_eq!(report.profile().totals.loaded_params, Some(32 + 16 + 16 + 5));
}

struct Tied {
    embed: Embedding,
    head: Linear,
}

#[profile_layer]
impl Tied {
    fn forward(&self, ids: &Tensor) -> Result<Tensor> {
        self.head.forward(&self.embed.forward(ids)?)
    }
}

fn ids() -> Tensor {
    Tensor::zeros(3, DType::U32, &Device::Cpu).unwrap()
}

#[test]
fn a_weight_that_is_tied_through_a_view_counts_once() {
    let _turn = begin();
    let ties: [fn(&Tensor) -> Result<Tensor>; 3] =
        [|table| table.reshape((10, 4)), |table| Ok(table.detach()), |table| table.t()?.t()];
    for tie in ties {
        for table in [zeros(&[10, 4]), Var::from_tensor(&zeros(&[10, 4])).unwrap().as_tensor().clone()] {
            let head = Linear::new(tie(&table).unwrap(), None);
            Tied { embed: Embedding::new(table, 4), head }.forward(&ids()).unwrap();
            assert_eq!(counts(&profiler::flush()), exact(40, 240));
        }
    }
}

#[test]
fn halves_of_one_tensor_are_two_weights() {
    let _turn = begin();
    let halves = zeros(&[20, 4]).chunk(2, 0).unwrap();
    let model =
        Tied { embed: Embedding::new(halves[0].clone(), 4), head: Linear::new(halves[1].clone(), None) };
    model.forward(&ids()).unwrap();
    assert_eq!(counts(&profiler::flush()), exact(80, 240));
}

#[test]
fn a_model_at_the_address_of_a_dropped_one_has_weights_of_its_own() {
    struct Step<const N: usize>(Linear);

    #[profile_layer(name = N)]
    impl<const N: usize> Step<N> {
        fn forward(&self, x: &Tensor) -> Result<Tensor> {
            self.0.forward(x)
        }
    }

    let (_turn, x) = (begin(), zeros(&[3, 8]));
    Step::<0>(linear(8, 8)).forward(&x).unwrap();
    Step::<1>(linear(8, 8)).forward(&x).unwrap();
    Step::<2>(linear(8, 8)).forward(&x).unwrap();
    assert_eq!(counts(&profiler::flush()), exact(3 * 64, 3 * 384));
}

#[test]
fn a_layer_whose_weight_is_read_without_a_call_counts() {
    struct Positions(Embedding);

    #[profile_layer]
    impl Positions {
        fn forward(&self, x: &Tensor) -> Result<Tensor> {
            x + self.0.embeddings().narrow(0, 0, 3)?
        }
    }

    let _turn = begin();
    Positions(Embedding::new(zeros(&[10, 8]), 8)).forward(&zeros(&[3, 8])).unwrap();
    assert_eq!(counts(&profiler::flush()), exact(80, 0));
}

struct Heads {
    hashed: HashMap<String, Linear>,
    sorted: BTreeMap<usize, Linear>,
}

#[profile_layer]
impl Heads {
    fn forward(&self, x: &Tensor, way: usize, name: &String, number: usize) -> Result<Tensor> {
        match way {
            0 => self.hashed[name].forward(x),
            1 => self.hashed[name.as_str()].forward(x),
            2 => self.hashed[&name.to_lowercase()].forward(x),
            3 => self.hashed.get(name).unwrap().forward(x),
            4 => x.apply(&self.hashed[name]),
            5 => self.sorted[&number].forward(x),
            6 => self.sorted.get(&number).map_or_else(|| Ok(x.clone()), |head| head.forward(x)),
            7 => self.sorted.values().nth(number).unwrap().forward(x),
            8 if number == 0 => self.hashed["0"].forward(x),
            8 => self.hashed["1"].forward(x),
            _ => {
                for (key, head) in &self.hashed {
                    if key == name {
                        return head.forward(x);
                    }
                }
                unreachable!()
            }
        }
    }
}

#[test]
fn layers_in_a_map_are_exact_however_they_are_reached() {
    let _turn = begin();
    let head = |number: usize| linear(8, number + 1);
    let heads = Heads {
        hashed: (0..2).map(|number| (number.to_string(), head(number))).collect(),
        sorted: (0..2).map(|number| (number, head(number))).collect(),
    };
    let x = zeros(&[3, 8]);
    for way in 0..10 {
        // The second first runs late.
        for number in [0, 0, 0, 0, 1] {
            heads.forward(&x, way, &number.to_string(), number).unwrap();
        }
        assert_eq!(counts(&profiler::flush()), exact(8 + 16, 4 * 48 + 96), "way {way}");
    }
}
