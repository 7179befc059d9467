//! The calls that the attribute found in a body: child layers and tensor operations.
//!
//! A call's operands are written as they are evaluated, on top of the thread's words. It gets its frame
//! only after the last, so the calls among its operands are its siblings.

use super::Recorder;
use super::frame::{Flags, Frame, Token};
use super::nodes::NodeId;
use super::sketches::Listed;
use crate::inside::shielded;
use crate::site::{ChildSite, Claim, Identity, Indexes, Instance, OpSite, short_type_name};
use crate::stamp::Stamp;
use crate::tree::{Key, Label, Naming, PlaceId, Role};
use profiler_model::Tensors;

/// How many of the thread's latest words belong to a call that has not begun. Not their position, which
/// changes when a future moves.
// As wide as a token, so that a guard's state is returned in two registers.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Operands(u64);

/// The child that a call is of.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Target {
    /// The number holds only if the place still agrees, since an operand may have moved the future.
    node: NodeId,
    place: PlaceId,
    identity: Identity,
    flags: Flags,
    /// An annotated callee will read its own arguments.
    pub is_annotated: bool,
}

pub(super) fn child_key(site: &'static ChildSite, indexes: Indexes, backward: bool) -> Key {
    Key::new(site, indexes.bits() << 1 | u64::from(backward))
}

impl Recorder {
    #[inline(always)]
    pub fn write_operand(&mut self, operands: Operands, describe: impl Fn(&mut Tensors)) -> Operands {
        let start = self.list(Listed::Operand, describe);
        Operands(operands.0 + u64::from(self.stack.tensors.words.end() as u32 - start))
    }

    /// Forgets a call that will not begin.
    pub fn abandon(&mut self, operands: Operands) {
        let start = self.start_of(operands);
        self.stack.tensors.words.truncate(start as usize);
        self.sketches.forget_operands(start);
    }

    #[inline(always)]
    fn start_of(&self, operands: Operands) -> u32 {
        (self.stack.tensors.words.end() as u32)
            .saturating_sub(operands.0 as u32)
            .max(self.stack.top().words_end)
    }

    /// Begins a tensor operation.
    #[inline(always)]
    pub fn start_op(&mut self, site: &'static OpSite, operands: Operands) -> Token {
        let words_start = self.start_of(operands);
        if let Some(work) = site.work.filter(|_| self.stack.reads_shapes) {
            self.stack.tensors.words.push_work(work);
        }
        let flags = Flags::AT_SITE.and(Flags::CLAIMABLE).and(Flags::COUNTED.when(site.work.is_some()));
        match self.stack.predicted(Key::new(site, 0)) {
            Some(node) => self.open(Frame { node, flags, words_start, ..Frame::default() }),
            None => self.start_unpredicted_op(site, flags, words_start),
        }
    }

    #[inline(never)]
    fn start_unpredicted_op(&mut self, site: &'static OpSite, flags: Flags, words_start: u32) -> Token {
        let key = Key::new(site, 0);
        let node = match self.stack.warm_child(key) {
            Some(node) => node,
            None if self.settings().ops => {
                if let Some(floor) = self.stealing.floor_of_closure(&self.stack, site.caller) {
                    self.stack.push_stolen(floor, words_start);
                }
                let label = || Label {
                    line: (!site.caller.is_frameworks()).then(|| site.line()),
                    op: Some(site),
                    method: site.name,
                    ..Label::new(Role::Op, site.name)
                };
                let node = self.stack.child_of_top(key, &label);
                self.stack.warm(node);
                node
            }
            None => {
                self.stack.tensors.words.truncate(words_start as usize);
                return Token::NONE;
            }
        };
        self.open_cold(Frame { node, flags, words_start, ..Frame::default() })
    }

    /// Finds the child that a call is of, and writes its formula. `None` if the call is not recorded.
    #[inline(always)]
    pub fn aim(
        &mut self,
        site: &'static ChildSite,
        indexes: Indexes,
        instance: &Instance<'_>,
        operands: &mut Operands,
    ) -> Option<Target> {
        let work = instance.layer().and_then(|layer| shielded(|| layer.work()).flatten());
        let mark = work.map_or(0, |work| work.weight_id ^ (work.weight_bytes as u64).rotate_left(40));
        let key = child_key(site, indexes, site.backward);
        let (node, flags) = match self.stack.predicted_if(key, |node| node.has_weights(mark)) {
            Some(node) => (node, Flags::NONE),
            None => self.find_child(site, indexes, instance, work.map(|_| mark))?,
        };
        let hot = &self.stack.nodes.hot[node as usize];
        let identity = instance.identity;
        let is_annotated = hot.callee.site != 0 && hot.callee.detail == identity.type_key;
        let work = work.and_then(|work| work.in_method(site.method)).filter(|_| !is_annotated);
        let flags = flags.and(Flags::COUNTED.when(work.is_some()));
        let target = Target { node, place: hot.id, identity, flags, is_annotated };
        if let Some(work) = work {
            *operands = self.write_operand(*operands, |tensors| tensors.words.push_work(work));
        }
        Some(target)
    }

