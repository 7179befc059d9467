//! The command as its users run it.

mod compare;
mod merge;
mod overwriting;
mod read;
#[cfg(unix)]
mod run;
mod support;
mod usage;
mod watch;
