//! Says why backward time or tensor health is missing, and what to do about it.

use profiler_model::autograd::{Refusal, interleaved_framework, tapped_framework};
use profiler_model::hash::{FastMap, WordHasher};
use profiler_model::profile::{Layer, Note, NoteKind, Profile};
use std::collections::BTreeSet;
use std::sync::Arc;

/// The most places that one note names.
const NAMED: usize = 3;

/// Something that could not be measured, and where.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Gap {
    pub cause: Cause,
    /// Empty outside every layer.
    pub path: Arc<str>,
    pub op: Option<Arc<str>>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cause {
    /// A call took a tracked tensor or weight, and gave an untracked one.
    CutsGraph,
    /// A layer's nodes ran when its taps did not fire.
    Bypassed,
    Refused(Refusal),
    UnreadValues,
    Unsketched,
    UnownedGradients,
}

pub(super) fn notes(gaps: &BTreeSet<Gap>, profile: &Profile) -> Vec<Note> {
    let interleaved = interleaved_framework();
    let gaps: Vec<_> = gaps
        .iter()
        .filter(|gap| interleaved.is_none() || gap.cause != Cause::Refused(Refusal::NoTensor))
        .collect();
    let note = |same: &[&Gap]| same[0].cause.note(&list(same));
    let mut notes: Vec<_> = gaps.chunk_by(|one, other| one.cause == other.cause).map(note).collect();
    if notes.iter().all(|note| note.kind != NoteKind::Autograd) {
        notes
            .extend(unsplit_pass(profile, interleaved).map(|message| Note::new(NoteKind::Autograd, message)));
    }
    notes
}

fn list(gaps: &[&Gap]) -> String {
    let name = |gap: &&Gap| match &gap.op {
        Some(op) => format!("`{op}` in `{}`", gap.path),
        None => format!("`{}`", gap.path),
    };
    listed(gaps.iter().map(name).collect())
}

/// The first few of some places, for a note.
pub(crate) fn listed(mut places: Vec<String>) -> String {
    let mut seen = FastMap::default();
    places.retain(|place| seen.insert(WordHasher::of(place), ()).is_none());
    let named = places[..places.len().min(NAMED)].join(", ");
    if places.len() > NAMED { format!("{named} and {} more", places.len() - NAMED) } else { named }
}

impl Cause {
    fn note(&self, places: &str) -> Note {
        let untimed = format!("No backward time is taken through the result of {places}");
        let tapped = tapped_framework();
        let framework = tapped.map_or("supported", |(name, _)| name);
        let message = match self {
            Self::CutsGraph => {
                let cut = format!("Autograd does not track the output of {places}, so no gradient flows back through it.");
                tapped.map(|(_, taps)| format!("{cut} {}", taps.untracked_advice)).unwrap_or(cut)
            }
            Self::Bypassed => format!(
                "Backward figures of {places} are missing in whole or in part: the loss came to them first \
                 through a tensor that the model keeps, or an output that feeds another. Put the term of the \
                 model's last output first in the loss."
            ),
            Self::Refused(Refusal::NoTensor) => format!(
                "{untimed}: it shows no {framework} tensor. For a type of your own, implement `TensorLike::visit_mut`."
            ),
            Self::Refused(Refusal::Untracked) => format!("{untimed}: autograd does not track it."),
            Self::Refused(Refusal::Strides) => {
                format!("{untimed}: it is a view whose elements repeat. Return it `contiguous()`.")
            }
            Self::Refused(Refusal::Failed(error)) => format!("{untimed}: {framework} refused the taps ({error})."),
            Self::UnreadValues => format!(
                "Tensor health leaves out some values of {places}. A tensor type of your own gives them with \
                 `Tensors::push_with_values`."
            ),
            Self::Unsketched => format!(
                "Some tensors of {places} did not give their values, and have no sketch. A tensor type of your own \
                 gives them with `Tensors::push_with_values`."
            ),
            Self::UnownedGradients => "Some gradients belong to no layer, and were not read. Give a store of \
                them on the thread that ran the forward pass, whose layers must expose their parameters. Give \
                plain tensors inside their layer's backward function."
                .into(),
        };
        let is_health = matches!(self, Self::UnreadValues | Self::Unsketched | Self::UnownedGradients);
        Note::new(if is_health { NoteKind::Other } else { NoteKind::Autograd }, message)
    }
}

/// For a model under autograd whose layers have no backward time.
fn unsplit_pass(profile: &Profile, interleaved: Option<&str>) -> Option<String> {
    let is_tracked = |layer: &&Layer| {
        let signatures = layer.forward.iter().flat_map(|pass| &pass.signatures);
        signatures.flat_map(|signature| &signature.outputs).any(|tensor| tensor.requires_grad == Some(true))
    };
    let root = &profile.layers.iter().find(is_tracked)?.path;
    let is_timed = profile.layers.iter().any(|layer| layer.backward.is_some());
    let whole_pass = interleaved.map(|name| {
        format!("{name} interleaves the layers in its backward pass, so only the whole pass can be timed.")
    });
    match (whole_pass, is_timed) {
        (Some(whole_pass), true) => Some(whole_pass),
        (Some(whole_pass), false) => Some(format!(
            "{whole_pass} Call `backward` in a function under `#[profile_layer(name = \"{root}\", backward)]`."
        )),
        // Without steps, tracked outputs are as likely to be inference on weights that are variables.
        (None, false) if profile.steps.is_some() => Some(format!(
            "Autograd tracks the output of `{root}`, but no backward pass was timed. If there is one, put \
             `#[profile_layer(autograd)]` on that layer's forward."
        )),
        (None, _) => None,
    }
}
