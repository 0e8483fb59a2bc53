//! The start of the index's journal as runs, so that a reader which needs few of its calls need not read them all.
//!
//! Readers write these files, and the next change removes them. Losing them, as when two readers write at once,
//! costs only time.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::MetadataExt;

use serde::{Deserialize, Serialize};

use super::folder::{Folder, SORTED_CALLS, names};
use super::manifest::Manifest;
use super::runs::{self, Rows, RunRef, Runs};
use crate::error::{At, Result};
use crate::files::Replacement;
use crate::format;

#[derive(Serialize, Deserialize)]
struct List {
    /// The hash of the manifest whose nodes the runs are between.
    commit: u64,
    /// The journal's inode, and how many of its bytes the runs stand for.
    journal: u64,
    length: u64,
    runs: Vec<RunRef>,
}

impl Folder {
    /// The runs and the length that they stand for, if they were made for this commit and this `journal`.
    pub fn read_sorted_calls(&self, manifest: &Manifest, journal: &File) -> Option<(Runs, u64)> {
        let bytes = fs::read(self.0.join(SORTED_CALLS)).ok()?;
        let journal = journal.metadata().ok()?;
        let list: List = format::decode(format::unframe(&mut &bytes[..])?).ok()?;
        if list.commit != manifest.hash() || list.journal != journal.ino() || list.length > journal.len() {
            return None;
        }
        Some((Runs::open(&self.0, &list.runs).ok()?, list.length))
    }

    /// Adds `calls` to the `earlier` runs, which then stand for the first `length` bytes of the journal.
    pub fn write_sorted_calls(
        &self,
        manifest: &Manifest,
        journal: &File,
        length: u64,
        earlier: &Runs,
        calls: &dyn Rows,
    ) -> Result<()> {
        let journal = journal.metadata().at(&self.0)?;
        let number = crate::fork::unique_number();
        let runs = earlier.add(calls, &self.0, number, number as u32)?;
        let paths: Vec<_> = runs.iter().map(|run| run.path(&self.0)).collect();
        if let Some(newest) = paths.last() {
            fs::set_permissions(newest, journal.permissions()).at(newest)?;
        }
        let list = List { commit: manifest.hash(), journal: journal.ino(), length, runs };
        let frame = format::frame(&format::encode(&list));
        Replacement::unchecked(&self.0.join(SORTED_CALLS)).write(|file| file.write_all(&frame))?;
        let all = names(&self.0).filter(|name| name.starts_with(runs::PREFIX)).map(|name| self.0.join(name));
        all.filter(|path| !paths.contains(path)).try_for_each(|path| fs::remove_file(&path).at(&path))
    }
}
