//! Time in which the model waits: for data, storage, a device, other ranks or other threads.

use profiler_model::profile::{Caller, FindingKind, FindingRule, Layer, Unit};

use super::advice::PREFETCH;
use super::cores::busy_cores;
use super::draft::Draft;
use super::facts::{Facts, and_more};
use super::purpose::Purpose;
use crate::rows::{LayerRow, Row, Sums, host_side, taken_by_others};
use crate::slices::{heaviest, pick, total};
use crate::units::{bytes, counted, percent};

/// What happens once or twice is setting up, and not part of the loop.
const FEWEST_CALLS: u64 = 3;
const HEAVY_DISK_BYTES: u64 = 16_000_000;
const MOSTLY: f64 = 0.5;

/// Time in one row that goes to a purpose.
struct Stall<'a> {
    name: &'a str,
    ns: f64,
    layer: Option<&'a Layer>,
    caller: Option<&'a Caller>,
}

fn stalls<'a>(facts: &Facts<'a>, purpose: Purpose) -> Vec<Stall<'a>> {
    let steps = facts.profile.steps.as_ref().filter(|steps| steps.timed_count() > 0);
    // What reads a result, or waits for one, also waits for all the work that is queued before it.
    let is_its_own = |sums: Sums| {
        sums.times_its_work() && !(facts.is_queued && purpose == Purpose::Waiting) || purpose == Purpose::Data
    };
    let mut stalls = pick(facts.rows.ops_and_scopes(), |row| {
        let applies = row.pass.calls >= FEWEST_CALLS
            && !row.is_checkpoint()
            && !row.pass.interleaved
            && is_its_own(row.sums())
            && Purpose::of(row.of, facts.any_accelerator) == Some(purpose);
        let ns = match steps {
            _ if !applies => 0.0,
            // Steps tell what the loop waited for from what another thread did meanwhile.
            Some(steps) if host_side(row.pass).is_none() => {
                let in_layers =
                    total(row.callers(), |from| if from.layer.is_some() { from.self_ns as f64 } else { 0.0 });
                let outside = steps.split.other.iter().find(|part| part.name == row.name());
                in_layers + outside.map_or(0.0, |part| part.ns as f64)
            }
            _ => row.pass.self_ns as f64,
        };
        (ns > 0.0).then(|| Stall {
            name: row.name(),
            ns,
            layer: facts.layer_of(row),
            caller: row.callers().first(),
        })
    });
    for node in facts.measured.iter().filter(|node| is_its_own(node.sums)) {
        let repeats = node.passes.iter().any(|row| row.pass.calls >= FEWEST_CALLS);
        let ns = match purpose {
            Purpose::Waiting => waiting_ns(facts, node),
            _ if repeats && Purpose::of_name(&node.layer.kind) == Some(purpose) => node.sums.self_ns as f64,
            _ => 0.0,
        };
        if ns > 0.0 {
            stalls.push(Stall { name: &node.layer.path, ns, layer: Some(node.layer), caller: None });
        }
    }
    stalls
}

/// The time in which a layer without child layers was suspended, or no thread of the process ran.
pub(super) fn waiting_ns(facts: &Facts, node: &LayerRow) -> f64 {
    let of_pass = |Row { pass, .. }: &Row| {
        let running_ns = pass.busy_ns.or(pass.cpu_ns.filter(|_| {
            !facts.any_accelerator && facts.crowding.is_none() && taken_by_others(facts.profile).is_none()
        }))?;
        let idle_ns = pass.total_ns.saturating_sub(running_ns).min(pass.self_ns) as f64;
        (idle_ns >= MOSTLY * pass.total_ns as f64).then_some(idle_ns)
    };
    if node.children.is_empty() { total(&node.passes, |row| of_pass(row).unwrap_or(0.0)) } else { 0.0 }
}

#[inline(never)]
fn stalled(facts: &Facts, purpose: Purpose, title: &str) -> Option<Draft> {
    let (kind, rule, activity) = match purpose {
        Purpose::Data => (FindingKind::Io, FindingRule::DataLoading, "Loading data"),
        Purpose::Transfer => {
            (FindingKind::Transfer, FindingRule::Transfers, "Moving tensors between devices")
        }
        Purpose::Communication => (FindingKind::Transfer, FindingRule::Communication, "Communication"),
        Purpose::Waiting | Purpose::Copying => {
            (FindingKind::Synchronization, FindingRule::Waiting, "Waiting")
        }
    };
    let stalls = stalls(facts, purpose);
    let ns = total(&stalls, |stall| stall.ns);
    let share = facts.notable(ns)?;
    let worst = heaviest(&stalls, |stall| stall.ns)?;
    let message =
        format!("{activity} takes {}, in {}.", facts.describe(ns), and_more(worst.name, stalls.len(), "row"));
    let draft = Draft::new(kind, rule, title, message)
        .at(worst.layer)
        .on_line(worst.caller.and_then(|caller| caller.source.as_ref()))
        .share(facts.share(ns))
        .evidence("time", ns, Unit::Nanoseconds);
    // Loading can hide only behind the rest of the step.
    let hidden = facts.time_saving(ns.min(facts.whole_ns - ns)).filter(|_| purpose == Purpose::Data);
    Some(if hidden.is_some() { draft.advise(&PREFETCH, hidden, facts) } else { draft }.loses(share))
}

