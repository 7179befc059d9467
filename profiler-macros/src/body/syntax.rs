//! What sort of expression an operand is, which decides how it can be looked at.

use crate::tokens::name_of;
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprLit, ExprMethodCall, Lit, Pat, PatIdent, UnOp};

/// What a field, an index or a dereference is taken of.
pub fn base(expr: &Expr) -> Option<&Expr> {
    match expr {
        Expr::Field(field) => Some(&field.base),
        Expr::Index(index) => Some(&index.expr),
        Expr::Paren(inner) => Some(&inner.expr),
        Expr::Unary(inner) if matches!(inner.op, UnOp::Deref(_)) => Some(&inner.expr),
        _ => None,
    }
}

pub fn root(expr: &Expr) -> &Expr {
    base(expr).map_or(expr, root)
}

pub fn root_mut(expr: &mut Expr) -> &mut Expr {
    if base(expr).is_none() {
        return expr;
    }
    match expr {
        Expr::Field(field) => root_mut(&mut field.base),
        Expr::Index(index) => root_mut(&mut index.expr),
        Expr::Paren(inner) => root_mut(&mut inner.expr),
        Expr::Unary(inner) => root_mut(&mut inner.expr),
        other => other,
    }
}

/// The indexes in a place, in the order in which they are evaluated.
pub fn indexes_mut(expr: &mut Expr) -> Vec<&mut Expr> {
    match expr {
        Expr::Index(index) => indexes_mut(&mut index.expr).into_iter().chain([&mut *index.index]).collect(),
        Expr::Field(field) => indexes_mut(&mut field.base),
        Expr::Paren(inner) => indexes_mut(&mut inner.expr),
        Expr::Unary(inner) if matches!(inner.op, UnOp::Deref(_)) => indexes_mut(&mut inner.expr),
        _ => Vec::new(),
    }
}

pub fn has_index(expr: &Expr) -> bool {
    matches!(expr, Expr::Index(_)) || base(expr).is_some_and(has_index)
}

pub fn unparenthesized(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => unparenthesized(&inner.expr),
        other => other,
    }
}

/// The name, if `expr` is nothing but one.
pub fn bare_name(expr: &Expr) -> Option<&Ident> {
    match unparenthesized(expr) {
        Expr::Path(path) if path.qself.is_none() => path.path.get_ident(),
        _ => None,
    }
}

/// Whether it is the name of a tuple struct or a variant.
pub fn is_constructor(function: &Expr) -> bool {
    let Expr::Path(path) = function else { return false };
    path.path.segments.last().is_some_and(|last| name_of(&last.ident).starts_with(char::is_uppercase))
}

/// Whether it names a place without running any code, other than the user's `Deref` and `Index`.
pub fn is_named(expr: &Expr) -> bool {
    let is_repeatable_index = !matches!(expr, Expr::Index(index) if !is_repeatable(&index.index));
    is_repeatable_index && base(expr).map_or(matches!(expr, Expr::Path(_)), is_named)
}

/// Whether evaluating this index a second time changes nothing.
pub fn is_repeatable(index: &Expr) -> bool {
    match index {
        Expr::Lit(_) => true,
        Expr::Binary(binary) => {
            use syn::BinOp::{Add, Div, Mul, Rem, Sub};
            matches!(binary.op, Add(_) | Sub(_) | Mul(_) | Div(_) | Rem(_))
                && is_repeatable(&binary.left)
                && is_repeatable(&binary.right)
        }
        Expr::Cast(cast) => is_repeatable(&cast.expr),
        Expr::Paren(inner) => is_repeatable(&inner.expr),
        Expr::Reference(inner) => inner.mutability.is_none() && is_repeatable(&inner.expr),
        Expr::MethodCall(call) => call.method == "len" && call.args.is_empty() && is_named(&call.receiver),
        other => is_named(other) && !has_index(other),
    }
}

pub fn whole_literal(expr: &Expr) -> Option<i64> {
    match unparenthesized(expr) {
        Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) if !number.suffix().starts_with('f') => {
            number.base10_parse().ok()
        }
        Expr::Unary(negated) if matches!(negated.op, UnOp::Neg(_)) => {
            whole_literal(&negated.expr).map(|number| -number)
        }
        _ => None,
    }
}

