//! Rewrites the calls of child layers.

use super::methods::call_in;
use super::origin::{Origin, Source};
use super::sequence::{Position, Sequence};
use super::{place, Rewriter};
use crate::tokens::{self, direction_of, local, name_of, SITE};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{Expr, ExprMethodCall};

/// The methods of recurrent cells. They are a child's call only if the receiver has a formula.
const RECURRENT: &[&str] = &["step", "seq", "seq_init"];

const CHILD_SITE: &str = "__PROFILER_CHILD";

/// How the child is given to its call.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// `layer.forward(x)`
    Receiver,
    /// `x.apply(&layer)`
    Applied,
    /// `Module::forward(&layer, x)`
    FirstArgument,
}

impl Rewriter<'_> {
    /// Rewrites the method call in `expr` if it is a child's, and says whether it was.
    pub(super) fn method_child(
        &mut self,
        expr: &mut Expr,
        receiver: Option<Origin>,
        first_argument: Option<Origin>,
        position: Position,
    ) -> bool {
        let Some(call) = call_in(expr) else { return false };
        let (method, attributes) = (call.method.clone(), call.attrs.clone());
        let name = name_of(&method);
        let (form, origin) = if direction_of(&name).is_some() {
            (Form::Receiver, receiver.unwrap_or_else(Origin::unnamed))
        } else if let (true, Some(receiver)) = (RECURRENT.contains(&&*name), &receiver) {
            (Form::Receiver, receiver.clone())
        } else if let Some(layer) = first_argument.filter(|layer| applies(call, receiver.as_ref(), layer)) {
            (Form::Applied, layer)
        } else {
            return false;
        };
        // A call on `self` is the same layer, and a macro may be a place or a value.
        let is_unseen = form == Form::Receiver && matches!(place::root(&call.receiver), Expr::Macro(_));
        let is_conditional = form == Form::Applied && place::has_attribute(&call.args[0]);
        if origin.is_this() || is_unseen || is_conditional || !self.may_rewrite(&attributes, expr) {
            return origin.is_this();
        }
        self.child(expr, form, origin, &method, position);
        true
    }

    /// `expr` is a call of a function.
    pub(super) fn function_call(&mut self, expr: &mut Expr, position: Position) {
        let Expr::Call(call) = expr else { return };
        self.rewrite(&mut call.func, Position::Operand);
        let mut arguments = call.args.iter_mut();
        let first =
            arguments.next().and_then(|first| self.rewrite(first, Position::Free)).and_then(Source::into_one);
        arguments.for_each(|argument| self.visit_expr_mut(argument));
        let Expr::Path(path) = &*call.func else { return };
        // Only a type or a trait before the name makes the first argument a receiver.
        let mut segments = path.path.segments.iter().rev().map(|segment| &segment.ident);
        let (Some(function), owner) = (segments.next().cloned(), segments.next().map(name_of)) else {
            return;
        };
        let is_method = path.qself.is_some()
            || owner.is_some_and(|owner| owner != "Self" && owner.starts_with(char::is_uppercase));
        let attributes = call.attrs.clone();
        match first.filter(|layer| is_method && !layer.is_variable && !layer.is_this()) {
            _ if !self.may_rewrite(&attributes, expr) => {}
            Some(layer) if direction_of(&name_of(&function)).is_some() => {
                self.child(expr, Form::FirstArgument, layer, &function, position);
            }
            _ => self.function_op(expr, position),
        }
    }

    fn child(&mut self, expr: &mut Expr, form: Form, mut origin: Origin, method: &Ident, position: Position) {
        let (runtime, call, site) = (self.runtime, local("call"), tokens::item(CHILD_SITE));
        let input = quote!(#runtime::Role::Input);
        let mut operands = operands_of(expr);
        let hoisted =
            if form == Form::Receiver { hoist_indexes(operands[0], &mut origin) } else { Vec::new() };
        let layer_position = usize::from(form == Form::Applied);
        let is_ready = operands[layer_position + 1..].iter().all(|operand| runs_no_code(operand));
        let mut sequence = Sequence::default();
        // The layer comes first where it can, since the other order costs more.
        let is_reordered = form == Form::Applied && runs_no_code(operands[0]) && runs_no_code(operands[1]);
        if is_reordered {
            operands.swap(0, 1);
        }
        for (at, operand) in operands.into_iter().enumerate() {
            let at = if is_reordered && at < 2 { 1 - at } else { at };
            if at == layer_position {
                let show = |indexes, instance| quote!(#call.layer(#indexes, #instance, #is_ready););
                self.show_layer(&mut sequence, operand, form, &origin, &show);
            } else if at == 0 {
                self.read_receiver(&mut sequence, operand, &input);
            } else {
                self.read_argument(&mut sequence, operand, &input, Position::Enclosed);
            }
        }
        self.start_clock(&mut sequence);
        let leading = sequence.weave(runtime);
        let declaration = self.child_site(&origin, method);
        let guard = quote!(#declaration let mut #call = #runtime::ChildCall::new(&#site););
        let (names, indexes): (Vec<_>, Vec<_>) = hoisted.into_iter().unzip();
        *expr = if names.is_empty() {
            self.recorded(quote!(#guard #leading), quote!(#expr), method.span(), position)
        } else {
            // As assignments in the same expression, the indexes' temporaries live as long as before.
            let call = quote!(#runtime::after((#(#names = #indexes,)* { #leading }), #expr));
            self.recorded(quote!(#guard #(let #names;)*), call, method.span(), position)
        };
    }

    /// Lets an annotated method of any name take the name of the field that it is called on.
    pub(super) fn mention(&mut self, expr: &mut Expr, origin: &Origin, position: Position) {
        let Some(call) = call_in(expr).filter(|call| call.attrs.is_empty() && self.context.rewrites_calls)
        else {
            return;
        };
        let (runtime, method, site) = (self.runtime, call.method.clone(), tokens::item(CHILD_SITE));
        let show = |indexes, instance| quote!(#runtime::mention(&#site, #indexes, #instance););
        let mut sequence = Sequence::default();
        self.show_layer(&mut sequence, &mut call.receiver, Form::Receiver, origin, &show);
        let (leading, declaration) = (sequence.weave(runtime), self.child_site(origin, &method));
        *expr = position.block(method.span(), quote!(#declaration #leading #expr));
    }

    fn show_layer<'e>(
        &mut self,
        sequence: &mut Sequence<'e>,
        mut layer: &'e mut Expr,
        form: Form,
        origin: &Origin,
        show: &dyn Fn(TokenStream, TokenStream) -> TokenStream,
    ) {
        let runtime = self.runtime;
        if matches!(layer, Expr::Reference(borrow) if place::is_named(&borrow.expr)) {
            let Expr::Reference(borrow) = layer else { return };
            layer = &mut borrow.expr;
        }
        // An argument's type may still be open, and probing it would settle it wrongly.
        let is_open = form != Form::Receiver
            && place::bare_name(layer).is_some_and(|name| self.bindings.is_plain_local(name));
        let unreached = if origin.has_indexes() { quote!(UNKNOWN) } else { quote!(NONE) };
        let otherwise = show(quote!(#runtime::Indexes::#unreached), quote!(#runtime::Instance::NONE));
        if is_open {
            let layer = place::copied(layer);
            let instance = self.select(quote!(variable), quote!(&#layer));
            return sequence.step(show(quote!(#runtime::Indexes::NONE), instance));
        }
        let is_value = !place::is_named(layer);
        let steps = |rewriter: &mut Self, reference: TokenStream| {
            let extra_peel = is_value.then(|| quote!(.probe_peel()));
            let probe = quote!(#runtime::Probe::maybe(#reference) #extra_peel .probe_peel().probe_peel().probe_peel());
            show(rewriter.indexes(origin, Some(&reference)), quote!(#probe.probe_instance()))
        };
        let position = if form == Form::Receiver { Position::Operand } else { Position::Enclosed };
        self.look_at(sequence, layer, position, Some(origin), steps, &otherwise);
    }

    fn child_site(&self, origin: &Origin, method: &Ident) -> TokenStream {
        let (runtime, site, caller) = (self.runtime, tokens::item(CHILD_SITE), tokens::item(SITE));
        let (line, method) = (tokens::line_of(method.span()), name_of(method));
        let (path, fallback, is_variable) = (origin.path(), origin.fallback(), origin.is_variable);
        let (backward, needs_formula) = (direction_of(&method) == Some(true), RECURRENT.contains(&&*method));
        quote! {
            static #site: #runtime::ChildSite = #runtime::ChildSite {
                caller: &#caller, line: #line, method: #method, path: #path, fallback: #fallback,
                is_variable: #is_variable, backward: #backward, needs_formula: #needs_formula,
            };
        }
    }
}

/// Whether `x.apply*(layer)` is what it looks like, and not `self.rotary.apply(&query)`.
fn applies(call: &ExprMethodCall, receiver: Option<&Origin>, layer: &Origin) -> bool {
    let name = name_of(&call.method);
    let is_exact = matches!((&*name, call.args.len()), ("apply", 1) | ("apply_t", 2));
    let is_on_field = receiver.is_some_and(|receiver| !receiver.is_variable);
    let is_borrowed = matches!(call.args.first(), Some(Expr::Reference(_)));
    match layer.is_variable {
        true => is_exact && !is_on_field,
        false => {
            is_exact
                || (name.starts_with("apply") && !name.starts_with("apply_op") && is_borrowed && !is_on_field)
        }
    }
}

fn operands_of(expr: &mut Expr) -> Vec<&mut Expr> {
    match expr {
        Expr::Await(wait) => operands_of(&mut wait.base),
        Expr::MethodCall(call) => std::iter::once(&mut *call.receiver).chain(&mut call.args).collect(),
        Expr::Call(call) => call.args.iter_mut().collect(),
        _ => Vec::new(),
    }
}

fn runs_no_code(operand: &Expr) -> bool {
    match operand {
        Expr::Reference(inner) => runs_no_code(&inner.expr),
        other => place::is_named(other) || matches!(other, Expr::Lit(_)),
    }
}

/// Moves the indexes of a receiver that must be evaluated only once into variables.
fn hoist_indexes(receiver: &mut Expr, origin: &mut Origin) -> Vec<(Ident, Expr)> {
    if place::is_named(receiver) || !matches!(place::root(receiver), Expr::Path(_)) {
        return Vec::new();
    }
    let indexes = place::indexes_mut(receiver);
    if indexes.len() != origin.keys.len() {
        return Vec::new();
    }
    let hoist = |(position, (index, key)): (usize, (&mut Expr, &mut Option<Expr>))| {
        let name = local(&format!("index_{position}"));
        *key = Some(syn::parse_quote!(#name));
        (name.clone(), std::mem::replace(index, syn::parse_quote!(#name)))
    };
    indexes.into_iter().zip(&mut origin.keys).enumerate().map(hoist).collect()
}
