//! The `autograd` option: a second guard, through which the function's result passes.

use super::{tensors, Function};
use crate::tokens::local;
use proc_macro2::TokenStream;
use quote::quote;

impl Function<'_> {
    /// On an `impl` block the option also meets backward functions, which have no graph to time.
    pub(super) fn has_autograd(&self) -> bool {
        self.options.autograd && !self.is_backward()
    }

    /// Follows the declaration of the span.
    pub(super) fn begin_autograd(&self) -> TokenStream {
        let (runtime, span, returns) = (&self.runtime, local("span"), local("returns"));
        let (visitor, guard, slot, list) =
            (local("visitor"), local("autograd"), local("slot"), local("tensors"));
        let refuse = |message| syn::Error::new_spanned(&self.signature.ident, message).into_compile_error();
        match &self.output {
            _ if !self.has_autograd() => TokenStream::new(),
            _ if self.is_async => {
                refuse("`autograd` cannot follow an `async fn`; put it on the forward that this calls")
            }
            None => refuse("`autograd` needs a function that returns tensors, and names their type"),
            Some(output) => {
                let visit = tensors::list(quote!(#runtime::Slot::of(#slot)), Some(output));
                quote! {
                    let #visitor = #runtime::Returns::visitor(#returns, |#slot, #list| { #visit });
                    let #guard = #runtime::Autograd::begin(&#span);
                }
            }
        }
    }

    /// Whether results are to go through [`finish_autograd`].
    pub(super) fn taps_results(&self) -> bool {
        self.has_autograd() && !self.is_async
    }
}

pub fn finish_autograd(runtime: &TokenStream, taps_results: bool, result: TokenStream) -> TokenStream {
    let (visitor, guard) = (local("visitor"), local("autograd"));
    if taps_results {
        quote!(#runtime::Autograd::finish(&#visitor, #result, &#guard))
    } else {
        result
    }
}
