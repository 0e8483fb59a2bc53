//! Makes an entry for a measure out of a raw object. This is the part that runs in parallel.

use std::path::Path;

use super::image;
use super::memo::Memo;
use super::options::IdFrom;
use super::raw::{Content, Raw};
use super::record::{Fields, Payload, is_image_record};
use super::rules::Rules;
use crate::build::Entry;
use crate::builtin::{
    AnyMeasure, Background, External, FileKind, HintCommand, Mismatch, Mixture, Object, Reading, Viewing,
};
use crate::error::{Error, Failure, Result};
use crate::files::Stream;
use crate::measure::Measure;
use crate::monitor::Monitor;

pub struct Converter {
    pub measure: AnyMeasure,
    /// Whether the objects chose the measure, so that one of another kind is a mixture.
    is_guessed: bool,
    hint_command: Option<HintCommand>,
    pub background: Option<Background>,
    pub memo: Option<Memo>,
    /// Whether objects that the index has keep their hints there.
    pub keeps_hints: bool,
    id_from: Option<IdFrom>,
}

pub struct Converted {
    pub entry: Entry<Object>,
    /// What it came as, where its object does not show that.
    pub noun: Option<&'static str>,
    /// Whether it comes from the index, which then has its hint too.
    is_stored: bool,
    /// What the user should hear of.
    pub notes: Vec<String>,
}

impl Converter {
    pub fn new(measure: AnyMeasure, is_guessed: bool, rules: &Rules) -> Result<Self> {
        let hint_command = rules.options.hint_cmd.as_deref().map(HintCommand::new).transpose()?;
        Ok(Self {
            measure,
            is_guessed,
            hint_command,
            memo: None,
            keeps_hints: false,
            background: rules.choices.background,
            id_from: rules.choices.id_from,
        })
    }

    /// Has to come before these are converted.
    pub fn prepare(&self, raws: &[Raw], monitor: &dyn Monitor) -> Result<()> {
        let may_be_image = |raw: &Raw| match &raw.content {
            Ok(Content::Json { text, .. }) => is_image_record(text),
            content => matches!(content, Ok(Content::File(_) | Content::Image(_) | Content::Pixels(_))),
        };
        let needs_model = self.measure.kind.has_model() && raws.iter().any(may_be_image);
        if needs_model { self.measure.kind.load_model(monitor) } else { Ok(()) }
    }

    pub fn convert(&self, raw: Raw) -> Result<Converted> {
        let content = raw.content?;
        let entry = Entry { label: raw.label, ..Entry::new(raw.id, Object::Nothing) };
        let mut converted = Converted { entry, noun: None, is_stored: false, notes: vec![] };
        converted.entry.origin.provenance = raw.provenance;
        let subject = self.hint_command.as_ref().map(|command| (command, content.clone()));
        let object = self.object(content, &mut converted).and_then(|object| self.measure.accept(object));
        let entry = &mut converted.entry;
        entry.object = object.map_err(|cause| Error::placed(&raw.place, cause))?;
        if let Some((command, content)) = subject
            && entry.hint.is_none()
            && !converted.is_stored
        {
            let place = format!("{}: the hint of {:?}", raw.place, entry.id);
            let hint = shown(content, entry).and_then(|object| command.hint(&object));
            entry.hint = Some(hint.map_err(|cause| Error::placed(place, cause))?);
        }
        entry.origin.place = raw.place;
        entry.origin.has_folder_label = entry.label.is_none();
        entry.label = entry.label.take().or(raw.folder_label);
        Ok(converted)
    }

    fn is(&self, reading: Reading) -> bool {
        self.measure.kind.reading() == reading
    }

    fn object(&self, content: Content, into: &mut Converted) -> Result<Object, Failure> {
        let is_program = self.is(Reading::External);
        match content {
            Content::File(path) | Content::Own(_, path) if is_program => {
                into.noun = Some("file");
                Ok(Object::External(External::file(&into.entry.id, &path)?))
            }
            Content::File(_) | Content::Image(_) | Content::Pixels(_) => self.of_image(&content, into),
            Content::Own(kind, path) => self.of_own_file(kind, &path, into),
            Content::Sequence(mut letters) => {
                into.noun = Some("sequence");
                // A program may compare the columns of an alignment.
                letters.retain(|letter| is_program || !['-', '.'].contains(&letter));
                self.object(Content::Object(Object::Text(letters)), into)
            }
            Content::Object(object) if is_program => Ok(Object::External(External::record(&into.entry.id, &object)?)),
            Content::Object(object) => self.unmixed(object, &into.entry),
            Content::Json { text, folder } => self.of_record(Fields::parse(&text)?, &folder, into),
        }
    }

