//! Finds the index of a child that came out of a collection.
//!
//! Where the collection is named, its addresses are kept. Where the child is called, its address
//! gives the index.

use super::origin::{Origin, Source};
use super::sequence::Position;
use super::{methods, place, Rewriter};
use crate::tokens::{self, local};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::Expr;

pub(super) type RangeId = usize;

#[derive(Clone, Copy, Default)]
struct Range {
    nesting: usize,
    /// The collection that this one was taken from.
    outer: Option<RangeId>,
    in_local: bool,
    /// A closure must not be made to capture a local, so it asks a static.
    in_static: bool,
}

#[derive(Default)]
pub(super) struct Ranges {
    found: Vec<Range>,
    /// What the first walk found.
    plan: Vec<Range>,
}

impl Ranges {
    pub fn any_is_used(&self) -> bool {
        self.found.iter().any(|range| range.in_local || range.in_static)
    }

    pub fn into_plan(mut self) -> Self {
        for id in (0..self.found.len()).rev() {
            let range = self.found[id];
            if let Some(outer) = range.outer.filter(|_| range.in_local || range.in_static) {
                self.use_at(outer, range.nesting);
            }
        }
        Self { found: Vec::new(), plan: self.found }
    }

    /// Returns what to ask for an address.
    fn use_at(&mut self, id: RangeId, nesting: usize) -> Ident {
        let range = &mut self.found[id];
        if range.nesting == 0 && nesting == 0 {
            range.in_local = true;
            local_name(id)
        } else {
            range.in_static = true;
            static_name(id)
        }
    }

