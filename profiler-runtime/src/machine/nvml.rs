//! NVIDIA GPUs, through the driver's management library. Only the sampling thread comes here.

use std::error::Error;
use std::path::Path;

use nvml_wrapper::bitmasks::device::ThrottleReasons;
use nvml_wrapper::enum_wrappers::device::{Clock, TemperatureSensor};
use nvml_wrapper::enums::device::UsedGpuMemory;
use nvml_wrapper::error::NvmlError;
use nvml_wrapper::struct_wrappers::device::ProcessInfo;
use nvml_wrapper::{Device, Nvml};
use profiler_model::profile::{Gpu, ThrottleCause};

/// One GPU at one moment.
#[derive(Debug, Clone, Default)]
pub struct GpuReading {
    pub utilization: Option<f64>,
    pub memory_busy: Option<f64>,
    pub memory_bytes: Option<f64>,
    pub process_memory_bytes: Option<f64>,
    pub temperature_celsius: Option<f64>,
    pub power_watts: Option<f64>,
    pub clock_mhz: Option<f64>,
    pub millijoules: Option<u64>,
    pub throttling: Option<Vec<ThrottleCause>>,
}

/// What is asked of a GPU.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Query {
    Name,
    Uuid,
    PowerLimit,
    Utilization,
    Memory,
    ProcessMemory,
    Temperature,
    Power,
    Clock,
    Energy,
    Throttling,
}

/// Why a query got no answer.
#[derive(Debug, Clone)]
pub struct Refusal {
    pub reason: String,
    /// Asking again would not help.
    lasting: bool,
}

/// What is known about a GPU, apart from its usage.
#[derive(Debug, Clone, Default)]
pub struct GpuStatus {
    pub gpu: Gpu,
    /// By [`Query`].
    pub refusals: [Option<Refusal>; Query::Throttling as usize + 1],
    /// Why it could not be opened at all.
    pub unreachable: Option<String>,
}

/// What came of looking for GPUs.
#[derive(Debug, Clone)]
pub enum Driver {
    Loading,
    Off,
    Absent,
    Failed(String),
    Loaded,
}

pub struct Card {
    device: Option<Device<'static>>,
    pub status: GpuStatus,
}

pub fn load(path: &Path) -> (Driver, Vec<Card>) {
    if path == "off" {
        return (Driver::Off, Vec::new());
    }
    let is_default = path.as_os_str().is_empty();
    let nvml = if is_default { Nvml::init() } else { Nvml::builder().lib_path(path.as_os_str()).init() };
    let cards = nvml.and_then(|nvml| {
        // Never shut down: the thread lives as long as the process, and exit must not wait for it.
        let nvml: &'static Nvml = Box::leak(Box::new(nvml));
        Ok((0..nvml.device_count()?).map(|index| Card::open(nvml, index)).collect())
    });
    match cards {
        Ok(cards) => (Driver::Loaded, cards),
        Err(NvmlError::LibloadingError(_) | NvmlError::DriverNotLoaded) if is_default => {
            (Driver::Absent, Vec::new())
        }
        Err(error) if is_default => (Driver::Failed(describe(&error)), Vec::new()),
        Err(error) => {
            let cause = format!("{}; the library was set to {}", describe(&error), path.display());
            (Driver::Failed(cause), Vec::new())
        }
    }
}

fn describe(error: &NvmlError) -> String {
    match error {
        NvmlError::NotSupported => "the GPU does not support it".into(),
        NvmlError::NoPermission => "this user may not read it".into(),
        NvmlError::GpuLost => "the GPU was lost".into(),
        NvmlError::FailedToLoadSymbol(_) => "this version of NVML lacks the function".into(),
        NvmlError::LibloadingError(cause) => cause.source().unwrap_or(cause).to_string(),
        other => other.to_string(),
    }
}

impl Card {
    fn open(nvml: &'static Nvml, index: u32) -> Self {
        let mut card = Self { device: None, status: GpuStatus::default() };
        card.status.gpu.index = index;
        match nvml.device_by_index(index) {
            Ok(device) => card.device = Some(device),
            Err(error) => card.give_up(&error),
        }
        card.status.gpu.name = card.ask(Query::Name, Device::name).unwrap_or_default();
        card.status.gpu.uuid = card.ask(Query::Uuid, Device::uuid);
        card.status.gpu.power_limit_watts =
            card.ask(Query::PowerLimit, Device::enforced_power_limit).map(watts);
        card.status.gpu.memory_total_bytes =
            card.ask(Query::Memory, Device::memory_info).map(|info| info.total);
        card
    }

