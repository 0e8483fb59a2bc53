//! `graph`: every stored object's answer, and the whole as a file.

use std::path::PathBuf;

use super::graphml::GraphMl;
use super::query::QueryName;
use crate::builtin::AnyMeasure;
use crate::error::Result;
use crate::files::Replacement;
use crate::index::{Answer, Index, QueryOptions};

/// Which [`graph`] to make.
#[derive(Default)]
pub struct GraphRequest {
    /// Which neighbours, and how.
    pub options: QueryOptions,
    /// A GraphML file to write, which has the objects' labels and meta.
    pub graphml: Option<PathBuf>,
}

/// Hands each stored object's answer to `each`, in the order of input.
pub fn graph(
    index: &Index<AnyMeasure>,
    request: GraphRequest,
    mut each: impl FnMut(QueryName<'_>, &Answer) -> Result<()>,
) -> Result<()> {
    let query = index.query(&request.options)?;
    // A path that cannot be written is refused before any call is made.
    let file = request.graphml.as_deref().map(Replacement::of).transpose()?;
    let mut graphml = file.is_some().then(|| GraphMl::new(index, request.options.mutual)).transpose()?;
    query.to_all(|id, answer| {
        if let Some(graphml) = &mut graphml {
            graphml.add_edges(id, &answer);
        }
        each(QueryName::of_stored(index, id)?, &answer)
    })?;
    file.zip(graphml).map_or(Ok(()), |(file, graphml)| file.write(|out| graphml.write(out)))
}
