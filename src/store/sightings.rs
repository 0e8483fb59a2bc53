//! What each image or mesh file was made into, as hashes beside the commit. It spares a sync the decoding.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Write;

use serde::{Deserialize, Serialize};

use super::folder::{DESCRIBED, Folder};
use crate::error::{At, Result};
use crate::files::Replacement;
use crate::format;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Sighting {
    /// Of the file's name, size, times and inode, if a later change would show in those.
    pub stamp: Option<u64>,
    pub content: u64,
    pub descriptor: u64,
}

impl Folder {
    /// The first group is that of the last build or sync, and each insert since has added one.
    pub fn read_sightings(&self) -> Vec<Vec<Sighting>> {
        let bytes = fs::read(self.0.join(DESCRIBED)).unwrap_or_default();
        let mut rest = &bytes[..];
        std::iter::from_fn(|| format::unframe(&mut rest)).flat_map(format::decode).collect()
    }

    pub fn write_sightings(&self, groups: &[Vec<Sighting>]) -> Result<()> {
        let path = self.0.join(DESCRIBED);
        if groups.iter().all(Vec::is_empty) {
            return if path.exists() { fs::remove_file(&path).at(&path) } else { Ok(()) };
        }
        let bytes: Vec<_> = groups.iter().flat_map(|group| format::frame(&format::encode(group))).collect();
        if fs::read(&path).is_ok_and(|old| old == bytes) {
            return Ok(());
        }
        Replacement::unchecked(&path).write(|file| file.write_all(&bytes))
    }

    pub fn add_sightings(&self, group: &[Sighting]) -> Result<()> {
        let path = self.0.join(DESCRIBED);
        let mut file = File::options().append(true).create(true).open(&path).at(&path)?;
        if file.metadata().at(&path)?.len() == 0 {
            file.write_all(&format::frame(&format::encode::<[Sighting]>(&[]))).at(&path)?;
        }
        file.write_all(&format::frame(&format::encode(group))).at(&path)
    }

    /// Drops the sightings of all but these descriptors.
    pub fn keep_sightings_of(&self, descriptors: &HashSet<u64>) -> Result<()> {
        let mut groups = self.read_sightings();
        groups.iter_mut().for_each(|group| group.retain(|sighting| descriptors.contains(&sighting.descriptor)));
        self.write_sightings(&groups)
    }
}
