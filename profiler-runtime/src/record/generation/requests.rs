//! One model's passes on one thread, sorted into requests by their shapes.

use crate::tally::{Duty, Requests};
use crate::tree::PlaceId;
use profiler_model::hash::FastMap;
use profiler_model::histogram::{self, bucket_of};
use profiler_model::rules::{highest, sum};
use profiler_model::sequence::Sequences;

/// Nothing says when a request is over, so the latest are kept.
const MOST_REQUESTS: usize = 32;
/// Bounds what is kept of the calls between two passes.
const MOST_BESIDE: usize = 4096;
/// After so many passes that nothing has continued, their keys are no longer read.
const PATIENCE: u32 = 16;
/// A prefix that has grown so often and then stops has reached the model's window.
const RISES_BEFORE_WINDOW: u64 = 3;

/// On a clock that stands while the profiler works.
pub(super) type Moment = i64;

fn between(earlier: Moment, later: Moment) -> u64 {
    later.saturating_sub(earlier).max(0) as u64
}

/// What a pass is to a request.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Stage {
    #[default]
    Prompt,
    /// It is given the last token.
    Token,
    /// It is given all the tokens so far.
    Prefix,
}

/// An outermost call that has ended: a pass, or an operation outside every pass.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Unit {
    /// Stands for the layer or the operation, wherever it is called.
    pub who: u64,
    pub place: PlaceId,
    pub start: Moment,
    pub end: Moment,
    pub sequences: Option<Sequences>,
    /// What its first attention met.
    pub keys: Option<u64>,
    pub width: u64,
}

#[derive(Clone, Copy, Default)]
struct Request {
    start: Moment,
    /// When its latest token was ready, and the model's `busy_ns` then.
    ready: Moment,
    busy_ns: u64,
    /// The start of the first decode pass, if that came straight after the prompt.
    first_token: Option<Moment>,
    /// 0 for a request that has begun elsewhere.
    prompt_passes: u64,
    prompt_tokens: u64,
    prompt_place: PlaceId,
    encoder: Option<Unit>,
    first_batch: u64,
    has_prompt: bool,
    decode_passes: u64,
    /// Of its latest pass.
    stage: Stage,
    positions: u64,
    keys: u64,
    /// Those were read, and not only expected.
    has_shown_keys: bool,
    context: u64,
    has_reached_window: bool,
}

#[derive(Default)]
pub(super) struct Decoder {
    pub who: u64,
    /// The one that ran last comes last.
    requests: Vec<Request>,
    /// The latest decode pass, until the head after it has given the logits.
    pending: Option<Unit>,
    /// The call with the widest result since the latest pass began, and what that was for the pass before.
    widest: Unit,
    head: u64,
    /// The calls since the latest token, and all that have come between two passes of a request.
    beside: Vec<(u64, PlaceId)>,
    followers: FastMap<u64, ()>,
    busy_ns: u64,
    prompts_in_a_row: u32,
    keys_grew: bool,
    shows_no_keys: bool,
    /// A prompt has shown its keys. Otherwise only a join to the cache tells them.
    pub shows_attention: bool,
    /// What looked like its encoder runs for each token, as a rotary table may.
    has_no_encoder: bool,
}

/// Adds to the sums of the decode passes at a place.
pub(super) type Write<'a> = &'a dyn Fn(PlaceId, &dyn Fn(&mut Requests));

impl Decoder {
    pub fn new(who: u64) -> Self {
        Self { who, ..Self::default() }
    }

    /// Whether a call of `who` that begins now is likely to be part of a decode pass.
    pub fn expects(&self, who: u64) -> bool {
        self.requests.last().is_some_and(|last| last.stage != Stage::Prompt)
            && (who == self.who || self.followers.contains_key(&who))
    }

    pub fn wants_keys(&self, stage: Stage) -> bool {
        !self.shows_no_keys && (stage != Stage::Prompt || self.prompts_in_a_row < PATIENCE)
    }

