//! An `async` body runs in a future of its own, whose polls a wrapper can see.
//! `async fn forward(x: Tensor) -> Tensor { BODY }` becomes
//!
//! ```text
//! async fn forward(outer_x: Tensor) -> Tensor {
//!     /* the site and `returns`, as in any function */
//!     let future = pin!(async move {
//!         let x = outer_x;
//!         let span = Span::enter_with(&SITE, Instance::NONE, |tensors| { .. }, Given::NONE);
//!         let value = Span::close(reader, { BODY }, span);
//!         value
//!     });
//!     Task::new(future).await
//! }
//! ```

use super::{never, readable_output, Function};
use crate::tokens::{self, local};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use std::collections::HashSet;
use syn::{parse_quote, Block, Expr, ExprAsync, FnArg, Pat, ReturnType, Signature, Stmt, Type};

impl Function<'_> {
    pub(super) fn async_fn(&self, signature: &mut Signature, body: &mut Block) -> TokenStream {
        let inputs = signature.inputs.iter_mut().enumerate();
        let mut names = HashSet::new();
        let rebind: TokenStream = inputs.map(|(at, input)| rebind(at, input, &mut names)).collect();
        if matches!(&signature.output, ReturnType::Type(_, ty) if matches!(**ty, Type::Never(_))) {
            // Nothing may follow such a body, and the inner future must not have its type.
            let enter = self.enter(&self.rewrite(body));
            let (items, rest) = super::split_after_items(&body.stmts);
            let poll = self.poll(quote!(#(#items)* #rebind #enter #(#rest)*));
            return quote!(let () = { #poll }; ::core::unreachable!());
        }
        let infer = self.infer_return_type();
        let leave = never(quote!(return));
        let run = self.run_async(body);
        let poll = self.poll(quote!(#leave #rebind #run));
        quote!(#infer #poll)
    }

    /// `async_trait` has made the body `Box::pin(async move { bindings; let __ret: T = body; __ret })`.
    pub(super) fn async_trait_fn(&mut self, outer: &mut Block) -> Option<TokenStream> {
        self.signature.generics.lifetimes().find(|parameter| parameter.lifetime.ident == "async_trait")?;
        let [Stmt::Expr(Expr::Call(pin), None)] = &mut outer.stmts[..] else { return None };
        let Some(Expr::Async(ExprAsync { block, .. })) = pin.args.first_mut() else { return None };
        let position = block.stmts.iter().rposition(|statement| matches!(statement, Stmt::Local(_)))?;
        let (bindings, [Stmt::Local(result), ..]) = block.stmts.split_at_mut(position) else { return None };
        let (Pat::Type(typed), Expr::Block(body)) = (&result.pat, &mut *result.init.as_mut()?.expr) else {
            return None;
        };

        self.is_async = true;
        self.output = readable_output(&ReturnType::Type(Default::default(), typed.ty.clone()));
        self.this = self.this.as_ref().map(|this| Ident::new("__self", this.span()));
        // Its pattern bindings have other names outside the future, so only plain ones can be read.
        self.signature.inputs =
            std::mem::take(&mut self.signature.inputs).into_iter().filter(is_named_by_user).collect();
        let runtime = &self.runtime;
        let returns = local("returns");
        let ty = &typed.ty;
        let leave = never(quote!(return));
        let run = self.run_async(&mut body.block);
        let poll =
            self.poll(quote!(let #returns = #runtime::Returns::<#ty>::unknown(); #leave #(#bindings)* #run));
        block.stmts = vec![Stmt::Expr(Expr::Verbatim(poll), None)];
        Some(quote!(#pin))
    }

    /// The `let` drops the tail's temporaries before the parameters, as an `async fn` does.
    fn run_async(&self, body: &mut Block) -> TokenStream {
        let rewritten = self.rewrite(body);
        let enter = self.enter(&rewritten);
        let close = self.run_and_close(body);
        let value = local("value");
        quote!(#enter let #value = #close; #value)
    }

    fn poll(&self, statements: TokenStream) -> TokenStream {
        let runtime = &self.runtime;
        let future = local("future");
        quote! {
            let #future = ::core::pin::pin!(async move { #statements });
            #runtime::Task::new(#future).await
        }
    }
}

fn is_named_by_user(input: &FnArg) -> bool {
    let FnArg::Typed(typed) = input else { return true };
    !matches!(&*typed.pat, Pat::Ident(binding) if binding.ident.to_string().starts_with("__arg"))
}

/// Moves a parameter into the inner future the way the compiler moves it into the outer one, so that
/// parameters are still dropped last and in reverse.
fn rebind(position: usize, input: &mut FnArg, names: &mut HashSet<String>) -> TokenStream {
    let typed = match input {
        FnArg::Typed(typed) => typed,
        // A capture is dropped after every local, which is the first parameter's place.
        FnArg::Receiver(receiver) => {
            let this = tokens::reused(&Ident::new("self", receiver.self_token.span));
            return quote!({ let _captured = &#this; });
        }
    };
    let attributes = std::mem::take(&mut typed.attrs);
    let pattern = (*typed.pat).clone();
    typed.attrs.extend(attributes.iter().filter(|attribute| attribute.path().is_ident("cfg")).cloned());
    let conditions = &typed.attrs;
    let whole = local(&format!("argument_{position}"));
    match &pattern {
        Pat::Ident(plain) if plain.by_ref.is_none() && plain.subpat.is_none() => {
            // The same name for the docs, but not the user's variable, whose lints must fire once.
            // Only a macro can give two parameters one name.
            let is_unique = names.insert(tokens::name_of(&plain.ident));
            let mut outer = if is_unique { plain.ident.clone() } else { whole };
            outer.set_span(proc_macro2::Span::mixed_site().located_at(outer.span()));
            *typed.pat = parse_quote!(#outer);
            quote!(#(#attributes)* let #pattern = #outer;)
        }
        _ => {
            *typed.pat = parse_quote!(#whole);
            quote!(#(#conditions)* let mut #whole = #whole; #(#attributes)* let #pattern = #whole;)
        }
    }
}
