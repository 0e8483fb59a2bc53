//! Files that appear whole or not at all.

use std::fs::{File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::error::{At, Error, Result};
use crate::format;

/// The start of the name that a file has until it is whole.
pub(crate) const UNFINISHED: &str = ".vindex-part";

/// An output file that takes its name by a rename once it is written and synced. Making one tries
/// the folder, so that a wrong path fails before the slow work.
pub(crate) struct Replacement {
    path: PathBuf,
}

impl Replacement {
    /// Prepares to replace or create `path`, or the file that it links to. A place inside an index is refused.
    pub fn of(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Err(io::ErrorKind::IsADirectory).at(path);
        }
        let mut replacement = Self::unchecked(path);
        if !replacement.is_stream() {
            replacement.path = link_target(path).at(path)?;
            let folder = replacement.folder().canonicalize().at(path)?;
            if let Some(index) = folder.ancestors().find(|folder| format::has_manifest(folder)) {
                let cause = format!("this is inside the index {}; name an output outside it", index.display());
                return Err(Error::input(path.display(), cause));
            }
            tempfile::tempfile_in(folder).at(path)?;
        }
        Ok(replacement)
    }

    /// Skips the checks of [`of`](Self::of), which would refuse the index's own files.
    pub(crate) fn unchecked(path: &Path) -> Self {
        Self { path: path.to_owned() }
    }

    /// A pipe or a device, such as `/dev/stdout`, is written to and never replaced.
    fn is_stream(&self) -> bool {
        self.path.metadata().is_ok_and(|file| !file.is_file()) || self.path.starts_with("/dev/stdout")
    }

    /// The folder that it will lie in.
    pub fn folder(&self) -> &Path {
        folder_of(&self.path)
    }

    /// Writes the content and puts it in place.
    pub fn write(&self, content: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> Result<()> {
        let fill = |file: &File| {
            let mut buffered = BufWriter::new(file);
            content(&mut buffered).and_then(|()| buffered.flush()).at(&self.path)
        };
        if self.is_stream() {
            return fill(&File::options().append(true).open(&self.path).at(&self.path)?);
        }
        // A new file gets what the umask leaves. One that is replaced is never more open than it was.
        let earlier = self.path.metadata().ok().map(|file| file.permissions());
        let mode = earlier.clone().unwrap_or(Permissions::from_mode(0o666));
        let file = tempfile::Builder::new().prefix(UNFINISHED).permissions(mode).tempfile_in(self.folder());
        let file = file.at(&self.path)?;
        if let Some(mode) = earlier {
            file.as_file().set_permissions(mode).at(&self.path)?;
        }
        fill(file.as_file())?;
        file.as_file().sync_all().at(&self.path)?;
        file.persist(&self.path).at(&self.path)?;
        sync(self.folder())
    }
}

/// The folder that a path lies in, which is `.` for a bare name.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Where a chain of links ends. Unlike with `canonicalize`, nothing has to be there yet.
fn link_target(path: &Path) -> io::Result<PathBuf> {
    const MOST_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let end = std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS).last();
    end.filter(|end| !end.is_symlink()).ok_or_else(|| rustix::io::Errno::LOOP.into())
}

/// Syncs a file, or the names in a folder.
pub(crate) fn sync(path: &Path) -> Result<()> {
    File::open(path).and_then(|file| file.sync_all()).at(path)
}
