//! Runs small models for real, and makes the profile that a recorder would.

use std::collections::HashMap;

use profiler_model::profile::*;
use profiler_model::sketch::Usage;

use crate::support::{self, Spec, make};

/// A matrix, with a row for each position.
#[derive(Clone)]
pub struct Matrix {
    pub shape: [usize; 2],
    pub values: Vec<f32>,
}

impl Matrix {
    pub fn new(shape: [usize; 2], value: impl Fn(usize, usize) -> f32) -> Self {
        Self {
            shape,
            values: (0..shape[0] * shape[1]).map(|at| value(at / shape[1], at % shape[1])).collect(),
        }
    }

    /// Even between `-scale` and `scale`, and the same for the same seed.
    pub fn random(seed: &str, shape: [usize; 2], scale: f32) -> Self {
        let next = |state: u64| state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let start = seed.bytes().fold(0, |state, byte| next(state ^ u64::from(byte)));
        let states = std::iter::successors(Some(next(start)), |&state| Some(next(state)));
        let values = states.map(|state| ((state >> 40) as f32 / (1 << 23) as f32 - 1.0) * scale);
        Self { shape, values: values.take(shape[0] * shape[1]).collect() }
    }

    pub fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.shape[1]..][..self.shape[1]]
    }

    pub fn at(&self, row: usize, column: usize) -> f32 {
        self.row(row)[column]
    }

    pub fn map(&self, change: impl Fn(f32) -> f32) -> Self {
        Self::new(self.shape, |row, column| change(self.at(row, column)))
    }

    pub fn plus(&self, other: &Self) -> Self {
        Self::new(self.shape, |row, column| self.at(row, column) + other.at(row, column))
    }

    pub fn transposed(&self) -> Self {
        Self::new([self.shape[1], self.shape[0]], |row, column| self.at(column, row))
    }

    pub fn stacked(parts: &[Self]) -> Self {
        let values: Vec<_> = parts.iter().flat_map(|part| part.values.clone()).collect();
        Self { shape: [values.len() / parts[0].shape[1], parts[0].shape[1]], values }
    }

    /// From all the elements, so it owes nothing to a sketch.
    pub fn error(&self, other: &Self) -> f64 {
        let norm = |of: &Self| of.values.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt();
        norm(&self.plus(&other.map(|value| -value))) / norm(self).max(norm(other))
    }

    fn sketched(&self, dtype: &str, usage: Usage) -> SketchedTensor {
        let shape = if usage == Usage::Weight && self.shape[0] == 1 { &self.shape[1..] } else { &self.shape };
        SketchedTensor::of(shape, dtype.into(), &self.values, usage)
    }
}

#[derive(Default)]
pub struct Tape {
    pub pass: u32,
    /// What each layer gave in the first pass, by its path.
    pub outputs: HashMap<String, Matrix>,
    open: Vec<Spec>,
    root: Spec,
    counter: u64,
    calls: Vec<SketchedCall>,
    weights: Vec<Weight>,
}

impl Tape {
    /// `own_us` is the time of a call, less all that it calls.
    pub fn layer(
        &mut self,
        (name, kind, own_us): (&str, &str, u64),
        x: &Matrix,
        body: impl FnOnce(&mut Self) -> Matrix,
    ) -> Matrix {
        self.open.push(support::leaf(name, kind, 1000 * own_us));
        let (path, y) = (self.path(), self.call(None, &[x], body));
        let spec = self.open.pop().unwrap();
        self.close(spec, &[x], &y);
        self.outputs.entry(path).or_insert(y.clone());
        y
    }

    pub fn operation(&mut self, (name, us): (&str, u64), operands: &[&Matrix], y: Matrix) -> Matrix {
        if self.pass == 0 {
            self.call(Some(name), operands, |_| y.clone());
        }
        self.close(support::op(name, OpCategory::Elementwise, 1000 * us, &[], &[]), operands, &y);
        y
    }

    /// Gives the open layer a weight, under its name in the checkpoint.
    pub fn weight(&mut self, name: &str, dtype: &str, weight: &Matrix) {
        *self.open.last_mut().unwrap().params.get_or_insert(0) += weight.values.len() as u64;
        if self.pass == 0 {
            let tensor = weight.sketched(dtype, Usage::Weight);
            self.weights.push(make!(Weight { layer: self.path(), names: vec![name.into()], tensor: tensor }));
        }
    }

    fn path(&self) -> String {
        self.open.iter().map(|spec| &*spec.name).collect::<Vec<_>>().join(".")
    }

    fn call(
        &mut self,
        op: Option<&str>,
        inputs: &[&Matrix],
        body: impl FnOnce(&mut Self) -> Matrix,
    ) -> Matrix {
        let (position, usage) =
            (self.calls.len(), if op.is_some() { Usage::Plain } else { Usage::Activation });
        self.calls.push(make!(SketchedCall {
            layer: self.path(),
            op: op.map(Into::into),
            source: op.map(|_| make!(Source { file: "src/ops.rs".into(), line: 7 })),
            pass: self.pass,
            began: self.counter,
            inputs: inputs.iter().map(|input| input.sketched("f32", usage)).collect(),
        }));
        self.counter += 1;
        let y = body(self);
        self.calls[position].ended = self.counter;
        self.calls[position].outputs.push(y.sketched("f32", usage));
        self.counter += 1;
        y
    }

    fn close(&mut self, mut spec: Spec, inputs: &[&Matrix], output: &Matrix) {
        let shape = |matrix: &Matrix| matrix.shape.map(|length| length as u64).to_vec();
        (spec.inputs, spec.output) = (inputs.iter().map(|input| shape(input)).collect(), shape(output));
        match self.open.last_mut() {
            Some(parent) => parent.children.push(spec),
            None if self.pass == 0 => self.root = spec,
            None => {}
        }
    }

    /// Every call takes the same time. As under `run`, a layer with weights has their prefix as its checkpoint name.
    pub fn profile(&self, framework: &str) -> Profile {
        let mut profile = support::profile(&self.root);
        for layer in &mut profile.layers {
            let pass = layer.forward.as_mut().unwrap();
            pass.latency.as_mut().unwrap().first_ns = pass.total_ns / pass.calls;
            let weight = self.weights.iter().find(|weight| weight.layer == layer.path);
            layer.checkpoint_name =
                weight.and_then(|weight| Some(weight.names[0].rsplit_once('.')?.0.into()));
        }
        profile.run.framework = Some(framework.into());
        (profile.weights, profile.sketched_calls) = (self.weights.clone(), self.calls.clone());
        profile
    }
}
