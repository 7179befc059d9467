//! A device that waits for the host.

use profiler_model::profile::{FindingKind, FindingRule, Unit};

use super::draft::Draft;
use super::facts::Facts;
use super::gpus;
use crate::rows::Verdict;
use crate::slices::{heaviest, pick};
use crate::units::rounded_time;

/// A row is named if the device waits before it for this share of the idle time.
const MUCH_OF_THE_WAIT: f64 = 0.3;

/// By the device's own clock where that was read, and otherwise by the driver's samples.
pub(super) fn idle_device(facts: &Facts) -> Option<Draft> {
    if facts.profile.device_time.is_none() {
        return gpus::idle(facts);
    }
    let pace =
        facts.pace.as_ref().filter(|pace| matches!(pace.verdict, Verdict::Launching | Verdict::Host))?;
    let idle_ns = (pace.span_ns - pace.busy_ns) as f64;
    let lost = facts.notable(idle_ns)?;
    let mut message = format!("The host does not keep up: {}", pace.grounds());
    if let Some(launches) =
        pace.launches.filter(|&launches| launches > 0 && pace.verdict == Verdict::Launching)
    {
        let each = |ns: u64| rounded_time(ns as f64 / launches as f64);
        let (running, launching) = (each(pace.busy_ns), each(pace.launching_ns));
        message += &format!(" The mean kernel runs for {running} and takes {launching} to launch.");
    }
    let waits = pick(&facts.rows.all, |row| Some((row, row.pass.device.as_ref()?.self_idle_ns as f64)));
    let longest = heaviest(&waits, |&(_, ns)| ns).filter(|&&(_, ns)| ns >= MUCH_OF_THE_WAIT * idle_ns);
    if let Some(&(row, ns)) = longest {
        message +=
            &format!(" It stands idle for {} just before the work of `{}`.", rounded_time(ns), row.name());
    }
    let draft = Draft::new(FindingKind::Synchronization, FindingRule::IdleGpu, pace.title(), message)
        .at(longest.and_then(|(row, _)| facts.layer_of(row)))
        .share(facts.share(idle_ns))
        .evidence("idle time", idle_ns, Unit::Nanoseconds)
        .evidence("busy", pace.busy_share(), Unit::Share)
        .evidence("launching", pace.launching_ns as f64, Unit::Nanoseconds);
    Some(draft.loses(lost))
}
