//! Makes an entry for a measure out of a raw object. This is the part that runs in parallel.

use serde_json::Value;

use super::fields::{Fields, Payload};
use super::image;
use super::mixture::mixture;
use super::raw::{Content, Raw};
use crate::build::Entry;
use crate::builtin::{AnyMeasure, External, HintCommand, Object, Reading};
use crate::error::{Error, Failure, Result};
use crate::measure::Measure;

pub struct Converter {
    pub measure: AnyMeasure,
    /// Whether the objects chose the measure, so that one of another kind is a mixture.
    pub is_guessed: bool,
    pub hint_command: Option<HintCommand>,
}

pub struct Converted {
    pub place: String,
    pub entry: Entry<Object>,
    pub note: Option<String>,
}

impl Converter {
    pub fn convert(&self, raw: Raw) -> Result<Converted> {
        let mut entry = Entry { label: raw.label, ..Entry::new(raw.id, Object::Nothing) };
        let subject = self.hint_command.as_ref().map(|command| (command, raw.content.clone()));
        let filled = self.fill(&mut entry, raw.content).and_then(|note| {
            if let Some((command, content)) = subject.filter(|_| entry.hint.is_none()) {
                let hint = shown(content, &entry).and_then(|object| command.hint(&object));
                entry.hint = Some(hint.map_err(|cause| Error::placed(format!("the hint of {:?}", entry.id), cause))?);
            }
            Ok(note)
        });
        match filled {
            Ok(note) => Ok(Converted { place: raw.place, entry, note: note.or(raw.note) }),
            Err(cause) => Err(Error::placed(raw.place, cause)),
        }
    }

    /// Returns what the user should hear of.
    fn fill(&self, entry: &mut Entry<Object>, content: Content) -> Result<Option<String>, Failure> {
        let (is_program, mut note) = (self.measure.kind.reading() == Reading::External, None);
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
                if self.measure.kind.reading() == Reading::Distances {
                    match (record.has_scores(), self.measure.spec().similarity) {
                        (true, false) => return Err("it has \"similarities\", and the index has distances".into()),
                        (false, true) => {
                            note = Some("took its \"distances\" as scores, as this index has those".into())
                        }
                        _ => {}
                    }
                }
                let payload =
                    (!is_program || !record.lacks_payload()).then(|| record.take_payload(&folder)).transpose()?;
                let own = record.fill(entry)?;
                let unknown = own.iter().find(|(_, value)| !is_program && !value.is_null());
                note = note.or(unknown
                    .map(|(field, _)| format!("passed over the field {field:?}; to keep it, put it under \"meta\"")));
                let own = Value::from(own);
                let Some(payload) = payload else {
                    entry.object = Object::External(External::of_fields(&entry.id, &own));
                    return Ok(None);
                };
                match payload {
                    Payload::Path(path) if is_program => {
                        Object::External(External::file(&entry.id, &path)?.with_fields(&own))
                    }
                    Payload::Path(path) => {
                        self.fill(entry, Content::File(path.clone()))
                            .map_err(|cause| Error::placed(path.display(), cause))?;
                        return Ok(note);
                    }
                    Payload::Descriptor(bytes) => self
                        .measure
                        .decode(&bytes)
                        .map_err(|cause| format!("the descriptor cannot be read: {cause}"))?,
                    Payload::Object(object, fields) if is_program && object != Object::Nothing => {
                        Object::External(External::from_json(&entry.id, &fields).with_fields(&own))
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
        Ok(note)
    }

    fn unmixed(&self, object: Object, entry: &Entry<Object>) -> Result<Object, Failure> {
        match object.usual_measure().filter(|_| self.is_guessed && entry.exported.is_none()) {
            Some(other) if other != self.measure.spec().name => Err(mixture(&self.measure, &[other])),
            _ => Ok(object),
        }
    }
}

/// What a hint's command is shown of an object: the same as a measure's would be.
fn shown(content: Content, entry: &Entry<Object>) -> Result<External, Failure> {
    Ok(match (&entry.object, content) {
        (Object::External(external), _) => external.clone(),
        (_, Content::File(path)) => External::file(&entry.id, &path)?,
        (_, Content::Image(_)) => return Err("a command needs an image as a file, not from a pipe".into()),
        (_, Content::Object(object)) => External::record(&entry.id, &object)?,
        (object, Content::Json { text, folder }) => match Fields::parse(&text)?.take_payload(&folder)? {
            Payload::Path(path) => External::file(&entry.id, &path)?,
            Payload::Object(_, fields) => External::from_json(&entry.id, &fields),
            Payload::Descriptor(_) => External::record(&entry.id, object)?,
        },
    })
}
