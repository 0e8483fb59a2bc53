//! Geomview's OFF, with any colours, normals and texture coordinates. No crate reads those, or its binary form.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use super::{UNDERCOUNTED, cut_short, next, position, statements};
use crate::builtin::mesh::surface::{Mesh, check_count};
use crate::error::{At, Error, Failure, Result};
use crate::files::{Line, Stream, at_line};

const NO_COUNTS: &str = "the file ends before its counts";

/// Each prefix of the keyword `OFF`, and how many numbers it adds to a vertex.
const PREFIXES: [(&str, usize); 3] = [("ST", 2), ("C", 4), ("N", 3)];

/// The text after the keyword, and how many numbers a vertex has.
fn after_keyword(mut text: &str) -> Option<(&str, usize)> {
    let mut numbers = 3;
    for (prefix, more) in PREFIXES {
        if let Some(rest) = text.strip_prefix(prefix) {
            text = rest;
            numbers += more;
        }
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

fn text(mut lines: impl Iterator<Item = Result<Line>>, path: &Path) -> Result<Mesh> {
    let mut header = || lines.next().ok_or_else(|| Error::input(path.display(), NO_COUNTS))?;
    // The keyword may be left out, and the counts may follow it at once.
    let (number, first) = header()?;
    let (number, counts) = match after_keyword(&first.trim().to_uppercase()) {
        Some(("", _)) => header()?,
        rest => (number, rest.map_or(&*first, |rest| rest.0).to_owned()),
    };
    let mut words = counts.split_whitespace();
    let mut count = |parts| check_count(next(&mut words, &format!("the number of {parts}"))?, parts);
    let vertices = count("vertices").map_err(|cause| at_line(path.display(), number, cause))?;
    let faces = count("faces").map_err(|cause| at_line(path.display(), number, cause))?;
    let mut mesh = Mesh::default();
    for done in 0..vertices {
        let (number, line) = lines.next().ok_or_else(|| cut_short(path, "vertex", done, vertices))??;
        let added = position(&mut line.split_whitespace()).and_then(|vertex| mesh.add_vertex(vertex));
        added.map_err(|cause| at_line(path.display(), number, cause))?;
    }
    let mut corners = vec![];
    for done in 0..faces {
        let (number, line) = lines.next().ok_or_else(|| cut_short(path, "face", done, faces))??;
        let added = read_corners(&line, &mut corners).and_then(|()| mesh.add_face(&corners));
        added.map_err(|cause| at_line(path.display(), number, cause))?;
    }
    match lines.next().transpose()?.filter(|(_, line)| line.split_whitespace().count() > 3) {
        Some((number, _)) => Err(at_line(path.display(), number, UNDERCOUNTED)),
        None => Ok(mesh),
    }
}

fn read_corners(line: &str, corners: &mut Vec<i64>) -> Result<(), Failure> {
    let words = &mut line.split_whitespace();
    corners.clear();
    for _ in 0..next::<usize>(words, "a face's number of corners")? {
        corners.push(next(words, "the number of a vertex")?);
    }
    Ok(())
}

fn binary(mut bytes: impl BufRead, numbers: usize, path: &Path) -> Result<Mesh> {
    bytes.skip_until(b'\n').at(path)?;
    let mut words = |count: usize| {
        let mut all = vec![];
        bytes.by_ref().take(4 * count as u64).read_to_end(&mut all).ok().filter(|&length| length == 4 * count)?;
        Some(all.as_chunks().0.iter().map(|&word| u32::from_be_bytes(word)).collect::<Vec<_>>())
    };
    let in_file = |cause| Error::placed(path.display(), cause);
    let counts = words(3).ok_or_else(|| Error::input(path.display(), NO_COUNTS))?;
    let vertices = check_count(counts[0] as usize, "vertices").map_err(in_file)?;
    let faces = check_count(counts[1] as usize, "faces").map_err(in_file)?;
    let mut mesh = Mesh::default();
    for done in 0..vertices {
        let vertex = words(numbers).ok_or_else(|| cut_short(path, "vertex", done, vertices))?;
        mesh.add_vertex([0, 1, 2].map(|axis| f32::from_bits(vertex[axis]).into())).map_err(in_file)?;
    }
    for done in 0..faces {
        let in_face = |cause| Error::input(format!("{}, face {}", path.display(), done + 1), cause);
        let mut list = || {
            let length = words(1).ok_or_else(|| cut_short(path, "face", done, faces))?[0] as usize;
            words(check_count(length, "corners").map_err(in_face)?).ok_or_else(|| cut_short(path, "face", done, faces))
        };
        let corners: Vec<_> = list()?.into_iter().map(i64::from).collect();
        let _color = list()?;
        mesh.add_face(&corners).map_err(in_face)?;
    }
    Ok(mesh)
}
