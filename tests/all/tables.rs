//! What a table's columns are taken for, at a build and by the commands after it.

use serde_json::{Value, json};

use crate::common::*;
use crate::inputs::{npy, npz, plainly, read};

/// A value with a fraction, for this step of this series.
fn value(series: usize, step: usize) -> f64 {
    ((series * 31 + step * step * 7) % 53) as f64 / 4.0 + 0.125
}

/// Rows of `steps` values, each between what `ends` makes of its number.
fn rows(count: usize, steps: usize, ends: impl Fn(usize) -> [String; 2]) -> String {
    let line = |row| {
        let ([start, end], values) = (ends(row), (0..steps).map(|step| value(row, step).to_string()));
        format!("{start}{}{end}\n", values.collect::<Vec<_>>().join(","))
    };
    (0..count).map(line).collect()
}

fn bare(_: usize) -> [String; 2] {
    Default::default()
}

fn class_first(row: usize) -> [String; 2] {
    [format!("{},", row % 3), String::new()]
}

/// The nearest id and its distance, for each object of a file.
fn nearest(sandbox: &Sandbox, content: impl AsRef<[u8]>, options: &str) -> Vec<(String, f64)> {
    sandbox.write("q.csv", content);
    let first =
        |answer: &Value| (neighbor_ids(answer)[0].to_owned(), answer["neighbors"][0]["distance"].as_f64().unwrap());
    sandbox.json_lines(&format!("query q.csv -k 1 --exact {options}")).iter().map(first).collect()
}

fn themselves(count: usize) -> Vec<(String, f64)> {
    (1..=count).map(|row| (format!("t.csv:{row}"), 0.0)).collect()
}

#[test]
fn the_label_column_of_a_build_serves_later_files_and_gives_way_to_those_without_it() {
    for measure in ["l2", "dtw"] {
        let sandbox = Sandbox::new();
        sandbox.write("t.csv", rows(12, 9, class_first));
        let said = sandbox.run(&format!("build t.csv --measure {measure} --label-column 1")).1;
        assert_mentions(&said, &["column 1 as labels", "read 12 ", " of 9 "]);
        // Neither a new generation nor an export forgets it.
        for command in ["info", "optimize", "export -o all.jsonl", "build all.jsonl --force"] {
            sandbox.run(command);
            for count in [1, 12] {
                assert_eq!(nearest(&sandbox, rows(count, 9, class_first), ""), themselves(count));
                assert_eq!(nearest(&sandbox, rows(count, 9, bare), ""), themselves(count));
            }
        }
        let class_last = |row| [String::new(), format!(",{row}")];
        assert_eq!(nearest(&sandbox, rows(2, 9, class_last), "--label-column 10"), themselves(2));
        sandbox.write("new.csv", rows(2, 9, class_first));
        sandbox.run("insert new.csv");
        assert_eq!(sandbox.json("get new.csv:2")["label"], "1");
    }
}

#[test]
fn series_of_another_length_show_their_labels_or_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", rows(12, 9, class_first));
    sandbox.run("build t.csv --measure dtw --label-column 1");
    assert_eq!(nearest(&sandbox, rows(3, 14, class_first), ""), nearest(&sandbox, rows(3, 14, bare), ""));
    for unclear in ["1,2,3,4\n".into(), rows(1, 8, class_first)] {
        sandbox.write("q.csv", unclear);
        sandbox.fails("query q.csv", &["q.csv", "9 values and labels", "--label-column"]);
        sandbox.run("query q.csv --label-column none");
    }
}

#[test]
fn columns_are_matched_by_name() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "Key,height,weight,kind\na,180,60,1\nb,60,180,2\n");
    sandbox.run("build t.csv --id-column key --label-column kind");
    for query in [
        "weight,height\n60,180\n",
        "kind,WEIGHT,age,key,Height\n2,60,33,7,180\n",
        "# weight height\n60 180\n",
        "V1,V2\n180,60\n",
        "180,60\n",
        "q,180,60\n",
        "7,180,60,2\n",
    ] {
        assert_eq!(nearest(&sandbox, query, ""), [("a".into(), 0.0)], "{query}");
    }
    assert_eq!(nearest(&sandbox, "h,w\n180,60\n", "--by-position"), [("a".into(), 0.0)]);
    sandbox.fails("query q.csv", &["q.csv", "no column \"height\"", "--by-position"]);
    for misfit in ["1,2,3,4,5\n", "0.5,180,60.5\n"] {
        sandbox.write("q.csv", misfit);
        sandbox.fails("query q.csv", &["not plainly", "2 values"]);
    }

    sandbox.write("u.csv", "Key,kind,weight,height\nc,1,1,2\n");
    sandbox.run("build t.csv u.csv --force --id-column key --label-column kind");
    assert_eq!(sandbox.json("get c")["vector"], json!([2.0, 1.0]));
}

