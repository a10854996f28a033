"""What the weights of ratings do in every model that takes them, and that the others refuse."""

import functools
import pickle

import numpy as np
import pytest

import latentia as lt
from cases import EVERY, each, medium, quick, raw

pytestmark = pytest.mark.filterwarnings("error::latentia.DataWarning")
WEIGHTED = [kind for kind in EVERY if kind.takes_weights]
FACTORED = [(kind, {}) for kind in WEIGHTED if kind is not lt.Baseline]
FACTORED += [(lt.BiasedMF, {"step": "user"}), (lt.BiasedMF, {"step": "batch"})]
LOGISTIC = lt.BiasedMF, {"loss": "logistic"}


def models(cases):
    names = ["-".join([kind.__name__, *own.values()]) for kind, own in cases]
    return pytest.mark.parametrize(("kind", "own"), cases, ids=names)


def uneven(data, unit=1):
    return data.with_weights(unit * np.random.default_rng(0).lognormal(size=len(data)))


def rows_of(data):
    return sorted(zip(data.users, data.items, data.values, data.weights, strict=True))


@functools.cache
def planted():
    """A matrix of rank 3, flags for the cells that are shown, and a number from 0 to 1 for each."""
    random = np.random.default_rng(0)
    truth = 0.4 * random.normal(size=(150, 3)) @ random.normal(size=(3, 100))
    shown = random.random(truth.shape) < 0.35
    return truth, shown, random.random(shown.sum())


def error_against(truth, model, shown):
    return lt.rmse(truth[~shown], model.predict(*np.nonzero(~shown)))


def test_which_models_take_weights():
    names = "Baseline BasicMF RegularizedMF BiasedMF PMF NMF SVDpp BayesianMF"
    assert {kind.__name__ for kind in WEIGHTED} == set(names.split())


@models(FACTORED)
def test_weights_that_tell_the_noisy_half_cut_the_error(kind, own):
    truth, shown, draws = planted()
    truth, noise = truth + 7, np.where(draws < 0.5, 0.15, 1.5)
    values = truth[shown] + noise * np.random.default_rng(1).normal(size=len(noise))
    plain, weighted = (
        error_against(
            truth, kind(**own).fit(lt.Ratings(*np.nonzero(shown), values, weights=w)), shown
        )
        for w in (None, noise**-2)
    )
    assert weighted <= 0.6 * plain


def test_the_logistic_loss_looks_past_labels_of_little_weight():
    truth, shown, draws = planted()
    truth = (truth > 0).astype(float)
    labels, weights = (
        np.where(draws < 0.5, truth[shown], draws < 0.75),
        np.where(draws < 0.5, 100, 1),
    )
    data = lt.Ratings(*np.nonzero(shown), labels)
    plain, weighted = (
        error_against(truth, lt.BiasedMF(loss="logistic").fit(data, sample_weight=w), shown)
        for w in (None, weights)
    )
    assert weighted < 0.9 * plain


@each(WEIGHTED)
@pytest.mark.parametrize("weight", [1, 0.3])
def test_equal_weights_give_the_unweighted_model(kind, weight):
    train, test = medium()
    plain, weighted = quick(kind), quick(kind)
    for call, data in ("fit", train), ("update", test):
        getattr(plain, call)(data)
        getattr(weighted, call)(data.with_weights(np.full(len(data), weight)))
        assert raw(weighted, test).tolist() == raw(plain, test).tolist()


@each(WEIGHTED)
def test_the_unit_of_the_weights_does_not_matter(kind):
    (train, test), results = medium(), []
    first, second = lt.train_test_split(test, 0.5)
    for unit in 1, 1000:
        model = quick(kind).fit(uneven(train, unit)).update(uneven(first, 3 * unit)).update(second)
        refitted = quick(kind).fit(model.data_, start=model)
        results.append([raw(model, test), raw(refitted, test)])
    np.testing.assert_allclose(*results, atol=1e-5)


@models([(lt.Baseline, {}), *FACTORED, (lt.BiasedMF, {"decay": "linear"})])
def test_one_huge_weight_does_not_take_over(kind, own):
    train, test = medium()
    own = own | ({"learning_rate": 0.03, "regularization": 0.1} if "decay" in own else {})
    weights = np.where(np.arange(len(train)) == 7, 1e15, 1)
    plain, heavy = (
        quick(kind, epochs=30, **own).fit(train, sample_weight=w) for w in (None, weights)
    )
    assert lt.evaluate(heavy, test).rmse < 1.02 * lt.evaluate(plain, test).rmse
    others = test.take(np.arange(1, len(test)))
    heavy.update(test.take(np.arange(1)).with_weights([1e15]))
    assert lt.evaluate(heavy, others).rmse < 1.02 * lt.evaluate(plain, others).rmse


