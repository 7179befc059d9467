use std::path::PathBuf;

use anyhow::Result;
use profiler_report::runs::{self, Listing};

use crate::context::Context;
use crate::output;

const EXAMPLES: &str = "\
Examples:
  layer-profiler list --last 5
  layer-profiler list baselines --format json";

/// List the saved runs, oldest first
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// The folder of runs [default: that of --dir]
    folder: Option<PathBuf>,
    /// Only the newest N
    #[arg(long, value_name = "N")]
    last: Option<usize>,
    /// The form of the list
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn run(options: &Options, context: &Context) -> Result<()> {
    let all = match &options.folder {
        Some(folder) => runs::find(folder)?,
        None => context.history()?,
    };
    let newest = &all[all.len().saturating_sub(options.last.unwrap_or(usize::MAX))..];
    let (mut listing, mut unreadable) = (Listing::new(), Vec::new());
    // One damaged run must not hide the others.
    output::for_each_run("Reading", newest, |run| {
        unreadable.extend(listing.add(run).err());
        Ok(())
    })?;
    output::print(match options.format {
        Format::Text => listing.render(&context.view(None)),
        Format::Json => listing.to_json(),
    })?;
    let last = unreadable.pop();
    unreadable.iter().for_each(|error| output::tell(format_args!("error: {error}")));
    last.map_or(Ok(()), |error| Err(error.into()))
}
