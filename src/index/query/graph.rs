//! The neighbours of every stored object: by rounds where those save calls, and otherwise by a search for each.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::answer::{Answer, Mode, Ranked};
use super::copies::Copies;
use super::in_rounds::Job;
use super::numbering::Numbering;
use super::request::{Query, TOGETHER};
use super::stored::StoredSearcher;
use crate::builtin::is_matrix;
use crate::distances::Numbered;
use crate::error::Result;
use crate::format;
use crate::measure::{Measure, Node};
use crate::monitor::Plan;
use crate::rounds::{Direction, Question, Until, usual_calls};
use crate::search::{DEFAULT_RECALL, Method};

/// Above this recall, a metric's proof takes fewer calls than an audit.
const HIGHEST_AUDITED_RECALL: f64 = 0.9995;
/// A proof takes about this many times the calls of a recall of 0.99, as on the benchmark's digits.
const PROOF_FACTOR: u64 = 3;
/// Re-ranking walks so many links of each object.
const RERANKED_LINKS: usize = 16;

/// What a [graph](Query::to_all) would cost.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct GraphPlan {
    /// The most that it can take: all pairs that are not known yet, or the budget.
    #[serde(flatten)]
    pub most: Plan,
    /// The calls that easy data takes, and that hard data takes. Data with no structure takes the most.
    pub usual_calls: [u64; 2],
}

/// How the answers of all objects are found.
#[derive(Clone, Copy)]
enum Way {
    Searches(Mode),
    Rounds(Until),
}