/// Whether passing it through a function could change how it is typed, or add a warning.
pub fn must_stay_bare(expr: &Expr) -> bool {
    match expr {
        Expr::Closure(_)
        | Expr::Async(_)
        | Expr::Lit(_)
        | Expr::Range(_)
        | Expr::Infer(_)
        | Expr::Const(_) => true,
        Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) => true,
        Expr::Macro(invocation) => ["todo", "unimplemented", "unreachable", "panic"]
            .iter()
            .any(|name| invocation.mac.path.is_ident(name)),
        Expr::Paren(inner) => must_stay_bare(&inner.expr),
        Expr::Reference(inner) => must_stay_bare(&inner.expr),
        Expr::Unary(inner) => must_stay_bare(&inner.expr),
        other => holds_closure(other),
    }
}

fn holds_closure(expr: &Expr) -> bool {
    match expr {
        Expr::Closure(_) => true,
        Expr::Paren(inner) => holds_closure(&inner.expr),
        Expr::Reference(inner) => holds_closure(&inner.expr),
        Expr::Call(call) => call.args.iter().any(holds_closure),
        Expr::Tuple(tuple) => tuple.elems.iter().any(holds_closure),
        Expr::Array(array) => array.elems.iter().any(holds_closure),
        Expr::Struct(record) => record.fields.iter().any(|field| holds_closure(&field.expr)),
        Expr::Block(block) => {
            matches!(block.block.stmts.last(), Some(syn::Stmt::Expr(tail, None)) if holds_closure(tail))
        }
        _ => false,
    }
}

/// Whether an `.await` is in it, or a macro that could hide one.
pub fn may_await(expr: &Expr) -> bool {
    fn search(tokens: TokenStream) -> bool {
        let mut follows_bang = false;
        tokens.into_iter().any(|token| {
            let is_bang = matches!(&token, TokenTree::Punct(mark) if mark.as_char() == '!');
            let is_macro_input = std::mem::replace(&mut follows_bang, is_bang);
            match token {
                TokenTree::Ident(ident) => ident == "await",
                TokenTree::Group(group) => is_macro_input || search(group.stream()),
                _ => false,
            }
        })
    }
    search(expr.to_token_stream())
}

/// Whether an attribute stands before it. A `#[cfg]` may remove it, and then nothing may refer to it.
pub fn has_attribute(expr: &Expr) -> bool {
    matches!(expr.to_token_stream().into_iter().next(), Some(TokenTree::Punct(mark)) if mark.as_char() == '#')
}

/// The variables that a pattern binds. A capitalised name is taken for a constant or a variant.
pub fn bound_names(pattern: &Pat) -> Vec<Ident> {
    struct Names(Vec<Ident>);

    impl VisitMut for Names {
        fn visit_pat_ident_mut(&mut self, binding: &mut PatIdent) {
            let name = name_of(&binding.ident);
            let is_variant = name.starts_with(char::is_uppercase) && name.len() > 2;
            if !is_variant && !self.0.contains(&binding.ident) {
                self.0.push(binding.ident.clone());
            }
            visit_mut::visit_pat_ident_mut(self, binding);
        }

        fn visit_expr_mut(&mut self, _: &mut Expr) {}
    }

    let mut names = Names(Vec::new());
    names.visit_pat_mut(&mut pattern.clone());
    names.0
}

/// The method call that `expr` is, or awaits.
pub fn method_call(expr: &Expr) -> Option<&ExprMethodCall> {
    match expr {
        Expr::Await(wait) => method_call(&wait.base),
        Expr::MethodCall(call) => Some(call),
        _ => None,
    }
}

pub fn method_call_mut(expr: &mut Expr) -> Option<&mut ExprMethodCall> {
    match expr {
        Expr::Await(wait) => method_call_mut(&mut wait.base),
        Expr::MethodCall(call) => Some(call),
        _ => None,
    }
}

/// The name of the function that `path` calls, and that of the module or the type before it.
pub fn function_name(path: &Expr) -> Option<(&Ident, Option<String>)> {
    let Expr::Path(path) = path else { return None };
    let mut segments = path.path.segments.iter().rev().map(|segment| &segment.ident);
    Some((segments.next()?, segments.next().map(name_of)))
}
