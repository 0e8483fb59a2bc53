//! The ledger as an oracle: it looks pairs up, and pays for the rest.

use rustc_hash::FxHashMap;

use super::Ledger;
use crate::error::Result;
use crate::measure::{Cost, Oracle, Pair, Scale, Value};

#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    ledger: &'a Ledger<'a>,
    /// False where the caller has seen that the pairs are unknown.
    looks_up: bool,
    /// Whether a pair's reverse may stand in for it.
    takes_reverse: bool,
    remembers: bool,
    /// It gives distances on this scale in place of values.
    scale: Scale,
}

impl Ledger<'_> {
    fn view(&self) -> View<'_> {
        let takes_reverse = self.spec().is_symmetric();
        View { ledger: self, looks_up: true, takes_reverse, remembers: self.remembers, scale: Scale::PLAIN }
    }

    /// An oracle of distances that steer searches, and never stand in an answer. So it may take a pair's reverse for
    /// the pair where the measure merely looks symmetric.
    pub fn steering(&self, scale: Scale, takes_reverse: bool) -> View<'_> {
        View { scale, takes_reverse: takes_reverse || self.spec().is_symmetric(), ..self.view() }
    }

    /// An oracle for pairs that will not be asked for again.
    pub fn once(&self) -> View<'_> {
        View { remembers: false, ..self.view() }
    }
}

impl View<'_> {
    /// For pairs that will be asked for again. It remembers even cheap ones.
    pub fn remembering(self) -> Self {
        Self { remembers: true, ..self }
    }

    /// For pairs that are not among [those known](Ledger::for_each_known).
    pub fn of_unknown_pairs(self) -> Self {
        // Under a measure that answers both ways, a call also makes another pair known.
        Self { looks_up: self.ledger.spec().both_ways, ..self }
    }

    fn look_up_or_pay(&self, pairs: &[Pair]) -> Result<Vec<Value>> {
        let ledger = self.ledger;
        let look_up = |&pair| if self.takes_reverse { ledger.known_either_way(pair) } else { ledger.look_up(pair) };
        let found = pairs.iter().map(look_up).collect::<Result<Vec<_>>>()?;
        let both_ways = ledger.spec().both_ways;
        if !self.remembers && !both_ways && found.iter().all(Option::is_none) {
            return ledger.pay(pairs, false);
        }
        // A pair that is asked for twice is paid for once.
        let key = |(a, b): Pair| if self.takes_reverse || both_ways { (a.max(b), a.min(b)) } else { (a, b) };
        let mut unknown = vec![];
        let mut places = FxHashMap::default();
        for (&pair, _) in pairs.iter().zip(&found).filter(|(_, found)| found.is_none()) {
            places.entry(key(pair)).or_insert_with(|| {
                unknown.push(pair);
                unknown.len() - 1
            });
        }
        let paid = ledger.pay(&unknown, self.remembers)?;
        let value = |(&pair, found): (&Pair, Option<Value>)| {
            if let Some(known) = found {
                return Ok(known);
            }
            let place = places[&key(pair)];
            // If the reverse was paid for instead, that call has brought this pair's own value.
            if unknown[place] == pair || self.takes_reverse {
                Ok(paid[place])
            } else {
                Ok(self.look_up_or_pay(&[pair])?[0])
            }
        };
        pairs.iter().zip(found).map(value).collect()
    }
}

impl Oracle for View<'_> {
    fn cost(&self) -> Cost {
        self.ledger.cost()
    }

    fn full_batch(&self) -> usize {
        self.ledger.full_batch()
    }

    fn values(&self, pairs: &[Pair]) -> Result<Vec<Value>> {
        let values = if self.looks_up { self.look_up_or_pay(pairs) } else { self.ledger.pay(pairs, self.remembers) };
        Ok(values?.into_iter().map(|value| Value(self.scale.distance(value))).collect())
    }
}

impl Oracle for Ledger<'_> {
    fn cost(&self) -> Cost {
        self.meter.cost()
    }

    fn full_batch(&self) -> usize {
        self.meter.full_batch()
    }

    fn values(&self, pairs: &[Pair]) -> Result<Vec<Value>> {
        self.view().values(pairs)
    }
}
