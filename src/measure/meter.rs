//! The one way to the measure: every call is counted, checked and journalled here.

use std::ops::{ControlFlow, Deref};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Batch, Journal, Measure, PairTable};
use crate::error::{Error, Failure, Result};
use crate::format;
use crate::monitor::{Monitor, go_on};

/// The numbers of two objects, in the order of the measure's arguments.
pub(crate) type Pair = (u32, u32);

/// The range of distances other than 0: what `f32` holds at full precision, with room for sums.
const RANGE: std::ops::RangeInclusive<f64> = 1e-37..=1e37;
/// A distance this little below 0 is rounding.
const ROUNDING_BELOW_ZERO: f64 = -1e-6;
/// Journalled pairs that are measured again before the journal is believed.
const RECHECKS: usize = 4;
/// Past this many calls, those of a measure as quick as reading them back are not journalled.
const ALWAYS_JOURNALLED: u64 = 1_000_000;
const CHEAP_SECONDS: f64 = 5e-6;

/// A measure's result as a distance, or why it is none.
pub(crate) fn checked(value: f64) -> Result<f32, String> {
    match value {
        ROUNDING_BELOW_ZERO..=0.0 => Ok(0.0),
        _ if RANGE.contains(&value) => Ok(value as f32),
        _ if value.is_nan() => Err("the distance is NaN (not a number)".into()),
        _ if value.is_infinite() => Err("the distance is infinite".into()),
        _ if value < 0.0 => Err(format!("the distance {value} is negative")),
        _ => Err(format!("the distance {value:e} is outside the range 1e-37 to 1e37; rescale the distances")),
    }
}

/// Whether two measurements of a pair are the same but for rounding.
pub(crate) fn agree(a: f32, b: f32) -> bool {
    (a - b).abs() <= 1e-4 * a.max(b)
}

/// Distances between numbered objects. The engine sees no more of a measure than this.
pub(crate) trait Oracle: Sync {
    fn distances(&self, pairs: &[Pair]) -> Result<Vec<f32>>;

    /// See [`Measure::is_quick`].
    fn is_quick(&self) -> bool {
        false
    }

    /// The same for a long batch, with a step of progress per pair.
    fn distances_with_progress(&self, pairs: &[Pair], monitor: &dyn Monitor) -> Result<Vec<f32>> {
        // Parts double while they are quick, so that a slow measure shows signs of life.
        let (mut distances, mut part) = (Vec::with_capacity(pairs.len()), 256);
        while distances.len() < pairs.len() {
            let (start, pairs) = (Instant::now(), &pairs[distances.len()..pairs.len().min(distances.len() + part)]);
            distances.extend(self.distances(pairs)?);
            monitor.advance(pairs.len() as u64);
            part *= if start.elapsed().as_secs() < 1 { 2 } else { 1 };
        }
        Ok(distances)
    }
}

/// An object that was at hand, or had to be decoded.
pub(crate) enum Loaded<'a, O> {
    Borrowed(&'a O),
    Owned(O),
}

impl<O> Deref for Loaded<'_, O> {
    type Target = O;

    fn deref(&self) -> &O {
        match self {
            Self::Borrowed(object) => object,
            Self::Owned(object) => object,
        }
    }
}

/// Numbered objects.
pub(crate) trait Objects<O>: Sync {
    fn load(&self, number: u32) -> Result<Loaded<'_, O>>;
    fn name(&self, number: u32) -> String;
    fn content_hash(&self, number: u32) -> Result<u64>;
}

pub(crate) struct Meter<'a, M: Measure> {
    measure: &'a M,
    objects: &'a dyn Objects<M::Object>,
    monitor: &'a dyn Monitor,
    salt: u64,
    /// Then it is symmetric, and cannot have changed.
    is_built_in: bool,
    /// Distances that need no check: from the index itself, or brought by the objects.
    trusted: PairTable,
    journal: Option<(Journal, PairTable)>,
    journal_holds: OnceLock<bool>,
    journal_hits: AtomicU64,
    calls: AtomicU64,
    thread_nanos: AtomicU64,
}

impl<'a, M: Measure> Meter<'a, M> {
    pub fn new(measure: &'a M, objects: &'a dyn Objects<M::Object>, monitor: &'a dyn Monitor) -> Self {
        Self {
            measure,
            objects,
            monitor,
            salt: 0,
            is_built_in: false,
            trusted: PairTable::default(),
            journal: None,
            journal_holds: OnceLock::new(),
            journal_hits: AtomicU64::new(0),
            calls: AtomicU64::new(0),
            thread_nanos: AtomicU64::new(0),
        }
    }

