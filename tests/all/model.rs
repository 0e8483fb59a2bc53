//! Random sequences of changes, against a plain list with brute force.

use fastrand::Rng;
use serde_json::json;
use vindex::{Builder, Entry, Error, Index, Sample};

use crate::common::*;

#[test]
fn the_index_behaves_like_a_plain_list() {
    for seed in 0..2 {
        let (folder, measure, rng) = (Sandbox::new(), Counted::new(true, euclidean), &mut Rng::with_seed(seed));
        let path = folder.path("i");
        Builder::new(measure.clone()).vantages(4).sample(Sample::Of(12)).build(&path, []).unwrap();
        let (mut index, mut list) = (Index::open(&path, measure.clone()).unwrap(), Vec::<Entry<Point>>::new());
        for step in 0..70 {
            // Now and then a change is large enough to fold the tail, or to double the index.
            let count = if rng.u8(..12) == 0 { 300 } else { rng.usize(1..8) };
            let ids = rng.choose_multiple(0..700, count);
            let batch: Vec<_> = ids
                .iter()
                .zip(grid(count, rng))
                .map(|(id, point)| Entry::new(id.to_string(), point).meta(json!({ "step": step })))
                .collect();
            let is_stored = |id: &String| list.iter().any(|entry| entry.id == *id);
            match rng.u8(..10) {
                0..3 if batch.iter().any(|entry| is_stored(&entry.id)) => {
                    assert!(matches!(index.insert(batch), Err(Error::DuplicateId(_))))
                }
                0..3 => {
                    index.insert(batch.clone()).unwrap();
                    list.extend(batch);
                }
                3..6 => {
                    index.replace(batch.clone()).unwrap();
                    list.retain(|old| batch.iter().all(|new| new.id != old.id));
                    list.extend(batch);
                }
                6 | 7 => {
                    let mut doomed = rng.choose_multiple(list.iter().map(|entry| entry.id.clone()), count);
                    assert!(matches!(
                        index.remove(doomed.iter().map(String::as_str).chain(["nobody"])),
                        Err(Error::UnknownId(_))
                    ));
                    doomed.extend(index.info().unwrap().vantages.into_iter().take(1));
                    index.remove(&doomed).unwrap();
                    list.retain(|entry| !doomed.contains(&entry.id));
                }
                8 => _ = index.compact().unwrap(),
                _ => index = Index::open(&path, measure.clone()).unwrap(),
            }

            assert_eq!(
                index.entries().unwrap().map(Result::unwrap).collect::<Vec<_>>(),
                list,
                "seed {seed}, step {step}"
            );
            for id in ids.iter().take(5).map(usize::to_string) {
                assert_eq!(index.get(&id).unwrap().as_ref(), list.iter().find(|entry| entry.id == id));
            }
            for query in grid(3, rng) {
                let truth = brute_force(&measure, &list, &query);
                let guided = found(&index.nearest(6).budget(30).to(&query).unwrap());
                assert!(guided.len() == list.len().min(6) && guided.iter().all(|found| truth.contains(found)));
                assert_eq!(found(&index.nearest(6).to(&query).unwrap()), first(truth, 6));
            }
            if step % 10 == 9 {
                assert_eq!(vindex::verify(&path, &()).unwrap(), list.len());
            }
        }
    }
}

#[test]
fn a_reader_keeps_its_commit_until_it_is_refreshed() {
    fn shareable<T: Send + Sync + Clone>(value: &T) -> T {
        value.clone()
    }
    let (folder, measure, all) = (Sandbox::new(), Counted::new(true, euclidean), entries(&cloud(20, 0.0, 1), 0));
    let mut writer = built(&folder.path("i"), &measure, &all);
    let mut reader = shareable(&writer);
    writer.remove(["4"]).unwrap();
    writer.compact().unwrap();
    assert_eq!(reader.nearest(1).to(&all[4].object).unwrap().neighbors[0].id, "4");
    assert!(reader.refresh().unwrap() && !reader.refresh().unwrap());
    assert_eq!((reader.len(), reader.contains("4").unwrap()), (19, false));
}
