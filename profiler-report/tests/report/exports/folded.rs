use super::*;

#[test]
fn each_stack_has_its_self_time() {
    let expected = "\
Net 1000
Net [backward] 8000
Net;blocks.0 2000
Net [backward];blocks.0 [backward] 16000
Net;blocks.0;matmul [op] 4000
load [scope] 32000
";
    assert_eq!(text(&small(), Format::Folded), expected);
}

#[test]
fn a_forward_function_can_hold_backward_passes() {
    let mut profile = small();
    profile.layers[0].backward = None;
    assert!(text(&profile, Format::Folded).contains("\nNet;blocks.0 [backward] 16000\n"));
}

#[test]
fn the_stacks_add_up_to_the_whole_time() {
    let profile = crate::models::bert();
    let time = |line: &str| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap();
    assert_eq!(text(&profile, Format::Folded).lines().map(time).sum::<u64>(), profile.totals.total_ns);
}

#[test]
fn names_add_no_frame_line_count_or_comment() {
    let folded = text(&hostile(), Format::Folded);
    assert_eq!(folded.lines().count(), 3 * HOSTILE_NAMES.len());
    for line in folded.lines() {
        let (stack, time) = line.rsplit_once(' ').unwrap();
        assert_eq!(stack.split(';').count(), if time == "2000" { 2 } else { 1 }, "{line}");
        assert!(
            !line.starts_with('#') && stack.rsplit(' ').next().unwrap().parse::<f64>().is_err(),
            "{line}"
        );
    }
}

#[test]
fn native_functions_share_their_rows_self_time() {
    let expected = "\
Net 3000000
Net;blocks.0;erff [native] 8000000
Net;blocks.0;memcpy [native] 2000000
Net;blocks.1;memcpy [native] 10000000
Net;blocks.0;matmul [op];gemm::kernel [native] 15000000
Net;blocks.0;matmul [op];memcpy [native] 5000000
Net;blocks.1;matmul [op] 10000000
Net;blocks.1;matmul [op];gemm::kernel [native] 10000000
";
    assert_eq!(text(&crate::native::sampled(), Format::Folded), expected);
}
