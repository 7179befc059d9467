//! Values that spoil the result: NaN, and gradients that vanish or explode.

use profiler_model::profile::{
    FindingKind, FindingRule, Layer, Metric, NonFinite, Severity, TensorRole, Unit,
};

use super::advice::FIND_THE_NAN;
use super::draft::Draft;
use super::facts::Facts;
use crate::rows::readings;
use crate::slices::{heaviest, median, pick, sum};
use crate::units::{counted, exact, number};

const VANISHED_NORM: f64 = 1e-7;
/// A norm below this has also vanished if it is `FAR_BEHIND` times the largest layer's or less.
const SMALL_NORM: f64 = 1e-4;
const FAR_BEHIND: f64 = 1e-5;
const EXPLODED_NORM: f64 = 1e4;
/// A norm above this is also exploding if it has grown `FAST_GROWTH` times.
const LARGE_NORM: f64 = 100.0;
const FAST_GROWTH: f64 = 100.0;

pub(super) fn non_finite(facts: &Facts) -> Option<Draft> {
    let profile = facts.profile;
    let draft = |message| {
        Draft::new(FindingKind::Numerics, FindingRule::NonFinite, "NaN or infinity", message)
            .advise(&FIND_THE_NAN, None, facts)
            .severity(Severity::Critical)
    };
    let with_nans = profile.layers.iter().find_map(|layer| {
        let nans = sum(readings(layer.health.as_ref()?).as_slice(), |(_, values)| values.nans);
        (nans > 0).then_some((layer, nans))
    });
    let bad_metric = non_finite_metric(facts);
    let may_be_a_mask =
        |first: &NonFinite| !first.is_nan && first.tensor == TensorRole::Activation && with_nans.is_none();
    let first = profile.first_non_finite.as_ref();
    if let Some(first) = first.filter(|first| !may_be_a_mask(first) || bad_metric.is_none()) {
        let tensor = match first.tensor {
            TensorRole::Gradient => "the gradients",
            TensorRole::Parameter => "the parameters",
            _ => "the output",
        };
        let value = if first.is_nan { "A NaN" } else { "An infinity" };
        let mut message =
            format!("{value} first appeared in {tensor} of `{}`, in step {}.", first.path, exact(first.step));
        let may_be_a_mask = may_be_a_mask(first);
        if may_be_a_mask {
            message += " No NaN followed, so it may be an attention mask.";
        }
        let draft = draft(message).at_path(Some(&first.path), facts).evidence(
            "step",
            first.step as f64,
            Unit::Number,
        );
        return Some(if may_be_a_mask { draft.severity(Severity::Medium) } else { draft });
    }
    if let Some((layer, nans)) = with_nans {
        let message = format!("The tensors of `{}` held {}.", layer.path, counted(nans, "NaN"));
        return Some(draft(message).at(layer).evidence("NaN elements", nans as f64, Unit::Number));
    }
    let (layer, metric) = bad_metric?;
    let message =
        format!("The metric `{}` was NaN or infinite {}.", metric.name, counted(metric.non_finite, "time"));
    Some(draft(message).at(layer).evidence("values", metric.non_finite as f64, Unit::Number))
}

fn non_finite_metric<'a>(facts: &Facts<'a>) -> Option<(Option<&'a Layer>, &'a Metric)> {
    let first_in = |metrics: &'a [Metric]| metrics.iter().find(|metric| metric.non_finite > 0);
    let in_a_row = facts.rows.all.iter().find_map(|row| Some((row.layer(), first_in(&row.pass.metrics)?)));
    in_a_row.or_else(|| Some((None, first_in(&facts.profile.metrics)?)))
}

/// A layer's gradient norm early and late in the run. Medians keep one odd batch from deciding.
#[derive(Clone, Copy)]
struct Norms<'a> {
    layer: &'a Layer,
    early: f64,
    late: f64,
}

fn norms<'a>(facts: &Facts<'a>) -> Vec<Norms<'a>> {
    pick(&facts.profile.layers, |layer| {
        let health = layer.health.as_ref()?;
        let mut all = pick(&health.gradient_norms, |at| at.l2_norm);
        // A program without steps has only its first norm there.
        if health.gradient_norms.len() <= 1 {
            let finite = health.gradients.as_ref().filter(|of| of.nans == 0 && of.infinities == 0);
            if let Some(norm) = finite.and_then(|of| of.l2_norm) {
                all.push(norm);
            }
        }
        let few = if all.len() >= 6 { 3 } else { all.len().min(1) };
        Some(Norms { layer, early: median(&all[..few])?, late: median(&all[all.len() - few..])? })
    })
}

pub(super) fn vanishing_gradients(facts: &Facts) -> Option<Draft> {
    let all = norms(facts);
    let largest = heaviest(&all, |of| of.late)?;
    let limit = (FAR_BEHIND * largest.late).clamp(VANISHED_NORM, SMALL_NORM);
    // A model that has converged has small gradients everywhere, but did not start with them.
    let has_vanished = |of: &Norms| of.late < limit && (of.early < limit || largest.late > SMALL_NORM);
    let vanished = pick(&all, |of| has_vanished(of).then_some(*of));
    let worst = heaviest(&vanished, |of| -of.late)?;
    let mut message = format!("The gradient norm of `{}` is {}", worst.layer.path, number(worst.late));
    if largest.late >= limit {
        message += &format!(", against {} in `{}`", number(largest.late), largest.layer.path);
    }
    message += &format!(
        ". It is below {} in {} of {}, which barely learn.",
        number(limit),
        vanished.len(),
        counted(all.len(), "layer")
    );
    let draft =
        Draft::new(FindingKind::Numerics, FindingRule::VanishingGradients, "Vanishing gradients", message)
            .at(worst.layer)
            .evidence("smallest norm", worst.late, Unit::Number)
            .evidence("largest norm", largest.late, Unit::Number);
    Some(draft.severity(Severity::High))
}

pub(super) fn exploding_gradients(facts: &Facts) -> Option<Draft> {
    let is_exploding = |of: &Norms| {
        of.late >= EXPLODED_NORM
            || (of.late >= LARGE_NORM && of.early > 0.0 && of.late >= FAST_GROWTH * of.early)
    };
    let exploding = pick(&norms(facts), |of| is_exploding(of).then_some(*of));
    let worst = heaviest(&exploding, |of| of.late)?;
    let course = match worst.late >= 2.0 * worst.early {
        true => format!("rose from {} to {}", number(worst.early), number(worst.late)),
        false => format!("is {}", number(worst.late)),
    };
    let mut message = format!("The gradient norm of `{}` {course}.", worst.layer.path);
    if exploding.len() > 1 {
        message += &format!(" It explodes in {} too.", counted(exploding.len() - 1, "other layer"));
    }
    let draft =
        Draft::new(FindingKind::Numerics, FindingRule::ExplodingGradients, "Exploding gradients", message)
            .at(worst.layer)
            .evidence("norm at the start", worst.early, Unit::Number)
            .evidence("norm at the end", worst.late, Unit::Number);
    Some(draft.severity(Severity::High))
}
