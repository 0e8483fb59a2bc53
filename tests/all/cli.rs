//! The program as a user meets it.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::common::*;

fn with_fixtures() -> Sandbox {
    let sandbox = Sandbox::new();
    copy_folder(&fixture(""), &sandbox.path(""));
    sandbox
}

#[test]
fn build_insert_and_query_need_no_options() {
    let sandbox = with_fixtures();
    assert_mentions(&sandbox.run("build shapes/").1, &["`shape`", "120 objects: at most"]);
    assert_eq!(sandbox.json("insert image.json")["objects"], 121);
    let answer = sandbox.json("query -k 10 fish.png");
    assert!(answer["neighbors"].as_array().unwrap().iter().all(|neighbor| neighbor["label"] == "fish"));
    assert!(neighbor_ids(&answer).len() == 10 && answer["exact"] == false && answer["calls"].as_u64() < Some(60));

    for input in ["image.json", "new-fish.png"] {
        let output = sandbox
            .command("query -k 1 --json")
            .stdin(std::fs::File::open(sandbox.path(input)).unwrap())
            .output()
            .unwrap();
        assert_mentions(&texts(output, 0).0, &[r#""neighbors":[{"id":"new-fish","distance":0.0,"label":"fish"}]"#]);
    }
    sandbox.fails("insert fish.png image.json", &["new-fish", "--replace"]);
    let info = sandbox.json("info");
    assert_eq!(
        [&info["objects"], &info["measure"], &info["metric"], &info["format"]],
        [&json!(121), &json!("shape"), &json!(false), &json!(3)]
    );
    assert_eq!(sandbox.run("list").0.lines().step_by(120).collect::<Vec<_>>(), ["shapes/arrow/01.png", "new-fish"]);
}

#[test]
fn an_export_builds_an_equal_index_and_its_distances_are_trusted_only_while_they_hold() {
    let sandbox = with_fixtures();
    sandbox.run("build shapes/fish shapes/key image.json -p 5 --selection weighted --seed 7");
    sandbox.run("export -o export.jsonl");
    assert_eq!(sandbox.json("-i again build export.jsonl"), json!({ "objects": 25, "calls": 0 }));
    for command in ["export", "query fish.png", "graph -k 3 --vantage-only"] {
        assert_eq!(sandbox.run(&format!("-i again {command}")), sandbox.run(command));
    }

    let sandbox = Sandbox::with_points(6);
    sandbox.write("export.jsonl", sandbox.run("export").0.replace("[5.0,3.0]", "[0.0,0.5]"));
    assert_eq!(sandbox.json("-i edited build export.jsonl")["calls"], 5);
    assert_eq!(
        sandbox.json("-i edited query --id p0")["neighbors"][0],
        json!({ "id": "p5", "distance": 0.5, "label": "c2" })
    );
    let replaced = sandbox.run("export").0.lines().take(5).collect::<Vec<_>>().join("\n")
        + "\n{\"id\": \"p5\", \"vector\": [0, 0.5]}";
    sandbox.write("replaced.jsonl", replaced);
    assert_eq!(sandbox.json("-i replaced build replaced.jsonl")["calls"], 5);
    assert_eq!(sandbox.json("-i other build export.jsonl --measure l1")["calls"], 15);
}

#[test]
fn a_build_replaces_only_an_index_and_only_when_forced() {
    let sandbox = Sandbox::with_points(5);
    sandbox.fails("build points.jsonl", &["already an index", "--force"]);
    sandbox.write("bad.jsonl", "{\"vector\": [1]}\nnonsense\n");
    sandbox.fails("build bad.jsonl --force", &["bad.jsonl, line 2"]);
    assert_eq!(sandbox.json("verify")["objects"], 5);

    for name in ["photo.jpg", "manifest", "generation-1/notes.txt", "generation-2/objects"] {
        let precious = sandbox.write(format!("{name}-folder/{name}"), "precious");
        sandbox.fails(&format!("-i '{name}-folder' build points.jsonl --force"), &["not an index"]);
        assert_eq!(std::fs::read(precious).unwrap(), b"precious");
    }
    let plan = sandbox.json("-i planned build points.jsonl --dry-run");
    assert!(plan["objects"] == 5 && plan["calls"].as_u64() >= Some(10) && !sandbox.path("planned").exists());
    sandbox.fails("-i planned info", &["no index at planned", "vindex build"]);
}

#[test]
fn an_output_never_replaces_data() {
    let sandbox = Sandbox::with_points(5);
    sandbox.write("rows.csv", "1,2\n3,4\n");
    sandbox.fails("matrix rows.csv -o ./rows.csv", &["is an input"]);
    sandbox.fails("report -o rows.csv", &["no .html file"]);
    sandbox.fails("query --id p1 --html rows.csv", &["no .html file"]);
    assert_eq!(sandbox.read("rows.csv"), "1,2\n3,4\n");
}

#[test]
fn an_inserted_file_takes_a_known_label_and_piped_rows_take_free_ids() {
    let sandbox = with_fixtures();
    sandbox.run("build shapes/fish shapes/key");
    sandbox.run("insert --replace shapes/key/01.png");
    sandbox.run("insert shapes/moon/01.png");
    let labels: Vec<_> = sandbox
        .json_lines("get shapes/key/01.png shapes/moon/01.png")
        .iter()
        .map(|entry| entry["label"].clone())
        .collect();
    assert_eq!(labels, [json!("key"), json!(null)]);

    let pipe = |line: &str, file: &str| {
        texts(sandbox.command(line).stdin(std::fs::File::open(sandbox.path(file)).unwrap()).output().unwrap(), 0)
    };
    let row = r#"{"contour": [[0, 0], [4, 1], [2, 3]]}"#;
    sandbox.write("row", row);
    sandbox.write("bad-first", format!("{{\"contour\": 1}}\n{row}"));
    sandbox.write("named", row.replace('{', r#"{"id": "stdin:1", "#));
    pipe("insert", "row");
    pipe("insert", "fish.png");
    pipe("insert", "fish.png");
    pipe("insert --replace --skip-bad", "bad-first");
    pipe("insert --replace image.json -", "row");
    pipe("insert --replace", "named");
    assert!(sandbox.run("list").0.ends_with("\nstdin:2\nstdin:3\nstdin:5\nnew-fish\nstdin:4\nstdin:1\n"));
}

#[test]
fn wrong_usage_exits_with_2_and_a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::with_points(30);
    for line in [
        "query --exact --budget 5",
        "query -k 0",
        "query --recall 95",
        "build --measure nonsense",
        "build --strategy cv",
        "frobnicate",
    ] {
        texts(sandbox.command(line).output().unwrap(), 2);
    }
    for line in ["list", "export", "graph"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(texts(sandbox.command(line).stdout(writer).output().unwrap(), 0).1, "");
    }
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    texts(sandbox.command("query --id p1 --id p29 --html page.html").stdout(writer).output().unwrap(), 0);
    assert_mentions(&sandbox.read("page.html"), &["p29"]);
    assert_eq!(sandbox.run("-q build points.jsonl --force").1, "");
    texts(sandbox.command("info").env("VINDEX_INDEX", "elsewhere").output().unwrap(), 1);
}

#[test]
fn a_query_on_standard_input_is_answered_before_the_next_one_comes() {
    let sandbox = Sandbox::with_points(9);
    let mut child = sandbox.command("query -k 1 --json").stdin(Stdio::piped()).spawn().unwrap();
    let mut answers = std::io::BufRead::lines(std::io::BufReader::new(child.stdout.take().unwrap()));
    for (vector, id) in [("[2, 0]", "p2"), ("[7, 7]", "p7")] {
        writeln!(child.stdin.as_mut().unwrap(), "{{\"vector\": {vector}}}").unwrap();
        assert_mentions(&answers.next().unwrap().unwrap(), &[id]);
    }
    assert!(child.wait().unwrap().success());
}

#[test]
fn select_prints_the_papers_table_and_build_takes_each_strategy() {
    let sandbox = Sandbox::with_points(24);
    sandbox.run("matrix points.jsonl -o m.csv");
    let table = sandbox
        .run("select m.csv -p 3 --strategy all,manual:p1+p2 --runs 2 --validate 2 --loss lk:2 --selection weighted")
        .0;
    assert_mentions(
        &table,
        &[
            "Optimal",
            "V = A",
            "SFLOO",
            "MAXIMIN",
            "CLUSTER",
            "NCV(2)",
            "1LOO",
            "RANDOM",
            "Manual: p1, p2",
            "min",
            "L validation",
        ],
    );
    for strategy in ["sfloo", "cv:5", "ncv:5", "maximin", "cluster", "1loo", "random", "manual:p3+p1+p2"] {
        sandbox.run(&format!("build points.jsonl --force -p 3 --sample all --strategy {strategy}"));
        assert_eq!(
            sandbox.json("info")["vantages"],
            sandbox.json(&format!("select m.csv -p 3 --strategy {strategy}"))["results"][0]["vantages"]
        );
    }
}

#[test]
fn completions_and_the_man_page_know_the_commands() {
    let sandbox = Sandbox::new();
    assert_mentions(&sandbox.run("completions bash").0, &["optimize", "--vantage-only"]);
    assert_mentions(&sandbox.run("man").0, &[".TH vindex", "vindex select", "measure\\-server"]);
}

#[test]
fn an_output_keeps_its_mode_follows_its_link_and_never_lies_in_an_index() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let sandbox = Sandbox::with_points(5);
    symlink(".vindex/manifest", sandbox.path("sly.html")).unwrap();
    for command in
        ["export -o .vindex/manifest", "matrix points.jsonl -o .vindex/generation-1/m.csv", "report -o sly.html"]
    {
        sandbox.fails(command, &["inside the index"]);
    }
    std::fs::set_permissions(sandbox.write("private/all.jsonl", ""), PermissionsExt::from_mode(0o600)).unwrap();
    symlink("private/all.jsonl", sandbox.path("link.jsonl")).unwrap();
    sandbox.run("export -o link.jsonl");
    assert!(sandbox.path("link.jsonl").is_symlink() && sandbox.read("private/all.jsonl").lines().count() == 5);
    assert_eq!(sandbox.path("private/all.jsonl").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn an_export_holds_the_costs_of_its_measure() {
    let sandbox = Sandbox::new();
    sandbox.write("costs.txt", "0 1 3\n1 0 2\n3 2 0\n");
    sandbox.write("rows.csv", "1,0,0\n0,0,1\n");
    sandbox.write("query.csv", "0,1,0\n");
    sandbox.run("build rows.csv --measure emd:cost=costs.txt");
    sandbox.run("export -o export.jsonl");
    std::fs::remove_file(sandbox.path("costs.txt")).unwrap();
    assert_eq!(sandbox.json("-i again build export.jsonl")["calls"], 0);
    assert_eq!(sandbox.json("-i again query query.csv")["neighbors"][1]["distance"], 2.0);
}

#[test]
fn a_terminal_is_sent_no_escape_sequence_and_a_pipe_gets_the_id_as_it_is() {
    let sandbox = Sandbox::new();
    let record = |n| {
        format!(
            "{}\n",
            json!({ "id": format!("\x1b[2J\u{9b}\u{202e}{n}"), "label": format!("\x1b{}", n % 2), "vector": [n] })
        )
    };
    sandbox.write("sly.jsonl", (0..4).map(record).collect::<String>());
    sandbox.run("build sly.jsonl");
    assert!(sandbox.run("list").0.starts_with("\x1b[2J"));
    for command in ["list", "eval --csv", "export", "--json graph"] {
        let mut in_terminal = std::process::Command::new("python3");
        in_terminal.args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])", env!("CARGO_BIN_EXE_vindex"), "-q", "-i"]);
        let output = in_terminal.arg(sandbox.path(".vindex")).args(command.split(' ')).stdin(Stdio::null()).output();
        let shown = texts(output.unwrap(), 0).0;
        assert!(shown.contains("\\u{") && !shown.contains(['\x1b', '\u{9b}', '\u{202e}']), "{command}: {shown}");
    }
}