    /// Keeps calls in the file at `path`, and takes those that are already there.
    pub fn keep_journal(&mut self, path: &Path) -> Result<()> {
        let spec = self.measure.spec();
        self.salt = format::hash(&format::encode(&(&spec.name, &spec.setup)));
        self.is_built_in = spec.built_in;
        self.journal = Some(Journal::open(path, format::hash(&format::encode(&spec.metric(false))))?);
        Ok(())
    }

    /// Takes distances that are never to be paid for.
    pub fn trust(&mut self, known: impl IntoIterator<Item = Result<(Pair, f32)>>) -> Result<()> {
        for item in known {
            let (pair, distance) = item?;
            self.trusted.push(self.key(pair)?, distance);
        }
        self.trusted.sort();
        Ok(())
    }

    /// The seconds of a call, from the pairs among the first of `objects`, whose distances are kept.
    pub fn time_first_pairs(&mut self, objects: u32) -> Result<f64> {
        let mut seconds = 0.0;
        // Six calls are too few to time a quick measure by, and then more cost nothing.
        for rows in [0..4, 4..32] {
            let pairs: Vec<_> = rows.take_while(|&a| a < objects).flat_map(|a| (0..a).map(move |b| (a, b))).collect();
            if pairs.is_empty() || seconds > 0.005 {
                break;
            }
            let (calls, nanos) = (self.calls(), self.thread_nanos.load(Relaxed));
            let distances = self.distances(&pairs)?;
            if self.calls() > calls {
                seconds = (self.thread_nanos.load(Relaxed) - nanos) as f64 * 1e-9 / (self.calls() - calls) as f64;
            }
            self.trust(pairs.into_iter().zip(distances).map(Ok))?;
        }
        Ok(seconds)
    }

    pub fn calls(&self) -> u64 {
        self.calls.load(Relaxed)
    }

    pub fn seconds_per_call(&self) -> f64 {
        self.thread_nanos.load(Relaxed) as f64 * 1e-9 / self.calls().max(1) as f64
    }

    /// Drops the journal once the work is committed. A small change that made no use of what it
    /// found there leaves that for the work it belongs to.
    pub fn finish(&self, is_small_change: bool) {
        if let Some((journal, inherited)) = &self.journal {
            let unused = self.journal_hits.load(Relaxed) < inherited.len() as u64 / 2;
            journal.close(is_small_change && unused && self.journal_holds.get() != Some(&false));
        }
    }

    /// Measures `pairs` even if they are known.
    pub fn afresh(&self, pairs: &[Pair]) -> Result<Vec<f32>> {
        self.pay(pairs, None)
    }

    fn key(&self, (a, b): Pair) -> Result<u64> {
        let (a, b) = (self.objects.content_hash(a)?, self.objects.content_hash(b)?);
        Ok(if self.is_built_in {
            PairTable::key(self.salt, a.max(b), a.min(b))
        } else {
            PairTable::key(self.salt, a, b)
        })
    }

    /// A user's measure can change while its name does not, so the first hits are measured again.
    fn journal_holds(&self, journal: &Journal, inherited: &PairTable, hits: &[(Pair, f32)]) -> Result<bool> {
        if let Some(&verdict) = self.journal_holds.get() {
            return Ok(verdict);
        }
        let (pairs, before): (Vec<_>, Vec<_>) =
            hits.iter().step_by(hits.len().div_ceil(RECHECKS)).filter(|_| !self.is_built_in).copied().unzip();
        let now = self.afresh(&pairs)?;
        let changed = (0..pairs.len()).find(|&i| !agree(before[i], now[i]));
        match changed {
            _ if self.journal_holds.set(changed.is_none()).is_err() => {}
            None => journal
                .adopt(inherited)
                .map(|()| self.monitor.notice("going on with the calls that an earlier run paid for"))?,
            Some(i) => self.monitor.notice(&format!(
                "the measure has changed since the interrupted run ({:?} to {:?} was {} and is {}): starting \
                 afresh; the earlier calls stay in {} until this run ends",
                self.objects.name(pairs[i].0),
                self.objects.name(pairs[i].1),
                before[i],
                now[i],
                journal.set_aside()?.display(),
            )),
        }
        Ok(self.journal_holds.get() == Some(&true))
    }

