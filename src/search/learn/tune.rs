//! Tunes guided search to an index's own data, from its probes and at no cost in calls.

use rayon::prelude::*;

use super::calibrate::{FEWEST_PROBES, effort, traces};
use super::probe::Probe;
use super::train::{Example, examples, fit};
use crate::error::Result;
use crate::monitor::{Monitor, go_on};
use crate::search::guided::limits::{Calibration, DEEP};
use crate::search::guided::tuning::Tuning;
use crate::search::space::Space;

/// Numbers of vantage objects that guided search may start with.
const PREFIXES: [usize; 9] = [2, 3, 4, 6, 8, 12, 16, 24, 32];
/// The k that tunings are compared on.
const USUAL_K: usize = 10;
/// Every probe of this many is kept out of training.
const HELD_OUT: usize = 4;

type Truths<'a> = Vec<(&'a Probe, Vec<f32>)>;

fn truths<'a>(space: Space<'_>, probes: &'a [Probe]) -> Truths<'a> {
    // What a much smaller index showed says little about this one.
    let current = probes.iter().filter(|probe| probe.horizon as usize * 4 >= space.graph.len());
    current.map(|probe| (probe, probe.truth(space.graph))).filter(|(_, truth)| !truth.is_empty()).collect()
}

impl Tuning {
    /// Trained, and then calibrated.
    pub fn fitted(space: Space<'_>, probes: &[Probe], seed: u64, monitor: &dyn Monitor) -> Result<Self> {
        Self::calibrated(Space { tuning: &Self::trained(space, probes, seed, monitor)?, ..space }, probes)
    }

    /// The same tuning with its stopping rule measured anew.
    pub fn calibrated(space: Space<'_>, probes: &[Probe]) -> Result<Self> {
        Ok(Self { calibration: Calibration::new(space, &truths(space, probes))?, ..space.tuning.clone() })
    }

    /// A new model and prefix, where they beat the old ones on probes that were held out.
    /// The result has no calibration.
    pub fn trained(space: Space<'_>, probes: &[Probe], seed: u64, monitor: &dyn Monitor) -> Result<Self> {
        let old = Self { calibration: Calibration::default(), ..space.tuning.clone() };
        let all = truths(space, probes);
        if all.len() < FEWEST_PROBES {
            return Ok(old);
        }
        let part = |held_out: bool| {
            all.iter()
                .enumerate()
                .filter(|(i, _)| (i % HELD_OUT == 0) == held_out)
                .map(|(_, probe)| probe.clone())
                .collect::<Truths<'_>>()
        };
        let (training, held_out) = (part(false), part(true));
        let k = all.iter().map(|(_, truth)| truth.len()).max().unwrap_or(1).min(USUAL_K);
        let effort_of = |tuning: &Self, probes: &Truths<'_>| {
            go_on(monitor)?;
            Ok(effort(&traces(Space { tuning, ..space }, probes, k, -7.0)?))
        };
        let usable = space.vantages.iter().flatten().count();
        let mut prefixes: Vec<_> = PREFIXES.map(|prefix| prefix.min(usable)).into();
        prefixes.dedup();

        // A first model, which has seen every prefix, chooses one. The second learns from the first's searches.
        let mut seen = gather(space, &old, &prefixes, &training, seed)?;
        if seen.is_empty() {
            return Ok(old);
        }
        let mut first = Self { model: Box::new(fit(&seen, seed)), ..old.clone() };
        let mut best = (f32::INFINITY, usable);
        for &prefix in prefixes.iter().rev() {
            first.prefix = prefix;
            let effort = effort_of(&first, &all)?;
            if effort > best.0 * 1.1 {
                break;
            } else if effort < best.0 {
                best = (effort, prefix);
            }
        }
        first.prefix = best.1;
        seen.truncate(seen.len() / 2);
        for round in 1..=2 {
            seen.extend(gather(space, &first, &[first.prefix], &training, seed.wrapping_add(round))?);
        }
        let second = Self { model: Box::new(fit(&seen, seed)), ..first };
        // The comparison is noisy, and the new model has seen the index as it is now.
        Ok(if effort_of(&second, &held_out)? < 1.05 * effort_of(&old, &held_out)? { second } else { old })
    }
}

/// Examples from a replay of each probe, with a random k and one of `prefixes`.
fn gather(
    space: Space<'_>,
    tuning: &Tuning,
    prefixes: &[usize],
    probes: &Truths<'_>,
    seed: u64,
) -> Result<Vec<Example>> {
    let replay = |(index, (probe, truth)): (usize, &(&Probe, Vec<f32>))| {
        let mut rng = fastrand::Rng::with_seed(crate::format::hash(bytemuck::bytes_of(&[seed, index as u64])));
        let tuning = Tuning { prefix: prefixes[rng.usize(..prefixes.len())], ..tuning.clone() };
        let k = if rng.u8(..3) == 0 { USUAL_K } else { (DEEP as f32).powf(rng.f32()).round() as usize };
        examples(Space { tuning: &tuning, ..space }, probe, truth, k.min(truth.len()), rng.u64(..))
    };
    Ok(probes.par_iter().enumerate().map(replay).collect::<Result<Vec<_>>>()?.concat())
}
