//! Joins the runtime, which makes profiles, to the report crate, which reads them. It exists only
//! with profiling on.

pub(crate) mod ending;
mod saving;
pub(crate) mod sessions;

use crate::{Report, View};
use profiler_model::config::Settings;
use profiler_model::profile::Profile;
use profiler_runtime::{aside, settings, unrecorded};
use std::fmt::Display;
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

pub(crate) fn report() -> Report {
    let (report, text) = save_report(saving::lock());
    print(text);
    report
}

/// Flushes and saves. The text is printed afterwards and with no lock held, since that can block.
fn save_report(mut saver: saving::Locked) -> (Report, String) {
    let profile = profiler_runtime::flush();
    aside(|| {
        let settings = settings();
        profiler_runtime::calibrate(&settings);
        let report = analysed(profile, &settings);
        let saved = settings.save_dir().map(|dir| saver.save_final(&report, dir));
        drop(saver);
        let mut text = if settings.print { report.render(&view(&settings)) } else { String::new() };
        match saved {
            Some(Ok(folder)) => {
                if settings.print {
                    let page = folder.join("report.html");
                    text += &format!("\nSaved. Open {} for the whole report.\n", page.display());
                }
                let limit = settings.history;
                for run in profiler_report::prune_history(&folder, limit) {
                    text += &format!("layer-profiler: PROFILER_HISTORY={limit} removed {}\n", run.display());
                }
            }
            Some(Err(error)) => text += &warning(error),
            None => {}
        }
        (report, text)
    })
}

fn warning(message: impl Display) -> String {
    format!("layer-profiler: warning: {message}\n")
}

/// It takes the text, so that freeing it is not charged to the program either.
fn print(text: String) {
    aside(move || {
        if !text.is_empty() {
            let _ = std::io::stderr().write_all(text.as_bytes());
        }
    });
}

fn view(settings: &Settings) -> View {
    let is_refused = || std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    let color = settings.color.unwrap_or_else(|| std::io::stderr().is_terminal() && !is_refused());
    View::new().full(settings.full).unfold(settings.unfold).width(settings.width).color(color)
}
