//! NumPy's `.npz`: a ZIP archive of named arrays.

use std::fs::File;
use std::path::PathBuf;

use zip::ZipArchive;

use super::npy::Array;
use super::stream::{Stream, spooled};
use crate::error::{At, Error, Result};

pub(crate) struct Archive {
    path: PathBuf,
    zip: ZipArchive<File>,
    /// Each array's name, and its place in the archive.
    members: Vec<(String, usize)>,
}

impl Archive {
    pub const SIGNATURE: &[u8] = b"PK\x03\x04";

    pub fn open(mut stream: Stream) -> Result<Self> {
        let path = stream.path.clone();
        let faulty = |cause| Error::input(path.display(), format!("the archive is damaged or cut short ({cause})"));
        let file = if stream.is_file { File::open(&path) } else { spooled(&mut stream) };
        let mut zip = ZipArchive::new(file.at(&path)?).map_err(faulty)?;
        let mut members = vec![];
        for place in 0..zip.len() {
            let member = zip.by_index_raw(place).map_err(faulty)?;
            let name = String::from_utf8_lossy(member.name_raw());
            if let Some(name) = name.strip_suffix(".npy") {
                members.push((name.to_owned(), place));
            }
        }
        if members.is_empty() {
            let fault = Error::input(path.display(), "this is a ZIP archive or a spreadsheet, and holds no arrays");
            return Err(fault.remedied("unpack it, or save the sheet as CSV"));
        }
        Ok(Self { path, zip, members })
    }

    pub fn has(&self, name: &str) -> bool {
        self.members.iter().any(|member| member.0 == name)
    }

    /// The array with this name, or the only array if no name is given. `most` is as for [`Array::open`].
    pub fn array(&mut self, name: Option<&str>, most: usize) -> Result<Array> {
        let mut fitting = self.members.iter().filter(|member| name.is_none_or(|name| member.0 == name));
        let (Some((name, place)), None) = (fitting.next(), fitting.next()) else {
            let names: Vec<_> = self.members.iter().take(12).map(|member| format!("{:?}", member.0)).collect();
            let lacking = name.map_or(String::new(), |name| format!(", and no {name:?}"));
            let cause = format!("it holds the arrays {}{lacking}", names.join(", "));
            return Err(Error::input(self.path.display(), cause));
        };
        let path = PathBuf::from(format!("{}, array {name}", self.path.display()));
        Array::read(&mut self.zip.by_index(*place).at(&path)?, None, &path, most)
    }
}
