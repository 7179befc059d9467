//! Saved runs: finding, opening, comparing, gating and merging them.
//!
//! ```no_run
//! # use profiler_report::runs;
//! let (base, new) = (runs::load("baseline.json")?, runs::load(runs::newest("profiles")?)?);
//! println!("{}", runs::diff(&base, &new));
//!
//! let outcome = runs::Check::new().max_regression(0.10).run(&[base], &[new]);
//! assert_eq!(outcome.verdict, runs::Verdict::Passed, "{outcome}");
//! # Ok::<(), runs::Error>(())
//! ```

mod check;
mod diff;
mod differences;
mod error;
mod halves;
mod history;
mod listing;
mod load;
mod merge;
mod ports;
mod stats;
mod words;

pub use check::{Budgets, Check, Outcome, Overrun, Slowdown, Verdict};
pub use diff::{Change, Diff, Figures, Whole, diff, diff_with_map};
pub use error::Error;
pub use history::{find, newest};
#[doc(hidden)]
pub use history::{is_running, name_of};
pub use listing::Listing;
pub use load::load;
#[doc(hidden)]
pub use load::profile_file;
pub use merge::{Merger, merge};
pub use ports::{
    Cause, Comparison, Divergence, Errors, Evidence, KindTime, LayerError, LayerMap, Operation, Pair,
    Unmatched,
};