#[test]
fn a_header_of_numbers_is_asked_about_once() {
    let sandbox = Sandbox::new();
    let years = "2001,2002,2003,2004\n";
    sandbox.write("t.csv", format!("{years}{}", rows(3, 4, bare)));
    sandbox.fails("build t.csv", &["2001", "--header", "--no-header"]);
    sandbox.run("build t.csv --header");
    assert_eq!(nearest(&sandbox, format!("{years}{}", rows(2, 4, bare)), ""), themselves(2));
    assert_eq!(nearest(&sandbox, rows(2, 4, bare), ""), themselves(2));
}

#[test]
fn a_column_of_classes_is_not_taken_for_values() {
    let sorted = |row| [format!("{},", row / 150), String::new()];
    let last = |row| [String::new(), format!(",{}", row % 2)];
    let named = format!("a,b,c,Target\n{}", rows(8, 3, last));
    for (content, column) in
        [(rows(12, 9, class_first), 1), (rows(300, 9, sorted), 1), (rows(8, 3, last), 4), (named, 4)]
    {
        for (name, measure) in [("t.csv", None), ("t.txt", None), ("t.txt", Some("dtw"))] {
            let refusal = read(name, &content, measure, |options| options.skip_bad = true).unwrap_err();
            assert_mentions(&refusal, &[name, &format!("column {column} "), "`label_column`"]);
        }
        assert!(read("t.csv", &content, None, |options| options.label_column = Some("none".into())).is_ok());
    }
    let values = (0..8).flat_map(|row| [(row % 2) as f64, value(row, 0), value(row, 1)]);
    assert_mentions(&plainly("t.npy", npy("<f8", &[8, 3], values)).unwrap_err(), &["column 1 ", "`label_column`"]);
    for plain in [format!("sex,a,b,c\n{}", rows(8, 3, class_first)), rows(8, 9, |_| ["0,".into(), String::new()])] {
        assert!(plainly("t.csv", plain).is_ok());
    }
    let entries = read("t.txt", "  3.0000000e+00  1.5e+00  0\n -1.0000000e+00  2.5e+00  0\n", Some("dtw"), |options| {
        options.label_column = Some("1".into());
    });
    assert_eq!(
        entries,
        Ok(json!([["t.txt:1", "3", {"series": [1.5, 0.0]}], ["t.txt:2", "-1", {"series": [2.5, 0.0]}]]))
    );
}

#[test]
fn no_row_vanishes_and_no_id_becomes_a_value() {
    let expected = json!([["1000", null, {"vector": [0.5, 1.0]}], ["2000", null, {"vector": [2.0, 3.0]}]]);
    for content in [
        "# id,x,y\n1000,0.5,1\n2000,2,3\n",
        "# run 7\n# id x y\n1.000e+03 0.5 1\n2.000e+03 2 3\n",
        "# id x y\n1000,0.5,1\n2000,2,3\n",
    ] {
        assert_eq!(plainly("t.csv", content), Ok(expected.clone()), "{content}");
    }
    let two = json!([["t.csv:1", null, {"vector": [1.5, 2.5, 3.0]}], ["t.csv:2", null, {"vector": [4.5, 5.0, 6.0]}]]);
    for content in [
        "# sample rate 100\n1.5,2.5,3\n4.5,5,6\n",
        "# class A samples\n1.5,2.5,3\n4.5,5,6\n",
        "Unnamed: 0,a,b,c,note\n0,1.5,2.5,3,\n1,4.5,5,6,\n",
    ] {
        assert_eq!(plainly("t.csv", content), Ok(two.clone()), "{content}");
    }
    for unclear in [
        format!("0,1,2\n{}", rows(2, 3, bare)),
        format!("5,10,20\n{}", rows(4, 3, bare)),
        "sample,0.1,0.2\ncontrol,0.3,0.4\n".into(),
    ] {
        assert_mentions(&plainly("t.csv", unclear).unwrap_err(), &["could name the columns", "`header`"]);
    }
    for (content, id) in [("id,title,year\n1,Alien,1979\n", "1"), ("name\nAlien\n", "t.csv:1")] {
        assert_eq!(read("t.csv", content, Some("edit"), |_| {}), Ok(json!([[id, null, {"text": "Alien"}]])));
    }
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "Walks of May\na,walk,0.5\nb,run,1,2,3,4,5\nc,run,1,2,3,4,6\nd,walk,2,2,3,4,5\n");
    let said = sandbox.run("build t.csv --measure dtw --id-column 1 --label-column 2").1;
    assert_mentions(&said, &["line 1 as a title", "read 4 series of 1 to 5 steps"]);
}

