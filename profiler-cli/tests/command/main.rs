//! The command as its users run it.

mod compare;
mod merge;
mod read;
mod support;
mod usage;
mod watch;
