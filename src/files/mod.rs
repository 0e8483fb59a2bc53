//! Users' files, as inputs and matrices share them: bytes, lines of text, NumPy's arrays, outputs, locks.

mod lines;
mod locks;
mod npy;
mod npz;
mod replace;
mod stream;

pub(crate) use lines::{LONGEST_LINE, Line, LineBytes, Lines, at_line};
pub(crate) use locks::{is_at, lock_refused, refuse_local_locks};
pub use npy::Array;
pub(crate) use npy::{MOST_VALUES, too_many_values};
pub(crate) use npz::Archive;
pub(crate) use replace::{Replacement, UNFINISHED, folder_of, sync};
pub(crate) use stream::Stream;

use std::borrow::Cow;

const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// A user's text as a CSV cell that a spreadsheet shows and does not run.
///
/// ```
/// assert_eq!(vindex::spreadsheet_text("=1+1"), "'=1+1");
/// assert_eq!(vindex::spreadsheet_text("-1"), "-1");
/// ```
pub fn spreadsheet_text(text: &str) -> Cow<'_, str> {
    let is_formula =
        text.trim_start_matches(' ').starts_with(FORMULA_STARTS) && !text.parse().is_ok_and(f64::is_finite);
    if is_formula { format!("'{text}").into() } else { text.into() }
}

/// Undoes [`spreadsheet_text`].
pub(crate) fn plain_text(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| rest.starts_with(FORMULA_STARTS)).unwrap_or(cell)
}

/// A file's extension in lower case.
pub(crate) fn extension(path: &std::path::Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// A file's extension in lower case. For `a.csv.gz` it is `csv`.
pub(crate) fn plain_extension(path: &std::path::Path) -> String {
    match extension(path).as_str() {
        "gz" | "bgz" => extension(&path.with_extension("")),
        other => other.to_owned(),
    }
}
