//! Filters, answers as tables, votes, groups and test sets.

use serde_json::{Value, json};
use vindex::{Builder, Condition, Entry, Index};

use crate::common::*;

#[test]
fn a_condition_compares_by_the_type_of_what_it_meets() {
    let meta = json!({"n": 10, "big": 9007199254740993u64, "code": "007", "day": "2024-03-09", "ok": true, "none": null,
        "tags": ["sea", "sun"], "lens": {"mm": 50.0}, "a.b": 1, "say": "x=y"});
    for (text, holds) in [
        ("n=10.0", true),
        ("n>9", true),
        ("n<=9", false),
        ("n != 10", false),
        ("n='10'", false),
        ("n>abc", false),
        ("big>9007199254740992", true),
        ("code=7", false),
        ("code==007", true),
        ("code<10", true),
        ("day>=2024-03", true),
        ("day<2023-12-31", false),
        ("day>=2024", true),
        ("tags>5", false),
        ("ok=TRUE", true),
        ("none=null", true),
        ("tags=sun", true),
        ("tags!=sun", false),
        ("tags!=fog", true),
        ("tags.0=sea", true),
        ("lens.mm=50", true),
        ("a.b=1", true),
        ("say=\"x=y\"", true),
        ("absent!=1", false),
        ("lens.absent<1", false),
    ] {
        assert_eq!(text.parse::<Condition>().unwrap().holds(&meta), holds, "{text}");
    }
    for (text, place) in [
        ("year", 5),
        ("=3", 1),
        ("é>>3", 3),
        ("a=>3", 3),
        ("a<", 3),
        ("a!3", 2),
        ("a..b=1", 2),
        ("a=1 and b=2", 10),
        ("a='b", 3),
    ] {
        assert_mentions(&text.parse::<Condition>().unwrap_err().to_string(), &[&format!("character {place} "), text]);
    }
}

#[test]
fn the_recall_holds_under_any_filter() {
    let (points, measure, folder) = (cloud(1500, 0.0, 1), Counted::new(false, squared), Sandbox::new());
    let described = |(number, entry): (usize, Entry<Point>)| {
        let meta = json!({ "n": number, "x": entry.object[0] });
        entry.meta(meta)
    };
    let all: Vec<_> = entries(&points, 0).into_iter().enumerate().map(described).collect();
    let index = built(&folder.path("i"), &measure, &all);
    // Half, a few, one side, a thin slice, and labels with a side.
    type Passes = fn(usize, f64) -> bool;
    let filters: [(&[&str], &[&str], Passes); 5] = [
        (&["n<750"], &[], |n, _| n < 750),
        (&["n>=1485"], &[], |n, _| n >= 1485),
        (&["x>0.8"], &[], |_, x| x > 0.8),
        (&["x>0.5", "x<0.53"], &[], |_, x| x > 0.5 && x < 0.53),
        (&["x<0.3"], &["rare", "even"], |n, x| x < 0.3 && (n % 2 == 0 || n % 50 == 7)),
    ];
    for (conditions, labels, passes) in filters {
        let query = conditions.iter().fold(index.nearest(10), |query, text| query.only_where(text.parse().unwrap()));
        let (query, mut hits) = (labels.iter().fold(query, |query, label| query.label(*label)), 0);
        for point in cloud(100, 0.0, 2) {
            let passing =
                all.iter().enumerate().filter(|(n, entry)| passes(*n, entry.object[0])).map(|(_, entry)| entry);
            let (truth, answer) = (brute_force(&measure, passing, &point), found(&query.to(&point).unwrap()));
            assert!(answer.len() == 10 && answer.iter().all(|neighbor| truth.contains(neighbor)));
            hits += answer.iter().filter(|neighbor| truth[..10].contains(neighbor)).count();
        }
        assert!(hits >= 985, "{conditions:?}: {hits}");
    }
}

