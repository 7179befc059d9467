//! What the attributes know at a call: the statics that they leave in the program, one for each function
//! and each call, and the values that they pass.

mod clues;
mod given;
mod indexes;
mod injection;
mod instance;
mod listing;
mod ranges;
mod type_names;

pub(crate) use clues::Clues;
pub use clues::{Clue, ClueKind};
pub use given::{AnyError, Given};
pub use indexes::{Elements, Indexes};
pub use injection::Injection;
pub use instance::Instance;
pub(crate) use instance::{Claim, Identity};
pub use listing::Listed;
pub(crate) use listing::never_ran;
pub use ranges::RangeSite;
pub(crate) use type_names::short_type_name;

use once_cell::race::OnceBox;
use profiler_model::profile::Source;
use profiler_model::work::Work;
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// What the attribute knows of a function.
#[derive(Debug)]
pub struct FunctionInfo {
    /// The function's name.
    pub function: &'static str,
    /// Its type and `::`, where the attribute could see that.
    pub owner: &'static str,
    /// Its module.
    pub module: &'static str,
    /// Its file.
    pub file: &'static str,
    /// Its line.
    pub line: u32,
    /// Whether it is an operation rather than a layer.
    pub is_op: bool,
    /// Whether it records into the backward half of its row.
    pub backward: bool,
    /// Whether it is an `async fn`.
    pub is_async: bool,
    /// The `name` option, if that is a literal.
    pub name: Option<&'static str>,
    /// The `kind` option.
    pub kind: Option<&'static str>,
    /// Why it is annotated.
    pub role: FunctionRole,
    /// How much its body computes by itself.
    pub loops: Loops,
    /// Whether its body does nothing but call layers.
    pub only_forwards: bool,
    /// Whether the calls in its body are left alone.
    pub is_shallow: bool,
}

/// Why a function is annotated.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FunctionRole {
    /// For its name, or because the user asked.
    Pass,
    /// It calls layers or works on tensors.
    Helper,
    /// It runs its own layer's pass, and as a root leaves the row to that.
    Driver,
    /// It is a framework's own, and is recorded only where its caller could not see it.
    Framework,
}

/// How much a body computes by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loops {
    /// It has no loop and no closure.
    None,
    /// It has some.
    Plain,
    /// One of them sums products of elements.
    Product,
}

/// An annotated function.
#[derive(Debug)]
pub struct FunctionSite {
    pub(crate) info: FunctionInfo,
    ran: AtomicBool,
    /// One of its closures has run on a pool thread that had no layer open.
    has_closure_on_pool: AtomicBool,
    /// The name of its row as a root, for children that it calls on other threads.
    pub(crate) root_name: OnceBox<Arc<str>>,
}

impl PartialEq for FunctionSite {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for FunctionSite {}

impl FunctionSite {
    /// A site that has not run.
    pub const fn new(info: FunctionInfo) -> Self {
        Self {
            info,
            ran: AtomicBool::new(false),
            has_closure_on_pool: AtomicBool::new(false),
            root_name: OnceBox::new(),
        }
    }

    pub(crate) fn mark_as_run(&self) {
        if !self.ran.load(Relaxed) {
            self.ran.store(true, Relaxed);
        }
    }

    pub(crate) fn has_run(&self) -> bool {
        self.ran.load(Relaxed)
    }

    pub(crate) fn bare_name(&self) -> &'static str {
        self.info.function
    }

    pub(crate) fn line(&self) -> Line {
        Line { file: self.info.file, line: self.info.line }
    }

    pub(crate) fn is_helper(&self) -> bool {
        matches!(self.info.role, FunctionRole::Helper | FunctionRole::Driver)
    }

    pub(crate) fn is_frameworks(&self) -> bool {
        self.info.role == FunctionRole::Framework
    }

    pub(crate) fn note_closure_on_pool(&self) {
        self.has_closure_on_pool.store(true, Relaxed);
    }

    pub(crate) fn has_closure_on_pool(&self) -> bool {
        self.has_closure_on_pool.load(Relaxed)
    }
}

/// A call of a child layer.
#[derive(Debug)]
pub struct ChildSite {
    /// The function that makes the call.
    pub caller: &'static FunctionSite,
    /// The line of the call.
    pub line: u32,
    /// The method that is called.
    pub method: &'static str,
    /// The child's field path, with `{}` for each index.
    pub path: &'static str,
    /// Its name when an index cannot be found: the variable that holds it.
    pub fallback: &'static str,
    /// Whether `path` is only a variable, which may hold a different layer each time.
    pub is_variable: bool,
    /// Whether the method is named `backward*`.
    pub backward: bool,
    /// Whether the method's name alone leaves it open that this is a layer, as `step` does.
    pub needs_formula: bool,
}

impl ChildSite {
    pub(crate) fn line(&self) -> Line {
        Line { line: self.line, ..self.caller.line() }
    }
}

/// A call that is a tensor operation if its operands turn out to be tensors.
#[derive(Debug)]
pub struct OpSite {
    /// The function that makes the call.
    pub caller: &'static FunctionSite,
    /// The line of the call.
    pub line: u32,
    /// The operation's name.
    pub name: &'static str,
    /// How to count it.
    pub work: Option<Work>,
    /// The names of its numeric operands by position, empty for the others.
    pub settings: &'static [&'static str],
}

impl OpSite {
    pub(crate) fn line(&self) -> Line {
        Line { line: self.line, ..self.caller.line() }
    }
}

/// A line of the program.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Line {
    pub file: &'static str,
    pub line: u32,
}

impl From<&'static Location<'static>> for Line {
    fn from(location: &'static Location<'static>) -> Self {
        Self { file: location.file(), line: location.line() }
    }
}

impl From<Line> for Source {
    fn from(line: Line) -> Self {
        let mut source = Self::default();
        source.file = line.file.into();
        source.line = line.line;
        source
    }
}
