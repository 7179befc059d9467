//! The start of an annotated function: a row of its own, or part of one that is open.

use super::frame::{Flags, Frame, Token};
use super::nodes::{Claim, NodeId};
use super::{Recorder, shielded};
use crate::control::Stamp;
use crate::expansion::{Given, Instance};
use crate::place::{Key, Label, Role, short_type_name};
use crate::site::FunctionSite;
use profiler_model::hash::WordHasher;

/// What became of a function's call.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Entered {
    pub token: Token,
    /// The frame is the call site's, which closes it.
    pub is_borrowed: bool,
    /// It is the row's first call in a report, and a good time to learn the function's types.
    pub is_fresh: bool,
}

impl Entered {
    fn own(token: Token) -> Self {
        Self { token, ..Self::default() }
    }
}

/// A call of an annotated function, whose arguments are the words from `inputs` on.
pub(super) struct Callee<'a> {
    pub site: &'static FunctionSite,
    pub instance: &'a Instance<'a>,
    pub given: Option<&'a Given<'a>>,
    inputs: usize,
    name_key: u64,
}

impl Callee<'_> {
    fn key(&self) -> Key {
        Key::new(self.site, self.instance.identity.type_key ^ self.name_key)
    }
}

impl Recorder {
    /// Opens a function that has no options to evaluate.
    #[inline(never)]
    pub fn enter(
        &mut self,
        site: &'static FunctionSite,
        instance: &Instance<'_>,
        inputs: usize,
        stamp: Stamp,
    ) -> Entered {
        let (identity, top) = (instance.identity, self.frames.len() - 1);
        let key = Key::new(site, identity.type_key);
        let frame = &mut self.frames[top];
        if frame.flags.any(Flags::CLAIMABLE) {
            let is_as_before = self.nodes[frame.node as usize].callee == key
                && frame.identity.address == identity.address
                && frame.words_start as usize == inputs;
            if is_as_before && !frame.flags.any(Flags::FRESH) {
                frame.flags.clear(Flags::CLAIMABLE);
                (frame.function, frame.identity) = (key.site, identity);
                return Entered::own(frame.token);
            }
        } else if let Some((id, node)) = self.predicted(key, stamp) {
            let (expected, flags, words_start) = (node.first, node.flags, inputs as u32);
            let frame = Frame {
                node: id,
                expected,
                flags,
                words_start,
                function: key.site,
                identity,
                ..Frame::default()
            };
            return Entered::own(self.push_started(frame));
        }
        self.enter_with(site, instance, inputs, None)
    }

    #[inline(never)]
    pub fn enter_with(
        &mut self,
        site: &'static FunctionSite,
        instance: &Instance<'_>,
        inputs: usize,
        given: Option<&Given<'_>>,
    ) -> Entered {
        let is_on = self.refresh() && if site.info.is_op { self.settings.ops } else { self.settings.layers };
        site.mark_as_run();
        if !is_on || !self.reads_shapes {
            self.tensors.words.truncate(inputs);
        }
        if !is_on {
            return Entered::default();
        }
        let callee = Callee { site, instance, given, inputs, name_key: self.evaluate_name(site, given) };
        let work = given.map(Given::work);
        let entered = self.claim(&callee).unwrap_or_else(|| self.open_function(&callee));
        if work.is_some() || site.info.is_async || site.info.name.is_some() {
            let position = self.frames.iter().rposition(|frame| !frame.flags.any(Flags::TRANSPARENT));
            let owner =
                self.innermost_layer().filter(|_| self.top().flags.any(Flags::TRANSPARENT)).or(position);
            let extra = self.extra_mut(owner.unwrap_or(0));
            extra.given.merge(work.unwrap_or_default());
            extra.name_key = if callee.name_key == 0 { extra.name_key } else { callee.name_key };
            extra.idle_ns = extra.idle_ns.or(site.info.is_async.then_some(0));
        }
        entered
    }

    /// Leaves what the `name` option gives in `scratch_name`, and returns its hash, or 0.
    fn evaluate_name(&mut self, site: &FunctionSite, given: Option<&Given<'_>>) -> u64 {
        let name = &mut self.scratch_name;
        name.clear();
        name.push_str(site.info.name.unwrap_or_default());
        if given.is_some_and(|given| shielded(|| given.write_name(name)) != Some(true)) {
            name.truncate(site.info.name.map_or(0, str::len));
        }
        if name.is_empty() { 0 } else { WordHasher::of(&**name) }
    }

    /// Takes over the frame that the call's site opened, so that the two are one row.
    fn claim(&mut self, callee: &Callee<'_>) -> Option<Entered> {
        let (top, site, identity) = (*self.top(), callee.site, callee.instance.identity);
        let label = self.label(top.node).filter(|_| top.flags.any(Flags::CLAIMABLE))?;
        let is_direct = label.method == site.bare_name();
        let is_callee = match label.role {
            Role::Op => site.info.is_op && is_direct,
            _ if site.info.is_op || site.info.backward != label.backward || identity.type_key == 0 => false,
            _ if identity.type_key == top.identity.type_key => true,
            _ => match self.facts[top.node as usize].claim {
                Claim::NoOther => false,
                Claim::SameAddress => identity.address == top.identity.address,
                Claim::Target(type_key) => identity.type_key == type_key,
                Claim::Any => true,
            },
        };
        if !is_callee && !label.is_other {
            return None;
        }
        let frame = self.top_mut();
        frame.flags.clear(Flags::CLAIMABLE);
        frame.identity = identity;
        // A helper of the method that was called ends before the frame does, and may be called again.
        if is_direct || label.method.starts_with("apply") {
            frame.function = callee.key().site;
        }
        if label.role == Role::Op {
            // The site's words have the formula, and the operands in the order that it expects.
            self.tensors.words.truncate(callee.inputs);
            return Some(Entered { token: top.token, is_borrowed: true, is_fresh: false });
        }
        self.tensors.words.remove(top.words_start as usize..callee.inputs);
        let is_fresh = top.flags.any(Flags::FRESH);
        if is_fresh {
            self.describe_callee(top.node, callee);
        }
        if is_direct && !label.is_other {
            self.nodes[top.node as usize].callee = Key::new(site, identity.type_key);
        }
        Some(Entered { token: top.token, is_borrowed: !is_direct, is_fresh })
    }

