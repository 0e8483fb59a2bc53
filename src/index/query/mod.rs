//! Queries: from what the user asks for to searches, and from their results to answers.

mod answer;
mod new_objects;
mod options;
mod request;
mod stored;

pub use answer::{Answer, Mode, Neighbor};
pub use options::QueryOptions;
pub use request::Query;
pub(super) use request::no_vantages;
