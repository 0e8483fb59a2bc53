//! Real processes: writers beside each other and beside readers, kills, and a full disk.

use std::collections::BTreeSet;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use vindex::Index;

use crate::common::*;

#[test]
fn a_second_writer_waits_and_says_so_while_readers_go_on() {
    let sandbox = Sandbox::with_points(20);
    let mut slow = sandbox.command("insert").stdin(Stdio::piped()).spawn().unwrap();
    wait_until(|| sandbox.is_locked());
    let mut second = sandbox.command("remove late").spawn().unwrap();
    second.says("waiting for another writer");
    assert_eq!(neighbor_ids(&sandbox.json("query --id p0 -k 1")), ["p1"]);

    slow.stdin.take().unwrap().write_all(br#"{"id": "late", "vector": [1, 2]}"#).unwrap();
    assert!(slow.wait().unwrap().success() && second.wait().unwrap().success());
    assert_eq!(sandbox.json("verify")["objects"], 20);
}

#[test]
fn queries_need_neither_the_inputs_nor_the_place_nor_the_right_to_write() {
    let sandbox = Sandbox::with_points(20);
    std::fs::remove_file(sandbox.path("points.jsonl")).unwrap();
    std::fs::rename(sandbox.path(".vindex"), sandbox.path("moved")).unwrap();
    let entries = || walkdir::WalkDir::new(sandbox.path("moved")).sort_by_file_name().into_iter().flatten();
    let set_mode = |mode| {
        entries().for_each(|entry| std::fs::set_permissions(entry.path(), PermissionsExt::from_mode(mode)).unwrap())
    };
    // Modes do not bind root, so the times of change are compared too.
    let stamps = || {
        entries().map(|entry| (entry.metadata().unwrap().modified().unwrap(), entry.into_path())).collect::<Vec<_>>()
    };
    set_mode(0o555);
    let before = stamps();
    assert_eq!(neighbor_ids(&sandbox.json("-i moved query --id p19 -k 2")), ["p18", "p17"]);
    sandbox.run("-i moved verify");
    assert_eq!(stamps(), before);
    set_mode(0o755);
}

/// Each batch is three objects whose ids start with its number, so a part of one would show.
fn kill_writers(kills: usize) {
    let (sandbox, is_done, rng) = (Sandbox::with_points(320), AtomicBool::new(false), &mut fastrand::Rng::with_seed(1));
    let batches = || {
        let index = Index::open_stored(sandbox.path(".vindex")).unwrap();
        let ids: Vec<_> =
            index.ids().unwrap().into_iter().filter_map(|id| id.split_once('-')?.0.parse::<usize>().ok()).collect();
        assert!(ids.chunk_by(|a, b| a == b).all(|batch| batch.len() == 3), "a batch is there in part");
        assert_eq!(index.nearest(1).to(&vec![7.0, 7.0].into()).unwrap().neighbors[0].id, "p7");
        ids.into_iter().collect::<BTreeSet<_>>()
    };
    let mut write = || {
        let (mut present, mut killed, mut usual) = (BTreeSet::<usize>::new(), 0, [Duration::from_millis(50); 3]);
        for round in 0.. {
            let line = |part| format!("{{\"id\": \"{round}-{part}\", \"vector\": [{}, {part}]}}\n", 100 + round);
            sandbox.write("batch.jsonl", (0..3).map(line).collect::<String>());
            let mut after = present.clone();
            let (kind, command) = match (rng.u8(..10), rng.choice(present.iter().copied())) {
                (0, _) => (0, "compact".into()),
                (1..4, Some(batch)) => {
                    (1, format!("remove {batch}-0 {batch}-1 {batch}-2", batch = after.take(&batch).unwrap()))
                }
                _ => (2, after.insert(round).then(|| "insert batch.jsonl".to_owned()).unwrap()),
            };
            let (start, mut writer) = (Instant::now(), sandbox.command(&command).spawn().unwrap());
            // One writer in four is left to finish, which also tells how long that takes.
            if rng.u8(..4) > 0 {
                std::thread::sleep(usual[kind].mul_f64(rng.f64()));
                writer.kill().unwrap();
            }
            let output = writer.wait_with_output().unwrap();
            let now = batches();
            if output.status.code().is_some() {
                texts(output, 0);
                assert_eq!(now, after, "an acknowledged change is lost");
                usual[kind] = start.elapsed().min(usual[kind] * 2);
            } else {
                assert!(now == after || now == present);
                killed += 1;
            }
            present = now;
            if killed == kills {
                break;
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    batches();
                    std::thread::sleep(Duration::from_millis(2));
                }
            });
        }
        let outcome = scope.spawn(&mut write).join();
        is_done.store(true, Relaxed);
        outcome.unwrap();
    });
    sandbox.run("verify");
}

