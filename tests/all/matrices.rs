//! Matrices as other programs write them, and indexes that are built from one.

use serde_json::json;
use vindex::Matrix;

use crate::common::*;
use crate::inputs::{npy, npz, resaved};

const CELLS: [f32; 16] = [0.0, 1.5, 2.0, 3.0, 1.5, 0.0, 4.0, 5.0, 2.0, 4.0, 0.0, 6.25, 3.0, 5.0, 6.25, 0.0];

fn read(content: impl AsRef<[u8]>) -> Result<(String, Vec<f32>), String> {
    let sandbox = Sandbox::new();
    let matrix = Matrix::read(sandbox.write("m", content)).map_err(|error| error.to_string())?;
    Ok((
        (0..matrix.len()).map(|row| matrix.name(row)).collect::<Vec<_>>().join("|"),
        matrix.view().iter().copied().collect(),
    ))
}

/// The matrix with the mean of both directions, and what was said of its file.
fn symmetrized_with_notices(text: &str) -> (Matrix, Vec<String>) {
    let (sandbox, notices) = (Sandbox::new(), Notices(Counted::new(false, squared), Default::default()));
    let file = vindex::commands::MatrixFile { path: sandbox.write("m", text), symmetrize: true, ..Default::default() };
    (file.read(&notices).unwrap(), notices.1.into_inner().unwrap().into_iter().map(|notice| notice.1).collect())
}

fn symmetrized(text: &str) -> Matrix {
    symmetrized_with_notices(text).0
}

