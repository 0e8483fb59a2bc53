//! STL. The binary form goes through mesh-loader. The crates round text to single precision, which ruins a
//! mesh that lies far from the origin.

use std::io::Read;

use super::size::{Size, SizeWatch};
use super::{UNDERCOUNTED, cut_short, position};
use crate::builtin::mesh::surface::{MOST_FACES, Mesh, check_count};
use crate::error::{At, Error, Result, excerpt};
use crate::files::{Lines, Stream, at_line};

/// The binary form has a header of this many bytes, with a title and the count of faces. Then come the faces.
const HEADER: usize = 84;
const FACE: usize = 50;

pub fn read(mut stream: Stream) -> Result<Mesh> {
    let head = stream.longer_head(HEADER)?;
    let is_utf16 = head.starts_with(b"\xff\xfe") || head.starts_with(b"\xfe\xff");
    let says_solid = head.windows(5).take(16).any(|word| word.eq_ignore_ascii_case(b"solid"));
    let count = head.get(..HEADER).and_then(|header| header.last_chunk()).map(|&count| u32::from_le_bytes(count));
    // A binary title may start with "solid" too, but no count within the limit looks like text.
    if let Some(count) = count.filter(|count| !is_utf16 && (!says_solid || count >> 24 < u32::from(b'\t'))) {
        binary(stream, count as usize)
    } else if says_solid || is_utf16 {
        text(stream)
    } else {
        Err(Error::input(stream.path.display(), "the file is too short for a mesh"))
    }
}

fn binary(stream: Stream, count: usize) -> Result<Mesh> {
    let path = stream.path.clone();
    let mut bytes = vec![];
    check_count(count, "faces").map_err(|cause| Error::input(path.display(), format!("as binary STL, {cause}")))?;
    // A program that writes as it goes may leave the count at 0.
    let most = if count == 0 { MOST_FACES } else { count };
    stream.take((HEADER + (most + 1) * FACE) as u64).read_to_end(&mut bytes).at(&path)?;
    let whole = (bytes.len() - HEADER) / FACE;
    if whole < count {
        return Err(cut_short(&path, "face", whole, count));
    } else if whole > most && bytes[HEADER + most * FACE..].iter().any(|&byte| byte != 0) {
        return Err(Error::input(path.display(), UNDERCOUNTED));
    }
    bytes[..HEADER].fill(0);
    let scene = mesh_loader::stl::from_slice(&bytes[..HEADER + whole * FACE]).at(&path)?;
    let corners = scene.meshes.iter().flat_map(|solid| &solid.vertices).map(|corner| corner.map(f64::from));
    let faces = (0..3 * whole as i64).step_by(3).map(|first| [first, first + 1, first + 2]);
    Mesh::new(corners, faces).map_err(|cause| Error::placed(path.display(), cause))
}

fn size_of_line(line: &str) -> Size {
    let starts_with = |word: &str| line.split_whitespace().next().is_some_and(|first| first.eq_ignore_ascii_case(word));
    Size { vertices: starts_with("vertex").into(), triangles: starts_with("endloop").into() }
}

/// Reads the text form. Names and normals are not checked.
fn text(stream: Stream) -> Result<Mesh> {
    let path = stream.path.clone();
    let mut mesh = Mesh::default();
    // The numbers of the vertices that have been read since the last face.
    let mut corners = 0..0;
    let mut is_whole = false;
    let mut watch = SizeWatch::new(&stream, size_of_line);
    for line in Lines::new(stream).lossy() {
        let (number, line) = line.map(|(number, line)| (number, line.to_lowercase()))?;
        watch.add(number, &line)?;
        let words = &mut line.trim_matches('\0').split_whitespace();
        let Some(keyword) = words.next() else { continue };
        is_whole = keyword == "endsolid";
        let taken = match keyword {
            "vertex" => position(words).and_then(|at| mesh.add_vertex(at)).map(|()| corners.end += 1),
            "endloop" if corners.end - corners.start < 3 => Err("a face has fewer than three vertices".into()),
            "endloop" => mesh.add_face(&corners.by_ref().collect::<Vec<_>>()),
            "facet" | "endsolid" if !corners.is_empty() => Err("the face before lacks its endloop".into()),
            "solid" | "color" | "facet" | "outer" | "endfacet" | "endsolid" => Ok(()),
            other => Err(format!("{} is no word of STL", excerpt(other)).into()),
        };
        taken.map_err(|cause| at_line(path.display(), number, cause))?;
    }
    if is_whole { Ok(mesh) } else { Err(Error::input(path.display(), "the file ends before its endsolid")) }
}
