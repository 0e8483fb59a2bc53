//! Queries: from what the user asks for to searches, and from their results to answers.

mod answer;
mod condition;
mod copies;
mod filter;
mod graph;
mod in_rounds;
mod new_objects;
mod numbering;
mod options;
mod request;
mod shortlists;
mod stored;
mod uses;

pub use answer::{Answer, Mode, Neighbor};
pub use condition::Condition;
pub use filter::Filter;
pub use graph::GraphPlan;
pub use options::QueryOptions;
pub use request::Query;
pub(super) use request::no_vantages;
pub use uses::Vote;
