//! The program among signals, terminals and limits.

use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use crate::common::*;

const PROGRAM: &str = env!("CARGO_BIN_EXE_vindex");

fn with_measure(script: &str, files: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("measure.sh", script);
    (0..files).for_each(|n| _ = sandbox.write(format!("data/{n}.bin"), n.to_string()));
    sandbox
}

/// A build that Python starts after `setup`, since that can do what a shell and a terminal do.
fn build_after(sandbox: &Sandbox, setup: &str, options: &str) -> Child {
    let script =
        format!("import fcntl, os, resource, signal, sys, termios\n{setup}\nos.execv(sys.argv[1], sys.argv[1:])");
    let mut command = Command::new("python3");
    command.args(["-c", &script, PROGRAM, "build", "data", "--force"]).args(shell_words::split(options).unwrap());
    command.current_dir(sandbox.path("")).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.spawn().unwrap()
}

const BY_COMMAND: &str = "--measure-cmd 'sh measure.sh {a} {b}'";
const BY_SERVER: &str = "--measure-server 'sh measure.sh'";

#[test]
fn an_interrupted_program_dies_by_its_signal_unless_that_is_ignored() {
    for (signal, pause) in [(Signal::INT, "0.05"), (Signal::INT, "600"), (Signal::TERM, "0.05")] {
        let sandbox = with_measure(&format!("touch called; sleep {pause}; echo 1"), 40);
        let setup = "signal.signal(signal.SIGINT, signal.SIG_DFL); signal.signal(signal.SIGHUP, signal.SIG_IGN)";
        let child = build_after(&sandbox, setup, BY_COMMAND);
        wait_until(|| sandbox.path("called").exists());
        [Signal::HUP, signal].iter().for_each(|&signal| kill_process(Pid::from_child(&child), signal).unwrap());
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.signal(), Some(signal.as_raw()));
        assert_mentions(&String::from_utf8_lossy(&output.stderr), &["interrupted"]);
    }
}

#[test]
fn the_time_limit_does_not_run_while_the_program_is_stopped() {
    let sandbox = with_measure("touch called; until [ -e resumed ]; do sleep 0.01; done; cmp -s $1 $2; echo $?", 2);
    let child = build_after(&sandbox, "", &format!("{BY_COMMAND} --measure-timeout 3"));
    wait_until(|| sandbox.path("called").exists());
    kill_process(Pid::from_child(&child), Signal::STOP).unwrap();
    std::thread::sleep(std::time::Duration::from_secs(4));
    kill_process(Pid::from_child(&child), Signal::CONT).unwrap();
    sandbox.write("resumed", "");
    texts(child.wait_with_output().unwrap(), 0);
}

#[test]
fn a_measure_that_reads_the_terminal_is_an_error() {
    let sandbox = with_measure("head -n 1 /dev/tty", 2);
    let terminal = "os.setsid(); ends = os.openpty(); os.set_inheritable(ends[0], True)\n\
                    fcntl.ioctl(ends[1], termios.TIOCSCTTY, 0)";
    for option in [BY_COMMAND, BY_SERVER] {
        let output = build_after(&sandbox, terminal, option).wait_with_output().unwrap();
        assert_mentions(&texts(output, 1).1, &["the terminal"]);
    }
}

#[test]
fn many_threads_start_their_programs_within_the_limit_on_open_files() {
    let server = r#"while read -r _ n a; do sleep 0.05; echo "${n%,} 0"; done"#;
    for (script, option) in [("sleep 0.05; echo 0", BY_COMMAND), (server, BY_SERVER)] {
        let sandbox = with_measure(script, 24);
        let limit = "resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))";
        texts(build_after(&sandbox, limit, &format!("{option} --threads 64")).wait_with_output().unwrap(), 0);
    }
}
