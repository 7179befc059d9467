//! Whether a device or the host sets the pace of a run.

use profiler_model::profile::{DeviceMethod, DeviceTime, Latency, Phase, Profile, Totals};

use super::{Rows, host_side};
use crate::slices::sum;
use crate::units::{counted, percent, time};

/// A device that is busy for this share of the time would gain little from a faster host.
const BUSY: f64 = 0.8;
/// The host is clearly ahead of the device if launching takes less than this share of the device's time.
const AHEAD: f64 = 0.7;
/// With fewer calls, the first is not told from the rest.
const FEWEST_CALLS: u64 = 3;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Verdict {
    Device,
    Launching,
    /// The host does something else while the device waits.
    Host,
    /// Windows include the device's waits, and launching takes as long as they do.
    Unclear,
}

pub(crate) struct Pace {
    pub verdict: Verdict,
    pub busy_ns: u64,
    /// The time from the device's first work to its last.
    pub span_ns: u64,
    pub launching_ns: u64,
    pub launches: Option<u64>,
    /// `busy_ns` includes the gaps within windows.
    is_at_most: bool,
}

impl Pace {
    /// Of a profile by device time. What first calls spend on compiling and tuning is left out.
    pub fn of(profile: &Profile, rows: &Rows) -> Option<Self> {
        let steps_ns = profile.steps.as_ref().map_or(0, |steps| steps.total_ns);
        let held_ns = profile.run.overhead.as_ref().map_or(0, |overhead| overhead.wait_ns);
        Self::new(profile.device_time.as_ref()?, &profile.totals, rows, steps_ns, held_ns)
    }

    pub fn of_phase(profile: &Profile, phase: &Phase, rows: &Rows) -> Option<Self> {
        Self::new(&device_time_in(profile, phase)?, &phase.totals, rows, 0, 0)
    }

    /// `held_ns` is the part of the host's time in which the profiler held it for the device.
    fn new(whole: &DeviceTime, totals: &Totals, rows: &Rows, steps_ns: u64, held_ns: u64) -> Option<Self> {
        let work = totals.device.as_ref()?;
        if whole.busy_ns == 0 || work.partial {
            return None;
        }
        let is_at_most = whole.method != Some(DeviceMethod::Cupti);
        let roots =
            Vec::from_iter(rows.layers.iter().filter(|row| row.parent.is_none()).flat_map(|row| &row.passes));
        let on_device = sum(&roots, |row| row.pass.latency.as_ref().map_or(0, first_call_excess));
        let on_host = sum(&roots, |row| host_side(row.pass).map_or(0, |host| host.warmup_ns));
        // Windows see nothing between two outermost calls, and steps do.
        let steps_ns = if is_at_most { steps_ns } else { 0 };
        let busy_ns = whole.busy_ns.saturating_sub(on_device).max(1);
        let span_ns = whole.span_ns.saturating_sub(on_device.max(on_host)).max(steps_ns).max(busy_ns);
        let launching_ns = work.host?.ns.saturating_sub(on_host.max(held_ns));
        let verdict = match busy_ns as f64 >= BUSY * span_ns as f64 {
            true if is_at_most && launching_ns as f64 >= AHEAD * busy_ns as f64 => Verdict::Unclear,
            true => Verdict::Device,
            false if launching_ns >= span_ns / 2 => Verdict::Launching,
            false => Verdict::Host,
        };
        Some(Self { verdict, busy_ns, span_ns, launching_ns, launches: work.launches, is_at_most })
    }

    pub fn busy_share(&self) -> f64 {
        self.busy_ns as f64 / self.span_ns as f64
    }

    pub fn title(&self) -> &'static str {
        match self.verdict {
            Verdict::Device => "Bound by the device",
            Verdict::Launching => "Bound by launching",
            Verdict::Host => "Bound by the host's other work",
            Verdict::Unclear => "Perhaps bound by launching",
        }
    }

    /// The figures behind the verdict, as the rest of its sentence.
    pub fn grounds(&self) -> String {
        let launching = match self.launches {
            Some(launches) => {
                format!("launching {} took {}", counted(launches, "kernel"), time(self.launching_ns))
            }
            None => format!("launching took {}", time(self.launching_ns)),
        };
        if self.verdict == Verdict::Unclear {
            return format!(
                "{launching}, and the device's {} include its waits for that.",
                time(self.busy_ns)
            );
        }
        let at_most = if self.is_at_most && self.verdict != Verdict::Device { "at most " } else { "" };
        let (share, span) = (percent(self.busy_share()), time(self.span_ns));
        format!("the device was busy for {at_most}{share} of {span}, and {launching}.")
    }
}

pub(super) fn first_call_excess(latency: &Latency) -> u64 {
    let calls = sum(&latency.histogram, |&(_, calls)| calls);
    if calls >= FEWEST_CALLS { latency.first_ns.saturating_sub(latency.p50_ns) } else { 0 }
}

pub(crate) fn device_time_in(whole: &Profile, phase: &Phase) -> Option<DeviceTime> {
    let (busy_ns, work) = phase.totals.device_ns.zip(phase.totals.device.as_ref())?;
    let mut part = whole.device_time.clone()?;
    (part.busy_ns, part.span_ns, part.outside_ns) = (busy_ns, busy_ns.saturating_add(work.idle_ns), None);
    Some(part)
}
