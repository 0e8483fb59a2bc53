//! The true values from the queries to every object, in a mapped file.
//!
//! Objects are known here by their *place*: their position in the order of input. Those of a test set come after
//! the index's own.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use memmap2::MmapMut;

use super::Options;
use crate::distances::Ledger;
use crate::error::{Error, Result};
use crate::format;
use crate::index::Index;
use crate::least::least_by_key;
use crate::measure::{Measure, Oracle, Pair, Scale, Value};
use crate::monitor::Plan;
use crate::select::draw;

const TILE: usize = 256;

/// The live objects, and their classes.
#[derive(Clone)]
pub(crate) struct Population {
    pub nodes: Vec<u32>,
    /// Each object's place in `labels`, which is sorted.
    pub classes: Vec<Option<usize>>,
    pub labels: Vec<String>,
    pub class_sizes: Vec<usize>,
}

impl Population {
    pub fn of<M: Measure>(index: &Index<M>) -> Result<Self> {
        let contents = &index.snapshot().contents;
        let nodes = contents.in_order()?;
        let own_labels =
            nodes.iter().map(|&node| Ok(contents.catalog.listing(node)?.label)).collect::<Result<Vec<_>>>()?;
        let labels: Vec<_> = own_labels.iter().flatten().copied().collect::<BTreeSet<_>>().into_iter().collect();
        let classes: Vec<_> = own_labels.iter().map(|label| labels.binary_search(&(*label)?).ok()).collect();
        let mut class_sizes = vec![0; labels.len()];
        classes.iter().flatten().for_each(|&class| class_sizes[class] += 1);
        Ok(Self { nodes, classes, labels: labels.into_iter().map(str::to_owned).collect(), class_sizes })
    }

    /// Adds the places of a test set, and returns them.
    pub fn add_tests<'a>(&mut self, labels: impl Iterator<Item = Option<&'a str>>) -> Range<usize> {
        let class = |label: Option<&str>| self.labels.binary_search_by(|own| Some(own.as_str()).cmp(&label)).ok();
        let classes: Vec<_> = labels.map(class).collect();
        self.classes.extend(classes);
        self.len()..self.classes.len()
    }

    /// The objects that a query could find.
    pub fn others(&self, place: usize) -> usize {
        self.len() - usize::from(place < self.len())
    }

    /// The index's objects.
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn label(&self, place: usize) -> Option<&str> {
        self.classes[place].map(|class| self.labels[class].as_str())
    }

    /// The other members of an object's class.
    pub fn classmates(&self, place: usize) -> usize {
        self.classes[place].map_or(0, |class| self.class_sizes[class] - usize::from(place < self.len()))
    }

    pub fn can_be_scored(&self) -> bool {
        self.class_sizes.iter().filter(|&&size| size > 1).count() > 1
    }

    /// The eligible places, or a sample of them that has each class in proportion.
    pub fn sample(&self, options: &Options, is_eligible: impl Fn(usize) -> bool) -> Result<Vec<usize>> {
        if options.k == 0 || options.queries == Some(0) {
            return Err(Error::invalid("k and the number of queries have to be at least 1"));
        }
        let mut places = draw(self.classes.len(), self.classes.len(), &mut fastrand::Rng::with_seed(options.seed));
        places.retain(|&place| is_eligible(place));
        places.sort_by_key(|&place| self.classes[place]);
        let count = options.queries.unwrap_or(usize::MAX).min(places.len());
        let mut sample: Vec<_> = (0..count).map(|i| places[(2 * i + 1) * places.len() / (2 * count)]).collect();
        sample.sort_unstable();
        Ok(sample)
    }
}

