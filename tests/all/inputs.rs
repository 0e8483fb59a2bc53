//! Text inputs as people save them: the same entries as the clean file, or a message with the cause.

use std::io::Write;

use npyz::WriterBuilder;
use serde_json::{Value, json};
use vindex::input::{Entries, Options};

use crate::common::*;

/// Each entry as `[id, label, payload]`, with the sandbox's path taken out.
pub fn read(
    name: &str,
    content: impl AsRef<[u8]>,
    measure: Option<&str>,
    adjust: impl Fn(&mut Options),
) -> Result<Value, String> {
    let (sandbox, mut options) = (Sandbox::new(), Options::default());
    adjust(&mut options);
    let tidy = |text: String| text.replace(sandbox.path("").to_str().unwrap(), "");
    let entries = Entries::open(
        &[sandbox.write(name, content)],
        measure.map(|name| name.parse().unwrap()).as_ref(),
        &options,
        &(),
    );
    let entries =
        entries.and_then(Iterator::collect::<vindex::Result<Vec<_>>>).map_err(|error| tidy(error.to_string()))?;
    Ok(entries.into_iter().map(|entry| json!([tidy(entry.id), entry.label, entry.object.to_json()])).collect())
}

pub fn plainly(name: &str, content: impl AsRef<[u8]>) -> Result<Value, String> {
    read(name, content, None, |_| {})
}

pub fn gzipped(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(vec![], flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish()).unwrap()
}

pub fn npy<T: npyz::Serialize>(kind: &str, shape: &[u64], values: impl IntoIterator<Item = T>) -> Vec<u8> {
    let (mut bytes, dtype) = (vec![], npyz::DType::Plain(kind.parse().unwrap()));
    let mut array = npyz::WriteOptions::new().dtype(dtype).shape(shape).writer(&mut bytes).begin_nd().unwrap();
    array.extend(values).and_then(|()| array.finish()).unwrap();
    bytes
}

pub fn npz(arrays: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(vec![]));
    for (name, bytes) in arrays {
        archive.start_file(format!("{name}.npy"), zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// The ways in which any text is saved.
pub fn resaved(text: &str) -> Vec<Vec<u8>> {
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect();
    let texts = [
        format!("\u{feff}{text}"),
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        format!("\n{}", text.replace('\n', "\n \n")),
        text.trim_end().into(),
        text.replace('\n', "\n\u{feff}\n"),
    ];
    texts
        .into_iter()
        .map(String::into_bytes)
        .chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), gzipped(text)])
        .collect()
}

