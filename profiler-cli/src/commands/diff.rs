use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use profiler_report::runs;

use crate::context::Context;
use crate::options::{Part, RowOptions};
use crate::output::Destination;

const EXAMPLES: &str = "\
Examples:
  layer-profiler diff previous latest
  layer-profiler diff baseline.json latest --format markdown
  layer-profiler diff baseline.json latest --output diff.html";

/// Show what changed between two runs, and in which layers
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// The run before the change
    base: PathBuf,
    /// The run after it
    new: PathBuf,
    /// The form of the diff [default: by the output's extension, or text]
    #[arg(long)]
    format: Option<Format>,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    part: Part,
    #[command(flatten)]
    rows: RowOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    #[value(alias = "md")]
    Markdown,
    Json,
    Html,
}

pub fn run(options: &Options, context: &Context) -> Result<()> {
    let base = context.open(Some(&options.base), &options.part)?;
    let new = context.open(Some(&options.new), &options.part)?;
    let (diff, destination) = (runs::diff(&base, &new), &options.destination);
    let view = options.rows.apply(context.view(destination.file()));
    destination.write(&match options.format.or(destination.format()).unwrap_or(Format::Text) {
        Format::Text => diff.render(&view),
        Format::Markdown => diff.to_markdown(&view),
        Format::Json => diff.to_json(),
        Format::Html => diff.to_html(),
    })
}
