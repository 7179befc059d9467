//! Fetches a public model from the Hugging Face hub, into the cache that the hub's own clients use.
//!
//! The `hf-hub` crate does the same, but brings an async runtime and a storage client into the build.

#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};

const PATIENCE: Duration = Duration::from_secs(120);

/// Some files of a model on the hub.
#[derive(Debug, Clone, Copy)]
pub struct Repository {
    /// The owner and the model, with a slash between them.
    pub name: &'static str,
    /// The files to fetch.
    pub files: &'static [&'static str],
}

impl Repository {
    /// The folder that holds the files, after downloading those that are not in the cache yet.
    ///
    /// It follows `HF_ENDPOINT`, `HF_HUB_CACHE`, `HF_HOME` and `HF_HUB_OFFLINE`.
    pub fn fetch(self) -> Result<PathBuf> {
        Hub::from_variables(|name| env::var(name).ok())?.fetch(self)
    }
}

struct Hub {
    endpoint: String,
    cache: PathBuf,
    offline: bool,
}

impl Hub {
    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let variable = |name| variable(name).filter(|value| !value.is_empty());
        let cache = variable("HF_HUB_CACHE")
            .map(PathBuf::from)
            .or_else(|| Some(Path::new(&variable("HF_HOME")?).join("hub")))
            .or_else(|| Some(Path::new(&variable("XDG_CACHE_HOME")?).join("huggingface/hub")))
            .or_else(|| Some(env::home_dir()?.join(".cache/huggingface/hub")))
            .context("there is no home folder to download into; set HF_HOME")?;
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        let offline = variable("HF_HUB_OFFLINE")
            .is_some_and(|value| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str()));
        Ok(Self { endpoint: endpoint.trim_end_matches('/').into(), cache, offline })
    }

    fn fetch(&self, Repository { name, files }: Repository) -> Result<PathBuf> {
        let root = self.cache.join(format!("models--{}", name.replace('/', "--")));
        let (main, snapshots) = (root.join("refs/main"), root.join("snapshots"));
        let cached = fs::read_to_string(&main).map(|commit| snapshots.join(commit.trim()));
        let missing = match cached {
            Ok(folder) => match files.iter().find(|file| !folder.join(file).is_file()) {
                Some(file) => file,
                None => return Ok(folder),
            },
            Err(_) => files.first().context("the repository lists no files")?,
        };
        ensure!(!self.offline, "{name} is not in {}, and HF_HUB_OFFLINE is set", self.cache.display());

        let agent = agent();
        let url = |revision: &str, file: &str| format!("{}/{name}/resolve/{revision}/{file}", self.endpoint);
        let latest = url("main", missing);
        let commit = commit_of(&agent, &latest).with_context(|| format!("cannot download {latest}"))?;
        let folder = snapshots.join(&commit);
        for file in files.iter().filter(|file| !folder.join(file).is_file()) {
            let url = url(&commit, file);
            download(&agent, &url, &folder.join(file)).with_context(|| format!("cannot download {url}"))?;
        }
        save(&main, commit.as_bytes())?;
        Ok(folder)
    }
}

#[allow(deprecated, reason = "the provider with post-quantum key exchange takes minutes to build")]
fn agent() -> Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = Agent::config_builder().tls_config(tls.build());
    config.timeout_connect(Some(PATIENCE)).timeout_per_read(Some(PATIENCE)).build().into()
}

fn commit_of(agent: &Agent, url: &str) -> Result<String> {
    // Only the hub's own answer names the commit; the storage that it redirects to does not.
    let response = agent.head(url).config().max_redirects(0).build().call()?;
    let commit = response.headers().get("x-repo-commit").and_then(|value| value.to_str().ok());
    let is_hash = |commit: &&str| commit.len() == 40 && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
    Ok(commit.filter(is_hash).context("the server names no commit, so it is not a Hugging Face hub")?.into())
}

fn download(agent: &Agent, url: &str, path: &Path) -> Result<()> {
    let body = agent.get(url).call()?.into_body();
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left")?;
    let file = path.file_name().unwrap_or_default().display().to_string();
    let bar = body.content_length().map_or_else(ProgressBar::no_length, ProgressBar::new);
    let bar = bar.with_style(style).with_message(file);
    if bar.is_hidden() {
        eprintln!("downloading {url}");
    }
    save(path, bar.wrap_read(body.into_reader()))
}

/// Gives the file its name only once it is whole, so that a broken download is never used.
fn save(path: &Path, mut content: impl io::Read) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    // `create_new` gives the usual permissions, where a temporary file would be private.
    let mut draft = fs::create_dir_all(folder)
        .and_then(|()| tempfile::Builder::new().make_in(folder, |draft| fs::File::create_new(draft)))
        .with_context(|| format!("cannot write in {}", folder.display()))?;
    io::copy(&mut content, &mut draft)?;
    draft.persist(path).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(())
}
