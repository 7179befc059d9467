//! The parts of Cargo's configuration that `run` must agree with. Stable Cargo cannot be asked for them.

use std::{env, fs, iter};

use cargo_metadata::Package;
use cargo_metadata::camino::{Utf8Path, Utf8PathBuf};
use toml::{Table, Value};

use super::cargo::Cargo;
use super::program::is_named;
use super::source::folder_of;

pub struct Config {
    /// The strongest first, each with the folder that its paths start from.
    layers: Vec<(Table, Utf8PathBuf)>,
    /// So many layers come from `--config`, and thus before the environment.
    given: usize,
    here: Utf8PathBuf,
    /// The build's profile, and then those that it inherits from.
    profiles: Vec<String>,
}

impl Config {
    /// What cannot be read is left out, since Cargo itself reports it.
    pub fn read(cargo: &Cargo, here: &Utf8Path, workspace_root: &Utf8Path) -> Self {
        let mut config = Self { layers: Vec::new(), given: 0, here: here.into(), profiles: Vec::new() };
        for given in cargo.values("--config").rev() {
            match given.parse() {
                Ok(table) => config.layers.push((table, here.into())),
                Err(_) => config.add_file(&here.join(given)),
            }
        }
        config.given = config.layers.len();

        let home = env::var("CARGO_HOME").or_else(|_| env::var("HOME").map(|home| home + "/.cargo"));
        for folder in here.ancestors().map(|folder| folder.join(".cargo")).chain(home.map(Into::into)) {
            let files = ["config", "config.toml"].map(|name| folder.join(name));
            if let Some(file) = files.iter().find(|file| file.is_file()) {
                config.add_file(file);
            }
        }
        let mut manifest = read_table(&workspace_root.join("Cargo.toml")).unwrap_or_default();
        manifest.retain(|key, _| key == "profile");
        config.layers.push((manifest, workspace_root.into()));

        let mut next = Some(cargo.profile().to_owned());
        while let Some(profile) = next.filter(|profile| !config.profiles.contains(profile)) {
            next = match &*profile {
                "test" => Some("dev".into()),
                "bench" => Some("release".into()),
                _ => config.text(&["profile", &profile, "inherits"]),
            };
            config.profiles.push(profile);
        }
        config
    }

    fn add_file(&mut self, file: &Utf8Path) {
        let Some(mut table) = read_table(file) else { return };
        let included = table.remove("include");
        let layer = (table, folder_of(folder_of(file)).into());
        // Files may include each other.
        if self.layers.contains(&layer) {
            return;
        }
        self.layers.push(layer);
        for entry in included.iter().filter_map(Value::as_array).flatten().rev() {
            if let Some(path) = entry.get("path").unwrap_or(entry).as_str() {
                self.add_file(&folder_of(file).join(path));
            }
        }
    }

    /// The value in each layer that has one.
    fn all<'a>(&'a self, keys: &'a [&str]) -> impl Iterator<Item = (usize, &'a Value)> {
        self.layers.iter().enumerate().filter_map(|(at, (table, _))| {
            Some((at, keys[1..].iter().try_fold(table.get(keys[0])?, |value, key| value.get(key))?))
        })
    }

    /// A setting as text, with the folder that a path in it starts from. Of a list, it is the last item.
    fn find(&self, keys: &[&str]) -> Option<(String, &Utf8Path)> {
        let variable = env::var(format!("CARGO_{}", keys.join("_").replace('-', "_").to_uppercase()));
        match (self.all(keys).next(), variable) {
            (found, Ok(text)) if found.is_none_or(|(at, _)| at >= self.given) => Some((text, &self.here)),
            (found, _) => {
                let (at, value) = found?;
                let value = value.as_array().map_or(Some(value), |list| list.last())?;
                Some((value.as_str().map_or_else(|| value.to_string(), Into::into), &self.layers[at].1))
            }
        }
    }

    pub fn text(&self, keys: &[&str]) -> Option<String> {
        self.find(keys).map(|(text, _)| text)
    }

    /// A tool such as `rustc-wrapper`, which a variable of its own name overrides.
    pub fn tool(&self, name: &str) -> Option<String> {
        let variable = env::var(name.replace('-', "_").to_uppercase()).ok();
        let (tool, folder) =
            variable.map(|tool| (tool, &*self.here)).or_else(|| self.find(&["build", name]))?;
        Some(if tool.contains('/') { folder.join(tool).into() } else { tool }).filter(|tool| !tool.is_empty())
    }

    pub fn has_runner(&self) -> bool {
        let mut targets =
            self.all(&["target"]).filter_map(|(_, value)| value.as_table()).flat_map(Table::values);
        let is_runner = |name: &str| name.starts_with("CARGO_TARGET_") && name.ends_with("_RUNNER");
        targets.any(|target| target.get("runner").is_some())
            || env::vars_os().any(|(name, _)| name.to_str().is_some_and(is_runner))
    }

    fn in_profile(&self, keys: &[&str]) -> Option<String> {
        self.profiles.iter().find_map(|profile| self.text(&[&["profile", profile], keys].concat()))
    }

    pub fn is_optimized(&self) -> bool {
        let is_release = || self.profiles.iter().any(|profile| profile == "release");
        self.in_profile(&["opt-level"]).map_or_else(is_release, |level| level != "0")
    }

    /// The key of `package` among the profile's overrides. Cargo refuses two keys for one package.
    pub fn override_key(&self, package: &Package) -> String {
        let is_its =
            |key: &&String| is_named(package, &key.rsplit('#').next().unwrap_or(key).replace(':', "@"));
        let users = self.profiles.iter().find_map(|profile| {
            let keys = ["profile", profile, "package"];
            self.all(&keys)
                .filter_map(|(_, value)| value.as_table())
                .flat_map(Table::keys)
                .find(is_its)
                .cloned()
        });
        users.unwrap_or_else(|| format!("{}@{}", package.name, package.version))
    }

    /// What a plain build compiles `package` with.
    pub fn codegen_units(&self, package: &Package, is_member: bool) -> Option<String> {
        let own = self.override_key(package);
        let mut keys = iter::once(&*own).chain((!is_member).then_some("*"));
        keys.find_map(|key| self.in_profile(&["package", key, "codegen-units"]))
            .or_else(|| self.in_profile(&["codegen-units"]))
    }
}

pub fn read_table(file: &Utf8Path) -> Option<Table> {
    fs::read_to_string(file).ok()?.parse().ok()
}

/// The argument that gives Cargo one setting.
pub fn setting(key: &str, value: impl Into<Value>) -> String {
    format!("--config={key}={}", value.into())
}
