//! Adds up the time that kernels lose, by cause across the whole model, and gives each cause one finding.

use profiler_model::profile::{FindingKind, FindingRule, OTHER, Unit};

use super::causes::{self, Cause};
use super::draft::Draft;
use super::facts::{Facts, name_layers};
use super::kernels::{Kernel, MANY_TEMPORARIES};
use crate::slices::{Groups, pick, sort_falling, total};
use crate::units::{amount, bytes, list, percent};

/// Without a known cause, work is named only if it takes this many times what it needs.
const FAR_SLOWER: f64 = 4.0;
/// The same where it is seen to make hidden copies.
const SLOWER_WITH_COPIES: f64 = 2.0;
/// A native function is named from this share of a group's CPU time.
const NOTABLE: f64 = 0.15;

type Loss<'k, 'a> = (&'k Kernel<'a>, Cause);

pub(super) fn explained(facts: &Facts) -> Vec<Draft> {
    let losses = pick(&facts.kernels, |kernel| Some((kernel, causes::of(kernel, facts)?)));
    drafts(losses, facts)
}

pub(super) fn unexplained(facts: &Facts) -> Vec<Draft> {
    let is_open = |kernel: &Kernel| !facts.profile.run.debug_build && causes::of(kernel, facts).is_none();
    let losses =
        pick(&facts.kernels, |kernel| Some((kernel, far_below(kernel, facts).filter(|_| is_open(kernel))?)));
    drafts(losses, facts)
}

/// Says what was seen of a slow kernel whose cause is not known.
fn far_below(kernel: &Kernel, facts: &Facts) -> Option<Cause> {
    let least_ns = facts.least_ns(kernel);
    let temporaries = kernel.temporaries().filter(|&times| times >= MANY_TEMPORARIES);
    let bar = if temporaries.is_some() { SLOWER_WITH_COPIES } else { FAR_SLOWER };
    if kernel.ns < bar * least_ns || kernel.flops + kernel.bytes == 0.0 {
        return None;
    }
    let multiplies = kernel.flops > 0.0;
    let mut reason = match multiplies {
        true => format!("It runs at {} FLOP/s", amount(1e9 * kernel.flops / kernel.ns)),
        false => format!("It moves {}/s", bytes(1e9 * kernel.bytes / kernel.ns)),
    };
    if kernel.usual.inputs.iter().any(|input| input.contiguous == Some(false)) && !multiplies {
        reason += " from a strided input";
    }
    if let Some(times) = temporaries {
        reason += &format!(", and allocates {times:.0}× its result in hidden copies");
    }
    reason += ".";
    if kernel.name == "QMatMul" && facts.profile.run.avx2_unused {
        reason += " The build does not allow this CPU's AVX2, which older versions of candle need for it.";
    }
    let (kind, rule, title) = match multiplies {
        true => (FindingKind::Compute, FindingRule::SlowMatmul, "Slow products"),
        false => (FindingKind::Memory, FindingRule::ElementwiseChain, "Slow passes over memory"),
    };
    Some(Cause { kind, rule, title, reason, advice: None, lost_ns: kernel.ns - least_ns, is_minor: false })
}

fn drafts(mut losses: Vec<Loss>, facts: &Facts) -> Vec<Draft> {
    sort_falling(&mut losses, |(_, cause)| cause.lost_ns);
    let mut groups = Groups::default();
    for (position, (kernel, cause)) in losses.iter().enumerate() {
        let kind = (cause.rule == FindingRule::SlowMatmul).then_some(kernel.name);
        groups.add((cause.title, kind), position);
    }
    pick(&groups.members, |members| draft(&pick(members, |&member| Some(&losses[member])), facts))
}

