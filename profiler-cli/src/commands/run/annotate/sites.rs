//! Walks a file's syntax, and notes what to write where.

use std::ops::Range;

use proc_macro2::Span;
use profiler_syntax::{Role, is_pass};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Block, Expr, ExprCall, ExprMethodCall, Ident, Signature, Type, Visibility};

use super::modules::is_for_tests;
use super::selection::Selection;
use super::{Edit, Site, SourceFile};
use crate::commands::run::SHIM;
use crate::commands::run::failures::hash_of;

/// The calls by which candle makes a layer of a closure.
const CLOSURE_LAYERS: &[&[&str]] = &[&["Func", "new"], &["FuncT", "new"], &["func"], &["func_t"]];

/// Words in the attributes of a type that has the derive already, cannot have it, or is a configuration.
const NO_LAYER: &[&str] = &["Weights", "packed", "Deserialize", "Parser", "Error", "Copy"];

/// Where an item starts after its attributes.
fn first_of(visibility: &Visibility, next: Span) -> Span {
    if let Visibility::Inherited = visibility { next } else { visibility.span() }
}

pub fn find(file: &mut SourceFile, syntax: &syn::File, module: &[String], selection: &Selection<'_>) {
    let place = Place { path: module.to_vec(), ..Place::default() };
    Finder { file, selection, place }.visit_file(syntax);
}

struct Finder<'a> {
    file: &'a mut SourceFile,
    selection: &'a Selection<'a>,
    place: Place,
}

/// What lies around the walk.
#[derive(Clone, Default)]
struct Place {
    path: Vec<String>,
    /// The type of the `impl` block, or the trait.
    owner: Option<String>,
    /// The user has put the attribute here or on a block around, which covers the passes.
    is_marked: bool,
    /// The attribute on the function reaches its closures.
    is_recorded: bool,
}

impl Finder<'_> {
    fn within(&mut self, name: Option<&Ident>, attributes: &[Attribute], walk: impl FnOnce(&mut Self)) {
        if is_for_tests(attributes) {
            return;
        }
        let outer = self.place.clone();
        self.place.path.extend(name.map(|name| name.unraw().to_string()));
        let is_ours = |attribute: &Attribute| {
            attribute.path().segments.last().is_some_and(|last| last.ident == "profile_layer")
        };
        self.place.is_marked |= attributes.iter().any(is_ours);
        walk(self);
        self.place = outer;
    }

    /// The attribute goes last, so one that the function has already is expanded first and wins.
    fn function(&mut self, visibility: &Visibility, signature: &Signature, body: &Block) {
        let (name, owner) = (self.place.path.join("::"), self.place.owner.take());
        let role = self.selection.role_of(&name, owner.as_deref(), signature, body);
        self.place.is_recorded = role.is_some_and(|role| role != Role::Constructor);
        let Some(role) = role else { return };
        let first = first_of(visibility, signature.span());
        let owner = owner.map(|owner| format!("__owner = \"{owner}::\", ")).unwrap_or_default();
        let attribute = format!("#[::{SHIM}::profile_layer({owner}__role = {role:?}, crate = ::{SHIM})] ");
        // The user's own attribute on a block covers all but what --function names.
        let is_covered =
            self.place.is_marked && (role != Role::Pass || is_pass(&signature.ident.to_string()));
        let edit = (!is_covered).then(|| Edit::insert(self.file.bytes(first).start, attribute));
        self.add_site(
            name,
            first,
            body.brace_token.span.close(),
            edit.into_iter().collect(),
            self.place.is_recorded,
        );
    }

    /// Lets a struct or an enum list its fields, among which the recorder finds the weights.
    fn fields(&mut self, name: &Ident, attributes: &[Attribute], first: Span, whole: Span) {
        let lists = attributes.iter().filter_map(|attribute| attribute.meta.require_list().ok());
        let mut words = lists.flat_map(|list| list.tokens.clone()).map(|word| word.to_string());
        if !is_for_tests(attributes) && !words.any(|word| NO_LAYER.contains(&&*word)) {
            let derive = format!("#[derive(::{SHIM}::Weights)] #[weights(crate = ::{SHIM}, __inferred)] ");
            let edit = Edit::insert(self.file.bytes(first).start, derive);
            self.add_site(format!("{}::{name}", self.place.path.join("::")), first, whole, vec![edit], false);
        }
    }

    /// A closure that is a layer goes by the name of the function that makes it.
    fn closure(&mut self, argument: Option<&Expr>) {
        let (Some(Expr::Closure(closure)), Some(maker)) = (argument, self.place.path.last()) else { return };
        let name = self.place.path.join("::");
        if self.place.is_recorded || self.selection.skips(&name) {
            return;
        }
        let (span, options) =
            (closure.span(), format!("name = {maker:?}, kind = {maker:?}, crate = ::{SHIM}"));
        let Range { start, end } = self.file.bytes(span);
        let opening = Edit::insert(start, format!("::{SHIM}::__private::profile_closure!(({options}) "));
        self.add_site(name, span, span, vec![opening, Edit::insert(end, ")".into())], true);
    }

    fn add_site(&mut self, name: String, first: Span, last: Span, edits: Vec<Edit>, is_recorded: bool) {
        let fingerprint =
            hash_of((&name, &self.file.text[self.file.bytes(first).start..self.file.bytes(last).end]));
        self.file.sites.push(Site {
            is_recorded,
            name,
            lines: first.start().line..=last.end().line,
            fingerprint,
            edits,
        });
    }
}

