//! From the paths that the user names to sources, each with its id and its folder's label.

use std::collections::HashSet;
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use super::folder::{self, Listing, Patterns};
use super::format::{Format, NO_DECODER};
use super::options::{Options, SeriesIn};
use super::raw::Source;
use super::read::{format_of, refuse_collection};
use super::record::is_sidecar;
use super::rules::Rules;
use crate::builtin::Reading;
use crate::error::{At, Error, Result};
use crate::monitor::Monitor;

/// Fewer images than this for each mesh are taken for their textures.
const MOST_TEXTURES: usize = 20;

/// What a walk has come across beside its sources, by location.
#[derive(Default)]
pub struct Surroundings {
    /// Files and folders that are there, and are no sources.
    pub passed_over: Vec<PathBuf>,
    /// Links to a folder or to nothing, and mount points.
    pub links: Vec<PathBuf>,
    pub mounts: Vec<PathBuf>,
}

struct Walk<'a> {
    rules: &'a Rules,
    takes_whole_files: bool,
    /// The input under way as it was named, and where it really lies.
    input: (PathBuf, PathBuf),
    sources: Vec<Source>,
    surroundings: Surroundings,
    /// Hidden and excluded files, and those of the index.
    left_out: Vec<PathBuf>,
    /// Files of a kind that was not wanted.
    unread: Vec<PathBuf>,
    phone_photos: Vec<PathBuf>,
}

