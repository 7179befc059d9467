//! Sampled native functions in the report.

use profiler_model::profile::OpCategory::Matmul;
use profiler_model::profile::*;
use profiler_report::View;

use crate::screen::*;
use crate::support::*;

const MS: u64 = 1_000_000;

pub fn functions(list: &[(&str, u64)]) -> Vec<NativeFunction> {
    list.iter().map(|&(name, ms)| NativeFunction::new(name, ms * MS)).collect()
}

/// Two layers of 10 ms each, in which two threads were busy and each called `matmul` for 20 ms. The second
/// one's `matmul` waited for half of its time. `Net` has 3 ms and no sample.
pub fn sampled() -> Profile {
    let block = |name| layer(name, "Block", MS, [op("matmul", Matmul, 2 * MS, &[], &[])]);
    let mut profile = profile(&layer("Net", "Net", 3 * MS / 10, [block("blocks.0"), block("blocks.1")]));
    let own = [functions(&[("erff", 16), ("memcpy", 4)]), functions(&[("memcpy", 20)])];
    let called = [functions(&[("gemm::kernel", 30), ("memcpy", 10)]), functions(&[("gemm::kernel", 10)])];
    for (block, (own, called)) in own.into_iter().zip(called).enumerate() {
        profile.layers[1 + block].forward.as_mut().unwrap().functions = own;
        profile.ops[0].callers[block].functions = called;
    }
    profile.ops[0].pass.functions = functions(&[("gemm::kernel", 40), ("memcpy", 10)]);
    profile.totals.functions = functions(&[("gemm::kernel", 40), ("memcpy", 34), ("erff", 16)]);
    profile.cpu_samples = Some(make!(CpuSamples {
        count: 26,
        ambiguous: functions(&[("rayon::wait", 12)]),
        outside: functions(&[("tokenize", 2)]),
    }));
    profile
}

fn lines(profile: &Profile, view: View) -> Vec<String> {
    section(&render(profile, view), "Native functions").into_iter().skip(1).map(prose).collect()
}

#[test]
fn the_section_lists_all_rows_then_each_kind_then_what_is_in_no_row() {
    let expected = [
        "All rows 90.0ms",
        "gemm::kernel 40.0ms 44%",
        "memcpy 34.0ms 38%",
        "erff 16.0ms 18%",
        "matmul (56% of all) 50.0ms",
        "gemm::kernel 40.0ms 80%",
        "memcpy 10.0ms 20%",
        "Block (44% of all) 40.0ms",
        "memcpy 24.0ms 60%",
        "erff 16.0ms 40%",
        "Ambiguous 12.0ms",
        "rayon::wait 12.0ms 100%",
    ];
    assert_eq!(lines(&sampled(), View::new()), expected);
    let full = lines(&sampled(), View::new().full(true));
    assert_eq!(full[expected.len()..], ["Outside every row 2.00ms", "tokenize 2.00ms 100%"]);
    assert!(render(&sampled(), View::new()).contains("from 26 samples"));
}

#[test]
fn a_filter_keeps_the_samples_of_its_layers_and_of_their_calls() {
    let narrowed = lines(&sampled(), View::new().filter("blocks.1"));
    assert_eq!(narrowed[..3], ["All rows 30.0ms", "memcpy 20.0ms 67%", "gemm::kernel 10.0ms 33%"]);
    assert!(!narrowed.concat().contains("Ambiguous"));
}

#[test]
fn the_section_is_left_out_without_sampling_and_says_when_a_run_was_too_short() {
    let mut profile = profile(&leaf("Net", "Net", 100));
    assert!(!render(&profile, View::new().full(true)).contains("Native functions"));
    profile.cpu_samples = Some(CpuSamples::default());
    assert!(render(&profile, View::new()).contains("No sample fell in a row"));
}
