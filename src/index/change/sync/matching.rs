//! Which arrival is which stored object.
//!
//! Two questions are kept apart. An arrival's *predecessor* is the object that it is a later state of, and whose label
//! and meta it gets. Its *twin* is an object that the measure cannot tell from it, and whose distances it gets.
//! A file that was only renamed has one object as both.

use std::collections::{HashMap, HashSet, VecDeque};

use super::arrivals::{Arrival, Arrivals};
use super::coverage::Absence;
use crate::distances::Hashes;
use crate::error::Result;
use crate::index::change::succession::Match;
use crate::measure::Measure;
use crate::store::{Listing, Naming, Source};

/// A stored object that no entry has been found to be, so far.
pub(super) struct Missing<'a> {
    pub node: u32,
    pub listing: Listing<'a>,
    pub absence: Absence<'a>,
}

impl Missing<'_> {
    /// Whether an entry with its content and another name may be this object.
    fn may_have_moved(&self) -> bool {
        self.absence != Absence::Elsewhere
    }
}

/// Copies are told apart by these, in this order: the file's name, its folder, and nothing.
fn marks(id: &str) -> [(usize, &str); 3] {
    let (folder, name) = id.rsplit_once('/').unwrap_or(("", id));
    [(0, name), (1, folder), (2, "")]
}

struct Matcher<'a> {
    arrivals: &'a [Arrival],
    missing: HashMap<u32, (&'a Missing<'a>, u64)>,
    /// Whether an id that was given is part of its object, as under a server.
    counts_ids: bool,
    matches: Vec<Match>,
    /// The nodes that are no arrival's predecessor yet.
    free: HashSet<u32>,
}

/// The match of each arrival. `missing` is in the order of input.
pub(super) fn matches<M: Measure>(arrivals: &Arrivals<'_, M>, missing: &[Missing<'_>]) -> Result<Vec<Match>> {
    let index = arrivals.index;
    let mut matcher = Matcher {
        arrivals: &arrivals.list,
        missing: HashMap::new(),
        counts_ids: index.spec().is_shown_ids() || index.own_spec.is_shown_ids(),
        matches: vec![Match::default(); arrivals.list.len()],
        free: missing.iter().map(|object| object.node).collect(),
    };
    let mut alike = HashMap::<_, VecDeque<_>>::new();
    for object in missing {
        let fingerprint = Hashes::of_listing(index.spec(), &index.snapshot().objects, &object.listing)?.fingerprint;
        matcher.missing.insert(object.node, (object, fingerprint));
        if object.may_have_moved() && !matcher.is_bound_to_id(&object.listing) {
            for mark in marks(object.listing.id) {
                alike.entry((fingerprint, mark)).or_default().push_back(object.node);
            }
        }
    }
    let same_file = |arrival: &Arrival| match arrival.naming {
        Naming::File => arrivals.by_key.get(&arrival.file_key?).copied(),
        Naming::Own | Naming::Row => None,
    };

    // An id that was given says who an object is.
    matcher.pair(|matcher, arrival| {
        let namesake = arrival.namesake.filter(|&node| matcher.may_replace(arrival, node));
        if arrival.naming == Naming::Own { namesake } else { None }
    });
    // The same file with the same content, under any name; and then the same content under the same name.
    matcher.pair(|matcher, arrival| same_file(arrival).filter(|&node| matcher.is_twin(arrival, node)));
    matcher.pair(|matcher, arrival| arrival.namesake.filter(|&node| matcher.is_twin(arrival, node)));
    // A file that was edited in place, even if a copy of it still has the old content.
    matcher.pair(
        |_, arrival| {
            if alike.contains_key(&(arrival.fingerprint, marks("")[2])) { None } else { same_file(arrival) }
        },
    );
    // The same content under another name.
    for mark in 0..3 {
        matcher.pair(|matcher, arrival| {
            if matcher.brings_binding_id(arrival) {
                return None;
            }
            let nodes = alike.get_mut(&(arrival.fingerprint, marks(&arrival.id)[mark]))?;
            std::iter::from_fn(|| nodes.pop_front()).find(|node| matcher.free.contains(node))
        });
    }
    // Other content in the same file, or under the same name.
    matcher.pair(|_, arrival| same_file(arrival));
    matcher.pair(|matcher, arrival| arrival.namesake.filter(|&node| matcher.may_replace(arrival, node)));

    matcher.choose_twins(missing);
    Ok(matcher.matches)
}

impl<'a> Matcher<'a> {
    /// Gives each arrival that has no predecessor yet the node that `choose` names, if that is free.
    fn pair(&mut self, mut choose: impl FnMut(&Self, &'a Arrival) -> Option<u32>) {
        for (place, arrival) in self.arrivals.iter().enumerate() {
            if self.matches[place].predecessor.is_none()
                && let Some(node) = choose(self, arrival)
                && self.free.remove(&node)
            {
                self.matches[place].predecessor = Some(node);
            }
        }
    }

    fn brings_binding_id(&self, arrival: &Arrival) -> bool {
        self.counts_ids && arrival.naming == Naming::Own
    }

    fn is_bound_to_id(&self, listing: &Listing<'_>) -> bool {
        self.counts_ids && listing.provenance.naming == Naming::Own && listing.provenance.source != Source::Unknown
    }

    fn is_twin(&self, arrival: &Arrival, node: u32) -> bool {
        self.missing.get(&node).is_some_and(|&(object, fingerprint)| {
            let counts_id = self.brings_binding_id(arrival) || self.is_bound_to_id(&object.listing);
            fingerprint == arrival.fingerprint && (!counts_id || object.listing.id == arrival.id)
        })
    }

    /// The index may hold the only copy of an object that was inserted from elsewhere.
    fn may_replace(&self, arrival: &Arrival, node: u32) -> bool {
        let is_protected = |object: &Missing<'_>| {
            object.listing.provenance.source == Source::Inserted && object.absence != Absence::Gone
        };
        self.is_twin(arrival, node) || self.missing.get(&node).is_some_and(|(object, _)| !is_protected(object))
    }

    /// A twin is the predecessor where that can be. Otherwise it is any node that would go, so that its distances stay.
    fn choose_twins(&mut self, missing: &[Missing<'_>]) {
        let mut kept = HashSet::new();
        for (place, arrival) in self.arrivals.iter().enumerate() {
            self.matches[place].twin = self.matches[place].predecessor.filter(|&node| self.is_twin(arrival, node));
            kept.extend(self.matches[place].twin);
        }
        let mut spare = HashMap::<_, Vec<_>>::new();
        for object in missing.iter().filter(|object| !self.free.contains(&object.node) && !kept.contains(&object.node))
        {
            if !self.is_bound_to_id(&object.listing) {
                spare.entry(self.missing[&object.node].1).or_default().push(object.node);
            }
        }
        for (place, arrival) in self.arrivals.iter().enumerate() {
            if self.matches[place].twin.is_none() && !self.brings_binding_id(arrival) {
                self.matches[place].twin = spare.get_mut(&arrival.fingerprint).and_then(Vec::pop);
            }
        }
    }
}
