//! Runs the real program under ptrace, and records what it does to files. sled does its own I/O, so
//! nothing inside the program could see all of it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub enum Event {
    Create {
        path: PathBuf,
        is_folder: bool,
    },
    Remove(PathBuf),
    Rename(PathBuf, PathBuf),
    Write {
        path: PathBuf,
        offset: usize,
        bytes: Vec<u8>,
    },
    Truncate(PathBuf, usize),
    /// It covers the events that had ended when it began, which were this many.
    Sync {
        path: PathBuf,
        covers: usize,
    },
}

/// A system call that has begun.
struct Call {
    number: i64,
    arguments: [u64; 6],
    events_before: usize,
}

fn ptrace(request: libc::c_uint, thread: i32, address: usize, data: usize) -> bool {
    // SAFETY: only the request for a call's details writes, to a struct of the size that it is given.
    unsafe { libc::ptrace(request, thread, address, data) >= 0 }
}

/// Runs `vindex ARGUMENTS` in `folder`, which has to succeed, and adds its events.
#[expect(clippy::zombie_processes, reason = "the tracer waits for it")]
pub fn record(folder: &Path, arguments: &str, events: &mut Vec<Event>) {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("read _; exec \"$0\" -q {arguments}"), env!("CARGO_BIN_EXE_vindex")]);
    let mut child = shell.current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let (process, mut calls) = (child.id() as i32, HashMap::new());
    let options = libc::PTRACE_O_TRACESYSGOOD | libc::PTRACE_O_TRACECLONE | libc::PTRACE_O_EXITKILL;
    assert!(ptrace(libc::PTRACE_SEIZE, process, 0, options as usize), "this test needs the right to use ptrace");
    assert!(ptrace(libc::PTRACE_INTERRUPT, process, 0, 0));
    child.stdin.take().unwrap().write_all(b"\n").unwrap();
    loop {
        let mut status = 0;
        // SAFETY: it writes only `status`. The last flag leaves other tests' children alone.
        let thread = unsafe { libc::waitpid(-1, &mut status, libc::__WALL | libc::__WNOTHREAD) };
        if !libc::WIFSTOPPED(status) {
            if thread == process {
                return assert_eq!(status, 0, "vindex {arguments} failed");
            }
            continue;
        }
        let signal = libc::WSTOPSIG(status);
        if signal == libc::SIGTRAP | 0x80 {
            note_call(thread, &mut calls, events);
        }
        let is_real_signal = signal & 0x7f != libc::SIGTRAP && status >> 16 == 0;
        ptrace(libc::PTRACE_SYSCALL, thread, 0, if is_real_signal { signal as usize } else { 0 });
    }
}

fn note_call(thread: i32, calls: &mut HashMap<i32, Call>, events: &mut Vec<Event>) {
    // The kernel's `ptrace_syscall_info`: the kind of stop, two registers, then a number and arguments or a result.
    let mut info = [0u64; 11];
    if !ptrace(libc::PTRACE_GET_SYSCALL_INFO, thread, size_of_val(&info), info.as_mut_ptr() as usize) {
        return;
    }
    if info[0] as u8 == libc::PTRACE_SYSCALL_INFO_ENTRY {
        let arguments = info[4..10].try_into().unwrap();
        calls.insert(thread, Call { number: info[3] as i64, arguments, events_before: events.len() });
    } else if let Some(call) = calls.remove(&thread).filter(|_| info[3] as i64 >= 0) {
        events.extend(Thread(thread).events(&call, info[3]));
    }
}

/// A thread that is stopped at the end of a call.
struct Thread(i32);

impl Thread {
    fn proc(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.0).into()
    }

    fn file(&self, descriptor: u64) -> PathBuf {
        let link = if descriptor as i32 == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{descriptor}") };
        fs::read_link(self.proc(&link)).unwrap_or_default()
    }

    fn memory(&self, address: u64, length: u64) -> Vec<u8> {
        let mut bytes = vec![0; length as usize];
        let read = File::open(self.proc("mem")).and_then(|memory| memory.read_at(&mut bytes, address));
        bytes.truncate(read.unwrap_or(0));
        bytes
    }

    fn path(&self, folder: u64, address: u64) -> PathBuf {
        let bytes = self.memory(address, 4096);
        self.file(folder).join(&*String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap()))
    }

    fn position(&self, descriptor: u64) -> u64 {
        let info = fs::read_to_string(self.proc(&format!("fdinfo/{descriptor}"))).unwrap_or_default();
        info.split_whitespace().nth(1).map_or(0, |position| position.parse().unwrap())
    }

    fn events(&self, call: &Call, result: u64) -> Vec<Event> {
        let ([a, b, c, d, ..], here) = (call.arguments, libc::AT_FDCWD as u64);
        let write =
            |offset: u64| Event::Write { path: self.file(a), offset: offset as usize, bytes: self.memory(b, result) };
        let opened = |flags: u64| {
            let created = (flags as i32 & libc::O_CREAT != 0)
                .then(|| Event::Create { path: self.file(result), is_folder: false });
            let emptied = (flags as i32 & libc::O_TRUNC != 0).then(|| Event::Truncate(self.file(result), 0));
            created.into_iter().chain(emptied).collect()
        };
        vec![match call.number {
            libc::SYS_open => return opened(b),
            libc::SYS_openat => return opened(c),
            libc::SYS_write => write(self.position(a).saturating_sub(result)),
            libc::SYS_pwrite64 => write(d),
            libc::SYS_ftruncate => Event::Truncate(self.file(a), b as usize),
            // `sync_file_range`, which sled uses, makes nothing durable.
            libc::SYS_fsync | libc::SYS_fdatasync => Event::Sync { path: self.file(a), covers: call.events_before },
            libc::SYS_mkdir => Event::Create { path: self.path(here, a), is_folder: true },
            libc::SYS_unlink | libc::SYS_rmdir => Event::Remove(self.path(here, a)),
            libc::SYS_unlinkat => Event::Remove(self.path(a, b)),
            libc::SYS_rename => Event::Rename(self.path(here, a), self.path(here, b)),
            libc::SYS_renameat | libc::SYS_renameat2 => Event::Rename(self.path(a, b), self.path(c, d)),
            _ => return vec![],
        }]
    }
}
