//! Puts the attribute on a package's functions. Nothing adds a line, so line numbers stay the originals'.

mod allocator;
mod modules;
mod selection;
mod sites;

pub use selection::Selection;

use std::fs;
use std::ops::{Range, RangeInclusive};

use anyhow::{Context, Result};
use cargo_metadata::Package;
use cargo_metadata::camino::{Utf8Path, Utf8PathBuf};
use proc_macro2::{Span, TokenStream};
use syn::spanned::Spanned;

use self::modules::Module;
use super::program::Program;
use crate::output;

pub struct AnnotatedPackage<'a> {
    pub package: &'a Package,
    pub files: Vec<SourceFile>,
}

pub struct SourceFile {
    pub path: Utf8PathBuf,
    /// The root file of its crate.
    pub root: Utf8PathBuf,
    text: String,
    /// Where in the text the parser's positions start.
    offset: usize,
    pub sites: Vec<Site>,
    /// Those that belong to no site.
    pub edits: Vec<Edit>,
    /// The `cfg` of each global allocator at its top level.
    pub allocators: Vec<String>,
}

/// A function, a closure or a type that is edited.
pub struct Site {
    /// It gets rows, as a constructor or a type does not.
    pub is_recorded: bool,
    /// With its crate, modules and type.
    pub name: String,
    pub lines: RangeInclusive<usize>,
    /// Changes with its text.
    pub fingerprint: u64,
    edits: Vec<Edit>,
}

pub struct Edit {
    pub bytes: Range<usize>,
    pub text: String,
}

impl<'a> AnnotatedPackage<'a> {
    /// Without a `selection`, only an allocator is edited.
    pub fn read(
        package: &'a Package,
        program: &Program<'a>,
        selection: Option<&Selection<'_>>,
    ) -> Result<Self> {
        let mut files: Vec<SourceFile> = Vec::new();
        for root in program.targets_of(package).map(Module::root) {
            let root_file = root.file.clone();
            let mut pending = vec![root];
            while let Some(module) = pending.pop() {
                if files.iter().any(|file| file.path == module.file && file.root == root_file) {
                    continue;
                }
                let mut file = SourceFile::read(&module.file, &root_file)?;
                if let Some(syntax) = file.parse() {
                    pending.extend(module.children(&syntax.items));
                    allocator::wrap(&mut file, &syntax);
                    if let Some(selection) = selection {
                        sites::find(&mut file, &syntax, &module.path, selection);
                    }
                }
                files.push(file);
            }
        }
        Ok(Self { package, files })
    }

    pub fn sites(&self) -> impl Iterator<Item = (&Utf8Path, &Site)> {
        self.files.iter().flat_map(|file| file.sites.iter().map(|site| (&*file.path, site)))
    }
}

impl SourceFile {
    pub fn read(path: &Utf8Path, root: &Utf8Path) -> Result<Self> {
        let text = fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?;
        Ok(Self {
            path: path.into(),
            root: root.into(),
            // The parser leaves a byte order mark out of its positions.
            text: text.trim_start_matches('\u{feff}').into(),
            offset: 0,
            sites: Vec::new(),
            edits: Vec::new(),
            allocators: Vec::new(),
        })
    }

    /// `None` after a warning.
    pub fn parse(&mut self) -> Option<syn::File> {
        let warn = |error: &syn::Error| {
            let line = error.span().start().line;
            output::warn(format_args!("{}:{line}: {error}; the file is not annotated", self.path));
        };
        let syntax = syn::parse_file(&self.text).inspect_err(warn).ok()?;
        self.offset = syntax.shebang.as_ref().map_or(0, String::len);
        Some(syntax)
    }

    /// Where a part of the parsed file is in the text.
    pub fn bytes(&self, span: Span) -> Range<usize> {
        let Range { start, end } = span.byte_range();
        start + self.offset..end + self.offset
    }

    /// The text of a part, without comments and line breaks.
    pub fn one_line(&self, part: &impl Spanned) -> String {
        let text = &self.text[self.bytes(part.span())];
        text.parse::<TokenStream>().map_or_else(|_| text.into(), |tokens| tokens.to_string())
    }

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
    pub fn insert(at: usize, text: String) -> Self {
        Self { bytes: at..at, text }
    }
}