    /// `mark` stands for the weights of a layer that has a formula.
    #[inline(never)]
    fn find_child(
        &mut self,
        site: &'static ChildSite,
        indexes: Indexes,
        instance: &Instance<'_>,
        mark: Option<u64>,
    ) -> Option<(NodeId, Flags)> {
        let key = child_key(site, indexes, site.backward);
        if !self.stealing.suspects_closure()
            && let Some(node) = self.stack.warm_child(key)
            && self.stack.nodes.hot[node as usize].has_weights(mark.unwrap_or(0))
        {
            return Some((node, Flags::NONE));
        }
        let floor = self.stealing.floor_of_closure(&self.stack, site.caller);
        if !self.settings().layers {
            return None;
        }
        if site.needs_formula && mark.is_none() {
            self.mention(site, indexes, instance);
            return None;
        }
        let node = self.child_node(site, indexes, site.backward, instance, floor);
        if let Some(mark) = mark.filter(|&mark| self.stack.is_unweighed(node, mark))
            && self.follow_weights(node, mark)
        {
            return self.find_child(site, indexes, instance, Some(mark));
        }
        let is_fresh = self.stack.is_undescribed(node, instance.identity);
        if is_fresh {
            self.describe_child(node, instance);
        }
        if !site.needs_formula && self.stack.nodes.label(node).naming != Naming::Variable {
            self.stack.warm(node);
        }
        Some((node, Flags::FRESH.when(is_fresh).and(Flags::STOLEN.when(floor.is_some()))))
    }

    /// `floor` is the frame that the call is a child of, if that is not the top one.
    pub(super) fn child_node(
        &mut self,
        site: &'static ChildSite,
        indexes: Indexes,
        backward: bool,
        instance: &Instance<'_>,
        floor: Option<usize>,
    ) -> NodeId {
        let key = child_key(site, indexes, backward);
        let parent = floor.map_or(self.stack.top().node, |floor| self.stack.frames[floor].node);
        let is_outside_layers = self.stack.nodes.place(parent).layer.is_none();
        // A method of any other name has only been mentioned.
        let is_helper = !site.needs_formula
            && !["forward", "backward"].iter().any(|pass| site.method.starts_with(pass))
            && !matches!(site.method, "apply" | "apply_t");
        let is_loading = is_helper && self.is_loading();
        let label = || {
            // PyTorch's `Sequential` has no name for its list.
            let path = indexes.fill(if site.caller.is_frameworks() { "{}" } else { site.path });
            let is_variable = site.is_variable || path.is_none() || is_outside_layers;
            let name = match path.as_deref().unwrap_or(site.fallback) {
                "" => instance.type_name().map_or("layer", short_type_name),
                name => name,
            };
            let naming = if is_variable { Naming::Variable } else { Naming::Fixed };
            Label {
                backward,
                naming,
                line: Some(site.line()),
                method: site.method,
                entry: site.method,
                is_helper,
                is_loading,
                ..Label::new(Role::Layer, name)
            }
        };
        if !is_outside_layers {
            return self.stack.child_of_top(key, &label);
        }
        // A closure on a worker thread: its function's row, as a root, is the best that is known.
        let caller = site.caller;
        let name = caller.root_name.get().map_or(caller.bare_name(), |name| name);
        let root =
            self.stack.child(parent, Key::new(caller, Key::STAND_IN), &|| Label::of_function(caller, name));
        self.stack.child(root, key, &label)
    }

    /// Begins a child's call.
    #[inline(always)]
    pub fn start_child(&mut self, target: &Target, operands: Operands) -> Token {
        let flags = target.flags.and(Flags::LAYER).and(Flags::AT_SITE).and(Flags::CLAIMABLE);
        let words_start = self.start_of(operands);
        let frame =
            Frame { node: target.node, flags, words_start, identity: target.identity, ..Frame::default() };
        let node = self.stack.nodes.hot.get(target.node as usize);
        if node.is_some_and(|node| node.id == target.place && node.open == 0) && !flags.any(Flags::STOLEN) {
            self.open(frame)
        } else {
            self.start_unusual_child(target.place, &{ frame })
        }
    }

    #[inline(never)]
    fn start_unusual_child(&mut self, place: PlaceId, frame: &Frame) -> Token {
        let Some(node) = self.stack.node_with(place) else {
            self.stack.tensors.words.truncate(frame.words_start as usize);
            return Token::NONE;
        };
        let mut frame = Frame { node, ..*frame };
        if frame.flags.any(Flags::STOLEN) {
            frame.flags.clear(Flags::STOLEN);
            self.stack.push_stolen(self.stack.outer_regions(), frame.words_start);
        }
        self.open_cold(frame)
    }

    /// Drops a child's call that only made a future. The future's function gets the row instead.
    pub fn defer_child(&mut self, token: Token, site: &'static ChildSite, indexes: Indexes) {
        let top = *self.stack.top();
        if top.token != token || !top.flags.any(Flags::CLAIMABLE) {
            return self.close_cold(token);
        }
        self.stack.top_mut().flags.set(Flags::TRANSPARENT);
        self.close_from(self.stack.frames.len() - 1);
        let facts = &mut self.stack.nodes.facts[top.node as usize];
        // The function is to describe the layer, as if the site had not.
        facts.described = Stamp::default();
        let is_trait_object = facts.claim != Claim::NoOther;
        self.stack.nodes.hot[top.node as usize].warm = Stamp::default();
        self.stack.add_mention(site, indexes, top.identity, is_trait_object);
    }
}
