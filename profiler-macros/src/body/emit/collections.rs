//! The indexes of children. `for block in &self.blocks { block.forward(x) }` becomes
//!
//! ```text
//! let mut collection_0 = Elements::NONE;
//! for block in ({
//!     /* with a `reference` to `self.blocks` */
//!     collection_0 = Probe::maybe(reference).probe_peel().probe_peel().probe_peel().probe_elements(Indexes::NONE);
//!     &self.blocks
//! }) {
//!     /* in the guard of the call */
//!     call.layer(collection_0.locate(Probe::of(&block).probe_address()), instance, true);
//! }
//! ```

use super::{copied, Emitter};
use crate::body::plan::{CollectionId, Element, Indexes, Keep, Store};
use crate::body::syntax;
use crate::tokens::{self, local};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::spanned::Spanned;
use syn::Expr;

impl Emitter<'_> {
    pub(super) fn declare_collections(&self) -> TokenStream {
        let runtime = self.runtime;
        let mut declarations = TokenStream::new();
        for (id, collection) in self.plan.collections.iter().enumerate() {
            for &store in &collection.stores {
                let name = store_name(id, store);
                declarations.extend(match store {
                    Store::Local => quote!(let mut #name = #runtime::Elements::NONE;),
                    Store::Static => quote!(static #name: #runtime::RangeSite = #runtime::RangeSite::new();),
                });
            }
        }
        declarations
    }

    /// `None` if no child needs the collection.
    pub(super) fn keep(&self, keep: &Keep, expr: &Expr) -> Option<TokenStream> {
        let stores = &self.plan.collections[keep.collection].stores;
        if stores.is_empty() {
            return None;
        }
        let runtime = self.runtime;
        let elements = local("elements");
        let write = |&store: &Store| {
            let name = store_name(keep.collection, store);
            match store {
                Store::Local => quote!(#name = #elements;),
                Store::Static => quote!(#name.remember(#elements);),
            }
        };
        let writes: TokenStream = stores.iter().map(write).collect();
        let indexes = keep.indexes.as_ref();
        let outer = self.indexes(indexes, keep.place.is_some());
        let steps = match &keep.place {
            Some(place) => {
                let probe = self.peeled(&local("reference"));
                let steps = quote!(let #elements = #probe.probe_elements(#outer); #writes);
                self.with_reference(place, indexes, steps, &TokenStream::new())
            }
            None => with_keys(indexes, quote!(let #elements = #runtime::Elements::pinned(#outer); #writes)),
        };
        Some(keep.position.block(expr.span(), quote!({ #steps } #expr)))
    }

    /// The runtime's `Indexes`. It must stand inside [`with_keys`].
    pub(super) fn indexes(&self, indexes: Option<&Indexes>, has_reference: bool) -> TokenStream {
        let runtime = self.runtime;
        let Some(Indexes { element, keys }) = indexes else { return quote!(#runtime::Indexes::UNKNOWN) };
        let outer = match element {
            Some(element) => self.locate(element, has_reference),
            None => quote!(#runtime::Indexes::NONE),
        };
        let keys = keys.iter().enumerate().map(|(position, key)| match literal_index(key) {
            Some(index) => quote!(.at(#index)),
            None => {
                let key = key_name(position);
                quote!(.at_key(#key))
            }
        });
        quote!(#outer #(#keys)*)
    }

    fn locate(&self, element: &Element, has_reference: bool) -> TokenStream {
        let runtime = self.runtime;
        let collection = store_name(element.collection, element.store);
        match &element.anchor {
            Some(anchor) => {
                let anchor = tokens::reused(anchor);
                quote!(#collection.locate(#runtime::Probe::of(&#anchor).probe_address()))
            }
            None if has_reference => {
                let reference = local("reference");
                let probe = quote!(#runtime::Probe::maybe(#reference));
                quote!(#collection.locate(#probe.own_address()).or(#collection.locate(#probe.probe_address())))
            }
            None => quote!(#runtime::Indexes::UNKNOWN),
        }
    }
}

/// Evaluates what stood between the brackets, and then runs `steps`.
pub(super) fn with_keys(indexes: Option<&Indexes>, steps: TokenStream) -> TokenStream {
    let keys = indexes.map_or(&[][..], |indexes| &indexes.keys).iter().enumerate();
    keys.filter(|(_, key)| literal_index(key).is_none()).rfold(steps, |steps, (position, key)| {
        let name = key_name(position);
        let key = copied(key);
        quote!(match &#key { #name => { #steps } })
    })
}

fn literal_index(key: &Expr) -> Option<usize> {
    usize::try_from(syntax::whole_literal(key)?).ok()
}

fn key_name(position: usize) -> Ident {
    local(&format!("key_{position}"))
}

fn store_name(id: CollectionId, store: Store) -> Ident {
    match store {
        Store::Local => local(&format!("collection_{id}")),
        Store::Static => tokens::item(&format!("__PROFILER_COLLECTION_{id}")),
    }
}
