//! A program's own allocator stays in use, and is counted.

use super::sandbox::{MODEL, Sandbox};

/// The program asks its static whether it was used.
const ALLOCATOR: &str = "
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
pub struct Own(AtomicBool);
unsafe impl GlobalAlloc for Own {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 { self.0.store(true, Relaxed); System.alloc(layout) }
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) { System.dealloc(block, layout) }
}
pub fn is_used() -> bool { OWN.0.load(Relaxed) }
ATTRIBUTE
static OWN: Own = Own(AtomicBool::new(false));";

const MAIN: &str = r#"fn main() { Net::new().forward(&[1.0]); println!("{}", is_used()); }"#;

#[track_caller]
fn assert_counted(sandbox: &Sandbox) {
    assert_eq!(sandbox.profile()["layers"][1]["forward"]["allocated_bytes"], 4);
}

#[test]
fn one_in_the_executable_is_wrapped_at_the_first_try() {
    let sandbox = Sandbox::new("own-allocator");
    for (attribute, is_used) in [
        ("#[global_allocator]", "true\n"),
        ("#[cfg(unix)] #[cfg_attr(not(windows), global_allocator)]", "true\n"),
        ("#[cfg_attr(windows, global_allocator)]", "false\n"),
    ] {
        sandbox.app("", &format!("{MODEL}{MAIN}{}", ALLOCATOR.replace("ATTRIBUTE", attribute)));
        assert_eq!(sandbox.run("", 0).omits("building again").omits("-->").stdout, is_used);
        assert_counted(&sandbox);
    }
}

#[test]
fn one_in_a_dependency_that_is_not_named_is_wrapped_too() {
    let sandbox = Sandbox::new("dependency-allocator");
    sandbox
        .package("heap", "own-heap", "")
        .write("heap/src/lib.rs", &ALLOCATOR.replace("ATTRIBUTE", "#[global_allocator]"))
        .app("own-heap.path = '../heap'", &format!("{MODEL}{MAIN} use own_heap::is_used;"));
    assert_eq!(sandbox.run("", 0).stdout, "true\n");
    assert_counted(&sandbox);
    sandbox.run("", 0).omits("Compiling");
}

#[test]
fn one_that_a_macro_declares_costs_only_the_heap_figures() {
    let sandbox = Sandbox::new("allocator");
    let main = format!("{MODEL}fn main() {{ Net::new().forward(&[1.0]); }}");
    let allocator = "macro_rules! heap { () => {
        #[global_allocator] static OWN: std::alloc::System = std::alloc::System; } } heap!();";
    sandbox.app("", &format!("{main}{allocator}"));
    sandbox.run("", 0).says("Heap figures are missing: the program has a global allocator");
    assert!(sandbox.profile()["layers"][1]["forward"]["allocated_bytes"].is_null());
    sandbox.run("", 0).omits("Compiling");

    sandbox.app("", &main).run("", 0);
    assert_counted(&sandbox);
}
