//! The history of runs, one line each.

use std::path::{Path, PathBuf};

use profiler_model::profile::{Run, Totals};
use serde::Serialize;

use super::{Error, is_running, load, name_of};
use crate::View;
use crate::document::Style;
use crate::document::{self, Document};
use crate::units;

/// A table of runs. It keeps the summary of each, and none of their rows.
#[derive(Debug, Default)]
pub struct Listing {
    entries: Vec<Entry>,
}

#[derive(Debug, Serialize)]
struct Entry {
    path: String,
    #[serde(skip)]
    location: PathBuf,
    run: Run,
    running: Option<bool>,
    totals: Totals,
    layers: usize,
    merged_runs: Option<usize>,
}

impl Listing {
    /// No runs yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Opens a run and adds its line.
    ///
    /// # Errors
    ///
    /// If [`load`] cannot open it. The listing stays as it was.
    pub fn add(&mut self, run: impl AsRef<Path>) -> Result<(), Error> {
        let report = load(&run)?;
        let profile = report.profile();
        self.entries.push(Entry {
            path: run.as_ref().to_string_lossy().into_owned(),
            location: run.as_ref().into(),
            run: profile.run.clone(),
            running: if profile.run.in_progress { is_running(run.as_ref()) } else { Some(false) },
            totals: profile.totals.clone(),
            layers: profile.layers.len(),
            merged_runs: profile.merged.as_ref().map(|merged| merged.members.len()),
        });
        Ok(())
    }

    /// The table for a terminal. Of the view, width, colour and `full` apply.
    pub fn render(&self, view: &View) -> String {
        let mut document = Document::default();
        if self.entries.is_empty() {
            document.paragraph(Style::Plain, "No runs.");
        }
        let headers =
            ["run", "program", "name", "time", "state", "rank", "layers", "call peak", "job", "host"];
        document.table(headers, self.entries.iter().map(Entry::cells));
        document.text(view)
    }

    /// A JSON list, with each run's `path`, `run`, `running`, `totals`, `layers` and `merged_runs`.
    pub fn to_json(&self) -> String {
        document::json(&self.entries)
    }
}

impl Entry {
    fn cells(&self) -> [String; 10] {
        let Self { run, totals, .. } = self;
        let states = [
            run.in_progress.then(|| if self.running == Some(true) { "running" } else { "unfinished" }.into()),
            run.debug_build.then(|| "debug".into()),
            self.merged_runs.map(|runs| format!("{runs} merged")),
        ];
        let of_world = run.world_size.map_or(String::new(), |size| format!(" of {size}"));
        [
            name_of(&self.location),
            run.program.clone().unwrap_or_default(),
            run.name.clone().unwrap_or_default(),
            units::time(totals.total_ns),
            states.into_iter().flatten().collect::<Vec<String>>().join(", "),
            run.rank.map_or(String::new(), |rank| format!("{rank}{of_world}")),
            units::exact(self.layers as u64),
            totals.peak_bytes.map_or(String::new(), |bytes| units::bytes(bytes as f64)),
            run.job.clone().filter(|_| run.rank.is_some()).unwrap_or_default(),
            run.host.clone().unwrap_or_default(),
        ]
    }
}
