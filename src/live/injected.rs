//! The report at the exit of a program that `layer-profiler run` has built.

use profiler_runtime::{Injection, warn};

/// Reports at exit whatever the program has not reported or flushed itself.
pub fn report_at_exit(injection: Injection) {
    injection.install(|injection| {
        super::report_the_rest();
        for package in injection.silent_packages() {
            warn(format_args!(
                "{package} recorded nothing: none of its annotated functions ran. Name the crate that holds \
                 the model with --crate, or name its functions with --function PATTERN."
            ));
        }
    });
}
