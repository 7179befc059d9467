//! What the attributes' expansions call. None of it is for use by hand.

mod autograd;
mod calls;
mod given;
mod indexes;
mod instance;
mod operand;
mod span;
mod task;

pub use crate::list_site;
pub use crate::listing::Listed;
pub use crate::site::{ChildSite, FunctionInfo, FunctionSite, OpSite};
pub use autograd::Autograd;
pub use calls::{Call, ChildCall, OpCall, after, before, finish, inspect, mention, nowhere, see};
pub use given::{Amount, AnyError, Given};
pub use indexes::{Elements, Indexes, RangeSite};
pub use instance::Instance;
pub use operand::{Operand, Pointer, Reborrow, Role, duplicate};
pub use profiler_model::work::{Formula, Work};
pub use span::{Returns, Span};
pub use task::Task;