    /// What a pass is, as far as its start tells.
    pub fn guess(&self, positions: u64, follows_encoder: bool) -> Stage {
        let Some(last) = self.requests.last() else { return Stage::Prompt };
        let is_longer = positions == last.positions + 1 && !last.has_reached_window;
        let is_at_window = positions == last.positions && last.decode_passes >= RISES_BEFORE_WINDOW;
        match positions {
            1 if last.stage == Stage::Prefix || (follows_encoder && !self.has_no_encoder) => Stage::Prompt,
            1 => Stage::Token,
            _ if last.stage != Stage::Token && (is_longer || is_at_window) => Stage::Prefix,
            _ => Stage::Prompt,
        }
    }

    /// Takes in one of its own passes, which was guessed to be of `stage`.
    pub fn pass(&mut self, pass: Unit, stage: Stage, encoder: Option<Unit>, write: Write<'_>) {
        let Some(Sequences { positions, .. }) = pass.sequences else { return };
        self.finish_token(self.widest.end, write);
        let continued = self.continued_by(positions, pass.keys, stage);
        let is_token = positions == 1 && (continued.is_some() || (pass.keys > Some(1) && encoder.is_none()));
        if is_token || stage == Stage::Prefix {
            self.has_no_encoder |= is_token && encoder.is_some();
            self.decode(pass, if is_token { Stage::Token } else { Stage::Prefix }, continued);
        } else {
            self.read_prompt(pass, encoder, continued);
        }
        self.busy_ns += between(pass.start, pass.end);
        self.widest = pass;
        if self.head == self.who {
            self.finish_token(pass.end, write);
        }
    }

    /// Takes in any other call.
    pub fn other(&mut self, unit: Unit, write: Write<'_>) {
        if self.beside.len() < MOST_BESIDE {
            self.beside.push((unit.who, unit.place));
        }
        if unit.width > self.widest.width {
            self.widest = unit;
        }
        if unit.who == self.head {
            self.finish_token(unit.end, write);
        }
    }

    /// The request whose cache or prefix a pass goes on from.
    fn continued_by(&self, positions: u64, keys: Option<u64>, stage: Stage) -> Option<usize> {
        let last = self.requests.len().checked_sub(1)?;
        match keys {
            _ if stage == Stage::Prefix => Some(last),
            None => (stage == Stage::Token).then_some(last),
            Some(keys) if keys <= positions => None,
            Some(keys) => {
                let grown = self.requests.iter().rposition(|request| request.keys + positions == keys);
                // A window, and a cache that is read whole, have as many keys each time.
                let latest = &self.requests[last];
                let may_be_latest =
                    stage == Stage::Token && (latest.keys == keys || latest.decode_passes == 0);
                grown.filter(|&grown| grown == last || latest.keys != keys).or(may_be_latest.then_some(last))
            }
        }
    }

    fn read_prompt(&mut self, pass: Unit, encoder: Option<Unit>, continued: Option<usize>) {
        let Some(Sequences { batch, positions, .. }) = pass.sequences else { return };
        if let Some(last) = self.requests.last_mut().filter(|last| last.stage == Stage::Prompt) {
            // Its head has run, and what came later may be anything.
            last.ready = if self.widest.who == self.head { self.widest.end } else { last.ready };
        }
        let earlier = continued.map(|position| self.requests[position]);
        let chunk = continued.filter(|&position| self.requests[position].decode_passes == 0);
        let mut request = match chunk {
            Some(position) => self.requests.remove(position),
            None => {
                self.beside.clear();
                self.prompts_in_a_row = self.prompts_in_a_row.saturating_add(1);
                Request { start: encoder.unwrap_or(pass).start, encoder, ..Request::default() }
            }
        };
        self.shows_attention |= pass.keys.is_some();
        request.prompt_passes += 1;
        request.prompt_tokens += batch * positions;
        request.prompt_place = pass.place;
        request.first_batch = batch;
        request.has_prompt |= positions > 1 || encoder.is_some();
        request.ready = pass.end;
        request.busy_ns = self.busy_ns + between(pass.start, pass.end);
        request.positions = positions;
        request.keys = pass.keys.unwrap_or(positions);
        request.has_shown_keys = pass.keys.is_some();
        request.context = earlier.map_or(0, |earlier| earlier.context) + positions;
        self.keep(request);
    }

