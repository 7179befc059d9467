//! What a profile needs to know beside the sums.

use crate::collect::Gathered;
use crate::options::{self, Options};
use crate::site::Injection;
use crate::{clock, machine};
use profiler_model::config::Settings;
use profiler_model::profile::{Overhead, Run};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

/// A call shorter than this many readings of the clock is mostly noise.
const RELIABLE_READINGS: f64 = 20.0;

// What torchrun, Slurm, Open MPI and MPICH set, in that order.
const RANK_VARIABLES: &[&str] = &["RANK", "SLURM_PROCID", "OMPI_COMM_WORLD_RANK", "PMI_RANK"];
const SIZE_VARIABLES: &[&str] = &["WORLD_SIZE", "SLURM_NTASKS", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE"];
const JOB_VARIABLES: &[&str] = &["TORCHELASTIC_RUN_ID", "SLURM_JOB_ID", "PMIX_NAMESPACE"];

#[derive(Clone)]
pub(crate) struct Circumstances {
    pub now_ns: u64,
    pub(super) options: Arc<Options>,
    pub(super) has_allocator: bool,
    /// `None` under an injected clock, on which recording takes no time.
    pub(super) reading_ns: Option<f64>,
    /// Any call may have queued work through it.
    pub(super) hidden_gpu_api: Option<&'static str>,
}

impl Circumstances {
    pub fn now() -> Self {
        Self {
            now_ns: clock::now_ns(),
            options: options::now(),
            has_allocator: crate::heap::is_counted(),
            reading_ns: (!clock::is_injected()).then(clock::reading_ns),
            hidden_gpu_api: None,
        }
    }

    pub(super) fn settings(&self) -> &Settings {
        &self.options.settings
    }

    pub(super) fn counts_heap(&self) -> bool {
        self.has_allocator && self.settings().memory
    }

    pub(super) fn shortest_reliable_ns(&self) -> u64 {
        self.reading_ns.map_or(1, |ns| (RELIABLE_READINGS * ns).ceil() as u64)
    }

    pub(super) fn run(&self, gathered: &Gathered<'_>, calls: u64) -> Run {
        let settings = self.settings();
        let machine = machine::identity();
        let started_ns = gathered.consumer.opened.as_ref().map_or(self.now_ns, |&(at_ns, _)| at_ns);
        let total_ns = gathered.recorded.ledger.overhead_ns;
        let overhead = || {
            record!(Overhead {
                per_call_ns: total_ns as f64 / calls as f64,
                total_ns: total_ns,
                wait_ns: gathered.recorded.ledger.devices.wait_ns,
                shortest_reliable_ns: self.shortest_reliable_ns()
            })
        };
        let program = std::env::current_exe()
            .ok()
            .and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned()));
        let threads = std::thread::available_parallelism().ok().map(|threads| threads.get() as u32);
        let injection = Injection::current();
        let text = |set: &String| Some(set.clone()).filter(|text| !text.is_empty());
        record!(Run {
            program: program,
            ended_unix_ms: SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .ok()
                .map(|time| time.as_millis() as u64),
            wall_ns: self.now_ns.saturating_sub(started_ns),
            started_ns: started_ns,
            debug_build: cfg!(debug_assertions),
            overhead: (self.reading_ns.is_some() && calls > 0).then(overhead),
            name: text(&settings.name),
            host: machine.host.clone(),
            cpu: machine.cpu.clone(),
            threads: threads,
            cores: threads.zip(machine.threads_a_core).map(|(threads, each)| threads.div_ceil(each)),
            pool_threads: from_launcher(&["RAYON_NUM_THREADS"]).filter(|&threads| threads > 0),
            avx2_unused: has_avx2()
                && !injection.map_or(cfg!(target_feature = "avx2"), |built| built.uses_avx2),
            unedited: injection.is_some(),
            // torchrun calls every job "none" unless it is given an id.
            job: text(&settings.job)
                .or_else(|| from_launcher(JOB_VARIABLES).filter(|job: &String| job != "none")),
            rank: settings.rank.or_else(|| from_launcher(RANK_VARIABLES)),
            world_size: settings.world_size.or_else(|| from_launcher(SIZE_VARIABLES)),
        })
    }
}

fn has_avx2() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

fn from_launcher<T: std::str::FromStr>(variables: &[&str]) -> Option<T> {
    variables
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|text| !text.is_empty())?.trim().parse().ok())
}
