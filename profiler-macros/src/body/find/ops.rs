//! Finds the calls that may be tensor operations. Only their operands' types can tell, so the decision
//! is left to code that folds to nothing for scalars.

use super::operands::Steps;
use super::Finder;
use crate::body::op_table::{self, Subject, TENSOR};
use crate::body::plan::{Callee, Position, Role, Step};
use crate::body::syntax;
use crate::tokens::name_of;
use syn::spanned::Spanned;
use syn::{BinOp, Expr, Type};

/// The methods that consume an iterator and share their name and their number of arguments with an operation.
const ITERATOR_METHODS: &[(&str, usize)] =
    &[("sum", 0), ("product", 0), ("max", 0), ("min", 0), ("flatten", 0)];

/// The table has all that is heavy in these types and crates.
const LIBRARIES: &[&str] = &["Tensor", "Var", "ndarray", "profiler", "flops"];

impl Finder<'_> {
    /// Plans the method call `expr` if it has an operation's name, and says whether it had.
    pub(super) fn method_op(&mut self, expr: &Expr, position: Position) -> bool {
        let Expr::MethodCall(call) = expr else { return false };
        let name = name_of(&call.method);
        let Some(op) = op_table::method(&name, call.args.len()) else { return false };
        if self.is_in_index || !self.may_record(&call.attrs, expr) || !self.may_be_tensor(&call.receiver) {
            return false;
        }
        if ITERATOR_METHODS.contains(&(&*name, call.args.len()))
            && syntax::bare_name(&call.receiver).is_some_and(|receiver| self.would_stay_in_future(receiver))
        {
            return false;
        }
        let role = match op.subject {
            Subject::Array => Role::ArrayReceiver,
            Subject::OfType(path) => Role::OfType(path),
            Subject::Tensor | Subject::Name => Role::Receiver,
        };
        let mut steps = Steps::default();
        self.read_receiver(&mut steps, &call.receiver, role);
        self.read_arguments(&mut steps, call.args.iter(), op.arguments, Role::Input);
        self.add_call(expr, Callee::Op { name, op }, call.method.span(), position, steps);
        true
    }

    /// `expr` is a call of a path.
    pub(super) fn function_op(&mut self, expr: &Expr, position: Position) {
        let Expr::Call(call) = expr else { return };
        let Some((function, owner)) = syntax::function_name(&call.func) else { return };
        let name = name_of(function);
        let mut steps = Steps::default();
        let mut arguments = call.args.iter();
        let method = op_table::method(&name, call.args.len().saturating_sub(1));
        let op = match (op_table::function(owner.as_deref(), &name, call.args.len()), method) {
            (Some(_), _) if name == "einsum" => return self.einsum_function(expr, position),
            (Some(op), _) => op,
            (None, Some(op)) if owner.as_deref() == Some("Tensor") && op.subject != Subject::Array => {
                self.read_arguments(&mut steps, arguments.by_ref().take(1), &[TENSOR], Role::Deciding);
                op
            }
            _ if owner.as_deref().is_some_and(|owner| LIBRARIES.contains(&owner)) => return,
            _ => return self.other_call(expr, function, None, &call.args, steps, position),
        };
        let role = if let Subject::OfType(path) = op.subject { Role::OfType(path) } else { Role::Deciding };
        if op.subject == Subject::Name {
            steps.push(Step::Open);
        }
        self.read_arguments(&mut steps, arguments, op.arguments, role);
        self.add_call(expr, Callee::Op { name, op }, function.span(), position, steps);
    }

    /// `expr` is a binary expression.
    pub(super) fn operator(&mut self, expr: &mut Expr, position: Position) {
        let Expr::Binary(binary) = expr else { return };
        let (name, assigns) = match binary.op {
            BinOp::Add(_) => ("add", false),
            BinOp::Sub(_) => ("sub", false),
            BinOp::Mul(_) => ("mul", false),
            BinOp::Div(_) => ("div", false),
            BinOp::AddAssign(_) => ("add", true),
            BinOp::SubAssign(_) => ("sub", true),
            BinOp::MulAssign(_) => ("mul", true),
            BinOp::DivAssign(_) => ("div", true),
            BinOp::RemAssign(_) | BinOp::BitXorAssign(_) | BinOp::BitAndAssign(_) | BinOp::BitOrAssign(_) => {
                ("", true)
            }
            BinOp::ShlAssign(_) | BinOp::ShrAssign(_) => ("", true),
            _ => ("", false),
        };
        // Parentheses would be needless around the right side of an assignment.
        let right_position = if assigns { Position::Hinted } else { Position::Operand };
        self.walk_leftmost(&mut binary.left);
        self.walk(&mut binary.right, right_position);
        let Expr::Binary(binary) = &*expr else { return };
        let [left, right] = [&binary.left, &binary.right]
            .map(|operand| self.may_be_tensor(operand) && !syntax::has_index(operand));
        let is_worth_it = if assigns {
            // Looking at a variable would count as reading it, so only `x += &y` is taken for tensors.
            let is_variable = syntax::bare_name(&binary.left).is_some();
            left && syntax::is_named(&binary.left)
                && (!is_variable || matches!(*binary.right, Expr::Reference(_)))
        } else {
            left || right
        };
        let is_whole = is_whole_number(&binary.left) || is_whole_number(&binary.right);
        if name.is_empty()
            || !is_worth_it
            || is_whole
            || self.is_in_index
            || !self.may_record(&binary.attrs, expr)
        {
            return;
        }
        let mut steps = Steps::default();
        if left && assigns {
            self.read_receiver(&mut steps, &binary.left, Role::Deciding);
        } else if left {
            self.read_argument(&mut steps, &binary.left, Role::Deciding, Position::Operand);
        }
        if right {
            self.read_argument(&mut steps, &binary.right, Role::Deciding, right_position);
        }
        let callee = Callee::Op { name: name.into(), op: op_table::OPERATOR };
        self.add_call(expr, callee, binary.op.span(), position, steps);
    }

    fn may_be_tensor(&self, operand: &Expr) -> bool {
        let inner = syntax::unparenthesized(operand);
        let is_plain = matches!(inner, Expr::Cast(_) | Expr::Tuple(_) | Expr::Array(_) | Expr::Repeat(_));
        let is_arithmetic =
            |binary: &syn::ExprBinary| self.may_be_tensor(&binary.left) || self.may_be_tensor(&binary.right);
        match inner {
            Expr::Binary(binary) => is_arithmetic(binary),
            _ => {
                !is_plain
                    && !syntax::must_stay_bare(inner)
                    && !self.is_constant(inner)
                    && !is_whole_number(inner)
            }
        }
    }

    fn read_arguments<'e>(
        &self,
        steps: &mut Steps,
        arguments: impl Iterator<Item = &'e Expr>,
        names: &[&str],
        tensor_role: Role,
    ) {
        for (position, (argument, &name)) in (0u8..).zip(arguments.zip(names)) {
            let setting = Role::Setting(position);
            match constant_setting(argument) {
                _ if name.is_empty() => {}
                _ if name == TENSOR => self.read_argument(steps, argument, tensor_role, Position::Enclosed),
                Some(values) => {
                    values.into_iter().for_each(|value| steps.push(Step::Constant(value, setting)))
                }
                None => self.read_argument(steps, argument, setting, Position::Enclosed),
            }
        }
    }
}

