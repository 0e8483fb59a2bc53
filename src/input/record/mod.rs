//! JSON records: cut from a stream, parsed into fields, and their payloads made objects.

mod fields;
mod payload;
mod stream;

pub use fields::{Fields, is_image_record, is_record};
pub use payload::Payload;
pub use stream::{is_sidecar, records};
