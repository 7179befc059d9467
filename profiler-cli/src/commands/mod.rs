//! The subcommands. Each module has its `Options`, whose comments are its help, and a `run`.

mod check;
mod completions;
mod diff;
mod export;
mod list;
mod merge;
pub mod run;
mod show;
mod watch;

use std::process::ExitCode;

use anyhow::Result;

use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    Run(run::Options),
    Show(show::Options),
    List(list::Options),
    Watch(watch::Options),
    Diff(diff::Options),
    Check(check::Options),
    Merge(merge::Options),
    Export(export::Options),
    Completions(completions::Options),
}

impl Command {
    pub fn run(&self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::Run(options) => return run::run(options, context),
            Self::Check(options) => return check::run(options, context),
            Self::Show(options) => show::run(options, context),
            Self::List(options) => list::run(options, context),
            Self::Watch(options) => watch::run(options, context),
            Self::Diff(options) => diff::run(options, context),
            Self::Merge(options) => merge::run(options, context),
            Self::Export(options) => export::run(options, context),
            Self::Completions(options) => completions::run(options),
        }
        .map(|()| ExitCode::SUCCESS)
    }
}
