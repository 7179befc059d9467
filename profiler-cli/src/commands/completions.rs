use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::{Cli, output};

const EXAMPLES: &str = "\
Examples:
  layer-profiler completions bash > ~/.local/share/bash-completion/completions/layer-profiler
  layer-profiler completions fish > ~/.config/fish/completions/layer-profiler.fish";

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// The shell
    shell: Shell,
}

pub fn run(options: &Options) -> Result<()> {
    // The generator panics where it cannot write, so it gets a buffer and not a pipe.
    let mut script = Vec::new();
    clap_complete::generate(options.shell, &mut Cli::command(), env!("CARGO_BIN_NAME"), &mut script);
    output::print(script).map(drop)
}
