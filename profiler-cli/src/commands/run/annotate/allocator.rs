//! Puts the counting allocator around a program's own.
//!
//! The program may use its static, so that stays as it is. The attribute moves to a second one:
//!
//! ```text
//! static OWN: Jemalloc = { #[global_allocator] static COUNTED: Allocator<Borrowed<Jemalloc>> = …(&OWN); Jemalloc };
//! ```

use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Item, ItemStatic, Meta, Token, Type};

use super::{Edit, SourceFile};
use crate::commands::run::SHIM;

pub fn wrap(file: &mut SourceFile, syntax: &syn::File) {
    for item in &syntax.items {
        if let Item::Static(item) = item {
            file.allocators.extend(condition(item, file));
        }
    }
    Wrapper(file).visit_file(syntax);
}

/// The `cfg` under which `item` is the global allocator. `None` if it never is.
fn condition(item: &ItemStatic, file: &SourceFile) -> Option<String> {
    let (_, predicate) = item.attrs.iter().find_map(marker)?;
    let cfgs = item.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    let cfgs = cfgs.filter_map(|attribute| Some(attribute.meta.require_list().ok()?.tokens.to_string()));
    let all: Vec<_> = cfgs.chain(predicate.map(|predicate| file.one_line(&predicate))).collect();
    Some(format!("all({})", all.join(", ")))
}

/// The `global_allocator` in an attribute, with the predicate of a `cfg_attr` around it.
fn marker(attribute: &Attribute) -> Option<(Meta, Option<Meta>)> {
    let is_marker = |meta: &Meta| meta.path().is_ident("global_allocator");
    if !attribute.path().is_ident("cfg_attr") {
        return is_marker(&attribute.meta).then(|| (attribute.meta.clone(), None));
    }
    let mut parts =
        attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).ok()?.into_iter();
    let predicate = parts.next();
    Some((parts.find(is_marker)?, predicate))
}

struct Wrapper<'a>(&'a mut SourceFile);

impl Visit<'_> for Wrapper<'_> {
    fn visit_item_static(&mut self, item: &ItemStatic) {
        visit::visit_item_static(self, item);
        let Some((marker, predicate)) = item.attrs.iter().find_map(marker) else { return };
        let file = &mut *self.0;
        if is_counted(&item.ty, file) {
            return;
        }
        let predicate = predicate.map_or_else(|| "all()".into(), |predicate| file.one_line(&predicate));
        let (name, own) = (&item.ident, file.one_line(&item.ty));
        let borrowed = format!("::{SHIM}::__private::Borrowed");
        // The constant keeps the braces from being called unnecessary where the predicate is false.
        let counted = format!(
            "{{ #[cfg({predicate})] #[global_allocator] static __PROFILER_HEAP: ::{SHIM}::Allocator<{borrowed}<{own}>> = \
             ::{SHIM}::Allocator::new({borrowed}(&{name})); const _: () = (); "
        );
        let value = file.bytes(item.expr.span());
        file.edits.extend([
            Edit { bytes: file.bytes(marker.span()), text: "doc(hidden)".into() },
            Edit::insert(value.start, counted),
            Edit::insert(value.end, " }".into()),
        ]);
    }
}

/// Whether a program that has the library has wrapped its allocator itself.
fn is_counted(own: &Type, file: &SourceFile) -> bool {
    let Type::Path(own) = own else { return false };
    own.path.segments.last().is_some_and(|last| last.ident == "Allocator") && file.text.contains("profiler::")
}
