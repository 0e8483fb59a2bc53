//! The ledger: all that is known of the distances between stored objects, and the way to the rest.

mod resume;
mod vouch;

pub(crate) use resume::Trust;
pub(crate) use vouch::{FIRST_CHECK_AFTER, most_check_calls};

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::committed::Committed;
use super::journal::{Journal, Journalled, Remains};
use super::meter::Meter;
use super::operands::Operands;
use super::stored_matrix::StoredMatrix;
use super::table::Table;
use crate::error::Result;
use crate::graph::{Link, Nodes};
use crate::measure::{Cost, Oracle, Pair, Spec};
use crate::monitor::{Monitor, go_on};
use crate::store::{Catalog, ObjectMap, Rows, Snapshot};
use vouch::Checks;

pub(crate) struct Ledger<'a> {
    pub meter: Meter<'a>,
    spec: &'a Spec,
    /// Whether measuring again is quicker than keeping a distance and looking it up.
    is_cheap: bool,
    /// Whether what is paid for goes into `uncommitted`.
    remembers: bool,

    committed: Option<Committed<'a>>,
    /// The nodes of the commit that no check may measure.
    removed: Cow<'a, Nodes>,
    matrix: Option<StoredMatrix<'a>>,
    journalled: Option<&'a Journalled>,
    /// What this command has paid for, was given, or has taken over from a journal.
    uncommitted: Table,

    checks: Checks,
    journal: Option<Journal>,
    remains: Option<Remains>,
    /// Whether the journal held calls of a run on other objects, whose searches this one would not repeat.
    has_other_work: bool,
    /// As the journal has it, for a run that has not measured yet.
    earlier_seconds_per_call: f64,
}

impl Drop for Ledger<'_> {
    fn drop(&mut self) {
        // Work that fails reports its own error; this only saves its last few calls.
        let _ = self.flush();
    }
}

impl<'a> Ledger<'a> {
    /// One that knows nothing yet.
    pub fn new(spec: &'a Spec, operands: &'a dyn Operands, monitor: &'a dyn Monitor) -> Result<Self> {
        // Checks need known pairs, so a user's measure has its values kept however cheap they are.
        let is_cheap = spec.stable && operands.cost().is_cheap();
        Ok(Self {
            meter: Meter::new(operands, monitor),
            spec,
            is_cheap,
            remembers: !is_cheap,
            committed: None,
            removed: Cow::default(),
            matrix: None,
            journalled: None,
            uncommitted: Table::default(),
            checks: Checks::default(),
            journal: None,
            remains: None,
            has_other_work: false,
            earlier_seconds_per_call: 0.0,
        })
    }

    /// Adds what a commit holds, whose nodes are the first of the operands.
    pub fn over(mut self, snapshot: &'a Snapshot) -> Self {
        self.committed = Some(Committed::new(snapshot)).filter(|_| !self.spec.is_matrix());
        self.removed = Cow::Borrowed(&snapshot.contents.graph.removed);
        self
    }

    /// For a change that has removed more nodes than the commit had.
    pub fn without(mut self, removed: Nodes) -> Self {
        self.removed = Cow::Owned(removed);
        self
    }

    /// Adds the matrix that the objects are the rows of, if there is no measure.
    pub fn with_matrix(
        mut self,
        catalog: &'a Catalog,
        objects: &'a ObjectMap,
        snapshot: Option<&'a Snapshot>,
    ) -> Result<Self> {
        self.matrix = self.spec.is_matrix().then(|| StoredMatrix::new(catalog, objects, snapshot)).transpose()?;
        Ok(self)
    }

    /// Remembers what is paid for even where that is cheap, until [`forget`](Self::forget).
    pub fn remembering(mut self) -> Self {
        self.remembers = true;
        self
    }

    /// Takes a distance that is never to be paid for.
    pub fn give(&self, pair: Pair, distance: f32) -> Result<()> {
        if !self.spec.is_symmetric() || self.uncommitted.get((pair.1, pair.0)).is_none() {
            self.uncommitted.insert(pair, distance);
        }
        Ok(())
    }

    pub fn spec(&self) -> &Spec {
        self.spec
    }

    /// The mean time of a call on one thread, in this run or else in the one that it goes on with.
    pub fn seconds_per_call(&self) -> Option<f64> {
        [self.meter.seconds_per_call(), self.earlier_seconds_per_call].into_iter().find(|&seconds| seconds > 0.0)
    }

