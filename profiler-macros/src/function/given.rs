//! The options that are expressions, as closures that the recorder may call.

use super::optional;
use crate::options::Options;
use crate::tokens::local;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprLit, Lit};

/// `None` if there is none.
pub fn options(runtime: &TokenStream, options: &Options) -> Option<TokenStream> {
    let name = options.name.as_ref().filter(|_| options.literal_name().is_none());
    let amounts = [&options.flops, &options.bytes, &options.params].map(Option::as_ref);
    if name.is_none() && amounts.iter().all(Option::is_none) {
        return None;
    }
    let out = local("name");
    let name = optional(name.map(|name| quote!(&|#out| #runtime::Given::display(#out, &(#name)))));
    let [flops, bytes, params] =
        amounts.map(|amount| optional(amount.map(|amount| evaluate(runtime, amount))));
    Some(quote!(#runtime::Given { name: #name, flops: #flops, bytes: #bytes, params: #params }))
}

fn evaluate(runtime: &TokenStream, amount: &Expr) -> TokenStream {
    // Literals alone would be `i32`, which a FLOP count soon outgrows.
    let ty = is_whole_literal(amount).then(|| quote!(::<::core::primitive::u128>));
    let of = quote_spanned!(crate::tokens::generated_at(amount.span())=> of #ty (#amount));
    quote!(&|| #runtime::Amount::#of)
}

fn is_whole_literal(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) => number.suffix().is_empty(),
        Expr::Binary(binary) => is_whole_literal(&binary.left) && is_whole_literal(&binary.right),
        Expr::Paren(inner) => is_whole_literal(&inner.expr),
        _ => false,
    }
}
