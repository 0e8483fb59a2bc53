//! `sync` and `update`: an index that follows a collection of files.

use std::collections::BTreeMap;
use std::fs;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::common::*;
use crate::images::png;

const BY_SIZE: &str = r#"--measure-cmd "sh -c 'echo >> calls; echo \$(( (\$(wc -c < \"\$0\") - \$(wc -c < \"\$1\")) )) | tr -d -' {a} {b}""#;

/// A picture that no other number gives, and whose distances to others do not tie.
pub fn picture(number: u64) -> Vec<u8> {
    let mut rng = Rng::with_seed(number);
    png(image::RgbImage::from_fn(3, 2, |_, _| [rng.u8(..), rng.u8(..), rng.u8(..)].into()))
}

pub fn album(count: u64) -> Sandbox {
    let sandbox = Sandbox::new();
    (0..count).for_each(|number| {
        _ = sandbox.write(format!("photos/{}/{number}.png", ["a", "b"][number as usize % 2]), picture(number))
    });
    sandbox.run("build photos --measure color");
    sandbox
}

/// Added, changed, moved and removed.
pub fn counts(synced: &Value) -> [u64; 4] {
    ["added", "changed", "moved", "removed"].map(|name| synced[name].as_u64().unwrap())
}

fn answers(sandbox: &Sandbox, index: &str) -> BTreeMap<String, Vec<String>> {
    let distances = |answer: &Value| {
        answer["neighbors"]
            .as_array()
            .unwrap()
            .iter()
            .map(|found| format!("{:.3} {}", found["distance"].as_f64().unwrap(), found["id"]))
            .collect::<std::collections::BTreeSet<_>>()
    };
    let all = sandbox.json_lines(&format!("-i {index} graph --exact -k 999"));
    all.iter().map(|answer| (answer["query"].to_string(), distances(answer).into_iter().collect())).collect()
}

#[test]
fn after_any_changes_a_sync_holds_what_a_fresh_build_does() {
    let (sandbox, rng) = (album(16), &mut Rng::with_seed(5));
    for round in 0..14 {
        for _ in 0..rng.usize(0..6) {
            let there = files(&sandbox.path("photos"));
            let [one, other] = [(); 2].map(|()| format!("photos/{}", there[rng.usize(..there.len())].display()));
            let new = format!("photos/{}/{}.png", rng.choice(["a", "b", "c/d"]).unwrap(), rng.u8(..40));
            match rng.u8(..6) {
                0 => _ = sandbox.write(new, picture(rng.u64(..))),
                1 => _ = sandbox.write(one, picture(rng.u64(..))),
                2 => sandbox.rename(&one, &new),
                3 => _ = sandbox.write(new, fs::read(sandbox.path(one)).unwrap()),
                4 if one != other => [(&*one, "aside"), (&other, &one), ("aside", &other)]
                    .into_iter()
                    .for_each(|(from, to)| sandbox.rename(from, to)),
                _ => fs::remove_file(sandbox.path(one)).unwrap(),
            }
        }
        let (planned, synced) = (sandbox.json("sync --dry-run"), sandbox.json("sync"));
        assert_eq!((counts(&planned), &planned["objects"]), (counts(&synced), &synced["objects"]));
        assert!(counts(&synced)[..2] != [0, 0] || synced["calls"] == 0, "{synced}");
        sandbox.run("-i fresh build photos --measure color --force");
        assert_eq!(answers(&sandbox, ".vindex"), answers(&sandbox, "fresh"), "round {round}");
        sandbox.run(["verify", "verify", "compact", "verify", "optimize"][round % 5]);
        assert_eq!(counts(&sandbox.json("sync")), [0; 4]);
        for id in sandbox.run("list").0.lines().take(3) {
            assert_eq!(sandbox.json(&format!("get {id}"))["id"], id);
        }
    }
}

