//! A user's program as the measure: a process per pair, or a long-lived server per thread.

use std::collections::VecDeque;
use std::fmt::Write;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use super::command::CommandLine;
use super::external::{External, Finder};
use super::pick::Pick;
use super::process::{Group, Process};
use super::turns::Turn;
use crate::error::{Error, Failure, Result, excerpt};
use crate::fork::{PerProcess, locked};
use crate::format;
use crate::measure::Spec;

/// A larger file would take too long to hash at each start.
const LARGEST_CODE: u64 = 256 << 20;

/// A program that prints distances. Its command line is split into words as a shell would split
/// it, and is then run directly. Turn it into a measure with [`AnyMeasure::from`](crate::AnyMeasure).
///
/// ```
/// use vindex::{AnyMeasure, measures::Program};
/// let mut program = Program::command("./compare {a} {b}")?;
/// program.spec.metric = true;
/// let measure = AnyMeasure::from(program);
/// # Ok::<(), vindex::Error>(())
/// ```
pub struct Program {
    command: CommandLine,
    protocol: Protocol,
    /// Its claims, and the name that an index records, which is `program` by default. Under a Python function's name,
    /// each opens the other's indexes if they give the same distances.
    pub spec: Spec,
    /// The time that one pair may take.
    pub timeout: Duration,
    /// Where the objects' files are, if they have been moved.
    pub root: Option<PathBuf>,
    /// Where a [command](Self::command) prints more than its number: a pattern whose first group is that number. Under
    /// a measure that answers both ways, the second match is the reverse.
    pub pick: Option<Pick>,
    pub(in crate::builtin) finder: Finder,
    /// Workers are used in rotation, so that the checks on the measure cover each of them.
    idle: PerProcess<Mutex<VecDeque<Worker>>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Protocol {
    Process,
    Server,
    BatchServer,
}

/// The server is dropped, and so given time to end, before its group is killed.
struct Worker {
    server: Option<Process>,
    requests: u64,
    request: String,
    group: Group,
}

impl Program {
    /// The time that one call may take unless [`timeout`](Self#structfield.timeout) says otherwise.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

    /// Runs `line` for each pair, with `{a}` and `{b}` replaced by the objects' absolute paths or
    /// their text. It prints one number.
    pub fn command(line: &str) -> Result<Self> {
        Self::new(line, &["{a}", "{b}"], Protocol::Process)
    }

    /// Runs `line` once per thread. To each line `{"n": 7, "a": OBJECT, "b": OBJECT}` on its
    /// standard input it answers with the request's number and the distance: `7 0.25`.
    pub fn server(line: &str) -> Result<Self> {
        Self::new(line, &[], Protocol::Server)
    }

    /// Runs a [`server`](Self::server) that compares one object with many. To
    /// `{"n": 7, "a": OBJECT, "b": [OBJECT, ...]}` it answers `7 0.25 0.4 ...`.
    pub fn batch_server(line: &str) -> Result<Self> {
        Self::new(line, &[], Protocol::BatchServer)
    }

    fn new(line: &str, placeholders: &[&str], protocol: Protocol) -> Result<Self> {
        Ok(Self {
            command: CommandLine::new(line, placeholders)?,
            protocol,
            spec: Spec::new(Spec::PROGRAM),
            timeout: Self::DEFAULT_TIMEOUT,
            root: None,
            pick: None,
            finder: Finder::default(),
            idle: PerProcess::default(),
        })
    }

    /// Its spec, with the command line and the hash of its code.
    pub(crate) fn full_spec(&self) -> Spec {
        let mut hashes: Vec<_> =
            self.code().filter_map(|path| std::fs::read(path).ok()).map(|code| format::hash(&code)).collect();
        hashes.extend(self.pick.iter().map(|pick| format::hash(pick.0.as_str().as_bytes())));
        let revision = format::hash(bytemuck::cast_slice(&hashes));
        Spec { program: Some(self.command.line.clone()), revision, ..self.spec.clone() }
    }

