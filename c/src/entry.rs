//! Objects on their way in and out.

use std::ffi::{c_char, c_void};

use engine::commands::{Inputs, Objects};
use engine::input::{Given, Reader};
use engine::{Entry, Error, Measure, Monitor, Object, Result};

use crate::foreign::{Owned, aligned, items, optional_text, text};
use crate::measure::{BYTES, bytes_of};

/// An object, with what an index keeps beside it.
#[repr(C)]
pub struct vindex_entry {
    /// Unique in an index, not empty, and on one line. A query needs none.
    pub id: *const c_char,
    /// Under a callback, any bytes. Under `edit`, a text; under `shape`, `color`, `photo` and `mesh`, the content
    /// of a file; under `l2`, `l1`, `cosine`, `dtw` and `emd` of histograms, an array of double.
    pub data: *const c_void,
    /// Its size in bytes.
    pub size: usize,
    /// Under a built-in measure, the data is a JSON record instead, such as `{"points": [[0, 1], [2, 3]]}`.
    pub is_json: bool,
    /// Its class. NULL and "" are none.
    pub label: *const c_char,
    /// Any JSON value, or NULL.
    pub meta: *const c_char,
    /// A cheap vector whose Euclidean distances roughly follow the measure, or NULL.
    pub hint: *const f32,
    /// The number of its values, which is the same for all objects.
    pub hint_length: usize,
}

// SAFETY: its pointers are only read, and only during the call that it was given to.
unsafe impl Sync for vindex_entry {}

/// The host's entries as a command's inputs. One without an id takes the `default_id`, if there is one.
///
/// # Safety
/// Their pointers have to stay valid for as long as the inputs are used.
pub unsafe fn inputs<'a>(
    entries: &'a [vindex_entry],
    default_id: Option<&'a str>,
    monitor: &'a dyn Monitor,
) -> Inputs<'a> {
    Inputs::from(Objects::Memory(Box::new(move |measure, options| {
        let mut reader = measure.spec().is_built_in().then(|| Reader::new(measure, options, monitor)).transpose()?;
        Ok(Box::new(entries.iter().enumerate().map(move |(number, given)| unsafe {
            let id = match default_id {
                Some(default) => optional_text(given.id, "id")?.unwrap_or(default),
                None => text(given.id, &format!("entries[{number}].id"))?,
            };
            entry(id, given, reader.as_mut())
        })))
    })))
}

/// The engine's entry for the host's. Under a callback there is no `reader`.
unsafe fn entry(id: &str, given: &vindex_entry, reader: Option<&mut Reader<'_>>) -> Result<Entry<Object>> {
    let named = |error: Error| Error::input(id, error.facts());
    let bytes = unsafe { items(given.data.cast::<u8>(), given.size, "data") }.map_err(named)?;
    let mut entry = match (reader, given.is_json) {
        (None, false) => Entry::new(id, Object::Opaque([&[BYTES], bytes].concat())),
        (None, true) => return Err(Error::input(id, "`is_json` is for built-in measures")),
        (Some(reader), false) => reader.read(id, Given::Bytes(bytes.to_vec()))?,
        (Some(reader), true) => {
            let record = str::from_utf8(bytes).map_err(|cause| Error::input(id, cause))?;
            reader.read(id, Given::Record(record.to_owned()))?
        }
    };
    if let Some(meta) = unsafe { optional_text(given.meta, "meta") }.map_err(named)? {
        entry.set_meta_json(meta).map_err(|cause| Error::input(id, format!("its meta is no JSON: {cause}")))?;
    }
    let label = unsafe { optional_text(given.label, "label") }.map_err(named)?;
    let hint = unsafe { items(given.hint, given.hint_length, "hint") }.map_err(named)?;
    entry.id = id.to_owned();
    entry.label = label.filter(|label| !label.is_empty()).map(str::to_owned).or(entry.label);
    entry.hint = (!hint.is_empty()).then(|| hint.to_vec()).or(entry.hint);
    Ok(entry)
}

pub fn handed_out(entry: Entry<Object>) -> *mut vindex_entry {
    let doubles = |values: &[f64]| values.iter().flat_map(|value| value.to_ne_bytes()).collect();
    let (bytes, is_json): (Vec<u8>, _) = match &entry.object {
        Object::Text(text) => (text.clone().into(), false),
        Object::Vector(values) => (doubles(values), false),
        Object::Series(series) if series.steps().all(|step| step.len() == 1) => {
            (series.steps().flat_map(doubles).collect(), false)
        }
        object => match object.to_json() {
            Some(record) => (record.to_string().into(), true),
            None => (bytes_of(object).unwrap_or_default().to_vec(), false),
        },
    };
    Owned::leak(|keep| vindex_entry {
        id: keep.text(Some(&entry.id)),
        data: keep.items(aligned(&bytes)).cast(),
        size: bytes.len(),
        is_json,
        label: keep.text(entry.label.as_deref()),
        meta: keep.text(entry.meta_json().as_ref().map(|meta| meta.get())),
        hint_length: entry.hint.as_ref().map_or(0, Vec::len),
        hint: keep.items(entry.hint.clone().unwrap_or_default()),
    })
}

/// Frees an entry from `vindex_get`, with all that it points to. NULL is fine.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vindex_entry_free(entry: *mut vindex_entry) {
    unsafe { Owned::free(entry) }
}