    fn pay(&self, pairs: &[Pair], journal: Option<(&Journal, &[u64])>) -> Result<Vec<f32>> {
        let mut numbers = Vec::new();
        let mut slots = FxHashMap::with_capacity_and_hasher(pairs.len().min(1024) + 1, Default::default());
        let mut slot = |number| {
            *slots.entry(number).or_insert_with(|| {
                numbers.push(number);
                numbers.len() - 1
            })
        };
        let slotted: Vec<_> = pairs.iter().map(|&(a, b)| (slot(a), slot(b))).collect();
        let loaded = numbers.par_iter().with_min_len(32).map(|&number| self.objects.load(number));
        let loaded = loaded.collect::<Result<Vec<_>>>()?;
        let objects: Vec<_> = slotted.iter().map(|&(a, b)| (&*loaded[a], &*loaded[b])).collect();

        const UNREPORTED: u32 = u32::MAX;
        let results: Vec<_> = pairs.iter().map(|_| AtomicU32::new(UNREPORTED)).collect();
        let failure = OnceLock::new();
        let take = |index: usize, result: Result<f64, Failure>| {
            let distance =
                result.and_then(|value| Ok(checked(value)?)).map_err(|cause| self.blame(pairs[index], cause))?;
            results[index].store(distance.to_bits(), Relaxed);
            journal.map_or(Ok(()), |(journal, keys)| journal.record(keys[index], distance))?;
            go_on(self.monitor)
        };
        let report = |index, result| {
            if let Err(error) = take(index, result) {
                let _ = failure.set(error);
            }
            if failure.get().is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let start = Instant::now();
        self.measure.distances(&Batch::new(&objects, &report));
        // A quick measure's small batch stays on the thread of its search.
        let threads =
            if self.is_quick() && pairs.len() <= 64 { 1 } else { rayon::current_num_threads().min(pairs.len()) };
        self.thread_nanos.fetch_add(start.elapsed().as_nanos() as u64 * threads as u64, Relaxed);
        self.calls.fetch_add(pairs.len() as u64, Relaxed);

        journal.filter(|_| !self.is_quick()).map_or(Ok(()), |(journal, _)| journal.flush())?;
        // An interrupt also breaks the calls under way, and is then the true cause.
        go_on(self.monitor)?;
        if let Some(error) = failure.into_inner() {
            return Err(error);
        }
        let result = |(result, &pair): (AtomicU32, _)| match result.into_inner() {
            UNREPORTED => Err(self.blame(pair, "the batch ended without a result for this pair".into())),
            bits => Ok(f32::from_bits(bits)),
        };
        results.into_iter().zip(pairs).map(result).collect()
    }

    fn blame(&self, (a, b): Pair, cause: Failure) -> Error {
        Error::Measure { a: self.objects.name(a), b: self.objects.name(b), cause }
    }
}

impl<M: Measure> Oracle for Meter<'_, M> {
    fn is_quick(&self) -> bool {
        self.measure.is_quick()
    }

    fn distances(&self, pairs: &[Pair]) -> Result<Vec<f32>> {
        go_on(self.monitor)?;
        let worth_keeping = self.calls() < ALWAYS_JOURNALLED || self.seconds_per_call() > CHEAP_SECONDS;
        let journal = self.journal.as_ref().filter(|(_, inherited)| worth_keeping || inherited.len() > 0);
        if journal.is_none() && self.trusted.len() == 0 {
            return self.afresh(pairs);
        }
        let keys = pairs.iter().map(|&pair| self.key(pair)).collect::<Result<Vec<_>>>()?;
        let mut found: Vec<_> = keys.par_iter().with_min_len(256).map(|&key| self.trusted.get(key)).collect();
        if let Some((journal, inherited)) = journal {
            let hits = (0..pairs.len()).filter(|&i| found[i].is_none());
            let hits: Vec<_> = hits.filter_map(|i| Some((i, inherited.get(keys[i])?))).collect();
            let hit_pairs: Vec<_> = hits.iter().map(|&(i, distance)| (pairs[i], distance)).collect();
            if !hits.is_empty() && self.journal_holds(journal, inherited, &hit_pairs)? {
                self.journal_hits.fetch_add(hits.len() as u64, Relaxed);
                hits.into_iter().for_each(|(i, distance)| found[i] = Some(distance));
            }
        }
        let unknown = (0..pairs.len()).filter(|&i| found[i].is_none());
        let (unknown, keys): (Vec<_>, Vec<_>) = unknown.map(|i| (pairs[i], keys[i])).unzip();
        let journal = journal.filter(|_| worth_keeping).map(|(journal, _)| (journal, &keys[..]));
        let mut paid = if unknown.is_empty() { vec![] } else { self.pay(&unknown, journal)? }.into_iter();
        Ok(found.into_iter().filter_map(|known| known.or_else(|| paid.next())).collect())
    }
}