@each(WEIGHTED)
def test_the_same_bytes_on_any_number_of_threads_and_from_its_own_rows(kind):
    train, test = medium()
    model = quick(kind, threads=1).fit(uneven(train))
    for again in quick(kind, threads=2).fit(uneven(train)), quick(kind).fit(model.data_):
        assert raw(again, test).tolist() == raw(model, test).tolist()


@each(WEIGHTED)
def test_files_updates_and_deletions_keep_the_weights(kind, tmp_path):
    train, test = (uneven(part, 20) for part in medium())
    model = quick(kind).fit(train)
    model.save(tmp_path / "model")
    copies = [lt.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))]
    for one in model, *copies:
        for part in np.split(np.arange(len(test)), [1, 4]):
            one.update(test.take(part))
        one.forget(users=train.users[0], items=train.items[1])
    rows = sorted(rows_of(train) + rows_of(test))
    expected = [row for row in rows if row[0] != train.users[0] and row[1] != train.items[1]]
    for one in copies:
        assert rows_of(one.data_) == rows_of(model.data_) == expected
        assert raw(one, test).tolist() == raw(model, test).tolist()


def test_rows_without_weights_count_as_the_mean_of_the_fit():
    old, new = lt.Ratings([1, 2], [7, 7], [5, 3]), lt.Ratings([3], [7], [1])
    assert lt.Baseline().fit(old).update(new).data_.weights is None
    model = lt.Baseline().fit(old.with_weights([10, 30])).update(new)
    assert model.data_.weights.tolist() == [10, 30, 20]
    model = lt.Baseline().fit(old).update(new.with_weights([4]))
    assert model.data_.weights.tolist() == [1, 1, 4]


def test_an_update_points_out_a_table_that_was_read_without_the_fits_weights():
    frame = {"user": [1, 2], "item": [7, 7], "rating": [5, 3], "trust": [1, 3]}
    model = lt.Baseline().fit(rows := lt.Ratings.from_frame(frame, weight="trust")).update(rows)
    with pytest.warns(lt.DataWarning, match="mean weight.*weight='trust'"):
        assert model.update(frame).data_.weights.tolist() == [2, 2]


@models([(lt.Baseline, {}), *FACTORED, LOGISTIC])
def test_a_new_weight_alone_moves_the_user_and_explanations_follow(kind, own):
    train = medium()[0]
    low, high = (0, 1) if "loss" in own else (1, 5)
    if "loss" in own:
        train = lt.Ratings(train.users, train.items, train.values > 3)
    model, (a, b) = quick(kind, **own).fit(uneven(train)), np.argsort(-np.bincount(train.items))[:2]
    scores, parts = [], []
    for weight in 0.1, 2, 20:
        model.update(lt.Ratings([9999, 9999], [a, b], [high, low], weights=[weight, 2]))
        scores.append(model.predict(9999, a, clip=False))
        parts.append(model.explain(9999, a))
    assert scores[0] < scores[1] < scores[2]
    # The base is what is left of the score, so it stays put only if the parts are right.
    if "loss" not in own and kind is not lt.NMF:
        assert [part.base for part in parts] == pytest.approx([parts[0].base] * 3, abs=2e-3)


@models([(lt.NMF, {}), (lt.BayesianMF, {}), LOGISTIC])
@pytest.mark.parametrize("side", [0, 1])
def test_a_rating_of_next_to_no_weight_is_folded_in_as_if_it_were_any_other(kind, own, side):
    train, results = medium()[0], []
    values = train.values > 3 if "loss" in own else train.values
    model = quick(kind, **own).fit(lt.Ratings(train.users, train.items, values))
    known = np.unique((train.items, train.users)[side])[:12]
    ids = [[9999] * 12, known][:: 1 - 2 * side]
    for last, weight in (0, 1e-7), (1, 1e-7), (0, 1):
        rows = lt.Ratings(*ids, [1, 0, 1] * 3 + [1, 1, last], weights=[2] * 11 + [weight])
        if "loss" not in own:
            rows = lt.Ratings(*ids, 1 + 4 * rows.values, weights=rows.weights)
        results.append(raw(pickle.loads(pickle.dumps(model)).update(rows), rows))
    np.testing.assert_allclose(results[0], results[1], atol=1e-4)
    assert np.abs(results[0] - results[2]).max() > 0.01


