//! Cores that the process lacks or leaves idle, and ranks that wait.

use profiler_model::profile::{FindingKind, FindingRule, Severity, Unit};

use super::advice::POOL_OF_CORES;
use super::causes;
use super::draft::Draft;
use super::facts::Facts;
use super::kernels::Kernel;
use crate::rows::{Crowding, Sums};
use crate::slices::{heaviest, pick, total};
use crate::units::{amount, counted, percent};

const FEW_BUSY: f64 = 0.55;
/// A smaller call does not repay waking other threads.
const WORTH_SPLITTING_FLOPS: f64 = 20e6;
const MACHINE_HAS_ROOM: f64 = 0.75;
/// Parts of the names of the native functions in which a pool's threads wait.
const WAITING: &[&str] =
    &["utils::Barrier", "wait_until_cold", "crossbeam_", "sched_yield", "find_work", "no_work_found"];
/// What the kernel takes to write a page of `/proc/cpuinfo`, and the program to parse it.
const READ_NS: f64 = 40e3;
const MANY_PRODUCTS: f64 = 200.0;
const MUCH_WAITING: f64 = 0.3;

/// The cores that the process kept busy, where the others were free for it to use.
pub(super) fn busy_cores(facts: &Facts) -> Option<f64> {
    let usage = facts.usage().filter(|_| !facts.any_accelerator && facts.crowding.is_none())?;
    usage.process.cpu_cores.average.filter(|_| usage.machine.cpu_busy.average < Some(MACHINE_HAS_ROOM))
}

pub(super) fn crowded(facts: &Facts) -> Option<Draft> {
    let (crowding, kind) = (facts.crowding?, FindingKind::Synchronization);
    let Crowding::Oversubscribed { threads, cores } = crowding else {
        let message = format!(
            "Times are too long, and unevenly so: {}. Profile on an idle machine.",
            crowding.describe()
        );
        return Some(
            Draft::new(kind, FindingRule::BusyMachine, "Starved of cores", message).severity(Severity::High),
        );
    };
    let products = pick(&facts.kernels, |kernel| (kernel.flops > 0.0).then_some(kernel));
    let (ns, least_ns) = (total(&products, |of| of.ns), total(&products, |of| facts.least_ns(of)));
    let mut message =
        format!("In this run {}, and each product waits for the last of them.", crowding.describe());
    if ns >= 2.0 * least_ns {
        message += &format!(" Products take {}, {:.0}× what they need.", facts.describe(ns), ns / least_ns);
    }
    let draft = Draft::new(kind, FindingRule::Oversubscribed, "More threads than cores", message)
        .share(facts.share(ns))
        .evidence("threads", f64::from(threads), Unit::Number)
        .evidence("cores", f64::from(cores), Unit::Number);
    Some(match facts.profile.run.pool_threads == Some(threads) {
        true => draft.advise(&POOL_OF_CORES, Some(facts.any_time_saving(ns - least_ns)), facts),
        false => draft.loses(facts.share(ns - least_ns)),
    })
}

/// Unless it is told how many threads to use, candle 0.11 reads `/proc/cpuinfo` for each product.
pub(super) fn core_count(facts: &Facts) -> Option<Draft> {
    let is_untold = facts.is_candle && !facts.any_accelerator && facts.profile.run.pool_threads.is_none();
    let process = &facts.whole_usage().filter(|_| is_untold)?.process;
    let products = total(&facts.kernels, |of| {
        if of.flops > 0.0 && of.name != "QMatMul" {
            of.calls() * of.setting("groups").unwrap_or(1) as f64
        } else {
            0.0
        }
    });
    let reads = Some(process.read_calls.total? as f64)
        .filter(|&reads| products >= MANY_PRODUCTS && reads >= products)?;
    let saving = facts.time_saving((READ_NS * reads).min(process.system_ns? as f64))?;
    let message = format!(
        "Without `RAYON_NUM_THREADS`, candle reads `/proc/cpuinfo` to count the cores for each matrix product. The \
         process made {} reads, which take about {}.",
        amount(reads),
        facts.describe(saving.amount as f64),
    );
    let draft =
        Draft::new(FindingKind::Io, FindingRule::CoreCount, "Cores are counted for each product", message)
            .share(saving.share?)
            .evidence("reads", reads, Unit::Number)
            .evidence("calls with products", products, Unit::Number);
    Some(draft.advise(&POOL_OF_CORES, Some(saving), facts).at_most_medium())
}

