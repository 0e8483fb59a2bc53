//! The entries of files, folders and pipes.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::convert::{Converted, Converter};
use super::description::Description;
use super::frame::{FRAME, Frame};
use super::memo::Memo;
use super::note::Note;
use super::options::Options;
use super::places::drop_repeats;
use super::raw::{Content, MOST_BYTES_HELD, Raw};
use super::read::Files;
use super::record::Fields;
use super::rules::Rules;
use super::side::{HintFile, Labels};
use super::tally::Tally;
use super::walk::{self, Surroundings};
use crate::build::Entry;
use crate::builtin::{AnyMeasure, Object};
use crate::error::{Error, Result};
use crate::hints::Form;
use crate::monitor::Monitor;
use crate::store::Source;

/// Objects that are decoded in parallel.
const CHUNK: usize = 128;

/// The entries of some inputs, read as they are needed. The path `-` is standard input.
pub struct Entries<'a> {
    pub(super) files: Files,
    pub(super) converter: Converter,
    labels: Option<Labels>,
    hints: Option<HintFile>,
    pub(super) ready: VecDeque<Result<Entry<Object>>>,
    is_over: bool,
    one_by_one: bool,
    pub(super) joined: Option<Joined<'a>>,
    /// The index that these entries replace, so that there have to be some.
    pub(super) must_fill: Option<String>,
    pub(super) paths: Vec<PathBuf>,
    pub(super) surroundings: Surroundings,
    /// The folder around their index, which the paths of their sources are stored relative to.
    pub(super) home: PathBuf,
    /// How ids start now, and how they did before their inputs moved.
    pub(super) moves: Vec<(String, String)>,
    vector_length: Option<usize>,
    hint_length: Option<usize>,
    tally: Tally,
    pub(super) monitor: &'a dyn Monitor,
}

/// What an index means for the names of objects beside it.
pub(super) struct Joined<'a> {
    /// For piped objects that bring no id.
    pub free_ids: Box<dyn Iterator<Item = String> + 'a>,
    pub has_label: Box<dyn Fn(&str) -> bool + 'a>,
}

impl<'a> Entries<'a> {
    /// Finds the files. With no `measure`, the first objects decide which it is to be.
    pub fn open(
        paths: &[impl AsRef<Path>],
        measure: Option<&AnyMeasure>,
        options: &Options,
        monitor: &'a dyn Monitor,
    ) -> Result<Self> {
        let (rules, measure) = Self::rules(measure, options)?;
        Self::under(rules, paths.iter().map(|path| path.as_ref().to_owned()).collect(), measure, monitor)
    }

    /// The entries of a [`Frame`], which is read as its CSV file would be. A row without an id of its own has its
    /// number from 0.
    pub fn of_frame(
        frame: Frame,
        measure: Option<&AnyMeasure>,
        options: &Options,
        monitor: &'a dyn Monitor,
    ) -> Result<Self> {
        let (mut rules, measure) = Self::rules(measure, options)?;
        let current = frame.read(FRAME, &mut rules)?;
        Self::of_files(Files { sources: VecDeque::new(), current, rules }, vec![], measure, monitor)
    }

    fn rules(measure: Option<&AnyMeasure>, options: &Options) -> Result<(Rules, Option<AnyMeasure>)> {
        let is_of_series = options.series_in.is_some() || options.channels_first.is_some();
        let measure = measure.cloned().map(Ok).or_else(|| is_of_series.then(|| "dtw".parse())).transpose()?;
        Ok((Rules::new(options, measure.as_ref().map(|measure: &AnyMeasure| measure.kind.reading()))?, measure))
    }

    pub(super) fn under(
        rules: Rules,
        paths: Vec<PathBuf>,
        measure: Option<AnyMeasure>,
        monitor: &'a dyn Monitor,
    ) -> Result<Self> {
        let (mut sources, surroundings) = walk::sources(&paths, &rules, monitor)?;
        if rules.is_first() {
            drop_repeats(&mut sources, |_| false, monitor);
        }
        let one_by_one = rules.options.interactive && sources.iter().any(|source| source.is_piped);
        let files = Files { sources, current: Box::new(std::iter::empty()), rules };
        Ok(Self { one_by_one, surroundings, ..Self::of_files(files, paths, measure, monitor)? })
    }

