//! With `hogwild`, threads write to the same items at once, and must still learn what one does.

use rayon::ThreadPoolBuilder;

use super::{Bucketed, Model};
use crate::Exec;
use crate::generated::{Generator, OwnedSparse};
use crate::metrics::Errors;
use crate::neighbors::links::LinkRates;
use crate::train::sgd::item_terms::ItemTerms;
use crate::train::sgd::summed_gradient::SummedGradient;
use crate::train::sgd::user_major::UserMajorEpoch;
use crate::train::sgd::{Rates, grid};

const USERS: usize = 1024;
/// So few that threads keep meeting in the same rows.
const ITEMS: usize = 48;
const FACTORS: usize = 3;
const EPOCHS: usize = 25;
const THREADS: usize = 4;
const RATES: Rates =
    Rates { factor: 0.03, bias: 0.01, error_cap: 5.0, logistic: None, non_negative: false };
/// The standard deviation of the ratings' noise, which is the least error on new ratings.
const NOISE: f64 = 0.1;

/// Ratings of rank two with uniform noise. Their standard deviation is about 0.5.
fn ratings() -> OwnedSparse {
    let mut random = Generator::new(0);
    let mut ratings = random.sparse(USERS, ITEMS, 20..40);
    let [p, q] = [USERS, ITEMS].map(|rows| random.floats(2 * rows, -1.0..1.0));
    for user in 0..USERS {
        for at in ratings.view().span(user) {
            let item = ratings.columns[at] as usize;
            let signal = p[2 * user] * q[2 * item] + p[2 * user + 1] * q[2 * item + 1];
            ratings.values[at] = signal + (NOISE * 3f64.sqrt()) as f32 * ratings.values[at];
        }
    }
    ratings
}

/// `fit` runs every epoch with `hogwild`, and gives the last one's errors. On one thread it always
/// ends in the same model, so another model shows that threads were at work together. How they are
/// scheduled is the system's choice, so the fit is repeated until that has been seen a few times.
fn check_racing(count: usize, fit: impl Fn(Exec, &mut Model) -> Errors + Sync) {
    let start = Model::new(&mut Generator::new(1), [USERS, ITEMS], FACTORS, 0.01);
    let fitted = |threads: usize| {
        let mut model = start.clone();
        let errors = fit(Exec { threads, ..Exec::serial() }, &mut model);
        let rmse = (errors.squared / count as f64).sqrt();
        assert!((0.8 * NOISE..1.2 * NOISE).contains(&rmse), "{rmse} on {threads} threads");
        model.tables
    };
    let alone = fitted(1);
    assert!(alone == fitted(1));
    let pool = ThreadPoolBuilder::new().num_threads(THREADS).build().unwrap();
    let raced = (0..200).filter(|_| pool.install(|| fitted(THREADS)) != alone);
    assert_eq!(raced.take(3).count(), 3, "the threads never raced");
}

#[test]
fn racing_grid_epochs_reach_the_noise() {
    let ratings = ratings();
    let grid = Bucketed::new(Exec::serial(), ratings.view(), ITEMS, 0.0, 4);
    check_racing(ratings.values.len(), |exec, model| {
        let epoch = |n| grid::hogwild_epoch(exec, &grid.plan(), model.tables(), RATES, n % 4);
        (0..EPOCHS).map(epoch).fold(Errors::default(), |_, last| last)
    });
}

#[test]
fn racing_user_epochs_reach_the_noise() {
    let (ratings, order) = (ratings(), Generator::new(2).permutation(USERS));
    let gradient =
        SummedGradient { weights: None, ratings: ratings.view(), offset: 0.0, rates: RATES };
    check_racing(ratings.values.len(), |exec, model| {
        let epoch = |_| gradient.user_epoch(exec, &order, model.tables(), true);
        (0..EPOCHS).map(epoch).fold(Errors::default(), |_, last| last)
    });
}

#[test]
fn racing_user_major_epochs_reach_the_noise() {
    let (ratings, neighbors) = (ratings(), Generator::new(3).sparse(ITEMS, ITEMS, 0..4));
    let epoch = UserMajorEpoch {
        weights: None,
        unrated: &[],
        ratings: ratings.view(),
        deviations: &Generator::new(4).floats(ratings.values.len(), -0.5..0.5),
        offset: 0.0,
        order: &Generator::new(2).permutation(USERS),
        rates: RATES,
        implicit_rate: 0.003,
        implicit_penalty: 0.01,
        link_rates: LinkRates { rates: [0.003; 2], penalties: [0.01; 2] },
    };
    check_racing(ratings.values.len(), |exec, model| {
        let mut terms =
            ItemTerms::new((epoch.ratings, None), &[], ITEMS, FACTORS, Some(neighbors.view()))
                .unwrap();
        let epoch = |_| epoch.run(exec, model.tables(), &mut terms, true).0;
        (0..EPOCHS).map(epoch).fold(Errors::default(), |_, last| last)
    });
}
