//! The features that the model reads from the evidence about a candidate. Every length is divided by the
//! current radius, so the measure's scale does not matter.

use fearless_simd::{f32x8, f32x16, i32x16, prelude::*};

use super::estimate::NO_GUESS;
use super::evidence::{CLUES, Clues, Evidence, FIELDS, Totals};
use crate::lanes::{LANES, transposed};
use crate::net::Net;

/// The features that differ between candidates, without and with a hint, and then those of the situation.
pub const PLAIN: usize = 35;
pub const HINTED: usize = 5;
pub const OWN: usize = PLAIN + HINTED;
pub const SHARED: usize = 12;
pub const FEATURES: usize = OWN + SHARED;

/// Where the search stands. It is the same for all candidates, so that their scores compare.
#[derive(Clone, Copy, Default)]
pub struct Situation {
    pub radius: f32,
    pub totals: Totals,
    /// `vector_rms` of the tenth best start.
    pub usual_rms: f32,
    pub nearest: f32,
    pub log_steps: f32,
    pub log_k: f32,
    /// The logarithm of the steps so far over the steps until the last improvement.
    pub staleness: f32,
    /// The share of recent steps that improved the result.
    pub luck: f32,
    pub log_prefix: f32,
    /// How much the distances differ around the radius. Far from the data it is a small part of that.
    pub spread: f32,
    /// How far off the estimate is.
    pub error: f32,
    pub total_votes: f32,
    /// With a hint: how far off its estimate is, and the mean logarithm of the ranks of the nearest, over k.
    pub hint_error: Option<f32>,
    pub hint_lag: f32,
}

impl Situation {
    pub fn log_spread(&self) -> f32 {
        (self.spread / self.radius).ln().clamp(-8.0, 2.0)
    }

    pub fn log_error(&self) -> f32 {
        (self.error / self.spread).ln().clamp(-4.0, 4.0)
    }

    pub fn log_hint_error(&self) -> f32 {
        self.hint_error.map_or(0.0, |error| (error / self.spread).ln().clamp(-4.0, 4.0))
    }

    /// A length in radii.
    #[inline(always)]
    fn clipped<S: Simd>(&self, length: f32x16<S>) -> f32x16<S> {
        (length * (1.0 / self.radius)).min(4.0).max(-4.0)
    }

    /// In spreads, on a scale that is logarithmic to both sides.
    #[inline(always)]
    fn past_radius<S: Simd>(&self, length: f32x16<S>) -> f32x16<S> {
        let excess = ((length - self.radius) * (1.0 / self.spread)).min(1000.0).max(-1000.0);
        log2(excess.max(0.0) + 1.0) - log2((-excess).max(0.0) + 1.0)
    }

    /// The features of an estimate.
    #[inline(always)]
    fn of_guess<S: Simd>(&self, guess: f32x16<S>, error: f32) -> [f32x16<S>; 3] {
        let has_guess = (guess - NO_GUESS).min(1.0);
        let in_errors = ((guess - self.radius) * (1.0 / error)).min(8.0).max(-4.0);
        [self.clipped(guess) * has_guess, self.past_radius(guess) * has_guess, in_errors * has_guess]
    }

    pub fn features(&self) -> [f32; SHARED] {
        [
            (self.nearest / self.radius).min(4.0),
            self.log_steps,
            self.log_k,
            self.staleness,
            self.luck,
            self.log_prefix,
            self.radius.ln().clamp(-3.0, 5.0),
            self.log_spread(),
            self.log_error(),
            (self.total_votes + 0.1).ln(),
            self.log_hint_error(),
            self.hint_lag,
        ]
    }
}

/// The rule before any training: prefer a like vantage vector and hint, and links from near objects.
pub fn untrained_net() -> Net {
    const LOG_VECTOR_GAP: usize = 0;
    const SHARE_OF_WEIGHT: usize = 15;
    const LOG_HINT_RANK: usize = PLAIN + 1;
    let mut net = Net::zero(FEATURES);
    (net.input[LOG_VECTOR_GAP][0], net.input[SHARE_OF_WEIGHT][0]) = (-1.0, 5.0);
    net.input[LOG_HINT_RANK][0] = -1.0;
    (net.hidden_bias[0], net.output[0], net.output_bias) = (20.0, 1.0, -23.0);
    net
}

