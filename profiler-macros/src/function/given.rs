//! The options that are expressions, as closures that the recorder may call.
//! `name = self.id, flops = 2 * x.len()` becomes
//!
//! ```text
//! Given {
//!     name: Some(&|name| Given::display(name, &(self.id))),
//!     flops: Some(&|| Given::count(2 * x.len())),
//!     bytes: None,
//!     params: None,
//! }
//! ```

use crate::options::Options;
use crate::tokens::{group, local, optional};
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprLit, Lit};

/// `None` if there is none. `this` is what the body calls `self`.
pub fn options(runtime: &TokenStream, options: &Options, this: Option<&Ident>) -> Option<TokenStream> {
    let name = options.name.as_ref().filter(|_| options.literal_name().is_none());
    let amounts = [&options.flops, &options.bytes, &options.params].map(Option::as_ref);
    if name.is_none() && amounts.iter().all(Option::is_none) {
        return None;
    }
    let out = local("name");
    let name = optional(name.map(|name| quote!(&|#out| #runtime::Given::display(#out, &(#name)))));
    let [flops, bytes, params] =
        amounts.map(|amount| optional(amount.map(|amount| evaluate(runtime, amount))));
    let given = quote!(#runtime::Given { name: #name, flops: #flops, bytes: #bytes, params: #params });
    Some(match this {
        Some(this) if this != "self" => rename_self(given, this),
        _ => given,
    })
}

/// `async_trait` has renamed `self` in the body, but not in the options.
fn rename_self(input: TokenStream, this: &Ident) -> TokenStream {
    let mut output = TokenStream::new();
    let mut input = input.into_iter().peekable();
    while let Some(token) = input.next() {
        let starts_path = matches!(input.peek(), Some(TokenTree::Punct(mark)) if mark.as_char() == ':');
        output.extend(match token {
            TokenTree::Ident(word) if word == "self" && !starts_path => quote!(#this),
            TokenTree::Group(inner) => {
                group(inner.delimiter(), inner.span(), rename_self(inner.stream(), this))
            }
            other => other.into(),
        });
    }
    output
}

fn evaluate(runtime: &TokenStream, amount: &Expr) -> TokenStream {
    // Literals alone would be `i32`, which a FLOP count soon outgrows.
    let ty = is_whole_literal(amount).then(|| quote!(::<::core::primitive::u128>));
    let of = quote_spanned!(crate::tokens::generated_at(amount.span())=> count #ty (#amount));
    quote!(&|| #runtime::Given::#of)
}

fn is_whole_literal(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) => number.suffix().is_empty(),
        Expr::Binary(binary) => is_whole_literal(&binary.left) && is_whole_literal(&binary.right),
        Expr::Paren(inner) => is_whole_literal(&inner.expr),
        _ => false,
    }
}
