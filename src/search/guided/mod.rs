//! Guided search, for any measure: measure next whichever candidate the net rates most likely to
//! be in the answer, and stop when the rule allows it.
//!
//! Candidates come from the tree of vantage vectors, from a hint's shortlist, from the links of each object
//! measured, and from all over the index. One is rated again when it gains evidence, and all are when the
//! situation has moved.

mod candidates;
pub mod estimate;
mod evidence;
pub mod features;
pub mod guide;
mod landmarks;
pub mod model;
mod progress;
mod queue;
pub mod reach;
mod reader;
mod rows;
pub mod signs;
mod slots;
pub mod stop_rule;
mod votes;

use super::space::{Space, euclidean_walk};
use super::visited::Visited;
use crate::error::Result;
use crate::graph::{Rated, Walk};
use candidates::Candidates;
use features::{FEATURES, Situation};
use progress::Progress;
use reader::Reader;
use signs::Signs;
use stop_rule::{Limits, padded_k, padded_recall};

/// Candidates taken from the tree at the start.
const STARTS: usize = 40;
/// What a search makes room for.
const CANDIDATES_PER_STEP: usize = 32;
/// Leaves of the tree that may be opened for the starts; every fourth step allows one more.
const FIRST_LEAVES: usize = 12;
/// After so many steps, each takes one more candidate from all over the index.
const STEPS_PER_SCATTERED: usize = 8;
const MOST_SCATTERED: usize = 16;
/// All candidates are rated again when the steps have grown by one in so many, without a find and with one.
const RATING_SHARES: [usize; 2] = [3, 6];
/// A candidate this far below the last one taken, in log-odds, is rarely rated again without new evidence.
const OUT_OF_REACH: f32 = 4.5;
/// A prime above any number of nodes, so that its multiples come to each node once.
const STRIDE: u64 = 6_949_403_093;
/// The most steps by which the rank of the radius trails the search.
const RADIUS_LAG: usize = 5;

pub const LARGEST_TRAINED_K: usize = 256;

/// When a guided search ends.
#[derive(Clone, Copy)]
pub(crate) enum Stop {
    /// After this many calls in all.
    Budget(usize),
    /// When the rule says that this share of the answer has been found, on average.
    Recall(f32),
    /// After all vantage objects and this many more: the search of an insert.
    Steps(usize),
    /// When it has long stopped finding anything: the search of a probe.
    Converged,
    /// Not before its caller stops feeding it.
    Never,
}

pub(super) enum Verdict {
    GoOn,
    Enough,
    /// An exact search has to finish the work, or will do it for less.
    HandOver,
}

pub(super) struct Guided<'a> {
    space: Space<'a>,
    stop: Stop,
    limits: Option<Limits<'a>>,
    walk: Walk<'a>,
    /// The nodes taken from all over the index.
    scattered: usize,
    candidates: Candidates<'a>,
    /// The slots asked for, whose links are still to be followed.
    pending: Vec<usize>,
    progress: Progress,
    /// The nodes seen that `progress` and `candidates` know of.
    counted: usize,
    steps_when_rated: usize,
    /// The steps when even those out of reach were rated, and the least radius since.
    thorough_rating: (usize, f32),
    reader: Reader,
    /// The score of the candidate last taken.
    pub score: f32,
    /// What the search saw before it took that one, if it could have stopped there.
    pub signs: Option<Signs>,
}

