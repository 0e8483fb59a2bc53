//! Users' programs as the measure.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use crate::common::*;

/// Each file holds a number, and each call adds a line to `calls`.
const SERVER: &str = r#"
import json, sys
log = open("calls", "a", buffering=1)
for line in sys.stdin:
    request = json.loads(line)
    a, b = (float(open(request[side]["path"]).read()) for side in "ab")
    log.write("call\n")
    print(request["n"], abs(a - b), flush=True)
"#;
const BY_SERVER: &str = "--measure-server 'python3 server.py'";

fn with_numbers(count: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("server.py", SERVER);
    (0..count).for_each(|n| _ = sandbox.write(format!("data/{n}.bin"), (n * n).to_string()));
    sandbox
}

#[test]
fn the_examples_index_a_folder_of_arbitrary_files() {
    let (sandbox, examples) = (Sandbox::new(), fixture("../examples"));
    for (name, words) in [("a.doc", "red green blue"), ("b.json", "red green blue pink"), ("c", "one two three four")] {
        sandbox.write(format!("data/{name}"), format!("{words} ").repeat(9));
    }
    for measure in [
        format!("--measure-cmd 'python3 {}/compare_files.py {{a}} {{b}}'", examples.display()),
        format!("--measure-server 'python3 {}/measure_server.py'", examples.display()),
    ] {
        sandbox.run(&format!("build data --force {measure}"));
        assert_eq!(
            neighbor_ids(&sandbox.json(&format!("query data/a.doc {measure}"))),
            ["data/a.doc", "data/b.json", "data/c"]
        );
    }
}

#[test]
fn a_stored_command_is_never_run_unasked() {
    let sandbox = with_numbers(6);
    let calls = sandbox.json(&format!("build data --metric {BY_SERVER}"))["calls"].clone();
    for command in ["query data/1.bin", "query --id data/1.bin", "insert server.py", "graph", "optimize", "report"] {
        sandbox.fails(command, &["python3 server.py", "--measure-server"]);
    }
    for command in ["info", "list", "verify", "remove data/5.bin", "compact", "export"] {
        sandbox.run(command);
    }
    assert_eq!(calls, sandbox.read("calls").lines().count());
    let output =
        sandbox.command("query data/3.bin -k 1").env("VINDEX_MEASURE_SERVER", "python3 server.py").output().unwrap();
    assert_mentions(&texts(output, 0).0, &["exact", "data/3.bin"]);
}

#[test]
fn a_build_or_a_matrix_that_is_killed_halfway_repeats_few_calls() {
    for (command, signal) in [("build data", "-KILL"), ("matrix data --symmetric -o all.npy", "-INT")] {
        let (sandbox, whole) = (with_numbers(70), 70 * 69 / 2);
        sandbox
            .write("server.py", SERVER.replace("    log.write", "    __import__('time').sleep(0.001)\n    log.write"));
        let mut child = sandbox.command(&format!("{command} {BY_SERVER}")).spawn().unwrap();
        wait_until(|| sandbox.read("calls").lines().count() > whole / 2);
        Command::new("sh").args(["-c", &format!("kill {signal} {}", child.id())]).status().unwrap();
        assert!(!child.wait().unwrap().success());
        assert_mentions(&sandbox.run(&format!("{command} {BY_SERVER}")).1, &["going on with the calls"]);
        assert!(sandbox.read("calls").lines().count() < whole * 105 / 100);
    }
}

#[test]
fn a_program_that_fails_hangs_or_prints_words_is_an_error_with_its_stderr_and_the_pair() {
    let sandbox = with_numbers(2);
    for (script, cause) in [
        ("exit 3", "exit status: 3"),
        ("echo hello there", "\"hello there\""),
        ("echo 2 0.5", "\"2 0.5\""),
        ("sleep 600", "time limit of 0.5 s"),
        ("yes 1 | tr -d '\\n'", "more than"),
    ] {
        sandbox.write("measure.sh", format!("echo my own words >&2\n{script}\n"));
        for option in ["--measure-cmd 'sh measure.sh {a} {b}'", "--measure-server 'sh measure.sh'"] {
            let limit = if script.starts_with("sleep") { 0.5 } else { 60.0 };
            sandbox.fails(
                &format!("build data {option} --measure-timeout {limit}"),
                &["\"data/1.bin\" against \"data/0.bin\"", "my own words", cause],
            );
            assert!(!sandbox.path(".vindex").exists());
        }
    }
    sandbox.fails("build data --measure-cmd './absent {a} {b}'", &["cannot run `./absent`"]);
}