impl Visit<'_> for Finder<'_> {
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        self.within(Some(&item.ident), &item.attrs, |finder| visit::visit_item_mod(finder, item));
    }

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        let owner = match &*item.self_ty {
            Type::Path(owner) => owner.path.segments.last().map(|last| &last.ident),
            _ => None,
        };
        self.within(owner, &item.attrs, |finder| {
            finder.place.owner = owner.map(Ident::to_string);
            visit::visit_item_impl(finder, item);
        });
    }

    fn visit_item_struct(&mut self, item: &syn::ItemStruct) {
        self.fields(&item.ident, &item.attrs, first_of(&item.vis, item.struct_token.span), item.span());
    }

    fn visit_item_enum(&mut self, item: &syn::ItemEnum) {
        self.fields(&item.ident, &item.attrs, first_of(&item.vis, item.enum_token.span), item.span());
    }

    fn visit_item_trait(&mut self, item: &syn::ItemTrait) {
        self.within(Some(&item.ident), &item.attrs, |finder| visit::visit_item_trait(finder, item));
    }

    fn visit_item_fn(&mut self, item: &syn::ItemFn) {
        self.within(Some(&item.sig.ident), &item.attrs, |finder| {
            finder.function(&item.vis, &item.sig, &item.block);
            visit::visit_item_fn(finder, item);
        });
    }

    fn visit_impl_item_fn(&mut self, item: &syn::ImplItemFn) {
        self.within(Some(&item.sig.ident), &item.attrs, |finder| {
            finder.function(&item.vis, &item.sig, &item.block);
            visit::visit_impl_item_fn(finder, item);
        });
    }

    fn visit_trait_item_fn(&mut self, item: &syn::TraitItemFn) {
        let Some(body) = &item.default else { return };
        self.within(Some(&item.sig.ident), &item.attrs, |finder| {
            finder.function(&Visibility::Inherited, &item.sig, body);
            visit::visit_trait_item_fn(finder, item);
        });
    }

    fn visit_expr_call(&mut self, call: &ExprCall) {
        if let Expr::Path(function) = &*call.func {
            let names: Vec<_> =
                function.path.segments.iter().map(|segment| segment.ident.to_string()).collect();
            let names: Vec<_> = names.iter().map(String::as_str).collect();
            self.closure(call.args.first().filter(|_| CLOSURE_LAYERS.iter().any(|end| names.ends_with(end))));
        }
        visit::visit_expr_call(self, call);
    }

    fn visit_expr_method_call(&mut self, call: &ExprMethodCall) {
        visit::visit_expr_method_call(self, call);
        self.closure(call.args.first().filter(|_| call.method == "add_fn"));
    }
}
