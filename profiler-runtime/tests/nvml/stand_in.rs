//! A stand-in for NVIDIA's management library, which the tests build as a `cdylib`.
//!
//! It has two GPUs. The first answers everything, and alternates between a light and a heavy load.
//! The second has only memory to tell, as under MIG. `SCENARIO`, read at build time, adds a fault:
//!
//! - `lost`: the first GPU falls off the bus after three samples.
//! - `stuck`: the first GPU's fourth sample never returns.
//! - `forbidden`: the first GPU cannot be opened.
//! - `vulkan`: this process draws on the second GPU.
//! - `mismatch`: the library does not match the driver.

#![allow(non_snake_case)]

use std::ffi::CStr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

type Status = u32;
const SUCCESS: Status = 0;
const INVALID_ARGUMENT: Status = 2;
const NOT_SUPPORTED: Status = 3;
const NO_PERMISSION: Status = 4;
const INSUFFICIENT_SIZE: Status = 7;
const GPU_IS_LOST: Status = 15;
const VERSION_MISMATCH: Status = 18;

/// A handle is the index plus one.
type Device = usize;
const FIRST: Device = 1;

static SAMPLES: AtomicU64 = AtomicU64::new(0);
static MILLIJOULES: AtomicU64 = AtomicU64::new(1_000_000_000);

#[repr(C)]
pub struct Memory {
    version: u32,
    total: u64,
    reserved: u64,
    free: u64,
    used: u64,
}

#[repr(C)]
pub struct Process {
    pid: u32,
    bytes: u64,
    instances: [u32; 2],
}

fn is(scenario: &str) -> bool {
    option_env!("SCENARIO") == Some(scenario)
}

fn by_load<T>(light: T, heavy: T) -> T {
    if SAMPLES.load(Relaxed) % 2 == 1 { light } else { heavy }
}

fn answer<T>(device: Device, out: &mut T, first: T, second: Result<T, Status>) -> Status {
    let is_lost = is("lost") && SAMPLES.load(Relaxed) > 3;
    let value = match device {
        FIRST if is_lost => Err(GPU_IS_LOST),
        FIRST => Ok(first),
        _ => second,
    };
    value.map(|value| *out = value).err().unwrap_or(SUCCESS)
}

unsafe fn write(text: &CStr, out: *mut u8, room: u32) -> Status {
    let bytes = text.to_bytes_with_nul();
    if bytes.len() > room as usize {
        return INSUFFICIENT_SIZE;
    }
    unsafe { out.copy_from(bytes.as_ptr(), bytes.len()) };
    SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn nvmlInit_v2() -> Status {
    if is("mismatch") { VERSION_MISMATCH } else { SUCCESS }
}

#[unsafe(no_mangle)]
pub extern "C" fn nvmlShutdown() -> Status {
    SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn nvmlDeviceGetCount_v2(count: &mut u32) -> Status {
    *count = 2;
    SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn nvmlDeviceGetHandleByIndex_v2(index: u32, device: &mut Device) -> Status {
    *device = index as Device + 1;
    if *device == FIRST && is("forbidden") { NO_PERMISSION } else { SUCCESS }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvmlDeviceGetName(device: Device, out: *mut u8, room: u32) -> Status {
    unsafe { write(if device == FIRST { c"Stand-in A" } else { c"Stand-in B" }, out, room) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvmlDeviceGetUUID(device: Device, out: *mut u8, room: u32) -> Status {
    unsafe { write(if device == FIRST { c"GPU-a" } else { c"GPU-b" }, out, room) }
}

/// The first query of a sample, so the one that moves the scenario on.
#[unsafe(no_mangle)]
pub extern "C" fn nvmlDeviceGetUtilizationRates(device: Device, percent: &mut [u32; 2]) -> Status {
    if device == FIRST && SAMPLES.fetch_add(1, Relaxed) == 3 && is("stuck") {
        loop {
            std::thread::sleep(std::time::Duration::from_secs(3600));
        }
    }
    answer(device, percent, by_load([25, 10], [75, 50]), Err(NOT_SUPPORTED))
}

#[unsafe(no_mangle)]
pub extern "C" fn nvmlDeviceGetMemoryInfo_v2(device: Device, memory: &mut Memory) -> Status {
    let version = memory.version;
    if version != size_of::<Memory>() as u32 | 2 << 24 {
        return INVALID_ARGUMENT;
    }
    let of = |used: u64, total: u64| Memory { version, total, reserved: 0, free: total - used, used };
    answer(device, memory, of(by_load(2 << 30, 6 << 30), 16 << 30), Ok(of(1 << 30, 8 << 30)))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvmlDeviceGetComputeRunningProcesses_v3(
    device: Device,
    count: &mut u32,
    out: *mut Process,
) -> Status {
    if std::mem::replace(count, 2) < 2 {
        return INSUFFICIENT_SIZE;
    }
    // The second GPU lists this process under the host's id, as it would from inside a container.
    let pid = if device == FIRST { std::process::id() } else { u32::MAX - 1 };
    let process = |pid, bytes| Process { pid, bytes, instances: [u32::MAX; 2] };
    unsafe { out.cast::<[Process; 2]>().write([process(u32::MAX - 2, 1 << 29), process(pid, 1 << 30)]) };
    SUCCESS
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvmlDeviceGetGraphicsRunningProcesses_v3(device: Device, count: &mut u32, out: *mut Process) -> Status {
    let drawing = u32::from(is("vulkan") && device != FIRST);
    if std::mem::replace(count, drawing) < drawing {
        return INSUFFICIENT_SIZE;
    }
    if drawing > 0 {
        unsafe { out.write(Process { pid: std::process::id(), bytes: 1 << 28, instances: [u32::MAX; 2] }) };
    }
    SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn nvmlDeviceGetTemperature(device: Device, _sensor: u32, celsius: &mut u32) -> Status {
    answer(device, celsius, by_load(50, 80), Err(NO_PERMISSION))
}

#[unsafe(no_mangle)]
pub extern "C" fn nvmlDeviceGetPowerUsage(device: Device, milliwatts: &mut u32) -> Status {
    answer(device, milliwatts, by_load(100_000, 300_000), Err(NOT_SUPPORTED))
}

#[unsafe(no_mangle)]
pub extern "C" fn nvmlDeviceGetEnforcedPowerLimit(device: Device, milliwatts: &mut u32) -> Status {
    answer(device, milliwatts, 300_000, Err(NOT_SUPPORTED))
}

/// Five joules for each time that it is asked.
#[unsafe(no_mangle)]
pub extern "C" fn nvmlDeviceGetTotalEnergyConsumption(device: Device, millijoules: &mut u64) -> Status {
    let total = MILLIJOULES.fetch_add(if device == FIRST { 5_000 } else { 0 }, Relaxed);
    answer(device, millijoules, total, Err(NOT_SUPPORTED))
}

/// Idle under the light load, and at its power cap and too hot under the heavy one.
#[unsafe(no_mangle)]
pub extern "C" fn nvmlDeviceGetCurrentClocksThrottleReasons(device: Device, reasons: &mut u64) -> Status {
    answer(device, reasons, by_load(0x1, 0x4 | 0x20), Err(NOT_SUPPORTED))
}

// `nvmlDeviceGetClockInfo` is left out, as a function may be in an older library.
