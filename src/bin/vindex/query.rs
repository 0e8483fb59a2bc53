use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::Serialize;
use vindex::{Answer, Entry, Object, QueryOptions};

use crate::console::{counted, printable};
use crate::context::{Context, is_closed_pipe};
use crate::options::{InputOptions, MeasureOptions, ModeOptions};
use crate::table::{aligned, number_format};
use crate::values::{count, count_up_to, not_negative};

/// Queries from files that are answered together.
const BATCH: usize = 256;

#[derive(clap::Args)]
pub struct Query {
    /// Files and folders whose objects are the queries [default: standard input]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Query with a stored object, which is left out (may be repeated)
    #[arg(long, conflicts_with = "inputs", allow_hyphen_values = true)]
    id: Vec<String>,
    /// Also write a page that shows each query beside its results
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Calls that one query may have under way: a few more calls, and less waiting
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = count_up_to(1024))]
    parallel_calls: usize,
    #[command(flatten)]
    wanted: Wanted,
    #[command(flatten)]
    measure: MeasureOptions,
    #[command(flatten)]
    input: InputOptions,
}

/// What `query` and `graph` look for.
#[derive(clap::Args)]
pub struct Wanted {
    /// The number of neighbours [default: 10, or with --radius or --at-least all]
    #[arg(short, value_name = "N", value_parser = count())]
    k: Option<usize>,
    /// Only objects within this distance, inclusive
    #[arg(long, value_name = "R", value_parser = not_negative, conflicts_with = "vantage_only")]
    radius: Option<f64>,
    /// Under --similarity, only objects with at least this score
    #[arg(long, value_name = "SCORE", allow_hyphen_values = true, conflicts_with_all = ["radius", "vantage_only"])]
    at_least: Option<f64>,
    /// Only objects with this label
    #[arg(long, allow_hyphen_values = true)]
    label: Option<String>,
    #[command(flatten)]
    mode: ModeOptions,
}

impl Wanted {
    pub fn options(&self) -> QueryOptions {
        let mut options = self.mode.options();
        (options.k, options.radius, options.label) = (self.k, self.radius, self.label.clone());
        options.at_least = self.at_least;
        options
    }
}

impl Query {
    pub fn parallel_calls(&self) -> usize {
        self.parallel_calls
    }

    pub fn run(mut self, context: &Context) -> Result<()> {
        let page = self.html.as_deref().map(crate::report::page_at).transpose()?;
        let index = self.measure.open(context)?;
        let query = index.query(&self.wanted.options())?.parallel_calls(self.parallel_calls);
        let (mut answered, mut shown) = (0, vec![]);
        let mut deliver = |entry: Entry<Object>, answer: Answer| {
            match print_answer(context, &entry.id, &answer, answered == 0) {
                // The page is still wanted.
                Err(error) if page.is_some() && is_closed_pipe(&error) => {}
                printed => printed?,
            }
            answered += 1;
            shown.extend(page.is_some().then_some((entry, answer)));
            Ok::<_, vindex::Error>(())
        };
        for id in &self.id {
            let answer = query.to_id(id)?;
            if let Some(entry) = index.get(id)? {
                deliver(entry, answer)?;
            }
        }
        if self.id.is_empty() {
            // A program at the other end of a pipe may wait for each answer.
            self.input.interactive = self.inputs.iter().all(|path| path.as_os_str() == "-");
            let size = if self.input.interactive { 1 } else { BATCH };
            let mut entries = self.input.open_for(&self.inputs, &index, context)?;
            while let batch @ [_, ..] = &entries.by_ref().take(size).collect::<vindex::Result<Vec<_>>>()?[..] {
                batch
                    .iter()
                    .cloned()
                    .zip(query.to_entries(batch)?)
                    .try_for_each(|(entry, answer)| deliver(entry, answer))?;
            }
        }
        ensure!(answered > 0, "the input holds no object to query with");
        if let Some(page) = page {
            let html = vindex::report::answers(&index, &shown)?;
            page.write(|file| file.write_all(html.as_bytes()))?;
        }
        Ok(())
    }
}

pub fn print_answer(context: &Context, query: &str, answer: &Answer, is_first: bool) -> vindex::Result<()> {
    #[derive(Serialize)]
    struct Line<'a> {
        query: &'a str,
        #[serde(flatten)]
        answer: &'a Answer,
    }
    context.print(&Line { query, answer }, || {
        let distances = || answer.neighbors.iter().filter_map(vindex::Neighbor::measured);
        let (largest, are_whole) =
            (distances().map(f32::abs).fold(0.0, f32::max), distances().all(|distance| distance.fract() == 0.0));
        let number = number_format(largest.into(), if are_whole && largest < 1e9 { 1 } else { 4 });
        let row = |(rank, neighbor): (usize, &vindex::Neighbor)| {
            let distance = neighbor.measured().map_or("-".into(), |distance| number(distance.into()));
            vec![format!("{rank:>4}"), distance, neighbor.id.clone(), neighbor.label.clone().unwrap_or_default()]
        };
        let rows: Vec<_> = (1..).zip(&answer.neighbors).map(row).collect();
        format!(
            "{}{}: {}, {}\n{}",
            if is_first { "" } else { "\n" },
            printable(query),
            if answer.exact { "exact" } else { "approximate" },
            counted(answer.calls, "call"),
            if rows.is_empty() { "      no object found".into() } else { aligned(&rows, |column| column >= 2) }
        )
    })
}
