//! Every way of making lists, against a plain sort of all the scores.

use super::{Catalogue, Filter, LeftOut, Lists, from_pairs, from_scores, tiles};
use crate::UNKNOWN;
use crate::generated::{Generator, OwnedSparse, assert_close, for_seeds};
use crate::serve::predict::{FactorForm, Side};

type List = Vec<(u32, f64)>;

/// A length and a filter for some lists.
struct Request {
    lists: usize,
    length: usize,
    allowed: Option<Vec<bool>>,
    left_out: Vec<(OwnedSparse, Vec<u32>)>,
}

impl Request {
    fn new(random: &mut Generator, items: usize) -> Self {
        let (lists, length) = (random.pick(&[1, 5, 13, 110]), random.pick(&[1, 4, 10, 400]));
        let flags = (0..items).map(|_| random.integer(0..4) > 0).collect();
        let left_out = (0..random.integer(0..4)).map(|_| {
            // Some rows, and some of the items in them, are past the end.
            let rows = (0..lists).map(|_| random.pick(&[0, 1, 2, 3, 4, UNKNOWN])).collect();
            (random.sparse(4, items + 70, 0..items / 2 + 2), rows)
        });
        let left_out = left_out.collect();
        Self { lists, length, left_out, allowed: random.pick(&[false, true]).then_some(flags) }
    }

    /// What a kernel makes of the request.
    fn run(&self, kernel: impl FnOnce(&Filter, Lists)) -> Vec<List> {
        let left_out =
            self.left_out.iter().map(|(items, rows)| LeftOut { items: items.view(), rows });
        let filter = Filter { allowed: self.allowed.as_deref(), left_out: left_out.collect() };
        let (length, size) = (self.length, self.lists * self.length);
        let (mut items, mut scores) = (vec![0; size], vec![0.0; size]);
        kernel(&filter, Lists { items: &mut items, scores: &mut scores, length });
        let entries: List = items.into_iter().zip(scores).collect();
        let filled = |list: &[(u32, f64)]| {
            let (found, rest) = list.split_at(list.partition_point(|entry| entry.0 != UNKNOWN));
            assert!(rest.iter().all(|&(item, score)| item == UNKNOWN && score.is_nan()));
            found.to_vec()
        };
        entries.chunks(length).map(filled).collect()
    }

    /// The right lists, given the scored candidates of each.
    fn sorted(&self, candidates: impl Fn(usize) -> List) -> Vec<List> {
        let one = |list: usize| {
            let mut entries = candidates(list);
            entries.retain(|&(item, _)| {
                self.allowed.as_ref().is_none_or(|flags| flags[item as usize])
            });
            for (items, rows) in &self.left_out {
                entries
                    .retain(|(item, _)| !items.view().columns(rows[list] as usize).contains(item));
            }
            entries.sort_by(|a, b| b.1.partial_cmp(&a.1).unwrap().then(a.0.cmp(&b.0)));
            entries.dedup();
            entries.truncate(self.length);
            entries
        };
        (0..self.lists).map(one).collect()
    }
}

/// Few distinct values, so that there are many ties.
fn coarse_scores(random: &mut Generator, count: usize) -> Vec<f64> {
    (0..count).map(|_| random.integer(0..9) as f64 - 4.0).collect()
}

fn some_items(random: &mut Generator, items: usize) -> Vec<u32> {
    random.permutation(items)[..random.integer(0..items + 1)].to_vec()
}

#[test]
fn lists_from_factors_are_the_best_predictions() {
    for_seeds(96, |exec, random| {
        let (count, width) = (random.pick(&[1, 15, 16, 33, 300]), random.pick(&[0, 3, 16, 21, 40]));
        let (request, tied) = (Request::new(random, count), random.pick(&[false, true]));
        // Later dimensions are smaller, as in a fitted model, so that the bounds rule items out.
        let mut table = |rows: usize, width: usize| -> Vec<f32> {
            let values = random.floats(rows * width, -2.0..2.0).into_iter().enumerate();
            let shrunk = values.map(|(at, x)| x / (1 + at % width / 8) as f32);
            shrunk.map(|x| if tied { x.round() } else { x }).collect()
        };
        let users = Side {
            biases: &table(request.lists, 1),
            factors: &table(request.lists, width),
            width,
            ..Side::default()
        };
        let items = Side {
            biases: &table(count, 1),
            factors: &table(count, width),
            width,
            ..Side::default()
        };
        let form = FactorForm { offset: 3.5, users, items };
        let chosen = random.pick(&[false, false, true]).then(|| some_items(random, count));
        let user_length = random.pick(&[0.0, 1.0, 50.0]);
        let catalogue = Catalogue::pack(exec, items, chosen.as_deref(), user_length).unwrap();

        let candidates = chosen.unwrap_or_else(|| (0..count as u32).collect());
        let expected = request.sorted(|user| {
            let mut scores = vec![0.0; candidates.len()];
            form.predict(exec, 0.0, &vec![user as u32; scores.len()], &candidates, &mut scores);
            let plain = |&item: &u32| {
                let products =
                    users.row(user).iter().zip(items.row(item as usize)).map(|(p, q)| p * q);
                3.5 + f64::from(
                    users.biases[user] + items.biases[item as usize] + products.sum::<f32>(),
                )
            };
            assert_close(&scores, &candidates.iter().map(plain).collect::<Vec<_>>(), 1e-5);
            candidates.iter().copied().zip(scores).collect()
        });
        assert_eq!(
            request.run(|filter, out| tiles::top(exec, form, &catalogue, filter, out)),
            expected
        );
    });
}

#[test]
fn lists_from_scores_are_the_best_columns() {
    for_seeds(48, |exec, random| {
        let count = random.integer(1..200);
        let (request, items) = (Request::new(random, count), some_items(random, count));
        let scores = coarse_scores(random, request.lists * items.len());
        let row = |list: usize| scores[list * items.len()..].iter().copied();
        assert_eq!(
            request.run(|filter, out| from_scores(exec, &scores, &items, count, filter, out)),
            request.sorted(|list| items.iter().copied().zip(row(list)).collect()),
        );
    });
}

#[test]
fn lists_from_pairs_have_each_of_their_own_candidates_once() {
    for_seeds(48, |exec, random| {
        let count = random.integer(1..200);
        let request = Request::new(random, count);
        let mut pairs = random.sparse(request.lists, 2 * count, 0..60);
        pairs.columns.iter_mut().for_each(|column| *column /= 2);
        let (pairs, table) = (pairs.view(), coarse_scores(random, request.lists * count));
        let scored = |list: usize| -> List {
            pairs
                .columns(list)
                .iter()
                .map(|&item| (item, table[list * count + item as usize]))
                .collect()
        };
        let scores: Vec<_> = (0..request.lists).flat_map(scored).map(|entry| entry.1).collect();
        assert_eq!(
            request.run(|filter, out| from_pairs(exec, pairs, &scores, count, filter, out)),
            request.sorted(scored),
        );
    });
}
