//! A second way to stop, for answers that end at a gap or a ceiling: beyond it no search can tell one
//! object from another, and only the hints' order shows that nothing nearer is left.

use serde::{Deserialize, Serialize};

use super::stop_rule::MISSES;
use crate::error::Result;
use crate::hints::{Hints, Shortlist};
use crate::search::visited::Visited;

/// Numbers of nodes that a shortlist may name in vain before a search gives up.
pub const PATIENCES: [usize; 4] = [64, 128, 256, 512];

/// For each of the `MISSES` and `PATIENCES`, the distance below which that patience keeps to that miss.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reach(pub [[f32; PATIENCES.len()]; MISSES.len()]);

impl Reach {
    /// The nodes that have to be measured before all within the search's bound is taken as found.
    /// `None` if the hints cannot vouch for that bound, or have failed this search.
    pub(in crate::search) fn owed(
        &self,
        recall: f32,
        hints: &Hints,
        shortlist: &Shortlist,
        visited: &Visited<'_>,
    ) -> Result<Option<Vec<u32>>> {
        // A tie with the k-th would gain nothing.
        let bound = Some(visited.bound()).filter(|&bound| bound < visited.goal.radius);
        let bound = bound.map_or(visited.goal.radius, f32::next_down);
        let limits = MISSES.iter().position(|&miss| miss * 0.999 <= 1.0 - recall).map(|place| self.0[place]);
        let Some(least) = limits.and_then(|limits| limits.iter().position(|&limit| bound < limit)) else {
            return Ok(None);
        };
        let within = visited.seen.iter().filter(|link| link.distance <= bound);
        let within: usize = within.map(|link| hints.has(link.node).map(usize::from)).sum::<Result<_>>()?;
        let owed_by = |&(mut patience): &usize| {
            let (mut owed, mut named) = (vec![], 0);
            for link in &shortlist.nearest {
                match visited.distance(link.node) {
                    _ if patience == 0 => break,
                    Some(distance) if distance <= bound => named += 1,
                    known => {
                        owed.extend(known.is_none().then_some(link.node));
                        patience -= 1;
                    }
                }
            }
            // What was found in another way shows how far this shortlist has to be followed.
            (patience == 0 && named == within).then_some(owed)
        };
        let owed = PATIENCES[least..].iter().find_map(owed_by);
        let is_paid = owed.as_ref().is_some_and(Vec::is_empty);
        if !is_paid || visited.goal.trusts_hints {
            return Ok(owed);
        }
        has_led_to_answer(shortlist, visited).then(|| linked_within(bound, visited)).transpose()
    }
}

/// The unmeasured nodes that lie within `bound` of one that does so of the query. A wrong hint can name one
/// neighbour by chance. These are the likeliest others, and one that the shortlist has not named gives it away.
fn linked_within(bound: f32, visited: &Visited<'_>) -> Result<Vec<u32>> {
    let mut nodes = vec![];
    for found in visited.seen.iter().filter(|link| link.distance <= bound) {
        let mut links = visited.graph.links(found.node)?.filter(|link| link.distance <= bound).collect();
        visited.keep_those_to_follow(found.node, &mut links);
        nodes.extend(links.iter().map(|link| link.node).filter(|&node| visited.distance(node).is_none()));
    }
    nodes.sort_unstable();
    nodes.dedup();
    Ok(nodes)
}

/// Whether the first nodes of a shortlist hold a part of the answer that is nearer than a ceiling. A hint that
/// belongs to another object leads to nothing, just as the right hint of an object with no relatives does.
fn has_led_to_answer(shortlist: &Shortlist, visited: &Visited<'_>) -> bool {
    let first = shortlist.nearest.iter().take(PATIENCES[0]).filter(|link| visited.may_answer(link.node));
    let nearest = first.filter_map(|link| visited.distance(link.node)).fold(f32::INFINITY, f32::min);
    nearest <= visited.bound() && visited.seen.iter().any(|link| link.distance > nearest)
}
