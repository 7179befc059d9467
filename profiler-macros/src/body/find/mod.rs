//! Walks a body, follows its variables, and plans the edits of its calls and its `return`s.
//!
//! It changes nothing. It takes the tree by `&mut` only so that syn need not build a second visitor.

mod bindings;
mod children;
mod collections;
mod einsum;
mod methods;
mod operands;
mod ops;
mod origin;

use super::plan::{Call, Callee, Edit, NodeId, Plan, Position};
use super::{syntax, Context};
use crate::tokens::name_of;
use bindings::Bindings;
use origin::{Origin, Source};
use std::collections::HashSet;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprClosure, Local, Macro, Stmt, Token, UnOp};

/// Also gives the parameters that the body reads.
pub fn plan(context: &Context<'_>, body: &mut Block) -> (Plan, HashSet<String>) {
    let mut finder = Finder {
        context,
        plan: Plan::default(),
        bindings: Bindings::new(&context.parameters, body),
        nesting: 0,
        is_in_bare_future: false,
        is_in_index: false,
    };
    finder.visit_body(body);
    (finder.plan, finder.bindings.used)
}

struct Finder<'a> {
    context: &'a Context<'a>,
    plan: Plan,
    bindings: Bindings,
    /// How many closures and `async` blocks lie between the body and here.
    nesting: usize,
    /// Here is in a future that no wrapper watches, so no call may stay open across an `.await`.
    is_in_bare_future: bool,
    is_in_index: bool,
}

