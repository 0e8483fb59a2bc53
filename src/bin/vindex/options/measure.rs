//! Which measure to use.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use vindex::commands::{Claims, check_claims};
use vindex::measures::{Pick, Program};
use vindex::{AnyMeasure, ErrorKind, Index};

use crate::console::worded;
use crate::context::Context;
use crate::values::{Usage, count_up_to, seconds};

#[derive(clap::Args)]
#[command(next_help_heading = "Measure")]
pub struct MeasureOptions {
    /// shape, mesh, color, photo[:model=NAME_OR_FOLDER], emd[:grid=RxC|cost=FILE], dtw[:window=N,normalize=z], edit,
    /// l2, l1 or cosine [default: the index's own; for a new one, the objects decide]
    #[arg(long, value_name = "NAME", group = "which_measure")]
    measure: Option<String>,
    /// A program that is run for each pair, as 'prog {a} {b}', and prints one number [env: VINDEX_MEASURE_CMD]
    #[arg(long, value_name = "COMMAND", group = "which_measure")]
    measure_cmd: Option<String>,
    /// A program that stays running, and answers each line {"n": 7, "a": ..., "b": ...} with
    /// `7 DISTANCE` [env: VINDEX_MEASURE_SERVER]
    #[arg(long, value_name = "COMMAND", group = "which_measure")]
    measure_server: Option<String>,
    /// What the index knows the program by; under a Python function's name, each opens the other's indexes
    #[arg(long, value_name = "NAME", conflicts_with = "measure")]
    measure_name: Option<String>,
    /// The program is a metric, which makes exact queries cheap; a build checks this
    #[arg(long)]
    metric: bool,
    /// The program gives the same distance both ways, so that one call serves both; this is checked
    #[arg(long)]
    symmetric: bool,
    /// The program or the matrix gives scores of any sign, of which more is nearer
    #[arg(long, conflicts_with = "metric")]
    pub similarity: bool,
    /// The server takes one object against many: "b" is a list, and it answers `7 0.25 0.4 ...`
    #[arg(long, conflicts_with_all = ["measure", "measure_cmd"])]
    batch: bool,
    /// One call gives two values, for (a, b) and for (b, a), as `7 0.25 0.31`; the index remembers this
    #[arg(long, conflicts_with_all = ["measure", "metric", "symmetric"])]
    both_ways: bool,
    /// Take the value from the command's text: the first group of the first match, and under --both-ways of the second too
    #[arg(long, value_name = "REGEX", conflicts_with_all = ["measure", "measure_server", "batch"])]
    pick: Option<Pick>,
    /// Try a call that fails this many times more, with growing pauses
    #[arg(long, value_name = "N", default_value_t = 0)]
    retries: u32,
    /// Record a pair that fails or runs out of time, and go on; `vindex failed` lists those
    #[arg(long)]
    skip_failed: bool,
    /// Calls to keep under way, even for one query: a few more calls, and less waiting
    #[arg(long, value_name = "N", value_parser = count_up_to(1024))]
    pub parallel_calls: Option<usize>,
    /// The time limit for one pair [default: 600]
    #[arg(long, alias = "timeout", value_name = "SECONDS", value_parser = seconds)]
    measure_timeout: Option<Duration>,
    /// Where the files are now, if they have been moved
    #[arg(long, env = "VINDEX_ROOT", value_name = "DIR")]
    pub root: Option<PathBuf>,
}

impl MeasureOptions {
    /// The measure that the user names. The environment counts only where a program may be meant.
    pub fn measure(&self, may_be_program: bool, context: &Context) -> Result<Option<AnyMeasure>> {
        self.measure_named(self.measure_name.as_ref(), may_be_program, context)
    }

    fn measure_named(
        &self,
        name: Option<&String>,
        may_be_program: bool,
        context: &Context,
    ) -> Result<Option<AnyMeasure>> {
        let usage = |error: vindex::Error| match error.kind() {
            ErrorKind::Request if error.remedy().is_none() || self.measure.is_none() => {
                anyhow::Error::from(Usage(worded(&error)))
            }
            _ => error.into(),
        };
        let misused = |message: &str| Err(Usage(message.into()).into());
        let variable = |name| std::env::var(name).ok().filter(|line| may_be_program && !line.is_empty());
        let server = if self.batch { Program::batch_server } else { Program::server };
        let program = match (&self.measure, &self.measure_cmd, &self.measure_server) {
            (Some(name), ..) => return Ok(Some(AnyMeasure::load(name, &*context.console).map_err(usage)?)),
            (_, Some(line), _) => Program::command(line),
            (.., Some(line)) => server(line),
            _ => match (variable("VINDEX_MEASURE_CMD"), variable("VINDEX_MEASURE_SERVER")) {
                (Some(_), Some(_)) => {
                    return misused("$VINDEX_MEASURE_CMD and $VINDEX_MEASURE_SERVER are both set; unset one");
                }
                (_, None) if self.batch => return misused("--batch needs --measure-server"),
                (None, _) if self.pick.is_some() => return misused("--pick needs --measure-cmd"),
                (Some(line), _) => Program::command(&line),
                (_, Some(line)) => server(&line),
                (None, None) if self.measure_name.is_none() => return Ok(None),
                (None, None) => return misused("--measure-name needs --measure-cmd or --measure-server"),
            },
        };
        let mut program = program.map_err(usage)?;
        program.spec = program.spec.metric(self.metric).symmetric(self.symmetric).similarity(self.similarity);
        program.spec.name = name.cloned().unwrap_or(program.spec.name);
        program.timeout = self.measure_timeout.unwrap_or(program.timeout);
        program.spec.both_ways = self.both_ways;
        program.spec.calling.retries = self.retries;
        program.spec.calling.skip_failed = self.skip_failed;
        program.spec.calling.parallel_calls = self.parallel_calls.unwrap_or(1);
        program.pick.clone_from(&self.pick);
        program.root.clone_from(&self.root);
        Ok(Some(program.into()))
    }

    /// The index, for a command that measures.
    pub fn open(&self, context: &Context) -> Result<Index<AnyMeasure>> {
        let index = self.open_if_given(context)?;
        Ok(index.measure().require_usable().map(|()| index)?)
    }

    /// The index, for a command that can do without the measure.
    pub fn open_if_given(&self, context: &Context) -> Result<Index<AnyMeasure>> {
        let stored = context.open()?;
        check_claims(self.claims(), stored.spec())?;
        let name = self.measure_name.as_ref().or(stored.spec().program.as_ref().map(|_| &stored.spec().name));
        Ok(match self.measure_named(name, name.is_some(), context)? {
            Some(measure) => stored.with_measure(measure)?,
            None => stored,
        })
    }

    pub fn claims(&self) -> Claims {
        Claims {
            metric: self.metric,
            symmetric: self.symmetric,
            similarity: self.similarity,
            both_ways: self.both_ways,
        }
    }
}
