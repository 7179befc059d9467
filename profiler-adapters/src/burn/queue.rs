//! A device of burn's that queues its work: its profile windows, the wait for it, and its pool.

use super::device::is_cubecl;
use burn_backend::{Backend, ProfileOptions, ProfileToken, StreamId};
use burn_core::tensor::Device;
use burn_dispatch::Dispatch;
use burn_std::ExecutionError;
use burn_std::device::Device as _;
use profiler_model::profile::Pool;
use profiler_model::tensor::{Answer, Queue, Window};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// What CubeCL answers for a window whose events it cannot read.
const UNREADABLE: Duration = Duration::from_secs(3600);
/// A stream on which the program queues nothing.
const SPARE_STREAM: StreamId = StreamId { value: u64::MAX };

#[derive(Clone)]
pub(super) struct DeviceQueue(pub(super) Device);

impl DeviceQueue {
    pub(super) fn is_same(&self, other: &Self) -> bool {
        self.0.as_dispatch().to_id() == other.0.as_dispatch().to_id()
    }

    /// burn refuses while the stream is being captured as a graph.
    fn open(&self) -> Result<ProfileToken, String> {
        let token = Dispatch::profile_start(self.0.as_dispatch()).map_err(refusal)?;
        token.ok_or_else(|| "the backend has no profile windows".into())
    }
}

impl Queue for DeviceQueue {
    fn wait(&self) -> Result<(), String> {
        self.0.sync().map_err(|cause| cause.to_string())
    }

    /// Only a window's refusal tells of a capture.
    fn is_capturing(&self) -> bool {
        let Some(probe) = self.has_windows().then(|| self.open()) else { return false };
        match probe {
            Ok(token) => Dispatch::profile_abandon(self.0.as_dispatch(), token),
            // In place of the wait, since a capture must fuse only what its warm-up fused.
            Err(_) => self.flush(),
        }
        probe.is_err()
    }

    fn pool(&self) -> Option<Pool> {
        // Asking launches all that fusion holds back on the stream that asks.
        let usage = SPARE_STREAM.executes(|| self.0.memory_pool_usage())?;
        let mut pool = Pool::default();
        pool.blocks = usage.number_allocs;
        pool.used_bytes = usage.bytes_in_use;
        pool.padding_bytes = usage.bytes_padding;
        pool.reserved_bytes = usage.bytes_reserved;
        Some(pool)
    }

    fn has_windows(&self) -> bool {
        is_cubecl(&self.0)
    }

    fn fuses(&self) -> bool {
        Dispatch::name(self.0.as_dispatch()).contains("fusion")
    }

    fn flush(&self) {
        // `Device::flush` also frees buffers, for which it may wait.
        self.0.memory_pool_usage();
    }

    fn begin_window(&self) -> Result<Box<dyn Window>, String> {
        // A window's times show only against an earlier instant.
        static BASE: LazyLock<Instant> = LazyLock::new(Instant::now);
        let base = *BASE;
        let token = self.open()?;
        Ok(Box::new(OpenWindow { device: self.0.clone(), token, base }))
    }
}

struct OpenWindow {
    device: Device,
    token: ProfileToken,
    base: Instant,
}

impl Window for OpenWindow {
    fn end(self: Box<Self>, flushes: bool) -> Result<Answer, String> {
        let options = if flushes { ProfileOptions::default().flush() } else { ProfileOptions::default() };
        let duration =
            Dispatch::profile_end(self.device.as_dispatch(), self.token, options).map_err(refusal)?;
        let base = self.base;
        Ok(Box::new(move || {
            let Some(ticks) = burn_std::future::block_on(duration.resolve()) else { return Ok(None) };
            if ticks.duration() == UNREADABLE {
                return Err("the device's events could not be read".into());
            }
            let start = base + ticks.start_duration_since(base);
            Ok(Some(start..start + ticks.duration()))
        }))
    }
}

fn refusal(cause: ExecutionError) -> String {
    let cause = cause.to_string();
    let cause = cause.lines().take_while(|line| !line.contains("acktrace")).map(str::trim);
    format!(
        "burn refused a profile window, as it does while it captures a graph ({})",
        Vec::from_iter(cause).join(" ").trim()
    )
}
