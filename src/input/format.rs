//! Tells a file's format from its content, and from its name where the content leaves that open.

use std::path::Path;

use super::record::is_record;
use crate::builtin::{FILE_KINDS, FileKind, Reading};
use crate::files::{Archive, Array, Lines, plain_extension};
use crate::table::is_number;

/// Lines that show whether a text is a table.
const PREVIEW: usize = 12;

pub const NO_DECODER: &str =
    "HEIC and AVIF images cannot be decoded; convert them to JPEG, as with `magick mogrify -format jpg *.HEIC`";

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Image,
    /// HEIC or AVIF, for which there is no decoder.
    PhonePhoto,
    Own(&'static FileKind),
    Array,
    Archive,
    Json,
    JsonLines,
    Table,
    Sequences,
    Text,
    /// ARFF or `.ts`: a table below `@` lines.
    Annotated,
}

impl Format {
    pub fn of_name(path: &Path) -> Option<Self> {
        Some(match plain_extension(path).as_str() {
            "png" | "jpg" | "jpeg" | "jpe" | "jfif" | "gif" | "bmp" | "tif" | "tiff" | "webp" | "pnm" | "pbm"
            | "pgm" | "ppm" | "pam" => Self::Image,
            "npy" => Self::Array,
            "npz" => Self::Archive,
            "json" => Self::Json,
            "jsonl" | "ndjson" => Self::JsonLines,
            "csv" | "tsv" | "tab" => Self::Table,
            "fasta" | "fa" | "fna" | "faa" | "fas" | "ffn" | "fastq" | "fq" => Self::Sequences,
            "txt" => Self::Text,
            other => Self::Own(FILE_KINDS.into_iter().find(|kind| kind.extensions.contains(&other))?),
        })
    }

    /// `None` if it may be text.
    pub fn of_bytes(path: &Path, head: &[u8]) -> Option<Self> {
        let named = Self::of_name(path);
        let is_foreign = named.is_none() && !plain_extension(path).is_empty();
        // The name comes first here, since the title of a binary STL file may start with anything.
        let is_own = |kind: &&'static FileKind| named == Some(Self::Own(kind)) || (kind.has_signature)(head);
        let only_looks_like_image = match head {
            // Cameras' raw files are TIFF within.
            [b'I', b'I', ..] | [b'M', b'M', ..] => is_foreign,
            // A text may well start with BM or P1.
            [b'B', b'M', ..] => !head.contains(&0),
            [b'P', _, after, ..] => named.is_some_and(|named| named != Self::Image) || !after.is_ascii_whitespace(),
            _ => false,
        };
        if let Some(kind) = FILE_KINDS.into_iter().find(is_own) {
            Some(Self::Own(kind))
        } else if head.starts_with(Array::SIGNATURE) {
            Some(Self::Array)
        } else if head.starts_with(Archive::SIGNATURE) && !is_foreign {
            // Many other formats are ZIP archives within.
            Some(Self::Archive)
        } else if is_phone_photo(head) {
            Some(Self::PhonePhoto)
        } else if is_image(head) && !only_looks_like_image {
            Some(Self::Image)
        } else {
            named.filter(|format| matches!(format, Self::Image | Self::Array | Self::Archive))
        }
    }

    /// Reads no more of JSON than its first line.
    pub fn of_text(lines: &mut Lines, reading: Option<Reading>, is_piped: bool) -> Option<Self> {
        let named = Self::of_name(&lines.path);
        let extension = plain_extension(&lines.path);
        // A word list often has no extension.
        let is_bare = named == Some(Self::Text) || !is_piped && extension.is_empty();
        match (named, lines.peek(1).first()) {
            (Some(Self::Json | Self::JsonLines), _) => return named,
            (_, Some(line)) if is_record(line) => return Some(Self::JsonLines),
            (None, first) if is_piped && first.is_none_or(|line| line.starts_with(['{', '['])) => {
                return Some(Self::Json);
            }
            _ => {}
        }
        let all = lines.peek(PREVIEW);
        let uncommented: Vec<_> = all.iter().copied().skip_while(|line| line.starts_with([';', '#', '%'])).collect();
        let takes_numbers = reading.is_some_and(|reading| !matches!(reading, Reading::Texts | Reading::External));
        let has_sequences = match uncommented[..] {
            [header, letters, ..] if header.starts_with('>') => are_residues(letters),
            [header, letters, plus, ..] => header.starts_with('@') && are_residues(letters) && plus.starts_with('+'),
            _ => false,
        };
        let first = uncommented.first().map_or(String::new(), |line| line.to_lowercase());
        if has_sequences {
            Some(Self::Sequences)
        } else if first.starts_with("@relation") || first.starts_with("@problemname") {
            Some(Self::Annotated)
        } else if named.is_some() && !is_bare {
            named
        } else if takes_numbers && is_bare || reading != Some(Reading::Texts) && is_of_numbers(&all) {
            Some(if is_bare && reading == Some(Reading::External) { Self::Text } else { Self::Table })
        } else if is_bare {
            Some(Self::Text)
        } else if uncommented.is_empty() && ["arff", "ts"].contains(&extension.as_str()) {
            // Their comments may be longer than the preview.
            Some(Self::Annotated)
        } else {
            // The reader of JSON names what a pipe should bring.
            is_piped.then_some(Self::Json)
        }
    }
}

#[cfg(feature = "images")]
pub const BIG_TIFF: [&[u8]; 2] = [b"II+\0", b"MM\0+"];

#[cfg(feature = "images")]
fn is_image(head: &[u8]) -> bool {
    image::guess_format(head).is_ok_and(|format| format.reading_enabled())
        || BIG_TIFF.iter().any(|start| head.starts_with(start))
}

#[cfg(not(feature = "images"))]
fn is_image(_: &[u8]) -> bool {
    false
}

/// By the brand of its container, which videos have too.
pub fn is_phone_photo(head: &[u8]) -> bool {
    let brands = [b"heic", b"heix", b"heim", b"heis", b"hevc", b"mif1", b"msf1", b"avif", b"avis"];
    head.get(4..12)
        .is_some_and(|start| start.starts_with(b"ftyp") && brands.iter().any(|brand| start.ends_with(*brand)))
}

/// Whether a line is letters, and no mere word.
fn are_residues(line: &str) -> bool {
    let is_word = line.len() < 20 && line.contains(|c: char| c.is_lowercase() && !"acgtun".contains(c));
    !is_word && line.chars().all(|c| c.is_ascii_alphabetic() || "-.*".contains(c))
}

/// Whether the later lines are mostly numbers, several to a line.
fn is_of_numbers(lines: &[&str]) -> bool {
    let is_row = |line: &&str| {
        let cells = || line.split([' ', '\t', ',', ';', '|']).filter(|cell| !cell.is_empty());
        let numbers = cells().filter(|cell| is_number(cell) || cell.eq_ignore_ascii_case("nan")).count();
        numbers >= 2 && numbers * 2 >= cells().count()
    };
    let lines: Vec<_> = lines.iter().copied().filter(|line| !line.starts_with('#')).collect();
    !lines.is_empty() && lines[lines.len() / 2..].iter().all(is_row)
}
