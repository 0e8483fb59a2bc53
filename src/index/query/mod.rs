//! Queries: from what the user asks for to searches, and from their results to answers.

mod answer;
mod condition;
mod copies;
mod filter;
mod new_objects;
mod options;
mod request;
mod stored;
mod uses;

pub use answer::{Answer, Mode, Neighbor};
pub use condition::Condition;
pub use filter::Filter;
pub use options::QueryOptions;
pub use request::Query;
pub(super) use request::no_vantages;
pub use uses::Vote;
