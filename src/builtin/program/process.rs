//! Child processes with a time limit, which cannot outlive their parent.

use std::ffi::OsString;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::clock::Clock;
use super::turns::spawn;
use crate::error::{Error, Failure};

const MOST_OUTPUT: usize = 1 << 24;
const STDERR_KEPT: usize = 2000;
/// The indexes into a process's `pipes` and `printed`.
const STDOUT: usize = 0;
const STDERR: usize = 1;
/// How often a program whose output is still open is looked at, to see whether it has ended.
const EXIT_POLL: Duration = Duration::from_millis(5);
/// How long a process has to end by itself once it is no longer needed.
const GRACE: Duration = Duration::from_millis(500);

/// A process group that is killed when this is dropped or the parent dies, even by SIGKILL.
///
/// Its leader is a watchdog that waits for the end of a pipe, which only the parent holds. The
/// watchdog's script is a constant: no user's text comes near a shell.
pub struct Group(Child);

impl Group {
    pub fn start() -> Result<Self, Failure> {
        let mut watchdog = Command::new("/bin/sh");
        watchdog.args(["-c", "read _; kill -s KILL 0"]);
        watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self(spawn(watchdog.process_group(0)).map_err(|cause| format!("cannot start a watchdog process: {cause}"))?))
    }

    pub fn spawn(&self, words: &[OsString]) -> Result<Process, Failure> {
        let name = words[0].to_string_lossy().into_owned();
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = spawn(command.process_group(self.0.id() as i32)).map_err(|cause| cannot_run(&name, &cause))?;
        let pipes = [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)];
        let pipes = pipes.map(|pipe| pipe.map(PipeReader::from));
        let process = Process { name, child, pipes, printed: Default::default() };
        if let Some(input) = &process.child.stdin {
            rustix::io::ioctl_fionbio(input, true)?;
        }
        Ok(process)
    }
}

fn cannot_run(name: &str, cause: &io::Error) -> Error {
    if cause.kind() == io::ErrorKind::ArgumentListTooLong {
        return Error::invalid(format!(
            "an object's text is longer than the system allows for an argument of `{name}`"
        ))
        .remedied("give the objects as files, or use [--measure-server=], which takes texts of any length");
    }
    Error::invalid(format!("cannot run `{name}`: {cause}")).remedied("check its path, and that it may be executed")
}

impl Drop for Group {
    fn drop(&mut self) {
        // The watchdog cannot be relied on here: it is stopped with its group if a member uses the terminal.
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}

pub struct Process {
    name: String,
    child: Child,
    /// Standard output and error, until each ends, and what has come from them.
    pipes: [Option<PipeReader>; 2],
    printed: [Vec<u8>; 2],
}

impl Process {
    /// Waits for a successful end, and returns the output.
    pub fn finish(&mut self, limit: Duration) -> Result<String, Failure> {
        self.child.stdin = None;
        let mut clock = Clock::new(limit);
        // A child that the program leaves running may hold its output open.
        while self.pipes[STDOUT].is_some() && self.child.try_wait()?.is_none() {
            self.pump(&mut &[][..], &mut clock, EXIT_POLL)?;
        }
        self.drain();
        match self.wait(clock)? {
            Some(status) if status.success() => Ok(String::from_utf8_lossy(&self.printed[STDOUT]).into_owned()),
            Some(status) => Err(self.failure(format!("failed ({status})"))),
            None => Err(self.too_slow(limit)),
        }
    }

    /// Sends a request, and returns the next line that is not blank.
    pub fn exchange(&mut self, mut request: &[u8], limit: Duration) -> Result<String, Failure> {
        let mut clock = Clock::new(limit);
        let mut searched = 0;
        loop {
            while let Some(end) = self.printed[STDOUT][searched..].iter().position(|&byte| byte == b'\n') {
                let line: Vec<_> = self.printed[STDOUT].drain(..=searched + end).collect();
                searched = 0;
                if !line.trim_ascii().is_empty() {
                    return Ok(String::from_utf8_lossy(&line).into_owned());
                }
            }
            if self.pipes[STDOUT].is_none() {
                let status = self.wait(Clock::new(GRACE))?.map_or(String::new(), |status| format!(" ({status})"));
                return Err(self.failure(format!("ended without an answer{status}")));
            }
            searched = self.printed[STDOUT].len();
            self.pump(&mut request, &mut clock, Duration::MAX)?;
        }
    }

