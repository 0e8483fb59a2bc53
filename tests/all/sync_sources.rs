//! A sync knows where each object came from, and takes two things for one only where the measure could not tell them apart.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::process::Stdio;

use serde_json::json;

use crate::common::*;
use crate::sync::{album, counts, picture};

/// It looks each object up by the last part of its id, and reads nothing else.
const BY_NAME: &str = r#"
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    a, b = (int(request[side]["id"].rsplit("/", 1)[-1]) for side in "ab")
    print(request["n"], abs(a - b), flush=True)
"#;
const BY_SERVER: &str = "--measure-server 'python3 server.py'";

fn meta(sandbox: &Sandbox, id: &str) -> serde_json::Value {
    sandbox.json(&format!("get {id}"))["meta"].take()
}

#[test]
fn what_was_inserted_from_elsewhere_stays_until_it_is_pruned() {
    let sandbox = album(6);
    sandbox.write("elsewhere/x.png", picture(50));
    sandbox.write("photos/a/y.png", picture(51));
    sandbox.run("insert elsewhere/x.png photos/a/y.png");
    fs::remove_file(sandbox.path("elsewhere/x.png")).unwrap();
    fs::remove_file(sandbox.path("photos/a/y.png")).unwrap();
    assert_mentions(&sandbox.run("sync --dry-run").1, &["kept", "elsewhere/x.png"]);
    assert_eq!(counts(&sandbox.json("sync")), [0, 0, 0, 1]);
    // A file with its content is only a copy of it.
    sandbox.write("photos/a/x.png", picture(50));
    assert_eq!(counts(&sandbox.json("sync")), [1, 0, 0, 0]);
    assert_eq!(counts(&sandbox.json("sync --prune")), [0, 0, 0, 1]);
    sandbox.fails("get elsewhere/x.png", &["not in the index"]);
}

