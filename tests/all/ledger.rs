//! Over any sequence of commands, exact answers equal brute force and no stored pair is paid for twice.

use std::collections::HashSet;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use vindex::eval::Options;
use vindex::{Builder, Entry, Index, Measure, Monitor, Plan, Sample};

use crate::common::*;

/// Known pairs that a command measures again, and those that a build may measure in reverse.
const CHECKS: usize = 3;
const REVERSED: usize = 16;

fn assert_exact(index: &Index<Counted>, stored: &[Entry<Point>], id: &str, k: usize, answer: &vindex::Answer) {
    let own = stored.iter().find(|entry| entry.id == id).unwrap();
    let truth = brute_force(index.measure(), stored.iter().filter(|entry| entry.id != id), &own.object);
    assert!(answer.exact);
    assert_eq!(found(answer), first(truth, k), "for {id}");
}

fn run_random_commands(measure: Counted, points: Vec<Point>, seed: u64) {
    let (folder, rng, is_symmetric) = (Sandbox::new(), &mut Rng::with_seed(seed), measure.spec().is_symmetric());
    let (path, mut fresh, mut paid) = (folder.path("i"), entries(&points, 0).into_iter(), HashSet::new());
    let mut assert_repeats = |most: usize, command: &str| {
        let unordered = |[a, b]: [u64; 2]| if is_symmetric { [a.min(b), a.max(b)] } else { [a, b] };
        let calls = measure.log();
        let most = most + check_calls(calls.len() as u64) as usize;
        let repeats = calls.into_iter().filter(|&pair| !paid.insert(unordered(pair))).count();
        assert!(repeats <= most, "{command} repeated {repeats} pairs, with seed {seed}");
    };
    let mut stored: Vec<_> = fresh.by_ref().take(50).collect();
    Builder::new(measure.clone()).vantages(4).sample(Sample::Of(20)).budget(24).build(&path, stored.clone()).unwrap();
    assert_repeats(REVERSED, "build");
    let mut commands: Vec<_> =
        "id id id graph recall eval insert insert relabel double remove remove compact optimize".split(' ').collect();
    rng.shuffle(&mut commands);
    for command in commands.into_iter().chain(["graph"]) {
        let (mut index, k) = (Index::open(&path, measure.clone()).unwrap(), rng.usize(1..8));
        let (mut checks, mut options) = (CHECKS, Options::new(k));
        match command {
            "id" => {
                // Each of these ends with a check of its own.
                checks += 5 * check_calls(1) as usize;
                for entry in rng.choose_multiple(&stored, 5) {
                    assert_exact(&index, &stored, &entry.id, k, &index.nearest(k).exact().to_id(&entry.id).unwrap());
                }
            }
            "graph" => {
                let each = |id: &str, answer| {
                    assert_exact(&index, &stored, id, k, &answer);
                    Ok(())
                };
                index.nearest(k).exact().to_all(each).unwrap()
            }
            "recall" => index.nearest(k).budget(12).to_all(|_, _| Ok(())).unwrap(),
            "eval" => {
                options.queries = Some(9);
                index.evaluate(&options).map(drop).unwrap()
            }
            "insert" | "double" => {
                let batch: Vec<_> = fresh.by_ref().take(if command == "double" { stored.len() } else { k }).collect();
                checks += if command == "double" { REVERSED } else { 0 };
                index.insert(batch.clone()).unwrap();
                stored.extend(batch);
            }
            "relabel" => {
                let again: Vec<_> = stored.drain(..k).map(|entry| entry.label("again")).collect();
                index.replace(again.clone()).unwrap();
                stored.extend(again);
            }
            "remove" => {
                let vantages = index.info().unwrap().vantages.into_iter().take(2);
                let ids: Vec<_> =
                    vantages.chain(rng.choose_multiple(&stored, k).iter().map(|e| e.id.clone())).collect();
                index.remove(&ids).unwrap();
                stored.retain(|entry| !ids.contains(&entry.id));
                checks = 0;
            }
            "compact" => _ = index.compact().unwrap(),
            _ => {
                index.optimize().unwrap();
                checks += REVERSED;
            }
        }
        assert_repeats(checks, command);
        assert_eq!(vindex::verify(&path, &()).unwrap(), stored.len());
    }
    let (index, query) = (Index::open(&path, measure.clone()).unwrap(), fresh.next().unwrap().object);
    assert_eq!(found(&index.nearest(5).exact().to(&query).unwrap()), first(brute_force(&measure, &stored, &query), 5));
}

