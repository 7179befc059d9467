//! What waiting for devices has found out.

use profiler_model::Device;
use profiler_model::profile::Pool;

/// The pools of the devices, and the first reason for which a device was not waited for.
#[derive(Debug, Clone, Default)]
pub(crate) struct DeviceSums {
    pub pools: Vec<Pool>,
    pub failure: Option<String>,
    /// How long threads were held for them.
    pub wait_ns: u64,
    /// The first device that was waited for at a row's edge and has more to say of that.
    pub cost_of_waiting: Option<(Device, &'static str)>,
}

impl DeviceSums {
    pub fn add_pool(&mut self, later: Pool) {
        match self.pools.iter_mut().find(|known| known.device == later.device) {
            Some(known) => {
                let earlier = std::mem::replace(known, later);
                known.peak_used_bytes = known.peak_used_bytes.max(earlier.peak_used_bytes);
                known.peak_reserved_bytes = known.peak_reserved_bytes.max(earlier.peak_reserved_bytes);
            }
            None => self.pools.push(later),
        }
    }

    pub fn merge(&mut self, later: &Self) {
        for pool in &later.pools {
            self.add_pool(pool.clone());
        }
        self.wait_ns = self.wait_ns.saturating_add(later.wait_ns);
        self.cost_of_waiting = self.cost_of_waiting.or(later.cost_of_waiting);
        self.failure = self.failure.take().or_else(|| later.failure.clone());
    }
}
