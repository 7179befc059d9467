//! What the attributes' expansions call. None of it is for use by hand.

mod autograd;
mod calls;
mod constructors;
mod operand;
mod ranges;
mod span;
mod task;

pub use crate::list_site;
pub use crate::site::{AnyError, ChildSite, Elements, FunctionInfo, FunctionSite, Given, Indexes, Instance};
pub use crate::site::{Listed, OpSite, RangeSite};
pub use autograd::Autograd;
pub use calls::{Call, ChildCall, OpCall, after, before, finish, inspect, mention, nowhere, see};
pub use operand::{Operand, Pointer, Reborrow, Role, duplicate};
pub use profiler_model::work::{Formula, Work};
pub use span::{Returns, Span};
pub use task::{OpenCalls, Task};
