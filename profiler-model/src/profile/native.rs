//! The native functions that CPU time went to, as sampling finds them.

use super::OTHER;
use crate::hash::{FastMap, WordHasher};
use crate::rules::sum;
use crate::sort::sort_by;

record! {
    /// A function of the program or of a shared library, with all that was inlined into it.
    pub struct NativeFunction {
        /// Its path without hash and generics. Code without a symbol has its file's name in brackets:
        /// `[libm.so.6]`. `(other)` takes the functions past the limit of a list.
        pub name: String,
        /// The CPU time that the samples in it stand for, over all threads and without its callees.
        pub cpu_ns: u64,
    }
}

impl NativeFunction {
    /// The most functions that one list of a profile names.
    pub const MOST_LISTED: usize = 48;

    /// An entry of a list.
    pub fn new(name: impl Into<String>, cpu_ns: u64) -> Self {
        Self { name: name.into(), cpu_ns }
    }

    /// The time of all in `list`.
    pub fn total_ns(list: &[Self]) -> u64 {
        list.iter().fold(0, |total, function| total.saturating_add(function.cpu_ns))
    }

    /// Keeps one entry for each name, by falling time. Those past `limit` go to a last one, `(other)`,
    /// so the sum stays exact.
    pub fn rank(list: &mut Vec<Self>, limit: usize) {
        let mut positions = FastMap::default();
        let mut other = Self::new(OTHER, 0);
        for function in std::mem::take(list) {
            if function.name == OTHER {
                sum(&mut other.cpu_ns, function.cpu_ns);
                continue;
            }
            let position = *positions.entry(WordHasher::of(&function.name)).or_insert(list.len());
            match list.get_mut(position) {
                Some(namesake) => sum(&mut namesake.cpu_ns, function.cpu_ns),
                None => list.push(function),
            }
        }
        sort_by(list, |one, next| next.cpu_ns.cmp(&one.cpu_ns).then_with(|| one.name.cmp(&next.name)));
        sum(&mut other.cpu_ns, Self::total_ns(list.get(limit..).unwrap_or_default()));
        list.truncate(limit);
        if other.cpu_ns > 0 {
            list.push(other);
        }
    }
}

record! {
    /// How CPU time was sampled, and the part of it that no row has.
    pub struct CpuSamples {
        /// How many samples were taken. The error of a share falls with the root of this.
        pub count: u64,
        /// What threads with no open call ran while several other threads had different rows open.
        pub ambiguous: Vec<NativeFunction>,
        /// What ran outside every finished row.
        pub outside: Vec<NativeFunction>,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(entries: &[(&str, u64)]) -> Vec<NativeFunction> {
        entries.iter().map(|&(name, cpu_ns)| NativeFunction::new(name, cpu_ns)).collect()
    }

    #[test]
    fn namesakes_add_up_and_the_rest_comes_last_however_large() {
        let mut all = list(&[("exp", 3), (OTHER, 20), ("gemm", 4), ("copy", 1), ("exp", 2), ("erf", 4)]);
        NativeFunction::rank(&mut all, 2);
        assert_eq!(all, list(&[("exp", 5), ("erf", 4), (OTHER, 25)]));
    }
}
