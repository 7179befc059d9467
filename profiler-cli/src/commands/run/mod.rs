//! Profiles a program without an edit to it.
//!
//! `shadow` mirrors the workspace under the target folder, `program` finds the executable and its
//! crates there, `annotate` rewrites their sources, `library` and `adapters` choose the profiler to
//! link, and `compile` builds. This process then becomes `cargo run`, so that the program's streams,
//! signals and exit status are its own.

mod adapters;
mod annotate;
mod cargo;
mod compile;
mod failures;
mod library;
mod program;
mod shadow;
mod source;

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::{Context as _, Result, ensure};
use glob::Pattern;

use self::adapters::Adapters;
use self::annotate::{AnnotatedPackage, Selection};
use self::cargo::Cargo;
use self::compile::Plan;
use self::library::Library;
use self::program::Program;
use self::shadow::Shadow;
use crate::context::Context;
use crate::output;

/// The generated crate through which annotated code reaches the profiler. A direct dependency would
/// clash with one that the crate already has under another name.
const SHIM: &str = "layer_profiler_shim";

/// What Cargo itself exits with.
const BUILD_FAILED: u8 = 101;

const EXAMPLES: &str = "\
Examples:
  layer-profiler run -- --release
  layer-profiler run --crate candle-transformers -- --release --example bert -- --prompt Hello
  layer-profiler run --crate my-model --function 'Decoder::step*' -- --release

Copies of the crates are annotated and built under the target folder. Your sources, Cargo.toml and
Cargo.lock stay as they are. The exit status is the program's, or 101 if the build fails.";

/// Build, run and profile a program, with no edit to it or to its dependencies
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// A package to annotate, from any source; repeat it for more [default: the program's own]
    #[arg(long = "crate", value_name = "NAME", value_delimiter = ',')]
    crates: Vec<String>,
    /// Also record these functions: NAME, TYPE::NAME or MODULE::NAME, where * stands for any text
    #[arg(long = "function", value_name = "PATTERN")]
    functions: Vec<Pattern>,
    /// Leave these functions alone
    #[arg(long, value_name = "PATTERN")]
    skip: Vec<Pattern>,
    /// The profiler library: a folder, or a git URL with an optional #COMMIT [default: the one that
    /// the program depends on, or else the one that this command was installed from]
    #[arg(long, value_name = "SOURCE")]
    profiler: Option<String>,
    /// The arguments of `cargo run`, and after a second `--` those of the program
    #[arg(last = true, value_name = "CARGO_ARGUMENT")]
    arguments: Vec<OsString>,
}

pub fn run(options: &Options, context: &Context) -> Result<ExitCode> {
    ensure!(cfg!(unix), "`run` needs Linux, macOS or another Unix; here, add the attributes by hand");
    let cargo = Cargo::new(&options.arguments)?;
    let shadow = Shadow::open(&cargo, &context.dir)?;
    let tree = shadow.survey()?;
    let program = Program::find(&tree, &cargo)?;
    let packages = program.packages_named(&options.crates)?;
    let adapters = Adapters::for_packages(&program, &packages)?;
    let library = Library::find(options.profiler.as_deref(), &tree)?;

    let selection = Selection { extra: &options.functions, skipped: &options.skip };
    let annotate = |package| AnnotatedPackage::read(package, &program, &selection);
    let annotated = packages.into_iter().map(annotate).collect::<Result<Vec<_>>>()?;
    selection.check(&annotated)?;

    let plan = Plan { program: &program, annotated, adapters, library };
    if !compile::build(&plan, &shadow, &cargo)? {
        return Ok(ExitCode::from(BUILD_FAILED));
    }
    if cargo.builds_for_debugging() {
        output::warn("this is a debug build; for times that mean something, add --release after `--`");
    }
    replace_process(cargo.run(&shadow.location()).envs(context.variables.iter().cloned()))
}

fn replace_process(command: &mut Command) -> Result<ExitCode> {
    #[cfg(unix)]
    let error = std::os::unix::process::CommandExt::exec(command);
    #[cfg(not(unix))]
    let error = std::io::Error::from(std::io::ErrorKind::Unsupported);
    Err(error).with_context(|| format!("cannot start {}", command.get_program().display()))
}
