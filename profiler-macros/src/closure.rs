//! Records a closure that is a layer, such as that of candle's `Func`. An attribute cannot go on an
//! expression, so `layer-profiler run` writes `profile_closure!((options) |x| BODY)`, which becomes
//!
//! ```text
//! |x| { /* the body that `function` makes of `fn closure(x: _) -> _ { BODY }` */ }
//! ```

use crate::options::Options;
use crate::{function, groups, Attribute};
use proc_macro2::{Group, Ident, TokenStream};
use quote::{quote, ToTokens};
use syn::parse::{ParseStream, Parser};
use syn::{Expr, ExprClosure, Item, Pat, Result};

pub fn expand(tokens: TokenStream) -> Result<TokenStream> {
    let parse = |input: ParseStream<'_>| Ok((input.parse::<Group>()?, input.parse::<ExprClosure>()?));
    let (arguments, mut closure) = parse.parse2(tokens)?;
    let mut options = Options::parse(Attribute::Layer, arguments.stream())?;
    options.is_closure = true;

    let name = Ident::new("closure", closure.inputs_begin.span);
    let inputs = closure.inputs.iter().map(|input| match input {
        Pat::Type(typed) => quote!(#typed),
        pattern => quote!(#pattern: _),
    });
    let body = match &*closure.body {
        Expr::Block(block) if block.label.is_none() => quote!(#block),
        value => quote!({ #value }),
    };
    let mut item: Item = syn::parse2(quote!(fn #name(#(#inputs),*) -> _ #body))?;
    groups::make_visible(&mut item);
    if let Item::Fn(function) = &mut item {
        function::instrument(Attribute::Layer, &options, function);
        let block = &function.block;
        *closure.body = Expr::Verbatim(quote!(#block));
    }
    Ok(closure.into_token_stream())
}
