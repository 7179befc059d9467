//! The calls that the attribute found in a body: child layers and tensor operations.

use super::frame::{Flags, Frame, Identity, Token};
use super::functions::Callee;
use super::nodes::{NodeId, ROOT};
use super::{Recorder, shielded};
use crate::control::Stamp;
use crate::expansion::{Indexes, Instance};
use crate::heap::HeapMark;
use crate::place::{Key, Label, Role, short_type_name};
use crate::site::{ChildSite, OpSite};

/// The most children that one call may have named and not yet entered.
const MAX_MENTIONS: usize = 256;

/// How far a call has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Opening {
    Unrecorded,
    /// Its operands are to be read, and then it is to be started.
    Pending(Token),
    Started(Token),
}

/// A child that a body has named, whose annotated method or future may be about to run.
#[derive(Debug, Clone, Copy)]
pub(super) struct Mention {
    pub frame: Token,
    site: &'static ChildSite,
    indexes: Indexes,
    identity: Identity,
    is_trait_object: bool,
}

impl Recorder {
    /// Leaves the opening of a child's call to its annotated function, where that is known to work.
    #[inline(always)]
    pub fn announce_child(
        &mut self,
        site: &'static ChildSite,
        indexes: Indexes,
        identity: Identity,
        stamp: Stamp,
    ) -> Option<Token> {
        self.announce(child_key(site, indexes, site.backward), identity, stamp)
    }

    /// Opens a child's call. If nothing is left to evaluate (`is_ready`) and the callee will read its
    /// own arguments, the call starts at once.
    #[inline(never)]
    pub fn open_child(
        &mut self,
        site: &'static ChildSite,
        indexes: Indexes,
        instance: &Instance<'_>,
        is_ready: bool,
        stamp: Stamp,
    ) -> Opening {
        let (identity, words_start) = (instance.identity, self.tensors.words.end() as u32);
        let Some((id, node)) = self.predicted(child_key(site, indexes, site.backward), stamp) else {
            return self.open_unpredicted_child(site, indexes, instance);
        };
        if is_ready && node.callee.detail == identity.type_key && node.callee.site != 0 {
            let flags = node.flags.and(Flags::AT_SITE).and(Flags::CLAIMABLE);
            let frame =
                Frame { node: id, expected: node.first, flags, words_start, identity, ..Frame::default() };
            return Opening::Started(self.push_started(frame));
        }
        let token = self.push_pending();
        self.aim_at_child(id, Flags::NONE, instance);
        Opening::Pending(token)
    }

    #[inline(never)]
    fn open_unpredicted_child(
        &mut self,
        site: &'static ChildSite,
        indexes: Indexes,
        instance: &Instance<'_>,
    ) -> Opening {
        let Some((node, flags)) = self.find_child(site, indexes, instance) else {
            return Opening::Unrecorded;
        };
        let token = self.push_pending();
        self.aim_at_child(node, flags, instance);
        Opening::Pending(token)
    }

    /// Opens a child's call whose layer comes after an operand, as in `x.apply(layer)`.
    pub fn open_unnamed_child(&mut self) -> Opening {
        if self.refresh() && self.settings.layers {
            Opening::Pending(self.push_pending())
        } else {
            Opening::Unrecorded
        }
    }

    /// Gives such a call its layer.
    pub fn name_child(
        &mut self,
        token: Token,
        site: &'static ChildSite,
        indexes: Indexes,
        instance: &Instance<'_>,
    ) {
        if self.top().token == token
            && let Some((node, flags)) = self.find_child(site, indexes, instance)
        {
            self.aim_at_child(node, flags, instance);
        }
    }

