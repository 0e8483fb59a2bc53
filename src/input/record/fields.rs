//! The fields of a JSON record: its payload, and all else that goes into an entry.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::{Deserialize, Deserializer, Error, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::payload::{Payload, grid};
use crate::build::{Entry, Exported, one_line};
use crate::builtin::{FILE_KINDS, Object};
use crate::error::{Failure, Result, excerpt};
use crate::files::MOST_VALUES;
use crate::store::Naming;

static PAYLOADS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let own = FILE_KINDS.map(|kind| kind.name);
    [&["contour"][..], &own, &["path", "vector", "series", "text", "points", "descriptor"]].concat()
});
/// These fields keep their numbers as they were written.
const AS_WRITTEN: [&str; 3] = ["id", "label", "meta"];
const NUMERIC: [&str; 4] = ["hint", "weights", "distances", "similarities"];
/// An export adds these fields.
const EXPORTED: [&str; 6] = ["seal", "measure", "settings", "setup", "vantage", "thumbnail"];

pub const NO_NUMBER: &str = "the record holds NaN or an infinity, which JSON has no number for";

pub fn no_record(found: &str) -> String {
    format!("expected a JSON object such as {{\"id\": \"a\", \"vector\": [1, 2]}}, and found {}", excerpt(found.trim()))
}

fn has_field(text: &str, names: &[&str]) -> bool {
    let fields = serde_json::from_str::<HashMap<String, IgnoredAny>>(text);
    fields.is_ok_and(|fields| fields.keys().any(|name| names.contains(&name.trim().to_lowercase().as_str())))
}

/// Whether this is a JSON object with something to compare it by.
pub fn is_record(text: &str) -> bool {
    has_field(text, &[&PAYLOADS[..], &["distances", "similarities"]].concat())
}

pub fn is_image_record(text: &str) -> bool {
    has_field(text, &["contour", "path", "descriptor"])
}

/// A parsed record. The names that vindex knows are in lower case, and null is the same as no field.
#[derive(Default)]
pub struct Fields {
    known: Map<String, Value>,
    written: HashMap<String, Box<RawValue>>,
    own: Own,
}

/// The fields that mean nothing to vindex, as they were written.
#[derive(Default)]
pub struct Own(Vec<(String, Box<RawValue>)>);

impl Own {
    pub fn first_name(&self) -> Option<&str> {
        self.0.iter().find(|(_, value)| value.get() != "null").map(|(name, _)| name.as_str())
    }

    pub fn to_json(&self) -> String {
        let field =
            |(name, value): &(String, Box<RawValue>)| format!("{}:{}", Value::from(&**name), one_line(value.get()));
        format!("{{{}}}", self.0.iter().map(field).collect::<Vec<_>>().join(","))
    }
}

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Fields {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut access: A) -> Result<Self, A::Error> {
        let mut names = HashSet::new();
        while let Some(name) = access.next_key::<String>()? {
            let plain = name.trim().to_lowercase();
            let is_known = [&PAYLOADS[..], &AS_WRITTEN, &NUMERIC, &EXPORTED].iter().any(|all| all.contains(&&*plain));
            if !names.insert(if is_known { plain.clone() } else { name.clone() }) {
                return Err(A::Error::custom(format!("the field {name:?} is there twice")));
            } else if is_known && !AS_WRITTEN.contains(&&*plain) {
                self.known.insert(plain, access.next_value()?);
                continue;
            }
            let written: Box<RawValue> = access.next_value()?;
            // A raw value escapes the limit on nesting, so it is parsed once.
            let value = serde_json::from_str::<Value>(written.get()).map_err(A::Error::custom)?;
            if !is_known {
                self.own.0.push((name, written));
            } else if !value.is_null() {
                self.written.insert(plain, written);
            }
        }
        self.known.retain(|_, value| !value.is_null());
        Ok(self)
    }
}

impl Fields {
    pub fn parse(text: &str) -> Result<Self, Failure> {
        // A parsed value takes many times the bytes of its text.
        if text.len() > MOST_VALUES && text.matches(',').count() > MOST_VALUES {
            return Err(format!("the record has more values than the limit of {MOST_VALUES}").into());
        }
        serde_json::from_str(text).map_err(|cause| Self::explain(text, &cause).into())
    }

    /// Says in the user's terms why `text` could not be parsed.
    fn explain(text: &str, cause: &serde_json::Error) -> String {
        if !text.trim_start().starts_with('{') {
            return no_record(text);
        }
        let mended = text.replace("NaN", "null").replace("-Infinity", "null").replace("Infinity", "null");
        if let Ok(fields) = serde_json::from_str::<Self>(&mended) {
            let id = fields.written.get("id").map_or(String::new(), |id| format!("{id}: "));
            format!("{id}{NO_NUMBER} ({cause})")
        } else if cause.is_eof() {
            "the line ends before its JSON object does".into()
        } else if cause.to_string().starts_with("recursion") {
            "the JSON is nested deeper than the limit of 128 levels".into()
        } else {
            format!("faulty JSON: {cause} of the record")
        }
    }

    pub fn forget_id(&mut self) {
        self.written.remove("id");
    }

    pub fn has_scores(&self) -> bool {
        self.known.contains_key("similarities")
    }

