//! The manifest: everything about a commit that is not per object, and the files that make it up.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Extent, Folder};
use crate::error::{At, Error, Result};
use crate::files::Replacement;
use crate::format::{self, FORMAT, Layout};
use crate::measure::{Profile, Spec};
use crate::search::Tuning;
use crate::select::{Loss, Selection, Strategy};

const MAGIC: &[u8; 8] = b"\x89vindex\n";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub commit: u64,
    pub files: Files,
    pub spec: Spec,
    pub settings: Settings,
    pub profile: Profile,
    pub vantages: Vec<Vantage>,
    /// The serial number of the next object.
    pub next_serial: u32,
    pub tuning: Tuning,
    pub probes: Vec<ProbeRef>,
    pub upkeep: Upkeep,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Files {
    pub generation: u64,
    pub objects_bytes: u64,
    /// The commit that wrote the base, which also names the tail.
    pub base_commit: u64,
    pub base: Layout,
    pub tail_bytes: u64,
    pub tail_changes: u64,
    /// A hash chained over the generation's changes, which shows a gap in the record.
    pub record_hash: u64,
}

/// How the index was built, and is built again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Settings {
    pub p: usize,
    pub strategy: Strategy,
    pub loss: Loss,
    pub selection: Selection,
    pub sample: Option<usize>,
    pub calls_per_object: Option<usize>,
    pub seed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Vantage {
    pub node: u32,
    /// Some object lacks its distance to this one, so the column is no longer used.
    pub retired: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ProbeRef {
    pub node: Option<u32>,
    pub horizon: u32,
    pub radius: f32,
    /// Its distances, in the objects file.
    pub links: Extent,
}

/// What decides when the index tunes itself again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Upkeep {
    /// The live objects when the vantage objects were chosen, and when the model was trained.
    pub chosen_at: usize,
    pub trained_at: usize,
    /// Objects added or removed since the last calibration.
    pub changes: usize,
    /// Calls that inserts have saved up for deep searches.
    pub credit: i64,
}

impl Manifest {
    pub fn new(spec: Spec, settings: Settings) -> Self {
        let (files, profile, tuning, upkeep) = Default::default();
        Self {
            commit: 0,
            files,
            spec,
            settings,
            profile,
            vantages: vec![],
            next_serial: 0,
            tuning,
            probes: vec![],
            upkeep,
        }
    }

    /// Only whole numbers are compared: one NaN would make a manifest differ from itself.
    pub fn is_same_commit(&self, other: &Self) -> bool {
        (self.commit, &self.files) == (other.commit, &other.files)
    }

    pub fn is_at(path: &Path) -> bool {
        let mut magic = [0; MAGIC.len()];
        File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == *MAGIC
    }

    pub fn read(folder: &Folder) -> Result<Self> {
        let path = folder.manifest();
        match fs::read(&path) {
            Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                Err(error).at(&path)
            }
            Ok(bytes) if bytes.starts_with(MAGIC) => Self::decode(&bytes, &path),
            _ if !folder.holds_index() => Err(Error::NoIndex(folder.0.clone())),
            // A first build has just been committed.
            Err(_) if Self::is_at(&path) => Self::read(folder),
            Ok(_) => Err(Error::damaged(&path, "it does not start as a manifest does")),
            Err(_) => Err(Error::damaged(&path, "it is missing")),
        }
    }

    /// The magic, the format version, and a frame that holds the version again and the manifest.
    pub fn encode(&self) -> Vec<u8> {
        [&MAGIC[..], &FORMAT.to_le_bytes(), &format::frame(&format::encode(&(FORMAT, self)))].concat()
    }

    pub fn decode(bytes: &[u8], path: &Path) -> Result<Self> {
        let fault = |cause: &str| Error::damaged(path, cause);
        let (version, mut rest) = bytes
            .strip_prefix(MAGIC)
            .and_then(|rest| rest.split_first_chunk())
            .ok_or_else(|| fault("it is cut short"))?;
        let version = u32::from_le_bytes(*version);
        let payload = format::unframe(&mut rest).filter(|_| rest.is_empty());
        match payload.map(format::decode::<(u32, Self)>) {
            Some(Ok((FORMAT, manifest))) if version == FORMAT => Ok(manifest),
            Some(Ok((FORMAT, _))) => Err(fault(&format!(
                "it claims format {version}, newer or older than its content, which has format {FORMAT}"
            ))),
            _ if version > FORMAT => Err(Error::NewerFormat { path: path.to_owned(), found: version }),
            _ => Err(fault("it fails its checksum")),
        }
    }

    /// The commit point.
    pub fn publish(&self, folder: &Folder) -> Result<()> {
        Replacement::of(&folder.manifest())?.write(|file| file.write_all(&self.encode()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_manifest_with_a_nan_is_still_its_own_commit() {
        let (strategy, loss, selection) = Default::default();
        let settings = Settings { p: 1, strategy, loss, selection, sample: None, calls_per_object: None, seed: 0 };
        let mut manifest = Manifest::new(Spec::new("any"), settings);
        manifest.profile.seconds_per_call = f64::NAN;
        let read_back = Manifest::decode(&manifest.encode(), Path::new("manifest")).unwrap();
        assert!(read_back.is_same_commit(&manifest) && !read_back.is_same_commit(&Manifest { commit: 1, ..manifest }));
    }
}
