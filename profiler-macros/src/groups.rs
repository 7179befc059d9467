//! Keeps the precedence of what `macro_rules!` substituted.
//!
//! Such a fragment arrives in a group with no delimiters, which the compiler ignores in a procedural
//! macro's output. `$e * 3` with `1 + 2` would become 7.

use crate::tokens::generated_at;
use syn::visit_mut::{self, VisitMut};
use syn::{token, Expr, ExprParen, GenericArgument, Item, Stmt, Type, TypeParen};

pub fn make_visible(item: &mut Item) {
    Parenthesize.visit_item_mut(item);
}

struct Parenthesize;

impl VisitMut for Parenthesize {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        let Expr::Group(group) = expr else { return };
        let inner = std::mem::replace(&mut *group.expr, Expr::PLACEHOLDER);
        let attrs = std::mem::take(&mut group.attrs);
        *expr = if is_atom(&inner) && attrs.is_empty() {
            inner
        } else {
            let paren_token = token::Paren(generated_at(group.group_token.span));
            Expr::Paren(ExprParen { attrs, paren_token, expr: Box::new(inner) })
        };
    }

    /// Nothing can bind to a whole statement or a const argument, and neither may take parentheses.
    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        match statement {
            Stmt::Expr(Expr::Group(group), _) => self.visit_expr_mut(&mut group.expr),
            other => visit_mut::visit_stmt_mut(self, other),
        }
    }

    fn visit_generic_argument_mut(&mut self, argument: &mut GenericArgument) {
        match argument {
            GenericArgument::Const(Expr::Group(group)) => self.visit_expr_mut(&mut group.expr),
            other => visit_mut::visit_generic_argument_mut(self, other),
        }
    }

    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        let Type::Group(group) = ty else { return };
        if matches!(*group.elem, Type::TraitObject(_) | Type::ImplTrait(_)) {
            let paren_token = token::Paren(generated_at(group.group_token.span));
            *ty = Type::Paren(TypeParen { attrs: Vec::new(), paren_token, elem: group.elem.clone() });
        }
    }
}

/// Whether it binds tighter than anything around it.
fn is_atom(expr: &Expr) -> bool {
    match expr {
        Expr::Lit(literal) => !quote::ToTokens::to_token_stream(literal).to_string().starts_with('-'),
        Expr::Path(_) | Expr::Paren(_) | Expr::Tuple(_) | Expr::Array(_) | Expr::Call(_) => true,
        Expr::MethodCall(_) | Expr::Index(_) | Expr::Try(_) => true,
        _ => false,
    }
}
