//! Puts a guard into a function. Its braces, spans and, unless it is `async`, signature stay the user's.
//! `fn forward(&self, x: &Tensor) -> Tensor { BODY }` becomes
//!
//! ```text
//! fn forward(&self, x: &Tensor) -> Tensor {
//!     static SITE: FunctionSite = FunctionSite::new(FunctionInfo { function: "forward", .. });
//!     list_site! { SITE }
//!     let returns = Returns::unknown();
//!     if let Some(value) = returns.never() { return value; };
//!     let reader = Returns::reader(returns, |result, tensors| { Probe::of(result).probe_tensors(tensors); });
//!     let span = Span::enter(&SITE, Probe::of(&self).probe_peel().probe_instance(), |tensors| {
//!         Probe::of(&x).probe_tensors(tensors);
//!     });
//!     Span::close(reader, 'body: {{
//!         if let Some(value) = returns.never() { break 'body value; };
//!         BODY
//!     }}, span)
//! }
//! ```

mod asynchronous;
mod autograd;
mod given;
mod tensors;

use crate::body::{is_op_function, rewrite, Context, Rewritten};
use crate::options::Options;
use crate::tokens::{self, local, name_of, optional, SITE};
use crate::Attribute;
use proc_macro2::{Delimiter, Ident, Span, TokenStream, TokenTree};
use profiler_syntax::{is_backward, Body, Role};
use quote::{quote, ToTokens};
use syn::{Block, Expr, Item, ItemFn, Lifetime, ReturnType, Signature, Stmt, Type};

/// What each part of an expansion needs to know.
struct Function<'a> {
    attribute: Attribute,
    options: &'a Options,
    /// As the user wrote it.
    signature: Signature,
    /// The path of the items that expansions use.
    runtime: TokenStream,
    /// What the body calls `self`.
    this: Option<Ident>,
    /// `None` where a value of it is not read.
    output: Option<Type>,
    is_async: bool,
}

