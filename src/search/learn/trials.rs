//! Makes trials of many kinds from the probes and the scans.

use std::ops::Range;
use std::sync::Arc;

use fastrand::Rng;
use rayon::prelude::*;

use super::probe::Probe;
use super::row::{Blend, Row};
use super::trial::{Kind, Trial};
use crate::error::Result;
use crate::search::guided::model::Model;
use crate::search::space::Space;

/// What an index this many times smaller showed says little about the present one.
const MOST_GROWTH: usize = 4;
/// With fewer scans than this, the chosen vantage objects stand in for them.
const FEWEST_SCANS: usize = 16;
const MOST_WHOLE_PROBES: usize = 100;
const MOST_CHOSEN: usize = 32;

/// The same numbers for the same place, whichever thread comes to it.
pub(super) fn rng_at(seed: u64, place: usize) -> Rng {
    Rng::with_seed(crate::format::hash(bytemuck::bytes_of(&[seed, place as u64])))
}

/// An object that has been measured against every node. Unlike a probe's, its neighbours do not
/// come from the search that they are to judge.
#[derive(Clone)]
struct Scan {
    node: Option<u32>,
    /// By node, as far as the index went at the time.
    distances: Arc<[f32]>,
}

#[derive(Clone)]
pub(super) struct Sources<'a> {
    pub space: Space<'a>,
    probes: Vec<&'a Probe>,
    /// The scans, then the probes that have met every node, then the chosen vantage objects.
    scans: Vec<Scan>,
    first_probe: usize,
    first_column: usize,
}

/// Makes the trial with this number, of one kind.
type Maker<'a> = for<'s> fn(&'s Sources<'a>, usize, &mut Rng) -> Option<Trial<'s>>;

impl<'a> Sources<'a> {
    pub fn new(space: Space<'a>, probes: &'a [Probe]) -> Result<Self> {
        // A trial that cannot be made is left out, which must not hide damage.
        space.hints.check_all()?;
        let (graph, chosen) = (space.graph, space.chosen().len());
        let is_current = |probe: &&Probe| probe.is_searched() && probe.horizon as usize * MOST_GROWTH >= graph.len();
        let probes: Vec<_> = probes.iter().filter(is_current).collect();
        let mut scans = columns(space, chosen..space.vantages.len())?;
        let first_probe = scans.len();
        for probe in probes.iter().filter(|probe| probe.radius == f32::INFINITY).take(MOST_WHOLE_PROBES) {
            let distances = (0..probe.horizon).map(|node| Row::Probe(probe).distance(node)).collect();
            scans.push(Scan { node: probe.node, distances });
        }
        let first_column = scans.len();
        scans.extend(columns(space, 0..chosen.min(MOST_CHOSEN))?);
        Ok(Self { space, probes, first_probe, first_column, scans })
    }

