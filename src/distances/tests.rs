//! The ledger, its journal and its checks, on numbers.

use super::*;
use crate::measure::{Measure, Measured, Oracle, Scale, Spec, Value, from_fn};

/// Going up costs twice as much.
fn uphill() -> impl Measure<Object = u32> {
    from_fn("uphill", |a: &u32, b: &u32| Ok(f64::from(a.abs_diff(*b) * (1 + u32::from(a < b)))))
}

fn named(numbers: impl IntoIterator<Item = u32>) -> Vec<(String, u32)> {
    numbers.into_iter().enumerate().map(|(row, number)| (row.to_string(), number)).collect()
}

#[test]
fn a_pair_is_paid_for_once_and_serves_its_reverse_only_where_that_is_declared_or_only_steers() {
    let (measure, objects) = (uphill(), named([0, 1, 5]));
    for (is_symmetric, distances, calls) in [(false, [2.0, 1.0, 2.0], 2), (true, [2.0; 3], 1)] {
        let spec = Spec::new("uphill").symmetric(is_symmetric);
        let operands = Numbered::in_memory(&measure, &spec, &objects).unwrap();
        let ledger = Ledger::new(&operands, None, &());
        for _ in 0..2 {
            assert_eq!(ledger.values(&[(0, 1), (1, 0), (0, 1)]).unwrap(), distances.map(Value));
            assert_eq!(ledger.meter.calls(), calls);
        }
        assert_eq!(ledger.steering(Scale::PLAIN, true).values(&[(2, 0), (0, 2)]).unwrap(), [Value(5.0); 2]);
        assert_eq!(ledger.known((0, 2)).unwrap(), is_symmetric.then_some(Value(5.0)));
    }
}

#[test]
fn a_journal_serves_the_same_objects_under_other_numbers_and_no_other_measure() {
    let (folder, spec) = (tempfile::tempdir().unwrap(), Spec::new("uphill"));
    let all_pairs = |len| pairs_among(len).collect::<Vec<_>>();
    fn run(
        measure: &impl Measure<Object = u32>,
        spec: &Spec,
        numbers: &[u32],
        pairs: &[(u32, u32)],
        folder: &std::path::Path,
    ) -> u64 {
        let objects = named(numbers.iter().copied());
        let operands = Numbered::in_memory(measure, spec, &objects).unwrap();
        let mut ledger = Ledger::new(&operands, None, &());
        ledger.resume(folder.join("journal"), Work::Writing(numbers.len() as u64), Trust::Nothing).unwrap();
        let plain = |&(a, b): &(u32, u32)| measure.distance(&numbers[a as usize], &numbers[b as usize]).unwrap() as f32;
        assert_eq!(ledger.values(pairs).unwrap(), pairs.iter().map(plain).map(Value).collect::<Vec<_>>());
        ledger.meter.calls()
    }
    let doubled = from_fn("uphill", |a: &u32, b: &u32| Ok(2.0 * f64::from(a.abs_diff(*b))));
    assert_eq!(run(&uphill(), &spec, &[0, 1, 3, 7, 15, 31], &all_pairs(6), folder.path()), 15);
    assert_eq!(run(&uphill(), &spec, &[0, 3, 7, 15, 31], &all_pairs(5), folder.path()), 3);
    // Three pairs differ, and are measured twice more to see whether that is noise.
    assert_eq!(run(&doubled, &spec, &[0, 3, 7, 15, 31], &all_pairs(5), folder.path()), 3 * 3 + 10);
    assert_eq!(run(&uphill(), &spec, &[0, 1, 3, 7, 15, 31], &all_pairs(6), folder.path()), 3 + 3 * 3);
    assert_eq!(run(&uphill(), &Spec::new("other"), &[0, 1, 3], &all_pairs(3), folder.path()), 3);
}

#[test]
fn a_check_finds_the_few_pairs_that_are_neither_copies_nor_at_the_ceiling() {
    let (measure, spec, objects) = (uphill(), Spec::new("uphill"), named(0..1000));
    let operands = Numbered::in_memory(&measure, &spec, &objects).unwrap();
    let known = |rare: &[(u32, f32)]| {
        let row = |node: u32| {
            let rare =
                rare.iter().filter(|rare| rare.0 == node).map(|rare| Measured { node: 999, value: Value(rare.1) });
            Ok((node, (0..node).map(|node| Measured { node, value: Value(f32::from(node > 2)) }).chain(rare).collect()))
        };
        KnownPairs::among(spread(999).map(row), 3, &Meter::new(&operands, &())).unwrap()
    };
    assert!(!known(&[]).is_informative());
    let informative = known(&[(17, 0.4), (640, 0.9)]);
    assert!(informative.is_informative());
    assert_eq!(informative.reversed()[..2], [(999, 17), (999, 640)]);
}
