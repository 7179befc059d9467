//! The ways in which two values of a field become one, beside those that the recorder uses too.
//!
//! Every rule is associative, since runs are merged in groups.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use profiler_model::rules::{Sum, where_known};
pub(super) use profiler_model::rules::{any, highest, lowest, lowest_known, sum, sum_known};

/// A record that can take in another of its type. `merge_table!` implements it.
pub(super) trait Merge {
    fn merge(&mut self, other: Self);
}

/// An entry of a list, which merges with the entry that has the same key.
pub(super) trait Keyed: Merge {
    type Key<'a>: Hash + Eq
    where
        Self: 'a;

    fn key(&self) -> Self::Key<'_>;
}

/// For a figure whose absence means that it was not measured: a part of the sum would pass for all.
pub(super) fn sum_if_all<T: Sum>(ours: &mut Option<T>, theirs: Option<T>) {
    if_all(ours, theirs, sum);
}

pub(super) fn highest_if_all<T: PartialOrd>(ours: &mut Option<T>, theirs: Option<T>) {
    if_all(ours, theirs, highest);
}

pub(super) fn first_known<T>(ours: &mut Option<T>, theirs: Option<T>) {
    where_known(ours, theirs, first);
}

/// Keeps the list of the first run that has one.
pub(super) fn first_filled<T>(ours: &mut Vec<T>, theirs: Vec<T>) {
    if ours.is_empty() {
        *ours = theirs;
    }
}

/// False if it is for any run, and true only if every run says so.
pub(super) fn all(ours: &mut Option<bool>, theirs: Option<bool>) {
    if *ours != Some(false) && theirs != Some(true) {
        *ours = theirs;
    }
}

/// Keeps a value on which all the runs agree.
pub(super) fn if_same<T: PartialEq>(ours: &mut Option<T>, theirs: Option<T>) {
    if *ours != theirs {
        *ours = None;
    }
}

pub(super) fn nested<T: Merge>(ours: &mut T, theirs: T) {
    ours.merge(theirs);
}

pub(super) fn nested_known<T: Merge>(ours: &mut Option<T>, theirs: Option<T>) {
    where_known(ours, theirs, nested);
}

pub(super) fn boxed_known<T: Merge>(ours: &mut Option<Box<T>>, theirs: Option<Box<T>>) {
    where_known(ours, theirs, |ours, theirs| ours.merge(*theirs));
}

pub(super) fn nested_if_all<T: Merge>(ours: &mut Option<T>, theirs: Option<T>) {
    if_all(ours, theirs, nested);
}

pub(super) fn append<T>(ours: &mut Vec<T>, theirs: Vec<T>) {
    ours.extend(theirs);
}

pub(super) fn in_any(ours: &mut Vec<String>, mut theirs: Vec<String>) {
    let known: HashSet<_> = ours.iter().collect();
    theirs.retain(|name| !known.contains(name));
    ours.append(&mut theirs);
}

/// Merges the entries that have the same key, and appends the rest in their order.
pub(super) fn by_key<T: Keyed + 'static>(ours: &mut Vec<T>, theirs: Vec<T>) {
    let matches: Vec<Option<usize>> = {
        let positions: HashMap<_, _> = ours.iter().map(T::key).zip(0..).collect();
        theirs.iter().map(|entry| positions.get(&entry.key()).copied()).collect()
    };
    for (entry, position) in theirs.into_iter().zip(matches) {
        match position {
            Some(position) => ours[position].merge(entry),
            None => ours.push(entry),
        }
    }
}

/// Keeps the first run's value: the field is part of the key, or is the same in every run.
pub(super) fn first<T>(_: &mut T, _: T) {}

/// The record's `before` function, or the last stage of merging, works the field out.
pub(super) fn computed<T>(_: &mut T, _: T) {}

/// The field means nothing across runs.
pub(super) fn dropped<T: Default>(ours: &mut T, _: T) {
    *ours = T::default();
}

fn if_all<T>(ours: &mut Option<T>, theirs: Option<T>, rule: fn(&mut T, T)) {
    match (ours.as_mut(), theirs) {
        (Some(ours), Some(theirs)) => rule(ours, theirs),
        _ => *ours = None,
    }
}
