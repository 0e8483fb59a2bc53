//! Which files a folder gives, and what becomes of the rest.

use crate::common::*;
use crate::images::{jpeg, png};

const HEIC: &[u8] = b"\0\0\0\x18ftypheic\0\0\0\0mif1heic";

fn ids(sandbox: &Sandbox) -> String {
    sandbox.run("list").0.trim().replace('\n', " ")
}

#[test]
fn a_folder_of_photos_gives_them_by_their_content_and_nothing_that_is_kept_beside_them() {
    let sandbox = Sandbox::new();
    for (seed, name) in (0..).zip(["a.jpg", "b.HEIC", "c", "@eaDir/a.jpg/THUMB.jpg", "#recycle/old.jpg"]) {
        sandbox.write(format!("roll/{name}"), jpeg(seed));
    }
    let page = image::GrayImage::from_fn(60, 90, |x, y| [if y == 9 && x > 5 && x < 30 { 0 } else { 255 }].into());
    sandbox.write("roll/screenshot.PNG", png(page));
    sandbox.write("roll/d.jpg", HEIC);
    sandbox.write("roll/a.jpg.json", r#"{"title": "a.jpg", "text": "a caption"}"#);
    sandbox.write("roll/metadata.json", "[\n\"an album\"\n]");
    sandbox.write("roll/BMI", "BMI of those shown\n");
    sandbox.write("roll/raw.nef", b"II*\0\x08\0\0\0");
    let said = sandbox.run("build roll").1;
    assert_mentions(&said, &["`color`", "roll/d.jpg", "convert them to JPEG", "passed over 6 files", "read 4 images"]);
    assert_eq!(ids(&sandbox), "roll/a.jpg roll/b.HEIC roll/c roll/screenshot.PNG");
    sandbox.fails("query roll/d.jpg", &["roll/d.jpg", "HEIC", "convert"]);
    sandbox.write("roll/record.json", r#"{"path": "a.jpg""#);
    sandbox.fails("build roll --force", &["roll/record.json"]);
}

#[test]
fn patterns_serve_later_commands_where_they_fit() {
    let sandbox = Sandbox::new();
    for name in
        ["old/a.csv", "old/drafts/b.csv", "old/c.txt", "new/d.csv", "new/drafts/e.csv", "new/f.txt", "odd/g.txt"]
    {
        sandbox.write(name, "1,2\n");
    }
    sandbox.write("records/h.json", r#"{"vector": [1, 2]}"#);
    sandbox.run("build old --include '*.csv' --exclude drafts/");
    sandbox.run("insert new");
    sandbox.fails("insert odd", &["odd/g.txt", "--include"]);
    sandbox.run("insert odd new/f.txt --include '*.txt' --exclude 'f.*'");
    assert_mentions(&sandbox.run("insert records").1, &["patterns of the build"]);
    assert_eq!(ids(&sandbox), "old/a.csv:1 new/d.csv:1 odd/g.txt:1 records/h.json");
}

#[test]
fn a_build_that_finds_no_object_leaves_an_index_as_it_is() {
    let sandbox = Sandbox::with_points(3);
    sandbox.write("recordings/a.csv", "1,2\n");
    sandbox.write("bad.jsonl", "{\"vector\": [\"a\"]}\n");
    std::fs::create_dir(sandbox.path("unmounted")).unwrap();
    sandbox.fails("build recordings --force --measure dtw", &["recordings/a.csv", "--include"]);
    for input in ["unmounted", "-", "bad.jsonl --skip-bad"] {
        sandbox.fails(&format!("build {input} --force --measure l2"), &["no objects", "left empty"]);
    }
    assert_eq!(ids(&sandbox), "p0 p1 p2");
    assert_eq!(sandbox.json("-i fresh build unmounted --measure l2")["objects"], 0);
}

#[test]
fn a_folder_that_cannot_be_read_is_named_with_the_cause() {
    use std::os::unix::{fs::PermissionsExt, process::CommandExt};
    let sandbox = crate::sync::album(4);
    let set_mode = |name, mode| std::fs::set_permissions(sandbox.path(name), PermissionsExt::from_mode(mode)).unwrap();
    // Modes do not bind root, and another user may not reach the program where it was built.
    let mut command = std::process::Command::new(sandbox.path("program"));
    std::fs::hard_link(env!("CARGO_BIN_EXE_vindex"), sandbox.path("program"))
        .or_else(|_| std::fs::copy(env!("CARGO_BIN_EXE_vindex"), sandbox.path("program")).map(drop))
        .unwrap();
    if rustix::process::geteuid().is_root() {
        command.uid(65534);
    }
    set_mode("", 0o755);
    set_mode("photos/a", 0);
    let output = command.args(["-i", ".vindex", "sync", "--dry-run"]).current_dir(sandbox.path("")).output().unwrap();
    set_mode("photos/a", 0o755);
    assert_mentions(&texts(output, 1).1, &["photos/a", "ermission denied"]);
}
