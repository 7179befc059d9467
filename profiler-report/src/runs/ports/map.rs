//! The file in which a user says which layers belong together.

use std::path::Path;

use toml::{Table, Value};

use crate::runs::Error;
use crate::runs::load::toml_file;

/// Pairs that override those which a comparison would find, from a TOML file.
///
/// Each key is a layer of the base, and its value one of the new run. A path may leave out its root, and a
/// `*` stands for the same index on both sides.
///
/// ```toml
/// "h.*.ln_1" = "blocks.*.norm"
/// "h.*.attn.c_attn" = ["blocks.*.query", "blocks.*.key", "blocks.*.value"]
/// "pooler" = []   # it has no counterpart
/// ```
#[derive(Debug, Clone, Default)]
pub struct LayerMap {
    pub(super) entries: Vec<(String, Vec<String>)>,
}

impl LayerMap {
    /// Reads a map file.
    ///
    /// # Errors
    ///
    /// If it cannot be read, is not TOML, pairs nothing, or has a value that is no path or list of paths.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let load = || {
            let mut map = Self::default();
            map.add("", &toml_file(path.as_ref())?)?;
            if map.entries.is_empty() { Err("the file pairs no layer".to_string()) } else { Ok(map) }
        };
        load().map_err(|cause| Error::new(path.as_ref(), cause))
    }

    /// A path without quotes arrives as tables in tables.
    fn add(&mut self, prefix: &str, table: &Table) -> Result<(), String> {
        for (key, value) in table {
            let base = format!("{prefix}{key}");
            let paths = match value {
                Value::Table(inner) => {
                    self.add(&format!("{base}."), inner)?;
                    continue;
                }
                Value::Array(paths) => paths,
                path => std::slice::from_ref(path),
            };
            let Some(new) =
                paths.iter().map(|path| path.as_str().map(String::from)).collect::<Option<Vec<_>>>()
            else {
                return Err(format!("the value of `{base}` is no path in quotes, and no list of paths"));
            };
            if let Some(other) = new.iter().find(|new| new.matches('*').count() != base.matches('*').count())
            {
                return Err(format!("`{base}` and `{other}` do not have the same number of `*`"));
            }
            self.entries.push((base, new));
        }
        Ok(())
    }
}

/// The segments of `path` that stand for the pattern's `*`s, if it is the path with or without its root.
pub(super) fn indexes<'a>(pattern: &str, path: &'a str) -> Option<Vec<&'a str>> {
    let whole = |path: &'a str| {
        let segments = || pattern.split('.').zip(path.split('.'));
        let fits = pattern.split('.').count() == path.split('.').count()
            && segments().all(|(wanted, found)| wanted == "*" || wanted == found);
        fits.then(|| segments().filter(|&(wanted, _)| wanted == "*").map(|(_, found)| found).collect())
    };
    whole(path).or_else(|| whole(path.split_once('.')?.1))
}