/// The own features of 16 candidates, and what each is [worth exploring](worth_exploring).
#[inline(always)]
pub fn features<S: Simd>(
    simd: S,
    candidates: &[Evidence],
    clues: &[Clues],
    slots: &[u32; LANES],
    guess: f32x16<S>,
    now: &Situation,
) -> ([f32x16<S>; PLAIN], f32x16<S>) {
    let splat = |value: f32| f32x16::splat(simd, value);
    let mut fields = [splat(0.0); FIELDS];
    for (row, &slot) in fields.iter_mut().zip(slots) {
        *row = f32x16::from_slice(simd, bytemuck::cast_ref::<_, [f32; FIELDS]>(&candidates[slot as usize]));
    }
    let [
        rms,
        mean,
        largest,
        typical,
        count,
        weight,
        d,
        x,
        squared_gap,
        closeness,
        sharp,
        nearest_d,
        nearest_x,
        upper,
        lower,
        beyond,
    ] = transposed(fields);

    let mut pairs = [splat(0.0); CLUES];
    for (pair, &[a, b]) in pairs.iter_mut().zip(slots.as_chunks().0) {
        let row = |slot: u32| bytemuck::cast_ref::<_, [f32; CLUES]>(&clues[slot as usize]);
        *pair = f32x8::from_slice(simd, row(a)).combine(f32x8::from_slice(simd, row(b)));
    }
    let [voters, near, wide, log_ranks, close, lookalike_squared_gap, lookalike_d, _] = transposed(pairs);

    let of_guess = now.of_guess(guess, now.error);
    let lookalike_gap = lookalike_squared_gap.sqrt();
    let likeness = splat(1.0) / (lookalike_gap * (4.0 / now.spread.max(0.1 * now.radius)) + 1.0);
    let (zero, per_radius) = (splat(0.0), 1.0 / now.radius);
    let is_linked = count.min(splat(1.0));
    let per_weight = splat(1.0) / (weight + 1e-30);
    let per_total = 1.0 / (now.totals.weight + 1e-30);
    let (log_typical, has_voters) = (log2((typical * per_radius).min(splat(8.0)) + 0.01), voters.min(splat(1.0)));
    let own = [
        log2((rms * (1.0 / now.usual_rms) + 0.05).min(splat(100.0))),
        now.clipped(rms),
        now.clipped(mean),
        now.clipped(largest),
        now.clipped(typical),
        is_linked,
        log2(count + 1.0),
        now.clipped(d * per_weight),
        now.clipped(x * per_weight),
        now.clipped((squared_gap * per_weight).sqrt()),
        now.clipped(nearest_d) * is_linked,
        now.clipped(nearest_x),
        now.clipped(upper) * is_linked,
        now.clipped(lower) * is_linked,
        now.clipped(beyond) * is_linked,
        (weight * per_total).min(splat(2.0)).sqrt(),
        (sharp * (1.0 / (now.totals.sharp_weight + 1e-37))).min(splat(2.0)).sqrt(),
        now.clipped(closeness * per_total).max(zero).sqrt(),
        log_typical,
        now.past_radius(d * per_weight) * is_linked,
        now.past_radius(nearest_d) * is_linked,
        now.past_radius(nearest_x) * is_linked,
        has_voters,
        log2(near + 0.1),
        log2(wide + 0.1),
        log2(close + 0.03),
        near / (voters + 0.5),
        log_ranks / (voters + 1e-6),
        (near * (1.0 / (now.total_votes + 0.1))).min(splat(2.0)),
        of_guess[0],
        of_guess[1],
        of_guess[2],
        likeness,
        now.past_radius(lookalike_d) * likeness,
        log2((lookalike_gap / (typical + 1e-6)).min(splat(64.0)) + 0.25),
    ];
    (own, worth_exploring(log_typical, has_voters, likeness))
}

/// The features that follow those, in a search with a hint.
#[inline(always)]
pub fn hint_features<S: Simd>(rank: f32x16<S>, guess: f32x16<S>, now: &Situation) -> [f32x16<S>; HINTED] {
    let has_hint = (rank * 2.0).min(1.0);
    let [a, b, c] = now.of_guess(guess, now.hint_error.unwrap_or(now.error));
    [has_hint, (log2(rank + 0.5) - now.log_k * std::f32::consts::LOG2_E) * has_hint, a, b, c]
}

