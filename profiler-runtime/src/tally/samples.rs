//! The samples of CPU time that belong to no place, and what is known of all.

use profiler_model::profile::NativeFunction;
use profiler_model::rules::sum;

/// More than a profile lists, so that a function can still rise into the list as drains add up.
const MOST_KEPT: usize = 2 * NativeFunction::MOST_LISTED;

#[derive(Debug, Default)]
pub(crate) struct Samples {
    /// With those of the places.
    pub count: u64,
    pub ambiguous: Vec<NativeFunction>,
    pub outside: Vec<NativeFunction>,
    /// Some fell in the program's own file, which has no symbols.
    pub is_stripped: bool,
    pub coverage: Coverage,
}

/// The time that samples stand for, against the CPU time that the process used meanwhile.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Coverage {
    pub sampled_ns: u64,
    pub used_ns: u64,
}

impl Samples {
    pub(super) fn merge(&mut self, later: &Self) {
        sum(&mut self.count, later.count);
        add_functions(&mut self.ambiguous, &later.ambiguous);
        add_functions(&mut self.outside, &later.outside);
        self.is_stripped |= later.is_stripped;
        self.coverage.merge(later.coverage);
    }
}

impl Coverage {
    pub fn merge(&mut self, other: Self) {
        sum(&mut self.sampled_ns, other.sampled_ns);
        sum(&mut self.used_ns, other.used_ns);
    }
}

pub(crate) fn add_functions(list: &mut Vec<NativeFunction>, more: &[NativeFunction]) {
    if !more.is_empty() {
        list.extend_from_slice(more);
        NativeFunction::rank(list, MOST_KEPT);
    }
}
