//! Reads the signs off a search.

use super::candidates::Candidates;
use super::progress::Progress;
use super::signs::{AnswerSigns, Signs};
use crate::error::Result;
use crate::graph::Link;
use crate::search::visited::Visited;

/// Distances that differ by less than this share are ties.
const TIE: f32 = 1e-5;

/// Reads the signs of one search, ever more rarely.
#[derive(Default)]
pub(super) struct Reader {
    recent_score: f32,
    next_step: usize,
    answer: AnswerSigns,
    answer_edition: (usize, usize),
}

impl Reader {
    /// Takes the score of the best candidate at each step. `None` where the search may not stop.
    pub fn read(
        &mut self,
        score: f32,
        progress: &Progress,
        candidates: &Candidates<'_>,
        visited: &Visited<'_>,
    ) -> Result<Option<Signs>> {
        let (score, steps, k) = (score.clamp(-15.0, 5.0), progress.steps, progress.k as f32);
        self.recent_score += (score - self.recent_score) * (4.0 / (steps + 8) as f32);
        if steps < self.next_step {
            return Ok(None);
        }
        self.next_step = steps + 1 + steps / 32;
        let Some(radius) = progress.radius().filter(|_| visited.bound().is_finite()) else { return Ok(None) };
        let Some(ties) = ties_below_ceiling(&visited.seen, radius) else { return Ok(None) };
        if std::mem::replace(&mut self.answer_edition, progress.edition()) != progress.edition() {
            self.answer = AnswerSigns::new(progress, candidates, radius)?;
        }
        let now = &candidates.situation;
        Ok(Some(Signs {
            score,
            recent_score: self.recent_score,
            k: k.ln(),
            steps_per_neighbor: ((steps + 1) as f32 / k).ln(),
            staleness: progress.staleness(),
            idle_steps: ((steps - progress.last_find() + 1) as f32).ln(),
            late_share: ((progress.late_finds() as f32 + 0.3) / k).ln(),
            recent_luck: ((progress.recent_finds() as f32 + 0.3) / (steps + 3) as f32).ln(),
            answer: self.answer,
            ties: (ties as f32).ln(),
            unmeasured_share: (1.0 - visited.seen.len() as f32 / visited.visible() as f32).max(1e-3).ln(),
            spread: now.log_spread(),
            error: now.log_error(),
            hint_error: now.log_hint_error(),
            hint_lag: now.hint_lag,
        }))
    }
}

/// The distances that tie with the radius. `None` if that is the largest seen, or most tie with
/// it: many measures give one value to all unrelated pairs, and such a neighbour is no evidence.
fn ties_below_ceiling(seen: &[Link], radius: f32) -> Option<usize> {
    let ties = seen.iter().filter(|link| (link.distance - radius).abs() <= TIE * radius).count();
    (2 * ties <= seen.len() && seen.iter().any(|link| link.distance > radius * (1.0 + TIE))).then_some(ties)
}

impl AnswerSigns {
    fn new(progress: &Progress, candidates: &Candidates<'_>, radius: f32) -> Result<Self> {
        let (mut typical, mut vector_gap, mut least) = (0.0, 0.0, radius);
        for Link { node, distance } in progress.nearest() {
            let (own_typical, own_gap) = candidates.typical_and_gap(node)?;
            typical += own_typical / progress.k as f32;
            vector_gap += own_gap / progress.k as f32;
            least = least.min(distance);
        }
        let ratio = |length: f32, other: f32| if length == other { 1.0 } else { length / other };
        Ok(Self {
            remoteness: ratio(radius * candidates.per_unit, typical).ln().clamp(-3.0, 8.0),
            vector_gap: (ratio(vector_gap, radius * candidates.per_unit) + 0.01).ln().min(5.0),
            flatness: ratio(least, radius),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_radius_at_the_ceiling_or_on_a_plateau_is_no_evidence() {
        let ties = |distances: &[f32], radius| {
            let seen: Vec<_> = (0..).zip(distances).map(|(node, &distance)| Link { node, distance }).collect();
            ties_below_ceiling(&seen, radius)
        };
        assert_eq!(ties(&[0.1, 0.5, 0.5, 0.9], 0.5), Some(2));
        assert_eq!(ties(&[0.1, 0.2, 0.3, 1.0, 1.000_001], 1.0), None);
        assert_eq!(ties(&[0.1, 1.0, 1.0, 1.0, 1.4], 1.0), None);
    }
}
