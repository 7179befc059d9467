//! What failed builds have shown, kept so that the next run does not repeat them.

use std::collections::BTreeSet;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;
use cargo_metadata::camino::Utf8PathBuf;

use super::source::write_if_changed;

/// A failure is kept as the hash of all that it depends on, so an edit makes it lapse.
pub struct KnownFailures {
    file: Utf8PathBuf,
    known: BTreeSet<u64>,
}

impl KnownFailures {
    pub fn load(file: Utf8PathBuf) -> Self {
        let text = fs::read_to_string(&file).unwrap_or_default();
        Self { known: text.lines().filter_map(|line| line.parse().ok()).collect(), file }
    }

    pub fn has(&self, key: u64) -> bool {
        self.known.contains(&key)
    }

    /// Says whether any is new.
    pub fn extend(&mut self, keys: impl IntoIterator<Item = u64>) -> bool {
        let before = self.known.len();
        self.known.extend(keys);
        self.known.len() > before
    }

    pub fn save(&self) -> Result<()> {
        write_if_changed(&self.file, self.known.iter().map(|key| format!("{key}\n")).collect::<String>())
    }
}

pub fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    (env!("CARGO_PKG_VERSION"), value).hash(&mut hasher);
    hasher.finish()
}
