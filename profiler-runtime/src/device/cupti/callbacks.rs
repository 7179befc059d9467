//! What CUPTI calls: on the program's threads at each launch, and on any thread with a buffer of records.

#![allow(unsafe_code)]

use super::api::{self, Api, DRIVER_DOMAIN, Handle, RESOURCE_DOMAIN, STATE_DOMAIN, Subscriber};
use super::launches::{Event, Function};
use super::{Source, source};
use crate::device::{Origin, capture};
use crate::inside::{Side, shielded, unrecorded};
use crate::stamp::Stamp;
use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::cell::Cell;
use std::ffi::{c_char, c_void};

const NODE_CREATED: u32 = 13;
const NODE_CLONED: u32 = 20;
const FATAL_ERROR: u32 = 1;
const ENTER: u32 = 0;

/// Some 4,000 kernels.
const BUFFER: Layout = Layout::new::<[u64; 1 << 17]>();

/// `CUpti_CallbackData`.
#[repr(C)]
struct DriverCall {
    site: u32,
    function: *const c_char,
    arguments: *const c_void,
    result: *const u32,
    symbol: *const c_char,
    context: Handle,
    context_id: u32,
    correlation_data: *mut u64,
    correlation: u32,
}

/// `CUpti_ResourceData` of a graph.
#[repr(C)]
struct Resource {
    context: Handle,
    stream: Handle,
    graph: *const Graph,
}

/// The start of `CUpti_GraphData`.
#[repr(C)]
struct Graph {
    graph: Handle,
    original_graph: Handle,
    node: Handle,
    original_node: Handle,
}

/// `CUpti_StateData`.
#[repr(C)]
struct State {
    result: u32,
    message: *const c_char,
}

thread_local! {
    /// The launch that this thread is in. A node that is made meanwhile takes its place.
    static LAUNCHING: Cell<Option<u32>> = const { Cell::new(None) };
}

pub(super) fn subscribe(api: &Api) -> Result<Subscriber, String> {
    let subscriber = api.subscribe(on_event)?;
    let start = || {
        for (id, _) in api.driver_functions().filter(|(_, name)| Function::named(name).is_some()) {
            api.listen(&subscriber, DRIVER_DOMAIN, id)?;
        }
        api.listen(&subscriber, RESOURCE_DOMAIN, NODE_CREATED)?;
        api.listen(&subscriber, RESOURCE_DOMAIN, NODE_CLONED)?;
        // Older releases have no such domain.
        let _ = api.listen(&subscriber, STATE_DOMAIN, FATAL_ERROR);
        api.start_records(on_request, on_buffer)
    };
    match start() {
        Ok(()) => Ok(subscriber),
        Err(cause) => {
            api.stop_records();
            api.unsubscribe(subscriber);
            Err(cause)
        }
    }
}

/// No panic may reach CUPTI, and no allocation a row.
fn serve(work: impl FnOnce(&Source, &Api)) {
    unrecorded(|| {
        shielded(|| {
            if let Some((source, api)) = source().and_then(|source| Some((source, source.api.get()?))) {
                work(source, api);
            }
        })
    });
}

unsafe extern "system" fn on_event(_: Handle, domain: u32, id: u32, data: *const c_void) {
    let is_wanted = Side::now() != Side::Profiler && !Stamp::now().is_paused();
    // SAFETY: CUPTI passes the struct of the domain, which lives until this returns, as does all that it points to.
    serve(|source, api| unsafe {
        match (domain, id) {
            (DRIVER_DOMAIN, _) => on_driver_call(source, &*data.cast(), is_wanted),
            (RESOURCE_DOMAIN, NODE_CREATED | NODE_CLONED) => {
                let Some(graph) = (*data.cast::<Resource>()).graph.as_ref() else { return };
                let Some(node) = api.node_id(graph.node) else { return };
                let event = if id == NODE_CREATED {
                    LAUNCHING.get().map(|correlation| Event::Captured { correlation, node })
                } else {
                    api.node_id(graph.original_node).map(|original| Event::Cloned { original, node })
                };
                if let Some(event) = event {
                    source.tell(event);
                }
            }
            (STATE_DOMAIN, FATAL_ERROR) => {
                let State { result, message } = *data.cast();
                let message = String::from_utf8_lossy(api::text(message));
                source.break_down(format!("it stopped with error {result}, {message}"));
            }
            _ => {}
        }
    });
}

/// # Safety
/// `call` is as CUPTI passed it.
unsafe fn on_driver_call(source: &Source, call: &DriverCall, is_wanted: bool) {
    // SAFETY: the name is a static string.
    let Some(function) = Function::named(unsafe { api::text(call.function) }) else { return };
    let correlation = call.correlation;
    // SAFETY: at a call's exit, the result points to the driver's status.
    let has_failed = call.site != ENTER && unsafe { call.result.as_ref() }.is_some_and(|&status| status != 0);
    match (function, call.site) {
        (Function::BeginCapture, ENTER) => capture::begin(),
        (Function::BeginCapture, _) if has_failed => capture::end(),
        (Function::BeginCapture, _) | (Function::EndCapture, ENTER) => {}
        // A capture that was spoilt ends with an error.
        (Function::EndCapture, _) => capture::end(),
        (_, ENTER) => {
            LAUNCHING.set(Some(correlation));
            source.tell(Event::Launched { correlation, function, origin: Origin::current(), is_wanted });
        }
        _ => {
            LAUNCHING.set(None);
            if has_failed {
                source.tell(Event::Failed { correlation });
            }
        }
    }
}

unsafe extern "system" fn on_request(buffer: *mut *mut u8, size: *mut usize, most_records: *mut usize) {
    let mut block = std::ptr::null_mut();
    // SAFETY: the layout has a size.
    serve(|source, _| block = source.lend(|| unsafe { alloc_zeroed(BUFFER) }));
    // SAFETY: CUPTI passes three places to write. Without a buffer it drops records, and counts them.
    unsafe {
        buffer.write(block);
        size.write(if block.is_null() { 0 } else { BUFFER.size() });
        most_records.write(0);
    }
}

unsafe extern "system" fn on_buffer(_: Handle, _: u32, buffer: *mut u8, _: usize, length: usize) {
    serve(|source, api| {
        if !source.has_lent(buffer) {
            return;
        }
        // SAFETY: CUPTI has returned the buffer with that much in it.
        source.receive(api, |receive| length == 0 || unsafe { api.read(buffer, length, receive) });
        source.take_back(buffer);
        // SAFETY: `on_request` allocated it, and CUPTI is done with it.
        unsafe { dealloc(buffer, BUFFER) };
    });
}