    fn decode(&mut self, pass: Unit, stage: Stage, continued: Option<usize>) {
        let Some(Sequences { positions, .. }) = pass.sequences else { return };
        let is_straight_after = continued.is_some_and(|position| position + 1 == self.requests.len());
        let mut request = continued.map_or_else(
            || Request {
                ready: pass.start,
                busy_ns: self.busy_ns,
                context: pass.keys.unwrap_or(1) - 1,
                ..Request::default()
            },
            |position| self.requests.remove(position),
        );
        if is_straight_after {
            self.head = self.widest.who;
            if request.decode_passes == 0 {
                request.first_token = Some(pass.start);
                request.ready = self.widest.end;
            }
            if self.followers.len() < MOST_BESIDE {
                self.followers.extend(self.beside.iter().map(|&(who, _)| (who, ())));
            }
        } else if self.head == 0 {
            self.head = self.who;
        }
        let keys = pass.keys.unwrap_or(request.keys + 1);
        self.keys_grew |=
            stage == Stage::Token && request.has_shown_keys && pass.keys == Some(request.keys + 1);
        self.shows_no_keys |= pass.keys.is_none();
        self.prompts_in_a_row = 0;
        request.has_reached_window = stage == Stage::Prefix && positions == request.positions;
        request.context = if stage == Stage::Prefix { positions } else { request.context + 1 };
        request.decode_passes += 1;
        request.stage = stage;
        request.positions = positions;
        request.keys = keys;
        request.has_shown_keys = pass.keys.is_some();
        self.keep(request);
        self.pending = Some(pass);
    }

    fn keep(&mut self, request: Request) {
        if self.requests.len() == MOST_REQUESTS {
            self.requests.remove(0);
        }
        self.requests.push(request);
    }

    /// Adds the pending token to the sums, and with a request's second token also its first.
    fn finish_token(&mut self, ready: Moment, write: Write<'_>) {
        let Some((pass, &request)) = self.pending.take().zip(self.requests.last()) else { return };
        let batch = pass.sequences.map_or(1, |sequences| sequences.batch);
        let ns = between(request.ready, ready);
        let waiting_ns = (self.busy_ns - request.busy_ns).saturating_sub(between(pass.start, pass.end));
        write(pass.place, &|sums| {
            if request.decode_passes == 1 && request.prompt_passes > 0 {
                request.add_prompt_to(sums);
            }
            sums.add_place(pass.place, Duty::Beside);
            self.beside.iter().for_each(|&(_, place)| sums.add_place(place, Duty::Beside));
            sums.add_width(pass.width);
            sums.add_width(self.widest.width);
            sums.batches.insert(batch, ());
            sums.between_tokens.add(pass.start as u64, ns);
            let bucket = bucket_of(request.context) as u64;
            histogram::add(&mut sums.passes_by_context, bucket, 1);
            histogram::add(&mut sums.ns_by_context, bucket, ns);
            sum(&mut sums.decode_tokens, batch);
            sum(&mut sums.prefix_passes, u64::from(request.stage == Stage::Prefix));
            sum(&mut sums.waiting_ns, waiting_ns);
            let held = batch.saturating_mul(if self.keys_grew {
                request.context.min(request.keys)
            } else {
                request.context
            });
            sum(&mut sums.held_tokens, held);
            highest(&mut sums.most_held_tokens, held);
            highest(&mut sums.longest_context, request.context);
            highest(&mut sums.most_passes_in_a_row, request.decode_passes);
            sums.keys_grew |= self.keys_grew;
            sums.had_prompt |= request.has_prompt;
        });
        self.beside.clear();
        if let Some(request) = self.requests.last_mut() {
            request.ready = ready;
            request.busy_ns = self.busy_ns;
        }
    }
}

impl Request {
    fn add_prompt_to(&self, sums: &mut Requests) {
        sums.first_token.add(self.start as u64, between(self.start, self.first_token.unwrap_or(self.ready)));
        sums.add_place(self.prompt_place, Duty::Prompt);
        let mut tokens = self.prompt_tokens;
        if let Some(encoder) = self.encoder {
            sums.add_place(encoder.place, Duty::Encoder);
            match encoder.sequences.filter(|sequences| sequences.are_tokens) {
                Some(prompt) => tokens = prompt.batch * prompt.positions,
                None => sums.prompt_is_signal = true,
            }
        }
        sum(&mut sums.prompt_tokens, tokens);
        sum(&mut sums.prompt_passes, self.prompt_passes);
        sum(&mut sums.first_tokens, self.first_batch);
    }
}