#[test]
fn time_down_the_rows_is_asked_about_and_read_wide_long_or_from_recordings() {
    let table =
        |header: &str, line: &dyn Fn(usize) -> String| header.to_owned() + &(0..12).map(line).collect::<String>();
    let wide = |step| format!("{},{}\n", value(0, step), value(1, step));
    let long = |series, step| format!("{},{step},{}\n", ["up", "down"][series], value(series, step));
    let series = |number| json!((0..12).map(|step| value(number, step)).collect::<Vec<_>>());
    for content in [
        table("up,down\n", &wide),
        table("when,up,down\n", &|step| format!("2024-03-{:02},{}", step + 1, wide(step))),
        table("Date,up,down\n", &|step| format!("2024-03-{:02},{}", 12 - step, wide(11 - step))),
        table(",time (s),up,down\n", &|step| format!("{step},{},{}", step as f64 / 10.0, wide(step))),
        table("Date,up,down\n", &|step| format!("1/{}/2024,{}", 14 - step, wide(11 - step))),
        table("time,category,value\n", &|step| {
            format!("{step},up,{}\n{step},down,{}\n", value(0, step), value(1, step))
        }),
        table("sensor,time,value\n", &|step| long(0, step) + &long(1, step)),
        table("id,t,value\n", &|step| long(0, step)) + &table("", &|step| long(1, step)),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("t.csv", &content);
        sandbox.fails("build t.csv --measure dtw --skip-bad", &["t.csv", "--series-in columns"]);
        assert_mentions(&sandbox.run("build t.csv --series-in columns").1, &["read 2 series of 12 steps"]);
        let found: Vec<_> = sandbox.json_lines("get up down").iter().map(|entry| entry["series"].clone()).collect();
        assert_eq!(found, [series(0), series(1)], "{content}");
        assert_eq!(nearest(&sandbox, &content, ""), [("up".into(), 0.0), ("down".into(), 0.0)]);
        assert_eq!(nearest(&sandbox, rows(1, 12, bare), ""), [("up".into(), 0.0)]);
    }

    let sandbox = Sandbox::new();
    for (name, number) in [("walks/a", 0), ("runs/b", 1)] {
        sandbox
            .write(format!("one/{name}.csv"), table("time,x\n", &|step| format!("{step},{}\n", value(number, step))));
    }
    sandbox.run("build one --series-in columns");
    let entry = sandbox.json("get one/runs/b.csv");
    assert_eq!([&entry["label"], &entry["series"]], [&json!("runs"), &series(1)]);
    sandbox.write("two/a.csv", "t,x,y\n0,1,2\n1,3,4\n");
    sandbox.write("two/b.csv", "y,t,x\n2,0,1\n4,1,3\n");
    assert_mentions(&sandbox.run("build two --series-in files --force").1, &["2 series of 2 steps and 2 channels"]);
    assert_eq!(sandbox.json("get two/b.csv")["series"], json!([[1.0, 2.0], [3.0, 4.0]]));

    for (content, remedy) in [
        (table("", &|step| format!("{step},{}", wide(step))), "--time-column"),
        (table("time,up,down\n", &|step| format!("{step},{}", wide(step))) + "Total,9,9\n", "line 14"),
        (
            table("id,time,variable,value\n", &|step| format!("a,{},{},1.5\n", step / 2, ["pulse", "heat"][step % 2])),
            "line 3",
        ),
        (table("time,unit,x\n", &|step| format!("{},{},{step}\n", step / 2, step % 2)), "--id-column"),
        (table("time,phase,x\n", &|step| format!("{step},{},0.5\n", ["early", "late"][step / 6])), "--id-column"),
    ] {
        sandbox.write("t.csv", content);
        sandbox.fails("build t.csv --series-in columns --force", &["t.csv", remedy]);
    }
}

