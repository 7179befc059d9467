//! Each version of a framework gets its adapter, under `run` and by its feature.

use std::fs;

use serde_json::{Value, json};

use super::sandbox::{LIBRARY, Sandbox, files_in};

/// Each as a module's name and a requirement.
const CANDLES: [(&str, &str); 4] = [("v08", "0.8"), ("v09", "0.9"), ("v010", "0.10"), ("v011", "0.11")];

/// The layers have 72, 8, 576 and 16 parameters, and do 384 and 3,072 FLOPs.
const CANDLE_MODEL: &str = "
use candle_core::{DType, Device, Module, Result, Tensor};
use candle_nn::{GroupNorm, LSTM, Linear, RNN, RmsNorm, VarBuilder};
struct NAME { fc: Linear, rms: RmsNorm, lstm: LSTM, norm: GroupNorm }
impl NAME {
    ATTRIBUTE
    fn forward(&self, x: &Tensor) -> Result<Tensor> {
        let states = self.lstm.seq(&self.rms.forward(&self.fc.forward(x)?)?)?;
        self.norm.forward(&self.lstm.states_to_tensor(&states)?.t()?)
    }
}
pub fn main() {
    let weights = || VarBuilder::zeros(DType::F32, &Device::Cpu);
    let model = NAME {
        fc: candle_nn::linear(8, 8, weights()).unwrap(),
        rms: candle_nn::rms_norm(8, 1e-5, weights()).unwrap(),
        lstm: candle_nn::lstm(8, 8, Default::default(), weights()).unwrap(),
        norm: candle_nn::group_norm(2, 8, 1e-5, weights()).unwrap(),
    };
    model.forward(&Tensor::ones((1, 3, 8), DType::F32, &Device::Cpu).unwrap()).unwrap();
}";

fn candle_model(name: &str, attribute: &str) -> String {
    CANDLE_MODEL.replace("NAME", name).replace("ATTRIBUTE", attribute)
}

#[track_caller]
fn row(sandbox: &Sandbox, path: &str) -> Value {
    let profile = sandbox.profile();
    profile["layers"].as_array().unwrap().iter().find(|row| row["path"] == path).expect(path).clone()
}

#[track_caller]
fn assert_candle_model(sandbox: &Sandbox, name: &str, sees_private_weights: bool) {
    let params = ["fc", "rms", "lstm", "norm"]
        .map(|field| row(sandbox, &format!("{name}.{field}"))["params"].as_u64());
    let private = |count| sees_private_weights.then_some(count);
    assert_eq!(params, [Some(72), Some(8), private(576), private(16)], "{name}");
    let forward = &row(sandbox, name)["forward"];
    assert_eq!((&forward["flops"], &forward["output_shapes"]), (&json!(3456), &json!([[1, 8, 3]])), "{name}");
}

