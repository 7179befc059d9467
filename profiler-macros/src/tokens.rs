//! The names and spans that expansions share.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{quote, ToTokens};
use syn::ext::IdentExt;

/// The static that describes the function. Finding it also shows that a body was expanded before.
pub const SITE: &str = "__PROFILER_SITE";

/// A local of the expansion, which the user's code cannot see.
pub fn local(name: &str) -> Ident {
    Ident::new(&format!("__profiler_{name}"), Span::mixed_site())
}

/// The local that holds an index of a receiver.
pub fn hoisted_index(position: usize) -> Ident {
    local(&format!("index_{position}"))
}

/// An item of the expansion. Items have no hygiene, so only the name keeps it apart.
pub fn item(name: &str) -> Ident {
    Ident::new(name, Span::call_site())
}

/// Points at the user's code, while lints still know that it is generated.
pub fn generated_at(span: Span) -> Span {
    Span::call_site().located_at(span)
}

pub fn group(delimiter: Delimiter, span: Span, inner: impl ToTokens) -> TokenStream {
    let mut group = Group::new(delimiter, inner.into_token_stream());
    group.set_span(span);
    TokenTree::from(group).into()
}

/// A second use of the user's variable, about which lints stay quiet.
pub fn reused(variable: &Ident) -> TokenStream {
    group(Delimiter::Parenthesis, generated_at(variable.span()), variable)
}

pub fn optional(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or_else(
        || quote!(::core::option::Option::None),
        |value| quote!(::core::option::Option::Some(#value)),
    )
}

pub fn name_of(ident: &Ident) -> String {
    ident.unraw().to_string()
}

pub fn line_of(span: Span) -> u32 {
    span.unwrap().line() as u32
}

/// The layer that `probe` has reached.
pub fn instance_of(probe: &TokenStream) -> TokenStream {
    quote!(#probe.probe_instance().or_layer(#probe.probe_weights()))
}
