//! Queries, analysis, rendering and saving of layer-profiler profiles.
