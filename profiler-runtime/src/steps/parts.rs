//! Splits a thread's step. Each call adds its self time to the part that its node belongs to.

use crate::place::{Label, Role};
use crate::recorder::Token;
use profiler_model::profile::OTHER;

const PARTS: usize = 32;

/// Forward, backward, or a scope or operation outside every layer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Part(u8);

impl Part {
    const UNATTRIBUTED: Self = Self(0);
    const FORWARD: Self = Self(1);
    const BACKWARD: Self = Self(2);
    const FIRST_NAMED: usize = 3;
}

/// The step that is under way on one thread.
#[derive(Debug, Default)]
pub(crate) struct StepClock {
    /// `None` until the thread has recorded.
    pub start: Option<u64>,
    /// The profiler's own work since.
    pub discounted_ns: u64,
    /// The last call before this thread took the clock over, if `start` is that moment.
    pub inherited_at: Option<Token>,
    ns: [u64; PARTS],
    names: Vec<&'static str>,
}

/// A step that has ended.
#[derive(Debug, Clone)]
pub(crate) struct Lap {
    pub start_ns: u64,
    pub end_ns: u64,
    pub parts: Parts,
}

/// The time of a step, or of several.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Parts {
    pub total_ns: u64,
    pub forward_ns: u64,
    pub backward_ns: u64,
    pub named: Vec<(&'static str, u64)>,
}

impl StepClock {
    /// The part of a new node, below one of the part `outer`.
    pub fn part_of(&mut self, label: &'static Label, outer: Part) -> Part {
        match label.role {
            Role::Layer if label.backward => Part::BACKWARD,
            Role::Layer => Part::FORWARD,
            Role::Scope if outer != Part::FORWARD && outer != Part::BACKWARD => self.named(&label.name),
            Role::Op if outer == Part::UNATTRIBUTED => self.named(&label.name),
            _ => outer,
        }
    }

    fn named(&mut self, name: &'static str) -> Part {
        let is_full = Part::FIRST_NAMED + self.names.len() + 1 >= PARTS;
        let name = if is_full && !self.names.contains(&name) { OTHER } else { name };
        let position = self.names.iter().position(|&known| known == name).unwrap_or_else(|| {
            self.names.push(name);
            self.names.len() - 1
        });
        Part((Part::FIRST_NAMED + position) as u8)
    }

    #[inline(always)]
    pub fn add(&mut self, part: Part, self_ns: u64) {
        let ns = &mut self.ns[usize::from(part.0) % PARTS];
        *ns = ns.wrapping_add(self_ns);
    }

    pub fn is_idle(&self) -> bool {
        self.ns[1..].iter().all(|&ns| ns == 0)
    }

    pub fn restart(&mut self, start: Option<u64>) {
        (self.start, self.discounted_ns, self.ns) = (start, 0, [0; PARTS]);
        self.inherited_at = None;
    }

    /// Ends the step.
    pub fn lap(&mut self, now: u64) -> Option<Lap> {
        let lap = self.start.map(|start| {
            let total_ns = now.saturating_sub(start).saturating_sub(self.discounted_ns);
            // A call that began in an earlier step brings all its time to this one.
            let mut left = total_ns;
            let mut take = |ns: u64| {
                let taken = ns.min(left);
                left -= taken;
                taken
            };
            let [forward_ns, backward_ns] =
                [Part::FORWARD, Part::BACKWARD].map(|part| take(self.ns[usize::from(part.0)]));
            let named =
                self.names.iter().zip(&self.ns[Part::FIRST_NAMED..]).map(|(&name, &ns)| (name, take(ns)));
            let named = named.filter(|&(_, ns)| ns > 0).collect();
            Lap { start_ns: start, end_ns: now, parts: Parts { total_ns, forward_ns, backward_ns, named } }
        });
        self.restart(Some(now));
        lap
    }
}

impl Parts {
    pub fn merge(&mut self, other: &Self) {
        self.total_ns = self.total_ns.saturating_add(other.total_ns);
        self.forward_ns = self.forward_ns.saturating_add(other.forward_ns);
        self.backward_ns = self.backward_ns.saturating_add(other.backward_ns);
        for &(name, ns) in &other.named {
            match self.named.iter_mut().find(|(known, _)| *known == name) {
                Some((_, sum)) => *sum = sum.saturating_add(ns),
                None => self.named.push((name, ns)),
            }
        }
    }
}
