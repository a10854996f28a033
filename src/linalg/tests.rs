//! Solves and decompositions against plain computations in `f64`.

use super::decompositions::{Mat, cholesky, eigh, invert_lower, product, svd};
use super::fold_in::FoldIn;
use super::padded::Matrix;
use crate::Error;
use crate::generated::{Generator, assert_close, for_seeds};

fn random_matrix(random: &mut Generator, rows: usize, columns: usize) -> Mat<f64> {
    let values = random.floats(rows * columns, -1.0..1.0);
    Mat::from_fn(rows, columns, |i, j| values[i * columns + j].into())
}

/// The entries of a matrix, row after row.
fn entries(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    (0..rows * columns).map(|at| entry(at / columns, at % columns)).collect()
}

fn flat(matrix: &Mat<f64>) -> Vec<f64> {
    entries(matrix.nrows(), matrix.ncols(), |i, j| matrix[(i, j)])
}

fn sum(count: usize, term: impl Fn(usize) -> f64) -> f64 {
    (0..count).map(term).sum()
}

/// Gauss-Jordan elimination, of a positive definite system whose last column is its right side.
fn eliminate(mut system: Vec<Vec<f64>>) -> Vec<f64> {
    for j in 0..system.len() {
        let pivot: Vec<_> = system[j].iter().map(|x| x / system[j][j]).collect();
        for row in &mut system {
            let multiple = row[j];
            row.iter_mut().zip(&pivot).for_each(|(x, p)| *x -= multiple * p);
        }
        system[j] = pivot;
    }
    system.iter().map(|row| row[system.len()]).collect()
}

/// Rows have from no ratings to more than a batch, so both the dual and the primal form are used.
#[test]
fn folding_in_solves_the_normal_equations() {
    for_seeds(60, |exec, random| {
        let (rows, columns) = (random.integer(1..40), 90);
        let (width, most) = (random.pick(&[0, 1, 6, 7, 8, 18, 31]), random.pick(&[6, 25, 90]));
        let (size, ratings) = (width + 1, random.sparse(rows, columns, 0..most));
        let (ratings, values) = (ratings.view(), &random.floats(columns * width, -1.0..1.0));
        let mut prior_stds = random.floats(2 * rows, 0.1..1.0);
        prior_stds[0] *= random.pick(&[0.0, 1.0]);
        let (prior_stds, factors) =
            (prior_stds.as_chunks().0, Matrix { values, rows: columns, width });
        let given = random.pick(&[false, true]).then(|| random_matrix(random, size, size));
        let (mut biases, mut solved) = (vec![f32::NAN; rows], vec![f32::NAN; rows * width]);
        let precisions = random.pick(&[false, true]).then(|| random.floats(columns, 0.2..3.0));
        let precisions = precisions.as_deref();
        let fold_in = FoldIn {
            rating_weights: None,
            ratings,
            factors,
            precisions,
            prior_stds,
            root: given.as_ref().map(Mat::as_ref),
        };
        fold_in.solve(exec, &mut biases, &mut solved).unwrap();

        let root = given.unwrap_or_else(|| Mat::identity(size, size));
        for row in 0..rows {
            // The weights are `scale * white`, where `white` has a standard normal prior.
            let scale = |i: usize, j: usize| root[(i, j)] * f64::from(prior_stds[row][j.min(1)]);
            let mut system: Vec<Vec<f64>> =
                (0..size).map(|i| (0..=size).map(|j| f64::from(i == j)).collect()).collect();
            for (column, rating) in ratings.row(row) {
                let design = [&[1.0], factors.row(column)].concat();
                let scaled = (0..size).map(|j| sum(size, |i| f64::from(design[i]) * scale(i, j)));
                let weight = precisions.map_or(1.0, |each| f64::from(each[column]).sqrt());
                let x: Vec<_> = scaled.chain([rating.into()]).map(|x| weight * x).collect();
                for (equation, left) in system.iter_mut().zip(&x) {
                    equation.iter_mut().zip(&x).for_each(|(sum, right)| *sum += left * right);
                }
            }
            let white = eliminate(system);
            let expected = entries(size, 1, |i, _| sum(size, |j| scale(i, j) * white[j]));
            assert_close(
                &[&[biases[row]], &solved[row * width..][..width]].concat(),
                &expected,
                2e-4,
            );
        }
    });
}

#[test]
fn tall_products_match_their_sums() {
    for_seeds(24, |exec, random| {
        let (rows, width) = (random.pick(&[0, 1, 9, 2100]), random.pick(&[0, 3, 8, 17]));
        let (columns, values) = (random.pick(&[0, 5, 16]), &random.floats(rows * width, -1.0..1.0));
        let (tall, small) = (Matrix { values, rows, width }, random_matrix(random, width, columns));
        let at = |i: usize, j: usize| f64::from(values[i * width + j]);
        let expected = entries(width, width, |i, j| sum(rows, |k| at(k, i) * at(k, j)));
        assert_close(&flat(&tall.gram(exec).unwrap()), &expected, 1e-5);
        let mut out = vec![f32::NAN; rows * columns];
        tall.multiply(exec, small.as_ref(), &mut out).unwrap();
        let expected = entries(rows, columns, |i, j| sum(width, |k| at(i, k) * small[(k, j)]));
        assert_close(&out, &expected, 1e-5);
    });
}

#[test]
fn decompositions_give_their_matrix_back() {
    for_seeds(12, |_, random| {
        let n = random.integer(1..40);
        let check = |expected: &Mat<f64>, term: &dyn Fn(usize, usize, usize) -> f64| {
            assert_close(&entries(n, n, |i, j| sum(n, |k| term(i, j, k))), &flat(expected), 1e-9);
        };
        let (a, identity) = (random_matrix(random, n, n), Mat::identity(n, n));
        let square = product(a.as_ref(), a.transpose());
        check(&square, &|i, j, k| a[(i, k)] * a[(j, k)]);

        let (values, vectors) = eigh(square.as_ref()).unwrap();
        assert!(values.is_sorted());
        check(&square, &|i, j, k| vectors[(i, k)] * values[k] * vectors[(j, k)]);
        check(&identity, &|i, j, k| vectors[(k, i)] * vectors[(k, j)]);

        let (left, singular, right) = svd(a.as_ref()).unwrap();
        check(&a, &|i, j, k| left[(i, k)] * singular[k] * right[(k, j)]);
        assert_close(&entries(n, 1, |k, _| singular[n - 1 - k].powi(2)), &values, 1e-9);

        let lower = cholesky(square.as_ref()).unwrap();
        check(&square, &|i, j, k| lower[(i, k)] * lower[(j, k)]);
        let inverse = invert_lower(lower.as_ref());
        check(&identity, &|i, j, k| lower[(i, k)] * inverse[(k, j)]);
    });
}

#[test]
fn a_matrix_that_cannot_be_decomposed_is_an_error() {
    for bad in [f64::NAN, f64::INFINITY] {
        let matrix = Mat::from_fn(5, 5, |i, j| if i + j == 3 { bad } else { 1.0 });
        assert_eq!(eigh(matrix.as_ref()).err(), Some(Error::NotFinite));
        assert_eq!(svd(matrix.as_ref()).err(), Some(Error::NotFinite));
        assert_eq!(cholesky(matrix.as_ref()).err(), Some(Error::NotFinite));
    }
    let indefinite = Mat::from_fn(2, 2, |i, j| if i == j { 1.0 } else { 2.0 });
    assert_eq!(cholesky(indefinite.as_ref()).err(), Some(Error::NotPositiveDefinite));
}
