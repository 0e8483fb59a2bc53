//! PLY, through ply-rs.

use std::io::{BufReader, ErrorKind, Read, Take};

use ply_rs_bw::parser::{ParseError, Parser};
use ply_rs_bw::ply::{Encoding, Header, Property, PropertyAccess, PropertyAccessResult};

use super::{UNDERCOUNTED, cut_short};
use crate::builtin::mesh::surface::{Mesh, check_count};
use crate::error::{At, Error, Failure, Result};
use crate::files::{Lines, Stream, at_line};

const LONGEST_HEADER: usize = 1 << 20;
/// One strip may hold all triangles of a mesh, at four bytes each.
const LONGEST_ELEMENT: u64 = 256 << 20;

/// What follows the header.
enum Body {
    Text(Lines),
    /// The parser reads as long a list as the file states, so each element gets a limit.
    Binary(Take<BufReader<Stream>>),
}

/// What is read of a vertex or a face.
#[derive(Default)]
struct Element {
    at: [f64; 3],
    corners: Vec<i64>,
}

impl PropertyAccess for Element {
    fn new() -> Self {
        Self::default()
    }

    fn set_property(&mut self, name: &str, property: Property) -> PropertyAccessResult {
        fn widened(list: Vec<impl Into<i64>>) -> Vec<i64> {
            list.into_iter().map(Into::into).collect()
        }
        if let Some(axis) = ["x", "y", "z"].iter().position(|axis| name == *axis) {
            self.at[axis] = match property {
                Property::Char(value) => value.into(),
                Property::UChar(value) => value.into(),
                Property::Short(value) => value.into(),
                Property::UShort(value) => value.into(),
                Property::Int(value) => value.into(),
                Property::UInt(value) => value.into(),
                Property::Float(value) => value.into(),
                Property::Double(value) => value,
                _ => return PropertyAccessResult::UnsupportedType,
            };
        } else if name.starts_with("vertex_ind") {
            self.corners = match property {
                Property::ListChar(list) => widened(list),
                Property::ListUChar(list) => widened(list),
                Property::ListShort(list) => widened(list),
                Property::ListUShort(list) => widened(list),
                Property::ListInt(list) => widened(list),
                Property::ListUInt(list) => widened(list),
                _ => return PropertyAccessResult::UnsupportedType,
            };
        }
        PropertyAccessResult::Set
    }
}

pub fn has_signature(head: &[u8]) -> bool {
    let rest = head.strip_prefix(b"ply").unwrap_or_default().trim_ascii_start();
    rest.starts_with(b"format ") || rest.starts_with(b"comment ")
}

/// The parser's message has several lines, and ends with its grammar.
fn in_one_line(fault: &ParseError) -> Failure {
    let message = fault.to_string();
    let words: Vec<_> = message.split("ParseError").next().unwrap_or_default().split_whitespace().take(30).collect();
    words.join(" ").trim_end_matches(" Error:").into()
}

/// The header and its count of lines. It is read byte by byte, so that the stream is left at the body.
fn header(stream: &mut Stream) -> Result<(Header, usize)> {
    let path = stream.path.clone();
    let mut bytes = vec![];
    let is_end = |line: &[u8]| line.trim_ascii().eq_ignore_ascii_case(b"end_header");
    while !(bytes.ends_with(b"\n") && bytes.rsplit(|&byte| byte == b'\n').nth(1).is_some_and(is_end)) {
        if bytes.len() > LONGEST_HEADER || stream.take(1).read_to_end(&mut bytes).at(&path)? == 0 {
            return Err(Error::input(path.display(), "no line of ASCII says end_header, as one has to in PLY"));
        }
    }
    let text = String::from_utf8_lossy(&bytes).to_lowercase();
    let is_text = text.contains("format ascii");
    let plain = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [] | ["comment" | "obj_info", ..] => "comment".into(),
        // Text keeps all its digits. The parser knows no whole numbers of eight bytes, but can pass over them so.
        ["property", _, name] if is_text => format!("property double {name}"),
        ["property", "int64" | "uint64", name] if name.len() > 1 => format!("property double {name}"),
        ref words => words.join(" "),
    };
    let lines: Vec<_> = text.trim_start_matches('\u{feff}').trim_start().lines().map(plain).collect();
    let header = Parser::<Element>::new().read_ply_header(&mut (lines.join("\n") + "\n").as_bytes());
    let in_file = |cause| Error::placed(path.display(), cause);
    let header = header.map_err(|fault| in_file(in_one_line(&fault)))?;
    for kind in header.elements.values() {
        check_count(kind.count, &format!("{} elements", kind.name)).map_err(in_file)?;
    }
    Ok((header, text.lines().count()))
}

pub fn read(mut stream: Stream) -> Result<Mesh> {
    let path = stream.path.clone();
    let (header, header_lines) = header(&mut stream)?;
    let mut body = match header.encoding {
        Encoding::Ascii => Body::Text(Lines::new(stream)),
        _ => Body::Binary(BufReader::new(stream).take(0)),
    };
    let parser = Parser::<Element>::new();
    let mut mesh = Mesh::default();
    for kind in header.elements.values().filter(|kind| !kind.properties.is_empty()) {
        for done in 0..kind.count {
            let ends_early = || cut_short(&path, &kind.name, done, kind.count);
            let mut line_number = None;
            let element = match &mut body {
                Body::Text(lines) => {
                    let (number, line) = lines.next().ok_or_else(ends_early)??;
                    line_number = Some(header_lines + number);
                    parser.read_ascii_element(line.trim(), kind)
                }
                Body::Binary(bytes) => {
                    bytes.set_limit(LONGEST_ELEMENT);
                    match header.encoding {
                        Encoding::BinaryBigEndian => parser.read_big_endian_element(bytes, kind),
                        _ => parser.read_little_endian_element(bytes, kind),
                    }
                }
            };
            let added = match (element, kind.name.as_str()) {
                (Err(_), _) if matches!(&body, Body::Binary(bytes) if bytes.limit() == 0) => {
                    Err(format!("it is longer than the limit of {} MiB", LONGEST_ELEMENT >> 20).into())
                }
                (Err(fault), _) if fault.kind() == ErrorKind::UnexpectedEof => return Err(ends_early()),
                (Err(fault), _) => Err(in_one_line(&fault)),
                (Ok(vertex), "vertex") => mesh.add_vertex(vertex.at),
                (Ok(face), "face") => mesh.add_face(&face.corners),
                (Ok(strips), "tristrips") => {
                    let mut triangles = strips.corners.split(|&corner| corner == -1).flat_map(|strip| strip.windows(3));
                    triangles.try_for_each(|triangle| mesh.add_face(triangle))
                }
                _ => Ok(()),
            };
            added.map_err(|cause| match line_number {
                Some(line) => at_line(path.display(), line, cause),
                None => Error::input(format!("{}, {} {}", path.display(), kind.name, done + 1), cause),
            })?;
        }
    }
    let is_padding = |byte: u8| byte == 0 || byte.is_ascii_whitespace();
    let goes_on = match body {
        Body::Text(mut lines) => !lines.peek(1).is_empty(),
        Body::Binary(bytes) => !bytes.into_inner().bytes().map_while(Result::ok).take(64).all(is_padding),
    };
    if goes_on { Err(Error::input(path.display(), UNDERCOUNTED)) } else { Ok(mesh) }
}
