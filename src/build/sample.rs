//! The sample of a build: its matrix, the vantage objects that are chosen from it, and its graph.

use rayon::prelude::*;

use super::order::Order;
use super::settings::Settings;
use crate::distances::{Ledger, Reference, spread};
use crate::error::{Error, Result};
use crate::graph::{Graph, Link, NEAR, Shape};
use crate::matrix::Matrix;
use crate::monitor::Monitor;
use crate::search::Probe;
use crate::select::{Objective, Strategy, draw};
use crate::store::Folder;

/// Vantage objects are chosen among at most this many of a matrix that the user brings.
const LARGEST_SELECTION: usize = 10_000;
/// Under a user's measure the index keeps the pairs of this many objects of such a matrix, which is 1 GiB.
const LARGEST_KEPT: usize = 16_384;
/// Pairs that are measured to check it.
const CHECKED_PAIRS: usize = 8;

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

/// The sample's part of the user's matrix, by node, once a few pairs have shown that it is the measure's.
pub(super) fn given<'a>(
    order: &Order,
    given: &'a Matrix,
    ledger: &Ledger<'_>,
    folder: &Folder,
) -> Result<SampleMatrix<'a>> {
    let matrix = if !given.is_directed() && order.rows.iter().copied().eq(0..given.len()) {
        SampleMatrix::Given(given)
    } else {
        SampleMatrix::Own(given.subset(&order.rows, &folder.0)?)
    };
    if ledger.matrix().is_some() {
        return Ok(matrix);
    }
    // A symmetric matrix may be the mirror image of one triangle. Its pairs are those with the later row first.
    let is_held = |row: usize, column: usize| column < row || given.is_directed() && column != row;
    let row = |node: u32, len: usize| {
        let row = order.rows[node as usize];
        let cells = (0..).zip(&order.rows[..len]).filter(|&(_, &column)| is_held(row, column));
        cells.map(|(node, &column)| Link { node, distance: given.value(row, column) }).collect::<Vec<_>>()
    };
    let rows = spread(matrix.len()).map(|node| Ok((node, row(node, matrix.len()))));
    if let Some(difference) = Reference::among(rows, CHECKED_PAIRS, &ledger.meter)?.first_change(&ledger.meter)? {
        let ((a, b), held, measured) = (difference.names, difference.known, difference.measured);
        let error = Error::invalid(format!(
            "the matrix does not match these objects under this measure: it has {held} for {a:?} and {b:?}, which measure {measured}"
        ));
        let is_near = (held - measured).abs() < 0.02 * measured.abs();
        return Err(if is_near {
            error.remedied("if it is only rounded, save it with six digits or more")
        } else {
            error
        });
    }
    let kept = if ledger.spec().stable { 0 } else { matrix.len().min(LARGEST_KEPT) };
    for node in 0..kept as u32 {
        row(node, kept).into_iter().try_for_each(|link| ledger.give((node, link.node), link.distance))?;
    }
    Ok(matrix)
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
    let objective = Objective::new(part.as_ref().unwrap_or(matrix), &settings.loss, settings.selection)?;
    Ok(strategy
        .choose(&objective, settings.p, settings.seed, monitor)?
        .into_iter()
        .map(|row| nodes[row] as u32)
        .collect())
}

fn row_as_links(matrix: &Matrix, node: usize) -> impl Iterator<Item = Link> {
    matrix
        .row(node)
        .iter()
        .zip(0..)
        .filter(move |&(_, other)| other as usize != node)
        .map(|(&distance, node)| Link { node, distance })
}

/// The graph of the sample, in which each node links to its truly nearest.
pub(super) fn graph(matrix: &Matrix, vantages: &[u32], chosen: usize) -> Result<Graph> {
    let mut graph = Graph::new(Shape { chosen, columns: vantages.len() });
    for node in 0..matrix.len() {
        graph.push(&vantages.iter().map(|&vantage| matrix.row(node)[vantage as usize]).collect::<Vec<_>>(), &[])?;
    }
    let nearest = |node| {
        let mut links: Vec<_> = row_as_links(matrix, node).collect();
        if links.len() > NEAR {
            links.select_nth_unstable_by_key(NEAR, Link::key);
        }
        links[..links.len().min(NEAR)].to_vec()
    };
    for (node, edges) in (0..).zip((0..matrix.len()).into_par_iter().map(nearest).collect::<Vec<_>>()) {
        graph.connect(node, &edges)?;
    }
    graph.fold().map(|()| graph)
}

/// The first probes cost nothing: their rows are in the sample's matrix.
pub(super) fn probe(matrix: &Matrix, node: usize) -> Probe {
    let known = row_as_links(matrix, node).map(|link| (link.node, link.distance)).collect();
    Probe { horizon: matrix.len() as u32, radius: f32::INFINITY, known, ..Probe::unsearched(node as u32) }
}
