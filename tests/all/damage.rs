//! Damage is reported and never answered from; `repair` saves what can be saved.

use std::path::Path;

use serde_json::Value;
use vindex::{Entry, Index, Object};

use crate::common::*;

/// A base, a tail with an insert and a removal, meta and probes.
fn small_index() -> Sandbox {
    let sandbox = Sandbox::with_points(40);
    sandbox.write("new.json", r#"{"id": "new", "meta": "kept", "vector": [5.5, 3]}"#);
    sandbox.run("insert new.json");
    sandbox.run("remove p9");
    sandbox
}

/// Everything that can be read, which touches all live data in the read files.
fn read_all(path: &Path) -> vindex::Result<(Vec<u8>, vindex::Answer)> {
    let (index, mut export) = (Index::open_stored(path)?, vec![]);
    index.export(&mut export)?;
    index.get("p20")?;
    Ok((export, index.nearest(7).to(&vec![6.0, 4.0].into())?))
}

#[test]
fn any_file_cut_deleted_or_changed_gives_the_right_answer_or_names_the_file() {
    let sandbox = small_index();
    let (sound, rng) = (sandbox.path(".vindex"), &mut fastrand::Rng::with_seed(1));
    let (right, ids) = (read_all(&sound).unwrap(), Index::open_stored(&sound).unwrap().ids().unwrap());
    for file in files(&sound).into_iter().filter(|file| !file.ends_with("writer.lock")) {
        let bytes = std::fs::read(sound.join(&file)).unwrap();
        let used: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at] != 0).collect();
        let changed = |at: usize| Some([&bytes[..at], &[bytes[at] ^ 0x10], &bytes[at + 1..]].concat());
        let cut = [0, used[used.len() / 2], bytes.len() - 1].map(|length| Some(bytes[..length].to_vec()));
        let places: Vec<_> =
            [0, 8, bytes.len() - 1].into_iter().chain((0..7).map(|_| used[rng.usize(..used.len())])).collect();
        for (trial, content) in std::iter::once(None).chain(cut).chain(places.into_iter().map(changed)).enumerate() {
            let (copy, context) = (Sandbox::new(), format!("{} in trial {trial}", file.display()));
            let path = copy.path("i");
            copy_folder(&sound, &path);
            content
                .map_or_else(
                    || std::fs::remove_file(path.join(&file)),
                    |content| std::fs::write(path.join(&file), content),
                )
                .unwrap();

            let is_record = file.iter().any(|part| part == "sled");
            let name = if is_record { "sled" } else { file.file_name().unwrap().to_str().unwrap() };
            let (read, verified) = (read_all(&path), vindex::verify(&path, &()));
            match &read {
                Ok(answer) => assert!(*answer == right, "{context}"),
                Err(error) => {
                    assert!(!is_record && verified.is_err() && error.to_string().contains(name), "{context}: {error}")
                }
            }
            match &verified {
                Err(error) => assert!(error.to_string().contains(name), "{context}: {error}"),
                // Only sled's files, and the pieces of a removed object, hold bytes that are not live.
                Ok(_) => assert!(is_record || name == "objects", "{context}"),
            }

            let repair = vindex::repair(&path, &()).unwrap_or_else(|error| panic!("{context}: {error}"));
            assert_eq!(repair.damage.is_empty(), verified.is_ok(), "{context}");
            assert!(name == "objects" || repair.lost.is_empty() && repair.lost_details.is_empty(), "{context}");
            let mut index = Index::open_stored(&path).unwrap();
            assert_eq!(
                index.ids().unwrap(),
                ids.iter().filter(|id| !repair.lost.contains(id)).cloned().collect::<Vec<_>>(),
                "{context}"
            );
            index
                .insert([Entry::new("later", Object::Vector(vec![1.0, 1.0]))])
                .unwrap_or_else(|error| panic!("{context}: {error}"));
            assert_eq!(vindex::verify(&path, &()).unwrap(), repair.objects + 1);
        }
    }
}

