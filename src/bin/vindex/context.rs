//! What every command has: the global options, the console, and standard output.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::Serialize;
use vindex::{AnyMeasure, Index, Summary};

use crate::console::{Console, counted};
use crate::output::Output;
use crate::values::count_up_to;

/// Enough for the pipes of 1,024 programs at once. Under a lower limit, calls wait their turn.
const OPEN_FILES: u64 = 5200;

#[derive(clap::Args)]
#[command(next_help_heading = "Global options", next_display_order = 1000)]
pub struct Global {
    /// The index's folder
    #[arg(short, long, global = true, env = "VINDEX_INDEX", default_value = ".vindex", value_name = "DIR")]
    index: PathBuf,
    /// Print results as JSON
    #[arg(long, global = true)]
    json: bool,
    /// Threads to use, and so calls under way at once [default: one per core]
    #[arg(long, global = true, value_name = "N", value_parser = count_up_to(1024))]
    threads: Option<usize>,
    /// Print no progress and no advice
    #[arg(short, long, global = true)]
    quiet: bool,
}

pub struct Context {
    pub index: PathBuf,
    pub json: bool,
    pub console: Arc<Console>,
    threads: Option<usize>,
}

impl Context {
    pub fn new(Global { index, json, threads, quiet }: Global, advice_on_cost: &'static str) -> Self {
        Self { index, json, console: Arc::new(Console::new(quiet, advice_on_cost)), threads }
    }

    /// Sets up the threads, and lets an interrupt stop the work cleanly.
    pub fn start(&self, parallel_calls: usize) -> Result<()> {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let threads = self.threads.unwrap_or_else(|| cores().max(parallel_calls));
        rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
        allow_open_files(OPEN_FILES);
        Ok(crate::signals::watch(self.console.clone())?)
    }

    /// The index, for commands that measure nothing.
    pub fn open(&self) -> Result<Index<AnyMeasure>> {
        Ok(Index::open_stored(&self.index)?.monitor(self.console.clone()))
    }

    /// Writes to standard output, clear of the progress bar.
    pub fn write(&self, content: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> vindex::Result<()> {
        let result = self.console.aside(|| {
            let mut out = Output::new();
            content(&mut out).and_then(|()| out.flush())
        });
        result.map_err(|cause| vindex::Error::Io { path: "standard output".into(), cause })
    }

    /// Prints `value` as a line of JSON, or else `text`.
    pub fn print(&self, value: &impl Serialize, text: impl FnOnce() -> String) -> vindex::Result<()> {
        self.write(|out| writeln!(out, "{}", if self.json { serde_json::to_string(value)? } else { text() }))
    }

    pub fn print_summary(&self, done: &str, summary: Summary) -> Result<()> {
        self.console.clear();
        let calls = if summary.calls > 0 { format!(" with {}", counted(summary.calls, "call")) } else { String::new() };
        Ok(self.print(&summary, || {
            format!("{done}{calls}; {} holds {}", self.index.display(), counted(summary.objects as u64, "object"))
        })?)
    }
}

/// As far as the system lets a process raise its own limit.
fn allow_open_files(files: u64) {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.map(|current| current.max(files).min(maximum.unwrap_or(u64::MAX)));
    let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
}

pub fn is_closed_pipe(error: &vindex::Error) -> bool {
    matches!(error, vindex::Error::Io { cause, .. } if cause.kind() == std::io::ErrorKind::BrokenPipe)
}
