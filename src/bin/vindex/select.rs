use std::path::PathBuf;

use anyhow::Result;
use vindex::select::{Findings, Outcome, Strategy, Study};

use crate::console::printable;
use crate::context::Context;
use crate::options::{ChoiceOptions, LabelOptions, count, count_up_to, not_negative};
use crate::table::{aligned, number_format};

#[derive(clap::Args)]
pub struct Select {
    /// .npy (square or condensed), CSV or TSV, PHYLIP, Mash, or a list of `id id distance`
    matrix: PathBuf,
    /// The number of vantage objects
    #[arg(short = 'p', long = "vantages", value_name = "N", default_value_t = 16, value_parser = count())]
    p: usize,
    /// sfloo, cv:T, ncv:T, maximin, cluster, 1loo, random or manual:ID+ID+..., with commas between; or all
    #[arg(long, value_name = "A,B,...", value_delimiter = ',', default_value = "sfloo", value_parser = strategy)]
    strategy: Vec<Choice>,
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
    #[command(flatten)]
    choice: ChoiceOptions,
    #[command(flatten)]
    labels: LabelOptions,
}

#[derive(Clone)]
enum Choice {
    All,
    One(Strategy),
}

fn strategy(text: &str) -> vindex::Result<Choice> {
    if text.eq_ignore_ascii_case("all") { Ok(Choice::All) } else { text.parse().map(Choice::One) }
}

impl Select {
    pub fn run(self, context: &Context) -> Result<()> {
        let matrix = self.choice.read_matrix(&self.matrix, context)?;
        let study = Study::new(self.p)
            .loss(self.choice.loss.clone().unwrap_or_default())
            .selection(self.choice.selection)
            .seed(self.choice.seed);
        let study = study
            .labels(self.labels.of_rows(&matrix, context)?)
            .runs(self.runs)
            .validate(self.validate.unwrap_or(0))
            .stop_early(self.stop_early);
        let strategies = self.strategy.iter().flat_map(|choice| match choice {
            Choice::All => study.all_strategies(matrix.len()),
            Choice::One(strategy) => vec![strategy.clone()],
        });
        let study = self.penalty.into_iter().fold(study.clone().strategies(strategies), Study::penalty);
        let findings = study.run(&matrix, &*context.console)?;
        context.console.clear();
        Ok(context.print(&findings, || self.tables(&findings))?)
    }

    fn tables(&self, findings: &Findings) -> String {
        let loss =
            number_format(findings.results.iter().map(|outcome| outcome.max).fold(findings.all_vantages, f64::max), 4);
        let rate = |rate: Option<f64>| rate.map_or(String::new(), |rate| format!("{rate:.3}"));
        let (has_runs, has_labels) =
            (findings.results.iter().any(|outcome| outcome.runs > 1), findings.optimal_retrieval_rate.is_some());
        let shown = |title: &str, is_shown: bool| if is_shown { title.to_owned() } else { String::new() };
        let mut main = vec![
            vec![
                "Strategy".into(),
                "p".into(),
                "L(S_V)".into(),
                shown("min", has_runs),
                shown("max", has_runs),
                shown("R(S_V)", has_labels),
            ],
            vec![
                "Optimal".into(),
                String::new(),
                loss(findings.optimal),
                String::new(),
                String::new(),
                rate(findings.optimal_retrieval_rate),
            ],
            vec![
                "V = A".into(),
                findings.objects.to_string(),
                loss(findings.all_vantages),
                String::new(),
                String::new(),
                rate(findings.all_vantages_retrieval_rate),
            ],
        ];
        let mut validation = vec![vec![
            "Strategy".into(),
            "L training".into(),
            shown("R training", has_labels),
            "L validation".into(),
            shown("R validation", has_labels),
        ]];
        for outcome in &findings.results {
            let extreme = |value| shown(&loss(value), outcome.runs > 1);
            main.push(vec![
                self.title(outcome),
                outcome.vantages.len().to_string(),
                loss(outcome.loss),
                extreme(outcome.min),
                extreme(outcome.max),
                rate(outcome.retrieval_rate),
            ]);
            validation.extend(outcome.validation.iter().map(|halves| {
                vec![
                    self.title(outcome),
                    loss(halves.training_loss),
                    rate(halves.training_retrieval_rate),
                    loss(halves.validation_loss),
                    rate(halves.validation_retrieval_rate),
                ]
            }));
        }
        let mut steps = vec![
            std::iter::once("p".into())
                .chain(findings.results.iter().map(|outcome| self.title(outcome)))
                .collect::<Vec<_>>(),
        ];
        for step in 0..findings.results.iter().map(|outcome| outcome.losses.len()).max().unwrap_or(0) {
            let losses =
                findings.results.iter().map(|outcome| outcome.losses.get(step).copied().map(&loss).unwrap_or_default());
            steps.push(std::iter::once((step + 1).to_string()).chain(losses).collect());
        }
        let chosen: Vec<_> = findings
            .results
            .iter()
            .map(|outcome| printable(&format!("{}: {}", self.title(outcome), outcome.vantages.join(", "))))
            .collect();

        let (rules, best_run) = (
            format!(
                "loss {}, selection function {}",
                self.choice.loss.clone().unwrap_or_default(),
                self.choice.selection
            ),
            shown(", in the best run", has_runs),
        );
        let mut parts =
            vec![format!("{} objects, {rules}\n{}", findings.objects, aligned(&main, |column| column == 0))];
        parts.extend(self.validate.map(|splits| {
            format!("Mean over {splits} random splits into two halves\n{}", aligned(&validation, |column| column == 0))
        }));
        parts.push(format!("Loss after each vantage object{best_run}\n{}", aligned(&steps, |_| false)));
        parts.push(format!("Vantage objects{best_run}\n{}", chosen.join("\n")));
        parts.join("\n\n")
    }

    /// The paper's name for a strategy.
    fn title(&self, outcome: &Outcome) -> String {
        let name = match outcome.strategy.split_once(':') {
            Some(("manual", _)) => "Manual".into(),
            Some((name, t)) => format!("{}({t})", name.to_uppercase()),
            None => outcome.strategy.to_uppercase(),
        };
        if self.stop_early { name + " - stopped" } else { name }
    }
}
