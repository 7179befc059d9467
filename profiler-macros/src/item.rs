//! Finds the functions that an attribute stands for. `#[profile_layer(shallow)]` on an `impl` block gives
//!
//! ```text
//! impl Block {
//!     #[::profiler::profile_layer(__owner = "Block::", shallow)]
//!     fn forward(&self, x: &Tensor) -> Tensor { .. }
//!
//!     #[::profiler::profile_layer(__owner = "Block::", __role = Helper, crate = ::profiler, shallow)]
//!     fn features(&self, x: &Tensor) -> Tensor { .. }
//!
//!     fn depth(&self) -> usize { .. }
//! }
//! ```

use crate::options::{Options, OWNER, ROLE};
use crate::tokens::name_of;
use crate::{function, groups, Attribute};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use profiler_syntax::Role;
use quote::{quote, ToTokens};
use syn::{parse_quote, Block, Error, ImplItem, Item, Result, Signature, TraitItem, TraitItemFn, Type};

/// `None` leaves the item as it is.
pub fn expand(
    attribute: Attribute,
    arguments: TokenStream,
    tokens: TokenStream,
) -> Result<Option<TokenStream>> {
    let arguments = groups::make_visible_in(arguments);
    let options = Options::parse(attribute, arguments.clone())?;
    if let Ok(TraitItemFn { sig, default: None, .. }) = syn::parse2(tokens.clone()) {
        let message = format!("`#[{}]` needs a body; put it on the implementations", attribute.name());
        return Err(Error::new_spanned(sig.ident, message));
    }
    // The compiler reports a syntax error better, and an editor goes on completing.
    let Ok(mut item) = syn::parse2::<Item>(tokens) else { return Ok(None) };
    groups::make_visible(&mut item);
    match &mut item {
        Item::Fn(function) => {
            if let Some(keyword) = function.sig.constness {
                let message =
                    format!("`#[{}]` cannot time a `const fn`; remove one of the two", attribute.name());
                return Err(Error::new_spanned(keyword, message));
            }
            function::instrument(attribute, &options, function);
        }
        Item::Impl(_) | Item::Trait(_) | Item::Mod(syn::ItemMod { content: Some(_), .. })
            if attribute == Attribute::Layer =>
        {
            Marker { options: &options, arguments }.mark_within(&mut item);
        }
        other => return Err(misplaced(attribute, other)),
    }
    Ok(Some(item.into_token_stream()))
}

fn misplaced(attribute: Attribute, item: &Item) -> Error {
    let places = match attribute {
        Attribute::Layer => "a function, an `impl` block, a trait or an inline `mod`",
        Attribute::Op => "a function",
    };
    let keyword = item.to_token_stream().into_iter().find_map(|token| match token {
        TokenTree::Ident(ident) if ident != "pub" => Some(ident.span()),
        _ => None,
    });
    Error::new(keyword.unwrap_or_else(Span::call_site), format!("`#[{}]` goes on {places}", attribute.name()))
}

/// Puts the attribute on each function of a model in a block. It comes last, so that a function's own attribute, and
/// one such as `async_trait` on the block, is expanded first.
struct Marker<'a> {
    options: &'a Options,
    arguments: TokenStream,
}

impl Marker<'_> {
    fn mark_within(&self, item: &mut Item) {
        match item {
            Item::Fn(function) => {
                self.mark(&mut function.attrs, &mut function.sig, &mut function.block, None)
            }
            Item::Mod(module) => {
                module
                    .content
                    .iter_mut()
                    .flat_map(|(_, items)| items)
                    .for_each(|item| self.mark_within(item));
            }
            Item::Impl(block) => {
                let owner = match &*block.self_ty {
                    Type::Path(owner) => owner.path.segments.last().map(|last| &last.ident),
                    _ => None,
                };
                for item in &mut block.items {
                    if let ImplItem::Fn(function) = item {
                        self.mark(&mut function.attrs, &mut function.sig, &mut function.block, owner);
                    }
                }
            }
            Item::Trait(block) => {
                for item in &mut block.items {
                    if let TraitItem::Fn(TraitItemFn { attrs, sig, default: Some(body), .. }) = item {
                        self.mark(attrs, sig, body, Some(&block.ident));
                    }
                }
            }
            _ => {}
        }
    }

    fn mark(
        &self,
        attributes: &mut Vec<syn::Attribute>,
        signature: &mut Signature,
        body: &mut Block,
        owner: Option<&Ident>,
    ) {
        let owner = owner.map(name_of);
        let Some(role) = Role::of(owner.as_deref(), signature, body) else { return };
        let crate_path = self.options.crate_path();
        let [owner_key, role_key, role_name] =
            [OWNER, ROLE, &format!("{role:?}")].map(|name| Ident::new(name, Span::call_site()));
        let owner = owner.map(|owner| format!("{owner}::")).map(|owner| quote!(#owner_key = #owner,));
        let arguments = if role == Role::Pass {
            self.arguments.clone()
        } else {
            // The other options speak of a pass and of its arguments.
            let shallow = self.options.shallow.then(|| quote!(shallow));
            quote!(#role_key = #role_name, crate = #crate_path, #shallow)
        };
        attributes.push(parse_quote!(#[#crate_path::profile_layer(#owner #arguments)]));
    }
}
