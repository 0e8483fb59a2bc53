//! Entries for objects that are in memory, by the same rules as for files.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::convert::Converter;
use super::description::Sheet;
use super::frame::Frame;
use super::options::{Options, SeriesIn};
use super::raw::{Content, Part, Raw};
use super::rules::Rules;
use super::{array, table};
use crate::build::Entry;
use crate::builtin::{AnyMeasure, Object, Reading};
use crate::error::{Error, Result};
use crate::files::{Array, Stream};
use crate::monitor::Monitor;
use crate::store::Naming;

/// An object in a host's memory.
#[non_exhaustive]
pub enum Given {
    /// The bytes of an image file.
    Image(Vec<u8>),
    /// Bytes in the plainest form for the measure: an image's or a mesh's file, a text in UTF-8, or the `f64` values
    /// of a vector or a series in this machine's byte order.
    Bytes(Vec<u8>),
    /// One JSON record, which may have an id of its own.
    Record(String),
    /// A vector, a series, a contour, points or pixels, whichever the measure takes.
    Array(Array),
    /// A table with one row, whose columns are matched by name. Any id or label in it is the entry's.
    Row(Frame),
    /// A table whose rows are the steps of one series, and whose columns are its channels and its time.
    Recording(Frame),
    /// The stored bytes of a function's own object. An index of such objects reads later files for the records in
    /// them, and not as one object each.
    Opaque(Vec<u8>),
}

/// Makes entries one at a time. The first array shows how later ones are laid out.
///
/// ```
/// use vindex::input::{Array, Given, Options, Reader};
/// let mut options = Options::default();
/// options.channels_first = Some(true);
/// let mut reader = Reader::new(&"dtw".parse()?, &options, &())?;
/// let entry = reader.read("walk", Given::Array(Array::from_bytes("|u1", vec![2, 3], vec![1, 2, 3, 7, 8, 9])?))?;
/// assert_eq!(entry.object.to_json(), Some(serde_json::json!({"series": [[1.0, 7.0], [2.0, 8.0], [3.0, 9.0]]})));
/// # Ok::<(), vindex::Error>(())
/// ```
pub struct Reader<'a> {
    rules: Rules,
    converter: Converter,
    /// The description is passed on with the first entry, and again whenever it has grown.
    is_news: bool,
    monitor: &'a dyn Monitor,
    /// Each warning is given once.
    warnings: HashSet<String>,
}

impl<'a> Reader<'a> {
    /// A reader of objects for `measure`.
    pub fn new(measure: &AnyMeasure, options: &Options, monitor: &'a dyn Monitor) -> Result<Self> {
        let rules = Rules::new(options, Some(measure.kind.reading()))?;
        let converter = Converter::new(measure.clone(), false, &rules)?;
        Ok(Self { is_news: rules.is_first(), rules, converter, monitor, warnings: HashSet::new() })
    }

    /// The entry for an object. It takes `id` if it has none of its own.
    pub fn read(&mut self, id: &str, given: Given) -> Result<Entry<Object>> {
        let mut entry = match given {
            Given::Image(bytes) => self.entry(id, Content::Image(bytes))?,
            Given::Bytes(bytes) => self.entry(id, self.content_of_bytes(id, bytes)?)?,
            Given::Record(text) => self.entry(id, Content::Json { text, folder: PathBuf::new() })?,
            Given::Array(array) => self.of_array(id, array.of_numbers(id)?)?,
            Given::Row(frame) => self.of_frame(id, frame, SeriesIn::Rows)?,
            Given::Recording(frame) => self.of_frame(id, frame, SeriesIn::Files)?,
            Given::Opaque(bytes) => {
                self.rules.known.choices.records |= self.is_news;
                Entry::new(id, Object::Opaque(bytes))
            }
        };
        if std::mem::take(&mut self.is_news) {
            entry.origin.reading = self.rules.described();
        }
        Ok(entry)
    }

