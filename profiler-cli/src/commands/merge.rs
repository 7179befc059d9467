use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use profiler_report::Format;
use profiler_report::runs::{self, Merger};

use crate::context::Context;
use crate::options::{Part, ReportOptions};
use crate::output;

const EXAMPLES: &str = "\
Examples:
  layer-profiler merge profiles --job 4711
  layer-profiler merge node*/profiles --output job.json";

/// Make one profile of the processes or ranks of a job, and name its straggler
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// Runs, or folders of runs
    #[arg(value_name = "RUN", required = true)]
    runs: Vec<PathBuf>,
    /// Only the runs of this job, as `list` prints it
    #[arg(long, value_name = "ID")]
    job: Option<String>,
    /// A .json or .msgpack file, or a folder to make a new run in [default: that of --dir]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    part: Part,
}

pub fn run(options: &Options, context: &Context) -> Result<()> {
    let target = options.output.as_ref().unwrap_or(&context.dir);
    let format = options.output.as_deref().and_then(format_of);
    ensure!(
        target != Path::new("-") && matches!(format, None | Some(Format::Json | Format::MessagePack)),
        "cannot merge into {}: give a .json or .msgpack file or a folder, and `export` that",
        target.display()
    );
    let (mut merger, mut added, mut skipped) = (Merger::new(), 0, 0);
    let all = context.expand(&options.runs)?;
    let named: Vec<_> = options.runs.iter().map(|given| context.locate(given)).collect::<Result<_>>()?;
    output::for_each_run("Merging", &all, |run| {
        let report = runs::load(run)?;
        let profile = report.profile();
        // A folder may hold an earlier result beside the runs that went into it.
        if profile.merged.is_some() && !named.iter().any(|named| named == run) {
            skipped += 1;
            return Ok(());
        }
        output::ensure_distinct(target, &runs::profile_file(run)?)?;
        if options.job.is_none() || options.job == profile.run.job {
            merger.add(&runs::name_of(run), &report);
            added += 1;
        }
        Ok(())
    })?;
    if skipped > 0 {
        output::warn(format_args!(
            "left out {skipped} that had been merged before; name a run to include it"
        ));
    }
    let of_job = options.job.as_ref().map_or(String::new(), |job| format!(" of the job {job:?}"));
    ensure!(added > 0, "there is no run{of_job} to merge");

    let merged = merger.finish();
    let saved = match format {
        Some(format) => merged.export_to(format, target).map(|()| target.clone())?,
        None => merged.save(target)?,
    };
    output::print(merged.render(&options.report.apply(options.part.apply(context.view(None)))))?;
    output::tell(format_args!("\nSaved to {}", saved.display()));
    Ok(())
}

fn format_of(file: &Path) -> Option<Format> {
    file.extension()?.to_str()?.parse().ok()
}