#[test]
fn under_an_asymmetric_measure() {
    (0..4).for_each(|seed| run_random_commands(Counted::new(false, uphill), cloud(200, 0.0, seed), seed));
}

#[test]
fn under_measures_that_give_1_for_nearly_all_pairs() {
    for seed in 0..3 {
        run_random_commands(Counted::new(false, containment), families(200, seed), seed);
        run_random_commands(Counted::new(seed == 0, jaccard).symmetric(true), families(200, seed), 10 + seed);
    }
}

#[test]
fn under_a_metric_and_under_a_symmetric_measure_declared_or_not() {
    for (seed, metric, symmetric) in [(1, true, false), (2, false, true), (3, false, false)] {
        run_random_commands(Counted::new(metric, euclidean).symmetric(symmetric), cloud(200, 0.0, seed), seed);
    }
}

/// A measure that fails once it has made the calls in `allowance`.
fn running_out(allowance: &Arc<AtomicI64>) -> Counted {
    let allowance = allowance.clone();
    Counted::fallible(
        false,
        move |a, b| if allowance.fetch_sub(1, Relaxed) > 0 { Ok(uphill(a, b)) } else { Err("out".into()) },
    )
}

#[test]
fn readers_go_on_after_an_interruption_and_the_next_change_takes_their_calls_in() {
    let (folder, allowance) = (Sandbox::new(), Arc::new(AtomicI64::new(i64::MAX)));
    let (path, measure) = (folder.path("i"), running_out(&allowance));
    let builder = Builder::new(measure.clone()).vantages(4).sample(Sample::Of(20)).budget(24);
    let mut calls = builder.build(&path, entries(&cloud(120, 0.0, 1), 0)).unwrap().calls;
    let (open, manifest) =
        (|| Index::open(&path, measure.clone()).unwrap(), std::fs::read(path.join("manifest")).unwrap());
    measure.take();

    allowance.store(3000, Relaxed);
    open().evaluate(&Options::new(5)).unwrap_err();
    allowance.store(3000, Relaxed);
    open().nearest(3).exact().to_all(|_, _| Ok(())).unwrap_err();
    allowance.store(i64::MAX, Relaxed);
    open().evaluate(&Options::new(5)).unwrap();
    calls += measure.take().0;
    assert!((120 * 119..120 * 119 + 80).contains(&calls), "{calls}");
    assert_eq!(std::fs::read(path.join("manifest")).unwrap(), manifest);

    open().remove(["5"]).unwrap();
    assert!(!path.join("index.journal").exists());
    open().evaluate(&Options::new(5)).unwrap();
    assert_eq!(measure.take().0, CHECKS as u64);
}

