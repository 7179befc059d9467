//! Keeps the precedence of what `macro_rules!` substituted.
//!
//! Such a fragment arrives in a group with no delimiters, which the compiler ignores in a procedural
//! macro's output. `$e * 3` with `1 + 2` would become 7.

use crate::tokens::{self, generated_at};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::visit_mut::{self, VisitMut};
use syn::{token, Expr, ExprParen, GenericArgument, Item, Macro, Stmt, Type, TypeParen};

pub fn make_visible(item: &mut Item) {
    Parenthesize.visit_item_mut(item);
}

/// The same for tokens that are not parsed. A fragment is left as it is unless something could bind to it,
/// since it may be no expression, or be there for `stringify!`.
pub fn make_visible_in(input: TokenStream) -> TokenStream {
    let input: Vec<_> = input.into_iter().collect();
    let convert = |(at, token): (usize, &TokenTree)| {
        let TokenTree::Group(group) = token else { return token.clone().into() };
        let inner = make_visible_in(group.stream());
        let span = group.span();
        let is_exposed = group.delimiter() == Delimiter::None
            && (ends_in_operator(&input[..at]) || starts_with_operator(&input[at + 1..]))
            && syn::parse2(inner.clone())
                .is_ok_and(|expr| !is_atom(&expr) && !matches!(expr, Expr::Block(_)));
        match is_exposed {
            true => tokens::group(Delimiter::Parenthesis, generated_at(span), inner),
            false => tokens::group(group.delimiter(), span, inner),
        }
    };
    if !has_invisible(input.iter().cloned().collect()) {
        return input.into_iter().collect();
    }
    input.iter().enumerate().flat_map(convert).collect()
}

pub fn has_invisible(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => group.delimiter() == Delimiter::None || has_invisible(group.stream()),
        _ => false,
    })
}

fn ends_in_operator(tokens: &[TokenTree]) -> bool {
    let is = |token: &TokenTree, marks: &str| matches!(token, TokenTree::Punct(mark) if marks.contains(mark.as_char()));
    match tokens {
        [.., first, last] if is(first, "=") && is(last, ">") => false,
        [.., first, last] if is(first, "=!<>") && is(last, "=") => true,
        [.., TokenTree::Ident(word)] => word == "mut",
        [.., last] => is(last, "+-*/%^!&|<>."),
        [] => false,
    }
}

fn starts_with_operator(tokens: &[TokenTree]) -> bool {
    match tokens {
        [TokenTree::Punct(first), TokenTree::Punct(second), ..] if first.as_char() == '=' => {
            second.as_char() == '='
        }
        [TokenTree::Punct(mark), ..] => "+-*/%^!&|<>.?".contains(mark.as_char()),
        [TokenTree::Ident(word), ..] => word == "as",
        [TokenTree::Group(group), ..] => {
            matches!(group.delimiter(), Delimiter::Parenthesis | Delimiter::Bracket)
        }
        _ => false,
    }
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

    fn visit_macro_mut(&mut self, invocation: &mut Macro) {
        invocation.tokens = make_visible_in(std::mem::take(&mut invocation.tokens));
    }

    /// The value in `#[doc = $text]` may take no parentheses.
    fn visit_attribute_mut(&mut self, _: &mut syn::Attribute) {}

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
        Expr::Macro(invocation) => !matches!(invocation.mac.delimiter, syn::MacroDelimiter::Brace(_)),
        _ => false,
    }
}
