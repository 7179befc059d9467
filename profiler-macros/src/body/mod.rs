//! Records the child layers and the tensor operations in a function's body, in two stages.
//!
//! [`find`] reads the body, follows its variables and changes nothing. It gives a [`plan`] of plain
//! records. [`emit`] turns each record into code, and decides nothing.

mod emit;
mod find;
mod op_table;
mod plan;
mod syntax;

pub use op_table::is_op_function;
pub use syntax::bound_names;

use proc_macro2::{Ident, TokenStream};
use std::collections::HashSet;
use syn::{Block, Expr};

/// What the stages need to know of the function.
pub struct Context<'a> {
    pub runtime: &'a TokenStream,
    pub name: &'a Ident,
    pub this: Option<&'a Ident>,
    pub parameters: Vec<String>,
    pub rewrites_calls: bool,
    pub is_async: bool,
    /// What stands for the value of a `return`, if that is read.
    pub returning: Option<&'a dyn Fn(&Expr) -> TokenStream>,
}

pub struct Rewritten {
    pub used_parameters: HashSet<String>,
    /// What must be declared ahead of the body.
    pub declarations: TokenStream,
}

pub fn rewrite(context: &Context<'_>, body: &mut Block) -> Rewritten {
    let (plan, used_parameters) = find::plan(context, body);
    Rewritten { used_parameters, declarations: emit::apply(context, plan, body) }
}
