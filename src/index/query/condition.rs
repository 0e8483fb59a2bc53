//! A condition on an object's meta, such as `year>=2020` or `camera.make=Nikon`.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use serde_json::Value;

use crate::error::{Error, Result};

/// Each spelling, and the orders of the meta's value to the condition's that it admits.
const OPERATORS: [(&str, &[Ordering]); 7] = {
    use Ordering::{Equal, Greater, Less};
    [
        ("==", &[Equal]),
        ("!=", &[Less, Greater]),
        ("<=", &[Less, Equal]),
        (">=", &[Greater, Equal]),
        ("=", &[Equal]),
        ("<", &[Less]),
        (">", &[Greater]),
    ]
};
const SIGNS: [char; 4] = ['=', '!', '<', '>'];

/// A test of one value in an object's meta. It parses from `KEY=VALUE`, or the same with `!=`, `<`, `<=`, `>` or `>=`.
///
/// `a.b` reaches inside. Numbers compare as numbers, and all else as text. A list passes if one of its
/// items does, and `!=` if none is equal. An object without the key passes no test.
///
/// ```
/// let condition: vindex::Condition = "lens.mm >= 50".parse()?;
/// assert!(condition.holds(&serde_json::json!({"lens": {"mm": 135}})));
/// assert!(!condition.holds(&serde_json::json!({"lens": {"mm": 9}})));
/// # Ok::<(), vindex::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Condition {
    pub(super) key: String,
    operator: usize,
    value: String,
    /// Then it is text even if it looks like a number.
    is_quoted: bool,
}

impl FromStr for Condition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let fault = |rest: &str, cause: &str| {
            let before = text[..text.len() - rest.len()].chars().count();
            let indent = " ".repeat(before);
            Error::invalid(format!("at character {} of the condition, {cause}:\n  {text}\n  {indent}^", before + 1))
        };
        let (key, rest) = text.split_at(text.find(SIGNS).unwrap_or(text.len()));
        let operator = OPERATORS.iter().position(|(spelling, _)| rest.starts_with(spelling));
        let operator = operator.ok_or_else(|| fault(rest, "one of =, !=, <, <=, > and >= is missing"))?;
        let rest = rest[OPERATORS[operator].0.len()..].trim_start();
        let value = rest.trim_end();
        let quoted = ['"', '\'']
            .into_iter()
            .find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains(quote)));
        let gap = if key.trim().is_empty() || key.trim().starts_with('.') {
            Some(0)
        } else {
            key.find("..").or(key.trim_end().strip_suffix('.').map(str::len))
        };
        if let Some(gap) = gap {
            return Err(fault(&text[gap..], "a key is missing"));
        } else if quoted.is_none() && value.starts_with(['"', '\'']) {
            return Err(fault(rest, "a quote does not end with the value"));
        } else if let Some(sign) = value.find(['=', '<', '>'])
            && quoted.is_none()
        {
            return Err(fault(
                &rest[sign..],
                "there is a second sign; give one condition at a time, or put the value in quotes",
            ));
        } else if value.is_empty() {
            return Err(fault(rest, "a value is missing; an empty text is \"\""));
        }
        Ok(Self {
            key: key.trim().into(),
            operator,
            value: quoted.unwrap_or(value).into(),
            is_quoted: quoted.is_some(),
        })
    }
}

impl TryFrom<String> for Condition {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quote = if self.is_quoted { "\"" } else { "" };
        write!(f, "{}{}{quote}{}{quote}", self.key, OPERATORS[self.operator].0, self.value)
    }
}

impl Condition {
    /// Whether an object with this meta passes.
    pub fn holds(&self, meta: &Value) -> bool {
        let (spelling, admitted) = OPERATORS[self.operator];
        let Some(own) = self.value_in(meta) else { return false };
        let items = own.as_array().map_or(std::slice::from_ref(own), Vec::as_slice);
        match spelling {
            "!=" => !items.iter().any(|item| self.equals(item)),
            "=" | "==" => items.iter().any(|item| self.equals(item)),
            _ => items.iter().any(|item| self.order(item).is_some_and(|order| admitted.contains(&order))),
        }
    }

    pub(super) fn value_in<'a>(&self, meta: &'a Value) -> Option<&'a Value> {
        look_up(meta, &self.key)
    }

    /// The text `007` is not the text `7`.
    fn equals(&self, item: &Value) -> bool {
        item.as_str().map_or_else(|| self.order(item) == Some(Ordering::Equal), |text| text == self.value)
    }

    fn order(&self, item: &Value) -> Option<Ordering> {
        let compare_numbers = |own: &str| match (own.parse::<i128>(), self.value.parse::<i128>()) {
            (Ok(own), Ok(value)) => Some(own.cmp(&value)),
            _ => own.parse::<f64>().ok().filter(|own| own.is_finite())?.partial_cmp(&self.value.parse().ok()?),
        };
        let as_numbers = |own: &str| if self.is_quoted { None } else { compare_numbers(own) };
        match item {
            Value::Number(own) => as_numbers(&own.to_string()),
            // A date comes after its year, and "unknown" neither before nor after.
            Value::String(own) => as_numbers(own).or_else(|| {
                let is_comparable = as_numbers("0").is_none() || own.starts_with(|c: char| c.is_ascii_digit());
                is_comparable.then(|| own.as_str().cmp(&self.value))
            }),
            Value::Bool(_) | Value::Null => {
                (!self.is_quoted && self.value.eq_ignore_ascii_case(&item.to_string())).then_some(Ordering::Equal)
            }
            Value::Array(_) | Value::Object(_) => None,
        }
    }
}

/// A name may itself hold dots, and a number picks from a list.
fn look_up<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
    let step = |name: &str| value.get(name).or_else(|| value.get(name.parse::<usize>().ok()?));
    step(key).or_else(|| key.match_indices('.').find_map(|(dot, _)| look_up(step(&key[..dot])?, &key[dot + 1..])))
}
