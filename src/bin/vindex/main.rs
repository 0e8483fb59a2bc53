//! The `vindex` program. It uses only the library's public API.

mod answers;
mod build;
mod console;
mod context;
mod describe;
mod eval;
mod graph;
mod insert;
mod maintain;
mod manual;
mod matrix;
mod options;
mod output;
mod query;
mod report;
mod select;
mod signals;
mod sync;
mod table;
mod values;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use context::{Context, Global, is_closed_pipe};

/// Finds the nearest images, shapes, series or anything else, with few calls to a costly measure.
#[derive(Parser)]
#[command(name = "vindex", version, max_term_width = 100, after_help = EXAMPLE)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

const EXAMPLE: &str = "Example:\n  vindex build shapes/\n  vindex insert image.json\n  vindex query -k 10 fish.png";

#[derive(Subcommand)]
enum Command {
    /// Index files and folders, or a matrix
    Build(build::Build),
    /// Add objects, all or none
    Insert(insert::Insert),
    /// Follow the index's inputs: add, replace, rename, and remove what is gone from them
    Sync(sync::Sync),
    /// Change labels and meta
    Update(sync::Update),
    /// Find the nearest objects
    Query(query::Query),
    /// Give each query the label that its nearest vote for
    Classify(query::Asked),
    /// Remove objects, all or none
    Remove(maintain::Remove),
    /// Say what the index holds and was built with
    Info,
    /// Print the ids, one a line
    List(options::FilterOptions),
    /// Print stored objects as JSON
    Get(describe::Get),
    /// Measure all pairs into a matrix
    Matrix(matrix::Matrix),
    /// Compare strategies for choosing vantage objects on a matrix
    Select(select::Select),
    /// Find each stored object's nearest others
    Graph(graph::Graph),
    /// Find groups of near-duplicates
    Groups(graph::Groups),
    /// Score search and retrieval, per class and overall
    Eval(eval::Eval),
    /// Write an HTML page with a map of the objects and their scores
    Report(report::Report),
    /// Choose vantage objects again, improve links and calibrate
    Optimize(maintain::Optimize),
    /// List the pairs that have failed and were passed over, or measure them again
    Failed(maintain::Failed),
    /// Check every byte of the index
    Verify(maintain::Verify),
    /// Rebuild what can be rebuilt of a damaged index
    Repair,
    /// Free the space of removed objects
    Compact(maintain::Compact),
    /// Write JSON Lines from which `build` makes an equal index
    Export(describe::Export),
    /// Print a shell's completion script
    Completions(manual::Completions),
    /// Print the man page
    Man,
}

impl Command {
    /// What follows "paid calls are kept" in a plan that takes long.
    fn advice_on_cost(&self) -> &'static str {
        match self {
            Self::Build(_) => ", and good hints or --build-budget lower the cost",
            Self::Eval(_) | Self::Report(_) => ", and --queries lowers the cost",
            _ => "",
        }
    }

    fn run(self, context: &Context) -> anyhow::Result<()> {
        match self {
            Self::Build(command) => command.run(context),
            Self::Insert(command) => command.run(context),
            Self::Query(command) => command.run(context),
            Self::Remove(command) => command.run(context),
            Self::Info => describe::info(context),
            Self::List(filter) => describe::list(filter, context),
            Self::Sync(command) => command.run(context),
            Self::Update(command) => command.run(context),
            Self::Classify(queries) => query::classify(queries, context),
            Self::Groups(command) => command.run(context),
            Self::Get(command) => command.run(context),
            Self::Matrix(command) => command.run(context),
            Self::Select(command) => command.run(context),
            Self::Graph(command) => command.run(context),
            Self::Eval(command) => command.run(context),
            Self::Report(command) => command.run(context),
            Self::Optimize(command) => command.run(context),
            Self::Failed(command) => command.run(context),
            Self::Verify(command) => command.run(context),
            Self::Repair => maintain::repair(context),
            Self::Compact(command) => command.run(context),
            Self::Export(command) => command.run(context),
            Self::Completions(command) => command.run(context),
            Self::Man => manual::man(context),
        }
    }
}

fn main() -> ExitCode {
    // The library turns sled's panics at damaged files into errors, which are reported below.
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|location| location.file().contains("sled-")) {
            report_panic(panic);
        }
    }));

    let Cli { command, global } = Cli::parse();
    let parallel_calls = match &command {
        Command::Query(query::Query { queries, .. }) | Command::Classify(queries) => {
            queries.measure.parallel_calls.unwrap_or(1)
        }
        _ => 1,
    };
    let context = Context::new(global, command.advice_on_cost());
    let result = context.start(parallel_calls).and_then(|()| command.run(&context));
    context.console.clear();
    let status = match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.downcast_ref().is_some_and(is_closed_pipe) => ExitCode::SUCCESS,
        Err(error) => {
            context.console.error(&error.downcast_ref().map_or_else(|| error.to_string(), console::worded));
            ExitCode::from(if error.is::<values::Usage>() { 2 } else { 1 })
        }
    };
    signals::end_if_interrupted(&context.console);
    status
}
