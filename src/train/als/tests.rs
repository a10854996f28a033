//! Properties of random problems, against the dense equations in double precision.

use super::exact::{Equations, whitening};
use super::*;
use crate::generated::{Generator, OwnedSparse, for_seeds};
use crate::linalg::decompositions::product;

struct Problem {
    /// Each cell's weight, if it is an entry.
    cells: Vec<Vec<Option<f32>>>,
    sizes: [usize; 2],
    factors: usize,
    penalty: f64,
    start: [Vec<f32>; 2],
}

impl Problem {
    /// Its width is on either side of a line's end or of the unrolled case. The first user has no
    /// entries, and later ones have ever more.
    fn new(random: &mut Generator) -> Self {
        let sizes = [(); 2].map(|()| random.pick(&[1, 3, 21, 40, 101]));
        let (factors, penalty) = (random.pick(&[1, 5, 16, 17, 64, 70]), random.pick(&[0.3, 3.0]));
        let mut cell = |user: usize| {
            (random.integer(0..sizes[0]) < user).then(|| random.pick(&[0.0, 0.5, 3.0, 12.0]))
        };
        let cells = (0..sizes[0]).map(|user| (0..sizes[1]).map(|_| cell(user)).collect()).collect();
        let start = sizes.map(|rows| random.floats(rows * factors, -0.5..0.5));
        Self { cells, sizes, factors, penalty, start }
    }

    fn cell(&self, side: usize, row: usize, column: usize) -> Option<f32> {
        if side == 0 { self.cells[row][column] } else { self.cells[column][row] }
    }

    fn weights(&self, side: usize) -> OwnedSparse {
        let (mut starts, mut columns, mut values) = (vec![0], vec![], vec![]);
        for row in 0..self.sizes[side] {
            for column in 0..self.sizes[1 - side] {
                columns.extend(self.cell(side, row, column).map(|_| column as u32));
                values.extend(self.cell(side, row, column));
            }
            starts.push(columns.len());
        }
        OwnedSparse { starts, columns, values }
    }

    fn matrix<'a>(&self, values: &'a [f32]) -> Matrix<'a> {
        Matrix { values, rows: values.len() / self.factors, width: self.factors }
    }

    fn doubles(&self, values: &[f32]) -> Mat<f64> {
        let Matrix { rows, width, .. } = self.matrix(values);
        Mat::from_fn(rows, width, |row, d| values[row * width + d].into())
    }

    fn begin(&self) -> Als {
        Als::new(self.start.each_ref().map(|start| self.matrix(start)), self.penalty).unwrap()
    }

    fn half_epoch(&self, als: &mut Als, exec: Exec, side: usize, steps: usize) -> f64 {
        als.half_epoch(exec, side, self.weights(side).view(), steps).unwrap()
    }

    fn fitted(&self, als: &Als) -> [Mat<f64>; 2] {
        [0, 1].map(|side| {
            let mut out = vec![f32::NAN; self.sizes[side] * self.factors];
            als.factors(Exec::serial(), side, &mut out);
            self.doubles(&out)
        })
    }

    fn loss(&self, [users, items]: &[Mat<f64>; 2]) -> f64 {
        let scores = product(users.as_ref(), items.transpose());
        let mut loss = self.penalty * (users.squared_norm_l2() + items.squared_norm_l2());
        for (user, cells) in self.cells.iter().enumerate() {
            for (item, cell) in cells.iter().enumerate() {
                let (confidence, target) = cell.map_or((1.0, 0.0), |w| (1.0 + f64::from(w), 1.0));
                loss += confidence * (target - scores[(user, item)]).powi(2);
            }
        }
        loss
    }

    /// The largest slope of the loss in any factor of `side`.
    fn slope(&self, side: usize, own: &Mat<f64>, fixed: &Mat<f64>) -> f64 {
        let scores = product(own.as_ref(), fixed.transpose());
        let errors = Mat::from_fn(own.nrows(), fixed.nrows(), |row, column| {
            let score = scores[(row, column)];
            self.cell(side, row, column).map_or(score, |w| f64::from(1.0 + w) * (score - 1.0))
        });
        (product(errors.as_ref(), fixed.as_ref()) + self.penalty * own).norm_max()
    }
}

#[test]
fn the_loss_is_that_of_every_cell_and_never_rises() {
    for_seeds(24, |exec, random| {
        let problem = Problem::new(random);
        let mut als = problem.begin();
        let mut before = problem.loss(&problem.fitted(&als));
        for half in 0..12 {
            let loss = problem.half_epoch(&mut als, exec, half % 2, 1 + half % 3);
            let rounding = 1e-5 * (1.0 + before);
            assert!((loss - problem.loss(&problem.fitted(&als))).abs() < 10.0 * rounding);
            assert!(loss <= before + rounding, "{loss} after {before}");
            before = loss;
        }
    });
}

#[test]
fn many_steps_reach_the_minimum_and_leave_the_other_side() {
    for_seeds(24, |exec, random| {
        let problem = Problem::new(random);
        let mut als = problem.begin();
        for side in [0, 1, 0] {
            let fixed = &problem.fitted(&als)[1 - side];
            problem.half_epoch(&mut als, exec, side, 60);
            let after = problem.fitted(&als);
            assert!(after.iter().all(|table| table.is_all_finite()));
            assert!(problem.slope(side, &after[side], fixed) < 1e-3);
            assert!((&after[1 - side] - fixed).norm_max() < 1e-5);
        }
    });
}

#[test]
fn folding_in_reaches_the_minimum() {
    for_seeds(24, |exec, random| {
        let problem = Problem::new(random);
        let (weights, fixed) = (problem.weights(0), problem.matrix(&problem.start[1]));
        let whitening = whitening(fixed.gram(exec).unwrap().as_ref(), problem.penalty).unwrap();
        let mut out = vec![f32::NAN; problem.start[0].len()];
        Equations { weights: weights.view(), fixed, whitening: whitening.as_ref(), right: None }
            .solve(exec, &mut out)
            .unwrap();
        assert!(out.iter().all(|x| x.is_finite()));
        assert!(problem.slope(0, &problem.doubles(&out), &problem.doubles(fixed.values)) < 1e-3);
    });
}
