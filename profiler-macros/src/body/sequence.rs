//! Weaves the steps that record a call between its operands, with no change to how those are typed,
//! borrowed, evaluated or dropped.
//!
//! A place is looked at just before its turn, and stays as it is. A value passes through an identity
//! function, and the steps that follow it ride along as a second argument.

use super::origin::Origin;
use super::ranges::with_keys;
use super::{place, Rewriter};
use crate::tokens::{self, generated_at, group, local};
use proc_macro2::{Delimiter, Ident, Literal, Punct, Spacing, Span, TokenStream};
use quote::{quote, ToTokens};
use syn::spanned::Spanned;
use syn::{Expr, ExprReference};

/// Where an expression stands, which decides how a block can take its place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Position {
    Free,
    /// Its value is dropped at once.
    Statement,
    /// The user's parentheses are around it.
    Enclosed,
    /// The span of a larger expression is made from its own, and a panic there must still point at the user.
    Operand,
    /// The type that is expected of it is only a hint, which a block would enforce.
    Hinted,
}

impl Position {
    pub fn in_parentheses(self) -> Self {
        if self == Self::Hinted {
            self
        } else {
            Self::Enclosed
        }
    }

    pub fn block(self, span: Span, statements: TokenStream) -> Expr {
        self.value(span, group(Delimiter::Brace, generated_at(span), statements))
    }

    fn value(self, span: Span, value: TokenStream) -> Expr {
        Expr::Verbatim(match self {
            Self::Enclosed => value,
            Self::Free | Self::Statement => group(Delimiter::Parenthesis, generated_at(span), value),
            Self::Operand => group(Delimiter::Parenthesis, span, value),
            Self::Hinted => {
                let (mut dot, mut first) = (Punct::new('.', Spacing::Alone), Literal::usize_unsuffixed(0));
                dot.set_span(span);
                first.set_span(span);
                let tuple = group(Delimiter::Parenthesis, span, quote!(#value,));
                quote!(#tuple #dot #first)
            }
        })
    }
}

/// The steps of one call, in the order of its operands.
#[derive(Default)]
pub(super) struct Sequence<'e> {
    /// The steps before the first value.
    pub leading: TokenStream,
    values: Vec<Value<'e>>,
}

struct Value<'e> {
    expr: &'e mut Expr,
    position: Position,
    /// The identity function, and its arguments after the value.
    function: TokenStream,
    arguments: TokenStream,
    following: TokenStream,
}

impl<'e> Sequence<'e> {
    pub fn step(&mut self, step: TokenStream) {
        self.values.last_mut().map_or(&mut self.leading, |value| &mut value.following).extend(step);
    }

    fn pass(
        &mut self,
        expr: &'e mut Expr,
        position: Position,
        function: TokenStream,
        arguments: TokenStream,
    ) {
        let position = if matches!(expr, Expr::Paren(_)) { Position::Enclosed } else { position };
        let expr = place::unparenthesized_mut(expr);
        self.values.push(Value { expr, position, function, arguments, following: TokenStream::new() });
    }

