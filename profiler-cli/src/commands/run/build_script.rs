//! Keeps a saved run from making the next `run` build again.
//!
//! Unless a build script lists its inputs, Cargo runs it again after any new file in its package. So the
//! copy of such a script lists what Cargo would have watched, without the folder of runs.

use std::path::Path;
use std::process::Command;
use std::{fs, path};

use anyhow::Result;
use cargo_metadata::camino::Utf8Path;
use cargo_metadata::{DependencyKind, Package, Target};
use profiler_report::runs;
use syn::Item;
use syn::spanned::Spanned;

use super::annotate::{Edit, SourceFile};
use super::cargo::answer;
use super::source::{folder_of, normalized};

/// The package's script and its new text. `None` if it needs no change.
pub fn with_inputs<'a>(package: &'a Package, runs_folder: &Path) -> Result<Option<(&'a Target, String)>> {
    let Some(script) = package.targets.iter().find(|target| target.is_custom_build()) else {
        return Ok(None);
    };
    let folder = folder_of(&package.manifest_path);
    let runs_folder = normalized(path::absolute(runs_folder)?.as_path().try_into()?);
    // A dependency may list inputs on the script's behalf.
    let has_dependencies =
        package.dependencies.iter().any(|dependency| dependency.kind == DependencyKind::Build);
    if has_dependencies || !runs_folder.starts_with(folder) || !holds_only_runs(&runs_folder) {
        return Ok(None);
    }

    let root = normalized(&script.src_path);
    let mut file = SourceFile::read(&root, &root)?;
    let items = file.parse().map(|syntax| syntax.items).unwrap_or_default();
    let main = items.iter().find_map(|item| match item {
        Item::Fn(function) if function.sig.ident == "main" => Some(function),
        _ => None,
    });
    let may_list = file.annotated(|_| true).contains("rerun-if")
        || items.iter().any(|item| matches!(item, Item::Mod(_)));
    let Some(first) = main.filter(|_| !may_list).and_then(|main| main.block.stmts.first()) else {
        return Ok(None);
    };

    let inputs = watched(folder).into_iter().filter(|input| !folder.join(input).starts_with(&runs_folder));
    let lines: String = inputs.map(|input| format!("cargo:rerun-if-changed={input}\n")).collect();
    let start = file.bytes(first.span()).start;
    file.edits.push(Edit::insert(start, format!("print!(\"{{}}\", {lines:?}); ")));
    Ok(Some((script, file.annotated(|_| true))))
}

fn holds_only_runs(folder: &Utf8Path) -> bool {
    let entries = fs::read_dir(folder).map_or(0, Iterator::count);
    entries == 0 || runs::find(folder).is_ok_and(|runs| runs.len() == entries)
}

/// What git does not ignore, or without git all that is not hidden.
fn watched(folder: &Utf8Path) -> Vec<String> {
    let mut git = Command::new("git");
    git.args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).current_dir(folder);
    let mut inputs: Vec<String> = match answer(&mut git) {
        Ok(files) if !files.is_empty() => files.split_terminator('\0').map(Into::into).collect(),
        _ => folder
            .read_dir_utf8()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.file_name().into())
            .collect(),
    };
    let is_source = |input: &str| !input.starts_with('.') && !Path::new(input).starts_with("target");
    inputs.retain(|input| is_source(input) && folder.join(input).exists());
    inputs.sort();
    inputs
}
