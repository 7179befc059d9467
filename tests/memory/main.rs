//! The heap, CPU time and queued devices. The heap is the whole process's, and libtest's threads
//! allocate, so each scenario runs alone in a process of its own.
//!
//! With the `own-allocator` feature they run on mimalloc.

mod checkpoints;
mod cpu;
#[cfg(target_os = "linux")]
mod cuda;
mod device_time;
mod devices;
mod leaks;
#[cfg(feature = "own-allocator")]
mod own_allocator;
mod process;
mod rows;
mod support;

use std::process::{Command, ExitCode};

const SCENARIO_VARIABLE: &str = "MEMORY_SCENARIO";

type Scenario = (&'static str, fn());

/// Defines functions, and lists them as `ALL`.
#[macro_export]
macro_rules! scenarios {
    ($(fn $name:ident() $body:block)*) => {
        $(fn $name() $body)*
        pub const ALL: &[$crate::Scenario] = &[$((concat!(module_path!(), "::", stringify!($name)), $name)),*];
    };
}

fn main() -> ExitCode {
    let all = [
        checkpoints::ALL,
        cpu::ALL,
        #[cfg(target_os = "linux")]
        cuda::capture::ALL,
        #[cfg(target_os = "linux")]
        cuda::cupti::ALL,
        #[cfg(target_os = "linux")]
        cuda::nvtx::ALL,
        #[cfg(target_os = "linux")]
        cuda::unread::ALL,
        device_time::ALL,
        devices::ALL,
        leaks::ALL,
        #[cfg(feature = "own-allocator")]
        own_allocator::ALL,
        process::ALL,
        rows::ALL,
    ];
    let mut all = all.into_iter().flatten();
    if let Ok(wanted) = std::env::var(SCENARIO_VARIABLE) {
        support::configure(|config| config);
        all.find(|(name, _)| *name == wanted).expect("a scenario's name").1();
        return ExitCode::SUCCESS;
    }
    let filter = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    let failures = all.filter(|(name, _)| name.contains(&filter)).filter(|(name, _)| !passes(name)).count();
    if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn passes(name: &str) -> bool {
    let status =
        Command::new(std::env::current_exe().unwrap()).env(SCENARIO_VARIABLE, name).status().unwrap();
    println!("test {name} ... {}", if status.success() { "ok" } else { "FAILED" });
    status.success()
}
