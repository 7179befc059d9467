//! Whether the process lacked cores, in which case its times say little about its model.

use profiler_model::profile::Profile;

use crate::units::{counted, percent};

/// The kernel counts in ticks, of which a shorter run has too few.
const LEAST_NS: u64 = 200_000_000;
/// On a machine this busy, other processes have the cores.
const MACHINE_IS_FULL: f64 = 0.75;
/// From this share of the time without a core, times are distorted.
const LONG_WAIT: f64 = 0.25;
/// Threads that share a core are pushed off it at least this often a second.
const PUSHED_OFF: f64 = 40.0;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Crowding {
    /// Others had the cores. With how many the process got, and the share of the time that it waited.
    Starved { got: f64, waited: Option<f64> },
    /// A hypervisor gave this share of the time to other machines.
    Stolen(f64),
    /// Its own threads compete.
    Oversubscribed { threads: u32, cores: u32 },
}

/// The cores that other processes kept busy, where they filled the machine and took a good part of it.
pub(crate) fn taken_by_others(profile: &Profile) -> Option<f64> {
    let usage = &profile.system.usage;
    let cores = usage.machine.cores.len().max(profile.run.threads? as usize) as f64;
    let busy = usage.machine.cpu_busy.average.filter(|&busy| busy >= MACHINE_IS_FULL)?;
    Some(busy * cores - usage.process.cpu_cores.average?).filter(|&taken| taken >= cores / 3.0)
}

impl Crowding {
    pub fn of(profile: &Profile) -> Option<Self> {
        let (usage, run) = (&profile.system.usage, &profile.run);
        let cores = run.threads.filter(|_| profile.totals.calls > 0)?;
        let threads = usage.process.threads.peak.map(|threads| threads as u32);
        // A pool that was never started has no threads.
        let pool = run
            .pool_threads
            .filter(|&pool| pool >= cores.saturating_mul(2) && threads.is_none_or(|all| all >= pool));
        if let Some(threads) = pool.filter(|_| usage.process.cpu_cores.average > Some(0.0)) {
            return Some(Self::Oversubscribed { threads, cores });
        }
        let got = usage.process.cpu_cores.average.filter(|_| usage.duration_ns >= LEAST_NS)?;
        let waited = usage
            .process
            .queued_ns
            .map(|ns| ns as f64 / usage.duration_ns as f64)
            .filter(|&share| share >= LONG_WAIT);
        let is_pushed_off = usage.process.involuntary_switches.per_second.average >= Some(PUSHED_OFF);
        let has_all_cores = got >= MACHINE_IS_FULL * f64::from(cores);
        match threads {
            Some(threads) if has_all_cores && is_pushed_off && threads / 8 >= cores => {
                Some(Self::Oversubscribed { threads, cores })
            }
            _ if !has_all_cores
                && (waited.is_some() || (is_pushed_off && taken_by_others(profile).is_some())) =>
            {
                Some(Self::Starved { got, waited })
            }
            _ => usage.machine.steal.average.filter(|&share| share >= LONG_WAIT).map(Self::Stolen),
        }
    }

    /// What happened, as a clause.
    pub fn describe(self) -> String {
        match self {
            Self::Starved { got, waited: None } => {
                format!("other processes filled the machine, and this one got {got:.2} cores")
            }
            Self::Starved { got, waited: Some(share) } => {
                format!(
                    "the process waited for a core {} of the time, and got {got:.2} cores",
                    percent(share)
                )
            }
            Self::Stolen(share) => format!("the host gave {} of the time to other machines", percent(share)),
            Self::Oversubscribed { threads, cores } => {
                format!("{} competed for {}", counted(threads, "thread"), counted(cores, "core"))
            }
        }
    }

    /// For the top of a report.
    pub fn warning(self) -> String {
        let word = if matches!(self, Self::Oversubscribed { .. }) { "oversubscribed" } else { "starved" };
        format!("Do not trust these times. The run was {word}: {}.", self.describe())
    }
}
