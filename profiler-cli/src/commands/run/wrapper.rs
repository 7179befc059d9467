//! What this command does when Cargo calls it in the compiler's place.
//!
//! A package that has copies is marked by a profile override: a `codegen-units` that no one would choose.
//! That gives it and its dependents other hashes than a plain build's, so the two share every other crate
//! and never replace each other's. The wrapper takes the mark off again, and swaps the root file.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use cargo_metadata::camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::failures::hash_of;
use super::lock_file::LockFile;
use super::replace_process;
use super::source::{below, link, write_if_changed};

/// The links to this command, whose name tells it what to be. Its instructions lie beside them.
pub const COMPILER: &str = "layer-profiler-rustc";
pub const RUNNER: &str = "layer-profiler-runner";
const INSTRUCTIONS: &str = "instructions.json";

/// The cfg of the crate that is linked into an executable, and the name of a crate's own rayon.
pub const IS_MAIN: &str = "layer_profiler_main";
pub const RAYON: &str = "layer_profiler_rayon";

#[derive(Serialize, Deserialize)]
pub struct Instructions {
    /// The wrapper that the user has set.
    pub next: Option<String>,
    pub has_target: bool,
    /// Where the profiler's crates are. Any dependent of a copy needs them.
    pub search: Vec<Utf8PathBuf>,
    /// By their `codegen-units` argument.
    pub marks: BTreeMap<String, Mark>,
    pub lock_file: Option<LockFile>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Mark {
    /// The `codegen-units` of a plain build.
    pub units: Option<String>,
    pub swaps: Vec<Swap>,
}

#[derive(Serialize, Deserialize)]
pub struct Swap {
    /// The original root file.
    pub root: Utf8PathBuf,
    /// What the path of each copy has before the original's.
    pub tree: Utf8PathBuf,
    pub arguments: Vec<String>,
}

impl Instructions {
    /// Gives the folder of the links. Other instructions get another, so that runs can overlap.
    pub fn install(&self, parent: &Utf8Path) -> Result<Utf8PathBuf> {
        let command = env::current_exe().context("cannot find this command's own file")?;
        let json = serde_json::to_string(self)?;
        let folder = parent.join(format!("{:016x}", hash_of((&command, &json))));
        write_if_changed(&folder.join(INSTRUCTIONS), json)?;
        for path in [COMPILER, RUNNER].map(|name| folder.join(name)) {
            if !path.exists() {
                link(&command, &path).with_context(|| format!("cannot make {path}"))?;
            }
        }
        Ok(folder)
    }

    fn rewrite(&self, arguments: &mut Vec<OsString>) {
        let mark = arguments.iter().enumerate().find_map(|(at, argument)| {
            Some((at, self.marks.get(argument.to_str()?.strip_prefix("codegen-units=")?)?))
        });
        if let Some((at, mark)) = mark {
            match &mark.units {
                Some(units) => arguments[at] = format!("codegen-units={units}").into(),
                None => drop(arguments.drain(at - 1..=at)),
            }
            // The profiler is built for the program's platform, which need not be that of a build script.
            if !self.has_target || values(arguments, "--target").next().is_some() {
                mark.swaps.iter().any(|swap| swap.apply(arguments));
            }
        }
        arguments.extend(self.search.iter().map(|folder| format!("-Ldependency={folder}").into()));
    }
}

impl Swap {
    /// Says whether the arguments are for this crate.
    fn apply(&self, arguments: &mut Vec<OsString>) -> bool {
        let Ok(root) = fs::canonicalize(&self.root) else { return false };
        let is_root = |argument: &&mut OsString| fs::canonicalize(&**argument).is_ok_and(|file| file == root);
        let Some(argument) = arguments.iter_mut().find(is_root) else { return false };
        let copy = below(&self.tree, &self.root);
        let given = std::mem::replace(argument, copy.as_str().into());

        // Messages and `file!()` name the originals as in a plain build, where a member's path is relative.
        let mut added = vec![format!("--remap-path-prefix={}=/", self.tree)];
        let base = given.to_str().and_then(|given| copy.as_str().strip_suffix(given)?.strip_suffix('/'));
        added.extend(base.map(|base| format!("--remap-path-prefix={base}=")));

        added.push(format!("--check-cfg=cfg({IS_MAIN}, {RAYON})"));
        if values(arguments, "--crate-type").all(|kind| kind == "bin") {
            added.push(format!("--cfg={IS_MAIN}"));
        }
        let rayon = values(arguments, "--extern").find_map(|dependency| {
            dependency.strip_prefix("rayon=").or(dependency.strip_prefix("rayon_core="))
        });
        if let Some(file) = rayon {
            added.extend([format!("--cfg={RAYON}"), format!("--extern={RAYON}={file}")]);
        }
        // The compiler takes this option only once.
        let is_capped = values(arguments, "--cap-lints").next().is_some();
        let own =
            self.arguments.iter().filter(|argument| !(is_capped && argument.starts_with("--cap-lints")));
        arguments.extend(added.iter().chain(own).map(Into::into));
        true
    }
}

fn values<'a>(arguments: &'a [OsString], option: &'a str) -> impl Iterator<Item = &'a str> {
    arguments.windows(2).filter(move |pair| pair[0] == option).filter_map(|pair| pair[1].to_str())
}

/// If this process was started through one of the links, it becomes the command in its arguments.
pub fn take_over() -> Result<()> {
    let mut arguments = env::args_os();
    let link = arguments.next().unwrap_or_default();
    let link = Path::new(&link);
    if link.ends_with(COMPILER) || link.ends_with(RUNNER) {
        hand_on(link, arguments.collect())?;
    }
    Ok(())
}

fn hand_on(link: &Path, mut arguments: Vec<OsString>) -> Result<Infallible> {
    let file = link.with_file_name(INSTRUCTIONS);
    let read = || anyhow::Ok(serde_json::from_slice(&fs::read(&file)?)?);
    let instructions: Instructions = read().with_context(|| format!("cannot read {}", file.display()))?;
    let is_compiler = link.ends_with(COMPILER);
    // Before it has read the lock file, Cargo only asks the compiler questions.
    let compiles = is_compiler && values(&arguments, "--out-dir").next().is_some();
    if let Some(lock_file) = instructions.lock_file.as_ref().filter(|_| compiles || !is_compiler) {
        lock_file.restore()?;
    }
    if compiles {
        instructions.rewrite(&mut arguments);
    }
    let mut words = instructions.next.filter(|_| is_compiler).map(Into::into).into_iter().chain(arguments);
    let program = words.next().with_context(|| format!("{} is only for Cargo to call", link.display()))?;
    Err(replace_process(Command::new(program).args(words)))
}
