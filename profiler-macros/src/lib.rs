//! The attributes of layer-profiler. Use them through the `layer-profiler` crate.

use proc_macro::TokenStream;

/// Records a layer.
#[proc_macro_attribute]
pub fn profile_layer(_options: TokenStream, item: TokenStream) -> TokenStream {
    item
}

/// Records an operation.
#[proc_macro_attribute]
pub fn profile_op(_options: TokenStream, item: TokenStream) -> TokenStream {
    item
}
