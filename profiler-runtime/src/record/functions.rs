//! The start of an annotated function: a row of its own, or part of one that is open.

use super::frame::{Flags, Frame, Token};
use super::nodes::{Node, NodeId};
use super::sketches::Listed;
use super::{List, Recorder};
use crate::inside::{Loading, shielded};
use crate::site::{Claim, FunctionRole, FunctionSite, Given, Instance, short_type_name};
use crate::tree::{Key, Label, Naming, Role, Version};
use profiler_model::Tensors;
use profiler_model::hash::WordHasher;
use std::sync::Arc;

/// What became of a function's call.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Entered {
    pub token: Token,
    /// The frame is the call site's, which closes it.
    pub is_borrowed: bool,
}

impl Entered {
    #[inline]
    fn own(token: Token) -> Self {
        Self { token, is_borrowed: false }
    }
}

/// A call of an annotated function.
pub(super) struct Callee<'a> {
    pub site: &'static FunctionSite,
    pub instance: &'a Instance<'a>,
    pub given: Option<&'a Given<'a>>,
    inputs: List<'a>,
    /// A hash of what the `name` option gave, or 0.
    name_key: u64,
}

impl Callee<'_> {
    /// The function and its type.
    #[inline]
    fn function(&self) -> Key {
        Key::new(self.site, self.instance.identity.type_key)
    }

    /// A literal name is the same for every call of the function.
    fn key(&self) -> Key {
        let name_key = if self.has_given_name() { self.name_key } else { 0 };
        Key::new(self.site, self.instance.identity.type_key ^ name_key)
    }

    fn has_given_name(&self) -> bool {
        self.name_key != 0 && self.given.is_some_and(Given::has_name)
    }

    /// `name` is what its `name` option gave.
    pub fn label(&self, name: &str) -> Label {
        let name = match self.instance.type_name() {
            _ if self.name_key != 0 => name,
            // A method that a trait adds to tensors is a function like any other.
            Some(type_name) if !self.instance.is_tensor() => short_type_name(type_name),
            // The name says nothing, since candle applies every layer.
            _ if self.site.bare_name() == "apply" => self.site.info.owner.trim_end_matches(':'),
            _ => self.site.bare_name(),
        };
        let name = if name.is_empty() || (name == "Tensor" && self.instance.is_tensor()) {
            self.site.info.module.rsplit(':').next().unwrap_or(name)
        } else {
            name
        };
        let has_entries =
            self.name_key == 0 && self.instance.may_be_layer() && self.instance.type_name().is_some();
        let entry = if has_entries { self.site.bare_name() } else { "" };
        let naming = if self.has_given_name() { Naming::Given } else { Naming::Fixed };
        Label { naming, entry, origin: self.function().hash(), ..Label::of_function(self.site, name) }
    }
}

impl Recorder {
    /// Opens a function that has no options to evaluate.
    #[inline(always)]
    pub fn enter(
        &mut self,
        site: &'static FunctionSite,
        instance: &Instance<'_>,
        inputs: List<'_>,
    ) -> Entered {
        let callee = Callee { site, instance, given: None, inputs, name_key: 0 };
        let top = self.stack.top();
        // Only a method can be that of a child which the body has named.
        if !top.flags.any(Flags::CLAIMABLE.and(Flags::MENTIONS.when(instance.identity.type_key != 0))) {
            let is_same = |node: &Node| node.callee.detail == instance.identity.address as u64;
            if let Some(node) = self.stack.predicted_if(callee.function(), is_same) {
                let frame = self.frame_of(&callee, node, Flags::NONE);
                return Entered::own(self.open(frame));
            }
        } else if top.flags.any(Flags::CLAIMABLE)
            && !top.flags.any(Flags::FRESH)
            && top.identity.address == instance.identity.address
        {
            let is_direct = self.stack.nodes.hot[top.node as usize].callee == callee.function();
            if is_direct
                || (top.identity == instance.identity
                    && self.stack.nodes.facts[top.node as usize].applied == callee.function())
            {
                self.take_over(&callee, callee.function().site);
                if self.is_observed {
                    self.follow_generation();
                }
                return Entered { token: self.stack.top().token, is_borrowed: !is_direct };
            }
        }
        self.enter_with(site, instance, inputs, None)
    }

