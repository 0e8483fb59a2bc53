//! Groups of options that several commands share, and what they turn into.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::builder::RangedU64ValueParser;
use vindex::input::{self, Entries};
use vindex::measures::Program;
use vindex::select::{Loss, Selection};
use vindex::{AnyMeasure, Matrix, Measure, Mode, Monitor, Spec};

use crate::context::Context;

/// Wrong usage that clap cannot see.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// Passes a setting on to a builder only if the user gave it, so that defaults stay in the library.
pub trait Optionally: Sized {
    fn with<T>(self, value: Option<T>, set: impl FnOnce(Self, T) -> Self) -> Self {
        match value {
            Some(value) => set(self, value),
            None => self,
        }
    }
}

impl<T> Optionally for T {}

pub fn count_up_to(most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=most)
}

pub fn count() -> RangedU64ValueParser<usize> {
    count_up_to(u32::MAX.into())
}

pub fn not_negative(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| *number >= 0.0).ok_or("it has to be a number that is not negative")
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|share| *share > 0.0 && *share <= 1.0)
        .ok_or("it has to be above 0 and at most 1, such as 0.95")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("it has to be a positive number of seconds")
}

#[derive(clap::Args)]
#[command(next_help_heading = "Measure")]
pub struct MeasureOptions {
    /// shape, color, emd[:grid=RxC|cost=FILE], dtw[:window=N], edit, l2, l1 or cosine [default: the
    /// index's own; for a new one, the objects decide]
    #[arg(long, value_name = "NAME", group = "which_measure")]
    measure: Option<String>,
    /// A program that is run for each pair, as 'prog {a} {b}', and prints one number [env: VINDEX_MEASURE_CMD]
    #[arg(long, value_name = "COMMAND", group = "which_measure")]
    measure_cmd: Option<String>,
    /// A program that stays running, and answers each line {"n": 7, "a": ..., "b": ...} with
    /// `7 DISTANCE` [env: VINDEX_MEASURE_SERVER]
    #[arg(long, value_name = "COMMAND", group = "which_measure")]
    measure_server: Option<String>,
    /// The program is a metric, which makes exact queries cheap; a build checks this
    #[arg(long)]
    metric: bool,
    /// The time limit for one call to the program [default: 600]
    #[arg(long, alias = "timeout", value_name = "SECONDS", value_parser = seconds)]
    measure_timeout: Option<Duration>,
    /// Where the program's files are now, if they have been moved
    #[arg(long, env = "VINDEX_ROOT", value_name = "DIR")]
    root: Option<PathBuf>,
}

impl MeasureOptions {
    /// The measure that the user names. The environment counts only where a program may be meant.
    pub fn measure(&self, may_be_program: bool) -> Result<Option<AnyMeasure>> {
        let usage = |error| match error {
            vindex::Error::Invalid(message) => anyhow::Error::from(Usage(message)),
            error => error.into(),
        };
        let variable = |name| std::env::var(name).ok().filter(|line| may_be_program && !line.is_empty());
        let program = match (&self.measure, &self.measure_cmd, &self.measure_server) {
            (Some(name), ..) => return Ok(Some(name.parse().map_err(usage)?)),
            (_, Some(line), _) => Program::command(line),
            (.., Some(line)) => Program::server(line),
            _ => match (variable("VINDEX_MEASURE_CMD"), variable("VINDEX_MEASURE_SERVER")) {
                (Some(_), Some(_)) => {
                    return Err(
                        Usage("$VINDEX_MEASURE_CMD and $VINDEX_MEASURE_SERVER are both set; unset one".into()).into()
                    );
                }
                (Some(line), _) => Program::command(&line),
                (_, Some(line)) => Program::server(&line),
                _ => return Ok(None),
            },
        };
        let program = program.map_err(usage)?.metric(self.metric);
        Ok(Some(program.with(self.measure_timeout, Program::timeout).with(self.root.as_ref(), Program::root).into()))
    }

