//! Sorting, depth, top rows, filters and groups.

use profiler_model::profile::OpCategory::{Elementwise, Matmul};
use profiler_model::profile::Profile;
use profiler_report::{Group, Sort, View};

use crate::models::bert;
use crate::screen::*;
use crate::support::*;

/// Each figure has another leader among `a`, `b10` and `b2`.
fn net() -> Profile {
    let a = Spec { params: Some(900), ..layer("a", "A", 1_000, [op("relu", Elementwise, 500, &[], &[8])]) };
    let b10 = layer("b10", "B", 2_000, [op("matmul", Matmul, 4_000, &[], &[]), leaf("x", "X", 100)]);
    let b2 = Spec {
        flops: Some(7),
        ..layer("b2", "B", 3_000, [leaf("y", "Y", 5_000), op("relu", Elementwise, 200, &[], &[])])
    };
    profile(&layer("Net", "Net", 100, [a, b10, b2]))
}

#[test]
fn siblings_sort_by_each_figure() {
    for (sort, [first, second, third]) in [
        (Sort::Order, ["a", "b10", "b2"]),
        (Sort::Time, ["b2", "b10", "a"]),
        (Sort::Own, ["b10", "b2", "a"]),
        (Sort::SelfTime, ["b2", "b10", "a"]),
        (Sort::Flops, ["b2", "a", "b10"]),
        (Sort::Params, ["a", "b10", "b2"]),
        (Sort::Allocated, ["a", "b10", "b2"]),
        (Sort::Name, ["a", "b2", "b10"]),
    ] {
        let text = render(&net(), View::new().sort(sort).depth(2));
        let labels = ["Net", &format!("├ {first}:"), &format!("├ {second}:"), &format!("└ {third}:")];
        assert_rows(&text, "Layers", &labels);
    }
}

#[test]
fn operations_follow_the_sort() {
    assert_rows(&render(&net(), View::new()), "Operations", &["matmul", "relu"]);
    assert_rows(&render(&net(), View::new().sort(Sort::Calls)), "Operations", &["relu", "matmul"]);
}

#[test]
fn the_figure_that_sorts_is_shown_even_where_room_is_short() {
    let text = render(&bert(), View::new().sort(Sort::Peak).top(1).width(60));
    assert_eq!(cell(&text, "Top layers", "BertModel", "peak"), "197kB");
}

#[test]
fn depth_counts_what_it_leaves_out() {
    let text = render(&bert(), View::new().depth(2));
    assert_rows(
        &text,
        "Layers",
        &["BertModel", "├ embeddings: BertEmbeddings +4", "└ encoder: BertEncoder +132"],
    );
    assert_rows(&render(&bert(), View::new().depth(0)), "Layers", &["BertModel +138"]);
}

#[test]
fn top_lists_layers_by_own_time_and_as_many_operations() {
    let text = render(&net(), View::new().top(1));
    assert_rows(&text, "Top layers", &["Net.b10", "… 5 more layers."]);
    assert_eq!(cell(&text, "Top layers", "Net.b10", "own"), "60.0µs");
    assert_rows(&text, "Operations", &["matmul", "… 1 more operation with 7.00µs,"]);
    let text = render(&net(), View::new().top(2).sort(Sort::SelfTime).depth(2));
    assert_rows(&text, "Top layers", &["Net.b2", "Net.b10", "… 2 more layers."]);
}

#[test]
fn a_filter_keeps_what_is_below_its_matches_and_their_part_of_an_operation() {
    let text = render(&net(), View::new().filter("b2"));
    assert!(prose(&text).contains("`b2` keeps 2 layers with 82.0µs, 52% of the time"), "{text}");
    assert_rows(&text, "Layers", &["Net.b2: B", "├ y: Y", "├ relu [op]", "└ (rest)"]);
    assert_eq!(cell(&text, "Operations", "relu", "self"), "2.00µs");
    assert!(
        !text.contains("matmul") && prose(&text).contains("also called from outside the filter"),
        "{text}"
    );
}

#[test]
fn under_a_filter_an_operation_matters_by_its_share_of_what_is_kept() {
    let small = layer("small", "S", 0, [leaf("up", "U", 600), op("gelu", Elementwise, 400, &[], &[])]);
    let model = profile(&layer("Net", "Net", 0, [small, leaf("large", "L", 1_000_000)]));
    assert_rows(
        &render(&model, View::new().filter("small")),
        "Layers",
        &["Net.small:", "├ up:", "└ gelu [op]"],
    );
}

#[test]
fn a_table_that_continues_another_has_no_empty_rows() {
    let text = render(&bert(), View::new().full(true).width(90));
    let tables = text.split("\n\n").filter(|block| block.starts_with("inputs → outputs"));
    let rows: Vec<_> = tables.flat_map(str::lines).filter(|line| line.starts_with("  ")).collect();
    assert!(!rows.is_empty() && rows.iter().all(|row| row[2..].contains("  ")), "{text}");
}

#[test]
fn a_filter_takes_wildcards_and_whole_numbers() {
    let twins = (0..13)
        .map(|index| layer(&format!("layers.{index}"), "L", 9, [leaf("q", "Q", 9), leaf("k", "K", 9)]));
    let model = profile(&layer("Net", "Net", 1, twins));
    for (pattern, outcome) in [
        ("layers.1", "keeps 3 layers"),
        ("2.q", "keeps 1 layer "),
        ("layers.1*", "keeps 12 layers"),
        ("layers.*.q", "keeps 13 layers"),
        ("q*layers", "matches no layer"),
        ("", "keeps 40 layers"),
    ] {
        let text = render(&model, View::new().filter(pattern));
        assert!(text.contains(&format!("`{pattern}` {outcome}")), "{text}");
    }
}

#[test]
fn a_kind_inside_itself_counts_once() {
    let text = render(&bert(), View::new().group(Group::Kind));
    assert_rows(&text, "Kinds", &["Linear", "BertIntermediate"]);
    // Six blocks of four 384×384 layers and two 384×1,536 ones, on 32 tokens, ten times.
    let figures = ["layers", "calls", "params", "FLOPs"].map(|header| cell(&text, "Kinds", "Linear", header));
    assert_eq!(figures, ["36", "360", "10.6M", "6.79G"]);
}

#[test]
fn shapes_group_layers_across_the_model_and_split_operations() {
    let text = render(&bert(), View::new().group(Group::Shape));
    let square = |header| cell(&text, "Layers by shape", "Linear  2×16×384 → 2×16×384", header);
    assert_eq!(["layers", "calls", "FLOPs"].map(square), ["24", "240", "2.26G"]);
    assert_eq!(cell(&text, "Operations by shape", "contiguous  2×12×16×32", "calls"), "240");
    assert_eq!(cell(&text, "Operations by shape", "contiguous  2×16×384", "calls"), "60");
}

#[test]
fn choices_parse_from_their_names_and_list_them_otherwise() {
    for sort in Sort::ALL {
        assert_eq!(sort.to_string().to_uppercase().parse(), Ok(*sort));
    }
    let error = "size".parse::<Group>().unwrap_err();
    assert_eq!(error.to_string(), "\"size\" is not a grouping; choose from kind, shape");
}
