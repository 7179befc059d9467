//! What a function's body does, as far as its syntax tells.

use crate::is_pass;
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Block, Expr, ExprMethodCall, UnOp};

/// Methods that give a model's work away even where no type in the signature is a tensor's.
const PRODUCTS: &[&str] = &["matmul", "broadcast_matmul", "dot", "conv1d", "conv2d"];
/// What a wrapper may call beside its layer: tracing's spans, and ways to reach or return a value.
const IDLE: &[&str] = &["enter", "entered", "as_ref", "as_mut", "clone", "unwrap", "map_err", "Ok", "Some"];

/// How much a body computes by itself.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loops {
    /// It has no loop and no closure.
    #[default]
    None,
    /// It has some.
    Plain,
    /// One of them sums products of elements, as a matrix product that is written out does.
    Product,
}

/// The facts about one body.
#[derive(Default)]
pub struct Body {
    /// It does nothing but call layers.
    pub only_forwards: bool,
    /// Its loops.
    pub loops: Loops,
    /// Of anything that may be a tensor operation.
    pub(crate) has_calls: bool,
    /// It calls another layer, or a matrix product.
    pub(crate) does_work: bool,
    /// It calls `self.forward`, or `self.backward`.
    pub(crate) calls_own_pass: bool,
    /// It does so in a loop, or starts a backward pass.
    pub(crate) is_driving: bool,
    depth: usize,
}

impl Body {
    /// Reads `block`.
    pub fn of(block: &mut Block) -> Self {
        let mut body = Self { only_forwards: true, ..Self::default() };
        body.visit_block_mut(block);
        body
    }

    fn method(&mut self, call: &ExprMethodCall) {
        let name = call.method.to_string();
        let is_on_self = matches!(&*call.receiver, Expr::Path(path) if path.path.is_ident("self"));
        let is_own_pass = is_on_self && matches!(&*name, "forward" | "forward_t" | "backward");
        let applies = name == "apply" || name == "apply_t";
        self.calls_own_pass |= is_own_pass;
        self.is_driving |= (is_own_pass && self.depth > 0) || name.starts_with("backward");
        self.does_work |= (applies && matches!(call.args.first(), Some(Expr::Reference(_))))
            || (is_pass(&name) && !is_own_pass)
            || PRODUCTS.contains(&&*name);
        self.only_forwards &= applies || is_pass(&name) || IDLE.contains(&&*name);
        if name == "sum" && maps_to_product(&call.receiver) {
            self.loops = Loops::Product;
        }
    }
}

impl VisitMut for Body {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        self.has_calls |= matches!(expr, Expr::MethodCall(_) | Expr::Call(_) | Expr::Binary(_));
        let repeats = matches!(expr, Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) | Expr::Closure(_));
        match &*expr {
            Expr::MethodCall(call) => self.method(call),
            Expr::Call(call) => {
                let name = match &*call.func {
                    Expr::Path(function) => function.path.segments.last().map(|last| last.ident.to_string()),
                    _ => None,
                };
                let name = name.unwrap_or_default();
                self.does_work |= is_pass(&name);
                self.only_forwards &= is_pass(&name) || IDLE.contains(&&*name);
            }
            Expr::Binary(binary) => {
                self.only_forwards = false;
                if self.depth > 0
                    && matches!(binary.op, BinOp::AddAssign(_))
                    && multiplies(&binary.right, true)
                {
                    self.loops = Loops::Product;
                }
            }
            _ if repeats => {
                self.only_forwards = false;
                self.loops = self.loops.max(Loops::Plain);
            }
            _ => {}
        }
        self.depth += usize::from(repeats);
        visit_mut::visit_expr_mut(self, expr);
        self.depth -= usize::from(repeats);
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

fn maps_to_product(iterator: &Expr) -> bool {
    let Expr::MethodCall(map) = iterator else { return false };
    let Some(Expr::Closure(closure)) = map.args.first() else { return false };
    let is_zipped = matches!(&*map.receiver, Expr::MethodCall(zip) if zip.method == "zip");
    multiplies(&closure.body, !is_zipped)
}

/// `needs_element` leaves out products of plain variables, which are mostly sizes.
fn multiplies(expr: &Expr, needs_element: bool) -> bool {
    let is_element = |factor: &Expr| match factor {
        Expr::Unary(unary) => matches!(unary.op, UnOp::Deref(_)),
        other => matches!(other, Expr::Index(_)),
    };
    matches!(expr, Expr::Binary(product) if matches!(product.op, BinOp::Mul(_))
        && (!needs_element || is_element(&product.left) || is_element(&product.right)))
}