#[test]
fn labels_and_meta_outlast_moves_and_changes_and_one_commit_does_it_all() {
    let sandbox = album(8);
    sandbox.run(r#"update photos/a/0.png photos/a/2.png photos/a/4.png --label best --meta '{"stars": 5}'"#);
    sandbox.rename("photos/a/0.png", "photos/b/zero.png");
    sandbox.write("photos/a/2.png", picture(77));
    sandbox.write("photos/b/new.png", picture(78));
    fs::remove_file(sandbox.path("photos/b/1.png")).unwrap();
    sandbox.write("photos/b/3.png", "no picture");
    let manifest = || fs::read(sandbox.path(".vindex/manifest")).unwrap();
    let before = manifest();
    sandbox.fails("sync", &["photos/b/3.png"]);
    assert!(sandbox.json("sync --skip-bad --dry-run")["calls"].as_u64() > Some(0));
    assert_eq!(before, manifest());
    assert_eq!(counts(&sandbox.json("sync --skip-bad")), [1, 1, 1, 1]);
    assert_eq!(
        sandbox.run("list --label best --where stars=5").0,
        "photos/b/zero.png\nphotos/a/4.png\nphotos/a/2.png\n"
    );
    assert_eq!(sandbox.run("list --label b").0, "photos/b/3.png\nphotos/b/5.png\nphotos/b/7.png\nphotos/b/new.png\n");
    sandbox.fails("get photos/a/0.png", &["not in the index"]);
}

#[test]
fn a_file_that_is_as_it_was_is_not_decoded_again() {
    let (sandbox, mut animation) = (Sandbox::new(), vec![]);
    let frames =
        [0, 1].map(|number| image::Frame::new(image::load_from_memory(&picture(number)).unwrap().into_rgba8()));
    image::codecs::gif::GifEncoder::new(&mut animation).encode_frames(frames).unwrap();
    sandbox.write("photos/a.gif", animation);
    // Only decoding finds the second frame.
    let is_decoded = |command: &str| sandbox.run(command).1.contains("several frames");
    assert!(is_decoded("build photos --measure color") && !is_decoded("sync"));
    sandbox.rename("photos/a.gif", "photos/b.gif");
    assert!(!is_decoded("sync") && !is_decoded("build photos --measure color --force"));
    sandbox.write(".vindex/files.seen", "damaged");
    assert!(is_decoded("sync") && !is_decoded("sync"));
}

#[test]
fn a_missing_or_empty_folder_removes_nothing_and_a_great_loss_has_to_be_forced() {
    let sandbox = album(6);
    sandbox.rename("photos", "away");
    sandbox.fails("sync --force", &["photos", "missing", "--root"]);
    fs::create_dir(sandbox.path("photos")).unwrap();
    sandbox.fails("sync --force", &["photos", "not mounted"]);
    sandbox.rename("away", "photos");
    assert_eq!(counts(&sandbox.json("sync photos/a photos/b")), [0; 4]);
    sandbox.rename("photos/b", "away");
    fs::create_dir(sandbox.path("photos/b")).unwrap();
    sandbox.fails("sync --force", &["photos/b", "not mounted"]);
    assert_eq!(counts(&sandbox.json("sync photos/a/0.png photos/a/2.png")), [0; 4]);
    sandbox.fails("sync --prune", &["remove 4 of the 6", "--force"]);
    assert_eq!(counts(&sandbox.json("sync --prune --force")), [0, 0, 0, 4]);
    fs::remove_file(sandbox.path("photos/a/0.png")).unwrap();
    assert_eq!(counts(&sandbox.json("sync")), [0, 0, 0, 1]);
}

#[test]
fn one_file_is_one_object_however_its_path_is_spelled_and_wherever_it_moves() {
    let sandbox = album(4);
    let (ids, whole) = (sandbox.run("list").0, sandbox.path("photos").display().to_string());
    std::os::unix::fs::symlink("photos", sandbox.path("link")).unwrap();
    for spelling in ["./photos/", &whole, "photos/a/..", "link", "photos link photos/a/0.png", ""] {
        assert_eq!(counts(&sandbox.json(&format!("sync {spelling}"))), [0; 4], "{spelling}");
    }
    sandbox.fails(&format!("insert {whole}/a/0.png"), &["\"photos/a/0.png\" is already"]);
    assert_eq!(sandbox.json("-i other build photos link/a --measure color")["objects"], 4);

    // From elsewhere, and with the index moved beside its photos.
    sandbox.rename("photos", "copy/photos");
    sandbox.rename(".vindex", "copy/.vindex");
    sandbox.write("copy/photos/b/9.png", picture(9));
    assert_eq!(counts(&sandbox.json("-i copy/.vindex sync")), [1, 0, 0, 0]);
    assert_eq!(sandbox.run("-i copy/.vindex list").0, ids + "photos/b/9.png\n");

    sandbox.rename("copy/photos", "disk/album");
    let synced = sandbox.json("-i copy/.vindex sync --root disk/album");
    assert_eq!((counts(&synced), &synced["calls"]), ([0, 0, 5, 0], &json!(0)));
    assert_eq!(sandbox.json("-i copy/.vindex get disk/album/b/9.png")["label"], "b");
    assert_eq!(counts(&sandbox.json("-i copy/.vindex sync")), [0; 4]);
}

#[test]
fn under_a_program_a_move_costs_no_call_and_gives_the_new_path() {
    let sandbox = Sandbox::new();
    (1..6).for_each(|number| _ = sandbox.write(format!("files/{number}"), "x".repeat(number * number)));
    sandbox.run(&format!("build files {BY_SIZE}"));
    let calls = sandbox.read("calls");
    sandbox.rename("files", "moved/files");
    sandbox.rename("moved/files/2", "moved/files/two");
    assert_eq!(counts(&sandbox.json("sync --root moved")), [0, 0, 5, 0]);
    assert_eq!((sandbox.read("calls"), &sandbox.json("verify")["stale"]), (calls, &json!([])));
    sandbox.write("moved/files/5", "xxxxx");
    sandbox.fails("sync", &["--measure-cmd"]);
    assert_eq!(counts(&sandbox.json(&format!("sync {BY_SIZE}"))), [0, 1, 0, 0]);
    assert_eq!(
        sandbox.run(&format!("query --id moved/files/5 -k 2 --ids {BY_SIZE}")).0,
        "moved/files/two\nmoved/files/1\n"
    );
}

#[test]
fn rows_that_shift_in_a_table_are_moves_and_its_labels_count() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "x,y,kind\n1,1,a\n2,4,b\n3,9,c\n");
    sandbox.run("build t.csv --label-column kind");
    sandbox.write("t.csv", "y,x,kind\n0,0,z\n1,1,a\n4,2,b\n9,3,c\n");
    assert_eq!(counts(&sandbox.json("sync")), [1, 0, 3, 0]);
    sandbox.write("t.csv", "y,x,kind\n0,0,z\n1,1,new\n4,2,b\n9,3,c\n");
    let synced = sandbox.json("sync");
    assert_eq!((counts(&synced), &synced["calls"]), ([0, 1, 0, 0], &json!(0)));
    assert_eq!(
        sandbox.json("get t.csv:2"),
        json!({"id": "t.csv:2", "label": "new", "meta": null, "vector": [1.0, 1.0]})
    );
}

