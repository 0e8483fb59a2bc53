//! The objects that a command is given, in files or in a host's memory.

use std::path::PathBuf;

use super::labels::GivenLabels;
use crate::build::Entry;
use crate::builtin::{AnyMeasure, Object};
use crate::error::{Error, Result};
use crate::index::Index;
use crate::input::{Entries, Options, Purpose};
use crate::measure::Measure;
use crate::monitor::Monitor;

/// Entries that are made as they are needed.
pub type EntryStream<'a> = Box<dyn Iterator<Item = Result<Entry<Object>>> + 'a>;

type MakeEntries<'a> = dyn FnOnce(&AnyMeasure, &Options) -> Result<EntryStream<'a>> + Send + 'a;

/// Where a command's objects are.
pub enum Objects<'a> {
    /// In files and folders. The path `-` is standard input.
    Files(Vec<PathBuf>),
    /// In a host's memory. The function makes entries of them for a measure, as with a
    /// [`Reader`](crate::input::Reader). Its options are completed with what the index remembers.
    Memory(Box<MakeEntries<'a>>),
}

/// A command's objects, and how to read them.
pub struct Inputs<'a> {
    /// Where they are.
    pub objects: Objects<'a>,
    /// How to read them.
    pub options: Options,
    /// Labels that take the place of their own. For a [`sync`](super::sync) of files, name a file in the options.
    pub labels: Option<GivenLabels>,
}

// The entries live for `'b`, which the objects have to outlive.
impl<'a: 'b, 'b> Inputs<'a> {
    /// These files and folders, read with the default options.
    pub fn files(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Self {
        Objects::Files(paths.into_iter().map(Into::into).collect()).into()
    }

    /// These inputs, to be read as the index's own objects were.
    pub(super) fn following(mut self, index: &Index<AnyMeasure>) -> Self {
        self.options = self.options.following(index);
        self.options.exclude.push(index.path().to_owned());
        self
    }

    /// Queries or a test set for an index. A file's folder is its label only if the index has that label.
    pub(super) fn read_as_queries(self, index: &'b Index<AnyMeasure>) -> Result<EntryStream<'b>> {
        self.following(index).read(index.measure(), &*index.monitor, Purpose::Query(index))
    }

    /// The entries under a known measure. Only files are adapted to the `purpose`.
    pub(super) fn read(
        self,
        measure: &AnyMeasure,
        monitor: &'b dyn Monitor,
        purpose: Purpose<'b>,
    ) -> Result<EntryStream<'b>> {
        let entries: EntryStream<'b> = match self.objects {
            Objects::Files(paths) => {
                Box::new(Entries::open(&paths, Some(measure), &self.options, monitor)?.adapted_to(purpose)?)
            }
            Objects::Memory(make_entries) => make_entries(measure, &self.options)?,
        };
        labelled(entries, self.labels, monitor)
    }

    /// The entries of a new collection, and their measure. Files choose a built-in one if none is `given`. They also
    /// do if it `is_guessed`, so that a file which does not fit the others is described as that.
    pub(super) fn read_with_measure(
        self,
        given: Option<AnyMeasure>,
        is_guessed: bool,
        monitor: &'b dyn Monitor,
        purpose: Purpose<'b>,
    ) -> Result<(AnyMeasure, EntryStream<'b>)> {
        if let Objects::Files(paths) = &self.objects
            && (given.is_none() || is_guessed)
        {
            let files = Entries::open(paths, None, &self.options, monitor)?;
            let measure = given.unwrap_or_else(|| announced(files.measure().clone(), monitor));
            return Ok((measure, labelled(Box::new(files.adapted_to(purpose)?), self.labels, monitor)?));
        }
        let measure = given.ok_or_else(|| Error::invalid("objects in memory need a measure"))?;
        let entries = self.read(&measure, monitor, purpose)?;
        Ok((measure, entries))
    }
}

impl<'a> From<Objects<'a>> for Inputs<'a> {
    fn from(objects: Objects<'a>) -> Self {
        Self { objects, options: Options::default(), labels: None }
    }
}

fn labelled<'a>(
    entries: EntryStream<'a>,
    labels: Option<GivenLabels>,
    monitor: &'a dyn Monitor,
) -> Result<EntryStream<'a>> {
    Ok(match labels {
        Some(labels) => Box::new(labels.read()?.onto(entries, monitor)),
        None => entries,
    })
}

fn announced(measure: AnyMeasure, monitor: &dyn Monitor) -> AnyMeasure {
    let spec = measure.spec();
    let other =
        if spec.name == "color" { "--measure photo compares what they show" } else { "--measure names another" };
    monitor.notice(&format!("using the measure `{spec}`, which fits these objects ({other})"));
    measure
}
