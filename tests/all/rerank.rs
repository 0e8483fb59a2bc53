//! Re-ranking by diffusion over the links.

use vindex::eval::Options;
use vindex::{Answer, Entry, Mode};

use crate::common::*;

/// Two lines side by side, with 1 between the points of each and 5.0 between them.
fn lanes(places: impl Iterator<Item = u32>) -> Vec<Entry<Point>> {
    let entry = |place: u32| {
        let (lane, along) = (place % 2, f64::from(place / 2) + f64::from(place * 7 % 5) / 20.0);
        Entry::new(place.to_string(), vec![along, 5.0 * f64::from(lane)]).label(lane.to_string())
    };
    places.map(entry).collect()
}

#[test]
fn an_answer_follows_its_lane_also_after_inserts_and_shows_true_distances() {
    let (folder, measure) = (tempfile::tempdir().unwrap(), Counted::new(true, euclidean));
    let (all, query) = (lanes(0..240), vec![60.4, 0.0]);
    let mut index = built(&folder.path().join("i"), &measure, &[&all[..100], &all[150..]].concat());
    index.insert(all[100..150].to_vec()).unwrap();
    index.remove(["122"]).unwrap();
    let own = |answer: &Answer| answer.neighbors.iter().filter(|found| found.label.as_deref() == Some("0")).count();
    let (plain, answer) = (index.nearest(20).to(&query).unwrap(), index.nearest(20).rerank().to(&query).unwrap());
    assert!(own(&plain) <= 13 && own(&answer) > own(&plain), "{answer:?}");
    assert!(answer.reranked && !answer.exact && answer.calls <= plain.calls + 20);
    assert!(answer.neighbors.is_sorted_by(|a, b| a.relevance >= b.relevance && b.relevance > Some(0.0)));
    for (id, distance) in found(&answer) {
        assert!(id != "122" && distance == euclidean(&query, &all[id.parse::<usize>().unwrap()].object) as f32);
    }

    let reranked = || index.nearest(20).rerank();
    assert_eq!(own(&reranked().label("1").to(&query).unwrap()), 0);
    assert!(reranked().budget(22).to(&query).unwrap().calls <= 22);
    assert_eq!(
        reranked().radius(3.0).to(&query).unwrap().neighbors.len(),
        index.within(3.0).to(&query).unwrap().neighbors.len()
    );
    assert!(found(&reranked().to_id("120").unwrap()).iter().all(|found| found.0 != "120"));
    assert_eq!(index.nearest(1).rerank().to(&all[31].object).unwrap().neighbors[0].id, "31");
    assert_eq!(reranked().to(&vec![60.0, -1e6]).unwrap().neighbors.len(), 20);
    assert!(reranked().mode(vindex::Mode::VantageOnly).to(&query).is_err());

    for mode in [Mode::Default, Mode::Recall(0.99)] {
        let precision = |rerank| {
            let mut options = Options::new(20);
            (options.mode, options.rerank) = (mode, rerank);
            index.evaluate(&options).unwrap().overall.precision
        };
        assert!(precision(true) > precision(false) + 0.05);
    }
}

#[test]
fn copies_and_tiny_indexes_are_reranked_and_the_program_says_so() {
    let sandbox = Sandbox::new();
    for count in [1, 2, 60] {
        sandbox.write("t.txt", "same\n".repeat(count) + "other\n");
        sandbox.run("build t.txt --force");
        let answer = sandbox.json("query --id t.txt:1 -k 70 --rerank");
        let (ids, last) = (neighbor_ids(&answer), format!("t.txt:{}", count + 1));
        assert!(answer["reranked"] == true && ids.len() == count && ids[count - 1] == last, "{answer}");
        assert_eq!(answer["neighbors"][0]["relevance"] == 1.0, count > 1);
    }
    assert_mentions(&sandbox.run("query --id t.txt:1 --rerank --exact").0, &["re-ranked", "0  1.000  t.txt:2"]);
    assert_mentions(&sandbox.run("graph -k 1 --rerank --csv").0, &["distance,label,relevance\n", ",0.0,,1.0\n"]);
}
