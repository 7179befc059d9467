//! Regions between two named points.

use crate::support::{MB, Worker, assert_prints, block, forward, scope, spend};
use profiler::{end_checkpoint, profile_layer, start_checkpoint};

#[profile_layer]
fn run(work: impl FnOnce()) {
    work();
}

crate::scenarios! {
    fn regions_overlap_each_other_and_layers_and_are_part_of_no_total() {
        start_checkpoint("load");
        spend(10);
        drop(block(9 * MB));
        run(|| {
            spend(1);
            start_checkpoint("serve");
            spend(2);
        });
        let _kept = block(MB);
        end_checkpoint("load").unwrap();
        drop(block(2 * MB));
        spend(100);
        end_checkpoint("serve").unwrap();
        let report = profiler::flush();
        let figures = ["load", "serve"].map(|name| scope(&report, name)).map(|pass| {
            (pass.total_ns, pass.self_ns, pass.allocated_bytes.unwrap(), pass.net_bytes.unwrap(), pass.peak_bytes.unwrap())
        });
        assert_eq!(figures, [(13, 0, 10_000_000, 1_000_000, 9_000_000), (102, 0, 3_000_000, 1_000_000, 3_000_000)]);
        let totals = &report.profile().totals;
        assert_eq!((totals.calls, totals.total_ns, forward(&report, "run").self_ns), (1, 3, 3));
        assert!(report.profile().scopes.iter().all(|scope| scope.checkpoint));
        assert_prints(&report, "serve ↔");
    }

    fn a_region_may_end_on_another_thread_and_after_a_flush() {
        let worker = Worker::new(|| (block(MB), end_checkpoint("request")));
        start_checkpoint("request");
        spend(5);
        start_checkpoint("request");
        spend(2);
        assert_eq!(profiler::flush().profile().scopes, []);
        let (_kept, ended) = worker.run();
        assert_eq!(ended, Ok(()));
        let report = profiler::flush();
        assert_eq!((scope(&report, "request").total_ns, scope(&report, "request").net_bytes), (7, Some(1_000_000)));
        end_checkpoint("request").unwrap();
        assert_eq!(scope(&profiler::flush(), "request").total_ns, 2);
    }

    fn ending_an_unknown_checkpoint_is_an_error_that_names_it() {
        start_checkpoint("once");
        assert_eq!(end_checkpoint("once"), Ok(()));
        for name in ["once", "never"] {
            assert!(end_checkpoint(name).unwrap_err().to_string().starts_with(&format!("no checkpoint named \"{name}\" is open")));
        }
        profiler::pause();
        start_checkpoint("paused");
        assert_eq!(end_checkpoint("paused"), Ok(()));
        assert!(profiler::flush().scope("paused").is_none());
    }

    fn a_scope_of_the_same_name_keeps_its_own_row() {
        start_checkpoint("data");
        spend(3);
        drop(profiler::scope("data"));
        end_checkpoint("data").unwrap();
        let report = profiler::flush();
        assert_eq!([scope(&report, "data").total_ns, scope(&report, "data (checkpoint)").total_ns], [0, 3]);
    }
}
