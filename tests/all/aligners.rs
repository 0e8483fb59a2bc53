//! Matrices with holes, and lists and triangles as aligners print them.

use crate::common::*;

/// Two families of three. Within one, the identity falls with the gap between the numbers.
fn identity(a: usize, b: usize) -> Option<usize> {
    (a / 3 == b / 3).then(|| 100 - 5 * a.abs_diff(b))
}

fn lines(line: impl Fn(usize, usize, usize) -> String) -> String {
    (0..36).filter_map(|cell| Some(line(cell / 6, cell % 6, identity(cell / 6, cell % 6)?) + "\n")).collect()
}

#[track_caller]
fn finds_the_family(sandbox: &Sandbox, options: &str) {
    sandbox.run(&format!("build --force --matrix {options}"));
    let answer = sandbox.json("query --id p3");
    assert_eq!((neighbor_ids(&answer), answer["exact"].as_bool()), (vec!["p4", "p5"], Some(true)), "{options}");
}

#[test]
fn a_list_of_hits_is_asked_about_and_then_gives_each_pair_its_best_line() {
    let sandbox = Sandbox::new();
    // A short stretch is identical, and scores little.
    let short = "p3\tp5\t100.0\t8\t0\t0\t1\t8\t1\t8\t4.2\t16\n";
    let hits = lines(|a, b, same| format!("p{a}\tp{b}\t{same}.0\t300\t3\t0\t1\t300\t1\t300\t1e-30\t{}", 6 * same + a));
    sandbox.write("hits.m8", format!("{hits}# Query: p3\n{short}"));
    sandbox.fails("build --matrix hits.m8 --similarity", &["several values", "--value-column", "12"]);
    sandbox.fails("build --matrix hits.m8 --similarity --value-column 13", &["columns 3 to 12"]);
    sandbox.fails("build --matrix hits.m8 --similarity --value-column 12", &["is missing", "--missing no-match"]);
    sandbox.fails("build --matrix hits.m8 --value-column 12 --missing no-match", &["line 1", "--similarity"]);
    let options = "hits.m8 --similarity --value-column 12 --missing no-match";
    sandbox.fails(&format!("build --matrix {options}"), &["not symmetric", "--symmetrize"]);
    finds_the_family(&sandbox, &format!("{options} --symmetrize"));
    assert_eq!(sandbox.json("query --id p3")["neighbors"][1]["similarity"], 544.0);
    sandbox.run(&format!("select {options} --symmetrize -p 2"));

    sandbox.write("new.json", r#"{"id": "new", "similarities": {"p4": 700, "p0": "-inf"}}"#);
    assert_eq!(neighbor_ids(&sandbox.json("query new.json")), ["p4"]);
    sandbox.run("insert new.json");
    sandbox.run("export -o all.jsonl");
    sandbox.run("-i copy build all.jsonl");
    for index in [".vindex", "copy"] {
        assert_eq!(neighbor_ids(&sandbox.json(&format!("-i {index} query --id p4 -k 1"))), ["new"]);
        assert_eq!(sandbox.json(&format!("-i {index} query --id p0"))["exact"], true);
    }
}

#[test]
fn identities_are_not_taken_for_distances_and_holes_are_no_match_only_when_asked() {
    let sandbox = Sandbox::new();
    let rows = |columns: fn(usize) -> usize, cell: &dyn Fn(Option<usize>) -> String| -> String {
        let row = |a: usize| (0..columns(a)).fold(format!("p{a}"), |row, b| row + "\t" + &cell(identity(a, b))) + "\n";
        (0..6).map(row).collect()
    };
    let or = |hole: &'static str| move |same: Option<usize>| same.map_or(hole.into(), |same| format!("{same}.00"));
    sandbox.write("holes.matrix", format!("6\n{}", rows(|a| a, &or("NA"))));
    sandbox.write("zeros.matrix", format!("6\n{}", rows(|a| a, &or("0.00"))));
    sandbox.write("holes.tsv", rows(|_| 6, &or("NA")));
    sandbox.write(
        "list.tsv",
        "Ref_file\tQuery_file\tANI\tAlign_fraction_ref\n".to_owned()
            + &lines(|a, b, same| if a < b { format!("p{a}\tp{b}\t{same}\t40") } else { String::new() }),
    );
    sandbox.fails("build --matrix zeros.matrix", &["percent identities", "--similarity"]);
    for file in ["holes.matrix", "holes.tsv", "list.tsv"] {
        sandbox.fails(&format!("build --force --matrix {file} --similarity"), &["--missing no-match"]);
        sandbox.fails(&format!("build --force --matrix {file} --missing no-match"), &["--similarity"]);
        finds_the_family(&sandbox, &format!("{file} --similarity --missing no-match"));
    }
    sandbox.write("far.tsv", rows(|_| 6, &|same| same.map_or("inf".into(), |same| (100 - same).to_string())));
    finds_the_family(&sandbox, "far.tsv");
}

#[test]
fn a_sparse_list_may_have_more_objects_than_a_matrix() {
    let sandbox = Sandbox::new();
    sandbox.write("pairs.tsv", (0..101_000).map(|n| format!("a{n}\tb{n}\t0.5\n")).collect::<String>());
    assert_eq!(sandbox.json("build --matrix pairs.tsv --missing no-match -p 1")["objects"], 202_000);
    assert_eq!(neighbor_ids(&sandbox.json("query --id a77777")), ["b77777"]);
}

#[test]
fn a_column_is_not_read_against_its_meaning_and_remarks_do_not_hide_a_list() {
    let sandbox = Sandbox::new();
    let remarks = "# BLASTP 2.12\n# Query: p\n# Database: x\n# Fields: query, subject, % identity\n# 1 hits found\n";
    let hit =
        |a, b, same: usize| format!("p{a}\tp{b}\t{}\t300\t3\t0\t1\t300\t1\t300\t1e-{}\t{same}00", same - 50, same - 70);
    sandbox.write(
        "hits.m8",
        lines(|a, b, same| remarks.to_owned() + &if a < b { hit(a, b, same) } else { String::new() }),
    );
    let list = "hits.m8 --missing no-match --value-column";
    finds_the_family(&sandbox, &format!("{list} 12 --similarity"));
    sandbox.fails(&format!("build --force --matrix {list} 12"), &["line 12", "column 12", "--similarity"]);
    sandbox.fails(&format!("build --force --matrix {list} 3"), &["column 3", "--similarity"]);
    sandbox.fails(&format!("build --force --matrix {list} 11 --similarity"), &["e-values", "12"]);

    sandbox.write("shares.tsv", "Ref\tQuery\tANI\na\tb\t0.99\na\tc\t0.80\nb\tc\t0.85\n");
    sandbox.fails("build --force --matrix shares.tsv", &["column 3", "--similarity"]);
    sandbox.write("total.tsv", lines(|a, b, same| format!("p{a}\tp{b}\t{same}")) + "Total\t\t1720\n");
    sandbox.fails("build --force --matrix total.tsv --similarity --missing no-match", &["line 19", "two ids"]);
    sandbox.write("square.csv", ",a,b,c,d\na,0,1,2,3\nb,1,0,4,5\nc,2,4,0,6\nd,3,5,6,0\n");
    sandbox.fails("build --force --matrix square.csv --value-column 3 --missing no-match", &["no list of pairs"]);
}