    fn of_files(
        mut files: Files,
        paths: Vec<PathBuf>,
        measure: Option<AnyMeasure>,
        monitor: &'a dyn Monitor,
    ) -> Result<Self> {
        let options = &files.rules.options;
        let labels = options.labels.as_ref().map(|path| Labels::read(path, options.label_column.as_deref()));
        let labels = labels.transpose()?;
        let hints = options.hints.as_deref().map(HintFile::open).transpose()?;
        let converter = match measure {
            Some(measure) => Converter::new(measure, false, &files.rules)?,
            None => Converter::new(files.chosen_measure(&listed(&paths))?, true, &files.rules)?,
        };
        Ok(Self {
            files,
            converter,
            labels,
            hints,
            ready: VecDeque::new(),
            is_over: false,
            one_by_one: false,
            joined: None,
            must_fill: None,
            paths,
            surroundings: Surroundings::default(),
            home: PathBuf::new(),
            moves: vec![],
            vector_length: None,
            hint_length: None,
            tally: Tally::default(),
            monitor,
        })
    }

    /// The measure that the entries are made for.
    pub fn measure(&self) -> &AnyMeasure {
        &self.converter.measure
    }

    fn read_chunk(&mut self) -> Result<()> {
        let mut raws = vec![];
        let mut bytes = 0;
        let mut end = None;
        // A model takes long, and progress shows only between chunks.
        let most = if self.converter.measure.kind.has_model() { 8 * rayon::current_num_threads() } else { CHUNK };
        while raws.len() < if self.one_by_one { 1 } else { most } && bytes < MOST_BYTES_HELD {
            match self.files.next() {
                Some(Ok(mut raw)) => {
                    if let Some(joined) = &mut self.joined {
                        joined.name(&mut raw);
                    }
                    bytes += raw.size();
                    raws.push(raw);
                }
                other => {
                    end = Some(other.transpose().map(drop));
                    break;
                }
            }
        }
        let converter = &self.converter;
        converter.prepare(&raws, self.monitor)?;
        let leaves_markers = self.files.rules.is_sync && self.files.rules.options.skip_bad;
        let markers: Vec<_> = if leaves_markers { raws.iter().map(unread_marker).collect() } else { vec![] };
        let mut chunk: Vec<_> = raws.into_par_iter().map(|raw| converter.convert(raw)).collect();
        // A bad object takes its turn too, so that labels and hints by order stay aligned.
        for converted in &mut chunk {
            self.annotate(converted.as_mut().ok().map(|converted| &mut converted.entry))?;
        }
        for (place, note) in std::mem::take(&mut self.files.rules.notes) {
            self.tally.note(&place, note, self.monitor);
        }
        // What is wrong with a whole file may be why its objects are bad.
        let is_last = end.transpose()?.is_some();
        self.pass_on(chunk, markers)?;
        if is_last { self.finish() } else { Ok(()) }
    }

    /// Gives the next object, if it could be read, its label and its hint from their files.
    fn annotate(&mut self, entry: Option<&mut Entry<Object>>) -> Result<()> {
        let id = entry.as_ref().map(|entry| entry.id.as_str());
        let label = self.labels.as_mut().map_or(Ok(None), |labels| labels.next(id))?;
        let hint = self.hints.as_mut().map_or(Ok(None), |hints| hints.next(id, &mut self.files.rules))?;
        if let Some(entry) = entry {
            entry.origin.has_folder_label &= label.is_none();
            entry.label = label.or(entry.label.take());
            entry.hint = hint.or(entry.hint.take());
        }
        Ok(())
    }

    /// Bad objects leave their `markers`, if there are any.
    fn pass_on(&mut self, chunk: Vec<Result<Converted>>, markers: Vec<Entry<Object>>) -> Result<()> {
        let entries = || chunk.iter().flatten().map(|converted| &converted.entry);
        let vectors = entries()
            .filter_map(|entry| if let Object::Vector(values) = &entry.object { Some(values.len()) } else { None });
        self.vector_length = self.vector_length.or_else(|| usual(vectors));
        self.hint_length =
            self.hint_length.or_else(|| usual(entries().filter_map(|entry| entry.hint.as_ref().map(Vec::len))));
        let rules = &mut self.files.rules;
        if rules.is_first() {
            entries().for_each(|entry| take_over_from_export(entry, &self.home, &mut rules.known));
        }
        let described = rules.described();
        let mut markers = markers.into_iter();
        for converted in chunk {
            let marker = markers.next();
            match converted.and_then(|converted| self.checked(converted)) {
                Ok(mut entry) => {
                    entry.origin.reading = described.clone();
                    self.ready.push_back(Ok(entry));
                }
                Err(error) if self.files.rules.options.skip_bad => {
                    self.tally.skipped += 1;
                    self.monitor.warning(&format!("skipped {}", error.facts()));
                    self.ready.extend(marker.map(Ok));
                }
                Err(error) => self.ready.push_back(Err(error)),
            }
        }
        Ok(())
    }

