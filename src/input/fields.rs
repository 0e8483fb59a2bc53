//! The fields of a JSON record: its payload, and all else that goes into an entry.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::{Map, Value};

use crate::build::{Entry, Exported};
use crate::builtin::{Object, Points, Series};
use crate::error::{Failure, Result};

const PAYLOADS: [&str; 7] = ["contour", "path", "vector", "series", "text", "points", "descriptor"];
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

/// A parsed record: the fields that vindex knows, in lower case and without null ones, and its own as they were.
pub struct Fields(Map<String, Value>, Map<String, Value>);

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Reader;
        impl<'de> Visitor<'de> for Reader {
            type Value = Fields;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Fields, A::Error> {
                let (mut fields, mut own) = (Map::new(), Map::new());
                while let Some((name, value)) = access.next_entry::<String, Value>()? {
                    let plain = name.trim().to_lowercase();
                    let is_known = PAYLOADS.contains(&&*plain) || OTHERS.contains(&&*plain);
                    if if is_known { fields.insert(plain, value) } else { own.insert(name.clone(), value) }.is_some() {
                        return Err(serde::de::Error::custom(format!("the field {name:?} is there twice")));
                    }
                }
                fields.retain(|_, value| !value.is_null());
                Ok(Fields(fields, own))
            }
        }
        deserializer.deserialize_map(Reader)
    }
}

/// What a record compares by.
pub enum Payload {
    Path(PathBuf),
    Descriptor(Vec<u8>),
    /// The object, and its fields as they were written.
    Object(Object, Value),
}

impl Fields {
    pub fn parse(text: &str) -> Result<Self, Failure> {
        serde_json::from_str(text).map_err(|cause| {
            // Python writes these, although JSON has no such numbers.
            let mended = text.replace("NaN", "null").replace("-Infinity", "null").replace("Infinity", "null");
            match serde_json::from_str(&mended).ok().and_then(|Self(fields, _)| fields.get("id").cloned()) {
                Some(id) => format!("{id} holds NaN or an infinity, which JSON has no number for ({cause})").into(),
                None => format!("faulty JSON: {cause} of the record").into(),
            }
        })
    }

    pub fn has_scores(&self) -> bool {
        self.0.contains_key("similarities")
    }

    /// Whether it has only fields of its own to be compared by.
    pub fn lacks_payload(&self) -> bool {
        !self.1.is_empty() && !PAYLOADS.iter().any(|name| self.0.contains_key(*name))
    }

    pub fn measure(&self) -> Option<&str> {
        self.0.get("measure").filter(|_| self.0.contains_key("seal"))?.as_str()
    }

    pub fn setup(&self) -> Option<Vec<u8>> {
        BASE64_STANDARD.decode(self.0.get("setup")?.as_str()?).ok()
    }

    pub fn take_payload(&mut self, folder: &Path) -> Result<Payload, Failure> {
        let name = match PAYLOADS.iter().filter(|name| self.0.contains_key(**name)).collect::<Vec<_>>()[..] {
            [name] => *name,
            [] if self.0.contains_key("distances") || self.has_scores() => {
                return Ok(Payload::Object(Object::Nothing, Value::Null));
            }
            [] => {
                return Err(
                    "the record has no payload: contour, path, vector, series, text, points or distances".into()
                );
            }
            [first, second, ..] => {
                return Err(format!("the record has both {first:?} and {second:?}, and takes one payload").into());
            }
        };
        let mut fields: Map<_, _> = self.0.shift_remove_entry(name).into_iter().collect();
        fields.extend((name == "points").then(|| self.0.shift_remove_entry("weights")).flatten());
        let (value, within) = (&fields[name], |cause: Failure| format!("{name:?}: {cause}"));
        let text = || value.as_str().ok_or_else(|| within("it has to be a string".into()));
        let object = match name {
            "path" => return Ok(Payload::Path(folder.join(text()?))),
            "descriptor" => return Ok(Payload::Descriptor(BASE64_STANDARD.decode(text()?)?)),
            "text" => Object::Text(text()?.to_owned()),
            "vector" => Object::Vector(grid(value).map_err(within)?.0),
            "series" => grid(value)
                .and_then(|(values, channels)| Series::new(values, channels))
                .map(Object::Series)
                .map_err(within)?,
            "contour" => match grid(value).map_err(within)? {
                (values, 2) => Object::Contour(values.as_chunks().0.to_vec()),
                _ => return Err(within("it has to be a list of [x, y] points".into()).into()),
            },
            _ => {
                let (coordinates, dimensions) = grid(value).map_err(within)?;
                let count = coordinates.len() / dimensions.max(1);
                let weights = fields
                    .get("weights")
                    .map_or(Ok(vec![1.0; count]), numbers)
                    .map_err(|cause| format!("\"weights\": {cause}"))?;
                if weights.len() != count {
                    return Err(format!("there are {count} points and {} weights", weights.len()).into());
                }
                Object::Points(Points::new(coordinates, weights).map_err(within)?)
            }
        };
        Ok(Payload::Object(object, fields.into()))
    }

    /// Moves all but the payload into `entry`, and returns the fields that are left over.
    pub fn fill(mut self, entry: &mut Entry<Object>) -> Result<Map<String, Value>, Failure> {
        let mut take = |name| self.0.shift_remove(name);
        let text = |name: &str, value: Option<Value>| match value {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text).filter(|text| !text.is_empty() || name == "id")),
            Some(value @ (Value::Number(_) | Value::Bool(_))) => Ok(Some(value.to_string())),
            Some(_) => Err(format!("{name:?} has to be a string or a number")),
        };
        entry.id = text("id", take("id"))?.unwrap_or(std::mem::take(&mut entry.id));
        entry.label = text("label", take("label"))?;
        entry.meta = take("meta");
        let hint = take("hint").map(|hint| grid(&hint)).transpose();
        let hint = hint.map_err(|cause| format!("the hint of {:?}: {cause}", entry.id))?;
        entry.hint = hint.map(|(values, _)| values.into_iter().map(|value| value as f32).collect());
        if let Some(seal) = text("seal", take("seal"))? {
            let vantage = take("vantage").and_then(|rank| rank.as_u64()).map(|rank| rank as usize);
            let options = take("settings")
                .map(serde_json::from_value)
                .transpose()
                .map_err(|cause| format!("\"settings\": {cause}"))?;
            entry.exported = Some(Exported { seal: u64::from_str_radix(&seal, 16).unwrap_or(0), vantage, options });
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
        Ok(self.1.into_iter().chain(self.0).collect())
    }
}

fn numbers(value: &Value) -> Result<Vec<f64>, Failure> {
    let number = |(item, at): (&Value, usize)| {
        item.as_f64().ok_or_else(|| format!("value {at} is {:.60}, not a number", item.to_string()).into())
    };
    value.as_array().ok_or("it has to be a list of numbers")?.iter().zip(1..).map(number).collect()
}

/// A list of numbers, or of equally long lists of them, with the length of those.
fn grid(value: &Value) -> Result<(Vec<f64>, usize), Failure> {
    let Some((rows, width)) = value.as_array().and_then(|rows| Some((rows, rows.first()?.as_array()?.len()))) else {
        return Ok((numbers(value)?, 1));
    };
    let mut values = vec![];
    for (row, at) in rows.iter().zip(1..) {
        match numbers(row).map_err(|cause| format!("item {at}: {cause}"))? {
            row if row.len() == width => values.extend(row),
            row => return Err(format!("item {at} has {} values where the first has {width}", row.len()).into()),
        }
    }
    Ok((values, width))
}
