//! Which row a sample of CPU time goes to. There are no timers under the test clock, so the tests take the
//! samples themselves, at the addresses of real functions.

#![cfg(all(target_os = "linux", target_pointer_width = "64"))]

use crate::support::*;
use candle_core::{Module, Tensor};
use candle_nn::Linear;
use profiler::profile::{NativeFunction, NoteKind};
use profiler::{Config, Report, Session, profile_layer, profile_op};
use std::hint::black_box;
use std::sync::{Barrier, MutexGuard};

const GEMM: &str = "recording::native::gemm";
const PACK: &str = "recording::native::pack";

#[inline(never)]
fn gemm(ns: u64) {
    profiler::__private::take_sample((gemm as *const ()).addr() + 1, ns);
}

#[inline(never)]
fn pack<T: Default>(ns: u64) {
    black_box(T::default());
    profiler::__private::take_sample((pack::<T> as *const ()).addr(), ns);
}

fn begin_sampling() -> MutexGuard<'static, ()> {
    begin_with(|config| config.sample_cpu(true))
}

fn on_another_thread(work: impl FnOnce() + Send) {
    std::thread::scope(|threads| drop(threads.spawn(work)));
}

fn listed(functions: &[NativeFunction]) -> Vec<(&str, u64)> {
    functions.iter().map(|function| (&*function.name, function.cpu_ns)).collect()
}

#[track_caller]
fn of<'a>(report: &'a Report, path: &str) -> Vec<(&'a str, u64)> {
    listed(&forward(report, path).functions)
}

#[profile_layer]
fn run(work: &(dyn Fn() + Sync)) {
    work();
}

#[profile_layer]
fn serve(work: &dyn Fn()) {
    work();
}

#[profile_op]
fn burn(ns: u64) {
    gemm(ns);
}

struct Block(u64);

#[profile_layer]
impl Block {
    fn forward(&self) {
        pack::<u8>(self.0);
        burn(10 * self.0);
        pack::<String>(self.0);
    }
}

struct Net {
    blocks: [Block; 2],
}

#[profile_layer]
impl Net {
    fn forward(&self) {
        for block in &self.blocks {
            block.forward();
        }
        gemm(100);
    }
}

const NET: Net = Net { blocks: [Block(1), Block(2)] };

#[test]
fn a_sample_goes_to_the_innermost_row_and_a_generic_function_has_one_name() {
    let _turn = begin_sampling();
    NET.forward();
    gemm(7);
    NET.forward();
    let report = saved_and_loaded(&profiler::flush());
    assert_eq!(of(&report, "Net"), [(GEMM, 200)]);
    assert_eq!(of(&report, "Net.blocks.0"), [(PACK, 4)]);
    assert_eq!(of(&report, "Net.blocks.1"), [(PACK, 8)]);
    let op = &report.profile().ops[0];
    assert_eq!(listed(&op.pass.functions), [(GEMM, 60)]);
    let by_caller: Vec<_> = op.callers.iter().map(|caller| listed(&caller.functions)).collect();
    assert_eq!(by_caller, [[(GEMM, 20)], [(GEMM, 40)]]);
    assert_eq!(listed(&report.totals().functions), [(GEMM, 260), (PACK, 12)]);
    let samples = report.profile().cpu_samples.as_ref().unwrap();
    assert_eq!((samples.count, listed(&samples.outside)), (15, vec![(GEMM, 7)]));
    assert_eq!(report.profile().notes, []);
}

#[test]
fn there_are_no_samples_by_default_nor_while_paused_nor_in_the_profilers_own_work() {
    let _turn = begin();
    NET.forward();
    let report = profiler::flush();
    assert_eq!((of(&report, "Net"), &report.profile().cpu_samples), (vec![], &None));

    profiler::configure(Config::new().sample_cpu(true));
    profiler::on_call(|_| gemm(1));
    run(&|| {
        profiler::pause();
        gemm(2);
        profiler::resume();
        burn(4);
    });
    let report = profiler::flush();
    assert_eq!(listed(&report.totals().functions), [(GEMM, 4)]);
    assert_eq!(report.profile().cpu_samples.as_ref().unwrap().count, 1);
}

#[test]
fn a_thread_with_no_open_call_works_for_the_row_that_is_open_elsewhere() {
    let _turn = begin_sampling();
    run(&|| {
        on_another_thread(|| gemm(1));
        // One that has recorded before is no different.
        on_another_thread(|| {
            burn(2);
            gemm(4);
        });
    });
    assert_eq!(of(&profiler::flush(), "run"), [(GEMM, 5)]);
}

#[test]
fn with_different_rows_open_on_two_threads_a_third_threads_samples_are_kept_apart() {
    let _turn = begin_sampling();
    run(&|| {
        on_another_thread(|| {
            serve(&|| {
                gemm(1);
                on_another_thread(|| gemm(2));
            });
        });
    });
    let report = profiler::flush();
    assert_eq!((of(&report, "run"), of(&report, "serve")), (vec![], vec![(GEMM, 1)]));
    assert_eq!(listed(&report.profile().cpu_samples.as_ref().unwrap().ambiguous), [(GEMM, 2)]);
    assert!(report.profile().notes.iter().any(|note| note.kind == NoteKind::CpuSamples));
}

