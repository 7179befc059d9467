use serde_json::Value;

use super::*;

fn draw(profile: &Profile) -> Option<Value> {
    Some(serde_json::from_str(&run_tool("dot", &["-Tjson"], &bytes(profile, Format::Dot))?).unwrap())
}

/// The lines of text that Graphviz draws for a node or an edge.
fn label(object: &Value) -> Vec<&str> {
    object["_ldraw_"].as_array().unwrap().iter().filter_map(|step| step["text"].as_str()).collect()
}

#[test]
fn graphviz_draws_the_call_graph() {
    let Some(graph) = draw(&small()) else { return };
    let nodes: Vec<_> = graph["objects"].as_array().unwrap().iter().map(label).collect();
    let expected = [
        ["Net", "31.0µs (49%)"],
        ["blocks.0: Block", "22.0µs (35%)"],
        ["matmul", "4.00µs (6.3%)"],
        ["load", "32.0µs (51%)"],
    ];
    assert_eq!(nodes, expected);
    let describe =
        |edge: &Value| format!("{} {} {} {}", edge["tail"], edge["head"], edge["style"], label(edge)[0]);
    let edges: Vec<_> = graph["edges"].as_array().unwrap().iter().map(describe).collect();
    let expected = [
        r#"0 1 "solid" 10 calls, 6.00µs"#,
        r#"0 1 "dashed" 1 call, 16.0µs"#,
        r#"1 2 "solid" 10 calls, 4.00µs"#,
    ];
    assert_eq!(edges, expected);
}

#[test]
fn graphviz_draws_every_layer_and_operation_of_a_real_model() {
    let Some(graph) = draw(&crate::models::bert()) else { return };
    assert_eq!(graph["objects"].as_array().unwrap().len(), 139 + 7);
}

#[test]
fn graphviz_draws_names_as_they_are() {
    let mut profile = hostile();
    profile.scopes.push(make!(Scope { name: "x".repeat(20_000) }));
    let Some(graph) = draw(&profile) else { return };
    let names: Vec<_> = graph["objects"].as_array().unwrap().iter().map(|node| label(node)[0]).collect();
    let mut expected: Vec<_> = HOSTILE_NAMES.repeat(3).into_iter().map(spelled_out).collect();
    expected.push("x".repeat(120) + "…");
    assert_eq!(names, expected);
}
