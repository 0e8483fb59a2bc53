//! Answers on standard output: as a table for people, as JSON, as CSV, or as bare ids.

use anyhow::Result;
use serde::Serialize;
use vindex::{Answer, Monitor, spreadsheet_text};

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
    pub count: usize,
    has_warned: bool,
}

impl AnswerOptions {
    pub fn printer<'a>(&'a self, has_scores: bool, context: &'a Context) -> Result<Printer<'a>> {
        if context.json && (self.csv || self.ids) {
            return Err(Usage("give one of --json, --csv and --ids".into()).into());
        }
        Ok(Printer { options: self, context, has_scores, count: 0, has_warned: false })
    }
}

/// For output that has no place to say so.
pub fn warn_of_approximation(context: &Context) {
    context.console.notice("the neighbours are approximate; --exact finds the true ones");
}

impl Printer<'_> {
    pub fn print(&mut self, query: &str, answer: &Answer) -> vindex::Result<()> {
        #[derive(Serialize)]
        struct Line<'a> {
            query: &'a str,
            #[serde(flatten)]
            answer: &'a Answer,
        }
        let (&AnswerOptions { csv, ids, .. }, is_first) = (self.options, self.count == 0);
        self.count += 1;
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

    fn write_csv(
        &self,
        query: &str,
        answer: &Answer,
        is_first: bool,
        out: &mut dyn std::io::Write,
    ) -> std::io::Result<()> {
        let (mut csv, has_meta) = (csv::Writer::from_writer(out), self.options.meta);
        if is_first {
            let usual = ["query", "rank", "id", if self.has_scores { "similarity" } else { "distance" }, "label"];
            csv.write_record(
                usual.into_iter().chain(answer.reranked.then_some("relevance")).chain(has_meta.then_some("meta")),
            )?;
        }
        for (rank, neighbor) in (1usize..).zip(&answer.neighbors) {
            let (label, meta) = (neighbor.label.as_deref(), neighbor.meta.as_deref().filter(|meta| *meta != "null"));
            let [query, id, label, meta] =
                [query, &neighbor.id, label.unwrap_or(""), meta.unwrap_or("")].map(spreadsheet_text);
            let value = neighbor.measured().map_or(String::new(), |value| format!("{value:?}"));
            let (rank, relevance) = (rank.to_string(), neighbor.relevance.map(|own| format!("{own:?}")));
            let usual = [&*query, &rank, &id, &value, &label];
            csv.write_record(usual.into_iter().chain(relevance.as_deref()).chain(has_meta.then_some(&*meta)))?;
        }
        csv.flush()
    }
}

fn table(query: &str, answer: &Answer, is_first: bool) -> String {
    let distances = || answer.neighbors.iter().filter_map(vindex::Neighbor::measured);
    let (largest, are_whole) =
        (distances().map(f32::abs).fold(0.0, f32::max), distances().all(|distance| distance.fract() == 0.0));
    let number = number_format(largest.into(), if are_whole && largest < 1e9 { 1 } else { 4 });
    let row = |(rank, neighbor): (usize, &vindex::Neighbor)| {
        let distance = neighbor.measured().map_or("-".into(), |distance| number(distance.into()));
        let meta = neighbor.meta.as_deref().filter(|meta| *meta != "null").unwrap_or_default().to_owned();
        let numbers =
            [format!("{rank:>4}"), distance].into_iter().chain(neighbor.relevance.map(|own| format!("{own:.3}")));
        numbers.chain([neighbor.id.clone(), neighbor.label.clone().unwrap_or_default(), meta]).collect()
    };
    let rows: Vec<_> = (1..).zip(&answer.neighbors).map(row).collect();
    format!(
        "{}{}: {}, {}\n{}",
        if is_first { "" } else { "\n" },
        printable(query),
        match (answer.reranked, answer.exact) {
            (true, _) => "re-ranked, with relevances",
            (_, true) => "exact",
            _ => "approximate",
        },
        counted(answer.calls, "call"),
        if rows.is_empty() {
            "      no object found".into()
        } else {
            aligned(&rows, |column| column >= 2 + usize::from(answer.reranked))
        }
    )
}
