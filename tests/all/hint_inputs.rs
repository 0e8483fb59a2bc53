//! The ways in which the program is given hints.

use serde_json::{Value, json};

use crate::common::*;

const OBJECTS: &str = "id,x\na,1\nb,2\nc,4\n";

fn hints(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.json_lines("get a b c").iter().map(|record| record["hint"].clone()).collect()
}

#[test]
fn a_file_in_any_usual_form_a_command_and_records_give_the_same_hints() {
    let (sandbox, expected) = (Sandbox::new(), [json!([1.0, 0.5]), json!([2.0, 0.5]), json!([4.0, 0.5])]);
    sandbox.write("objects.csv", OBJECTS);
    let header = "{'descr': '<f4', 'fortran_order': False, 'shape': (3, 2), }";
    let cells = bytemuck::bytes_of(&[1f32, 0.5, 2.0, 0.5, 4.0, 0.5]);
    let array = [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), cells].concat();
    for content in [
        &array[..],
        b"1 0.5\n2 0.5\n4 0.5\n",
        b"c\t4\t0.5\nunused\t0\t0\na\t1\t0.5\nb\t2\t0.5\n",
        b"\xef\xbb\xbfMy hints\r\n\r\nID;u;v\r\nb;2;0,5\r\n;;\r\na;1;0,5\r\nc;4;0,5\r\n",
        b",0,1\n0,1,0.5\n1,2,0.5\n2,4,0.5\n",
        b"\"V1\" \"V2\"\n\"b\" 2 0.5\n\"a\" 1 0.5\n\"c\" 4 0.5\n",
    ] {
        sandbox.write("hints", content);
        sandbox.run("build objects.csv --hints hints --force");
        assert_eq!(hints(&sandbox), expected, "{}", String::from_utf8_lossy(content));
    }
    sandbox.run("build objects.csv --hint-cmd 'echo {a}, 0.5' --force");
    assert_eq!(hints(&sandbox), expected);
    sandbox.run("export -o all.jsonl");
    sandbox.run("build all.jsonl --force");
    assert_eq!(hints(&sandbox), expected);
    assert_mentions(&sandbox.run("info").0, &["2 values each for 3 objects"]);
    sandbox.run("build all.jsonl --force --no-hints");
    assert_eq!(sandbox.json("info")["hints"], Value::Null);
}

#[test]
fn numbers_can_be_ids_a_bad_hint_can_be_skipped_and_a_new_label_keeps_the_hint() {
    let sandbox = Sandbox::new();
    sandbox.write("objects.csv", "id,x\n7,1\n8,2\n9,4\n");
    sandbox.write("hints.tsv", "9\t0.9\t1\n7\t0.7\t1\n8\tnan\t1\n");
    assert_eq!(sandbox.json("build objects.csv --hints hints.tsv --skip-bad")["objects"], 2);
    sandbox.write("again.csv", "id,label,x\n7,new,1\n");
    sandbox.run("insert again.csv --replace");
    let record = sandbox.json("get 7");
    assert_eq!([&record["label"], &record["hint"]], [&json!("new"), &json!([0.7, 1.0])]);
    sandbox.run("remove 7 9");
    sandbox.run("compact");
    sandbox.run("insert objects.csv --hint-cmd 'echo {a}'");
}

#[test]
fn faulty_hints_are_refused_with_the_object_or_the_place() {
    let sandbox = Sandbox::new();
    sandbox.write("objects.csv", OBJECTS);
    for (content, parts) in [
        ("1 2\n3 4\n", &["2 hints", "\"c\""][..]),
        ("1 2\n3 4\n5 6\n7 8\n", &["4 hints", "3 objects"]),
        ("1 2\n3 nan\n5 6\n", &["b: value 2", "NaN"]),
        ("a 1 2\nb 3 4\nc 5\n", &["c: its hint has 1 values"]),
        ("x 1 2\ny 3 4\n", &["none of its ids"]),
        ("a 1 2\nb 3 4\na 5 6\n", &["line 3", "another hint"]),
    ] {
        sandbox.write("hints.txt", content);
        sandbox.fails("build objects.csv --hints hints.txt", parts);
    }
    sandbox.fails("build objects.csv --hint-cmd 'echo sorry {a}'", &["line 2", "\"a\"", "sorry"]);
    sandbox.fails("build objects.csv --hint-cmd \"sh -c 'echo {a}'\"", &["could run as code"]);
    for hint in ["[1, NaN]", "[1, null]", "\"1 2\""] {
        sandbox.write("odd.json", format!("{{\"id\": \"odd one\", \"vector\": [1], \"hint\": {hint}}}"));
        sandbox.fails("build odd.json", &["odd.json", "odd one"]);
    }
}

#[test]
fn a_damaged_hint_is_all_that_repair_drops() {
    let sandbox = Sandbox::with_points(3);
    sandbox.write("new.json", r#"{"id": "new", "vector": [1, 1], "meta": 7, "hint": [1234.5]}"#);
    sandbox.run("insert new.json");
    let name = files(&sandbox.path("")).into_iter().find(|file| file.ends_with("objects")).unwrap();
    let mut bytes = std::fs::read(sandbox.path(&name)).unwrap();
    let place = bytes.windows(4).position(|value| value == 1234.5f32.to_le_bytes()).unwrap();
    bytes[place] ^= 1;
    sandbox.write(&name, bytes);
    sandbox.fails("verify", &["objects", "checksum"]);
    let output = sandbox.command("repair").output().unwrap();
    assert_mentions(&String::from_utf8_lossy(&[output.stdout, output.stderr].concat()), &["new", "hint"]);
    assert_eq!(sandbox.json("get new"), json!({ "id": "new", "label": null, "meta": 7, "vector": [1.0, 1.0] }));
}
