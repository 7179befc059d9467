//! Native functions as parts of a row's time.

use profiler_model::profile::NativeFunction;

use crate::slices::pick;

/// Each function's part of `self_ns`: its CPU time, scaled down where several threads make the sum the longer.
/// What remains of `self_ns` was spent waiting, or between samples.
pub(crate) fn parts_of_self_time(functions: &[NativeFunction], self_ns: u64) -> Vec<(&NativeFunction, u64)> {
    let cpu_ns: u128 = functions.iter().map(|function| u128::from(function.cpu_ns)).sum();
    let whole_ns = cpu_ns.max(self_ns.into()).max(1);
    pick(functions, |function| {
        Some((function, (u128::from(function.cpu_ns) * u128::from(self_ns) / whole_ns) as u64))
    })
}

/// Several lists as one, of at most `limit` names.
pub(crate) fn together(lists: &[&[NativeFunction]], limit: usize) -> Vec<NativeFunction> {
    let mut all = lists.concat();
    NativeFunction::rank(&mut all, limit);
    all
}
