//! Follows the outermost calls of a thread for the pattern of generation: a pass over a prompt, then one for each token.
//!
//! A row is a sum, so a decode pass must get places of its own as it begins. That is a guess, and costs only those
//! places if it is wrong: `build` decides whether the passes were generation.
//!
//! The part sleeps until a new signature has tokens or attention. From then on it hears the outermost calls, and the
//! calls in a pass until it knows that pass's positions and keys.

mod requests;

use super::frame::{Flags, Frame, Token};
use super::nodes::NodeId;
use super::stack::Stack;
use crate::tally::Requests;
use crate::tree::{Key, Label, Place, PlaceId, Role};
use profiler_model::hash::{FastMap, WordHasher, mix};
use profiler_model::sequence::Sequences;
use profiler_model::signature::Packed;
use profiler_model::work::Formula;
use requests::{Decoder, Moment, Stage, Unit};

const MOST_DECODERS: usize = 8;
const MOST_IGNORED: usize = 4096;
/// An encoder is among so many of the passes before its decoder's.
const MOST_RECENT: usize = 8;
/// What a decode pass adds to its key.
const DECODE_SALT: u64 = 0xd3c0_de5a_17ed_0001;

#[derive(Default)]
pub(super) struct Generation {
    is_awake: bool,
    was_listening: bool,
    open: Option<Open>,
    /// The latest call that had begun when a decoder's pass last ended. Frames up to it hold several passes.
    last_of_pass: Token,
    decoders: Vec<Decoder>,
    /// The layers that have shown neither tokens nor attention.
    ignored: FastMap<u64, ()>,
    /// The passes since a decoder's last, each with the mark of its result.
    recent: Vec<(Unit, u64)>,
}

/// The outermost call that is under way.
#[derive(Default)]
struct Open {
    token: Token,
    is_layer: bool,
    unit: Unit,
    stage: Stage,
    encoder: Option<Unit>,
    wants_positions: bool,
    wants_keys: bool,
    goes_by_joins: bool,
}

/// A call that has left the stack.
pub(super) struct Ended {
    pub node: NodeId,
    pub words_start: usize,
    pub start: u64,
    pub end: u64,
}

/// Whether calls at `place` are outermost ones. Helpers do not count, since one may hold a whole request.
fn is_outermost(place: &Place) -> bool {
    let is_first =
        place.parent.as_ref().is_some_and(|parent| !parent.is_in_pass && parent.role() != Role::Op);
    is_first
        && !place.is_backward()
        && (place.role() == Role::Op || (place.role() == Role::Layer && place.is_in_pass))
}

impl Generation {
    pub fn is_listening(&self) -> bool {
        self.is_awake && self.open.as_ref().is_none_or(|open| open.wants_positions || open.wants_keys)
    }

    /// Whether it has begun or ceased to listen since this was last asked.
    pub fn has_changed_its_mind(&mut self) -> bool {
        let is_listening = self.is_listening();
        std::mem::replace(&mut self.was_listening, is_listening) != is_listening
    }

    /// For when calls have gone unseen, or the next are another thread's.
    pub fn forget_requests(&mut self) {
        *self = Self { is_awake: self.is_awake, was_listening: self.was_listening, ..Self::default() };
    }

    /// A pass that awaits may end on another thread, or never.
    pub fn forget_suspended(&mut self, stack: &Stack) {
        self.open.take_if(|open| stack.position_of(open.token).is_none());
    }

    /// Hears that the top frame has begun, or that its callee has listed the arguments.
    pub fn enter(&mut self, stack: &mut Stack) {
        let top = *stack.top();
        if !self.is_listening() || top.flags.any(Flags::UNTIMED.and(Flags::REGION)) {
            return;
        }
        let position = stack.frames.len() - 1;
        let is_known = self.open.as_ref().is_some_and(|open| stack.position_of(open.token).is_some());
        if !is_known {
            self.open = is_outermost(stack.place()).then(|| self.begin(stack, position));
            let Some(who) = self.open.as_ref().map(|open| open.unit.who) else { return };
            if self.decoders.iter().any(|decoder| decoder.expects(who)) {
                self.place_in(stack, true);
            }
        }
        let words = stack.tensors.words.since(top.words_start as usize);
        if let Some(stage) = self.read_positions(words, top.flags.any(Flags::LAYER)) {
            self.place_in(stack, stage != Stage::Prompt);
        }
    }