#[test]
fn repair_names_what_it_could_not_save_and_keeps_the_remains() {
    let sandbox = small_index();
    let path = sandbox.path(".vindex/generation-1/objects");
    let mut bytes = std::fs::read(&path).unwrap();
    let meta = bytes.windows(4).position(|window| window == b"kept").unwrap();
    let vector = bytes.windows(4).position(|window| window == [3, 1, 20, 57]).unwrap();
    (bytes[meta], bytes[vector + 2]) = (b'K', 21);
    std::fs::write(&path, &bytes).unwrap();
    sandbox.fails("verify", &["objects is damaged", "vindex repair"]);

    let repair = sandbox.json("repair");
    assert_eq!((&repair["lost"], &repair["lost_details"]), (&Value::from(["p20"]), &Value::from(["new"])));
    assert_eq!(
        std::fs::read(sandbox.path(repair["set_aside"].as_str().unwrap()).join("generation-1/objects")).unwrap(),
        bytes
    );
    assert_eq!(sandbox.json("verify")["objects"], 39);
}

#[test]
fn a_record_that_is_behind_stops_the_writer_and_one_beyond_repair_is_left_alone() {
    let (sandbox, record) = (small_index(), ".vindex/generation-1/sled");
    copy_folder(&sandbox.path(record), &sandbox.path("earlier"));
    sandbox.run("remove p1");
    std::fs::remove_dir_all(sandbox.path(record)).unwrap();
    copy_folder(&sandbox.path("earlier"), &sandbox.path(record));
    sandbox.fails("remove p2", &["sled", "lost commit 4", "repair"]);

    std::fs::rename(sandbox.path(".vindex/generation-1/base-1"), sandbox.path("base")).unwrap();
    std::fs::remove_dir_all(sandbox.path(record)).unwrap();
    let before = files(&sandbox.path(".vindex"));
    sandbox.fails("repair", &["cannot be repaired", "base-1", "sled"]);
    assert_eq!(files(&sandbox.path(".vindex")), before);

    copy_folder(&sandbox.path("earlier"), &sandbox.path(record));
    std::fs::rename(sandbox.path("base"), sandbox.path(".vindex/generation-1/base-1")).unwrap();
    assert_mentions(&sandbox.run("repair").0, &["nothing was lost", "39 objects"]);
}

#[test]
fn a_copy_that_was_made_during_a_change_gives_the_commit_that_it_holds_whole() {
    for change in ["remove p1", "compact"] {
        let sandbox = small_index();
        let before = sandbox.run("graph --meta --csv").0;
        copy_folder(&sandbox.path(".vindex"), &sandbox.path("copy"));
        sandbox.run(change);
        std::fs::copy(sandbox.path(".vindex/manifest"), sandbox.path("copy/manifest")).unwrap();
        sandbox.fails("-i copy verify", &["repair"]);
        assert_mentions(&sandbox.run("-i copy repair").0, &["commit 4", "commit 3", "40 objects"]);
        assert_eq!(sandbox.run("-i copy graph --meta --csv").0, before);
    }
}

#[test]
fn a_newer_format_is_refused_and_not_repaired() {
    let sandbox = small_index();
    sandbox.write(".vindex/manifest", b"\x89vindex\n\x04\0\0\0whatever comes then");
    for command in ["info", "repair", "compact"] {
        sandbox.fails(command, &["manifest", "format 4", "upgrade"]);
    }
}

#[test]
fn damage_to_kept_distances_or_to_one_copy_of_the_costs_loses_no_object() {
    for file in ["distances-1", "objects"] {
        let sandbox = Sandbox::new();
        // With fewer bins, calls would be too cheap to keep.
        let costs = |row: usize| (0..16).map(|column| format!("{} ", row.abs_diff(column))).collect::<String>() + "\n";
        sandbox.write("costs.txt", (0..16).map(costs).collect::<String>());
        let row = |n: usize| format!("{n},{}{}\n", n * n % 17, ",9".repeat(14));
        sandbox.write("rows.csv", (1..30).map(row).collect::<String>());
        sandbox.run("build rows.csv --measure emd:cost=costs.txt");
        let (right, path) = (sandbox.json("query --id rows.csv:20"), sandbox.path(".vindex/generation-1").join(file));
        let mut bytes = std::fs::read(&path).unwrap();
        let at = if file == "objects" { bytes.len() - 60 } else { 100 };
        bytes[at] ^= 1;
        std::fs::write(&path, bytes).unwrap();
        if file != "objects" {
            sandbox.fails("query --id rows.csv:20", &[file, "repair"]);
        }
        sandbox.fails("verify", &[file]);
        assert_mentions(&sandbox.run("repair").0, &["nothing was lost"]);
        assert_eq!(sandbox.json("query --id rows.csv:20"), right);
    }
}
