use std::iter::once;
use std::path::PathBuf;

use anyhow::Result;
use vindex::commands;
use vindex::select::{Findings, Outcome, Strategy, Study};

use crate::console::printable;
use crate::context::Context;
use crate::options::{ChoiceOptions, LabelOptions};
use crate::table::{aligned, number_format};
use crate::values::{count, count_up_to, not_negative};

#[derive(clap::Args)]
pub struct Select {
    /// .npy (square or condensed), CSV or TSV, PHYLIP, Mash, or a list of `id id distance`
    matrix: PathBuf,
    /// The number of vantage objects
    #[arg(short = 'p', long = "vantages", value_name = "N", default_value_t = 16, value_parser = count())]
    p: usize,
    /// sfloo, cv:T, ncv:T, maximin, cluster, 1loo, random or manual:ID+ID+..., with commas between; or all
    #[arg(long, value_name = "A,B,...", value_delimiter = ',', default_value = "sfloo", value_parser = strategy)]
    strategy: Vec<String>,
    /// Run each strategy that depends on chance this often, and give mean, minimum and maximum
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = count_up_to(100_000))]
    runs: usize,
    /// Choose on half of the objects and try on the other half, over this many random splits
    #[arg(long, value_name = "SPLITS", value_parser = count_up_to(100_000))]
    validate: Option<usize>,
    /// Keep the number of vantage objects with the least loss plus this cost for each
    #[arg(long, value_name = "COST", value_parser = not_negative)]
    penalty: Option<f64>,
    /// Stop before the first vantage object that raises the loss
    #[arg(long)]
    stop_early: bool,
    /// The matrix holds scores, of which more is nearer; losses are then of their gaps to a perfect score
    #[arg(long)]
    similarity: bool,
    #[command(flatten)]
    choice: ChoiceOptions,
    #[command(flatten)]
    labels: LabelOptions,
}

/// Checks a strategy's name, so that a wrong one is refused before the matrix is read.
fn strategy(name: &str) -> vindex::Result<String> {
    if !name.eq_ignore_ascii_case("all") {
        name.parse::<Strategy>()?;
    }
    Ok(name.to_owned())
}

impl Select {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut study = Study::new(self.p);
        study.loss = self.choice.loss.clone().unwrap_or_default();
        study.selection = self.choice.selection.unwrap_or_default();
        study.runs = self.runs;
        study.splits = self.validate.unwrap_or(0);
        study.penalty = self.penalty;
        study.stop_early = self.stop_early;
        study.seed = self.choice.seed.unwrap_or(0);
        let rules = format!("loss {}, selection function {}", study.loss, study.selection);
        let file = self.choice.matrix_file(self.matrix, self.similarity);
        let findings = commands::select(file, self.labels.given(), &self.strategy, study, &*context.console)?;
        context.console.clear();
        let tables = Tables { findings: &findings, stops_early: self.stop_early };
        Ok(context.print(&findings, || tables.all(&rules, self.validate))?)
    }
}

/// Findings, laid out as in the paper. A column with nothing in it takes no room.
struct Tables<'a> {
    findings: &'a Findings,
    stops_early: bool,
}

impl Tables<'_> {
    fn all(&self, rules: &str, splits: Option<usize>) -> String {
        let best_run = text_if(", in the best run", self.has_runs());
        let mut parts = vec![format!("{} objects, {rules}\n{}", self.findings.objects, self.strategies())];
        if let Some(splits) = splits {
            parts.push(format!("Mean over {splits} random splits into two halves\n{}", self.validation()));
        }
        parts.push(format!("Loss after each vantage object{best_run}\n{}", self.steps()));
        parts.push(format!("Vantage objects{best_run}\n{}", self.vantages()));
        parts.join("\n\n")
    }

    fn strategies(&self) -> String {
        let Findings { objects, optimal, optimal_retrieval_rate, all_vantages, all_vantages_retrieval_rate, .. } =
            *self.findings;
        let [min, max] = ["min", "max"].map(|title| text_if(title, self.has_runs()));
        let reference = |name: &str, p: String, loss, retrieval_rate| {
            vec![name.into(), p, self.loss(loss), String::new(), String::new(), rate(retrieval_rate)]
        };
        let mut rows = vec![
            vec!["Strategy".into(), "p".into(), "L(S_V)".into(), min, max, text_if("R(S_V)", self.has_labels())],
            reference("Optimal", String::new(), optimal, optimal_retrieval_rate),
            reference("V = A", objects.to_string(), all_vantages, all_vantages_retrieval_rate),
        ];
        for outcome in &self.findings.results {
            let p = outcome.vantages.len().to_string();
            let [min, max] = [outcome.min, outcome.max].map(|loss| text_if(&self.loss(loss), outcome.runs > 1));
            rows.push(vec![self.title(outcome), p, self.loss(outcome.loss), min, max, rate(outcome.retrieval_rate)]);
        }
        aligned(&rows, |column| column == 0)
    }

    fn validation(&self) -> String {
        let [training, validation] = ["R training", "R validation"].map(|title| text_if(title, self.has_labels()));
        let mut rows = vec![vec!["Strategy".into(), "L training".into(), training, "L validation".into(), validation]];
        for outcome in &self.findings.results {
            let Some(halves) = &outcome.validation else { continue };
            rows.push(vec![
                self.title(outcome),
                self.loss(halves.training_loss),
                rate(halves.training_retrieval_rate),
                self.loss(halves.validation_loss),
                rate(halves.validation_retrieval_rate),
            ]);
        }
        aligned(&rows, |column| column == 0)
    }

    fn steps(&self) -> String {
        let results = &self.findings.results;
        let mut rows = vec![once("p".into()).chain(results.iter().map(|outcome| self.title(outcome))).collect()];
        for step in 0..results.iter().map(|outcome| outcome.losses.len()).max().unwrap_or(0) {
            let loss = |outcome: &Outcome| outcome.losses.get(step).map(|&loss| self.loss(loss)).unwrap_or_default();
            rows.push(once((step + 1).to_string()).chain(results.iter().map(loss)).collect());
        }
        aligned(&rows, |_| false)
    }

    fn vantages(&self) -> String {
        let line = |outcome: &Outcome| printable(&format!("{}: {}", self.title(outcome), outcome.vantages.join(", ")));
        self.findings.results.iter().map(line).collect::<Vec<_>>().join("\n")
    }

    fn has_runs(&self) -> bool {
        self.findings.results.iter().any(|outcome| outcome.runs > 1)
    }

    fn has_labels(&self) -> bool {
        self.findings.optimal_retrieval_rate.is_some()
    }

    fn loss(&self, loss: f64) -> String {
        let Findings { results, all_vantages, .. } = self.findings;
        number_format(results.iter().map(|outcome| outcome.max).fold(*all_vantages, f64::max), 4)(loss)
    }

    /// The paper's name for a strategy.
    fn title(&self, outcome: &Outcome) -> String {
        let name = match outcome.strategy.split_once(':') {
            Some(("manual", _)) => "Manual".into(),
            Some((name, t)) => format!("{}({t})", name.to_uppercase()),
            None => outcome.strategy.to_uppercase(),
        };
        if self.stops_early { name + " - stopped" } else { name }
    }
}

fn rate(rate: Option<f64>) -> String {
    rate.map(|rate| format!("{rate:.3}")).unwrap_or_default()
}

fn text_if(text: &str, condition: bool) -> String {
    if condition { text.to_owned() } else { String::new() }
}