    fn find_child(
        &mut self,
        site: &'static ChildSite,
        indexes: Indexes,
        instance: &Instance<'_>,
    ) -> Option<(NodeId, Flags)> {
        if !self.refresh() || !self.settings.layers {
            return None;
        }
        if site.needs_formula && !self.has_formula(instance) {
            self.mention(site, indexes, instance);
            return None;
        }
        let node = self.child_node(site, indexes, site.backward, instance);
        let is_fresh = self.is_undescribed(node, instance.identity);
        if is_fresh {
            self.describe_child(node, instance);
        }
        if !site.needs_formula && !self.label(node).is_some_and(|label| label.is_pooled) {
            self.allow_fast_path(node);
        }
        Some((node, if is_fresh { Flags::FRESH } else { Flags::NONE }))
    }

    fn has_formula(&mut self, instance: &Instance<'_>) -> bool {
        shielded(|| instance.layer()?.work()).flatten().is_some()
    }

    fn child_node(
        &mut self,
        site: &'static ChildSite,
        indexes: Indexes,
        backward: bool,
        instance: &Instance<'_>,
    ) -> NodeId {
        let key = child_key(site, indexes, backward);
        let is_orphan = self.is_outside_layers();
        let label = |_: &Self| {
            let path = indexes.fill(site.path);
            let is_pooled = site.is_variable || path.is_none() || is_orphan;
            let name = match path.as_deref().unwrap_or(site.fallback) {
                "" => instance.type_name().map_or("layer", short_type_name),
                name => name,
            };
            Label {
                backward,
                is_pooled,
                line: Some(site.line()),
                method: site.method,
                ..Label::new(Role::Layer, name)
            }
        };
        if !is_orphan {
            return self.child_of_top(key, label);
        }
        // A closure on a worker thread: its function's row, as a root, is the best that is known.
        let caller = site.caller;
        let name = caller.root_name.get().map_or(caller.bare_name(), |name| name);
        let root = self
            .child(self.top().node, Key::new(caller, Key::STAND_IN), |_| Label::of_function(caller, name));
        self.child(root, key, label)
    }

    fn push_pending(&mut self) -> Token {
        let words_start = self.tensors.words.end();
        self.tensors.words.truncate(words_start);
        self.push_transparent(Frame {
            flags: Flags::PENDING,
            words_start: words_start as u32,
            ..Frame::default()
        })
    }

    fn aim_at_child(&mut self, node: NodeId, flags: Flags, instance: &Instance<'_>) {
        let frame = self.top_mut();
        (frame.target, frame.identity) = (node, instance.identity);
        frame.flags.set(flags);
        let layer = instance.layer().filter(|_| self.reads_shapes);
        let method = self.label(node).map_or("", |label| label.method);
        if let Some(work) = layer.and_then(|layer| shielded(|| layer.work()?.in_method(method))).flatten() {
            self.tensors.words.push_work(work);
        }
    }

    /// Opens a tensor operation.
    #[inline(never)]
    pub fn open_op(&mut self, site: &'static OpSite, stamp: Stamp) -> Opening {
        let key = Key::new(site, 0);
        let node = match self.predicted(key, stamp) {
            Some((node, _)) => node,
            None if self.refresh() && self.settings.ops => {
                let label = |_: &Self| Label {
                    line: Some(site.line()),
                    op: Some(site),
                    method: site.name,
                    ..Label::new(Role::Op, site.name)
                };
                let node = self.child_of_top(key, label);
                self.allow_fast_path(node);
                node
            }
            None => return Opening::Unrecorded,
        };
        let token = self.push_pending();
        self.top_mut().target = node;
        if let Some(work) = site.work.filter(|_| self.reads_shapes) {
            self.tensors.words.push_work(work);
        }
        Opening::Pending(token)
    }

    /// Whether the operands of the pending call `token` may be written now.
    #[inline]
    pub fn takes_operands(&self, token: Token) -> bool {
        self.reads_shapes && self.top().token == token
    }