    #[inline(never)]
    pub fn enter_with(
        &mut self,
        site: &'static FunctionSite,
        instance: &Instance<'_>,
        inputs: List<'_>,
        given: Option<&Given<'_>>,
    ) -> Entered {
        site.mark_as_run();
        if !if site.info.is_op { self.settings().ops } else { self.settings().layers } {
            return Entered::default();
        }
        let callee = Callee { site, instance, given, inputs, name_key: self.evaluate_name(site, given) };
        if site.info.role == FunctionRole::Driver && self.stack.place().layer.is_none() {
            site.root_name.get_or_init(|| Box::new(callee.label("").name));
            return Entered::default();
        }
        let work = given.map(Given::work);
        let entered = self.claim(&callee).unwrap_or_else(|| Entered::own(self.open_function(&callee)));
        if work.is_some() || callee.name_key != 0 {
            let stack = &mut self.stack;
            let is_delegate = stack.top().flags.any(Flags::TRANSPARENT);
            let owner = stack.innermost_layer().filter(|_| is_delegate).unwrap_or(stack.frames.len() - 1);
            if callee.name_key != 0 {
                stack.nodes.facts[stack.frames[owner].node as usize].name_key = callee.name_key;
            }
            if let Some(work) = work.filter(|work| !work.is_empty() || site.info.is_async) {
                let extra = stack.extra_mut(owner);
                extra.given.merge(work);
                extra.idle_ns = extra.idle_ns.or(site.info.is_async.then_some(0));
            }
        }
        entered
    }

    /// Opens a framework's layer that was called through a trait object, or from code that is not annotated.
    pub fn enter_framework(
        &mut self,
        site: &'static FunctionSite,
        instance: &Instance<'_>,
        inputs: List<'_>,
    ) -> Entered {
        let Some(work) = shielded(|| instance.layer()?.work()).flatten() else {
            return self.enter(site, instance, inputs);
        };
        if !self.is_in_uncounted_work() {
            return Entered::default();
        }
        let with_formula = |tensors: &mut Tensors| {
            tensors.words.push_work(work);
            inputs(tensors);
        };
        let entered = self.enter(site, instance, &with_formula);
        if entered.token != Token::NONE {
            self.stack.top_mut().flags.set(Flags::COUNTED);
        }
        entered
    }

    /// Whether the innermost call has a formula.
    #[inline]
    pub fn is_counted(&self) -> bool {
        self.stack.is_in_framework()
    }

    /// Whether a layer is open, and what the framework does now would go uncounted.
    #[inline]
    pub fn is_in_uncounted_work(&self) -> bool {
        !self.is_counted() && self.running_layer().is_some()
    }

    /// The path of the innermost layer, unless there is none or it is only loading.
    #[inline]
    pub fn running_layer(&self) -> Option<&Arc<str>> {
        self.stack.place().layer_path().filter(|_| !self.is_loading())
    }

    /// Whether a layer's pass is open, and not only helpers.
    #[inline]
    pub fn is_in_pass(&self) -> bool {
        self.stack.place().is_in_pass
    }

    #[inline]
    pub(super) fn is_loading(&self) -> bool {
        !self.is_in_pass() && Loading::is_under_way()
    }

    /// A helper works for the pass that calls it.
    pub(super) fn is_backward(&self, site: &FunctionSite) -> bool {
        if site.is_helper() { self.stack.place().is_backward() } else { site.info.backward }
    }

    /// Leaves what the `name` option gives in `self.name`, and returns its hash, or 0.
    fn evaluate_name(&mut self, site: &FunctionSite, given: Option<&Given<'_>>) -> u64 {
        let name = &mut self.name;
        name.clear();
        if let Some(literal) = site.info.name {
            name.push_str(literal);
        } else if given.is_some_and(|given| shielded(|| given.write_name(name)) != Some(true)) {
            name.clear();
        }
        if name.is_empty() { 0 } else { WordHasher::of(&**name) }
    }

