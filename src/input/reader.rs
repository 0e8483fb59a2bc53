//! Entries for objects that are in memory, by the same rules as for files.

use std::path::PathBuf;
use std::sync::Arc;

use super::convert::Converter;
use super::description::Sheet;
use super::frame::Frame;
use super::options::{Options, SeriesIn};
use super::raw::{Content, Part, Raw};
use super::rules::Rules;
use super::{array, mesh, table};
use crate::build::Entry;
use crate::builtin::{AnyMeasure, Object, Reading};
use crate::error::{Error, Result};
use crate::files::{Array, Stream};
use crate::store::{Naming, Provenance};

/// The entry for the bytes of an image file, under `shape` or `color`.
pub fn from_image(id: &str, bytes: Vec<u8>, measure: &AnyMeasure) -> Result<Entry<Object>> {
    Reader::new(measure, &Options::default())?.image(id, bytes)
}

/// The entry for one JSON record, which takes `id` if it has none of its own.
pub fn from_json(id: &str, record: &str, measure: &AnyMeasure) -> Result<Entry<Object>> {
    Reader::new(measure, &Options::default())?.record(id, record)
}

/// Makes entries one at a time. The first array shows how later ones are laid out.
///
/// ```
/// use vindex::input::{Array, Options, Reader};
/// let mut options = Options::default();
/// options.channels_first = Some(true);
/// let mut reader = Reader::new(&"dtw".parse()?, &options)?;
/// let entry = reader.array("walk", Array::from_bytes("|u1", vec![2, 3], vec![1, 2, 3, 7, 8, 9])?)?;
/// assert_eq!(entry.object.to_json(), Some(serde_json::json!({"series": [[1.0, 7.0], [2.0, 8.0], [3.0, 9.0]]})));
/// # Ok::<(), vindex::Error>(())
/// ```
pub struct Reader {
    rules: Rules,
    converter: Converter,
    /// The description is passed on with the first entry, and again whenever it has grown.
    is_news: bool,
    notes: Vec<String>,
}

impl Reader {
    /// A reader of objects for `measure`.
    pub fn new(measure: &AnyMeasure, options: &Options) -> Result<Self> {
        let rules = Rules::new(options, Some(measure.kind.reading()))?;
        let converter = Converter::new(measure.clone(), false, &rules)?;
        Ok(Self { is_news: rules.is_first(), rules, converter, notes: vec![] })
    }

    /// From the bytes of an image file.
    pub fn image(&mut self, id: &str, bytes: Vec<u8>) -> Result<Entry<Object>> {
        self.entry(id, Content::Image(bytes))
    }

    /// From bytes in the plainest form for the measure: an image's or a mesh's file, a text in UTF-8, or
    /// the `f64` values of a vector or a series in this machine's byte order.
    pub fn bytes(&mut self, id: &str, bytes: Vec<u8>) -> Result<Entry<Object>> {
        let object = match self.converter.measure.kind.reading() {
            Reading::Outlines | Reading::Colors => return self.image(id, bytes),
            Reading::Meshes => Object::Mesh(mesh::read(Stream::of_bytes(id, bytes)?)?),
            Reading::Texts => Object::Text(String::from_utf8(bytes).map_err(|cause| Error::input(id, cause))?),
            Reading::Vectors | Reading::Series => match bytes.as_chunks() {
                (values, []) => Object::Vector(values.iter().copied().map(f64::from_ne_bytes).collect()),
                _ => return Err(Error::input(id, format!("{} bytes are no whole number of doubles", bytes.len()))),
            },
            Reading::Points | Reading::External | Reading::Distances => {
                return Err(Error::input(id, "under this measure an object is a JSON record"));
            }
        };
        self.entry(id, Content::Object(object))
    }

    /// From one JSON record, which takes `id` if it has none of its own.
    pub fn record(&mut self, id: &str, record: &str) -> Result<Entry<Object>> {
        self.entry(id, Content::Json { text: record.to_owned(), folder: PathBuf::new() })
    }

    /// From a vector, a series, a contour, points or pixels, whichever the measure takes.
    pub fn array(&mut self, id: &str, array: Array) -> Result<Entry<Object>> {
        let (knew_channels, array) = (self.rules.known.channels.is_some(), array.of_numbers(id)?);
        let part = Part { shape: array.shape.clone(), start: 0, array: Arc::new(array) };
        let content = array::Layout::of(&part.shape, &mut self.rules).and_then(|layout| layout.content(part));
        self.is_news |= self.rules.known.channels.is_some() != knew_channels;
        self.entry(id, content.map_err(|cause| Error::placed(id, cause))?)
    }

    /// From a table with one row, whose columns are matched by name. Any id or label in it is the entry's.
    pub fn row(&mut self, id: &str, frame: Frame) -> Result<Entry<Object>> {
        self.of_frame(id, frame, SeriesIn::Rows)
    }

    /// From a table whose rows are the steps of one series, and whose columns are its channels and its time.
    pub fn recording(&mut self, id: &str, frame: Frame) -> Result<Entry<Object>> {
        self.of_frame(id, frame, SeriesIn::Files)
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
        self.notes.extend(notes.map(|(_, note)| note.text));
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

    /// From the stored bytes of a function's own object. An index of such objects reads later files for the records
    /// in them, and not as one object each.
    pub fn opaque(&mut self, id: &str, bytes: Vec<u8>) -> Entry<Object> {
        let mut entry = Entry::new(id, Object::Opaque(bytes));
        if std::mem::take(&mut self.is_news) {
            self.rules.known.choices.records = true;
            entry.origin.reading = self.rules.described();
        }
        entry
    }

    /// What the user should hear of the last object, a sentence each.
    pub fn take_notes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notes)
    }

    fn entry(&mut self, id: &str, content: Content) -> Result<Entry<Object>> {
        let raw = Raw {
            place: id.to_owned(),
            id: id.to_owned(),
            label: None,
            folder_label: None,
            content: Ok(content),
            has_piped_id: false,
            provenance: Provenance::default(),
        };
        self.converter.prepare(std::slice::from_ref(&raw), &())?;
        let mut converted = self.converter.convert(raw)?;
        self.notes = converted.notes;
        converted.entry.origin.place.clear();
        if std::mem::take(&mut self.is_news) {
            converted.entry.origin.reading = self.rules.described();
        }
        Ok(converted.entry)
    }
}
