//! Sketches what goes into and comes out of the first calls, in time that belongs to no row.
//!
//! A pass is one call of a layer that has none above it but helpers. The process counts each layer's passes, and
//! the calls in a pass are sketched if the call around them is.

use super::List;
use super::devices::Devices;
use super::frame::{Flags, Frame, Token};
use super::nodes::NodeId;
use super::stack::Stack;
use crate::fork::PerProcess;
use crate::inside::shielded;
use crate::stamp::Stamp;
use crate::tally::{PassId, Sketched};
use crate::training::{Cause, Gap};
use crate::tree::{Place, Role};
use profiler_model::hash::{FastMap, WordHasher};
use profiler_model::profile::SketchedTensor;
use profiler_model::sketch::{CALLS_A_PASS, OPS_A_CALL, PASSES, TENSORS_A_CALL};
use profiler_model::tensor::Purpose;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

static COUNTS: PerProcess<Mutex<FastMap<u64, u32>>> = PerProcess::new(|_| Mutex::default());
static ROUND: AtomicU64 = AtomicU64::new(0);
static OUTERMOST_CALLS: AtomicU64 = AtomicU64::new(0);

/// Whose arguments are being listed.
#[derive(Clone, Copy)]
pub(super) enum Listed {
    /// One of a call whose node is not known yet.
    Operand,
    /// All of a call that is about to begin.
    Call(NodeId),
    /// All of the top frame's, in place of what its site saw.
    OpenCall,
}

#[derive(Default)]
pub(super) struct Sketches {
    round: u64,
    /// The arguments of calls that have not begun, each with the position of its words.
    operands: Vec<(u32, SketchedTensor)>,
    /// The innermost last.
    open: Vec<Open>,
    /// By the pass and the layer.
    calls: FastMap<u64, u32>,
    /// Its high half is the outermost call's own, so that two threads' calls do not seem to nest.
    order: u64,
}

struct Open {
    token: Token,
    ops: u32,
    call: Sketched,
}

/// Lets the next passes be sketched as the first, for a report that begins now.
pub(crate) fn restart_sketches() {
    let mut counts = counts();
    if !counts.is_empty() {
        counts.clear();
        ROUND.fetch_add(1, Relaxed);
        Stamp::invalidate();
    }
}

fn counts() -> MutexGuard<'static, FastMap<u64, u32>> {
    COUNTS.get().lock().unwrap_or_else(PoisonError::into_inner)
}

/// What the passes at `place` are counted under. `None` if its calls begin none.
fn pass_key(place: &Place) -> Option<u64> {
    let is_first = place.parent.as_ref().is_some_and(|parent| !parent.is_in_pass);
    let entry = if place.label.has_main_entry() { "" } else { place.label.entry };
    (is_first && place.role() == Role::Layer && is_wanted(place))
        .then(|| WordHasher::of((place.row_name(), entry)))
}

fn is_wanted(place: &Place) -> bool {
    place.role().is_call() && !place.is_backward() && !place.label.is_surplus()
}

/// Runs `read`, which fetches values from devices if sketches are wanted.
pub(super) fn apart_from_devices<T>(
    stack: &mut Stack,
    devices: &mut Devices,
    read: impl FnOnce(&mut Stack) -> T,
) -> T {
    if stack.settings().values { devices.paused(stack, read) } else { read(stack) }
}

impl Sketches {
    /// Follows a change of the settings.
    pub fn follow(&mut self, stack: &mut Stack) {
        if std::mem::replace(&mut self.round, ROUND.load(Relaxed)) != self.round {
            *stack.tensors.sketches = Default::default();
        }
        stack.tensors.sketches.wants_weights = stack.settings().values;
    }

    /// Forgets those whose words began at `start` or later.
    pub fn forget_operands(&mut self, start: u32) {
        self.operands.retain(|&(at, _)| at < start);
    }

    /// The innermost open call, leaving out `skipped` frames, if it is being sketched.
    fn innermost(&mut self, stack: &Stack, skipped: usize) -> Option<&mut Open> {
        let is_call = |(_, frame): &(_, &Frame)| !frame.flags.any(Flags::TRANSPARENT.and(Flags::REGION));
        let (_, frame) = stack.job().skip(skipped).find(is_call)?;
        self.open.iter_mut().rev().find(|open| open.token == frame.token)
    }