    /// The same for another model, which says whether trials have hints and whether blends are of squares.
    pub fn under<'m>(&self, model: &'m Model) -> Sources<'m>
    where
        'a: 'm,
    {
        Sources { space: self.space.under(model), ..self.clone() }
    }

    pub fn hint_quality(&self) -> Result<Option<f32>> {
        let scans: Vec<_> = self.scans.iter().filter_map(|scan| Some((scan.node?, &scan.distances[..]))).collect();
        Ok(self
            .space
            .hints
            .rating(&scans, |node| !self.space.graph.removed.contains(node))?
            .map(|rating| rating.quality))
    }

    /// A trial with the hint of the object that it was measured from.
    fn trial<'s>(&self, kind: Kind, row: Row<'s>, own: Option<u32>, hidden: &[u32]) -> Option<Trial<'s>> {
        Trial::new(self.space, kind, row, own, hidden)?.hinted(self.space, &[(own, 1.0)])
    }

    /// Stored objects, each hidden from its own search.
    pub fn as_stored(&self) -> Vec<Trial<'_>> {
        let columns = self.scans[self.first_column..].iter().filter(|_| self.first_probe < FEWEST_SCANS);
        let scans = self.scans[..self.first_probe].iter().chain(columns);
        let probed = self.probes.iter().map(|probe| (Kind::Probed, Row::Probe(probe), probe.node));
        let all: Vec<_> =
            probed.chain(scans.map(|scan| (Kind::Scanned, Row::Scan(&scan.distances), scan.node))).collect();
        all.into_par_iter().filter_map(|(kind, row, own)| self.trial(kind, row, own, own.as_slice())).collect()
    }

    /// Queries that are unlike the stored objects, in each way that can be made up.
    pub fn unlike(&self, seed: u64) -> Vec<Trial<'_>> {
        if self.scans.len() < 2 {
            return vec![];
        }
        let makers = [Self::copy, Self::near_copy, Self::stranger, Self::between, Self::anywhere, Self::misled];
        let misled = if self.space.model.hint_use.is_some() { 48 } else { 0 };
        let counts = makers.into_iter().zip([160, 64, 48, 64, 64, misled]);
        let all: Vec<_> = counts.flat_map(|(make, count)| (0..count).map(move |number| (make, number))).collect();
        let trial = |(place, (make, number)): (usize, (Maker<'a>, usize))| make(self, number, &mut rng_at(seed, place));
        all.into_par_iter().enumerate().filter_map(trial).collect()
    }

    fn scan(&self, number: usize) -> &Scan {
        &self.scans[number % self.scans.len()]
    }

    /// Some have no links left, as an object has whose insert found none of its relatives. Others have no hint.
    fn copy(&self, number: usize, rng: &mut Rng) -> Option<Trial<'_>> {
        let is_live = |probe: &&&Probe| probe.node.is_some_and(|node| !self.space.graph.removed.contains(node));
        let probe = self.probes.iter().rev().filter(is_live).nth(number)?;
        let mut trial = self.trial(Kind::Copy, Row::Probe(probe), probe.node, &[])?;
        trial.stage.quarters_cut = rng.u32(1..=4);
        trial.stage.hides_own_hint = trial.stage.quarters_cut == 1;
        Some(trial)
    }

    fn near_copy(&self, number: usize, rng: &mut Rng) -> Option<Trial<'_>> {
        let (share, left) = (0.01 * 10f64.powf(rng.f64()), 0.01f64.powf(rng.f64()));
        self.towards_others(Kind::Close, number, (1, share), left - 1.0, rng)
    }

    /// An object without its 10 to 1,000 nearest: its answer lies in other groups.
    fn stranger(&self, number: usize, rng: &mut Rng) -> Option<Trial<'_>> {
        let (own, graph) = (self.scan(number), self.space.graph);
        let most = (graph.live_len() / 8).clamp(2, 1000) as f32;
        let count = (most * (10.0 / most).min(1.0).powf(rng.f32())) as usize;
        let row = Row::Scan(&own.distances);
        let nearest = row.nearest(count, |node| !graph.removed.contains(node));
        let hidden: Vec<_> = nearest.iter().map(|link| link.node).chain(own.node).collect();
        self.trial(Kind::Apart, row, own.node, &hidden)
    }

    fn misled(&self, number: usize, rng: &mut Rng) -> Option<Trial<'_>> {
        let (own, other) = (self.scan(number), rng.u32(..self.space.graph.len() as u32));
        let share = (0.2 + rng.f64()).min(1.0);
        let trial = Trial::new(self.space, Kind::Misled, Row::Scan(&own.distances), own.node, own.node.as_slice())?;
        trial.hinted(self.space, &[(own.node, 1.0 - share), (Some(other), share)])
    }

    /// A query between two or four objects, and at times far from all of them.
    fn between(&self, number: usize, rng: &mut Rng) -> Option<Trial<'_>> {
        let others = if rng.u8(..3) == 0 { 3 } else { 1 };
        let share = 0.1 + rng.f64() * (0.9 - 1.0 / (others + 1) as f64);
        let raised = if rng.u8(..4) == 0 { 3.0 * rng.f64() } else { 0.0 };
        self.towards_others(Kind::Apart, number, (others, share), raised, rng)
    }

    /// Gives `others` scans a `share` of the weight, and adds `raised` times the least sum.
    fn towards_others(
        &self,
        kind: Kind,
        number: usize,
        (others, share): (usize, f64),
        raised: f64,
        rng: &mut Rng,
    ) -> Option<Trial<'_>> {
        let own = self.scan(number);
        let others: Vec<_> = (0..others).map(|_| self.scan(number + rng.usize(1..self.scans.len()))).collect();
        let parts = others.iter().map(|&other| (other, share / others.len() as f64));
        let (mut blend, hint) = self.blend(parts.chain([(own, 1.0 - share)]));
        blend.offset = blend.range()?.0 * raised;
        let hidden: Vec<_> =
            others.iter().filter_map(|other| other.node).chain(own.node.filter(|_| rng.bool())).collect();
        Trial::new(self.space, kind, Row::Blend(blend), own.node, &hidden)?.hinted(self.space, &hint)
    }

    /// A query in a random direction, by weights of both signs, with no object close to it.
    fn anywhere(&self, _: usize, rng: &mut Rng) -> Option<Trial<'_>> {
        let (pool, count) = if self.first_column < FEWEST_SCANS {
            (&self.scans[..], 4)
        } else {
            (&self.scans[..self.first_column], 12)
        };
        let scans = rng.choose_multiple(pool, count);
        let reach = (0.3 + 1.2 * rng.f64()) * (12.0 / scans.len() as f64).sqrt();
        let weights: Vec<_> = scans.iter().map(|_| rng.f64() * reach).collect();
        let shift = (1.0 - weights.iter().sum::<f64>()) / scans.len() as f64;
        let (mut blend, hint) = self.blend(scans.iter().zip(weights).map(|(&scan, weight)| (scan, weight + shift)));
        let (least, mean) = blend.range()?;
        blend.offset = (mean - least) * 0.2 * 15f64.powf(rng.f64()) - least;
        let hidden: Vec<_> = scans.iter().filter_map(|scan| scan.node).collect();
        Trial::new(self.space, Kind::Apart, Row::Blend(blend), None, &hidden)?.hinted(self.space, &hint)
    }

    /// A weighted sum of scans, and the same sum of their nodes.
    fn blend<'s>(&self, scans: impl Iterator<Item = (&'s Scan, f64)>) -> (Blend<'s>, Vec<(Option<u32>, f64)>) {
        let (parts, nodes) = scans.map(|(scan, weight)| ((&scan.distances[..], weight), (scan.node, weight))).unzip();
        (Blend { parts, offset: 0.0, squares: self.space.model.estimator.squares }, nodes)
    }
}

/// Those of these columns of the vectors that are in use.
fn columns(space: Space<'_>, numbers: Range<usize>) -> Result<Vec<Scan>> {
    let numbers: Vec<_> = numbers.filter(|&number| space.vantages[number].is_some()).collect();
    let mut columns = vec![vec![0.0; space.graph.len()]; numbers.len()];
    for node in 0..space.graph.len() {
        let vector = space.graph.point(node as u32)?.vector;
        columns.iter_mut().zip(&numbers).for_each(|(column, &number)| column[node] = vector[number]);
    }
    let scan = |(number, column): (usize, Vec<f32>)| Scan { node: space.vantages[number], distances: column.into() };
    Ok(numbers.into_iter().zip(columns).map(scan).collect())
}