    #[inline(always)]
    fn frame_of(&mut self, callee: &Callee<'_>, node: NodeId, flags: Flags) -> Frame {
        Frame {
            node,
            flags: flags.and(Flags::LAYER.when(!callee.site.info.is_op)),
            words_start: self.list(Listed::Call(node), callee.inputs),
            function: callee.function().site,
            identity: callee.instance.identity,
            ..Frame::default()
        }
    }

    /// Puts the callee's arguments in place of what the site saw of them.
    #[inline(always)]
    fn take_over(&mut self, callee: &Callee<'_>, function: usize) {
        self.stack.tensors.words.truncate(self.stack.top().words_start as usize);
        self.list(Listed::OpenCall, callee.inputs);
        let stack = &mut self.stack;
        let words_end = stack.tensors.words.end() as u32;
        let top = stack.top_mut();
        top.flags.clear(Flags::CLAIMABLE.and(Flags::COUNTED));
        top.words_end = words_end;
        top.function = function;
        top.identity = callee.instance.identity;
    }

    /// Takes over the frame that the call's site opened, so that the two are one row.
    fn claim(&mut self, callee: &Callee<'_>) -> Option<Entered> {
        let top = self.stack.top();
        let Frame { node, token, flags, identity: at_site, .. } =
            *top.flags.any(Flags::CLAIMABLE).then_some(top)?;
        let info = &callee.site.info;
        let identity = callee.instance.identity;
        let label = self.stack.nodes.label(node);
        let is_direct = label.method == callee.site.bare_name();
        let is_callee = match label.role {
            Role::Op => info.is_op && is_direct,
            _ if info.is_op || self.is_backward(callee.site) != label.backward || identity.type_key == 0 => {
                false
            }
            _ if identity.type_key == at_site.type_key => true,
            _ => match self.stack.nodes.facts[node as usize].claim {
                Claim::NoOther => false,
                Claim::SameAddress => identity.address == at_site.address,
                Claim::Target(type_key) => identity.type_key == type_key,
                Claim::Any => true,
            },
        };
        let is_surplus = label.is_surplus();
        if !is_callee && !is_surplus {
            return None;
        }
        // A helper of the method that was called ends before the frame does, and may be called again.
        let function =
            if is_direct || label.method.starts_with("apply") { callee.function().site } else { 0 };
        if label.role == Role::Op && callee.name_key != 0 && !is_surplus {
            // The function has a name of its own, and so a row.
            self.stack.dissolve_top();
            self.devices.follow(&mut self.stack);
            return None;
        }
        if label.role == Role::Op {
            // The site's words have the formula, and the operands in the order that it expects.
            let top = self.stack.top_mut();
            top.flags.clear(Flags::CLAIMABLE);
            top.function = function;
            return Some(Entered { token, is_borrowed: true });
        }
        self.take_over(callee, function);
        if is_direct && !is_surplus {
            self.stack.nodes.hot[node as usize].callee = callee.function();
        } else if function != 0 && !is_surplus && callee.name_key == 0 {
            self.stack.nodes.facts[node as usize].applied = callee.function();
        }
        if flags.any(Flags::FRESH) {
            self.describe_callee(node, callee);
            if is_direct {
                self.stack.restart_clock();
            }
        }
        self.follow_generation();
        Some(Entered { token, is_borrowed: !is_direct })
    }