    /// Hears of a call that it has heard begin, or whose signature is new.
    pub fn leave(&mut self, stack: &mut Stack, call: &Ended) {
        let is_open_one = self.open.as_ref().is_some_and(|open| open.token == stack.last_closed);
        if !is_open_one && self.is_awake && !self.is_listening() {
            return;
        }
        let place = stack.nodes.place(call.node);
        let (role, is_unit, is_in_pass) = (place.role(), is_outermost(place), place.is_in_pass);
        if !role.is_call() || place.is_backward() {
            return;
        }
        if !self.is_awake {
            let words = stack.tensors.words.since(call.words_start);
            self.is_awake =
                is_in_pass && (tokens_in(words, role == Role::Layer).is_some() || words.keys().is_some());
            if self.is_awake && !is_unit {
                self.adopt(stack);
            }
        }
        let words = stack.tensors.words.since(call.words_start);
        if is_unit && !is_open_one {
            let place = stack.nodes.place(call.node);
            self.open =
                Some(self.open_at(place, stack.last_closed, who_is(place, None), moment(stack, call.start)));
        }
        self.read_positions(words, role == Role::Layer);
        if let Some(open) = self.open.as_mut().filter(|open| open.wants_keys) {
            open.unit.keys = words.keys().or_else(|| words.joined_length().filter(|_| open.goes_by_joins));
            open.wants_keys = open.unit.keys.is_none();
            open.wants_positions &= open.wants_keys;
        }
        if let Some(mut open) = self.open.take_if(|_| is_unit || is_open_one) {
            open.unit.place = stack.nodes.place(call.node).id;
            open.unit.end = moment(stack, call.end);
            open.unit.width = words.width().unwrap_or(0);
            if !words.failed() {
                self.end(stack, open, words);
            }
        }
    }

    /// Takes up the pass that was under way when the part woke.
    fn adopt(&mut self, stack: &mut Stack) {
        let first = stack.job().filter(|(_, frame)| is_outermost(stack.nodes.place(frame.node))).last();
        let Some((first, _)) = first else { return };
        self.open = Some(self.begin(stack, first));
        stack.frames[first].flags.set(Flags::OBSERVED);
        for frame in stack.frames[first..].iter().filter(|frame| !frame.flags.any(Flags::REGION)) {
            let words = stack.tensors.words.since(frame.words_start as usize).0;
            let own =
                words.get(..frame.words_end.saturating_sub(frame.words_start) as usize).unwrap_or_default();
            self.read_positions(Packed(own), frame.flags.any(Flags::LAYER));
        }
    }

    fn begin(&self, stack: &Stack, position: usize) -> Open {
        let frame = &stack.frames[position];
        let place = stack.nodes.place(frame.node);
        self.open_at(place, frame.token, who_is(place, Some(frame)), moment(stack, frame.start))
    }

    fn open_at(&self, place: &Place, token: Token, who: u64, start: Moment) -> Open {
        let is_layer = place.role() == Role::Layer;
        let may_decode = is_layer && !self.ignored.contains_key(&who);
        let unit = Unit { who, start, ..Unit::default() };
        Open { token, is_layer, unit, wants_positions: may_decode, wants_keys: may_decode, ..Open::default() }
    }

