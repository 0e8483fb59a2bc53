//! Objects that only a user's program understands: files known by their hash, and JSON records.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{At, Error, Failure, Result};
use crate::fork::PerProcess;

/// An object for a [`Program`](crate::measures::Program), with the id that the program is shown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct External {
    id: String,
    content: Content,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Content {
    File {
        #[serde(with = "crate::format::bytes")]
        path: Vec<u8>,
        hash: u64,
    },
    /// A JSON object that holds the payload.
    Record(String),
    /// Here and in `RecordWith`, `own` is a JSON object with the record's other fields.
    FileWith {
        #[serde(with = "crate::format::bytes")]
        path: Vec<u8>,
        hash: u64,
        own: String,
    },
    RecordWith {
        payload: Option<String>,
        own: String,
    },
}

impl External {
    /// A file, which stays where it is. Its content is hashed now and checked before each use.
    pub(crate) fn file(id: &str, path: &Path) -> Result<Self> {
        let hash = hash_file(path).at(path)?;
        let path = std::path::absolute(path).at(path)?.as_os_str().as_bytes().to_vec();
        Ok(Self { id: id.to_owned(), content: Content::File { path, hash } })
    }

    pub(crate) fn from_json(id: &str, payload: &Value) -> Self {
        Self { id: id.to_owned(), content: Content::Record(payload.to_string()) }
    }

    /// A record that has no payload.
    pub(crate) fn of_fields(id: &str, own: String) -> Self {
        Self { id: id.to_owned(), content: Content::RecordWith { payload: None, own } }
    }

    /// Adds a record's other fields, which `own` holds as a JSON object.
    pub(crate) fn with_fields(self, own: String) -> Self {
        if own == "{}" {
            return self;
        }
        let content = match self.content {
            Content::File { path, hash } => Content::FileWith { path, hash, own },
            Content::Record(payload) => Content::RecordWith { payload: Some(payload), own },
            other => other,
        };
        Self { content, ..self }
    }

    /// Tells an object that vindex made from other bytes that happen to decode as one.
    pub(super) fn is_well_formed(&self) -> bool {
        match &self.content {
            Content::File { path, .. } | Content::FileWith { path, .. } => path.starts_with(b"/"),
            Content::Record(json) | Content::RecordWith { own: json, .. } => json.starts_with('{'),
        }
    }

    /// From the stored bytes of such an object, a hash that leaves out its id and its path.
    pub(crate) fn fingerprint(stored: &[u8]) -> Option<u64> {
        Self::stored_in(stored).map(|external| Self { id: String::new(), ..external }.lasting_hash())
    }

    /// From the stored bytes of such an object, its [`lasting_hash`](Self::lasting_hash).
    pub(crate) fn content_hash(stored: &[u8]) -> Option<u64> {
        Self::stored_in(stored).map(|external| external.lasting_hash())
    }

    /// A hash that leaves out a file's folder, which may move, and a record's id, which may be a row number.
    fn lasting_hash(&self) -> u64 {
        match &self.content {
            Content::File { hash, .. } => xxhash_rust::xxh3::xxh3_64_with_seed(self.id.as_bytes(), *hash),
            Content::Record(json) => crate::format::hash(json.as_bytes()),
            Content::FileWith { hash, own, .. } => crate::format::hash(&crate::format::encode(&(&self.id, hash, own))),
            record => crate::format::hash(&crate::format::encode(record)),
        }
    }

    /// What stands for `{a}` or `{b}`: the path, the text, any other payload as JSON, or with none its own fields.
    pub(in crate::builtin) fn argument(&self, finder: &Finder) -> Result<OsString, Failure> {
        let json = match &self.content {
            Content::File { path, hash } | Content::FileWith { path, hash, .. } => {
                return Ok(finder.find(Path::new(OsStr::from_bytes(path)), *hash)?.into());
            }
            Content::Record(json) | Content::RecordWith { payload: Some(json), .. } => json,
            Content::RecordWith { payload: None, own } => return Ok(own.into()),
        };
        let fields: serde_json::Map<String, Value> = serde_json::from_str(json)?;
        Ok(match fields.values().next() {
            Some(Value::String(text)) => text.into(),
            Some(payload) if fields.len() == 1 => payload.to_string().into(),
            _ => json.into(),
        })
    }

    /// The object as a server is sent it, with the path that a file had when it was indexed.
    pub fn to_json(&self) -> String {
        let mut json = String::new();
        let _ = self.write_json(None, &mut json);
        json
    }

