//! What the attributes' expansions call. None of it is for use by hand.

mod autograd;
mod calls;
mod constructors;
mod fields;
mod operand;
mod origin;
mod others;
mod ranges;
mod span;
mod task;

pub use crate::inside::Loading;
pub use crate::list_site;
pub use crate::site::{AnyError, ChildSite, Elements, FunctionInfo, FunctionSite, Given, Indexes, Instance};
pub use crate::site::{Clue, ClueKind, FunctionRole, Listed, Loops, OpSite, RangeSite};
pub use crate::weights::begin_tracing;
pub use autograd::Autograd;
pub use calls::{Call, ChildCall, OpCall, after, before, finish, inspect, nowhere, see};
pub use fields::{Marking, list_field, skip_field};
pub use operand::{Operand, Pointer, Reborrow, Role, duplicate};
pub use origin::Origin;
pub use others::OtherCall;
pub use profiler_model::work::{Formula, Work};
pub use span::{Returns, Span};
pub use task::{OpenCalls, Task};
