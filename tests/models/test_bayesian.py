"""`BayesianMF` on values unlike star ratings, its noise weights, and the mean that it stores."""

from dataclasses import replace

import numpy as np
import pytest

import latentia as lt
from cases import held_out_rmse
from latentia.models.base.serving import state
from latentia.training.bayesian.defaults import GibbsConfig
from latentia.training.bayesian.gibbs import GibbsTrainer
from latentia.training.bayesian.posterior import Average, SideParameters, merged
from latentia.training.bayesian.standardization import standardized
from latentia.training.data import TrainingData
from protocol import tenth

USERS, ITEMS = 400, 200


def cells(count, seed=0):
    random = np.random.default_rng(seed)
    return random, *np.divmod(random.choice(USERS * ITEMS, count, replace=False), ITEMS)


def low_rank(random, users, items, rank):
    left, right = random.normal(size=(USERS, rank)), random.normal(size=(ITEMS, rank))
    return (left[users] * right[items]).sum(1) / rank**0.5


def predictions(users, items):
    """Of every pair, from rows of a bias and factors."""
    return users[:, :1] + items[:, 0] + users[:, 1:] @ items[:, 1:].T


@pytest.mark.parametrize("kind", ["noise", "prices", "rare", "plays", "giant item", "giant user"])
def test_odd_values_are_predicted_as_well_as_by_the_baseline(kind):
    random, users, items = cells(6000)
    noise, taste = random.normal(size=len(users)), low_rank(random, users, items, 2)
    values = {
        "noise": noise,
        "prices": random.lognormal(3, 1.5, ITEMS)[items] * (1 + 0.1 * noise),
        "rare": 1.0 * (taste + noise > 2.2),
        "plays": np.exp(taste + noise),
        "giant item": noise + 300 * (items == 0),
        "giant user": noise - 300 * (users == users[-1]),
    }[kind]
    parts = tenth(lt.Ratings(users, items, values))
    assert held_out_rmse(lt.BayesianMF(epochs=100), *parts) < 1.02 * held_out_rmse(
        lt.Baseline(), *parts
    )


def test_mostly_zeros_do_not_drive_the_noise_to_nothing():
    random, users, items = cells(20_000)
    liking = random.normal(size=USERS)[users] + random.normal(size=ITEMS)[items]
    values = 1.0 * (liking + random.normal(size=len(users)) > 2.8)
    parts = tenth(lt.Ratings(users, items, values))
    assert held_out_rmse(lt.BayesianMF(factors=7, epochs=100), *parts) < 1.02 * held_out_rmse(
        lt.Baseline(), *parts
    )


def test_clean_structure_is_found_in_few_cells():
    """Three cells for each free number. The samples from before it was found must not count."""
    random, users, items = cells(6000)
    parts = tenth(lt.Ratings(users, items, low_rank(random, users, items, 3)))
    assert held_out_rmse(lt.BayesianMF(), *parts) < 0.05


def test_only_a_sure_and_far_mean_gets_an_offset():
    random, users, items = cells(6000)
    values = random.normal(size=len(users)) + 100 * (items == items[0])
    values[1] = 100  # This is one wild rating of an ordinary item.
    start = standardized(TrainingData.of(lt.Ratings(users, items, values), 1))
    for_items = start.offsets[1] * start.unit
    assert np.count_nonzero(for_items) == 1 and 90 < for_items.max() < 100
    assert not start.offsets[0].any()


def test_deviations_know_who_rates_erratically(tmp_path):
    random, users, items = cells(20_000)
    stds = np.where(users % 2, 0.9, 0.45)
    values = low_rank(random, users, items, 2) + stds * random.normal(size=len(users))
    lt.BayesianMF(factors=7, epochs=60).fit(lt.Ratings(users, items, values)).save(tmp_path / "m")
    model = lt.load(tmp_path / "m")
    found = model.predict(np.arange(USERS), 0, return_std=True)[1]
    assert (found[::2].mean(), found[1::2].mean()) == pytest.approx((0.45, 0.9), abs=0.12)
    model.update(lt.Ratings([USERS, 0], [0, ITEMS], [1, 1]))
    assert model.predict(USERS, ITEMS, return_std=True)[1] > found[::2].mean()


def test_equal_noise_leaves_the_weights_near_one():
    random, users, items = cells(20_000)
    ratings = lt.Ratings(users, items, random.normal(size=len(users)))
    scorer = state(lt.BayesianMF(factors=3, epochs=100).fit(ratings)).scorer
    prior = scorer.users.solver
    assert prior.noise_weights.std() < 0.06
    with pytest.raises(ValueError, match="not positive"):
        replace(prior, noise_weights=-prior.noise_weights).check_against(scorer.items)


def test_an_unknown_item_is_predicted_like_the_rare_ones():
    random, users, items = cells(8000)
    rare = np.arange(len(users)) < 1000
    items[rare] = ITEMS + np.arange(1000)
    ratings = lt.Ratings(users, items, random.normal(4 - 2 * rare, 0.5))
    model = lt.BayesianMF(epochs=60).fit(ratings)
    assert model.predict(np.arange(USERS), -1).mean() == pytest.approx(2, abs=0.15)


def test_merging_gives_the_weighted_mean_of_the_predictions():
    random, sizes, weights = np.random.default_rng(0), (30, 20), (3.0, 1.0, 0.5)
    counts = [random.integers(1, 9, size) for size in sizes]

    def side(own, other, width):
        tables = (random.normal(size=(size, width)).astype(np.float32) for size in (own, other))
        return SideParameters(*tables, np.eye(width))

    averages = [
        Average([side(*sizes, width), side(*sizes[::-1], width)], weight)
        for width, weight in zip((5, 3, 3), weights, strict=True)
    ]
    each = [predictions(*(side.rows for side in average.sides)) for average in averages]
    in_steps = merged([merged(averages[:2], counts, 6, 1), averages[2]], counts, 8, 1)
    for mean in merged(averages, counts, 8, 1), in_steps:
        found = predictions(*(side.rows for side in mean.sides))
        np.testing.assert_allclose(found, np.average(each, 0, weights), atol=1e-3)


def test_the_stored_model_is_as_good_as_the_mean_of_its_samples():
    random, users, items = cells(16_000)
    truth = random.normal(size=(USERS, 4)) @ random.normal(size=(4, ITEMS)) / 4
    data = TrainingData.of(lt.Ratings(users, items, random.normal(truth[users, items])), 1)
    trainer, total = GibbsTrainer(data, GibbsConfig(7, 200, 0)), 0
    for number in range(200):
        trainer.epoch(number)
        total += (number >= 8) * predictions(*map(trainer.sampler.rows, (0, 1))) / 192
    scorer = trainer.scorer()
    stored = predictions(*(np.c_[s.biases, s.factors] for s in (scorer.users, scorer.items)))
    # These are the errors on new ratings, whose noise has a variance of 1.
    errors = [
        np.hypot(1, lt.rmse(truth.ravel(), data.mean + each.ravel()))
        for each in (stored, trainer.unit * total)
    ]
    assert errors[0] < errors[1] + 0.001 < np.hypot(1, 0.9 * truth.std())
