//! A measure with numbered objects, behind a trait that hides the objects' type.

use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, OnceLock};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::builtin::External;
use crate::error::{Error, Result};
use crate::format;
use crate::measure::{Batch, Cost, Measure, Node, Noise, Pair, Report, ReportReverse, Spec};
use crate::store::{Catalog, Listing, ObjectMap};

/// The cost of a call is the mean over this many objects.
const COSTED_OBJECTS: usize = 16;
const READ_TOGETHER: usize = 32;

/// What an object is known by outside one generation: hashes of its content and of its id.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub content: u64,
    pub id: u32,
}

/// The hashes of an object's stored form, under a measure.
#[derive(Clone, Copy)]
pub(crate) struct Hashes {
    pub identity: Identity,
    /// This leaves out the id and the path that a file or a record is stored with, so it outlives a rename.
    pub fingerprint: u64,
    /// Whether the measure is shown that id or that path.
    pub shows_name: bool,
}

impl Hashes {
    fn new(spec: &Spec, id: &str, hash: u64, external: Option<&[u8]>) -> Self {
        let content = spec.program.as_ref().and(external).and_then(External::content_hash).unwrap_or(hash);
        let fingerprint = external.and_then(External::fingerprint);
        Self {
            identity: Identity { content, id: format::hash(id.as_bytes()) as u32 },
            fingerprint: fingerprint.unwrap_or(hash),
            shows_name: fingerprint.is_some()
                && (spec.is_shown_ids() || external.and_then(External::stored_path).is_some()),
        }
    }

    pub fn of_bytes(spec: &Spec, id: &str, stored: &[u8]) -> Self {
        Self::new(spec, id, format::hash(stored), (!spec.built_in).then_some(stored))
    }

    /// Under a built-in measure the object need not be read.
    pub fn of_listing(spec: &Spec, objects: &ObjectMap, listing: &Listing<'_>) -> Result<Self> {
        let external = (!spec.built_in).then(|| objects.get(listing.descriptor)).transpose()?;
        Ok(Self::new(spec, listing.id, listing.descriptor.hash, external))
    }
}

pub(crate) trait Operands: Sync {
    fn spec(&self) -> &Spec;
    /// The objects that have hashes, which come first.
    fn len(&self) -> u32;
    fn name(&self, node: Node) -> String;
    fn hashes(&self, node: Node) -> Result<Hashes>;
    /// See [`Measure::confirm`].
    fn confirm(&self, node: Node) -> Result<()>;
    /// The mean of [`Measure::cost`].
    fn cost(&self) -> Cost;
    /// See [`Measure::processes`].
    fn processes(&self) -> usize;
    /// The measure's noise, once that is known.
    fn noise(&self) -> &OnceLock<Noise>;
    fn measure(&self, pairs: &[Pair], report: Report<'_>, reverse: ReportReverse<'_>) -> Result<()>;
}

pub(crate) fn decode<M: Measure>(measure: &M, objects: &ObjectMap, listing: &Listing<'_>) -> Result<M::Object> {
    measure
        .decode(objects.get(listing.descriptor)?)
        .map_err(|cause| Error::input(listing.id, format!("the measure cannot decode the stored object: {cause}")))
}

/// The mean cost of a call among stored objects. A damaged one is left for the search that meets it to report.
pub(crate) fn mean_cost<M: Measure>(measure: &M, catalog: &Catalog, objects: &ObjectMap) -> Cost {
    let nodes = (0..catalog.len() as u32).step_by(catalog.len().div_ceil(COSTED_OBJECTS).max(1));
    let decoded = nodes.filter_map(|node| decode(measure, objects, &catalog.listing(node).ok()?).ok());
    Cost::mean(decoded.map(|object| measure.cost(&object)))
}

/// An object that was at hand, or had to be decoded.
enum Loaded<'a, O> {
    Borrowed(&'a O),
    Owned(O),
}

impl<O> Deref for Loaded<'_, O> {
    type Target = O;

    fn deref(&self) -> &O {
        match self {
            Self::Borrowed(object) => object,
            Self::Owned(object) => object,
        }
    }
}

/// The stored objects by node, and after them some objects in memory with their names.
pub(crate) struct Numbered<'a, M: Measure> {
    pub measure: &'a M,
    pub spec: &'a Spec,
    pub cost: Cost,
    pub catalog: &'a Catalog,
    pub objects: &'a ObjectMap,
    pub in_memory: &'a [(String, M::Object)],
    /// The hashes of the objects in memory, if their calls may be journalled.
    pub hashes: Vec<Hashes>,
    pub noise: Arc<OnceLock<Noise>>,
}

impl<'a, M: Measure> Numbered<'a, M> {
    pub fn stored(measure: &'a M, spec: &'a Spec, cost: Cost, catalog: &'a Catalog, objects: &'a ObjectMap) -> Self {
        Self { measure, spec, cost, catalog, objects, in_memory: &[], hashes: vec![], noise: Arc::default() }
    }

