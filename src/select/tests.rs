//! Every strategy, loss and selection function against the paper's formulas, written plainly.

use super::loss::{Classes, Sets};
use super::*;

const SCALES: [f64; 3] = [1.0, 1.0 / (1u128 << 100) as f64, (1u128 << 100) as f64];

struct Plain<'a> {
    matrix: &'a Matrix,
    loss: Loss,
    selection: Selection,
}

impl Plain<'_> {
    fn d(&self, a: usize, b: usize) -> f64 {
        self.matrix.view()[[a, b]].into()
    }

    fn ranking(&self, query: usize, database: &[usize], by: impl Fn(usize) -> f64) -> Vec<usize> {
        let mut ranked: Vec<_> = database.iter().filter(|&&row| row != query).map(|&row| (by(row), row)).collect();
        ranked.sort_by(|a, b| a.partial_cmp(b).unwrap());
        ranked.into_iter().map(|(_, row)| row).collect()
    }

    fn selected(&self, query: usize, vantages: &[usize], database: &[usize]) -> Vec<usize> {
        self.ranking(query, database, |row| self.value(query, row, vantages))
    }

    fn value(&self, query: usize, row: usize, vantages: &[usize]) -> f64 {
        let term = |v: usize| match self.selection {
            Selection::Euclidean => (self.d(query, v) - self.d(row, v)).powi(2),
            Selection::Weighted(offset) => (self.d(query, v) - self.d(row, v)).abs() / (offset + self.d(query, v)),
        };
        vantages.iter().map(|&v| term(v)).sum()
    }

    fn cost(&self, query: usize, ranked: &[usize]) -> f64 {
        match &self.loss {
            Loss::Nearest => self.d(query, ranked[0]),
            Loss::Cutoff(cutoff) => self.d(query, ranked[0]).min(*cutoff),
            Loss::Weighted(z) => {
                z.iter().zip(ranked).map(|(z, &row)| z * self.d(query, row)).sum::<f64>() / z.iter().sum::<f64>()
            }
        }
    }

    fn overall(&self, vantages: &[usize], sets: &Sets) -> f64 {
        sets.queries.iter().map(|&query| self.cost(query, &self.selected(query, vantages, &sets.database))).sum::<f64>()
            / sets.queries.len() as f64
    }

    fn forward(&self, p: usize, candidates: &[usize], mut sets: impl FnMut(&[usize]) -> Sets) -> Vec<usize> {
        let mut chosen = vec![];
        while chosen.len() < p {
            let extended =
                candidates.iter().filter(|row| !chosen.contains(*row)).map(|&row| [&chosen[..], &[row]].concat());
            chosen.push(least(extended.map(|set| (set[set.len() - 1], self.overall(&set, &sets(&set))))));
        }
        chosen
    }
}

/// Random, or with so few values that nearly everything ties.
fn matrix(n: usize, values: &[f64], scale: f64, seed: u64) -> Matrix {
    let entry = |a: usize, b: usize| {
        let pair = [seed, a.min(b) as u64, a.max(b) as u64];
        let mut rng = fastrand::Rng::with_seed(crate::format::hash(bytemuck::bytes_of(&pair)));
        if a == b { 0.0 } else { scale * rng.choice(values.iter().copied()).unwrap_or_else(|| rng.f64() * 4.0) }
    };
    Matrix::from_fn(n, entry).unwrap()
}

/// With an offset of 1, the tied values make weights that are powers of two, so that a tie is
/// one in any precision.
fn each_setting(n: usize, mut test: impl FnMut(&Plain<'_>, &Objective<'_>)) {
    let mut seed = 0;
    for values in [&[][..], &[0.0, 1.0, 3.0], &[1.0]] {
        for (loss, weighted) in (0..3).flat_map(|loss| [(loss, false), (loss, true)]) {
            seed += 1;
            let scale = SCALES[(seed + seed / 6) as usize % 3];
            let matrix = matrix(n, values, scale, seed);
            let loss = [Loss::Nearest, Loss::Cutoff(2.0 * scale), Loss::Weighted(vec![4.0, 2.0, 1.0])][loss].clone();
            let selection = if weighted { Selection::Weighted(scale) } else { Selection::Euclidean };
            let objective = Objective::new(&matrix, &loss, selection).unwrap();
            test(&Plain { matrix: &matrix, loss, selection }, &objective);
        }
    }
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-9 * expected, "{found} is not {expected}");
}

