//! The retrieval metrics of one query, from the ranks at which its class turns up.

use serde::Serialize;

use super::Options;

/// The results that the Princeton Shape Benchmark takes its E-measure at.
const E_MEASURE_RESULTS: usize = 32;

/// Retrieval quality. R is the size of the query's class less 1, and H(j) counts that class among
/// the first j results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Quality {
    /// H(k) / k.
    pub precision: f64,
    /// H(k) / R.
    pub recall: f64,
    /// The harmonic mean of those two.
    pub f1: f64,
    /// The share of other classes' objects that are not among the first k.
    pub specificity: f64,
    /// The share of all objects that are rightly in or out of the first k.
    pub accuracy: f64,
    /// H(1).
    pub nearest_neighbor: f64,
    /// H(R) / R.
    pub first_tier: f64,
    /// H(2R) / R.
    pub second_tier: f64,
    /// F1 at 32 results.
    pub e_measure: f64,
    /// The discounted cumulative gain, over the best possible.
    pub dcg: f64,
    /// The mean precision at the hits; `None` without a whole ranking.
    pub map: Option<f64>,
    /// The area under the ROC curve; `None` without a whole ranking.
    pub roc_auc: Option<f64>,
    /// The rank of the last hit; `None` without a whole ranking.
    pub last_rank: Option<f64>,
    /// MPEG-7's score: the class among twice as many results as it has members, the query counted.
    pub bullseye: f64,
    /// Equation 7 of Hennig and Latecki: (1 + H(R)) / (R + 1).
    pub retrieval_rate: f64,
}

impl Quality {
    /// Every metric with its name, in the order of the fields.
    pub fn metrics(&self) -> [(&'static str, Option<f64>); 15] {
        [
            ("precision", Some(self.precision)),
            ("recall", Some(self.recall)),
            ("f1", Some(self.f1)),
            ("specificity", Some(self.specificity)),
            ("accuracy", Some(self.accuracy)),
            ("nearest_neighbor", Some(self.nearest_neighbor)),
            ("first_tier", Some(self.first_tier)),
            ("second_tier", Some(self.second_tier)),
            ("e_measure", Some(self.e_measure)),
            ("dcg", Some(self.dcg)),
            ("map", self.map),
            ("roc_auc", self.roc_auc),
            ("last_rank", self.last_rank),
            ("bullseye", Some(self.bullseye)),
            ("retrieval_rate", Some(self.retrieval_rate)),
        ]
    }

    pub(super) fn mean(all: &[Self]) -> Self {
        let optional = |metric: fn(&Self) -> Option<f64>| {
            all.iter().map(metric).sum::<Option<f64>>().map(|sum| sum / all.len() as f64)
        };
        let mean = |metric: fn(&Self) -> f64| all.iter().map(metric).sum::<f64>() / all.len() as f64;
        Self {
            precision: mean(|q| q.precision),
            recall: mean(|q| q.recall),
            f1: mean(|q| q.f1),
            specificity: mean(|q| q.specificity),
            accuracy: mean(|q| q.accuracy),
            nearest_neighbor: mean(|q| q.nearest_neighbor),
            first_tier: mean(|q| q.first_tier),
            second_tier: mean(|q| q.second_tier),
            e_measure: mean(|q| q.e_measure),
            dcg: mean(|q| q.dcg),
            map: optional(|q| q.map),
            roc_auc: optional(|q| q.roc_auc),
            last_rank: optional(|q| q.last_rank),
            bullseye: mean(|q| q.bullseye),
            retrieval_rate: mean(|q| q.retrieval_rate),
        }
    }
}

/// Where a query's class stands in its ranking.
pub(super) struct Hits {
    /// From 1, rising.
    pub ranks: Vec<usize>,
    /// R.
    pub classmates: usize,
    /// The objects that could be ranked.
    pub others: usize,
    /// How many of those are in the ranking. Of a whole ranking, the rest are no match, and tie for its end.
    pub ranked: usize,
}

impl Hits {
    /// The share of its class that a whole ranking has returned, once it has returned this share of the other classes.
    #[cfg(any(test, feature = "report"))]
    pub fn true_rate(&self, false_rate: f64) -> f64 {
        let all_misses = (self.others - self.classmates) as f64;
        let misses = false_rate * all_misses;
        let ranked_hits = (1..).zip(&self.ranks).filter(|&(count, &rank)| (rank - count) as f64 <= misses).count();
        // Among the objects that tie for the end, hits and misses come evenly.
        let ranked_misses = (self.ranked - self.ranks.len()) as f64;
        let share_of_tied =
            if misses > ranked_misses { (misses - ranked_misses) / (all_misses - ranked_misses) } else { 0.0 };
        let tied_hits = (self.classmates - self.ranks.len()) as f64;
        (ranked_hits as f64 + share_of_tied * tied_hits) / self.classmates as f64
    }