#[test]
fn the_axes_of_arrays_are_asked_about_and_then_told_by_the_count_of_channels() {
    let sandbox = Sandbox::new();
    let cell =
        |case: usize, channel, step| if case == 2 && step == 4 { f64::NAN } else { value(2 * case + channel, step) };
    let first = npy("<f8", &[3, 2, 5], (0..30).map(|at| cell(at / 10, at / 5 % 2, at % 5)));
    sandbox.write("first.npy", &first);
    sandbox.write("last.npy", npy("<f8", &[3, 5, 2], (0..30).map(|at| cell(at / 10, at % 2, at / 2 % 5))));
    sandbox.write("all.npz", npz(&[("X", &first), ("y", &npy("<U3", &[3], ["cat", "dog", "ox"].map(String::from)))]));
    sandbox.write("one.npy", npy("<f8", &[5, 2], (0..10).map(|at| cell(0, at % 2, at / 2))));
    sandbox.fails("build first.npy --measure dtw", &["first.npy", "[2, 5]", "--channels-first"]);
    assert_mentions(&sandbox.run("build first.npy --channels-last --skip-bad").1, &["2 steps and 5 channels"]);
    sandbox.fails("build all.npz --force", &["\"X\", \"y\"", "--array"]);
    let said = sandbox.run("build all.npz --force --array X --label-column y --channels-first").1;
    assert_mentions(&said, &["3 series of 4 to 5 steps and 2 channels"]);
    let entry = sandbox.json("get all.npz:3");
    assert_eq!([&entry["label"], &entry["series"][1]], [&json!("ox"), &json!([value(4, 1), value(5, 1)])]);
    for answer in sandbox.json_lines("query first.npy last.npy all.npz one.npy -k 1 --exact") {
        assert_eq!(answer["neighbors"][0]["distance"], 0.0);
    }
}

#[test]
fn contours_come_as_opencv_gives_them() {
    let (corners, sandbox) = ([0, 0, 4, 0, 4, 1, 1, 3], Sandbox::new());
    sandbox.write("plain.json", r#"{"contour": [[0, 0], [4, 0], [4, 1], [1, 3]]}"#);
    sandbox.write("nested.json", r#"{"contour": [[[0, 0]], [[4, 0]], [[4, 1]], [[1, 3]]]}"#);
    for (number, shape) in [&[4, 2][..], &[4, 1, 2], &[1, 4, 2], &[1, 4, 1, 2]].iter().enumerate() {
        sandbox.write(format!("{number}.npy"), npy("<i4", shape, corners));
    }
    sandbox.run("build plain.json");
    let answers = sandbox.json_lines("query nested.json 0.npy 1.npy 2.npy 3.npy");
    assert_eq!(answers.iter().map(|answer| &answer["neighbors"][0]["distance"]).collect::<Vec<_>>(), [0.0; 5]);
}

#[test]
fn a_replaced_object_keeps_its_label_and_meta_unless_it_brings_its_own() {
    let sandbox = Sandbox::with_points(4);
    sandbox.write("new.csv", "id,x,y\np1,1,0\np2,9,9\n");
    sandbox.write("own.json", r#"{"id": "p3", "label": "new", "meta": 5, "vector": [7, 7]}"#);
    sandbox.run("insert --replace new.csv own.json");
    let names = |entry: &Value| json!([entry["label"], entry["meta"]]);
    let found: Value = sandbox.json_lines("get p1 p2 p3").iter().map(names).collect();
    assert_eq!(found, json!([["c1", {"n": 1}], ["c2", {"n": 2}], ["new", 5]]));
}

#[test]
fn only_labels_that_differ_in_spelling_alone_are_called_alike() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "1,2\n3,4\n");
    for (labels, are_alike) in [("a.24.21.1\na.242.1.1\n", false), ("Sea lion 1\nsea_lion1\n", true)] {
        sandbox.write("labels.txt", labels);
        assert_eq!(sandbox.run("build t.csv --force --labels labels.txt").1.contains("two classes"), are_alike);
    }
}

#[test]
fn a_quoted_cell_of_many_lines_does_not_hide_the_separator() {
    let sandbox = Sandbox::new();
    let table = "id,text\nfirst,\"one\ntwo\nthree\nfour\nfive\nsix";
    sandbox.write("open.csv", table);
    sandbox.fails("build open.csv", &["open.csv, line 2", "never closed"]);
    sandbox.write("closed.csv", format!("{table}\"\nsecond,word\n"));
    sandbox.run("build closed.csv --measure edit");
    assert_eq!(sandbox.run("list").0, "first\nsecond\n");
}
