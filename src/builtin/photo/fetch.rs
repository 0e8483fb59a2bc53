//! A model's files: in a folder, in Hugging Face's cache, or else from huggingface.co.
//!
//! The crate hf-hub would do this, but its 0.5 fails on mirrors that give a file's tag only for HEAD, as the
//! Python client asks, and its 1.0 links crates under the MPL.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ureq::tls::{RootCerts, TlsConfig};

use crate::error::{Error, Failure, Result};
use crate::files::Replacement;
use crate::monitor::{Monitor, go_on};

const FILES: [&str; 2] = ["config.json", "model.safetensors"];
/// To connect, for an answer to start, and for a whole file.
const PATIENCE: [Duration; 3] = [Duration::from_secs(20), Duration::from_secs(300), Duration::from_secs(7200)];
const STEP_BYTES: u64 = 1 << 18;

/// The configuration and the weights.
pub fn files(source: &str, monitor: &dyn Monitor) -> Result<[PathBuf; 2]> {
    let is_word = |word: &str| {
        word.starts_with(char::is_alphanumeric) && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    if Path::new(source).is_dir()
        || !source.split_once('/').is_some_and(|(owner, name)| is_word(owner) && is_word(name))
    {
        let files = FILES.map(|name| Path::new(source).join(name));
        return match files.iter().find(|file| !file.is_file()) {
            None => Ok(files),
            Some(file) => Err(Error::input(file.display(), "there is no such file").remedied(
                "a model is a folder with config.json and model.safetensors, or a name such as facebook/dinov2-small; \
                 give one with [--measure=] photo:model=FOLDER",
            )),
        };
    }
    let cache = cache().ok_or_else(|| unreachable(source, "there is no home folder for its cache".into()))?;
    let folder = cache.join(format!("models--{}", source.replace('/', "--")));
    let known = std::fs::read_to_string(folder.join("refs/main")).map(|commit| snapshot(&folder, commit.trim()));
    match known {
        Ok(files) if files.iter().all(|file| file.is_file()) => Ok(files),
        _ => download(source, &folder, monitor).or_else(|cause| go_on(monitor).and(Err(unreachable(source, cause)))),
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Where Hugging Face's own clients keep their files.
fn cache() -> Option<PathBuf> {
    let path = |name| variable(name).map(PathBuf::from);
    let caches = || path("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let home = || path("HF_HOME").or_else(|| Some(caches()?.join("huggingface")));
    path("HF_HUB_CACHE").or_else(|| Some(home()?.join("hub")))
}

fn snapshot(folder: &Path, commit: &str) -> [PathBuf; 2] {
    FILES.map(|name| folder.join("snapshots").join(commit).join(name))
}

fn unreachable(model: &str, cause: Failure) -> Error {
    let [config, weights] = FILES;
    let cause = format!(
        "the model {model} cannot be fetched ({cause}); it takes {config} and {weights} from https://huggingface.co/{model}"
    );
    Error::invalid(cause).remedied("put both into a folder, and pass [--measure=] photo:model=FOLDER")
}

fn download(model: &str, folder: &Path, monitor: &dyn Monitor) -> Result<[PathBuf; 2], Failure> {
    if variable("HF_HUB_OFFLINE").is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase())) {
        return Err(format!("$HF_HUB_OFFLINE is set, and it is not in {}", folder.display()).into());
    }
    monitor.notice(&format!("fetching {model} into {}", folder.display()));
    let [connecting, answering, sending] = PATIENCE.map(Some);
    let client = ureq::Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .redirect_auth_headers(ureq::config::RedirectAuthHeaders::SameHost)
        .timeout_connect(connecting)
        .timeout_recv_response(answering)
        .timeout_recv_body(sending)
        .build()
        .new_agent();
    let endpoint = variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
    let address = |name| format!("{}/{model}/resolve/main/{name}", endpoint.trim_end_matches('/'));
    let signed = |request: ureq::RequestBuilder<_>| match variable("HF_TOKEN") {
        Some(token) => request.header("authorization", format!("Bearer {token}")),
        None => request,
    };
    let head = signed(client.head(address(FILES[0]))).call()?;
    let commit = head.headers().get("x-repo-commit").and_then(|commit| commit.to_str().ok());
    let commit = commit.filter(|commit| commit.chars().all(|c| c.is_ascii_hexdigit())).ok_or("no commit is named")?;
    let files = snapshot(folder, commit);
    std::fs::create_dir_all(folder.join("snapshots").join(commit))?;
    for (name, path) in FILES.into_iter().zip(&files).filter(|(_, path)| !path.is_file()) {
        let body = signed(client.get(address(name))).call()?.into_body();
        monitor.stage("fetching the model's bytes", body.content_length().unwrap_or(0));
        let mut bytes = body.into_reader();
        Replacement::unchecked(path).write(|file| {
            while let count @ 1.. = std::io::copy(&mut bytes.by_ref().take(STEP_BYTES), file)? {
                monitor.advance(count);
                go_on(monitor).map_err(std::io::Error::other)?;
            }
            Ok(())
        })?;
    }
    std::fs::create_dir_all(folder.join("refs"))?;
    Replacement::unchecked(&folder.join("refs/main"))
        .write(|file| std::io::Write::write_all(file, commit.as_bytes()))?;
    Ok(files)
}
