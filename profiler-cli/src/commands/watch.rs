use std::collections::HashMap;
use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use profiler_report::runs;

use crate::context::Context;
use crate::options::{Part, ReportOptions};
use crate::output;

const EXAMPLES: &str = "\
Examples:
  layer-profiler watch --top 15
  layer-profiler watch --timeout 120    Give up on a job that has stopped saving";

const POLL: Duration = Duration::from_millis(100);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[2J";

/// Follow a running job through its periodic saves, until it ends
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Options {
    /// The run [default: the newest if it is unfinished, or else the next to be saved]
    run: Option<PathBuf>,
    /// Give up after this long without a save
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    part: Part,
}

pub fn run(options: &Options, context: &Context) -> Result<()> {
    let place = options.run.as_ref().map_or(Ok(context.dir.clone()), |given| context.locate(given))?;
    let is_one_run = options.run.is_some() && runs::find(&place)? == [&*place];
    let run = if is_one_run { place } else { running_job(&place, options.timeout)? };
    loop {
        // Taken first, so that a save during the loading is not missed.
        let shown = stamp(&run);
        let report = runs::load(&run)?;
        let text = report.render(&options.report.apply(options.part.apply(context.view(None))));
        let still_read = output::print(if io::stdout().is_terminal() {
            CLEAR_SCREEN.to_owned() + &text
        } else {
            text + "\n"
        })?;
        if !still_read || !report.profile().run.in_progress {
            return Ok(());
        }
        if !has_died(&run) {
            output::tell(format_args!("Waiting for the next save of {}. Ctrl-C stops.", run.display()));
        }
        wait_for(&run, options.timeout, || (has_died(&run) || stamp(&run) != shown).then_some(()))?;
        ensure!(stamp(&run) != shown, "{}: the job ended without a final report", run.display());
    }
}

/// An older unfinished run may be of a job that was killed, so it counts only once it saves again.
fn running_job(folder: &Path, timeout: Option<Duration>) -> Result<PathBuf> {
    // The job may not have made the folder yet.
    let history = || runs::find(folder).unwrap_or_default();
    let mut known = history();
    let stamps: HashMap<_, _> = known.iter().map(|run| (run.clone(), stamp(run))).collect();
    let is_unfinished = |run: &mut PathBuf| {
        !has_died(run) && runs::load(run).is_ok_and(|report| report.profile().run.in_progress)
    };
    if let Some(newest) = known.pop_if(is_unfinished) {
        return Ok(newest);
    }
    output::tell(format_args!("Waiting for a job to save in {}. Ctrl-C stops.", folder.display()));
    wait_for(folder, timeout, || history().into_iter().rfind(|run| stamps.get(run) != Some(&stamp(run))))
}

fn has_died(run: &Path) -> bool {
    runs::is_running(run) == Some(false)
}

fn wait_for<T>(place: &Path, timeout: Option<Duration>, mut look: impl FnMut() -> Option<T>) -> Result<T> {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return Ok(found);
        }
        let timeout = timeout.unwrap_or(Duration::MAX);
        ensure!(start.elapsed() < timeout, "{}: nothing was saved for {timeout:?}", place.display());
        sleep(POLL);
    }
}

/// Changes with each save.
fn stamp(run: &Path) -> Option<(Option<SystemTime>, u64)> {
    let metadata = fs::metadata(runs::profile_file(run).ok()?).ok()?;
    Some((metadata.modified().ok(), metadata.len()))
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.strip_suffix('s').unwrap_or(text).parse().ok();
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or("write a number of seconds")
}