/// Counting and indexing, which are far more common in a body than integer tensors.
fn is_whole_number(operand: &Expr) -> bool {
    match syntax::unparenthesized(operand) {
        Expr::Cast(cast) => {
            !matches!(&*cast.ty, Type::Path(ty) if ty.path.is_ident("f32") || ty.path.is_ident("f64"))
        }
        Expr::MethodCall(call) => call.method == "len",
        other => syntax::whole_literal(other).is_some(),
    }
}

/// The value of `2`, `(2, 3)`, candle's `D::Minus1` and ndarray's `Axis(0)`.
fn constant_setting(argument: &Expr) -> Option<Vec<i64>> {
    let last_name = |path: &syn::ExprPath| path.path.segments.last().map(|last| name_of(&last.ident));
    let all = |items: &mut dyn Iterator<Item = &Expr>| {
        items.map(constant_setting).collect::<Option<Vec<_>>>().map(|all| all.concat())
    };
    match argument {
        Expr::Path(path) => Some(vec![-last_name(path)?.strip_prefix("Minus")?.parse::<i64>().ok()?]),
        Expr::Call(call) if matches!(&*call.func, Expr::Path(path) if last_name(path).is_some_and(|name| name == "Axis")) => {
            all(&mut call.args.iter())
        }
        Expr::Tuple(tuple) => all(&mut tuple.elems.iter()),
        Expr::Array(array) => all(&mut array.elems.iter()),
        other => Some(vec![syntax::whole_literal(other)?]),
    }
}
