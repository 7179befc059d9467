//! The operations of candle, burn and ndarray, by name. Views such as `transpose` and `narrow` do no
//! work and are not here. `tests/manual/tests/operations` holds the table against the frameworks' sources.

mod functions;
mod methods;

pub use functions::function;
pub use methods::method;

/// An argument that may be a tensor. An empty name is one that is not read.
pub const TENSOR: &str = "_";

pub struct Op {
    /// A variant of the runtime's `Formula`, and its size. `None` where products may hide, which makes
    /// the count a lower bound.
    pub formula: Option<(&'static str, usize)>,
    /// The arguments after the receiver: [`TENSOR`], or the name of a setting.
    pub arguments: &'static [&'static str],
    pub subject: Subject,
}

/// What makes a call of an operation's name that operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    /// The receiver is a tensor, or a function is given one.
    Tensor,
    /// The receiver is an ndarray.
    Array,
    /// The type of the receiver, or of a function's operand, has a path that starts with this.
    OfType(&'static str),
    /// The name is enough, and no operand need be a tensor.
    Name,
}

const BURN: Subject = Subject::OfType("burn_tensor::");

impl Op {
    const fn on(self, subject: Subject) -> Self {
        Self { subject, ..self }
    }
}

const fn op(formula: &'static str, size: usize, arguments: &'static [&'static str]) -> Op {
    Op { formula: Some((formula, size)), arguments, subject: Subject::Tensor }
}

const fn not_counted(arguments: &'static [&'static str]) -> Op {
    Op { formula: None, arguments, subject: Subject::Tensor }
}

pub const OPERATOR: Op = op("Elementwise", 1, &[]);
pub const EINSUM: Op = op("Einsum", 0, &[]).on(Subject::Name);

/// Whether every call that gives tensors to a free function of this name is recorded as an operation.
pub fn is_op_function(name: &str, arguments: usize) -> bool {
    function(None, name, arguments).is_some_and(|op| op.subject != BURN)
}
