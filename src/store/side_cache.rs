//! A tuning that a reader has fitted, kept beside the commit so that the next reader need not.

use std::io::Write;

use super::folder::{Folder, SIDE_CACHE};
use super::manifest::{Cache, Manifest};
use crate::files::Replacement;
use crate::format;

impl Folder {
    /// `None` unless the file is sound and was made for this very commit.
    pub fn read_side_cache(&self, manifest: &Manifest) -> Option<Cache> {
        let file = std::fs::read(self.0.join(SIDE_CACHE)).ok()?;
        let (commit, version, bytes): (u64, u32, Vec<u8>) = format::decode(format::unframe(&mut &file[..])?).ok()?;
        (commit == manifest.hash()).then_some(Cache { version, bytes })
    }

    /// It only saves time, so a failure is no error.
    pub fn write_side_cache(&self, manifest: &Manifest, cache: &Cache) {
        if self.is_writable() {
            let content = format::encode(&(manifest.hash(), cache.version, &cache.bytes));
            let _ =
                Replacement::unchecked(&self.0.join(SIDE_CACHE)).write(|file| file.write_all(&format::frame(&content)));
        }
    }
}
