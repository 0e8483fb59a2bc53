//! From the paths that the user names to sources, each with its id and its folder's label.

use std::collections::{HashSet, VecDeque};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use super::folder::{self, Listing, Patterns};
use super::format::{Format, NO_DECODER};
use super::options::{Options, SeriesIn};
use super::raw::Source;
use super::read::{format_of, refuse_collection};
use super::record::is_sidecar;
use super::rules::Rules;
use crate::builtin::{FILE_KINDS, Reading};
use crate::error::{At, Error, Result};
use crate::monitor::Monitor;

/// If a folder has fewer images than this for each file of another kind, the images are taken to be its textures.
const MOST_TEXTURES: usize = 20;

/// What a walk has come across beside its sources, by location.
#[derive(Default)]
pub struct Surroundings {
    /// Files and folders that are there, and are no sources.
    pub passed_over: Vec<PathBuf>,
    /// Links to a folder or to nothing.
    pub links: Vec<PathBuf>,
    pub mounts: Vec<PathBuf>,
}

/// Why a file is not a source.
#[derive(Clone, Copy, PartialEq)]
enum Reason {
    /// It is hidden or excluded, or belongs to the index.
    LeftOut,
    /// It is of a kind that was not wanted.
    Unread,
    PhonePhoto,
}

struct Walk<'a> {
    rules: &'a Rules,
    /// The input under way as it was named, and where it really lies.
    input: (PathBuf, PathBuf),
    sources: Vec<Source>,
    surroundings: Surroundings,
    skipped: Vec<(Reason, PathBuf)>,
}

pub fn sources(paths: &[PathBuf], rules: &Rules, monitor: &dyn Monitor) -> Result<(VecDeque<Source>, Surroundings)> {
    refuse_overwriting(paths, &rules.options)?;
    let mut walk =
        Walk { rules, input: Default::default(), sources: vec![], surroundings: Default::default(), skipped: vec![] };
    let excluded = Patterns::new(&[], &rules.options.exclude_patterns)?;
    for path in paths {
        walk.input = (path.clone(), folder::resolved(path).unwrap_or_default());
        if path == Path::new("-") {
            walk.sources.push(Source { id: "stdin".into(), is_piped: true, ..Source::default() });
        } else if path.metadata().at(path)?.is_dir() {
            walk.take_folder(path, paths.len() > 1, monitor)?;
        } else if excluded.exclude(path, Path::new("")) {
            walk.skip(path, Reason::LeftOut);
        } else {
            walk.take_file(path, paths.len() == 1)?;
        }
    }
    walk.report(monitor)?;
    let has_classes = walk.sources.iter().filter_map(|source| source.label.as_ref()).collect::<HashSet<_>>().len() > 1;
    let is_alone = paths.len() == 1 && walk.sources.len() == 1;
    for source in &mut walk.sources {
        source.is_alone = is_alone;
        if !has_classes {
            source.label = None;
        }
    }
    Ok((walk.sources.into(), walk.surroundings))
}

fn refuse_overwriting(paths: &[PathBuf], options: &Options) -> Result<()> {
    for output in options.outputs.iter().filter(|output| output.is_file()) {
        let mut inputs = paths.iter().chain(&options.labels).chain(&options.hints);
        if inputs.any(|input| folder::identity(input) == folder::identity(output)) {
            let fault = Error::invalid(format!("{} is an input, and would be overwritten", output.display()));
            return Err(fault.remedied("name another output"));
        }
    }
    Ok(())
}

/// A path as an index stores it, with one sign for all bytes that are not text.
pub fn as_text(path: &Path) -> PathBuf {
    path.to_string_lossy().into_owned().into()
}

