//! The names in an index's folder, and the clearing of what unfinished work left there.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::manifest::Manifest;
use super::runs;
use crate::error::{At, Error, Result};
use crate::files::{UNFINISHED, sync};
use crate::format::{self, MAGIC, MANIFEST};

pub(super) const LOCK: &str = "writer.lock";
const BUILD_JOURNAL: &str = "calls.journal";
const INDEX_JOURNAL: &str = "index.journal";
const FAILED_PAIRS: &str = "failed-pairs";
/// The list of the runs that readers have made of the index's journal.
pub(super) const SORTED_CALLS: &str = "journal.sorted";
/// Present until the first commit, which tells a build that was stopped from a lost manifest.
const FIRST_BUILD: &str = "first-build";
pub(super) const SIDE_CACHE: &str = "tuning";
pub(super) const AUDITS: &str = "audits";
/// Hashes that say what each image file was made into.
pub(super) const DESCRIBED: &str = "files.seen";
const PENDING: &str = "files.pending";
const GENERATION: &str = "generation-";
const SET_ASIDE: &str = "damaged-";
/// NFS gives such a name to a file that is deleted while a process has it open.
const DELETED_ON_NFS: &str = ".nfs";

#[derive(Clone)]
pub(crate) struct Folder(pub PathBuf);

impl Folder {
    /// The folder around the index. Paths within it are stored relative to it, so that both can move together.
    pub fn home(&self) -> PathBuf {
        let own = self.0.canonicalize().ok().and_then(|own| own.parent().map(Path::to_owned));
        // A build has yet to make the index's own folder.
        own.or_else(|| Path::new(".").join(&self.0).parent()?.canonicalize().ok()).unwrap_or_default()
    }

    pub fn manifest(&self) -> PathBuf {
        self.0.join(MANIFEST)
    }

    pub fn read_manifest(&self) -> Result<Manifest> {
        let path = self.manifest();
        let fault = match fs::read(&path) {
            Ok(bytes) if bytes.starts_with(MAGIC) => return Manifest::decode(&bytes, &path),
            Ok(_) => "it does not start as a manifest does",
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => "it is missing",
            Err(error) => return Err(error).at(&path),
        };
        if !self.holds_index() {
            Err(Error::NoIndex(self.0.clone()))
        } else if format::has_manifest(&self.0) {
            // A first build has just been committed.
            self.read_manifest()
        } else {
            Err(Error::damaged(&path, fault))
        }
    }

    /// The calls of a build that has not been committed.
    pub fn build_journal(&self) -> PathBuf {
        self.0.join(BUILD_JOURNAL)
    }

    /// The calls of readers, and of changes that have not been committed.
    pub fn index_journal(&self) -> PathBuf {
        self.0.join(INDEX_JOURNAL)
    }

    /// The pairs that have failed and were passed over.
    pub fn failed_pairs(&self) -> PathBuf {
        self.0.join(FAILED_PAIRS)
    }

    /// What a model has made of files that are in no commit yet.
    pub fn pending(&self) -> PathBuf {
        self.0.join(PENDING)
    }

    pub fn delete_pending_descriptors(&self) {
        let _ = fs::remove_file(self.pending());
    }

    /// Whether readers may leave files here. Modes do not bind root, but they say what the folder is meant for.
    pub fn is_writable(&self) -> bool {
        self.0.metadata().is_ok_and(|folder| !folder.permissions().readonly())
    }

    pub fn first_build(&self) -> PathBuf {
        self.0.join(FIRST_BUILD)
    }

    pub fn generation(&self, generation: u64) -> PathBuf {
        self.0.join(format!("{GENERATION}{generation}"))
    }

    pub fn objects(&self, generation: u64) -> PathBuf {
        self.generation(generation).join("objects")
    }

    pub fn log(&self, generation: u64) -> PathBuf {
        self.generation(generation).join("sled")
    }

    pub fn base(&self, manifest: &Manifest) -> PathBuf {
        self.generation(manifest.files.generation).join(format!("base-{}", manifest.files.base_commit))
    }

    pub fn tail(&self, manifest: &Manifest) -> PathBuf {
        self.generation(manifest.files.generation).join(format!("tail-{}", manifest.files.base_commit))
    }

    /// The numbers of the generations that are there, in order.
    pub fn generations(&self) -> Vec<u64> {
        let mut numbers: Vec<_> =
            names(&self.0).filter_map(|name| name.strip_prefix(GENERATION)?.parse().ok()).collect();
        numbers.sort_unstable();
        numbers
    }

    /// The generations that hold more than the deleted files which NFS keeps for their readers.
    pub fn filled_generations(&self) -> Vec<u64> {
        let mut numbers = self.generations();
        numbers.retain(|&number| names(&self.generation(number)).any(|name| !name.starts_with(DELETED_ON_NFS)));
        numbers
    }

    /// Whether an index was ever committed here, be it whole or not.
    pub fn holds_index(&self) -> bool {
        let files = |number| [self.objects(number), self.log(number).join("conf"), self.log(number).join("db")];
        let is_whole = |&number: &u64| files(number).iter().all(|file| file.is_file());
        let was_committed = self.manifest().exists() || !self.first_build().exists();
        format::has_manifest(&self.0) || was_committed && self.generations().iter().any(is_whole)
    }

