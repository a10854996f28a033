//! An epoch equals the textbook's updates, made one number at a time in `f64`.

use super::{Bucketed, Model};
use crate::data::sparse::Sparse;
use crate::generated::{Generator, assert_close, for_seeds};
use crate::metrics::Errors;
use crate::neighbors::links::LinkRates;
use crate::train::sgd::item_terms::ItemTerms;
use crate::train::sgd::plan::CONFLICT;
use crate::train::sgd::summed_gradient::SummedGradient;
use crate::train::sgd::user_major::UserMajorEpoch;
use crate::train::sgd::{BIAS, BIAS_PENALTY, PACE, PENALTY, Rates, grid, stride};

const RATES: Rates =
    Rates { factor: 0.03, bias: 0.02, error_cap: 0.9, logistic: None, non_negative: false };
const OFFSET: f32 = 0.25;
/// Rows of several lengths that the kernels unroll, and of some that they do not.
const FACTORS: [usize; 8] = [0, 1, 8, 13, 32, 37, 64, 67];
const TOLERANCE: f64 = 2e-5;

fn descend(value: &mut f64, rate: impl Into<f64>, gradient: f64, penalty: impl Into<f64>) {
    *value += rate.into() * (gradient - penalty.into() * *value);
}

#[derive(Clone)]
struct Row {
    bias: f64,
    factors: Vec<f64>,
    penalty: f32,
    bias_penalty: f32,
    pace: f32,
}

impl Row {
    fn step(&mut self, pace: f32, bias_gradient: f64, gradient: impl Fn(usize) -> f64) {
        descend(&mut self.bias, pace * RATES.bias, bias_gradient, self.bias_penalty);
        for (d, factor) in self.factors.iter_mut().enumerate() {
            descend(factor, pace * RATES.factor, gradient(d), self.penalty);
        }
    }
}

struct Textbook {
    users: Vec<Row>,
    items: Vec<Row>,
    errors: [f64; 2],
}

impl Textbook {
    fn of(model: &Model) -> Self {
        let [users, items] = model.tables.each_ref().map(|table| {
            let rows = table.chunks(stride(model.factors)).map(|row| Row {
                bias: row[0][BIAS].into(),
                factors: row[1..].as_flattened()[..model.factors]
                    .iter()
                    .map(|&x| x.into())
                    .collect(),
                penalty: row[0][PENALTY],
                bias_penalty: row[0][BIAS_PENALTY],
                pace: row[0][PACE],
            });
            rows.collect()
        });
        Self { users, items, errors: [0.0; 2] }
    }

    /// Notes the error of predicting `target` with `z` as the user's factors, and gives it capped.
    fn error(&mut self, user: usize, item: usize, z: &[f64], target: f64) -> f64 {
        let product: f64 = z.iter().zip(&self.items[item].factors).map(|(z, q)| z * q).sum();
        let error = target - self.users[user].bias - self.items[item].bias - product;
        self.errors = [self.errors[0] + error * error, self.errors[1] + error.abs()];
        error.clamp((-RATES.error_cap).into(), RATES.error_cap.into())
    }

    /// One step on both rows. Gives the capped error and the item's old factors.
    fn step(&mut self, user: usize, item: usize, z: &[f64], target: f64) -> (f64, Vec<f64>) {
        let (error, q) = (self.error(user, item, z, target), self.items[item].factors.clone());
        self.users[user].step(1.0, error, |d| error * q[d]);
        self.items[item].step(1.0, error, |d| error * z[d]);
        (error, q)
    }

    #[track_caller]
    fn check(&self, model: &Model, errors: Errors) {
        let numbers = |of: &Self| -> Vec<f64> {
            let rows = of.users.iter().chain(&of.items);
            rows.flat_map(|row| [&[row.bias], &row.factors[..]].concat()).collect()
        };
        assert_close(&numbers(&Self::of(model)), &numbers(self), TOLERANCE);
        assert_close(&[errors.squared, errors.absolute], &self.errors, TOLERANCE);
    }
}

/// A model and its numbers of users and items. With few items, neighbouring updates conflict.
fn start(random: &mut Generator) -> (Model, usize, usize) {
    let (users, items) = (random.integer(1..40), random.pick(&[2, 9, 40]));
    let factors = random.pick(&FACTORS);
    (Model::new(random, [users, items], factors, 0.5), users, items)
}

#[test]
fn a_grid_epoch_takes_every_rating_once_in_the_order_of_its_rounds() {
    for_seeds(60, |exec, random| {
        let (mut model, users, items) = start(random);
        let (ratings, size) = (random.sparse(users, items, 0..25), random.pick(&[1, 2, 4]));
        let (ratings, salt) = (ratings.view(), random.integer(0..size));
        let grid = Bucketed::new(exec, ratings, items, OFFSET, size);
        let (mut expected, mut visited) = (Textbook::of(&model), Vec::new());
        for (round, stripe) in (0..size * size).map(|n| (n / size, n % size)) {
            let block = stripe ^ round ^ salt;
            let ends = &grid.starts[stripe * (size + 1) + block..];
            for &[row, column, _] in &grid.entries[ends[0]..ends[1]] {
                let user = grid.bounds[0][stripe] + (row & !CONFLICT) as usize;
                let item = grid.bounds[1][block] + column as usize;
                let (_, rating) = ratings.row(user).find(|entry| entry.0 == item).unwrap();
                let p = expected.users[user].factors.clone();
                expected.step(user, item, &p, (rating - OFFSET).into());
                visited.push((user, item));
            }
        }
        visited.sort_unstable();
        visited.dedup();
        assert_eq!(visited.len(), ratings.values.len());
        let errors = grid::epoch(exec, &grid.plan(), model.tables(), RATES, salt);
        expected.check(&model, errors);
    });
}

