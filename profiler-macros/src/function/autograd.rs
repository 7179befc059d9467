//! The `autograd` option: a second guard, through which the function's result passes.
//!
//! ```text
//! let span = Span::enter(..);
//! let visitor = Returns::visitor(returns, |slot, tensors| { Probe::of_mut(slot).probe_tensors(tensors); });
//! let autograd = Autograd::begin(&span);
//! Autograd::finish(&visitor, Span::close(reader, { BODY }, span), &autograd)
//! ```

use super::{tensors, Function};
use crate::tokens::local;
use proc_macro2::TokenStream;
use quote::quote;

impl Function<'_> {
    /// On an `impl` block the option also meets backward functions, which have no graph to time.
    fn has_autograd(&self) -> bool {
        self.options.autograd && !self.is_backward()
    }

    /// Follows the declaration of the span.
    pub(super) fn begin_autograd(&self) -> TokenStream {
        let runtime = &self.runtime;
        let [span, returns] = ["span", "returns"].map(local);
        let [visitor, guard, slot, list] = ["visitor", "autograd", "slot", "tensors"].map(local);
        let refuse = |message| syn::Error::new_spanned(&self.signature.ident, message).into_compile_error();
        match &self.output {
            _ if !self.has_autograd() => TokenStream::new(),
            _ if self.is_async => {
                refuse("`autograd` cannot follow an `async fn`; put it on the forward that this calls")
            }
            None => refuse("`autograd` needs a function that returns tensors, and names their type"),
            Some(output) => {
                let visit = tensors::list(quote!(#runtime::Probe::of_mut(#slot)), Some(output));
                quote! {
                    let #visitor = #runtime::Returns::visitor(#returns, |#slot, #list| { #visit });
                    let #guard = #runtime::Autograd::begin(&#span);
                }
            }
        }
    }

    /// Passes one of the function's results through the guard, if there is one.
    pub(super) fn finish_autograd(&self, result: TokenStream) -> TokenStream {
        if !self.has_autograd() || self.is_async {
            return result;
        }
        let runtime = &self.runtime;
        let [visitor, guard] = ["visitor", "autograd"].map(local);
        quote!(#runtime::Autograd::finish(&#visitor, #result, &#guard))
    }
}
