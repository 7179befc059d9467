//! Puts the attribute on a package's functions. Nothing adds a line, so line numbers stay the originals'.

mod modules;
mod selection;
mod sites;

pub use selection::Selection;

use std::fs;
use std::ops::{Range, RangeInclusive};

use anyhow::{Context, Result};
use cargo_metadata::camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Edition, Package};

use self::modules::Module;
use super::SHIM;
use super::program::Program;
use crate::output;

pub struct AnnotatedPackage<'a> {
    pub package: &'a Package,
    pub files: Vec<SourceFile>,
}

pub struct SourceFile {
    pub path: Utf8PathBuf,
    text: String,
    pub sites: Vec<Site>,
    /// Those that belong to no site.
    edits: Vec<Edit>,
}

/// A function or a closure that is recorded.
pub struct Site {
    /// With its crate, modules and type.
    pub name: String,
    pub lines: RangeInclusive<usize>,
    /// Changes with its text.
    pub fingerprint: u64,
    edits: Vec<Edit>,
}

struct Edit {
    bytes: Range<usize>,
    text: String,
}

impl<'a> AnnotatedPackage<'a> {
    pub fn read(package: &'a Package, program: &Program<'a>, selection: &Selection<'_>) -> Result<Self> {
        let mut pending: Vec<_> = program.targets_of(package).map(Module::root).collect();
        let mut files: Vec<SourceFile> = Vec::new();
        while let Some(module) = pending.pop() {
            if files.iter().any(|file| file.path == module.file) {
                continue;
            }
            let text = read_source(&module.file)?;
            let mut file =
                SourceFile { path: module.file.clone(), text, sites: Vec::new(), edits: Vec::new() };
            match syn::parse_file(&file.text) {
                Ok(syntax) => {
                    pending.extend(module.children(&syntax.items));
                    sites::find(&mut file, &syntax, &module.path, selection, package.source.is_some());
                }
                Err(error) => {
                    let line = error.span().start().line;
                    output::warn(format_args!("{}:{line}: {error}; the file is not annotated", file.path));
                }
            }
            if module.path.len() == 1 && package.edition == Edition::E2015 {
                file.edits.push(Edit::insert(file.text.len(), format!("\nextern crate {SHIM};\n")));
            }
            files.push(file);
        }
        Ok(Self { package, files })
    }
}

impl SourceFile {
    pub fn annotated(&self, keeps: impl Fn(&Site) -> bool) -> String {
        let of_sites = self.sites.iter().filter(|site| keeps(site)).flat_map(|site| &site.edits);
        let mut edits: Vec<_> = of_sites.chain(&self.edits).collect();
        edits.sort_by_key(|edit| edit.bytes.start);
        let (mut text, mut copied) = (String::new(), 0);
        for edit in edits {
            text.extend([&self.text[copied..edit.bytes.start], &edit.text]);
            copied = edit.bytes.end;
        }
        text + &self.text[copied..]
    }
}

impl Edit {
    fn insert(at: usize, text: String) -> Self {
        Self { bytes: at..at, text }
    }
}

/// Without a byte order mark, which the parser leaves out of its positions.
pub fn read_source(path: &Utf8Path) -> Result<String> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}
