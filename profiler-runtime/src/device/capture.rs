//! While any thread captures a CUDA graph, as burn does it, waiting for an event on another thread fails and
//! spoils the capture, unless that thread has opted out.

#![allow(unsafe_code)]

use libloading::Library;
use std::ffi::c_int;

/// `CU_STREAM_CAPTURE_MODE_RELAXED`, and HIP's equivalent.
const RELAXED: c_int = 2;

const DRIVERS: &[(&str, &str)] = &[
    (if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" }, "cuThreadExchangeStreamCaptureMode"),
    (if cfg!(windows) { "amdhip64.dll" } else { "libamdhip64.so" }, "hipThreadExchangeStreamCaptureMode"),
];

/// Opts the calling thread out, with each driver that the program has loaded.
pub(super) fn spare_captures() {
    for &(file, function) in DRIVERS {
        let Some(library) = loaded(file) else { continue };
        let mut mode = RELAXED;
        // SAFETY: both drivers declare the function so, and it only swaps the mode with the thread's.
        unsafe {
            if let Ok(exchange) =
                library.get::<unsafe extern "C" fn(*mut c_int) -> c_int>(function.as_bytes())
            {
                exchange(&raw mut mode);
            }
        }
    }
}

#[cfg(all(unix, not(miri)))]
fn loaded(file: &str) -> Option<Library> {
    // SAFETY: no initialiser runs, since only a library that is loaded already is opened.
    let library =
        unsafe { libloading::os::unix::Library::open(Some(file), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    library.ok().map(Library::from)
}

#[cfg(windows)]
fn loaded(file: &str) -> Option<Library> {
    libloading::os::windows::Library::open_already_loaded(file).ok().map(Library::from)
}

#[cfg(not(any(all(unix, not(miri)), windows)))]
fn loaded(_: &str) -> Option<Library> {
    None
}
