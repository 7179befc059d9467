//! No two top-level modules of a crate import each other, directly or through others.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

const CRATES: &[&str] = &["profiler-report/src", "profiler-runtime/src"];

/// Each top-level module with those that it names.
type Imports = BTreeMap<String, BTreeSet<String>>;

#[test]
fn no_module_is_in_an_import_circle() {
    for folder in CRATES {
        let mut files = Vec::new();
        read_sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(folder), "", &mut files);
        let imports = imports(&files);
        assert!(imports.values().any(|used| !used.is_empty()), "no import was found in {folder}");
        assert_eq!(circle(&imports), None, "in {folder}");
    }
}

#[test]
fn a_circle_is_found_however_its_imports_are_written() {
    let circle_with = |last: &str| {
        let files = [
            ("lib.rs", "mod a; mod b; mod c; pub use a::{inner::Thing, Other};"),
            ("a/mod.rs", "use super::b;"),
            ("b/deep.rs", "use crate::{c::{a, Item}, std_like};"),
            ("c.rs", last),
        ];
        circle(&imports(&files.map(|(path, text)| (path.into(), text.into()))))
    };
    for closing in ["use crate::a::inner;", "fn f(_: crate::Thing) {}", "use super::{b as _x, Other};"] {
        assert!(circle_with(closing).is_some(), "{closing}");
    }
    assert_eq!(circle_with("use crate::Other;").as_deref(), Some("a → b → c → a"));
    assert_eq!(circle_with("// crate::a\n#[cfg(test)]\nmod tests { use crate::a; }"), None);
}

/// Each file's path below `src`, and its text. Tests may import anything.
fn read_sources(folder: &Path, prefix: &str, files: &mut Vec<(String, String)>) {
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if matches!(name.trim_end_matches(".rs"), "tests" | "testing") {
            continue;
        }
        if entry.path().is_dir() {
            read_sources(&entry.path(), &format!("{prefix}{name}/"), files);
        } else if name.ends_with(".rs") {
            files.push((format!("{prefix}{name}"), fs::read_to_string(entry.path()).unwrap()));
        }
    }
}

/// The words and punctuation of a file, without comments and the module of tests at its end.
fn tokens(text: &str) -> Vec<String> {
    let code = text.find("#[cfg(test)]\nmod tests {").map_or(text, |tests| &text[..tests]);
    let mut spaced = String::new();
    for character in code.lines().flat_map(|line| line.split("//").next().unwrap().chars().chain([' '])) {
        match character {
            _ if character.is_alphanumeric() || character == '_' => spaced.push(character),
            ':' => spaced.push_str(" : "),
            _ => spaced.extend([' ', character, ' ']),
        }
    }
    spaced.split_whitespace().map(String::from).collect()
}

fn imports(files: &[(String, String)]) -> Imports {
    let module_of = |path: &str| path.split(['/', '.']).next().unwrap().to_owned();
    let mut homes: BTreeMap<_, _> =
        files.iter().map(|(path, _)| (module_of(path), module_of(path))).collect();
    // What the root re-exports belongs to the module that it comes from.
    let root = tokens(&files.iter().find(|(path, _)| path == "lib.rs").unwrap().1);
    for statement in root.split(|token| token == ";") {
        let mut path = statement.iter().skip_while(|token| *token != "use").skip(1);
        let Some(module) = path.find(|token| !matches!(token.as_str(), "self" | "crate" | ":")) else {
            continue;
        };
        if let Some(module) = homes.get(module).cloned() {
            for name in path.filter(|token| token.starts_with(char::is_alphabetic)) {
                homes.entry(name.clone()).or_insert(module.clone());
            }
        }
    }

    let mut imports = Imports::new();
    for (path, text) in files.iter().filter(|(path, _)| path != "lib.rs") {
        let module = module_of(path);
        let depth = path.trim_end_matches("/mod.rs").split('/').count();
        let tokens = tokens(text);
        for root in [vec!["crate", ":", ":"], ["super", ":", ":"].repeat(depth)] {
            for start in
                (0..tokens.len().saturating_sub(root.len())).filter(|&at| tokens[at..at + root.len()] == root)
            {
                let used = first_segments(&tokens[start + root.len()..])
                    .into_iter()
                    .filter_map(|name| homes.get(name));
                imports
                    .entry(module.clone())
                    .or_default()
                    .extend(used.filter(|&used| *used != module).cloned());
            }
        }
    }
    imports
}

/// `a` of `a::x`, or `a` and `b` of `{a::{x, y}, b}`.
fn first_segments(tokens: &[String]) -> Vec<&String> {
    let mut segments = vec![&tokens[0]];
    let mut depth = 0;
    for pair in tokens.windows(2) {
        depth += i32::from(pair[0] == "{") - i32::from(pair[0] == "}");
        match (depth, pair[0].as_str()) {
            (0, _) => break,
            (1, "{" | ",") => segments.push(&pair[1]),
            _ => {}
        }
    }
    segments
}

/// One of the shortest circles through the first module that is in any.
fn circle(imports: &Imports) -> Option<String> {
    imports.keys().find_map(|start| {
        let mut routes = vec![(start, start.clone())];
        let mut next = 0;
        while let Some((module, route)) = routes.get(next).cloned() {
            for used in imports.get(module).into_iter().flatten() {
                if used == start {
                    return Some(format!("{route} → {start}"));
                }
                if routes.iter().all(|(reached, _)| *reached != used) {
                    routes.push((used, format!("{route} → {used}")));
                }
            }
            next += 1;
        }
        None
    })
}
