//! STL, through mesh-loader.

use std::io::Read;

use super::cut_short;
use crate::builtin::{Mesh, check_count};
use crate::error::{At, Error, Result};
use crate::files::{Lines, Stream};

/// Of the binary form: a title and the count of faces, and then each face.
const HEADER: usize = 84;
const FACE: usize = 50;

pub fn read(mut stream: Stream) -> Result<Mesh> {
    let (path, head) = (stream.path.clone(), stream.longer_head(HEADER)?);
    // A binary title may start with "solid" too, but no count within the limit looks like text.
    let count =
        head.get(HEADER - 4..HEADER).and_then(|count| count.first_chunk()).map(|&count| u32::from_le_bytes(count));
    let is_wide = head.starts_with(b"\xff\xfe") || head.starts_with(b"\xfe\xff");
    let is_text = head.windows(5).take(16).any(|word| word.eq_ignore_ascii_case(b"solid"));
    let bytes = match count.filter(|count| !is_wide && (!is_text || count >> 24 < u32::from(b'\t'))) {
        Some(count) => binary(stream, count as usize)?,
        None if is_text || is_wide => text(stream)?,
        None => return Err(Error::input(path.display(), "the file is too short for a mesh")),
    };
    let scene = mesh_loader::stl::from_slice(&bytes).map_err(|cause| Error::input(path.display(), cause))?;
    let corners = || scene.meshes.iter().flat_map(|solid| &solid.vertices).map(|corner| corner.map(f64::from));
    let faces = (0..corners().count() as i64).step_by(3).map(|first| [first, first + 1, first + 2]);
    Mesh::new(corners(), faces).map_err(|cause| Error::placed(path.display(), cause))
}

fn binary(stream: Stream, count: usize) -> Result<Vec<u8>> {
    let (path, mut bytes) = (stream.path.clone(), vec![]);
    check_count(count, "faces").map_err(|cause| Error::input(path.display(), format!("as binary STL, {cause}")))?;
    // A program that writes as it goes may leave the count at 0.
    let most = if count == 0 { crate::builtin::MOST_FACES } else { count };
    stream.take((HEADER + most * FACE) as u64).read_to_end(&mut bytes).at(&path)?;
    bytes[..HEADER].fill(0);
    match (bytes.len() - HEADER) / FACE {
        whole if whole < count => Err(cut_short(&path, "face", whole, count)),
        _ => Ok(bytes),
    }
}

/// In lower case, and without the names and the normals, which may be anything. Each line keeps its number.
fn text(stream: Stream) -> Result<Vec<u8>> {
    let (mut text, mut written) = (String::new(), 1);
    for line in Lines::new(stream).lossy() {
        let (number, line) = line.map(|(number, line)| (number, line.to_lowercase()))?;
        text.extend((std::mem::replace(&mut written, number)..number).map(|_| '\n'));
        text += match line.split_whitespace().next() {
            Some("solid") => "solid s",
            Some("endsolid") => "endsolid",
            Some("facet") => "facet normal 0 0 0",
            _ => &line,
        };
    }
    Ok((text + "\n").into_bytes())
}
