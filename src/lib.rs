//! layer-profiler.
