//! The levels of memory that the program supplied.

use profiler_model::profile::MemorySnapshot;

use crate::slices::{Groups, heaviest, pick};

/// The latest and the highest level of each name, in the order in which the names first came.
pub(crate) fn levels(snapshots: &[MemorySnapshot]) -> Vec<(&str, u64, u64)> {
    let mut by_name = Groups::default();
    for (position, snapshot) in snapshots.iter().enumerate() {
        by_name.add(&*snapshot.name, position);
    }
    pick(&by_name.members, |members| {
        let latest = &snapshots[*members.last()?];
        let highest = heaviest(members, |&snapshot| snapshots[snapshot].bytes as f64)?;
        Some((&*latest.name, latest.bytes, snapshots[*highest].bytes))
    })
}