impl<'a> Guided<'a> {
    pub fn new(space: Space<'a>, visited: &Visited<'a>, columns: Vec<(usize, f32)>, stop: Stop) -> Result<Self> {
        let (mut walk, factor) = euclidean_walk(space.graph, &columns);
        let starts = (0..STARTS).map_while(|_| next_from_tree(&mut walk, 0, visited).transpose());
        let starts = starts.collect::<Result<Vec<_>>>()?;
        let best = &starts[..starts.len().min(10)];
        let typical =
            best.iter().map(|&node| Ok(space.graph.point(node)?.typical / best.len() as f32)).sum::<Result<f32>>()?;
        let steps = if let Stop::Steps(steps) = stop { steps } else { visited.goal.k.saturating_mul(2) };
        let expected = (steps.min(LARGEST_TRAINED_K) * CANDIDATES_PER_STEP).min(space.graph.len());
        let per_unit = if typical.is_normal() { 1.0 / typical } else { factor };
        let mut candidates = Candidates::new(space, visited.goal, columns, per_unit, expected);
        candidates.admit(&mut starts.clone());
        candidates.take_from_lead(0);
        let usual_rms = best.last().map(|&node| candidates.typical_and_gap(node)).transpose()?.unwrap_or_default().1;
        candidates.situation.usual_rms = usual_rms.max(1e-3);
        let mut search = Self {
            space,
            stop,
            limits: None,
            walk,
            scattered: 0,
            candidates,
            pending: vec![],
            progress: Progress::default(),
            counted: 0,
            steps_when_rated: 0,
            thorough_rating: (0, 0.0),
            reader: Reader::default(),
            score: f32::INFINITY,
            signs: None,
        };
        search.count_news(visited)?;
        search.rate_all(visited);
        Ok(search)
    }

    pub fn ask(&mut self, visited: &Visited<'_>, width: usize, asked: &mut Vec<u32>) -> Result<Verdict> {
        let width = match self.stop {
            Stop::Budget(calls) => width.min(calls.saturating_sub(visited.calls)),
            Stop::Steps(steps) => width.min(steps.saturating_sub(self.progress.steps + self.pending.len())),
            _ => width,
        };
        if width == 0 || visited.is_complete() {
            return Ok(Verdict::Enough);
        }
        self.digest(visited)?;
        match self.stop {
            Stop::Converged if self.progress.has_converged() => return Ok(Verdict::Enough),
            // Nothing is nearer than copies of the query.
            Stop::Recall(_) if visited.bound() == 0.0 && visited.best().len() >= visited.goal.k => {
                return Ok(Verdict::Enough);
            }
            Stop::Recall(_) if self.is_exact_better(visited) => return Ok(Verdict::HandOver),
            _ => {}
        }
        while asked.len() < width {
            let Some((slot, score)) = self.best_candidate(visited)? else { break };
            let node = self.candidates.node(slot);
            let is_known = visited.distance(node).is_some();
            if !is_known && asked.is_empty() && self.may_stop(score, visited)? {
                // The answer may have turned out to be part of more nearest than were sought.
                if self.needed_k(visited) <= self.progress.k {
                    return Ok(Verdict::Enough);
                }
                self.rate_all(visited);
                return Ok(Verdict::GoOn);
            }
            self.candidates.close(slot);
            if is_known {
                self.pending.push(slot);
                // Its links are followed before anything is paid for, unless a batch has begun.
                if asked.is_empty() {
                    return Ok(Verdict::GoOn);
                }
            // A budget with a label is spent on that label alone.
            } else if visited.may_answer(node) || !matches!(self.stop, Stop::Budget(_)) {
                self.score = score;
                self.pending.push(slot);
                self.space.graph.expect_links(node);
                asked.push(node);
            }
        }
        Ok(match self.stop {
            _ if !asked.is_empty() => Verdict::GoOn,
            Stop::Recall(_) => Verdict::HandOver,
            _ => Verdict::Enough,
        })
    }

    pub fn usual_calls(&self) -> Option<f32> {
        self.limits.map(|limits| limits.usual_calls)
    }

    /// The calls that are worth spending on another way to an end: what is usually left of such a search,
    /// or once it is far beyond that, as many as it has made.
    pub fn calls_to_spare(&self, calls: usize) -> usize {
        let usual = self.usual_calls().map_or(usize::MAX, |calls| calls as usize);
        if calls / 2 >= usual { calls } else { usual.saturating_sub(calls) }
    }