    /// Refuses a --metric that would have no effect.
    pub fn check_claim(&self, spec: &Spec) -> Result<()> {
        if !self.metric || spec.metric {
            Ok(())
        } else if spec.is_built_in() {
            bail!("`{spec}` is no metric: it can break the triangle inequality; leave out --metric")
        } else {
            bail!("the index was built without --metric, which only a build can check; leave it out, or build again")
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Inputs")]
pub struct InputOptions {
    /// Take from folders only the files that match, such as '*.png' (may be repeated)
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// Pass over objects that cannot be read, and name each
    #[arg(long)]
    skip_bad: bool,
    /// Under a program, read the files as records instead of one object each
    #[arg(long)]
    records: bool,
    /// A table's column of ids, by name or by number from 1
    #[arg(long, value_name = "COLUMN")]
    id_column: Option<String>,
    /// A table's first row names its columns [default: told from the content]
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// A table's first row is an object
    #[arg(long)]
    no_header: bool,
    #[command(flatten)]
    pub labels: LabelOptions,
    #[arg(skip)]
    pub interactive: bool,
}

#[derive(clap::Args)]
pub struct LabelOptions {
    /// A table of id (or file name) and label, or one label a line
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// The column of labels, by name or by number from 1: in --labels if given, else in a table
    #[arg(long, value_name = "COLUMN")]
    label_column: Option<String>,
}

impl LabelOptions {
    pub fn of_rows(&self, matrix: &Matrix, context: &Context) -> Result<Vec<Option<String>>> {
        let Some(path) = &self.labels else { return Ok(vec![]) };
        let names = (0..matrix.len()).map(|row| matrix.name(row));
        Ok(input::Labels::read(path, self.label_column.as_deref())?.assign(names, &*context.console)?)
    }
}

impl InputOptions {
    /// The entries of `paths`, or with none those on standard input. `own_files` are not inputs.
    pub fn open<'a>(
        &self,
        paths: &[PathBuf],
        measure: Option<&AnyMeasure>,
        own_files: &[PathBuf],
        context: &'a Context,
    ) -> Result<Entries<'a>> {
        if paths.is_empty() && std::io::stdin().is_terminal() {
            return Err(Usage("name an input file or folder, or pipe JSON or an image to standard input".into()).into());
        }
        let mut options = input::Options::default();
        options.include = self.include.clone();
        options.skip_bad = self.skip_bad;
        options.records = self.records;
        options.id_column = self.id_column.clone();
        options.header = (self.header || self.no_header).then_some(self.header);
        options.labels = self.labels.labels.clone();
        options.label_column = self.labels.label_column.clone();
        options.interactive = self.interactive;
        options.exclude = own_files.iter().chain([&context.index]).cloned().collect();
        let stdin = [PathBuf::from("-")];
        let entries =
            Entries::open(if paths.is_empty() { &stdin } else { paths }, measure, &options, &*context.console)?;
        if measure.is_none() {
            context.console.notice(&format!(
                "using the measure `{}`, which fits these objects (--measure names another)",
                entries.measure().spec()
            ));
        }
        Ok(entries)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Mode [default: exact under a metric, else --recall 0.99]")]
#[group(multiple = false)]
pub struct ModeOptions {
    /// The true answer; under a non-metric this measures every object
    #[arg(long)]
    exact: bool,
    /// Find this share of the true answer, on average
    #[arg(long, value_name = "R", value_parser = share)]
    recall: Option<f64>,
    /// Make at most this many calls per query
    #[arg(long, value_name = "CALLS", value_parser = count())]
    budget: Option<usize>,
    /// The paper's rule: measure only the vantage objects, and rank by vantage vector
    #[arg(long)]
    vantage_only: bool,
}

impl ModeOptions {
    pub fn mode(&self) -> Mode {
        let flags = [
            self.exact.then_some(Mode::Exact),
            self.recall.map(Mode::Recall),
            self.budget.map(Mode::Budget),
            self.vantage_only.then_some(Mode::VantageOnly),
        ];
        flags.into_iter().flatten().next().unwrap_or_default()
    }
}

/// What `build` and `select` share.
#[derive(clap::Args)]
pub struct ChoiceOptions {
    /// l0, lc:CUTOFF, lk:K or lk:W1+W2+... [default: l0]
    #[arg(long)]
    pub loss: Option<Loss>,
    /// How vantage vectors are compared: euclidean, weighted or weighted:OFFSET [default: euclidean]
    #[arg(long)]
    pub selection: Option<Selection>,
    /// The seed of all random choices [default: 0]
    #[arg(long)]
    pub seed: Option<u64>,
    /// Take the mean of the two directions of a matrix that is not symmetric
    #[arg(long, alias = "symmetrise")]
    symmetrize: bool,
}

impl ChoiceOptions {
    pub fn read_matrix(&self, path: &PathBuf, context: &Context) -> vindex::Result<Matrix> {
        context.console.stage("reading the matrix", 0);
        if self.symmetrize { Matrix::read_symmetrized(path) } else { Matrix::read(path) }
    }
}
