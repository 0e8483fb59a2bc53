//! JSON records: cut out of a stream one at a time, and parsed.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::{Map, Value};

use super::record::{Content, Raw, Raws};
use super::walk::{Format, Source};
use crate::error::{Failure, Result, excerpt};
use crate::files::{LONGEST_LINE, Lines};
use crate::index::{Entry, Exported};
use crate::measures::{Object, Points, Series};

const DEEPEST: usize = 128;
const PAYLOADS: [&str; 7] = ["contour", "path", "vector", "series", "text", "points", "descriptor"];

/// The objects of a file that holds one, an array of them, or one after another.
pub fn split(source: Source, lines: Lines) -> Raws {
    Box::new(Splitter {
        source,
        lines,
        found: VecDeque::new(),
        rows: 0,
        text: String::new(),
        start: 0,
        depth: 0,
        in_string: false,
        in_array: false,
        by_lines: None,
    })
}

struct Splitter {
    source: Source,
    lines: Lines,
    found: VecDeque<Result<Raw>>,
    rows: usize,
    /// The object under way, and the line that it started on.
    text: String,
    start: usize,
    depth: usize,
    in_string: bool,
    in_array: bool,
    /// Where each line is a record, a faulty one does not take the next with it.
    by_lines: Option<bool>,
}

impl Splitter {
    fn scan(&mut self, number: usize, line: &str) -> Result<(), String> {
        let (mut from, mut is_escaped) = (0, false);
        for (at, byte) in line.bytes().enumerate() {
            match byte {
                _ if self.in_string => {
                    (self.in_string, is_escaped) = (is_escaped || byte != b'"', !is_escaped && byte == b'\\')
                }
                b'{' if self.depth == 0 => (self.depth, self.start, from) = (1, number, at),
                b'[' | b']' if self.depth == 0 && self.in_array == (byte == b']') => self.in_array = !self.in_array,
                b',' | b' ' | b'\t' if self.depth == 0 => {}
                _ if self.depth == 0 => {
                    let found = excerpt(&String::from_utf8_lossy(&line.as_bytes()[at..line.len().min(at + 80)]));
                    return Err(format!(
                        "expected a JSON object such as {{\"id\": \"a\", \"vector\": [1, 2]}}, and found {found}"
                    ));
                }
                b'"' => self.in_string = true,
                b'{' | b'[' if self.depth + 1 >= DEEPEST => {
                    return Err(format!("the JSON is nested deeper than the limit of {DEEPEST} levels"));
                }
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => {
                    self.depth -= 1;
                    if self.depth == 0 {
                        self.text.push_str(&line[from..=at]);
                        self.emit();
                    }
                }
                _ => {}
            }
        }
        if self.depth > 0 {
            self.text.push_str(&line[from..]);
            self.text.push('\n');
        }
        if self.text.len() > LONGEST_LINE {
            return Err(format!("the record is longer than the limit of {} MiB", LONGEST_LINE >> 20));
        }
        Ok(())
    }

    fn emit(&mut self) {
        self.rows += 1;
        let folder = self
            .source
            .path
            .parent()
            .filter(|_| self.source.format != Format::Stdin)
            .unwrap_or(Path::new(""))
            .to_owned();
        let mut raw = self.source.raw(
            self.rows,
            self.lines.place(self.start),
            Content::Json { text: std::mem::take(&mut self.text), folder },
        );
        if self.source.format == Format::Json && self.rows == 1 && !self.in_array {
            raw.id.clone_from(&self.source.id);
        }
        self.found.push_back(Ok(raw));
    }

    fn give_up(&mut self, line: usize, cause: String) {
        self.found.push_back(Err(self.lines.fault(line, cause)));
        (self.rows, self.depth, self.in_string, self.in_array) = (self.rows + 1, 0, false, false);
        self.text.clear();
        if self.by_lines != Some(true) {
            self.lines.end();
        }
    }
}

impl Iterator for Splitter {
    type Item = Result<Raw>;

