//! What a report costs, and how near its figures are to the exact ones. `tests/browser` has its page.

use serde_json::{Value, json};

use crate::common::*;

/// Logs each pair. The way up is longer than the way down, unless it is given an argument.
const SERVER: &str = "import json, math, sys
log = open('pairs', 'a')
for line in sys.stdin:
    ask = json.loads(line)
    a, b = ask['a']['vector'], ask['b']['vector']
    print(ask['a']['id'], ask['b']['id'], file=log, flush=True)
    print(ask['n'], math.dist(a, b) + (0 if sys.argv[1:] else 0.2 * max(b[0] - a[0], 0)), flush=True)";

fn data(sandbox: &Sandbox) -> Value {
    let page = sandbox.read("report.html");
    page.split_once("id=\"data\">").and_then(|(_, rest)| rest.split_once("</script>")).unwrap().0.parse().unwrap()
}

fn with_groups(count: usize, classes: usize) -> (Sandbox, Vec<Point>) {
    let (sandbox, rng) = (Sandbox::new(), &mut fastrand::Rng::with_seed(3));
    let centres: Vec<_> = (0..classes).map(|_| [(); 4].map(|()| rng.f64())).collect();
    let points: Vec<Point> =
        (0..count).map(|n| centres[n % classes].map(|centre| centre + 0.35 * rng.f64()).into()).collect();
    let record = |(n, point)| json!({"id": n, "label": n % classes, "vector": point}).to_string() + "\n";
    sandbox.write("points.jsonl", points.iter().enumerate().map(record).collect::<String>());
    sandbox.write("server.py", SERVER);
    (sandbox, points)
}

#[test]
fn a_report_takes_fewer_calls_than_the_build_and_says_how_far_its_figures_hold() {
    for (server, claim, classes) in [("server.py", "", 6), ("server.py both-ways", "--symmetric", 40)] {
        let ((sandbox, points), measure) = (with_groups(480, classes), format!("--measure-server 'python3 {server}'"));
        let take_pairs =
            || (sandbox.read("pairs").lines().map(str::to_owned).collect::<Vec<_>>(), sandbox.write("pairs", "")).0;
        sandbox.run(&format!("build points.jsonl --build-budget 90 {claim} {measure}"));
        let built = take_pairs().len();
        sandbox.run(&format!("report --map map.csv {measure}"));
        let (pairs, page) = (take_pairs(), data(&sandbox));
        let distinct: std::collections::HashSet<_> = pairs.iter().collect();
        assert!(pairs.len() < built, "{} calls after {built}", pairs.len());
        // A check makes a call in each of the server's processes.
        let threads = std::thread::available_parallelism().unwrap().get();
        assert!(pairs.len() - distinct.len() <= threads * check_calls(pairs.len() as u64) as usize);
        assert!(
            page["has_all_pairs"] == false && page["figures"]["top_recall"].as_f64() > Some(0.95),
            "{}",
            page["figures"]
        );
        assert_eq!(sandbox.read("map.csv").lines().count(), 481);

        for (own, dot) in points.iter().zip(page["dots"].as_array().unwrap()) {
            let other = &points[dot["neighbors"][9].as_u64().unwrap() as usize];
            let uphill = if claim.is_empty() { 0.2 * (other[0] - own[0]).max(0.0) } else { 0.0 };
            assert!((dot["values"][9].as_f64().unwrap() - euclidean(own, other) - uphill).abs() < 1e-6);
        }
        let (exact, table) = (sandbox.json(&format!("eval {measure}"))["overall"].take(), &page["figures"]["table"]);
        for (number, metric) in table["metrics"].as_array().unwrap().iter().enumerate() {
            let name = metric["name"].as_str().unwrap();
            let [value, error] = ["values", "errors"].map(|part| table["overall"][part][number].as_f64());
            assert_eq!(metric["is_sampled"], error.is_some());
            assert!(
                (value.unwrap() - exact[name].as_f64().unwrap()).abs() < error.map_or(0.015, |error| 4.0 * error),
                "{name}"
            );
            if ["first_tier", "precision", "map"].contains(&name) {
                assert_eq!(error.is_some(), name == "map" || name == "first_tier" && classes == 6);
            }
        }
        // Now all pairs are known, and so the report is exact for nothing.
        take_pairs();
        sandbox.run(&format!("report {measure}"));
        let (page, map) = (data(&sandbox), exact["map"].as_f64().unwrap());
        assert!(take_pairs().len() <= 3 && page["has_all_pairs"] == true);
        assert!((page["figures"]["table"]["overall"]["values"][10].as_f64().unwrap() - map).abs() < 1e-4);
    }
}

#[test]
fn the_map_from_links_keeps_neighbours_as_the_exact_one_does_and_parts_copies() {
    let (sandbox, points) = with_groups(400, 20);
    sandbox.run("build points.jsonl");
    let kept = |options: &str| {
        sandbox.run(&format!("report --map map.csv {options}"));
        let at = |row: &str| row.split(',').skip(1).take(2).map(|cell| cell.parse().unwrap()).collect::<Point>();
        let dots: Vec<_> = sandbox.read("map.csv").lines().skip(1).map(at).collect();
        let nearest = |all: &[Point], own: usize| {
            let mut others: Vec<_> = (0..all.len()).filter(|&other| other != own).collect();
            others.sort_by_cached_key(|&other| euclidean(&all[own], &all[other]).to_bits());
            others.into_iter().take(10).collect::<std::collections::HashSet<_>>()
        };
        (0..400).map(|own| nearest(&points, own).intersection(&nearest(&dots, own)).count()).sum::<usize>() as f64
            / 4000.0
    };
    let (linked, exact) = (kept("--queries 20"), kept("--all-pairs"));
    assert!(exact > 0.5 && linked > exact - 0.03, "{linked} against {exact}");

    sandbox.run("build points.jsonl --force --build-budget 16");
    assert_mentions(&sandbox.run("report --queries 20").1, &["all scores come from the sample"]);
    assert_eq!(data(&sandbox)["figures"]["table"]["metrics"][0]["is_sampled"], true);

    sandbox.write("same.txt", "same\n".repeat(60));
    ["build same.txt --force", "report --queries 3 --map map.csv"].into_iter().for_each(|line| _ = sandbox.run(line));
    let map = sandbox.read("map.csv");
    assert_eq!(
        map.lines().map(|row| row.split_once(',').unwrap().1).collect::<std::collections::HashSet<_>>().len(),
        61
    );
}