    /// What shows only beside other objects.
    fn checked(&mut self, mut converted: Converted) -> Result<Entry<Object>> {
        let Entry { id, object, hint, origin, .. } = &converted.entry;
        if let (Object::Vector(values), Some(expected)) = (object, self.vector_length)
            && values.len() != expected
        {
            let cause = format!("it has {} values where others have {expected}", values.len());
            let remedy = "for series of unequal length, pass [--measure=] dtw";
            return Err(Error::input(&origin.place, cause).remedied(remedy));
        }
        let form = Form { length: self.hint_length.unwrap_or(0), ..Form::default() };
        if let Some(hint) = hint {
            form.check(hint).map_err(|cause| Error::input(&origin.place, format!("{id}: {cause}")))?;
        }
        converted.notes.drain(..).for_each(|note| self.tally.note(&origin.place, Note::warning(note), self.monitor));
        self.tally.count(&converted);
        Ok(converted.entry)
    }

    fn finish(&mut self) -> Result<()> {
        self.is_over = true;
        if self.ready.iter().any(Result::is_err) {
            return Ok(());
        }
        self.tally.report(self.files.rules.is_first() || self.converter.memo.is_some(), self.monitor);
        if let Some(index) = &self.must_fill
            && self.tally.objects == 0
        {
            let cause = format!("there are no objects here, and the index at {index} would be left empty");
            return Err(Error::input(listed(&self.paths), cause).remedied("to empty it, delete its folder first"));
        }
        self.converter.memo.iter().for_each(Memo::finish);
        self.hints.take().map_or(Ok(()), |hints| hints.items.finish(self.monitor))?;
        self.labels.take().map_or(Ok(()), |labels| labels.finish(self.monitor))
    }
}

impl Joined<'_> {
    fn name(&mut self, raw: &mut Raw) {
        if raw.has_piped_id {
            raw.id = self.free_ids.next().unwrap_or_default();
        }
        // One folder alone gives no labels, unless its name is a label already.
        if let (Ok(Content::File(path) | Content::Own(_, path)), None) = (&raw.content, &raw.folder_label) {
            let folder = path.parent().and_then(Path::file_name).and_then(|name| name.to_str());
            raw.folder_label = folder.filter(|name| (self.has_label)(name)).map(str::to_owned);
        }
    }
}

/// An index that is built from an export reads as the exported one did, and follows its inputs, not the export.
fn take_over_from_export(entry: &Entry<Object>, home: &Path, known: &mut Description) {
    if entry.exported.as_ref().is_none_or(|exported| exported.options.is_none()) {
        return;
    }
    let mut inputs = std::mem::take(&mut known.inputs);
    if let Source::File(export) = &entry.origin.provenance.source {
        inputs.retain(|input| home.join(&input.path) != Path::new(&**export));
    }
    if let Some(exported) = entry.origin.reading.as_deref() {
        *known = serde_json::from_str(exported).unwrap_or_default();
    }
    inputs.retain(|input| !known.inputs.contains(input));
    known.inputs.extend(inputs);
}

/// What tells a sync that this object could not be read.
fn unread_marker(raw: &Raw) -> Entry<Object> {
    let mut marker = Entry::new(raw.id.clone(), Object::Nothing);
    marker.origin.is_unread = true;
    marker.origin.provenance = raw.provenance.clone();
    if let Ok(Content::Json { text, .. }) = &raw.content {
        let _ = Fields::parse(text).and_then(|record| record.fill(&mut marker));
    }
    marker
}

fn listed(paths: &[PathBuf]) -> String {
    if paths.is_empty() {
        return FRAME.into();
    }
    paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ")
}

/// The length that most have, so that a faulty first one does not condemn the rest.
fn usual(lengths: impl Iterator<Item = usize>) -> Option<usize> {
    let lengths: Vec<_> = lengths.collect();
    lengths.iter().copied().rev().max_by_key(|&length| lengths.iter().filter(|&&other| other == length).count())
}

impl Iterator for Entries<'_> {
    type Item = Result<Entry<Object>>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.is_empty() && !self.is_over {
            if let Err(error) = self.read_chunk() {
                self.is_over = true;
                self.ready.push_back(Err(error));
            }
        }
        let former =
            |id: &str| self.moves.iter().find_map(|(now, then)| Some(format!("{then}{}", id.strip_prefix(now)?)));
        let mut next = self.ready.pop_front()?;
        if let Ok(entry) = &mut next {
            entry.origin.former_id = former(&entry.id);
            if let Source::File(path) = &mut entry.origin.provenance.source
                && let Ok(relative) = Path::new(&**path).strip_prefix(&self.home)
            {
                *path = relative.to_string_lossy().into();
            }
        }
        Some(next)
    }
}
