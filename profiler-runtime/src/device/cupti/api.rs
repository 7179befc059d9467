//! The functions of NVIDIA's library.

#![allow(unsafe_code)]

use super::records::Record;
use crate::device::libraries;
use libloading::Library;
use std::ffi::{CStr, c_char, c_void};
use std::ops::Range;
use std::path::Path;
use std::ptr::{null, null_mut};

/// CUDA 11.8 to 13. A later one may lay its records out otherwise.
const KNOWN_VERSIONS: Range<u32> = 18..140_000;
/// Twice as many as the driver has functions.
const MOST_CALLBACKS: u32 = 2048;

const END_OF_BUFFER: Status = 12;
const OTHER_SUBSCRIBER: Status = 39;
const UNKNOWN_ERROR: Status = 999;

pub(super) const DRIVER_DOMAIN: u32 = 1;
pub(super) const RESOURCE_DOMAIN: u32 = 3;
pub(super) const STATE_DOMAIN: u32 = 6;

type Status = u32;
pub(super) type Handle = *mut c_void;
pub(super) type OnEvent = unsafe extern "system" fn(Handle, u32, u32, *const c_void);
pub(super) type OnRequest = unsafe extern "system" fn(*mut *mut u8, *mut usize, *mut usize);
pub(super) type OnBuffer = unsafe extern "system" fn(Handle, u32, *mut u8, usize, usize);

macro_rules! functions {
    ($($field:ident = $symbol:ident($($argument:ty),*);)*) => {
        pub(super) struct Api {
            $($field: unsafe extern "system" fn($($argument),*) -> Status,)*
        }

        impl Api {
            fn of(library: &'static Library) -> Result<Self, String> {
                // SAFETY: the types are those of NVIDIA's headers, and the library is never closed.
                unsafe { Ok(Self { $($field: libraries::function(library, stringify!($symbol))?,)* }) }
            }
        }
    };
}

functions! {
    version = cuptiGetVersion(*mut u32);
    status_name = cuptiGetResultString(Status, *mut *const c_char);
    timestamp = cuptiGetTimestamp(*mut u64);
    subscribe = cuptiSubscribe(*mut Handle, OnEvent, Handle);
    unsubscribe = cuptiUnsubscribe(Handle);
    callback_name = cuptiGetCallbackName(u32, u32, *mut *const c_char);
    enable_callback = cuptiEnableCallback(u32, Handle, u32, u32);
    node_id = cuptiGetGraphNodeId(Handle, *mut u64);
    register_buffers = cuptiActivityRegisterCallbacks(OnRequest, OnBuffer);
    enable = cuptiActivityEnable(u32);
    disable = cuptiActivityDisable(u32);
    flush = cuptiActivityFlushAll(u32);
    next_record = cuptiActivityGetNextRecord(*mut u8, usize, *mut *const u8);
    dropped = cuptiActivityGetNumDroppedRecords(Handle, u32, *mut usize);
}

/// The right to CUPTI's callbacks, which one tool in a process has.
pub(super) struct Subscriber(Handle);

// SAFETY: it is an opaque handle, and the functions that take it are thread-safe.
unsafe impl Send for Subscriber {}

impl Api {
    /// An empty `path` stands for the usual places.
    pub fn load(path: &Path) -> Result<Self, String> {
        // The library must be of the program's own CUDA, which its cuBLAS gives away.
        let mut names = ["libcupti.so.13", "libcupti.so.12", "libcupti.so"];
        if libraries::loaded("libcublas.so.12").is_some() {
            names.swap(0, 1);
        }
        let api = Self::of(libraries::of_toolkit(path, &names, "PROFILER_CUPTI_PATH")?)?;
        let mut version = 0;
        // SAFETY: it writes one number.
        api.check(unsafe { (api.version)(&raw mut version) })?;
        if !KNOWN_VERSIONS.contains(&version) {
            return Err(format!(
                "its API has version {version}, and only those of CUDA 11.8 to 13 are known"
            ));
        }
        Ok(api)
    }

