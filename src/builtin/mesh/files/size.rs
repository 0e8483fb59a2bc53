//! Keeps a mesh within the limits where its format declares no counts.

use std::path::PathBuf;

use super::statements;
use crate::builtin::mesh::surface::check_count;
use crate::error::Result;
use crate::files::{Stream, at_line};

/// A file that has more vertices and triangles than this is counted to its end before more memory is taken.
/// Few have, so few are read twice.
const COUNTED_FROM: usize = 3_000_000;

#[derive(Clone, Copy, Default)]
pub struct Size {
    pub vertices: usize,
    pub triangles: usize,
}

pub struct SizeWatch {
    path: PathBuf,
    size_of_line: fn(&str) -> Size,
    size: Size,
    /// This is false for a pipe, and once the file has been counted.
    may_count_ahead: bool,
}

impl SizeWatch {
    pub fn new(stream: &Stream, size_of_line: fn(&str) -> Size) -> Self {
        Self { path: stream.path.clone(), size_of_line, size: Size::default(), may_count_ahead: stream.can_reopen }
    }

    /// Counts a line that is about to be read, and returns the size with it.
    pub fn add(&mut self, number: usize, line: &str) -> Result<Size> {
        let more = (self.size_of_line)(line);
        self.size.vertices += more.vertices;
        self.size.triangles += more.triangles;
        let checked = check_count(self.size.vertices, "vertices").and(check_count(self.size.triangles, "triangles"));
        checked.map_err(|cause| at_line(self.path.display(), number, cause))?;
        if self.may_count_ahead && self.size.vertices + self.size.triangles > COUNTED_FROM {
            self.may_count_ahead = false;
            let mut whole = Self { path: self.path.clone(), size: Size::default(), ..*self };
            for line in statements(Stream::open(&self.path)?) {
                let (number, line) = line?;
                whole.add(number, &line)?;
            }
        }
        Ok(self.size)
    }
}
