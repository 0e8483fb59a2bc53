//! From files and folders to entries: images, JSON, tables, `.npy`, FASTA and text.
//! `docs/inputs.md` describes the formats.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let (table, path) = (folder.path().join("points.csv"), folder.path().join("index"));
//! # std::fs::write(&table, "id,x,y\na,0,0\nb,3,4\n")?;
//! use vindex::input::{Entries, Options};
//! let entries = Entries::open(&[table], None, &Options::default(), &())?;
//! let measure = entries.measure().clone(); // `l2`, since the rows are vectors
//! let summary = vindex::Builder::new(measure).try_build(&path, entries)?;
//! assert_eq!(summary.objects, 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod choose;
mod convert;
mod fields;
mod hints;
#[cfg_attr(not(feature = "images"), path = "no_image.rs")]
mod image;
mod json;
mod keys;
mod labels;
mod mixture;
mod options;
mod raw;
mod read;
mod rows;
mod text;
mod walk;

pub use labels::Labels;
pub use options::Options;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::build::Entry;
use crate::builtin::{AnyMeasure, HintCommand, Object, Reading};
use crate::error::{Error, Result};
use crate::hints::Form;
use crate::monitor::Monitor;
use convert::Converter;
use hints::HintFile;
use raw::{Content, Raw, Raws};

/// Objects that are decoded in parallel, and about the most bytes of them that are held.
const CHUNK: usize = 128;
const CHUNK_BYTES: usize = 32 << 20;

/// The entry for the bytes of an image file, under `shape` or `color`.
pub fn from_image(id: &str, bytes: Vec<u8>, measure: &AnyMeasure) -> Result<Entry<Object>> {
    convert_one(id, Content::Image(bytes), measure)
}

/// The entry for one JSON record, which takes `id` if it has none of its own.
pub fn from_json(id: &str, record: &str, measure: &AnyMeasure) -> Result<Entry<Object>> {
    convert_one(id, Content::Json { text: record.to_owned(), folder: PathBuf::new() }, measure)
}

fn convert_one(id: &str, content: Content, measure: &AnyMeasure) -> Result<Entry<Object>> {
    let raw = Raw { place: id.to_owned(), id: id.to_owned(), label: None, content, note: None, is_piped: false };
    Ok(Converter { measure: measure.clone(), is_guessed: false, hint_command: None }.convert(raw)?.entry)
}

/// The entries of some inputs, read as they are needed. The path `-` is standard input.
pub struct Entries<'a> {
    raws: Raws,
    converter: Converter,
    labels: Option<Labels>,
    hints: Option<HintFile>,
    ready: VecDeque<Result<Entry<Object>>>,
    one_by_one: bool,
    /// Ids for piped objects that bring none.
    free_ids: Option<Box<dyn Iterator<Item = String> + 'a>>,
    skip_bad: bool,
    skipped: usize,
    vector_length: Option<usize>,
    hint_length: Option<usize>,
    /// Only the first note is passed on.
    has_noted: bool,
    monitor: &'a dyn Monitor,
}

impl<'a> Entries<'a> {
    /// Finds the files. With no `measure`, the first objects decide which it is to be.
    pub fn open(
        paths: &[impl AsRef<Path>],
        measure: Option<&AnyMeasure>,
        options: &Options,
        monitor: &'a dyn Monitor,
    ) -> Result<Self> {
        let reading = measure.map(|measure| measure.kind.reading());
        let sources = walk::sources(paths, options, reading == Some(Reading::External), monitor)?;
        let labels =
            options.labels.as_ref().map(|path| Labels::read(path, options.label_column.as_deref())).transpose()?;
        let hints = options.hints.as_deref().map(HintFile::read).transpose()?;
        let hint_command = options.hint_cmd.as_deref().map(HintCommand::new).transpose()?;
        let one_by_one = options.interactive && sources.iter().any(|source| source.format == walk::Format::Stdin);
        let table_options =
            Options { label_column: options.label_column.clone().filter(|_| labels.is_none()), ..options.clone() };
        let mut raws: Raws =
            Box::new(sources.into_iter().flat_map(move |source| read::read(source, &table_options, reading)));
        let converter = match measure {
            Some(measure) => Converter { measure: measure.clone(), is_guessed: false, hint_command },
            None => {
                let mut first: Vec<_> = raws.by_ref().take(choose::VOTERS).collect();
                if !options.skip_bad && first.first().is_some_and(Result::is_err) {
                    first.remove(0)?;
                }
                if first.is_empty() {
                    let paths: Vec<_> = paths.iter().map(|path| path.as_ref().display().to_string()).collect();
                    let cause = "there are no objects here (a folder gives its images and JSON files)";
                    return Err(
                        Error::input(paths.join(", "), cause).remedied("for an empty index, name a [--measure=]")
                    );
                }
                let measure = choose::measure(&first)?;
                raws = Box::new(first.into_iter().chain(raws));
                Converter { measure, is_guessed: true, hint_command }
            }
        };
        Ok(Self {
            raws,
            converter,
            labels,
            hints,
            ready: VecDeque::new(),
            one_by_one,
            free_ids: None,
            skip_bad: options.skip_bad,
            skipped: 0,
            vector_length: None,
            hint_length: None,
            has_noted: false,
            monitor,
        })
    }