#[test]
fn sfloo_and_its_losses() {
    // More objects than a list or a tile holds, and fewer than one vector.
    for (n, p) in [(110, 4), (7, 7)] {
        each_setting(n, |plain, objective| {
            let all = Sets::leave_one_out(0..n);
            let chosen = Strategy::Sfloo.choose(objective, p, 0, &()).unwrap();
            assert_eq!(chosen, plain.forward(p, &all.queries, |_| all.clone()));
            for (count, loss) in (1..).zip(objective.losses_on(&chosen, &all)) {
                assert_close(loss, plain.overall(&chosen[..count], &all));
            }
        });
    }
}

#[test]
fn one_loo() {
    each_setting(40, |plain, objective| {
        let all = Sets::leave_one_out(0..40);
        let mut rows = all.queries.clone();
        rows.sort_by(|&a, &b| (plain.overall(&[a], &all) as f32).total_cmp(&(plain.overall(&[b], &all) as f32)));
        assert_eq!(Strategy::OneLoo.choose(objective, 40, 0, &()).unwrap(), rows);
    });
}

#[test]
fn cv_and_ncv() {
    each_setting(130, |plain, objective| {
        let rows = draw(130, 130, &mut fastrand::Rng::with_seed(5));
        let mut outside = rows[110..].to_vec();
        outside.sort_unstable();
        let chosen = Strategy::Cv(55).choose(objective, 4, 5, &()).unwrap();
        assert_eq!(chosen, plain.forward(4, &outside, |_| Sets::halves(&rows[..110])));

        let mut seeds = fastrand::Rng::with_seed(5);
        let fresh = |vantages: &[usize]| {
            let sets = cv::sets_outside(vantages, 130, 10, seeds.u64(..));
            assert!(sets.queries.iter().all(|row| !sets.database.contains(row) && !vantages.contains(row)));
            sets
        };
        let chosen = Strategy::Ncv(10).choose(objective, 3, 5, &()).unwrap();
        assert_eq!(chosen, plain.forward(3, &(0..130).collect::<Vec<_>>(), fresh));
    });
}

#[test]
fn maximin_and_cluster() {
    each_setting(40, |plain, objective| {
        let gap = |row: usize, set: &[usize]| set.iter().map(|&v| plain.d(row, v)).fold(f64::INFINITY, f64::min);
        let chosen = Strategy::Maximin.choose(objective, 6, 1, &()).unwrap();
        for step in 1..6 {
            let others: Vec<_> = (0..40).filter(|row| !chosen[..step].contains(row)).collect();
            assert_eq!(chosen[step], plain.ranking(40, &others, |row| -gap(row, &chosen[..step]))[0]);
        }
        for p in [1, 2, 5] {
            let medoids = Strategy::Cluster.choose(objective, p, 0, &()).unwrap();
            let deviation = |set: &[usize]| (0..40).map(|row| gap(row, set)).sum::<f64>();
            for (slot, row) in (0..p).flat_map(|slot| (0..40).map(move |row| (slot, row))) {
                let mut swapped = medoids.clone();
                swapped[slot] = row;
                assert!(deviation(&swapped) >= deviation(&medoids) * (1.0 - 1e-9));
            }
        }
    });
}

