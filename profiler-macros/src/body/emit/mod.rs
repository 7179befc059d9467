//! Applies a plan to its body, from the inside out. `return self.fc.forward(&f(x))` becomes
//!
//! ```text
//! return Span::returning(reader, ({
//!     static CHILD: ChildSite = ChildSite { caller: &SITE, method: "forward", path: "fc", .. };
//!     let mut call = ChildCall::new(&CHILD);
//!     /* a step: shows `self.fc` to `call` */
//!     finish(
//!         self.fc.forward(before(see(&f(x), &mut call, OPERAND), { Call::start(&mut call); })),
//!         &mut call,
//!         OPERAND,
//!     )
//! }), &span)
//! ```
//!
//! The user's expression stays whole and in its place. [`steps`] shows a step and `OPERAND`. The reading of the
//! last operand starts the call, unless its type is not one to read.

mod calls;
mod collections;
mod steps;

use super::plan::{Edit, NodeId, Plan, Position};
use super::Context;
use crate::tokens::{generated_at, group};
use proc_macro2::{Delimiter, Literal, Punct, Spacing, Span, TokenStream, TokenTree};
use quote::quote;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Macro};

/// Gives what must be declared ahead of the body.
pub fn apply(context: &Context<'_>, plan: Plan, body: &mut Block) -> TokenStream {
    let mut emitter = Emitter { context, runtime: context.runtime, plan };
    emitter.visit_block_mut(body);
    emitter.declare_collections()
}

struct Emitter<'a> {
    context: &'a Context<'a>,
    runtime: &'a TokenStream,
    plan: Plan,
}

impl VisitMut for Emitter<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        for edit in self.plan.edits.remove(&NodeId::of(expr)).unwrap_or_default() {
            let edited = match edit {
                Edit::Call(call) => Some(self.call(&call, expr)),
                Edit::Operand(value) => Some(self.value(&value, expr)),
                Edit::Keep(keep) => self.keep(&keep, expr),
                Edit::Return => self.context.returning.map(|returning| returning(expr)),
                Edit::StartAt(start) => {
                    inside_added_parentheses(expr).map(|inner| group(Delimiter::Parenthesis, start, inner))
                }
            };
            if let Some(edited) = edited {
                *expr = Expr::Verbatim(edited);
            }
        }
    }

    fn visit_macro_mut(&mut self, invocation: &mut Macro) {
        if let Some(mut items) = self.plan.lists.remove(&NodeId::of(invocation)) {
            items.iter_mut().for_each(|item| self.visit_expr_mut(item));
            invocation.tokens = quote!(#items);
        }
    }
}

impl Position {
    /// A block of `statements` that can stand here.
    fn block(self, span: Span, statements: TokenStream) -> TokenStream {
        self.enclose(span, group(Delimiter::Brace, generated_at(span), statements))
    }

    /// `value` in a form that can stand here.
    fn enclose(self, span: Span, value: TokenStream) -> TokenStream {
        match self {
            Self::Enclosed => value,
            Self::Free | Self::Statement => group(Delimiter::Parenthesis, generated_at(span), value),
            Self::Operand => group(Delimiter::Parenthesis, span, value),
            Self::Hinted => {
                let tuple = group(Delimiter::Parenthesis, span, quote!(#value,));
                let mut dot = Punct::new('.', Spacing::Alone);
                dot.set_span(span);
                let mut first = Literal::usize_unsuffixed(0);
                first.set_span(span);
                quote!(#tuple #dot #first)
            }
        }
    }
}

/// What stands in the parentheses that an edit has added.
fn inside_added_parentheses(expr: &Expr) -> Option<TokenStream> {
    let Expr::Verbatim(tokens) = expr else { return None };
    match &Vec::from_iter(tokens.clone())[..] {
        [TokenTree::Group(group)] if group.delimiter() == Delimiter::Parenthesis => Some(group.stream()),
        _ => None,
    }
}

/// A second use of an expression, about which lints stay quiet.
fn copied(expr: &Expr) -> TokenStream {
    group(Delimiter::Parenthesis, generated_at(expr.span()), expr)
}