    fn open_function(&mut self, callee: &Callee<'_>) -> Entered {
        let (site, identity) = (callee.site, callee.instance.identity);
        let function = callee.key().site;
        let open = |recorder: &mut Self, node, flags| {
            let frame = Frame { function, identity, ..recorder.frame_for(node, flags, callee.inputs) };
            recorder.push_unpredicted(frame)
        };
        if let Some(node) = self.take_mention(callee) {
            let is_fresh = self.is_undescribed(node, identity);
            if is_fresh {
                self.describe_callee(node, callee);
            }
            return Entered { is_fresh, ..Entered::own(open(self, node, Flags::AT_SITE)) };
        }
        let caller = self.earlier_call_of(function);
        if let Some(node) =
            caller.filter(|&at| self.extra(at).name_key == callee.name_key).map(|at| self.frames[at].node)
        {
            return Entered::own(open(self, node, Flags::RECURSIVE));
        }
        let layer = self.innermost_layer().filter(|_| !site.info.is_op);
        let is_same_layer = layer.is_some_and(|at| {
            let is_renamed = callee.name_key != 0 && callee.name_key != self.extra(at).name_key;
            self.frames[at].identity.is_same(identity) && !is_renamed
        });
        let layer = layer.map(|at| self.frames[at]);
        if let Some(layer) = layer.filter(|_| is_same_layer) {
            if self.label(layer.node).is_some_and(|label| label.backward == site.info.backward) {
                return self.delegate(&layer, callee);
            }
            let key = Key { site: Key::SAME_LAYER, detail: function as u64 };
            let node = self.child_of_top(key, |_| Label::of_function(site, ""));
            return Entered::own(open(self, node, Flags::NONE));
        }
        let node = self.child_of_top(callee.key(), |recorder| recorder.label_of(callee));
        let is_fresh = self.is_undescribed(node, identity);
        if is_fresh && !site.info.is_op {
            self.describe_callee(node, callee);
        }
        // Whether such a call re-enters its row depends on the instance, so each must be checked.
        let is_same_type =
            layer.is_some_and(|layer| identity.type_key != 0 && layer.identity.type_key == identity.type_key);
        if !is_same_type && caller.is_none() {
            self.allow_fast_path(node);
        }
        Entered { is_fresh, ..Entered::own(open(self, node, Flags::NONE)) }
    }

    /// A method that another one of the same instance calls is part of that call.
    fn delegate(&mut self, layer: &Frame, callee: &Callee<'_>) -> Entered {
        self.tensors.words.truncate(callee.inputs);
        if callee.site.info.kind.is_some() || callee.given.is_some_and(Given::has_params) {
            self.amend_description(layer.node, callee);
        }
        let (function, words_start) = (callee.key().site, callee.inputs as u32);
        Entered::own(self.push_transparent(Frame { function, words_start, ..Frame::default() }))
    }

    pub(super) fn label_of(&self, callee: &Callee<'_>) -> Label {
        let name = match callee.instance.type_name() {
            _ if callee.name_key != 0 => &self.scratch_name,
            Some(type_name) => short_type_name(type_name),
            None => callee.site.bare_name(),
        };
        Label::of_function(callee.site, name)
    }

    /// The open call of `function` that this one recurses from. Recursion through a field nests.
    fn earlier_call_of(&self, function: usize) -> Option<usize> {
        let is_child =
            |frame: &Frame| frame.flags.any(Flags::AT_SITE) && self.role(frame.node) == Some(Role::Layer);
        let ends_search =
            |frame: &Frame| frame.function == function || is_child(frame) || frame.flags.any(Flags::CARRIED);
        let position = self.frames.iter().rposition(ends_search)?;
        let frame = &self.frames[position];
        // A transparent frame's node may be a scope's; the call belongs to the layer's.
        let owner = |at: &usize| self.is_layer_frame(&self.frames[*at]);
        match frame.function == function {
            true if frame.flags.any(Flags::TRANSPARENT) => (0..position).rev().find(owner),
            true => Some(position),
            false => None,
        }
    }

    fn is_layer_frame(&self, frame: &Frame) -> bool {
        !frame.flags.any(Flags::TRANSPARENT.and(Flags::CARRIED)) && self.role(frame.node) == Some(Role::Layer)
    }

    pub(super) fn innermost_layer(&self) -> Option<usize> {
        let position = self
            .frames
            .iter()
            .rposition(|frame| frame.flags.any(Flags::CARRIED) || self.is_layer_frame(frame));
        position.filter(|&position| !self.frames[position].flags.any(Flags::CARRIED))
    }

    pub(super) fn is_claimed(&self, node: NodeId, instance: &Instance<'_>) -> bool {
        let callee = self.nodes[node as usize].callee;
        callee != Key::default() && callee.detail == instance.identity.type_key
    }
}
