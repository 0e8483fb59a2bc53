//! A user's program as the measure: a process per pair, or a long-lived server per thread.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use super::external::{External, Finder};
use super::process::{Group, Process};
use crate::error::{Error, Failure, Result, excerpt};
use crate::format;
use crate::measure::Spec;

/// A larger file would take too long to hash at each start.
const LARGEST_CODE: u64 = 256 << 20;

/// A program that prints distances. Its command line is split into words as a shell would split
/// it, and is then run directly. Turn it into a measure with [`AnyMeasure::from`](crate::AnyMeasure).
///
/// ```
/// use vindex::{AnyMeasure, measures::Program};
/// let measure = AnyMeasure::from(Program::command("./compare {a} {b}")?.metric(true));
/// # Ok::<(), vindex::Error>(())
/// ```
pub struct Program {
    line: String,
    words: Vec<String>,
    is_server: bool,
    metric: bool,
    symmetric: bool,
    timeout: Duration,
    pub(super) finder: Finder,
    idle: Mutex<Vec<Worker>>,
}

/// The server is dropped, and so given time to end, before its group is killed.
struct Worker {
    server: Option<Process>,
    requests: u64,
    group: Group,
}

impl Program {
    /// The time that one call may take unless [`timeout`](Self::timeout) says otherwise.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

    /// Runs `line` for each pair, with `{a}` and `{b}` replaced by the objects' absolute paths or
    /// their text. It prints one number.
    pub fn command(line: &str) -> Result<Self> {
        let program = Self::new(line, false)?;
        for placeholder in ["{a}", "{b}"] {
            let mut holders = program.words.iter().filter(|word| word.contains(placeholder)).peekable();
            if holders.peek().is_none() || program.words[0].contains(placeholder) {
                return Err(Error::invalid(format!("the command `{line}` needs {placeholder} among its arguments")));
            }
            if holders.any(|word| word.contains(|c: char| c.is_whitespace() || "'\"`$;(|&<>".contains(c))) {
                return Err(Error::invalid(format!(
                    "in `{line}`, {placeholder} stands inside a script, where an object's name could run as code; \
                     pass it as an argument, as in: sh -c 'compare \"$1\" \"$2\"' sh {{a}} {{b}}"
                )));
            }
        }
        Ok(program)
    }

    /// Runs `line` once per thread. To each line `{"n": 7, "a": OBJECT, "b": OBJECT}` on its
    /// standard input it answers with the request's number and the distance: `7 0.25`.
    pub fn server(line: &str) -> Result<Self> {
        Self::new(line, true)
    }

    fn new(line: &str, is_server: bool) -> Result<Self> {
        let words =
            shell_words::split(line).map_err(|cause| Error::invalid(format!("the command `{line}`: {cause}")))?;
        if words.is_empty() {
            return Err(Error::invalid("the measure's command is empty"));
        }
        let (finder, idle) = Default::default();
        Ok(Self {
            line: line.to_owned(),
            words,
            is_server,
            metric: false,
            symmetric: false,
            timeout: Self::DEFAULT_TIMEOUT,
            finder,
            idle,
        })
    }

    /// Declares the program a metric or not.
    pub fn metric(self, metric: bool) -> Self {
        Self { metric, ..self }
    }

    /// Declares that the order of the two objects does not matter, or that it may.
    pub fn symmetric(self, symmetric: bool) -> Self {
        Self { symmetric, ..self }
    }

    /// Sets the time that one call may take.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Looks for the objects' files under `root`, where they have been moved to.
    pub fn root(self, root: impl Into<PathBuf>) -> Self {
        Self { finder: Finder::under(root.into()), ..self }
    }

    pub(crate) fn spec(&self) -> Spec {
        let hashes: Vec<_> =
            self.code().filter_map(|path| std::fs::read(path).ok()).map(|code| format::hash(&code)).collect();
        let revision = format::hash(bytemuck::cast_slice(&hashes));
        let spec = Spec::new("program").metric(self.metric).symmetric(self.symmetric).revision(revision);
        Spec { program: Some(self.line.clone()), ..spec }
    }

    /// The program's own file. One that is installed may be an interpreter, so the first of its
    /// arguments that names a file counts too. Later ones may be logs, which change all the time.
    fn code(&self) -> impl Iterator<Item = PathBuf> {
        let name = &self.words[0];
        let is_on_path = !name.contains('/');
        let program = if is_on_path {
            let folders = std::env::var_os("PATH").unwrap_or_default();
            std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file())
        } else {
            Some(name.into())
        };
        let arguments = if is_on_path || name.contains("bin/") { &self.words[1..] } else { &[] };
        let script = arguments.iter().map(PathBuf::from).find(|path| path.is_file());
        let is_small = |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_CODE);
        program.into_iter().chain(script).filter(is_small)
    }

    pub(super) fn between(&self, a: &External, b: &External) -> Result<f64, Failure> {
        let idle = || self.idle.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let waiting = idle().pop();
        let mut worker = match waiting {
            Some(worker) => worker,
            None => Worker { server: None, requests: 0, group: Group::start()? },
        };
        // A worker that fails is dropped here, with all that it started.
        let distance = if self.is_server { self.ask(&mut worker, a, b) } else { self.run(&worker.group, a, b) }?;
        idle().push(worker);
        Ok(distance)
    }

    fn run(&self, group: &Group, a: &External, b: &External) -> Result<f64, Failure> {
        let (a, b) = (a.argument(&self.finder)?, b.argument(&self.finder)?);
        // Splitting first means that a `{b}` in the text of `a` stays text.
        let fill = |word: &String| {
            let around_b = |part: &str| part.split("{b}").map(OsString::from).collect::<Vec<_>>().join(&*b);
            word.split("{a}").map(around_b).collect::<Vec<_>>().join(&*a)
        };
        let mut process = group.spawn(&self.words.iter().map(fill).collect::<Vec<_>>())?;
        let output = process.finish(self.timeout)?;
        output
            .trim()
            .parse()
            .map_err(|_| process.failure(format!("printed {} instead of one number", excerpt(output.trim()))))
    }

    fn ask(&self, worker: &mut Worker, a: &External, b: &External) -> Result<f64, Failure> {
        worker.requests += 1;
        let number = worker.requests;
        let request =
            format!("{{\"n\": {number}, \"a\": {}, \"b\": {}}}\n", a.json(&self.finder)?, b.json(&self.finder)?);
        let server = match &mut worker.server {
            Some(server) => server,
            none => none.insert(worker.group.spawn(&self.words.iter().map(OsString::from).collect::<Vec<_>>())?),
        };
        let line = server.exchange(request.as_bytes(), self.timeout)?;
        let answer = line.trim().split_once(char::is_whitespace).filter(|(echo, _)| echo.parse() == Ok(number));
        let distance = answer.and_then(|(_, distance)| distance.trim().parse().ok());
        distance
            .ok_or_else(|| server.failure(format!("printed {} instead of `{number} DISTANCE`", excerpt(line.trim()))))
    }
}
