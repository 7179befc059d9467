//! The CPU time of rows, against the kernel's own clock for each thread.

use crate::support::{Worker, configure, forward};
use profiler::{profile_layer, profile_op};
use profiler_runtime::machine::thread_cpu_ns;

const BURN_NS: u64 = 50_000_000;

/// Uses CPU time, however long that takes on a busy machine.
fn burn() {
    let Some(start) = thread_cpu_ns() else { return };
    while thread_cpu_ns() < Some(start + BURN_NS) {}
}

#[profile_op]
fn kernel(worker: &Worker<()>) {
    worker.run();
}

#[profile_op]
fn sleep() {
    std::thread::sleep(std::time::Duration::from_nanos(BURN_NS));
}

#[profile_layer]
fn layer(worker: &Worker<()>) {
    burn();
    kernel(worker);
    sleep();
}

crate::scenarios! {
    fn a_row_has_the_cpu_time_of_all_threads_on_request() {
        let worker = Worker::new(burn);
        layer(&worker);
        assert_eq!(forward(&profiler::flush(), "layer").cpu_ns, None);

        configure(|config| config.cpu_time(true));
        profiler::on_call(|_| burn());
        (0..2).for_each(|_| layer(&worker));
        let report = profiler::flush();
        let rows = [forward(&report, "layer"), &report.op("kernel").unwrap().pass, &report.op("sleep").unwrap().pass];
        let burns = rows.map(|pass| pass.cpu_ns.map(|ns| (ns + BURN_NS / 2) / BURN_NS));
        assert_eq!(burns, [4, 2, 0].map(|burns| thread_cpu_ns().and(Some(burns))));
    }

    fn a_row_that_was_measured_only_in_part_has_none() {
        drop(profiler::scope("region"));
        configure(|config| config.cpu_time(true));
        drop(profiler::scope("region"));
        assert_eq!(profiler::flush().scope("region").unwrap().pass.cpu_ns, None);
    }
}