#[test]
fn a_user_epoch_moves_each_user_once_by_the_summed_gradient() {
    for_seeds(36, |exec, random| {
        let (mut model, users, items) = start(random);
        let (ratings, order) = (random.sparse(users, items, 0..25), random.permutation(users));
        let (ratings, mut expected) = (ratings.view(), Textbook::of(&model));
        for user in order.iter().map(|&user| user as usize) {
            let Row { factors: p, pace, .. } = expected.users[user].clone();
            let (mut error_sum, mut gradient) = (0.0, vec![0.0; p.len()]);
            for (item, rating) in ratings.row(user) {
                let error = expected.error(user, item, &p, (rating - OFFSET).into());
                error_sum += error;
                gradient
                    .iter_mut()
                    .zip(&expected.items[item].factors)
                    .for_each(|(g, q)| *g += error * q);
                expected.items[item].step(1.0, error, |d| error * p[d]);
            }
            expected.users[user].step(pace, error_sum, |d| gradient[d]);
        }
        let gradient = SummedGradient { weights: None, ratings, offset: OFFSET, rates: RATES };
        let errors = gradient.user_epoch(exec, &order, model.tables(), false);
        expected.check(&model, errors);
    });
}

/// The position in `neighbors`, and the user's deviation, of each neighbour that the user rated.
fn rated_neighbors(
    neighbors: Sparse,
    item: usize,
    deviations: Sparse,
    user: usize,
) -> Vec<(usize, f64)> {
    let deviation =
        |at: usize| deviations.row(user).find(|d| d.0 == neighbors.columns[at] as usize);
    neighbors.span(item).filter_map(|at| Some((at, deviation(at)?.1.into()))).collect()
}

#[test]
fn a_user_major_epoch_equals_moving_every_y_at_every_step() {
    for_seeds(48, |exec, random| {
        let (mut model, users, items) = start(random);
        let (ratings, order) = (random.sparse(users, items, 0..25), &random.permutation(users));
        let (ratings, most) = (ratings.view(), random.pick(&[1, 6, 20]));
        let (neighbors, deviations) =
            (random.sparse(items, items, 0..most), &random.floats(ratings.values.len(), -1.0..1.0));
        let (neighbors, factors) = (neighbors.view(), model.factors);
        let mut terms =
            ItemTerms::new((ratings, None), &[], items, factors, (most > 1).then_some(neighbors))
                .unwrap();
        let first_y = random.floats(items * factors, -0.2..0.2);
        terms.implicit.copy_from(&first_y);
        let link_rates = LinkRates { rates: [0.05, 0.04], penalties: [0.2, 0.3] };
        let epoch = UserMajorEpoch {
            weights: None,
            unrated: &[],
            ratings,
            deviations,
            offset: OFFSET,
            order,
            rates: RATES,
            implicit_rate: 0.01,
            implicit_penalty: 0.1,
            link_rates,
        };

        let (mut expected, mut penalty) = (Textbook::of(&model), 0.0);
        let mut y: Vec<f64> = first_y.into_iter().map(f64::from).collect();
        let [mut w, mut c] = [(); 2].map(|()| vec![0.0; neighbors.columns.len()]);
        let LinkRates { rates, penalties } = link_rates;
        let y_of = |user: usize, d: usize| ratings.row(user).map(move |(j, _)| j * factors + d);
        for user in order.iter().map(|&user| user as usize) {
            let norm = (ratings.row(user).len() as f64).powf(-0.5);
            for (item, rating) in ratings.row(user) {
                let term = |d: usize| norm * y_of(user, d).map(|at| y[at]).sum::<f64>();
                let z: Vec<_> =
                    (0..factors).map(|d| expected.users[user].factors[d] + term(d)).collect();
                let links = rated_neighbors(
                    neighbors,
                    item,
                    Sparse { values: deviations, ..ratings },
                    user,
                );
                let share = (links.len() as f64).powf(-0.5);
                let linked: f64 = links.iter().map(|&(at, d)| share * (d * w[at] + c[at])).sum();
                let (error, q) = expected.step(user, item, &z, f64::from(rating - OFFSET) - linked);
                for (d, q) in q.iter().enumerate() {
                    y_of(user, d).for_each(|at| descend(&mut y[at], 0.01, error * norm * q, 0.1));
                }
                for (at, deviation) in links {
                    penalty += f64::from(penalties[0]) * w[at] * w[at]
                        + f64::from(penalties[1]) * c[at] * c[at];
                    descend(&mut w[at], rates[0], error * share * deviation, penalties[0]);
                    descend(&mut c[at], rates[1], error * share, penalties[1]);
                }
            }
        }
        for user in 0..users {
            let squares: f64 =
                (0..factors).flat_map(|d| y_of(user, d)).map(|at| y[at] * y[at]).sum();
            penalty += 0.1 * ratings.row(user).len() as f64 * squares;
        }

        let totals = epoch.run(exec, model.tables(), &mut terms, false);
        expected.check(&model, totals.0);
        assert_close(&[totals.1], &[penalty], TOLERANCE);
        assert_close(&terms.implicit.rows().collect::<Vec<_>>().concat(), &y, TOLERANCE);
        let mut weights = [(); 2].map(|()| vec![f32::NAN; w.len()]);
        if let Some(links) = terms.links {
            links.copy_weights_to(weights.each_mut().map(Vec::as_mut_slice));
        }
        assert_close(&weights.concat(), &[w, c].concat(), TOLERANCE);
    });
}