    /// Takes the open pass's positions from a call, if that is the first to show some. Gives a known decoder's guess.
    fn read_positions(&mut self, words: Packed<'_>, is_layer: bool) -> Option<Stage> {
        let open = self.open.as_mut().filter(|open| open.wants_positions)?;
        let sequences = tokens_in(words, is_layer).or_else(|| words.features().filter(|_| is_layer))?;
        open.unit.sequences = Some(sequences);
        open.wants_positions = false;
        let is_read = |&&(unit, output): &&(Unit, u64)| {
            unit.who != open.unit.who && words.marks_beside(sequences).any(|input| input == output)
        };
        open.encoder = self.recent.iter().rev().find(is_read).map(|&(unit, _)| unit);
        let decoder = self.decoders.iter().find(|decoder| decoder.who == open.unit.who)?;
        open.stage = decoder.guess(sequences.positions, open.encoder.is_some());
        open.wants_keys &= decoder.wants_keys(open.stage);
        open.goes_by_joins = open.stage == Stage::Token && !decoder.shows_attention;
        Some(open.stage)
    }

    fn end(&mut self, stack: &Stack, Open { unit, stage, encoder, is_layer, .. }: Open, words: Packed<'_>) {
        let write = |place: PlaceId, change: &dyn Fn(&mut Requests)| {
            stack.write(|buffer| change(buffer.generations.0.entry(place).or_default()));
        };
        let is_known = self.decoders.iter().any(|decoder| decoder.who == unit.who);
        let may_decode = unit.sequences.is_some_and(|sequences| sequences.are_tokens || unit.keys.is_some());
        if may_decode && !is_known {
            if self.decoders.len() == MOST_DECODERS {
                self.decoders.remove(0);
            }
            self.decoders.push(Decoder::new(unit.who));
        } else if is_layer && !is_known && self.is_awake && self.ignored.len() < MOST_IGNORED {
            self.ignored.insert(unit.who, ());
        }
        for decoder in &mut self.decoders {
            if decoder.who == unit.who {
                decoder.pass(unit, stage, encoder, &write);
            } else {
                decoder.other(unit, &write);
            }
        }
        if may_decode || is_known {
            self.last_of_pass = stack.last_token;
        }
        // An encoder's output may serve several requests, and only the first has waited for it.
        self.recent.retain(|(earlier, _)| {
            earlier.who != unit.who && Some(earlier.who) != encoder.map(|encoder| encoder.who)
        });
        if let Some(output) = words.output_mark().filter(|_| is_layer) {
            if self.recent.len() == MOST_RECENT {
                self.recent.remove(0);
            }
            self.recent.push((unit, output));
        }
    }

    /// Moves the open calls to the places of a decode pass, or back. The helpers around them move too, unless they
    /// began before the last pass ended.
    fn place_in(&self, stack: &mut Stack, is_decode: bool) {
        let marked = stack.place().ancestry().find(|place| place.label.is_decode).map(|place| place.id);
        let is_new_call = |(_, frame): &(usize, &Frame)| {
            !frame.flags.any(Flags::REGION.and(Flags::UNTIMED))
                && frame.token.0 > self.last_of_pass.0
                && !stack.nodes.label(frame.node).is_surplus()
        };
        let moved = match marked {
            Some(marked) => (!is_decode).then_some(marked),
            None if is_decode => {
                stack.job().filter(is_new_call).last().map(|(_, frame)| stack.nodes.place(frame.node).id)
            }
            None => None,
        };
        if let Some(moved) = moved {
            stack.move_frames(&|place| {
                let key = Key { detail: place.key.detail ^ DECODE_SALT, ..place.key };
                (place.id == moved).then(|| (key, Label { is_decode, ..place.label.clone() }))
            });
        }
    }
}

/// Other operations on ids make positions and masks.
fn tokens_in(words: Packed<'_>, is_layer: bool) -> Option<Sequences> {
    words.tokens().filter(|_| is_layer || (words.formula() == Some(Formula::Copy) && words.width().is_some()))
}

/// A program may call one layer from one line for the prompt and from another for the tokens.
fn who_is(place: &Place, frame: Option<&Frame>) -> u64 {
    let is_child = place.role() == Role::Layer && !place.label.method.is_empty();
    match frame.filter(|frame| is_child && frame.identity.type_key != 0) {
        Some(frame) => mix(frame.identity.type_key, frame.identity.address as u64),
        None => WordHasher::of(&*place.label.name),
    }
}

fn moment(stack: &Stack, ns: u64) -> Moment {
    ns.wrapping_sub(stack.apart_ns) as Moment
}
