//! Splits a thread's step. Each call adds its self time to the part that its node belongs to.

use super::Token;
use crate::tally::{Lap, MAX_NAMED_PARTS, Named, Parts};
use crate::tree::{Label, Role};

const PARTS: usize = Part::FIRST_NAMED + MAX_NAMED_PARTS + 1;

/// Forward, backward, or a scope or operation outside every layer. The default is none of them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Part(u8);

impl Part {
    const FORWARD: Self = Self(1);
    const BACKWARD: Self = Self(2);
    const FIRST_NAMED: usize = 3;
}

#[derive(Debug, Default)]
pub(super) struct PartNames(Named<Part>);

impl PartNames {
    /// The part of a new node, below one of the part `outer`.
    pub fn part_of(&mut self, label: &Label, outer: Part) -> Part {
        match label.role {
            Role::Layer if label.backward => Part::BACKWARD,
            Role::Layer => Part::FORWARD,
            Role::Scope if outer != Part::FORWARD && outer != Part::BACKWARD => self.named(&label.name),
            Role::Op if outer == Part::default() => self.named(&label.name),
            _ => outer,
        }
    }

    fn named(&mut self, name: &str) -> Part {
        let next = Part((Part::FIRST_NAMED + self.0.iter().count()) as u8);
        let part = self.0.entry_within(name, MAX_NAMED_PARTS);
        if *part == Part::default() {
            *part = next;
        }
        *part
    }
}

/// The step that is under way on one thread.
#[derive(Debug, Default)]
#[repr(C)]
pub(super) struct StepClock {
    ns: [u64; PARTS],
    pub names: PartNames,
    /// `None` until the thread has recorded.
    start: Option<u64>,
    /// The profiler's own work since.
    discounted_ns: u64,
    /// The last call before this thread took the clock over, if `start` is that moment.
    inherited_at: Option<Token>,
}

impl StepClock {
    #[inline]
    pub fn add(&mut self, part: Part, self_ns: u64) {
        let ns = &mut self.ns[usize::from(part.0) % PARTS];
        *ns = ns.wrapping_add(self_ns);
    }

    pub fn discount(&mut self, ns: u64) {
        self.discounted_ns = self.discounted_ns.saturating_add(ns);
    }

    /// What the named parts have so far becomes unattributed.
    pub fn forget_names(&mut self) {
        self.names = PartNames::default();
        self.ns[Part::FIRST_NAMED..].fill(0);
    }

    pub fn has_start(&self) -> bool {
        self.start.is_some()
    }

    pub fn has_begun(&self, last_call: Token) -> bool {
        self.has_start() && self.inherited_at != Some(last_call)
    }

    pub fn is_idle(&self) -> bool {
        self.ns[1..].iter().all(|&ns| ns == 0)
    }

    pub fn restart(&mut self, start: Option<u64>) {
        *self = Self { start, names: std::mem::take(&mut self.names), ..Self::default() };
    }

    pub fn inherit(&mut self, now: u64, last_call: Token) {
        self.restart(self.start.map(|_| now));
        self.inherited_at = Some(last_call);
    }

    /// Ends the step.
    pub fn lap(&mut self, now: u64) -> Option<Lap> {
        let lap = self.start.map(|start| Lap { start_ns: start, end_ns: now, parts: self.parts(start, now) });
        self.restart(Some(now));
        lap
    }

    fn parts(&self, start: u64, now: u64) -> Parts {
        let total_ns = now.saturating_sub(start).saturating_sub(self.discounted_ns);
        // A call that began in an earlier step brings all its time to this one.
        let mut left = total_ns;
        let mut take = |part: Part| {
            let taken = self.ns[usize::from(part.0)].min(left);
            left -= taken;
            taken
        };
        let forward_ns = take(Part::FORWARD);
        let mut parts = Parts { total_ns, forward_ns, backward_ns: take(Part::BACKWARD), ..Parts::default() };
        for (name, ns) in
            self.names.0.iter().map(|(name, &part)| (name, take(part))).filter(|&(_, ns)| ns > 0)
        {
            parts.add_named(name, ns);
        }
        parts
    }
}