impl Finder<'_> {
    fn edit(&mut self, node: NodeId, edit: Edit) {
        self.plan.edits.entry(node).or_default().push(edit);
    }

    /// After `x = …;` the argument's value is gone, so a later use of `x` does not read it.
    fn visit_body(&mut self, body: &mut Block) {
        for statement in &mut body.stmts {
            self.visit_stmt_mut(statement);
            if let Stmt::Expr(Expr::Assign(assignment), _) = statement {
                if let Some(name) = syntax::bare_name(&assignment.left) {
                    self.bindings.overwrite(name);
                }
            }
        }
    }

    /// Plans the edits in `expr`, and says which of the layer's parts its value comes from.
    fn walk(&mut self, expr: &mut Expr, position: Position) -> Option<Source> {
        match expr {
            Expr::Path(path) => return self.source_of_path(path),
            Expr::Paren(inner) if position == Position::Hinted => {
                return self.walk(&mut inner.expr, position)
            }
            Expr::Paren(inner) => return self.walk(&mut inner.expr, Position::Enclosed),
            Expr::Try(inner) => return self.walk(&mut inner.expr, Position::Operand),
            Expr::Reference(inner) => return self.walk(&mut inner.expr, Position::Hinted),
            Expr::Unary(inner) if matches!(inner.op, UnOp::Deref(_)) => {
                return self.walk(&mut inner.expr, Position::Operand)
            }
            Expr::Unary(inner) => drop(self.walk(&mut inner.expr, Position::Hinted)),
            Expr::Cast(inner) => drop(self.walk(&mut inner.expr, Position::Operand)),
            Expr::Field(field) => {
                return self.walk(&mut field.base, Position::Operand)?.member(&field.member)
            }
            Expr::Index(index) => {
                let base = self.walk_leftmost(&mut index.expr);
                let outer = std::mem::replace(&mut self.is_in_index, true);
                self.visit_expr_mut(&mut index.index);
                self.is_in_index = outer;
                return Some(Source::One(base?.into_one()?.indexed(&index.index)));
            }
            Expr::Tuple(tuple) => {
                return Some(Source::Tuple(
                    tuple.elems.iter_mut().map(|item| self.walk(item, Position::Free)).collect(),
                ));
            }
            Expr::MethodCall(_) => return self.method_call(expr, position),
            Expr::Await(wait) if matches!(*wait.base, Expr::MethodCall(_)) => {
                return self.method_call(expr, position)
            }
            Expr::Call(_) => self.function_call(expr, position),
            Expr::Binary(_) => self.operator(expr, position),
            Expr::Macro(invocation) => {
                self.visit_macro_mut(&mut invocation.mac);
                self.einsum_macro(expr, position)
            }
            _ => self.control_flow(expr),
        }
        None
    }

    /// `expr` is the left side of an operator or an index.
    fn walk_leftmost(&mut self, expr: &mut Expr) -> Option<Source> {
        let source = self.walk(expr, Position::Operand);
        if let Some(edits) = self.plan.edits.get_mut(&NodeId::of(expr)) {
            edits.push(Edit::StartAt(expr.span()));
        }
        source
    }

    fn control_flow(&mut self, expr: &mut Expr) {
        let scope = self.bindings.len();
        match expr {
            Expr::Let(condition) => {
                let source = self.walk_scrutinee(&mut condition.expr);
                // Its variables belong to the `if` or `while` around it.
                return self.bind(&mut condition.pat, source);
            }
            Expr::If(branch) => {
                self.visit_expr_mut(&mut branch.cond);
                self.visit_block_mut(&mut branch.then_branch);
                self.bindings.truncate(scope);
                if let Some((_, other)) = &mut branch.else_branch {
                    self.visit_expr_mut(other);
                }
            }
            Expr::Match(choice) => {
                let source = self.walk_scrutinee(&mut choice.expr);
                for arm in &mut choice.arms {
                    self.bind(&mut arm.pat, source.clone());
                    self.visit_expr_mut(&mut arm.body);
                    self.bindings.truncate(scope);
                }
            }
            Expr::ForLoop(each) => {
                let source = self.walk(&mut each.expr, Position::Free);
                let item = self.item_of(&each.expr, source);
                self.bind(&mut each.pat, item);
                self.visit_block_mut(&mut each.body);
            }
            Expr::Closure(closure) => self.closure(closure, None),
            Expr::Async(future) => self.nested(true, |finder| finder.visit_block_mut(&mut future.block)),
            Expr::Return(leave) => {
                let Some(value) = &mut leave.expr else { return };
                self.visit_expr_mut(value);
                if self.nesting == 0 {
                    self.edit(NodeId::of(&**value), Edit::Return);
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
        self.nested(closure.asyncness.is_some(), |finder| {
            let scope = finder.bindings.len();
            for (position, input) in closure.inputs.iter_mut().enumerate() {
                let source =
                    item.as_ref().filter(|(at, _)| *at == position).map(|(_, source)| source.clone());
                finder.bind(input, source);
            }
            finder.visit_expr_mut(&mut closure.body);
            finder.bindings.truncate(scope);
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

    /// Whether the call in `expr` may be recorded.
    fn may_record(&self, attributes: &[syn::Attribute], expr: &Expr) -> bool {
        self.context.rewrites_calls
            && attributes.is_empty()
            && !(self.is_in_bare_future && syntax::may_await(expr))
    }
}

impl VisitMut for Finder<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        self.walk(expr, Position::Free);
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        let scope = self.bindings.len();
        visit_mut::visit_block_mut(self, block);
        self.bindings.truncate(scope);
    }

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        match statement {
            Stmt::Expr(expr, Some(_)) => drop(self.walk(expr, Position::Statement)),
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
            let source = self.walk_scrutinee(&mut init.expr);
            for edit in self.plan.edits.get_mut(&NodeId::of(&*init.expr)).into_iter().flatten() {
                if let Edit::Call(Call { callee: Callee::Other { is_bound, .. }, .. }) = edit {
                    *is_bound = true;
                }
            }
            if let Some((_, otherwise)) = &mut init.diverge {
                self.visit_expr_mut(otherwise);
            }
            source
        });
        self.bind(&mut local.pat, source);
    }

    /// Only `vec![a, b]` and `einsum!` are known to treat their contents as plain expressions.
    fn visit_macro_mut(&mut self, invocation: &mut Macro) {
        let items = invocation.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        let is_list = invocation.path.is_ident("vec") || einsum::is_einsum(invocation);
        match items.ok().filter(|_| is_list && self.context.rewrites_calls) {
            Some(mut items) if !crate::groups::has_invisible(invocation.tokens.clone()) => {
                items.iter_mut().for_each(|item| self.visit_expr_mut(item));
                self.plan.lists.insert(NodeId::of(invocation), items);
            }
            _ => self.bindings.read_all_in(invocation.tokens.clone()),
        }
    }

    // Expressions in these are constants.
    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
    fn visit_path_mut(&mut self, _: &mut syn::Path) {}
    fn visit_attribute_mut(&mut self, _: &mut syn::Attribute) {}
}