    /// Fails unless a build may write here: nothing but vindex's own files is ever replaced.
    pub fn check_is_ours(&self) -> Result<()> {
        let is_ours = |name: &String| {
            let started = self.first_build().exists();
            name.starts_with('.')
                || name == "lost+found"
                || [LOCK, FIRST_BUILD, DESCRIBED, PENDING, FAILED_PAIRS].contains(&name.as_str())
                || name.starts_with(BUILD_JOURNAL)
                || started && name.starts_with(GENERATION)
        };
        let cause = if self.0.exists() && !self.0.is_dir() {
            "this is a file, not an index".into()
        } else if let Some(name) = names(&self.0).find(|name| !is_ours(name))
            && !self.holds_index()
        {
            format!("this folder is not an index and holds other files, such as {name:?}")
        } else {
            return Ok(());
        };
        Err(Error::input(self.0.display(), format!("{cause}; name a new or empty folder")))
    }

    /// Removes whatever the current manifest does not name, the journals aside. Where the manifest
    /// is damaged, everything stays for `repair`. The caller holds the lock.
    pub(super) fn tidy(&self) -> Result<()> {
        let manifest = match self.read_manifest() {
            Ok(manifest) => Some(manifest),
            Err(Error::NoIndex(_)) => None,
            Err(_) => return Ok(()),
        };
        let current = manifest.as_ref().map(|manifest| manifest.files.generation);
        // A manifest whose own generation is gone may be the one thing that is wrong.
        if current.is_some_and(|current| !self.generation(current).exists()) {
            return Ok(());
        }
        // A writer that was killed may not have synced its rename, and the manifest before names what goes now.
        sync(&self.0)?;
        for number in self.generations().into_iter().filter(|&number| Some(number) != current) {
            remove_all(&self.generation(number))?;
        }
        let is_left_over = |name: &String| {
            [UNFINISHED, runs::PREFIX].iter().any(|start| name.starts_with(start))
                || [FIRST_BUILD, SIDE_CACHE, AUDITS, SORTED_CALLS].contains(&name.as_str())
        };
        let mut unwanted: Vec<_> = names(&self.0).filter(is_left_over).map(|name| self.0.join(name)).collect();
        if let Some(manifest) = &manifest {
            let files = &manifest.files;
            let generation = self.generation(files.generation);
            let runs = manifest.distances.runs.iter().map(|run| run.path(&generation));
            let named: Vec<_> = runs.chain([self.base(manifest), self.tail(manifest)]).collect();
            let is_read_file =
                |name: &String| ["base-", "tail-", runs::PREFIX].iter().any(|kind| name.starts_with(kind));
            let read_files = names(&generation).filter(is_read_file).map(|name| generation.join(name));
            unwanted.extend(read_files.filter(|path| !named.contains(path)));
            for (path, length) in
                [(self.objects(files.generation), files.objects_bytes), (self.tail(manifest), files.tail_bytes)]
            {
                if path.metadata().is_ok_and(|file| file.len() > length) {
                    File::options().write(true).open(&path).and_then(|file| file.set_len(length)).at(&path)?;
                }
            }
        }
        unwanted.iter().try_for_each(|path| remove_all(path))
    }

    /// Keeps the files of these generations in a folder that no writer tidies, and returns that.
    /// They are linked and not moved, so that the index is never without them.
    pub fn set_aside(&self, generations: &[u64], commit: u64) -> Result<PathBuf> {
        let aside = self.0.join(format!("{SET_ASIDE}{commit}"));
        for entry in generations.iter().flat_map(|&number| walkdir::WalkDir::new(self.generation(number))).flatten() {
            let source = entry.path();
            let target = aside.join(source.strip_prefix(&self.0).unwrap_or(source));
            if entry.file_type().is_dir() {
                fs::create_dir_all(&target).at(&target)?;
            } else if !target.exists() {
                fs::hard_link(source, &target).or_else(|_| fs::copy(source, &target).map(drop)).at(&target)?;
            }
        }
        Ok(aside)
    }

    /// Deletes the folders that `repair` has set aside, and returns them.
    pub fn discard_set_aside(&self) -> Result<Vec<PathBuf>> {
        let folders = names(&self.0).filter(|name| name.starts_with(SET_ASIDE)).map(|name| self.0.join(name));
        folders.map(|folder| remove_all(&folder).map(|()| folder)).collect()
    }

    /// The bytes of all files.
    pub fn size(&self) -> u64 {
        let files = walkdir::WalkDir::new(&self.0).into_iter().filter_map(|entry| entry.ok()?.metadata().ok());
        files.filter(|file| file.is_file()).map(|file| file.len()).sum()
    }
}

/// Deletes a file, or a folder with all that it holds. On NFS a file that a reader has open stays until it is closed,
/// and so does its folder. A later writer deletes those.
fn remove_all(path: &Path) -> Result<()> {
    for entry in walkdir::WalkDir::new(path).contents_first(true).into_iter().flatten() {
        let path = entry.path();
        let removed = if entry.file_type().is_dir() { fs::remove_dir(path) } else { fs::remove_file(path) };
        match removed.as_ref().map_err(std::io::Error::kind) {
            Err(ErrorKind::ResourceBusy | ErrorKind::DirectoryNotEmpty | ErrorKind::NotFound) => {}
            _ => removed.at(path)?,
        }
    }
    Ok(())
}

pub(super) fn names(folder: &Path) -> impl Iterator<Item = String> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name().to_string_lossy().into_owned())
}
