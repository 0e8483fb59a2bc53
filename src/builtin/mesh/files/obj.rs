//! Wavefront's OBJ. Only positions and faces are read, so that no colour or material can make a fault.

use super::size::{Size, SizeWatch};
use super::{position, statements};
use crate::builtin::mesh::surface::Mesh;
use crate::error::{Failure, Result};
use crate::files::{LONGEST_LINE, Stream, at_line};

#[derive(Default)]
struct Geometry {
    mesh: Mesh,
    size: Size,
    /// A statement whose line has ended with a backslash.
    begun: String,
    /// Once a face names a vertex further down, it and all later faces wait here, each with its line.
    waiting: Vec<(usize, Vec<i64>)>,
}

fn size_of_line(line: &str) -> Size {
    let mut words = line.split_whitespace();
    match words.next() {
        Some("v" | "V") => Size { vertices: 1, triangles: 0 },
        Some("f" | "F") => Size { vertices: 0, triangles: words.count().saturating_sub(2) },
        _ => Size::default(),
    }
}

impl Geometry {
    /// The whole statement that a line ends, if it ends one.
    fn statement(&mut self, line: &str) -> Result<Option<String>, Failure> {
        self.begun += line.trim_end();
        if self.begun.len() > LONGEST_LINE {
            return Err(format!("the statement is longer than the limit of {} MiB", LONGEST_LINE >> 20).into());
        }
        // A name may end with a backslash too.
        if self.begun.ends_with('\\') && self.begun.trim_start().starts_with(['v', 'f']) {
            self.begun.replace_range(self.begun.len() - 1.., " ");
            return Ok(None);
        }
        Ok(Some(std::mem::take(&mut self.begun)))
    }

    fn take(&mut self, line: usize, statement: &str) -> Result<(), Failure> {
        let mut words = statement.split_whitespace();
        match words.next() {
            Some("v" | "V") => self.mesh.add_vertex(position(&mut words).map_err(|_| "a vertex is three numbers")?),
            Some("f" | "F") => {
                let corners = words.map(|word| self.corner(word)).collect::<Result<Vec<_>, _>>()?;
                if self.waiting.is_empty() && self.missing_vertex(&corners).is_none() {
                    return self.mesh.add_face(&corners);
                }
                self.waiting.push((line, corners));
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// The number of a corner's vertex, from 0. The file counts from 1, or back from the latest with -1.
    fn corner(&self, word: &str) -> Result<i64, Failure> {
        let number = word.split('/').next().and_then(|number| number.parse::<i64>().ok());
        let number = number.ok_or("a face is a list of the numbers of vertices")?;
        let vertices = self.size.vertices as i64;
        match number {
            1.. => Ok(number - 1),
            ..=-1 if number >= -vertices => Ok(vertices + number),
            _ => Err(self.no_such_vertex(number)),
        }
    }

    fn missing_vertex(&self, corners: &[i64]) -> Option<i64> {
        corners.iter().copied().find(|&corner| corner >= self.size.vertices as i64)
    }

    fn no_such_vertex(&self, number: i64) -> Failure {
        format!("there is no vertex {number} among {}, counted from 1", self.size.vertices).into()
    }
}

pub fn read(stream: Stream) -> Result<Mesh> {
    let path = stream.path.clone();
    let mut geometry = Geometry::default();
    let mut watch = SizeWatch::new(&stream, size_of_line);
    for line in statements(stream) {
        let (number, line) = line?;
        let fault = |cause| at_line(path.display(), number, cause);
        let Some(statement) = geometry.statement(&line).map_err(fault)? else { continue };
        geometry.size = watch.add(number, &statement)?;
        geometry.take(number, &statement).map_err(fault)?;
    }
    for (line, corners) in std::mem::take(&mut geometry.waiting) {
        let added = match geometry.missing_vertex(&corners) {
            Some(corner) => Err(geometry.no_such_vertex(corner + 1)),
            None => geometry.mesh.add_face(&corners),
        };
        added.map_err(|cause| at_line(path.display(), line, cause))?;
    }
    Ok(geometry.mesh)
}