impl<M: Measure> Query<'_, M> {
    /// Answers for every stored object, in the order of input, and hands each id and answer to `each`.
    ///
    /// It starts from all that the index knows, and measures no pair twice. Unless the graph is exact, the monitor is
    /// told at the end what recall an audit has found. A [budget](Self::budget) is the mean of the calls per object.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("index");
    /// use vindex::{Builder, Entry, Index};
    /// let gap = vindex::measure::from_fn("gap/1", |a: &f64, b: &f64| Ok((a - b).abs()));
    /// Builder::new(gap.clone()).lazy().build(&path, (0..500).map(|n| Entry::new(n.to_string(), f64::from(n))))?;
    /// let mut calls = 0;
    /// Index::open(&path, gap)?.nearest(2).to_all(|_id, answer| {
    ///     calls += answer.calls;
    ///     Ok(())
    /// })?;
    /// assert!(calls < 500 * 499 / 4);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn to_all(&self, mut each: impl FnMut(&str, Answer) -> Result<()>) -> Result<()> {
        let operands = self.index.operands(&[]);
        let nodes = self.index.snapshot().contents.in_order()?;
        let mut searcher = self.searcher_for_all(&operands, &nodes, false)?;
        let mut hand_over = |node, ranked| each(operands.catalog.listing(node)?.id, self.with_names(ranked)?);
        if self.options.mutual {
            let mut answers = FxHashMap::default();
            self.answer_each(&mut searcher, &nodes, |node, ranked| {
                answers.insert(node, ranked);
                Ok(())
            })?;
            nodes.iter().try_for_each(|&node| hand_over(node, mutual_part(node, &answers)))?;
        } else {
            self.answer_each(&mut searcher, &nodes, hand_over)?;
        }
        searcher.finish()
    }

    fn answer_each(
        &self,
        searcher: &mut StoredSearcher<'_, M>,
        nodes: &[Node],
        mut each: impl FnMut(Node, Ranked) -> Result<()>,
    ) -> Result<()> {
        let index = self.index;
        index.monitor.stage("finding neighbours", nodes.len() as u64);
        let searches = searcher.findings.as_ref().is_none_or(|findings| !findings.are_final);
        let mut originals = FxHashMap::default();
        if searches && !self.options.rerank && matches!(index.method(searcher.mode, 0, index.len())?, Method::Triangles)
        {
            let catalog = &index.snapshot().contents.catalog;
            let mut copies = Copies::find(self.graph(&searcher.prepared), catalog, nodes, self.among()?, self.k)?;
            originals = copies.as_mut().map(|copies| std::mem::take(&mut copies.original)).unwrap_or_default();
            searcher.prepared.copies = copies;
        }
        // The later copies of an object share the answer of the first of them.
        let mut begun = FxHashSet::default();
        let mut shared = FxHashMap::<Node, Ranked>::default();
        for turn in nodes.chunks(TOGETHER) {
            let mut searched = turn.to_vec();
            searched.retain(|node| originals.get(node).is_none_or(|&original| begun.insert(original)));
            let mut answers: FxHashMap<_, _> = searched.iter().copied().zip(searcher.answer(&searched)?).collect();
            for &node in turn {
                let of_copy = || Ranked { calls: searcher.shared_calls(node), ..shared[&originals[&node]].clone() };
                let answer = answers.remove(&node).unwrap_or_else(of_copy);
                if let Some(&original) = originals.get(&node) {
                    shared.entry(original).or_insert_with(|| answer.clone());
                }
                each(node, answer)?;
            }
            index.monitor.advance(turn.len() as u64);
        }
        Ok(())
    }

    /// What [`to_all`](Self::to_all) would cost. It makes no call.
    pub fn plan_graph(&self) -> Result<GraphPlan> {
        let index = self.index;
        let operands = index.operands(&[]);
        let nodes = index.snapshot().contents.in_order()?;
        self.prepare_for_graph(nodes.len())?;
        let mut job = self.job(&nodes, false)?;
        let way = self.way(&job.question)?;
        if let Way::Rounds(until) = way {
            job.until = until;
        }
        let mut most = 0;
        let mut usual = [0; 2];
        if !is_matrix(index.spec()) {
            let rounds = job.load(&index.known_values(&operands)?)?;
            let is_audited = job.audited_before(index, &rounds).is_some();
            most = rounds.unknown_pairs();
            usual = match way {
                Way::Searches(Mode::VantageOnly) => [0; 2],
                Way::Rounds(Until::Budget(calls)) => [calls; 2],
                Way::Searches(_) if !index.spec().metric || index.is_lazy() => [most; 2],
                Way::Rounds(_) if is_audited => [0; 2],
                Way::Rounds(Until::Recall(_)) => job.usual_calls(index, 1, rounds.known_pairs())?,
                Way::Rounds(_) | Way::Searches(_) => job.usual_calls(index, PROOF_FACTOR, rounds.known_pairs())?,
            };
            if let Way::Rounds(Until::Budget(_)) | Way::Searches(Mode::VantageOnly) = way {
                most = most.min(usual[1]);
            }
        }
        let seconds_per_call = index.snapshot().manifest.profile.seconds_per_call;
        Ok(GraphPlan {
            most: Plan::new(nodes.len(), most, seconds_per_call),
            usual_calls: usual.map(|calls| calls.min(most)),
        })
    }

    /// A searcher for all these `nodes`, which are in the order of input. If rounds serve, it has run them.
    pub(super) fn searcher_for_all<'s>(
        &'s self,
        operands: &'s Numbered<'s, M>,
        nodes: &[Node],
        is_for_groups: bool,
    ) -> Result<StoredSearcher<'s, M>> {
        let index = self.index;
        let mut prepared = self.prepare_for_graph(nodes.len())?;
        let job = self.job(nodes, is_for_groups)?;
        let way = self.way(&job.question)?;
        let mut ledger =
            index.journalling_ledger(operands, matches!(way, Way::Rounds(_)) || !index.cost().is_quick())?;
        index.confirm(nodes.iter().copied())?;
        let mut findings = None;
        if let Way::Rounds(until) = way {
            let found = findings.insert(Job { until, ..job }.run(index, &ledger)?);
            if !found.are_final || self.options.rerank {
                let (graph, vantages) = found.graph(index)?;
                prepared.graph = Some(graph);
                prepared.vantages = vantages;
            }
        }
        ledger.serve_queries();
        let mut searcher = StoredSearcher::new(self, prepared, ledger, nodes);
        searcher.confirms = false;
        searcher.findings = findings;
        searcher.mode = match way {
            Way::Searches(mode) => mode,
            Way::Rounds(Until::Proof) => Mode::Exact,
            Way::Rounds(_) => self.mode,
        };
        Ok(searcher)
    }

    /// The job of an exact graph of these nodes. For groups, they have all passed the filters.
    fn job(&self, nodes: &[Node], is_for_groups: bool) -> Result<Job> {
        let spec = self.index.spec();
        let numbering = Numbering::new(nodes);
        let among = self.among()?;
        let targets = among.map(|among| among.iter().filter_map(|node| numbering.object_of(node)).collect());
        let direction = if spec.is_symmetric() {
            Direction::Symmetric
        } else if spec.both_ways {
            Direction::BothWays
        } else {
            Direction::OneWay
        };
        let question = Question {
            objects: nodes.len(),
            among: targets,
            k: if self.options.rerank { self.k.max(RERANKED_LINKS) } else { self.k },
            limit: self.limit(),
            is_for_groups,
            trusts_hints: self.options.trust_hints,
            direction,
            batch_overhead: self.index.cost().batch_overhead(),
            least_value: spec.values().nearest_possible(),
        };
        let passing: Option<Vec<_>> = among.map(|among| among.iter().collect());
        let is_restricted = passing.is_some() || question.limit.is_some() || question.trusts_hints;
        let restriction =
            format::hash(&format::encode(&(passing, question.limit, is_for_groups, question.trusts_hints)));
        Ok(Job { question, numbering, until: Until::Proof, restriction: if is_restricted { restriction } else { 0 } })
    }

    fn way(&self, question: &Question) -> Result<Way> {
        let index = self.index;
        // This refuses a recall or a budget that is out of range.
        index.method(
            self.mode,
            if question.limit.is_some() { 0 } else { self.k },
            question.targets().saturating_sub(1),
        )?;
        if !index.measure.can_be_called() || self.k == 0 || question.all_pairs() == 0 {
            return Ok(Way::Searches(self.mode));
        }
        let per_object = usual_calls(question, false)[0] as f32 / question.objects as f32;
        let is_scan_sooner = index.cost().prefers_scan(Some(per_object), question.targets());
        // Where calls are cheap, better links would not repay the time of rounds.
        let has_enough_links = index.cost().is_cheap() && !index.is_lazy();
        let exact = if index.spec().metric && !is_scan_sooner && !has_enough_links {
            Way::Rounds(Until::Proof)
        } else {
            Way::Searches(Mode::Exact)
        };
        Ok(match self.mode {
            Mode::VantageOnly => Way::Searches(Mode::VantageOnly),
            Mode::Exact => exact,
            Mode::Default if index.spec().metric || is_scan_sooner => exact,
            Mode::Default => Way::Rounds(Until::Recall(DEFAULT_RECALL.into())),
            Mode::Recall(recall) if recall == 1.0 || recall > HIGHEST_AUDITED_RECALL && index.spec().metric => exact,
            Mode::Recall(recall) => Way::Rounds(Until::Recall(recall)),
            Mode::Budget(calls) => Way::Rounds(Until::Budget((calls as u64).saturating_mul(question.objects as u64))),
        })
    }
}

/// The node's answer, without the neighbours whose own answers lack it. It is exact only if theirs are too.
fn mutual_part(node: Node, answers: &FxHashMap<Node, Ranked>) -> Ranked {
    let mut answer = answers[&node].clone();
    answer.exact &= answer.found.iter().all(|neighbor| answers[&neighbor.node].exact);
    answer.found.retain(|neighbor| answers[&neighbor.node].found.iter().any(|theirs| theirs.node == node));
    answer
}