    fn next(&mut self) -> Option<Result<Raw>> {
        while self.found.is_empty() {
            match self.lines.next() {
                Some(Ok((number, line))) => {
                    let spans_lines =
                        self.source.format == Format::Json || line.trim_start().starts_with('[') || line.trim() == "{";
                    let is_whole = self.source.format == Format::JsonLines || line.trim_end().ends_with('}');
                    let by_lines = *self.by_lines.get_or_insert(!spans_lines && is_whole);
                    match self.scan(number, &line) {
                        Err(cause) => self.give_up(number, cause),
                        Ok(()) if by_lines && self.depth > 0 => {
                            self.give_up(number, "the line ends before its JSON object does".into())
                        }
                        Ok(()) => {}
                    }
                }
                Some(Err(error)) => return Some(Err(error)),
                None if self.depth > 0 || self.in_array => self.give_up(
                    self.start.max(1),
                    "the file ends before the JSON that starts here does; it may be cut short".into(),
                ),
                None if self.rows == 0 && self.source.format == Format::Json && self.by_lines.is_none() => {
                    self.give_up(1, "the file is empty".into())
                }
                None => return None,
            }
        }
        self.found.pop_front()
    }
}

/// A parsed record. Its field names are in lower case, and null fields are gone.
pub struct Record(Map<String, Value>);

impl<'de> Deserialize<'de> for Record {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Fields;
        impl<'de> Visitor<'de> for Fields {
            type Value = Record;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Record, A::Error> {
                let mut fields = Map::new();
                while let Some((name, value)) = access.next_entry::<String, Value>()? {
                    if fields.insert(name.trim().to_lowercase(), value).is_some() {
                        return Err(serde::de::Error::custom(format!("the field {name:?} is there twice")));
                    }
                }
                fields.retain(|_, value| !value.is_null());
                Ok(Record(fields))
            }
        }
        deserializer.deserialize_map(Fields)
    }
}

/// What a record compares by.
pub enum Payload {
    Path(PathBuf),
    Descriptor(Vec<u8>),
    /// The object, and its fields as they were written.
    Object(Object, Value),
}

impl Record {
    pub fn parse(text: &str) -> Result<Self, Failure> {
        serde_json::from_str(text).map_err(|cause| format!("faulty JSON: {cause} of the record").into())
    }

    pub fn measure(&self) -> Option<&str> {
        self.0.get("measure").filter(|_| self.0.contains_key("seal"))?.as_str()
    }

    pub fn take_payload(&mut self, folder: &Path) -> Result<Payload, Failure> {
        let name = match PAYLOADS.iter().filter(|name| self.0.contains_key(**name)).collect::<Vec<_>>()[..] {
            [name] => *name,
            [] if self.0.contains_key("distances") => return Ok(Payload::Object(Object::Nothing, Value::Null)),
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
        fields.extend(self.0.shift_remove_entry("weights").filter(|_| name == "points"));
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

    /// Moves all but the payload into `entry`, and returns the name of a field that is left over.
    pub fn fill(mut self, entry: &mut Entry<Object>) -> Result<Option<String>, Failure> {
        let mut take = |name| self.0.shift_remove(name);
        let text = |name: &str, value: Option<Value>| match value {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text).filter(|text| !text.is_empty() || name == "id")),
            Some(value @ (Value::Number(_) | Value::Bool(_))) => Ok(Some(value.to_string())),
            Some(_) => Err(format!("{name:?} has to be a string or a number")),
        };
        entry.id = text("id", take("id"))?.unwrap_or(std::mem::take(&mut entry.id));
        (entry.label, entry.meta) = (text("label", take("label"))?, take("meta"));
        if let Some(seal) = text("seal", take("seal"))? {
            let vantage = take("vantage").and_then(|rank| rank.as_u64()).map(|rank| rank as usize);
            entry.exported = Some(Exported { seal: u64::from_str_radix(&seal, 16).unwrap_or(0), vantage });
            entry.thumbnail =
                text("thumbnail", take("thumbnail"))?.map(|text| BASE64_STANDARD.decode(text)).transpose()?;
            take("measure");
        }
        entry.distances = match take("distances") {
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
        Ok(self.0.into_iter().next().map(|(name, _)| name))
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