pub(crate) struct Truth {
    pub objects: Population,
    /// Rising places.
    pub queries: Vec<usize>,
    /// The place of each node, and the row of each place that is a query.
    places: Vec<Option<u32>>,
    rows: Vec<Option<usize>>,
    values: MmapMut,
    /// How those become distances.
    pub scale: Scale,
    /// By place, what only the objects of a test set have.
    pub(super) tests: HashMap<usize, TestObject>,
    /// By query, the re-ranked start of its ranking.
    pub(super) heads: HashMap<usize, Vec<usize>>,
    /// Whether the searches that are tried against it trust their hints.
    pub(super) trusts_hints: bool,
    /// Whether some pairs have failed and were passed over.
    pub has_failed_pairs: bool,
}

pub(super) struct TestObject {
    pub hint: Option<Vec<f32>>,
    /// Its values to vantage objects that have been removed, and so have no place.
    pub to_removed: HashMap<u32, Value>,
}

/// A pair that has failed is in no answer, so it is scored as no match.
fn settled(value: Value) -> Value {
    if value.has_failed() { Value::NO_MATCH } else { value }
}

impl Truth {
    /// A truth with room for every value, and none of them known.
    pub(super) fn blank<M: Measure>(index: &Index<M>, objects: Population, queries: Vec<usize>) -> Result<Self> {
        let mut rows = vec![None; objects.classes.len()];
        queries.iter().enumerate().for_each(|(row, &place)| rows[place] = Some(row));
        let mut places = vec![None; index.snapshot().contents.graph.len()];
        objects.nodes.iter().enumerate().for_each(|(place, &node)| places[node as usize] = Some(place as u32));
        let too_large = |cause: Error| cause.remedied("evaluate a sample with [--queries=]");
        let mut values = format::scratch_map(&std::env::temp_dir(), (queries.len() * objects.len()).max(1) as u64 * 4)
            .map_err(too_large)?;
        let scale = index.snapshot().manifest.scale;
        bytemuck::cast_slice_mut(&mut values).fill(f32::NAN);
        let (tests, heads) = Default::default();
        Ok(Self {
            objects,
            queries,
            places,
            rows,
            values,
            scale,
            tests,
            heads,
            trusts_hints: false,
            has_failed_pairs: false,
        })
    }

    pub(super) fn set_row(&mut self, query: usize, values: &[Value]) {
        let row = self.rows[query].expect("only queries have rows");
        let cells: &mut [Value] = &mut bytemuck::cast_slice_mut(&mut self.values)[row * values.len()..];
        cells.iter_mut().zip(values).for_each(|(cell, &value)| *cell = settled(value));
        self.has_failed_pairs |= values.iter().any(|value| value.has_failed());
    }

    /// A truth with what the ledger knows.
    pub(super) fn known<M: Measure>(
        index: &Index<M>,
        ledger: &Ledger<'_>,
        objects: Population,
        queries: Vec<usize>,
    ) -> Result<Self> {
        let mut truth = Self::blank(index, objects, queries)?;
        let is_symmetric = index.spec().is_symmetric();
        for row in 0..truth.queries.len() {
            let node = truth.objects.nodes[truth.queries[row]];
            truth.note((node, node), index.spec().values().nearest_possible(), false);
        }
        ledger.for_each_known(|pair, value| {
            truth.note(pair, value, is_symmetric);
            Ok(())
        })?;
        Ok(truth)
    }

    /// The calls that it lacks. Under a symmetric measure, a pair of two queries is measured once.
    pub(super) fn missing(&self, ledger: &Ledger<'_>) -> u64 {
        self.unknown(0..self.queries.len(), 0..self.objects.len(), ledger.spec().is_symmetric()).count() as u64
    }

