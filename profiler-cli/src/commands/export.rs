use std::io::{self, ErrorKind, IsTerminal};
use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use profiler_report::Format;

use crate::context::{Context, or_latest};
use crate::options::{Part, one_of};
use crate::output::Destination;

const EXAMPLES: &str = "\
Examples:
  layer-profiler export --output layers.csv
  layer-profiler export profile.json --format pprof --output profile.pb.gz
  layer-profiler export --format dot | dot -Tsvg > calls.svg";

/// Write a saved run in another format
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// The run [default: the newest]
    run: Option<PathBuf>,
    /// The format [default: by the output's extension]
    #[arg(long, value_parser = one_of(Format::ALL, Format::name))]
    format: Option<Format>,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    part: Part,
}

pub fn run(options: &Options, context: &Context) -> Result<()> {
    let file = options.destination.file();
    let name = file.map(|file| file.to_string_lossy().to_lowercase()).unwrap_or_default();
    let fitting = Format::ALL.iter().filter(|format| name.ends_with(&format!(".{}", format.extension())));
    let by_extension = fitting.max_by_key(|format| format.extension().len()).copied();
    let format = options.format.or(by_extension).with_context(|| {
        let names: Vec<_> = Format::ALL.iter().map(|format| format.name()).collect();
        format!("give a --format, or an --output whose extension names one: {}", names.join(", "))
    })?;
    context.protect(&[or_latest(options.run.as_deref())], file)?;
    let report = context.open(options.run.as_deref(), &options.part)?;
    if let Some(file) = file {
        return Ok(report.export_to(format, file)?);
    }
    if format.is_binary() && io::stdout().is_terminal() {
        bail!("{format} is binary; give an --output, or redirect it");
    }
    match report.export(format, io::stdout().lock()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
