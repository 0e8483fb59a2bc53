//! A measure that goes wrong in the course of a command is found out, and spoils nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use vindex::{Builder, Entry, Error, Index, Sample};

use crate::common::*;

/// The right calls that are left. After those, a measure gives twice the distance, and `fatal` calls later it fails.
fn going_wrong(right: &Arc<AtomicI64>, fatal: i64) -> Counted {
    let right = right.clone();
    Counted::fallible(false, move |a, b| match right.fetch_sub(1, Relaxed) {
        1.. => Ok(uphill(a, b)),
        left if left > -fatal => Ok(2.0 * uphill(a, b)),
        _ => Err("it has died".into()),
    })
}

fn builder(measure: &Counted) -> Builder<Counted> {
    Builder::new(measure.clone()).vantages(4).sample(Sample::Of(20)).budget(40)
}

fn assert_all_exact(index: &Index<Counted>, stored: &[Entry<Point>]) {
    for entry in stored {
        let truth = brute_force(index.measure(), stored.iter().filter(|other| other.id != entry.id), &entry.object);
        assert_eq!(found(&index.nearest(stored.len()).exact().to_id(&entry.id).unwrap()), truth);
    }
}

#[track_caller]
fn assert_found_out(error: Error, fatal: i64) {
    match error {
        // A check is due after 1,000 calls, and may wait for a batch that ends before the next one is.
        Error::MeasureChanged { set_aside, .. } => assert!(set_aside < 2000, "{set_aside}"),
        Error::Measure { .. } if fatal < i64::MAX => {}
        other => panic!("{other}"),
    }
}

#[test]
fn a_build_stops_and_goes_on_with_the_calls_that_were_vouched_for() {
    let all = entries(&cloud(100, 0.0, 1), 0);
    let whole = builder(&Counted::new(false, uphill)).build(Sandbox::new().path("i"), all.clone()).unwrap().calls;
    for (right, fatal) in [(700, i64::MAX), (2500, i64::MAX), (whole as i64 - 10, i64::MAX), (2500, 40)] {
        let (sandbox, left) = (Sandbox::new(), Arc::new(AtomicI64::new(right)));
        let (path, measure) = (sandbox.path("i"), going_wrong(&left, fatal));
        assert_found_out(builder(&measure).build(&path, all.clone()).unwrap_err(), fatal);
        left.store(i64::MAX, Relaxed);
        let rest = builder(&measure).build(&path, all.clone()).unwrap().calls;
        assert!(rest + right as u64 <= whole + 1100, "{rest} more calls after {right} of {whole}");
        assert_all_exact(&Index::open(&path, measure).unwrap(), &all);
    }
}

#[test]
fn no_wrong_call_of_a_reader_or_an_insert_reaches_a_later_answer() {
    type Command = fn(&mut Index<Counted>, &[Entry<Point>]) -> vindex::Result<()>;
    let commands: [Command; 4] = [
        |index, _| index.nearest(3).exact().to_all(|_, _| Ok(())),
        |index, _| index.nearest(3).exact().to_id("60").map(drop),
        |index, _| index.evaluate(&vindex::eval::Options::new(5)).map(drop),
        |index, new| index.insert(new.to_vec()).map(drop),
    ];
    let all = entries(&cloud(90, 0.0, 1), 0);
    for (command, fatal) in commands.into_iter().flat_map(|command| [(command, i64::MAX), (command, 5)]) {
        let (sandbox, left) = (Sandbox::new(), Arc::new(AtomicI64::new(i64::MAX)));
        let (path, measure) = (sandbox.path("i"), going_wrong(&left, fatal));
        builder(&measure).build(&path, all[..80].to_vec()).unwrap();
        left.store(20, Relaxed);
        assert_found_out(command(&mut Index::open(&path, measure.clone()).unwrap(), &all[80..]).unwrap_err(), fatal);

        left.store(i64::MAX, Relaxed);
        let mut index = Index::open(&path, measure).unwrap();
        assert_all_exact(&index, &all[..80]);
        index.insert(all[80..].to_vec()).unwrap();
        assert_all_exact(&index, &all);
    }
}

#[test]
fn queries_with_new_objects_are_checked_at_their_end_and_along_the_way() {
    let (sandbox, left) = (Sandbox::new(), Arc::new(AtomicI64::new(i64::MAX)));
    let (measure, query) = (going_wrong(&left, i64::MAX), vec![0.5; 8]);
    let index = built(&sandbox.path("i"), &measure, &entries(&cloud(60, 0.0, 1), 0));
    index.nearest(3).exact().to(&query).unwrap();
    index.check_answers().unwrap();
    left.store(30, Relaxed);
    index.nearest(3).exact().to(&query).unwrap();
    assert_found_out(index.check_answers().unwrap_err(), i64::MAX);
    let error = (0..20).find_map(|_| index.nearest(3).exact().to(&query).err());
    assert_found_out(error.unwrap(), i64::MAX);
}

#[test]
fn a_matrix_is_not_written_under_such_a_measure() {
    let (sandbox, left) = (Sandbox::new(), Arc::new(AtomicI64::new(800)));
    let objects: Vec<_> = entries(&cloud(30, 0.0, 1), 0).into_iter().map(|entry| (entry.id, entry.object)).collect();
    let output = sandbox.path("all.npy");
    let error = vindex::Matrix::compute(&going_wrong(&left, i64::MAX), &objects, Some(&output), &()).err().unwrap();
    assert_mentions(&error.to_string(), &["went wrong along the way", "set aside", "run the same command again"]);
    assert!(!output.exists());
}
