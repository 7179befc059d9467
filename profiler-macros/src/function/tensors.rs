//! The code that lists the tensors among a function's arguments and in its result.
//! The parameters `x: &Tensor, state: Option<(Tensor, Mode)>` give
//!
//! ```text
//! Probe::of(&x).probe_tensors(tensors);
//! Probe::of(&state).probe_peel().probe_item::<0>().probe_tensors(tensors);
//! Probe::of(&state).probe_peel().probe_item::<1>().probe_tensors(tensors);
//! ```

use crate::body::bound_names;
use crate::tokens::{self, local, name_of};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use std::collections::HashSet;
use syn::{FnArg, GenericArgument, Pat, PatType, PathArguments, Signature, Type};

/// Each variable that the parameters bind.
pub fn bindings(signature: &Signature) -> impl Iterator<Item = (&PatType, Ident)> {
    let typed = signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(typed),
        FnArg::Receiver(_) => None,
    });
    typed.flat_map(|typed| bound_names(&typed.pat).into_iter().map(move |name| (typed, name)))
}

/// A parameter that the body does not read is left alone, so that `unused_variables` still fires.
pub fn inputs(runtime: &TokenStream, signature: &Signature, used: &HashSet<String>) -> TokenStream {
    let is_read =
        |(_, name): &(&PatType, Ident)| used.contains(&name_of(name)) || name_of(name).starts_with('_');
    let read = |(parameter, name): (&PatType, Ident)| {
        let conditions = parameter.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
        let is_whole =
            matches!(&*parameter.pat, Pat::Ident(plain) if plain.by_ref.is_none() && plain.ident == name);
        let list = |value| list(quote!(#runtime::Probe::of(#value)), is_whole.then_some(&*parameter.ty));
        let reused = tokens::reused(&name);
        let value = local("value");
        let read = if name_of(&name).starts_with('_') {
            // Clippy objects to any use of such a name, except on the left of an assignment.
            let list = list(quote!(*#value));
            quote!(*#runtime::nowhere(#runtime::inspect(&#reused, #[inline(always)] |#value| { #list })) = ();)
        } else {
            list(quote!(&#reused))
        };
        quote!(#(#conditions)* { #read })
    };
    bindings(signature).filter(is_read).map(read).collect()
}

pub fn reader(runtime: &TokenStream, output: &Type) -> TokenStream {
    let [reader, returns, result, tensors] = ["reader", "returns", "result", "tensors"].map(local);
    let list = list(quote!(#runtime::Probe::of(#result)), Some(output));
    quote!(let #reader = #runtime::Returns::reader(#returns, #[inline(always)] |#result, #tensors| { #list });)
}

/// A tuple is read item by item, since its other items need no trait.
pub fn list(probe: TokenStream, ty: Option<&Type>) -> TokenStream {
    let tensors = local("tensors");
    ty.and_then(|ty| list_items(&probe, ty)).unwrap_or_else(|| quote!(#probe.probe_tensors(#tensors);))
}

fn list_items(probe: &TokenStream, ty: &Type) -> Option<TokenStream> {
    match ty {
        Type::Tuple(tuple) if (2..=6).contains(&tuple.elems.len()) => {
            let item = |(at, ty)| list(quote!(#probe.probe_item::<#at>()), Some(ty));
            Some(tuple.elems.iter().enumerate().map(item).collect())
        }
        Type::Reference(reference) => list_items(&quote!(#probe.probe_peel()), &reference.elem),
        Type::Group(group) => list_items(probe, &group.elem),
        Type::Path(path) => {
            let last = path.path.segments.last()?;
            let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
            let GenericArgument::Type(inner) = arguments.args.first()? else { return None };
            match &*last.ident.to_string() {
                "Option" => list_items(&quote!(#probe.probe_peel()), inner),
                "Result" => list_items(&quote!(#probe.probe_ok()), inner),
                _ => None,
            }
        }
        _ => None,
    }
}
