//! For rounds, the targets that each object's hint points to.

use rayon::prelude::*;

use super::numbering::Numbering;
use crate::distances::Ledger;
use crate::error::Result;
use crate::graph::Link;
use crate::hints::{Form, Hints};
use crate::index::handle::Index;
use crate::measure::{Measure, Node, Oracle};
use crate::monitor::go_on;
use crate::rounds::{Question, Rounds, Until};

/// All shortlists together have about this many entries, which is 256 MiB, but each has at least the second number.
const MOST_ENTRIES: usize = 32 << 20;
const SHORTEST: usize = 32;
/// The two ways of comparing hints are tried on the first few of the shortlists of so many objects.
const TRIED_OBJECTS: usize = 40;
const TRIED_ENTRIES: usize = 4;

/// A build has rated its hints. A lazy index has not, and leaves it to the rounds to learn what they are worth.
pub(super) fn has_useful_hints<M: Measure>(index: &Index<M>) -> Result<bool> {
    if index.is_lazy() { Ok(index.snapshot().contents.hints.count()? > 0) } else { Ok(index.space(&[])?.takes_hints()) }
}

/// One for each object, or none. The `rounds` are given the few pairs that this may measure.
pub(super) fn shortlists<M: Measure>(
    index: &Index<M>,
    ledger: &Ledger<'_>,
    numbering: &Numbering,
    rounds: &mut Rounds,
    until: Until,
) -> Result<Vec<Vec<Link>>> {
    if !has_useful_hints(index)? || rounds.unknown_pairs() == 0 {
        return Ok(vec![]);
    }
    index.monitor.stage("comparing hints", numbering.nodes.len() as u64);
    let mut hints = index.snapshot().contents.hints.clone();
    let trial_calls = (2 * TRIED_OBJECTS * TRIED_ENTRIES) as u64;
    let can_afford_trial = !matches!(until, Until::Budget(calls) if calls < 20 * trial_calls);
    if index.is_lazy() && can_afford_trial {
        let by_angle = by_angle(&hints, numbering)?;
        if is_better(&by_angle, &hints, ledger, numbering, rounds)? {
            hints = by_angle;
        }
    }
    let length = (MOST_ENTRIES / numbering.nodes.len()).max(SHORTEST);
    let of_node = |&node: &Node| {
        go_on(&*index.monitor)?;
        index.monitor.advance(1);
        shortlist(&hints, node, length, numbering, rounds.question())
    };
    numbering.nodes.par_iter().map(of_node).collect()
}

fn shortlist(
    hints: &Hints,
    node: Node,
    length: usize,
    numbering: &Numbering,
    question: &Question,
) -> Result<Vec<Link>> {
    let is_target = |other| numbering.object_of(other).is_some_and(|object| question.is_target(object));
    let nearest = hints.shortlist_of(node, Node::MAX, is_target)?.map_or(vec![], |shortlist| shortlist.nearest);
    let as_object = |link: &Link| Some(Link { node: numbering.object_of(link.node)?, ..*link });
    Ok(nearest.iter().take(length).filter_map(as_object).collect())
}

/// The same hints, compared by their angles.
fn by_angle(plain: &Hints, numbering: &Numbering) -> Result<Hints> {
    let mut hints = Hints::new(Form { by_angle: true, length: plain.form.width(), ..plain.form });
    for &node in &numbering.nodes {
        hints.set(node, plain.row(node)?)?;
    }
    hints.fold().map(|()| hints)
}

/// Whether the `first` hints name nearer objects than the `second`, more often than not. Only the pairs that they
/// differ on are measured.
fn is_better(
    first: &Hints,
    second: &Hints,
    ledger: &Ledger<'_>,
    numbering: &Numbering,
    rounds: &mut Rounds,
) -> Result<bool> {
    let mut pairs = vec![];
    for &node in numbering.nodes.iter().step_by(numbering.nodes.len().div_ceil(TRIED_OBJECTS)) {
        let named = |hints| {
            let links = shortlist(hints, node, TRIED_ENTRIES, numbering, rounds.question())?;
            Result::Ok(links.iter().map(|link| numbering.nodes[link.node as usize]).collect::<Vec<_>>())
        };
        let [first, second] = [named(first)?, named(second)?];
        let only_first = first.iter().filter(|other| !second.contains(other));
        let only_second = second.iter().filter(|other| !first.contains(other));
        pairs.extend(only_first.zip(only_second).flat_map(|(&a, &b)| [(node, a), (node, b)]));
    }
    let values = ledger.values(&pairs)?;
    rounds.learn(|learn| {
        let calls = pairs.iter().zip(&values).filter_map(|(&pair, &value)| Some((numbering.objects_of(pair)?, value)));
        calls.for_each(|(pair, value)| learn(pair, value));
        Ok(())
    })?;
    let lead: i32 =
        values.chunks_exact(2).map(|duel| i32::from(duel[0] < duel[1]) - i32::from(duel[1] < duel[0])).sum();
    Ok(lead > 0)
}
