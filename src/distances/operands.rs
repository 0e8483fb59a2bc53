//! A measure with numbered objects, behind a trait that hides the objects' type.

use std::ops::{ControlFlow, Deref};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::builtin::External;
use crate::error::{Error, Failure, Result};
use crate::format;
use crate::measure::{Batch, Cost, Measure, Pair, Spec, Values};
use crate::store::{Catalog, Listing, ObjectMap};

/// The cost of a call is the mean over this many objects.
const COSTED_OBJECTS: usize = 16;
const READ_TOGETHER: usize = 32;

pub(super) type Report<'a> = &'a (dyn Fn(usize, Result<f64, Failure>) -> ControlFlow<()> + Sync);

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
    /// The objects that have an identity.
    fn len(&self) -> u32;
    fn name(&self, number: u32) -> String;
    fn hashes(&self, number: u32) -> Result<Hashes>;
    /// See [`Measure::confirm`].
    fn confirm(&self, number: u32) -> Result<()>;
    /// The mean of [`Measure::cost`].
    fn cost(&self) -> Cost;
    /// See [`Measure::processes`].
    fn processes(&self) -> usize;
    fn values(&self) -> Values;
    fn measure(&self, pairs: &[Pair], report: Report<'_>) -> Result<()>;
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

/// The stored objects by node, and after them the queries with their names.
pub(crate) struct Numbered<'a, M: Measure> {
    pub measure: &'a M,
    pub spec: &'a Spec,
    pub cost: Cost,
    pub catalog: &'a Catalog,
    pub objects: &'a ObjectMap,
    pub queries: &'a [(&'a str, M::Object)],
}

impl<M: Measure> Numbered<'_, M> {
    fn query(&self, number: u32) -> Option<&(&str, M::Object)> {
        self.queries.get((number as usize).checked_sub(self.catalog.len())?)
    }

    fn load(&self, number: u32) -> Result<Loaded<'_, M::Object>> {
        match self.query(number) {
            Some((_, object)) => Ok(Loaded::Borrowed(object)),
            None => decode(self.measure, self.objects, &self.catalog.listing(number)?).map(Loaded::Owned),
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
            let mut others = Vec::with_capacity(pairs.len());
            for listing in &listings {
                others.push(decode(self.measure, self.objects, listing)?);
            }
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
    fn len(&self) -> u32 {
        self.catalog.len() as u32
    }

    fn name(&self, number: u32) -> String {
        let stored = || Some(self.catalog.listing(number).ok()?.id);
        self.query(number).map(|query| query.0).or_else(stored).unwrap_or("?").to_owned()
    }

    fn hashes(&self, number: u32) -> Result<Hashes> {
        Hashes::of_listing(self.spec, self.objects, &self.catalog.listing(number)?)
    }

    fn confirm(&self, number: u32) -> Result<()> {
        self.measure.confirm(&*self.load(number)?).map_err(|cause| Error::placed(self.name(number), cause))
    }

    fn cost(&self) -> Cost {
        self.cost
    }

    fn processes(&self) -> usize {
        self.measure.processes()
    }

    fn values(&self) -> Values {
        self.spec.values()
    }

    /// Each object is decoded once for all its pairs.
    fn measure(&self, pairs: &[Pair], report: Report<'_>) -> Result<()> {
        if let &[(a, b)] = pairs {
            self.measure.distances(&Batch::new(&[(&*self.load(a)?, &*self.load(b)?)], report));
            return Ok(());
        } else if self.cost.is_quick() && pairs.iter().all(|&(a, b)| a == pairs[0].0 && b < self.len()) {
            return self.measure_against(pairs, report);
        }
        let mut numbers = Vec::new();
        let mut slots = FxHashMap::with_capacity_and_hasher(pairs.len().min(1024) + 1, Default::default());
        let mut slot = |number| {
            *slots.entry(number).or_insert_with(|| {
                numbers.push(number);
                numbers.len() - 1
            })
        };
        let slotted: Vec<_> = pairs.iter().map(|&(a, b)| (slot(a), slot(b))).collect();
        let loaded =
            numbers.par_iter().with_min_len(32).map(|&number| self.load(number)).collect::<Result<Vec<_>>>()?;
        let objects: Vec<_> = slotted.iter().map(|&(a, b)| (&*loaded[a], &*loaded[b])).collect();
        self.measure.distances(&Batch::new(&objects, report));
        Ok(())
    }
}

/// Objects in memory, with their names.
pub(crate) struct Named<'a, M: Measure> {
    measure: &'a M,
    objects: &'a [(String, M::Object)],
    hashes: Vec<Hashes>,
    cost: Cost,
    spec: Spec,
}

impl<'a, M: Measure> Named<'a, M> {
    pub fn new(measure: &'a M, objects: &'a [(String, M::Object)]) -> Result<Self> {
        let spec = measure.spec();
        let hashes = |(name, object): &(String, M::Object)| {
            let bytes = measure.encode(object).map_err(|cause| Error::input(name, cause))?;
            Ok(Hashes::of_bytes(&spec, name, &bytes))
        };
        let some = objects.iter().step_by(objects.len().div_ceil(COSTED_OBJECTS).max(1));
        let cost = Cost::mean(some.map(|(_, object)| measure.cost(object)));
        Ok(Self { measure, objects, cost, hashes: objects.iter().map(hashes).collect::<Result<_>>()?, spec })
    }
}

impl<M: Measure> Operands for Named<'_, M> {
    fn len(&self) -> u32 {
        self.objects.len() as u32
    }

    fn name(&self, number: u32) -> String {
        self.objects[number as usize].0.clone()
    }

    fn hashes(&self, number: u32) -> Result<Hashes> {
        Ok(self.hashes[number as usize])
    }

    fn confirm(&self, _: u32) -> Result<()> {
        Ok(())
    }

    fn cost(&self) -> Cost {
        self.cost
    }

    fn processes(&self) -> usize {
        self.measure.processes()
    }

    fn values(&self) -> Values {
        self.spec.values()
    }

    fn measure(&self, pairs: &[Pair], report: Report<'_>) -> Result<()> {
        let object = |number: u32| &self.objects[number as usize].1;
        let objects: Vec<_> = pairs.iter().map(|&(a, b)| (object(a), object(b))).collect();
        self.measure.distances(&Batch::new(&objects, report));
        Ok(())
    }
}
