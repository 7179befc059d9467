//! The attributes of layer-profiler. Use them through the `layer-profiler` crate.
//!
//! Without the `enabled` feature they return their input. With it, `options` parses their
//! arguments, `item` finds the functions, `function` wraps each, and `body` rewrites its calls.
//! Each module's example leaves out the runtime's path and the prefixes of the generated names.

#[cfg(feature = "enabled")]
mod body;
#[cfg(feature = "enabled")]
mod closure;
#[cfg(feature = "enabled")]
mod function;
#[cfg(feature = "enabled")]
mod groups;
#[cfg(feature = "enabled")]
mod item;
#[cfg(feature = "enabled")]
mod options;
#[cfg(feature = "enabled")]
mod tokens;
#[cfg(feature = "enabled")]
mod weights;

use proc_macro::TokenStream;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Attribute {
    Layer,
    Op,
}

// The examples need the crates that depend on this one, so tests/manual compiles them.
#[cfg_attr(not(doctest), doc = include_str!("../attributes.md"))]
#[proc_macro_attribute]
pub fn profile_layer(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(Attribute::Layer, options, item)
}

/// Records a function as an operation.
///
/// The manual of both attributes, with their options, is on [`profile_layer`](macro@profile_layer#options).
#[proc_macro_attribute]
pub fn profile_op(options: TokenStream, item: TokenStream) -> TokenStream {
    expand(Attribute::Op, options, item)
}

/// Lists the tensors in a struct's or an enum's fields as its weights.
///
/// Mark a field that is no weight, such as a rotary table, a mask or a cache, with `#[weights(buffer)]`. The
/// manual is on [`profile_layer`](macro@profile_layer#weights). With profiling off it writes nothing.
#[proc_macro_derive(Weights, attributes(weights))]
#[cfg_attr(not(feature = "enabled"), expect(unused_variables))]
pub fn derive_weights(item: TokenStream) -> TokenStream {
    #[cfg(feature = "enabled")]
    return weights::expand(item.into()).unwrap_or_else(syn::Error::into_compile_error).into();
    #[cfg(not(feature = "enabled"))]
    TokenStream::new()
}

#[cfg(feature = "enabled")]
#[doc(hidden)]
#[proc_macro]
pub fn profile_closure(input: TokenStream) -> TokenStream {
    closure::expand(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[cfg(feature = "enabled")]
fn expand(attribute: Attribute, options: TokenStream, item: TokenStream) -> TokenStream {
    item::expand(attribute, options.into(), item.clone().into()).map_or_else(
        // The item stands in beside the error, so that one mistake gives one error.
        |error| TokenStream::from_iter([error.into_compile_error().into(), item.clone()]),
        |expanded| expanded.map_or_else(|| item.clone(), Into::into),
    )
}

#[cfg(not(feature = "enabled"))]
fn expand(_: Attribute, _: TokenStream, item: TokenStream) -> TokenStream {
    item
}