    /// Starts a pending call, whose operands have all been evaluated.
    #[inline(never)]
    pub fn start(&mut self, token: Token) {
        if self.top().token != token || self.top().target == ROOT {
            return;
        }
        self.keep_up_with_other_threads();
        let (pending, extra) = (*self.top(), self.extra(self.frames.len() - 1));
        self.frames.pop();
        self.credit_top(pending.children);
        if pending.flags.any(Flags::EXTRA) {
            self.hand_down(&extra);
            self.forget_mentions_of(token);
        }
        let fresh = if pending.flags.any(Flags::FRESH) { Flags::FRESH } else { Flags::NONE };
        let flags = fresh.and(Flags::AT_SITE).and(Flags::CLAIMABLE);
        let frame = self.frame_for(pending.target, flags, pending.words_start as usize);
        let (heap, start) = (HeapMark::begin(), self.clock.now());
        self.frames.push(Frame { token, identity: pending.identity, heap, start, ..frame });
        if frame.flags.any(Flags::BOUNDED) {
            self.begin_bounded();
        }
    }

    /// Drops a child's call that only made a future. The future's function gets the row instead.
    pub fn defer_child(&mut self, token: Token, site: &'static ChildSite, indexes: Indexes) {
        let top = *self.top();
        if top.token == token && top.flags.any(Flags::CLAIMABLE) {
            top.heap.end();
            self.top_mut().flags.set(Flags::TRANSPARENT);
            self.close(token);
            let is_trait_object = self.facts[top.node as usize].claim != super::Claim::NoOther;
            // The function is to describe the layer, as if the site had not.
            self.facts[top.node as usize].described = Stamp::default();
            self.add_mention(Mention {
                frame: Token::NONE,
                site,
                indexes,
                identity: top.identity,
                is_trait_object,
            });
        } else {
            self.close(token);
        }
    }

    /// Notes that the top frame has named a child, in case an annotated method of that child follows.
    pub fn mention(&mut self, site: &'static ChildSite, indexes: Indexes, instance: &Instance<'_>) {
        let is_trait_object = instance.is_trait_object();
        self.add_mention(Mention {
            frame: Token::NONE,
            site,
            indexes,
            identity: instance.identity,
            is_trait_object,
        });
    }

    fn add_mention(&mut self, mention: Mention) {
        if !self.has_open_call() {
            return;
        }
        self.extra_mut(self.frames.len() - 1);
        self.top_mut().stop_predicting();
        let mention = Mention { frame: self.top().token, ..mention };
        let first = self.first_mention_of(mention.frame);
        let own = &self.mentions[first..];
        let replaced = own.iter().position(|known| known.identity == mention.identity);
        if let Some(offset) = replaced.or((own.len() >= MAX_MENTIONS).then_some(0)) {
            self.mentions.remove(first + offset);
        }
        self.mentions.push(mention);
    }

    /// The child's node, if the top frame has named the instance that `callee` runs on.
    pub(super) fn take_mention(&mut self, callee: &Callee<'_>) -> Option<NodeId> {
        let identity = callee.instance.identity;
        let is_named = |mention: &Mention| {
            mention.identity.is_same(identity)
                || (mention.is_trait_object && mention.identity.address == identity.address)
        };
        let first = self.first_mention_of(self.top().token);
        let offset = self.mentions[first..].iter().rposition(is_named).filter(|_| identity.type_key != 0)?;
        let Mention { site, indexes, .. } = self.mentions[first + offset];
        // A loop over many children would otherwise search ever more mentions.
        if site.path.contains("{}") && self.mentions.len() - first > 1 {
            self.mentions.remove(first + offset);
        }
        Some(self.child_node(site, indexes, callee.site.info.backward, callee.instance))
    }

    fn first_mention_of(&self, frame: Token) -> usize {
        self.mentions
            .iter()
            .rposition(|mention| mention.frame != frame)
            .map_or(0, |last_other| last_other + 1)
    }

    pub(super) fn forget_mentions_of(&mut self, frame: Token) {
        self.mentions.truncate(self.first_mention_of(frame));
    }
}

#[inline(always)]
fn child_key(site: &'static ChildSite, indexes: Indexes, backward: bool) -> Key {
    Key::new(site, indexes.bits() << 1 | u64::from(backward))
}