/// What is added to a candidate's log-odds for what measuring it says of others. One member of a
/// tight group that nothing is known of settles the whole group.
#[inline(always)]
fn worth_exploring<S: Simd>(log_typical: f32x16<S>, has_voters: f32x16<S>, likeness: f32x16<S>) -> f32x16<S> {
    let tightness = ((log_typical + 2.0) * -0.5).max(0.0).min(1.0);
    let novelty = (likeness * -2.0 + 1.5).max(0.0).min(1.0);
    tightness * novelty * (-has_voters + 1.0) * 3.0
}

/// A float's bits, read as an integer, are its logarithm to within a tenth.
#[inline(always)]
fn log2<S: Simd>(value: f32x16<S>) -> f32x16<S> {
    value.bitcast::<i32x16<S>>().to_float::<f32x16<S>>() * (1.0 / (1 << 23) as f32) - 127.0
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;
    use crate::lanes::filled;
    use crate::search::guided::evidence::{Witness, gaps};

    /// The features from their definitions. Each link is (d, reach, x).
    fn plain(
        gaps: &[f32],
        typical: f32,
        (clues, guess): (&Clues, f32),
        links: &[[f32; 3]],
        all: &[[f32; 3]],
        now: &Situation,
    ) -> [f32; PLAIN] {
        let clipped = |length: f32| (length / now.radius).clamp(-4.0, 4.0);
        let sum =
            |links: &[[f32; 3]], term: &dyn Fn([f32; 3]) -> f32| links.iter().map(|&link| term(link)).sum::<f32>();
        let weighted = |links, term: fn([f32; 3]) -> f32| sum(links, &|link| term(link) / (link[0] + 0.2).powi(4));
        let sharp = |links| sum(links, &|[d, ..]| (d + 1.0).powi(-16));
        let mean = |term| if links.is_empty() { 0.0 } else { weighted(links, term) / weighted(links, |_| 1.0) };
        let least = |term: fn([f32; 3]) -> f32| links.iter().map(|&link| term(link)).reduce(f32::min).unwrap_or(0.0);
        let nearest = links.iter().copied().min_by(|a, b| a[0].total_cmp(&b[0])).unwrap_or_default();
        let rms = (gaps.iter().map(|gap| gap * gap).sum::<f32>() / gaps.len() as f32).sqrt();
        let past = |length: f32| ((length - now.radius).abs() / now.spread + 1.0).log2().copysign(length - now.radius);
        let if_linked = |value: f32| if links.is_empty() { 0.0 } else { value };
        let Clues { tally, lookalike, .. } = *clues;
        let if_guessed = |value: f32| if guess == NO_GUESS { 0.0 } else { value };
        let likeness = 1.0 / (1.0 + 4.0 * lookalike.squared_gap.sqrt() / now.spread);
        [
            (rms / now.usual_rms + 0.05).log2(),
            clipped(rms),
            clipped(gaps.iter().sum::<f32>() / gaps.len() as f32),
            clipped(gaps.iter().fold(0.0, |largest, gap| gap.abs().max(largest))),
            clipped(typical),
            f32::from(!links.is_empty()),
            (links.len() as f32 + 1.0).log2(),
            clipped(mean(|[d, ..]| d)),
            clipped(mean(|[.., x]| x)),
            clipped(mean(|[d, _, x]| (d - x).powi(2)).sqrt()),
            clipped(nearest[0]),
            clipped(nearest[2]),
            clipped(least(|[d, _, x]| d + x)),
            clipped(-least(|[d, _, x]| x - d)),
            clipped(-least(|[d, _, x]| d - x)),
            (weighted(links, |_| 1.0) / weighted(all, |_| 1.0)).sqrt(),
            (sharp(links) / sharp(all)).sqrt(),
            clipped(weighted(links, |[_, reach, x]| (reach - x).max(0.0)) / weighted(all, |_| 1.0)).sqrt(),
            (typical / now.radius + 0.01).log2(),
            if_linked(past(mean(|[d, ..]| d))),
            if_linked(past(nearest[0])),
            if_linked(past(nearest[2])),
            tally.voters.min(1.0),
            (tally.near + 0.1).log2(),
            (tally.wide + 0.1).log2(),
            (tally.close + 0.03).log2(),
            tally.near / (tally.voters + 0.5),
            tally.log_ranks / tally.voters,
            tally.near / (now.total_votes + 0.1),
            if_guessed(clipped(guess)),
            if_guessed(past(guess)),
            if_guessed(((guess - now.radius) / now.error).clamp(-4.0, 8.0)),
            likeness,
            past(lookalike.distance) * likeness,
            ((lookalike.squared_gap.sqrt() / typical).min(64.0) + 0.25).log2(),
        ]
    }

    #[test]
    fn only_a_tight_group_that_nothing_is_known_of_is_worth_exploring() {
        let worth = |typical: f32, has_voters: f32, likeness: f32| {
            dispatch!(fearless_simd::Level::new(), simd => {
                let [a, b, c] = [typical.log2(), has_voters, likeness].map(|value| f32x16::splat(simd, value));
                worth_exploring(a, b, c)[0]
            })
        };
        assert_eq!([worth(0.05, 0.0, 0.1), worth(0.125, 0.0, 0.1), worth(0.05, 0.0, 0.5)], [3.0, 1.5, 1.5]);
        assert_eq!([worth(0.5, 0.0, 0.1), worth(0.05, 1.0, 0.1), worth(0.05, 0.0, 0.9)], [0.0; 3]);
    }

    #[test]
    fn the_lanes_equal_the_definitions_at_every_level() {
        let rng = &mut fastrand::Rng::with_seed(1);
        let mut now = Situation {
            radius: 0.7,
            usual_rms: 0.4,
            spread: 0.2,
            error: 0.1,
            total_votes: 2.0,
            ..Situation::default()
        };
        let all: Vec<_> = (0..12).map(|_| [(); 3].map(|()| 3.0 * rng.f32())).collect();
        all.iter().for_each(|&[d, reach, _]| now.totals.add(&Witness::new(d, reach)));
        let (mut candidates, mut all_clues, mut expected) = (vec![], vec![], vec![]);
        let guess = |slot: u32| if slot.is_multiple_of(4) { NO_GUESS } else { slot as f32 / 6.0 };
        for count in 0..13 {
            let (vector, typical) = ([(); 5].map(|()| rng.f32() + 1.0), rng.f32());
            let (links, mut evidence) = (rng.choose_multiple(all.iter().copied(), count), Evidence::NONE);
            let columns = [0, 1, 3, 4].map(|column| (column, 1.5));
            let found = dispatch!(fearless_simd::Level::new(), simd => gaps(simd, &[&vector; LANES], &columns, 2.0));
            evidence.place(found.map(|lanes| lanes[count]), typical);
            links.iter().for_each(|&[d, reach, x]| evidence.add(&Witness::new(d, reach), x));
            candidates.push(evidence);
            let clues: Clues = bytemuck::cast([(); CLUES].map(|()| 0.1 + 2.0 * rng.f32()));
            all_clues.push(clues);
            let gaps = columns.map(|(column, own)| 2.0 * (vector[column] - own));
            expected.push(plain(&gaps, typical, (&clues, guess(count as u32)), &links, &all, &now));
        }
        let slots = filled(&(0..13).rev().collect::<Vec<_>>());
        for level in crate::simd::levels() {
            let found = dispatch!(level, simd => {
                let guesses = f32x16::from_slice(simd, &slots.map(guess));
                features(simd, &candidates, &all_clues, &slots, guesses, &now).0.map(|lanes| lanes.to_array())
            });
            for (lane, &slot) in slots.iter().enumerate() {
                for (feature, expected) in expected[slot as usize].into_iter().enumerate() {
                    // The logarithms are rough.
                    let tolerance =
                        if [0, 6, 18, 19, 20, 21, 23, 24, 25, 30, 33, 34].contains(&feature) { 0.09 } else { 1e-4 };
                    assert!(
                        (found[feature][lane] - expected).abs() < tolerance,
                        "feature {feature} of {slot} at {level:?}"
                    );
                }
            }
        }
    }
}
