use std::path::PathBuf;

use anyhow::Result;
use profiler_report::runs;

use crate::context::Context;
use crate::options::{Part, ReportOptions, ThresholdOptions};
use crate::output;

const EXAMPLES: &str = "\
Examples:
  layer-profiler show
  layer-profiler show --top 10 --sort alloc
  layer-profiler show --filter encoder.layers.3 --full
  layer-profiler show --min-saving 2%
  layer-profiler show --phase decode
  layer-profiler show baseline.json --group kind";

/// Print the report of a saved run
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// The run [default: the newest]
    run: Option<PathBuf>,
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    part: Part,
    #[command(flatten)]
    thresholds: ThresholdOptions,
}

pub fn run(options: &Options, context: &Context) -> Result<()> {
    let run = context.one_run(options.run.as_deref())?;
    let report = options.thresholds.apply(context.open(Some(&run), &options.part)?);
    output::print(report.render(&options.report.apply(context.view(None))))?;
    match runs::is_running(&run).filter(|_| report.profile().run.in_progress) {
        Some(true) => output::tell("note: the job is still running; `layer-profiler watch` follows it"),
        Some(false) => output::tell("note: the job ended without a final report; this is its last save"),
        None => {}
    }
    Ok(())
}