    /// `list` has just written words from `start` on.
    pub fn read_inputs(
        &mut self,
        stack: &mut Stack,
        devices: &mut Devices,
        listed: Listed,
        start: u32,
        list: List<'_>,
    ) {
        self.forget_operands(start);
        let key = if let Listed::Call(node) = listed { pass_key(stack.nodes.place(node)) } else { None };
        let is_sketched = match key {
            Some(key) => counts().get(&key).is_none_or(|&count| count < PASSES),
            None => self.innermost(stack, 0).is_some(),
        };
        if is_sketched {
            let inputs = read(stack, devices, list);
            match (listed, self.innermost(stack, 0)) {
                (Listed::OpenCall, Some(open)) => open.call.inputs = inputs,
                _ => self.operands.extend(inputs.into_iter().map(|input| (start, input))),
            }
        }
    }

    /// Hears that the top frame has begun.
    pub fn enter(&mut self, stack: &Stack) {
        let (top, place) = (stack.top(), stack.place());
        if !stack.settings().values || top.flags.any(Flags::UNTIMED.and(Flags::REGION)) {
            return;
        }
        let first = self.operands.partition_point(|&(at, _)| at < top.words_start);
        let inputs = self.operands.split_off(first);
        let Some(pass) = self.pass_of(stack, place) else { return };
        self.order += 1;
        let inputs = inputs.into_iter().take(TENSORS_A_CALL).map(|(_, input)| input).collect();
        let call =
            Sketched { place: place.clone(), pass, began: self.order, ended: 0, inputs, outputs: Vec::new() };
        self.open.push(Open { token: top.token, ops: 0, call });
    }

    /// Counts the call that has begun at `place`. `None` if it is not to be sketched.
    fn pass_of(&mut self, stack: &Stack, place: &Arc<Place>) -> Option<PassId> {
        if let Some(key) = pass_key(place) {
            let mut counts = counts();
            let count = counts.entry(key).or_default();
            let number = Some(*count).filter(|&count| count < PASSES)?;
            *count += 1;
            if self.innermost(stack, 1).is_none() {
                self.order = OUTERMOST_CALLS.fetch_add(1, Relaxed) << 32;
            }
            let serial = self.order + 1;
            return Some(PassId { root: place.clone(), key, round: ROUND.load(Relaxed), number, serial });
        }
        let outer = self.innermost(stack, 1).filter(|_| is_wanted(place))?;
        let pass = outer.call.pass.clone();
        let is_sketched = if place.role() == Role::Op {
            outer.ops = outer.ops.saturating_add(1);
            pass.number == 0 && outer.ops <= OPS_A_CALL
        } else {
            let calls = self.calls.entry(WordHasher::of((pass.serial, place.row_name()))).or_default();
            *calls = calls.saturating_add(1);
            *calls <= CALLS_A_PASS
        };
        is_sketched.then_some(pass)
    }

    pub fn read_outputs(
        &mut self,
        stack: &mut Stack,
        devices: &mut Devices,
        token: Token,
        outputs: List<'_>,
    ) {
        if let Some(open) = self.open.iter_mut().rev().find(|open| open.token == token) {
            open.call.outputs = read(stack, devices, outputs);
        }
    }

    /// Hears of a call that has left the stack.
    pub fn leave(&mut self, stack: &mut Stack, frame: &Frame) {
        let Some(position) = self.open.iter().rposition(|open| open.token == frame.token) else { return };
        let mut call = self.open.remove(position).call;
        self.order += 1;
        call.ended = self.order;
        // It may have been moved, as a decode pass is.
        call.place = stack.nodes.place(frame.node).clone();
        let found = &mut stack.tensors.sketches;
        let (library, accelerator) = (found.library, found.accelerator);
        if call.began == call.pass.serial && std::mem::take(&mut found.has_lazy) {
            // Each layer is then described anew, with the weights that it now has.
            Stamp::invalidate();
        }
        if std::mem::take(&mut found.has_unread) {
            let path = call.place.layer_path().cloned().unwrap_or_default();
            stack.report_gap(Gap { cause: Cause::Unsketched, path, op: None });
        }
        if self.open.is_empty() {
            self.calls.clear();
        }
        stack.write(|buffer| buffer.sketches.add(call, library, accelerator));
    }
}

fn read(stack: &mut Stack, devices: &mut Devices, list: List<'_>) -> Vec<SketchedTensor> {
    devices.read_values(stack, |stack| {
        let tensors = &mut stack.tensors;
        let end = tensors.words.end();
        tensors.set_purpose(Purpose::Sketches);
        shielded(|| list(tensors));
        tensors.set_purpose(Purpose::Signature);
        // A formula or a setting is written whatever the purpose.
        tensors.words.truncate(end);
        std::mem::take(&mut tensors.sketches.tensors)
    })
}
