//! Tells burn's devices apart by their ids, since its enums name only the backends that are built.

use burn_std::device::{Device as _, DeviceId};
use profiler_model::Device;

// The high byte of a type id, from burn-dispatch's `DispatchDeviceId`.
const CUBECL: u8 = 0;
const FLEX: u8 = 4;
const LIBTORCH: u8 = 5;
const NDARRAY: u8 = 6;

/// CubeCL keeps its `RuntimeId` in the top three bits of the low byte.
const RUNTIME_SHIFT: u8 = 5;
const CUBECL_CUDA: u8 = 0;
const CUBECL_METAL: u8 = 2;

const LIBTORCH_CUDA: u8 = 0;
const LIBTORCH_MPS: u8 = 1;
const LIBTORCH_CPU: u8 = 2;

#[inline]
pub(super) fn locate(device: &burn_core::tensor::Device) -> Device {
    from_id(device.as_dispatch().to_id())
}

/// Whether CubeCL runs it, whose runtimes all have profile windows.
pub(super) fn is_cubecl(device: &burn_core::tensor::Device) -> bool {
    device.as_dispatch().to_id().type_id.to_be_bytes()[0] == CUBECL
}

#[inline]
fn from_id(id: DeviceId) -> Device {
    let [backend, kind] = id.type_id.to_be_bytes();
    // wgpu keeps its graphics API in the high bits of the index.
    let index = id.index_id as u8;
    match (backend, kind, kind >> RUNTIME_SHIFT) {
        (FLEX | NDARRAY, ..) | (LIBTORCH, LIBTORCH_CPU, _) => Device::Cpu,
        (LIBTORCH, LIBTORCH_CUDA, _) | (CUBECL, _, CUBECL_CUDA) => Device::Cuda(index),
        (LIBTORCH, LIBTORCH_MPS, _) | (CUBECL, _, CUBECL_METAL) => Device::Metal(index),
        _ => Device::Accelerator(index),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_of_backends_that_are_not_built_are_told_apart() {
        let device = |type_id, index| from_id(DeviceId::new(type_id, index)).to_string();
        assert_eq!(device(0x0000, 1), "cuda:1");
        assert_eq!(device(0x0020, 2), "accelerator:2", "ROCm");
        assert_eq!(device(0x0040, 0), "metal:0");
        assert_eq!(device(0x0061, 0x2001), "accelerator:1", "wgpu, pinned to one API");
        assert_eq!(device(0x0080, 0), "accelerator:0", "CubeCL's CPU queues its work");
        assert_eq!(device(0x0400, 0), "cpu", "flex");
        assert_eq!([device(0x0500, 3), device(0x0501, 0), device(0x0502, 0)], ["cuda:3", "metal:0", "cpu"]);
        assert_eq!(device(0x0a00, 0), "accelerator:0", "remote");
    }
}
