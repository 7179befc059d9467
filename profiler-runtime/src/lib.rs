//! The recording side of layer-profiler: clock, call trees and allocator.