pub fn instrument(attribute: Attribute, options: &Options, item: &mut ItemFn) {
    let is_site =
        |statement: &Stmt| matches!(statement, Stmt::Item(Item::Static(found)) if found.ident == SITE);
    // Its callers count it as an operation already.
    let is_op = options.role == Role::Helper
        && item.sig.receiver().is_none()
        && options.owner.is_none()
        && is_op_function(&name_of(&item.sig.ident), item.sig.inputs.len());
    if is_op || item.block.stmts.iter().any(is_site) {
        return;
    }
    let crate_path = options.crate_path();
    if options.role == Role::Constructor {
        let (items, rest) = split_after_items(&item.block.stmts);
        let loading = local("loading");
        let begin = quote!(let #loading = #crate_path::__private::Loading::begin(););
        item.block.stmts = vec![Stmt::Expr(Expr::Verbatim(quote!(#(#items)* #begin #(#rest)*)), None)];
        return;
    }
    let body = Body::of(&mut item.block);
    let mut function = Function {
        attribute,
        options,
        signature: item.sig.clone(),
        runtime: quote!(#crate_path::__private),
        this: item.sig.receiver().map(|receiver| Ident::new("self", receiver.self_token.span)),
        output: readable_output(&item.sig.output),
        is_async: item.sig.asyncness.is_some(),
    };
    let statements = if function.is_async {
        function.async_fn(&mut item.sig, &mut item.block)
    } else if let Some(statements) = function.async_trait_fn(&mut item.block) {
        statements
    } else {
        function.plain_fn(&mut item.block)
    };
    let site = function.site(&body);
    item.block.stmts = vec![Stmt::Expr(Expr::Verbatim(quote!(#site #statements)), None)];
}

impl Function<'_> {
    fn plain_fn(&self, body: &mut Block) -> TokenStream {
        let rewritten = self.rewrite(body);
        let enter = self.enter(&rewritten);
        if self.output.is_none() {
            let (items, rest) = split_after_items(&body.stmts);
            return quote!(#(#items)* #enter #(#rest)*);
        }
        let infer = self.infer_return_type();
        let close = self.run_and_close(body);
        quote!(#infer #enter #close)
    }

    fn rewrite(&self, body: &mut Block) -> Rewritten {
        let runtime = &self.runtime;
        let [reader, span] = ["reader", "span"].map(local);
        let returning =
            |value: &Expr| self.finish_autograd(quote!(#runtime::Span::returning(#reader, #value, &#span)));
        let context = Context {
            runtime,
            name: &self.signature.ident,
            this: self.this.as_ref(),
            parameters: tensors::bindings(&self.signature).map(|(_, name)| name_of(&name)).collect(),
            rewrites_calls: self.attribute == Attribute::Layer && !self.options.shallow,
            returning: self.output.is_some().then_some(&returning),
            is_async: self.is_async,
        };
        rewrite(&context, body)
    }

    fn is_backward(&self) -> bool {
        self.options.backward || is_backward(&name_of(&self.signature.ident))
    }

    fn site(&self, body: &Body) -> TokenStream {
        let Self { runtime, options, is_async, .. } = self;
        let site = tokens::item(SITE);
        let ident = &self.signature.ident;
        let function = name_of(ident);
        let file = ident.span().unwrap().file();
        let line = tokens::line_of(ident.span());
        let owner = options.owner.as_ref().map(syn::LitStr::value).unwrap_or_default();
        let is_op = self.attribute == Attribute::Op;
        let backward = !is_op && self.is_backward();
        let name = optional(options.literal_name());
        let kind = optional(options.kind.as_ref());
        let variant = |name: String| Ident::new(&name, Span::call_site());
        let role = variant(format!("{:?}", options.role));
        let loops = variant(format!("{:?}", body.loops));
        let (only_forwards, is_shallow) = (body.only_forwards, options.shallow);
        quote! {
            static #site: #runtime::FunctionSite = #runtime::FunctionSite::new(#runtime::FunctionInfo {
                function: #function, owner: #owner, module: ::core::module_path!(), file: #file, line: #line,
                is_op: #is_op, backward: #backward, is_async: #is_async, name: #name, kind: #kind,
                role: #runtime::FunctionRole::#role, loops: #runtime::Loops::#loops,
                only_forwards: #only_forwards, is_shallow: #is_shallow,
            });
            #runtime::list_site! { #site }
        }
    }

    /// Restating the type would break elided lifetimes, so a `return` that is never taken infers it.
    fn infer_return_type(&self) -> TokenStream {
        let runtime = &self.runtime;
        let returns = local("returns");
        let leave = never(quote!(return));
        quote!(let #returns = #runtime::Returns::unknown(); #leave)
    }

    /// Declares the guard, and what the rewritten body refers to.
    fn enter(&self, rewritten: &Rewritten) -> TokenStream {
        let Self { runtime, .. } = self;
        let site = tokens::item(SITE);
        let [span, list] = ["span", "tensors"].map(local);
        let reader = self.output.as_ref().map(|output| tensors::reader(runtime, output));
        let inputs = tensors::inputs(runtime, &self.signature, &rewritten.used_parameters);
        let instance = self.instance();
        let arguments = quote!(&#site, #instance, #[inline(always)] |#list| { #inputs });
        let enter = match given::options(runtime, self.options, self.this.as_ref()) {
            Some(given) => quote!(enter_with(#arguments, #given)),
            None if self.options.role == Role::Framework => quote!(enter_framework(#arguments)),
            None if self.is_async => quote!(enter_with(#arguments, #runtime::Given::NONE)),
            None => quote!(enter(#arguments)),
        };
        let autograd = self.begin_autograd();
        let declarations = &rewritten.declarations;
        quote!(#reader let #span = #runtime::Span::#enter; #autograd #declarations)
    }

    fn instance(&self) -> TokenStream {
        let runtime = &self.runtime;
        if self.options.is_closure {
            return quote!(#runtime::Instance::closure());
        }
        let (Some(receiver), Some(this), Attribute::Layer) =
            (self.signature.receiver(), &self.this, self.attribute)
        else {
            return quote!(#runtime::Instance::NONE);
        };
        let this = tokens::reused(this);
        let is_self = |ty: &Type| matches!(ty, Type::Path(ty) if ty.path.is_ident("Self"));
        let peel = match &receiver.kind {
            syn::ReceiverKind::Reference(..) => quote!(.probe_peel()),
            syn::ReceiverKind::Typed(_, ty) if matches!(&**ty, Type::Reference(outer) if !is_self(&outer.elem)) =>
            {
                quote!(.probe_peel().probe_peel())
            }
            syn::ReceiverKind::Typed(_, ty) if !is_self(ty) => quote!(.probe_peel()),
            _ => {
                let instance = tokens::instance_of(&quote!(#runtime::Probe::of(&#this)));
                return quote!(#instance.moved());
            }
        };
        tokens::instance_of(&quote!(#runtime::Probe::of(&#this) #peel))
    }

    /// The body as an expression that ends the call.
    fn run_and_close(&self, body: &Block) -> TokenStream {
        let runtime = &self.runtime;
        let [reader, span] = ["reader", "span"].map(local);
        let label = Lifetime::new("'__profiler_body", Span::mixed_site());
        // Without the `break`, a body that ends in `return` would make what follows unreachable code.
        let leave = never(quote!(break #label));
        let (items, rest) = split_after_items(&body.stmts);
        // The user's braces keep their edition's rule for the temporaries of the tail. A label on them
        // would lend them this crate's edition.
        let block = tokens::group(
            Delimiter::Brace,
            body.brace_token.span.join(),
            quote!(#(#items)* #leave #(#rest)*),
        );
        match self.output {
            Some(_) => {
                self.finish_autograd(quote!(#runtime::Span::close(#reader, #label: { #block }, #span)))
            }
            None => quote!(#label: { #block }),
        }
    }
}

/// A `return` or a `break` that is never taken, with a value of the return type.
fn never(leave: TokenStream) -> TokenStream {
    let [returns, value] = ["returns", "value"].map(local);
    quote!(if let ::core::option::Option::Some(#value) = #returns.never() { #leave #value; };)
}

/// Nothing may come between a body's start and its first items, or clippy would find them misplaced.
fn split_after_items(statements: &[Stmt]) -> (&[Stmt], &[Stmt]) {
    statements.split_at(statements.iter().take_while(|statement| matches!(statement, Stmt::Item(_))).count())
}

/// Passing an `impl Trait` through a function would hide it from inference, and the rest has no value.
fn readable_output(output: &ReturnType) -> Option<Type> {
    fn has_impl(tokens: TokenStream) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Ident(ident) => ident == "impl",
            TokenTree::Group(group) => has_impl(group.stream()),
            _ => false,
        })
    }
    fn has_no_value(ty: &Type) -> bool {
        match ty {
            Type::Never(_) => true,
            Type::Tuple(tuple) => tuple.elems.is_empty(),
            Type::Path(ty) => ty.path.segments.last().is_some_and(|last| last.ident == "Infallible"),
            Type::Group(group) => has_no_value(&group.elem),
            _ => false,
        }
    }
    let ReturnType::Type(_, ty) = output else { return None };
    (!has_no_value(ty) && !has_impl(ty.to_token_stream())).then(|| (**ty).clone())
}