#[test]
fn every_text_format_however_it_is_saved() {
    let named = ",a,b,c,d\na,0,1.5,2,3\nb,1.5,0,4,5\nc,2,4,0,6.25\nd,3,5,6.25,0\n";
    let bare = "0 1.5 2 3\n1.5 0 4 5\n2 4 0 6.25\n3 5 6.25 0\n";
    let list = "a\tb\t1.5\na\tc\t2\na\td\t3\nb\tc\t4\nd\tb\t5\nc\td\t6.25\n";
    let numbered = |text: &str| {
        ["a", "b", "c", "d"]
            .iter()
            .zip(1..)
            .fold(text.to_owned(), |text, (name, number)| text.replace(name, &number.to_string()))
    };
    let formats = [
        (named.into(), "a|b|c|d"),
        (named.replace(',', "\t"), "a|b|c|d"),
        (format!("#query{}", named.replace(',', "\t")), "a|b|c|d"),
        (named.replace(',', ";").replace('.', ","), "a|b|c|d"),
        (format!("Distances in km\n\n{named}"), "a|b|c|d"),
        (named.replace("b,1.5,0,4,5\n", "") + "b,1.5,0,4,5\n", "a|b|c|d"),
        (named[1..].replace(',', " ").replace('a', "\"New York\""), "New York|b|c|d"),
        (named.replacen("a", "New.York", 1).replace("\na", "\nNew York"), "New York|b|c|d"),
        (named.split_once('\n').unwrap().1.into(), "a|b|c|d"),
        (numbered(named), "1|2|3|4"),
        (numbered(&named[1..].replace(',', " ")), "1|2|3|4"),
        (bare.into(), "0|1|2|3"),
        (format!("Title\n,{}", named.trim_end().replace('\n', "\n,")), "a|b|c|d"),
        (format!("# made by a script\n{bare}"), "0|1|2|3"),
        (format!("a b c d\n{bare}"), "a|b|c|d"),
        (format!("0 1 2 3\n{bare}"), "0|1|2|3"),
        (list.into(), "a|b|c|d"),
        (format!("from,to,distance\n{}", list.replace('\t', ",")), "a|b|c|d"),
        (numbered(list), "1|2|3|4"),
        (list.replace('\n', "\t0.01\t5/1000\n"), "a|b|c|d"),
        (numbered(list).replace('\n', "\t0\t5/1000\n"), "1|2|3|4"),
        (
            format!(
                "from\tto\tsites\tDistance\n{}",
                list.lines().map(|line| format!("{}9{}\n", &line[..4], &line[3..])).collect::<String>()
            ),
            "a|b|c|d",
        ),
        (
            (1..)
                .zip(numbered(list).lines())
                .fold("\tVar1\tVar2\tvalue\n".into(), |all, (row, line)| format!("{all}{row}\t{line}\n")),
            "1|2|3|4",
        ),
        ("     1   2    3\n2 1.5\n3   2   4\n4   3   5 6.25\n".into(), "1|2|3|4"),
        (",70,20,90,40\n70,,1.5,2,3\n20,,,4,5\n90,,,,6.25\n40,,,,\n".into(), "70|20|90|40"),
        (format!(",,0\n{}", list.replace('\t', ",")), "a|b|c|d"),
        (format!("level_0\tlevel_1\t0\n{list}"), "a|b|c|d"),
        (named[1..].replace(',', " ").replace('a', r#""5\" of \"x\"""#), r#"5" of "x"|b|c|d"#),
        (named.replace('a', r#""C:\a\""#).replace('b', r#""C:\b\""#), r"C:\a\|C:\b\|c|d"),
        ("\t4\na;size=3;\nb;2,1\t1.5\nc\t2\t4\nd\t3\t5\t6.25\n".into(), "a;size=3;|b;2,1|c|d"),
        (
            " 4\nH. s 0     0 1.5 2\n 3\nH. s 1     1.5 0 4\n 5\nH. s 2     2 4 0\n 6.25\nH. s 3     3 5 6.25\n 0\n"
                .into(),
            "H. s 0|H. s 1|H. s 2|H. s 3",
        ),
        ("\t4\na\nb\t1.5\nc\t2\t4\nd\t3\t5\t6.25\n".into(), "a|b|c|d"),
        (
            "  4\nH. Sapiens 0 1.5\n 2 3\nSample 2   1.5 0\n 4 5\nlongnamexx2.0 4\n 0 6.25\nd          3 5\n 6.25 0\n"
                .into(),
            "H. Sapiens|Sample 2|longnamexx|d",
        ),
        (
            "4\nSample 1  \nSample 2   1.5\nSample 3   2 4\nSample 4   3 5 6.25\n".into(),
            "Sample 1|Sample 2|Sample 3|Sample 4",
        ),
    ];
    for (text, names) in formats {
        for bytes in resaved(&text) {
            assert_eq!(read(&bytes), Ok((names.into(), CELLS.into())), "{text}");
        }
    }
}

#[test]
fn one_triangle_is_mirrored_whatever_stands_for_the_other() {
    for (is_lower, has_diagonal, names) in
        (0..12).map(|bits| (bits & 1 > 0, bits & 2 > 0, ["abcd", "0123", ""][bits >> 2]))
    {
        for filler in ["", "NA", "0", "nan"] {
            let cell = |row: usize, column: usize| match row != column && (column < row) == is_lower
                || row == column && has_diagonal
            {
                true => CELLS[4 * row + column].to_string(),
                false => filler.into(),
            };
            let name = |at: usize| names.get(at..=at).map(str::to_owned);
            let line = |row| {
                name(row).into_iter().chain((0..4).map(|column| cell(row, column))).collect::<Vec<_>>().join(",") + "\n"
            };
            let header: String = (0..4).filter_map(name).map(|name| format!(",{name}")).collect();
            let text = format!("{header}\n{}", (0..4).map(line).collect::<String>());
            let expected = Ok((if names == "abcd" { "a|b|c|d" } else { "0|1|2|3" }.into(), CELLS.into()));
            for text in [format!("Distances by road\n{text}"), text.replace(',', "\t"), text] {
                assert_eq!(read(&text), expected, "{text}");
            }
        }
    }
    assert_eq!(read("   a   b    c\nb 1.5\nc   2   4\nd   3   5 6.25\n"), Ok(("a|b|c|d".into(), CELLS.into())));
    let (halved, notices) = symmetrized_with_notices("0 0 0\n1 0 0\n2 3 0\n");
    assert_eq!(halved.view().row(0).to_vec(), [0.0, 1.0, 2.0]);
    assert_mentions(&notices[0], &["lower triangle"]);
}

#[test]
fn every_kind_of_npy() {
    let half = CELLS.map(npyz::half::f16::from_f32);
    for bytes in [
        npy("<f4", &[4, 4], CELLS),
        npy(">f4", &[4, 4], CELLS),
        npy(">f8", &[4, 4], CELLS.map(f64::from)),
        npy("<f2", &[4, 4], half),
        npz(&[("d", &npy("<f4", &[4, 4], CELLS))]),
        npy("<f8", &[4, 4], (0..16).map(|at| if at / 4 < at % 4 { CELLS[at].into() } else { f64::NAN })),
        npy("<f8", &[6], [1.5, 2.0, 3.0, 4.0, 5.0, 6.25]),
    ] {
        assert_eq!(read(bytes).unwrap().1, CELLS);
    }
    assert_eq!(read(npy(">i2", &[1], [300i16])).unwrap().1, [0.0, 300.0, 300.0, 0.0]);
    assert_mentions(&read(npy("<i8", &[1], [-3i64])).unwrap_err(), &["row 1, column 2", "-3 is negative"]);
    assert_mentions(&read(npy("|u1", &[4], [1u8; 4])).unwrap_err(), &["condensed"]);
    assert_mentions(&read(npy("|u1", &[2, 3], [1u8; 6])).unwrap_err(), &["[2, 3]"]);
}

#[test]
fn a_faulty_matrix_is_refused_with_the_place_and_the_cause() {
    for (text, parts) in [
        ("0,1,2\n1,0\n2,3,0\n", &["line 2", "row 2", "2 values"][..]),
        (",a,b,c\na,0,1,2\nb,1,0,\nc,2,3,0\n", &["row 2 (b), column 3 (c)"]),
        ("0,1,2\n1,0,NA\n2,3,0\n", &["row 2, column 3", "\"NA\""]),
        ("0,1,2\n1,0,nan\n2,nan,0\n", &["row 2, column 3", "NaN"]),
        ("1,0.5\n0.5,1\n", &["row 1, column 1", "`similarity`"]),
        ("0,1,2\n1.1,0,3\n2,9,0\n", &["row 2, column 3", "3 one way and 9", "`symmetrize`"]),
        ("0,-1,5,1e9\n-1,0,2,7\n5,2,0,3\n1e9,7,3,0\n", &["row 1, column 2", "-1 is negative"]),
        ("0,1e9,5,1e9\n1e9,0,1e9,1e9\n900,1e9,0,1e9\n1e9,1e9,1e9,0\n", &["5 one way and 900"]),
        ("0,1,1e9\n1,50,2\n1e9,2,0\n", &["row 2, column 2", "diagonal"]),
        ("0\n1 0\n1 1 0\n1 NA 1 0\n1 1 1 1 0\n1 1 1 1 1 0\n", &["line 4", "3 values where the triangle has 4"]),
        ("1.0\n0.9 1.0\n0.2 0.3 1.0\n", &["diagonal", "`similarity`"]),
        ("11,25,37\n,2.5,3.5\n,,5.5\n", &["diagonal"]),
        ("x,y,sites,gaps\na,b,1,2\n", &["several values", "value_column"]),
        (",a,b,c\na,0\nc,1,0\nb,2,3,0\n", &["triangle", "that order"]),
        ("0,1,2,3\n1,0,3,4\n", &["2 rows and 4 columns"]),
        (",a,b\na,0,1\nx,1,0\n", &["line 3", "\"x\""]),
        ("a,a\n0,1\n1,0\n", &["\"a\"", "more than one"]),
        ("a b 1\na c 2\nd a 3\n", &["\"b\" and \"c\" is missing"]),
        ("2\nfirst      0 -1\nsecond     -1 0\n", &["(first)", "(second)", "undefined"]),
        ("3\nfirst      0 1 2\nsecond     1 0 3\n", &["ends after 2"]),
        ("\"a\" \"b\nc\"", &["rows"]),
        (";|", &["0 rows"]),
        ("", &["no matrix"]),
    ] {
        assert_mentions(&read(text).unwrap_err(), parts);
    }
    assert_eq!(read("1e-9,1\n1.0000001,-1e-12\n").unwrap().1, [0.0, 1.0, 1.0, 0.0]);
    assert!(read("-0,1\n1,0\n").unwrap().1.iter().all(|cell| cell.is_sign_positive()));
    assert_eq!(symmetrized("0 1\n3 0\n").view().row(0).to_vec(), [0.0, 2.0]);
}

#[test]
fn a_written_matrix_reads_back_and_saves_a_build_its_calls() {
    let sandbox = Sandbox::with_points(60);
    for file in ["m.npy", "m.csv", "m.tsv"] {
        assert_eq!(sandbox.json(&format!("matrix points.jsonl -o {file}"))["calls"], 1770);
        assert_eq!(Matrix::read(sandbox.path(file)).unwrap().view().row(3).to_vec()[7], 52f32.sqrt());
        assert_eq!(sandbox.json(&format!("-i given build points.jsonl --force --matrix {file}"))["calls"], 8);
        assert_eq!(sandbox.json_lines("-i given graph -k 3"), sandbox.json_lines("graph -k 3"));
    }
    assert_eq!(sandbox.json("select m.csv")["results"][0]["vantages"], sandbox.json("info")["vantages"]);
    sandbox.fails("-i other build points.jsonl --matrix m.npy --measure l1", &["does not match"]);

    sandbox.write("formula.jsonl", "{\"id\": \"=1+1\", \"text\": \"a\"}\n{\"id\": \"b\", \"text\": \"b\"}\n");
    sandbox.run("matrix formula.jsonl -o formula.csv");
    assert_eq!(sandbox.read("formula.csv"), ",'=1+1,b\n'=1+1,0,1\nb,1,0\n");
    assert_eq!(Matrix::read(sandbox.path("formula.csv")).unwrap().name(0), "=1+1");
}

#[test]
fn in_an_index_of_a_matrix_alone_objects_bring_their_distances() {
    let sandbox = Sandbox::new();
    let rows: Vec<_> =
        (0..40).map(|a: i32| (0..40).map(|b| (a - b).abs().to_string()).collect::<Vec<_>>().join(" ")).collect();
    sandbox.write("line.txt", rows.join("\n"));
    assert_eq!(sandbox.json("build --matrix line.txt --strategy manual:0+39"), json!({ "objects": 40, "calls": 0 }));
    let answer = sandbox.json("query --id 7 -k 2");
    assert_eq!((neighbor_ids(&answer), &answer["exact"]), (vec!["6", "8"], &json!(true)));

    let record = |known: &[i32]| json!({ "id": "new", "distances": known.iter().map(|row| (row.to_string(), json!((f64::from(*row) - 20.25).abs()))).collect::<serde_json::Map<_, _>>() });
    sandbox.write("all.json", record(&(0..40).collect::<Vec<_>>()).to_string());
    sandbox.write("few.json", record(&[0, 39]).to_string());
    sandbox.write("one.json", record(&[0]).to_string());
    let neighbors = |first, second| json!([{ "id": "20", "distance": first, "label": null }, { "id": "21", "distance": second, "label": null }]);
    assert_eq!(
        sandbox.json("query all.json -k 2"),
        json!({ "query": "new", "exact": true, "calls": 0, "neighbors": neighbors(Some(0.25), Some(0.75)) })
    );
    assert_eq!(
        sandbox.json("query few.json -k 2"),
        json!({ "query": "new", "exact": false, "calls": 0, "neighbors": neighbors(None, None) })
    );
    sandbox.fails("query one.json", &["vantage object \"39\""]);
    sandbox.fails("insert one.json", &["\"39\""]);

    sandbox.run("insert few.json");
    let answer = sandbox.json("query --id 20 -k 1");
    assert_eq!((neighbor_ids(&answer), &answer["exact"]), (vec!["new"], &json!(false)));
    assert_eq!(neighbor_ids(&sandbox.json("query --id 20 -k 3")), ["new", "19", "21"]);
    sandbox.fails("query --id 20 --radius 1", &["\"new\"", "was not given"]);
    sandbox.run("insert all.json --replace");
    sandbox.run("export -o export.jsonl");
    sandbox.run("-i again build export.jsonl");
    assert_eq!(sandbox.json("-i again query --id 20 -k 2"), sandbox.json("query --id 20 -k 2"));
    assert_eq!(sandbox.json("query --id 20 -k 1")["neighbors"][0]["distance"], 0.25);

    assert_mentions(&sandbox.run("remove 0 39").1, &["optimize"]);
    sandbox.fails("query few.json", &["no vantage object", "optimize"]);
    sandbox.fails("insert few.json --replace", &["no vantage object", "optimize"]);
    sandbox.run("optimize");
    assert_eq!(sandbox.json("info")["vantages"].as_array().unwrap().len(), 2);
}

#[test]
fn objects_that_bring_few_distances_take_little_room() {
    let sandbox = Sandbox::new();
    sandbox.write("ends.txt", "0 9000\n9000 0\n");
    sandbox.run("build --matrix ends.txt");
    let record = |n: u32| format!("{}\n", json!({ "id": format!("n{n}"), "distances": { "0": n, "1": 9000 - n } }));
    sandbox.write("rows.jsonl", (1..=4000).map(record).collect::<String>());
    sandbox.run("insert rows.jsonl");
    // Full rows alone would take 32 MB.
    assert!(sandbox.json("info")["bytes"].as_u64().unwrap() < 8_000_000);
    assert_eq!(neighbor_ids(&sandbox.json("query --id n70 -k 2")), ["n69", "n71"]);
    let answer = sandbox.json("query --id 0 -k 2");
    assert_eq!((neighbor_ids(&answer), &answer["exact"]), (vec!["n1", "n2"], &json!(true)));
}

#[test]
fn a_matrix_of_short_or_long_texts_has_each_pairs_own_distance() {
    let (sandbox, rng, edit) =
        (Sandbox::new(), &mut fastrand::Rng::with_seed(1), "edit".parse::<vindex::AnyMeasure>().unwrap());
    for (count, longest) in [(0, 1), (1, 9), (531, 12), (20, 900)] {
        let text = |number: usize| {
            let letters = if number == 7 { '一'..='龠' } else { 'a'..='e' };
            let length = if number == 7 { 400 } else { rng.usize(..longest) };
            let text: String = (0..length).map(|_| rng.char(letters.clone())).collect();
            (number.to_string(), (text + ["", "é", "e\u{301}"][number % 3]).as_str().into())
        };
        let objects: Vec<(String, vindex::Object)> = (0..count).map(text).collect();
        let (calls, _) = vindex::Matrix::compute(&edit, &objects, Some(&sandbox.path("all.npy")), &()).unwrap();
        assert_eq!(calls as usize, count * count.saturating_sub(1) / 2);
        for (row, (_, a)) in objects.iter().enumerate().step_by(1 + count / 40) {
            let expected = objects.iter().map(|(_, b)| vindex::Measure::distance(&edit, a, b).unwrap() as f32);
            assert_eq!(
                vindex::Matrix::read(sandbox.path("all.npy")).unwrap().view().row(row).to_vec(),
                expected.collect::<Vec<_>>()
            );
        }
    }
}