#[test]
fn an_index_of_format_1_is_synced_once_its_inputs_are_named() {
    let sandbox = Sandbox::new();
    copy_folder(&fixture("format-1/shapes"), &sandbox.path(".vindex"));
    ["fish", "key", "star"]
        .into_iter()
        .for_each(|class| copy_folder(&fixture("shapes").join(class), &sandbox.path("shapes").join(class)));
    sandbox.fails("sync", &["name them"]);
    // One star had been removed, and one fish inserted.
    assert_eq!(counts(&sandbox.json("sync shapes")), [1, 0, 0, 0]);
    fs::remove_file(sandbox.path("shapes/key/02.png")).unwrap();
    assert_eq!(counts(&sandbox.json("sync")), [0, 0, 0, 1]);
    assert_eq!(counts(&sandbox.json("sync --prune")), [0, 0, 0, 1]);
    sandbox.run("verify");
}

#[test]
fn an_update_changes_only_what_it_names_and_all_or_nothing() {
    let sandbox = Sandbox::with_points(4);
    let names = || -> Value {
        sandbox.json_lines("get p0 p1 p2").iter().map(|entry| json!([entry["label"], entry["meta"]])).collect()
    };
    assert_eq!(sandbox.json("update p0 --label x")["calls"], 0);
    sandbox.run("update p1 p2 --meta '[1.50]'");
    sandbox.run("update p2 --label '' --meta null");
    sandbox.fails("update p0 absent --label y", &["absent"]);
    sandbox.fails("update p0 --meta '{a}'", &["no JSON", "column 2"]);
    assert_eq!(names(), json!([["x", {"n": 0}], ["c1", [1.5]], [null, null]]));
    sandbox.write("labels.csv", "id,label\np2,two\n");
    sandbox.run("update --labels labels.csv");
    assert_eq!(names(), json!([["x", {"n": 0}], ["c1", [1.5]], ["two", null]]));
    assert_eq!(sandbox.run("list").0, "p0\np1\np2\np3\n");
}

