//! Wavefront's OBJ, through tobj.

use super::{at_line, statements};
use crate::builtin::{Mesh, check_count};
use crate::error::{Error, Failure, Result};
use crate::files::{LineBytes, Stream};

/// Passes on only positions and faces, so that no colour or material can make a fault.
#[derive(Default)]
struct Geometry {
    /// A statement whose line has ended with a backslash.
    begun: String,
    vertices: usize,
    faces: usize,
    /// The highest vertex that a face has, and its line. tobj names no line for one that is missing.
    highest: (i64, usize),
}

impl Geometry {
    fn statement(&mut self, number: usize, line: &str) -> Result<String, Failure> {
        self.begun += line.trim_end();
        // A name may end with a backslash too.
        if self.begun.ends_with('\\') && self.begun.trim_start().starts_with(['v', 'f']) {
            self.begun.replace_range(self.begun.len() - 1.., " ");
            return Ok(String::new());
        }
        let statement = std::mem::take(&mut self.begun);
        let mut words = statement.split_whitespace();
        let (keyword, words): (_, Vec<_>) = match words.next() {
            Some("v" | "V") => ("v", words.take(3).collect()),
            Some("f" | "F") => ("f", words.filter_map(|corner| corner.split('/').next()).collect()),
            _ => return Ok(String::new()),
        };
        let (count, parts) = if keyword == "v" { (&mut self.vertices, "vertices") } else { (&mut self.faces, "faces") };
        *count = check_count(*count + 1, parts)?;
        for corner in words.iter().filter(|_| keyword == "f").flat_map(|word| word.parse::<i64>()) {
            if corner == 0 || corner < -(self.vertices as i64) {
                return Err(format!("there is no vertex {corner} among {}, counted from 1", self.vertices).into());
            }
            self.highest = self.highest.max((corner, number));
        }
        Ok(format!("{keyword} {}", words.join(" ")))
    }
}

pub fn read(stream: Stream) -> Result<Mesh> {
    let (path, mut geometry, mut fault) = (stream.path.clone(), Geometry::default(), None);
    let lines = statements(stream).map(|line| {
        let (number, line) = line?;
        Ok((number, geometry.statement(number, &line).map_err(|cause| at_line(&path, number, cause))?))
    });
    let mut text = LineBytes::new(lines.map_while(|line| line.map_err(|error| fault = Some(error)).ok()).map(Ok));
    let options = tobj::LoadOptions { ignore_points: true, ignore_lines: true, ..Default::default() };
    let (loaded, line) = (tobj::load_obj_buf(&mut text, &options, |_| Ok(Default::default())), text.line);
    let Geometry { vertices, highest: (highest, its_line), .. } = geometry;
    let model = match (fault, loaded) {
        (Some(fault), _) => return Err(fault),
        (_, Ok((models, _))) => models.into_iter().next().map(|model| model.mesh).unwrap_or_default(),
        (_, Err(tobj::LoadError::PositionParseError)) => return Err(at_line(&path, line, "a vertex is three numbers")),
        (_, Err(tobj::LoadError::FaceVertexOutOfBounds)) if highest > vertices as i64 => {
            return Err(at_line(
                &path,
                its_line,
                format!("there is no vertex {highest} among {vertices}, counted from 1"),
            ));
        }
        _ => return Err(at_line(&path, line, "a face is a list of the numbers of vertices")),
    };
    let mut corners = model.indices.iter().map(|&corner| i64::from(corner));
    let triangles = std::iter::repeat_n(&3, if model.face_arities.is_empty() { model.indices.len() / 3 } else { 0 });
    let faces = model
        .face_arities
        .iter()
        .chain(triangles)
        .map(|&count| corners.by_ref().take(count as usize).collect::<Vec<_>>());
    Mesh::new(model.positions.as_chunks().0.iter().copied(), faces)
        .map_err(|cause| Error::placed(path.display(), cause))
}
