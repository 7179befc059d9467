//! Standard output, standard error and files. A closed pipe is no error, and a file is never half written.

use std::fmt::Display;
use std::fs;
use std::io::{self, ErrorKind, Write};
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

/// Shorter work would only make a bar flicker.
const WAIT_FOR_BAR: Duration = Duration::from_millis(300);

/// Where a result goes.
#[derive(clap::Args)]
pub struct Destination {
    /// Write to this file, and not to standard output
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
}

impl Destination {
    pub fn file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| path.as_os_str() != "-")
    }

    /// The format that the file's extension names.
    pub fn format<F: clap::ValueEnum>(&self) -> Option<F> {
        F::from_str(self.file()?.extension()?.to_str()?, true).ok()
    }

    pub fn write(&self, text: &str) -> Result<()> {
        match self.file() {
            Some(file) => profiler_report::write_atomically(file, |out| out.write_all(text.as_bytes()))
                .with_context(|| format!("cannot write {}", file.display())),
            None => print(text).map(drop),
        }
    }
}

/// Fails if `output` is the file `input`, by any name or link.
pub fn ensure_distinct(output: &Path, input: &Path) -> Result<()> {
    ensure!(
        identity(output).is_none_or(|file| Some(file) != identity(input)),
        "will not write {}: that would overwrite the input {}; give another --output",
        output.display(),
        input.display()
    );
    Ok(())
}

/// `None` for what is missing, or is a pipe or a device, since writing to those replaces nothing.
fn identity(path: &Path) -> Option<impl Eq> {
    let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file);
    #[cfg(unix)]
    return metadata.map(|file| (MetadataExt::dev(&file), MetadataExt::ino(&file)));
    #[cfg(not(unix))]
    metadata.and(path.canonicalize().ok())
}

/// Writes to standard output, and says whether anyone still reads it.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<bool> {
    let mut out = io::stdout().lock();
    match out.write_all(bytes.as_ref()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true).context("cannot write to standard output"),
    }
}

/// `eprintln!` would panic on a closed pipe.
pub fn tell(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

pub fn warn(message: impl Display) {
    tell(format_args!("warning: {message}"));
}

/// Does something with each run, with a progress bar on a terminal once that takes a while.
pub fn for_each_run(
    verb: &'static str,
    runs: &[PathBuf],
    mut each: impl FnMut(&Path) -> Result<()>,
) -> Result<()> {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} runs, {eta} left")?;
    let bar = ProgressBar::hidden().with_style(style).with_message(verb);
    bar.set_length(runs.len() as u64);
    let mut show_at = Some(Instant::now() + WAIT_FOR_BAR);
    let done = runs.iter().try_for_each(|run| {
        if show_at.take_if(|at| Instant::now() >= *at).is_some() {
            bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        each(run).inspect(|()| bar.inc(1))
    });
    bar.finish_and_clear();
    done
}
