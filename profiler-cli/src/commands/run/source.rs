//! Where a package comes from, in the terms of a manifest.

use cargo_metadata::Package;
use cargo_metadata::camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use toml::Table;

const CRATES_IO: &str = "crates-io";

#[derive(Clone)]
pub enum Source {
    Folder(Utf8PathBuf),
    /// The reference is `branch`, `tag` or `rev`, with its value.
    Git {
        url: String,
        reference: Option<(String, String)>,
    },
    /// `crates-io`, or the URL of an index.
    Registry(String),
}

impl Source {
    pub fn of(package: &Package) -> Self {
        match &package.source {
            None => Self::Folder(folder_of(&package.manifest_path).into()),
            Some(source) if source.is_crates_io() => Self::crates_io(),
            Some(source) => match source.repr.strip_prefix("git+") {
                Some(address) => Self::git(address.split_once('#').map_or(address, |(address, _)| address)),
                None => Self::Registry(source.repr.trim_start_matches("registry+").into()),
            },
        }
    }

    pub fn crates_io() -> Self {
        Self::Registry(CRATES_IO.into())
    }

    pub fn is_crates_io(&self) -> bool {
        self.patch_key() == Some(CRATES_IO)
    }

    /// Reads `URL`, `URL?branch=NAME`, and either with `#COMMIT`.
    pub fn git(address: &str) -> Self {
        let (address, commit) =
            address.split_once('#').map_or((address, None), |(url, rev)| (url, Some(rev)));
        let (url, query) = address.split_once('?').unwrap_or((address, ""));
        let reference = commit.map(|commit| ("rev", commit)).or(query.split_once('='));
        Self::Git { url: url.into(), reference: reference.map(|(key, value)| (key.into(), decoded(value))) }
    }

    /// The `[patch]` table that replaces packages from here.
    pub fn patch_key(&self) -> Option<&str> {
        match self {
            Self::Folder(_) => None,
            Self::Git { url, .. } | Self::Registry(url) => Some(url),
        }
    }

    /// The keys of a dependency on a package from here.
    pub fn keys(&self) -> Table {
        let keys = match self {
            Self::Folder(folder) => vec![("path", folder.as_str())],
            Self::Git { url, reference: None } => vec![("git", &**url)],
            Self::Git { url, reference: Some((key, value)) } => vec![("git", &**url), (&**key, &**value)],
            Self::Registry(_) if self.is_crates_io() => Vec::new(),
            Self::Registry(index) => vec![("registry-index", &**index)],
        };
        keys.into_iter().map(|(key, value)| (key.into(), value.into())).collect()
    }
}

pub fn folder_of(file: &Utf8Path) -> &Utf8Path {
    file.parent().unwrap_or(file)
}

/// Resolves `..` without a look at the disk, as Cargo does.
pub fn normalized(path: &Utf8Path) -> Utf8PathBuf {
    let mut clean = Utf8PathBuf::new();
    for component in path.components() {
        match component {
            Utf8Component::ParentDir => drop(clean.pop()),
            Utf8Component::CurDir => {}
            other => clean.push(other),
        }
    }
    clean
}

/// A source's id holds a branch such as `fix/rope` as `fix%2Frope`.
fn decoded(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        match part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].into_iter().chain(part[2..].bytes())),
            None => bytes.extend([b'%'].into_iter().chain(part.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into()
}
