//! After `remove` and `compact`, no file of an index holds anything of the object.

use serde_json::json;

use crate::common::*;
use crate::sync::picture;

/// The files of the index that have these bytes.
fn holders(sandbox: &Sandbox, bytes: &[u8]) -> Vec<std::path::PathBuf> {
    let folder = sandbox.path(".vindex");
    let holds = |file: &_| std::fs::read(folder.join(file)).unwrap().windows(bytes.len()).any(|part| part == bytes);
    files(&folder).into_iter().filter(holds).collect()
}

#[track_caller]
fn assert_forgotten(sandbox: &Sandbox, id: &str, traces: &[&[u8]]) {
    assert!(traces.iter().any(|trace| !holders(sandbox, trace).is_empty()));
    sandbox.run(&format!("remove {id}"));
    sandbox.run("compact");
    for trace in traces {
        let holders = holders(sandbox, trace);
        assert!(holders.is_empty(), "{trace:?} is in {holders:?}");
    }
    sandbox.run("verify");
}

#[test]
fn not_as_an_input_a_column_or_a_named_vantage_object() {
    let sandbox = Sandbox::new();
    for (number, name) in (0..).zip(["a", "b", "c", "SECRET"]) {
        sandbox.write(format!("{name}.png"), picture(number));
    }
    sandbox.run("build a.png b.png c.png SECRET.png --measure color");
    assert_forgotten(&sandbox, "SECRET.png", &[b"SECRET"]);

    let rows: String = (0..9).map(|time| format!("{time},{}.5,{}.5,7.5\n", time * time, time % 3)).collect();
    sandbox.write("wide.csv", format!("time,a,SECRET,b\n{rows}"));
    sandbox.run("build wide.csv --series-in columns --force");
    assert_forgotten(&sandbox, "SECRET", &[b"SECRET"]);

    sandbox.write("rows.csv", "id,x\na,1.5\nb,2.5\nSECRET,4.5\nc,8.5\n");
    sandbox.run("build rows.csv -p 2 --strategy manual:SECRET+a --force");
    assert_forgotten(&sandbox, "SECRET", &[b"SECRET"]);
}

#[test]
fn not_in_what_a_repair_has_set_aside() {
    let sandbox = Sandbox::with_points(20);
    sandbox.write("new.json", r#"{"id": "SECRET", "meta": "damage me", "vector": [5.5, 3]}"#);
    sandbox.run("insert new.json");
    let path = sandbox.path(".vindex").join(&holders(&sandbox, b"damage me")[0]);
    let mut bytes = std::fs::read(&path).unwrap();
    let place = bytes.windows(6).position(|part| part == b"damage").unwrap();
    bytes[place] = b'D';
    std::fs::write(&path, bytes).unwrap();
    assert!(sandbox.json("repair")["set_aside"].is_string());
    assert_forgotten(&sandbox, "SECRET", &[b"SECRET"]);
}

#[test]
fn nor_its_distances_to_others() {
    // So small an index has every object as a probe. Only the last one's distances end in a quarter.
    let places: Vec<_> = (0..60).map(|number| f64::from(number * number)).chain([777.25]).collect();
    let distances: Vec<_> = places[..60].iter().map(|place| ((place - 777.25).abs() as f32).to_le_bytes()).collect();
    let traces: Vec<&[u8]> = distances.iter().map(|bytes| &bytes[..]).collect();
    let sandbox = Sandbox::new();
    let record = |(id, place)| json!({ "id": id, "vector": [place] }).to_string() + "\n";
    sandbox.write("places.jsonl", places.iter().enumerate().map(record).collect::<String>());
    sandbox.run("build places.jsonl -p 2");
    assert_forgotten(&sandbox, "60", &traces);

    // An object of a matrix is in the rows of all later ones.
    let row = |a: &f64| places.iter().rev().map(|b| (a - b).abs().to_string()).collect::<Vec<_>>().join(" ") + "\n";
    sandbox.write("matrix.txt", places.iter().rev().map(row).collect::<String>());
    sandbox.run("build --matrix matrix.txt -p 2 --force");
    assert_forgotten(&sandbox, "0", &traces);
}