    /// The files that hold the program's code. An installed program may be an interpreter, so the first
    /// argument that names a file counts too. Later ones may be logs, which change all the time.
    fn code(&self) -> impl Iterator<Item = PathBuf> {
        let name = &self.command.words[0];
        let is_on_path = !name.contains('/');
        let program = if is_on_path {
            let folders = std::env::var_os("PATH").unwrap_or_default();
            std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file())
        } else {
            Some(name.into())
        };
        let arguments = if is_on_path || name.contains("bin/") { &self.command.words[1..] } else { &[] };
        let script = arguments.iter().map(PathBuf::from).find(|path| path.is_file());
        let is_small = |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_CODE);
        program.into_iter().chain(script).filter(is_small)
    }

    pub(super) fn takes_batches(&self) -> bool {
        self.protocol == Protocol::BatchServer
    }

    pub(super) fn idle_servers(&self) -> usize {
        locked(&self.idle).iter().filter(|worker| worker.server.is_some()).count()
    }

    /// Measures `a` against each of `others`, for which the program gives so many results each.
    pub(super) fn against(&self, a: &External, others: &[&External], per_pair: usize) -> Result<Vec<f64>, Failure> {
        let _turn = Turn::wait();
        let waiting = locked(&self.idle).pop_front();
        let mut worker = match waiting {
            Some(worker) => worker,
            None => Worker { server: None, requests: 0, request: String::new(), group: Group::start()? },
        };
        // A worker that fails is dropped here, with all that it started.
        let results = match self.protocol {
            Protocol::Process => others.iter().map(|b| self.run(&worker.group, a, b, per_pair)).collect(),
            Protocol::Server => others.iter().map(|b| self.ask(&mut worker, a, &[b], per_pair)).collect(),
            Protocol::BatchServer => self.ask(&mut worker, a, others, per_pair).map(|results| vec![results]),
        }?;
        locked(&self.idle).push_back(worker);
        Ok(results.concat())
    }

    fn run(&self, group: &Group, a: &External, b: &External, count: usize) -> Result<Vec<f64>, Failure> {
        let (a, b) = (a.argument(&self.finder)?, b.argument(&self.finder)?);
        let mut process = group.spawn(&self.command.filled(&[("{a}", &a), ("{b}", &b)]))?;
        let output = process.finish(self.timeout)?;
        let output = output.trim();
        if let Some(pick) = &self.pick {
            return pick.numbers(output, count).map_err(|cause| process.failure(cause));
        }
        let results = output.split_whitespace().map(str::parse).collect::<Result<Vec<_>, _>>().ok();
        results.filter(|results| results.len() == count).ok_or_else(|| {
            let wanted = if count == 1 { "one number" } else { "two numbers" };
            let failure = process.failure(format!("printed {} instead of {wanted}", excerpt(output)));
            let remedy =
                "[--pick=] takes the number from other text, and [--skip-failed] records such pairs and goes on";
            Error::invalid(failure).remedied(remedy).into()
        })
    }

    fn ask(
        &self,
        worker: &mut Worker,
        a: &External,
        others: &[&External],
        per_pair: usize,
    ) -> Result<Vec<f64>, Failure> {
        worker.requests += 1;
        let number = worker.requests;
        let count = others.len() * per_pair;
        let [open, close] = if self.takes_batches() { ["[", "]"] } else { [""; 2] };
        // The buffer is kept, since a large batch would take longer to get its memory than to fill it.
        let request = &mut worker.request;
        request.clear();
        write!(request, "{{\"n\": {number}, \"a\": ")?;
        a.write_json(Some(&self.finder), request)?;
        request.extend([", \"b\": ", open]);
        for (place, b) in others.iter().enumerate() {
            request.push_str(if place > 0 { ", " } else { "" });
            b.write_json(Some(&self.finder), request)?;
        }
        request.extend([close, "}\n"]);
        let server = match &mut worker.server {
            Some(server) => server,
            none => none.insert(worker.group.spawn(&self.command.filled(&[]))?),
        };
        let line = server.exchange(request.as_bytes(), self.timeout.saturating_mul(others.len() as u32))?;
        let mut words = line.split_whitespace();
        let is_echoed = words.next().is_some_and(|echo| echo.parse() == Ok(number));
        let results = words.map(str::parse).collect::<Result<Vec<_>, _>>().ok();
        results.filter(|results| is_echoed && results.len() == count).ok_or_else(|| {
            let wanted =
                if count == 1 { format!("`{number} DISTANCE`") } else { format!("{number} and then {count} numbers") };
            server.failure(format!("printed {} instead of {wanted}", excerpt(line.trim())))
        })
    }
}
