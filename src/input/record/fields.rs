//! The fields of a JSON record: its payload, and all else that goes into an entry.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::{Deserialize, Deserializer, Error, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::payload::{Payload, grid};
use crate::build::{Entry, Exported, one_line};
use crate::builtin::Object;
use crate::error::{Failure, Result, excerpt};
use crate::files::MOST_VALUES;
use crate::store::Naming;

const PAYLOADS: [&str; 8] = ["contour", "mesh", "path", "vector", "series", "text", "points", "descriptor"];
const OTHERS: [&str; 13] = [
    "id",
    "label",
    "meta",
    "hint",
    "weights",
    "distances",
    "similarities",
    "seal",
    "measure",
    "settings",
    "setup",
    "vantage",
    "thumbnail",
];

/// Fields whose numbers have to stay as they were written.
const AS_WRITTEN: [&str; 3] = ["id", "label", "meta"];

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
        struct Reader;
        impl<'de> Visitor<'de> for Reader {
            type Value = Fields;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Fields, A::Error> {
                let (mut fields, mut names) = (Fields::default(), HashSet::new());
                while let Some(name) = access.next_key::<String>()? {
                    let plain = name.trim().to_lowercase();
                    let is_known = PAYLOADS.contains(&&*plain) || OTHERS.contains(&&*plain);
                    if !names.insert(if is_known { plain.clone() } else { name.clone() }) {
                        return Err(A::Error::custom(format!("the field {name:?} is there twice")));
                    } else if is_known && !AS_WRITTEN.contains(&&*plain) {
                        fields.known.insert(plain, access.next_value()?);
                        continue;
                    }
                    let written: Box<RawValue> = access.next_value()?;
                    // This holds it to the limit on nesting.
                    let value = serde_json::from_str::<Value>(written.get()).map_err(A::Error::custom)?;
                    match is_known {
                        true => fields.written.extend((!value.is_null()).then_some((plain, written))),
                        false => fields.own.0.push((name, written)),
                    }
                }
                fields.known.retain(|_, value| !value.is_null());
                Ok(fields)
            }
        }
        deserializer.deserialize_map(Reader)
    }
}

impl Fields {
    pub fn parse(text: &str) -> Result<Self, Failure> {
        // A parsed value takes many times the bytes of its text.
        if text.len() > MOST_VALUES && text.matches(',').count() > MOST_VALUES {
            return Err(format!("the record has more values than the limit of {MOST_VALUES}").into());
        }
        let cause = match serde_json::from_str(text) {
            Ok(fields) => return Ok(fields),
            Err(_) if !text.trim_start().starts_with('{') => return Err(no_record(text).into()),
            Err(cause) => cause,
        };
        let mended = text.replace("NaN", "null").replace("-Infinity", "null").replace("Infinity", "null");
        Err(match serde_json::from_str::<Self>(&mended).map(|mut fields| fields.written.remove("id")) {
            Ok(id) => format!("{}{NO_NUMBER} ({cause})", id.map_or(String::new(), |id| format!("{id}: "))),
            _ if cause.is_eof() => "the line ends before its JSON object does".into(),
            _ if cause.to_string().starts_with("recursion") => {
                "the JSON is nested deeper than the limit of 128 levels".into()
            }
            _ => format!("faulty JSON: {cause} of the record"),
        }
        .into())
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
        self.known.get("measure").filter(|_| self.known.contains_key("seal"))?.as_str()
    }

    pub fn setup(&self) -> Option<Vec<u8>> {
        BASE64_STANDARD.decode(self.known.get("setup")?.as_str()?).ok()
    }

    pub fn take_payload(&mut self, folder: &Path) -> Result<Payload, Failure> {
        let name = match PAYLOADS.iter().filter(|name| self.known.contains_key(**name)).collect::<Vec<_>>()[..] {
            [name] => *name,
            [] if self.known.contains_key("distances") || self.has_scores() => {
                return Ok(Payload::Object(Object::Nothing, Value::Null));
            }
            [] => {
                return Err(
                    "the record has no payload: contour, mesh, path, vector, series, text, points or distances".into(),
                );
            }
            [first, second, ..] => {
                return Err(format!("the record has both {first:?} and {second:?}, and takes one payload").into());
            }
        };
        let mut fields: Map<_, _> = self.known.shift_remove_entry(name).into_iter().collect();
        fields.extend((name == "points").then(|| self.known.shift_remove_entry("weights")).flatten());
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
        self.written.remove("meta").map_or(Ok(()), |meta| entry.set_meta_json(meta.get()))?;
        let mut take = |name| self.known.shift_remove(name);
        let text = |name: &str, value: Option<Value>| match value {
            Some(Value::String(text)) => Ok(Some(text)),
            value => value.map_or(Ok(None), |_| Err(format!("{name:?} has to be a string"))),
        };
        let hint = take("hint").map(|hint| grid(&hint)).transpose();
        let hint = hint.map_err(|cause| format!("the hint of {:?}: {cause}", entry.id))?;
        entry.hint = hint.map(|(values, _)| values.into_iter().map(|value| value as f32).collect());
        if let Some(seal) = text("seal", take("seal"))? {
            let vantage = take("vantage").and_then(|rank| rank.as_u64()).map(|rank| rank as usize);
            let settings = take("settings");
            entry.origin.reading =
                settings.as_ref().and_then(|all| all.get("reading")).map(|own| own.to_string().into());
            let in_settings = |cause| format!("\"settings\": {cause}");
            let declared = settings.as_ref().and_then(|all| all.get("declared")).map(Deserialize::deserialize);
            let declared = declared.transpose().map_err(in_settings)?;
            let options = settings.map(serde_json::from_value).transpose().map_err(in_settings)?;
            // Outside an export, a field of this name is the user's own.
            let provenance = self.own.0.extract_if(.., |field| field.0 == "provenance").next();
            let provenance = provenance.map(|field| serde_json::from_str(field.1.get())).transpose();
            let provenance = provenance.map_err(|cause| format!("\"provenance\": {cause}"))?.unwrap_or_default();
            let seal = u64::from_str_radix(&seal, 16).unwrap_or(0);
            entry.exported = Some(Exported { seal, vantage, options, declared, provenance });
            entry.thumbnail =
                text("thumbnail", take("thumbnail"))?.map(|text| BASE64_STANDARD.decode(text)).transpose()?;
            take("measure");
            take("setup");
        }
        entry.distances = match take("similarities").or_else(|| take("distances")) {
            None => vec![],
            Some(Value::Object(distances)) => {
                let distance = |(id, value): (String, Value)| {
                    value
                        .as_f64()
                        .ok_or_else(|| format!("the distance to {id:?} is not a number"))
                        .map(|distance| (id, distance))
                };
                distances.into_iter().map(distance).collect::<Result<_, _>>()?
            }
            Some(_) => return Err("\"distances\" has to map ids to numbers".into()),
        };
        for (name, value) in self.known {
            self.own.0.push((name, serde_json::value::to_raw_value(&value)?));
        }
        Ok(self.own)
    }
}