    /// Pays for the values that it lacks. It announces them, with the `later_calls` of the same command.
    pub(super) fn completed<M: Measure>(
        mut self,
        index: &Index<M>,
        ledger: &Ledger<'_>,
        later_calls: u64,
    ) -> Result<Self> {
        let (q, n) = (self.queries.len(), self.objects.len());
        let monitor = &*index.monitor;
        let calls = self.missing(ledger);
        let is_symmetric = index.spec().is_symmetric();
        index.confirm(self.objects.nodes.iter().copied())?;
        let seconds = index.snapshot().manifest.profile.seconds_per_call;
        let objects = if later_calls > 0 { n } else { q };
        monitor.planned(&Plan::new(objects, calls + later_calls, seconds));
        monitor.stage("finding the true neighbours", calls);
        for (top, left) in (0..q).step_by(TILE).flat_map(|top| (0..n).step_by(TILE).map(move |left| (top, left))) {
            let pairs: Vec<_> = self.unknown(top..q.min(top + TILE), left..n.min(left + TILE), is_symmetric).collect();
            let values = ledger.once().of_unknown_pairs().values_with_progress(&pairs, monitor)?;
            pairs.into_iter().zip(values).for_each(|(pair, value)| self.note(pair, value, is_symmetric));
        }
        Ok(self)
    }

    /// The value from one node to another, if the first is a query.
    #[cfg(feature = "report")]
    pub(super) fn between(&self, (a, b): Pair) -> Option<Value> {
        let (a, b) = (self.place(a).filter(|&place| self.rows[place].is_some())?, self.place(b)?);
        Some(self.row(a)[b])
    }

    fn note(&mut self, (a, b): Pair, value: Value, is_symmetric: bool) {
        let Some((a, b)) = self.place(a).zip(self.place(b)) else { return };
        self.has_failed_pairs |= value.has_failed();
        let cells: &mut [Value] = bytemuck::cast_slice_mut(&mut self.values);
        for (from, to) in [(a, b), (b, a)].into_iter().take(1 + usize::from(is_symmetric)) {
            if let Some(row) = self.rows[from] {
                cells[row * self.objects.len() + to] = settled(value);
            }
        }
    }

    /// The pairs of nodes that these rows lack at these places.
    fn unknown(&self, rows: Range<usize>, places: Range<usize>, is_symmetric: bool) -> impl Iterator<Item = Pair> {
        rows.flat_map(move |row| {
            let query = self.queries[row];
            let cells = self.row(query);
            let is_own = move |place: usize| !is_symmetric || self.rows[place].is_none_or(|other| other < row);
            let places = places.clone().filter(move |&place| cells[place].0.is_nan() && is_own(place));
            places.map(move |place| (self.objects.nodes[query], self.objects.nodes[place]))
        })
    }

    /// `None` for a node that has been removed.
    pub fn place(&self, node: u32) -> Option<usize> {
        Some((*self.places.get(node as usize)?)? as usize)
    }

    /// The values from a query, by place.
    pub fn row(&self, query: usize) -> &[Value] {
        let row = self.rows[query].expect("only queries have rows");
        let n = self.objects.len();
        &bytemuck::cast_slice(&self.values)[row * n..][..n]
    }

    /// The places of a query's `count` truly nearest, in order. Those that are no match are left out.
    pub fn ranking(&self, query: usize, count: usize) -> Vec<usize> {
        let row = self.row(query);
        self.ranking_among(query, count, (0..self.objects.len()).filter(|&place| row[place].is_match()))
    }

    /// The places of a query's first `count` results, in the order that is to be scored.
    pub fn ordered(&self, query: usize, count: usize) -> Vec<usize> {
        let Some(head) = self.heads.get(&query) else { return self.ranking(query, count) };
        let taken: HashSet<_> = head.iter().collect();
        let rest = self.ranking(query, count).into_iter().filter(|place| !taken.contains(place));
        head.iter().copied().chain(rest).take(count).collect()
    }

    pub fn ranking_among(&self, query: usize, count: usize, places: impl Iterator<Item = usize>) -> Vec<usize> {
        let row = self.row(query);
        let keys = places.filter(|&place| place != query).map(|place| (row[place].ordinal(), place as u32));
        least_by_key(keys.collect(), count, |&key| key).iter().map(|key| key.1 as usize).collect()
    }
}
