//! Runs [rounds](crate::rounds) on an index: gives them what it knows, pays for their pairs, and keeps their audit.

use super::numbering::Numbering;
use super::shortlists::{has_useful_hints, shortlists};
use crate::distances::Ledger;
use crate::error::Result;
use crate::graph::{Graph, Link, NEAR, VectorShape};
use crate::index::handle::Index;
use crate::measure::{Measure, Measured, Node, Oracle, Pair, Value};
use crate::monitor::Plan;
use crate::rounds::{Question, Rounds, Step, Until, usual_calls};
use crate::store::Audited;

/// The audits of so many different graphs are kept.
const MOST_AUDITS: usize = 16;
/// Links are added for so many objects at a time.
const LINKED_TOGETHER: usize = 4096;

/// What rounds have found, in the index's own nodes.
pub(super) struct Findings {
    rounds: Rounds,
    numbering: Numbering,
    /// Whether they are the answers. Otherwise a search still has to prove each.
    pub are_final: bool,
    calls: u64,
    audited: Option<Audited>,
    /// Whether later commands can start from them.
    are_calls_kept: bool,
}

/// A graph that is about to be made.
pub(super) struct Job {
    pub question: Question,
    pub numbering: Numbering,
    pub until: Until,
    /// See [`Audited::restriction`].
    pub restriction: u64,
}

impl Job {
    /// Rounds that start from all that the ledger knows.
    pub fn load(&self, ledger: &Ledger<'_>) -> Result<Rounds> {
        let mut rounds = Rounds::new(self.question.clone());
        rounds.learn(|learn| {
            let mut add = |pair, value| self.numbering.objects_of(pair).into_iter().for_each(|pair| learn(pair, value));
            ledger.for_each_known(|pair, value| {
                add(pair, value);
                Ok(())
            })?;
            for &node in &self.numbering.nodes {
                ledger.still_failed(node)?.into_iter().for_each(|other| add((node, other.node), other.value));
            }
            Ok(())
        })?;
        Ok(rounds)
    }

    /// The recall that an earlier audit vouches for, if that is enough. A graph of fewer neighbours misses no more
    /// pairs than the audited one.
    pub fn audited_before<M: Measure>(&self, index: &Index<M>, rounds: &Rounds) -> Option<f64> {
        let wanted = match self.until {
            Until::Recall(recall) => recall,
            Until::Proof | Until::Columns => 1.0,
            Until::Budget(_) => return None,
        };
        let k = self.question.k as u64;
        let mut audits = index.folder.read_audits(&index.snapshot().manifest);
        audits.retain(|it| it.restriction == self.restriction && it.k >= k && it.known_pairs <= rounds.known_pairs());
        let recall =
            |it: &Audited| if it.k == k { it.recall } else { 1.0 - (1.0 - it.recall) * it.k as f64 / k as f64 };
        audits.iter().map(recall).reduce(f64::max).filter(|&recall| recall >= wanted)
    }

    /// The least and the most calls that it usually takes beyond the `known` pairs, at `factor` times the default.
    pub fn usual_calls<M: Measure>(&self, index: &Index<M>, factor: u64, known: u64) -> Result<[u64; 2]> {
        Ok(usual_calls(&self.question, has_useful_hints(index)?).map(|calls| (factor * calls).saturating_sub(known)))
    }

    pub fn run<M: Measure>(self, index: &Index<M>, ledger: &Ledger<'_>) -> Result<Findings> {
        index.monitor.stage("reading what is known", 0);
        let mut rounds = self.load(ledger)?;
        let known_before = rounds.known_pairs();
        let seed = index.state.settings.seed;
        let mut payer =
            Payer { index, ledger, numbering: &self.numbering, part_size: 0, has_warned: false, has_tested: false };
        let earlier = self.audited_before(index, &rounds);
        let recall = match (self.until, earlier) {
            (Until::Recall(_), Some(_)) => earlier,
            (Until::Proof, Some(_)) => {
                rounds.run(Until::Columns, &[], seed, &mut |step, pairs| payer.pay(step, pairs))?
            }
            (mut until, _) => {
                let shortlists = shortlists(index, ledger, &self.numbering, &mut rounds, until)?;
                if let Until::Budget(calls) = &mut until {
                    *calls -= rounds.known_pairs() - known_before;
                }
                rounds.run(until, &shortlists, seed, &mut |step, pairs| payer.pay(step, pairs))?
            }
        };
        let known_pairs = rounds.known_pairs();
        let calls = known_pairs - known_before;
        if calls > 0 && index.is_lazy() && index.spec().is_symmetric() && !index.spec().stable {
            // No build has held the measure to this claim on near pairs.
            ledger.test_symmetry()?;
        }
        let are_final = self.until != Until::Proof || rounds.unknown_pairs() == 0;
        let recall = if self.until == Until::Proof { Some(1.0) } else { recall };
        let audited = recall.map(|recall| Audited {
            restriction: self.restriction,
            k: self.question.k as u64,
            recall,
            known_pairs,
        });
        Ok(Findings {
            rounds,
            numbering: self.numbering,
            are_final,
            calls,
            audited,
            are_calls_kept: !ledger.is_cheap(),
        })
    }
}

/// Pays for the pairs that rounds ask for, and shows how far they are.
struct Payer<'a, M: Measure> {
    index: &'a Index<M>,
    ledger: &'a Ledger<'a>,
    numbering: &'a Numbering,
    part_size: usize,
    has_warned: bool,
    /// Whether a lazy index's measure has had the tests that a build would have made on its sample.
    has_tested: bool,
}