#[test]
fn a_stopped_insert_keeps_its_calls_through_other_changes_and_a_torn_journal() {
    let (folder, allowance) = (Sandbox::new(), Arc::new(AtomicI64::new(i64::MAX)));
    let (measure, all) = (running_out(&allowance), entries(&cloud(160, 0.0, 1), 0));
    let mut index = built(&folder.path("i"), &measure, &all[..100]);
    allowance.store(4000, Relaxed);
    index.insert(all[100..159].to_vec()).unwrap_err();
    let journal = [std::fs::read(folder.path("i/index.journal")).unwrap(), vec![200, 0, 0, 0, 0, 0, 0, 0, 1]].concat();
    folder.write("i/index.journal", journal);
    allowance.store(1000, Relaxed);
    index.insert(all[100..159].to_vec()).unwrap_err();

    allowance.store(i64::MAX, Relaxed);
    index.nearest(1).exact().to_id("3").unwrap();
    index.remove(["4"]).unwrap();
    index.insert(all[100..159].to_vec()).unwrap();
    let mut log = measure.log();
    let calls = log.len();
    log.sort_unstable();
    log.dedup();
    assert!(calls - log.len() < 3 * CHECKS + REVERSED + 10, "{} repeats", calls - log.len());
    assert!(!folder.path("i/index.journal").exists());
}

#[derive(Default)]
struct Plans(Mutex<Vec<Plan>>);

impl Monitor for Plans {
    fn planned(&self, plan: &Plan) {
        self.0.lock().unwrap().push(plan.clone());
    }
}

#[test]
fn no_change_takes_more_calls_than_it_has_announced() {
    let noise = |a: &Point, b: &Point| Rng::with_seed(hash(a) ^ hash(b).rotate_left(1)).f64();
    for measure in [Counted::new(false, noise), Counted::new(true, euclidean)] {
        let (folder, plans, rng) = (Sandbox::new(), Arc::new(Plans::default()), &mut Rng::with_seed(1));
        let assert_kept = |calls: u64| {
            let plan = plans.0.lock().unwrap().pop().unwrap();
            assert!(calls <= plan.calls, "{calls} calls after {plan:?}");
        };
        let mut fresh = entries(&cloud(900, 0.0, 1), 0).into_iter();
        let builder = Builder::new(measure.clone()).monitor(plans.clone());
        assert_kept(builder.build(folder.path("i"), fresh.by_ref().take(280)).unwrap().calls);
        let mut index = Index::open(folder.path("i"), measure).unwrap().monitor(plans.clone());
        for count in [15, 15].into_iter().chain((0..25).map(|_| rng.usize(1..4))).chain([60, 450]) {
            assert_kept(index.insert(fresh.by_ref().take(count)).unwrap().calls);
        }
    }
}

#[test]
fn a_long_journal_is_sorted_for_later_readers_and_serves_them_as_before() {
    let (folder, measure, all) = (Sandbox::new(), Counted::new(false, uphill), entries(&cloud(400, 0.0, 1), 0));
    let path = folder.path("i");
    Builder::new(measure.clone()).vantages(4).sample(Sample::Of(20)).budget(24).build(&path, all.clone()).unwrap();
    let open = || Index::open(&path, measure.clone()).unwrap();
    let calls_of = |id: &str| {
        let index = open();
        let answer = index.nearest(399).exact().to_id(id).unwrap();
        assert_exact(&index, &all, id, 399, &answer);
        answer.calls
    };
    let runs = || files(&path).into_iter().filter(|file| file.to_str().unwrap().starts_with("distances-"));
    let index = open();
    (0..390).for_each(|id| _ = index.nearest(1).exact().to_id(&id.to_string()).unwrap());
    assert!(calls_of("395") > 300 && runs().count() == 1);

    // Later readers do not look at the start of the journal, and do read its end.
    let mut journal = std::fs::read(path.join("index.journal")).unwrap();
    let whole = journal.clone();
    journal[..1 << 20].fill(0);
    folder.write("i/index.journal", journal);
    assert_eq!([calls_of("7"), calls_of("395")], [0, 0]);

    let run = path.join(runs().next().unwrap());
    std::fs::write(&run, vec![7; run.metadata().unwrap().len() as usize]).unwrap();
    assert!(calls_of("8") > 300);
    folder.write("i/index.journal", whole);
    let mut update = vindex::Update::of("1");
    update.label = Some("new".into());
    open().update([update]).unwrap();
    assert!(calls_of("9") == 0 && runs().count() == 0);
}
