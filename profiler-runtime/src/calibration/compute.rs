//! Peak FLOP/s.

use std::time::Duration;

use super::kernel::{Kernel, Lanes};
use super::{CalibrationError, round};

const ROUNDS: usize = 12;
const ROUND_LENGTH: Duration = Duration::from_millis(10);

/// A thread that stalls for more of a round than this was sharing its core.
const STALLED_SHARE: f64 = 0.1;

pub struct Peak {
    pub flops_per_second: f64,
    pub machine_was_busy: bool,
}

/// The best of several rounds of `kernel` on every core.
pub fn peak(cores: usize, kernel: Kernel) -> Result<Peak, CalibrationError> {
    let mut lanes: Vec<Lanes> = vec![[0.0; _]; cores];
    let (mut best, mut stalled_rounds) = (0.0_f64, 0);
    for _ in 0..ROUNDS {
        let round = round::run(&mut lanes, ROUND_LENGTH, |lanes| kernel.run(lanes))
            .map_err(CalibrationError::Threads)?;
        best = best.max(round.per_second);
        stalled_rounds += usize::from(round.slowest_step_share > STALLED_SHARE);
    }
    Ok(Peak { flops_per_second: best, machine_was_busy: stalled_rounds > ROUNDS / 2 })
}
