//! The `layer-profiler` command. Each subcommand is a module of `commands`.

mod commands;
mod context;
mod options;
mod output;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::context::{Context, GlobalOptions};

const BAD_INPUT: u8 = 2;

const AFTER_HELP: &str = "\
Examples:
  layer-profiler run -- --release           Profile this package, with no edit
  layer-profiler show                       The newest run
  layer-profiler diff previous latest       What the last change did
  layer-profiler check baseline.json latest --max-regression 10%
  layer-profiler merge profiles --job 4711  The ranks of a job as one profile

A RUN is a run's folder, its JSON or MessagePack file, a name that `list` prints, `latest` or `previous`.

Exit status: 0 success, 1 a check failed, 2 bad usage, bad input or too little data to judge.";

/// Profile a program, and read, compare, gate and merge the saved runs
#[derive(Parser)]
#[command(name = "layer-profiler", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: GlobalOptions,
}

fn run() -> anyhow::Result<ExitCode> {
    commands::run::wrapper::take_over()?;
    let cli = Cli::parse();
    cli.command.run(&Context::new(cli.global))
}

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        output::tell(format_args!("error: {error:#}"));
        ExitCode::from(BAD_INPUT)
    })
}
