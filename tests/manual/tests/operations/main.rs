//! The table of operations against the frameworks' sources. A release that adds a public function on
//! tensors fails here, until that has a line in the table or in `exempt.rs`.

mod api;
mod exempt;
// A crate of macros can export nothing else. That crate formats these files, by its own edition.
#[rustfmt::skip]
#[allow(dead_code, unused_imports)]
#[path = "../../../../profiler-macros/src/body/op_table/mod.rs"]
mod op_table;

use api::Function;
use std::collections::BTreeSet;
use std::sync::LazyLock;

static API: LazyLock<Vec<Function>> =
    LazyLock::new(|| api::of(&["candle-core", "candle-nn", "burn-tensor", "burn-linalg", "ndarray"]));

fn is_in_table(function: &Function) -> bool {
    let Function { name, owner, arguments, .. } = function;
    if function.is_method {
        // The table knows a method by its name alone, so that of another type must say whose it is.
        let is_for =
            |op: op_table::Op| function.is_of_tensor || matches!(op.subject, op_table::Subject::OfType(_));
        op_table::method(name, *arguments).is_some_and(is_for)
    } else {
        [Some(&**owner), None].into_iter().any(|owner| op_table::function(owner, name, *arguments).is_some())
    }
}

/// A layer's call, which has a row of its own.
fn is_pass(function: &Function) -> bool {
    function.is_method && ["forward", "backward"].iter().any(|pass| function.name.starts_with(pass))
}

fn outside_the_table() -> BTreeSet<(&'static str, &'static str)> {
    let others = API.iter().filter(|function| !is_in_table(function) && !is_pass(function));
    others.map(|function| (function.package, &*function.name)).collect()
}

#[test]
fn every_function_on_tensors_is_in_the_table_or_exempt() {
    let missing = &outside_the_table() - &exempt::all();
    assert!(missing.is_empty(), "neither in the table nor exempt: {missing:?}");
}

#[test]
fn nothing_is_exempt_without_need() {
    let stale = &exempt::all() - &outside_the_table();
    assert!(stale.is_empty(), "in the table, or gone from the framework: {stale:?}");
}

#[test]
fn each_way_to_declare_a_function_is_found() {
    for wanted in [
        ("candle-core", "matmul"),
        ("candle-core", "broadcast_add"),
        ("candle-core", "dequantize"),
        ("candle-nn", "append"),
        ("candle-nn", "causal_decode_f32_interleaved"),
        ("burn-tensor", "einsum"),
        ("burn-tensor", "conv3d"),
        ("burn-linalg", "svd"),
        ("ndarray", "dot"),
        ("ndarray", "exp"),
    ] {
        assert!(API.iter().any(|function| (function.package, &*function.name) == wanted), "{wanted:?}");
    }
}
