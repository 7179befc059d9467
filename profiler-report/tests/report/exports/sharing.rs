//! What is meant for sharing does not say who ran it or where.

use serde_json::{Map, Value, json};

use super::*;

const HOST: &str = "gpu-box7.lab.example";
const JOB: &str = "8675309";
const UUID: &str = "GPU-5c1f0a9e-77d2-4b3a-9e61-0d4c8b2f6a13";
/// None of these may be left. They have nothing that a format would escape.
const MARKERS: [&str; 6] = ["box7", JOB, "5c1f0a9e", "zelda", "skunkworks", "Private Things"];
const HOMES: [&str; 5] =
    ["/home/zelda", "/Users/zelda", r"C:\Users\zelda", r"\\?\D:\Users\zelda", "/mnt/nfs/home2/zelda"];

/// A value of the schema with every field filled. `text` gives each text, by the name of its field.
fn filled(root: &Value, schema: &Value, field: &str, text: &dyn Fn(&str) -> String) -> Value {
    let inner = |schema| filled(root, schema, field, text);
    if let Some(reference) = schema["$ref"].as_str() {
        return inner(root.pointer(&reference[1..]).unwrap());
    }
    if let Some(first) = schema["anyOf"].get(0).or(schema["oneOf"].get(0)) {
        return inner(first);
    }
    if let Some(name) = schema.get("const").or(schema["enum"].get(0)) {
        return name.clone();
    }
    match schema["type"].get(0).unwrap_or(&schema["type"]).as_str().unwrap() {
        "object" => {
            let fields = schema["properties"].as_object().unwrap().iter();
            Map::from_iter(fields.map(|(name, of)| (name.clone(), filled(root, of, name, text)))).into()
        }
        "array" => match schema["prefixItems"].as_array() {
            Some(items) => items.iter().map(inner).collect(),
            None => json!([inner(&schema["items"])]),
        },
        "string" => text(field).into(),
        "boolean" => false.into(),
        _ if matches!(field, "subject" | "thread") => 0.into(),
        _ => 1.into(),
    }
}

fn planted(home: &str) -> Profile {
    let schema = schemars::schema_for!(Profile).to_value();
    let folder = format!("{home}/Private Things/skunkworks");
    let text = |field: &str| match field {
        "host" => HOST.into(),
        "job" => JOB.into(),
        "uuid" => UUID.into(),
        "file" => format!("{folder}/models/src/lib.rs"),
        _ => format!("kept: zelda, {HOST}, gpu-box7, job{JOB}, {UUID}, --in={folder}/weights.bin"),
    };
    let mut profile: Profile = serde_json::from_value(filled(&schema, &schema, "", &text)).unwrap();
    profile.notes[0].kind = NoteKind::Other;
    let merged = profile.merged.as_mut().unwrap();
    merged.members.push(make!(Member { name: text("name") }));
    profile
}

fn readable(profile: &Profile, format: Format) -> String {
    let output = bytes(profile, format);
    #[cfg(feature = "pprof")]
    if format == Format::Pprof {
        let mut plain = Vec::new();
        std::io::copy(&mut flate2::read::GzDecoder::new(&output[..]), &mut plain).unwrap();
        return String::from_utf8_lossy(&plain).into();
    }
    String::from_utf8_lossy(&output).into()
}

fn assert_clean(what: &str, output: &str) {
    assert!(output.contains("kept"), "{what} lost the rest of the text");
    for marker in MARKERS {
        let context = output.find(marker).map(|at| output[at..].chars().take(120).collect::<String>());
        assert_eq!(context, None, "in {what}");
    }
}

#[test]
fn no_text_of_a_profile_leaks_into_an_export() {
    for profile in HOMES.map(planted) {
        for format in formats().chain([Format::Trace]) {
            let output = readable(&profile, format);
            match format {
                Format::Json | Format::MessagePack => {
                    assert!(MARKERS.iter().all(|marker| output.contains(marker)))
                }
                _ => assert_clean(format.name(), &output),
            }
        }
    }
}

#[test]
fn of_a_saved_run_only_the_profile_is_whole() {
    let dir = tempfile::tempdir().unwrap();
    let run = Report::new(planted(HOMES[0])).save(dir.path()).unwrap();
    let read = |file| std::fs::read_to_string(run.join(file)).unwrap();
    assert_clean("the page", &read("report.html"));
    assert_clean("the trace", &read("trace.json"));
    assert_eq!(serde_json::from_str::<Profile>(&read("profile.json")).unwrap(), planted(HOMES[0]));
}

