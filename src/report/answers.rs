//! The page of queries and their answers.

use std::collections::HashMap;
use std::path::Path;

use rayon::prelude::*;
use serde_json::json;

use super::cards::Cards;
use super::page::page;
use crate::build::Entry;
use crate::builtin::{AnyMeasure, Object};
use crate::error::{Error, Result};
use crate::index::{Answer, Index};

/// A page that shows each query beside its answer, to be saved in the current folder.
pub fn answers(index: &Index<AnyMeasure>, queries: &[(Entry<Object>, Answer)]) -> Result<String> {
    answers_at(Path::new("."), index, queries)
}

/// The page of [`answers`], to be saved in `folder`. It links to the objects' files from there.
pub fn answers_at(folder: &Path, index: &Index<AnyMeasure>, queries: &[(Entry<Object>, Answer)]) -> Result<String> {
    let cards = Cards::new(index, folder);
    let labels = index.labels()?;
    // Each stored object gets one card, however many answers it is in.
    let mut numbers = HashMap::new();
    let mut ids = vec![];
    for neighbor in queries.iter().flat_map(|(_, answer)| &answer.neighbors) {
        numbers.entry(&neighbor.id).or_insert_with(|| {
            ids.push(&neighbor.id);
            ids.len() - 1
        });
    }
    let count = ids.len() + queries.len();
    let stored = |id: &&String| Ok(cards.of(&index.get(id)?.ok_or_else(|| Error::UnknownId(id.to_string()))?, count));
    let row = |(query, answer): &(Entry<Object>, Answer)| {
        let mut card = cards.of(query, count);
        card.label.take_if(|label| query.origin.has_folder_label && !labels.contains(label.as_str()));
        json!({
            "query": card,
            "is_judged": query.label.as_ref().is_some_and(|label| labels.contains(label.as_str())),
            "exact": answer.exact,
            "reranked": answer.reranked,
            "calls": answer.calls,
            "neighbors": answer.neighbors.iter().map(|found| numbers[&found.id]).collect::<Vec<_>>(),
            "values": answer.neighbors.iter().map(|found| found.measured()).collect::<Vec<_>>(),
        })
    };
    let data = json!({
        "measure": index.spec().public_name(),
        "size": index.len(),
        "objects": ids.par_iter().map(stored).collect::<Result<Vec<_>>>()?,
        "rows": queries.par_iter().map(row).collect::<Vec<_>>(),
    });
    Ok(page("vindex answers", include_str!("web/answers.html"), &[include_str!("web/answers.js")], &data))
}
