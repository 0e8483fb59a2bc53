//! The sample of a build: its matrix, the vantage objects that are chosen from it, and its graph.

use std::path::Path;

use rayon::prelude::*;

use super::order::Order;
use super::settings::Settings;
use crate::distances::{Difference, KnownPairs, Ledger, spread};
use crate::error::{Error, Result};
use crate::graph::{Graph, Link, NEAR, VectorShape};
use crate::matrix::Matrix;
use crate::measure::{Measured, Node};
use crate::search::Probe;
use crate::select::{Objective, Strategy, draw};
use crate::transaction::Site;

/// Vantage objects are chosen among at most this many of a matrix that the user brings.
const LARGEST_SELECTION: usize = 10_000;
/// Under a user's measure the index keeps the pairs of this many objects of such a matrix, which is 1 GiB.
const LARGEST_KEPT: usize = 16_384;
/// Pairs that are measured to check it.
const CHECKED_PAIRS: usize = 8;

/// The sample's part of the user's matrix, by node.
pub(super) fn part_of(given: &Matrix, order: &Order, folder: &Path) -> Result<Matrix> {
    let is_whole = !given.is_directed() && order.rows.iter().copied().eq(0..given.len());
    if is_whole { Ok(given.clone()) } else { given.subset(&order.rows, folder) }
}

/// Gives the ledger the user's matrix, once a few pairs have shown that it is the measure's.
pub(super) fn check_and_keep(given: &Matrix, order: &Order, ledger: &Ledger<'_>) -> Result<()> {
    // A symmetric matrix may be the mirror image of one triangle. Its pairs are those with the later row first.
    let is_held = |row: usize, column: usize| column < row || given.is_directed() && column != row;
    let row = |node: u32, len: usize| {
        let row = order.rows[node as usize];
        let cells = (0..).zip(&order.rows[..len]).filter(|&(_, &column)| is_held(row, column));
        cells.map(|(node, &column)| Measured { node, value: given.value(row, column) }).collect::<Vec<_>>()
    };
    let rows = spread(order.sample).map(|node| Ok((node, row(node, order.sample))));
    if let Some(difference) = KnownPairs::among(rows, CHECKED_PAIRS, &ledger.meter)?.first_change(&ledger.meter)? {
        let Difference { names: (a, b), known: held, measured, .. } = difference;
        let error = Error::invalid(format!(
            "the matrix does not match these objects under this measure: it has {held} for {a:?} and {b:?}, which measure {measured}"
        ));
        if (held - measured).abs() < 0.02 * measured.abs() {
            return Err(error.remedied("if it is only rounded, save it with six digits or more"));
        }
        return Err(error);
    }
    let kept = if ledger.spec().stable { 0 } else { order.sample.min(LARGEST_KEPT) };
    for node in 0..kept as u32 {
        row(node, kept).into_iter().try_for_each(|other| ledger.give((node, other.node), other.value))?;
    }
    Ok(())
}

/// The nodes of the vantage objects. When an index is built again by itself, a strategy that no
/// longer fits its objects gives way to the default.
pub(super) fn choose_vantages(
    matrix: &Matrix,
    order: &Order,
    settings: &Settings,
    is_lenient: bool,
    site: Site<'_>,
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
    let size = if !order.rows.is_empty() {
        settings.sample.unwrap_or(LARGEST_SELECTION).max(strategy.objects_needed(settings.p))
    } else {
        usize::MAX
    };
    let mut nodes = draw(matrix.len(), size, &mut fastrand::Rng::with_seed(settings.seed));
    nodes.sort_unstable();
    let part = (nodes.len() < matrix.len()).then(|| matrix.subset(&nodes, &site.folder.0)).transpose()?;
    let objective = Objective::new(part.as_ref().unwrap_or(matrix), &settings.loss, settings.selection)?;
    let rows = strategy.choose(&objective, settings.p, settings.seed, site.monitor)?;
    Ok(rows.into_iter().map(|row| nodes[row] as Node).collect())
}

fn row_as_links(matrix: &Matrix, own: usize) -> impl Iterator<Item = Link> {
    let links = (0..).zip(matrix.row(own)).map(|(node, &distance)| Link { node, distance });
    links.filter(move |link| link.node as usize != own)
}

/// The graph of the sample, in which each node links to its truly nearest.
pub(super) fn graph(matrix: &Matrix, vantages: &[u32], chosen: usize) -> Result<Graph> {
    let mut graph = Graph::new(VectorShape { chosen, columns: vantages.len() });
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
pub(super) fn probe(matrix: &Matrix, node: Node) -> Probe {
    let known = row_as_links(matrix, node as usize).map(|link| (link.node, link.distance)).collect();
    Probe { horizon: matrix.len() as u32, radius: f32::INFINITY, known, ..Probe::unsearched(node) }
}
