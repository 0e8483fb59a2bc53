//! Lists the files under a folder.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};

use super::options::Options;
use crate::error::{At, Error, Result};
use crate::files::folder_of;
use crate::store::Folder;

/// What operating systems and network drives keep among their users' files: thumbnails, bins and snapshots.
const SYSTEM_FOLDERS: [&str; 9] = [
    "__MACOSX",
    "@eaDir",
    "#recycle",
    "#snapshot",
    "@Recycle",
    "@Recently-Snapshot",
    "$RECYCLE.BIN",
    "System Volume Information",
    "lost+found",
];

pub struct Patterns {
    include: GlobSet,
    exclude: GlobSet,
}

impl Patterns {
    pub fn new(include: &[String], exclude: &[String]) -> Result<Self> {
        let glob = |pattern: &String| {
            GlobBuilder::new(pattern.trim_start_matches("./").trim_end_matches('/')).case_insensitive(true).build()
        };
        let set = |patterns: &[String]| {
            patterns.iter().map(glob).collect::<Result<Vec<_>, _>>().and_then(GlobSet::new).map_err(Error::invalid)
        };
        Ok(Self { include: set(include)?, exclude: set(exclude)? })
    }

    pub fn exclude(&self, path: &Path, folder: &Path) -> bool {
        matches(&self.exclude, path, folder)
    }

    fn include(&self, path: &Path, folder: &Path) -> bool {
        self.include.is_empty() || matches(&self.include, path, folder)
    }

    /// Whether a listing of `folder` would have this file, which lies within it.
    pub fn admit(&self, file: &Path, folder: &Path) -> bool {
        let mut places = file.ancestors().take_while(|&place| place != folder);
        self.include(file, folder) && !places.any(|place| is_hidden(place) || self.exclude(place, folder))
    }
}

fn is_hidden(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.as_bytes().starts_with(b".") || SYSTEM_FOLDERS.iter().any(|own| name.eq_ignore_ascii_case(own))
}

/// Where a path leads. A link to a file is not followed, since the name is the link's.
pub fn resolved(path: &Path) -> Option<PathBuf> {
    match path.file_name() {
        Some(name) if !path.is_dir() => Some(folder_of(path).canonicalize().ok()?.join(name)),
        _ => path.canonicalize().ok(),
    }
}

/// The device and the inode, which all paths to one file share.
pub fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

/// Whether a pattern matches a file's name, its path within the folder, or its whole path.
fn matches(patterns: &GlobSet, path: &Path, folder: &Path) -> bool {
    let within = |folder: &Path| path.strip_prefix(folder).unwrap_or(path);
    let names = [Path::new(path.file_name().unwrap_or_default()), within(folder), within(Path::new("."))];
    names.iter().any(|name| patterns.is_match(name))
}

#[derive(Default)]
pub struct Listing {
    /// The files that are included, sorted by path.
    pub files: Vec<PathBuf>,
    /// Hidden and excluded files and folders, and indexes.
    pub left_out: Vec<PathBuf>,
    /// Files that are not included.
    pub unmatched: Vec<PathBuf>,
    /// Links that lead to a folder, or to nothing.
    pub links: Vec<PathBuf>,
    /// Folders that are on another device than the one around them.
    pub mounts: Vec<PathBuf>,
}

pub fn list(folder: &Path, patterns: &Patterns, options: &Options) -> Result<Listing> {
    let own_files = options.exclude.iter().chain(&options.outputs).chain(&options.labels).chain(&options.hints);
    let own_files: Vec<_> = own_files.filter_map(|path| identity(path)).collect();

    let mut listing = Listing::default();
    let mut walk = walkdir::WalkDir::new(folder).min_depth(1).follow_links(true).into_iter();
    while let Some(entry) = walk.next() {
        // A link to nothing has no entry. It is listed as a file, and fails when it is read.
        let (path, entry) = match entry {
            Ok(entry) => (entry.path().to_owned(), Some(entry)),
            Err(error) if error.loop_ancestor().is_some() => continue,
            Err(error) => match error.path() {
                Some(path) if path.is_symlink() => (path.to_owned(), None),
                path => {
                    let path = path.unwrap_or(folder).to_owned();
                    return Err(error.into_io_error().unwrap_or(std::io::ErrorKind::Other.into())).at(&path);
                }
            },
        };
        let is_folder = entry.as_ref().is_some_and(|entry| entry.file_type().is_dir());
        let is_file = entry.as_ref().is_none_or(|entry| entry.file_type().is_file());
        let is_link = entry.is_none_or(|entry| entry.path_is_symlink());
        if is_hidden(&path)
            || patterns.exclude(&path, folder)
            || identity(&path).is_some_and(|file| own_files.contains(&file))
            || is_folder && Folder(path.clone()).holds_index()
        {
            if is_folder {
                walk.skip_current_dir();
            }
            listing.left_out.push(path);
            continue;
        }
        let device = |path: &Path| identity(path).map(|(device, _)| device);
        if is_link && (is_folder || !path.exists()) {
            listing.links.push(path.clone());
        } else if is_folder && path.parent().is_some_and(|parent| device(parent) != device(&path)) {
            listing.mounts.push(path.clone());
        }
        if is_file && patterns.include(&path, folder) {
            listing.files.push(path);
        } else if !is_folder {
            listing.unmatched.push(path);
        }
    }
    listing.files.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(listing)
}
