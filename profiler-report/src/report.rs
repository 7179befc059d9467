use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};

use profiler_model::profile::{
    CriticalPath, FORMAT_VERSION, Finding, Layer, Note, NoteKind, Op, Profile, Scope, Thresholds, Totals,
};

use crate::analysis::analyse;
use crate::error::profiling_off;
use crate::rows::{self, Rows};
use crate::shared_profile::SharedProfile;
use crate::slices::{pick, sort_by};
use crate::{CallEdge, Error, Format, PROFILING_OFF, View};

/// What a run measured. Print it, query it or save it. A clone shares the data.
#[derive(Debug, Clone)]
pub struct Report {
    profile: SharedProfile,
}

impl Report {
    #[doc(hidden)]
    pub fn new(profile: Profile) -> Self {
        Self::freed_within(profile, |free| free())
    }

    /// `wrap` runs the freeing of the profile, so that the program is not charged with it.
    #[doc(hidden)]
    pub fn freed_within(profile: Profile, wrap: fn(&mut dyn FnMut())) -> Self {
        Self { profile: SharedProfile::new(profile, wrap) }
    }

    #[doc(hidden)]
    pub fn off() -> Self {
        let mut profile = Profile::default();
        profile.format_version = FORMAT_VERSION;
        profile.notes.push(Note::new(NoteKind::ProfilingOff, PROFILING_OFF));
        Self::new(profile)
    }

    /// All the data, as `profile.json` holds it.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// The layer with this full path, such as `Net.blocks.3.query`.
    pub fn layer(&self, path: &str) -> Option<&Layer> {
        self.layers().iter().find(|layer| layer.path == path)
    }

    /// The operation with this name, such as `matmul`.
    pub fn op(&self, name: &str) -> Option<&Op> {
        self.ops().iter().find(|op| op.name == name)
    }

    /// The scope with this name.
    pub fn scope(&self, name: &str) -> Option<&Scope> {
        self.profile.scopes.iter().find(|scope| scope.name == name)
    }

    /// The calls of the phase with this name, as a report of their own that can be queried, printed,
    /// saved and compared. Steps and the heap as a whole belong to no phase, so it has neither.
    pub fn phase(&self, name: &str) -> Option<Report> {
        crate::phase::extract(&self.profile, name).map(Self::new)
    }

    /// Every layer: a parent before its children, siblings in the order in which they first ran.
    pub fn layers(&self) -> &[Layer] {
        &self.profile.layers
    }

    /// Every operation, by falling self time.
    pub fn ops(&self) -> &[Op] {
        &self.profile.ops
    }

    /// Every layer by falling [total time](Layer::total_ns), which includes its children.
    pub fn layers_by_time(&self) -> Vec<&Layer> {
        let mut layers = pick(self.layers(), Some);
        sort_by(&mut layers, |one, other| other.total_ns().cmp(&one.total_ns()));
        layers
    }

    /// The layer with the most time of its own, forward and backward together.
    ///
    /// That is its self time plus the self time of the operations and scopes in its body. Child
    /// layers do not count, so a root never wins by including them. The first of equals wins, and a
    /// layer with no finished call never does. A backward pass that was timed only as a whole, as under
    /// burn, counts for no layer. Work on a device counts by its device time, where that was measured.
    pub fn slowest_layer(&self) -> Option<&Layer> {
        self.layer(&Rows::of(&rows::by_device_time(&self.profile)).slowest_layer()?.layer.path)
    }

    /// The call graph: an edge into each pass of each layer, in the order of [`layers`](Self::layers),
    /// then one into each operation and scope from each layer that calls it.
    pub fn call_graph(&self) -> Vec<CallEdge<'_>> {
        Rows::of(&self.profile).edges()
    }

    /// Where the time of a step goes. `None` where no call has finished.
    pub fn critical_path(&self) -> Option<&CriticalPath> {
        self.profile.critical_path.as_ref()
    }

    /// What to fix: faults first, then recommendations by the most that they could save, then bottlenecks.
    pub fn findings(&self) -> &[Finding] {
        &self.profile.findings
    }

    /// The same measurements, with the findings that meet other thresholds. A value that is out of range
    /// gives a note, and the default is used.
    #[must_use]
    pub fn with_thresholds(&self, thresholds: Thresholds) -> Self {
        let mut profile = Profile::clone(&self.profile);
        profile.thresholds = Some(thresholds);
        analyse(&mut profile);
        Self::new(profile)
    }

    /// Sums over the whole report.
    pub fn totals(&self) -> &Totals {
        &self.profile.totals
    }

    /// Whether no layer, operation, scope, metric, phase, step or memory snapshot was recorded.
    pub fn is_empty(&self) -> bool {
        rows::is_empty(&self.profile)
    }

    /// The terminal report. Every line ends with a newline.
    pub fn render(&self, view: &View) -> String {
        #[cfg(feature = "enabled")]
        if !self.is_off() {
            let height = |document: &crate::document::Document| document.text(view).lines().count();
            return crate::sections::report(&self.profile, view, &height).text(view);
        }
        let _ = view;
        format!("{PROFILING_OFF}\n")
    }

    /// Saves the report as `profile.json` and `report.html` in a new folder under `dir`, and returns it.
    ///
    /// `dir` is made if it is missing. The new folder is named by the report's time in UTC, so names
    /// sort by time, and no two saves share one, even from different processes.
    ///
    /// # Errors
    ///
    /// If profiling is off or the folder cannot be written. No part of the run is left behind.
    pub fn save(&self, dir: impl AsRef<Path>) -> Result<PathBuf, Error> {
        #[cfg(feature = "enabled")]
        if !self.is_off() {
            return crate::save::save_run(&self.profile, dir.as_ref());
        }
        Err(Error::new(dir.as_ref(), profiling_off()))
    }

    /// Writes the report to `out` in a format. `out` needs no buffer.
    ///
    /// # Errors
    ///
    /// If profiling is off or the format's feature is missing, and then nothing is written, or if `out`
    /// fails.
    pub fn export(&self, format: Format, out: impl Write) -> Result<(), Error> {
        let failed = |cause| Error::export(format, None, cause);
        #[cfg(feature = "enabled")]
        if !self.is_off() {
            let write = crate::export::exporter(format).map_err(failed)?;
            let mut out = std::io::BufWriter::new(out);
            return write(&self.profile, &mut out).and_then(|()| out.flush()).map_err(failed);
        }
        drop(out);
        Err(failed(profiling_off()))
    }

    /// Writes the report to the file at `path` in a format. A reader finds the whole new file or the
    /// old one, never a part.
    ///
    /// # Errors
    ///
    /// If profiling is off, the format's feature is missing or the file cannot be written, as when its
    /// folder does not exist. An earlier file stays as it was.
    pub fn export_to(&self, format: Format, path: impl AsRef<Path>) -> Result<(), Error> {
        let failed = |cause| Error::export(format, Some(path.as_ref()), cause);
        #[cfg(feature = "enabled")]
        if !self.is_off() {
            let write = crate::export::exporter(format).map_err(failed)?;
            return crate::save::write_atomically(path.as_ref(), |out| write(&self.profile, out))
                .map_err(failed);
        }
        Err(failed(profiling_off()))
    }

    #[cfg(feature = "enabled")]
    fn is_off(&self) -> bool {
        self.profile.notes.iter().any(|note| note.kind == NoteKind::ProfilingOff)
    }
}

/// The terminal report in the default [`View`], without a final newline.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.render(&View::new()).trim_end())
    }
}
