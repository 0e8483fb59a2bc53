//! The highest doubt at which every kind of replay keeps to a miss.

use super::trial::Kind;
use crate::search::guided::stop_rule::Thresholds;

/// A group of fewer runs says nothing.
pub(super) const FEWEST_RUNS: usize = 12;
/// The share of stored objects that lie within the edge.
const EDGE: f32 = 0.97;
/// The edge is no farther beyond their median, since an answer that leaves a tight group is of another kind.
const WIDEST: f32 = 1.0;
/// One in so many near runs, the most remote, are also judged by themselves.
const HARD_END: usize = 5;
/// Far runs are judged in groups of like remoteness, each of about this many.
const FAR_GROUP: usize = 50;
/// The share of the miss that is allowed to far runs. Real far queries are harder than made-up ones.
const FAR_SHARE: f32 = 0.5;
/// Where no run misses anything, the doubt is still taken at its word, give or take this.
const LEEWAY: f32 = 0.7;
/// Runs are of one cohort if the index grew by less than this between them.
const COHORT_GROWTH: f32 = 1.15;

/// A point at which a search could have stopped, as the rule judges it.
#[derive(Clone, Copy)]
pub(super) struct Exit {
    pub doubt: f32,
    pub remoteness: f32,
    pub miss: f32,
    pub calls: usize,
}

pub(super) struct Run {
    pub kind: Kind,
    pub horizon: u32,
    pub exits: Vec<Exit>,
}

impl Run {
    pub fn remoteness(&self) -> f32 {
        self.exits.last().map_or(f32::MIN, |exit| exit.remoteness)
    }

    /// `None` if the search goes on until it has measured everything.
    pub fn exit(&self, thresholds: Thresholds, edge: f32) -> Option<&Exit> {
        self.exits.iter().find(|exit| exit.doubt < thresholds.at(exit.remoteness, edge))
    }
}

/// Splits what is in the order of its horizons into cohorts, oldest first, and leaves out small ones.
pub(super) fn cohorts<T>(mut all: &[T], horizon: impl Fn(&T) -> u32) -> Vec<&[T]> {
    let mut cohorts = vec![];
    while let Some(newest) = all.last().map(&horizon) {
        let start = all.partition_point(|one| horizon(one) as f32 * COHORT_GROWTH < newest as f32);
        let (older, cohort) = all.split_at(start);
        cohorts.splice(..0, (cohort.len() >= FEWEST_RUNS).then_some(cohort));
        all = older;
    }
    cohorts
}

/// The runs of one band of k, in the groups that must each keep to the miss.
pub(super) struct Jury<'a> {
    pub edge: f32,
    /// The neighbours of one run are found or missed together, so it counts as fewer than k samples.
    samples_per_run: f32,
    usual_k: f32,
    as_stored: Vec<&'a Run>,
    /// Each kind that is not probed, as far as it is near, each cohort of probes, and the hard end.
    near_groups: Vec<Vec<&'a Run>>,
    /// By remoteness.
    far: Vec<&'a Run>,
}

impl<'a> Jury<'a> {
    pub fn new(runs: &'a [Run], usual_k: f32) -> Self {
        let sorted = |is_wanted: &dyn Fn(&Run) -> bool| {
            let mut wanted: Vec<_> = runs.iter().filter(|run| is_wanted(run)).collect();
            wanted.sort_by(|a, b| a.remoteness().total_cmp(&b.remoteness()));
            wanted
        };
        let as_stored = sorted(&|run| run.kind.is_as_stored());
        let quantile =
            |share: f32| as_stored.get((as_stored.len() as f32 * share) as usize).map(|run| run.remoteness());
        let edge = quantile(EDGE).zip(quantile(0.5)).map_or(0.0, |(high, middle)| (high + 0.02).min(middle + WIDEST));
        let near = |kind| sorted(&|run| run.kind == kind && run.remoteness() <= edge);
        let mut near_groups = Vec::from([Kind::Scanned, Kind::Copy, Kind::Close, Kind::Apart, Kind::Misled].map(near));
        // Objects of a kind that came later must be served as well as the others.
        let mut probed = near(Kind::Probed);
        probed.sort_by_key(|run| run.horizon);
        near_groups.extend(cohorts(&probed, |run| run.horizon).into_iter().map(Vec::from));
        // So must the hard end of the band, where an answer may have to leave its group.
        let all_near = sorted(&|run| run.remoteness() <= edge && run.kind != Kind::Probed);
        near_groups.push(all_near[all_near.len() - all_near.len() / HARD_END..].to_vec());
        near_groups.retain(|group| group.len() >= FEWEST_RUNS);
        let far = sorted(&|run| run.remoteness() > edge);
        // For one or two neighbours a miss is all or nothing, and a few runs decide the threshold.
        let samples_per_run = if usual_k <= 2.0 { 0.35 } else { usual_k.sqrt() };
        Self { edge, samples_per_run, usual_k, as_stored, near_groups, far }
    }

    pub fn thresholds(&self, miss: f32) -> Thresholds {
        let far = (self.far.len() >= FEWEST_RUNS).then(|| self.far_threshold(miss));
        let with_near = |near: f32| Thresholds { near, far: far.map_or(near - 0.5, |far| far.min(near)) };
        let limit = |group: &[&Run], allowed| self.highest(group, allowed, with_near);
        let with_margin = |group: &[&Run]| limit(group, self.cautious(group, miss)) - self.unseen(group.len(), miss);
        // The others are few, and are heard only where they miss more than chance explains, and more than once.
        let of_group = |group: &Vec<&Run>| match group[0].kind {
            Kind::Probed => with_margin(group),
            _ => limit(group, (miss + 0.3 * self.error(group, miss)).max(self.one_miss(group, miss))),
        };
        with_near(self.near_groups.iter().map(of_group).fold(with_margin(&self.as_stored), f32::min))
    }

