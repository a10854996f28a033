//! Each kernel on generated ratings: `cargo bench --features criterion`. Throughput is in ratings.

use std::hint::black_box;

use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};
use fearless_simd::{dispatch, f32x8, prelude::*};
use latentia::data::sparse::Sparse;
use latentia::linalg::noise::Noise;
use latentia::linalg::padded::Matrix;
use latentia::linalg::ridge::Ridge;
use latentia::neighbors::links::LinkRates;
use latentia::neighbors::similarity::Similarity;
use latentia::serve::item_weights::ItemWeights;
use latentia::serve::predict::{FactorForm, Side};
use latentia::serve::rank::{Filter, Lists};
use latentia::train::als::Als;
use latentia::train::item_regressions::ItemRegressions;
use latentia::train::sgd::grid::{self, GridPlan};
use latentia::train::sgd::item_terms::ItemTerms;
use latentia::train::sgd::summed_gradient::SummedGradient;
use latentia::train::sgd::user_major::UserMajorEpoch;
use latentia::train::sgd::{self, Headers, Rates, Tables};
use latentia::{Chunk, Exec, LANES, metrics, train::baseline, train::gibbs};

const RATES: Rates =
    Rates { factor: 1e-4, bias: 1e-4, error_cap: 5.0, logistic: None, non_negative: false };
/// Users, and also items. Every user rates `EACH` items.
const ROWS: usize = 2048;
const EACH: usize = 64;

/// On a cache line, as the library's tables are.
fn table(rows: usize, stride: usize) -> &'static mut [Chunk] {
    let width = stride * LANES;
    let spare = vec![0.0f32; rows * width + 16].leak();
    let start = spare[usize::from(sgd::is_wide(stride)) * LANES..].as_ptr().align_offset(64);
    let table = spare[start..][..rows * width].as_chunks_mut().0;
    for (index, row) in table.chunks_exact_mut(stride).enumerate() {
        Noise::new(0, index).fill(0.1, row[1..].as_flattened_mut());
    }
    let (zeros, paces) = (&vec![0.0; rows], &vec![1.0; rows]);
    Headers { penalties: zeros, bias_penalties: zeros, charges: zeros, paces }.write(table, stride);
    table
}

fn rating(n: usize) -> f32 {
    (n * n % 5) as f32 - 2.0
}

/// One block whose rows all fit the first cache, which shows what the arithmetic alone costs, and
/// one that needs the second.
fn grid(criterion: &mut Criterion) {
    const COUNT: usize = 1 << 14;
    let mut group = criterion.benchmark_group("grid");
    group.throughput(Throughput::Elements(COUNT as u64));
    for (cache, bytes) in [("L1", 16 << 10), ("L2", 256 << 10)] {
        for factors in [32, 128] {
            let stride = sgd::stride(factors);
            let side = bytes / 2 / (stride * size_of::<Chunk>());
            let entry = |n: usize| [n % side, (n + n / side * 4) % side].map(|at| at as u32);
            let entries: Vec<_> =
                (0..COUNT).map(|n| [entry(n)[0], entry(n)[1], rating(n).to_bits()]).collect();
            let bounds = &[0, side];
            let plan = GridPlan {
                entries: &entries,
                starts: &[0, COUNT],
                row_bounds: bounds,
                column_bounds: bounds,
            };
            let (rows, columns) = (table(side, stride), table(side, stride));
            group.bench_function(format!("{factors} factors in {cache}"), |bench| {
                let exec = Exec::serial();
                bench.iter(|| grid::epoch(exec, &plan, Tables { rows, columns, stride }, RATES, 0));
            });
        }
    }
}

