//! Makes a whole generation from its objects: sample, vantage objects, links and tuning.

use rayon::prelude::*;

use super::budget::{Budget, Hinting};
use super::carry::{Renumbering, give_exported};
use super::forecast::Forecast;
use super::linker::{Depth, Linker};
use super::order::{Order, work_of};
use super::probes::{MOST_PROBES, cached, save_probes};
use super::sample::SampleMatrix;
use super::settings::Settings;
use super::stage::Staged;
use super::{examine, hinting, sample};
use crate::distances::{Ledger, Numbered, Timing, Trust, batch_overhead};
use crate::error::Result;
use crate::graph::{Graph, Link, NEAR, Shape};
use crate::hints::Hints;
use crate::matrix::Matrix;
use crate::measure::{Measure, Scale};
use crate::monitor::Monitor;
use crate::search::{DEEP, FEWEST_PROBES, Probe, Tuning, may_serve};
use crate::select::{Strategy, draw};
use crate::store::{Catalog, Contents, Folder, Manifest, ObjectMap, Snapshot, Upkeep, Vantage, Writer};

/// The model is trained again each time that the graph has grown by this factor.
const TRAINING_GROWTH: usize = 8;
/// A scale for scores that so many objects have shown is kept, and with it the links.
const OBJECTS_FOR_SCALE: usize = 100;
/// The columns by which hints are rated.
const RATING_COLUMNS: usize = 10;
/// The forecast is made when one in so many objects is linked, and not for fewer objects than this.
const FORECAST_SHARE: usize = 5;
const FEWEST_FOR_FORECAST: usize = 100;
/// It is given again at the end if it was off by this factor.
const FORECAST_ERROR: f64 = 1.5;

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
        let operands = Numbered { measure: self.measure, spec: &spec, catalog, objects: &objects, queries: &[] };
        let mut ledger = Ledger::new(&spec, &operands, monitor)?.with_matrix(catalog, &objects, None)?;
        let renumbering =
            self.previous.map(|previous| Renumbering::new(previous.snapshot, previous.catalog, catalog)).transpose()?;
        match self.previous {
            Some(previous) => ledger.resume(self.folder.index_journal(), work_of(catalog, 0)?, previous.trust)?,
            None => ledger.resume(self.folder.build_journal(), work_of(catalog, 0)?, Trust::Nothing)?,
        }
        renumbering.iter().filter(|_| !spec.is_matrix()).try_for_each(|old| old.give_distances(&ledger))?;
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
        let (hints, quality) = self.rate_hints(&order, &objects, (&vantages, &others), &matrix, &ledger)?;
        let hinting = Hinting { quality: quality.unwrap_or(0.0), unhinted: order.unhinted };
        let (most_calls, budget) = (budget.most_calls, self.budget(&order, hinting));
        if budget.most_calls < most_calls {
            self.announce(&timing, &order, &budget);
        }
        vantages.extend(others.drain(..budget.scans.min(others.len())).map(|node| node as u32));

        let (graph, usable) = (link_sample(&matrix, &vantages, chosen)?, vantages.iter().copied().map(Some).collect());
        let tuning = self.previous.map_or_else(Tuning::default, |previous| previous.tuning.clone());
        let mut linker = Linker::new((graph, &hints, catalog), usable, tuning, &self.manifest, &ledger);
        linker.probes = others.into_iter().take(MOST_PROBES).map(|node| sample_probe(&matrix, node)).collect();
        drop(matrix);
        // An early node has been found by more searches than a late one, so probes are drawn from all.
        let drawn = fastrand::Rng::with_seed(self.settings.seed).choose_multiple(0..catalog.len(), MOST_PROBES);
        let later = drawn.into_iter().filter(|&node| node >= order.sample);
        linker.probes.extend(later.map(|node| Probe::unsearched(node as u32)));
        let uses_hints = order.unhinted < catalog.len() && may_serve(quality);
        let models = [order.unhinted > 0 || !uses_hints, uses_hints];
        let keeps_scale = self.previous.is_some_and(|previous| previous.snapshot.manifest.scale == self.manifest.scale);
        let foreseen =
            self.link_the_rest(&mut linker, &budget, models, renumbering.as_ref().filter(|_| keeps_scale))?;
        if !is_examined && order.sample < catalog.len() {
            examine::symmetry(&ledger, &mut self.manifest.profile)?;
        }

        let Linker { graph, tuning, probes, spent, .. } = linker;
        let calls = budget.for_sample + spent;
        let forecast =
            Forecast::new(graph.len(), tuning.expected_calls, calls as f64, spec.metric, tuning.hinted.is_some());
        let is_news =
            |earlier: Forecast| (earlier.expected_calls / forecast.expected_calls).ln().abs() > FORECAST_ERROR.ln();
        if self.wants_forecast(graph.len()) && foreseen.is_none_or(is_news) {
            monitor.notice(&format!("as built, {forecast}"));
        }
        let manifest = &mut self.manifest;
        (manifest.hints, manifest.cost.build_calls) = (hints.form, Some(calls as f32 / graph.len().max(1) as f32));
        manifest.vantages = vantages.into_iter().map(|node| Vantage { node, retired: false }).collect();
        (manifest.chosen, manifest.probes) = (chosen, vec![]);
        save_probes(&probes, manifest, &mut writer)?;
        manifest.tuning = cached(&tuning);
        manifest.next_serial = staged.next_serial;
        manifest.upkeep = Upkeep { chosen_at: graph.len(), trained_at: graph.len(), ..Upkeep::default() };
        manifest.profile.seconds_per_call = ledger.seconds_per_call().unwrap_or(manifest.profile.seconds_per_call);
        writer.commit_generation(
            self.manifest,
            &Contents { graph, catalog: catalog.clone(), hints },
            ledger.to_keep()?,
        )?;
        Ok(ledger.finish() + self.previous.map_or(0, |previous| previous.calls))
    }

    fn budget(&self, order: &Order, hinting: Hinting) -> Budget {
        let spec = &self.manifest.spec;
        Budget::new(
            &self.settings,
            spec,
            order.catalog.len(),
            order.sample,
            order.is_given || spec.is_matrix(),
            hinting,
        )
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
        let own_scores = if is_tried && budget.has_slack { examine::direction(ledger, order.sample)? } else { vec![] };
        self.announce(&timing, order, budget);
        if given.is_none() {
            self.manifest.cost.batch_overhead =
                batch_overhead(ledger, order.sample)?.or(self.manifest.cost.batch_overhead);
        }
        let measured =
            || Matrix::measured(&ledger.steering(true), values, order.sample, None, &self.folder.0, self.monitor);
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
            return Ok(Default::default());
        }
        let is_two_way = self.manifest.profile.is_two_way(ledger.spec());
        let scans = others.iter().take(self.budget(order, Hinting::AT_BEST).scans).map(|&node| (node as u32, true));
        let columns =
            scans.chain(chosen.iter().map(|&node| (node, is_two_way))).take(RATING_COLUMNS).collect::<Vec<_>>();
        let oracle = self.manifest.scale.steering(ledger.steering_ahead(is_two_way));
        let stored = (&order.catalog, objects);
        let (hints, quality) = hinting::rated(self.manifest.hints, stored, &columns, sample, &oracle, self.monitor)?;
        self.monitor.notice(&hinting::verdict(quality));
        Ok((hints, quality))
    }

    fn wants_forecast(&self, objects: usize) -> bool {
        objects >= FEWEST_FOR_FORECAST && !self.manifest.spec.is_matrix()
    }

    fn foresee(&self, linker: &Linker<'_, '_>, budget: &Budget) -> Result<Forecast> {
        let (objects, space) = (linker.catalog.len(), linker.space());
        let calls = Tuning::foreseen_calls(space, &linker.probes, objects, self.monitor)?;
        let forecast = Forecast::new(objects, calls, budget.most_calls as f64, space.is_metric, space.takes_hints());
        self.monitor.notice(&format!("forecast: {forecast}"));
        Ok(forecast)
    }

    /// Trains the `[plain, hinted]` models that linking needs. Returns the forecast that it has given.
    fn link_the_rest(
        &self,
        linker: &mut Linker<'_, '_>,
        budget: &Budget,
        models: [bool; 2],
        previous: Option<&Renumbering<'_>>,
    ) -> Result<Option<Forecast>> {
        let (sample, len, is_matrix) = (linker.graph.len(), linker.catalog.len(), self.manifest.spec.is_matrix());
        let of_sample = linker.probes.iter().take_while(|probe| probe.is_searched()).count();
        let train = |linker: &mut Linker<'_, '_>| {
            self.monitor.stage("tuning the search", 0);
            linker.tuning =
                Tuning::for_linking(linker.space(), models, &linker.probes, self.settings.seed, self.monitor)?;
            Ok::<_, crate::Error>(())
        };
        let (mut foreseen, forecast_at) = (None, sample.max(len / FORECAST_SHARE));
        while linker.graph.len() < len {
            let linked = linker.graph.len();
            if budget.steps.hinted > 0 && !is_matrix {
                if linked > sample {
                    let limit = linker.spent + budget.for_probes / 8;
                    linker.deepen(0..of_sample.min(MOST_PROBES / 3), DEEP / 3, limit)?;
                }
                train(linker)?;
            }
            // A training shortly before the end would have little left to serve.
            let end = Some(linked.max(1) * TRAINING_GROWTH).filter(|end| end * 2 < len).unwrap_or(len);
            self.monitor.stage("linking objects", len as u64);
            self.monitor.advance(linked as u64);
            if self.wants_forecast(len) && (linked..end).contains(&forecast_at) {
                linker.link_until(forecast_at, Depth::Steps(budget.steps), None)?;
                foreseen = Some(self.foresee(linker, budget)?);
            }
            linker.link_until(end, Depth::Steps(budget.steps), None)?;
        }
        previous.map_or(Ok(()), |previous| previous.offer_links(&mut linker.graph))?;
        linker.graph.fold()?;
        if sample < len {
            self.deepen_probes(linker, of_sample, if is_matrix { u64::MAX } else { budget.after_sample })?;
        }
        self.monitor.stage("tuning the search", 0);
        linker.tuning = Tuning::fitted(linker.space(), &linker.probes, self.settings.seed, self.monitor)?;
        Ok(foreseen)
    }

    /// Searches deep for the probes, until `spent` reaches `limit`.
    /// The first probes are `of_sample`, and the later ones take the places of as many of those.
    fn deepen_probes(&self, linker: &mut Linker<'_, '_>, of_sample: usize, limit: u64) -> Result<()> {
        let probes = &mut linker.probes;
        probes.drain(of_sample.saturating_sub(probes.len().saturating_sub(MOST_PROBES))..of_sample);
        fastrand::Rng::with_seed(self.settings.seed).shuffle(probes);
        let count = probes.len();
        self.monitor.stage("searching deep to calibrate recall", count as u64);
        let done = linker.deepen(0..linker.probes.len(), DEEP, limit)?;
        linker.link_probes()?;
        if done >= 2 * FEWEST_PROBES {
            linker.probes.truncate(done);
        }
        linker.probes.retain(Probe::is_searched);
        Ok(())
    }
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
fn link_sample(matrix: &Matrix, vantages: &[u32], chosen: usize) -> Result<Graph> {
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
fn sample_probe(matrix: &Matrix, node: usize) -> Probe {
    let known = row_as_links(matrix, node).map(|link| (link.node, link.distance)).collect();
    Probe { horizon: matrix.len() as u32, radius: f32::INFINITY, known, ..Probe::unsearched(node as u32) }
}
