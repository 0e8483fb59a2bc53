//! Makes an entry for a measure out of a raw object. This is the part that runs in parallel.

use super::fields::{Fields, Payload};
use super::image;
use super::mixture::mixture;
use super::raw::{Content, Raw};
use crate::build::Entry;
use crate::builtin::{AnyMeasure, External, Object, Reading};
use crate::error::{Error, Failure, Result};
use crate::measure::Measure;

pub struct Converter {
    pub measure: AnyMeasure,
    /// Whether the objects chose the measure, so that one of another kind is a mixture.
    pub is_guessed: bool,
}

pub struct Converted {
    pub place: String,
    pub entry: Entry<Object>,
    pub note: Option<String>,
}

impl Converter {
    pub fn convert(&self, raw: Raw) -> Result<Converted> {
        let mut entry = Entry { label: raw.label, ..Entry::new(raw.id, Object::Nothing) };
        match self.fill(&mut entry, raw.content) {
            Ok(unknown_field) => {
                let note = unknown_field
                    .map(|field| format!("passed over the field {field:?}; to keep it, put it under \"meta\""));
                Ok(Converted { place: raw.place, entry, note: note.or(raw.note) })
            }
            Err(cause) => Err(Error::placed(raw.place, cause)),
        }
    }

    fn fill(&self, entry: &mut Entry<Object>, content: Content) -> Result<Option<String>, Failure> {
        let (is_program, mut unknown_field) = (self.measure.kind.reading() == Reading::External, None);
        let object = match content {
            Content::File(path) if is_program => Object::External(External::file(&entry.id, &path)?),
            Content::Object(object) if is_program => Object::External(External::record(&entry.id, &object)?),
            Content::Object(object) => self.unmixed(object, entry)?,
            Content::File(_) | Content::Image(_) => {
                let (object, thumbnail) = image::describe(&content, &self.measure, self.is_guessed)?;
                entry.thumbnail = thumbnail;
                object
            }
            Content::Json { text, folder } => {
                let mut record = Fields::parse(&text)?;
                let payload = record.take_payload(&folder)?;
                unknown_field = record.fill(entry)?;
                match payload {
                    Payload::Path(path) => {
                        self.fill(entry, Content::File(path.clone()))
                            .map_err(|cause| Error::placed(path.display(), cause))?;
                        return Ok(unknown_field);
                    }
                    Payload::Descriptor(bytes) => self
                        .measure
                        .decode(&bytes)
                        .map_err(|cause| format!("the descriptor cannot be read: {cause}"))?,
                    Payload::Object(object, fields) if is_program && object != Object::Nothing => {
                        Object::External(External::from_json(&entry.id, &fields))
                    }
                    Payload::Object(..)
                        if self.measure.kind.reading() == Reading::Distances
                            && !self.is_guessed
                            && !entry.distances.is_empty() =>
                    {
                        Object::Nothing
                    }
                    Payload::Object(object, _) => self.unmixed(object, entry)?,
                }
            }
        };
        entry.object = self.measure.accept(object)?;
        Ok(unknown_field)
    }

    fn unmixed(&self, object: Object, entry: &Entry<Object>) -> Result<Object, Failure> {
        match object.usual_measure().filter(|_| self.is_guessed && entry.exported.is_none()) {
            Some(other) if other != self.measure.spec().name => Err(mixture(&self.measure, &[other])),
            _ => Ok(object),
        }
    }
}