#[test]
fn a_given_id_keeps_its_label_whatever_its_values_become() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "id,x,y\nann,1,1\nbob,2,2\ncat,3,3\n");
    ["build t.csv", "update ann --label a", "update bob --label b"].into_iter().for_each(|line| _ = sandbox.run(line));
    sandbox.write("t.csv", "id,x,y\nann,1,2\nbob,1,1\ncat,3,3\n");
    assert_eq!(counts(&sandbox.json("sync")), [0, 2, 0, 0]);
    assert_eq!(sandbox.run("list --label b").0, "bob\n");
    sandbox.write("u.csv", "");
    sandbox.fails("sync t.csv u.csv", &["u.csv", "nothing has been changed"]);
}

#[test]
fn what_cannot_be_read_is_never_taken_for_gone() {
    let sandbox = Sandbox::new();
    let records =
        |middle: &str| format!("{{\"id\":\"a\",\"vector\":[1]}}\n{middle}\n{{\"id\":\"c\",\"vector\":[3]}}\n");
    sandbox.write("t.jsonl", records(r#"{"id":"b","vector":[2]}"#));
    sandbox.run("build t.jsonl");
    sandbox.write("t.jsonl", records(r#"{"id":"b","vector":["x"]}"#));
    assert_eq!(counts(&sandbox.json("sync --skip-bad")), [0; 4]);
    sandbox.write("t.jsonl", records(r#"{"id":"b","vec"#));
    sandbox.fails("sync --skip-bad", &["no longer among the inputs: b", "skipped may be", "--force"]);

    sandbox.write("t.csv", "x,y\n1,1.5\n2,2.5\n3,3.5\n4,4.5\n");
    sandbox.run("build t.csv --force");
    sandbox.write("t.csv", "x,y\n1,1.5\n2,oops\n3,3.5\n4,4.5\n");
    assert_eq!(counts(&sandbox.json("sync --skip-bad")), [0; 4]);
    sandbox.write("t.csv", "x,y\n2,2.5\n3,oops\n4,4.5\n");
    sandbox.fails("sync --skip-bad", &["skipped may be"]);

    let sandbox = album(4);
    sandbox.rename("photos/b", "disk");
    std::os::unix::fs::symlink("../unmounted", sandbox.path("photos/b")).unwrap();
    sandbox.fails("sync", &["photos/b", "not mounted"]);
}

#[test]
fn meta_stays_with_a_file_that_is_copied_or_edited_and_moved() {
    let sandbox = album(4);
    let marked = || sandbox.run("list --where k=1").0;
    sandbox.run(r#"update photos/a/0.png --meta '{"k":1}'"#);
    sandbox.rename("photos", "moved");
    sandbox.write("moved/a/0.png", picture(7));
    assert_eq!((counts(&sandbox.json("sync --root moved")), marked()), ([0, 1, 3, 0], "moved/a/0.png\n".into()));
    sandbox.write("moved/0/copy.png", picture(7));
    sandbox.rename("moved/a/0.png", "moved/a/z.png");
    assert_eq!((counts(&sandbox.json("sync")), marked()), ([1, 0, 1, 0], "moved/a/z.png\n".into()));
    sandbox.write("moved/a/backup.png", picture(7));
    sandbox.write("moved/a/z.png", picture(8));
    sandbox.run("sync");
    assert_mentions(&marked(), &["moved/a/z.png"]);
}
