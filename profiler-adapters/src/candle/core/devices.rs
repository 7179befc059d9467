//! candle's accelerators.
//!
//! No crate can ask which of candle's features the program has turned on. But a type's own method goes before a
//! trait's, so `Lacking` stands in for those that a build without the backend lacks.

use super::candle_core::{self, CudaDevice, DeviceLocation, MetalDevice};
use profiler_model::Device;
use profiler_model::profile::Pool;
use profiler_model::tensor::Queue;
use std::sync::OnceLock;

/// A Metal device has a 64-bit id and no ordinal, so they are numbered as they are met.
static METAL_IDS: [OnceLock<usize>; 16] = [const { OnceLock::new() }; 16];

pub(super) fn locate(device: &candle_core::Device) -> Device {
    from_location(device.location())
}

fn from_location(location: DeviceLocation) -> Device {
    match location {
        DeviceLocation::Cpu => Device::Cpu,
        DeviceLocation::Cuda { gpu_id } => Device::Cuda(u8::try_from(gpu_id).unwrap_or(u8::MAX)),
        DeviceLocation::Metal { gpu_id } => {
            let others = METAL_IDS.iter().take_while(|id| *id.get_or_init(|| gpu_id) != gpu_id);
            Device::Metal(others.count() as u8)
        }
    }
}

#[derive(Clone)]
pub(super) struct DeviceQueue(pub(super) candle_core::Device);

impl DeviceQueue {
    pub(super) fn is_same(&self, other: &Self) -> bool {
        self.0.same_device(&other.0)
    }
}

impl Queue for DeviceQueue {
    fn wait(&self) -> Result<(), String> {
        self.0.synchronize().map_err(|cause| cause.to_string())
    }

    fn is_capturing(&self) -> bool {
        is_capturing(&self.0)
    }

    fn cost_of_waiting(&self) -> Option<&'static str> {
        Some(if self.0.is_metal() {
            "candle gives no device times on Metal. Each wait also empties its pool of buffers, so the next layer \
             allocates anew. PROFILER_DEVICE_WAIT=0 leaves the program alone, and gives launch times."
        } else {
            "PROFILER_DEVICE_TIME=1 takes each kernel's time from CUPTI instead, with no wait."
        })
    }

    /// A wait frees the buffers that are not in use, so all that is allocated then is in use.
    fn pool(&self) -> Option<Pool> {
        let candle_core::Device::Metal(metal) = &self.0 else { return None };
        let mut pool = Pool::default();
        pool.used_bytes = u64::try_from(metal.metal_device().current_allocated_size()).ok()?;
        pool.reserved_bytes = pool.used_bytes;
        Some(pool)
    }
}

/// Whether the device's stream is being captured into a CUDA graph.
pub(super) fn is_capturing(device: &candle_core::Device) -> bool {
    /// `CUDA_ERROR_STREAM_CAPTURE_IMPLICIT`: the legacy stream would have to wait for one that is being captured.
    const BESIDE_CAPTURE: u32 = 906;
    let candle_core::Device::Cuda(cuda) = device else { return false };
    match cuda.cuda_stream().capture_status() {
        Ok(status) => status as u32 != 0,
        Err(error) => error.0 as u32 == BESIDE_CAPTURE,
    }
}

/// candle 0.8 lacks `cuda_stream` in any build, and has no way to capture.
#[allow(dead_code, reason = "a build with a backend does not use its stand-in")]
trait Lacking {
    fn cuda_stream(&self) -> &Self {
        self
    }

    fn capture_status(&self) -> Result<u8, (u8,)> {
        Ok(0)
    }

    fn metal_device(&self) -> &Self {
        self
    }

    fn current_allocated_size(&self) -> i8 {
        -1
    }
}

impl Lacking for CudaDevice {}
impl Lacking for MetalDevice {}

#[cfg(all(test, not(layer_profiler_run)))]
mod tests {
    use super::*;

    #[test]
    fn metal_devices_are_numbered_as_they_are_met() {
        let ids = [0x1_0000_05a3, 0x1_0000_0712, 0x1_0000_05a3];
        let names = ids.map(|gpu_id| from_location(DeviceLocation::Metal { gpu_id }).to_string());
        assert_eq!(names, ["metal:0", "metal:1", "metal:0"]);
    }
}
