//! The file of absolute limits.

use std::path::Path;

use toml::{Table, Value};

use super::quantity::{PEAK_HEAP, QUANTITIES, Quantity, Unit, named};
use crate::runs::Error;
use crate::runs::load::toml_file;

/// Absolute limits on latency and memory, from a TOML file.
///
/// ```toml
/// [total]
/// latency = "40ms"
///
/// [layers."Net.blocks.*.attention"]
/// latency_p95 = "3ms"
/// peak_memory = "8MB"
/// ```
#[derive(Debug, Clone)]
pub struct Budgets {
    pub(super) limits: Vec<Limit>,
}

#[derive(Debug, Clone)]
pub(super) struct Limit {
    pub(super) section: Section,
    pub(super) pattern: String,
    pub(super) quantity: &'static Quantity,
    pub(super) value: f64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Section {
    Total,
    Steps,
    Layers,
    Backward,
    Ops,
    Scopes,
    Phases,
}

const SECTIONS: [(&str, Section); 7] = [
    ("total", Section::Total),
    ("steps", Section::Steps),
    ("layers", Section::Layers),
    ("backward", Section::Backward),
    ("ops", Section::Ops),
    ("scopes", Section::Scopes),
    ("phases", Section::Phases),
];

impl Budgets {
    /// Reads a budget file.
    ///
    /// # Errors
    ///
    /// If it cannot be read, is not TOML, sets no budget, or has a key or value that means nothing.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        toml_file(path.as_ref())
            .and_then(|file| Self::of(&file))
            .map_err(|cause| Error::new(path.as_ref(), cause))
    }

    fn of(file: &Table) -> Result<Self, String> {
        let mut budgets = Self { limits: Vec::new() };
        for (name, entries) in file {
            match (SECTIONS.iter().find(|(known, _)| known == name), entries) {
                (Some(&(_, section)), Value::Table(entries)) => budgets.add(section, &[name], entries)?,
                _ => {
                    let known = SECTIONS.map(|(name, _)| name).join(", ");
                    return Err(format!("`{name}` is not a table of budgets; those are {known}"));
                }
            }
        }
        if budgets.limits.is_empty() { Err("the file sets no budget".into()) } else { Ok(budgets) }
    }

    /// A path without quotes, as in `[layers.Net.head]`, arrives as tables in tables.
    fn add(&mut self, section: Section, keys: &[&str], entries: &Table) -> Result<(), String> {
        let table = keys.join(".");
        let has_rows = !matches!(section, Section::Total | Section::Steps);
        for (key, value) in entries {
            let text = match value {
                Value::Table(inner) if has_rows => {
                    self.add(section, &[keys, &[key]].concat(), inner)?;
                    continue;
                }
                Value::String(text) => text.clone(),
                Value::Integer(number) => number.to_string(),
                Value::Float(number) => number.to_string(),
                other => other.type_str().into(),
            };
            let quantity = named(key).ok_or_else(|| {
                let known: Vec<_> = QUANTITIES.iter().map(|quantity| quantity.key).collect();
                format!("`{key}` in [{table}] is not a budget; those are {}", known.join(", "))
            })?;
            if key == PEAK_HEAP && section != Section::Total {
                return Err(format!("`{key}` in [{table}] is of the whole process; put it in [total]"));
            }
            if section == Section::Steps && quantity.unit != Unit::Time {
                return Err(format!("`{key}` in [{table}] is not measured for steps, which have only times"));
            }
            if has_rows && keys.len() == 1 {
                return Err(format!("`{key}` in [{table}] is for no row; name one, as in [{table}.\"*\"]"));
            }
            let wrong = |expected| format!("`{key}` in [{table}] is `{text}`, which is not {expected}");
            let value = quantity.unit.parse(&text).map_err(wrong)?;
            self.limits.push(Limit { section, pattern: keys[1..].join("."), quantity, value });
        }
        Ok(())
    }
}

impl Limit {
    /// Whether the pattern covers the whole name. `*` stands for any text.
    pub(super) fn applies_to(&self, name: &str) -> bool {
        crate::rows::pattern::matches(&self.pattern, name)
    }
}
