//! Backward passes under candle's autograd.

mod gaps;
mod identical;
mod timing;

use crate::support::spend;
use candle_core::{CpuStorage, CustomOp1, Device, Layout, Result, Shape, Tensor, Var};
use candle_nn::Linear;
use profiler::Report;
use profiler::profile::NoteKind;

/// Values whose sums depend on their order.
fn uneven(rows: usize, columns: usize, seed: usize) -> Tensor {
    let values = (0..rows * columns).map(|at| ((at * 7 + seed * 131 + 1) as f32).sin() * 0.7);
    Tensor::from_vec(values.collect(), (rows, columns), &Device::Cpu).unwrap()
}

fn variable(rows: usize, columns: usize, seed: usize) -> Tensor {
    Var::from_tensor(&uneven(rows, columns, seed)).unwrap().into_inner()
}

fn linear(inputs: usize, outputs: usize, seed: usize) -> Linear {
    Linear::new(variable(outputs, inputs, seed), None)
}

fn notes(report: &Report) -> Vec<&str> {
    let notes = report.profile().notes.iter().filter(|note| note.kind == NoteKind::Autograd);
    notes.map(|note| note.message.as_str()).collect()
}

/// A copy whose backward pass takes this long. With `None` that pass fails.
struct Costs(Option<u64>);

fn costing(ns: u64, x: &Tensor) -> Result<Tensor> {
    x.apply_op1(Costs(Some(ns)))
}

impl CustomOp1 for Costs {
    fn name(&self) -> &'static str {
        "costs"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        Ok((storage.clone(), layout.shape().clone()))
    }

    fn bwd(&self, _: &Tensor, _: &Tensor, gradient: &Tensor) -> Result<Option<Tensor>> {
        let ns = self.0.ok_or_else(|| candle_core::Error::msg("no backward pass"))?;
        spend(ns);
        profiler::__private::take_sample(0, ns);
        Ok(Some(gradient.clone()))
    }
}
