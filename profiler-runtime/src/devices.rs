//! What waiting for devices has found out, on its way to the next drain.

use profiler_model::profile::Pool;
use std::sync::{Arc, Mutex};

/// The program's own way to wait for its device.
pub type DeviceWait = Arc<dyn Fn() + Send + Sync>;

/// The pools of the devices, and the first reason for which a device was not waited for.
#[derive(Debug, Clone, Default)]
pub(crate) struct DeviceNews {
    pub pools: Vec<Pool>,
    pub failure: Option<String>,
}

static NEWS: Mutex<DeviceNews> = Mutex::new(DeviceNews { pools: Vec::new(), failure: None });

/// Does nothing while another thread is at it, since a recorded call must not wait.
pub(crate) fn with_news<R>(work: impl FnOnce(&mut DeviceNews) -> R) -> Option<R> {
    NEWS.try_lock().ok().map(|mut news| work(&mut news))
}

impl DeviceNews {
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
        later.pools.iter().for_each(|pool| self.add_pool(pool.clone()));
        self.failure = self.failure.take().or_else(|| later.failure.clone());
    }
}