#[cfg(feature = "runs")]
#[test]
fn a_comparison_for_sharing_names_neither_machine() {
    use profiler_report::{View, runs};

    let mut other = planted(HOMES[2]);
    other.run.host = Some("laptop-of-link".into());
    let (base, new) = (Report::new(planted(HOMES[0])), Report::new(other));
    let diff = runs::diff(&base, &new);
    let outcome = runs::Check::new().run(&[base], &[new]);
    for output in [diff.to_html(), diff.to_markdown(&View::new()), outcome.to_markdown()] {
        assert_clean("a comparison", &output);
        assert!(output.contains("The machines differ") && !output.contains("laptop-of-link"), "{output}");
    }
    assert!(diff.to_string().contains("laptop-of-link"));
}

#[test]
fn a_source_starts_at_its_package() {
    const LLAMA: &str = "candle-transformers-0.11.1/src/models/llama.rs";
    let registry = format!(".cargo/registry/src/index.example-1949cf8c6b5b557f/{LLAMA}");
    let checkout = "/home/zelda/.cargo/git/checkouts/candle-0c2b4fa9e5801351/6f7584e";
    let copies = "target/layer-profiler/app-0a1b2c3d/tree";
    let cases = [
        (format!("/home/zelda/{registry}"), LLAMA),
        (format!(r"C:\Users\Zelda Smith\{}", registry.replace('/', r"\")), LLAMA),
        (format!("/usr/local/{}", &registry[1..]), LLAMA),
        (format!("/Users/zelda/app/{copies}/Users/zelda/{registry}"), LLAMA),
        (format!("/home/zelda/app/vendor/{LLAMA}"), LLAMA),
        (format!("vendor/{LLAMA}"), LLAMA),
        (format!("{checkout}/candle-nn/src/linear.rs"), "candle-nn/src/linear.rs"),
        (format!("{checkout}/src/lib.rs"), "candle-6f7584e/src/lib.rs"),
        (format!("{copies}/home/zelda/work/layers/src/lib.rs"), "layers/src/lib.rs"),
        ("/home/zelda/src/work/layers/examples/a.rs".into(), "layers/examples/a.rs"),
        ("../../work/layers/src/tests/a.rs".into(), "layers/src/tests/a.rs"),
        ("/home/zelda/src/work/model.rs".into(), "model.rs"),
        ("/home/zelda/a/src/b/target/release/build/b-12ab/out/made.rs".into(), "made.rs"),
        ("crates/net/src/home/users.rs".into(), "crates/net/src/home/users.rs"),
    ];
    for (file, expected) in cases {
        let mut profile = small();
        profile.layers[0].source = Some(make!(Source { file: file, line: 71 }));
        let csv = text(&profile, Format::Csv);
        assert!(csv.contains(&format!(",{expected},71,")), "{expected} in {csv}");
    }
}

#[test]
fn a_path_in_a_name_goes_whole_in_any_spelling() {
    let cases = [
        ("read /home/zelda/a.bin, twice", "read (path), twice"),
        ("read file:///root/data/a.bin.", "read (path)."),
        ("read ~/data/a.bin and /etc/hosts", "read (path) and /etc/hosts"),
        (r"read `C:\\Users\\Zelda Smith\\My Models\\big one.bin`", "read `(path)`"),
        ("read /scratch/u1234/.cache/hub/a.bin for u1234", "read (path) for (user)"),
    ];
    for (name, expected) in cases {
        let profile = make!(Profile { scopes: vec![make!(Scope { name: name.into(), pass: timed(5) })] });
        assert_eq!(text(&profile, Format::Folded), format!("{expected} [scope] 5\n"));
    }
}

#[test]
fn names_that_only_resemble_something_private_stay() {
    let mut profile = small();
    let route = make!(Scope { name: "GET /api/users/list".into(), pass: timed(1) });
    profile.scopes.extend([route, make!(Scope { name: "train home/away".into(), pass: timed(1) })]);
    let plain = text(&profile, Format::Csv);
    assert!(plain.contains("GET /api/users/list") && plain.contains("train home/away"));
    for (host, job) in [("block", "0"), ("net", "train"), ("", "")] {
        (profile.run.host, profile.run.job) = (Some(host.into()), Some(job.into()));
        assert_eq!(text(&profile, Format::Csv), plain);
    }
}

#[test]
fn rows_that_differed_only_in_a_path_stay_apart() {
    let load = |file| make!(Scope { name: format!("load /home/zelda/{file}"), pass: timed(5) });
    let profile = make!(Profile { scopes: vec![load("a.bin"), load("b.bin")] });
    let gauges = text(&profile, Format::Prometheus);
    for name in ["load (path)", "load (path) (2)"] {
        assert!(gauges.contains(&format!("profiler_scope_calls{{scope=\"{name}\"}} 1\n")), "{gauges}");
    }
}
