//! All that the attributes' expansions name. None of it is for use by hand. What needs the public traits
//! is defined here, and turns the user's values into what the runtime takes.
//!
//! No bound can be asked of a value in the user's code, so there are three ways to read one: `probe`
//! where its type is known, `select` where that may not be inferred yet, and the table of adapters for a
//! generic parameter.

mod open_types;
mod probe;
mod select;
mod slot;
mod weights;

pub use probe::Probe;
pub use profiler_model::Tensors;
pub use select::Witness;
pub use weights::Weights;

pub use profiler_runtime::expansion::{
    Autograd, FunctionInfo, FunctionSite, Given, Returns, Span, Task, list_site,
};
pub use profiler_runtime::expansion::{
    Call, ChildCall, ChildSite, Formula, Instance, OpCall, OpSite, Role, Work,
};
pub use profiler_runtime::expansion::{
    Clue, ClueKind, FunctionRole, Loading, Loops, Operand, Origin, OtherCall, begin_tracing,
};
pub use profiler_runtime::expansion::{Elements, Indexes, Pointer, RangeSite, Reborrow};
pub use profiler_runtime::expansion::{Marking, list_field, skip_field};
pub use profiler_runtime::expansion::{after, before, duplicate, finish, inspect, nowhere, see};
