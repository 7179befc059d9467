//! burn's `Tensor::einsum("ij,jk->ik", [a.into(), b.into()])` and `einsum!("ij,jk->ik", a, b)`. The
//! equation is read here, and reaches the formula as one setting for each subscript.

use super::operands::Steps;
use super::Finder;
use crate::body::op_table::EINSUM;
use crate::body::plan::{Callee, NodeId, Position, Role, Step};
use syn::spanned::Spanned;
use syn::{Expr, ExprLit, Lit, Macro};

/// The formula's code for `...`. The labels have those from 1 up to it.
const ELLIPSIS: usize = 15;
const BITS_A_LABEL: u32 = 4;
/// So many fit the word of a 32-bit target.
const MOST_AXES: usize = 8;

pub(super) fn is_einsum(invocation: &Macro) -> bool {
    invocation.path.segments.last().is_some_and(|last| last.ident == "einsum")
}

impl Finder<'_> {
    /// `expr` is a call of the function. Its operands hide their shapes, so each is read before its `into()`.
    pub(super) fn einsum_function(&mut self, expr: &Expr, position: Position) {
        let Expr::Call(call) = expr else { return };
        let mut steps = equation_steps(call.args.first());
        if let Some(Expr::Array(operands)) = call.args.get(1) {
            for operand in &operands.elems {
                match operand {
                    Expr::MethodCall(conversion)
                        if conversion.method == "into" && conversion.attrs.is_empty() =>
                    {
                        self.read_receiver(&mut steps, &conversion.receiver, Role::Input)
                    }
                    _ => {}
                }
            }
        }
        self.add_einsum(expr, position, steps);
    }

    /// `expr` is a macro, whose items have been walked if it is this one.
    pub(super) fn einsum_macro(&mut self, expr: &Expr, position: Position) {
        let Expr::Macro(invocation) = expr else { return };
        let Some(items) = self.plan.lists.get(&NodeId::of(&invocation.mac)) else { return };
        if is_einsum(&invocation.mac) && self.may_record(&invocation.attrs, expr) {
            let mut steps = equation_steps(items.first());
            for operand in items.iter().skip(1) {
                self.read_argument(&mut steps, operand, Role::Input, Position::Enclosed);
            }
            self.add_einsum(expr, position, steps);
        }
    }

    fn add_einsum(&mut self, expr: &Expr, position: Position, steps: Steps) {
        self.add_call(expr, Callee::Op { name: "einsum".into(), op: EINSUM }, expr.span(), position, steps);
    }
}

/// A call whose equation cannot be read is still recorded, so that the report says it was not counted.
fn equation_steps(equation: Option<&Expr>) -> Steps {
    let mut steps = Steps::default();
    steps.push(Step::Open);
    if let Some(Expr::Lit(ExprLit { lit: Lit::Str(equation), .. })) = equation {
        for subscript in subscripts(&equation.value()).unwrap_or_default() {
            steps.push(Step::Constant(subscript, Role::Setting(0)));
        }
    }
    steps
}

/// Those of the inputs and then of the output, each with its first axis in the lowest bits.
fn subscripts(equation: &str) -> Option<Vec<i64>> {
    let equation = equation.replace(' ', "").replace("...", ".");
    let (inputs, output) = match equation.split_once("->") {
        Some((inputs, output)) => (inputs, output.into()),
        // The formula does not need the order of the output's axes.
        None => {
            let is_kept = |&label: &char| label != ',' && equation.matches(label).count() == 1;
            (&*equation, equation.replace('.', "").chars().filter(is_kept).chain(['.']).collect::<String>())
        }
    };
    let mut labels: Vec<char> = inputs.chars().filter(char::is_ascii_alphabetic).collect();
    labels.sort_unstable();
    labels.dedup();
    let code = |label| match label {
        '.' => Some(ELLIPSIS),
        _ => Some(1 + labels.binary_search(&label).ok()?).filter(|&code| code < ELLIPSIS),
    };
    let pack = |subscript: &str| {
        let axes = Some(subscript).filter(|axes| axes.len() <= MOST_AXES)?;
        axes.chars().try_rfold(0, |packed, label| Some(packed << BITS_A_LABEL | code(label)? as i64))
    };
    inputs.split(',').chain([&*output]).map(pack).collect()
}

#[test]
fn an_equation_packs_into_a_number_for_each_subscript() {
    assert_eq!(subscripts("ij, jk -> ik"), Some(vec![0x21, 0x32, 0x31]));
    assert_eq!(subscripts("...ij,j"), Some(vec![0x21f, 0x2, 0xf1]));
    assert_eq!(subscripts("ii->"), Some(vec![0x11, 0]));
    assert_eq!(subscripts("ij->k"), None);
    assert_eq!(subscripts("abcdefghi->a"), None);
}
