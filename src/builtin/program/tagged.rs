//! The objects of a Python function, as a program is shown them. They are stored as a letter that
//! says their type, and their content; `python/vindex/_codec.py` writes them.

use serde_json::{Value, json};

use super::external::External;
use crate::builtin::dtw::series::Series;
use crate::builtin::object::Object;
use crate::error::Failure;
use crate::files::Array;
use crate::format;

/// Converts a stored object. A number becomes a vector of one value, and rows of numbers become a series.
/// The id is not stored with the object, so a hash of the object stands in for it.
pub fn external(bytes: &[u8]) -> Result<External, Failure> {
    let id = format!("#{:016x}", format::hash(bytes));
    if bytes.starts_with(b"J{") {
        return Ok(External::of_fields(&id, String::from_utf8_lossy(&bytes[1..]).into_owned()));
    }
    External::record(&id, &object(bytes).ok_or(UNSHOWABLE)?)
}

const UNSHOWABLE: &str = "a program can be shown a function's texts, numbers, dictionaries and files, and this is none";

fn object(bytes: &[u8]) -> Option<Object> {
    match bytes.split_first()? {
        (b'S', text) => Some(Object::Text(str::from_utf8(text).ok()?.to_owned())),
        (b'J', text) => of_json(serde_json::from_slice(text).ok()?),
        // Tuples of numbers differ from lists only in their brackets.
        (b'L', text) => {
            let text = str::from_utf8(text).ok()?.replace(",)", "]").replace(')', "]").replace('(', "[");
            of_json(serde_json::from_str(&text).ok()?)
        }
        (b'A' | b'N', rest) => {
            let (header, cells) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')? + 1);
            let (element, shape): (String, Vec<usize>) = serde_json::from_slice(header).ok()?;
            let array = Array::from_bytes(&element, shape, cells.to_vec()).ok()?.of_numbers("").ok()?;
            let values = (0..array.len()).map(|index| array.value(index)).collect();
            match array.shape[..] {
                [] | [_] => Some(Object::Vector(values)),
                [_, channels] => Series::new(values, channels).ok().map(Object::Series),
                _ => None,
            }
        }
        _ => None,
    }
}

fn of_json(value: Value) -> Option<Object> {
    let value = if value.is_array() { value } else { json!([value]) };
    if !value.get(0).is_some_and(Value::is_array) {
        return serde_json::from_value(value).ok().map(Object::Vector);
    }
    let rows: Vec<Vec<f64>> = serde_json::from_value(value).ok()?;
    let channels = rows[0].len();
    if rows.iter().any(|row| row.len() != channels) {
        return None;
    }
    Series::new(rows.concat(), channels).ok().map(Object::Series)
}