    pub fn is_cheap(&self) -> bool {
        self.is_cheap
    }

    /// The matrix, if there is no measure to pay.
    pub fn matrix(&self) -> Option<&StoredMatrix<'a>> {
        self.matrix.as_ref()
    }

    pub fn uncommitted(&self) -> &Table {
        &self.uncommitted
    }

    /// The distance in this direction, if that is known.
    pub fn known(&self, pair: Pair) -> Result<Option<f32>> {
        self.known_as(pair, self.spec.is_symmetric())
    }

    fn known_as(&self, (a, b): Pair, takes_reverse: bool) -> Result<Option<f32>> {
        match self.look_up((a, b))? {
            None if takes_reverse => self.look_up((b, a)),
            found => Ok(found),
        }
    }

    fn look_up(&self, pair: Pair) -> Result<Option<f32>> {
        match (self.uncommitted.get(pair).or_else(|| self.journalled?.get(pair)), &self.committed, &self.matrix) {
            (None, Some(committed), _) => committed.get(pair),
            (None, _, Some(matrix)) => matrix.get(pair),
            (found, ..) => Ok(found),
        }
    }

    /// What the commit holds from a node and can give without a search through the others. It does not
    /// depend on any journal, so neither does an answer that starts from it.
    pub fn committed_row(&self, node: u32) -> Result<Vec<Link>> {
        match (&self.committed, &self.matrix) {
            (Some(committed), _) => committed.row(node),
            (_, Some(matrix)) => matrix.row(node),
            _ => Ok(vec![]),
        }
    }

    /// The same with what the journal holds.
    pub fn known_row(&self, node: u32) -> Result<Vec<Link>> {
        let mut row = self.committed_row(node)?;
        row.extend(self.journalled.into_iter().flat_map(|journalled| journalled.links(node)));
        row.sort_by_key(|link| link.node);
        row.dedup_by_key(|link| link.node);
        Ok(row)
    }

    /// Distances from a new node that take the place of its search: its row of a matrix, or what a
    /// run on other objects has paid for.
    pub fn inherited_row(&self, node: u32) -> Result<Vec<Link>> {
        let mut row = match &self.matrix {
            Some(matrix) => matrix.row(node)?,
            None if self.has_other_work => self.uncommitted.links(node),
            None => vec![],
        };
        row.sort_by_key(|link| link.node);
        Ok(row)
    }

    /// Every known distance, some more than once. Under a symmetric measure, each may come in one direction only.
    pub fn for_each_known(&self, mut each: impl FnMut(Pair, f32) -> Result<()>) -> Result<()> {
        self.committed.iter().try_for_each(|committed| committed.for_each(&mut each))?;
        self.matrix.iter().try_for_each(|matrix| matrix.for_each(&mut each))?;
        self.journalled.iter().try_for_each(|journalled| journalled.for_each(&mut each))?;
        self.uncommitted.for_each(each)
    }

    /// An oracle that may take a pair's reverse for it, declared symmetric or not. Its distances
    /// steer searches, and never stand in an answer.
    pub fn steering(&self, takes_reverse: bool) -> impl Oracle {
        self.view(move |pairs| self.answer(pairs, takes_reverse || self.spec.is_symmetric(), self.remembers))
    }

    /// The same for pairs that will be asked for again. It remembers even cheap ones.
    pub fn steering_ahead(&self, takes_reverse: bool) -> impl Oracle {
        self.view(move |pairs| self.answer(pairs, takes_reverse || self.spec.is_symmetric(), true))
    }

    /// An oracle for pairs that will not be asked for again.
    pub fn once(&self) -> impl Oracle {
        self.view(|pairs| self.answer(pairs, self.spec.is_symmetric(), false))
    }

    /// The same for pairs that are not among [those known](Self::for_each_known).
    pub fn unknown_once(&self) -> impl Oracle {
        self.view(|pairs| self.pay(pairs, false))
    }

    fn view(&self, distances: impl Fn(&[Pair]) -> Result<Vec<f32>> + Sync) -> impl Oracle {
        View { cost: self.cost(), distances }
    }

    fn answer(&self, pairs: &[Pair], takes_reverse: bool, remembers: bool) -> Result<Vec<f32>> {
        let found = pairs.iter().map(|&pair| self.known_as(pair, takes_reverse)).collect::<Result<Vec<_>>>()?;
        if !remembers && found.iter().all(Option::is_none) {
            return self.pay(pairs, false);
        }
        let key = |(a, b): Pair| if takes_reverse { (a.max(b), a.min(b)) } else { (a, b) };
        let (mut unknown, mut places) = (vec![], FxHashMap::default());
        for (&pair, _) in pairs.iter().zip(&found).filter(|(_, found)| found.is_none()) {
            places.entry(key(pair)).or_insert_with(|| {
                unknown.push(pair);
                unknown.len() - 1
            });
        }
        let paid = self.pay(&unknown, remembers)?;
        Ok(pairs.iter().zip(found).map(|(&pair, found)| found.unwrap_or_else(|| paid[places[&key(pair)]])).collect())
    }

    pub(super) fn pay(&self, pairs: &[Pair], remembers: bool) -> Result<Vec<f32>> {
        if let (Some(matrix), Some(&pair)) = (&self.matrix, pairs.first()) {
            return Err(matrix.gap(pair));
        }
        let distances = if self.spec.stable { self.measure(pairs)? } else { self.measure_with_checks(pairs)? };
        if remembers {
            pairs.iter().zip(&distances).for_each(|(&pair, &distance)| self.uncommitted.insert(pair, distance));
        }
        if self.cost().is_quick() { Ok(distances) } else { self.flush().map(|()| distances) }
    }

    fn measure(&self, pairs: &[Pair]) -> Result<Vec<f32>> {
        let journal = if self.is_cheap { None } else { self.journal.as_ref() };
        let keep = |pair, distance| journal.map_or(Ok(()), |journal| journal.record(pair, distance, &self.meter));
        self.meter.pay(pairs, &keep)
    }

    /// A batch is cut where a check is due, so the number of checks does not depend on the sizes of batches.
    fn measure_with_checks(&self, mut pairs: &[Pair]) -> Result<Vec<f32>> {
        let mut distances = Vec::with_capacity(pairs.len());
        while !pairs.is_empty() {
            self.find_trusted_call()?;
            let (part, rest) = pairs.split_at(self.checks.room().min(pairs.len()));
            let paid = self.measure(part)?;
            if self.checks.note(part, &paid) {
                self.check(0)?;
            }
            distances.extend(paid);
            pairs = rest;
        }
        go_on(self.meter.monitor).map(|()| distances)
    }

    fn flush(&self) -> Result<()> {
        self.journal.as_ref().map_or(Ok(()), |journal| journal.flush(&self.meter).map(drop))
    }

    /// The calls that were paid for with `node` as the first argument, and are remembered.
    pub fn paid_by(&self, node: u32) -> u64 {
        self.uncommitted.links(node).len() as u64
    }

    /// Frees what was paid for, if it is cheap or no other node's search can ask for it.
    pub fn forget(&self) {
        if self.is_cheap || !self.spec.is_symmetric() {
            self.uncommitted.clear();
        }
    }

    /// What the next commit has to add to the runs. No commit is made without this, so it ends with a check.
    pub fn to_keep(&self) -> Result<&dyn Rows> {
        self.vouch()?;
        if let Some(matrix) = &self.matrix {
            return matrix.to_transpose();
        }
        match &self.committed {
            _ if self.is_cheap => self.uncommitted.clear(),
            Some(committed) if committed.has_no_runs() => {
                committed.for_each(|pair, distance| self.give(pair, distance))?
            }
            _ => {}
        }
        Ok(&self.uncommitted)
    }

    /// Drops from the journal what has been committed, and returns the calls made.
    pub fn finish(&self) -> u64 {
        // A journal that stays behind only takes space.
        let _ = self.journal.as_ref().map(|journal| journal.close(self.remains.as_ref()));
        self.meter.calls()
    }
}

impl Oracle for Ledger<'_> {
    fn cost(&self) -> Cost {
        self.meter.cost()
    }

    fn distances(&self, pairs: &[Pair]) -> Result<Vec<f32>> {
        self.answer(pairs, self.spec.is_symmetric(), self.remembers)
    }
}

struct View<F> {
    cost: Cost,
    distances: F,
}

impl<F: Fn(&[Pair]) -> Result<Vec<f32>> + Sync> Oracle for View<F> {
    fn cost(&self) -> Cost {
        self.cost
    }

    fn distances(&self, pairs: &[Pair]) -> Result<Vec<f32>> {
        (self.distances)(pairs)
    }
}
