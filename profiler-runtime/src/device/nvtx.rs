//! NVIDIA's NVTX, through which a tool such as Nsight Systems hears of named ranges.

#![allow(unsafe_code)]

use super::libraries;
use once_cell::race::OnceBox;
use std::ffi::{CStr, c_char, c_int};
use std::path::Path;

/// CUDA 12.9 and later have the first, and earlier releases the second.
const NAMES: &[&str] = &["libnvtx3interop.so.1", "libnvToolsExt.so.1"];

static NVTX: OnceBox<Result<Nvtx, String>> = OnceBox::new();

pub(crate) struct Nvtx {
    push: unsafe extern "system" fn(*const c_char) -> c_int,
    pop: unsafe extern "system" fn() -> c_int,
}

impl Nvtx {
    /// The library is loaded once, and an empty `path` stands for the usual places.
    pub fn get(path: &Path) -> Option<&'static Self> {
        let load = || {
            let library = libraries::of_toolkit(path, NAMES, "PROFILER_NVTX_PATH")?;
            // SAFETY: the types are those of NVIDIA's headers, and the library is never closed.
            unsafe {
                Ok(Self {
                    push: libraries::function(library, "nvtxRangePushA")?,
                    pop: libraries::function(library, "nvtxRangePop")?,
                })
            }
        };
        NVTX.get_or_init(|| Box::new(load())).as_ref().ok()
    }

    /// Why it could not be loaded.
    pub fn failure() -> Option<&'static str> {
        NVTX.get()?.as_ref().err().map(String::as_str)
    }

    /// Begins a range on this thread.
    pub fn push(&self, name: &CStr) {
        // SAFETY: it copies the name.
        unsafe { (self.push)(name.as_ptr()) };
    }

    /// Ends this thread's innermost range.
    pub fn pop(&self) {
        // SAFETY: it takes nothing.
        unsafe { (self.pop)() };
    }
}
