//! Walks a function's body: follows its variables, and rewrites its calls and its `return`s.

mod bindings;
mod children;
mod methods;
mod op_table;
mod ops;
mod origin;
mod place;
mod ranges;
mod sequence;

pub use bindings::bound_names;
pub use op_table::is_op_function;

use crate::tokens::{group, local, name_of};
use bindings::Bindings;
use origin::{Origin, Source};
use proc_macro2::{Delimiter, Ident, TokenStream};
use quote::quote;
use ranges::Ranges;
use sequence::Position;
use std::collections::HashSet;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprClosure, Local, Macro, Stmt, Token, UnOp};

/// What the walk needs to know of the function.
pub struct Context<'a> {
    pub runtime: &'a TokenStream,
    pub this: Option<&'a Ident>,
    pub parameters: Vec<String>,
    pub rewrites_calls: bool,
    pub reads_returns: bool,
    pub taps_results: bool,
    pub is_async: bool,
}

pub struct Rewritten {
    pub used_parameters: HashSet<String>,
    /// What must be declared ahead of the body.
    pub declarations: TokenStream,
}

pub fn rewrite(context: &Context<'_>, body: &mut Block) -> Rewritten {
    // A collection comes before the calls that show whether its indexes are needed, hence two walks.
    let mut first = body.clone();
    let mut rewriter = Rewriter::new(context, Ranges::default(), body);
    rewriter.visit_body(&mut first);
    if rewriter.ranges.any_is_used() {
        rewriter = Rewriter::new(context, rewriter.ranges.into_plan(), body);
        rewriter.visit_body(body);
    } else {
        *body = first;
    }
    Rewritten {
        declarations: rewriter.ranges.declarations(context.runtime),
        used_parameters: rewriter.bindings.used,
    }
}

struct Rewriter<'a> {
    context: &'a Context<'a>,
    runtime: &'a TokenStream,
    bindings: Bindings,
    ranges: Ranges,
    /// How many closures and `async` blocks lie between the body and here.
    nesting: usize,
    /// Here is in a future that no wrapper watches, so no call may stay open across an `.await`.
    is_in_bare_future: bool,
    is_in_index: bool,
}

impl<'a> Rewriter<'a> {
    fn new(context: &'a Context<'a>, ranges: Ranges, body: &mut Block) -> Self {
        let bindings = Bindings::new(&context.parameters, body);
        Self {
            context,
            runtime: context.runtime,
            bindings,
            ranges,
            nesting: 0,
            is_in_bare_future: false,
            is_in_index: false,
        }
    }

    /// After `x = …;` the argument's value is gone, so a later use of `x` does not read it.
    fn visit_body(&mut self, body: &mut Block) {
        for statement in &mut body.stmts {
            self.visit_stmt_mut(statement);
            if let Stmt::Expr(Expr::Assign(assignment), _) = statement {
                place::bare_name(&assignment.left).inspect(|name| self.bindings.overwrite(name));
            }
        }
    }

    /// Rewrites `expr`, and says which of the layer's parts its value comes from.
    fn rewrite(&mut self, expr: &mut Expr, position: Position) -> Option<Source> {
        match expr {
            Expr::Path(path) => return self.source_of_path(path),
            Expr::Paren(inner) => return self.rewrite(&mut inner.expr, position.in_parentheses()),
            Expr::Try(inner) => return self.rewrite(&mut inner.expr, Position::Operand),
            Expr::Reference(inner) => return self.rewrite(&mut inner.expr, Position::Hinted),
            Expr::Unary(inner) if matches!(inner.op, UnOp::Deref(_)) => {
                return self.rewrite(&mut inner.expr, Position::Operand)
            }
            Expr::Unary(inner) => drop(self.rewrite(&mut inner.expr, Position::Hinted)),
            Expr::Cast(inner) => drop(self.rewrite(&mut inner.expr, Position::Operand)),
            Expr::Field(field) => {
                return self.rewrite(&mut field.base, Position::Operand)?.member(&field.member)
            }
            Expr::Index(index) => {
                let base = self.rewrite_leftmost(&mut index.expr);
                let outer = std::mem::replace(&mut self.is_in_index, true);
                self.visit_expr_mut(&mut index.index);
                self.is_in_index = outer;
                return Some(Source::One(base?.into_one()?.indexed(&index.index)));
            }
            Expr::Tuple(tuple) => {
                return Some(Source::Tuple(
                    tuple.elems.iter_mut().map(|item| self.rewrite(item, Position::Free)).collect(),
                ));
            }
            Expr::MethodCall(_) => return self.method_call(expr, position),
            Expr::Await(wait) if matches!(*wait.base, Expr::MethodCall(_)) => {
                return self.method_call(expr, position)
            }
            Expr::Call(_) => self.function_call(expr, position),
            Expr::Binary(_) => self.operator(expr, position),
            _ => self.control_flow(expr),
        }
        None
    }

    /// A panic in an operator or an index points at where its left side starts.
    fn rewrite_leftmost(&mut self, expr: &mut Expr) -> Option<Source> {
        let start = syn::spanned::Spanned::span(expr);
        let source = self.rewrite(expr, Position::Operand);
        if let Some(inner) = place::inside_added_parentheses(expr) {
            *expr = Expr::Verbatim(group(Delimiter::Parenthesis, start, inner));
        }
        source
    }

