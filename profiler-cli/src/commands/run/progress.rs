//! Runs a Cargo build, and shows that it goes on.

use std::fmt::Display;
use std::io::{self, BufReader, IsTerminal};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{Artifact, CompilerMessage, Message};

use super::cargo::Cargo;
use crate::output;

/// A log has no progress bar, so it gets a line after each pause. Each pause is twice the last.
const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Outcome {
    pub succeeded: bool,
    /// Warnings are left to `cargo run`, which repeats them.
    pub errors: Vec<CompilerMessage>,
    /// Also those that were fresh.
    pub artifacts: Vec<Artifact>,
}

impl Outcome {
    pub fn print_errors(&self) {
        self.errors.iter().filter_map(|error| error.message.rendered.as_ref()).for_each(output::tell);
    }
}

/// A line in the form of Cargo's own.
pub fn status(cargo: &Cargo, verb: &str, message: impl Display) {
    if !cargo.has("--quiet") {
        output::tell(format_args!("{verb:>12} {message}"));
    }
}

pub fn follow(mut command: Command, subject: &str, cargo: &Cargo) -> Result<Outcome> {
    command.arg("--message-format=json").stdin(Stdio::null()).stdout(Stdio::piped());
    let mut build = command.spawn().context("cannot start cargo")?;
    let (sender, messages) = mpsc::channel();
    let stream = build.stdout.take().into_iter().flat_map(|out| Message::parse_stream(BufReader::new(out)));
    thread::spawn(move || stream.map_while(Result::ok).all(|message| sender.send(message).is_ok()));

    let mut outcome = Outcome::default();
    let start = Instant::now();
    let mut next_line = FIRST_PAUSE;
    loop {
        match messages.recv_timeout(next_line.saturating_sub(start.elapsed())) {
            Ok(Message::CompilerArtifact(artifact)) => outcome.artifacts.push(artifact),
            Ok(Message::CompilerMessage(found))
                if matches!(found.message.level, DiagnosticLevel::Error | DiagnosticLevel::Ice) =>
            {
                outcome.errors.push(found);
            }
            Ok(_) => {}
            Err(RecvTimeoutError::Timeout) => {
                next_line += next_line.min(LONGEST_PAUSE);
                if !io::stderr().is_terminal() {
                    let reused = outcome.artifacts.iter().filter(|artifact| artifact.fresh).count();
                    let built = outcome.artifacts.len() - reused;
                    let seconds = start.elapsed().as_secs();
                    let counts = format_args!("{built} crates built and {reused} reused after {seconds} s");
                    status(cargo, "Building", format_args!("{subject}: {counts}"));
                }
            }
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    outcome.succeeded = build.wait()?.success();
    Ok(outcome)
}