impl<M: Measure> Payer<'_, M> {
    fn pay(&mut self, step: Step, pairs: &[Pair]) -> Result<Vec<Value>> {
        let monitor = &*self.index.monitor;
        let stage = match step {
            Step::Column => "measuring a few objects against all".into(),
            Step::Round { number, recall: None, .. } => format!("round {number}"),
            Step::Round { number, recall: Some(recall), .. } => format!("round {number}, {} found", percent(recall)),
            Step::Rest => "measuring the pairs that are left".into(),
        };
        if let Step::Round { most_of: Some(unknown), .. } = step
            && !std::mem::replace(&mut self.has_warned, true)
        {
            self.warn_of_all_pairs(unknown);
        }
        monitor.stage(&stage, pairs.len() as u64);
        let pairs: Vec<_> = pairs.iter().map(|&pair| self.numbering.nodes_of(pair)).collect();
        let values = self.ledger.values_in_parts(&pairs, monitor, &mut self.part_size)?;
        if matches!(step, Step::Round { .. }) && self.index.is_lazy() && !std::mem::replace(&mut self.has_tested, true)
        {
            self.ledger.learn_noise()?;
            if self.index.spec().is_symmetric() && !self.index.spec().stable {
                self.ledger.test_symmetry()?;
            }
        }
        Ok(values)
    }

    fn warn_of_all_pairs(&self, unknown: u64) {
        let monitor = &*self.index.monitor;
        monitor.warning(&format!(
            "known pairs say little about the others, so this recall will take most of the {unknown} pairs that are \
             left; a radius, hints or a budget may take far fewer"
        ));
        let seconds_per_call = self.ledger.seconds_per_call().unwrap_or(0.0);
        monitor.planned(&Plan::new(self.numbering.nodes.len(), unknown, seconds_per_call));
    }
}

/// It is rounded down, so that only all is 100%.
fn percent(share: f64) -> String {
    format!("{:.1}%", (share * 1000.0).floor() / 10.0)
}

impl Findings {
    /// The values that the rounds have kept of a node. Its answer is among them.
    pub fn row(&self, node: Node) -> impl Iterator<Item = Measured> {
        let row = self.numbering.object_of(node).into_iter().flat_map(|object| self.rounds.row(object));
        row.map(|other| Measured { node: self.numbering.nodes[other.node as usize], ..other })
    }

    /// Whether the node has been measured against all that could be in its answer.
    pub fn is_whole(&self, node: Node) -> bool {
        self.numbering.object_of(node).is_some_and(|object| self.rounds.is_whole(object))
    }

    /// A round's calls serve many answers at once, so each answer gets an even share.
    pub fn share_of_calls(&self, node: Node) -> u64 {
        let objects = self.numbering.nodes.len() as u64;
        let share = |object: Node| self.calls / objects + u64::from(u64::from(object) < self.calls % objects);
        self.numbering.object_of(node).map_or(0, share)
    }

    /// The index's graph with the links that the rounds have found, and the node of each of its columns. A lazy index
    /// has no columns, so it gets those of the rounds.
    pub fn graph<M: Measure>(&self, index: &Index<M>) -> Result<(Graph, Vec<Option<Node>>)> {
        let stored = &index.snapshot().contents.graph;
        let scale = index.snapshot().manifest.scale;
        let mut graph = stored.clone();
        let mut vantages = index.vantages();
        if index.is_lazy() {
            let columns = self.rounds.columns();
            vantages = columns.iter().map(|column| Some(self.numbering.nodes[column.object as usize])).collect();
            graph = Graph::new(VectorShape { chosen: columns.len(), columns: columns.len() });
            graph.removed = stored.removed.clone();
            for node in 0..stored.len() as Node {
                let value =
                    |values: &[Value]| self.numbering.object_of(node).map_or(Value::NO_MATCH, |it| values[it as usize]);
                graph.push(
                    &columns.iter().map(|column| scale.distance(value(&column.values))).collect::<Vec<_>>(),
                    &[],
                )?;
            }
        }
        for nodes in self.numbering.nodes.chunks(LINKED_TOGETHER) {
            let links_of = |&node: &Node| {
                let nearest = self.row(node).take(NEAR).filter(|other| other.value.is_match());
                nearest.map(move |other| (node, Link { node: other.node, distance: scale.distance(other.value) }))
            };
            graph.offer(&nodes.iter().flat_map(links_of).collect::<Vec<_>>())?;
        }
        graph.fold().map(|()| (graph, vantages))
    }

    /// Says what the audit has found, and keeps that for the next graph. The calls must have been checked.
    pub fn announce<M: Measure>(&self, index: &Index<M>) {
        let Some(audited) = self.audited else { return };
        if self.are_final && self.rounds.unknown_pairs() > 0 {
            let per_object = self.calls as f64 / self.numbering.nodes.len() as f64;
            let share = percent(audited.recall);
            index.monitor.notice(&format!(
                "by an audit, about {share} of the true neighbours were found, for {per_object:.1} calls per object"
            ));
        }
        if self.are_calls_kept {
            let manifest = &index.snapshot().manifest;
            let mut audits = index.folder.read_audits(manifest);
            audits.retain(|other| (other.restriction, other.k) != (audited.restriction, audited.k));
            audits.push(audited);
            index.folder.write_audits(manifest, &audits[audits.len().saturating_sub(MOST_AUDITS)..]);
        }
    }
}