#[test]
fn calls_outlive_the_mending_of_a_script_and_are_never_mixed_with_another_programs() {
    let sandbox = with_numbers(24);
    let failing =
        |calls: usize| SERVER.replace("    log.write", &format!("    assert request['n'] <= {calls}\n    log.write"));
    let build = format!("build data --threads 1 {BY_SERVER}");
    for calls in [100, 101] {
        sandbox.write("server.py", failing(calls));
        sandbox.fails(&build, &["AssertionError"]);
    }
    sandbox.write("server.py", SERVER);
    sandbox.run(&build);
    assert!(sandbox.read("calls").lines().count() <= 24 * 23 / 2 + 30 + 3 * 8);

    // A stopped run of one program over these files, and of another over others.
    (0..6).for_each(|n| _ = sandbox.write(format!("a/{n}.bin"), (1000 + n).to_string()));
    for (script, folder) in [(failing(200).replace("abs(a - b)", "7"), "data"), (failing(10), "a")] {
        sandbox.write("server.py", script);
        sandbox.fails(&format!("-i mixed build {folder} --threads 1 {BY_SERVER}"), &["AssertionError"]);
    }
    sandbox.write("server.py", SERVER);
    sandbox.run(&format!("-i mixed build a data {BY_SERVER}"));
    assert_eq!(
        sandbox.json(&format!("-i mixed query --id data/1.bin -k 1 --exact {BY_SERVER}"))["neighbors"][0]["distance"],
        1.0
    );
}

#[test]
fn no_child_outlives_vindex() {
    let sandbox = with_numbers(2);
    sandbox.write("measure.sh", "(while :; do echo beat >> beats; sleep 0.02; done) & wait\n");
    let mut child = sandbox.command("build data --measure-cmd 'sh measure.sh {a} {b}'").spawn().unwrap();
    wait_until(|| !sandbox.read("beats").is_empty());
    child.kill().unwrap();
    child.wait().unwrap();
    wait_until(|| {
        let before = sandbox.read("beats");
        std::thread::sleep(std::time::Duration::from_millis(500));
        sandbox.read("beats") == before
    });
}

#[test]
fn names_and_texts_stay_text() {
    let sandbox = with_numbers(0);
    let names: [&[u8]; 6] = [b"two words", b"it's \"so\"", b"-rf", b"$(touch hacked)", b"{b}", b"\xff\xfe"];
    for (number, name) in names.into_iter().enumerate() {
        sandbox.write(std::path::Path::new("data").join(OsStr::from_bytes(name)), (number * number).to_string());
    }
    sandbox.write("gap.sh", "gap=$(( $(cat \"$1\") - $(cat \"$2\") )); echo ${gap#-}\n");
    for measure in [BY_SERVER, "--measure-cmd 'sh gap.sh {a} {b}'"] {
        sandbox.run(&format!("build data --force {measure}"));
        let answer = sandbox.json(&format!("query 'data/two words' {measure}"));
        assert_eq!(
            neighbor_ids(&answer),
            ["data/two words", "data/it's \"so\"", "data/-rf", "data/$(touch hacked)", "data/{b}", "data/\\xff\\xfe"]
        );
    }
    sandbox.write("length.sh", "gap=$(( ${#1} - ${#2} )); echo ${gap#-}\n");
    sandbox.write("texts.txt", "{b} $(touch hacked)\n{a}\n");
    sandbox.run("matrix texts.txt --records -o texts.csv --measure-cmd 'sh length.sh {a} {b}'");
    assert_mentions(&sandbox.read("texts.csv"), &["texts.txt:1,0,16"]);
    assert_mentions(
        &texts(sandbox.command("build data --measure-cmd \"sh -c 'cmp {a} {b}'\"").output().unwrap(), 2).1,
        &["could run as code"],
    );
    assert!(!sandbox.path("hacked").exists());
}

