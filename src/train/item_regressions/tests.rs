//! Properties of the regressions, on seeded random histories.

use super::*;
use crate::generated::Generator;

struct Data {
    starts: Vec<usize>,
    columns: Vec<u32>,
    weights: Vec<f32>,
    items: usize,
}

impl Data {
    /// A few items are popular and most are rare. Some users and some items have nothing.
    fn random(seed: u64, users: usize, items: usize, longest: u32) -> Self {
        let mut random = Generator::new(seed);
        let mut below = |limit: u32| random.integer(0..limit as usize) as u32;
        let (mut starts, mut columns) = (vec![0], Vec::new());
        for _ in 0..users {
            for _ in 0..below(longest) {
                let limit = 1 + below(items as u32);
                let item = (below(limit) * 7 + 3) % items as u32;
                if !columns[starts[starts.len() - 1]..].contains(&item) {
                    columns.push(item);
                }
            }
            starts.push(columns.len());
        }
        let weights = (0..users).map(|_| (1 + below(8)) as f32 / 4.0).collect();
        Self { starts, columns, weights, items }
    }

    fn histories(&self) -> Sparse<'_> {
        Sparse { starts: &self.starts, columns: &self.columns, values: &[] }
    }

    fn regressions<'a>(&'a self, neighbors: &'a [u32]) -> ItemRegressions<'a> {
        ItemRegressions {
            histories: self.histories(),
            user_weights: &self.weights,
            neighbors,
            penalty: 2.0,
            penalty_share: 0.25,
            longest_history: u16::MAX,
            negligible: 0.0,
            solved: usize::MAX,
            fade: &[],
        }
    }

    fn gram(&self) -> Vec<Vec<f64>> {
        let mut gram = vec![vec![0.0; self.items]; self.items];
        for (user, &weight) in self.weights.iter().enumerate() {
            let history = self.histories().columns(user);
            for (&i, &j) in history.iter().flat_map(|i| history.iter().map(move |j| (i, j))) {
                gram[i as usize][j as usize] += f64::from(weight);
            }
        }
        gram
    }
}

/// For each target, its neighbours with their weights.
fn by_target(fitted: Coefficients) -> Vec<Vec<(usize, f32)>> {
    let Coefficients { starts, sources, weights } = &fitted;
    let rows = Sparse { starts, columns: sources, values: weights };
    (0..rows.rows()).map(|target| rows.row(target).collect()).collect()
}

#[test]
fn weights_satisfy_the_normal_equations() {
    // The last two have all items as neighbours, in one block of pivots and in three.
    for (seed, items, most) in [(0, 900, 12), (1, 60, 37), (2, 30, 29), (3, 200, 199)] {
        let data = Data::random(seed, 300, items, 25);
        let fitted = data.regressions(&vec![most; items]).fit(Exec::serial(), &|| ()).unwrap();
        let gram = data.gram();
        for (i, weights) in by_target(fitted).iter().enumerate() {
            let met = (0..items).filter(|&j| j != i && gram[j][i] > 0.0).count();
            assert!((met.min(most as usize)..=most as usize).contains(&weights.len()));
            for &(j, weight) in weights {
                let fit: f64 = weights.iter().map(|&(k, w)| gram[j][k] * f64::from(w)).sum();
                let penalty = (2.0 + 0.25 * gram[j][j]) * f64::from(weight);
                assert!(j != i && (fit + penalty - gram[j][i]).abs() < 1e-3, "{seed} {i} {j}");
            }
        }
    }
}

#[test]
fn no_item_that_is_left_out_scores_higher_than_a_neighbor() {
    for (seed, items) in [(0, 2000), (1, 150)] {
        let data = Data::random(seed, 400, items, 40);
        let neighbors: Vec<u32> = (0..items as u32).map(|item| 1 + item % 9).collect();
        let gram = data.gram();
        let fitted = data.regressions(&neighbors).fit(Exec::serial(), &|| ()).unwrap();
        for (i, weights) in by_target(fitted).iter().enumerate() {
            let score = |j: usize| gram[j][i] / gram[j][j].sqrt().max(1e-9);
            let worst = weights.iter().map(|&(j, _)| score(j)).reduce(f64::min).unwrap_or(0.0);
            let mut others = (0..items).filter(|&j| j != i && weights.iter().all(|w| w.0 != j));
            assert!(others.all(|j| score(j) <= worst * (1.0 + 1e-6)), "{seed} {i}");
        }
    }
}

/// With no scratch, no row of `G` is kept and each regression is a block.
#[test]
fn blocks_kept_rows_and_threads_change_no_bit() {
    for (seed, items, most) in [(0, 1500, 20), (1, 80, 30), (2, 200, 199)] {
        let (data, neighbors) = (Data::random(seed, 400, items, 20), vec![most; items]);
        let fit = |threads, scratch| {
            let exec = Exec { threads, ..Exec::serial() };
            let progress = Progress::new(items, &|| ());
            by_target(data.regressions(&neighbors).fit_within(exec, &progress, scratch).unwrap())
        };
        let expected = fit(1, 1 << 20);
        for (threads, scratch) in [(1, 0), (2, 2000), (3, 1 << 20)] {
            assert_eq!(fit(threads, scratch), expected);
        }
    }
}

#[test]
fn a_long_history_keeps_its_diagonal_and_meets_few_items() {
    let columns: Vec<u32> = (0..1003).rev().collect();
    let history = Sparse { starts: &[0, 1003], columns: &columns, values: &[] };
    let gram = Gram::new(Exec::serial(), history, &[2.0], 1003, 10, &[], true).unwrap();
    for rank in 0..1003 {
        let mut row = vec![0.0; 1003];
        assert!(gram.add_row(rank, Columns::All, &mut row) <= 10);
        let expected = (0..1003).map(|other| if other % 101 == rank % 101 { 2.0 } else { 0.0 });
        assert!(row.into_iter().eq(expected) && gram.diagonal[rank] == 2.0);
    }
}

#[test]
fn a_stopped_fit_returns_without_a_panic() {
    let data = Data::random(0, 50, 40, 10);
    let exec = Exec { stop: &true.into(), ..Exec::serial() };
    for most in [5, 39] {
        assert_eq!(data.regressions(&[most; 40]).fit(exec, &|| ()).unwrap().entries(), 0);
    }
}
