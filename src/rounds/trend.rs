//! Extrapolates how many neighbours further rounds would find, from how quickly finds have become rarer.
//!
//! This is much steadier than the audit's count, but blind to whatever the rounds cannot see. A stop weighs both.

/// Each of the two stretches that are compared starts at this share of the pairs that are known at its end.
const STRETCH_SHARE: f64 = 0.82;
/// Where finds hardly become rarer, each stretch is still taken to bring only this share of the one before.
const SLOWEST_DECAY: f64 = 0.75;
/// The latest stretch may have been unlucky, so its count is raised by this many standard deviations. That matters
/// among few objects, and where finds decay slowly.
const DEVIATIONS_OF_COUNT: f64 = 1.5;

#[derive(Clone, Copy)]
struct Mark {
    known_pairs: f64,
    finds: f64,
}

pub(super) struct Trend {
    /// The sums at the start, and after each round.
    marks: Vec<Mark>,
}

impl Trend {
    pub fn new(known_pairs: u64) -> Self {
        Self { marks: vec![Mark { known_pairs: known_pairs as f64, finds: 0.0 }] }
    }

    fn last(&self) -> Mark {
        self.marks[self.marks.len() - 1]
    }

    pub fn note_round(&mut self, pairs: usize, finds: usize) {
        let last = self.last();
        if pairs > 0 {
            self.marks.push(Mark { known_pairs: last.known_pairs + pairs as f64, finds: last.finds + finds as f64 });
        }
    }

    /// The finds up to a point. Before the start, they are taken to have come as in the first round.
    fn finds_until(&self, known_pairs: f64) -> f64 {
        let after = self.marks.partition_point(|mark| mark.known_pairs < known_pairs).clamp(1, self.marks.len() - 1);
        let [from, to] = [self.marks[after - 1], self.marks[after]];
        from.finds + (to.finds - from.finds) * (known_pairs - from.known_pairs) / (to.known_pairs - from.known_pairs)
    }

    /// The sum of all later stretches, if each brings the same share of the one before.
    pub fn finds_to_come(&self) -> f64 {
        if self.marks.len() < 2 {
            return 0.0;
        }
        let [end, middle, start] =
            [0, 1, 2].map(|steps| self.finds_until(self.last().known_pairs * STRETCH_SHARE.powi(steps)));
        let latest = end - middle + DEVIATIONS_OF_COUNT * (end - middle).sqrt();
        let decay = (latest / (middle - start).max(1.0)).min(SLOWEST_DECAY);
        latest * decay / (1.0 - decay)
    }

    /// The finds for each pair in the last round.
    pub fn latest_rate(&self) -> f64 {
        let [.., before, last] = self.marks[..] else { return 0.0 };
        (last.finds - before.finds) / (last.known_pairs - before.known_pairs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn where_the_missing_fall_as_a_power_of_the_calls_it_gives_their_number_with_a_small_margin() {
        let missing = |pairs: f64| 1e15 / pairs.powi(3);
        let mut trend = Trend::new(1000);
        for pairs in (1000..5000).step_by(10) {
            trend.note_round(10, (missing(pairs.into()).round() - missing((pairs + 10).into()).round()) as usize);
        }
        assert!((1.0..1.08).contains(&(trend.finds_to_come() / missing(5000.0))));
    }
}
