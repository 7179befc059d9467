//! Joins the runtime, which makes profiles, to the report crate, which reads them. It exists only
//! with profiling on.

pub(crate) mod injected;
mod saving;
pub(crate) mod sessions;

use crate::{Report, View};
use profiler_model::config::Settings;
use profiler_model::profile::Profile;
use profiler_runtime::{aside, settings, unrecorded, warn};
use std::io::{IsTerminal, Write};

/// Analyses the profile that `take` gives.
pub(crate) fn finish(take: impl FnOnce() -> Profile) -> Report {
    let profile = take();
    aside(|| analysed(profile, &settings()))
}

fn analysed(mut profile: Profile, settings: &Settings) -> Report {
    profiler_runtime::add_peaks(&mut profile, settings);
    profile.thresholds = Some(settings.thresholds());
    profiler_report::analyse(&mut profile);
    Report::freed_within(profile, |free| unrecorded(free))
}

/// Reports at the program's end, unless nothing was recorded since the last report or flush.
pub(crate) fn report_the_rest() {
    if profiler_runtime::is_flushed() {
        aside(|| saving::lock().close(&settings()));
    } else {
        report();
    }
}

pub(crate) fn report() -> Report {
    let (mut saver, profile) = (saving::lock(), profiler_runtime::flush());
    aside(|| {
        let settings = settings();
        profiler_runtime::calibrate(&settings);
        let report = analysed(profile, &settings);
        // Saving comes first, since printing can block on a full pipe.
        let saved = settings.save_dir().map(|dir| saver.save_final(&report, dir));
        drop(saver);
        if settings.print {
            let mut text = report.render(&view(&settings));
            if let Some(Ok(folder)) = &saved {
                text += &format!(
                    "\nSaved. Open {} for the whole report.\n",
                    folder.join("report.html").display()
                );
            }
            let _ = std::io::stderr().write_all(text.as_bytes());
        }
        match saved {
            Some(Ok(folder)) => {
                for run in profiler_report::prune_history(&folder, settings.history) {
                    let limit = settings.history;
                    let _ = writeln!(
                        std::io::stderr(),
                        "layer-profiler: PROFILER_HISTORY={limit} removed {}",
                        run.display()
                    );
                }
            }
            Some(Err(error)) => warn(error),
            None => {}
        }
        report
    })
}

fn view(settings: &Settings) -> View {
    let is_refused = || std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    let color = settings.color.unwrap_or_else(|| std::io::stderr().is_terminal() && !is_refused());
    View::new().full(settings.full).width(settings.width).color(color)
}
