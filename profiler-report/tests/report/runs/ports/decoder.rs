//! One small decoder, in the forms that originals and ports give it, with the faults that ports have.

use profiler_model::profile::Profile;

use super::tape::{Matrix, Tape};

pub const WIDTH: usize = 32;
const HEAD: usize = 8;
const BLOCKS: usize = 3;
/// A fault is only in this block.
const FAULTY: usize = 1;

#[derive(Clone, Copy, Default, PartialEq, Debug)]
pub enum Attention {
    #[default]
    Split,
    Fused,
    /// The projections are the block's own fields.
    Flat,
    /// One row with all four matrices, as a framework's own layer is.
    Sealed,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Fault {
    Epsilon(f32),
    TanhGelu,
    Relu,
    SwappedHeads,
    RotaryLayout,
    NoMask,
    NoScale,
    NoResidual,
    OtherWeights,
    NotFinite,
    /// Positions begin at 0 in each pass.
    NoOffset,
    Slow,
}

#[derive(Clone, Copy, Default)]
pub struct Decoder {
    /// It has other names, transposed matrices, GELU as an operation, and sums in another order.
    pub is_port: bool,
    pub attention: Attention,
    pub fault: Option<Fault>,
    /// The matrices have 8 bits.
    pub is_quantised: bool,
    pub input: &'static str,
    pub extra_positions: usize,
    /// It is given another input first.
    pub warms_up: bool,
}

pub fn original() -> Decoder {
    Decoder::default()
}

pub fn port() -> Decoder {
    Decoder { is_port: true, ..original() }
}

pub fn with(fault: Fault) -> Decoder {
    Decoder { fault: Some(fault), ..port() }
}

impl Decoder {
    pub fn profile(self) -> Profile {
        self.tape().profile(if self.is_port { "candle" } else { "torch" })
    }

    pub fn tape(self) -> Tape {
        let mut tape = Tape::default();
        let inputs = [format!("{}prompt", self.input), "more".into()];
        for input in self.warms_up.then(|| "warm-up".into()).into_iter().chain(inputs) {
            let x = Matrix::random(&input, [6 + self.extra_positions, WIDTH], 1.0);
            let offset = if input == "more" { 6 } else { 0 };
            tape.layer((self.name("Decoder", "Model"), self.name("Decoder", "Model"), 10), &x, |tape| {
                let mut x = x.clone();
                for index in 0..BLOCKS {
                    x = Self { fault: self.fault.filter(|_| index == FAULTY), ..self }
                        .block(tape, index, offset, &x);
                }
                self.linear(tape, self.name("lm_head", "logits"), &["head"], 20, &x)
            });
            tape.pass += 1;
        }
        tape
    }

    fn name(self, original: &'static str, port: &'static str) -> &'static str {
        if self.is_port { port } else { original }
    }

    fn has(self, fault: Fault) -> bool {
        self.fault == Some(fault)
    }

    fn block(self, tape: &mut Tape, index: usize, offset: usize, x: &Matrix) -> Matrix {
        let key = |name: &str| format!("h.{index}.{name}");
        tape.layer((&format!("{}.{index}", self.name("h", "blocks")), "Block", 10), x, |tape| {
            let normed =
                Self { fault: None, ..self }.norm(tape, self.name("ln_1", "before"), &key("ln_1"), x);
            let x = x.plus(&self.attention(tape, &["q", "k", "v", "o"].map(key), offset, &normed));
            let normed = self.norm(tape, self.name("ln_2", "between"), &key("ln_2"), &x);
            let y = tape.layer((self.name("mlp", "ff"), "Mlp", 10), &normed, |tape| {
                let wide = self.linear(tape, self.name("fc1", "widen"), &[&key("fc1")], 3 * WIDTH, &normed);
                let active = self.activation(tape, &wide);
                self.linear(tape, self.name("fc2", "narrow"), &[&key("fc2")], WIDTH, &active)
            });
            if self.has(Fault::NoResidual) { y } else { x.plus(&y) }
        })
    }

