//! The guard around a call, and the operands that pass by it. `x.exp()?.matmul(&f(y))` becomes
//!
//! ```text
//! ({
//!     static OP: OpSite = OpSite { caller: &SITE, name: "matmul", work: Some(..), .. };
//!     let mut call = OpCall::new(&OP);
//!     finish(
//!         see(({ /* the same for `x.exp()` */ })?, &mut call, OPERAND)
//!             .matmul(before(see(&f(y), &mut call, OPERAND), { Call::start(&mut call); })),
//!         &mut call,
//!         OPERAND,
//!     )
//! })
//! ```

use super::{copied, inside_added_parentheses, Emitter};
use crate::body::op_table::{Op, TENSOR};
use crate::body::plan::{Call, Callee, ChildName, Position, Role, Value, ValueRead};
use crate::body::syntax;
use crate::tokens::{self, hoisted_index, local, SITE};
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::spanned::Spanned;
use syn::Expr;

pub(super) const CHILD_SITE: &str = "__PROFILER_CHILD";

impl Emitter<'_> {
    pub(super) fn call(&self, call: &Call, expr: &mut Expr) -> TokenStream {
        let runtime = self.runtime;
        let guard = local("call");
        let leading = self.steps(&call.leading);
        let statements = match &call.callee {
            Callee::Other { name, mention, is_method, is_bound } => {
                let site = mention.as_ref().map(|name| self.child_site(name, call.span));
                // Anywhere else the function may return `!`, which would make its reading unreachable.
                let reads_result = *is_bound || call.position == Position::Operand;
                let kind = match mention {
                    Some(_) => quote!(Method),
                    None if *is_method => quote!(OwnMethod),
                    None => quote!(Function),
                };
                let clue = self.clue(kind, name);
                let open = quote!(let mut #guard = #runtime::OtherCall::new(#clue, #reads_result););
                let run =
                    if reads_result { self.finish(quote!(#expr), call.position) } else { quote!(#expr) };
                quote!(#site #open #leading #run)
            }
            Callee::Op { name, op } => {
                let open = self.open_op(name, op, call.span);
                let run = self.finish(quote!(#expr), call.position);
                quote!(#open #leading #run)
            }
            Callee::Child { name, hoists_indexes } => {
                let declaration = self.child_site(name, call.span);
                let site = tokens::item(CHILD_SITE);
                let open = quote!(#declaration let mut #guard = #runtime::ChildCall::new(&#site););
                if *hoists_indexes {
                    // As assignments in the same expression, the indexes' temporaries live as long as before.
                    let (variables, indexes) = hoist_indexes(expr);
                    let hoisted = quote!(#runtime::after((#(#variables = #indexes,)* { #leading }), #expr));
                    let run = self.finish(hoisted, call.position);
                    quote!(#open #(let #variables;)* #run)
                } else {
                    let run = self.finish(quote!(#expr), call.position);
                    quote!(#open #leading #run)
                }
            }
        };
        call.position.block(call.span, statements)
    }

    fn finish(&self, call: TokenStream, position: Position) -> TokenStream {
        // Passing the value on would count as using it, and `#[must_use]` would go quiet.
        if position == Position::Statement {
            return quote!(#call;);
        }
        let runtime = self.runtime;
        let guard = local("call");
        let result = self.operand(Role::Input);
        quote!(#runtime::finish(#call, &mut #guard, #result))
    }

    /// A static that the call sets off if the function or the field `name` may hide something.
    pub(super) fn clue(&self, kind: TokenStream, name: &str) -> TokenStream {
        let runtime = self.runtime;
        let [clue, caller] = ["__PROFILER_CLUE", SITE].map(tokens::item);
        quote!({
            static #clue: #runtime::Clue = #runtime::Clue::new(&#caller, #runtime::ClueKind::#kind, #name);
            &#clue
        })
    }

    fn child_site(&self, name: &ChildName, span: Span) -> TokenStream {
        let ChildName { method, path, fallback, is_variable, needs_formula } = name;
        let runtime = self.runtime;
        let site = tokens::item(CHILD_SITE);
        let caller = tokens::item(SITE);
        let line = tokens::line_of(span);
        let backward = profiler_syntax::is_backward(method);
        quote! {
            static #site: #runtime::ChildSite = #runtime::ChildSite {
                caller: &#caller, line: #line, method: #method, path: #path, fallback: #fallback,
                is_variable: #is_variable, backward: #backward, needs_formula: #needs_formula,
            };
        }
    }

    fn open_op(&self, name: &str, op: &Op, span: Span) -> TokenStream {
        let runtime = self.runtime;
        let guard = local("call");
        let site = tokens::item("__PROFILER_OP");
        let caller = tokens::item(SITE);
        let line = tokens::line_of(span);
        let work = tokens::optional(op.formula.map(|(formula, size)| {
            let formula = Ident::new(formula, Span::call_site());
            quote!(#runtime::Work::sized(#runtime::Formula::#formula, #size))
        }));
        let settings = op.arguments.iter().map(|&name| if name == TENSOR { "" } else { name });
        quote! {
            static #site: #runtime::OpSite = #runtime::OpSite {
                caller: &#caller, line: #line, name: #name, work: #work, settings: &[#(#settings),*],
            };
            let mut #guard = #runtime::OpCall::new(&#site);
        }
    }

    pub(super) fn value(&self, value: &Value, expr: &Expr) -> TokenStream {
        let runtime = self.runtime;
        // The delimiters that an operand needed would be found needless around an argument.
        let inner = match expr {
            Expr::Block(_) => copied(expr),
            other => inside_added_parentheses(other).unwrap_or_else(|| quote!(#other)),
        };
        let mut passed = match &value.read {
            ValueRead::Whole(role, field) => {
                let guard = local("call");
                let operand = self.operand_before(self.operand_in(*role, field.as_deref()), &value.following);
                quote!(#runtime::see(#inner, &mut #guard, #operand))
            }
            ValueRead::Within(step) => {
                let parameter = local("value");
                let step = self.step(step, &value.following);
                quote!(#runtime::inspect(#inner, |#parameter| { #step }))
            }
        };
        if !value.following.is_empty() {
            let following = self.steps(&value.following);
            passed = quote!(#runtime::before(#passed, { #following }));
        }
        value.position.enclose(expr.span(), passed)
    }
}

/// Puts a variable in place of each index of the receiver, and gives both.
fn hoist_indexes(call: &mut Expr) -> (Vec<Ident>, Vec<Expr>) {
    let indexes = syntax::method_call_mut(call).map(|call| syntax::indexes_mut(&mut call.receiver));
    let hoist = |(position, index): (usize, &mut Expr)| {
        let variable = hoisted_index(position);
        let index = std::mem::replace(index, Expr::Verbatim(quote!(#variable)));
        (variable, index)
    };
    indexes.into_iter().flatten().enumerate().map(hoist).unzip()
}
