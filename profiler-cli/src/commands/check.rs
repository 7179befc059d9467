use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::ValueEnum;
use profiler_report::Report;
use profiler_report::runs::{self, Budgets, Check, Verdict};

use crate::context::Context;
use crate::options::{MapFile, Part, relative_error, share};
use crate::output::{self, Destination};

const EXAMPLES: &str = "\
Examples:
  layer-profiler check baseline.json latest --max-regression 10%
  layer-profiler check base-runs/ new-runs/      Every run in each folder
  layer-profiler check --base a.json b.json --new c.json d.json
  layer-profiler check latest --budgets budgets.toml
  layer-profiler check torch rust --max-error 1e-4

Exit status: 0 passed, 1 failed, 2 too little data to judge, or bad input.";

/// Fail if a layer or the whole got slower, is over its budget, or gives other values
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "\
layer-profiler check [OPTIONS] <BASE> <NEW>
       layer-profiler check [OPTIONS] --base <RUN>... --new <RUN>...
       layer-profiler check [OPTIONS] --budgets <FILE> <NEW>")]
pub struct Options {
    /// BASE and NEW, each a run or a folder of runs
    #[arg(value_name = "RUN", conflicts_with_all = ["base", "new"])]
    sides: Vec<PathBuf>,
    /// The runs before the change
    #[arg(long, value_name = "RUN", num_args = 1.., requires = "new")]
    base: Vec<PathBuf>,
    /// The runs after it
    #[arg(long, value_name = "RUN", num_args = 1..)]
    new: Vec<PathBuf>,
    /// How much slower each layer, and the whole, may get [default: 10%]
    #[arg(long, value_name = "PERCENT", value_parser = share)]
    max_regression: Option<f64>,
    /// The relative error that a layer's output may have; times then count only with --max-regression
    #[arg(long, value_name = "ERROR", value_parser = relative_error)]
    max_error: Option<f64>,
    /// A TOML file of absolute limits for the new runs
    #[arg(long, visible_alias = "budget", value_name = "FILE")]
    budgets: Option<PathBuf>,
    /// Judge only the layers with this share of the time [default: 1%]
    #[arg(long, value_name = "PERCENT", value_parser = share)]
    min_share: Option<f64>,
    /// How much identical runs are assumed to differ, as a standard deviation [default: 10%]
    #[arg(long, value_name = "PERCENT", value_parser = share)]
    run_noise: Option<f64>,
    /// The form of the outcome [default: by the output's extension, or text]
    #[arg(long)]
    format: Option<Format>,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    part: Part,
    #[command(flatten)]
    map: MapFile,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    #[value(alias = "md")]
    Markdown,
    Json,
}

pub fn run(options: &Options, context: &Context) -> Result<ExitCode> {
    let (base, new) = match options.sides.len() {
        0 => (&options.base[..], &options.new[..]),
        given @ 1..=2 => options.sides.split_at(given - 1),
        _ => bail!("with several runs a side, give their folders or use --base RUN... --new RUN..."),
    };
    let needs_base = options.budgets.is_none() || options.max_regression.or(options.max_error).is_some();
    if new.is_empty() || (base.is_empty() && needs_base) {
        bail!("give a BASE and a NEW run, or a NEW run with only --budgets");
    }
    context.protect(&[base, new].concat(), options.destination.file())?;
    if let Some((file, budgets)) = options.destination.file().zip(options.budgets.as_ref()) {
        output::ensure_distinct(file, budgets)?;
    }
    let mut check = Check::new().map(options.map.load(options.destination.file())?);
    check = options.max_error.into_iter().fold(check, Check::max_error);
    check = options.max_regression.into_iter().fold(check, Check::max_regression);
    check = options.min_share.into_iter().fold(check, Check::min_share);
    check = options.run_noise.into_iter().fold(check, Check::run_noise);
    check = options.budgets.as_ref().map(Budgets::load).transpose()?.into_iter().fold(check, Check::budgets);

    let (base, new) = (context.expand(base)?, context.expand(new)?);
    if let Some(shared) = base.iter().find(|run| new.contains(run)) {
        output::warn(format_args!("{} is on both sides, and is compared with itself", shared.display()));
    }
    let (base, new) = (load(&base, &options.part)?, load(&new, &options.part)?);
    let (outcome, destination) = (check.run(&base, &new), &options.destination);
    destination.write(&match options.format.or(destination.format()).unwrap_or(Format::Text) {
        Format::Text => outcome.render(&context.view(destination.file())),
        Format::Markdown => outcome.to_markdown(),
        Format::Json => outcome.to_json(),
    })?;
    if destination.file().is_some() {
        // The log of a failed job must say why it failed.
        output::print(outcome.render(&context.view(None)))?;
    }
    Ok(match outcome.verdict {
        Verdict::Passed => ExitCode::SUCCESS,
        Verdict::Failed => ExitCode::FAILURE,
        _ => crate::BAD_INPUT.into(),
    })
}

fn load(side: &[PathBuf], part: &Part) -> Result<Vec<Report>> {
    let mut reports = Vec::new();
    output::for_each_run("Reading", side, |run| {
        reports.push(part.of(runs::load(run)?, run)?);
        Ok(())
    })?;
    Ok(reports)
}