#[test]
fn neither_the_same_row_nor_a_mere_phase_on_another_thread_is_a_rival() {
    let _turn = begin_sampling();
    run(&|| on_another_thread(|| run(&|| on_another_thread(|| gemm(1)))));
    let phase = profiler::phase("serving");
    on_another_thread(|| run(&|| on_another_thread(|| gemm(2))));
    drop(phase);
    assert_eq!(of(&profiler::flush(), "run"), [(GEMM, 3)]);
}

#[test]
fn each_phase_and_session_has_its_own_samples() {
    let _turn = begin_sampling();
    let in_phase = |name: &str, ns| {
        let _phase = profiler::phase(name);
        run(&|| gemm(ns));
        pack::<u8>(ns);
    };
    in_phase("prefill", 1);
    let session = Session::new("decoding").start();
    in_phase("decode", 2);
    let report = profiler::flush();
    in_phase("decode", 4);

    assert_eq!(of(&session.snapshot(), "run"), [(GEMM, 6)]);
    assert_eq!(of(&profiler::flush(), "run"), [(GEMM, 4)]);
    assert_eq!(of(&report, "run"), [(GEMM, 3)]);
    let phases: Vec<_> =
        report.profile().phases.iter().map(|phase| listed(&phase.totals.functions)).collect();
    assert_eq!(phases, [[(GEMM, 1)], [(GEMM, 2)]]);
    assert_eq!(listed(&report.profile().cpu_samples.as_ref().unwrap().outside), [(PACK, 3)]);
}

#[test]
fn the_samples_of_a_call_that_is_open_at_a_flush_come_with_that_call() {
    let _turn = begin_sampling();
    let meeting = Barrier::new(2);
    let early = std::thread::scope(|threads| {
        threads.spawn(|| {
            run(&|| {
                gemm(1);
                meeting.wait();
                meeting.wait();
                gemm(2);
            });
        });
        meeting.wait();
        let early = profiler::flush();
        meeting.wait();
        early
    });
    assert_eq!(early.profile().cpu_samples.as_ref().unwrap().count, 0);
    assert_eq!(of(&profiler::flush(), "run"), [(GEMM, 3)]);
}

#[profile_layer]
mod wrapped {
    use super::*;

    fn rank(x: &Tensor) -> usize {
        pack::<u8>(8);
        x.rank()
    }

    pub struct Leaf;

    impl Leaf {
        fn forward(&self, x: &Tensor) -> usize {
            gemm(1);
            rank(x)
        }
    }

    pub struct Wrapper {
        pub inner: Leaf,
    }

    impl Wrapper {
        fn forward(&self, x: &Tensor) -> usize {
            gemm(2);
            self.inner.forward(x)
        }
    }

    pub struct Model {
        pub head: Wrapper,
    }

    impl Model {
        pub fn forward(&self, x: &Tensor) -> usize {
            self.head.forward(x)
        }
    }
}

#[test]
fn a_wrappers_row_has_the_samples_of_its_leaf_and_of_a_helper_without_a_row() {
    let _turn = begin_sampling();
    wrapped::Model { head: wrapped::Wrapper { inner: wrapped::Leaf } }.forward(&zeros(&[1]));
    let report = profiler::flush();
    assert_eq!(paths(&report), ["Model", "Model.head"]);
    assert_eq!(of(&report, "Model.head"), [(PACK, 8), (GEMM, 3)]);
}

#[test]
fn a_second_model_of_one_type_has_its_own_samples_from_its_first_call() {
    struct Mlp {
        fc: Linear,
    }
    #[profile_layer]
    impl Mlp {
        fn forward(&self, x: &Tensor, ns: u64) {
            self.fc.forward(x).unwrap();
            gemm(ns);
        }
    }

    let _turn = begin_sampling();
    let (teacher, student) = (Mlp { fc: linear(4, 8) }, Mlp { fc: linear(4, 2) });
    teacher.forward(&zeros(&[1, 4]), 1);
    student.forward(&zeros(&[1, 4]), 2);
    let report = profiler::flush();
    assert_eq!((of(&report, "Mlp"), of(&report, "Mlp#2")), (vec![(GEMM, 1)], vec![(GEMM, 2)]));
}

/// `expf` only chooses a version for this CPU, which has no exported name.
#[test]
#[cfg(target_env = "gnu")]
#[allow(unsafe_code)]
fn a_shared_librarys_functions_have_the_names_by_which_they_are_called() {
    unsafe extern "C" {
        fn erff(x: f32) -> f32;
        fn expf(x: f32) -> f32;
    }
    let _turn = begin_sampling();
    let on_the_stack = 0_u8;
    run(&|| {
        profiler::__private::take_sample((erff as *const ()).addr() + 4, 4);
        profiler::__private::take_sample((expf as *const ()).addr() + 4, 2);
        profiler::__private::take_sample((&raw const on_the_stack).addr(), 1);
    });
    assert_eq!(of(&profiler::flush(), "run"), [("erff", 4), ("expf", 2), ("(other)", 1)]);
}