    /// The measure that the entries are made for.
    pub fn measure(&self) -> &AnyMeasure {
        &self.converter.measure
    }

    /// Gives piped objects that bring no id the first of `stdin:1`, `stdin:2`, ... that are not taken.
    pub fn avoiding(self, is_taken: impl Fn(&str) -> bool + 'a) -> Self {
        let free_ids = (1u64..).map(|number| format!("stdin:{number}")).filter(move |id| !is_taken(id));
        Self { free_ids: Some(Box::new(free_ids)), ..self }
    }

    /// Returns whether there may be more.
    fn read_chunk(&mut self) -> bool {
        let (mut raws, mut bytes) = (vec![], 0);
        let most = if self.one_by_one { 1 } else { CHUNK };
        while raws.len() < most && bytes < CHUNK_BYTES {
            let Some(mut raw) = self.raws.next() else { break };
            if let Ok(Raw { id, is_piped: true, .. }) = &mut raw
                && let Some(free) = self.free_ids.as_mut().and_then(Iterator::next)
            {
                *id = free;
            }
            bytes += raw.as_ref().map_or(0, Raw::size);
            raws.push(raw);
        }
        if raws.is_empty() {
            self.finish();
            return false;
        }
        let converter = &self.converter;
        let mut chunk: Vec<_> = raws.into_par_iter().map(|raw| converter.convert(raw?)).collect();
        // A bad object takes its turn too, so that labels and hints by order stay aligned.
        let fault = chunk.iter_mut().enumerate().find_map(|(place, converted)| {
            self.annotate(converted.as_mut().ok().map(|converted| &mut converted.entry))
                .err()
                .map(|fault| (place, fault))
        });
        chunk.truncate(fault.as_ref().map_or(usize::MAX, |fault| fault.0));
        let entries = || chunk.iter().flatten().map(|converted| &converted.entry);
        let vectors = entries()
            .filter_map(|entry| if let Object::Vector(values) = &entry.object { Some(values.len()) } else { None });
        self.vector_length = self.vector_length.or_else(|| usual(vectors));
        self.hint_length =
            self.hint_length.or_else(|| usual(entries().filter_map(|entry| entry.hint.as_ref().map(Vec::len))));
        for converted in chunk {
            match converted.and_then(|converted| self.check(converted)) {
                Err(error) if self.skip_bad => {
                    self.skipped += 1;
                    self.monitor.notice(&format!("skipped {error}"));
                }
                entry => self.ready.push_back(entry),
            }
        }
        self.ready.extend(fault.map(|(_, fault)| Err(fault)));
        true
    }

    /// Gives the next object, if it could be read, its label and its hint from their files.
    fn annotate(&mut self, entry: Option<&mut Entry<Object>>) -> Result<()> {
        let id = entry.as_ref().map(|entry| entry.id.as_str());
        let label = self.labels.as_mut().map_or(Ok(None), |labels| labels.next(id))?;
        let hint = self.hints.as_mut().map_or(Ok(None), |hints| hints.next(id))?;
        if let Some(entry) = entry {
            (entry.label, entry.hint) = (label.or(entry.label.take()), hint.or(entry.hint.take()));
        }
        Ok(())
    }

    /// What shows only beside other objects.
    fn check(&mut self, converted: convert::Converted) -> Result<Entry<Object>> {
        if let Some(note) = converted.note.filter(|_| !std::mem::replace(&mut self.has_noted, true)) {
            self.monitor.notice(&format!("{}: {note}", converted.place));
        }
        if let (Object::Vector(values), Some(expected)) = (&converted.entry.object, self.vector_length)
            && values.len() != expected
        {
            let cause = format!("it has {} values where others have {expected}", values.len());
            return Err(
                Error::input(converted.place, cause).remedied("for series of unequal length, pass [--measure=] dtw")
            );
        }
        let (entry, form) = (converted.entry, Form { length: self.hint_length.unwrap_or(0), ..Form::default() });
        let checked = entry.hint.iter().try_for_each(|hint| form.check(hint));
        checked.map_err(|cause| Error::input(converted.place, format!("{}: {cause}", entry.id))).map(|()| entry)
    }

    fn finish(&mut self) {
        match std::mem::take(&mut self.skipped) {
            0 => {}
            1 => self.monitor.notice("skipped 1 bad object"),
            count => self.monitor.notice(&format!("skipped {count} bad objects")),
        }
        self.ready.extend(self.hints.take().and_then(|hints| hints.finish(self.monitor).err()).map(Err));
        self.ready.extend(self.labels.take().and_then(|labels| labels.finish(self.monitor).err()).map(Err));
    }
}

/// The length that most have, so that a faulty first one does not condemn the rest.
fn usual(lengths: impl Iterator<Item = usize>) -> Option<usize> {
    let lengths: Vec<_> = lengths.collect();
    lengths.iter().copied().rev().max_by_key(|&length| lengths.iter().filter(|&&other| other == length).count())
}

impl Iterator for Entries<'_> {
    type Item = Result<Entry<Object>>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() && self.read_chunk() {}
        self.ready.pop_front()
    }
}