    fn check(&self, status: Status) -> Result<(), String> {
        match status {
            0 => Ok(()),
            OTHER_SUBSCRIBER => Err("another tool has it, such as Nsight or PyTorch's profiler".into()),
            UNKNOWN_ERROR => Err("it answered with error 999, as it does without an NVIDIA driver".into()),
            _ => {
                let mut name = null();
                // SAFETY: it writes a pointer to a static string, or nothing.
                let name = unsafe {
                    (self.status_name)(status, &raw mut name);
                    text(name)
                };
                Err(format!("it answered with error {status}, {}", String::from_utf8_lossy(name)))
            }
        }
    }

    pub fn subscribe(&self, on_event: OnEvent) -> Result<Subscriber, String> {
        let mut handle = null_mut();
        // SAFETY: it writes one handle, and the callback reads no user data.
        self.check(unsafe { (self.subscribe)(&raw mut handle, on_event, null_mut()) })?;
        Ok(Subscriber(handle))
    }

    pub fn unsubscribe(&self, subscriber: Subscriber) {
        // SAFETY: the handle is live, and is given up.
        unsafe { (self.unsubscribe)(subscriber.0) };
    }

    /// The callback's id and the name of each of the driver's functions.
    pub fn driver_functions(&self) -> impl Iterator<Item = (u32, &[u8])> {
        (1..MOST_CALLBACKS).filter_map(|id| {
            let mut name = null();
            // SAFETY: it writes a pointer to a static string, and refuses an id that it does not know.
            unsafe { ((self.callback_name)(DRIVER_DOMAIN, id, &raw mut name) == 0).then(|| (id, text(name))) }
        })
    }

    pub fn listen(&self, subscriber: &Subscriber, domain: u32, id: u32) -> Result<(), String> {
        // SAFETY: the handle is live.
        self.check(unsafe { (self.enable_callback)(1, subscriber.0, domain, id) })
    }

    pub fn start_records(&self, on_request: OnRequest, on_buffer: OnBuffer) -> Result<(), String> {
        // SAFETY: the callbacks live as long as the process.
        self.check(unsafe { (self.register_buffers)(on_request, on_buffer) })?;
        // SAFETY: it takes a number.
        Record::KINDS.into_iter().try_for_each(|kind| self.check(unsafe { (self.enable)(kind) }))
    }

    pub fn stop_records(&self) {
        for kind in Record::KINDS {
            // SAFETY: it takes a number.
            unsafe { (self.disable)(kind) };
        }
    }

    /// Asks for the buffers whose work has all ended. It waits for no device.
    pub fn flush(&self) -> Result<(), String> {
        // SAFETY: it takes a number.
        self.check(unsafe { (self.flush)(0) })
    }

    pub fn timestamp(&self) -> Option<u64> {
        let mut ns = 0;
        // SAFETY: it writes one number.
        (unsafe { (self.timestamp)(&raw mut ns) } == 0).then_some(ns)
    }

    /// How many records were dropped since it was last asked.
    pub fn dropped(&self) -> u64 {
        let mut count = 0;
        // SAFETY: it writes one number. A null context is the one queue that all records share.
        unsafe { (self.dropped)(null_mut(), 0, &raw mut count) };
        count as u64
    }

    /// # Safety
    /// `node` is null, or a live node of a graph.
    pub unsafe fn node_id(&self, node: Handle) -> Option<u64> {
        let mut id = 0;
        // SAFETY: it writes one number, and the caller vouches for the node.
        (!node.is_null() && unsafe { (self.node_id)(node, &raw mut id) } == 0).then_some(id)
    }

    /// Says whether the buffer could be read to its end.
    ///
    /// # Safety
    /// CUPTI has returned `buffer`, with `length` bytes of records.
    pub unsafe fn read(&self, buffer: *mut u8, length: usize, mut receive: impl FnMut(Record<'_>)) -> bool {
        let mut record = null();
        loop {
            // SAFETY: the caller vouches for the buffer, and `record` is null or what the last call gave.
            match unsafe { (self.next_record)(buffer, length, &raw mut record) } {
                // SAFETY: CUPTI has just found the record.
                0 => unsafe { Record::at(record) }.into_iter().for_each(&mut receive),
                status => return status == END_OF_BUFFER,
            }
        }
    }
}

/// # Safety
/// `pointer` is null, or a C string that lives for `'a`.
pub(super) unsafe fn text<'a>(pointer: *const c_char) -> &'a [u8] {
    // SAFETY: the caller vouches for it.
    if pointer.is_null() { &[] } else { unsafe { CStr::from_ptr(pointer) }.to_bytes() }
}
