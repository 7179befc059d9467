//! The recording side of layer-profiler: clock, call trees and allocator.

pub mod machine;
