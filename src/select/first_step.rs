//! The loss of each object as the only vantage object.
//!
//! With one vantage object all objects lie on a line, and the best matches are neighbours on it.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;

use super::loss::{Objective, key, unkey};

/// Candidates are judged in this many rounds, so that a round's slots take only that fraction of the matrix's size.
const ROUNDS: usize = 4;
/// How many rows of the matrix are read together. So many fit the cache.
const BAND: usize = 8;

/// The total loss of each candidate.
pub(super) fn losses(objective: &Objective<'_>) -> Vec<f64> {
    let n = objective.matrix.len();
    let count = objective.weights.len().min(n - 1);
    let together = n.div_ceil(ROUNDS * count);
    // By candidate, row and match: first the match's row, then the bits of its true distance.
    let slots: Vec<_> = (0..together * n * count).into_par_iter().map(|_| AtomicU32::new(0)).collect();
    let mut losses = Vec::with_capacity(n);
    for first in (0..n).step_by(together) {
        let slots = &slots[..together.min(n - first) * n * count];
        slots.par_chunks(n * count).enumerate().for_each_init(Line::default, |line, (offset, slots)| {
            for (slot, &row) in slots.iter().zip(line.matches(objective, first + offset, count)) {
                slot.store(row, Relaxed);
            }
        });
        // Band by band, since looking distances up candidate by candidate would miss the cache each time.
        (0..n).into_par_iter().step_by(BAND).for_each(|top| {
            let rows: Vec<_> =
                (top..n.min(top + BAND)).flat_map(|row| vec![objective.matrix.row(row); count]).collect();
            for slots in slots.chunks(n * count) {
                for (slot, row) in slots[top * count..].iter().zip(&rows) {
                    slot.store(row[slot.load(Relaxed) as usize].to_bits(), Relaxed);
                }
            }
        });
        let cost =
            |matches: &[AtomicU32]| objective.cost(matches.iter().map(|slot| f32::from_bits(slot.load(Relaxed))));
        losses.par_extend(slots.par_chunks(n * count).map(|slots| slots.chunks(count).map(cost).sum::<f64>()));
    }
    losses
}

#[derive(Default)]
struct Line {
    /// Keys of the scaled distance and the row, sorted.
    points: Vec<u64>,
    /// Where each run of equal distances starts, and where the last ends.
    runs: Vec<usize>,
    spare: Vec<u64>,
    /// For each row, the rows of its matches.
    matches: Vec<u32>,
}

impl Line {
    fn matches(&mut self, objective: &Objective<'_>, vantage: usize, count: usize) -> &[u32] {
        let n = objective.matrix.len();
        self.points.clear();
        let distances = objective.matrix.row(vantage).iter().enumerate();
        self.points.extend(distances.map(|(row, distance)| key(distance * objective.scale, row)));
        self.sort();
        self.runs.clear();
        self.runs.extend((0..=n).filter(|&i| i == 0 || i == n || self.points[i] >> 32 != self.points[i - 1] >> 32));
        self.matches.resize(n * count, 0);
        for run in 0..self.runs.len() - 1 {
            if count > 1 || !self.match_lone_point(objective, run) {
                self.match_run(objective, run, count);
            }
        }
        &self.matches
    }

    /// A radix sort of the distances, which keeps equal ones in the order of their rows.
    fn sort(&mut self) {
        const BITS: usize = 11;
        self.spare.resize(self.points.len(), 0);
        let digit = |point: u64, pass: usize| (point >> (32 + pass * BITS)) as usize & ((1 << BITS) - 1);
        let mut counts = [[0u32; 1 << BITS]; 3];
        for &point in &self.points {
            (0..3).for_each(|pass| counts[pass][digit(point, pass)] += 1);
        }
        for (pass, starts) in counts.iter_mut().enumerate() {
            let digit = |point| digit(point, pass);
            starts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
            for &point in &self.points {
                self.spare[starts[digit(point)] as usize] = point;
                starts[digit(point)] += 1;
            }
            std::mem::swap(&mut self.points, &mut self.spare);
        }
    }

    /// The key that the first point of `run` has as a match for the distance `own`.
    fn offer(&self, objective: &Objective<'_>, own: f32, run: usize) -> u64 {
        let (distance, row) = unkey(self.points[self.runs[run]]);
        key(objective.term(own, distance), row)
    }

    /// Handles the usual case: one point, one match, and no tie with the next run but one. False if it is not that.
    fn match_lone_point(&mut self, objective: &Objective<'_>, run: usize) -> bool {
        if run < 2 || run + 3 >= self.runs.len() || self.runs[run + 1] - self.runs[run] > 1 {
            return false;
        }
        let (own, row) = unkey(self.points[self.runs[run]]);
        let best = self.offer(objective, own, run - 1).min(self.offer(objective, own, run + 1));
        self.matches[row] = best as u32;
        best >> 32 < self.offer(objective, own, run - 2).min(self.offer(objective, own, run + 2)) >> 32
    }

    /// Takes the nearest runs until none can hold a better match. One more than `count` are
    /// found, since each point of the run has to leave itself out.
    fn match_run(&mut self, objective: &Objective<'_>, run: usize, count: usize) {
        let own = unkey(self.points[self.runs[run]]).0;
        let mut best = std::mem::take(&mut self.spare);
        best.clear();
        let mut next = run;
        // The runs in `below..above` have been taken, or are being taken.
        let (mut below, mut above) = (run, run + 1);
        loop {
            let points = self.points[self.runs[next]..self.runs[next + 1]].iter().take(count + 1);
            best.extend(points.map(|&point| key(objective.term(own, unkey(point).0), unkey(point).1)));
            let left = below.checked_sub(1).map_or(u64::MAX, |run| self.offer(objective, own, run));
            let right = if above + 1 < self.runs.len() { self.offer(objective, own, above) } else { u64::MAX };
            // Runs come by rising term, so the entry at `count` has the largest that matters.
            if left.min(right) == u64::MAX || best.get(count).is_some_and(|last| left.min(right) >> 32 > last >> 32) {
                break;
            }
            if left < right {
                below -= 1;
                next = below;
            } else {
                next = above;
                above += 1;
            }
        }
        best.sort_unstable();
        for &point in &self.points[self.runs[run]..self.runs[run + 1]] {
            let others = best.iter().map(|&key| key as u32).filter(|&other| other != point as u32);
            for (slot, other) in self.matches[unkey(point).1 * count..][..count].iter_mut().zip(others) {
                *slot = other;
            }
        }
        self.spare = best;
    }
}
