use anyhow::{Result, ensure};
use vindex::eval::{Evaluation, Quality};
use vindex::{commands, spreadsheet_text};

use crate::context::Context;
use crate::options::{InputOptions, MeasureOptions, ModeOptions};
use crate::table::aligned;
use crate::values::count;

#[derive(clap::Args)]
pub struct Eval {
    /// A test set: files and folders whose labelled objects are the queries [default: the index's own objects]
    #[arg(value_name = "INPUT")]
    inputs: Vec<std::path::PathBuf>,
    /// Print CSV, with the overall row first
    #[arg(long)]
    csv: bool,
    #[command(flatten)]
    scoring: Scoring,
    #[command(flatten)]
    input: InputOptions,
}

/// What `eval` and `report` share.
#[derive(clap::Args)]
pub struct Scoring {
    /// The number of results that precision, recall and their kin are taken at
    #[arg(short, value_name = "N", default_value_t = 10, value_parser = count())]
    k: usize,
    /// Use a stratified sample of this many objects as queries; each costs a call per object
    #[arg(long, value_name = "N", value_parser = count())]
    queries: Option<usize>,
    /// Count the query as its own first result
    #[arg(long)]
    include_query: bool,
    /// The seed of the sample and the map
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    mode: ModeOptions,
    #[command(flatten)]
    pub measure: MeasureOptions,
}

impl Scoring {
    pub fn request(&self) -> commands::Scoring {
        let mut search = self.mode.options();
        search.k = Some(self.k);
        let Self { queries, include_query, seed, .. } = *self;
        commands::Scoring { search, queries, include_query, all_pairs: false, seed }
    }
}

impl Eval {
    pub fn run(self, context: &Context) -> Result<()> {
        let index = self.scoring.measure.open(context)?;
        let has_test_set = !self.inputs.is_empty();
        ensure!(
            has_test_set || self.input.labels.labels.is_none(),
            "--labels is for a test set; `vindex update --labels` labels the index"
        );
        let test_set = has_test_set.then(|| self.input.of(self.inputs));
        let evaluation = commands::evaluate(&index, test_set, &self.scoring.request())?;
        context.console.clear();
        if self.csv {
            return Ok(context.write(|out| write_csv(&evaluation, out))?);
        }
        Ok(context.print(&evaluation, || table(&evaluation))?)
    }
}

fn write_csv(evaluation: &Evaluation, out: &mut dyn std::io::Write) -> std::io::Result<()> {
    let mut csv = csv::Writer::from_writer(vec![]);
    csv.write_record(std::iter::once("class").chain(evaluation.overall.metrics().map(|(name, _)| name)))?;
    for (class, quality) in [(&"overall".into(), &evaluation.overall)].into_iter().chain(&evaluation.classes) {
        let values = quality.metrics().map(|(_, value)| value.map(|value| value.to_string()).unwrap_or_default());
        csv.write_record(std::iter::once(spreadsheet_text(class).into_owned()).chain(values))?;
    }
    out.write_all(&csv.into_inner().map_err(|error| error.into_error())?)
}

fn table(evaluation: &Evaluation) -> String {
    const TITLES: [&str; 16] = [
        "class", "prec", "recall", "f1", "spec", "acc", "nn", "tier1", "tier2", "e", "dcg", "map", "auc", "last",
        "bullseye", "rate",
    ];
    let row = |(class, quality): (&String, &Quality)| {
        let cell = |(name, value): (_, Option<f64>)| {
            value.map_or("-".into(), |value| format!("{value:.*}", if name == "last_rank" { 0 } else { 3 }))
        };
        std::iter::once(class.clone()).chain(quality.metrics().map(cell)).collect()
    };
    let mut rows = vec![TITLES.map(String::from).to_vec()];
    rows.extend(evaluation.classes.iter().chain([(&"overall".into(), &evaluation.overall)]).map(row));
    let Evaluation { k, queries, search, .. } = evaluation;
    format!(
        "{}\n\n{queries} queries; the first five columns are at k = {k}.\nSearch found {:.1}% of the true {k} nearest, with {:.1} calls per query.",
        aligned(&rows, |column| column == 0),
        search.recall * 100.0,
        search.calls
    )
}
