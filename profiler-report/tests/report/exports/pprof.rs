use super::*;

/// Each function's own and cumulative value, as `go tool pprof -top` prints them.
fn top(profile: &Profile, options: &[&str]) -> Option<Vec<(String, u64, u64)>> {
    let arguments =
        [&["tool", "pprof", "-top", "-nodefraction=0", "-nodecount=9999"], options, &["FILE"]].concat();
    let table = run_tool("go", &arguments, &bytes(profile, Format::Pprof))?;
    let row = |line: &str| {
        let words: Vec<_> = line.split_whitespace().collect();
        let value = |word: &str| word.trim_end_matches(char::is_alphabetic).parse().unwrap();
        let name = line.splitn(4, '%').last().unwrap().strip_prefix("  ").unwrap();
        (name.into(), value(words[0]), value(words[3]))
    };
    Some(table.lines().skip_while(|line| !line.contains("flat%")).skip(1).map(row).collect())
}

#[test]
fn pprof_opens_on_time_with_self_and_total_for_each_row() {
    let Some(rows) = top(&small(), &["-unit=ns"]) else { return };
    let expected = [
        ("load [scope]", 32_000, 32_000),
        ("Net.blocks.0 [backward]", 16_000, 16_000),
        ("Net [backward]", 8_000, 24_000),
        ("matmul [op]", 4_000, 4_000),
        ("Net.blocks.0", 2_000, 6_000),
        ("Net", 1_000, 7_000),
    ];
    assert_eq!(rows, expected.map(|(name, own, total)| (name.to_owned(), own, total)));
}

#[test]
fn pprof_sums_each_layer_of_a_real_model_back_to_its_figures() {
    type Figure = fn(&Pass) -> Option<u64>;
    let figures: [([&str; 2], Figure); 3] = [
        (["-sample_index=time", "-unit=ns"], |pass| Some(pass.total_ns)),
        (["-sample_index=alloc_space", "-unit=B"], |pass| pass.allocated_bytes),
        (["-sample_index=flops", "-unit=count"], |pass| Some(pass.flops? as u64)),
    ];
    let profile = crate::models::bert();
    for (options, figure) in figures {
        let Some(rows) = top(&profile, &options) else { return };
        for layer in &profile.layers {
            let total = rows.iter().find(|(name, ..)| *name == layer.path).map_or(0, |&(.., total)| total);
            assert_eq!(
                total,
                figure(layer.forward.as_ref().unwrap()).unwrap_or(0),
                "{} {options:?}",
                layer.path
            );
        }
    }
}

#[test]
fn pprof_shows_names_as_they_are() {
    let Some(rows) = top(&hostile(), &["-unit=ns"]) else { return };
    for name in HOSTILE_NAMES {
        assert!(rows.contains(&(spelled_out(name), 1_000, 3_000)), "{name:?} in {rows:?}");
    }
}

#[test]
fn a_figure_that_was_not_measured_has_no_sample_type() {
    let profile =
        make!(Profile { layers: vec![make!(Layer { path: "Net".into(), forward: Some(timed(5)) })] });
    let Some(raw) = run_tool("go", &["tool", "pprof", "-raw", "FILE"], &bytes(&profile, Format::Pprof))
    else {
        return;
    };
    assert!(raw.contains("\ncalls/count time/nanoseconds"), "{raw}");
}

#[test]
fn a_sampled_run_opens_on_cpu_time_with_its_functions_below_the_rows() {
    let profile = crate::native::sampled();
    let Some(rows) = top(&profile, &["-unit=ms"]) else { return };
    let expected = [
        ("gemm::kernel", 40, 40),
        ("memcpy", 34, 34),
        ("erff", 16, 16),
        ("rayon::wait", 12, 12),
        ("tokenize", 2, 2),
        ("(ambiguous)", 0, 12),
        ("(outside every row)", 0, 2),
        ("Net", 0, 90),
        ("Net.blocks.0", 0, 60),
        ("Net.blocks.1", 0, 30),
        ("matmul [op]", 0, 50),
    ];
    assert_eq!(rows, expected.map(|(name, own, total)| (name.to_owned(), own, total)));
    let times = top(&profile, &["-unit=ms", "-sample_index=time"]).unwrap();
    assert!(times.contains(&("Net".into(), 3, 63)) && times.contains(&("matmul [op]".into(), 40, 40)));
}
