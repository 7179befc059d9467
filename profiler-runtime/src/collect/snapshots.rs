//! Levels of memory that the program measured elsewhere.

use super::Collector;
use profiler_model::hash::FastMap;
use profiler_model::profile::MemorySnapshot;

const MAX_SNAPSHOTS: usize = 4096;

impl Collector {
    /// Gives `snapshot` its level, unless that is no number of bytes.
    pub fn add_snapshot(&mut self, snapshot: &MemorySnapshot, bytes: f64) {
        for snapshots in self.consumers.values_mut().map(|consumer| &mut consumer.snapshots) {
            let mut snapshot = snapshot.clone();
            if bytes.is_finite() && bytes >= 0.0 {
                snapshot.bytes = bytes as u64;
                snapshots.add(snapshot);
            } else {
                snapshots.refused.get_or_insert((snapshot.name, bytes));
            }
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Snapshots {
    pub entries: Vec<MemorySnapshot>,
    pub is_thinned: bool,
    /// The first name and value that were no level.
    pub refused: Option<(String, f64)>,
}

impl Snapshots {
    fn add(&mut self, snapshot: MemorySnapshot) {
        if self.entries.len() >= MAX_SNAPSHOTS {
            self.thin();
        }
        self.entries.push(snapshot);
    }

    /// Keeps the higher of each two entries of a name, and so the highest, and keeps the latest.
    fn thin(&mut self) {
        let mut by_name: FastMap<&str, Vec<usize>> = FastMap::default();
        for (position, entry) in self.entries.iter().enumerate() {
            by_name.entry(&entry.name).or_default().push(position);
        }
        let mut is_kept = vec![true; self.entries.len()];
        for &[first, second] in
            by_name.values().flat_map(|positions| positions[..positions.len() - 1].as_chunks().0)
        {
            is_kept[if self.entries[first].bytes < self.entries[second].bytes { first } else { second }] =
                false;
        }
        let mut is_kept = is_kept.into_iter();
        self.entries.retain(|_| is_kept.next() == Some(true));
        // Where nearly every entry has a name of its own, the oldest go.
        self.entries.drain(..self.entries.len().saturating_sub(MAX_SNAPSHOTS * 7 / 8));
        self.is_thinned = true;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(entry: impl Fn(u64) -> (String, u64)) -> Vec<MemorySnapshot> {
        let mut snapshots = Snapshots::default();
        for (at_ns, (name, bytes)) in (0..20_000).map(|at| (at, entry(at))) {
            snapshots.add(record!(MemorySnapshot { name: name, at_ns: at_ns, bytes: bytes }));
        }
        assert!(snapshots.is_thinned && snapshots.entries.len() <= MAX_SNAPSHOTS);
        snapshots.entries
    }

    #[test]
    fn a_full_list_keeps_the_highest_and_the_latest_of_each_name() {
        let entries = filled(|at| match at {
            3 => ("once".into(), 1),
            77 => ("pool".into(), 900),
            _ => ("pool".into(), at % 10),
        });
        let times: Vec<_> = entries.iter().map(|entry| entry.at_ns).collect();
        assert!(times.is_sorted() && [3, 77, 19_999].iter().all(|at| times.contains(at)));
    }

    #[test]
    fn ever_new_names_are_bounded_too() {
        assert_eq!(filled(|at| (at.to_string(), 1)).last().map(|entry| entry.at_ns), Some(19_999));
    }
}
