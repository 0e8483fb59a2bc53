//! Which objects a command looks at.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::prelude::*;
use serde_json::Value;

use super::condition::Condition;
use crate::error::Result;
use crate::graph::Nodes;
use crate::index::handle::Index;
use crate::measure::Measure;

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
        let (contents, among) = (&self.snapshot().contents, self.passing(filter, false)?);
        let nodes =
            contents.in_order()?.into_iter().filter(|&node| among.as_ref().is_none_or(|among| among.contains(node)));
        nodes.map(|node| Ok(contents.catalog.listing(node)?.id.to_owned())).collect()
    }

    /// `None` if that is every object. A label or a key that no object has gets a notice.
    pub(super) fn passing(&self, filter: &Filter, needs_label: bool) -> Result<Option<Nodes>> {
        let (Filter { labels, conditions }, snapshot) = (filter, self.snapshot());
        if labels.is_empty() && conditions.is_empty() && !needs_label {
            return Ok(None);
        }
        let met: Vec<_> = (0..labels.len() + conditions.len()).map(|_| AtomicBool::new(false)).collect();
        let meet = |place: usize| met[place].load(Relaxed) || met[place].swap(true, Relaxed);
        let passes = |node: u32| -> Result<Option<u32>> {
            let listing = snapshot.contents.catalog.listing(node)?;
            let label =
                labels.iter().position(|label| Some(label.as_str()) == listing.label).inspect(|&place| _ = meet(place));
            let meta = snapshot.objects.details(listing.details.filter(|_| !conditions.is_empty()))?.meta;
            let meta = meta
                .map_or(Ok(Value::Null), str::parse)
                .map_err(|cause| snapshot.objects.fault(listing.descriptor, cause))?;
            let with_key =
                (labels.len()..).zip(conditions).filter(|(_, condition)| condition.value_in(&meta).is_some());
            with_key.for_each(|(place, _)| _ = meet(place));
            let has_label = if labels.is_empty() { !needs_label || listing.label.is_some() } else { label.is_some() };
            Ok((has_label && conditions.iter().all(|condition| condition.holds(&meta))).then_some(node))
        };
        let live: Vec<_> = snapshot.contents.graph.live().collect();
        let passing = live.into_par_iter().with_min_len(1024).map(passes).collect::<Result<Vec<_>>>()?;

        let is_unmet = |&place: &usize| {
            !met[place].load(Relaxed) && !labels.get(place).is_some_and(|label| labels[..place].contains(label))
        };
        for place in (0..met.len()).filter(is_unmet) {
            self.monitor.warning(&match labels.get(place) {
                Some(label) => format!("no object has the label {label:?}"),
                None => format!("no object's meta has the key {:?}", conditions[place - labels.len()].key),
            });
        }
        let mut among = Nodes::default();
        passing.into_iter().flatten().for_each(|node| among.insert(node));
        Ok((among.len() < self.len()).then_some(among))
    }
}
