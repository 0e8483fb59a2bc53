//! Random histories of a folder beside a plain model of what its index has to hold.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::os::unix::fs::symlink;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::common::*;

/// Logs each call by the objects' own numbers. With an argument it reads ids: a longer name is farther from all.
const SERVER: &str = r#"
import json, sys
log = open("calls", "a", buffering=1)
def position(record):
    return record["vector"][0] + (100 * len(record["id"].rsplit("/", 1)[-1]) if sys.argv[1:] else 0)
for line in sys.stdin:
    request = json.loads(line)
    a, b = position(request["a"]), position(request["b"])
    print(a, b, file=log)
    print(request["n"], 2 * (b - a) if b > a else a - b, flush=True)
"#;

/// The most calls that one command repeats as checks: of the measure, of two kinds of renames, of symmetry, and its last.
const CHECKS: usize = 3 + 6 + 16 + 2;

#[derive(Clone, Debug, PartialEq)]
struct Object {
    value: u32,
    label: Value,
    meta: Value,
}

struct History {
    sandbox: Sandbox,
    rng: Rng,
    reads_ids: bool,
    /// What the index has to hold after the next sync, by id.
    files: BTreeMap<String, Object>,
    inserted: BTreeMap<String, Object>,
    /// The ids that have been changed since the last sync. Two changes of one file can be told from no other story.
    touched: HashSet<String>,
    unreadable: Vec<String>,
    names: u32,
    paid: HashSet<String>,
}

impl History {
    fn new(seed: u64, reads_ids: bool) -> Self {
        let mut history = Self {
            sandbox: Sandbox::new(),
            rng: Rng::with_seed(seed),
            reads_ids,
            files: BTreeMap::new(),
            inserted: BTreeMap::new(),
            touched: HashSet::new(),
            unreadable: vec![],
            names: 0,
            paid: HashSet::new(),
        };
        history.sandbox.write("server.py", SERVER);
        for number in 0..12 {
            history.add(["in/a", "in/b", "in/c"][number % 3], None);
        }
        history.measuring("build in --records -p 3");
        history
    }

    /// Runs a command with the measure, and sees that it pays for next to no pair again.
    fn measuring(&mut self, command: &str) -> Vec<Value> {
        let argument = if self.reads_ids { "ids" } else { "" };
        let output =
            self.sandbox.json_lines(&format!("--threads 1 {command} --measure-server 'python3 server.py {argument}'"));
        let calls: HashSet<_> = self.sandbox.read("calls").lines().map(str::to_owned).collect();
        let repeats = calls.intersection(&self.paid).count();
        // A copy is an object of its own, and its calls cannot be told from those of its original.
        let objects = self.files.len() + self.inserted.len();
        let copies = self.touched.iter().filter(|id| id.contains("copy")).count();
        assert!(repeats <= CHECKS + 2 * objects * copies, "{command} repeated {repeats} pairs");
        assert!(!command.starts_with("graph") || !self.touched.is_empty() || calls.len() <= 3, "{calls:?}");
        self.paid.extend(calls);
        self.sandbox.write("calls", "");
        output
    }

    fn name(&mut self, folder: &str, stem: &str) -> String {
        self.names += 1;
        format!("{folder}/{stem}{}{}.json", self.names, "x".repeat(self.rng.usize(..3)))
    }

    fn write(&self, path: &str, value: u32) {
        self.sandbox.write(path, json!({ "vector": [value] }).to_string());
    }

    fn add(&mut self, folder: &str, copied: Option<u32>) -> String {
        let id = self.name(folder, if copied.is_some() { "copy" } else { "new" });
        let value = copied.unwrap_or_else(|| self.rng.u32(..1_000_000));
        self.write(&id, value);
        self.files.insert(id.clone(), Object { value, label: Value::Null, meta: Value::Null });
        self.touched.insert(id.clone());
        id
    }

    fn rename(&mut self, from: &str, to: String) {
        let object = self.files.remove(from).unwrap();
        self.files.insert(to.clone(), object);
        self.touched.insert(to);
    }