    fn of_image(&self, content: &Content, into: &mut Converted) -> Result<Object, Failure> {
        into.noun = Some("image");
        let viewing = Viewing { is_guessed: self.is_guessed, background: self.background };
        let mut describe = || {
            let (object, thumbnail) = image::describe(content, &*self.measure.kind, viewing, &mut into.notes)?;
            Ok((self.measure.accept(object)?, thumbnail))
        };
        let described = match (&self.memo, content) {
            (Some(memo), Content::File(path)) => memo.describe(path, describe),
            _ => describe().map(|described| (described, false)),
        };
        let ((object, thumbnail), is_stored) = described.map_err(|cause| match cause.downcast_ref() {
            Some(Mixture(fitting)) => self.mixture(fitting),
            None if !cause.is::<Mismatch>() => cause,
            None if self.is_guessed => self.mixture("shape` or `color"),
            None => {
                format!("the measure `{}` cannot compare images; `shape`, `color` and `photo` can", self.measure.spec())
                    .into()
            }
        })?;
        into.entry.thumbnail = thumbnail;
        into.is_stored = is_stored && self.keeps_hints;
        Ok(object)
    }

    fn of_own_file(&self, kind: &FileKind, path: &Path, into: &mut Converted) -> Result<Object, Failure> {
        let read = || self.unmixed((kind.read)(Stream::open(path)?)?, &into.entry);
        let describe = || Ok((self.measure.accept(read()?)?, None));
        let ((object, _), is_stored) = match &self.memo {
            Some(memo) => memo.describe(path, describe)?,
            None => (describe()?, false),
        };
        into.is_stored = is_stored && self.keeps_hints;
        Ok(object)
    }

    fn of_record(&self, mut record: Fields, folder: &Path, into: &mut Converted) -> Result<Object, Failure> {
        let is_program = self.is(Reading::External);
        let is_matrix = self.is(Reading::Distances);
        match (record.has_scores(), self.measure.spec.similarity) {
            (true, false) if is_matrix => return Err("it has \"similarities\", and the index has distances".into()),
            (false, true) if is_matrix => {
                into.notes.push("took its \"distances\" as scores, as this index has those".into())
            }
            _ => {}
        }
        if self.id_from == Some(IdFrom::Row) {
            record.forget_id();
        }
        let payload = (!is_program || !record.lacks_payload()).then(|| record.take_payload(folder)).transpose()?;
        let own = record.fill(&mut into.entry)?;
        if !is_program && let Some(field) = own.first_name() {
            into.notes.push(format!("passed over the field {field:?}; to keep it, put it under \"meta\""));
        }
        let entry = &into.entry;
        Ok(match payload {
            None => Object::External(External::of_fields(&entry.id, own.to_json())),
            Some(Payload::Path(path)) if is_program => {
                Object::External(External::file(&entry.id, &path)?.with_fields(own.to_json()))
            }
            Some(Payload::Path(path)) => {
                self.object(Content::at(path.clone()), into).map_err(|cause| Error::placed(path.display(), cause))?
            }
            Some(Payload::Descriptor(bytes)) => {
                self.measure.decode(&bytes).map_err(|cause| format!("the descriptor cannot be read: {cause}"))?
            }
            Some(Payload::Object(object, fields)) if is_program && object != Object::Nothing => {
                Object::External(External::from_json(&entry.id, &fields).with_fields(own.to_json()))
            }
            Some(Payload::Object(..)) if is_matrix && !self.is_guessed && !entry.distances.is_empty() => {
                Object::Nothing
            }
            Some(Payload::Object(object, _)) => self.unmixed(object, entry)?,
        })
    }

    fn unmixed(&self, object: Object, entry: &Entry<Object>) -> Result<Object, Failure> {
        let has_a_say = self.is_guessed && entry.exported.is_none();
        match object.usual_measure() {
            Some(other) if has_a_say && other != self.measure.spec.name => Err(self.mixture(other)),
            _ => Ok(object),
        }
    }

    /// One object calls for a `fitting` measure, and others have chosen this one.
    fn mixture(&self, fitting: &str) -> Failure {
        let guessed = self.measure.spec();
        let cause =
            format!("the inputs are a mixture: this one calls for the measure `{fitting}`, and others for `{guessed}`");
        Error::invalid(cause).remedied("choose with [--measure=]").into()
    }
}

/// What a hint's command is shown of an object: the same as a measure's would be.
fn shown(content: Content, entry: &Entry<Object>) -> Result<External, Failure> {
    Ok(match (&entry.object, content) {
        (Object::External(external), _) => external.clone(),
        (_, Content::File(path) | Content::Own(_, path)) => External::file(&entry.id, &path)?,
        (_, Content::Image(_) | Content::Pixels(_)) => {
            return Err("a command needs an image as a file, not from a pipe".into());
        }
        (object, Content::Sequence(_)) => External::record(&entry.id, object)?,
        (_, Content::Object(object)) => External::record(&entry.id, &object)?,
        (object, Content::Json { text, folder }) => match Fields::parse(&text)?.take_payload(&folder)? {
            Payload::Path(path) => External::file(&entry.id, &path)?,
            Payload::Object(_, fields) => External::from_json(&entry.id, &fields),
            Payload::Descriptor(_) => External::record(&entry.id, object)?,
        },
    })
}