    /// Objects that are in no index.
    pub fn in_memory(measure: &'a M, spec: &'a Spec, in_memory: &'a [(String, M::Object)]) -> Result<Self> {
        static NONE_STORED: LazyLock<(Catalog, ObjectMap)> = LazyLock::new(Default::default);
        let hashes = in_memory.iter().map(|(name, object)| {
            let bytes = measure.encode(object).map_err(|cause| Error::input(name, cause))?;
            Ok(Hashes::of_bytes(spec, name, &bytes))
        });
        let hashes = hashes.collect::<Result<_>>()?;
        let some = in_memory.iter().step_by(in_memory.len().div_ceil(COSTED_OBJECTS).max(1));
        let cost = Cost::mean(some.map(|(_, object)| measure.cost(object)));
        Ok(Self { in_memory, hashes, ..Self::stored(measure, spec, cost, &NONE_STORED.0, &NONE_STORED.1) })
    }

    /// The place of a node among the objects in memory, if it is one of those.
    fn place_in_memory(&self, node: Node) -> Option<usize> {
        (node as usize).checked_sub(self.catalog.len()).filter(|&place| place < self.in_memory.len())
    }

    fn load(&self, node: Node) -> Result<Loaded<'_, M::Object>> {
        match self.place_in_memory(node) {
            Some(place) => Ok(Loaded::Borrowed(&self.in_memory[place].1)),
            None => decode(self.measure, self.objects, &self.catalog.listing(node)?).map(Loaded::Owned),
        }
    }

    /// For pairs of one object with stored ones. Those are read a few at a time: their cache misses then
    /// overlap, and they are still in the cache when they are measured.
    fn measure_against(&self, pairs: &[Pair], report: Report<'_>) -> Result<()> {
        let Some(first) = pairs.first().map(|pair| self.load(pair.0)).transpose()? else { return Ok(()) };
        let is_stopped = AtomicBool::new(false);
        let measure = |(group, pairs): (usize, &[Pair])| {
            if is_stopped.load(Relaxed) {
                return Ok(());
            }
            let listings = self.catalog.listings(pairs.iter().map(|pair| pair.1))?;
            listings.iter().for_each(|listing| self.objects.expect(listing.descriptor));
            let others = listings.iter().map(|listing| decode(self.measure, self.objects, listing));
            let others = others.collect::<Result<Vec<_>>>()?;
            let objects: Vec<_> = others.iter().map(|other| (&*first, other)).collect();
            self.measure.distances(&Batch::new(&objects, &|place, result| {
                report(group * READ_TOGETHER + place, result).map_break(|()| is_stopped.store(true, Relaxed))
            }));
            Ok(())
        };
        match pairs.len() {
            ..=READ_TOGETHER => measure((0, pairs)),
            _ => pairs.par_chunks(READ_TOGETHER).enumerate().try_for_each(measure),
        }
    }
}

impl<M: Measure> Operands for Numbered<'_, M> {
    fn spec(&self) -> &Spec {
        self.spec
    }

    fn len(&self) -> u32 {
        (self.catalog.len() + self.hashes.len()) as u32
    }

    fn name(&self, node: Node) -> String {
        match self.place_in_memory(node) {
            Some(place) => self.in_memory[place].0.clone(),
            None => self.catalog.listing(node).map_or("?", |listing| listing.id).to_owned(),
        }
    }

    fn hashes(&self, node: Node) -> Result<Hashes> {
        match self.place_in_memory(node) {
            Some(place) => Ok(self.hashes[place]),
            None => Hashes::of_listing(self.spec, self.objects, &self.catalog.listing(node)?),
        }
    }

    fn confirm(&self, node: Node) -> Result<()> {
        self.measure.confirm(&*self.load(node)?).map_err(|cause| Error::placed(self.name(node), cause))
    }

    fn cost(&self) -> Cost {
        self.cost
    }

    fn processes(&self) -> usize {
        self.measure.processes()
    }

    fn noise(&self) -> &OnceLock<Noise> {
        &self.noise
    }

    /// Each object is decoded once for all its pairs.
    fn measure(&self, pairs: &[Pair], report: Report<'_>, reverse: ReportReverse<'_>) -> Result<()> {
        if let &[(a, b)] = pairs {
            self.measure.distances(&Batch::new(&[(&*self.load(a)?, &*self.load(b)?)], report).with_reverse(reverse));
            return Ok(());
        }
        let is_one_against_stored = || pairs.iter().all(|&(a, b)| a == pairs[0].0 && (b as usize) < self.catalog.len());
        if self.cost.is_quick() && reverse.is_none() && is_one_against_stored() {
            return self.measure_against(pairs, report);
        }
        let (nodes, places) = distinct_nodes(pairs.iter().copied());
        let loaded = nodes.par_iter().with_min_len(32).map(|&node| self.load(node)).collect::<Result<Vec<_>>>()?;
        let objects: Vec<_> = places.iter().map(|&(a, b)| (&*loaded[a as usize], &*loaded[b as usize])).collect();
        self.measure.distances(&Batch::new(&objects, report).with_reverse(reverse));
        Ok(())
    }
}

/// The nodes of these pairs, each once, and the pairs as places in that list.
pub(super) fn distinct_nodes(pairs: impl ExactSizeIterator<Item = Pair>) -> (Vec<Node>, Vec<(u32, u32)>) {
    let mut nodes = vec![];
    let mut places = FxHashMap::with_capacity_and_hasher(pairs.len().min(1024) + 1, Default::default());
    let mut place = |node| {
        *places.entry(node).or_insert_with(|| {
            nodes.push(node);
            nodes.len() as u32 - 1
        })
    };
    let pairs = pairs.map(|(a, b)| (place(a), place(b))).collect();
    (nodes, pairs)
}
