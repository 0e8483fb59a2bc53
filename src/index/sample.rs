//! The sample of a build: which objects it holds, its matrix, and what that shows.

use std::collections::HashMap;
use std::path::Path;

use super::access::Distances;
use super::kept::KeptMatrix;
use crate::error::{Error, Result};
use crate::format;
use crate::matrix::Matrix;
use crate::measure::{Measure, Pair};
use crate::monitor::Monitor;
use crate::select::{Judge, Strategy, draw};
use crate::store::{Card, Catalog, Folder, Manifest, ObjectMap, Settings};

/// Vantage objects are chosen among at most this many of a matrix that the user brings.
const LARGEST_SELECTION: usize = 10_000;
/// Pairs that are measured to check a given matrix, or in reverse to check for asymmetry.
const CHECKED_PAIRS: usize = 8;

/// The objects in the order of linking: the sample in the order of input, then the rest shuffled.
pub(super) struct Order {
    pub catalog: Catalog,
    pub sample: usize,
    /// Whether the sample is what a given matrix covers, and if so each node's row there.
    pub is_given: bool,
    rows: Vec<usize>,
}

impl Order {
    pub fn new(
        cards: Vec<Box<[u8]>>,
        settings: &Settings,
        is_matrix: bool,
        given: Option<&Matrix>,
        objects: &ObjectMap,
    ) -> Result<Self> {
        let ids = cards
            .iter()
            .map(|card| format::decode::<Card<'_>>(card).map(|card| card.id))
            .collect::<Result<Vec<_>, _>>();
        let ids = ids.map_err(|cause| Error::damaged(Path::new("the index"), cause))?;
        let mut places = draw(ids.len(), ids.len(), &mut fastrand::Rng::with_seed(settings.seed));
        let (mut rows, mut sample) = (vec![], settings.sample_size(ids.len()));
        if let Some(matrix) = given {
            rows = rows_in(matrix, &ids)?;
            places.sort_by_key(|&place| rows[place].is_none());
            sample = rows.iter().flatten().count();
        } else if is_matrix {
            sample = complete_prefix(&cards, objects)?;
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
        let (mut catalog, mut cards) = (Catalog::default(), cards);
        places.into_iter().try_for_each(|place| catalog.push(std::mem::take(&mut cards[place])))?;
        catalog.fold(&Default::default())?;
        Ok(Self { catalog, sample, is_given: given.is_some(), rows })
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
fn complete_prefix(cards: &[Box<[u8]>], objects: &ObjectMap) -> Result<usize> {
    let mut catalog = Catalog::default();
    cards.iter().try_for_each(|card| catalog.push(card.clone()))?;
    let kept = KeptMatrix::new(&catalog, objects);
    for node in 0..cards.len() as u32 {
        if kept.to_earlier(node)?.len() < node as usize {
            return Ok(node as usize);
        }
    }
    Ok(cards.len())
}

/// The user's matrix as it is, or one that was made for the sample.
pub(super) enum SampleMatrix<'a> {
    Given(&'a Matrix),
    Own(Matrix),
}

impl std::ops::Deref for SampleMatrix<'_> {
    type Target = Matrix;

    fn deref(&self) -> &Matrix {
        match self {
            Self::Given(matrix) => matrix,
            Self::Own(matrix) => matrix,
        }
    }
}

/// The sample's matrix, by node, and the time of a call, which `announce` is told before the
/// long work starts.
pub(super) fn matrix<'a, M: Measure>(
    order: &Order,
    given: Option<&'a Matrix>,
    distances: &mut Distances<'_, M>,
    folder: &Folder,
    monitor: &dyn Monitor,
    announce: impl FnOnce(f64),
) -> Result<(SampleMatrix<'a>, f64)> {
    let nodes: Vec<_> = (0..order.sample as u32).collect();
    let Some(given) = given else {
        let seconds =
            if let Distances::Measured(meter) = distances { meter.time_first_pairs(order.sample as u32)? } else { 0.0 };
        announce(seconds);
        return Ok((SampleMatrix::Own(Matrix::measured(distances, &nodes, &folder.0, monitor)?), seconds));
    };
    let matrix = if order.rows.iter().copied().eq(0..given.len()) {
        SampleMatrix::Given(given)
    } else {
        SampleMatrix::Own(given.subset(&order.rows, &folder.0)?)
    };
    let mut seconds = 0.0;
    if let Distances::Measured(meter) = distances {
        let pairs = some_pairs(order.sample);
        for (&(a, b), measured) in pairs.iter().zip(meter.afresh(&pairs)?) {
            let held = matrix.row(a as usize)[b as usize];
            if !crate::measure::agree(held, measured) {
                let (a, b) = (order.catalog.card(a)?.id, order.catalog.card(b)?.id);
                let hint = if (held - measured).abs() < 0.02 * measured {
                    "; if it is only rounded, save it with six digits or more"
                } else {
                    ""
                };
                return Err(Error::invalid(format!(
                    "the matrix does not match these objects under this measure: it has {held} for {a:?} and {b:?}, which measure {measured}{hint}"
                )));
            }
        }
        seconds = meter.seconds_per_call();
    }
    announce(seconds);
    Ok((matrix, seconds))
}

/// A few pairs from all over the sample, the later node first.
fn some_pairs(len: usize) -> Vec<Pair> {
    let nodes = draw(len, 2 * CHECKED_PAIRS, &mut fastrand::Rng::with_seed(0));
    nodes.chunks_exact(2).map(|pair| (pair[0].max(pair[1]) as u32, pair[0].min(pair[1]) as u32)).collect()
}

/// The nodes of the vantage objects. When an index is built again by itself, a strategy that no
/// longer fits its objects gives way to the default.
pub(super) fn choose_vantages(
    matrix: &Matrix,
    order: &Order,
    settings: &Settings,
    is_lenient: bool,
    folder: &Folder,
    monitor: &dyn Monitor,
) -> Result<Vec<u32>> {
    let mut strategy = &settings.strategy;
    if let Strategy::Manual(ids) = strategy {
        let node = |id: &String| {
            let node = order.catalog.find(id, &Default::default())?.filter(|&node| (node as usize) < order.sample);
            node.ok_or_else(|| Error::invalid(format!("the vantage object {id:?} is not among the objects")))
        };
        match ids.iter().map(node).collect() {
            Err(_) if is_lenient => strategy = &Strategy::Sfloo,
            nodes => return nodes,
        }
    }
    if (is_lenient || matrix.is_empty()) && strategy.objects_needed(settings.p) > matrix.len() {
        strategy = &Strategy::Sfloo;
    }
    let size = if order.is_given {
        settings.sample.unwrap_or(LARGEST_SELECTION).max(strategy.objects_needed(settings.p))
    } else {
        usize::MAX
    };
    let mut nodes = draw(matrix.len(), size, &mut fastrand::Rng::with_seed(settings.seed));
    nodes.sort_unstable();
    let part = (nodes.len() < matrix.len()).then(|| matrix.subset(&nodes, &folder.0)).transpose()?;
    let judge = Judge::new(part.as_ref().unwrap_or(matrix), &settings.loss, settings.selection)?;
    Ok(strategy.choose(&judge, settings.p, settings.seed, monitor)?.into_iter().map(|row| nodes[row] as u32).collect())
}

/// Notes the measure's asymmetry and broken triangles, and refuses a false claim to be a metric.
pub(super) fn examine<M: Measure>(
    matrix: &Matrix,
    manifest: &mut Manifest,
    distances: &Distances<'_, M>,
    catalog: &Catalog,
    may_call: bool,
) -> Result<()> {
    let is_claimed = manifest.spec.metric && !manifest.spec.is_built_in();
    if manifest.spec.is_built_in() {
        manifest.profile.asymmetry = Some(0.0);
    }
    let id = |node: usize| catalog.card(node as u32).map(|card| card.id);
    if let Some([a, via, b]) = manifest.profile.test_triangles(matrix.view()).filter(|_| is_claimed) {
        let (direct, first, second) = (matrix.row(a)[b], matrix.row(a)[via], matrix.row(via)[b]);
        let (a, via, b) = (id(a)?, id(via)?, id(b)?);
        return Err(Error::NotMetric(format!(
            "{a:?}, {via:?} and {b:?} break the triangle inequality: the first and the last are {direct} apart, more than {first} + {second} by way of the second"
        )));
    }
    if let (Distances::Measured(meter), false, true) = (distances, manifest.spec.is_built_in(), may_call || is_claimed)
    {
        let reversed: Vec<_> = some_pairs(matrix.len()).into_iter().map(|(a, b)| (b, a)).collect();
        for (&(a, b), back) in reversed.iter().zip(meter.afresh(&reversed)?) {
            let there = matrix.row(a as usize)[b as usize];
            manifest.profile.asymmetry =
                Some(manifest.profile.asymmetry.unwrap_or(0.0).max(((there - back).abs() / there.max(back)).into()));
            if is_claimed && !manifest.profile.is_symmetric() {
                let (a, b) = (id(a as usize)?, id(b as usize)?);
                return Err(Error::NotMetric(format!(
                    "it is not symmetric: {a:?} to {b:?} is {back}, and the way back is {there}"
                )));
            }
        }
    }
    Ok(())
}