pub(super) fn idle(facts: &Facts) -> Option<Draft> {
    let cores = facts.profile.run.cores.filter(|&cores| cores > 1)?;
    let held_to = facts.profile.run.pool_threads.filter(|&threads| threads < cores && !facts.any_accelerator);
    let average = busy_cores(facts).or(held_to.map(f64::from))?;
    let busy = |kernel: &Kernel| Sums::of(kernel.pass).cores().unwrap_or(average);
    let used = |kernel: &Kernel| busy(kernel).max(1.0) / f64::from(cores);
    let is_idle =
        |kernel: &Kernel| kernel.flops >= WORTH_SPLITTING_FLOPS * kernel.calls() && used(kernel) <= FEW_BUSY;
    let kernels = pick(&facts.kernels, |kernel| {
        (is_idle(kernel) && causes::of(kernel, facts).is_none()).then_some(kernel)
    });
    let saving = facts.time_saving(total(&kernels, |of| of.ns * (1.0 - used(of))))?;
    let (worst, ns) = (heaviest(&kernels, |of| of.ns)?, total(&kernels, |of| of.ns));
    let mut message = format!(
        "The process kept {:.1} of {} busy, though products large enough to split take {}.",
        busy(worst),
        counted(cores, "physical core"),
        facts.describe(ns),
    );
    message += &held_to.map(|threads| format!(" `RAYON_NUM_THREADS` is {threads}.")).unwrap_or_default();
    let draft = Draft::new(FindingKind::Synchronization, FindingRule::IdleCores, "Idle cores", message)
        .at(facts.layer(worst.layers.first().copied()))
        .share(facts.share(ns))
        .evidence("cores kept busy", busy(worst), Unit::Number)
        .evidence("cores", f64::from(cores), Unit::Number);
    Some(match held_to {
        Some(_) => draft.advise(&POOL_OF_CORES, Some(saving), facts),
        None => draft.loses(saving.share?).at_most_medium(),
    })
}

/// Only samples of the CPU show it, since a thread that spins counts as busy.
pub(super) fn waiting_pool(facts: &Facts) -> Option<Draft> {
    let all: Vec<_> = facts.rows.all.iter().flat_map(|row| &row.pass.functions).collect();
    let mut waits =
        pick(&all, |&function| WAITING.iter().any(|part| function.name.contains(part)).then_some(function));
    // The loop in which the workers of candle's own pool spin is inlined into the start of their threads.
    if waits.iter().any(|function| function.name.contains(WAITING[0])) {
        waits.extend(all.iter().filter(|function| function.name.ends_with("__rust_begin_short_backtrace")));
    }
    let share = Some(total(&waits, |of| of.cpu_ns as f64) / total(&all, |of| of.cpu_ns as f64));
    let share = share.filter(|&share| share >= MUCH_WAITING)?;
    let message = format!(
        "{} of the CPU time goes to threads that spin until there is work for them, as in `{}`. They count as busy, \
         and compute nothing.",
        percent(share),
        heaviest(&waits, |of| of.cpu_ns as f64)?.name,
    );
    let draft =
        Draft::new(FindingKind::Synchronization, FindingRule::IdleCores, "The thread pool waits", message);
    Some(draft.evidence("CPU time spent waiting", share, Unit::Share).loses(share).at_most_medium())
}

pub(super) fn straggler(facts: &Facts) -> Option<Draft> {
    let merged = facts.profile.merged.as_ref()?;
    let straggler = merged.straggler.as_ref()?;
    let member = merged.members.get(straggler.member)?;
    let lost = 1.0 - 1.0 / straggler.ratio;
    facts.notable(lost * facts.whole_ns)?;
    let message = format!(
        "{} takes {:.2}× the others' median for a pass through the model{}.",
        member.rank.map_or_else(|| format!("The run `{}`", member.name), |rank| format!("Rank {rank}")),
        straggler.ratio,
        straggler.layer.as_ref().map(|path| format!(", and loses most in `{path}`")).unwrap_or_default(),
    );
    let draft = Draft::new(FindingKind::Synchronization, FindingRule::Straggler, "Straggler", message)
        .at(facts.layer(straggler.layer.as_deref()))
        .share(lost)
        .evidence("against the others' median", straggler.ratio, Unit::Ratio);
    Some(draft.loses(lost))
}