    fn far_threshold(&self, miss: f32) -> f32 {
        let limit = |group: &[&Run], allowed| self.highest(group, allowed, |far| Thresholds { near: f32::MIN, far });
        let groups = self.far.chunks(self.far.len().div_ceil((self.far.len() / FAR_GROUP).max(1)));
        // Any search looks far for as long as it has not found its group.
        let early = self.near_groups.iter().map(|group| limit(group, miss / 3.0));
        let whole = limit(&self.far, miss * FAR_SHARE);
        groups
            .map(|group| limit(group, (0.7 * miss).max(self.one_miss(group, miss))))
            .chain(early)
            .fold(whole, f32::min)
            - self.unseen(self.far.len(), miss)
    }

    /// The highest doubt at which the mean miss of a group is within `allowed`, by bisection.
    fn highest(&self, group: &[&Run], allowed: f32, thresholds: impl Fn(f32) -> Thresholds) -> f32 {
        let (mut low, mut high) = (-20f32, allowed.ln() + LEEWAY);
        for _ in 0..11 {
            let middle = low.midpoint(high);
            let misses = group.iter().filter_map(|run| run.exit(thresholds(middle), self.edge)).map(|exit| exit.miss);
            *if misses.sum::<f32>() <= allowed * group.len() as f32 { &mut low } else { &mut high } = middle;
        }
        low
    }

    /// What one missed neighbour makes of a group's mean. It proves nothing, unless it is far beyond `miss`.
    fn one_miss(&self, group: &[&Run], miss: f32) -> f32 {
        (1.001 / (self.usual_k.floor() * group.len() as f32)).min(2.5 * miss)
    }

    /// The standard error of a group's mean miss.
    fn error(&self, group: &[&Run], miss: f32) -> f32 {
        (miss / (group.len() as f32 * self.samples_per_run)).sqrt()
    }

    /// The miss that may be seen if the true one is to be within `miss`, by about two standard errors.
    fn cautious(&self, group: &[&Run], miss: f32) -> f32 {
        let unit_error = self.error(group, 1.0);
        ((unit_error * unit_error + miss).sqrt() - unit_error).powi(2).max(miss * 0.55)
    }

    /// It takes a few misses to show a rate. Where the runs are too few for that, the threshold
    /// falls with the logarithm of what they lack.
    fn unseen(&self, runs: usize, miss: f32) -> f32 {
        0.7 * (2.0 / (miss * runs as f32 * self.samples_per_run)).ln().max(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs whose miss at doubt x is `hardness` times e^x.
    fn runs(count: usize, kind: Kind, horizon: u32, remoteness: f32, hardness: f32) -> Vec<Run> {
        let exit = |step: usize| {
            let doubt = step as f32 * -0.02;
            Exit { doubt, remoteness, miss: (hardness * doubt.exp()).min(1.0), calls: step }
        };
        (0..count).map(|_| Run { kind, horizon, exits: (0..700).map(exit).collect() }).collect()
    }

    /// The misses of a run of hardness 1 under the near and the far threshold for 0.01.
    fn misses(others: Vec<Run>) -> (f32, f32) {
        let all: Vec<_> = runs(300, Kind::Probed, 1000, 0.0, 1.0).into_iter().chain(others).collect();
        let Thresholds { near, far } = Jury::new(&all, 10.0).thresholds(0.01);
        (near.exp(), far.exp())
    }

    #[test]
    fn alone_the_stored_objects_keep_to_the_miss_with_a_margin() {
        let (near, far) = misses(vec![]);
        assert!((0.005..0.008).contains(&near) && far < near, "{near}, {far}");
    }

    #[test]
    fn a_hard_kind_or_cohort_is_not_paid_for_by_the_easy_many() {
        for (kind, horizon) in [(Kind::Scanned, 1000), (Kind::Close, 1000), (Kind::Apart, 1000), (Kind::Probed, 2000)] {
            let near = misses(runs(20, kind, horizon, 0.0, 10.0)).0;
            assert!((0.002..0.015).contains(&(10.0 * near)), "{kind:?}: {near}");
        }
    }

    #[test]
    fn nor_is_the_remote_end_of_one_kind() {
        let mut all = runs(240, Kind::Scanned, 1000, -1.0, 0.1);
        all.extend(runs(60, Kind::Scanned, 1000, 0.0, 5.0));
        assert!(5.0 * Jury::new(&all, 10.0).thresholds(0.01).near.exp() < 0.015);
    }

    #[test]
    fn far_queries_have_a_threshold_of_their_own() {
        let (near, far) = misses(runs(100, Kind::Apart, 1000, 3.0, 50.0));
        assert!(near == misses(vec![]).0 && (0.004..0.006).contains(&(50.0 * far)), "{near}, {far}");
    }

    #[test]
    fn a_miss_that_the_runs_are_too_few_to_show_is_not_taken_on_trust() {
        let all = runs(30, Kind::Probed, 1000, 0.0, 1.0);
        assert!(Jury::new(&all, 1.0).thresholds(0.001).near.exp() < 0.0001);
    }
}
