//! Sorts method calls: the standard library's, which hand a part of the layer on, and the rest.

use super::origin::Source;
use super::Finder;
use crate::body::plan::{NodeId, Position};
use crate::body::syntax;
use crate::tokens::name_of;
use syn::visit_mut::VisitMut;
use syn::{Expr, ExprMethodCall};

/// These give their receiver again, in a wrapper that the runtime can look through.
const VIEWS: &[&str] = &[
    "as_ref",
    "as_mut",
    "as_deref",
    "as_deref_mut",
    "as_slice",
    "as_mut_slice",
    "unwrap",
    "expect",
    "ok_or",
    "ok_or_else",
];
/// These give it again too, but only by running code.
const GUARDS: &[&str] =
    &["borrow", "borrow_mut", "lock", "read", "write", "get_mut", "deref", "deref_mut", "clone", "take"];
const ERROR_MAPS: &[&str] = &["map_err", "context", "with_context", "unwrap_or_else"];
const ITERATORS: &[&str] =
    &["iter", "iter_mut", "into_iter", "par_iter", "par_iter_mut", "into_par_iter", "values", "values_mut"];
const ELEMENTS: &[&str] = &["get", "get_mut", "first", "first_mut", "last", "last_mut"];
const OPTION_CLOSURES: &[&str] =
    &["map", "and_then", "map_or", "map_or_else", "is_some_and", "is_none_or", "inspect"];
const ADAPTERS: &[&str] = &[
    "rev",
    "skip",
    "take",
    "step_by",
    "by_ref",
    "peekable",
    "cycle",
    "flatten",
    "into_iter",
    "filter",
    "skip_while",
    "take_while",
    "with_min_len",
    "with_max_len",
    "par_bridge",
];
const ITEMS: &[&str] = &["next", "next_back", "nth", "last", "find"];
const ITEM_CLOSURES: &[&str] =
    &["map", "for_each", "try_for_each", "filter_map", "flat_map", "map_while", "find_map", "any", "all"];
const FOLDS: &[&str] = &["fold", "try_fold", "rfold", "try_rfold", "scan"];
/// Too common on plain fields to be worth naming the child for.
const ACCESSORS: &[&str] = &[
    "len",
    "is_empty",
    "is_some",
    "is_none",
    "push",
    "pop",
    "insert",
    "clear",
    "contains",
    "unwrap_or",
    "to_string",
    "into",
    "enter",
    "dim",
    "dims",
    "dtype",
    "device",
    "shape",
];

/// Whether a method of this name gives its receiver, or something in it.
pub(super) fn hands_on(name: &str) -> bool {
    [VIEWS, GUARDS, ERROR_MAPS, ELEMENTS].iter().any(|names| names.contains(&name))
}

/// The place that holds all of the collection of which `expr` is a view or a slice.
pub(super) fn whole_collection(expr: &Expr) -> Option<&Expr> {
    match expr {
        Expr::Reference(inner) => whole_collection(&inner.expr),
        Expr::Paren(inner) => whole_collection(&inner.expr),
        Expr::Try(inner) => whole_collection(&inner.expr),
        Expr::Index(slice) if matches!(*slice.index, Expr::Range(_)) => whole_collection(&slice.expr),
        Expr::MethodCall(call) if VIEWS.contains(&&*name_of(&call.method)) => {
            whole_collection(&call.receiver)
        }
        other => syntax::is_named(other).then_some(other),
    }
}

impl Finder<'_> {
    /// `expr` is a method call, or the `.await` of one.
    pub(super) fn method_call(&mut self, expr: &mut Expr, position: Position) -> Option<Source> {
        // Only the function's own future is watched, so only there can a call last until its `.await` ends.
        if let (Expr::Await(wait), true) = (&mut *expr, self.nesting > 0) {
            return self.walk(&mut wait.base, Position::Operand);
        }
        let node = NodeId::of(expr);
        let call = syntax::method_call_mut(expr)?;
        let name = name_of(&call.method);
        let is = |names: &[&str]| names.contains(&&*name);
        match self.walk(&mut call.receiver, Position::Operand) {
            Some(Source::Each(item)) => self.iterator_method(call, &name, *item),
            Some(Source::One(origin))
                if is(VIEWS) || is(ERROR_MAPS) || (is(GUARDS) && call.args.is_empty()) =>
            {
                self.arguments(call, None);
                // A clone may also be an operation.
                if !self.method_op(expr, position) || !origin.is_variable {
                    Some(Source::One(origin))
                } else {
                    None
                }
            }
            Some(Source::One(origin)) if is(ITERATORS) || (is(ELEMENTS) && call.args.len() <= 1) => {
                self.arguments(call, None);
                let element = Source::One(self.element_of(&call.receiver, origin, node, position));
                Some(if is(ITERATORS) { Source::Each(Box::new(element)) } else { element })
            }
            Some(origin @ Source::One(_)) if is(OPTION_CLOSURES) => {
                let origin = self.pin_indexes(&call.receiver, Some(origin), Position::Operand);
                self.arguments(call, origin.map(|origin| (0, origin)));
                None
            }
            receiver => {
                let receiver = receiver.and_then(Source::into_one);
                let first = self.arguments(call, None).and_then(Source::into_one);
                if self.method_child(expr, receiver.clone(), first, position) {
                    return None;
                }
                let is_op = self.method_op(expr, position);
                if let Some(origin) = receiver.filter(|origin| !origin.is_variable && !is(ACCESSORS)) {
                    self.other_method(expr, &origin, is_op, position);
                }
                None
            }
        }
    }

    fn iterator_method(&mut self, call: &mut ExprMethodCall, name: &str, item: Source) -> Option<Source> {
        let each = |item| Some(Source::Each(Box::new(item)));
        if let ("zip" | "zip_eq", Some(other)) = (name, call.args.first_mut()) {
            let source = self.walk(other, Position::Free);
            return each(Source::Tuple(vec![Some(item), self.item_of(other, source)]));
        }
        let parameter =
            if FOLDS.contains(&name) { Some(1) } else { ITEM_CLOSURES.contains(&name).then_some(0) };
        self.arguments(call, parameter.map(|parameter| (parameter, item.clone())));
        match name {
            "enumerate" => each(Source::Tuple(vec![None, Some(item)])),
            _ if ADAPTERS.contains(&name) => each(item),
            _ => ITEMS.contains(&name).then_some(item),
        }
    }

    /// Walks the arguments, and returns the source of the first. A final closure is handed `item`.
    fn arguments(&mut self, call: &mut ExprMethodCall, mut item: Option<(usize, Source)>) -> Option<Source> {
        let count = call.args.len();
        let mut first = None;
        for (position, argument) in call.args.iter_mut().enumerate() {
            match argument {
                Expr::Closure(closure) if position + 1 == count => self.closure(closure, item.take()),
                _ if position == 0 => first = self.walk(argument, Position::Free),
                _ => self.visit_expr_mut(argument),
            }
        }
        first
    }
}
