//! `#[derive(Weights)]`. `struct Block { scale: Tensor, heads: Vec<Head>, #[weights(buffer)] mask: Tensor }` gets
//!
//! ```text
//! impl Weights for Block {
//!     fn list(&self, tensors: &mut Tensors) {
//!         match self {
//!             Self { scale: field_0, heads: field_1, .. } => {
//!                 list_field(tensors, "scale", Marking::Plain, |tensors| { /* `field_0`'s */ }, /* its instance */);
//!                 Probe::of(field_1).probe_each(&mut |item| { /* the same for `item` */ });
//!                 skip_field(tensors, "mask");
//!             }
//!         }
//!     }
//! }
//! ```
//!
//! The field's type is followed as it is written, so that what it holds needs no trait.

use crate::options::{crate_path, flag, value};
use crate::tokens::{instance_of, local, name_of};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Error, Fields, GenericArgument, Item, Member, Path, PathArguments, Result, Type};

/// Written by `layer-profiler run`, for which the recorder must tell weights from buffers.
const INFERRED: &str = "__inferred";

const CONTAINERS: &[&str] = &["Option", "Box", "Rc", "Arc", "Vec", "VecDeque", "HashMap", "BTreeMap"];
/// These are opened only where the user has asked for it, since another thread may try the lock meanwhile.
const CELLS: &[&str] = &["RefCell", "Mutex", "RwLock"];
/// A list of these is one tensor.
const ELEMENTS: &[&str] = &["f32", "f64", "i8", "u8"];
/// A list of these is a shape or a setting.
const SETTINGS: &[&str] = &["bool", "usize", "u32", "u64", "i32", "i64", "String", "str"];

#[derive(Default)]
struct Options {
    crate_path: Option<Path>,
    is_inferred: bool,
}

struct Derive {
    runtime: TokenStream,
    is_inferred: bool,
}

