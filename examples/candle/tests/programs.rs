//! The programs, run as a user runs them.

use std::fs;
use std::process::Command;

const MINILM: &str = env!("CARGO_BIN_EXE_minilm");
const RESNET18: &str = env!("CARGO_BIN_EXE_resnet18");
const DISTILGPT2: &str = env!("CARGO_BIN_EXE_distilgpt2");
const MLP: &str = env!("CARGO_BIN_EXE_mlp");

struct Outcome {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

fn run(program: &str, arguments: &[&str]) -> Outcome {
    let output = Command::new(program).args(arguments).env("PROFILER_DIR", "off").output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

#[test]
fn minilm_ranks_by_meaning_whatever_the_padding() {
    let (query, paraphrase) = ("A cat sleeps.", "The kitten naps.");
    let longer = "A bank raised its interest rates again on Tuesday.";
    let pair = run(MINILM, &["--runs=1", query, paraphrase]);
    let padded = run(MINILM, &["--runs=1", query, longer, paraphrase]);

    assert_eq!((pair.code, padded.code), (Some(0), Some(0)), "{}{}", pair.stderr, padded.stderr);
    assert!(pair.stdout.trim_end().ends_with(paraphrase), "{}", pair.stdout);
    assert!(padded.stdout.starts_with(&pair.stdout), "{}{}", pair.stdout, padded.stdout);
    assert!(padded.stdout.trim_end().ends_with(longer), "{}", padded.stdout);
    assert_eq!(pair.stderr.contains("BertModel"), cfg!(feature = "profile"), "{}", pair.stderr);
}

#[test]
fn a_folder_without_the_weights_is_explained() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("model.safetensors");
    let assert_fails_with = |cause: String| {
        for program in [MINILM, RESNET18, DISTILGPT2] {
            let outcome = run(program, &["--weights", folder.path().to_str().unwrap()]);
            assert_eq!(outcome.code, Some(1));
            assert!(outcome.stderr.contains(&cause), "{}", outcome.stderr);
        }
    };
    assert_fails_with(format!("cannot read {}", file.display()));
    fs::write(&file, "text").unwrap();
    assert_fails_with(format!("{} is not a safetensors file", file.display()));
    let no_tensors = b"\x02\0\0\0\0\0\0\0{}";
    fs::write(&file, no_tensors).unwrap();
    assert_fails_with(format!("{} does not hold this model's weights", file.display()));
}

#[test]
fn a_mistake_on_the_command_line_shows_the_usage() {
    for arguments in [&["--runs", "0"][..], &["--weights"], &["--unknown"], &["one value"]] {
        for program in [MINILM, RESNET18, MLP] {
            let outcome = run(program, arguments);
            assert_eq!(outcome.code, Some(2), "{arguments:?}");
            assert!(outcome.stderr.contains("Usage: "), "{}", outcome.stderr);
        }
    }
}
