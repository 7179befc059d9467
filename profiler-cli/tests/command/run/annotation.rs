//! Which functions are recorded, and under what names.

use serde_json::json;

use super::sandbox::{MODEL, MODEL_ROWS, Sandbox};

/// As much of candle-nn as a model of closures needs.
const CANDLE_NN: &str = "
pub trait Module { fn forward(&self, x: &Tensor) -> Tensor; }
#[derive(Clone)]
pub struct Tensor(pub f32);
impl Tensor { pub fn apply(&self, layer: &impl Module) -> Tensor { layer.forward(self) } }
pub struct Linear(pub f32);
impl Module for Linear { fn forward(&self, x: &Tensor) -> Tensor { Tensor(x.0 * self.0) } }
pub mod func {
    use super::{Module, Tensor};
    pub struct Func(Box<dyn Fn(&Tensor) -> Tensor>);
    impl Func { pub fn new(body: impl Fn(&Tensor) -> Tensor + 'static) -> Self { Self(Box::new(body)) } }
    impl Module for Func { fn forward(&self, x: &Tensor) -> Tensor { self.0(x) } }
}";

const CLOSURES: &str = r#"use candle_nn::{Linear, Module, Tensor, func::Func};
fn block(weight: f32) -> Func {
    let conv = Linear(weight);
    Func::new(move |x| x.apply(&conv))
}
fn net() -> Func {
    let (blocks, head) = (vec![block(2.0), block(3.0)], Linear(5.0));
    Func::new(move |x| {
        let mut x = x.clone();
        for block in blocks.iter() { x = x.apply(block); }
        if x.0 < 0.0 { return x; }
        x.apply(&head)
    })
}
struct Decoder { first: Linear, second: Linear }
impl Decoder {
    fn new(x: &Tensor) -> Self { Self { first: Linear(x.0.abs()), second: Linear(1.0) } }
    fn generate(&self) -> f32 { masked(&Tensor(self.project(self.first.forward(&Tensor(1.0)).0).unwrap())).0 }
    fn project(&self, x: f32) -> Result<f32, &'static str> { Ok(Tensor(x).apply(&self.second).0) }
}
fn masked(x: &Tensor) -> Tensor { softmax(x) }
fn softmax(x: &Tensor) -> Tensor { x.clone() }
fn main() { println!("{}", Decoder::new(&net().forward(&Tensor(1.0))).generate()); }"#;

#[test]
fn closures_and_helpers_are_recorded_but_not_constructors() {
    let sandbox = Sandbox::new("closures");
    sandbox
        .package("nn", "candle-nn", "")
        .write("nn/src/lib.rs", CANDLE_NN)
        .app("candle-nn.path = '../nn'", CLOSURES);
    assert_eq!(sandbox.run("", 0).omits("building again").stdout, "30\n");
    let closures =
        ["net", "net.blocks.0", "net.blocks.0.conv", "net.blocks.1", "net.blocks.1.conv", "net.head"];
    let helpers = ["Decoder", "Decoder.first", "Decoder.second", "Decoder.masked"];
    assert_eq!(sandbox.rows(), [&closures[..], &helpers].concat());
    let block = &sandbox.profile()["layers"][1];
    assert_eq!((&block["kind"], &block["forward"]["calls"]), (&json!("block"), &json!(1)));
    assert_eq!(block["source"], json!({ "file": "src/main.rs", "line": 4 }));
}

#[test]
fn patterns_add_and_skip_functions_in_modules_of_every_layout() {
    let sandbox = Sandbox::new("patterns");
    let main = "\u{feff}#!/usr/bin/env cargo\n\
        mod a; #[path = \"elsewhere/b.rs\"] mod b; mod inline { pub mod c; }\n\
        macro_rules! items { ($($item:item)*) => { $($item)* } } items! { mod d; }\n\
        /// é fn forward() {}\npub(crate) fn forward_main() {} const fn forward_const() {}\n\
        fn main() { forward_main(); forward_const(); a::deep::forward_a(); b::forward_b(); inline::c::forward_c();\n\
        d::forward_d(); d::tokenize(); }";
    sandbox
        .app("", main)
        .write("app/src/a.rs", "pub mod deep;")
        .write("app/src/a/deep/mod.rs", "pub fn forward_a() {}")
        .write("app/src/elsewhere/b.rs", "pub fn forward_b() {}")
        .write("app/src/inline/c.rs", "pub fn forward_c() {}")
        .write("app/src/d.rs", "pub fn forward_d() {} pub fn tokenize() {} pub fn forward_unused() {}");
    sandbox.run("--function d::token*", 0);
    assert_eq!(
        sandbox.rows(),
        ["forward_main", "forward_a", "forward_b", "forward_c", "forward_d", "tokenize"]
    );
    assert_eq!(sandbox.profile()["never_ran"].as_array().map_or(0, Vec::len), 0);
    sandbox.run("--skip patterns::a::* --skip *_[bc]", 0);
    assert_eq!(sandbox.rows(), ["forward_main", "forward_d"]);
}

#[test]
fn a_function_that_refuses_the_attribute_is_left_out_by_name() {
    let sandbox = Sandbox::new("refuses");
    // The target folder remembers an earlier run of this test, unless the function is new.
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_micros();
    let main = format!(
        "{MODEL}fn forward_odd() {{ const __PROFILER_SITE: u64 = {now}; }}\n\
        fn main() {{ forward_odd(); Net::new().forward(&[1.0]); }}"
    );
    let warning = "refuses::forward_odd (";
    sandbox.app("", &main).run("", 0).says("building again").says(warning);
    assert_eq!(sandbox.rows(), MODEL_ROWS);
    sandbox.run("", 0).omits("Compiling").says(warning);
}