#[test]
fn the_program_filters_and_prints_tables_in_which_text_stays_text() {
    let sandbox = Sandbox::with_points(9);
    sandbox.write("odd.json", r#"{"id": "=cmd, \"x\"", "label": "@a", "meta": "+1", "vector": [0.5, 0]}"#);
    sandbox.run("insert odd.json");
    assert_eq!(sandbox.run("list --where 'n>2' --where 'n!=6' --label c0 --label c1").0, "p3\np4\np7\n");
    assert_eq!(sandbox.run("query --id p0 -k 2 --where 'n>=4' --ids").0, "p4\np5\n");
    let rows = "query,rank,id,distance,label,meta\np0,1,\"'=cmd, \"\"x\"\"\",0.5,'@a,\"\"\"+1\"\"\"\np0,2,p1,1.0,c1,\"{\"\"n\"\":1}\"\n";
    assert_eq!(sandbox.run("query --id p0 -k 2 --csv --meta").0, rows);
    let graph = sandbox.run("graph -k 1 --csv --label c2").0;
    assert_eq!((graph.lines().count(), graph.lines().next()), (11, Some("query,rank,id,distance,label")));
    assert_eq!(sandbox.json("query --id p3 -k 1 --meta")["neighbors"][0]["meta"], json!({"n": 2}));
    assert_mentions(&sandbox.run("query odd.json --ids --budget 3 -k 3").1, &["approximate"]);
    assert_mentions(&sandbox.run("list --where m=1 --label c9").1, &["the key \"m\"", "the label \"c9\""]);
    assert_mentions(&texts(sandbox.command("list --where 'n=>1'").output().unwrap(), 2).1, &["  n=>1\n    ^"]);
}

#[test]
fn labelled_neighbours_vote_and_the_nearest_breaks_a_tie() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "x,label\n0,\n1,b\n2,a\n3,a\n4,b\n9,c\n");
    sandbox.write("q.csv", "x,label\n0.1,a\n");
    sandbox.run("build t.csv");
    for (k, label, share) in [(1, "b", 1.0), (2, "b", 0.5), (3, "a", 2.0 / 3.0), (4, "b", 0.5)] {
        let (line, said) = sandbox.run(&format!("classify q.csv -k {k}"));
        let vote: Value = line.parse().unwrap();
        assert_eq!(
            vote,
            json!({"query": "q.csv:1", "label": label, "share": share, "calls": vote["calls"].as_u64().unwrap()})
        );
        assert_mentions(&said, &[if label == "a" { "1.0000" } else { "0.0000" }]);
    }
}

#[test]
fn groups_are_those_of_the_plain_rule() {
    let (points, folder) = (grid(150, &mut fastrand::Rng::with_seed(3)), Sandbox::new());
    let measure = Counted::new(false, uphill);
    let index = built(&folder.path("i"), &measure, &entries(&points, 0));
    for radius in [0.0, 1.0, 3.0] {
        let (mut free, mut expected, mut groups) = (entries(&points, 0), vec![], vec![]);
        for (first, point) in points.iter().enumerate() {
            let near = brute_force(&measure, free.iter().filter(|entry| entry.id != first.to_string()), point);
            let group: Vec<_> = [first.to_string()]
                .into_iter()
                .chain(near.into_iter().filter(|near| near.1 <= radius).map(|near| near.0))
                .collect();
            if group.len() > 1 && free.iter().any(|entry| entry.id == group[0]) {
                free.retain(|entry| !group.contains(&entry.id));
                expected.push(group);
            }
        }
        let keep = |ids| {
            groups.push(ids);
            Ok(())
        };
        assert!(index.within(radius.into()).exact().groups(keep).unwrap());
        assert_eq!(groups, expected);
    }
    let sandbox = Sandbox::with_points(5);
    assert_eq!(sandbox.run("groups --radius 1").0, "{\"ids\":[\"p0\",\"p1\"]}\n");
    assert_eq!(sandbox.run("groups --radius 1 --where 'n>0'").0, "{\"ids\":[\"p1\",\"p2\"]}\n");
}