/// The most vector operations of each kind that this CPU does, to hold the kernel against.
fn limits(criterion: &mut Criterion) {
    const COUNT: usize = 12 * 32;
    let mut group = criterion.benchmark_group("limit");
    let (level, chunks) = (Exec::serial().level, table(COUNT, 1));
    group.throughput(Throughput::Elements(100 * COUNT as u64));
    group.bench_function("multiply-adds", |bench| {
        bench.iter(|| {
            dispatch!(level, simd => {
                let mut sums = black_box([f32x8::splat(simd, 1.0); 12]);
                let half = black_box(sums[0] * 0.5);
                for _ in 0..100 * COUNT / 12 {
                    for sum in &mut sums {
                        *sum = sum.mul_add(half, half);
                    }
                }
                black_box(sums);
            })
        });
    });
    group.bench_function("loads and stores", |bench| {
        bench.iter(|| {
            dispatch!(level, simd => for _ in 0..100 {
                for chunk in black_box(&mut *chunks).iter_mut() {
                    *chunk = (-f32x8::load_array(simd, *chunk)).into();
                }
            })
        });
    });
}

fn by_row(criterion: &mut Criterion) {
    let (exec, stride, chunks) = (Exec::serial(), 5, 4);
    let starts: Vec<_> = (0..=ROWS).map(|row| row * EACH).collect();
    let items: Vec<_> = (0..ROWS * EACH).map(|n| ((n / EACH + n * 31) % ROWS) as u32).collect();
    let users: Vec<_> = (0..ROWS * EACH).map(|n| (n / EACH) as u32).collect();
    let values: Vec<_> = (0..ROWS * EACH).map(rating).collect();
    let ratings = Sparse { starts: &starts, columns: &items, values: &values };
    let order: Vec<_> = (0..ROWS as u32).collect();
    let (rows, columns) = (table(ROWS, stride), table(ROWS, stride));
    let (vectors, fixed) = (table(ROWS, chunks), &*table(ROWS, chunks));
    let zeros = &[0.0; ROWS];
    let (actual, out) = (&vec![1.0; values.len()], &mut vec![0.0; values.len()]);

    let mut group = criterion.benchmark_group("32 factors");
    group.throughput(Throughput::Elements(values.len() as u64));
    let mut time = |name: &str, kernel: &mut dyn FnMut()| {
        group.bench_function(name, |bench| bench.iter(&mut *kernel));
    };
    let epoch = UserMajorEpoch {
        weights: None,
        unrated: &[],
        ratings,
        deviations: &values,
        offset: 0.0,
        order: &order,
        rates: RATES,
        implicit_rate: 1e-4,
        implicit_penalty: 0.01,
        link_rates: LinkRates { rates: [1e-4; 2], penalties: [0.01; 2] },
    };
    for (name, neighbors) in [("svd++", None), ("integrated", Some(ratings))] {
        let mut terms = ItemTerms::new((ratings, None), &[], ROWS, 32, neighbors).unwrap();
        terms.implicit.fill_normal(exec, 0, 0.1);
        time(name, &mut || {
            epoch.run(exec, Tables { rows, columns, stride }, &mut terms, false);
        });
    }
    let gradient = SummedGradient { weights: None, ratings, offset: 0.0, rates: RATES };
    time("user steps", &mut || {
        gradient.user_epoch(exec, &order, Tables { rows, columns, stride }, false);
    });
    let velocity = table(ROWS, stride);
    time("batch gradient", &mut || {
        gradient.accelerate(exec, [rows, columns], stride, 0.5, velocity);
    });
    let (prior_stds, sample) = (&[[1.0; 2]; ROWS], Some((1.0, 0)));
    let ridge = Ridge {
        rating_weights: None,
        ratings,
        design: fixed,
        shifts: zeros,
        precisions: None,
        chunks,
        size: 32,
        prior_stds,
        sample,
    };
    time("gibbs rows", &mut || {
        ridge.solve_rows(exec, vectors);
    });
    let (norms, residuals) = (&[0.125; ROWS], table(ROWS, chunks));
    let conditional =
        gibbs::ImplicitConditional { raters: ratings, norms, beta: 1.0, noise: fixed, chunks };
    time("gibbs implicit", &mut || conditional.draw(exec, vectors, residuals));
    let similarity = Similarity {
        rows: ratings,
        columns: ratings,
        others: ratings,
        centred: false,
        shrinkage: 9.0,
    };
    let square = &mut vec![0.0; ROWS * ROWS];
    time("similarities", &mut || similarity.table(exec, &order, square));
    let side = Side {
        biases: zeros,
        factors: fixed.as_flattened(),
        width: chunks * LANES,
        ..Side::default()
    };
    let form = FactorForm { offset: 0.0, users: side, items: side };
    time("predict", &mut || form.predict(exec, 0.0, &users, &items, out));
    let (biases, sums) = (&mut [0.0; ROWS], &mut [0.0; ROWS]);
    time("baseline", &mut || {
        baseline::alternate((ratings, None), 0.0, 3.0, &[0.0; ROWS], biases, sums);
    });
    time("errors", &mut || {
        black_box(metrics::errors(black_box(actual), out));
    });
}