pub fn sources(paths: &[PathBuf], rules: &Rules, monitor: &dyn Monitor) -> Result<(Vec<Source>, Surroundings)> {
    refuse_overwriting(paths, &rules.options)?;
    let takes_whole_files = rules.is(Reading::External) && !rules.choices.records;
    let (input, sources, surroundings, left_out, unread, phone_photos) = Default::default();
    let mut walk = Walk { rules, takes_whole_files, input, sources, surroundings, left_out, unread, phone_photos };
    let excluded = Patterns::new(&[], &rules.options.exclude_patterns)?;
    for path in paths {
        walk.input = (path.clone(), folder::resolved(path).unwrap_or_default());
        let before = [walk.left_out.len(), walk.unread.len(), walk.phone_photos.len()];
        if path == Path::new("-") {
            walk.sources.push(Source { id: "stdin".into(), is_piped: true, ..Source::default() });
        } else if path.metadata().at(path)?.is_dir() {
            walk.take_folder(path, paths.len() > 1, monitor)?;
        } else if excluded.exclude(path, Path::new("")) {
            walk.left_out.push(path.to_owned());
        } else {
            walk.take_file(path, paths.len() == 1)?;
        }
        let passed_over = [&walk.left_out, &walk.unread, &walk.phone_photos].into_iter().zip(before);
        let passed_over = passed_over.flat_map(|(paths, before)| &paths[before..]);
        let locations: Vec<_> = passed_over.map(|path| walk.location(path)).collect();
        walk.surroundings.passed_over.extend(locations);
    }
    walk.report(monitor)?;
    let (mut sources, is_alone) = (std::mem::take(&mut walk.sources), paths.len() == 1);
    let has_classes = sources.iter().filter_map(|source| source.label.as_ref()).collect::<HashSet<_>>().len() > 1;
    let is_alone = is_alone && sources.len() == 1;
    for source in &mut sources {
        (source.label, source.is_alone) = (source.label.take().filter(|_| has_classes), is_alone);
    }
    Ok((sources, walk.surroundings))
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

    fn source(&self, path: &Path, format: Option<Format>, is_in_class_folder: bool, is_piped: bool) -> Source {
        let is_whole = self.takes_whole_files && !is_piped;
        let is_one = is_whole || matches!(format, Some(Format::Image | Format::Mesh));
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
        let format = (path.is_file() && !self.takes_whole_files).then(|| format_of(path, self.rules.reading));
        let mut source = self.source(path, format.flatten(), true, !path.is_file());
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
        let (mut listing, mut is_picked) = (list(&choices.include, &choices.exclude)?, !choices.include.is_empty());
        if listing.files.is_empty()
            && !self.rules.is_sync
            && (&choices.include, &choices.exclude) != (&options.include, &options.exclude_patterns)
        {
            (listing, is_picked) = (list(&options.include, &options.exclude_patterns)?, !options.include.is_empty());
            monitor
                .warning(&format!("{}: the patterns of the build fit nothing here, and are set aside", path.display()));
        }
        let Listing { files, left_out, unmatched, links, mounts } = listing;
        let [links, mounts] =
            [links, mounts].map(|paths| paths.iter().map(|path| self.location(path)).collect::<Vec<_>>());
        self.surroundings.links.extend(links);
        self.surroundings.mounts.extend(mounts);
        self.left_out.extend(left_out);
        self.unread.extend(unmatched);
        // Unless it has been picked, a text is a table only by its content.
        let reading = self.rules.reading.filter(|_| is_picked);
        let format = |file: &Path| if self.takes_whole_files { None } else { format_of(file, reading) };
        let files: Vec<_> = files.into_iter().map(|file| (format(&file), file)).collect();
        let main = self.main_format(|format| files.iter().filter(|file| file.0 == Some(format)).count());
        let images: HashSet<_> =
            files.iter().filter(|file| file.0 == Some(Format::Image)).map(|file| &file.1).collect();
        let stems: HashSet<_> = images.iter().map(|image| image.with_extension("")).collect();
        for (format, file) in &files {
            let is_named_after_image =
                stems.contains(&file.with_extension("")) || images.contains(&file.with_extension(""));
            let is_input = match format {
                // A link to nothing may have led to a folder, and is among the surroundings.
                None if self.rules.is_sync && !file.exists() => continue,
                None => self.takes_whole_files,
                Some(Format::PhonePhoto) => {
                    self.phone_photos.push(file.clone());
                    continue;
                }
                Some(Format::Json | Format::JsonLines) if is_picked || Format::of_name(file) == *format => {
                    main.is_none() || !is_sidecar(file, is_named_after_image)
                }
                Some(Format::Annotated) => false,
                Some(_) => is_picked || *format == main,
            };
            match is_input {
                true => self.sources.push(self.source(file, *format, is_a_class || file.parent() != Some(path), false)),
                false => self.unread.push(file.clone()),
            }
        }
        Ok(())
    }

    /// What a folder gives beside its JSON records. Other tables are too often about the objects.
    fn main_format(&self, count: impl Fn(Format) -> usize) -> Option<Format> {
        let wanted: &[_] = match (self.rules.choices.series_in, self.rules.reading) {
            (Some(_), _) => &[Format::Table],
            (_, Some(Reading::Meshes)) => &[Format::Mesh],
            (_, None) if count(Format::Mesh) * MOST_TEXTURES > count(Format::Image) => &[Format::Mesh],
            (_, None | Some(Reading::External)) => &[Format::Image, Format::Sequences, Format::Mesh],
            (_, Some(Reading::Texts)) => &[Format::Sequences],
            (_, Some(Reading::Outlines | Reading::Colors)) => &[Format::Image],
            _ => &[],
        };
        wanted.iter().copied().find(|&format| count(format) > 0)
    }

    /// Says what was passed over, and fails if that was all.
    fn report(&self, monitor: &dyn Monitor) -> Result<()> {
        let photos = (!self.phone_photos.is_empty()).then(|| listed(self.phone_photos.iter()));
        match photos {
            Some(photos) if self.sources.is_empty() => return Err(Error::input(photos, NO_DECODER)),
            Some(photos) => monitor.warning(&format!(
                "passed over {} of the photos ({photos}): {}",
                self.phone_photos.len(),
                NO_DECODER
            )),
            None if self.sources.is_empty() && !self.unread.is_empty() => {
                let fault = Error::invalid(format!("no file is taken as an input: {}", listed(self.unread.iter())));
                return Err(fault.remedied(
                    "a folder gives its images, meshes, sequences or JSON; pick others with [--include=] and a pattern such as '*.csv'",
                ));
            }
            None => {}
        }
        let passed_over = || self.left_out.iter().chain(&self.unread);
        match passed_over().count() {
            0 => {}
            1 => monitor.notice(&format!("passed over 1 file that is no input: {}", listed(passed_over()))),
            count => {
                monitor.notice(&format!("passed over {count} files that are no inputs: {}", listed(passed_over())))
            }
        }
        let holds_labels = |path: &&PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            (name.contains("label") || name.contains("class"))
                && matches!(Format::of_name(path), Some(Format::Table | Format::Text))
        };
        if let Some(path) = self.unread.iter().find(holds_labels).filter(|_| self.rules.options.labels.is_none()) {
            monitor.warning(&format!("{0} looks like labels; to use them, pass --labels {0}", id_of(path)));
        }
        Ok(())
    }
}

/// The first few.
fn listed<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> String {
    let mut names: Vec<_> = paths.map(|path| id_of(path)).collect();
    names.sort();
    names[..names.len().min(3)].join(", ") + if names.len() > 3 { ", ..." } else { "" }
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