    fn change_something(&mut self) {
        let untouched: Vec<_> = self.files.keys().filter(|id| !self.touched.contains(*id)).cloned().collect();
        let [Some(id), Some(other)] = [(); 2].map(|()| self.rng.choice(&untouched).cloned()) else { return };
        let [folder, other_folder] = [&id, &other].map(|id| id.rsplit_once('/').unwrap().0.to_owned());
        let is_alone =
            |history: &Self| history.files.values().filter(|o| o.value == history.files[&id].value).count() == 1;
        match self.rng.u8(..10) {
            0 => _ = self.add(&folder, None),
            1 => _ = self.add(&other_folder, Some(self.files[&id].value)),
            2 => {
                let value = self.rng.u32(..1_000_000);
                self.write(&id, value);
                self.files.get_mut(&id).unwrap().value = value;
            }
            3 => {
                let to = self.name(&other_folder, "moved");
                self.sandbox.rename(&id, &to);
                self.rename(&id, to);
            }
            4 if !self.touched.iter().any(|id| id.starts_with(&folder)) => {
                self.names += 1;
                let to = format!("in/folder{}-", self.names);
                self.sandbox.rename(&folder, &to);
                for id in untouched.iter().filter(|id| id.starts_with(&format!("{folder}/"))) {
                    self.rename(id, id.replacen(&folder, &to, 1));
                }
            }
            // Deleting a file and copying its twin is the same as moving it.
            5 if self.files.len() > 8 && is_alone(self) => {
                fs::remove_file(self.sandbox.path(&id)).unwrap();
                self.files.remove(&id);
            }
            6 => {
                self.sandbox.write(&id, r#"{"vector": [1"#);
                self.unreadable.push(id.clone());
            }
            7 => {
                let [hard, soft] = ["hard", "soft"].map(|stem| self.name("in/0-links", stem));
                fs::create_dir_all(self.sandbox.path("in/0-links")).unwrap();
                fs::hard_link(self.sandbox.path(&id), self.sandbox.path(hard)).unwrap();
                symlink(self.sandbox.path(&id), self.sandbox.path(soft)).unwrap();
            }
            _ => return,
        }
        self.touched.insert(id);
    }

    /// It may have the content of one of the inputs, and its file may be deleted.
    fn insert_from_elsewhere(&mut self) {
        let (id, own) = (self.name("out", "copy"), self.rng.u32(..1_000_000));
        let value = self.rng.choice([own, self.files.values().next().unwrap().value]).unwrap();
        self.write(&id, value);
        self.touched.insert(id.clone());
        self.measuring(&format!("insert {id}"));
        if self.rng.bool() {
            fs::remove_file(self.sandbox.path(&id)).unwrap();
        }
        self.inserted.insert(id, Object { value, label: Value::Null, meta: Value::Null });
    }

    /// Gives each object that has none a label and meta of its own.
    fn mark(&mut self) {
        for (id, object) in self.files.iter_mut().chain(&mut self.inserted).filter(|(_, object)| object.meta.is_null())
        {
            self.names += 1;
            (object.label, object.meta) = (json!(format!("label{}", self.names)), json!(self.names));
            self.sandbox.run(&format!("update {id} --label {} --meta {}", object.label, object.meta));
        }
    }

    fn assert_index_is_the_model(&mut self) {
        let model: BTreeMap<_, _> = self.files.clone().into_iter().chain(self.inserted.clone()).collect();
        let ids = self.sandbox.run("list").0.replace('\n', " ");
        let held = self.sandbox.json_lines(&format!("get {ids}")).into_iter().map(|entry| {
            let value = entry["vector"][0].as_f64().unwrap() as u32;
            let object = Object { value, label: entry["label"].clone(), meta: entry["meta"].clone() };
            (entry["id"].as_str().unwrap().to_owned(), object)
        });
        assert_eq!(held.collect::<BTreeMap<_, _>>(), model);

        let reads_ids = self.reads_ids;
        let position = |id: &str| {
            let name = id.rsplit('/').next().unwrap();
            f64::from(model[id].value) + if reads_ids { 100.0 * name.len() as f64 } else { 0.0 }
        };
        for answer in self.measuring("graph --exact -k 999") {
            assert_eq!(neighbor_ids(&answer).len(), model.len() - 1);
            for neighbor in answer["neighbors"].as_array().unwrap() {
                let gap = position(neighbor["id"].as_str().unwrap()) - position(answer["query"].as_str().unwrap());
                assert_eq!(
                    neighbor["distance"].as_f64(),
                    Some((2.0 * gap).max(-gap)),
                    "{}: {neighbor}",
                    answer["query"]
                );
            }
        }
    }

    fn run(mut self, rounds: usize) {
        self.assert_index_is_the_model();
        for round in 0..rounds {
            self.touched.clear();
            if round % 3 == 0 {
                self.insert_from_elsewhere();
            }
            self.mark();
            for _ in 0..self.rng.usize(1..7) {
                self.change_something();
            }
            self.measuring("sync --skip-bad");
            self.assert_index_is_the_model();
            for id in std::mem::take(&mut self.unreadable) {
                self.write(&id, self.files[&id].value);
            }
            let _ = fs::remove_dir_all(self.sandbox.path("in/0-links"));
            self.sandbox.run(["verify", "compact"][round % 2]);
        }
    }
}

#[test]
fn under_a_server_that_reads_the_content() {
    (0..2).for_each(|seed| History::new(seed, false).run(10));
}

#[test]
fn under_a_server_that_reads_ids() {
    (2..4).for_each(|seed| History::new(seed, true).run(10));
}

#[test]
#[ignore = "takes minutes"]
fn over_many_histories() {
    (4..64).for_each(|seed| History::new(seed, seed % 2 == 0).run(10));
}
