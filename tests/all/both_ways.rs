//! Two values from one call, numbers in a page of text, and commands as people write them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde_json::json;
use vindex::{Builder, Index};

use crate::common::*;

#[test]
fn an_exact_graph_takes_a_call_for_each_pair_and_keeps_the_directions_apart() {
    let (folder, calls) = (Sandbox::new(), Arc::new(AtomicU64::new(0)));
    let counter = calls.clone();
    let measure = vindex::measure::from_both_ways_fn("uphill", move |a: &Point, b: &Point| {
        counter.fetch_add(1, Relaxed);
        Ok((uphill(a, b), uphill(b, a)))
    });
    let all = entries(&cloud(350, 0.0, 1), 0);
    Builder::new(measure.clone()).build(folder.path("i"), all.clone()).unwrap();
    let built = calls.load(Relaxed);
    let mut reported = 0;
    let index = Index::open(folder.path("i"), measure).unwrap();
    index
        .nearest(5)
        .exact()
        .to_all(|id, answer| {
            let others = all.iter().filter(|entry| entry.id != id);
            let query = &all[id.parse::<usize>().unwrap()].object;
            assert_eq!(found(&answer), first(brute_force(&Counted::new(false, uphill), others, query), 5));
            reported += answer.calls;
            Ok(())
        })
        .unwrap();
    let calls = calls.load(Relaxed);
    assert!(calls <= 350 * 349 / 2 + 2 * check_calls(calls) + 30, "{calls}");
    assert!(reported <= calls - built && calls - built <= reported + check_calls(reported) + 3);
}

fn with_numbers() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "all.jsonl",
        (1..6).map(|n| format!("{}\n", json!({"id": n, "text": n.to_string()}))).collect::<String>(),
    );
    sandbox
}

#[test]
fn both_directions_are_picked_from_a_page_and_the_index_remembers_that() {
    let sandbox = with_numbers();
    sandbox.write("page.sh", "up() { echo \"Cost= $(( $2 > $1 ? $2 - $1 : 3 * ($1 - $2) )) (of 2)\"; }\necho '*** Aligner 2.1 ***'; up $1 $2; up $2 $1\n");
    let command = "--measure-cmd 'sh page.sh {a} {b}'";
    let build = format!("build all.jsonl --records {command}");
    sandbox.fails(&build, &["Aligner", "--pick"]);
    sandbox.fails(&format!("{build} --pick 'Score= (.*)'"), &["0 matches", "Aligner"]);
    assert_mentions(&texts(sandbox.command(&format!("{build} --pick Cost")).output().unwrap(), 2).1, &["parentheses"]);
    sandbox.run(&format!(r"{build} --both-ways --pick '^Cost= (\S+)'"));
    let answer = sandbox.json(&format!(r"query --id 3 --exact {command} --pick '^Cost= (\S+)'"));
    assert_eq!((neighbor_ids(&answer), &answer["calls"]), (vec!["4", "5", "2", "1"], &json!(0)));
    assert_eq!(sandbox.json("info")["both_ways"], true);
}

#[test]
fn a_pipe_or_a_long_text_gets_its_cause_and_a_child_that_is_left_running_holds_nothing_up() {
    let sandbox = with_numbers();
    let piped = sandbox.command("build all.jsonl --records --measure-cmd 'diff {a} {b} | wc -l'").output().unwrap();
    assert_mentions(&texts(piped, 2).1, &["without a shell", "sh -c", "--pick"]);

    sandbox.write("gap.sh", "sleep 600 &\necho $(( $1 > $2 ? $1 - $2 : $2 - $1 ))\n");
    sandbox.run("build all.jsonl --records --measure-cmd 'sh gap.sh {a} {b}' --measure-timeout 20");
    sandbox.write("long.json", json!({"text": "1".repeat(3_000_000)}).to_string());
    sandbox.fails(
        "query long.json --measure-cmd 'sh gap.sh {a} {b}'",
        &["longer than the system allows", "--measure-server"],
    );
}
