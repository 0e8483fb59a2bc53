//! A query whose answer is known, and whose search can be replayed at no calls.

use super::row::Row;
use crate::error::Result;
use crate::graph::{Link, Nodes};
use crate::hints::Shortlist;
use crate::measure::Cost;
use crate::search::guided::{Guided, Stop};
use crate::search::machine::{Method, Search};
use crate::search::space::Space;
use crate::search::visited::{Goal, Stage, Visited};

pub const LARGEST_K: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    /// A stored object, hidden. Its truth is that of a deep search.
    Probed,
    /// The same, with the truth of a scan.
    Scanned,
    /// A stored object that is left in sight.
    Copy,
    /// A query very close to a stored object.
    Close,
    /// A query away from the stored objects.
    Apart,
    /// A stored object, hidden, whose hint is partly or wholly another's.
    Misled,
}

impl Kind {
    pub fn is_as_stored(self) -> bool {
        matches!(self, Self::Probed | Self::Scanned)
    }
}

pub(super) struct Trial<'a> {
    pub kind: Kind,
    pub row: Row<'a>,
    pub stage: Stage,
    pub vantages: Vec<Option<u32>>,
    /// The distances of the true nearest, in order.
    pub truth: Vec<f32>,
    /// The most calls of which a replay can say anything.
    pub most_calls: usize,
    pub shortlist: Option<Shortlist>,
}

impl<'a> Trial<'a> {
    /// `own` is the object that the row was measured from. `None` if no answer is known.
    pub fn new(space: Space<'_>, kind: Kind, row: Row<'a>, own: Option<u32>, hidden: &[u32]) -> Option<Self> {
        let (horizon, mut veiled) = (row.horizon(), Nodes::default());
        let is_live = |node: u32| node < horizon && !space.graph.removed.contains(node);
        hidden.iter().filter(|&&node| is_live(node)).for_each(|&node| veiled.insert(node));
        let population = horizon as usize - space.graph.removed.count_below(horizon) - veiled.len();
        let nearest = row.nearest(LARGEST_K.min(population / 3), |node| is_live(node) && !veiled.contains(node));
        let most_calls = match &row {
            Row::Probe(probe) if probe.radius.is_finite() => 2 * probe.known.len(),
            _ => usize::MAX,
        };
        // A column that is part of the row would give the row away.
        let is_fair = |node: &u32| Some(*node) != own && !hidden.contains(node);
        (!nearest.is_empty()).then(|| Self {
            kind,
            row,
            vantages: space.vantages.iter().map(|vantage| vantage.filter(is_fair)).collect(),
            stage: Stage { horizon, veiled, population, own, quarters_cut: 1, hides_own_hint: false },
            truth: nearest.iter().map(|link| link.distance).collect(),
            most_calls,
            shortlist: None,
        })
    }

    /// The same with a hint that is this weighted sum of nodes' hints, if the model takes one.
    /// `None` if they lack it.
    pub fn hinted(self, space: Space<'_>, parts: &[(Option<u32>, f64)]) -> Option<Self> {
        if space.model.hint_use.is_none() {
            return Some(self);
        }
        let mut sum = vec![];
        for &(node, weight) in parts {
            let row = space.hints.row(node?).ok()??;
            sum.resize(row.len(), 0.0);
            sum.iter_mut().zip(row).for_each(|(sum, cell)| *sum += cell * weight as f32);
        }
        let shortlist = space.hints.shortlist(sum, self.stage.horizon, |node| self.shows(space, node)).ok()?;
        Some(Self { shortlist: Some(shortlist), ..self })
    }

    pub fn shows(&self, space: Space<'_>, node: u32) -> bool {
        !self.stage.veiled.contains(node) && !space.graph.removed.contains(node)
    }

    /// Whether it knows its distance to every node.
    pub fn is_whole(&self) -> bool {
        self.most_calls == usize::MAX
    }

    /// Replays a search. `watch` sees each node as it is asked for, with its distance, and says
    /// whether to go on.
    pub fn replay(
        &self,
        space: Space<'_>,
        goal: Goal<'_>,
        watch: impl FnMut(Option<&Guided<'_>>, &Visited<'_>, Link) -> bool,
    ) -> Result<()> {
        self.replay_by(Method::Guided(Stop::Never), space, goal, watch)
    }

    pub fn replay_by(
        &self,
        method: Method,
        space: Space<'_>,
        goal: Goal<'_>,
        mut watch: impl FnMut(Option<&Guided<'_>>, &Visited<'_>, Link) -> bool,
    ) -> Result<()> {
        let goal = Goal { stage: Some(&self.stage), shortlist: self.shortlist.as_ref(), ..goal };
        // What guided search can do is learnt whatever the price.
        let cost = if let Method::Guided(_) = method { Cost::UNKNOWN } else { space.cost };
        let mut search = Search::new(Space { vantages: &self.vantages, cost, ..space }, goal, method, 1);
        let mut distances = vec![];
        loop {
            search.advance(bytemuck::cast_slice::<f32, _>(&distances))?;
            distances.clear();
            for &node in &search.asked {
                let distance = self.row.distance(node);
                distances.push(distance);
                if !watch(search.guided(), &search.visited, Link { node, distance }) {
                    return Ok(());
                }
            }
            if distances.is_empty() {
                return Ok(());
            }
        }
    }
}
