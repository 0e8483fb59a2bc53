//! Answers on standard output: as a table for people, as JSON, as CSV, or as bare ids.

use std::io::{self, Write};

use anyhow::Result;
use serde::Serialize;
use vindex::{Answer, Monitor, Neighbor, spreadsheet_text};

use crate::console::{counted, printable};
use crate::context::Context;
use crate::table::{aligned, number_format};
use crate::values::Usage;

#[derive(clap::Args)]
pub struct AnswerOptions {
    /// Print rows of query,rank,id,distance,label
    #[arg(long, conflicts_with = "ids")]
    csv: bool,
    /// Print only the neighbours' ids, one a line
    #[arg(long, conflicts_with = "meta")]
    ids: bool,
    /// Show each neighbour's meta too
    #[arg(long)]
    pub meta: bool,
}

pub struct Printer<'a> {
    options: &'a AnswerOptions,
    context: &'a Context,
    has_scores: bool,
    is_first: bool,
    has_warned: bool,
}

impl AnswerOptions {
    pub fn printer<'a>(&'a self, has_scores: bool, context: &'a Context) -> Result<Printer<'a>> {
        if context.json && (self.csv || self.ids) {
            return Err(Usage("give one of --json, --csv and --ids".into()).into());
        }
        Ok(Printer { options: self, context, has_scores, is_first: true, has_warned: false })
    }
}

/// For output that has no place to say so.
pub fn warn_of_approximation(context: &Context) {
    context
        .console
        .notice("the neighbours are approximate; --exact finds the true ones, unless pairs fail or have noise");
}

impl Printer<'_> {
    pub fn print(&mut self, query: &str, answer: &Answer) -> vindex::Result<()> {
        #[derive(Serialize)]
        struct Line<'a> {
            query: &'a str,
            #[serde(flatten)]
            answer: &'a Answer,
        }
        let AnswerOptions { csv, ids, .. } = *self.options;
        let is_first = std::mem::replace(&mut self.is_first, false);
        if (csv || ids) && !answer.exact && !answer.reranked && !std::mem::replace(&mut self.has_warned, true) {
            warn_of_approximation(self.context);
        }
        if csv {
            self.context.write(|out| self.write_csv(query, answer, is_first, out))
        } else if ids {
            self.context.write(|out| answer.neighbors.iter().try_for_each(|neighbor| writeln!(out, "{}", neighbor.id)))
        } else {
            self.context.print(&Line { query, answer }, || table(query, answer, is_first))
        }
    }

    fn write_csv(&self, query: &str, answer: &Answer, is_first: bool, out: &mut dyn Write) -> io::Result<()> {
        let mut csv = csv::Writer::from_writer(out);
        let has_meta = self.options.meta;
        if is_first {
            let usual = ["query", "rank", "id", if self.has_scores { "similarity" } else { "distance" }, "label"];
            let extra = answer.reranked.then_some("relevance").into_iter().chain(has_meta.then_some("meta"));
            csv.write_record(usual.into_iter().chain(extra))?;
        }
        for (rank, neighbor) in (1usize..).zip(&answer.neighbors) {
            let label = neighbor.label.as_deref().unwrap_or_default();
            let [query, id, label, meta] = [query, &neighbor.id, label, meta_of(neighbor)].map(spreadsheet_text);
            let value = neighbor.measured().map_or(String::new(), |value| format!("{value:?}"));
            let relevance = neighbor.relevance.map(|own| format!("{own:?}"));
            let usual = [&*query, &rank.to_string(), &id, &value, &label];
            csv.write_record(usual.into_iter().chain(relevance.as_deref()).chain(has_meta.then_some(&*meta)))?;
        }
        csv.flush()
    }
}

fn meta_of(neighbor: &Neighbor) -> &str {
    neighbor.meta.as_deref().filter(|meta| *meta != "null").unwrap_or_default()
}

fn table(query: &str, answer: &Answer, is_first: bool) -> String {
    let distances = || answer.neighbors.iter().filter_map(Neighbor::measured);
    let largest = distances().map(f32::abs).fold(0.0, f32::max);
    let are_whole = distances().all(|distance| distance.fract() == 0.0);
    let number = number_format(largest.into(), if are_whole && largest < 1e9 { 1 } else { 4 });
    let row = |(rank, neighbor): (usize, &Neighbor)| {
        let distance = neighbor.measured().map_or("-".into(), |distance| number(distance.into()));
        let meta = meta_of(neighbor).to_owned();
        let numbers =
            [format!("{rank:>4}"), distance].into_iter().chain(neighbor.relevance.map(|own| format!("{own:.3}")));
        numbers.chain([neighbor.id.clone(), neighbor.label.clone().unwrap_or_default(), meta]).collect()
    };
    let rows: Vec<_> = (1..).zip(&answer.neighbors).map(row).collect();
    let gap = if is_first { "" } else { "\n" };
    let kind = match (answer.reranked, answer.exact) {
        (true, _) => "re-ranked, with relevances",
        (_, true) => "exact",
        _ => "approximate",
    };
    let is_text = |column| column >= 2 + usize::from(answer.reranked);
    let rows = if rows.is_empty() { "      no object found".into() } else { aligned(&rows, is_text) };
    let failed =
        if answer.failed > 0 { format!(", {}", counted(answer.failed as u64, "failed pair")) } else { String::new() };
    format!("{gap}{}: {kind}, {}{failed}\n{rows}", printable(query), counted(answer.calls, "call"))
}
