//! A one-line progress bar. A crate for it would be built with profiling off too.

use std::io::{IsTerminal, Write, stderr};
use std::time::{Duration, Instant};

const WIDTH: usize = 30;
const REDRAW: Duration = Duration::from_millis(100);

pub(super) struct Progress {
    done: usize,
    total: usize,
    /// When to draw next. `None` where there is no terminal.
    due: Option<Instant>,
}

impl Progress {
    pub fn new(total: usize) -> Self {
        Self { done: 0, total, due: stderr().is_terminal().then(Instant::now) }
    }

    pub fn advance(&mut self, stage: &str) {
        self.done += 1;
        if let Some(due) = self.due.as_mut().filter(|due| **due <= Instant::now()) {
            *due = Instant::now() + REDRAW;
            let Self { done, total, .. } = *self;
            let filled = (done as f64 / total as f64 * WIDTH as f64) as usize;
            let _ = write!(
                stderr(),
                "\r{stage:<8}[{:=<filled$}{:empty$}] {done}/{total}",
                "",
                "",
                empty = WIDTH - filled
            );
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.due.is_some() {
            let _ = write!(stderr(), "\r\x1b[2K");
        }
    }
}
