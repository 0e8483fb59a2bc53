//! Which objects a command looks at.

use std::sync::OnceLock;

use rayon::prelude::*;
use serde_json::Value;

use super::condition::Condition;
use crate::error::Result;
use crate::graph::Nodes;
use crate::index::handle::Index;
use crate::measure::Measure;
use crate::store::Snapshot;

/// Objects that have one of the labels, if there are any, and pass all the conditions.
#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(default)]
#[non_exhaustive]
#[expect(missing_docs)]
pub struct Filter {
    pub labels: Vec<String>,
    pub conditions: Vec<Condition>,
}

impl<M: Measure> Index<M> {
    /// The ids that pass, in the order of input.
    pub fn ids_where(&self, filter: &Filter) -> Result<Vec<String>> {
        let contents = &self.snapshot().contents;
        let among = self.passing(filter, false)?;
        let nodes =
            contents.in_order()?.into_iter().filter(|&node| among.as_ref().is_none_or(|among| among.contains(node)));
        nodes.map(|node| Ok(contents.catalog.listing(node)?.id.to_owned())).collect()
    }

    /// The objects that pass, or `None` if that is all of them. A label or a key that no object has gets a warning.
    pub(super) fn passing(&self, filter: &Filter, needs_label: bool) -> Result<Option<Nodes>> {
        let Filter { labels, conditions } = filter;
        if labels.is_empty() && conditions.is_empty() && !needs_label {
            return Ok(None);
        }
        let Snapshot { contents, objects, .. } = self.snapshot();
        let labels_seen: Vec<_> = labels.iter().map(|_| OnceLock::new()).collect();
        let keys_seen: Vec<_> = conditions.iter().map(|_| OnceLock::new()).collect();
        let passes = |node: u32| -> Result<Option<u32>> {
            let listing = contents.catalog.listing(node)?;
            let label = labels.iter().position(|label| Some(label.as_str()) == listing.label);
            if let Some(place) = label {
                labels_seen[place].get_or_init(|| ());
            }
            let meta = if conditions.is_empty() { None } else { objects.details(listing.details)?.meta };
            let meta =
                meta.map_or(Ok(Value::Null), str::parse).map_err(|cause| objects.fault(listing.descriptor, cause))?;
            for (_, seen) in conditions.iter().zip(&keys_seen).filter(|(it, _)| it.value_in(&meta).is_some()) {
                seen.get_or_init(|| ());
            }
            let has_label = if labels.is_empty() { !needs_label || listing.label.is_some() } else { label.is_some() };
            Ok((has_label && conditions.iter().all(|condition| condition.holds(&meta))).then_some(node))
        };
        let live: Vec<_> = contents.graph.live().collect();
        let passing = live.into_par_iter().with_min_len(1024).map(passes).collect::<Result<Vec<_>>>()?;

        for (place, label) in labels.iter().enumerate() {
            if labels_seen[place].get().is_none() && !labels[..place].contains(label) {
                self.monitor.warning(&format!("no object has the label {label:?}"));
            }
        }
        for (condition, _) in conditions.iter().zip(&keys_seen).filter(|(_, seen)| seen.get().is_none()) {
            self.monitor.warning(&format!("no object's meta has the key {:?}", condition.key));
        }
        let among: Nodes = passing.into_iter().flatten().collect();
        Ok((among.len() < self.len()).then_some(among))
    }
}