    /// Changes the operands, and returns the steps that come before them all.
    pub fn weave(self, runtime: &TokenStream) -> TokenStream {
        for Value { expr, position, function, arguments, following } in self.values {
            // The delimiters that an operand needed would be found needless around an argument.
            let inner = match &*expr {
                Expr::Block(_) => place::copied(expr),
                other => place::inside_added_parentheses(other).unwrap_or_else(|| quote!(#other)),
            };
            let mut value = quote!(#function(#inner, #arguments));
            if !following.is_empty() {
                value = quote!(#runtime::before(#value, { #following }));
            }
            *expr = position.value(expr.span(), value);
        }
        self.leading
    }
}

impl Rewriter<'_> {
    /// Calls a function of the runtime's that chooses by a type which may not be inferred yet.
    pub(super) fn select(&self, function: TokenStream, argument: TokenStream) -> TokenStream {
        let (runtime, witness) = (self.runtime, local("witness"));
        quote!({ let #witness = #runtime::Witness::NEW; #runtime::#function(#argument, || #witness) })
    }

    pub(super) fn operand(&self, role: &TokenStream) -> TokenStream {
        self.select(quote!(operand), role.clone())
    }

    /// Whether a closure here takes the variable from outside.
    pub(super) fn is_captured(&self, variable: &Ident) -> bool {
        self.bindings.nesting_of(variable).unwrap_or(0) < self.nesting
    }

    /// A future keeps a variable that was ever borrowed, even after a move, and may then not be `Send`.
    /// The function's own future holds the parameters anyway.
    pub(super) fn would_stay_in_future(&self, variable: &Ident) -> bool {
        let is_in_own_future = self.context.is_async && self.nesting == 0;
        self.is_in_bare_future || (is_in_own_future && !self.bindings.is_parameter(variable))
    }

    /// Whether it starts at a constant, a static or a unit struct.
    pub(super) fn is_constant(&self, expr: &Expr) -> bool {
        let Expr::Path(_) = place::root(expr) else { return false };
        place::bare_name(place::root(expr)).is_none_or(|name| {
            tokens::name_of(name).starts_with(char::is_uppercase) && self.bindings.nesting_of(name).is_none()
        })
    }

    /// Whether a borrow of it may live for ever, which passing it through a function would end.
    fn may_be_promoted(&self, expr: &Expr) -> bool {
        let is_promoted = |inner: &Expr| self.may_be_promoted(inner);
        match expr {
            Expr::Lit(_) | Expr::Const(_) | Expr::Macro(_) => true,
            Expr::Paren(inner) => is_promoted(&inner.expr),
            Expr::Unary(inner) => is_promoted(&inner.expr),
            Expr::Cast(inner) => is_promoted(&inner.expr),
            Expr::Reference(inner) => is_promoted(&inner.expr),
            Expr::Repeat(inner) => is_promoted(&inner.expr),
            Expr::Binary(both) => is_promoted(&both.left) && is_promoted(&both.right),
            Expr::Tuple(tuple) => tuple.elems.iter().all(is_promoted),
            Expr::Array(array) => array.elems.iter().all(is_promoted),
            Expr::Struct(record) => record.fields.iter().all(|field| is_promoted(&field.expr)),
            Expr::Call(call) => place::is_constructor(&call.func) && call.args.iter().all(is_promoted),
            other => self.is_constant(other),
        }
    }

    /// Runs `steps` with the local `reference`, an `Option` of a reference to a named place whose type is
    /// known. The `match` keeps the place's temporaries alive until the steps have ended.
    fn with_reference(&self, place: &Expr, steps: TokenStream) -> TokenStream {
        let (runtime, copy, reference) = (self.runtime, place::copied(place), local("reference"));
        let borrowed = match place::bare_name(place) {
            // `&variable` would make a closure borrow the variable, and not only what that points to.
            Some(name) if self.is_captured(name) && !self.is_constant(place) => {
                quote!({ use #runtime::Reborrow as _; #copy.probe_reborrow() })
            }
            // It may be a field of a packed struct, which cannot be borrowed.
            None if self.starts_at_variable(place) => {
                let pointer = local("pointer");
                return quote!(match #runtime::Pointer::to(&raw const #copy) {
                    #pointer => { let #reference = unsafe { #pointer.probe_read() }; #steps }
                });
            }
            _ => quote!(&#copy),
        };
        quote!(match ::core::option::Option::Some(#borrowed) { #reference => { #steps } })
    }

    /// Any other name may be a constant, which has no address.
    fn starts_at_variable(&self, place: &Expr) -> bool {
        place::bare_name(place::root(place)).is_some_and(|name| {
            self.bindings.nesting_of(name).is_some()
                || self.context.this == Some(name)
                || *name == local("value")
        })
    }

    /// Statements that run `steps` with an `Option` of a reference to a named place, a part at `origin`.
    pub(super) fn look_at_place(
        &mut self,
        place: Expr,
        origin: Option<&Origin>,
        steps: impl FnOnce(&mut Self, TokenStream) -> TokenStream,
        otherwise: &TokenStream,
    ) -> TokenStream {
        let runtime = self.runtime;
        let look = |place: &Expr| {
            let steps = steps(self, local("reference").into_token_stream());
            // A key may run the user's code, which must not happen while a pointer is held.
            with_keys(origin, self.with_reference(place, steps))
        };
        place::with_copy(runtime, place, look, otherwise)
    }

    /// Adds `steps`, which are given an `Option` of a reference to `expr`. Its type must be known.
    pub(super) fn look_at<'e>(
        &mut self,
        sequence: &mut Sequence<'e>,
        expr: &'e mut Expr,
        position: Position,
        origin: Option<&Origin>,
        steps: impl FnOnce(&mut Self, TokenStream) -> TokenStream,
        otherwise: &TokenStream,
    ) {
        if place::is_named(expr) {
            return sequence.step(self.look_at_place(expr.clone(), origin, steps, otherwise));
        }
        // A field of a value is reached again from that value, which is evaluated once.
        let (mut projected, value) = (expr.clone(), local("value"));
        *place::root_mut(&mut projected) = syn::parse_quote!((*#value));
        // A macro may stand for a place, which must not be moved.
        if matches!(place::root(expr), Expr::Path(_) | Expr::Macro(_)) || !place::is_named(&projected) {
            return sequence.step(otherwise.clone());
        }
        let (runtime, steps) = (self.runtime, self.look_at_place(projected, origin, steps, otherwise));
        let is_projected = place::base(expr).is_some();
        let position = if is_projected { Position::Enclosed } else { position };
        sequence.pass(
            place::root_mut(expr),
            position,
            quote!(#runtime::inspect),
            quote!(|#value| { #steps }),
        );
    }

    /// Adds the reading of a method's receiver.
    pub(super) fn read_receiver<'e>(
        &mut self,
        sequence: &mut Sequence<'e>,
        receiver: &'e mut Expr,
        part: &TokenStream,
    ) {
        let (runtime, call) = (self.runtime, local("call"));
        let inner = place::unparenthesized(receiver);
        let operand = self.operand(part);
        if place::is_named(receiver) {
            let step = self.peek(receiver.clone(), part, Self::with_reference);
            sequence.step(step);
        } else if place::base(inner).is_none() && !matches!(inner, Expr::Macro(_)) {
            sequence.pass(receiver, Position::Operand, quote!(#runtime::see), quote!(&mut #call, #operand));
        } else {
            let read =
                |_: &mut Self, reference| quote!(#runtime::Call::peek(&mut #call, #reference, #operand););
            self.look_at(sequence, receiver, Position::Operand, None, read, &TokenStream::new());
        }
    }

    /// Adds the reading of an argument, or of an operator's operand.
    pub(super) fn read_argument<'e>(
        &mut self,
        sequence: &mut Sequence<'e>,
        argument: &'e mut Expr,
        part: &TokenStream,
        position: Position,
    ) {
        let (runtime, call) = (self.runtime, local("call"));
        let inner = place::unparenthesized(argument);
        let operand = self.operand(part);
        let borrowed = match inner {
            Expr::Reference(ExprReference { expr, .. }) => Some(place::unparenthesized(expr)),
            _ => None,
        };
        if place::must_stay_bare(inner)
            || place::has_attribute(argument)
            || self.is_constant(borrowed.unwrap_or(inner))
        {
            return;
        }
        if matches!(borrowed.unwrap_or(inner), Expr::Tuple(_) | Expr::Array(_)) {
            let items: Vec<_> = items_mut(argument).filter(|item| !self.may_be_promoted(item)).collect();
            return items
                .into_iter()
                .for_each(|item| self.read_argument(sequence, item, part, Position::Enclosed));
        }
        // A borrow would change what a closure captures, or keep a moved value in a future.
        let must_not_borrow = |name| match position {
            Position::Enclosed => self.is_captured(name) || self.would_stay_in_future(name),
            _ => self.would_stay_in_future(name),
        };
        let peeked = match borrowed {
            Some(variable) => Some(variable).filter(|variable| place::bare_name(variable).is_some()),
            None => Some(inner).filter(|inner| {
                place::is_named(inner) && !place::bare_name(inner).is_some_and(must_not_borrow)
            }),
        };
        match peeked {
            Some(peeked) => sequence.step(self.peek(peeked.clone(), part, Self::with_argument)),
            None => sequence.pass(argument, position, quote!(#runtime::see), quote!(&mut #call, #operand)),
        }
    }

    /// The type of an argument may still be open, so nothing may call a method on it.
    fn with_argument(&self, place: &Expr, steps: TokenStream) -> TokenStream {
        let reference = local("reference");
        match place::bare_name(place).map(tokens::reused) {
            Some(name) => quote!({ let #reference = ::core::option::Option::Some(&#name); #steps }),
            None => self.with_reference(place, steps),
        }
    }

    /// Reads a named place, which is evaluated only if its type is one that the call wants.
    fn peek(
        &self,
        place: Expr,
        part: &TokenStream,
        with_reference: fn(&Self, &Expr, TokenStream) -> TokenStream,
    ) -> TokenStream {
        let (runtime, call, peek) = (self.runtime, local("call"), local("peek"));
        let read = |place: &Expr| {
            let reference = local("reference");
            with_reference(self, place, quote!(#runtime::Call::peek(&mut #call, #reference, #peek);))
        };
        let read = place::with_copy(runtime, place, read, &TokenStream::new());
        let operand = self.operand(part);
        quote!({ let #peek = #operand; if #runtime::Call::wants(&#call, #peek) { #read } })
    }

    /// The block that stands for a recorded call. `prelude` declares the guard.
    pub(super) fn recorded(
        &self,
        prelude: TokenStream,
        call: TokenStream,
        span: Span,
        position: Position,
    ) -> Expr {
        let (runtime, guard) = (self.runtime, local("call"));
        // Passing the value on would count as using it, and `#[must_use]` would go quiet.
        let run = if position == Position::Statement {
            quote!(#call;)
        } else {
            let result = self.operand(&quote!(#runtime::Role::Input));
            quote!(#runtime::finish(#call, &mut #guard, #result))
        };
        position.block(span, quote!(#prelude #run))
    }

    pub(super) fn start_clock(&self, sequence: &mut Sequence<'_>) {
        let (runtime, call) = (self.runtime, local("call"));
        sequence.step(quote!(#runtime::Call::start(&mut #call);));
    }
}

fn items_mut(list: &mut Expr) -> Box<dyn Iterator<Item = &mut Expr> + '_> {
    match list {
        Expr::Paren(inner) => items_mut(&mut inner.expr),
        Expr::Reference(inner) => items_mut(&mut inner.expr),
        Expr::Tuple(tuple) => Box::new(tuple.elems.iter_mut()),
        Expr::Array(array) => Box::new(array.elems.iter_mut()),
        _ => Box::new(std::iter::empty()),
    }
}
