//! Rewrites the calls that may be tensor operations. Only their operands' types can tell, so the
//! decision is left to code that folds to nothing for scalars.

use super::op_table::{self, Op, TENSOR};
use super::sequence::{Position, Sequence};
use super::{place, Rewriter};
use crate::tokens::{self, local, name_of, SITE};
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::spanned::Spanned;
use syn::{BinOp, Expr, Type};

/// The methods that consume an iterator and share their name and their number of arguments with an operation.
const ITERATOR_METHODS: &[(&str, usize)] =
    &[("sum", 0), ("product", 0), ("max", 0), ("min", 0), ("flatten", 0)];

impl Rewriter<'_> {
    /// Rewrites the method call `expr` if it has an operation's name, and says whether it had.
    pub(super) fn method_op(&mut self, expr: &mut Expr, position: Position) -> bool {
        let Expr::MethodCall(call) = &*expr else { return false };
        let (name, span, runtime) = (name_of(&call.method), call.method.span(), self.runtime);
        let Some(op) = op_table::method(&name) else { return false };
        if self.is_in_index || !self.may_rewrite(&call.attrs, expr) || !self.may_be_tensor(&call.receiver) {
            return false;
        }
        let is_kept = |receiver| self.would_stay_in_future(receiver);
        if ITERATOR_METHODS.contains(&(&*name, call.args.len()))
            && place::bare_name(&call.receiver).is_some_and(is_kept)
        {
            return false;
        }
        let Expr::MethodCall(call) = expr else { return false };
        let part = if op.is_for_arrays { quote!(ArrayReceiver) } else { quote!(Receiver) };
        let mut sequence = Sequence::default();
        self.read_receiver(&mut sequence, &mut call.receiver, &quote!(#runtime::Role::#part));
        self.read_arguments(
            &mut sequence,
            call.args.iter_mut(),
            op.arguments,
            &quote!(#runtime::Role::Input),
        );
        let prelude = self.open_op(sequence, &name, &op, span);
        *expr = self.recorded(prelude, quote!(#expr), span, position);
        true
    }

    /// `expr` is a call of a path.
    pub(super) fn function_op(&mut self, expr: &mut Expr, position: Position) {
        let Expr::Call(call) = expr else { return };
        let Expr::Path(path) = &*call.func else { return };
        let mut segments = path.path.segments.iter().rev().map(|segment| &segment.ident);
        let (Some(function), owner) = (segments.next(), segments.next().map(name_of)) else { return };
        let (name, span, runtime) = (name_of(function), function.span(), self.runtime);
        let deciding = quote!(#runtime::Role::Deciding);
        let count = call.args.len();
        let (mut sequence, mut arguments) = (Sequence::default(), call.args.iter_mut());
        let op = match (op_table::function(owner.as_deref(), &name, count), op_table::method(&name)) {
            (Some(op), _) => op,
            (None, Some(op)) if owner.as_deref() == Some("Tensor") && !op.is_for_arrays => {
                self.read_arguments(&mut sequence, arguments.by_ref().take(1), &[TENSOR], &deciding);
                op
            }
            _ => return,
        };
        self.read_arguments(&mut sequence, arguments, op.arguments, &deciding);
        let prelude = self.open_op(sequence, &name, &op, span);
        *expr = self.recorded(prelude, quote!(#expr), span, position);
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
        self.rewrite_leftmost(&mut binary.left);
        self.rewrite(&mut binary.right, right_position);
        let [left, right] = [&binary.left, &binary.right]
            .map(|operand| self.may_be_tensor(operand) && !place::has_index(operand));
        let is_worth_it = if assigns {
            // Looking at a variable would count as reading it, so only `x += &y` is taken for tensors.
            let is_variable = place::bare_name(&binary.left).is_some();
            left && place::is_named(&binary.left)
                && (!is_variable || matches!(*binary.right, Expr::Reference(_)))
        } else {
            left || right
        };
        let is_whole = is_whole_number(&binary.left) || is_whole_number(&binary.right);
        let (attributes, span) = (binary.attrs.clone(), binary.op.span());
        if name.is_empty()
            || !is_worth_it
            || is_whole
            || self.is_in_index
            || !self.may_rewrite(&attributes, expr)
        {
            return;
        }
        let (Expr::Binary(binary), runtime) = (&mut *expr, self.runtime) else { return };
        let (mut sequence, deciding) = (Sequence::default(), quote!(#runtime::Role::Deciding));
        if left && assigns {
            self.read_receiver(&mut sequence, &mut binary.left, &deciding);
        } else if left {
            self.read_argument(&mut sequence, &mut binary.left, &deciding, Position::Operand);
        }
        if right {
            self.read_argument(&mut sequence, &mut binary.right, &deciding, right_position);
        }
        let prelude = self.open_op(sequence, name, &op_table::OPERATOR, span);
        *expr = self.recorded(prelude, quote!(#expr), span, position);
    }

    fn may_be_tensor(&self, operand: &Expr) -> bool {
        let inner = place::unparenthesized(operand);
        let is_plain = matches!(inner, Expr::Cast(_) | Expr::Tuple(_) | Expr::Array(_) | Expr::Repeat(_));
        let is_arithmetic =
            |binary: &syn::ExprBinary| self.may_be_tensor(&binary.left) || self.may_be_tensor(&binary.right);
        match inner {
            Expr::Binary(binary) => is_arithmetic(binary),
            _ => {
                !is_plain
                    && !place::must_stay_bare(inner)
                    && !self.is_constant(inner)
                    && !is_whole_number(inner)
            }
        }
    }

    fn read_arguments<'e>(
        &mut self,
        sequence: &mut Sequence<'e>,
        arguments: impl Iterator<Item = &'e mut Expr>,
        names: &[&str],
        tensor_part: &TokenStream,
    ) {
        let (runtime, call) = (self.runtime, local("call"));
        for (position, (argument, &name)) in (0u8..).zip(arguments.zip(names)) {
            let setting = quote!(#runtime::Role::Setting(#position));
            match constant_setting(argument) {
                _ if name.is_empty() => {}
                _ if name == TENSOR => {
                    self.read_argument(sequence, argument, tensor_part, Position::Enclosed)
                }
                Some(values) => {
                    let setting = self.operand(&setting);
                    sequence.step(quote!(#(#runtime::Call::read(&mut #call, &#values, #setting);)*))
                }
                None => self.read_argument(sequence, argument, &setting, Position::Enclosed),
            }
        }
    }

    /// Declares the site and the guard, and gives the steps that come before the operands.
    fn open_op(&self, mut sequence: Sequence<'_>, name: &str, op: &Op, span: Span) -> TokenStream {
        let (runtime, call) = (self.runtime, local("call"));
        let (site, caller, line) = (tokens::item("__PROFILER_OP"), tokens::item(SITE), tokens::line_of(span));
        let work = op.formula.map_or(quote!(None), |(formula, size)| {
            let formula = Ident::new(formula, Span::call_site());
            quote!(Some(#runtime::Work::sized(#runtime::Formula::#formula, #size)))
        });
        let settings = op.arguments.iter().map(|&name| if name == TENSOR { "" } else { name });
        self.start_clock(&mut sequence);
        let leading = sequence.weave(runtime);
        quote! {
            static #site: #runtime::OpSite = #runtime::OpSite {
                caller: &#caller, line: #line, name: #name, work: ::core::option::Option::#work, settings: &[#(#settings),*],
            };
            let mut #call = #runtime::OpCall::new(&#site);
            #leading
        }
    }
}

/// Counting and indexing, which are far more common in a body than integer tensors.
fn is_whole_number(operand: &Expr) -> bool {
    match place::unparenthesized(operand) {
        Expr::Cast(cast) => {
            !matches!(&*cast.ty, Type::Path(ty) if ty.path.is_ident("f32") || ty.path.is_ident("f64"))
        }
        Expr::MethodCall(call) => call.method == "len",
        other => place::whole_literal(other).is_some(),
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
        other => Some(vec![place::whole_literal(other)?]),
    }
}
