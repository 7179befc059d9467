//! Finds the calls of child layers.

use super::operands::Steps;
use super::origin::{Origin, Source};
use super::Finder;
use crate::body::plan::{Callee, ChildName, Layer, Position, Reach, Role, ShownTo, Step};
use crate::body::{op_table, syntax};
use crate::tokens::{hoisted_index, name_of};
use proc_macro2::Ident;
use profiler_syntax::is_pass;
use syn::punctuated::Punctuated;
use syn::visit_mut::VisitMut;
use syn::{parse_quote, Expr, ExprMethodCall, Token};

/// The methods of recurrent cells. They are a child's call only if the receiver has a formula.
const RECURRENT: &[&str] = &["step", "seq", "seq_init"];
/// Functions that take tensors and compute nothing.
const PLUMBING: &[&str] = &["new", "drop", "swap", "replace", "take", "forget", "black_box", "clone", "set"];
/// Beside the operations, the methods that commonly give a tensor.
const COPIES: &[&str] = &["unwrap", "expect", "clone", "to_owned", "view", "t", "detach"];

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

impl Finder<'_> {
    /// Plans the method call in `expr` if it is a child's, and says whether it was.
    pub(super) fn method_child(
        &mut self,
        expr: &Expr,
        receiver: Option<Origin>,
        first_argument: Option<Origin>,
        position: Position,
    ) -> bool {
        let Some(call) = syntax::method_call(expr) else { return false };
        let name = name_of(&call.method);
        let (form, origin) = if is_pass(&name) {
            (Form::Receiver, receiver.unwrap_or_else(Origin::unnamed))
        } else if let (true, Some(receiver)) = (RECURRENT.contains(&&*name), &receiver) {
            (Form::Receiver, receiver.clone())
        } else if let Some(layer) = first_argument.filter(|layer| applies(call, receiver.as_ref(), layer)) {
            (Form::Applied, layer)
        } else {
            return false;
        };
        // A call on `self` is the same layer, and a macro may be a place or a value.
        let is_unseen = form == Form::Receiver && matches!(syntax::root(&call.receiver), Expr::Macro(_));
        let is_conditional = form == Form::Applied && syntax::has_attribute(&call.args[0]);
        if origin.is_this() || is_unseen || is_conditional || !self.may_record(&call.attrs, expr) {
            return origin.is_this();
        }
        self.child(expr, form, origin, &call.method, position);
        true
    }

    /// `expr` is a call of a function.
    pub(super) fn function_call(&mut self, expr: &mut Expr, position: Position) {
        let Expr::Call(call) = expr else { return };
        self.walk(&mut call.func, Position::Operand);
        let mut arguments = call.args.iter_mut();
        let first =
            arguments.next().and_then(|first| self.walk(first, Position::Free)).and_then(Source::into_one);
        arguments.for_each(|argument| self.visit_expr_mut(argument));
        let Expr::Call(call) = &*expr else { return };
        let Some((function, owner)) = syntax::function_name(&call.func) else { return };
        // Only a type or a trait before the name makes the first argument a receiver.
        let is_method = matches!(&*call.func, Expr::Path(path) if path.qself.is_some())
            || owner.is_some_and(|owner| owner != "Self" && owner.starts_with(char::is_uppercase));
        match first.filter(|layer| is_method && !layer.is_variable && !layer.is_this()) {
            _ if !self.may_record(&call.attrs, expr) => {}
            Some(layer) if is_pass(&name_of(function)) => {
                self.child(expr, Form::FirstArgument, layer, function, position);
            }
            _ => self.function_op(expr, position),
        }
    }

    fn child(&mut self, expr: &Expr, form: Form, mut origin: Origin, method: &Ident, position: Position) {
        let operands = operands_of(expr);
        let layer_at = usize::from(form == Form::Applied);
        let hoisted = (form == Form::Receiver).then(|| hoist_indexes(operands[0], &mut origin)).flatten();
        let is_ready = operands[layer_at + 1..].iter().all(|operand| runs_no_code(operand));
        let mut order = Vec::from_iter(0..operands.len());
        // The layer comes first where it can, since the other order costs more.
        if form == Form::Applied && runs_no_code(operands[0]) && runs_no_code(operands[1]) {
            order.swap(0, 1);
        }
        let mut steps = Steps::default();
        for at in order {
            if at == layer_at {
                let layer = hoisted.as_ref().unwrap_or(operands[at]);
                self.show_layer(&mut steps, layer, form, &origin, ShownTo::Call { is_ready });
            } else if at == 0 {
                self.read_receiver(&mut steps, operands[at], Role::Input);
            } else {
                self.read_argument(&mut steps, operands[at], Role::Input, Position::Enclosed);
            }
        }
        let callee = Callee::Child { name: child_name(&origin, method), hoists_indexes: hoisted.is_some() };
        self.add_call(expr, callee, method.span(), position, steps);
    }

    /// Plans a method call on the layer or on a field, which is no pass. If that method is annotated, it takes
    /// the field's name. `is_op` says that it is an operation should the field be a tensor.
    pub(super) fn other_method(&mut self, expr: &Expr, origin: &Origin, is_op: bool, position: Position) {
        let Some(call) = syntax::method_call(expr) else { return };
        // The operands of an operation see only its own guard.
        if !call.attrs.is_empty()
            || !self.context.rewrites_calls
            || (is_op && !syntax::is_named(&call.receiver))
        {
            return;
        }
        let mut steps = Steps::default();
        let mention = (!origin.is_this()).then(|| {
            self.show_layer(&mut steps, &call.receiver, Form::Receiver, origin, ShownTo::Mention);
            child_name(origin, &call.method)
        });
        let watched = if is_op { &Punctuated::new() } else { &call.args };
        self.other_call(expr, &call.method, mention, watched, steps, position);
    }

    /// Watches whether a function that the table lacks is handed a tensor.
    pub(super) fn other_call(
        &mut self,
        expr: &Expr,
        function: &Ident,
        mention: Option<ChildName>,
        arguments: &Punctuated<Expr, Token![,]>,
        mut steps: Steps,
        position: Position,
    ) {
        let name = name_of(function);
        let is_watched =
            !name.starts_with(char::is_uppercase) && !name.starts_with("from") && !PLUMBING.contains(&&*name);
        let watched: Vec<_> = arguments.iter().filter(|argument| self.is_local_value(argument)).collect();
        // A future would keep what was borrowed for this.
        let is_watched = is_watched
            && !watched.is_empty()
            && !self.is_recursion(expr)
            && !self.is_in_index
            && !self.context.is_async
            && !self.is_in_bare_future;
        if is_watched {
            for argument in watched {
                self.read_argument(&mut steps, argument, Role::Deciding, Position::Enclosed);
            }
        }
        if is_watched || mention.is_some() {
            let is_method = syntax::method_call(expr).is_some();
            let callee = Callee::Other { name, mention, is_method, is_bound: false };
            self.add_call(expr, callee, function.span(), position, steps);
        }
    }

    /// Whether the function calls itself, and not another of its name.
    fn is_recursion(&self, expr: &Expr) -> bool {
        let (name, this) = (self.context.name, self.context.this);
        match (syntax::method_call(expr), expr) {
            (Some(call), _) => {
                call.method == *name && this.is_some() && syntax::bare_name(&call.receiver) == this
            }
            (None, Expr::Call(call)) => syntax::function_name(&call.func).is_some_and(|(function, owner)| {
                function == name && owner.map_or(this.is_none(), |owner| owner == "Self")
            }),
            _ => false,
        }
    }

    /// Whether it is a variable, a field or what may be the result of tensor work, or borrows one.
    fn is_local_value(&self, argument: &Expr) -> bool {
        let is_local = |name| self.bindings.nesting_of(name).is_some() || self.context.this == Some(name);
        match argument {
            Expr::Reference(inner) => self.is_local_value(&inner.expr),
            Expr::Try(_) => true,
            Expr::MethodCall(call) => {
                let name = name_of(&call.method);
                COPIES.contains(&&*name) || op_table::method(&name, call.args.len()).is_some()
            }
            other => syntax::is_named(other) && syntax::bare_name(syntax::root(other)).is_some_and(is_local),
        }
    }

    fn show_layer(
        &mut self,
        steps: &mut Steps,
        layer: &Expr,
        form: Form,
        origin: &Origin,
        shown_to: ShownTo,
    ) {
        let layer = match layer {
            Expr::Reference(borrow) if syntax::is_named(&borrow.expr) => &borrow.expr,
            other => other,
        };
        let step =
            |reach| Step::Layer(Box::new(Layer { reach, has_indexes: origin.has_indexes(), shown_to }));
        // An argument's type may still be open, and probing it would settle it wrongly.
        if form != Form::Receiver
            && syntax::bare_name(layer).is_some_and(|name| self.bindings.is_plain_local(name))
        {
            return steps.push(step(Reach::Variable(layer.clone())));
        }
        let indexes = self.indexes(origin);
        let element = indexes.as_ref().and_then(|indexes| indexes.element.clone());
        let is_in_value = !syntax::is_named(layer);
        let position = if form == Form::Receiver { Position::Operand } else { Position::Enclosed };
        if !self
            .read_place(steps, layer, position, |place| step(Reach::Place { place, indexes, is_in_value }))
        {
            steps.push(step(Reach::Unreachable));
        } else if let Some(element) = element {
            self.depend_on(&element);
        }
    }
}

