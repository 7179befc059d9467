//! Jobs that a thread of rayon's runs while one of its layers waits.
//!
//! `rayon::yield_local` runs a queued job just as a waiting `join` does, and at a moment that is known.

use crate::support::{begin, forward, paths, spend, times};
use profiler::profile_layer;
use rayon::prelude::*;
use rayon::{Scope, ThreadPoolBuilder};

struct Layer(u64);

#[profile_layer]
impl Layer {
    fn forward(&self, wait: &dyn Fn()) {
        spend(self.0);
        wait();
    }
}

struct Model {
    layers: Vec<Layer>,
}

#[profile_layer]
impl Model {
    fn forward(&self, wait: &dyn Fn()) {
        for layer in &self.layers {
            layer.forward(wait);
        }
    }
}

struct Other;

#[profile_layer]
impl Other {
    fn forward(&self) -> Vec<u8> {
        spend(500);
        vec![0; 70_000]
    }
}

fn model() -> Model {
    Model { layers: vec![Layer(1), Layer(10)] }
}

fn steal() {
    rayon::yield_local();
}

fn on_one_pool_thread<'a>(work: impl FnOnce(&Scope<'a>) + Send) {
    ThreadPoolBuilder::new().num_threads(1).build().unwrap().scope(work);
}

#[test]
fn many_requests_on_a_pool_keep_one_tree() {
    let _turn = begin();
    let model = Model { layers: (0..4).map(|_| Layer(0)).collect() };
    let inner =
        || (0..64).into_par_iter().for_each(|_| std::thread::sleep(std::time::Duration::from_micros(20)));
    let pool = ThreadPoolBuilder::new().num_threads(8).build().unwrap();
    for _ in 0..10 {
        pool.install(|| (0..16).into_par_iter().for_each(|_| model.forward(&inner)));
    }
    let report = profiler::flush();

    assert_eq!(
        paths(&report),
        ["Model", "Model.layers.0", "Model.layers.1", "Model.layers.2", "Model.layers.3"]
    );
    for path in paths(&report) {
        assert_eq!(
            (forward(&report, path).calls, forward(&report, path).recursive_calls),
            (160, 0),
            "{path}"
        );
    }
}

#[test]
fn a_stolen_job_has_its_own_root_and_none_of_the_waiting_layers_time() {
    let _turn = begin();
    let model = model();
    on_one_pool_thread(|jobs| {
        drop(Other.forward());
        jobs.spawn(|_| model.forward(&|| ()));
        jobs.spawn(|_| drop(Other.forward()));
        model.forward(&steal);
    });
    let report = profiler::flush();

    assert_eq!(paths(&report), ["Other", "Model", "Model.layers.0", "Model.layers.1"]);
    assert_eq!(times(forward(&report, "Other")), (2, 1000, 1000));
    assert_eq!(times(forward(&report, "Model")), (2, 22, 0));
    assert_eq!(times(forward(&report, "Model.layers.0")), (2, 2, 2));
    assert_eq!(report.totals().total_ns, 1022);
    // Other tests' threads may allocate meanwhile.
    let waiting = forward(&report, "Model.layers.0");
    assert!(waiting.allocated_bytes.unwrap() - waiting.other_thread_bytes.unwrap() < 70_000);
}

#[test]
fn a_stolen_job_has_its_own_scope_and_phase() {
    let _turn = begin();
    let model = model();
    let request = |phase: &str, wait: &dyn Fn()| {
        let _phase = profiler::phase(phase);
        let _scope = profiler::scope("request");
        model.forward(wait);
    };
    let outside = profiler::context();
    for has_context in [false, true] {
        let job = |phase, wait: &dyn Fn()| match has_context {
            true => outside.run(|| request(phase, wait)),
            false => request(phase, wait),
        };
        on_one_pool_thread(|jobs| {
            jobs.spawn(|_| job("b", &|| ()));
            job("a", &steal);
        });
        let report = profiler::flush();

        let scope = &report.scope("request").unwrap().pass;
        assert_eq!((times(scope), scope.recursive_calls, report.totals().total_ns), ((2, 22, 0), 0, 22));
        for phase in ["a", "b"] {
            assert_eq!(times(forward(&report.phase(phase).unwrap(), "Model")), (1, 11, 0));
        }
    }
}

#[test]
fn a_helpers_scopes_nest_unless_they_differ_by_a_requests_number() {
    fn timed(name: &str, work: &dyn Fn()) {
        let _scope = profiler::scope(name);
        work();
    }

    let _turn = begin();
    let model = model();
    on_one_pool_thread(|jobs| {
        timed("data", &|| spend(1000));
        jobs.spawn(|_| timed("req-2", &|| model.forward(&|| ())));
        timed("req-1", &|| model.forward(&steal));
        timed("epoch", &|| timed("batch", &|| model.forward(&|| timed("inner", &|| spend(100)))));
    });
    let report = profiler::flush();

    let total = |name| report.scope(name).unwrap().pass.total_ns;
    assert_eq!(["req-1", "req-2", "epoch", "batch", "inner"].map(total), [11, 11, 211, 211, 200]);
    assert_eq!(times(forward(&report, "Model")), (3, 233, 0));
}

#[test]
fn a_context_from_outside_every_row_makes_roots() {
    let _turn = begin();
    let outside = profiler::context();
    let scope = profiler::scope("batch");
    model().forward(&|| drop(outside.run(|| Other.forward())));
    drop(scope);
    let report = profiler::flush();

    assert_eq!(paths(&report), ["Model", "Model.layers.0", "Model.layers.1", "Other"]);
    assert_eq!(times(forward(&report, "Model")), (1, 11, 0));
    assert_eq!(times(forward(&report, "Other")), (2, 1000, 1000));
    assert_eq!(report.scope("batch").unwrap().pass.total_ns, 1011);
}

#[test]
fn a_stolen_closure_is_no_child_of_the_waiting_layer() {
    struct Mixture(Vec<Other>);

    #[profile_layer]
    impl Mixture {
        fn forward<'a>(&'a self, jobs: &Scope<'a>) {
            jobs.spawn(|_| drop(self.0[0].forward()));
        }
    }

    let _turn = begin();
    let mixture = Mixture(vec![Other]);
    on_one_pool_thread(|jobs| {
        mixture.forward(jobs);
        steal();
        mixture.forward(jobs);
        model().forward(&steal);
    });
    let report = profiler::flush();

    assert_eq!(paths(&report), ["Mixture", "Mixture.0.0", "Model", "Model.layers.0", "Model.layers.1"]);
    assert_eq!(times(forward(&report, "Mixture.0.0")), (2, 1000, 1000));
    assert_eq!(times(forward(&report, "Model")), (1, 11, 0));
}

#[test]
fn a_layer_that_a_helper_calls_stays_a_child() {
    struct Helped;

    #[profile_layer]
    impl Helped {
        fn forward(&self) {
            spend(100);
        }
    }

    let _turn = begin();
    on_one_pool_thread(|_| {
        Layer(1).forward(&|| Helped.forward());
        Helped.forward();
        Layer(1).forward(&|| Helped.forward());
    });
    // Off a pool nothing is stolen, although this one first ran as a root.
    drop(Other.forward());
    Layer(1).forward(&|| drop(Other.forward()));
    let report = profiler::flush();

    assert_eq!(paths(&report), ["Layer", "Layer.Helped", "Layer.Other", "Helped", "Other"]);
    assert_eq!(times(forward(&report, "Layer")), (3, 703, 3));
}
