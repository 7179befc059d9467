//! Follows `mod` declarations to the files of a crate, whatever their `cfg`.

use cargo_metadata::Target;
use cargo_metadata::camino::{Utf8Path, Utf8PathBuf};
use proc_macro2::{TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::{Attribute, Expr, ExprLit, Ident, Item, Lit, Meta};

use crate::commands::run::program::crate_name;
use crate::commands::run::source::{folder_of, normalized};

pub struct Module {
    pub file: Utf8PathBuf,
    /// The crate's name, and then the modules'.
    pub path: Vec<String>,
    /// Where the files of its submodules are.
    folder: Utf8PathBuf,
    is_inline: bool,
}

impl Module {
    pub fn root(target: &Target) -> Self {
        let file = normalized(&target.src_path);
        Self { folder: folder_of(&file).into(), file, path: vec![crate_name(target)], is_inline: false }
    }

    /// The modules among `items` that have files of their own.
    pub fn children(&self, items: &[Item]) -> Vec<Self> {
        let of_item = |item: &Item| match item {
            Item::Mod(module) if !is_for_tests(&module.attrs) => {
                let given = module.attrs.iter().find_map(given_path);
                let Some((_, items)) = &module.content else {
                    return self.declared(&module.ident, given).into_iter().collect();
                };
                let name = module.ident.unraw().to_string();
                let folder = given.unwrap_or_else(|| self.folder.join(&name));
                let (file, path) = (self.file.clone(), self.path_to(name));
                Self { file, path, folder: self.base().join(folder), is_inline: true }.children(items)
            }
            Item::Macro(call) if call.ident.is_none() => declared_in(call.mac.tokens.clone())
                .iter()
                .filter_map(|name| self.declared(name, None))
                .collect(),
            _ => Vec::new(),
        };
        items.iter().flat_map(of_item).collect()
    }

    fn declared(&self, name: &Ident, given: Option<Utf8PathBuf>) -> Option<Self> {
        let name = name.unraw().to_string();
        let (file, folder) = match given {
            Some(given) => {
                let file = self.base().join(given);
                (file.clone(), folder_of(&file).into())
            }
            None => {
                let folder = self.folder.join(&name);
                let beside = folder.with_extension("rs");
                (if beside.is_file() { beside } else { folder.join("mod.rs") }, folder)
            }
        };
        let file = Some(normalized(&file)).filter(|file| file.is_file())?;
        Some(Self { file, path: self.path_to(name), folder, is_inline: false })
    }

    /// What a `#[path]` is relative to.
    fn base(&self) -> &Utf8Path {
        if self.is_inline { &self.folder } else { folder_of(&self.file) }
    }

    fn path_to(&self, name: String) -> Vec<String> {
        [&self.path[..], &[name]].concat()
    }
}

pub fn is_for_tests(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| match &attribute.meta {
        Meta::List(list) => list.path.is_ident("cfg") && list.tokens.to_string() == "test",
        other => other.path().is_ident("test"),
    })
}

fn given_path(attribute: &Attribute) -> Option<Utf8PathBuf> {
    match &attribute.meta.require_name_value().ok().filter(|pair| pair.path.is_ident("path"))?.value {
        Expr::Lit(ExprLit { lit: Lit::Str(path), .. }) => Some(path.value().into()),
        _ => None,
    }
}

/// Each `mod NAME;` in the input of a macro such as `cfg_if!`.
fn declared_in(tokens: TokenStream) -> Vec<Ident> {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let at = |position: usize| match &tokens[position..] {
        [TokenTree::Group(group), ..] => declared_in(group.stream()),
        [TokenTree::Ident(word), TokenTree::Ident(name), TokenTree::Punct(_), ..] if word == "mod" => {
            vec![name.clone()]
        }
        _ => Vec::new(),
    };
    (0..tokens.len()).flat_map(at).collect()
}
