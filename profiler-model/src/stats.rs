//! The figures of a call, each declared once with the rule by which two become one.
//!
//! One call, a thread's running sums, a report's row and a merged job's row are all a [`Stats`]. A new
//! figure is one line of the table here, and is then a field of [`Stats`] and of [`Pass`].

use crate::profile::Pass;
use crate::rules::{any, highest, sum};

/// Hands the table to the macro `$declare`. A figure that is `optional` may go unmeasured, and is then
/// missing from every sum that takes the call in: a part would pass for the whole.
macro_rules! figures {
    ($declare:ident) => {
        $declare! {
            always {
                /// Finished calls, failed and recursive ones included.
                calls: u64 = sum,
                /// Time with children included. A recursive call counts once.
                total_ns: u64 = sum,
                /// Time less child layers, operations and scopes.
                self_ns: u64 = sum,
            }
            optional {
                /// Heap bytes allocated over all calls, with children included.
                allocated_bytes: u64 = sum,
                /// The number of blocks behind `allocated_bytes`.
                allocations: u64 = sum,
                /// `allocated_bytes` less those of child layers, operations and scopes.
                self_allocated_bytes: u64 = sum,
                /// Heap bytes allocated less those freed.
                net_bytes: i64 = sum,
                /// The highest rise of the heap above its level at entry, over all calls.
                peak_bytes: u64 = highest,
                /// The part of `allocated_bytes` that threads with no open call allocated meanwhile.
                other_thread_bytes: u64 = sum,
                /// The CPU time of the whole process during the calls. `None` unless the setting is on.
                cpu_ns: u64 = sum,
            }
            rare {
                /// The calls made while the same row was already open. They add to `self_ns` only.
                recursive_calls: u64 = sum,
                /// The calls that the program measured elsewhere and supplied. They are part of `calls`.
                supplied_calls: u64 = sum,
                /// Work was queued on a device and not waited for, so the times cover only its launch.
                launch_time: bool = any,
                /// A scope whose guards were held by tasks that took turns on one thread. Only its calls
                /// and their total times are known: `self_ns` is 0, and it is part of no total.
                interleaved: bool = any,
            }
        }
    };
}
pub(crate) use figures;

macro_rules! declare_stats {
    (
        always { $($(#[$always_doc:meta])* $always:ident: $always_type:ty = $always_rule:ident,)* }
        optional { $($(#[$optional_doc:meta])* $optional:ident: $optional_type:ty = $optional_rule:ident,)* }
        rare { $($(#[$rare_doc:meta])* $rare:ident: $rare_type:ty = $rare_rule:ident,)* }
    ) => {
        /// The figures of one call, or of any number. The default is that of none.
        // In the table's order, so that what every call changes shares few cache lines.
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
        #[repr(C)]
        pub struct Stats {
            /// The optional figures that some call lacks.
            pub missing: Missing,
            $($(#[$always_doc])* pub $always: $always_type,)*
            $($(#[$optional_doc])* pub $optional: $optional_type,)*
            $($(#[$rare_doc])* pub $rare: $rare_type,)*
        }

        #[derive(Clone, Copy)]
        #[allow(non_camel_case_types)]
        enum Bit { $($optional,)* }

        impl Stats {
            /// The names of the figures.
            pub const FIGURES: &[&str] = &[$(stringify!($always),)* $(stringify!($optional),)* $(stringify!($rare),)*];

            /// Takes in other calls.
            // Always, so that the figures which a warm call leaves at 0 cost it nothing.
            #[inline(always)]
            pub fn merge(&mut self, other: &Self) {
                self.missing = self.missing.and(other.missing);
                $($always_rule(&mut self.$always, other.$always);)*
                $($optional_rule(&mut self.$optional, other.$optional);)*
                $($rare_rule(&mut self.$rare, other.$rare);)*
            }

            /// The figures of a row of a profile.
            pub fn of(pass: &Pass) -> Self {
                Self {
                    missing: Missing(0 $(| u32::from(pass.$optional.is_none()) << Bit::$optional as u32)*),
                    $($always: pass.$always,)*
                    $($optional: pass.$optional.unwrap_or_default(),)*
                    $($rare: pass.$rare,)*
                }
            }

            /// Puts the figures into a row of a profile.
            pub fn write_to(&self, pass: &mut Pass) {
                $(pass.$always = self.$always;)*
                $(pass.$optional = (self.missing.0 & 1 << Bit::$optional as u32 == 0).then_some(self.$optional);)*
                $(pass.$rare = self.$rare;)*
            }
        }
    };
}
figures!(declare_stats);

/// A set of optional figures.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Missing(u32);

impl Missing {
    /// The process's CPU time.
    pub const CPU: Self = Self::of(&[Bit::cpu_ns]);
    /// What only a call on one thread's stack has of the heap.
    pub const HEAP_SHARES: Self = Self::of(&[Bit::self_allocated_bytes, Bit::other_thread_bytes]);
    /// All figures of the heap.
    pub const HEAP: Self =
        Self::of(&[Bit::allocated_bytes, Bit::allocations, Bit::net_bytes, Bit::peak_bytes])
            .and(Self::HEAP_SHARES);

    const fn of(bits: &[Bit]) -> Self {
        match bits {
            [] => Self(0),
            [first, rest @ ..] => Self(1 << *first as u32).and(Self::of(rest)),
        }
    }

    /// Both sets.
    #[inline]
    #[must_use]
    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Stats {
    /// The calls that have a time of their own.
    pub fn timed_calls(&self) -> u64 {
        self.calls.saturating_sub(self.recursive_calls)
    }

    /// What these calls add to a row that is open around them, which has the rest already.
    #[must_use]
    pub fn as_recursive(&self) -> Self {
        Self { calls: self.calls, recursive_calls: self.calls, ..self.only_self() }
    }

    /// The figures that leave children out.
    #[must_use]
    pub fn only_self(&self) -> Self {
        Self { self_ns: self.self_ns, self_allocated_bytes: self.self_allocated_bytes, ..Self::default() }
    }

    /// The figures of the heap that include children.
    #[must_use]
    pub fn only_heap(&self) -> Self {
        let Self { allocated_bytes, allocations, other_thread_bytes, net_bytes, peak_bytes, .. } = *self;
        Self { allocated_bytes, allocations, other_thread_bytes, net_bytes, peak_bytes, ..Self::default() }
    }

    /// With the CPU time, if that was measured.
    #[must_use]
    pub fn with_cpu(self, cpu_ns: Option<u64>) -> Self {
        let others = self.missing.0 & !Missing::CPU.0;
        let missing = Missing(if cpu_ns.is_some() { others } else { others | Missing::CPU.0 });
        Self { cpu_ns: cpu_ns.unwrap_or(0), missing, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_that_one_call_lacks_is_missing_from_the_sum() {
        let call = Stats { calls: 1, total_ns: 5, peak_bytes: 7, ..Stats::default() };
        let mut both = call.with_cpu(Some(3));
        both.merge(&Stats { peak_bytes: 2, ..call }.with_cpu(None));
        let mut pass = Pass::default();
        both.write_to(&mut pass);
        assert_eq!((pass.calls, pass.total_ns, pass.peak_bytes, pass.cpu_ns), (2, 10, Some(7), None));
        assert_eq!(Stats::of(&pass), Stats { cpu_ns: 0, ..both });
    }
}
