//! Decides from its syntax whether a function is part of a model.

use anyhow::{Result, bail};
use glob::Pattern;
use syn::visit::{self, Visit};
use syn::{Block, Expr, FnArg, Ident, Signature, Type};

use super::AnnotatedPackage;

/// Methods that give a model's work away even where no type in the signature is a tensor's.
const PRODUCTS: &[&str] = &["matmul", "broadcast_matmul", "dot", "conv1d", "conv2d"];

pub struct Selection<'a> {
    pub extra: &'a [Pattern],
    pub skipped: &'a [Pattern],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It is named `forward*` or `backward*`, or the user asked for it.
    Pass,
    /// It calls layers or works on tensors.
    Helper,
}

impl Selection<'_> {
    /// `name` is the function's whole path, and `owner` the type of its `impl` block.
    pub fn role_of(
        &self,
        name: &str,
        owner: Option<&str>,
        signature: &Signature,
        body: &Block,
    ) -> Option<Role> {
        if signature.constness.is_some() || self.skips(name) {
            None
        } else if is_pass(&signature.ident) || self.extra.iter().any(|pattern| matches(pattern, name)) {
            Some(Role::Pass)
        } else {
            is_helper(owner, signature, body).then_some(Role::Helper)
        }
    }

    pub fn skips(&self, name: &str) -> bool {
        self.skipped.iter().any(|pattern| matches(pattern, name))
    }

    /// Fails before the build where it is plain that the user would not get what they asked for.
    pub fn check(&self, annotated: &[AnnotatedPackage<'_>]) -> Result<()> {
        let names: Vec<_> = annotated.iter().flat_map(AnnotatedPackage::names).collect();
        if let Some(pattern) =
            self.extra.iter().find(|pattern| !names.iter().any(|name| matches(pattern, name)))
        {
            bail!(
                "--function {pattern} matches no function that can be annotated. Write NAME, TYPE::NAME or \
                 MODULE::NAME, and name the function's crate with --crate"
            );
        }
        if let Some(empty) = annotated.iter().find(|package| package.names().next().is_none()) {
            bail!(
                "{} has no function named forward* or backward*, and none that works on tensors. Name the \
                 crate that holds the model with --crate, or name its functions with --function PATTERN",
                empty.package.name
            );
        }
        Ok(())
    }
}

impl AnnotatedPackage<'_> {
    fn names(&self) -> impl Iterator<Item = &str> {
        self.files.iter().flat_map(|file| &file.sites).map(|site| &*site.name)
    }
}

/// A pattern without `::` is for the function's own name, and each `::` takes in one more step of its path.
fn matches(pattern: &Pattern, name: &str) -> bool {
    let steps = pattern.as_str().matches("::").count();
    let start = name.rmatch_indices("::").nth(steps).map_or(0, |(at, _)| at + 2);
    let longer = name[..start].match_indices("::").map(|(at, _)| at + 2).chain([0]).filter(|_| steps > 0);
    longer.chain([start]).any(|start| pattern.matches(&name[start..]))
}

pub fn is_pass(name: &Ident) -> bool {
    let name = name.to_string();
    name.starts_with("forward") || name.starts_with("backward")
}

fn is_helper(owner: Option<&str>, signature: &Signature, body: &Block) -> bool {
    let (mut inputs, mut output, mut calls) = (Types::default(), Types::default(), Calls::default());
    signature
        .inputs
        .iter()
        .filter(|input| matches!(input, FnArg::Typed(_)))
        .for_each(|input| inputs.visit_fn_arg(input));
    output.visit_return_type(&signature.output);
    calls.visit_block(body);

    let is_method = signature.receiver().is_some();
    let makes_own_type = output.names.iter().any(|name| name == "Self" || Some(&**name) == owner);
    let builds_layers = inputs.names.iter().any(|name| name.ends_with("VarBuilder"))
        || output.names.iter().any(|name| name == "Func" || name == "FuncT");
    // Constructors and accessors.
    if builds_layers || (makes_own_type && !is_method) || (output.has_reference && !calls.does_work) {
        return false;
    }
    // A function that is lent nothing, such as `main`, runs a model but is no part of one.
    (calls.does_work && (is_method || inputs.has_reference))
        || (calls.any && (inputs.has_tensor() || output.has_tensor()))
}

#[derive(Default)]
struct Types {
    names: Vec<String>,
    has_reference: bool,
}

impl Types {
    fn has_tensor(&self) -> bool {
        self.names
            .iter()
            .any(|name| name.ends_with("Tensor") || name.starts_with("Array") || name == "CowArray")
    }
}

impl Visit<'_> for Types {
    fn visit_type(&mut self, ty: &Type) {
        match ty {
            Type::Path(path) => {
                self.names.extend(path.path.segments.last().map(|last| last.ident.to_string()))
            }
            Type::Reference(_) => self.has_reference = true,
            _ => {}
        }
        visit::visit_type(self, ty);
    }
}

#[derive(Default)]
struct Calls {
    /// Of anything that may be a tensor operation.
    any: bool,
    /// Of a layer or a matrix product.
    does_work: bool,
}

impl Visit<'_> for Calls {
    fn visit_expr(&mut self, expr: &Expr) {
        self.any |= matches!(expr, Expr::MethodCall(_) | Expr::Call(_) | Expr::Binary(_));
        self.does_work |= match expr {
            Expr::MethodCall(call) => {
                let applies_a_layer = (call.method == "apply" || call.method == "apply_t")
                    && matches!(call.args.first(), Some(Expr::Reference(_)));
                applies_a_layer || is_pass(&call.method) || PRODUCTS.iter().any(|name| call.method == name)
            }
            Expr::Call(call) => matches!(&*call.func, Expr::Path(function)
                if function.path.segments.last().is_some_and(|last| is_pass(&last.ident))),
            _ => false,
        };
        visit::visit_expr(self, expr);
    }

    fn visit_item(&mut self, _: &syn::Item) {}
}