@each(WEIGHTED)
def test_ratings_that_come_with_a_call_count_as_in_an_update(kind, tmp_path):
    train = medium()[0]
    model, items = quick(kind).fit(uneven(train, 20)), np.argsort(-np.bincount(train.items))[:3]
    model.save(tmp_path / "model", with_ratings=False)
    new, known = (
        lt.Ratings([user] * 3, items, [5, 1, 2], weights=[90, 3, 20])
        for user in (9999, train.users[0])
    )
    for rows, asked in (new, model), (new, lt.load(tmp_path / "model")), (known, model):
        updated = pickle.loads(pickle.dumps(model)).update(rows)
        found = asked.recommend_next(after=rows, clip=False).scores.ravel()
        expected = updated.recommend(rows.users[0], clip=False).scores
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_an_item_that_comes_again_keeps_its_rating_and_its_weight():
    train = uneven(medium()[0], 20)
    model, row = quick(lt.BiasedMF).fit(train), train.take(train.weights.argsort()[-1:])
    bare = model.recommend_next(row.users[0], after=row.items.tolist(), clip=False)
    rated = model.recommend_next(after=row, clip=False)
    np.testing.assert_allclose(bare.scores, rated.scores.ravel(), atol=1e-6)


def test_a_warm_start_takes_new_weights_for_a_change():
    train = medium()[0]
    model = lt.BiasedMF().fit(uneven(train))
    epochs = [
        lt.BiasedMF().fit(data, start=model).settings_["epochs"]
        for data in (uneven(train, 1000), train)
    ]
    assert 10 * epochs[0] < epochs[1]


def test_interactions_and_features_go_with_weighted_ratings():
    train, test = medium()
    timed = lt.Ratings(train.users, train.items, train.values, np.arange(len(train)))
    features = {"item": np.unique(train.items), "odd": np.unique(train.items) % 2 > 0}
    with pytest.warns(lt.DataWarning, match="times"):
        model = quick(lt.SVDpp).fit(
            uneven(timed),
            interactions=lt.Interactions(test.users, test.items),
            item_features=features,
        )
    model.update(lt.Interactions(train.users[:50], train.items[:50]))
    assert rows_of(model.data_) == rows_of(uneven(train))


def test_heavier_ratings_leave_less_uncertainty():
    model, stds = quick(lt.BayesianMF).fit(train := medium()[0]), []
    for weight in 0.1, 10:
        model.update(
            lt.Ratings([9999] * 9, np.unique(train.items)[:9], [4] * 9, weights=[weight] * 9)
        )
        stds.append(model.predict(9999, train.items[0], return_std=True)[1])
    assert stds[1] < stds[0]


def test_held_out_errors_are_weighted():
    train, test = medium()[0], uneven(medium()[1], 5)
    model = quick(lt.BiasedMF).fit(train, validation=test)
    errors, result = model.predict(test) - test.values, lt.evaluate(model, test)
    rmse = np.average(errors**2, weights=test.weights) ** 0.5
    assert [result.rmse, -model.score(test), model.history_.validation_rmse[-1]] == pytest.approx(
        [rmse] * 3
    )
    assert result.mae == pytest.approx(np.average(np.abs(errors), weights=test.weights))


@each([kind for kind in EVERY if not kind.takes_weights])
def test_the_others_refuse_them_and_stay_as_they_were(kind):
    train, test = medium()
    model = quick(kind).fit(train)
    before = model.recommend(train.users[0]).scores.tolist()
    calls = [lambda: model.fit(uneven(train)), lambda: model.update(uneven(test))]
    if isinstance(model, lt.RatingModel):
        calls.append(lambda: model.fit(train, sample_weight=train.values))
    for call in calls:
        with pytest.raises(lt.DataError, match=f"{kind.__name__} takes no weights"):
            call()
    with pytest.raises(lt.DataError, match="takes no weights"):
        model.recommend_next(after=uneven(test))
    assert model.recommend(train.users[0]).scores.tolist() == before