#[test]
fn reference_rows_and_retrieval_rates() {
    each_setting(150, |plain, _| {
        let all = Sets::leave_one_out(0..150);
        let labels = (0..150).map(|row| Some((row % 3).to_string())).collect();
        let study = Study { loss: plain.loss.clone(), selection: plain.selection, labels, ..Study::new(3) };
        let found = study.run(plain.matrix, &()).unwrap();
        let truly = |query| plain.ranking(query, &all.database, |row| plain.d(query, row));
        let rate = |ranked: &dyn Fn(usize) -> Vec<usize>| {
            let hits = |query| 1 + ranked(query)[..49].iter().filter(|&row| row % 3 == query % 3).count();
            (0..150).map(hits).sum::<usize>() as f64 / 7500.0
        };
        let vantages: Vec<usize> = found.results[0].vantages.iter().map(|row| row.parse().unwrap()).collect();
        assert_close(found.optimal, (0..150).map(|query| plain.cost(query, &truly(query))).sum::<f64>() / 150.0);
        // Two sums of 150 terms can differ by less than single precision shows, and then change places.
        let has_close_call = |&query: &usize| {
            let ranked = plain.selected(query, &all.database, &all.database);
            let values: Vec<_> = ranked[..4].iter().map(|&row| plain.value(query, row, &all.database)).collect();
            values.windows(2).any(|pair| pair[0] != pair[1] && pair[1] < pair[0] * (1.0 + 3e-7))
        };
        let close_calls = all.queries.iter().filter(|query| has_close_call(query)).count();
        let allowance = close_calls as f64 * f64::from(plain.matrix.largest()) / 150.0;
        let error = (found.all_vantages - plain.overall(&all.database, &all)).abs();
        assert!(error <= allowance + 1e-9 * found.all_vantages);
        assert_close(found.optimal_retrieval_rate.unwrap(), rate(&truly));
        let selected = |query| plain.selected(query, &vantages, &all.database);
        assert_close(found.results[0].retrieval_rate.unwrap(), rate(&selected));
    });
}

#[test]
fn validation_is_stratified_and_follows_equation_8() {
    let matrix = matrix(40, &[], 1.0, 1);
    let plain = Plain { matrix: &matrix, loss: Loss::Nearest, selection: Selection::Euclidean };
    let across = study::split(&Classes((0..40).map(|row| Some(row % 4)).collect()), &mut fastrand::Rng::with_seed(0));
    assert!((0..4).all(|class| across.database.iter().filter(|&row| row % 4 == class).count() == 5));
    let within = Sets::leave_one_out(across.database.clone());
    let vantages = plain.forward(3, &within.database, |_| within.clone());

    let labels = (0..40).map(|row| Some((row % 4).to_string())).collect();
    let found =
        Study { labels, splits: 1, ..Study::new(3) }.run(&matrix, &()).unwrap().results.remove(0).validation.unwrap();
    assert_close(found.training_loss, plain.overall(&vantages, &within));
    assert_close(found.validation_loss, plain.overall(&vantages, &across));
}

#[test]
fn runs_penalty_and_stopping() {
    let matrix = matrix(60, &[], 1.0, 2);
    let outcome = |study: Study| {
        Study { strategies: vec![Strategy::Random], ..study }.run(&matrix, &()).unwrap().results.remove(0)
    };
    let singly: Vec<_> = (0..4).map(|seed| outcome(Study { seed, ..Study::new(12) }).loss).collect();
    let together = outcome(Study { runs: 4, ..Study::new(12) });
    assert_close(together.loss, singly.iter().sum::<f64>() / 4.0);
    assert_eq!(together.min, singly.iter().copied().fold(9.0, f64::min));
    assert_eq!(together.max, singly.iter().copied().fold(0.0, f64::max));

    let losses = outcome(Study::new(12)).losses;
    let first_rise = (1..12).find(|&p| losses[p] > losses[p - 1]).unwrap();
    assert_eq!(outcome(Study { stop_early: true, ..Study::new(12) }).losses, losses[..first_rise]);
    let cheapest =
        (1..=12).min_by(|&a, &b| (losses[a - 1] + 0.01 * a as f64).total_cmp(&(losses[b - 1] + 0.01 * b as f64)));
    assert_eq!(Some(outcome(Study { penalty: Some(0.01), ..Study::new(12) }).vantages.len()), cheapest);
}