impl Walk<'_> {
    fn location(&self, path: &Path) -> PathBuf {
        let (named, real) = &self.input;
        as_text(&real.components().chain(path.strip_prefix(named).unwrap_or(path).components()).collect::<PathBuf>())
    }

    fn takes_whole_files(&self) -> bool {
        self.rules.is(Reading::External) && !self.rules.choices.records
    }

    fn skip(&mut self, path: &Path, reason: Reason) {
        self.surroundings.passed_over.push(self.location(path));
        self.skipped.push((reason, path.to_owned()));
    }

    fn source(&self, path: &Path, format: Option<Format>, is_in_class_folder: bool, is_piped: bool) -> Source {
        let is_whole = self.takes_whole_files() && !is_piped;
        let is_one = is_whole || matches!(format, Some(Format::Image | Format::Own(_)));
        let is_recording = self.rules.choices.series_in.is_some_and(|series_in| series_in != SeriesIn::Rows);
        let has_class = is_in_class_folder && (is_one || is_recording);
        let class = if has_class { path.parent().and_then(Path::file_name) } else { None };
        Source {
            path: Some(path.to_owned()),
            id: id_of(path),
            location: (!is_piped).then(|| self.location(path).to_string_lossy().into()),
            file: if is_piped { None } else { path.metadata().ok() },
            label: class.map(|name| id_of(name.as_ref())),
            is_piped,
            is_whole,
            format,
            is_alone: false,
        }
    }

    fn take_file(&mut self, path: &Path, is_only: bool) -> Result<()> {
        let is_piped = !path.is_file();
        let format = if is_piped || self.takes_whole_files() { None } else { format_of(path, self.rules.reading) };
        let mut source = self.source(path, format, true, is_piped);
        source.is_whole &= Format::of_name(path) != Some(Format::JsonLines);
        if source.is_whole && is_only && self.rules.is_first() && !self.rules.options.no_records {
            refuse_collection(&source, self.rules)?;
        }
        self.sources.push(source);
        Ok(())
    }

    fn take_folder(&mut self, path: &Path, is_a_class: bool, monitor: &dyn Monitor) -> Result<()> {
        let Rules { options, choices, .. } = self.rules;
        let list = |include, exclude| folder::list(path, &Patterns::new(include, exclude)?, options);
        let mut listing = list(&choices.include, &choices.exclude)?;
        let mut is_picked = !choices.include.is_empty();
        let are_remembered = choices.include != options.include || choices.exclude != options.exclude_patterns;
        if listing.files.is_empty() && are_remembered && !self.rules.is_sync {
            listing = list(&options.include, &options.exclude_patterns)?;
            is_picked = !options.include.is_empty();
            let folder = path.display();
            monitor.warning(&format!("{folder}: the patterns of the build fit nothing here, and are set aside"));
        }
        let Listing { files, left_out, unmatched, links, mounts } = listing;
        links.iter().for_each(|link| self.surroundings.links.push(self.location(link)));
        mounts.iter().for_each(|mount| self.surroundings.mounts.push(self.location(mount)));
        left_out.iter().for_each(|file| self.skip(file, Reason::LeftOut));
        unmatched.iter().for_each(|file| self.skip(file, Reason::Unread));
        // Unless it has been picked, a text is a table only by its content.
        let reading = if is_picked { self.rules.reading } else { None };
        let format = |file: &Path| if self.takes_whole_files() { None } else { format_of(file, reading) };
        let files: Vec<_> = files.into_iter().map(|file| (format(&file), file)).collect();
        let main = self.main_format(|format| files.iter().filter(|file| file.0 == Some(format)).count());
        // A file about `a.png` may be called `a.json` or `a.png.json`.
        let images = files.iter().filter(|file| file.0 == Some(Format::Image));
        let image_names: HashSet<_> = images.flat_map(|(_, image)| [image.with_extension(""), image.clone()]).collect();
        for (format, file) in &files {
            let is_input = match format {
                // A link to nothing may have led to a folder, and is among the surroundings.
                None if self.rules.is_sync && !file.exists() => continue,
                None => self.takes_whole_files(),
                Some(Format::PhonePhoto) => {
                    self.skip(file, Reason::PhonePhoto);
                    continue;
                }
                Some(Format::Json | Format::JsonLines) if is_picked || Format::of_name(file) == *format => {
                    main.is_none() || !is_sidecar(file, image_names.contains(&file.with_extension("")))
                }
                Some(Format::Annotated) => false,
                Some(_) => is_picked || *format == main,
            };
            if is_input {
                self.sources.push(self.source(file, *format, is_a_class || file.parent() != Some(path), false));
            } else {
                self.skip(file, Reason::Unread);
            }
        }
        Ok(())
    }

    /// The one format that is read from a folder, beside its JSON records. Tables are read only as series, since other
    /// tables in a folder are too often about the objects.
    fn main_format(&self, count: impl Fn(Format) -> usize) -> Option<Format> {
        let own = FILE_KINDS.into_iter().map(Format::Own).max_by_key(|&format| count(format))?;
        let wanted: &[_] = match (self.rules.choices.series_in, self.rules.reading) {
            (Some(_), _) => &[Format::Table],
            (_, Some(Reading::Own(kind))) => &[Format::Own(kind)],
            (_, None) if count(own) * MOST_TEXTURES > count(Format::Image) => &[own],
            (_, None | Some(Reading::External)) => &[Format::Image, Format::Sequences, own],
            (_, Some(Reading::Texts)) => &[Format::Sequences],
            (_, Some(Reading::Outlines | Reading::Colors)) => &[Format::Image],
            _ => &[],
        };
        wanted.iter().copied().find(|&format| count(format) > 0)
    }

    /// Says what was passed over, and fails if that was all.
    fn report(&self, monitor: &dyn Monitor) -> Result<()> {
        let skipped = |reason| self.skipped.iter().filter(move |file| file.0 == reason).map(|file| &file.1);
        let photos: Vec<_> = skipped(Reason::PhonePhoto).collect();
        let unread: Vec<_> = skipped(Reason::Unread).collect();
        if !photos.is_empty() {
            let names = listed(&photos);
            if self.sources.is_empty() {
                return Err(Error::input(names, NO_DECODER));
            }
            monitor.warning(&format!("passed over {} of the photos ({names}): {NO_DECODER}", photos.len()));
        } else if self.sources.is_empty() && !unread.is_empty() {
            let fault = Error::invalid(format!("no file is taken as an input: {}", listed(&unread)));
            return Err(fault.remedied(
                "a folder gives objects such as images, meshes, sequences or JSON; pick other files with [--include=] and a \
                 pattern such as '*.csv'",
            ));
        }
        let others: Vec<_> = skipped(Reason::LeftOut).chain(skipped(Reason::Unread)).collect();
        match others.len() {
            0 => {}
            1 => monitor.notice(&format!("passed over 1 file that is no input: {}", listed(&others))),
            count => monitor.notice(&format!("passed over {count} files that are no inputs: {}", listed(&others))),
        }
        let holds_labels = |path: &&PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            (name.contains("label") || name.contains("class"))
                && matches!(Format::of_name(path), Some(Format::Table | Format::Text))
        };
        if self.rules.options.labels.is_none()
            && let Some(path) = unread.into_iter().find(holds_labels)
        {
            monitor.warning(&format!("{0} looks like labels; to use them, pass --labels {0}", id_of(path)));
        }
        Ok(())
    }
}

/// The first three of these paths in sorted order, for a message.
fn listed(paths: &[&PathBuf]) -> String {
    let mut names: Vec<_> = paths.iter().map(|path| id_of(path)).collect();
    names.sort();
    names[..names.len().min(3)].join(", ") + if names.len() > 3 { ", ..." } else { "" }
}

/// A path as one line of text, without `./`. Bytes that are not text become `\xNN`.
pub fn id_of(path: &Path) -> String {
    let path: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
    let mut id = String::new();
    for chunk in path.as_os_str().as_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            if character.is_ascii_control() {
                id += &format!("\\x{:02x}", character as u8);
            } else {
                id.push(character);
            }
        }
        id.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    id
}
