//! Says which rows may hold weights, or compute products, that were not counted, and what to do about it.

use super::layout::Part;
use super::view::{Item, View};
use crate::site::{ClueKind, Injection, Loops};
use crate::training::listed;
use crate::tree::Description;
use crate::weights::is_traced;
use profiler_model::profile::{Note, NoteKind, Totals};
use profiler_model::sort::sort_by_key;

/// Why a count may be short.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Gap {
    /// A setting is off, which has a note of its own.
    Settings,
    /// Neither its type nor its code can be seen.
    Opaque,
    /// It computes on elements itself.
    Loops,
    Shallow,
    /// It hands tensors to a function that is not annotated.
    Function(&'static str),
    /// An operation that has no formula.
    Operation,
    /// The formula does not fit the shapes.
    Formula,
    FailedOption,
    /// It uses a tensor in a field, which may be a weight.
    Field(&'static str),
    /// The same, inside a field that the derive does not enter.
    Nested(&'static str),
    /// It stands for more instances than are added up.
    Instances,
    /// The program has copied loaded weights out of their tensors.
    CopiedOut,
}

/// Why `item`, a layer, may hold weights that it does not list. `is_loaded` says that its reads of loaded
/// weights are seen.
pub(super) fn weights_gap(item: &Item<'_>, view: &View<'_>, is_loaded: bool) -> Option<Gap> {
    if item.part == Part::Holder || item.label().backward || item.is_stand_in() {
        return None;
    }
    if is_loaded {
        return item.description?.unsure_field.map(Gap::Field);
    }
    let Some(known) = item.description else { return (!item.label().name.is_empty()).then_some(Gap::Opaque) };
    let multiplies = known.functions.iter().any(|function| function.info.loops == Loops::Product);
    let multiplies = multiplies && !item.label().entry.is_empty();
    if known.has_more_instances {
        Some(Gap::Instances)
    } else if let Some(field) = known.unsure_field {
        Some(Gap::Field(field))
    } else if let Some(gap) = out_of_sight(item, known, view) {
        Some(gap)
    } else if let Some(listed) = &known.parameters {
        // Without an edit, an empty list is only a guess.
        (listed.is_empty() && multiplies && Injection::current().is_some()).then_some(Gap::Loops)
    } else if known.functions.is_empty() {
        (!known.is_closure || item.work.gap.is_some()).then_some(Gap::Opaque)
    } else if known.functions.iter().any(|function| function.info.is_shallow && !function.is_frameworks()) {
        Some(Gap::Shallow)
    } else {
        // A free function has no fields.
        let is_method = !item.label().entry.is_empty() || !item.label().method.is_empty();
        (is_method && (multiplies || item.work.gap == Some(Gap::Loops))).then_some(Gap::Loops)
    }
}

/// What the layer's body has used, and its list of weights leaves open.
fn out_of_sight(item: &Item<'_>, known: &Description, view: &View<'_>) -> Option<Gap> {
    let is_counted_by_hand = known.parameters.is_some() && known.covered_fields.is_none();
    let is_child = |field: &str| {
        let mut children = view.layers().filter(|child| child.caller == Some(item.name));
        children.any(|child| child.label().name.split('.').next() == Some(field))
    };
    let mut clues = view.basis.clues.of(&known.functions).filter(|_| !is_counted_by_hand);
    clues.find_map(|clue| match (clue.kind, &known.covered_fields) {
        (ClueKind::Field, None) => Some(Gap::Field(clue.name)),
        // A traced framework tells who calls its layers and who reads its tensors.
        _ if is_traced() => None,
        (ClueKind::Field, Some(covered)) => {
            let (outer, _) = clue.name.split_once('.')?;
            (!covered.contains(&outer) && !is_child(outer)).then_some(Gap::Nested(clue.name))
        }
        (ClueKind::OwnMethod | ClueKind::Method, _) => Some(Gap::Function(clue.name)),
        (ClueKind::Function, _) => None,
    })
}

/// `weights` has the rows whose weights may be missing.
pub(super) fn notes(view: &View<'_>, totals: &Totals, weights: Vec<(&str, Gap)>) -> Vec<Note> {
    let is_replaced = |position: usize| {
        let outer = |&inner: &usize| view.items[inner].parent.filter(|_| view.items[inner].is_in_body());
        std::iter::successors(outer(&position), outer).any(|above| view.items[above].work.replaces_body)
    };
    let mut products = Vec::new();
    for (position, item) in view.items.iter().enumerate().filter(|(_, item)| !item.place.is_backward()) {
        products.extend(item.work.gap.filter(|_| !is_replaced(position)).map(|gap| (item.name, gap)));
    }
    let mut notes = Vec::new();
    for (kind, what, has_total, mut gaps) in [
        (NoteKind::UnseenParams, "Parameters", totals.params.is_some(), weights),
        (NoteKind::UnseenFlops, "FLOPs", totals.flops.is_some(), products),
    ] {
        // A program that only times its own loops has asked for no count.
        let is_untold =
            |gap| matches!(gap, Gap::Loops | Gap::Shallow | Gap::Operation | Gap::Opaque) && !has_total;
        let has_tensors =
            view.items.iter().any(|item| item.signatures().any(|words| words.has_opaque_tensor()));
        gaps.retain(|&(_, gap)| gap != Gap::Settings && (has_tensors || !is_untold(gap)));
        sort_by_key(&mut gaps, |&(_, gap)| gap.advice(kind));
        for same in gaps.chunk_by(|one, other| one.1.advice(kind) == other.1.advice(kind)) {
            let rows = listed(same.iter().map(|&(row, gap)| gap.place(row)).collect());
            notes.push(Note::new(
                kind,
                format!("{what} may be missing in {rows}: {}", same[0].1.advice(kind)),
            ));
        }
    }
    notes
}

impl Gap {
    fn place(self, row: &str) -> String {
        match self {
            Self::Function(name) | Self::Field(name) | Self::Nested(name) => {
                format!("`{row}` (`{}`)", name.replace(".{}", ""))
            }
            _ => format!("`{row}`"),
        }
    }

    /// The cause and its fix.
    fn advice(self, kind: NoteKind) -> &'static str {
        let is_unedited = Injection::current().is_some();
        match (self, kind == NoteKind::UnseenParams) {
            (Self::Opaque, _) if is_unedited => {
                "the layer's code is not annotated. Name its crate with --crate."
            }
            (Self::Opaque, true) => {
                "the layer does not show its weights. For a type of your own, add `#[derive(profiler::Weights)]`. \
                 `layer-profiler run` also sees into candle's `Box<dyn Module>`, `Sequential`, `LSTM`, `GRU` and `GroupNorm`."
            }
            (Self::Opaque, false) => {
                "the layer's code cannot be seen. For a type of your own, put `#[profile_layer]` on its `impl` block. \
                 `layer-profiler run` also sees into candle's `Box<dyn Module>` and `Sequential`."
            }
            (Self::Field(_), _) => {
                "a tensor in a field may be a weight. Add `#[derive(profiler::Weights)]` to the type, and mark what is \
                 no weight with `#[weights(buffer)]`."
            }
            (Self::Nested(_), _) => {
                "a tensor in a field's struct may be a weight. Derive `profiler::Weights` for that struct too, and mark \
                 the field `#[weights(flatten)]`, or `#[weights(buffer)]` if it holds none."
            }
            (Self::Loops | Self::Shallow, true) => {
                "the layer does not show its weights. Add `#[derive(profiler::Weights)]` to the type, or give `params = …`."
            }
            (Self::Loops, false) => {
                "the function computes in loops of its own. Give its attribute `flops = …`."
            }
            (Self::Shallow, false) => {
                "`shallow` leaves the body's calls alone. Remove it, or give `flops = …`."
            }
            (Self::Function(_), _) if is_unedited => {
                "tensors go to a function that is not annotated. Name its crate with --crate, or it with --function."
            }
            (Self::Function(_), _) => {
                "tensors go to a function that is not annotated. Put `#[profile_layer]` on that too."
            }
            (Self::Operation, _) => {
                "the operation has no formula. Call it from a function under `#[profile_op(flops = …)]`, with 0 if it \
                 has no matrix product."
            }
            (Self::Formula, _) => {
                "its operands were not read, or do not fit its formula. Call it from a function with `flops = …`."
            }
            (Self::FailedOption, _) => "its `flops` option failed or was negative.",
            (Self::Instances, _) => {
                "the row stands for more instances than could be added up. Call them by index from a `Vec`, or give \
                 each model a `name`."
            }
            (Self::CopiedOut, _) => {
                "these weights were copied out of their tensors while loading, so no layer was seen to use them. They \
                 are among the loaded parameters."
            }
            (Self::Settings, _) => "",
        }
    }
}
