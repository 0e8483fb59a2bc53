//! Geomview's OFF, with any colours, normals and texture coordinates. No crate reads those, or its binary form.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use super::{UNDERCOUNTED, at_line, cut_short, next, position, statements};
use crate::builtin::{Mesh, check_count};
use crate::error::{At, Error, Result};
use crate::files::Stream;

/// What the keyword's prefixes add to a vertex.
const PREFIXES: [(&str, usize); 3] = [("ST", 2), ("C", 4), ("N", 3)];

/// What follows the keyword, and the numbers of a vertex.
fn after_keyword(mut text: &str) -> Option<(&str, usize)> {
    let mut numbers = 3;
    for (prefix, more) in PREFIXES {
        (text, numbers) = text.strip_prefix(prefix).map_or((text, numbers), |rest| (rest, numbers + more));
    }
    Some((text.strip_prefix("OFF")?.trim_start(), numbers))
}

pub fn has_signature(head: &[u8]) -> bool {
    let goes_on = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit() || c == '#') || rest.starts_with("BINARY");
    after_keyword(&String::from_utf8_lossy(head)).is_some_and(|(rest, _)| goes_on(rest))
}

pub fn read(stream: Stream) -> Result<Mesh> {
    let path = stream.path.clone();
    match after_keyword(&String::from_utf8_lossy(stream.head())) {
        Some((rest, numbers)) if rest.starts_with("BINARY") => binary(BufReader::new(stream), numbers, &path),
        _ => text(statements(stream), &path),
    }
}

fn text(mut lines: impl Iterator<Item = Result<(usize, String)>>, path: &Path) -> Result<Mesh> {
    let mut header =
        || lines.next().unwrap_or_else(|| Err(Error::input(path.display(), "the file ends before its counts")));
    // The keyword may be left out, and the counts may follow it at once.
    let (number, first) = header()?;
    let (number, counts) = match after_keyword(&first.trim().to_uppercase()) {
        Some(("", _)) => header()?,
        rest => (number, rest.map_or(&*first, |rest| rest.0).to_owned()),
    };
    let mut words = counts.split_whitespace();
    let mut count =
        |parts| next(&mut words, &format!("the number of {parts}")).and_then(|count| check_count(count, parts));
    let counts = count("vertices").and_then(|vertices| Ok([("vertex", vertices), ("face", count("faces")?)]));
    let (mut mesh, mut corners) = (Mesh::default(), vec![]);
    for (kind, count) in counts.map_err(|cause| at_line(path, number, cause))? {
        for done in 0..count {
            let (number, line) = lines.next().ok_or_else(|| cut_short(path, kind, done, count))??;
            let words = &mut line.split_whitespace();
            let mut add = || {
                if kind == "vertex" {
                    return mesh.add_vertex(position(words)?);
                }
                corners.clear();
                for _ in 0..next::<usize>(words, "a face's number of corners")? {
                    corners.push(next(words, "the number of a vertex")?);
                }
                mesh.add_face(&corners)
            };
            add().map_err(|cause| at_line(path, number, cause))?;
        }
    }
    match lines.next().transpose()?.filter(|(_, line)| line.split_whitespace().count() > 3) {
        Some((number, _)) => Err(at_line(path, number, UNDERCOUNTED)),
        None => Ok(mesh),
    }
}

fn binary(mut bytes: impl BufRead, numbers: usize, path: &Path) -> Result<Mesh> {
    bytes.skip_until(b'\n').at(path)?;
    let mut words = |count: usize| {
        let mut all = vec![];
        bytes.by_ref().take(4 * count as u64).read_to_end(&mut all).ok().filter(|&length| length == 4 * count)?;
        Some(all.as_chunks().0.iter().map(|&word| u32::from_be_bytes(word)).collect::<Vec<_>>())
    };
    let counts = words(3).ok_or_else(|| Error::input(path.display(), "the file ends before its counts"))?;
    let count = |which: usize, parts| {
        check_count(counts[which] as usize, parts).map_err(|cause| Error::placed(path.display(), cause))
    };
    let (vertices, faces, mut mesh) = (count(0, "vertices")?, count(1, "faces")?, Mesh::default());
    for done in 0..vertices {
        let vertex = words(numbers).ok_or_else(|| cut_short(path, "vertex", done, vertices))?;
        let added = mesh.add_vertex([0, 1, 2].map(|axis| f32::from_bits(vertex[axis]).into()));
        added.map_err(|cause| Error::placed(path.display(), cause))?;
    }
    for done in 0..faces {
        let mut list = || {
            let length = words(1).ok_or_else(|| cut_short(path, "face", done, faces))?[0] as usize;
            check_count(length, "corners")
                .map_err(|cause| Error::input(format!("{}, face {}", path.display(), done + 1), cause))?;
            words(length).ok_or_else(|| cut_short(path, "face", done, faces))
        };
        let (corners, _color) = (list()?, list()?);
        let added = mesh.add_face(&corners.into_iter().map(i64::from).collect::<Vec<_>>());
        added.map_err(|cause| Error::input(format!("{}, face {}", path.display(), done + 1), cause))?;
    }
    Ok(mesh)
}