    /// Reads what has been printed so far.
    fn drain(&mut self) {
        let start = Instant::now();
        while start.elapsed() < GRACE && self.transfer(&mut &[][..], Duration::ZERO).unwrap_or(false) {}
    }

    /// The error for what the process did, with the end of its standard error.
    pub fn failure(&mut self, what: String) -> Failure {
        self.drain();
        match String::from_utf8_lossy(&self.printed[STDERR]).trim() {
            "" => format!("`{}` {what}", self.name).into(),
            stderr => format!("`{}` {what}; its stderr:\n{stderr}", self.name).into(),
        }
    }

    fn too_slow(&mut self, limit: Duration) -> Failure {
        let _ = self.child.kill();
        let seconds = limit.as_secs_f64();
        let failure = self.failure(format!("gave no answer within the time limit of {seconds} s"));
        Error::invalid(failure).remedied("[--measure-timeout=] sets that, a server must flush each line, and [--skip-failed] records such pairs and goes on").into()
    }

    fn pump(&mut self, unsent: &mut &[u8], clock: &mut Clock, longest: Duration) -> Result<(), Failure> {
        let timeout = clock.next_wait().ok_or_else(|| self.too_slow(clock.limit))?.min(longest);
        if !self.transfer(unsent, timeout)? && self.waits_for_terminal() {
            let _ = self.child.kill();
            return Err(self.failure("turned to the terminal, as if to ask something, which a measure cannot".into()));
        }
        if self.printed[STDOUT].len() > MOST_OUTPUT {
            return Err(self.failure(format!("printed more than {MOST_OUTPUT} bytes")));
        }
        Ok(())
    }

    /// The system stops a process that uses the terminal from outside its foreground group.
    fn waits_for_terminal(&self) -> bool {
        let status = waitid(WaitId::Pid(Pid::from_child(&self.child)), WaitIdOptions::STOPPED | WaitIdOptions::NOHANG);
        let signal = status.ok().flatten().and_then(|status| status.stopping_signal());
        [Signal::TTIN, Signal::TTOU].iter().any(|cause| signal == Some(cause.as_raw()))
    }

    /// Moves whatever bytes can move within `timeout`, so that no pipe fills up and blocks the
    /// others. Returns whether anything was read.
    fn transfer(&mut self, unsent: &mut &[u8], timeout: Duration) -> io::Result<bool> {
        if !unsent.is_empty()
            && let Some(input) = &mut self.child.stdin
        {
            match input.write(unsent) {
                Ok(sent) => *unsent = &unsent[sent..],
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                // The process has gone, which its output will show.
                Err(_) => *unsent = &[],
            }
        }
        let mut watched: Vec<_> = self.pipes.iter().flatten().map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
        if !unsent.is_empty() {
            watched.extend(self.child.stdin.as_ref().map(|input| PollFd::new(input, PollFlags::OUT)));
        }
        match poll(&mut watched, Timespec::try_from(timeout).ok().as_ref()) {
            Err(rustix::io::Errno::INTR) => return Ok(false),
            other => other?,
        };
        let ready: Vec<_> = watched.iter().map(|pipe| !pipe.revents().is_empty()).collect();
        let open = self.pipes.iter_mut().zip(&mut self.printed).filter(|(pipe, _)| pipe.is_some());
        let mut any = false;
        for ((pipe, printed), _) in open.zip(ready).filter(|&(_, ready)| ready) {
            let mut buffer = [0; 4096];
            match pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(&mut buffer))? {
                0 => *pipe = None,
                count => printed.extend(&buffer[..count]),
            }
            any = true;
        }
        self.printed[STDERR].drain(..self.printed[STDERR].len().saturating_sub(STDERR_KEPT));
        Ok(any)
    }

    fn wait(&mut self, mut clock: Clock) -> io::Result<Option<ExitStatus>> {
        let start = Instant::now();
        loop {
            let status = self.child.try_wait()?;
            let (None, Some(timeout)) = (status, clock.next_wait()) else { return Ok(status) };
            self.transfer(&mut &[][..], (start.elapsed() / 4).max(Duration::from_micros(20)).min(timeout))?;
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.stdin = None;
        if !matches!(self.wait(Clock::new(GRACE)), Ok(Some(_))) {
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}
