//! Ranges, as a tool hears of them through NVIDIA's own NVTX library.

#![allow(unsafe_code)]

use super::stand_in::{self, take_ranges};
use super::{Buffer, NET};
use crate::support::{configure, note};
use candle_core::{DType, Device, Module, Result, Tensor, Var};
use profiler::profile::NoteKind;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

fn attach_a_tool() {
    let tool = stand_in::load(&[]);
    // SAFETY: a scenario's process has one thread so far.
    unsafe { std::env::set_var("NVTX_INJECTION64_PATH", tool) };
    configure(|config| config.nvtx(true).nvtx_path(stand_in::nvidia("lib/libnvtx3interop.so.1")));
}

struct Scale(Var);

#[profiler::profile_layer(autograd)]
impl Module for Scale {
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        x.mul(&self.0)
    }
}

crate::scenarios! {
    fn layers_are_named_by_their_paths_in_every_pass() {
        attach_a_tool();
        for _ in 0..3 {
            let scope = profiler::scope("a\0 batch");
            NET.forward(Buffer);
            drop(scope);
            assert_eq!(take_ranges(), "[a batch[Net[Net.small[relu]][Net.large[relu]]]]");
        }
    }

    fn a_task_has_no_range_open_between_its_polls() {
        attach_a_tool();
        let mut has_waited = false;
        let pause = std::future::poll_fn(|_| if std::mem::replace(&mut has_waited, true) { Poll::Ready(()) } else { Poll::Pending });
        let mut task = pin!(profiler::in_scope("request", pause));
        for is_done in [false, true] {
            assert_eq!(task.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready(), is_done);
            assert_eq!(take_ranges(), "[request]");
        }
    }

    fn ranges_nest_when_scopes_end_out_of_order_or_they_are_turned_off() {
        attach_a_tool();
        let (first, second) = (profiler::scope("first"), profiler::scope("second"));
        drop(first);
        assert_eq!(take_ranges(), "[first[second]][second");
        configure(|config| config.nvtx(false));
        NET.forward(Buffer);
        drop(second);
        assert_eq!(take_ranges(), "]");
    }

    fn autograds_backward_pass_has_ranges() {
        attach_a_tool();
        let scale = Scale(Var::ones(2, DType::F32, &Device::Cpu).unwrap());
        let output = scale.forward(&Tensor::ones(2, DType::F32, &Device::Cpu).unwrap()).unwrap();
        assert_eq!(take_ranges(), "[Scale[mul]]");
        output.backward().unwrap();
        assert_eq!(take_ranges(), "[Scale (backward)]");
    }

    fn a_missing_library_is_named() {
        configure(|config| config.nvtx(true).nvtx_path("/no/such/libnvtx.so"));
        drop(profiler::scope("first"));
        assert!(note(&profiler::flush(), NoteKind::Gpu).unwrap().contains("PROFILER_NVTX_PATH is /no/such/libnvtx.so"));
    }
}
