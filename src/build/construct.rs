//! Makes a whole generation from its objects: sample, vantage objects, links and tuning.

use super::budget::{Budget, Hinting};
use super::growth::Growth;
use super::linker::Linker;
use super::order::Order;
use super::probes::{MOST_PROBES, cached, save_probes};
use super::settings::Settings;
use super::stage::Staged;
use super::{examine, hinting, sample};
use crate::distances::{Cells, Ledger, Timing, batch_overhead};
use crate::error::Result;
use crate::hints::Hints;
use crate::matrix::Matrix;
use crate::measure::{Measure, Node, Origin, Scale};
use crate::search::{Tuning, may_serve};
use crate::select::draw;
use crate::store::{Catalog, Upkeep, Vantage};
use crate::transaction::Transaction;

/// A scale for scores that so many objects have shown is kept, and with it the links.
const OBJECTS_FOR_SCALE: usize = 100;
/// The columns by which hints are rated.
const RATING_COLUMNS: usize = 10;

pub(crate) struct Construction<'a> {
    pub settings: Settings,
    /// Values that the user brought.
    pub given: Option<&'a Matrix>,
    /// The listings of the generation that is being replaced, as the change has left them.
    pub previous_catalog: &'a Catalog,
    /// The tuning to start from.
    pub tuning: Tuning,
}

