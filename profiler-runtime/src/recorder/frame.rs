//! One open call.

use super::nodes::{NodeId, ROOT};
use crate::heap::{HeapMark, HeapUse};
use crate::tally::{BoundaryTally, WorkTally};

/// Names one open call. No two calls of a process share one, so a guard that outlives its call, or
/// moves to another thread, closes nothing by mistake.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Token(pub(super) u64);

impl Token {
    pub const NONE: Self = Self(0);
}

/// What is special about a frame. A plain call has none of these.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Flags(u32);

impl Flags {
    pub const NONE: Self = Self(0);
    /// Its row is open further down, so it adds only to that row's count and self time.
    pub const RECURSIVE: Self = Self(1);
    /// It records nothing, and its children belong to the frame below.
    pub const TRANSPARENT: Self = Self(1 << 1);
    /// A transparent frame whose call has not begun, since its operands are being evaluated.
    pub const PENDING: Self = Self(1 << 2);
    /// It stands for a call that is open on another thread.
    pub const CARRIED: Self = Self(1 << 3);
    /// A scope, a phase or a context: it has no signature and may end out of order.
    pub const REGION: Self = Self(1 << 4);
    /// Its [`Extra`] is in use.
    pub const EXTRA: Self = Self(1 << 5);
    /// Something beside the bank wants to hear of its end.
    pub const OBSERVED: Self = Self(1 << 6);
    /// It was opened at the call's site, not by the callee.
    pub const AT_SITE: Self = Self(1 << 7);
    /// An annotated callee may take it as its own.
    pub const CLAIMABLE: Self = Self(1 << 8);
    /// Its result has been read.
    pub const HAS_OUTPUTS: Self = Self(1 << 9);
    /// Its layer is yet to be described in this report.
    pub const FRESH: Self = Self(1 << 10);
    /// It has work to do at both ends; see `boundaries`. It is observed as well.
    pub const BOUNDED: Self = Self(1 << 16);

    pub const UNUSUAL_END: Self =
        Self::RECURSIVE.and(Self::TRANSPARENT).and(Self::REGION).and(Self::EXTRA).and(Self::OBSERVED);

    #[inline(always)]
    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline(always)]
    pub fn any(self, of: Self) -> bool {
        self.0 & of.0 != 0
    }

    #[inline(always)]
    pub fn set(&mut self, flags: Self) {
        self.0 |= flags.0;
    }

    #[inline(always)]
    pub fn clear(&mut self, flags: Self) {
        self.0 &= !flags.0;
    }
}

/// Which value a method was called on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Identity {
    /// 0 for a value that was moved or could not be reached.
    pub address: usize,
    /// A hash of the type's id. 0 where there is no value.
    pub type_key: u64,
}

impl Identity {
    pub fn is_same(self, other: Self) -> bool {
        let same_address = self.address == other.address || self.address == 0 || other.address == 0;
        self.type_key != 0 && self.type_key == other.type_key && same_address
    }
}

/// What a frame's finished children have used.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Used {
    pub ns: u64,
    pub allocated: u64,
    pub net: i64,
}

impl Used {
    #[inline(always)]
    pub fn of(ns: u64, heap: HeapUse) -> Self {
        Self { ns, allocated: heap.allocated, net: heap.net }
    }

    #[inline(always)]
    pub fn add(&mut self, other: Self) {
        self.ns = self.ns.wrapping_add(other.ns);
        self.allocated = self.allocated.wrapping_add(other.allocated);
        self.net = self.net.wrapping_add(other.net);
    }

    /// What is left of `self`. Children that ran at the same time can exceed their parent.
    #[inline(always)]
    pub fn less(self, other: Self) -> Self {
        Self {
            ns: self.ns.saturating_sub(other.ns),
            allocated: self.allocated.saturating_sub(other.allocated),
            net: self.net.wrapping_sub(other.net),
        }
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Frame {
    pub token: Token,
    /// The node under which its children go.
    pub node: NodeId,
    /// The child that came next the last time, which spares a look-up.
    pub expected: NodeId,
    /// The latest child, [`ROOT`] before the first, or [`UNPREDICTED`].
    pub previous: NodeId,
    pub flags: Flags,
    pub words_start: u32,
    /// How many frames in a row, ending with this one, opened no node of their own.
    pub repeats: u32,
    /// The node that a pending frame will open, or [`ROOT`] while that is unknown. In a stretch of a
    /// backward pass, the node of the layer.
    pub target: NodeId,
    pub start: u64,
    pub children: Used,
    pub heap: HeapMark,
    /// The address of the annotated function's site, or 0.
    pub function: usize,
    pub identity: Identity,
}

/// Marks a frame whose children must always be looked up.
pub(super) const UNPREDICTED: NodeId = NodeId::MAX;

impl Frame {
    /// The node that owns the blocks which are allocated while this is the top frame.
    #[inline(always)]
    pub fn heap_owner(&self) -> NodeId {
        if self.target == ROOT || self.flags.any(Flags::PENDING) { self.node } else { self.target }
    }

    pub fn stop_predicting(&mut self) {
        (self.expected, self.previous) = (ROOT, UNPREDICTED);
    }
}

/// What few frames need.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Extra {
    /// What the `flops` and `bytes` options gave.
    pub given: WorkTally,
    /// A hash of what the `name` option gave.
    pub name_key: u64,
    pub idle_ns: Option<u64>,
    /// The profiler's own work, which belongs to no row.
    pub discounted_ns: u64,
    pub other_thread_bytes: u64,
    /// The heap's highest rise in the polls before the current one.
    pub earlier_peak: u64,
    /// What the frame below has been credited with already.
    pub credited: Used,
    /// It was resumed above another frame than the one that called it.
    pub is_detached: bool,
    /// The process's CPU time when it began.
    pub cpu_start: Option<u64>,
    pub boundary: BoundaryTally,
    /// For a scope or a phase, the reading of `pauses` when it began.
    pub pauses: Option<u64>,
}
