//! Plans how to find the index of a child that came out of a collection.
//!
//! Where the collection is named, its addresses are kept. Where the child is called, its address
//! gives the index.

use super::origin::{Origin, Source};
use super::{methods, Finder};
use crate::body::plan::{Collection, CollectionId, Edit, Element, Indexes, Keep, NodeId, Position, Store};
use crate::body::syntax;
use syn::Expr;

impl Finder<'_> {
    /// The items of `expr`, which is being iterated.
    pub(super) fn item_of(&mut self, expr: &Expr, source: Option<Source>) -> Option<Source> {
        match source? {
            Source::Each(item) => Some(*item),
            Source::One(origin) => {
                let node = NodeId::of(syntax::unparenthesized(expr));
                Some(Source::One(self.element_of(expr, origin, node, Position::Free)))
            }
            Source::Tuple(_) => None,
        }
    }

    /// An element of `collection`, whose addresses are kept ahead of `node`.
    pub(super) fn element_of(
        &mut self,
        collection: &Expr,
        origin: Origin,
        node: NodeId,
        position: Position,
    ) -> Origin {
        let indexes = self.indexes(&origin);
        let id = self.add_collection(indexes.as_ref());
        if let Some(whole) = methods::whole_collection(collection) {
            let place = Some(self.place(whole));
            self.edit(node, Edit::Keep(Keep { collection: id, position, place, indexes }));
        }
        origin.element(id)
    }

    /// Walks what a pattern is about to be matched against.
    pub(super) fn walk_scrutinee(&mut self, expr: &mut Expr) -> Option<Source> {
        let source = self.walk(expr, Position::Free);
        self.pin_indexes(expr, source, Position::Free)
    }

    /// Keeps the indexes of a value that is about to be bound, since the variables in them may change.
    pub(super) fn pin_indexes(
        &mut self,
        expr: &Expr,
        source: Option<Source>,
        position: Position,
    ) -> Option<Source> {
        let expr = syntax::unparenthesized(expr);
        // A block would turn a place into a value.
        let is_value = syntax::base(expr).is_none() && syntax::bare_name(expr).is_none();
        match source? {
            Source::One(origin) if is_value && (origin.anchor.is_some() || !origin.keys.is_empty()) => {
                let indexes = self.indexes(&origin);
                let id = self.add_collection(indexes.as_ref());
                self.edit(
                    NodeId::of(expr),
                    Edit::Keep(Keep { collection: id, position, place: None, indexes }),
                );
                Some(Source::One(origin.pinned(id)))
            }
            other => Some(other),
        }
    }

    fn add_collection(&mut self, indexes: Option<&Indexes>) -> CollectionId {
        let outer = indexes.and_then(|indexes| indexes.element.clone());
        self.plan.collections.push(Collection { nesting: self.nesting, outer, stores: Vec::new() });
        self.plan.collections.len() - 1
    }

    /// How the indexes in the path of `origin` can be found from here, if they can.
    pub(super) fn indexes(&self, origin: &Origin) -> Option<Indexes> {
        let element = origin.collection.map(|collection| {
            let is_outside_closures = self.plan.collections[collection].nesting == 0 && self.nesting == 0;
            Element {
                collection,
                store: if is_outside_closures { Store::Local } else { Store::Static },
                anchor: origin.anchor.clone().filter(|anchor| !self.is_captured(anchor)),
            }
        });
        Some(Indexes { element, keys: origin.known_keys()? })
    }

    /// Notes that a child's index depends on this element's collection, and so on those around it.
    pub(super) fn depend_on(&mut self, element: &Element) {
        let collection = &mut self.plan.collections[element.collection];
        if !collection.stores.contains(&element.store) {
            collection.stores.push(element.store);
        }
        if let Some(outer) = collection.outer.clone() {
            self.depend_on(&outer);
        }
    }
}
