//! Safe programs that could make the profiler read freed memory. They use no framework, so that they
//! are quick under valgrind and Miri.

mod allocator;
mod lifetimes;
mod places;
mod support;
mod threads;
