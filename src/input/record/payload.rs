//! What a record is compared by.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value};

use crate::builtin::{FileKind, Object, Points, Series};
use crate::error::Failure;

pub enum Payload {
    Path(PathBuf),
    Descriptor(Vec<u8>),
    /// The object, and its fields as they were written.
    Object(Object, Value),
}

impl Payload {
    /// `fields` has the payload `name`, and any weights. Paths are relative to `folder`.
    pub(super) fn of(name: &str, fields: Map<String, Value>, folder: &Path) -> Result<Self, Failure> {
        let value = &fields[name];
        let within = |cause: Failure| format!("{name:?}: {cause}");
        let text = || value.as_str().ok_or_else(|| within("it has to be a string".into()));
        if let Some(kind) = FileKind::named(name) {
            return Ok(Self::Object((kind.from_json)(value).map_err(within)?, fields.into()));
        }
        let object = match name {
            "path" => return Ok(Self::Path(folder.join(text()?))),
            "descriptor" => return Ok(Self::Descriptor(BASE64_STANDARD.decode(text()?)?)),
            "text" => Object::Text(text()?.to_owned()),
            "vector" => Object::Vector(grid(value).map_err(within)?.0),
            "series" => {
                let (values, channels) = grid(value).map_err(within)?;
                Object::Series(Series::new(values, channels).map_err(within)?)
            }
            "contour" => match grid(value).map_err(within)? {
                (values, 2) => Object::Contour(values.as_chunks().0.to_vec()),
                _ => return Err(within("it has to be a list of [x, y] points".into()).into()),
            },
            _ => {
                let (coordinates, dimensions) = grid(value).map_err(within)?;
                let count = coordinates.len() / dimensions.max(1);
                let weights = fields.get("weights").map_or(Ok(vec![1.0; count]), numbers);
                let weights = weights.map_err(|cause| format!("\"weights\": {cause}"))?;
                if weights.len() != count {
                    return Err(format!("there are {count} points and {} weights", weights.len()).into());
                }
                Object::Points(Points::new(coordinates, weights).map_err(within)?)
            }
        };
        Ok(Self::Object(object, fields.into()))
    }
}

fn numbers(value: &Value) -> Result<Vec<f64>, Failure> {
    let number = |(item, at): (&Value, usize)| {
        item.as_f64().ok_or_else(|| format!("value {at} is {:.60}, not a number", item.to_string()).into())
    };
    value.as_array().ok_or("it has to be a list of numbers")?.iter().zip(1..).map(number).collect()
}

/// The numbers in a list of equally long rows, and the length of a row. A plain list of numbers has rows of one.
pub fn grid(value: &Value) -> Result<(Vec<f64>, usize), Failure> {
    let rows = value.as_array().map_or(&[][..], Vec::as_slice);
    let Some(Value::Array(first)) = rows.first().map(innermost) else { return Ok((numbers(value)?, 1)) };
    let width = first.len();
    let mut values = vec![];
    for (row, at) in rows.iter().zip(1..) {
        match numbers(innermost(row)).map_err(|cause| format!("item {at}: {cause}"))? {
            row if row.len() == width => values.extend(row),
            row => return Err(format!("item {at} has {} values where the first has {width}", row.len()).into()),
        }
    }
    Ok((values, width))
}

/// OpenCV wraps each point in a list of its own.
fn innermost(row: &Value) -> &Value {
    if let Some([inner @ Value::Array(_)]) = row.as_array().map(Vec::as_slice) { inner } else { row }
}