#[test]
#[ignore = "builds four versions of candle"]
fn every_candle_is_counted_under_run_and_by_its_feature() {
    let sandbox = Sandbox::new("candles");
    let write = |library: &str, attribute: &str, ending: &str| {
        let (mut dependencies, mut modules, mut calls) = (library.to_owned(), String::new(), String::new());
        for (name, version) in CANDLES {
            for part in ["core", "nn"] {
                dependencies +=
                    &format!("\n{part}_{name} = {{ package = 'candle-{part}', version = '{version}' }}");
            }
            let model =
                candle_model(&name.to_uppercase(), attribute).replace("candle_core", &format!("core_{name}"));
            modules += &format!("mod {name} {{ {} }}\n", model.replace("candle_nn", &format!("nn_{name}")));
            calls += &format!("{name}::main();");
        }
        sandbox
            .app(&dependencies, &format!("{modules}fn main() {{ {calls} {ending} }}"))
            .with_known_versions();
    };
    write("", "", "");
    sandbox.run("", 0).says("Adapting candle-nn v0.8.").omits("building again");
    CANDLES.iter().for_each(|(name, _)| assert_candle_model(&sandbox, &name.to_uppercase(), true));

    let with_features = |features: &str| {
        let library =
            format!("layer-profiler = {{ path = '{LIBRARY}', features = ['enabled', {features}] }}");
        write(&library, "#[profiler::profile_layer]", "profiler::report();");
        fs::remove_dir_all(sandbox.path("app/profiles")).unwrap();
        sandbox.tool("cargo", "run");
    };
    with_features("'candle-08', 'candle-09', 'candle-010', 'candle'");
    CANDLES.iter().for_each(|(name, _)| assert_candle_model(&sandbox, &name.to_uppercase(), false));

    with_features("'candle-010'");
    assert_candle_model(&sandbox, "V010", false);
    let notes = sandbox.profile()["notes"].to_string();
    assert!(
        notes.contains(r#"\"candle\" for 0.11, \"candle-09\" for 0.9, \"candle-08\" for 0.8"#),
        "{notes}"
    );
}

#[test]
#[ignore = "builds candle"]
fn a_fork_that_refuses_the_patches_keeps_the_adapter() {
    let sandbox = Sandbox::new("candle-fork");
    let dependencies = "candle-core = '0.11'\ncandle-nn = '0.11'";
    sandbox.app(dependencies, &candle_model("Model", "")).with_known_versions();
    let original = sandbox.folder_of("candle-nn");
    for (file, (content, _)) in files_in(&original) {
        let name = file.strip_prefix(&original).unwrap().to_str().unwrap();
        let text = String::from_utf8_lossy(&content).into_owned();
        let text = if name == "src/rnn.rs" { text.replace("w_ih", "input") } else { text };
        sandbox.write(&format!("fork/{name}"), &text);
    }
    let forked = format!("{dependencies}\n[patch.crates-io]\ncandle-nn.path = '../fork'");
    sandbox.app(&forked, &candle_model("Model", ""));
    sandbox.run("", 0).says("does not compile with the profiler's patches");
    assert_candle_model(&sandbox, "Model", false);
}

#[test]
fn a_fork_that_refuses_the_adapter_keeps_its_times() {
    let sandbox = Sandbox::new("unfit-fork");
    let main =
        "fn forward(x: &candle_core::Tensor) { x.matmul(x); } fn main() { forward(&candle_core::Tensor); }";
    sandbox
        .package("fork", "their-candle", "version = '0.9.0-alpha.1'\n[lib]\nname = 'candle_core'")
        .write("fork/src/lib.rs", "pub struct Tensor; impl Tensor { pub fn matmul(&self, _: &Self) {} }")
        .app("their-candle.path = '../fork'", main);
    let warning = "the adapter does not compile against this their-candle 0.9.0-alpha.1";
    sandbox.run("", 0).says("building again").says(warning);
    assert_eq!(row(&sandbox, "forward")["forward"]["calls"], 1);
    assert!(sandbox.profile()["notes"].to_string().contains("that the adapter does not fit"));
    sandbox.run("", 0).omits("Compiling").says(warning);
}

#[test]
fn both_ndarrays_are_counted() {
    let sandbox = Sandbox::new("ndarrays");
    let main = "fn forward_old(x: &old::Array2<f32>) -> old::Array2<f32> { x.dot(&x.t()) }
        fn forward_new(x: &new::ArrayRef2<f32>) -> new::Array2<f32> { x.dot(&x.t()) }
        fn main() { forward_old(&old::Array2::zeros((2, 3))); forward_new(&new::Array2::zeros((4, 3))); }";
    let dependencies =
        "old = { package = 'ndarray', version = '0.16' }\nnew = { package = 'ndarray', version = '0.17' }";
    sandbox.app(dependencies, main).with_known_versions().run("", 0).omits("building again");
    let flops = ["forward_old", "forward_new"].map(|name| row(&sandbox, name)["forward"]["flops"].as_u64());
    assert_eq!(flops, [Some(2 * 2 * 3 * 2), Some(2 * 4 * 3 * 4)]);
}

#[test]
#[ignore = "builds burn"]
fn a_burn_module_lists_its_parameters_beside_another_framework() {
    let sandbox = Sandbox::new("burn");
    let main = "use burn_core as burn;
        use burn::module::{Module, Param};
        use burn::tensor::{Device, Tensor};
        #[derive(Module, Debug)]
        struct Net { fc: burn_nn::Linear, gain: Param<Tensor<2>> }
        impl Net { fn forward(&self, x: Tensor<2>) -> Tensor<2> { self.fc.forward(x) * self.gain.val() } }
        fn forward_array(x: &ndarray::Array2<f32>) -> ndarray::Array2<f32> { x.dot(x) }
        fn main() {
            let device = Device::flex();
            let gain = Param::from_tensor(Tensor::ones([1, 3], &device));
            Net { fc: burn_nn::LinearConfig::new(5, 3).init(&device), gain }.forward(Tensor::ones([2, 5], &device));
            forward_array(&ndarray::Array2::zeros((2, 2)));
        }";
    let dependencies =
        "burn-core = { version = '0.22', default-features = false, features = ['std', 'flex'] }
        burn-nn = { version = '0.22', default-features = false, features = ['std'] }
        ndarray = '0.16'";
    let versions = fs::read_to_string(format!("{LIBRARY}/examples/burn-cnn/Cargo.lock")).unwrap();
    sandbox.app(dependencies, main).write("app/Cargo.lock", &versions).run("", 0).omits("does not compile");
    let totals = &sandbox.profile()["totals"];
    assert_eq!((&totals["params"], &totals["flops"]), (&json!(18 + 3), &json!(60 + 16)));
    sandbox.run("", 0).omits("Compiling");
}