    fn open_function(&mut self, callee: &Callee<'_>) -> Token {
        if let Some(node) = self.mentioned_child(callee) {
            return self.open_node(callee, node, Flags::AT_SITE);
        }
        let layer = self.stack.innermost_layer().filter(|_| !callee.site.info.is_op);
        let layer =
            layer.map(|position| &self.stack.frames[position]).map(|frame| (frame.node, frame.identity));
        let identity = callee.instance.identity;
        // The user's own trait may have a method that calls the framework's.
        let is_same_instance =
            !callee.site.is_frameworks() && layer.is_some_and(|(_, outer)| outer.is_same(identity));
        let is_root = !callee.site.info.is_op && self.stack.place().layer.is_none();
        let version = if is_root && callee.instance.may_be_layer() && identity.type_key != 0 {
            self.version_of(identity)
        } else {
            Version::FIRST
        };
        let is_loading = callee.site.is_helper() && self.is_loading();
        let key = Key {
            detail: callee.key().detail ^ version.salt() ^ u64::from(is_loading) << 32,
            ..callee.key()
        };
        if !is_same_instance
            && let Some(node) = self.stack.warm_child(key)
            && self.stack.nodes.facts[node as usize].knows(identity.address)
        {
            return self.open_node(callee, node, Flags::NONE);
        }
        let earlier = self.earlier_call_of(callee.function().site);
        let is_delegate = is_same_instance && earlier.is_none();
        if !is_delegate
            && self.stealing.begin_if_stolen(&mut self.stack, callee.function().hash(), callee.site)
        {
            return self.open_function(callee);
        }
        let name_key = |node: NodeId| self.stack.nodes.facts[node as usize].name_key;
        if let Some(node) = earlier.filter(|&node| name_key(node) == callee.name_key) {
            return self.open_node(callee, node, Flags::RECURSIVE);
        }
        let is_renamed = |node| callee.name_key != 0 && callee.name_key != name_key(node);
        if let Some((layer, _)) = layer.filter(|&(node, _)| is_same_instance && !is_renamed(node)) {
            return self.enter_same_layer(layer, callee);
        }
        let backward = self.is_backward(callee.site);
        let label = || Label { version, is_loading, backward, ..callee.label(&self.name) };
        let node = self.stack.child_of_top(key, &label);
        if self.stack.is_undescribed(node, identity) && !callee.site.info.is_op {
            self.describe_callee(node, callee);
        }
        // Whether such a call re-enters its row depends on the instance, so each must be checked.
        let is_same_type =
            layer.is_some_and(|(_, outer)| identity.type_key != 0 && outer.type_key == identity.type_key);
        if !is_same_type && earlier.is_none() {
            self.stack.nodes.hot[node as usize].callee.detail = identity.address as u64;
            self.stack.warm(node);
        }
        self.open_node(callee, node, Flags::NONE)
    }

    #[inline(never)]
    fn open_node(&mut self, callee: &Callee<'_>, node: NodeId, flags: Flags) -> Token {
        let frame = self.frame_of(callee, node, flags);
        self.open_cold(frame)
    }

    /// A method that another one of the same instance calls is part of that call, or its other half.
    fn enter_same_layer(&mut self, layer: NodeId, callee: &Callee<'_>) -> Token {
        let site = callee.site;
        if self.stack.nodes.label(layer).backward != self.is_backward(site) {
            let key = Key { site: Key::SAME_LAYER, detail: callee.function().site as u64 };
            let node = self.stack.child_of_top(key, &|| Label::of_function(site, ""));
            return self.open_node(callee, node, Flags::NONE);
        }
        self.stack.add_delegate(layer, callee);
        self.stack.push_transparent(callee.function().site)
    }

    /// The node of the open call of `function` that this one recurses from. Recursion through a field nests.
    fn earlier_call_of(&self, function: usize) -> Option<NodeId> {
        let is_child = |frame: &Frame| frame.flags.any(Flags::AT_SITE) && frame.flags.any(Flags::LAYER);
        let mut frames = self.stack.job().map(|(_, frame)| frame);
        let found = frames.find(|frame| frame.function == function || is_child(frame))?;
        match found.function == function {
            // A transparent frame's node may be a scope's; the call belongs to the layer's.
            true if found.flags.any(Flags::TRANSPARENT) => {
                Some(frames.find(|frame| frame.flags.any(Flags::LAYER))?.node)
            }
            true => Some(found.node),
            false => None,
        }
    }
}
