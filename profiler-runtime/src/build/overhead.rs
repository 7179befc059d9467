//! Times empty calls on a recorder of their own, to tell what recording costs in this process.

use crate::bank::Bank;
use crate::expansion::{FunctionInfo, FunctionSite, Span};
use crate::recorder::Recorder;
use crate::sync::Exchange;
use crate::thread;
use once_cell::sync::OnceCell;
use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

const ROUNDS: usize = 8;
const CALLS: u32 = 128;

static EMPTY: FunctionSite = FunctionSite::new(FunctionInfo {
    function: "empty",
    owner: "",
    module: module_path!(),
    file: file!(),
    line: line!(),
    is_op: true,
    backward: false,
    is_async: false,
    name: None,
    kind: None,
});

/// The cost of recording a call that takes and gives one tensor. It is measured once.
///
/// This recorder has no stamp, so its calls take a frame and not the lane, as most of a model's do.
pub(super) fn per_call_ns() -> f64 {
    static MEASURED: OnceCell<f64> = OnceCell::new();
    *MEASURED.get_or_init(measure)
}

/// The fastest round, since whatever else the machine does can only add time.
fn measure() -> f64 {
    let (_exchange, writer) = Exchange::new(Bank::default());
    let mut recorder = Recorder::new(writer, Arc::default(), None);
    let round = |_| {
        let start = Instant::now();
        (0..CALLS).for_each(|_| Span::rehearse(&EMPTY, black_box(&[0f32; 4])));
        start.elapsed().as_nanos() as f64 / f64::from(CALLS)
    };
    thread::with_recorder(&mut recorder, || (0..ROUNDS).map(round).fold(f64::MAX, f64::min))
}