#[test]
fn a_test_set_is_scored_as_by_hand() {
    let (folder, gap) = (Sandbox::new(), Counted::new(true, euclidean));
    let entry = |(at, label): (f64, &str)| Entry::new(at.to_string(), vec![at]).label(label);
    let own = [(0.0, "a"), (1.0, "a"), (2.0, "b"), (3.0, "a"), (7.0, "b"), (20.0, "gone")];
    Builder::new(gap.clone()).build(folder.path("i"), own.map(entry)).unwrap();
    let mut index = Index::open(folder.path("i"), gap).unwrap();
    index.remove(["20"]).unwrap();
    // The first finds b a a a b, and the second b a b a a.
    let mut tests = [(1.9, "a"), (6.0, "b"), (5.0, "other")].map(entry).to_vec();
    tests.push(Entry::new("bare", vec![1.0]));
    let scores = index.evaluate_with(&tests, &vindex::eval::Options::new(2)).unwrap();
    assert_eq!((scores.queries, scores.unlabelled, scores.singletons, scores.search.recall), (2, 1, 1, 1.0));
    let [a, b] = ["a", "b"].map(|class| scores.classes[class]);
    assert_eq!(
        [a.nearest_neighbor, a.precision, a.recall, a.first_tier, a.specificity],
        [0.0, 0.5, 1.0 / 3.0, 2.0 / 3.0, 0.5]
    );
    assert_eq!([b.nearest_neighbor, b.first_tier, b.last_rank.unwrap(), b.accuracy], [1.0, 0.5, 3.0, 0.6]);
    assert_eq!(json!(scores.confusions), json!({"a": {"b": 0.5}, "b": {"a": 0.5}}));

    let sandbox = Sandbox::with_points(9);
    sandbox.write("test.csv", "label,x,y\nc1,1.1,0\nc0,2,0\n");
    let scores = sandbox.json("eval test.csv -k 1");
    assert_eq!(
        [&scores["overall"]["nearest_neighbor"], &scores["confusions"]],
        [&json!(0.5), &json!({"c0": {"c2": 1.0}, "c1": {}})]
    );
}

#[test]
fn among_bursts_of_copies_groups_pay_only_for_their_first_members() {
    let (folder, measure) = (Sandbox::new(), Counted::new(false, uphill));
    let bursts = cloud(4, 0.0, 1).into_iter().flat_map(|centre| {
        (0..40).map(move |copy| centre.iter().map(|x| x + f64::from(copy) * 1e-5).collect::<Point>())
    });
    let builder = Builder::new(measure.clone()).vantages(2).sample(vindex::Sample::Of(5)).budget(8);
    builder.build(folder.path("i"), entries(&bursts.collect::<Vec<_>>(), 0)).unwrap();
    let (index, mut sizes) = (Index::open(folder.path("i"), measure.clone()).unwrap(), vec![]);
    measure.take();
    let note = |ids: Vec<String>| {
        sizes.push(ids.len());
        Ok(())
    };
    index.nearest(usize::MAX).radius(0.1).exact().groups(note).unwrap();
    let calls = measure.take().0;
    assert!(sizes == [40; 4] && calls <= 2 * 4 * 160, "{sizes:?} for {calls} calls");
}

#[test]
fn an_exact_graph_among_copies_takes_calls_in_step_with_their_number() {
    let calls_per_object = |count: usize| {
        let (folder, measure) = (Sandbox::new(), Counted::new(true, euclidean));
        let mut points = cloud(count, 0.0, 1);
        points[count / 10..].fill(vec![0.5; 8]);
        let (all, mut calls) = (entries(&points, 0), 0);
        Builder::new(measure.clone()).budget(40).build(folder.path("i"), all.clone()).unwrap();
        let check = |id: &str, answer: vindex::Answer| {
            let own = &all[id.parse::<usize>().unwrap()];
            let truth = brute_force(&measure, all.iter().filter(|other| other.id != id), &own.object);
            assert_eq!(found(&answer), first(truth, 10));
            calls += if own.object == [0.5; 8] { answer.calls } else { 0 };
            Ok(())
        };
        Index::open(folder.path("i"), measure.clone()).unwrap().nearest(10).to_all(check).unwrap();
        calls / count as u64
    };
    let (small, large) = (calls_per_object(300), calls_per_object(900));
    assert!(large <= small + 15, "{small} and {large}");
}