pub(super) fn data_loading(facts: &Facts) -> Option<Draft> {
    // Without steps, more recorded time than wall time means that the loading overlaps other work.
    let run = &facts.profile.run;
    let overlaps = run.wall_ns > 0 && facts.whole_ns > 1.1 * run.wall_ns as f64;
    if overlaps && facts.profile.steps.is_none() && facts.profile.merged.is_none() {
        return None;
    }
    stalled(facts, Purpose::Data, "Slow data loading")
}

pub(super) fn transfers(facts: &Facts) -> Option<Draft> {
    stalled(facts, Purpose::Transfer, "Device transfers")
}

pub(super) fn communication(facts: &Facts) -> Option<Draft> {
    stalled(facts, Purpose::Communication, "Communication")
}

pub(super) fn waiting(facts: &Facts) -> Option<Draft> {
    stalled(facts, Purpose::Waiting, "Waiting").or_else(|| process_sleeps(facts))
}

/// No row says that it waits, but the process as a whole did.
fn process_sleeps(facts: &Facts) -> Option<Draft> {
    let busy = busy_cores(facts).filter(|&busy| busy < MOSTLY)?;
    let explained = [data_loading, disk, transfers, communication].iter().any(|rule| rule(facts).is_some());
    if explained || facts.is_queued || !facts.profile.system.gpus.is_empty() {
        return None;
    }
    // All of the idle time may lie outside the recorded calls but this part.
    let ns = facts.whole_ns - busy * facts.usage()?.duration_ns as f64;
    let lost = facts.notable(ns)?;
    let message = format!(
        "The process kept {busy:.2} cores busy while cores were free, so it did not run for {} or more.",
        facts.describe(ns)
    );
    let draft = Draft::new(FindingKind::Synchronization, FindingRule::Waiting, "Waiting", message)
        .share(facts.share(ns))
        .evidence("cores kept busy", busy, Unit::Number);
    Some(draft.loses(lost))
}

pub(super) fn disk(facts: &Facts) -> Option<Draft> {
    let (process, machine) = facts.usage().map(|usage| (&usage.process, &usage.machine))?;
    let read = process.disk_read_bytes.total.unwrap_or(0);
    let written = process.disk_written_bytes.total.unwrap_or(0);
    let cores = machine.cores.len().max(facts.profile.run.threads.unwrap_or(1) as usize);
    let io_wait = machine.io_wait.average.filter(|_| read.saturating_add(written) >= HEAVY_DISK_BYTES)?;
    // The figure is the machine's, so it counts only as far as this process was off the CPU.
    let share = (io_wait * cores as f64).min(1.0 - process.cpu_cores.average?);
    let lost = facts.notable(share * facts.whole_ns)?;
    let message = format!(
        "The process read {} from storage and wrote {}, and the machine's {} waited for I/O {} of the time.",
        bytes(read as f64),
        bytes(written as f64),
        counted(cores, "core"),
        percent(io_wait),
    );
    let draft = Draft::new(FindingKind::Io, FindingRule::DiskWait, "Waiting for storage", message)
        .share(share)
        .evidence("read", read as f64, Unit::Bytes)
        .evidence("written", written as f64, Unit::Bytes)
        .evidence("I/O wait", io_wait, Unit::Share)
        .evidence("major page faults", process.major_faults.total.map(|count| count as f64), Unit::Number);
    Some(draft.loses(lost))
}

pub(super) fn unattributed(facts: &Facts) -> Option<Draft> {
    let steps = facts
        .profile
        .steps
        .as_ref()
        .filter(|steps| steps.timed_count() >= FEWEST_CALLS && !facts.is_queued)?;
    let ns = Some(steps.split.unattributed_ns as f64).filter(|&ns| facts.share(ns) >= MOSTLY)?;
    let lost = facts.notable(ns)?;
    let message = format!(
        "Steps spend {} outside every layer, operation and scope. Put a `profiler::scope` around the loading \
         of data, the loss, the backward pass and the optimizer, to see which it is.",
        facts.describe(ns)
    );
    let message = match facts.tracks_gradients && !facts.trains && facts.is_candle {
        true => {
            message + " `#[profile_layer(autograd)]` on the model's forward times the backward pass by layer."
        }
        false => message,
    };
    let draft = Draft::new(FindingKind::Other, FindingRule::UnattributedTime, "Unattributed time", message)
        .share(facts.share(ns))
        .evidence("unattributed time", ns, Unit::Nanoseconds);
    Some(draft.loses(lost).at_most_medium())
}
