//! What is to be done to a body.

use super::op_table::Op;
use proc_macro2::{Ident, Span};
use std::collections::HashMap;
use syn::punctuated::Punctuated;
use syn::{Expr, Token};

#[derive(Default)]
pub struct Plan {
    /// The edits of each expression, the innermost first.
    pub edits: HashMap<NodeId, Vec<Edit>>,
    /// The parsed items of each `vec![a, b]`.
    pub lists: HashMap<NodeId, Punctuated<Expr, Token![,]>>,
    pub collections: Vec<Collection>,
}

/// A node's address, which lasts since the tree stays where it is between the two stages.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct NodeId(usize);

impl NodeId {
    pub fn of<Node>(node: &Node) -> Self {
        Self(std::ptr::from_ref(node).addr())
    }
}

pub enum Edit {
    Call(Call),
    Operand(Value),
    Keep(Keep),
    /// The expression is the value of a `return`.
    Return,
    /// A panic in an operator or an index points at where its left side starts, which was here.
    StartAt(Span),
}

/// Where an expression stands, which decides how a block can take its place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    Free,
    /// Its value is dropped at once.
    Statement,
    /// The user's parentheses are around it.
    Enclosed,
    /// The span of a larger expression is made from its own, and a panic there must still point at the user.
    Operand,
    /// The type that is expected of it is only a hint, which a block would enforce.
    Hinted,
}

/// A call site.
pub struct Call {
    pub callee: Callee,
    /// That of the method, the function or the operator.
    pub span: Span,
    pub position: Position,
    /// The steps before the first operand that is a value. The rest follow such operands.
    pub leading: Vec<Step>,
}

pub enum Callee {
    Child {
        name: ChildName,
        /// The receiver's indexes must be evaluated only once, so they move into variables.
        hoists_indexes: bool,
    },
    /// Any other function, which may hide products if it is handed a tensor and is not annotated.
    Other {
        name: String,
        /// It is a method of a field. If it is annotated, its row takes the field's name.
        mention: Option<ChildName>,
        /// It is a method of the layer or of a field.
        is_method: bool,
        /// A `let` takes its result.
        is_bound: bool,
    },
    Op {
        name: String,
        op: Op,
    },
}

pub struct ChildName {
    pub method: String,
    /// Field names, and `{}` for each index.
    pub path: String,
    /// The name to use where an index cannot be found.
    pub fallback: String,
    /// It starts at a variable and not at `self`.
    pub is_variable: bool,
    /// The method's name alone leaves it open that this is a layer.
    pub needs_formula: bool,
}

/// What happens between two operands.
pub enum Step {
    Read(Place, Role),
    /// A setting that is written out, as `2` or `D::Minus1` is.
    Constant(i64, Role),
    Layer(Box<Layer>),
    /// The call is an operation whatever its operands are.
    Open,
    StartClock,
}

/// An operand that is evaluated once, and is read as it passes.
pub struct Value {
    pub position: Position,
    pub read: ValueRead,
    pub following: Vec<Step>,
}

pub enum ValueRead {
    /// With the layer's field that it is, if it is one.
    Whole(Role, Option<String>),
    /// A step whose place starts at this value.
    Within(Step),
}

/// The runtime's enum of this name.
#[derive(Clone, Copy)]
pub enum Role {
    Receiver,
    ArrayReceiver,
    Deciding,
    OfType(&'static str),
    Input,
    Setting(u8),
}

/// An expression that can be evaluated a second time, to be read.
pub struct Place {
    pub expr: Expr,
    pub borrow: Borrow,
    /// The path of the layer's field that it is, which may be a weight.
    pub field: Option<String>,
}

#[derive(Clone, Copy)]
pub enum Borrow {
    Plain,
    /// `&variable` would make a closure borrow the variable, and not only what that points to.
    Reborrow,
    /// It may be a field of a packed struct, which cannot be borrowed.
    Pointer,
}

/// Shows a call its child.
pub struct Layer {
    pub reach: Reach,
    pub has_indexes: bool,
    pub shown_to: ShownTo,
}

pub enum Reach {
    Place {
        place: Place,
        indexes: Option<Indexes>,
        /// The place is inside a value, which may be one more wrapper deep.
        is_in_value: bool,
    },
    /// A local whose type may still be open.
    Variable(Expr),
    Unreachable,
}

#[derive(Clone, Copy)]
pub enum ShownTo {
    /// `is_ready` says that no operand that is left runs any code.
    Call {
        is_ready: bool,
    },
    Mention,
}

/// How to find the numbers in a child's path.
#[derive(Clone)]
pub struct Indexes {
    /// The innermost collection that it was taken from by other means than `[index]`.
    pub element: Option<Element>,
    /// The `[index]`es since then.
    pub keys: Vec<Expr>,
}

/// An element of a collection, whose address gives its index.
#[derive(Clone)]
pub struct Element {
    pub collection: CollectionId,
    pub store: Store,
    /// A variable that points into the collection. `None` if the child itself does.
    pub anchor: Option<Ident>,
}

pub type CollectionId = usize;

/// Where a collection's addresses are kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Store {
    Local,
    /// A closure must not be made to capture a local.
    Static,
}

/// A collection that children may be taken from.
pub struct Collection {
    /// How many closures lie around it.
    pub nesting: usize,
    /// Where it lies in an outer collection.
    pub outer: Option<Element>,
    /// Empty if no child's index depends on it.
    pub stores: Vec<Store>,
}

/// Keeps a collection's addresses, ahead of the expression that takes elements from it.
pub struct Keep {
    pub collection: CollectionId,
    pub position: Position,
    /// `None` for a single value, whose indexes are kept since the variables in them may change.
    pub place: Option<Place>,
    pub indexes: Option<Indexes>,
}
