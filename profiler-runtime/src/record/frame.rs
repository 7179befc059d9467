//! One open call.

use super::nodes::NodeId;
use super::regions::Region;
use crate::heap::HeapMark;
use crate::site::Identity;
use profiler_model::work::Counts;

/// Names one open call. No two calls of a process share one, so a guard that outlives its call, or
/// moves to another thread, closes nothing by mistake.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Token(pub(super) u64);

impl Token {
    pub const NONE: Self = Self(0);
}

/// What is special about a frame.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Flags(u32);

impl Flags {
    pub const NONE: Self = Self(0);
    /// It is a call of a layer.
    pub const LAYER: Self = Self(1);
    /// It was opened at the call's site, not by the callee.
    pub const AT_SITE: Self = Self(1 << 1);
    /// An annotated callee may take it as its own.
    pub const CLAIMABLE: Self = Self(1 << 2);
    /// Its layer is yet to be described in this report.
    pub const FRESH: Self = Self(1 << 3);
    /// It has named children; see `mentions`.
    pub const MENTIONS: Self = Self(1 << 4);
    /// Its result has been read.
    pub const HAS_OUTPUTS: Self = Self(1 << 5);
    /// Its row is open further down, so it adds only to that row's count and self figures.
    pub const RECURSIVE: Self = Self(1 << 6);
    /// It records nothing, and its children belong to the frame below.
    pub const TRANSPARENT: Self = Self(1 << 7);
    /// A scope, a phase or a context: it has no signature and may end out of order.
    pub const REGION: Self = Self(1 << 8);
    /// It stands for a call elsewhere, and the frames below it are another job's; see `stealing`.
    pub const BARRIER: Self = Self(1 << 9);
    /// A barrier that ends with the frame above it.
    pub const STOLEN: Self = Self(1 << 10);
    /// A region that another task's has crossed; see `regions`.
    pub const INTERLEAVED: Self = Self(1 << 11);
    /// Its [`Extra`] is in use.
    pub const EXTRA: Self = Self(1 << 12);
    /// Something beside the buffer wants to hear of its end.
    pub const OBSERVED: Self = Self(1 << 13);
    /// It has work to do at both ends; see `devices`. It is observed as well.
    pub const BOUNDED: Self = Self(1 << 14);
    /// It has a formula, which covers whatever the framework does in it.
    pub const COUNTED: Self = Self(1 << 15);

    pub const UNTIMED: Self = Self::TRANSPARENT.and(Self::BARRIER);
    pub const UNUSUAL_END: Self =
        Self::RECURSIVE.and(Self::UNTIMED).and(Self::REGION).and(Self::EXTRA).and(Self::OBSERVED);

    #[inline]
    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    pub const fn when(self, applies: bool) -> Self {
        if applies { self } else { Self::NONE }
    }

    #[inline]
    pub fn any(self, of: Self) -> bool {
        self.0 & of.0 != 0
    }

    #[inline]
    pub fn set(&mut self, flags: Self) {
        self.0 |= flags.0;
    }

    #[inline]
    pub fn clear(&mut self, flags: Self) {
        self.0 &= !flags.0;
    }
}

/// What a call takes off its parent's self figures.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Used {
    pub ns: u64,
    pub allocated: u64,
}

impl Used {
    #[inline]
    pub fn add(&mut self, other: Self) {
        self.ns = self.ns.wrapping_add(other.ns);
        self.allocated = self.allocated.wrapping_add(other.allocated);
    }

    /// What is left of `self`. Children that ran at the same time can exceed their parent.
    #[inline]
    pub fn less(self, other: Self) -> Self {
        Self {
            ns: self.ns.saturating_sub(other.ns),
            allocated: self.allocated.saturating_sub(other.allocated),
        }
    }
}

/// Whoever opens one sets `node`, `flags`, `words_start`, `function` and `identity`.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Frame {
    pub token: Token,
    /// The node under which its children go.
    pub node: NodeId,
    /// The child that came next the last time, which spares a look-up, and the latest child.
    pub expected: NodeId,
    pub previous: NodeId,
    pub flags: Flags,
    /// Where its signature lies. Operands of calls that have not begun may follow.
    pub words_start: u32,
    pub words_end: u32,
    pub start: u64,
    pub children: Used,
    pub heap: HeapMark,
    /// The address of the annotated function's site, or 0.
    pub function: usize,
    pub identity: Identity,
}

/// What few frames need.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Extra {
    /// What the `flops` and `bytes` options gave.
    pub given: Counts,
    /// The profiler's own work, which belongs to no row. It passes on to the frame below.
    pub discounted_ns: u64,
    /// The jobs that its thread ran while it waited.
    pub stolen_ns: u64,
    /// For a barrier, how many of the frames below it those are no part of.
    pub waiting: usize,
    pub idle_ns: Option<u64>,
    /// The heap's highest rise in the polls before the current one.
    pub earlier_peak: u64,
    /// What the frame below has been credited with already.
    pub credited: Used,
    /// It was resumed above another frame than the one that called it.
    pub is_detached: bool,
    /// The process's CPU time when it began.
    pub cpu_start: Option<u64>,
    pub region: Option<Region>,
}

impl Extra {
    /// What is left of the time from `start` to `end`.
    pub fn own_ns(&self, start: u64, end: u64) -> u64 {
        end.saturating_sub(start).saturating_sub(self.discounted_ns).saturating_sub(self.stolen_ns)
    }
}
