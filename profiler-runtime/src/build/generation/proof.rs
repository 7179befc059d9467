//! What tells generation from an encoder whose inputs happen to shrink to one position, or to grow by one.

use super::Found;
use crate::build::view::Item;
use profiler_model::signature::Packed;
use profiler_model::work::Formula;

/// So long a run of growing inputs is no accident, however many other passes there are.
const LONG_RUN: u64 = 8;

pub(super) fn holds(found: &Found<'_, '_>) -> bool {
    let requests = &found.requests;
    if !found.is_whole_prefix() {
        // A recurrent model has no keys, and a cache that is read whole has as many each time.
        return requests.keys_grew
            || (requests.had_prompt && requests.most_passes_in_a_row >= 2 && gives_logits(found));
    }
    let run = requests.most_passes_in_a_row;
    let is_pattern = run >= LONG_RUN || (run >= 2 && found.decode_passes() >= found.other_passes());
    // A masked language model gives logits too, and by its shapes is a decoder.
    is_pattern
        && !has_kind(found, &["masked", "mlm", "bert"])
        && (gives_logits(found) || has_kind(found, &["decoder", "causal"]))
}

fn decoding<'f, 'a>(found: &'f Found<'_, 'a>) -> impl Iterator<Item = &'f Item<'a>> {
    found
        .view
        .items
        .iter()
        .zip(&found.is_decode)
        .filter(|&(_, &stage)| stage == Some(true))
        .map(|(item, _)| item)
}

fn has_kind(found: &Found<'_, '_>, words: &[&str]) -> bool {
    let mut kinds = decoding(found).filter_map(|item| Some(item.description?.kind.to_lowercase()));
    kinds.any(|kind| words.iter().any(|word| kind.contains(word)))
}

/// Whether a result has an entry for each row of the table in which the tokens are looked up.
fn gives_logits(found: &Found<'_, '_>) -> bool {
    let table = decoding(found).find_map(|item| table_of(item, item.signatures().next()?));
    table.is_some_and(|(rows, width)| rows != width && found.requests.widths.contains_key(&rows))
}

/// The rows and the width of the table that a call looks tokens up in.
fn table_of(item: &Item<'_>, words: Packed<'_>) -> Option<(u64, u64)> {
    let width = words.tokens().and(words.width()).filter(|_| words.formula() == Some(Formula::Copy))?;
    let elements = match words.input_shapes().next()? {
        &[rows, columns] if item.label().op.is_some() => (rows * columns) as u64,
        _ => item.description?.parameters.as_ref()?.first()?.count,
    };
    Some((elements.checked_div(width)?, width))
}
