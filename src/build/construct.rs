//! Makes a whole generation from its objects: sample, vantage objects, links and tuning.

use super::budget::{Budget, Hinting};
use super::carry::{Renumbering, give_exported};
use super::growth::Growth;
use super::linker::Linker;
use super::order::{Order, work_of};
use super::probes::{MOST_PROBES, cached, save_probes};
use super::sample::SampleMatrix;
use super::settings::Settings;
use super::stage::Staged;
use super::{examine, hinting, sample};
use crate::distances::{Cells, Journalled, Ledger, Numbered, Timing, Trust, batch_overhead, mean_cost};
use crate::error::Result;
use crate::hints::Hints;
use crate::matrix::Matrix;
use crate::measure::{Measure, Scale};
use crate::monitor::Monitor;
use crate::search::{Tuning, may_serve};
use crate::select::{Strategy, draw};
use crate::store::{Catalog, Contents, Folder, Manifest, ObjectMap, Snapshot, Upkeep, Vantage, Writer};

/// A scale for scores that so many objects have shown is kept, and with it the links.
const OBJECTS_FOR_SCALE: usize = 100;
/// The columns by which hints are rated.
const RATING_COLUMNS: usize = 10;

pub(crate) struct Construction<'a, M> {
    pub measure: &'a M,
    pub folder: &'a Folder,
    /// Its spec says what to build with; the rest is filled in.
    pub manifest: Manifest,
    pub settings: Settings,
    /// The vantage objects of the index that the objects were exported from.
    pub fixed_vantages: Option<Vec<String>>,
    /// Distances that the user brought.
    pub given: Option<&'a Matrix>,
    pub previous: Option<Previous<'a>>,
    pub monitor: &'a dyn Monitor,
}

/// The generation that is being replaced, whose distances are not paid for again.
#[derive(Clone, Copy)]
pub(crate) struct Previous<'a> {
    pub snapshot: &'a Snapshot,
    /// Its catalog as the change has left it.
    pub catalog: &'a Catalog,
    /// The calls of its journal, where the change has renamed objects that the journal knows by their old names.
    pub journalled: &'a Journalled,
    pub tuning: &'a Tuning,
    /// What checking the measure against it has shown, and has taken.
    pub trust: Trust,
    pub calls: u64,
}

impl<'a, M: Measure> Construction<'a, M> {
    /// Builds and commits. Returns the calls made.
    pub fn run(mut self, staged: Staged, mut writer: Writer<'_>) -> Result<u64> {
        let (spec, objects, monitor) = (self.manifest.spec.clone(), writer.objects()?, self.monitor);
        if let Some(ids) = self.fixed_vantages.take() {
            // The manifest keeps the strategy, for the next time that they are chosen.
            (self.settings.p, self.settings.strategy) = (ids.len(), Strategy::Manual(ids));
        }
        let order = Order::new(staged.listings, &self.settings, &spec, self.given, &objects)?;
        let catalog = &order.catalog;
        let budget = self.budget(&order, Hinting::default());
        let cost = mean_cost(self.measure, catalog, &objects);
        let operands = Numbered { measure: self.measure, spec: &spec, cost, catalog, objects: &objects, queries: &[] };
        let mut ledger = Ledger::new(&spec, &operands, monitor)?.with_matrix(catalog, &objects, None)?;
        let renumbering =
            self.previous.map(|previous| Renumbering::new(previous.snapshot, previous.catalog, catalog)).transpose()?;
        match self.previous {
            Some(previous) => ledger.resume(self.folder.index_journal(), work_of(catalog, 0)?, previous.trust)?,
            None => ledger.resume(self.folder.build_journal(), work_of(catalog, 0)?, Trust::Nothing)?,
        }
        if let Some((renumbering, previous)) = renumbering.as_ref().zip(self.previous)
            && !spec.is_matrix()
        {
            renumbering.give_distances(previous.journalled, &ledger)?;
        }
        give_exported(&ledger, catalog, staged.exported)?;

        let (matrix, timing) = self.sample_matrix(&order, &budget, &ledger)?;
        let is_lenient = self.previous.is_some();
        let mut vantages = sample::choose_vantages(&matrix, &order, &self.settings, is_lenient, self.folder, monitor)?;
        let chosen = vantages.len();
        let mut others = draw(matrix.len(), matrix.len(), &mut fastrand::Rng::with_seed(!self.settings.seed));
        others.retain(|&node| !vantages.contains(&(node as u32)));
        let tests_symmetry = budget.has_slack || spec.is_symmetric();
        examine::triangles(&matrix, &ledger, &mut self.manifest.profile)?;
        let is_examined = !tests_symmetry || examine::symmetry(&ledger, &mut self.manifest.profile)?;

        self.manifest.hints = staged.hints;
        staged.reading.iter().for_each(|reading| self.manifest.reading = reading.to_string());
        let (hints, quality) = self.rate_hints(&order, &objects, (&vantages, &others), &matrix, &ledger)?;
        let hinting = Hinting { quality: quality.unwrap_or(0.0), unhinted: order.unhinted };
        let (most_calls, budget) = (budget.most_calls, self.budget(&order, hinting));
        if budget.most_calls < most_calls {
            self.announce(&timing, &order, &budget);
        }
        vantages.extend(others.drain(..budget.scans.min(others.len())).map(|node| node as u32));

        let (graph, usable) =
            (sample::graph(&matrix, &vantages, chosen)?, vantages.iter().copied().map(Some).collect());
        let tuning = self.previous.map_or_else(Tuning::default, |previous| previous.tuning.clone());
        let mut linker = Linker::new((graph, &hints, catalog), usable, tuning, &self.manifest, &ledger);
        linker.probes = others.into_iter().take(MOST_PROBES).map(|node| sample::probe(&matrix, node)).collect();
        drop(matrix);
        let uses_hints = order.unhinted < catalog.len() && may_serve(quality);
        let models = [order.unhinted > 0 || !uses_hints, uses_hints];
        let keeps_scale = self.previous.is_some_and(|previous| previous.snapshot.manifest.scale == self.manifest.scale);
        let growth = Growth { budget: &budget, models, spec: &spec, seed: self.settings.seed, monitor };
        growth.run(&mut linker, renumbering.as_ref().filter(|_| keeps_scale))?;
        if !is_examined && order.sample < catalog.len() {
            examine::symmetry(&ledger, &mut self.manifest.profile)?;
        }

        let Linker { graph, tuning, probes, spent, .. } = linker;
        let manifest = &mut self.manifest;
        manifest.hints = hints.form;
        manifest.cost.build_calls = Some((budget.for_sample + spent) as f32 / graph.len().max(1) as f32);
        manifest.vantages = vantages.into_iter().map(|node| Vantage { node, retired: false }).collect();
        (manifest.chosen, manifest.probes) = (chosen, vec![]);
        save_probes(&probes, manifest, &mut writer)?;
        manifest.tuning = cached(&tuning);
        manifest.next_serial = staged.next_serial;
        manifest.upkeep = Upkeep { chosen_at: graph.len(), trained_at: graph.len(), ..Upkeep::default() };
        manifest.profile.seconds_per_call = ledger.seconds_per_call().unwrap_or(manifest.profile.seconds_per_call);
        let contents = Contents { graph, catalog: catalog.clone(), hints };
        writer.commit_generation(self.manifest, &contents, ledger.to_keep()?)?;
        Ok(ledger.finish() + self.previous.map_or(0, |previous| previous.calls))
    }

