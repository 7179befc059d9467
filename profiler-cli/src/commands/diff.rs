use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueEnum;
use profiler_report::runs;

use crate::context::Context;
use crate::options::{MapFile, Part, RowOptions};
use crate::output::{self, Destination};

const EXAMPLES: &str = "\
Examples:
  layer-profiler diff previous latest
  layer-profiler diff torch rust                 A port against its original
  layer-profiler diff baseline.json latest --format markdown
  layer-profiler diff baseline.json latest --output diff.html";

/// Show what changed between two runs, and in which layers; or where a port is slower or wrong
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// The run before the change, or the original of a port
    base: PathBuf,
    /// The run after it, or the port
    new: PathBuf,
    /// The form of the diff [default: by the output's extension, or text]
    #[arg(long)]
    format: Option<Format>,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    part: Part,
    #[command(flatten)]
    map: MapFile,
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
    context.protect(&[&options.base, &options.new], options.destination.file())?;
    let map = options.map.load(options.destination.file())?;
    let open = |given: &Path| {
        let located = context.locate(given)?;
        if let [_, .., newest] = &runs::find(&located)?[..] {
            output::warn(format_args!(
                "of the runs in {}, only {} is compared",
                given.display(),
                newest.display()
            ));
        }
        context.open(Some(&located), &options.part)
    };
    let (base, new) = (open(&options.base)?, open(&options.new)?);
    let (diff, destination) = (runs::diff_with_map(&base, &new, &map), &options.destination);
    let view = options.rows.apply(context.view(destination.file()));
    destination.write(&match options.format.or(destination.format()).unwrap_or(Format::Text) {
        Format::Text => diff.render(&view),
        Format::Markdown => diff.to_markdown(&view),
        Format::Json => diff.to_json(),
        Format::Html => diff.to_html(),
    })
}