#[test]
fn a_table_gives_the_same_entries_however_it_is_saved() {
    let clean = "id,label,x,y\nÅsa,cat,1.5,-2\nb,dog,0.25,1000\nc,cat,3,4\n";
    let expected = json!([["Åsa", "cat", {"vector": [1.5, -2.0]}], ["b", "dog", {"vector": [0.25, 1000.0]}], ["c", "cat", {"vector": [3.0, 4.0]}]]);
    let variants = [
        clean.replace(',', "\t"),
        clean.replace(',', " , "),
        clean.replace(',', "  "),
        clean.replace(',', ";").replace('.', ","),
        format!("sep=;\n{}", clean.replace(',', ";")),
        clean.replace("id,label", "ID,Label"),
        clean.replace('\n', ",\n,,,,\n"),
        clean.replace("1000", "\"1,000\""),
        clean.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\""))).collect(),
        clean.lines().map(|line| format!(",{line}\n")).collect(),
        clean.lines().zip(["", "0", "1", "2"]).map(|(line, number)| format!("{number},{line}\n")).collect(),
        clean
            .lines()
            .zip(["Remarks", "fine", "", "seen twice"])
            .map(|(line, remark)| format!("{line},{remark}\n"))
            .collect(),
        format!("My measurements\n\n{clean}"),
        format!("Survey of 2024,,,\nMade in May, by us,,\n{clean}"),
    ];
    for bytes in resaved(clean).into_iter().chain(variants.map(String::into_bytes)) {
        assert_eq!(plainly("t.CSV", &bytes), Ok(expected.clone()), "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn json_fasta_and_text_give_the_same_entries_however_they_are_saved() {
    let lines = "{\"id\": 1, \"text\": \"a}\\\"b\"}\n{\"text\": \"é\", \"label\": \"x\"}\n";
    for (name, clean, expected) in [
        ("t.jsonl", lines, json!([["1", null, {"text": "a}\"b"}], ["t.jsonl:2", "x", {"text": "é"}]])),
        (
            "t.json",
            "[\n{\"ID\": \"a\",\n\"Vector\": [1]},\n{\"vector\": [2], \"label\": null}]\n",
            json!([["a", null, {"vector": [1.0]}], ["t.json:2", null, {"vector": [2.0]}]]),
        ),
        ("t.json", "{\n\"series\": [1, 2]\n}\n", json!([["t.json", null, {"series": [1.0, 2.0]}]])),
        ("t.fa", ">a first\nACgt\nTT\n>b\nGG\n", json!([["a", null, {"text": "ACGTTT"}], ["b", null, {"text": "GG"}]])),
        (
            "t.txt",
            "one, two\nthree\n",
            json!([["t.txt:1", null, {"text": "one, two"}], ["t.txt:2", null, {"text": "three"}]]),
        ),
    ] {
        for bytes in resaved(clean) {
            assert_eq!(plainly(name, &bytes), Ok(expected.clone()), "{}", String::from_utf8_lossy(&bytes));
        }
    }
}

#[test]
fn columns_can_be_named_series_can_be_ragged_and_arrays_are_rows() {
    let labelled = |options: &mut Options| options.label_column = Some("1".into());
    let series = json!([["t.tsv:1", "7", {"series": [1.0, 2.0, 3.0]}], ["t.tsv:2", "8", {"series": [4.0]}]]);
    assert_eq!(read("t.tsv", "7\t1\t2\t3\n8\t4\tNaN\tNaN\n", Some("dtw"), labelled), Ok(series));
    assert_eq!(
        read("t.csv", "a,Kind\n2,x\n", None, |options| options.label_column = Some("kind".into())),
        Ok(json!([["t.csv:1", "x", {"vector": [2.0]}]]))
    );
    assert_eq!(
        plainly("t.csv", "0,1,2,3\n0.5,1,2,3\n"),
        Ok(json!([["t.csv:1", null, {"vector": [0.5, 1.0, 2.0, 3.0]}]]))
    );
    assert_eq!(plainly("t.csv", "text\ntwo words\n"), Ok(json!([["t.csv:1", null, {"text": "two words"}]])));

    let mut bytes = vec![];
    let mut array = npyz::WriteOptions::new()
        .default_dtype()
        .shape(&[2, 3])
        .order(npyz::Order::Fortran)
        .writer(&mut bytes)
        .begin_nd()
        .unwrap();
    array.extend([1i16, 4, -2, 5, 3, 6]).and_then(|()| array.finish()).unwrap();
    assert_eq!(
        read("t.npy", &bytes, None, labelled),
        Ok(json!([["t.npy:1", "1", {"vector": [-2.0, 3.0]}], ["t.npy:2", "4", {"vector": [5.0, 6.0]}]]))
    );
    assert_mentions(&plainly("t.npy", &bytes[..bytes.len() - 1]).unwrap_err(), &["t.npy", "cut short"]);
}

#[test]
fn a_fault_is_named_with_its_file_its_place_and_its_cause() {
    let (deep, long) =
        (format!("{{\"meta\": {}{}}}", "[".repeat(100_000), "]".repeat(100_000)), "x".repeat((64 << 20) + 1));
    for (name, content, parts) in [
        ("t.csv", "x,y\n1,2\n3,oops\n5,6\n", &["t.csv, line 3", "column 2 (y)", "\"oops\" is not a number"][..]),
        ("t.csv", "1,2,3\n4,,6\n", &["line 2", "column 2", "empty"]),
        ("t.csv", "1,2\n3,4,5\n6,7\n8,9\n", &["line 2", "3 cells"]),
        ("t.csv", "1,2,cat\n3,4,dog\n", &["column 3", "`label_column`"]),
        ("t.csv", "id,label,x,y\n,,-,-\na,cat,1,2\nb,dog,3,4\n", &["line 2", "units"]),
        ("t.csv", "id,label,x,y\nno,kind,cm,kg\n7,cat,1,2\n8,dog,3,4\n", &["line 2", "units"]),
        ("t.csv", "id,x\na,1\nb,2\nTotal,3\n", &["line 4", "total"]),
        ("t.tsv", "1,234\t5\n6\t7\n", &["line 1", "could be 1234 or 1.234"]),
        ("t.csv", "0,1,2,3\n4,5,6,7\n", &["`header`"]),
        ("t.csv", "id,x\n\"a,1\nb,2\n", &["line 2", "never closed"]),
        ("t.jsonl", "{\"vector\": [1]}\n{\"vector\": [1,\n", &["t.jsonl, line 2", "ends before"]),
        ("t.jsonl", "{\"vector\": [1]}\n{\"vector\": [1, 2]}\n", &["line 2", "2 values"]),
        ("t.jsonl", "{\"vector\": [1]}\n{\"text\": \"a\"}\n", &["line 2", "mixture", "`measure`"]),
        ("t.json", "[{\"vector\": [1]},", &["cut short"]),
        ("t.json", "{\"vector\": [1, \"2\"]}", &["value 2", "not a number"]),
        ("t.json", "{\"vector\": [1], \"text\": \"a\"}", &["both"]),
        ("t.json", "{\"id\": \"a\", \"ID\": \"b\", \"text\": \"a\"}", &["twice"]),
        ("t.json", "{\"id\": \"a\"}", &["no payload"]),
        ("t.json", "{\"path\": \"absent.png\"}", &["t.json", "absent.png"]),
        ("t.json", "{\"contour\": [[0, 0], [1, 1]]}", &["no area"]),
        ("t.json", &deep, &["limit of 128"]),
        ("t.txt", &long, &["line 1", "limit of 64 MiB"]),
        ("t.json", "[{\"vector\": [1]},\n{\"vector\": [NaN]}]", &["line 2", "NaN"]),
        ("t.arff", "% made up\n@RELATION t\n@data\n1,2\n", &["t.arff", "below @data"]),
        ("t.ts", "@problemName t\n@data\n1,2:a\n", &["t.ts", "below @data"]),
        ("t.fasta", "ACGT\n", &["line 1", ">name"]),
    ] {
        assert_mentions(&plainly(name, content).unwrap_err(), parts);
    }
    assert_mentions(&plainly("t.txt", b"fine\ncaf\xe9\n").unwrap_err(), &["line 2", "UTF-8"]);
}

#[test]
fn a_folder_gives_its_objects_and_counts_what_it_passes_over() {
    let sandbox = Sandbox::new();
    for name in ["cats/1.json", "dogs/1.json", "dogs/2.json", ".hidden.json", "README.md"] {
        sandbox.write(name, r#"{"text": "word"}"#);
    }
    sandbox.write("labels.csv", "File;Label\n./cats/1.json;cat\ndogs\\1.json;dog\n2.JSON;puppy\n");
    assert_mentions(&sandbox.run("build").1, &["passed over 3 files", "--labels labels.csv"]);
    assert_mentions(&sandbox.run("build --force --labels labels.csv").1, &["passed over 4 files"]);
    assert_eq!(sandbox.run("list").0, "cats/1.json\ndogs/1.json\ndogs/2.json\n");
    let labels: Vec<_> = sandbox
        .json_lines("get cats/1.json dogs/1.json dogs/2.json")
        .iter()
        .map(|entry| entry["label"].clone())
        .collect();
    assert_eq!(labels, ["cat", "dog", "puppy"]);
    assert_eq!(sandbox.json("build --force --include 'dogs/*'")["objects"], 2);

    for (labels, cause) in [
        ("1.json,cat\n", "could mean"),
        ("a,cat\nb,dog\n", "none of its ids"),
        ("cat\ndog\n", "2 labels, in order, for 3"),
    ] {
        sandbox.write("labels.csv", labels);
        sandbox.fails("build --force --labels labels.csv", &["labels.csv", cause]);
    }
}

#[test]
fn a_first_vector_of_the_wrong_length_is_the_bad_one() {
    let sandbox = Sandbox::new();
    sandbox.write("rows.jsonl", "{\"vector\": [1]}\n{\"vector\": [1, 2]}\n{\"vector\": [3, 4]}\n");
    sandbox.fails("build rows.jsonl", &["line 1", "where others have 2"]);
    sandbox.run("build rows.jsonl --skip-bad");
    assert_eq!(sandbox.run("list").0, "rows.jsonl:2\nrows.jsonl:3\n");
}

#[test]
fn a_fault_that_hides_other_objects_is_never_skipped() {
    let count = |name: &str, content: &str| {
        read(name, content, Some("dtw"), |options| options.skip_bad = true)
            .map(|entries| entries.as_array().unwrap().len())
    };
    for (name, content, place) in [
        ("t.json", "[\n{\"vector\": [1]} x,\n{\"vector\": [2]}\n]", "line 2"),
        ("t.json", "{\n\"vector\": [1,]\n}\n{\n\"vector\": [2]\n}\n", "line 2"),
        ("t.csv", &format!("id,x,y\n{}\"b,1,2\nc,3,4\n", "a,1,2\n".repeat(50)), "line 52"),
        ("t.csv", "id,x,y\na,1,2\nb,\"1,2\nc,3,4\nd,\"5,6\ne,7,8\nf,9,9\ng,0,1\nh,1,1\ni,2,2\n", "line 3"),
    ] {
        assert_mentions(&count(name, content).unwrap_err(), &[name, place]);
    }
    assert_eq!(count("t.jsonl", "{\"vector\": [1]}\n{\"vector\": [\n{\"vector\": [2]}{\"vector\": [3]}\n"), Ok(3));
    assert_eq!(count("t.json", "{\n\"vector\": [1,]\n}\n"), Ok(0));
    assert_eq!(count("t.csv", "1,2,3\n4,NaN,6\n7,8,NaN\n"), Ok(2));
    assert_mentions(
        &read("t.csv", "1,2,3\n4,NaN,6\n", Some("dtw"), |_| {}).unwrap_err(),
        &["line 2", "gap at step 2", "fill"],
    );
}

#[test]
fn numbers_in_ids_labels_and_meta_stay_as_they_were_written() {
    let (sandbox, long) = (Sandbox::new(), "12345678901234567890123");
    sandbox.write("t.json", format!("[{{\"id\": 1.10, \"label\": 1e3, \"vector\": [1],\n\"meta\": {{\"n\": {long},\n\"s\": \"a \\\" b\"}}}}, {{\"id\": {long}, \"vector\": [2]}}]"));
    for command in ["build t.json", "export -o all.jsonl", "build all.jsonl --force"] {
        sandbox.run(command);
        let expected = format!(r#"{{"id":"1.10","label":"1e3","meta":{{"n":{long},"s":"a \" b"}},"vector":[1.0]}}"#);
        assert_eq!(sandbox.run("get 1.10").0.trim(), expected);
        sandbox.run(&format!("get {long}"));
    }
}