    fn budget(&self, order: &Order, hinting: Hinting) -> Budget {
        let (spec, objects) = (&self.manifest.spec, order.catalog.len());
        Budget::new(&self.settings, spec, objects, order.sample, order.is_given || spec.is_matrix(), hinting)
    }

    fn announce(&self, timing: &Timing, order: &Order, budget: &Budget) {
        let calls = budget.most_calls + self.previous.map_or(0, |previous| previous.calls);
        self.monitor.planned(&timing.or(self.manifest.profile.seconds_per_call).plan(order.catalog.len(), calls));
    }

    /// The sample's distances, by node. Before the long work starts, the measure is tried and its cost told.
    fn sample_matrix(
        &mut self,
        order: &Order,
        budget: &Budget,
        ledger: &Ledger<'_>,
    ) -> Result<(SampleMatrix<'a>, Timing)> {
        let given = self.given.map(|given| sample::given(order, given, ledger, self.folder)).transpose()?;
        let timing = Timing::of(ledger, if given.is_some() { 0 } else { order.sample })?;
        let (values, earlier) = (ledger.spec().values(), self.previous.map(|previous| previous.snapshot));
        let has_objects = |count| earlier.is_some_and(|snapshot| snapshot.contents.graph.len() >= count);
        let keeps_scale = has_objects(OBJECTS_FOR_SCALE);
        let is_tried = if ledger.spec().similarity { !keeps_scale } else { !has_objects(2) };
        let own_scores = if is_tried { examine::direction(ledger, order.sample)? } else { vec![] };
        self.announce(&timing, order, budget);
        if given.is_none() {
            self.manifest.cost.batch_overhead =
                batch_overhead(ledger, order.sample)?.or(self.manifest.cost.batch_overhead);
        }
        let cells = Cells { len: order.sample, values, own: None, mirrors: true };
        let measured = || Matrix::measured(&ledger.steering(true), cells, &self.folder.0, self.monitor);
        let matrix = given.map_or_else(|| measured().map(SampleMatrix::Own), Ok)?;
        if !matrix.is_similarity() {
            return Ok((matrix, timing));
        } else if !keeps_scale {
            self.manifest.scale =
                if self.given.is_some() { matrix.scale() } else { Scale::of_scores(matrix.view(), &own_scores) };
        }
        Ok((SampleMatrix::Own(matrix.on_scale(self.manifest.scale, &self.folder.0)?), timing))
    }

    /// Rates the hints by columns that every budget pays for: the first scans, or else chosen vantage objects.
    fn rate_hints(
        &self,
        order: &Order,
        objects: &ObjectMap,
        (chosen, others): (&[u32], &[usize]),
        sample: &Matrix,
        ledger: &Ledger<'_>,
    ) -> Result<(Hints, Option<f32>)> {
        if order.unhinted == order.catalog.len() {
            return Ok((Hints::new(self.manifest.hints), None));
        }
        let is_two_way = self.manifest.profile.is_two_way(ledger.spec());
        let scans = others.iter().take(self.budget(order, Hinting::AT_BEST).scans).map(|&node| (node as u32, true));
        let columns =
            scans.chain(chosen.iter().map(|&node| (node, is_two_way))).take(RATING_COLUMNS).collect::<Vec<_>>();
        let oracle = self.manifest.scale.steering(ledger.steering_ahead(is_two_way));
        let stored = (&order.catalog, objects);
        let (hints, quality) = hinting::rated(self.manifest.hints, stored, &columns, sample, &oracle, self.monitor)?;
        let verdict = hinting::verdict(quality);
        if may_serve(quality) {
            self.monitor.notice(&verdict)
        } else {
            self.monitor.warning(&verdict)
        }
        Ok((hints, quality))
    }
}
