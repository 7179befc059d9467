//! Shapes that differ only in a length, as those of attention do while a context grows.

use profiler_model::profile::{Pass, Signature, TensorShape};

use super::Sums;
use crate::slices::{Groups, pick, sort_by, sum};

/// Fewer lengths are clearer one by one.
const FEWEST: usize = 4;
/// Lengths that are further apart are more likely different layers.
const LONGEST_STEP: u64 = 8;
/// A signature is tried against this many of the latest series.
const MOST_OPEN: usize = 32;

/// The calls of a row whose shapes lie between those of two signatures, which can be the same.
pub(crate) struct Series<'a> {
    pub shortest: &'a Signature,
    pub longest: &'a Signature,
    pub shapes: usize,
    pub sums: Sums,
}

/// Each signature is in exactly one series. Without `joins`, it is alone there.
pub(crate) fn series(pass: &Pass, joins: bool) -> Vec<Series<'_>> {
    let all = &pass.signatures;
    let dimensions =
        pick(all, |signature| Some(pick(&tensors(signature), |of| Some(&of.shape[..])).concat()));
    let mut alike = Groups::default();
    for (position, signature) in all.iter().enumerate() {
        let forms =
            pick(&tensors(signature), |of| Some((of.shape.len(), &of.dtype, &of.device, of.contiguous)));
        let apart = (!joins || signature.other).then_some(position);
        alike.add((forms, signature.inputs.len(), &signature.settings, apart), position);
    }
    let mut found = Vec::new();
    for members in &mut alike.members {
        let size = |signature: usize| sum(&dimensions[signature], |&length| length);
        sort_by(members, |&one, &other| size(one).cmp(&size(other)));
        let mut chains: Vec<Vec<usize>> = Vec::new();
        for &signature in members.iter() {
            let goes_on = |chain: &&mut Vec<usize>| {
                let grown = growth(&dimensions[chain[chain.len() - 1]], &dimensions[signature]);
                grown.is_some()
                    && (chain.len() == 1 || grown == growth(&dimensions[chain[0]], &dimensions[chain[1]]))
            };
            match chains.iter_mut().rev().take(MOST_OPEN).find(goes_on) {
                Some(chain) => chain.push(signature),
                None => chains.push(vec![signature]),
            }
        }
        for chain in &chains {
            for part in chain.chunks(if chain.len() < FEWEST { 1 } else { chain.len() }) {
                let mut sums = Sums::default();
                for &signature in part {
                    sums.add(&Sums::of_signature(pass, &all[signature]));
                }
                let (shortest, longest) = (&all[part[0]], &all[part[part.len() - 1]]);
                found.push(Series { shortest, longest, shapes: part.len(), sums });
            }
        }
    }
    found
}

fn tensors(signature: &Signature) -> Vec<&TensorShape> {
    signature.inputs.iter().chain(&signature.outputs).collect()
}

/// Which dimensions have grown, if all of those have by one small step and the rest are equal.
fn growth(before: &[u64], after: &[u64]) -> Option<Vec<bool>> {
    let mut step = None;
    let mut grown = Vec::new();
    for (&before, &after) in before.iter().zip(after) {
        let by = after.checked_sub(before).filter(|&by| by <= LONGEST_STEP)?;
        if by > 0 && *step.get_or_insert(by) != by {
            return None;
        }
        grown.push(by > 0);
    }
    step.and(Some(grown))
}
