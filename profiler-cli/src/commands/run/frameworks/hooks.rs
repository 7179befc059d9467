//! Edits that make candle call `tracing` in its adapter. Each finds its place by name, and does nothing in a
//! version that lacks it.

use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Expr, Fields, FnArg, ImplItem, ImplItemFn, Item, ItemImpl, Pat, Type};

use crate::commands::run::SHIM;
use crate::commands::run::annotate::{Edit, SourceFile};

/// The name of a field that is added to a struct.
const FIELD: &str = "__profiler";

/// One file, for the edits of one type in it.
pub struct Hooks<'a> {
    file: &'a mut SourceFile,
    syntax: &'a syn::File,
    owner: &'a str,
}

impl<'a> Hooks<'a> {
    pub fn on(file: &'a mut SourceFile, syntax: &'a syn::File, owner: &'a str) -> Self {
        Self { file, syntax, owner }
    }

    /// Gives the struct a last field of this type, with its default wherever the file builds one.
    pub fn field(&mut self, ty: &str) -> &mut Self {
        let ty = in_tracing(ty);
        for item in &self.syntax.items {
            let Item::Struct(item) = item else { continue };
            match &item.fields {
                _ if item.ident != self.owner => {}
                Fields::Named(fields) => {
                    let start = self.file.bytes(fields.brace_token.span.open()).end;
                    self.file.edits.push(Edit::insert(start, format!(" pub(crate) {FIELD}: {ty},")));
                }
                fields => self.append(fields.iter().last().map(Spanned::span), format!(", pub(crate) {ty}")),
            }
        }
        let syntax = self.syntax;
        Literals { hooks: self, is_in_own_block: false }.visit_file(syntax);
        self
    }

    /// Runs `statements` at the start of these methods.
    pub fn before(&mut self, methods: &[&str], statements: &str) -> &mut Self {
        for method in self.methods(methods) {
            let start = self.file.bytes(method.block.brace_token.span.open()).end;
            self.file.edits.push(Edit::insert(start, filled(statements, method)));
        }
        self
    }

    /// Evaluates `hook` at the start of these methods, and calls it with their result.
    pub fn after(&mut self, methods: &[&str], hook: &str) -> &mut Self {
        for method in self.methods(methods) {
            let (hook, output) = (filled(hook, method), self.file.one_line(&method.sig.output));
            let body = self.file.bytes(method.block.span());
            let opening = in_tracing(&format!("{{ @around({hook}, || {output} "));
            self.file.edits.extend([Edit::insert(body.start, opening), Edit::insert(body.end, ") }".into())]);
        }
        self
    }

    fn methods(&self, names: &[&str]) -> Vec<&'a ImplItemFn> {
        let own = blocks(self.syntax).filter(|block| is_for(block, self.owner));
        own.flat_map(methods).filter(|method| names.iter().any(|name| method.sig.ident == name)).collect()
    }

    fn append(&mut self, last: Option<proc_macro2::Span>, text: String) {
        let end = last.map(|last| self.file.bytes(last).end);
        self.file.edits.extend(end.map(|end| Edit::insert(end, text)));
    }
}

/// Lets the file's layers record themselves where their callers cannot see them.
pub fn record_layers(file: &mut SourceFile, syntax: &syn::File) {
    record(file, syntax, "shallow");
}

/// The same for a layer whose children are to have rows.
pub fn record_containers(file: &mut SourceFile, syntax: &syn::File) {
    record(file, syntax, "");
}

fn record(file: &mut SourceFile, syntax: &syn::File, options: &str) {
    for method in blocks(syntax).filter(|block| block.trait_.is_some()).flat_map(methods) {
        if ["forward", "forward_t", "step"].iter().any(|name| method.sig.ident == name) {
            let attribute =
                format!("#[::{SHIM}::profile_layer(__role = Framework, crate = ::{SHIM}, {options})] ");
            file.edits.push(Edit::insert(file.bytes(method.sig.span()).start, attribute));
        }
    }
}

fn blocks(syntax: &syn::File) -> impl Iterator<Item = &ItemImpl> {
    syntax.items.iter().filter_map(|item| if let Item::Impl(block) = item { Some(block) } else { None })
}

fn methods(block: &ItemImpl) -> impl Iterator<Item = &ImplItemFn> {
    block.items.iter().filter_map(|item| if let ImplItem::Fn(method) = item { Some(method) } else { None })
}

fn is_for(block: &ItemImpl, owner: &str) -> bool {
    matches!(&*block.self_ty, Type::Path(ty) if ty.path.segments.last().is_some_and(|last| last.ident == owner))
}

/// `@` stands for the path of the adapter's `tracing`.
fn in_tracing(code: &str) -> String {
    code.replace('@', "crate::__profiler::core::tracing::")
}

/// `$1` stands for the first parameter after `self`, and so on.
fn filled(code: &str, method: &ImplItemFn) -> String {
    let names = method.sig.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => {
            Some(if let Pat::Ident(name) = &*typed.pat { name.ident.to_string() } else { String::new() })
        }
        FnArg::Receiver(_) => None,
    });
    (1..).zip(names).fold(in_tracing(code), |code, (number, name)| code.replace(&format!("${number}"), &name))
}

/// Finds the expressions that build the struct.
struct Literals<'h, 'a> {
    hooks: &'h mut Hooks<'a>,
    is_in_own_block: bool,
}

impl Visit<'_> for Literals<'_, '_> {
    fn visit_item_impl(&mut self, block: &ItemImpl) {
        self.is_in_own_block = is_for(block, self.hooks.owner);
        visit::visit_item_impl(self, block);
    }

    fn visit_expr(&mut self, expr: &Expr) {
        let is_own = |path: &syn::Path| {
            path.is_ident(self.hooks.owner) || (self.is_in_own_block && path.is_ident("Self"))
        };
        match expr {
            Expr::Struct(literal) if is_own(&literal.path) => {
                self.hooks
                    .append(Some(literal.brace_token.span.open()), format!(" {FIELD}: Default::default(),"));
            }
            Expr::Call(call) if matches!(&*call.func, Expr::Path(function) if is_own(&function.path)) => {
                self.hooks.append(call.args.last().map(Spanned::span), ", Default::default()".into());
            }
            _ => {}
        }
        visit::visit_expr(self, expr);
    }
}
