//! Finds the libraries of GPU vendors at run time. Nothing links to them, so a program starts without them.

#![allow(unsafe_code)]

use libloading::Library;
use std::error::Error;
use std::ffi::{CString, c_char, c_int};
use std::path::{Path, PathBuf};

pub(super) const CUDA_DRIVER: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
pub(super) const HIP: &str = if cfg!(windows) { "amdhip64.dll" } else { "libamdhip64.so" };
const VULKAN: &str = if cfg!(windows) { "vulkan-1.dll" } else { "libvulkan.so.1" };

const TOOLKIT_VARIABLES: [&str; 3] = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"];
const TOOLKIT_FOLDERS: [&str; 3] = ["lib64", "lib", "extras/CUPTI/lib64"];

/// The library at `path`, which `variable` sets. If that is empty, the first of `names` that the system finds or
/// CUDA's toolkit has. It stays open, since its threads may outlive any owner.
pub(super) fn of_toolkit(path: &Path, names: &[&str], variable: &str) -> Result<&'static Library, String> {
    // SAFETY: the user has asked for this library, and so for its initialisers.
    let open = |path: &Path| unsafe { Library::new(path) };
    let library = if path.as_os_str().is_empty() {
        let roots = TOOLKIT_VARIABLES.into_iter().filter_map(std::env::var_os).map(PathBuf::from);
        let mut folders = vec![PathBuf::new()];
        for root in roots.filter(|root| root.is_absolute()).chain(["/usr/local/cuda".into()]) {
            folders.extend(TOOLKIT_FOLDERS.map(|folder| root.join(folder)));
        }
        let found =
            names.iter().find_map(|name| folders.iter().find_map(|folder| open(&folder.join(name)).ok()));
        found.ok_or_else(|| format!("there is no {}; {variable} takes its path", names.join(" or ")))?
    } else {
        open(path).map_err(|error| {
            format!("{}; {variable} is {}", error.source().unwrap_or(&error), path.display())
        })?
    };
    Ok(Box::leak(Box::new(library)))
}

/// # Safety
/// `F` is the function's type, and the result is not called once the library is closed.
pub(super) unsafe fn function<F: Copy>(library: &Library, name: &str) -> Result<F, String> {
    // SAFETY: the caller vouches for the type.
    let symbol = unsafe { library.get::<F>(name.as_bytes()) };
    symbol.map(|symbol| *symbol).map_err(|_| format!("the library has no function `{name}`"))
}

/// A library that the program has loaded.
pub(super) fn loaded(file: &str) -> Option<Library> {
    #[cfg(all(unix, not(miri)))]
    // SAFETY: no initialiser runs, since only a library that is loaded already is opened.
    return unsafe { libloading::os::unix::Library::open(Some(file), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }
        .ok()
        .map(Library::from);
    #[cfg(windows)]
    return libloading::os::windows::Library::open_already_loaded(file).ok().map(Library::from);
    #[cfg(not(any(all(unix, not(miri)), windows)))]
    return None.filter(|_| file.is_empty());
}

/// The way by which the program drives a GPU, if it shows one.
pub(crate) fn gpu_api_in_use() -> Option<&'static str> {
    // A build with CUDA has the driver loaded even if it runs on the CPU, but only one that uses it starts it.
    let is_started = |driver: Library| {
        let mut count = 0;
        // SAFETY: that is its type. It writes one number, and fails before `cuInit`.
        unsafe {
            function::<unsafe extern "system" fn(*mut c_int) -> c_int>(&driver, "cuDeviceGetCount")
                .is_ok_and(|count_devices| count_devices(&raw mut count) == 0 && count > 0)
        }
    };
    if loaded(CUDA_DRIVER).is_some_and(is_started) {
        return Some("CUDA");
    }
    [(HIP, "ROCm"), (VULKAN, "Vulkan")].into_iter().find_map(|(file, api)| loaded(file).map(|_| api))
}

/// A C++ symbol's declaration, through the C++ library that the program has loaded.
pub(super) fn demangle(symbol: &[u8]) -> Option<String> {
    type Demangle = unsafe extern "C" fn(*const c_char, *mut c_char, *mut usize, *mut c_int) -> *mut c_char;
    unsafe extern "C" {
        fn free(block: *mut std::ffi::c_void);
    }
    let symbol = CString::new(symbol).ok().filter(|_| symbol.starts_with(b"_Z"))?;
    let library = loaded("libstdc++.so.6")?;
    let mut status = 0;
    // SAFETY: the ABI declares it so. It gives null, or a string from `malloc`.
    unsafe {
        let demangle = function::<Demangle>(&library, "__cxa_demangle").ok()?;
        let text = demangle(symbol.as_ptr(), std::ptr::null_mut(), std::ptr::null_mut(), &raw mut status);
        let declaration =
            (!text.is_null()).then(|| std::ffi::CStr::from_ptr(text).to_string_lossy().into_owned());
        free(text.cast());
        declaration
    }
}
