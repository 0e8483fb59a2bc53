//! From the paths that the user names to files, each with its id, format and folder's label.

use std::collections::HashSet;
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use super::options::Options;
use crate::error::{At, Error, Result};
use crate::files::extension;
use crate::monitor::Monitor;
use crate::store::Folder;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Image,
    Json,
    JsonLines,
    Stdin,
    Table,
    Npy,
    Fasta,
    Text,
    /// One object for a program, not parsed.
    Whole,
}

pub struct Source {
    pub path: PathBuf,
    pub id: String,
    pub format: Format,
    pub label: Option<String>,
}

fn format_of(path: &Path) -> Option<Format> {
    Some(match extension(path).as_str() {
        "png" | "jpg" | "jpeg" | "jpe" | "jfif" | "gif" | "bmp" | "tif" | "tiff" | "webp" | "pnm" | "pbm" | "pgm"
        | "ppm" | "pam" => Format::Image,
        "json" => Format::Json,
        "jsonl" | "ndjson" => Format::JsonLines,
        "csv" | "tsv" | "tab" => Format::Table,
        "npy" => Format::Npy,
        "fasta" | "fa" | "fna" | "faa" | "fas" | "ffn" => Format::Fasta,
        "txt" => Format::Text,
        _ => return None,
    })
}

pub fn sources(
    paths: &[impl AsRef<Path>],
    options: &Options,
    for_program: bool,
    monitor: &dyn Monitor,
) -> Result<Vec<Source>> {
    let (mut sources, mut passed_over) = (vec![], vec![]);
    let takes_whole_files = for_program && !options.records;
    for path in paths.iter().map(AsRef::as_ref) {
        let source = |path: &Path, format, is_in_class_folder: bool| {
            let folder = path
                .parent()
                .and_then(Path::file_name)
                .filter(|_| is_in_class_folder && matches!(format, Format::Image | Format::Whole));
            Source { path: path.to_owned(), id: id_of(path), format, label: folder.map(|name| id_of(name.as_ref())) }
        };
        if path == Path::new("-") {
            sources.push(source(Path::new("stdin"), Format::Stdin, false));
        } else if path.metadata().at(path)?.is_dir() {
            for file in files_in(path, options, &mut passed_over)? {
                let is_readable = |format: &Format| {
                    matches!(format, Format::Image | Format::Json | Format::JsonLines) || !options.include.is_empty()
                };
                match if takes_whole_files { Some(Format::Whole) } else { format_of(&file).filter(is_readable) } {
                    Some(format) => sources.push(source(&file, format, paths.len() > 1 || file.parent() != Some(path))),
                    None => passed_over.push(file),
                }
            }
        } else {
            let format = match format_of(path) {
                Some(Format::JsonLines) => Format::JsonLines,
                _ if takes_whole_files => Format::Whole,
                Some(format) => format,
                None if !path.is_file() => Format::Stdin,
                // A word list often has no extension.
                None if extension(path).is_empty() => Format::Text,
                None => {
                    let known = "images, .json, .jsonl, .csv, .tsv, .npy, .fasta and .txt";
                    return Err(Error::input(path.display(), format!("vindex reads {known}"))
                        .remedied("other files need a program as the measure ([--measure-cmd=])"));
                }
            };
            sources.push(source(path, format, true));
        }
    }
    if sources.iter().filter_map(|source| source.label.as_ref()).collect::<HashSet<_>>().len() < 2 {
        sources.iter_mut().for_each(|source| source.label = None);
    }
    report(&passed_over, options, monitor);
    Ok(sources)
}

/// A folder's files, sorted by path.
fn files_in(folder: &Path, options: &Options, passed_over: &mut Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    let mut patterns = globset::GlobSetBuilder::new();
    for pattern in &options.include {
        patterns.add(globset::GlobBuilder::new(pattern).case_insensitive(true).build().map_err(Error::invalid)?);
    }
    let patterns = patterns.build().map_err(Error::invalid)?;
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let excluded: Vec<_> = options.exclude.iter().chain(&options.labels).filter_map(|path| identity(path)).collect();

    let (mut files, mut walk) = (vec![], walkdir::WalkDir::new(folder).min_depth(1).follow_links(true).into_iter());
    while let Some(entry) = walk.next() {
        let (path, is_folder, is_file) = match entry {
            Ok(entry) => (entry.path().to_owned(), entry.file_type().is_dir(), entry.file_type().is_file()),
            Err(error) if error.loop_ancestor().is_some() => continue,
            // A link to nothing fails when it is read, if it is of a kind that is read.
            Err(error) => match error.path().filter(|path| path.is_symlink()) {
                Some(path) => (path.to_owned(), false, true),
                None => {
                    return Err(Error::input(
                        error.path().unwrap_or(folder).display().to_string(),
                        std::io::Error::from(error),
                    ));
                }
            },
        };
        let name = path.file_name().unwrap_or_default();
        let is_hidden = name.as_bytes().starts_with(b".") || name == "__MACOSX";
        if is_hidden
            || identity(&path).is_some_and(|file| excluded.contains(&file))
            || is_folder && Folder(path.clone()).holds_index()
        {
            if is_folder {
                walk.skip_current_dir();
            }
            passed_over.push(path);
        } else if !is_folder {
            let names = [Path::new(name), path.strip_prefix(folder).unwrap_or(&path), &path];
            let is_included = patterns.is_empty() || names.iter().any(|name| patterns.is_match(name));
            if is_file && is_included { &mut files } else { &mut *passed_over }.push(path);
        }
    }
    files.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(files)
}

fn report(passed_over: &[PathBuf], options: &Options, monitor: &dyn Monitor) {
    let mut names: Vec<_> = passed_over.iter().map(|path| id_of(path)).collect();
    names.sort();
    let examples = names[..names.len().min(3)].join(", ") + if names.len() > 3 { ", ..." } else { "" };
    match names.len() {
        0 => {}
        1 => monitor.notice(&format!("passed over 1 file that is no input: {examples}")),
        count => monitor.notice(&format!("passed over {count} files that are no inputs: {examples}")),
    }
    let holds_labels = |name: &&String| {
        let file = name.rsplit('/').next().unwrap_or_default().to_lowercase();
        (file.contains("label") || file.contains("class"))
            && matches!(format_of(file.as_ref()), Some(Format::Table | Format::Text))
    };
    if let Some(name) = names.iter().find(holds_labels).filter(|_| options.labels.is_none()) {
        monitor.notice(&format!("{name} looks like labels; to use them, pass --labels {name}"));
    }
}

/// A path as one line of text, without `./`. Bytes that are not text become `\xNN`.
pub fn id_of(path: &Path) -> String {
    let path: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
    let mut id = String::new();
    for chunk in path.as_os_str().as_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            let _ = if character.is_ascii_control() {
                write!(id, "\\x{:02x}", character as u8)
            } else {
                id.write_char(character)
            };
        }
        chunk.invalid().iter().for_each(|byte| _ = write!(id, "\\x{byte:02x}"));
    }
    id
}
