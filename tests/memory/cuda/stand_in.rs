//! Builds `stand_in.c` with NVIDIA's headers, and drives it.

#![allow(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "each type is that of the C file")]

use crate::support::{now, spend};
use libloading::Library;
use std::ffi::{CStr, c_char};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

static LIBRARY: OnceLock<Library> = OnceLock::new();

/// A file of NVIDIA's packages. Without them the scenario ends here.
pub fn nvidia(file: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/nvidia/nvidia/cu13").join(file);
    if !path.exists() {
        eprintln!("skipped: there is no {}; scripts/install-test-tools installs it", path.display());
        std::process::exit(std::env::var_os("PROFILER_TEST_TOOLS").is_some().into());
    }
    path
}

/// Loads it under the driver's name, and gives its path.
pub fn load(macros: &[&str]) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    (include_str!("stand_in.c"), macros).hash(&mut hasher);
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("cuda-{:x}.so", hasher.finish()));
    if !path.exists() {
        let unfinished = path.with_extension(std::process::id().to_string());
        let built = Command::new("cc")
            .args([
                "-shared",
                "-fPIC",
                "-pthread",
                "-Wall",
                "-Werror",
                "-Wl,-soname,libcuda.so.1",
                "-isystem",
            ])
            .arg(nvidia("include"))
            .args(macros)
            .args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/memory/cuda/stand_in.c"), "-o"])
            .arg(&unfinished)
            .status();
        assert!(built.unwrap().success());
        std::fs::rename(unfinished, &path).unwrap();
    }
    LIBRARY.set(unsafe { Library::new(&path) }.unwrap()).unwrap();
    // cuBLAS would have brought it.
    std::mem::forget(unsafe { Library::new("libstdc++.so.6") });

    extern "C" fn read_clock() -> u64 {
        now()
    }
    extern "C" fn advance_clock(ns: u64) {
        spend(ns);
    }
    set("now", read_clock as *const () as u64);
    set("spend", advance_clock as *const () as u64);
    path
}

/// It allocates nothing, as a launch would not.
fn symbol<T: Copy>(name: &str) -> T {
    let mut full = [0; 32];
    full[..4].copy_from_slice(b"gpu_");
    full[4..][..name.len()].copy_from_slice(name.as_bytes());
    unsafe { *LIBRARY.get().unwrap().get(&full[..name.len() + 5]).unwrap() }
}

pub fn set(variable: &str, value: u64) {
    unsafe { symbol::<*mut u64>(variable).write(value) }
}

pub fn get(variable: &str) -> u64 {
    unsafe { symbol::<*mut u64>(variable).read() }
}

pub fn call(function: &str) {
    symbol::<extern "C" fn()>(function)();
}

pub fn launch(kernel: &'static CStr, ns: u64) {
    symbol::<extern "C" fn(*const c_char, u64)>("launch")(kernel.as_ptr(), ns);
}

pub fn fill(ns: u64) {
    symbol::<extern "C" fn(*const c_char, u64)>("launch")(std::ptr::null(), ns);
}

pub enum To {
    Device,
    Host,
    Peer,
}

/// It takes a nanosecond a byte.
pub fn copy(to: To, bytes: u64) {
    symbol::<extern "C" fn(u64, u64)>("copy")(to as u64, bytes);
}

pub fn allocate_and_free(bytes: u64) {
    symbol::<extern "C" fn(u64)>("allocate_and_free")(bytes);
}

pub fn captures_here() -> bool {
    symbol::<extern "C" fn() -> bool>("captures_here")()
}

/// What NVTX has passed on since the last time.
pub fn take_ranges() -> String {
    let log = symbol::<*mut c_char>("ranges");
    let text = unsafe { CStr::from_ptr(log) }.to_str().unwrap().to_owned();
    unsafe { log.write(0) };
    text
}
