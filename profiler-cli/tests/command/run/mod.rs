//! `layer-profiler run` on tiny crates. They share one cache folder, so the profiler is built once.

mod allocators;
mod annotation;
mod builds;
mod counts;
mod exits;
mod frameworks;
mod refusals;
mod sandbox;
mod sources;
mod subcommands;