    fn give_up(&mut self, error: &NvmlError) {
        self.device = None;
        self.status.gpu.lost = matches!(error, NvmlError::GpuLost);
        self.status.unreachable = Some(describe(error));
    }

    fn ask<T>(
        &mut self,
        query: Query,
        call: impl FnOnce(&Device<'static>) -> Result<T, NvmlError>,
    ) -> Option<T> {
        use NvmlError::{FailedToLoadSymbol, FunctionNotFound, GpuLost, NoPermission, NotSupported};
        if self.status.refusals[query as usize].as_ref().is_some_and(|refusal| refusal.lasting) {
            return None;
        }
        match call(self.device.as_ref()?) {
            Ok(answer) => return Some(answer),
            Err(GpuLost) => self.give_up(&GpuLost),
            Err(error) => {
                let lasting =
                    matches!(error, NotSupported | NoPermission | FunctionNotFound | FailedToLoadSymbol(_));
                self.status.refusals[query as usize] = Some(Refusal { reason: describe(&error), lasting });
            }
        }
        None
    }

    pub fn millijoules(&mut self) -> Option<u64> {
        self.ask(Query::Energy, Device::total_energy_consumption)
    }

    pub fn read(&mut self) -> GpuReading {
        let busy = self.ask(Query::Utilization, Device::utilization_rates);
        let share = |percent: u32| f64::from(percent) / 100.0;
        GpuReading {
            utilization: busy.as_ref().map(|busy| share(busy.gpu)),
            memory_busy: busy.map(|busy| share(busy.memory)),
            memory_bytes: self.ask(Query::Memory, Device::memory_info).map(|info| info.used as f64),
            process_memory_bytes: self.process_memory_bytes().map(|bytes| bytes as f64),
            temperature_celsius: self
                .ask(Query::Temperature, |device| device.temperature(TemperatureSensor::Gpu))
                .map(f64::from),
            power_watts: self.ask(Query::Power, Device::power_usage).map(watts),
            clock_mhz: self.ask(Query::Clock, |device| device.clock_info(Clock::SM)).map(f64::from),
            throttling: self.ask(Query::Throttling, Device::current_throttle_reasons).map(causes),
            millijoules: self.millijoules(),
        }
    }

    /// In a container the driver lists the host's process ids, so no match does not mean no memory.
    fn process_memory_bytes(&mut self) -> Option<u64> {
        let computing = self.ask(Query::ProcessMemory, Device::running_compute_processes)?;
        // A program on Vulkan, as under wgpu, is listed with those that draw.
        let bytes = own_bytes(computing)
            .or_else(|| own_bytes(self.device.as_ref()?.running_graphics_processes().ok()?));
        if bytes.is_none() {
            let reason = "the driver gives none for this process id, as for an unused GPU or in a container";
            self.status.refusals[Query::ProcessMemory as usize] =
                Some(Refusal { reason: reason.into(), lasting: false });
        }
        bytes
    }
}

fn own_bytes(processes: Vec<ProcessInfo>) -> Option<u64> {
    let ours = processes.into_iter().filter(|process| process.pid == std::process::id());
    let sizes = ours.filter_map(|process| match process.used_gpu_memory {
        UsedGpuMemory::Used(bytes) => Some(bytes),
        UsedGpuMemory::Unavailable => None,
    });
    sizes.reduce(u64::saturating_add)
}

fn watts(milliwatts: u32) -> f64 {
    f64::from(milliwatts) / 1e3
}

fn causes(reasons: ThrottleReasons) -> Vec<ThrottleCause> {
    let causes = [
        (ThrottleReasons::SW_POWER_CAP, ThrottleCause::PowerCap),
        (ThrottleReasons::SW_THERMAL_SLOWDOWN | ThrottleReasons::HW_THERMAL_SLOWDOWN, ThrottleCause::Thermal),
        (ThrottleReasons::HW_POWER_BRAKE_SLOWDOWN, ThrottleCause::PowerBrake),
        (ThrottleReasons::HW_SLOWDOWN, ThrottleCause::HardwareSlowdown),
        (ThrottleReasons::SYNC_BOOST, ThrottleCause::SyncBoost),
    ];
    causes.into_iter().filter(|(bits, _)| reasons.intersects(*bits)).map(|(_, cause)| cause).collect()
}
