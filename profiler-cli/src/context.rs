//! What every subcommand shares: where runs are, and what the terminal can show.

use std::collections::HashSet;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use clap::ColorChoice;
use console::Term;
use profiler_model::config::Settings;
use profiler_report::{Report, View, runs};

use crate::options::Part;
use crate::output;

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct GlobalOptions {
    /// The folder of saved runs [default: PROFILER_DIR, or profiles]
    #[arg(long, global = true, value_name = "FOLDER")]
    dir: Option<PathBuf>,
    /// When to colour text [default: on a terminal, unless NO_COLOR is set]
    #[arg(long, global = true, value_name = "WHEN")]
    color: Option<ColorChoice>,
    /// The width of text [default: the terminal's, or 100]
    #[arg(long, global = true, value_name = "COLUMNS", value_parser = clap::value_parser!(u16).range(20..))]
    width: Option<u16>,
}

impl GlobalOptions {
    fn variables(&self) -> Vec<(&'static str, OsString)> {
        let forced = self.color.filter(|&choice| choice != ColorChoice::Auto);
        let given = [
            self.dir.clone().map(|dir| ("PROFILER_DIR", dir.into())),
            forced
                .map(|choice| ("PROFILER_COLOR", u8::from(choice == ColorChoice::Always).to_string().into())),
            self.width.map(|width| ("PROFILER_WIDTH", width.to_string().into())),
        ];
        given.into_iter().flatten().collect()
    }
}

pub struct Context {
    /// The folder of saved runs.
    pub dir: PathBuf,
    /// The global options as the variables that say the same to a profiled program.
    pub variables: Vec<(&'static str, OsString)>,
    color: Option<bool>,
    width: Option<usize>,
    defaults: Settings,
}

impl Context {
    pub fn new(options: GlobalOptions) -> Self {
        let (settings, warnings) = Settings::from_variables(|name| env::var_os(name));
        warnings.iter().for_each(output::warn);
        Self {
            variables: options.variables(),
            dir: options.dir.or(settings.save_dir().map(Into::into)).unwrap_or(Settings::default().dir),
            color: match options.color {
                None => settings.color,
                Some(ColorChoice::Auto) => None,
                Some(choice) => Some(choice == ColorChoice::Always),
            },
            width: options.width.map(Into::into).or(env::var_os("PROFILER_WIDTH").map(|_| settings.width)),
            defaults: settings,
        }
    }

    /// The view for text that goes to a file, or without one to standard output.
    pub fn view(&self, file: Option<&Path>) -> View {
        let terminal = Some(Term::stdout()).filter(|terminal| file.is_none() && terminal.is_term());
        let columns = terminal.as_ref().and_then(Term::size_checked).map(|(_, columns)| columns.into());
        let has_color = terminal.is_some_and(|terminal| terminal.features().colors_supported());
        let view = View::new()
            .full(self.defaults.full)
            .unfold(self.defaults.unfold)
            .color(self.color.unwrap_or(has_color));
        view.width(self.width.or(columns).unwrap_or(self.defaults.width))
    }

    /// The path that a RUN on the command line stands for. It may be a folder of runs.
    pub fn locate(&self, given: &Path) -> Result<PathBuf> {
        if given.exists() {
            return Ok(given.into());
        }
        if let Some(steps_back) = ["latest", "previous"].iter().position(|word| given.as_os_str() == *word) {
            let run = self.history()?.into_iter().nth_back(steps_back);
            return run.with_context(|| format!("{} holds no {} run", self.dir.display(), given.display()));
        }
        if given.components().count() != 1 || !self.dir.is_dir() {
            return Ok(given.into());
        }
        if self.dir.join(given).exists() {
            return Ok(self.dir.join(given));
        }
        let has_the_name = |report: Report| report.profile().run.name.as_deref() == given.to_str();
        let named = self.history()?.into_iter().rfind(|run| runs::load(run).is_ok_and(has_the_name));
        named.with_context(|| {
            format!("{}: no such file, and no run of that name in {}", given.display(), self.dir.display())
        })
    }

    /// Opens one run: of a folder of runs the newest, and by default the newest of all.
    pub fn open(&self, given: Option<&Path>, part: &Part) -> Result<Report> {
        let run = self.one_run(given)?;
        part.of(runs::load(&run)?, &run)
    }

    /// The run that [`Self::open`] opens.
    pub fn one_run(&self, given: Option<&Path>) -> Result<PathBuf> {
        Ok(runs::newest(self.locate(or_latest(given))?)?)
    }

    /// Every run that the arguments stand for. A run that came twice would count twice, so that fails.
    pub fn expand(&self, given: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let (mut all, mut files) = (Vec::new(), HashSet::new());
        for path in given {
            let found = runs::find(self.locate(path)?)?;
            ensure!(!found.is_empty(), "{}: the folder holds no run", path.display());
            for run in found {
                let file = runs::profile_file(&run)?;
                if !files.insert(file.canonicalize().unwrap_or(file)) {
                    bail!("{}: the run is given twice", run.display());
                }
                all.push(run);
            }
        }
        Ok(all)
    }

    /// Fails if writing `output` would replace a run that one of the arguments stands for.
    pub fn protect(&self, given: &[impl AsRef<Path>], output: Option<&Path>) -> Result<()> {
        let Some(output) = output.filter(|output| output.exists()) else { return Ok(()) };
        for path in given {
            for run in runs::find(self.locate(path.as_ref())?)? {
                output::ensure_distinct(output, &runs::profile_file(&run)?)?;
            }
        }
        Ok(())
    }

    /// The saved runs, oldest first.
    pub fn history(&self) -> Result<Vec<PathBuf>> {
        ensure!(
            self.dir.exists(),
            "there is no folder {}. `profiler::report()` saves runs there, in a build with profiling on; \
             --dir names another folder",
            self.dir.display()
        );
        Ok(runs::find(&self.dir)?)
    }
}

/// The RUN that was given, or the default.
pub fn or_latest(given: Option<&Path>) -> &Path {
    given.unwrap_or(Path::new("latest"))
}
