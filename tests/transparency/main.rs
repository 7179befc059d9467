//! An annotated function compiles, warns and behaves as the bare one does.
//!
//! Each inner `mod` is one case. `#[expect]` shows that a warning still fires, and `deny(warnings)` that
//! no new one does. With profiling off the attributes return their input, so that run proves what the
//! cases expect. `tests/edition-2021` builds this file in that edition.

#![deny(warnings)]
#![allow(
    unsafe_code,
    clippy::all,
    clippy::undocumented_unsafe_blocks,
    reason = "the cases are odd on purpose"
)]

#[allow(dead_code)]
mod support;

#[path = "."]
mod layer {
    use profiler::profile_layer as annotate;

    include!("functions.rs");

    mod blocks;
    mod child_calls;
    mod operands;
    mod operations;
}

#[path = "."]
mod op {
    use profiler::profile_op as annotate;

    include!("functions.rs");
}
