//! The checksum that ties the values in an exported record to its object and to the measure.

use super::format_1;
use crate::format;
use crate::measure::{Spec, Value};

/// Which object of a pair was the measure's first argument.
#[derive(Clone, Copy)]
pub(crate) enum FirstArgument {
    /// The object whose record lists the value.
    Own,
    Newer,
}

/// Tools may reorder a record's values, so their order does not count.
pub(crate) fn export_checksum(spec: &Spec, descriptor_hash: u64, values: &[(&str, Value)]) -> u64 {
    let start = !format_1::export_checksum(spec, descriptor_hash) ^ u64::from(spec.similarity);
    values.iter().map(|value| format::hash(&format::encode(value))).fold(start, u64::wrapping_add)
}

impl FirstArgument {
    /// `None` if the record, its object or the measure has changed since the export.
    pub fn of_record(checksum: u64, spec: &Spec, descriptor_hash: u64, values: &[(&str, Value)]) -> Option<Self> {
        if !spec.similarity && checksum == format_1::export_checksum(spec, descriptor_hash) {
            return Some(Self::Newer);
        }
        (checksum == export_checksum(spec, descriptor_hash, values)).then_some(Self::Own)
    }
}