pub fn expand(tokens: TokenStream) -> Result<TokenStream> {
    let item: Item = syn::parse2(tokens)?;
    let (attributes, name, generics, forms) = match &item {
        Item::Struct(item) => (&item.attrs, &item.ident, &item.generics, vec![(quote!(Self), &item.fields)]),
        Item::Enum(item) => {
            let forms =
                item.variants.iter().map(|syn::Variant { ident, fields, .. }| (quote!(Self::#ident), fields));
            (&item.attrs, &item.ident, &item.generics, forms.collect())
        }
        other => return Err(Error::new_spanned(other, "`#[derive(Weights)]` goes on a struct or an enum")),
    };
    let options = Options::parse(attributes)?;
    let crate_path = crate_path(options.crate_path.as_ref());
    let derive = Derive { runtime: quote!(#crate_path::__private), is_inferred: options.is_inferred };
    let arms = forms.iter().map(|(path, fields)| derive.arm(path, fields)).collect::<Result<Vec<_>>>()?;
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let (runtime, tensors) = (&derive.runtime, local("tensors"));
    Ok(quote! {
        #[automatically_derived]
        impl #parameters #runtime::Weights for #name #arguments #bounds {
            #[inline]
            fn list(&self, #tensors: &mut #runtime::Tensors) {
                match *self { #(#arms)* }
            }
        }
    })
}

impl Options {
    fn parse(attributes: &[Attribute]) -> Result<Self> {
        let mut options = Self::default();
        for attribute in ours(attributes) {
            attribute.parse_nested_meta(|option| {
                if option.path.is_ident("crate") {
                    options.crate_path = Some(value(&option, "crate = my_crate::profiler")?);
                } else if option.path.is_ident(INFERRED) {
                    options.is_inferred = true;
                } else {
                    return Err(option.error("on a type, `#[weights]` has only the option `crate`"));
                }
                Ok(())
            })?;
        }
        Ok(options)
    }
}

fn ours(attributes: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attributes.iter().filter(|attribute| attribute.path().is_ident("weights"))
}

/// The variant of the runtime's `Marking` that the options ask for, or `None` for a buffer.
fn marking(attributes: &[Attribute], otherwise: TokenStream) -> Result<Option<TokenStream>> {
    let (mut is_buffer, mut is_flattened) = (false, false);
    for attribute in ours(attributes) {
        attribute.parse_nested_meta(|option| {
            if option.path.is_ident("buffer") {
                is_buffer = flag(&option, "buffer")?;
            } else if option.path.is_ident("flatten") {
                is_flattened = flag(&option, "flatten")?;
            } else {
                return Err(
                    option.error("on a field, `#[weights]` has only the options `buffer` and `flatten`")
                );
            }
            Ok(())
        })?;
    }
    Ok((!is_buffer).then(|| if is_flattened { quote!(Flatten) } else { otherwise }))
}

impl Derive {
    fn arm(&self, path: &TokenStream, fields: &Fields) -> Result<TokenStream> {
        let (mut bindings, mut steps) = (Vec::new(), TokenStream::new());
        for (position, (field, member)) in fields.iter().zip(fields.members()).enumerate() {
            let binding = local(&format!("field_{position}"));
            let name = match &member {
                Member::Named(name) => name_of(name),
                Member::Unnamed(_) => position.to_string(),
            };
            let runtime = &self.runtime;
            let unmarked = if self.is_inferred { quote!(Inferred) } else { quote!(Plain) };
            let Some(marking) = marking(&field.attrs, unmarked)? else {
                let tensors = local("tensors");
                steps.extend(quote!(#runtime::skip_field(#tensors, #name);));
                continue;
            };
            let marked = quote!(#name, #runtime::Marking::#marking);
            let step = self.walk(&quote!(#runtime::Probe::of(#binding)), &field.ty, &marked);
            if !step.is_empty() {
                bindings.push(quote!(#member: ref #binding));
                steps.extend(step);
            }
        }
        Ok(quote!(#path { #(#bindings,)* .. } => { #steps }))
    }

    /// Lists what `probe` holds, whose type is written as `ty`. `field` is the name and the marking.
    fn walk(&self, probe: &TokenStream, ty: &Type, field: &TokenStream) -> TokenStream {
        let runtime = &self.runtime;
        let [tensors, item] = ["tensors", "item"].map(local);
        if is_among(ty, ELEMENTS) || is_among(ty, SETTINGS) {
            return TokenStream::new();
        }
        match (ty, self.item_type(ty)) {
            (Type::Group(group), _) => self.walk(probe, &group.elem, field),
            (Type::Tuple(tuple), _) if (2..=6).contains(&tuple.elems.len()) => {
                let item = |(at, ty)| self.walk(&quote!(#probe.probe_item::<#at>()), ty, field);
                tuple.elems.iter().enumerate().map(item).collect()
            }
            (_, Some(inner)) if !is_among(inner, ELEMENTS) => {
                let each = self.walk(&quote!(#runtime::Probe::of(#item)), inner, field);
                if each.is_empty() {
                    each
                } else {
                    quote!(#probe.probe_each(&mut |#item| { #each });)
                }
            }
            _ => {
                let instance = instance_of(probe);
                quote!(#runtime::list_field(#tensors, #field, |#tensors| #probe.probe_tensors(#tensors), #instance);)
            }
        }
    }

    fn item_type<'t>(&self, ty: &'t Type) -> Option<&'t Type> {
        let path = match ty {
            Type::Reference(reference) => return Some(&reference.elem),
            Type::Array(array) => return Some(&array.elem),
            Type::Slice(slice) => return Some(&slice.elem),
            Type::Path(path) => path,
            _ => return None,
        };
        let last = path.path.segments.last()?;
        let name = name_of(&last.ident);
        let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
        let is_opened = CONTAINERS.contains(&&*name) || (CELLS.contains(&&*name) && !self.is_inferred);
        match arguments.args.iter().nth(usize::from(name.ends_with("Map"))).filter(|_| is_opened)? {
            GenericArgument::Type(inner) => Some(inner),
            _ => None,
        }
    }
}

fn is_among(ty: &Type, names: &[&str]) -> bool {
    matches!(ty, Type::Path(ty) if names.iter().any(|name| ty.path.is_ident(name)))
}