fn child_name(origin: &Origin, method: &Ident) -> ChildName {
    let method = name_of(method);
    ChildName {
        needs_formula: RECURRENT.contains(&&*method),
        method,
        path: origin.path(),
        fallback: origin.fallback(),
        is_variable: origin.is_variable,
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

fn operands_of(expr: &Expr) -> Vec<&Expr> {
    match (syntax::method_call(expr), expr) {
        (Some(call), _) => std::iter::once(&*call.receiver).chain(&call.args).collect(),
        (None, Expr::Call(call)) => call.args.iter().collect(),
        _ => Vec::new(),
    }
}

fn runs_no_code(operand: &Expr) -> bool {
    match operand {
        Expr::Reference(inner) => runs_no_code(&inner.expr),
        other => syntax::is_named(other) || matches!(other, Expr::Lit(_)),
    }
}

/// The receiver with a variable for each index, if one of them must be evaluated only once.
fn hoist_indexes(receiver: &Expr, origin: &mut Origin) -> Option<Expr> {
    if syntax::is_named(receiver) || !matches!(syntax::root(receiver), Expr::Path(_)) {
        return None;
    }
    let mut hoisted = receiver.clone();
    let indexes = syntax::indexes_mut(&mut hoisted);
    if indexes.len() != origin.keys.len() {
        return None;
    }
    for (position, (index, key)) in indexes.into_iter().zip(&mut origin.keys).enumerate() {
        let variable = hoisted_index(position);
        *index = parse_quote!(#variable);
        *key = Some(index.clone());
    }
    Some(hoisted)
}
