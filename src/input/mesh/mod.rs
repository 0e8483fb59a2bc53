//! Meshes from OFF, OBJ, STL and PLY files. Only their geometry is read.

mod obj;
mod off;
mod ply;
mod size;
mod stl;

use std::path::Path;

use crate::builtin::Mesh;
use crate::error::{Failure, Result, excerpt};
use crate::files::{Lines, Stream, plain_extension};

pub const EXTENSIONS: [&str; 4] = ["obj", "off", "ply", "stl"];

/// Whether a file of any name starts as a mesh does.
pub fn has_signature(head: &[u8]) -> bool {
    ply::has_signature(head) || off::has_signature(head)
}

/// The mesh in an OFF, OBJ, STL or PLY file.
pub fn open(path: &Path) -> Result<Mesh> {
    read(Stream::open(path)?)
}

pub fn read(stream: Stream) -> Result<Mesh> {
    let (head, extension) = (stream.head().trim_ascii_start(), plain_extension(&stream.path));
    match extension.as_str() {
        _ if ply::has_signature(head) => ply::read(stream),
        _ if off::has_signature(head) => off::read(stream),
        _ if head.starts_with(b"solid") => stl::read(stream),
        "obj" => obj::read(stream),
        "off" => off::read(stream),
        "ply" => ply::read(stream),
        "stl" => stl::read(stream),
        // The first line of an OBJ file is a comment or a short word of its own.
        _ if ["#", "v ", "o ", "g ", "mtllib"].iter().any(|start| head.starts_with(start.as_bytes())) => {
            obj::read(stream)
        }
        _ => stl::read(stream),
    }
}

/// The lines without their comments, which like names may be in any encoding.
fn statements(stream: Stream) -> impl Iterator<Item = Result<(usize, String)>> {
    let uncommented = |(number, mut line): (usize, String)| {
        line.truncate(line.find('#').unwrap_or(line.len()));
        (number, line)
    };
    let lines = Lines::new(stream).lossy().map(move |line| line.map(uncommented));
    lines.filter(|line| !line.as_ref().is_ok_and(|(_, line)| line.trim().is_empty()))
}

fn at_line(path: &Path, line: usize, cause: impl Into<Failure>) -> crate::Error {
    crate::Error::input(format!("{}, line {line}", path.display()), cause.into())
}

const UNDERCOUNTED: &str = "there are more faces than the header declares";

/// The fault of a file that ends within a part of a kind that its header has counted.
fn cut_short(path: &Path, kind: &str, done: usize, count: usize) -> crate::Error {
    crate::Error::input(path.display(), format!("the file ends at {kind} {} of the {count} that it declares", done + 1))
}

fn next<T: std::str::FromStr>(words: &mut std::str::SplitWhitespace<'_>, what: &str) -> Result<T, Failure> {
    let word = words.next().ok_or_else(|| format!("{what} is missing"))?;
    word.parse().map_err(|_| format!("expected {what}, and found {}", excerpt(word)).into())
}

fn position(words: &mut std::str::SplitWhitespace<'_>) -> Result<[f64; 3], Failure> {
    let [x, y, z] = [(); 3].map(|()| next(words, "a coordinate"));
    Ok([x?, y?, z?])
}