    /// Whether an exact search would clearly take more than `calls` more. This is much quicker to see than to try.
    pub fn is_far_from_proof(&self, visited: &Visited<'_>, calls: usize) -> bool {
        visited.goal.among.is_none() && self.candidates.has_within(visited.bound(), 4 * calls)
    }

    /// Under a label most calls go to other nodes, whose evidence has to be worth that.
    fn is_exact_better(&self, visited: &Visited<'_>) -> bool {
        self.limits.is_none_or(|limits| {
            let calls = visited.calls.max(limits.usual_calls as usize);
            visited.goal.among.is_some() && calls.saturating_mul(2) >= visited.unmeasured()
        })
    }

    fn may_stop(&mut self, best_score: f32, visited: &Visited<'_>) -> Result<bool> {
        if let Stop::Recall(_) | Stop::Never = self.stop {
            self.signs = self.reader.read(best_score, &self.progress, &self.candidates, visited)?;
        }
        let has_settled = !self.space.must_converge || self.progress.has_converged();
        Ok(has_settled && self.limits.zip(self.signs).is_some_and(|(limits, signs)| limits.allow_stop(&signs)))
    }

    /// Follows the links of what has been measured, and brings the scores up to date.
    fn digest(&mut self, visited: &Visited<'_>) -> Result<()> {
        while let Some(slot) = self.pending.pop() {
            self.progress.steps += 1;
            let distance = visited.distance(self.candidates.node(slot));
            // A replay may not know a distance, and gives infinity.
            if let Some(distance) = distance.filter(|distance| distance.is_finite()) {
                self.candidates.follow(slot, distance, visited)?;
            }
            self.take_from_tree(visited)?;
            self.candidates.take_from_lead(self.progress.steps);
            self.scatter(visited);
        }
        self.count_news(visited)?;
        let (steps, has_found) = (self.progress.steps, self.progress.last_find() > self.steps_when_rated);
        let reaches_k = |steps| radius_rank(steps) + 1 >= self.progress.k;
        let is_due = steps - self.steps_when_rated > steps / RATING_SHARES[usize::from(has_found)];
        if is_due || reaches_k(steps) && !reaches_k(self.steps_when_rated) {
            self.rate_all(visited);
        } else {
            self.candidates.rate_touched();
        }
        Ok(())
    }

    /// Returns whether the tree had a node to give.
    fn take_from_tree(&mut self, visited: &Visited<'_>) -> Result<bool> {
        let node = next_from_tree(&mut self.walk, self.progress.steps, visited)?;
        Ok(node.map(|node| self.candidates.admit(&mut [node])).is_some())
    }

    /// Links do not lead out of a tight group. These nodes do, and a candidate costs no call.
    fn scatter(&mut self, visited: &Visited<'_>) {
        let len = self.space.graph.len();
        let end = len.min(self.scattered + (self.progress.steps / STEPS_PER_SCATTERED).min(MOST_SCATTERED));
        let (mut nodes, mut count) = ([0; MOST_SCATTERED], 0);
        for number in std::mem::replace(&mut self.scattered, end)..end {
            nodes[count] = (number as u64 * (STRIDE % len as u64) % len as u64) as u32;
            count += usize::from(visited.is_visible(nodes[count]));
        }
        self.candidates.admit(&mut nodes[..count]);
    }

    fn best_candidate(&mut self, visited: &Visited<'_>) -> Result<Option<(usize, f32)>> {
        loop {
            let best = self.candidates.best();
            if best.is_some() || !self.take_from_tree(visited)? {
                return Ok(best);
            }
            self.candidates.place_new()?;
            self.candidates.rate_touched();
        }
    }

    fn count_news(&mut self, visited: &Visited<'_>) -> Result<()> {
        for &link in &visited.seen[std::mem::replace(&mut self.counted, visited.seen.len())..] {
            self.progress.count(link);
            if link.distance.is_finite() {
                self.candidates.learn(link)?;
            }
        }
        // Last, so that their vectors have had time to reach the cache.
        self.candidates.place_new()
    }

