//! Writes the files of one commit. If it is dropped before the end, it leaves no trace.

use std::fs::{self, File};
use std::io::Write;

use super::contents::{Change, Contents};
use super::folder::Folder;
use super::lock::Lock;
use super::log::Log;
use super::manifest::{Files, Manifest};
use super::objects::{Appender, Extent, ObjectMap};
use super::runs::{Rows, Runs};
use super::snapshot::Snapshot;
use crate::error::{At, Result};
use crate::files::{Replacement, sync};
use crate::format::{self, ColumnWriter};
use crate::monitor::Monitor;

/// Every reader replays the tail, so past this many changes it is folded into a new base.
pub(crate) const LONGEST_TAIL: u64 = 512;

pub(crate) struct Writer<'a> {
    folder: &'a Folder,
    monitor: &'a dyn Monitor,
    generation: u64,
    commit: u64,
    objects: Appender,
    /// The commit that is added to; `None` for a new generation.
    previous: Option<&'a Snapshot>,
    // Last, so that the files above are closed before the folder is tidied.
    _tidy: Tidy<'a>,
}

struct Tidy<'a> {
    folder: &'a Folder,
    _lock: &'a Lock,
    new_generation: Option<u64>,
}

impl Drop for Tidy<'_> {
    fn drop(&mut self) {
        // What cannot be removed now is removed by the next writer.
        let _ = self.folder.tidy();
        // Beside a damaged manifest nothing is tidied, and `repair` must not take this for the index.
        if let (Some(generation), Err(crate::Error::Damaged { .. })) =
            (self.new_generation, self.folder.read_manifest())
        {
            let _ = fs::remove_dir_all(self.folder.generation(generation));
        }
    }
}

impl<'a> Writer<'a> {
    /// Adds to the current generation.
    pub fn appending(
        folder: &'a Folder,
        lock: &'a Lock,
        previous: &'a Snapshot,
        monitor: &'a dyn Monitor,
    ) -> Result<Self> {
        folder.tidy()?;
        let manifest = &previous.manifest;
        let generation = manifest.files.generation;
        let objects = Appender::open(&folder.objects(generation), manifest.files.objects_bytes)?;
        Ok(Self {
            folder,
            monitor,
            generation,
            commit: manifest.commit + 1,
            objects,
            previous: Some(previous),
            _tidy: Tidy { folder, _lock: lock, new_generation: None },
        })
    }

    /// Starts a generation that will replace the current one, if there is one.
    pub fn replacing(folder: &'a Folder, lock: &'a Lock, monitor: &'a dyn Monitor) -> Result<Self> {
        let last_commit = folder.read_manifest().map_or(0, |manifest| manifest.commit);
        let generation = folder.generations().into_iter().fold(last_commit, u64::max) + 1;
        let _tidy = Tidy { folder, _lock: lock, new_generation: Some(generation) };
        if !folder.holds_index() {
            folder.tidy()?;
            File::create(folder.first_build()).at(&folder.first_build())?;
            sync(&folder.0)?;
        }
        fs::create_dir(folder.generation(generation)).at(&folder.generation(generation))?;
        let objects = Appender::open(&folder.objects(generation), 0)?;
        Ok(Self { folder, monitor, generation, commit: generation, objects, previous: None, _tidy })
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<Extent> {
        self.objects.append(bytes)
    }

    /// The objects file with all that has been appended.
    pub fn objects(&mut self) -> Result<ObjectMap> {
        self.objects.map()
    }

    /// Makes `contents` the index. They are the previous commit with these `changes`, or else a whole generation that
    /// has been folded and has no removed node. Until the last step, nothing that the current manifest names changes.
    pub fn commit(
        mut self,
        mut manifest: Manifest,
        mut contents: Contents,
        changes: Vec<Change>,
        values: &dyn Rows,
    ) -> Result<()> {
        self.monitor.stage("saving", 5);
        if self.previous.is_none() {
            manifest.files = Files::default();
            manifest.setup.clear();
        }
        if manifest.setup.is_empty() && !manifest.spec.setup.is_empty() {
            manifest.setup = vec![self.append(&manifest.spec.setup)?, self.append(&manifest.spec.setup)?];
        }
        self.objects.sync()?;
        manifest.commit = self.commit;
        manifest.files.generation = self.generation;
        manifest.files.objects_bytes = self.objects.length;
        manifest.files.tail_changes += changes.len() as u64;
        manifest.distances.transposed = contents.graph.len() as u32;
        self.monitor.advance(1);

        let path = self.folder.log(self.generation);
        let log = match self.previous {
            Some(previous) => Log::resume(&path, &previous.manifest)?,
            None => Log::create(&path)?,
        };
        match self.previous {
            Some(_) => log.write_changes(&mut manifest, changes.iter().cloned().map(Ok))?,
            None => log.write_changes(&mut manifest, contents.as_changes()?)?,
        }
        self.monitor.advance(1);

        if self.previous.is_none() {
            self.write_base(&mut manifest, &contents)?;
        } else if manifest.files.tail_changes > LONGEST_TAIL {
            contents.fold()?;
            self.write_base(&mut manifest, &contents)?;
        } else {
            let mut tail = Appender::open(&self.folder.tail(&manifest), manifest.files.tail_bytes)?;
            tail.append(&format::frame(&format::encode(&changes)))?;
            manifest.files.tail_bytes = tail.length;
            tail.sync()?;
        }
        let generation = self.folder.generation(self.generation);
        let runs = self.previous.map_or_else(Runs::default, |previous| previous.runs.clone());
        manifest.distances.runs = runs.add(values, &generation, self.commit, manifest.files.log_hash as u32)?;
        sync(&generation)?;
        sync(&self.folder.0)?;
        self.monitor.advance(1);

        log.finish(&manifest)?;
        self.monitor.advance(1);

        Replacement::unchecked(&self.folder.manifest()).write(|file| file.write_all(&manifest.encode()))?;
        if fs::remove_file(self.folder.first_build()).is_ok() {
            sync(&self.folder.0)?;
            // The index's own name has to be on disk too. Its parent may be unreadable.
            let _ = sync(&self.folder.0.join(".."));
        }
        self.monitor.advance(1);
        Ok(())
    }

    fn write_base(&self, manifest: &mut Manifest, contents: &Contents) -> Result<()> {
        manifest.files = Files { base_commit: self.commit, tail_bytes: 0, tail_changes: 0, ..manifest.files.clone() };
        let mut base = ColumnWriter::create(&self.folder.base(manifest), manifest.files.log_hash as u32)?;
        contents.graph.write(&mut base)?;
        contents.catalog.write(&mut base)?;
        contents.hints.write(&mut base)?;
        manifest.files.base = base.finish()?;
        Appender::open(&self.folder.tail(manifest), 0)?.sync()
    }
}