    /// Whether it has only fields of its own to be compared by.
    pub fn lacks_payload(&self) -> bool {
        !self.own.0.is_empty() && !PAYLOADS.iter().any(|name| self.known.contains_key(*name))
    }

    pub fn measure(&self) -> Option<&str> {
        if self.known.contains_key("seal") { self.known.get("measure")?.as_str() } else { None }
    }

    pub fn setup(&self) -> Option<Vec<u8>> {
        BASE64_STANDARD.decode(self.known.get("setup")?.as_str()?).ok()
    }

    pub fn take_payload(&mut self, folder: &Path) -> Result<Payload, Failure> {
        let mut present = PAYLOADS.iter().copied().filter(|name| self.known.contains_key(*name));
        let Some(name) = present.next() else {
            if self.known.contains_key("distances") || self.has_scores() {
                return Ok(Payload::Object(Object::Nothing, Value::Null));
            }
            let payloads = PAYLOADS[..PAYLOADS.len() - 1].join(", ");
            return Err(format!("the record has no payload: {payloads} or distances").into());
        };
        if let Some(second) = present.next() {
            return Err(format!("the record has both {name:?} and {second:?}, and takes one payload").into());
        }
        let mut fields: Map<_, _> = self.known.shift_remove_entry(name).into_iter().collect();
        if name == "points" {
            fields.extend(self.known.shift_remove_entry("weights"));
        }
        Payload::of(name, fields, folder)
    }

    /// Moves all but the payload into `entry`, and returns the fields that are left over.
    pub fn fill(mut self, entry: &mut Entry<Object>) -> Result<Own, Failure> {
        let mut name = |field: &str| match self.written.remove(field).as_deref().map(RawValue::get) {
            Some(text) if text.starts_with(['[', '{']) => Err(format!("{field:?} has to be a string or a number")),
            text => Ok(text.map(|text| serde_json::from_str(text).unwrap_or_else(|_| text.to_owned()))),
        };
        if let Some(id) = name("id")? {
            entry.id = id;
            entry.origin.provenance.naming = Naming::Own;
        }
        entry.label = name("label")?.filter(|label| !label.is_empty());
        if let Some(meta) = self.written.remove("meta") {
            entry.set_meta_json(meta.get())?;
        }
        let hint = self.known.shift_remove("hint").map(|hint| grid(&hint)).transpose();
        let hint = hint.map_err(|cause| format!("the hint of {:?}: {cause}", entry.id))?;
        entry.hint = hint.map(|(values, _)| values.into_iter().map(|value| value as f32).collect());
        if let Some(seal) = self.take_text("seal")? {
            self.fill_exported(entry, u64::from_str_radix(&seal, 16).unwrap_or(0))?;
        }
        // JSON has no infinity, so no match is a text.
        let distance = |(id, value): (String, Value)| match (value.as_f64(), value.as_str()) {
            (Some(distance), _) => Ok((id, distance)),
            (_, Some("inf")) => Ok((id, f64::INFINITY)),
            (_, Some("-inf")) => Ok((id, f64::NEG_INFINITY)),
            _ => Err(format!("the distance to {id:?} is not a number")),
        };
        entry.distances = match self.known.shift_remove("similarities").or_else(|| self.known.shift_remove("distances"))
        {
            None => vec![],
            Some(Value::Object(distances)) => distances.into_iter().map(distance).collect::<Result<_, _>>()?,
            Some(_) => return Err("\"distances\" has to map ids to numbers".into()),
        };
        for (name, value) in self.known {
            self.own.0.push((name, serde_json::value::to_raw_value(&value)?));
        }
        Ok(self.own)
    }

    /// Moves the fields that an export has added into `entry`.
    fn fill_exported(&mut self, entry: &mut Entry<Object>, checksum: u64) -> Result<(), Failure> {
        let vantage = self.known.shift_remove("vantage").and_then(|rank| rank.as_u64()).map(|rank| rank as usize);
        let settings = self.known.shift_remove("settings");
        let setting = |name| settings.as_ref()?.get(name);
        let in_settings = |cause| format!("\"settings\": {cause}");
        entry.origin.reading = setting("reading").map(|reading| reading.to_string().into());
        let declared = setting("declared").map(Deserialize::deserialize).transpose().map_err(in_settings)?;
        let options = settings.map(serde_json::from_value).transpose().map_err(in_settings)?;
        // Outside an export, a field of this name is the user's own.
        let provenance = self.own.0.extract_if(.., |field| field.0 == "provenance").next();
        let provenance = provenance.map(|field| serde_json::from_str(field.1.get())).transpose();
        let provenance = provenance.map_err(|cause| format!("\"provenance\": {cause}"))?.unwrap_or_default();
        entry.exported = Some(Exported { checksum, vantage, options, declared, provenance });
        entry.thumbnail = self.take_text("thumbnail")?.map(|text| BASE64_STANDARD.decode(text)).transpose()?;
        self.known.retain(|name, _| name != "measure" && name != "setup");
        Ok(())
    }

    fn take_text(&mut self, name: &str) -> Result<Option<String>, String> {
        let text = self.known.shift_remove(name).map(serde_json::from_value);
        text.transpose().map_err(|_| format!("{name:?} has to be a string"))
    }
}