    /// Under a radius or a label, the answer is part of the k nearest for a k that shows only as
    /// the search goes.
    fn needed_k(&self, visited: &Visited<'_>) -> usize {
        let (goal, bound) = (&visited.goal, visited.bound());
        if goal.among.is_none() && goal.radius.is_infinite() {
            return goal.k.min(visited.population());
        }
        let within = visited.seen.iter().filter(|link| link.distance <= bound).count();
        let k = padded_k(within);
        if goal.among.is_some() { k } else { k.min(goal.k) }
    }

    fn rate_all(&mut self, visited: &Visited<'_>) {
        let (k, steps) = (self.needed_k(visited).max(1), self.progress.steps);
        if k != self.progress.k {
            self.progress.aim_at(k, &visited.seen);
            if let (Stop::Recall(recall), Some(rule)) = (self.stop, &self.space.model.stop_rule) {
                let is_padded = visited.goal.radius.is_finite() && k < visited.goal.k;
                let recall = if is_padded { padded_recall(k, recall) } else { recall };
                self.limits = rule.limits(k, recall, self.space.graph.live_len());
            }
        }
        let mut nearest: Vec<_> =
            self.progress.nearest().map(|link| link.distance * self.candidates.per_unit).collect();
        let rank = radius_rank(steps).min(nearest.len().saturating_sub(1));
        let is_blind = nearest.is_empty() || steps == 0;
        let radius = if is_blind { 1.0 } else { *nearest.select_nth_unstable_by(rank, f32::total_cmp).1 };
        // The net knows k up to LARGEST_TRAINED_K; a longer search looks to it like a slower one.
        let pace = (LARGEST_TRAINED_K as f32 / k as f32).min(1.0);
        let situation = Situation {
            radius: radius.clamp(1e-3, 1e6),
            nearest: nearest.into_iter().reduce(f32::min).unwrap_or(1.0),
            log_steps: (steps as f32 * pace).ln_1p(),
            log_k: (k.min(LARGEST_TRAINED_K) as f32).ln(),
            staleness: self.progress.staleness(),
            luck: (3.0 * self.progress.recent_finds() as f32 / (steps + 3) as f32).sqrt(),
            hint_lag: self.candidates.hint_lag(self.progress.nearest().map(|link| link.node)),
            ..self.candidates.situation
        };
        // What was out of reach need not be so once the answer has had to leave its group.
        let (thorough_steps, least_radius) = self.thorough_rating;
        let is_thorough = steps > 2 * thorough_steps || radius > 1.3 * least_radius;
        self.thorough_rating = if is_thorough { (steps, radius) } else { (thorough_steps, least_radius.min(radius)) };
        let floor = if is_thorough { f32::MIN } else { self.score.min(0.0) - OUT_OF_REACH };
        self.candidates.rate_all(situation, &visited.seen, rank + 1, floor);
        self.steps_when_rated = steps;
    }

    /// The open nodes and their scores, if all have just been rated: what training sees.
    pub fn freshly_rated(&self) -> Option<impl Iterator<Item = (u32, f32)>> {
        (self.progress.steps == self.steps_when_rated).then(|| self.candidates.open())
    }

    pub fn features_of(&self, nodes: &[u32]) -> Vec<[f32; FEATURES]> {
        self.candidates.features_of(nodes)
    }
}

/// Which of the nearest found gives the radius, if k does not come first. Early on the k-th is far too
/// far. Yet the radius must soon follow an answer that leaves a tight group, or all outside looks alike.
fn radius_rank(steps: usize) -> usize {
    (steps * 2 / 3).max(steps.saturating_sub(RADIUS_LAG))
}

fn next_from_tree(walk: &mut Walk<'_>, steps: usize, visited: &Visited<'_>) -> Result<Option<u32>> {
    while let Some(node) = walk.next_within(FIRST_LEAVES + steps / 4)?.map(Rated::number) {
        if visited.is_visible(node) {
            return Ok(Some(node));
        }
    }
    Ok(None)
}
