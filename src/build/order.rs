//! The order in which objects are linked in, and which of them make the sample.

use std::collections::{HashMap, HashSet};

use rustc_hash::FxHashMap;

use super::brought::complete_prefix;
use super::settings::Settings;
use crate::distances::Hashes;
use crate::error::{Error, Result};
use crate::format;
use crate::matrix::Matrix;
use crate::measure::Spec;
use crate::select::Strategy;
use crate::store::{Catalog, Listing, ObjectMap};

fn decoded(listings: &[Box<[u8]>]) -> Result<Vec<Listing<'_>>> {
    listings.iter().map(|listing| Listing::decode(listing)).collect()
}

/// The places of these objects in a random order, in which each one's rank does not depend on the
/// others: a build that is run again without one of them goes the same way, and keeps its calls.
///
/// An object's rank is a hash of its content and not of its id, since default ids are row numbers, which shift.
pub(crate) fn shuffled(listings: &[Box<[u8]>], objects: &ObjectMap, spec: &Spec, seed: u64) -> Result<Vec<usize>> {
    let mut copies = FxHashMap::<u64, u64>::default();
    let rank = |(listing, place): (Listing<'_>, usize)| {
        let content = Hashes::of_listing(spec, objects, &listing)?.fingerprint;
        let copy = copies.entry(content).and_modify(|copy| *copy += 1).or_default();
        Ok((format::hash(bytemuck::bytes_of(&[seed, content, *copy])), place))
    };
    let mut ranks = decoded(listings)?.into_iter().zip(0..).map(rank).collect::<Result<Vec<_>>>()?;
    ranks.sort_unstable();
    Ok(ranks.into_iter().map(|(_, place)| place).collect())
}

/// The objects in the order of linking: the sample in the order of input, then the rest shuffled.
pub(super) struct Order {
    pub catalog: Catalog,
    pub sample: usize,
    /// The objects that have no hint.
    pub unhinted: usize,
    /// Whether the sample's values are all known already.
    pub is_sample_free: bool,
    /// The row of each node of the sample in the matrix that was given.
    pub rows: Vec<usize>,
}

impl Order {
    pub fn new(
        mut listings: Vec<Box<[u8]>>,
        settings: &Settings,
        spec: &Spec,
        given: Option<&Matrix>,
        objects: &ObjectMap,
    ) -> Result<Self> {
        let decoded = decoded(&listings)?;
        let ids: Vec<_> = decoded.iter().map(|listing| listing.id).collect();
        let unhinted = decoded.into_iter().filter(|listing| listing.hint.is_none()).count();
        let mut places = shuffled(&listings, objects, spec, settings.seed)?;
        let mut sample = settings.sample_size(ids.len(), 2 * unhinted < ids.len());
        let mut rows = vec![];
        let mut is_sample_free = given.is_some();
        if let Some(matrix) = given {
            rows = rows_in(matrix, &ids)?;
            places.sort_by_key(|&place| rows[place].is_none());
            sample = rows.iter().flatten().count();
        } else if let Some(prefix) = complete_prefix(spec, &listings, objects)? {
            sample = prefix;
            is_sample_free = true;
            places.sort_by_key(|&place| place >= sample);
        } else if let Strategy::Manual(named) = &settings.strategy
            && !settings.is_lazy()
        {
            // They join the sample in place of others, and disturb it no further.
            let is_named = |place: usize| named.iter().any(|id| id == ids[place]);
            let outside: Vec<_> = (sample..ids.len()).filter(|&at| is_named(places[at])).collect();
            let spare: Vec<_> = (0..sample).rev().filter(|&at| !is_named(places[at])).collect();
            outside.into_iter().zip(spare).for_each(|(from, to)| places.swap(from, to));
        }
        places[..sample].sort_unstable();
        let rows = places.iter().map_while(|&place| *rows.get(place)?).collect();
        let mut catalog = Catalog::default();
        places.into_iter().try_for_each(|place| catalog.push(std::mem::take(&mut listings[place])))?;
        catalog.fold(&Default::default())?;
        Ok(Self { catalog, sample, unhinted, is_sample_free, rows })
    }
}

/// Each id's row in a matrix: by name, by file name where that is unique, or else by order.
fn rows_in(matrix: &Matrix, ids: &[&str]) -> Result<Vec<Option<usize>>> {
    let Some(names) = matrix.names() else {
        if matrix.len() != ids.len() {
            let (rows, objects) = (matrix.len(), ids.len());
            let cause =
                format!("the matrix has {rows} rows and no names to match them by, and there are {objects} objects");
            return Err(Error::invalid(cause));
        }
        return Ok((0..ids.len()).map(Some).collect());
    };
    let file_name = |name: &str| name.rsplit('/').next().unwrap_or_default().to_owned();
    for key in [str::to_owned, file_name] {
        let rows: HashMap<_, _> = names.iter().map(|name| key(name)).zip(0..).collect();
        let found: Vec<_> = ids.iter().map(|id| rows.get(&key(id)).copied()).collect();
        let distinct: HashSet<_> = found.iter().flatten().collect();
        if rows.len() == names.len()
            && distinct.len() == found.iter().flatten().count()
            && distinct.len() >= ids.len().min(2)
        {
            return Ok(found);
        }
    }
    let (name, id) = (matrix.name(0), ids.first().unwrap_or(&""));
    Err(Error::invalid(format!("the matrix's names, such as {name:?}, are not the objects' ids, such as {id:?}")))
}