#[test]
fn files_that_have_changed_gone_or_moved_and_a_script_that_was_edited() {
    let sandbox = with_numbers(5);
    sandbox.run(&format!("build data {BY_SERVER}"));
    let query = format!("query query.bin -k 1 {BY_SERVER}");
    sandbox.write("query.bin", "100");
    sandbox.write("data/2.bin", "99");
    sandbox.fails(&query, &["2.bin has changed"]);
    sandbox.run(&format!("insert --replace data/2.bin {BY_SERVER}"));
    assert_eq!(neighbor_ids(&sandbox.json(&query)), ["data/2.bin"]);

    sandbox.run("remove data/2.bin");
    std::fs::remove_file(sandbox.path("data/2.bin")).unwrap();
    std::fs::rename(sandbox.path("data"), sandbox.path("elsewhere")).unwrap();
    sandbox.fails(&query, &["is gone", "--root"]);
    let query = format!("{query} --root elsewhere");
    assert_eq!(neighbor_ids(&sandbox.json(&query)), ["data/4.bin"]);

    sandbox.write("server.py", format!("# only a comment\n{SERVER}"));
    sandbox.run(&query);
    sandbox.write("server.py", SERVER.replace("abs(a - b)", "2 * abs(a - b)"));
    sandbox.fails(&query, &["has changed from"]);
}

#[test]
fn an_edit_shows_in_an_installed_program_and_in_a_script_far_down_the_line() {
    let sandbox = with_numbers(4);
    let installed = sandbox.write("tools/my-measure", "");
    std::fs::set_permissions(&installed, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", sandbox.path("tools").display(), std::env::var("PATH").unwrap());
    for (file, line) in [("tools/my-measure", "my-measure"), ("server.py", "env A=1 python3 -u -B server.py")] {
        let run = |command: &str| {
            sandbox.command(&format!("{command} --measure-server '{line}'")).env("PATH", &path).output().unwrap()
        };
        // A child writes it: a descriptor that another test's fork held would make it "busy" to run.
        let write = |script: &str| {
            let mut copy = Command::new("cp");
            copy.arg(sandbox.write("draft", format!("#!/usr/bin/env python3{script}"))).arg(sandbox.path(file));
            assert!(copy.status().unwrap().success());
        };
        write(SERVER);
        texts(run("build data --force"), 0);
        assert_mentions(&texts(run("optimize --metric"), 1).1, &["not declared a metric", "leave out --metric"]);
        write(&SERVER.replace("abs(a - b)", "2 * abs(a - b)"));
        assert_mentions(&texts(run("query data/1.bin"), 1).1, &["has changed from"]);
    }
}

#[test]
fn no_page_holds_the_command_line() {
    let (sandbox, with_key) = (with_numbers(12), "--measure-server 'python3 server.py --key=SECRET'");
    sandbox.run(&format!("build data {with_key}"));
    for command in ["report -o page.html", "query data/1.bin --html page.html"] {
        sandbox.run(&format!("{command} {with_key}"));
        let page = sandbox.read("page.html");
        assert!(page.contains("data/1.bin") && !page.contains("SECRET") && !page.contains("server.py"), "{command}");
    }
}

#[test]
fn the_calls_of_a_stopped_build_outlive_the_renaming_of_its_files() {
    let (sandbox, whole) = (with_numbers(30), 30 * 29 / 2);
    sandbox.write(
        "server.py",
        SERVER.replace("    log.write", "    assert request['n'] < 300 or 'moved' in line\n    log.write"),
    );
    sandbox.fails(&format!("--threads 1 build data {BY_SERVER}"), &["AssertionError"]);
    assert!(sandbox.read("calls").lines().count() > 250);
    sandbox.rename("data", "moved");
    sandbox.run(&format!("build moved {BY_SERVER}"));
    assert!(sandbox.read("calls").lines().count() < whole + 50);
}
