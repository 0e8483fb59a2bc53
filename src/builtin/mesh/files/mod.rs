//! Meshes from OFF, OBJ, STL and PLY files. Only their geometry is read.

mod obj;
mod off;
mod ply;
mod size;
mod stl;

use std::path::Path;

use crate::builtin::mesh::surface::Mesh;
use crate::error::{Error, Failure, Result, excerpt};
use crate::files::{Line, Lines, Stream, plain_extension};

/// Whether a file of any name starts as a mesh does.
pub fn has_signature(head: &[u8]) -> bool {
    ply::has_signature(head) || off::has_signature(head)
}

/// The mesh in an OFF, OBJ, STL or PLY file.
pub fn open(path: &Path) -> Result<Mesh> {
    read(Stream::open(path)?)
}

pub fn read(stream: Stream) -> Result<Mesh> {
    let head = stream.head().trim_ascii_start();
    let extension = plain_extension(&stream.path);
    // OBJ has no signature, but its first line is a comment or a short word of its own.
    let may_be_obj = ["#", "v ", "o ", "g ", "mtllib"].iter().any(|start| head.starts_with(start.as_bytes()));
    if ply::has_signature(head) {
        return ply::read(stream);
    } else if off::has_signature(head) {
        return off::read(stream);
    } else if head.starts_with(b"solid") {
        return stl::read(stream);
    }
    match (extension.as_str(), may_be_obj) {
        ("off", _) => off::read(stream),
        ("ply", _) => ply::read(stream),
        ("stl", _) => stl::read(stream),
        ("obj", _) | (_, true) => obj::read(stream),
        _ => stl::read(stream),
    }
}

/// The lines without their comments, which like names may be in any encoding.
fn statements(stream: Stream) -> impl Iterator<Item = Result<Line>> {
    let uncommented = |(number, mut line): Line| {
        line.truncate(line.find('#').unwrap_or(line.len()));
        (number, line)
    };
    let lines = Lines::new(stream).lossy().map(move |line| line.map(uncommented));
    lines.filter(|line| !line.as_ref().is_ok_and(|(_, line)| line.trim().is_empty()))
}

const UNDERCOUNTED: &str = "there are more faces than the header declares";

/// The error for a file that ends after `done` of the `count` vertices or faces that its header declares.
fn cut_short(path: &Path, kind: &str, done: usize, count: usize) -> Error {
    Error::input(path.display(), format!("the file ends at {kind} {} of the {count} that it declares", done + 1))
}

fn next<T: std::str::FromStr>(words: &mut std::str::SplitWhitespace<'_>, what: &str) -> Result<T, Failure> {
    let word = words.next().ok_or_else(|| format!("{what} is missing"))?;
    word.parse().map_err(|_| format!("expected {what}, and found {}", excerpt(word)).into())
}

fn position(words: &mut std::str::SplitWhitespace<'_>) -> Result<[f64; 3], Failure> {
    Ok([next(words, "a coordinate")?, next(words, "a coordinate")?, next(words, "a coordinate")?])
}