    /// The results that the metrics short of a whole ranking look at.
    pub fn depth_needed(classmates: usize) -> usize {
        (2 * classmates + 1).max(E_MEASURE_RESULTS)
    }

    pub fn within(&self, results: usize) -> f64 {
        self.ranks.partition_point(|&rank| rank <= results) as f64
    }

    /// With `at_k`, the ranking is only partial, and the metrics at k come from a search of their own.
    pub fn quality(&self, options: &Options, at_k: Option<&Self>) -> Quality {
        let (r, others) = (self.classmates as f64, self.others as f64);
        let itself = usize::from(options.include_query);
        let k = options.k.min(self.others + itself);
        let true_positives = itself as f64 + at_k.unwrap_or(self).within(k - itself);
        let relevant = r + itself as f64;
        let returned = k.min(at_k.unwrap_or(self).ranked + itself);
        let true_negatives = others - r - (returned as f64 - true_positives);
        let gain = |rank: usize| 1.0 / (rank.max(2) as f64).log2();
        let hits = || (1..).zip(&self.ranks).map(|(count, &rank)| (f64::from(count), rank as f64));
        let whole = |value: f64| at_k.is_none().then_some(value);
        let unranked_hits = r - self.ranks.len() as f64;
        let ranked_misses = (self.ranked - self.ranks.len()) as f64;
        let misses_before_unranked = unranked_hits * ranked_misses.midpoint(others - r);
        Quality {
            precision: true_positives / k as f64,
            recall: true_positives / relevant,
            f1: 2.0 * true_positives / (k as f64 + relevant),
            specificity: true_negatives / (others - r),
            accuracy: (true_positives + true_negatives) / (others + itself as f64),
            nearest_neighbor: self.within(1),
            first_tier: self.within(self.classmates) / r,
            second_tier: self.within(2 * self.classmates) / r,
            e_measure: 2.0 * self.within(E_MEASURE_RESULTS) / (E_MEASURE_RESULTS.min(self.others) as f64 + r),
            dcg: self.ranks.iter().fold(0.0, |sum, &rank| sum + gain(rank))
                / (1..=self.classmates).map(gain).sum::<f64>(),
            map: whole(hits().map(|(count, rank)| count / rank).sum::<f64>() / r),
            roc_auc: whole(
                1.0 - (hits().map(|(count, rank)| rank - count).sum::<f64>() + misses_before_unranked)
                    / (r * (others - r)),
            ),
            last_rank: whole(if unranked_hits > 0.0 { others } else { hits().last().map_or(0.0, |(_, rank)| rank) }),
            bullseye: (1.0 + self.within(2 * self.classmates + 1)) / (r + 1.0),
            retrieval_rate: (1.0 + self.within(self.classmates)) / (r + 1.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_metrics(quality: Quality, expected: [f64; 15]) {
        for ((name, found), expected) in quality.metrics().into_iter().zip(expected) {
            assert!((found.unwrap() - expected).abs() < 1e-4, "{name} is {found:?}, not {expected}");
        }
    }

    #[test]
    fn seven_objects_with_hits_at_1_3_and_6() {
        let third = 1.0 / 3.0;
        let hits = Hits { ranks: vec![1, 3, 6], classmates: 3, others: 6, ranked: 6 };
        let rest = [1.0, 2.0 * third, 1.0, 2.0 * third, 0.7669, 0.7222, 5.0 / 9.0, 6.0, 1.0, 0.75];
        let with = |first: [f64; 5]| [&first[..], &rest].concat().try_into().unwrap();
        assert_metrics(hits.quality(&Options::new(2), None), with([0.5, third, 0.4, 2.0 * third, 0.5]));
        assert_metrics(
            hits.quality(&Options { include_query: true, ..Options::new(2) }, None),
            with([1.0, 0.5, 2.0 * third, 1.0, 5.0 / 7.0]),
        );
    }

    #[test]
    fn objects_that_are_no_match_tie_for_the_end_and_are_not_returned() {
        // A hit and a miss are ranked. One hit and two misses are no match.
        let hits = Hits { ranks: vec![1], classmates: 2, others: 5, ranked: 2 };
        let quality = hits.quality(&Options::new(4), None);
        let area = (0..1000).map(|step| hits.true_rate((f64::from(step) + 0.5) / 1000.0)).sum::<f64>() / 1000.0;
        assert!((area - quality.roc_auc.unwrap()).abs() < 1e-3 && hits.true_rate(1.0) == 1.0);
        assert!((quality.roc_auc.unwrap() - (3.0 + 0.5 + 0.5) / 6.0).abs() < 1e-12);
        assert_eq!((quality.map, quality.last_rank, quality.specificity), (Some(0.5), Some(5.0), 2.0 / 3.0));
    }

    #[test]
    fn random_rankings_follow_the_plain_definitions() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut is_hit: Vec<_> = (0..rng.usize(40..90)).map(|_| rng.u8(..4) == 0).chain([true, false]).collect();
            rng.shuffle(&mut is_hit);
            let h = |j: usize| is_hit.iter().take(j).filter(|&&hit| hit).count() as f64;
            let (n, k) = (is_hit.len(), rng.usize(1..30));
            let (r, ranks) = (h(n), (1..=n).filter(|rank| is_hit[rank - 1]).collect::<Vec<_>>());
            let (tp, fp, missed) = (h(k), k as f64 - h(k), r - h(k));
            let tn = n as f64 - tp - fp - missed;
            let f1 = |p: f64, r: f64| if p + r > 0.0 { 2.0 * p * r / (p + r) } else { 0.0 };
            let gain = |rank: usize| if rank == 1 { 1.0 } else { 1.0 / (rank as f64).log2() };
            let ordered_pairs =
                ranks.iter().map(|&rank| is_hit[rank..].iter().filter(|&&hit| !hit).count()).sum::<usize>();
            let expected = [
                tp / (tp + fp),
                tp / (tp + missed),
                f1(tp / (tp + fp), tp / r),
                tn / (tn + fp),
                (tp + tn) / n as f64,
                h(1),
                h(r as usize) / r,
                h(2 * r as usize) / r,
                f1(h(32) / 32.0, h(32) / r),
                ranks.iter().map(|&rank| gain(rank)).sum::<f64>() / (1..=r as usize).map(gain).sum::<f64>(),
                ranks.iter().map(|&rank| h(rank) / rank as f64).sum::<f64>() / r,
                ordered_pairs as f64 / (r * (n as f64 - r)),
                ranks[ranks.len() - 1] as f64,
                (1.0 + h(2 * (r as usize + 1) - 1)) / (r + 1.0),
                (1.0 + h(r as usize)) / (r + 1.0),
            ];
            assert_metrics(
                Hits { ranks, classmates: r as usize, others: n, ranked: n }.quality(&Options::new(k), None),
                expected,
            );
        }
    }
}
