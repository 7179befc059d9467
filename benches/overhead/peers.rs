//! The same empty call under other profilers. None of them records shapes or memory here.

use crate::calls::{CALLS, INPUT};
use crate::harness::{Burst, repeat};
use std::any::Any;
use std::hint::black_box;
use tracing_subscriber::prelude::*;

#[inline(never)]
#[hotpath::measure]
fn under_hotpath(x: &[f32]) -> &[f32] {
    black_box(x)
}

#[inline(never)]
fn under_puffin(x: &[f32]) -> &[f32] {
    puffin::profile_function!();
    black_box(x)
}

#[inline(never)]
#[tracing::instrument(skip_all)]
fn under_tracing(x: &[f32]) -> &[f32] {
    black_box(x)
}

pub struct Peers {
    _hotpath: Box<dyn Any>,
    chrome: tracing_chrome::FlushGuard,
}

impl Peers {
    pub fn start() -> Self {
        let hotpath = hotpath::HotpathGuardBuilder::new("overhead").format(hotpath::Format::None).build();
        puffin::set_scopes_on(true);
        let (layer, chrome) = tracing_chrome::ChromeLayerBuilder::new().writer(std::io::sink()).build();
        tracing_subscriber::registry().with(layer).init();
        Self { _hotpath: Box::new(hotpath), chrome }
    }

    /// Short bursts, which its collector keeps up with. That is its best case.
    pub fn hotpath(&self) -> Burst<'_> {
        repeat(CALLS, || _ = black_box(under_hotpath(black_box(&INPUT))))
    }

    /// Inside a scope, since puffin hands its data over whenever the outermost one ends.
    pub fn puffin(&self) -> Burst<'_> {
        Box::new(|| {
            puffin::GlobalProfiler::lock().new_frame();
            puffin::profile_scope!("burst");
            repeat(CALLS, || _ = black_box(under_puffin(black_box(&INPUT))))()
        })
    }

    /// A short burst and a rest, so that its writing thread does not slow the next case.
    pub fn tracing(&self) -> Burst<'_> {
        Box::new(|| {
            let ns = repeat(CALLS / 20, || _ = black_box(under_tracing(black_box(&INPUT))))();
            self.chrome.flush();
            std::thread::sleep(std::time::Duration::from_millis(1));
            ns
        })
    }
}
