//! FASTA and FASTQ, under any name and from anywhere.

use std::io::Write;

use serde_json::json;

use crate::common::*;
use crate::inputs::{gzipped, plainly};

const FASTA: &str = ">a one\nACGT\nAC\n>b two\nggtt\n";
const SERVER: &str = r#"--measure-cmd "sh -c 'test \"\$0\" = \"\$1\"; echo \$?' {a} {b}""#;

#[test]
fn sequences_are_told_by_their_content() {
    let expected = json!([["a", null, {"text": "ACGTAC"}], ["b", null, {"text": "GGTT"}]]);
    let fastq = "@a one\nACGTAC\n+\n#IIIII\n@b\nGGTT\n+b\n@;II\n";
    let two_members = [gzipped(&FASTA[..9]), gzipped(&FASTA[9..])].concat();
    for content in [
        FASTA.into(),
        format!("; a comment\n{FASTA}").into(),
        fastq.into(),
        gzipped(fastq),
        two_members,
        b">a\n--AC-GT..AC\n>b\nGG-TT\n".into(),
    ] {
        for name in ["t.fa", "t.fq.gz", "t.txt", "t.afa", "t"] {
            assert_eq!(plainly(name, &content), Ok(expected.clone()), "{name}: {}", String::from_utf8_lossy(&content));
        }
        let sandbox = Sandbox::new();
        let mut build = sandbox.command("build -").stdin(std::process::Stdio::piped()).spawn().unwrap();
        build.stdin.take().unwrap().write_all(&content).unwrap();
        assert_mentions(&texts(build.wait_with_output().unwrap(), 0).1, &["read 2 sequences of 4 to 6"]);
        sandbox.write("genes/all.fasta", &content);
        sandbox.write("genes/about.json", r#"{"species": "none"}"#);
        assert_eq!(sandbox.json("build genes --force")["objects"], 2);
    }
    assert_eq!(plainly("t.txt", "> a quote\nand its answer\n").unwrap()[1][2]["text"], "and its answer");
    assert_eq!(plainly("t.txt", ">quoted\nhello\n").unwrap()[1][2]["text"], "hello");
    for (content, parts) in [
        (&b"\n>a\nAC\n\n>b\n"[..], &["line 5", "\"b\" has no sequence"]),
        (b">a\nAC>b\nGT\n", &["line 1", "another record"]),
        (b"@a\nACGT\n+\nIIII\n@b\nACGT\n+\nII\n", &["line 5", "faulty"]),
        (&gzipped(FASTA)[..25], &["t.fa", "t.fa"]),
    ] {
        assert_mentions(&plainly("t.fa", content).unwrap_err(), parts);
    }
}

#[test]
fn an_id_that_comes_twice_is_named_with_both_places_and_the_way_on() {
    let sandbox = Sandbox::new();
    sandbox.write("one.fa", ">Genus alba\nAC\n\n>Genus nigra\nGT\n");
    sandbox.write("two.jsonl", "\n{\"id\": \"Genus alba\", \"text\": \"TT\"}\n");
    sandbox.fails("build one.fa", &["\"Genus\"", "one.fa, line 1", "one.fa, line 4", "--id-from header"]);
    sandbox.run("build one.fa --id-from header");
    sandbox.write("more.fa", ">Genus rubra\nGG\n");
    sandbox.run("insert more.fa");
    assert_eq!(sandbox.run("list").0, "Genus alba\nGenus nigra\nGenus rubra\n");
    sandbox.fails("build one.fa two.jsonl --id-from header --force", &["one.fa, line 1", "two.jsonl, line 2"]);
    sandbox.run("build one.fa two.jsonl --id-from row --force");
    assert_eq!(sandbox.run("list").0, "one.fa:1\none.fa:2\ntwo.jsonl:1\n");
}

#[test]
fn under_a_program_a_lone_file_of_records_asks_and_the_answer_is_remembered() {
    let sandbox = Sandbox::new();
    sandbox.write("all.fa", ">a\nAC-T\n>b\nACT\n");
    sandbox.write("q.fa", ">q\nAC-T\n");
    sandbox.fails(&format!("build all.fa {SERVER}"), &["all.fa", "--records"]);
    assert_eq!(sandbox.json(&format!("build all.fa --no-records {SERVER}"))["objects"], 1);
    sandbox.run(&format!("build all.fa --records --force {SERVER}"));
    let answer = sandbox.json(&format!("query q.fa {SERVER}"));
    assert_eq!(
        answer["neighbors"].as_array().unwrap().iter().map(|found| &found["distance"]).collect::<Vec<_>>(),
        [0.0, 1.0]
    );
}