impl Construction<'_> {
    /// Builds and commits. Returns the calls made.
    pub fn run<M: Measure>(&self, measure: &M, staged: Staged, mut transaction: Transaction<'_>) -> Result<u64> {
        let objects = transaction.writer.objects()?;
        let order = Order::new(staged.listings, &self.settings, transaction.site.spec, self.given, &objects)?;
        transaction.list(order.catalog.clone(), self.previous_catalog)?;
        transaction.commit(measure, |transaction, ledger| {
            staged.brought.give_to(ledger, &order.catalog)?;
            if self.settings.is_lazy() {
                self.check_only(&order, transaction, ledger)
            } else {
                self.link(&order, transaction, ledger)
            }
        })
    }

    /// A lazy build: its graph has no columns and no links.
    fn check_only(&self, order: &Order, transaction: &mut Transaction<'_>, ledger: &Ledger<'_>) -> Result<()> {
        let len = order.catalog.len();
        let budget = Budget::new(&self.settings, transaction.site.spec, len, order.sample, false, Hinting::default());
        let (matrix, _) = self.sample_matrix(order, &budget, transaction, ledger)?;
        let manifest = &mut transaction.manifest;
        examine::triangles(&matrix, manifest.scale.ceiling, ledger, &mut manifest.profile)?;
        examine::symmetry(ledger, &mut manifest.profile)?;
        manifest.cost.build_calls = Some(0.0);
        manifest.tuning = cached(&Tuning::default());
        manifest.profile.seconds_per_call = ledger.seconds_per_call().unwrap_or(manifest.profile.seconds_per_call);
        transaction.read_hints()?;
        transaction.add_unlinked()?;
        transaction.contents.fold()
    }

    fn link(&self, order: &Order, transaction: &mut Transaction<'_>, ledger: &Ledger<'_>) -> Result<()> {
        let site = transaction.site;
        let spec = site.spec;
        let len = order.catalog.len();
        let budget_with = |hinting| Budget::new(&self.settings, spec, len, order.sample, order.is_sample_free, hinting);
        let first_budget = budget_with(Hinting::default());
        let (matrix, timing) = self.sample_matrix(order, &first_budget, transaction, ledger)?;
        let is_lenient = transaction.previous.is_some();
        let mut vantages = sample::choose_vantages(&matrix, order, &self.settings, is_lenient, site)?;
        let chosen = vantages.len();
        // The rest of the sample, from which the reference objects and the first probes are taken.
        let others = draw(matrix.len(), matrix.len(), &mut fastrand::Rng::with_seed(!self.settings.seed));
        let mut others: Vec<_> = others.into_iter().map(|node| node as Node).collect();
        others.retain(|node| !vantages.contains(node));

        let profile = &mut transaction.manifest.profile;
        examine::triangles(&matrix, transaction.manifest.scale.ceiling, ledger, profile)?;
        let tests_symmetry = first_budget.has_slack || spec.is_symmetric();
        let is_examined = !tests_symmetry || examine::symmetry(ledger, profile)?;

        let mut quality = None;
        transaction.contents.hints = Hints::new(transaction.manifest.hints);
        if order.unhinted < len {
            // Every budget pays for these columns: the first reference objects, or else vantage objects.
            let is_two_way = transaction.manifest.profile.is_two_way(spec);
            let references = others.iter().take(budget_with(Hinting::AT_BEST).references).map(|&node| (node, true));
            let columns = references.chain(vantages.iter().map(|&node| (node, is_two_way))).take(RATING_COLUMNS);
            let oracle = ledger.steering(transaction.manifest.scale, is_two_way).remembering();
            quality = hinting::read_and_rate(transaction, &columns.collect::<Vec<_>>(), &matrix, &oracle)?;
        }
        let budget = budget_with(Hinting { quality: quality.unwrap_or(0.0), unhinted: order.unhinted });
        if budget.most_calls < first_budget.most_calls {
            announce(transaction, &timing, &budget);
        }
        vantages.extend(others.drain(..budget.references.min(others.len())));

        transaction.contents.graph = sample::graph(&matrix, &vantages, chosen)?;
        let usable = vantages.iter().copied().map(Some).collect();
        let mut linker = Linker::new(transaction, ledger, usable, self.tuning.clone());
        linker.probes = others.into_iter().take(MOST_PROBES).map(|node| sample::probe(&matrix, node)).collect();
        drop(matrix);
        let uses_hints = order.unhinted < len && may_serve(quality);
        let models = [order.unhinted > 0 || !uses_hints, uses_hints];
        Growth { budget: &budget, models, seed: self.settings.seed, monitor: site.monitor }.run(&mut linker)?;
        let Linker { tuning, probes, spent, .. } = linker;

        let manifest = &mut transaction.manifest;
        if !is_examined && order.sample < len {
            examine::symmetry(ledger, &mut manifest.profile)?;
        }
        manifest.cost.build_calls = Some((budget.for_sample + spent) as f32 / len.max(1) as f32);
        manifest.vantages = vantages.into_iter().map(|node| Vantage { node, retired: false }).collect();
        manifest.chosen = chosen;
        manifest.probes.clear();
        manifest.tuning = cached(&tuning);
        manifest.upkeep = Upkeep { chosen_at: len, trained_at: len, ..Upkeep::default() };
        manifest.profile.seconds_per_call = ledger.seconds_per_call().unwrap_or(manifest.profile.seconds_per_call);
        save_probes(&probes, transaction)
    }

    /// The sample's distances, by node. Before the long work starts, the measure is tried and its cost told.
    fn sample_matrix(
        &self,
        order: &Order,
        budget: &Budget,
        transaction: &mut Transaction<'_>,
        ledger: &Ledger<'_>,
    ) -> Result<(Matrix, Timing)> {
        let folder = &transaction.site.folder.0;
        let given = self.given.map(|given| sample::part_of(given, order, folder)).transpose()?;
        if let Some(given) = self.given
            && budget.most_calls > 0
        {
            sample::check_and_keep(given, order, ledger)?;
        }
        let mut timing = Timing::of(ledger, if order.is_sample_free { 0 } else { order.sample })?;
        if timing.seconds_per_call == 0.0 {
            timing.seconds_per_call = transaction.manifest.profile.seconds_per_call;
        }
        if budget.most_calls > 0 {
            ledger.learn_noise()?;
        }
        let previous_objects = transaction.previous.map_or(0, |previous| previous.contents.graph.len());
        let had_columns = transaction.previous.is_some_and(|previous| !previous.manifest.vantages.is_empty());
        let keeps_scale = previous_objects >= OBJECTS_FOR_SCALE && had_columns;
        let tests_direction = if ledger.spec().similarity { !keeps_scale } else { previous_objects < 2 };
        let own_scores = if tests_direction { examine::direction(ledger, order.sample)? } else { vec![] };
        announce(transaction, &timing, budget);

        let manifest = &mut transaction.manifest;
        let matrix = match given {
            Some(matrix) => matrix,
            None => {
                manifest.cost.batch_overhead = batch_overhead(ledger, order.sample)?.or(manifest.cost.batch_overhead);
                let cells = Cells { len: order.sample, values: ledger.spec().values(), diagonal: &[], mirrors: true };
                let oracle = ledger.steering(Scale::PLAIN, true);
                Matrix::measured(&oracle, cells, folder, ledger.meter.monitor)?
            }
        };
        if budget.most_calls > 0 {
            // The first pairs may all have been gaps or copies.
            ledger.learn_noise()?;
        }
        if matrix.is_similarity() && !keeps_scale {
            manifest.scale.origin =
                if self.given.is_some() { matrix.origin() } else { Origin::of_scores(matrix.view(), &own_scores) };
        }
        manifest.scale = matrix.scale_from(manifest.scale.origin);
        Ok((matrix.on_scale(manifest.scale, folder)?, timing))
    }
}

fn announce(transaction: &Transaction<'_>, timing: &Timing, budget: &Budget) {
    let calls = budget.most_calls + transaction.check.calls;
    transaction.site.monitor.planned(&timing.plan(transaction.contents.catalog.len(), calls));
}
