//! `layer-profiler run` on tiny crates. They share one target folder, so the profiler is built once.

mod annotation;
mod counts;
mod exits;
mod refusals;
mod sandbox;
mod sources;
