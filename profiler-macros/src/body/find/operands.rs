//! Plans how a call's operands are read, with no change to how they are typed, borrowed, evaluated or
//! dropped.
//!
//! A place is read just before its turn, and stays as it is. A value passes through an identity
//! function, and the steps that follow it ride along.

use super::methods::hands_on;
use super::Finder;
use crate::body::plan::{Borrow, Call, Callee, Edit, NodeId, Place, Position, Role, Step, Value, ValueRead};
use crate::body::syntax;
use crate::tokens::{local, name_of};
use proc_macro2::{Ident, Span};
use syn::{parse_quote, Expr, Member};

/// The steps of one call, in the order of its operands.
#[derive(Default)]
pub(super) struct Steps {
    leading: Vec<Step>,
    values: Vec<(NodeId, Value)>,
}

impl Steps {
    pub fn push(&mut self, step: Step) {
        self.values.last_mut().map_or(&mut self.leading, |(_, value)| &mut value.following).push(step);
    }

    fn pass(&mut self, value: &Expr, position: Position, read: ValueRead) {
        let position = if matches!(value, Expr::Paren(_)) { Position::Enclosed } else { position };
        let node = NodeId::of(syntax::unparenthesized(value));
        self.values.push((node, Value { position, read, following: Vec::new() }));
    }
}

impl Finder<'_> {
    pub(super) fn add_call(
        &mut self,
        call: &Expr,
        callee: Callee,
        span: Span,
        position: Position,
        mut steps: Steps,
    ) {
        steps.push(Step::StartClock);
        for (node, value) in steps.values {
            self.edit(node, Edit::Operand(value));
        }
        self.edit(NodeId::of(call), Edit::Call(Call { callee, span, position, leading: steps.leading }));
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
        let Expr::Path(_) = syntax::root(expr) else { return false };
        syntax::bare_name(syntax::root(expr)).is_none_or(|name| {
            name_of(name).starts_with(char::is_uppercase) && self.bindings.nesting_of(name).is_none()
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
            Expr::Call(call) => syntax::is_constructor(&call.func) && call.args.iter().all(is_promoted),
            other => self.is_constant(other),
        }
    }

    /// A named place whose type is known.
    pub(super) fn place(&self, expr: &Expr) -> Place {
        // Any other name may be a constant, which has no address.
        let is_variable = |name| self.bindings.nesting_of(name).is_some() || self.context.this == Some(name);
        let borrow = match syntax::bare_name(expr) {
            Some(name) if self.is_captured(name) && !self.is_constant(expr) => Borrow::Reborrow,
            None if syntax::bare_name(syntax::root(expr)).is_some_and(is_variable) => Borrow::Pointer,
            _ => Borrow::Plain,
        };
        Place { expr: expr.clone(), borrow, field: self.field_of(expr) }
    }

    /// The path of the layer's field that `expr` is, borrows or looks into. A getter's is its name and `()`.
    fn field_of(&self, expr: &Expr) -> Option<String> {
        let is_this =
            |base: &Expr| self.context.this.is_some_and(|this| syntax::bare_name(base) == Some(this));
        match expr {
            Expr::Reference(inner) => self.field_of(&inner.expr),
            Expr::Try(inner) => self.field_of(&inner.expr),
            Expr::MethodCall(call) if is_this(&call.receiver) => {
                call.args.is_empty().then(|| format!("{}()", name_of(&call.method)))
            }
            Expr::MethodCall(call) => {
                self.field_of(&call.receiver).filter(|_| hands_on(&name_of(&call.method)))
            }
            Expr::Field(field) => match &field.member {
                Member::Named(name) if is_this(&field.base) => Some(name_of(name)),
                Member::Unnamed(position) if is_this(&field.base) => Some(position.index.to_string()),
                Member::Named(name) => Some(format!("{}.{}", self.field_of(&field.base)?, name_of(name))),
                Member::Unnamed(_) => self.field_of(&field.base),
            },
            Expr::Path(path) => self.bindings.field_in(path.path.get_ident()?),
            other => self.field_of(syntax::base(other)?),
        }
    }

    /// Adds the step that `step` makes of the place of `expr`, whose type must be known. Says whether
    /// there is such a place.
    pub(super) fn read_place(
        &self,
        steps: &mut Steps,
        expr: &Expr,
        position: Position,
        step: impl FnOnce(Place) -> Step,
    ) -> bool {
        if syntax::is_named(expr) {
            steps.push(step(self.place(expr)));
            return true;
        }
        // A field of a value is reached again from that value, which is evaluated once.
        let value = local("value");
        let mut within = expr.clone();
        *syntax::root_mut(&mut within) = parse_quote!((*#value));
        // A macro may stand for a place, which must not be moved.
        let root = syntax::root(expr);
        if matches!(root, Expr::Path(_) | Expr::Macro(_)) || !syntax::is_named(&within) {
            return false;
        }
        let (position, borrow) = match syntax::base(expr) {
            Some(_) => (Position::Enclosed, Borrow::Pointer),
            None => (position, Borrow::Plain),
        };
        steps.pass(root, position, ValueRead::Within(step(Place { expr: within, borrow, field: None })));
        true
    }

    /// Adds the reading of a method's receiver.
    pub(super) fn read_receiver(&self, steps: &mut Steps, receiver: &Expr, role: Role) {
        let inner = syntax::unparenthesized(receiver);
        if syntax::base(inner).is_some() || matches!(inner, Expr::Path(_) | Expr::Macro(_)) {
            self.read_place(steps, receiver, Position::Operand, |place| Step::Read(place, role));
        } else {
            steps.pass(receiver, Position::Operand, ValueRead::Whole(role, self.field_of(inner)));
        }
    }

    /// Adds the reading of an argument, or of an operator's operand.
    pub(super) fn read_argument(&self, steps: &mut Steps, argument: &Expr, role: Role, position: Position) {
        let inner = syntax::unparenthesized(argument);
        let borrowed = match inner {
            Expr::Reference(reference) => Some(syntax::unparenthesized(&reference.expr)),
            _ => None,
        };
        let referent = borrowed.unwrap_or(inner);
        if syntax::must_stay_bare(inner) || syntax::has_attribute(argument) || self.is_constant(referent) {
            return;
        }
        if let Expr::Tuple(syn::ExprTuple { elems, .. }) | Expr::Array(syn::ExprArray { elems, .. }) =
            referent
        {
            for item in elems.iter().filter(|item| !self.may_be_promoted(item)) {
                self.read_argument(steps, item, role, Position::Enclosed);
            }
            return;
        }
        // A borrow would change what a closure captures, or keep a moved value in a future.
        let must_not_borrow = |name| {
            self.would_stay_in_future(name) || (position == Position::Enclosed && self.is_captured(name))
        };
        match syntax::bare_name(referent) {
            // Its type may still be open, so nothing may call a method on it.
            Some(name) if borrowed.is_some() || !must_not_borrow(name) => {
                steps.push(Step::Read(Place { borrow: Borrow::Plain, ..self.place(referent) }, role));
            }
            None if borrowed.is_none() && syntax::is_named(inner) => {
                steps.push(Step::Read(self.place(inner), role))
            }
            _ => steps.pass(argument, position, ValueRead::Whole(role, self.field_of(referent))),
        }
    }
}