#[test]
fn killed_writers_lose_nothing_and_readers_see_whole_commits() {
    kill_writers(25);
}

#[test]
#[ignore = "takes minutes"]
fn a_thousand_killed_writers() {
    kill_writers(1000);
}

/// A limit on file size makes writes fail part-way, as a full disk does, and needs no privileges.
#[test]
fn writes_that_fail_give_an_error_and_lose_nothing() {
    let sandbox = Sandbox::with_points(40);
    sandbox.write("new.json", r#"{"id": "new", "vector": [5.5, 3]}"#);
    for (blocks, command) in
        [1, 40, 300].into_iter().flat_map(|blocks| ["insert new.json", "compact"].map(|command| (blocks, command)))
    {
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {command}");
        let output = Command::new("sh")
            .args(["-c", &script, env!("CARGO_BIN_EXE_vindex")])
            .current_dir(sandbox.path(""))
            .env_remove("VINDEX_INDEX")
            .output();
        assert_mentions(&texts(output.unwrap(), 1).1, &[".vindex", "too large"]);
        assert_eq!(sandbox.json("verify")["objects"], 40);
    }
    assert_eq!(sandbox.json("insert new.json")["objects"], 41);
}

#[test]
#[ignore = "mounts a small disk, which takes root"]
fn a_full_disk_gives_an_error_and_queries_go_on() {
    struct Mounted(std::path::PathBuf);
    impl Drop for Mounted {
        fn drop(&mut self) {
            let _ = Command::new("umount").arg(&self.0).status();
        }
    }
    let sandbox = Sandbox::with_points(40);
    std::fs::create_dir(sandbox.path("disk")).unwrap();
    assert!(
        Command::new("mount")
            .args(["-t", "tmpfs", "-o", "size=12m", "tmpfs"])
            .arg(sandbox.path("disk"))
            .status()
            .unwrap()
            .success()
    );
    let _mounted = Mounted(sandbox.path("disk"));
    copy_folder(&sandbox.path(".vindex"), &sandbox.path("disk/i"));
    let insert = |number: usize| {
        sandbox.write(
            "new.json",
            serde_json::json!({ "id": number, "meta": "x".repeat(300_000), "vector": [number, 0] }).to_string(),
        );
        sandbox.command("-i disk/i insert new.json").output().unwrap()
    };
    let (acknowledged, refusal) =
        (0..100).map(insert).enumerate().find(|(_, output)| !output.status.success()).unwrap();
    assert_mentions(&texts(refusal, 1).1.to_lowercase(), &["disk/i", "no space"]);
    assert!(std::fs::write(sandbox.path("disk/filler"), vec![1; 12 << 20]).is_err());
    assert_mentions(&texts(insert(acknowledged), 1).1.to_lowercase(), &["no space"]);
    assert_eq!(neighbor_ids(&sandbox.json("-i disk/i query --id p39 -k 1")), ["p38"]);
    assert_eq!(sandbox.json("-i disk/i verify")["objects"], 40 + acknowledged);
}

#[test]
fn piped_inserts_that_start_together_number_their_objects_apart() {
    let sandbox = Sandbox::new();
    sandbox.write("words.txt", "heron\nmelon\n");
    sandbox.run("build words.txt");
    let start = || sandbox.command("insert --replace").stdin(Stdio::piped()).spawn().unwrap();
    let mut writers = [start(), start()];
    // Both have opened the index before either has its input.
    std::thread::sleep(Duration::from_millis(300));
    for (writer, word) in writers.iter_mut().zip(["lemon", "demon"]) {
        writeln!(writer.stdin.take().unwrap(), r#"{{"text": "{word}"}}"#).unwrap();
    }
    assert!(writers.iter_mut().all(|writer| writer.wait().unwrap().success()));
    assert_eq!(sandbox.json("info")["objects"], 4);
}
