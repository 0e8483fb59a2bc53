//! Files that appear whole or not at all.

use std::fs::{File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::error::{At, Result};

/// The start of the name that a file has until it is whole.
pub(crate) const UNFINISHED: &str = ".vindex-part";

/// An output file that takes its name by a rename once it is written and synced. Making one tries
/// the folder, so that a wrong path fails before the slow work.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("page.html");
/// use std::io::Write;
/// vindex::Replacement::of(&path)?.write(|file| file.write_all(b"<p>done"))?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Replacement {
    path: PathBuf,
}

impl Replacement {
    /// Prepares to replace or create `path`.
    pub fn of(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Err(io::ErrorKind::IsADirectory).at(path);
        }
        let replacement = Self { path: path.to_owned() };
        if !replacement.is_stream() {
            tempfile::tempfile_in(replacement.folder()).at(path)?;
        }
        Ok(replacement)
    }

    /// A pipe or a device, such as `/dev/stdout`, is written to and never replaced.
    fn is_stream(&self) -> bool {
        self.path.metadata().is_ok_and(|file| !file.is_file()) || self.path.starts_with("/dev/stdout")
    }

    pub(crate) fn folder(&self) -> &Path {
        self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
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
        // tempfile's own mode, 0600, would hide the file from other users; the umask still applies.
        let file = tempfile::Builder::new()
            .prefix(UNFINISHED)
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(self.folder());
        let file = file.at(&self.path)?;
        fill(file.as_file())?;
        file.as_file().sync_all().at(&self.path)?;
        file.persist(&self.path).at(&self.path)?;
        sync(self.folder())
    }
}

/// Syncs a file, or the names in a folder.
pub(crate) fn sync(path: &Path) -> Result<()> {
    File::open(path).and_then(|file| file.sync_all()).at(path)
}
