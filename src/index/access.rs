//! From nodes to their distances, and the checks that a measure is still the index's own.

use super::Index;
use super::kept::KeptMatrix;
use crate::error::{Error, Result};
use crate::graph::Link;
use crate::measure::{Loaded, Measure, Meter, Objects, Oracle, Pair, Spec, agree};
use crate::search::Space;
use crate::store::{Card, Catalog, ObjectMap};

/// Known pairs that are measured again to see that a user's measure has not changed.
const RECHECKS: usize = 3;

pub(super) fn decode<M: Measure>(measure: &M, objects: &ObjectMap, card: &Card<'_>) -> Result<M::Object> {
    measure
        .decode(objects.get(card.descriptor)?)
        .map_err(|cause| Error::input(card.id, format!("the measure cannot decode the stored object: {cause}")))
}

/// The stored objects by node, and after them the queries with their names.
pub(crate) struct Shelf<'a, M: Measure> {
    pub measure: &'a M,
    pub catalog: &'a Catalog,
    pub objects: &'a ObjectMap,
    pub queries: &'a [(&'a str, M::Object)],
}

impl<M: Measure> Shelf<'_, M> {
    fn query(&self, number: u32) -> Option<&(&str, M::Object)> {
        self.queries.get((number as usize).checked_sub(self.catalog.len())?)
    }
}

impl<M: Measure> Objects<M::Object> for Shelf<'_, M> {
    fn load(&self, number: u32) -> Result<Loaded<'_, M::Object>> {
        match self.query(number) {
            Some((_, object)) => Ok(Loaded::Borrowed(object)),
            None => decode(self.measure, self.objects, &self.catalog.card(number)?).map(Loaded::Owned),
        }
    }

    fn name(&self, number: u32) -> String {
        self.query(number)
            .map(|query| query.0)
            .or_else(|| Some(self.catalog.card(number).ok()?.id))
            .unwrap_or("?")
            .to_owned()
    }

    fn content_hash(&self, number: u32) -> Result<u64> {
        Ok(self.catalog.card(number)?.descriptor.hash)
    }
}

/// Where distances come from: the measure, or the matrix that an index without one keeps.
pub(crate) enum Distances<'a, M: Measure> {
    Measured(Box<Meter<'a, M>>),
    Kept(KeptMatrix<'a>),
}

impl<'a, M: Measure> Distances<'a, M> {
    pub(super) fn new(shelf: &'a Shelf<'a, M>, is_matrix: bool, monitor: &'a dyn crate::Monitor) -> Self {
        if is_matrix {
            Self::Kept(KeptMatrix::new(shelf.catalog, shelf.objects))
        } else {
            Self::Measured(Box::new(Meter::new(shelf.measure, shelf, monitor)))
        }
    }

    /// Drops the journal of work that has been committed, and returns its calls.
    pub(super) fn finish(&self, is_small_change: bool) -> u64 {
        if let Self::Measured(meter) = self {
            meter.finish(is_small_change);
        }
        self.calls()
    }

    pub fn calls(&self) -> u64 {
        match self {
            Self::Measured(meter) => meter.calls(),
            Self::Kept(_) => 0,
        }
    }
}

impl<M: Measure> Oracle for Distances<'_, M> {
    fn is_quick(&self) -> bool {
        matches!(self, Self::Measured(meter) if meter.is_quick())
    }

    fn distances(&self, pairs: &[Pair]) -> Result<Vec<f32>> {
        match self {
            Self::Measured(meter) => meter.distances(pairs),
            Self::Kept(kept) => kept.distances(pairs),
        }
    }
}

impl<M: Measure> Index<M> {
    pub(crate) fn shelf<'a>(&'a self, queries: &'a [(&'a str, M::Object)]) -> Shelf<'a, M> {
        Shelf {
            measure: &self.measure,
            catalog: &self.snapshot.contents.catalog,
            objects: &self.snapshot.objects,
            queries,
        }
    }

    pub(crate) fn distances<'a>(&'a self, shelf: &'a Shelf<'a, M>) -> Distances<'a, M> {
        Distances::new(shelf, self.spec().is_matrix(), &*self.monitor)
    }

    /// The node of each column, if a distance to it can be had. A removed vantage object keeps
    /// serving as long as it can be measured.
    pub(crate) fn usable_vantages(&self, is_removed: impl Fn(u32) -> bool) -> Result<Vec<Option<u32>>> {
        let usable = |vantage: &crate::store::Vantage| {
            let serves = !vantage.retired
                && (!is_removed(vantage.node) || !self.spec().is_matrix() && self.is_available(vantage.node)?);
            Ok(serves.then_some(vantage.node))
        };
        self.snapshot.manifest.vantages.iter().map(usable).collect()
    }

    pub(crate) fn space<'a>(&'a self, vantages: &'a [Option<u32>]) -> Space<'a> {
        Space { graph: &self.snapshot.contents.graph, vantages, tuning: &self.snapshot.manifest.tuning }
    }

    fn is_available(&self, node: u32) -> Result<bool> {
        Ok(self.measure.is_available(&*self.shelf(&[]).load(node)?))
    }

    /// Returns the calls that it took.
    pub(super) fn check_measure(&self) -> Result<u64> {
        let (stored, given) = (self.spec(), self.measure.spec());
        if !stored.names_same(&given) {
            return Err(self.wrong_measure(String::new()));
        }
        if (&stored.program, stored.revision) == (&given.program, given.revision) {
            Ok(0)
        } else {
            self.recheck_measure()
        }
    }

    /// The recorded spec, with the command line and revision that have just been checked.
    pub(super) fn current_spec(&self) -> Spec {
        Spec { metric: self.spec().metric, ..self.measure.spec() }
    }

    /// Measures three known pairs again, fails if the measure now gives other distances, and returns
    /// the calls made. Every insert does this; a host whose measure can change unseen may do it too.
    pub fn recheck_measure(&self) -> Result<u64> {
        if self.spec().is_built_in() {
            return Ok(0);
        }
        let (graph, catalog) = (&self.snapshot.contents.graph, &self.snapshot.contents.catalog);
        let known = self.snapshot.known_distances(&[]);
        let (mut pairs, mut before) = (vec![], vec![]);
        for node in graph.live().step_by(self.len() / 16 + 1) {
            if pairs.len() == RECHECKS {
                break;
            }
            // The farthest, since a short distance may be 0 under any measure.
            let farthest =
                known(node)?.into_iter().filter(|link| !graph.removed.contains(link.node)).max_by_key(Link::key);
            if let Some(Link { node: other, distance }) = farthest
                && self.is_available(node)?
                && self.is_available(other)?
            {
                let pair = catalog.newer_first((node, other))?;
                if !pairs.contains(&pair) {
                    pairs.push(pair);
                    before.push(distance);
                }
            }
        }
        let shelf = self.shelf(&[]);
        let now = Meter::new(&*self.measure, &shelf, &*self.monitor).afresh(&pairs)?;
        match (0..pairs.len()).find(|&i| !agree(before[i], now[i])) {
            None => Ok(pairs.len() as u64),
            Some(i) => {
                let (a, b) = (shelf.name(pairs[i].0), shelf.name(pairs[i].1));
                Err(self.wrong_measure(format!(
                    " any more: the distance from {a:?} to {b:?} has changed from {} to {}",
                    before[i], now[i]
                )))
            }
        }
    }

    fn wrong_measure(&self, evidence: String) -> Error {
        Error::WrongMeasure {
            stored: format!("`{}`", self.spec()),
            given: format!("`{}`", self.measure.spec()),
            evidence,
        }
    }
}
