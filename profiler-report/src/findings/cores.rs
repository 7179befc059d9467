//! Cores and ranks that stand idle.

use profiler_model::profile::{Effort, FindingKind, FindingRule, Unit};

use super::draft::{Advice, Draft};
use super::facts::{Facts, flops_per_call, total_ns};
use crate::rows::Row;
use crate::slices::{heaviest, pick, total};
use crate::units::counted;

const FEW_BUSY: f64 = 0.55;
/// A smaller call does not repay waking other threads.
const WORTH_SPLITTING_FLOPS: f64 = 20e6;
/// On a machine this busy, other processes have the cores.
const MACHINE_IS_FULL: f64 = 0.75;

const MORE_THREADS: Advice = Advice {
    effort: Effort::Medium,
    text: "Check that `RAYON_NUM_THREADS` does not hold the pool back. ndarray multiplies on one thread unless \
        its `matrixmultiply-threading` or `blas` feature is on. Or run independent inputs side by side.",
    example: Some("let outputs: Vec<_> = batches.par_iter().map(|batch| model.forward(batch)).collect();"),
};
const EVEN_RANKS: Advice = Advice {
    effort: Effort::Medium,
    text: "The other ranks wait for it in every step. Give each rank the same amount of work, and look at that \
        rank's own run for throttling or for other processes on its machine.",
    example: None,
};

/// The cores that the process kept busy, where the others were free for it to use.
pub(super) fn busy_cores(facts: &Facts) -> Option<f64> {
    let usage = facts.usage().filter(|_| !facts.any_accelerator)?;
    usage.process.cpu_cores.average.filter(|_| usage.machine.cpu_busy.average < Some(MACHINE_IS_FULL))
}

/// The cores that other processes kept busy, where they filled the machine and took half of it.
pub(super) fn taken_by_others(facts: &Facts) -> Option<f64> {
    let usage = facts.usage()?;
    let cores = usage.machine.cores.len().max(facts.profile.run.threads? as usize) as f64;
    let busy = usage.machine.cpu_busy.average.filter(|&busy| busy >= MACHINE_IS_FULL)?;
    Some(busy * cores - usage.process.cpu_cores.average?).filter(|&taken| taken >= cores / 2.0)
}

pub(super) fn idle(facts: &Facts) -> Option<Draft> {
    let cores = facts.profile.run.threads.filter(|&cores| cores > 1)?;
    let average = busy_cores(facts)?;
    let busy = |kernel: &Row| kernel.sums().cores().unwrap_or(average);
    let used = |kernel: &Row| busy(kernel).max(1.0) / f64::from(cores);
    let is_splittable = |kernel: &Row| flops_per_call(kernel) >= Some(WORTH_SPLITTING_FLOPS);
    let rows = pick(&facts.kernels, |&row| (is_splittable(row) && used(row) <= FEW_BUSY).then_some(*row));
    let saving = facts.time_saving(total(&rows, |row| total_ns(row) * (1.0 - used(row))))?;
    let worst = heaviest(&rows, total_ns)?;
    let ns = total(&rows, total_ns);
    let message = format!(
        "The process kept {:.1} of {} busy, though products large enough to split, such as `{}`, take {}.",
        busy(worst),
        counted(cores, "core"),
        worst.name(),
        facts.describe(ns),
    );
    let draft = Draft::new(FindingKind::Synchronization, FindingRule::IdleCores, "Idle cores", message)
        .at(facts.layer_of(worst))
        .share(facts.share(ns))
        .evidence("cores kept busy", busy(worst), Unit::Number)
        .evidence("cores", f64::from(cores), Unit::Number);
    Some(draft.advise(&MORE_THREADS, saving))
}

pub(super) fn straggler(facts: &Facts) -> Option<Draft> {
    let merged = facts.profile.merged.as_ref()?;
    let straggler = merged.straggler.as_ref()?;
    let member = merged.members.get(straggler.member)?;
    let lost = 1.0 - 1.0 / straggler.ratio;
    let saving = facts.time_saving(lost * facts.whole_ns)?;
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
    Some(draft.advise(&EVEN_RANKS, saving))
}
