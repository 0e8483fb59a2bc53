//! Locks as a network file system has them.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::process::Command;

use serde_json::json;

use crate::common::*;

/// Stands in for `flock`. As on NFS, only a regular file's lock is seen by others, and an exclusive one needs a file
/// that is open for writing. With `$NO_LOCKS` there are none at all.
const FLOCK: &str = r#"
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int flock(int file, int operation) {
    struct stat status;
    if (getenv("NO_LOCKS")) return errno = ENOLCK, -1;
    if (fstat(file, &status) == 0 && !S_ISREG(status.st_mode)) return 0;
    int access = fcntl(file, F_GETFL) & O_ACCMODE;
    if (operation & LOCK_EX && access == O_RDONLY) return errno = EBADF, -1;
    if (operation & LOCK_SH && access == O_WRONLY) return errno = EBADF, -1;
    return syscall(SYS_flock, file, operation);
}
"#;

const BY_LENGTH: &str = r#"--measure-cmd "sh -c 'echo \$(( (\${#0} - \${#1}) * (\${#0} - \${#1}) ))' {a} {b}""#;

fn on_nfs(sandbox: &Sandbox, line: &str) -> Command {
    let library = sandbox.path("flock.so");
    if !library.exists() {
        let source = sandbox.write("flock.c", FLOCK);
        assert!(
            Command::new("cc").args(["-shared", "-fPIC", "-o"]).args([&library, &source]).status().unwrap().success()
        );
    }
    let mut command = sandbox.command(line);
    command.env("LD_PRELOAD", library);
    command
}

#[test]
fn journals_work_and_writers_keep_apart() {
    let sandbox = Sandbox::with_points(20);
    sandbox.write("words.txt", "a\nbb\ndddd\nhhhhhhhh\n");
    for command in ["build words.txt --records", "graph --exact", "compact"] {
        texts(on_nfs(&sandbox, &format!("-i words {command} {BY_LENGTH}")).output().unwrap(), 0);
    }

    let writers = (0..6).map(|writer| {
        let record = |n| json!({ "id": format!("{writer}-{n}"), "vector": [writer, n] }).to_string() + "\n";
        sandbox.write(format!("{writer}.jsonl"), (0..20).map(record).collect::<String>());
        on_nfs(&sandbox, &format!("insert {writer}.jsonl")).spawn().unwrap()
    });
    for writer in writers.collect::<Vec<_>>() {
        texts(writer.wait_with_output().unwrap(), 0);
    }
    assert_mentions(&texts(on_nfs(&sandbox, "verify").output().unwrap(), 0).0, &["140 objects"]);
}

#[test]
fn where_there_are_none_a_change_is_refused_at_its_start_and_readers_work() {
    let sandbox = Sandbox::with_points(20);
    let run = |line: &str, status| texts(on_nfs(&sandbox, line).env("NO_LOCKS", "1").output().unwrap(), status);
    assert_mentions(&run("remove p1", 1).1, &[".vindex", "gives no locks"]);
    assert_mentions(&run("-i new build points.jsonl", 1).1, &["gives no locks"]);
    assert_eq!(run("query --id p0 -k 1 --ids", 0).0, "p1\n");
}

#[test]
fn a_deleted_file_that_a_reader_holds_stops_no_change() {
    let sandbox = Sandbox::with_points(20);
    sandbox.write(".vindex/generation-1/.nfs00000001", "");
    sandbox.run("compact");
    sandbox.write(".vindex/generation-1/.nfs00000001", "");
    std::fs::remove_file(sandbox.path(".vindex/manifest")).unwrap();
    assert_mentions(&sandbox.run("repair").0, &["nothing was lost", "20 objects"]);
}