    /// Appends the object's JSON to `json`. With a `finder`, a file is checked and its current path is written.
    pub(in crate::builtin) fn write_json(&self, finder: Option<&Finder>, json: &mut String) -> Result<(), Failure> {
        json.push_str("{\"id\": ");
        json.push_str(&serde_json::to_string(&self.id)?);
        if let Some(recorded) = self.path() {
            let path = match finder {
                Some(finder) => self.argument(finder)?,
                None => recorded.into(),
            };
            write!(json, ", \"path\": {}", path_as_json(&path))?;
        }
        let parts = match &self.content {
            Content::File { .. } => [None, None],
            Content::Record(fields) | Content::FileWith { own: fields, .. } => [Some(fields), None],
            Content::RecordWith { payload, own } => [payload.as_ref(), Some(own)],
        };
        for part in parts.into_iter().flatten().filter(|part| *part != "{}") {
            json.extend([", ", part.get(1..part.len().saturating_sub(1)).unwrap_or_default()]);
        }
        json.push('}');
        Ok(())
    }

    /// Where its file was when it was indexed.
    pub(crate) fn path(&self) -> Option<&Path> {
        let (Content::File { path, .. } | Content::FileWith { path, .. }) = &self.content else { return None };
        Some(Path::new(OsStr::from_bytes(path)))
    }

    /// The path or the payload, for showing.
    pub(in crate::builtin) fn summary(&self) -> String {
        match &self.content {
            Content::File { path, .. } | Content::FileWith { path, .. } => {
                String::from_utf8_lossy(path).rsplit('/').next().unwrap_or_default().to_owned()
            }
            _ => self.argument(&Finder::default()).unwrap_or_default().to_string_lossy().into_owned(),
        }
    }
}

/// Bytes that are not UTF-8 become lone surrogates, which Python opens as the same file.
fn path_as_json(path: &OsStr) -> String {
    let mut json = String::from('"');
    for chunk in path.as_bytes().utf8_chunks() {
        let quoted = Value::from(chunk.valid()).to_string();
        json.push_str(&quoted[1..quoted.len() - 1]);
        chunk.invalid().iter().for_each(|byte| _ = write!(json, "\\udc{byte:02x}"));
    }
    json + "\""
}

pub(crate) fn hash_file(path: &Path) -> io::Result<u64> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    let mut hasher = xxhash_rust::xxh3::Xxh3::new();
    while !file.fill_buf()?.is_empty() {
        hasher.update(file.buffer());
        file.consume(file.buffer().len());
    }
    Ok(hasher.digest())
}

/// A file's size and time of change.
type Stamp = (u64, SystemTime);
type Hashes = HashMap<PathBuf, (Stamp, u64)>;

/// Finds an object's file, and hashes it again only when its size or time has changed.
#[derive(Default)]
pub(crate) struct Finder {
    root: Option<PathBuf>,
    hashes: PerProcess<Mutex<Hashes>>,
}

impl Finder {
    pub fn under(root: PathBuf) -> Self {
        Self { root: Some(std::path::absolute(&root).unwrap_or(root)), ..Self::default() }
    }

    /// The root may stand for any folder of the recorded path: the hash tells which.
    fn find(&self, recorded: &Path, hash: u64) -> Result<PathBuf, Failure> {
        let suffixes = || recorded.ancestors().skip(1).filter_map(|folder| recorded.strip_prefix(folder).ok());
        let moved = self.root.iter().flat_map(|root| suffixes().map(|suffix| root.join(suffix)));
        let mut changed = None;
        for path in moved.chain([recorded.to_owned()]) {
            match self.current_hash(&path) {
                Ok(current) if current == hash => return Ok(path),
                Ok(_) => changed = Some(path),
                Err(_) => {}
            }
        }
        let error = match changed {
            Some(path) => Error::invalid(format!("{} has changed since it was indexed", path.display()))
                .remedied("restore it, or [insert] it with [--replace]"),
            None => Error::invalid(format!("{} is gone or unreadable", recorded.display()))
                .remedied("if the files were moved, say where to with [--root=]"),
        };
        Err(error.into())
    }

    fn current_hash(&self, path: &Path) -> io::Result<u64> {
        let hashes = || self.hashes.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let file = path.metadata()?;
        let stamp = (file.len(), file.modified()?);
        if let Some(&(_, hash)) = hashes().get(path).filter(|(seen, _)| *seen == stamp) {
            return Ok(hash);
        }
        let hash = hash_file(path)?;
        hashes().insert(path.to_owned(), (stamp, hash));
        Ok(hash)
    }
}
