//! A process has one registry, so its tests take turns. Time passes only when a test says so.

use profiler::profile::Pass;
use profiler::{Config, Report};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};

static NOW: AtomicU64 = AtomicU64::new(0);

/// Moves the clock on.
pub fn spend(ns: u64) {
    NOW.fetch_add(ns, SeqCst);
}

/// Waits for this test's turn, and gives it default settings, the test clock and an empty registry.
pub fn begin() -> MutexGuard<'static, ()> {
    begin_with(|config| config)
}

pub fn begin_with(change: impl FnOnce(Config) -> Config) -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    profiler::__private::reset_options();
    profiler::__private::set_clock(Some(|| NOW.load(SeqCst)));
    let quiet = Config::new().dir("off").print(false).sample_interval(std::time::Duration::ZERO);
    profiler::configure(change(quiet));
    profiler::flush();
    turn
}

pub fn paths(report: &Report) -> Vec<&str> {
    report.layers().iter().map(|layer| layer.path.as_str()).collect()
}

#[track_caller]
pub fn forward<'a>(report: &'a Report, path: &str) -> &'a Pass {
    let layer = report.layer(path).unwrap_or_else(|| panic!("no {path} among {:?}", paths(report)));
    layer.forward.as_ref().unwrap_or_else(|| panic!("{path} has no forward pass"))
}

#[track_caller]
pub fn backward<'a>(report: &'a Report, path: &str) -> &'a Pass {
    let layer = report.layer(path).unwrap_or_else(|| panic!("no {path} among {:?}", paths(report)));
    layer.backward.as_ref().unwrap_or_else(|| panic!("{path} has no backward pass"))
}

/// Calls, total time and self time.
pub fn times(pass: &Pass) -> (u64, u64, u64) {
    (pass.calls, pass.total_ns, pass.self_ns)
}

pub fn zeros(shape: &[usize]) -> candle_core::Tensor {
    candle_core::Tensor::zeros(shape, candle_core::DType::F32, &candle_core::Device::Cpu).unwrap()
}

/// The report as the command would see it, which refuses a file that contradicts itself.
#[track_caller]
pub fn saved_and_loaded(report: &Report) -> Report {
    let dir = tempfile::tempdir().unwrap();
    profiler::runs::load(report.save(dir.path()).unwrap()).unwrap()
}

/// Without a bias, so it has `inputs * outputs` parameters.
pub fn linear(inputs: usize, outputs: usize) -> candle_nn::Linear {
    candle_nn::Linear::new(zeros(&[outputs, inputs]), None)
}

/// The parameters and the FLOPs, each with whether it is complete.
pub type Counts = ((Option<u64>, Option<bool>), (Option<u128>, Option<bool>));

pub fn counts(report: &Report) -> Counts {
    let totals = &report.profile().totals;
    ((totals.params, totals.params_complete), (totals.flops, totals.flops_complete))
}

pub fn exact(params: u64, flops: u128) -> Counts {
    ((Some(params), Some(true)), (Some(flops), Some(true)))
}