    fn content_of_bytes(&self, id: &str, bytes: Vec<u8>) -> Result<Content> {
        Ok(Content::Object(match self.converter.measure.kind.reading() {
            Reading::Outlines | Reading::Colors => return Ok(Content::Image(bytes)),
            Reading::Own(files) => (files.read)(Stream::of_bytes(id, bytes)?)?,
            Reading::Texts => Object::Text(String::from_utf8(bytes).map_err(|cause| Error::input(id, cause))?),
            Reading::Vectors | Reading::Series => match bytes.as_chunks() {
                (values, []) => Object::Vector(values.iter().copied().map(f64::from_ne_bytes).collect()),
                _ => return Err(Error::input(id, format!("{} bytes are no whole number of doubles", bytes.len()))),
            },
            _ => return Err(Error::input(id, "under this measure an object is a JSON record")),
        }))
    }

    fn of_array(&mut self, id: &str, array: Array) -> Result<Entry<Object>> {
        let knew_channels = self.rules.known.channels.is_some();
        let part = Part { shape: array.shape.clone(), start: 0, array: Arc::new(array) };
        let content = array::Layout::of(&part.shape, &mut self.rules).and_then(|layout| layout.content(part));
        self.is_news |= self.rules.known.channels.is_some() != knew_channels;
        self.entry(id, content.map_err(|cause| Error::placed(id, cause))?)
    }

    fn of_frame(&mut self, id: &str, frame: Frame, series_in: SeriesIn) -> Result<Entry<Object>> {
        let rules = &mut self.rules;
        self.is_news |= rules.known.table.is_none();
        let usual = (rules.options.series_in.replace(series_in), rules.choices.series_in.replace(series_in));
        let raws = frame.read(id, rules);
        (rules.options.series_in, rules.choices.series_in) = usual;
        let notes = std::mem::take(&mut rules.notes).into_iter().filter(|(_, note)| note.is_warning);
        let Ok([raw]) = <[Raw; 1]>::try_from(raws?.take(2).collect::<Result<Vec<_>>>()?) else {
            return Err(Error::input(id, "its table has to hold just one object"));
        };
        let own_id = (raw.provenance.naming == Naming::Own).then_some(raw.id);
        let entry = self.entry(own_id.as_deref().unwrap_or(id), raw.content?)?;
        notes.for_each(|(_, note)| self.warn(&entry.id, note.text));
        Ok(Entry { label: raw.label, ..entry })
    }

    /// Says that the next object's values are in columns with these names, where the object goes to the measure as
    /// it is. They have to be those of the index's first such object, in their order.
    pub fn expect_columns(&mut self, id: &str, names: Vec<String>) -> Result<()> {
        self.is_news |= self.rules.known.table.is_none();
        let first = || Sheet { names: Some(names.clone()), values: Some(names.len()), ..Sheet::default() };
        let Some(known) = &self.rules.known.table.get_or_insert_with(first).names else { return Ok(()) };
        if self.rules.choices.by_position {
            return Ok(());
        }
        let places = table::by_name(known, &names).map_err(|cause| Error::placed(id, cause))?;
        if places.is_none_or(|places| places.into_iter().eq(0..names.len())) {
            return Ok(());
        }
        let cause = format!("its columns are {}, and the index's objects have {}", names.join(", "), known.join(", "));
        Err(Error::input(id, cause).remedied("select those in that order, or pass [--by-position]"))
    }

    fn warn(&mut self, id: &str, warning: String) {
        if self.warnings.insert(warning.clone()) {
            self.monitor.warning(&format!("{id}: {warning}"));
        }
    }

    fn entry(&mut self, id: &str, content: Content) -> Result<Entry<Object>> {
        let raw = Raw::new(id.to_owned(), id.to_owned(), Ok(content));
        self.converter.prepare(std::slice::from_ref(&raw), &())?;
        let mut converted = self.converter.convert(raw)?;
        converted.notes.into_iter().for_each(|note| self.warn(&converted.entry.id, note));
        converted.entry.origin.place.clear();
        Ok(converted.entry)
    }
}