    pub fn declarations(&self, runtime: &TokenStream) -> TokenStream {
        let declare = |(id, range): (RangeId, &Range)| {
            let (local, name) = (local_name(id), static_name(id));
            let local = range.in_local.then(|| quote!(let mut #local = #runtime::Elements::NONE;));
            let shared = range
                .in_static
                .then(|| quote!(static #name: #runtime::RangeSite = #runtime::RangeSite::new();));
            quote!(#local #shared)
        };
        self.plan.iter().enumerate().map(declare).collect()
    }
}

fn local_name(id: RangeId) -> Ident {
    local(&format!("range_{id}"))
}

fn static_name(id: RangeId) -> Ident {
    tokens::item(&format!("__PROFILER_RANGE_{id}"))
}

impl Rewriter<'_> {
    /// The items of `expr`, which is being iterated.
    pub(super) fn item_of(&mut self, expr: &mut Expr, source: Option<Source>) -> Option<Source> {
        match source? {
            Source::Each(item) => Some(*item),
            Source::One(origin) => {
                let (element, keep) = self.element_of(expr, origin);
                run_before(expr, keep, Position::Free);
                Some(Source::One(element))
            }
            Source::Tuple(_) => None,
        }
    }

    /// An element of `collection`, and the statements that keep where its elements lie.
    pub(super) fn element_of(&mut self, collection: &Expr, origin: Origin) -> (Origin, TokenStream) {
        let (id, is_used) = self.add_range(&origin);
        let whole = methods::whole_collection(collection).filter(|_| is_used);
        let keep = whole.map(|whole| {
            let steps = |rewriter: &mut Self, reference: TokenStream| {
                let (runtime, outer) = (rewriter.runtime, rewriter.indexes(&origin, Some(&reference)));
                let peel = quote!(.probe_peel().probe_peel().probe_peel());
                rewriter
                    .keep_range(id, quote!(#runtime::Probe::maybe(#reference) #peel .probe_elements(#outer)))
            };
            self.look_at_place(whole.clone(), Some(&origin), steps, &TokenStream::new())
        });
        (origin.element(id), keep.unwrap_or_default())
    }

    /// Rewrites what a pattern is about to be matched against.
    pub(super) fn rewrite_for_binding(&mut self, expr: &mut Expr) -> Option<Source> {
        let source = self.rewrite(expr, Position::Free);
        self.pin_indexes(expr, source, Position::Free)
    }

    /// Keeps the indexes of a value that is about to be bound, since the variables in them may change.
    pub(super) fn pin_indexes(
        &mut self,
        expr: &mut Expr,
        source: Option<Source>,
        position: Position,
    ) -> Option<Source> {
        // A block would turn a place into a value.
        let is_value =
            place::base(place::unparenthesized(expr)).is_none() && place::bare_name(expr).is_none();
        match source? {
            Source::One(origin) if is_value && (origin.anchor.is_some() || !origin.keys.is_empty()) => {
                let (id, is_used) = self.add_range(&origin);
                if is_used {
                    let (runtime, indexes) = (self.runtime, self.indexes(&origin, None));
                    let keep = self.keep_range(id, quote!(#runtime::Elements::pinned(#indexes)));
                    run_before(expr, with_keys(Some(&origin), keep), position);
                }
                Some(Source::One(origin.pinned(id)))
            }
            other => Some(other),
        }
    }

    fn add_range(&mut self, origin: &Origin) -> (RangeId, bool) {
        let id = self.ranges.found.len();
        self.ranges.found.push(Range { nesting: self.nesting, outer: origin.range, ..Range::default() });
        (id, self.ranges.plan.get(id).is_some_and(|range| range.in_local || range.in_static))
    }

    fn keep_range(&self, id: RangeId, elements: TokenStream) -> TokenStream {
        let (range, kept) = (self.ranges.plan[id], local("elements"));
        let (local, name) = (local_name(id), static_name(id));
        let local = range.in_local.then(|| quote!(#local = #kept;));
        let shared = range.in_static.then(|| quote!(#name.remember(#kept);));
        quote!(let #kept = #elements; #local #shared)
    }

    /// An expression for the indexes in the path of `origin`. `reference` is an `Option` of the value.
    /// It must stand inside [`with_keys`].
    pub(super) fn indexes(&mut self, origin: &Origin, reference: Option<&TokenStream>) -> TokenStream {
        let runtime = self.runtime;
        let unknown = quote!(#runtime::Indexes::UNKNOWN);
        let Some(keys) = origin.known_keys() else { return unknown };
        let outer = match origin.range {
            None => quote!(#runtime::Indexes::NONE),
            Some(id) => {
                let range = self.ranges.use_at(id, self.nesting);
                match (origin.anchor.as_ref().filter(|anchor| !self.is_captured(anchor)), reference) {
                    (Some(anchor), _) => {
                        let anchor = tokens::reused(anchor);
                        quote!(#range.locate(#runtime::Probe::of(&#anchor).probe_address()))
                    }
                    (None, Some(reference)) => {
                        let probe = quote!(#runtime::Probe::maybe(#reference));
                        quote!(#range.locate(#probe.own_address()).or(#range.locate(#probe.probe_address())))
                    }
                    (None, None) => unknown,
                }
            }
        };
        let key = |(position, key)| match literal_index(key) {
            Some(index) => quote!(.at(#index)),
            None => {
                let key = key_name(position);
                quote!(.at_key(#key))
            }
        };
        let keys = keys.into_iter().enumerate().map(key);
        quote!(#outer #(#keys)*)
    }
}

fn literal_index(key: &Expr) -> Option<usize> {
    usize::try_from(place::whole_literal(key)?).ok()
}

fn key_name(position: usize) -> Ident {
    local(&format!("key_{position}"))
}

/// Evaluates what stood between the brackets of `origin`, and then runs `steps`.
pub(super) fn with_keys(origin: Option<&Origin>, steps: TokenStream) -> TokenStream {
    let keys = origin.and_then(Origin::known_keys).unwrap_or_default().into_iter().enumerate();
    keys.filter(|(_, key)| literal_index(key).is_none()).rfold(steps, |steps, (position, key)| {
        let name = key_name(position);
        let key = place::copied(key);
        quote!(match &#key { #name => { #steps } })
    })
}

/// Puts `steps` ahead of a value.
pub(super) fn run_before(expr: &mut Expr, steps: TokenStream, position: Position) {
    if !steps.is_empty() {
        let span = syn::spanned::Spanned::span(expr);
        let inner = place::unparenthesized_mut(expr);
        *inner = position.block(span, quote!({ #steps } #inner));
    }
}
