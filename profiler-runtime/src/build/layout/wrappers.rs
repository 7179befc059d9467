//! Makes one row of a wrapper and the one leaf that it calls.

use super::{Part, Placement, ends_in_index};
use crate::build::view::View;
use crate::tree::Role;
use profiler_model::hash::FastMap;
use std::sync::Arc;

/// A field of one of these names is the layer itself, even if its owner adds a bias or a cast.
const INSIDES: &[&str] = &["inner", "weight"];

/// The calls of one path.
#[derive(Default)]
struct Row<'a> {
    path: Arc<str>,
    name: &'a str,
    members: Vec<usize>,
    children: Vec<usize>,
    calls: u64,
    /// It is a root, has a second entry point, or holds layers that others call.
    must_stay: bool,
    /// The user has said what kind of layer it is.
    has_kind: bool,
    does_more: bool,
    /// The rows that have become part of it, the leaf last.
    inner: Vec<usize>,
}

pub(super) fn join(calls: &View<'_>, plan: &mut [Placement], holders: &[Vec<Arc<str>>]) {
    let mut rows = rows(calls, plan, holders);
    for outer in (0..rows.len()).rev() {
        let &[only] = &rows[outer].children[..] else { continue };
        let (wrapper, leaf) = (&rows[outer], &rows[only]);
        let is_wrapper =
            !wrapper.must_stay && !wrapper.has_kind && (!wrapper.does_more || INSIDES.contains(&leaf.name));
        let is_leaf = leaf.children.is_empty() && !leaf.must_stay && !ends_in_index(leaf.name);
        // A call may be open, so the two counts need not be equal.
        if is_wrapper
            && is_leaf
            && leaf.calls < 2 * wrapper.calls.max(1)
            && wrapper.calls < 2 * leaf.calls.max(1)
        {
            rows[outer].inner = [&[only], &leaf.inner[..]].concat();
            rows[only].inner.clear();
            rows[outer].children.clear();
        }
    }
    for wrapper in &rows {
        let Some((&leaf, between)) = wrapper.inner.split_last() else { continue };
        let between = between.iter().map(|&row| (&rows[row], Part::Dissolved));
        for (row, part) in between.chain([(wrapper, Part::Wrapper), (&rows[leaf], Part::Leaf)]) {
            for &member in &row.members {
                plan[member].part = part;
                plan[member].path = Some(wrapper.path.clone());
            }
        }
    }
    // A helper in the leaf has the leaf's path.
    for position in 0..plan.len() {
        if plan[position].part == Part::Dissolved {
            plan[position].path = calls.layer_above(position).and_then(|outer| plan[outer].path.clone());
        }
    }
}

/// A parent comes before its children.
fn rows<'a>(calls: &View<'a>, plan: &[Placement], holders: &[Vec<Arc<str>>]) -> Vec<Row<'a>> {
    let held: FastMap<&str, _> = holders.iter().flatten().map(|path| (&**path, ())).collect();
    let (mut rows, mut positions) = (Vec::<Row<'_>>::new(), FastMap::<&str, usize>::default());
    for (position, item) in
        calls.items.iter().enumerate().filter(|&(position, _)| plan[position].part.has_row())
    {
        let outer = calls.layer_above(position).and_then(|outer| plan[outer].path.as_deref());
        let outer = outer.and_then(|outer| positions.get(outer).copied());
        let Some(path) = plan[position].path.as_ref().filter(|_| item.role() == Role::Layer) else {
            if let Some(outer) = outer {
                rows[outer].does_more = true;
            }
            continue;
        };
        let label = item.label();
        let own = *positions.entry(path).or_insert_with(|| {
            let new = rows.len();
            if let Some(outer) = outer {
                rows[outer].children.push(new);
            }
            rows.push(Row { path: path.clone(), name: &label.name, ..Row::default() });
            new
        });
        let row = &mut rows[own];
        row.members.push(position);
        row.must_stay |=
            outer.is_none() || label.is_surplus() || !label.has_main_entry() || held.contains_key(&**path);
        if !label.backward {
            let functions = item.description.map_or(&[][..], |known| &known.functions);
            row.calls += item.calls();
            row.has_kind |= functions.iter().any(|function| function.info.kind.is_some());
            row.does_more |=
                functions.is_empty() || functions.iter().any(|function| !function.info.only_forwards);
            row.does_more |= item.work.replaces_body;
        }
    }
    rows
}