#[test]
fn an_input_does_not_replace_an_inserted_object_that_has_its_id() {
    let sandbox = Sandbox::with_points(4);
    sandbox.write("new.json", r#"{"id": "new", "vector": [1, 1]}"#);
    sandbox.run("insert new.json");
    sandbox.write("points.jsonl", sandbox.read("points.jsonl") + r#"{"id": "new", "vector": [2, 2]}"#);
    sandbox.fails("sync", &["new", "another object", "--prune"]);
    assert_eq!(sandbox.json("get new")["vector"], json!([1.0, 1.0]));
}

#[test]
fn a_file_that_is_excluded_cut_short_or_behind_an_empty_mount_point_is_not_gone() {
    let sandbox = album(6);
    assert_eq!(counts(&sandbox.json("sync --exclude 0.png")), [0; 4]);
    for length in [30, 3, 0] {
        sandbox.write("photos/a/2.png", &picture(2)[..length]);
        assert_eq!(counts(&sandbox.json("sync --skip-bad")), [0; 4], "{length}");
    }
    sandbox.write("photos/a/2.png", picture(2));

    sandbox.rename("photos/b", "disk");
    symlink("../disk", sandbox.path("photos/b")).unwrap();
    assert_eq!(counts(&sandbox.json("sync")), [0; 4]);
    sandbox.rename("disk", "unmounted");
    fs::create_dir(sandbox.path("disk")).unwrap();
    sandbox.fails("sync --force", &["photos/b", "not mounted"]);
}

#[test]
fn a_sync_that_has_waited_for_the_lock_sees_what_came_meanwhile() {
    let sandbox = album(4);
    let mut first = sandbox.command("insert").stdin(Stdio::piped()).spawn().unwrap();
    wait_until(|| sandbox.is_locked());
    let mut sync = sandbox.command("--json sync").spawn().unwrap();
    sync.says("waiting for another writer");
    sandbox.write("photos/a/late.png", picture(9));
    let record = json!({ "id": "photos/a/late.png", "path": "photos/a/late.png", "meta": "mine" });
    first.stdin.take().unwrap().write_all(record.to_string().as_bytes()).unwrap();
    assert!(first.wait().unwrap().success());
    assert_mentions(&texts(sync.wait_with_output().unwrap(), 0).0, &[r#""objects":5"#, r#""removed":0"#]);
    assert_eq!(meta(&sandbox, "photos/a/late.png"), "mine");
}

#[test]
fn copies_keep_their_own_meta_and_a_name_does_not_pass_it_on() {
    let sandbox = Sandbox::new();
    for (folder, number) in [("a", 0), ("a", 1), ("b", 0), ("b", 1)] {
        sandbox.write(format!("photos/{folder}/{number}.png"), picture(number));
    }
    sandbox.run("build photos --measure color");
    sandbox.run("update photos/a/0.png photos/a/1.png --meta 1");
    sandbox.run("update photos/b/0.png photos/b/1.png --meta 2");
    // Their order is now the other way round.
    sandbox.rename("photos/a", "photos/z");
    sandbox.rename("photos/b", "photos/y");
    assert_eq!(counts(&sandbox.json("sync")), [0, 0, 4, 0]);
    assert_eq!(["z/0", "z/1", "y/0", "y/1"].map(|id| meta(&sandbox, &format!("photos/{id}.png"))), [1, 1, 2, 2]);

    sandbox.rename("photos/z/0.png", "photos/z/old.png");
    sandbox.write("photos/z/0.png", picture(7));
    assert_eq!(counts(&sandbox.json("sync")), [1, 0, 1, 0]);
    assert_eq!([meta(&sandbox, "photos/z/old.png"), meta(&sandbox, "photos/z/0.png")], [json!(1), json!(null)]);
}

#[test]
fn a_class_whose_folder_is_renamed_stays_one_class() {
    let sandbox = album(6);
    sandbox.run("update photos/a/0.png --label best");
    sandbox.rename("photos/a", "photos/apples");
    sandbox.write("photos/apples/8.png", picture(8));
    assert_mentions(&sandbox.run("sync").1, &[r#"the class "a" is now called "apples""#]);
    let members = sandbox.run("list --label apples").0;
    assert_eq!(members, "photos/apples/2.png\nphotos/apples/4.png\nphotos/apples/8.png\n");
    assert_eq!(sandbox.run("list --label best").0, "photos/apples/0.png\n");
}

#[test]
fn a_new_link_to_a_file_is_no_object_and_takes_no_id() {
    let sandbox = album(4);
    let ids = sandbox.run("list").0;
    fs::hard_link(sandbox.path("photos/b/1.png"), sandbox.path("photos/a/hard.png")).unwrap();
    symlink("../b/3.png", sandbox.path("photos/a/soft.png")).unwrap();
    assert_eq!(counts(&sandbox.json("sync")), [0; 4]);
    assert_eq!(sandbox.run("list").0, ids);
    assert_eq!(sandbox.json("-i fresh build photos --measure color")["objects"], 4);
    assert_mentions(&sandbox.run("-i fresh list").0, &["photos/b/3.png"]);
}

#[test]
fn under_a_server_a_record_with_another_id_is_another_object() {
    let sandbox = Sandbox::new();
    sandbox.write("server.py", BY_NAME);
    let records = |ids: [u32; 5]| ids.map(|id| format!("{{\"id\": {id}, \"text\": \"same\"}}\n")).concat();
    sandbox.write("all.jsonl", records([1, 2, 4, 8, 16]));
    sandbox.run(&format!("build all.jsonl {BY_SERVER}"));
    sandbox.run("update 1 --meta 5");
    sandbox.write("all.jsonl", records([17, 2, 4, 8, 16]));
    assert_eq!(counts(&sandbox.json(&format!("sync {BY_SERVER}"))), [1, 0, 0, 1]);
    assert_eq!(meta(&sandbox, "17"), json!(null));
    assert_eq!(sandbox.run(&format!("query --id 16 -k 2 --exact --ids {BY_SERVER}")).0, "17\n8\n");
}

#[test]
fn a_renamed_file_is_measured_anew_if_the_measure_reads_its_name() {
    let sandbox = Sandbox::new();
    sandbox.write("server.py", BY_NAME);
    for number in [1, 2, 4, 8, 16] {
        sandbox.write(format!("files/{number}"), format!("content {number}"));
    }
    sandbox.run(&format!("build files {BY_SERVER}"));
    sandbox.run("update files/1 --meta 5");
    sandbox.rename("files/1", "files/17");
    assert_mentions(&sandbox.run(&format!("sync {BY_SERVER}")).1, &["reads names"]);
    assert_eq!(meta(&sandbox, "files/17"), 5);
    let query = format!("query --id files/16 -k 2 --exact --ids {BY_SERVER}");
    assert_eq!(sandbox.run(&query).0, "files/17\nfiles/8\n");

    // With no measure at hand, the next command that has one finds out.
    sandbox.rename("files/2", "files/15");
    sandbox.run("sync");
    sandbox.fails(&query, &["files/15", "renamed"]);
}