/// The kernel that loses most comes first, and speaks for all.
fn draft(group: &[&Loss], facts: &Facts) -> Option<Draft> {
    let (worst, cause) = group.first()?;
    let kernels = pick(group, |(kernel, _)| Some(*kernel));
    let (ns, least_ns) = (total(&kernels, |of| of.ns), total(&kernels, |of| facts.least_ns(of)));
    // A cause counts by its whole cost, though its advice may win back only a part.
    facts.time_saving((ns - least_ns).max(total(group, |(_, cause)| cause.lost_ns)))?;
    let is_advised = |other: &Cause| other.advice.is_some() == cause.advice.is_some();
    let saving = facts.any_time_saving(total(group, |(_, of)| if is_advised(of) { of.lost_ns } else { 0.0 }));

    let (mut seen, mut names, mut layers) = (Groups::default(), Vec::new(), Vec::new());
    for kernel in &kernels {
        names.extend(seen.is_new((true, kernel.name)).then_some(kernel.name));
        layers.append(&mut pick(&kernel.layers, |&path| seen.is_new((false, path)).then_some(path)));
    }
    let mut message = format!("{} {}", subject(&names, &layers), facts.describe(ns));
    let flops = Some(total(&kernels, |of| of.flops) / facts.all_flops())
        .filter(|&share| share > 0.0 && share < 0.2 * facts.share(ns));
    if let Some(share) = flops {
        message += &format!(" for {} of the FLOPs", percent(share));
    }
    let is_needless = cause.kind == FindingKind::Memory && cause.rule != FindingRule::ElementwiseChain
        || cause.lost_ns >= worst.ns;
    if !is_needless && ns >= 1.5 * least_ns {
        message += &format!(", {:.0}× what the work needs", ns / least_ns);
    }
    message += &match names.len() {
        1 => format!(". {}", cause.reason),
        _ => format!(". `{}` loses most. {}", worst.name, cause.reason),
    };
    let is_open = matches!(cause.rule, FindingRule::SlowMatmul | FindingRule::ElementwiseChain);
    message += &native_functions(&kernels)
        .or(is_open.then(|| suggest_sampling(worst, facts)).flatten())
        .unwrap_or_default();

    let draft = Draft::new(cause.kind, cause.rule, cause.title, message)
        .at(facts.layer(layers.first().copied()))
        .in_layers(&layers)
        .on_line(worst.source)
        .share(facts.share(ns))
        .evidence("time", ns, Unit::Nanoseconds)
        .evidence("least time for the work", (!is_needless).then_some(least_ns), Unit::Nanoseconds)
        .evidence("share of the FLOPs", flops, Unit::Share);
    let draft = match cause.advice {
        Some(advice) => draft.advise(advice, Some(saving), facts),
        None => draft.loses(saving.share?),
    };
    Some(if draft.finding.recommendation.is_some() && !cause.is_minor {
        draft
    } else {
        draft.at_most_medium()
    })
}

/// Such as `` `Conv1d` at `Net.blocks.*.conv` (6 layers) takes ``.
fn subject(names: &[&str], layers: &[&str]) -> String {
    const MOST_NAMES: usize = 3;
    let mut subject = list(", ", &names[..names.len().min(MOST_NAMES)], |name| format!("`{name}`"));
    if names.len() > MOST_NAMES {
        subject += &format!(" and {} more", names.len() - MOST_NAMES);
    }
    if !layers.is_empty() {
        subject += &format!(" in {}", name_layers(layers));
    }
    subject + if names.len() == 1 { " takes" } else { " take" }
}

fn native_functions(kernels: &[&Kernel]) -> Option<String> {
    let all: Vec<_> = kernels.iter().flat_map(|kernel| &kernel.pass.functions).collect();
    let mut by_name = Groups::default();
    for (position, function) in all.iter().enumerate() {
        by_name.add(&function.name, position);
    }
    let whole_ns = total(&all, |function| function.cpu_ns as f64);
    let mut shares = pick(&by_name.members, |members| {
        let share = total(members, |&member| all[member].cpu_ns as f64) / whole_ns;
        Some((&all[members[0]].name, share)).filter(|&(name, share)| share >= NOTABLE && name != OTHER)
    });
    sort_falling(&mut shares, |&(_, share)| share);
    let named = list(", ", &shares, |(name, share)| format!("{} in `{name}`", percent(*share)));
    (!shares.is_empty()).then(|| format!(" Of the CPU time, {named}."))
}

fn suggest_sampling(kernel: &Kernel, facts: &Facts) -> Option<String> {
    let switch = if facts.profile.run.unedited { "--sample" } else { "PROFILER_SAMPLE_CPU=1" };
    (kernel.is_on_cpu() && kernel.pass.functions.is_empty())
        .then(|| format!(" Run with `{switch}` to see the native functions that the time goes to."))
}