    fn control_flow(&mut self, expr: &mut Expr) {
        let scope = self.bindings.len();
        match expr {
            Expr::Let(condition) => {
                let source = self.rewrite_for_binding(&mut condition.expr);
                // Its variables belong to the `if` or `while` around it.
                return self.bind(&mut condition.pat, source);
            }
            Expr::If(branch) => {
                self.visit_expr_mut(&mut branch.cond);
                self.visit_block_mut(&mut branch.then_branch);
                self.bindings.truncate(scope);
                branch.else_branch.iter_mut().for_each(|(_, other)| self.visit_expr_mut(other));
            }
            Expr::Match(choice) => {
                let source = self.rewrite_for_binding(&mut choice.expr);
                for arm in &mut choice.arms {
                    self.bind(&mut arm.pat, source.clone());
                    self.visit_expr_mut(&mut arm.body);
                    self.bindings.truncate(scope);
                }
            }
            Expr::ForLoop(each) => {
                let source = self.rewrite(&mut each.expr, Position::Free);
                let item = self.item_of(&mut each.expr, source);
                self.bind(&mut each.pat, item);
                self.visit_block_mut(&mut each.body);
            }
            Expr::Closure(closure) => self.closure(closure, None),
            Expr::Async(future) => self.nested(true, |rewriter| rewriter.visit_block_mut(&mut future.block)),
            Expr::Return(leave) => {
                let Some(value) = &mut leave.expr else { return };
                self.visit_expr_mut(value);
                if self.context.reads_returns && self.nesting == 0 {
                    let (runtime, reader, span) = (self.runtime, local("reader"), local("span"));
                    let result = quote!(#runtime::Span::returning(#reader, #value, &#span));
                    **value = Expr::Verbatim(crate::function::finish_autograd(
                        runtime,
                        self.context.taps_results,
                        result,
                    ));
                }
            }
            // Assigning to a parameter does not read it.
            Expr::Assign(assign) if matches!(*assign.left, Expr::Path(_)) => {
                self.visit_expr_mut(&mut assign.right)
            }
            Expr::Repeat(array) => self.visit_expr_mut(&mut array.expr),
            Expr::Const(_) => {}
            _ => visit_mut::visit_expr_mut(self, expr),
        }
        self.bindings.truncate(scope);
    }

    /// `item` is the parameter that is handed a part of the layer, and that part.
    fn closure(&mut self, closure: &mut ExprClosure, item: Option<(usize, Source)>) {
        self.nested(closure.asyncness.is_some(), |rewriter| {
            let scope = rewriter.bindings.len();
            for (position, input) in closure.inputs.iter_mut().enumerate() {
                let source =
                    item.as_ref().filter(|(at, _)| *at == position).map(|(_, source)| source.clone());
                rewriter.bind(input, source);
            }
            rewriter.visit_expr_mut(&mut closure.body);
            rewriter.bindings.truncate(scope);
        });
    }

    fn nested(&mut self, is_future: bool, walk: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.is_in_bare_future, is_future);
        self.nesting += 1;
        walk(self);
        self.nesting -= 1;
        self.is_in_bare_future = outer;
    }

    fn source_of_path(&mut self, path: &syn::ExprPath) -> Option<Source> {
        let ident = &path.path.segments.last()?.ident;
        let name = name_of(ident);
        if path.qself.is_some() || path.path.segments.len() > 1 {
            return Some(Source::One(Origin::variable(name)));
        }
        if self.context.this.is_some_and(|this| this == ident) {
            return Some(Source::One(Origin::this()));
        }
        Some(self.bindings.read(ident).unwrap_or(Source::One(Origin::variable(name))))
    }

    /// Whether the call in `expr` may be rewritten.
    fn may_rewrite(&self, attributes: &[syn::Attribute], expr: &Expr) -> bool {
        self.context.rewrites_calls
            && attributes.is_empty()
            && !(self.is_in_bare_future && place::may_await(expr))
    }
}

impl VisitMut for Rewriter<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        self.rewrite(expr, Position::Free);
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        let scope = self.bindings.len();
        visit_mut::visit_block_mut(self, block);
        self.bindings.truncate(scope);
    }

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        match statement {
            Stmt::Expr(expr, Some(_)) => drop(self.rewrite(expr, Position::Statement)),
            // A macro that the body defines may use the parameters.
            Stmt::Item(syn::Item::Macro(definition)) => {
                self.bindings.read_all_in(definition.mac.tokens.clone())
            }
            Stmt::Item(_) => {}
            other => visit_mut::visit_stmt_mut(self, other),
        }
    }

    fn visit_local_mut(&mut self, local: &mut Local) {
        let source = local.init.as_mut().and_then(|init| {
            let source = self.rewrite_for_binding(&mut init.expr);
            init.diverge.iter_mut().for_each(|(_, otherwise)| self.visit_expr_mut(otherwise));
            source
        });
        self.bind(&mut local.pat, source);
    }

    /// Only `vec![a, b]` is known to treat its contents as plain expressions.
    fn visit_macro_mut(&mut self, invocation: &mut Macro) {
        let items = invocation.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        match items.ok().filter(|_| invocation.path.is_ident("vec") && self.context.rewrites_calls) {
            Some(mut items) if !crate::groups::has_invisible(invocation.tokens.clone()) => {
                items.iter_mut().for_each(|item| self.visit_expr_mut(item));
                invocation.tokens = quote!(#items);
            }
            _ => self.bindings.read_all_in(invocation.tokens.clone()),
        }
    }

    // Expressions in these are constants.
    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
    fn visit_path_mut(&mut self, _: &mut syn::Path) {}
    fn visit_attribute_mut(&mut self, _: &mut syn::Attribute) {}
}