    fn activation(self, tape: &mut Tape, x: &Matrix) -> Matrix {
        // Simpson's rule for the normal distribution.
        let exact = |x: f32| {
            let density = |step: u32| (-(f64::from(x) * f64::from(step) / 32.0).powi(2) / 2.0).exp();
            let sum: f64 =
                (0..16).map(|at| density(2 * at) + 4.0 * density(2 * at + 1) + density(2 * at + 2)).sum();
            x * (0.5 + sum * f64::from(x) / 96.0 / std::f64::consts::TAU.sqrt()) as f32
        };
        let by_tanh = |x: f32| 0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044715 * x.powi(3))).tanh());
        let (name, y) = match self.fault {
            Some(Fault::TanhGelu) => ("gelu", x.map(by_tanh)),
            Some(Fault::Relu) => ("relu", x.map(|x| x.max(0.0))),
            _ => ("gelu_erf", x.map(exact)),
        };
        if self.is_port {
            tape.operation((name, 700), &[x], y)
        } else {
            tape.layer(("act", "GELU", 100), x, |_| y)
        }
    }

    fn norm(self, tape: &mut Tape, name: &str, key: &str, x: &Matrix) -> Matrix {
        let epsilon = if let Some(Fault::Epsilon(epsilon)) = self.fault { epsilon } else { 1e-12 };
        let scale = Matrix::random(key, [1, WIDTH], 0.3).map(|value| 1.0 + value);
        tape.layer((name, "RmsNorm", if self.has(Fault::Slow) { 5020 } else { 20 }), x, |tape| {
            tape.weight(&format!("{key}.weight"), "f32", &scale);
            Matrix::new(x.shape, |row, column| {
                let square = self.dot(x.row(row), x.row(row)) / WIDTH as f32;
                x.at(row, column) / (square + epsilon).sqrt() * scale.at(0, column)
            })
        })
    }

    fn dot(self, one: &[f32], other: &[f32]) -> f32 {
        let products = one.iter().zip(other).map(|(one, other)| one * other);
        if self.is_port { products.rev().sum() } else { products.sum() }
    }

    /// With several keys it is a fused layer. Each takes 100 µs in the original and 150 in a port.
    fn linear(self, tape: &mut Tape, name: &str, keys: &[&str], width: usize, x: &Matrix) -> Matrix {
        let own_us = keys.len() as u64 * if self.is_port { 150 } else { 100 };
        tape.layer((name, "Linear", own_us), x, |tape| self.product(tape, keys, width, x))
    }

    fn product(self, tape: &mut Tape, keys: &[&str], width: usize, x: &Matrix) -> Matrix {
        let load = |key: &&str| {
            let key = if self.has(Fault::OtherWeights) && key.ends_with("fc1") { "other" } else { key };
            Matrix::random(key, [width, x.shape[1]], 0.25)
        };
        let mut weight = Matrix::stacked(&keys.iter().map(load).collect::<Vec<_>>());
        if self.is_quantised {
            weight = weight.map(|value| (value * 508.0).round() / 508.0);
        }
        let (name, dtype) =
            (format!("{}.weight", keys.join("+")), if self.is_quantised { "q8_0" } else { "f32" });
        tape.weight(&name, dtype, &if self.is_port { weight.transposed() } else { weight.clone() });
        Matrix::new([x.shape[0], weight.shape[0]], |row, column| self.dot(x.row(row), weight.row(column)))
    }

    fn attention(self, tape: &mut Tape, keys: &[String; 4], offset: usize, x: &Matrix) -> Matrix {
        let names = if self.is_port { ["wq", "wk", "wv", "wo"] } else { ["query", "key", "value", "dense"] };
        let project = |tape: &mut Tape, part: usize, x: &Matrix| match self.attention {
            Attention::Sealed => self.product(tape, &[&keys[part]], WIDTH, x),
            _ => self.linear(tape, names[part], &[&keys[part]], WIDTH, x),
        };
        let body = |tape: &mut Tape| {
            let projected = if self.attention == Attention::Fused {
                let all = self.linear(tape, "qkv", &[&keys[0], &keys[1], &keys[2]], WIDTH, x);
                [0, 1, 2].map(|part| Matrix::new(x.shape, |row, column| all.at(row, part * WIDTH + column)))
            } else {
                [0, 1, 2].map(|part| project(tape, part, x))
            };
            let mixed = self.attend(tape, projected, offset);
            project(tape, 3, &mixed)
        };
        match self.attention {
            Attention::Flat => body(tape),
            _ => tape.layer((self.name("attn", "mixer"), "Attention", 50), x, body),
        }
    }

    fn attend(self, tape: &mut Tape, [query, key, value]: [Matrix; 3], offset: usize) -> Matrix {
        let [query, key] = [query, key].map(|x| self.rotate(tape, &x, offset));
        let scale = if self.has(Fault::NoScale) { 1.0 } else { (HEAD as f32).sqrt() };
        Matrix::new(value.shape, |row, mut column| {
            if self.has(Fault::SwappedHeads) && column < 2 * HEAD {
                column ^= HEAD;
            }
            let head = column / HEAD * HEAD..(column / HEAD + 1) * HEAD;
            let seen = if self.has(Fault::NoMask) { value.shape[0] } else { row + 1 };
            let score =
                |other| self.dot(&query.row(row)[head.clone()], &key.row(other)[head.clone()]) / scale;
            let shares: Vec<_> = (0..seen).map(|other| score(other).exp()).collect();
            let whole = if self.has(Fault::NotFinite) && row == 0 { f32::NAN } else { shares.iter().sum() };
            (0..seen).map(|other| shares[other] / whole * value.at(other, column)).sum()
        })
    }

    /// The angle goes by the position's square, since with no cache a plain offset would cancel out.
    fn rotate(self, tape: &mut Tape, x: &Matrix, offset: usize) -> Matrix {
        let (name, distance) = if self.has(Fault::RotaryLayout) { ("rope_i", 1) } else { ("rope", HEAD / 2) };
        let y = Matrix::new(x.shape, |row, column| {
            let position = row + if self.has(Fault::NoOffset) { 0 } else { offset };
            let pitch = if distance == 1 { column % HEAD / 2 } else { column % distance };
            let (sin, cos) = (position.pow(2) as f32 * 0.3_f32.powi(pitch as i32 + 1)).sin_cos();
            let sign = if column & distance == 0 { -1.0 } else { 1.0 };
            x.at(row, column) * cos + sign * x.at(row, column ^ distance) * sin
        });
        tape.operation((self.name("add", name), 5), &[x], y)
    }
}
