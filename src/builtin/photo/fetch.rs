//! A model's files: in a folder, in Hugging Face's cache, or else from huggingface.co.
//!
//! The crate hf-hub would do this, but its 0.5 fails on mirrors that give a file's tag only for HEAD, as the
//! Python client asks, and its 1.0 links crates under the MPL.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ureq::tls::{RootCerts, TlsConfig};

use crate::error::{Error, Failure, Result};
use crate::files::Replacement;
use crate::monitor::{Monitor, go_on};

const FILES: [&str; 2] = ["config.json", "model.safetensors"];
const STEP_BYTES: u64 = 1 << 18;

/// The configuration and the weights.
pub fn files(source: &str, monitor: &dyn Monitor) -> Result<[PathBuf; 2]> {
    let is_word = |word: &str| {
        word.starts_with(char::is_alphanumeric) && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let is_model_name = source.split_once('/').is_some_and(|(owner, name)| is_word(owner) && is_word(name));
    if Path::new(source).is_dir() || !is_model_name {
        let files = FILES.map(|name| Path::new(source).join(name));
        return match files.iter().find(|file| !file.is_file()) {
            None => Ok(files),
            Some(file) => Err(Error::input(file.display(), "there is no such file").remedied(
                "a model is a folder with config.json and model.safetensors, or a name such as facebook/dinov2-small; \
                 give one with [--measure=] photo:model=FOLDER",
            )),
        };
    }
    let cache = cache().ok_or_else(|| cannot_fetch(source, "there is no home folder for its cache".into()))?;
    let folder = cache.join(format!("models--{}", source.replace('/', "--")));
    let known = std::fs::read_to_string(folder.join("refs/main")).map(|commit| snapshot(&folder, commit.trim()));
    if let Ok(files) = known
        && files.iter().all(|file| file.is_file())
    {
        return Ok(files);
    }
    // A download that was cancelled is reported as cancelled, and not as failed.
    download(source, &folder, monitor).or_else(|cause| go_on(monitor).and(Err(cannot_fetch(source, cause))))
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

fn cannot_fetch(model: &str, cause: Failure) -> Error {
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
    let client = ureq::Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .redirect_auth_headers(ureq::config::RedirectAuthHeaders::SameHost)
        .timeout_connect(Some(Duration::from_secs(20)))
        .timeout_recv_response(Some(Duration::from_secs(300)))
        .timeout_recv_body(Some(Duration::from_secs(7200)))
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
    Replacement::unchecked(&folder.join("refs/main")).write(|file| file.write_all(commit.as_bytes()))?;
    Ok(files)
}
