//! Annotates candle-transformers' qwen2 as `layer-profiler run` would. The whole crate takes long to optimise.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The functions that do tensor work.
const ANNOTATED: &[&str] = &["forward", "apply_rotary_emb_qkv", "prepare_causal_attention_mask", "repeat_kv"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let source = transformers().join("src");
    let read = |file: &str| fs::read_to_string(source.join(file)).expect("a file of candle-transformers");
    let mut wrappers = read("models/with_tracing.rs");
    // It needs the rest of the crate.
    let quantized = wrappers.find("// QMatMul").expect("QMatMul");
    let after = wrappers.find("#[derive(Clone, Debug)]\npub struct LayerNorm").expect("LayerNorm");
    wrappers.replace_range(quantized..after, "");
    let modules =
        [("qwen2", read("models/qwen2.rs")), ("with_tracing", wrappers), ("utils", read("utils.rs"))];
    let code: String =
        modules.iter().map(|(name, code)| format!("pub mod {name} {{\n{}}}\n", annotated(code))).collect();
    let code = code.replace("crate::models::", "super::").replace("crate::utils", "super::utils");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("OUT_DIR")).join("transformers.rs");
    fs::write(out, code.replace(", serde::Deserialize", "")).expect("a file in OUT_DIR");
}

fn transformers() -> PathBuf {
    let cargo = env::var_os("CARGO").expect("CARGO");
    let metadata =
        Command::new(cargo).args(["metadata", "--format-version=1"]).output().expect("cargo metadata");
    let is_manifest = |word: &&str| word.contains("candle-transformers-") && word.ends_with("Cargo.toml");
    let text = String::from_utf8_lossy(&metadata.stdout);
    let manifest = text.split('"').find(is_manifest).expect("candle-transformers among the packages");
    Path::new(manifest).with_file_name("")
}

fn annotated(code: &str) -> String {
    let line = |line: &str| {
        let is_chosen = ANNOTATED.iter().any(|name| line.contains(&format!("fn {name}(")));
        format!("{}{line}\n", if is_chosen { "#[profiler::profile_layer] " } else { "" })
    };
    code.lines().map(line).collect()
}