/// Half epochs on rows that are long enough to show the steps, and on empty ones for the products.
fn als(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("als");
    for width in [64, 256] {
        let values = &mut vec![0.0; ROWS * width];
        Noise::new(0, 0).fill(0.1, &mut *values);
        for (name, each) in [("entries", EACH), ("empty rows", 0)] {
            let starts: Vec<_> = (0..=ROWS).map(|row| row * each).collect();
            let columns: Vec<_> =
                (0..ROWS * each).map(|n| ((n / EACH + n * 31) % ROWS) as u32).collect();
            let weights =
                Sparse { starts: &starts, columns: &columns, values: &vec![9.0; columns.len()] };
            group.throughput(Throughput::Elements((ROWS * each.max(1)) as u64));
            group.bench_function(format!("{width} factors, {name}"), |bench| {
                // Rows that have converged would skip their steps, so each run starts anew.
                bench.iter_batched_ref(
                    || Als::new([Matrix { values, rows: ROWS, width }; 2], 10.0).unwrap(),
                    |als| als.half_epoch(Exec::serial(), 0, weights, 2).unwrap(),
                    BatchSize::PerIteration,
                );
            });
        }
    }
}

/// EASE with 200 neighbours, on items whose popularity falls with their number. Throughput is in
/// items for the fit, and in users for the lists.
fn item_weights(criterion: &mut Criterion) {
    let (exec, mut starts, mut columns) = (Exec::serial(), vec![0], Vec::new());
    for user in 0..ROWS {
        let draw = |n: usize| ((user * EACH + n) as f64).powi(2) * std::f64::consts::LN_2 % 1.0;
        let mut items: Vec<_> = (0..EACH).map(|n| (draw(n).powi(3) * ROWS as f64) as u32).collect();
        items.sort_unstable();
        items.dedup();
        columns.extend(items);
        starts.push(columns.len());
    }
    let (ones, users) = (vec![1.0; columns.len()], Vec::from_iter(0..ROWS as u32));
    let histories = Sparse { starts: &starts, columns: &columns, values: &ones };
    let regressions = ItemRegressions {
        fade: &[],
        histories,
        user_weights: &ones[..ROWS],
        neighbors: &[200; ROWS],
        penalty: 50.0,
        penalty_share: 1.5,
        longest_history: 4096,
        negligible: 0.0,
        solved: usize::MAX,
    };
    let mut group = criterion.benchmark_group("item weights");
    group.throughput(Throughput::Elements(ROWS as u64)).sample_size(10);
    group.bench_function("fit", |bench| bench.iter(|| regressions.fit(exec, &|| ()).unwrap()));

    let fitted = regressions.fit(exec, &|| ()).unwrap();
    let (starts, count) = (&mut [0; ROWS + 1], fitted.entries());
    let (columns, values) = (&mut vec![0; count], &mut vec![0.0; count]);
    fitted.by_source(exec, starts, columns, values).unwrap();
    let weights = ItemWeights::new(Sparse { starts, columns, values }, ROWS).unwrap();
    let (items, scores) = (&mut vec![0; 10 * ROWS], &mut vec![0.0; 10 * ROWS]);
    group.bench_function("lists", |bench| {
        bench.iter(|| {
            let lists = Lists { items, scores, length: 10 };
            weights.top(exec, histories, &[0.0; ROWS], &users, &Filter::default(), lists);
        });
    });
}

criterion_group!(kernels, grid, limits, by_row, als, item_weights);
criterion_main!(kernels);
