//! Children that a body has named, whose annotated method of any name, or whose future, may be about to run.

use super::Recorder;
use super::frame::{Flags, Token};
use super::functions::Callee;
use super::nodes::NodeId;
use super::sites::child_key;
use super::stack::Stack;
use crate::site::{ChildSite, Identity, Indexes, Instance};
use crate::tree::Naming;

/// The most children that one call may have named and not yet entered.
const MAX_MENTIONS: usize = 256;

#[derive(Debug, Clone, Copy)]
pub(super) struct Mention {
    frame: Token,
    site: &'static ChildSite,
    indexes: Indexes,
    identity: Identity,
    is_trait_object: bool,
}

/// Those of the innermost frame come last.
#[derive(Debug, Default)]
pub(super) struct Mentions(pub Vec<Mention>);

impl Mentions {
    pub fn first_of(&self, frame: Token) -> usize {
        self.0.iter().rposition(|mention| mention.frame != frame).map_or(0, |last_other| last_other + 1)
    }

    #[inline(never)]
    pub fn forget(&mut self, frame: Token) {
        self.0.truncate(self.first_of(frame));
    }

    /// The latest mention by `frame` of this instance.
    fn take(&mut self, frame: Token, identity: Identity) -> Option<Mention> {
        let is_named = |mention: &Mention| {
            mention.identity.is_same(identity)
                || (mention.is_trait_object && mention.identity.address == identity.address)
        };
        let first = self.first_of(frame);
        let position = first + self.0[first..].iter().rposition(is_named)?;
        // A loop over many children would otherwise search ever more mentions.
        let is_in_loop = self.0.len() - first > 1 && self.0[position].site.path.as_bytes().contains(&b'{');
        Some(if is_in_loop { self.0.remove(position) } else { self.0[position] })
    }
}

impl Stack {
    pub fn add_mention(
        &mut self,
        site: &'static ChildSite,
        indexes: Indexes,
        identity: Identity,
        is_trait_object: bool,
    ) {
        if !self.has_open_call() {
            return;
        }
        self.top_mut().flags.set(Flags::MENTIONS);
        let frame = self.top().token;
        let first = self.mentions.first_of(frame);
        let own = &self.mentions.0[first..];
        let replaced = own.iter().position(|known| known.identity == identity);
        if let Some(offset) = replaced.or((own.len() >= MAX_MENTIONS).then_some(0)) {
            self.mentions.0.remove(first + offset);
        }
        self.mentions.0.push(Mention { frame, site, indexes, identity, is_trait_object });
    }
}

impl Recorder {
    pub fn mention(&mut self, site: &'static ChildSite, indexes: Indexes, instance: &Instance<'_>) {
        if let Some(layer) =
            instance.layer().filter(|_| matches!(site.method, "weight" | "embeddings" | "bias"))
        {
            self.stack.borrow_weights(site, indexes, layer);
        }
        self.stack.add_mention(site, indexes, instance.identity, instance.is_trait_object());
    }

    /// The child's node, if the top frame has named the instance that `callee` runs on.
    pub(super) fn mentioned_child(&mut self, callee: &Callee<'_>) -> Option<NodeId> {
        let top = self.stack.top();
        let identity = callee.instance.identity;
        if !top.flags.any(Flags::MENTIONS) || identity.type_key == 0 {
            return None;
        }
        let Mention { site, indexes, .. } = self.stack.mentions.take(top.token, identity)?;
        let backward = self.is_backward(callee.site);
        self.stack.warm_child(child_key(site, indexes, backward)).or_else(|| {
            let node = self.child_node(site, indexes, backward, callee.instance, None);
            if self.stack.is_undescribed(node, identity) {
                self.describe_callee(node, callee);
            }
            // The site of a call finds a warm node too, and must not for a future's or a cell's.
            let is_shared_with_site = site.needs_formula || callee.site.info.is_async;
            if !is_shared_with_site && self.stack.nodes.label(node).naming != Naming::Variable {
                self.stack.warm(node);
            }
            Some(node)
        })
    }
}
