//! The statics that the attributes leave in the program, one for each function and each call.

use crate::injection::{self, Injection};
use once_cell::race::OnceBox;
use profiler_model::profile::{Function, Source};
use profiler_model::work::Work;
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
}

/// An annotated function.
#[derive(Debug)]
pub struct FunctionSite {
    pub(crate) info: FunctionInfo,
    ran: AtomicBool,
    /// The name of its row as a root, for children that it calls on other threads.
    pub(crate) root_name: OnceBox<Box<str>>,
}

impl FunctionSite {
    /// A site that has not run.
    pub const fn new(info: FunctionInfo) -> Self {
        Self { info, ran: AtomicBool::new(false), root_name: OnceBox::new() }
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

    /// The annotated functions that have not run, in the order of the source.
    pub(crate) fn never_ran() -> Vec<Function> {
        let describe = |site: &FunctionSite| {
            let mut function = Function::default();
            function.name = format!("{}::{}{}", site.info.module, site.info.owner, site.info.function);
            function.source = site.line().into();
            function
        };
        // A library that was annotated as a whole holds many models that the program never meant to run.
        let is_injected = |site| Injection::current().is_some_and(|injection| injection.covers(site));
        let sites = crate::listing::sites().filter(|site| !is_injected(site));
        let mut functions: Vec<_> = sites.filter(|site| !site.has_run()).map(describe).collect();
        functions.sort();
        functions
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

impl From<Line> for Source {
    fn from(line: Line) -> Self {
        let mut source = Self::default();
        source.file = injection::original_path(line.file).into();
        source.line = line.line;
        source
    }
}
