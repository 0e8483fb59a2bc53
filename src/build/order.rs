//! The order in which objects are linked in, and which of them make the sample.

use std::collections::HashMap;

use rustc_hash::FxHashMap;

use super::settings::Settings;
use crate::distances::{Hashes, StoredMatrix, Work};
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
/// An object's lot is drawn from its content and not from its id, since default ids are row
/// numbers, which shift. Only a matrix's row has no content of its own.
pub(crate) fn shuffled(listings: &[Box<[u8]>], objects: &ObjectMap, spec: &Spec, seed: u64) -> Result<Vec<usize>> {
    let mut copies = FxHashMap::<u64, u64>::default();
    let lot = |(listing, place): (Listing<'_>, usize)| {
        let name = if spec.is_matrix() {
            format::hash(listing.id.as_bytes())
        } else {
            Hashes::of_listing(spec, objects, &listing)?.fingerprint
        };
        let copy = copies.entry(name).and_modify(|copy| *copy += 1).or_default();
        Ok((format::hash(bytemuck::bytes_of(&[seed, name, *copy])), place))
    };
    let mut lots = decoded(listings)?.into_iter().zip(0..).map(lot).collect::<Result<Vec<_>>>()?;
    lots.sort_unstable();
    Ok(lots.into_iter().map(|(_, place)| place).collect())
}

/// What tells the linking of the nodes from `first` on from any other.
pub(crate) fn work_of(catalog: &Catalog, first: usize) -> Result<Work> {
    let hashes = (first as u32..catalog.len() as u32).map(|node| Ok(catalog.listing(node)?.descriptor.hash));
    Ok(Work::Writing(format::hash(bytemuck::cast_slice(&hashes.collect::<Result<Vec<_>>>()?))))
}

/// The objects in the order of linking: the sample in the order of input, then the rest shuffled.
pub(super) struct Order {
    pub catalog: Catalog,
    pub sample: usize,
    /// The objects that have no hint.
    pub unhinted: usize,
    /// Whether the sample is what a given matrix covers, and if so each node's row there.
    pub is_given: bool,
    pub rows: Vec<usize>,
}

impl Order {
    pub fn new(
        listings: Vec<Box<[u8]>>,
        settings: &Settings,
        spec: &Spec,
        given: Option<&Matrix>,
        objects: &ObjectMap,
    ) -> Result<Self> {
        let (ids, hints): (Vec<_>, Vec<_>) =
            decoded(&listings)?.iter().map(|listing| (listing.id, listing.hint.is_some())).unzip();
        let unhinted = hints.into_iter().filter(|has_hint| !has_hint).count();
        let mut places = shuffled(&listings, objects, spec, settings.seed)?;
        let (mut rows, mut sample) = (vec![], settings.sample_size(ids.len(), 2 * unhinted < ids.len()));
        if let Some(matrix) = given {
            rows = rows_in(matrix, &ids)?;
            places.sort_by_key(|&place| rows[place].is_none());
            sample = rows.iter().flatten().count();
        } else if spec.is_matrix() {
            sample = complete_prefix(&listings, objects)?;
            places.sort_by_key(|&place| place >= sample);
        } else if let Strategy::Manual(named) = &settings.strategy {
            // They join the sample in place of others, and disturb it no further.
            let is_named = |place: usize| named.iter().any(|id| id == ids[place]);
            let outside: Vec<_> = (sample..ids.len()).filter(|&at| is_named(places[at])).collect();
            let spare: Vec<_> = (0..sample).rev().filter(|&at| !is_named(places[at])).collect();
            outside.into_iter().zip(spare).for_each(|(from, to)| places.swap(from, to));
        }
        places[..sample].sort_unstable();
        let rows = places.iter().map_while(|&place| *rows.get(place)?).collect();
        let (mut catalog, mut listings) = (Catalog::default(), listings);
        places.into_iter().try_for_each(|place| catalog.push(std::mem::take(&mut listings[place])))?;
        catalog.fold(&Default::default())?;
        Ok(Self { catalog, sample, unhinted, is_given: given.is_some(), rows })
    }
}

/// Each id's row in a matrix: by name, by file name where that is unique, or else by order.
fn rows_in(matrix: &Matrix, ids: &[&str]) -> Result<Vec<Option<usize>>> {
    let Some(names) = matrix.names() else {
        if matrix.len() != ids.len() {
            return Err(Error::invalid(format!(
                "the matrix has {} rows and no names to match them by, and there are {} objects",
                matrix.len(),
                ids.len()
            )));
        }
        return Ok((0..ids.len()).map(Some).collect());
    };
    let file_name = |name: &str| name.rsplit('/').next().unwrap_or_default().to_owned();
    for key in [str::to_owned, file_name] {
        let rows: HashMap<_, _> = names.iter().map(|name| key(name)).zip(0..).collect();
        let found: Vec<_> = ids.iter().map(|id| rows.get(&key(id)).copied()).collect();
        let distinct: std::collections::HashSet<_> = found.iter().flatten().collect();
        if rows.len() == names.len()
            && distinct.len() == found.iter().flatten().count()
            && distinct.len() >= ids.len().min(2)
        {
            return Ok(found);
        }
    }
    Err(Error::invalid(format!(
        "the matrix's names, such as {:?}, are not the objects' ids, such as {:?}",
        matrix.name(0),
        ids.first().unwrap_or(&"")
    )))
}

/// How many of the first objects of a matrix index know all distances among themselves.
fn complete_prefix(listings: &[Box<[u8]>], objects: &ObjectMap) -> Result<usize> {
    let mut catalog = Catalog::default();
    listings.iter().try_for_each(|listing| catalog.push(listing.clone()))?;
    let matrix = StoredMatrix::new(&catalog, objects, None)?;
    for node in 0..listings.len() as u32 {
        if matrix.to_earlier(node)?.len() < node as usize {
            return Ok(node as usize);
        }
    }
    Ok(listings.len())
}
