import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone, is_regressor
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import latentia as lt
from cases import ALL, each, medium, quick

pytestmark = pytest.mark.filterwarnings("error::latentia.DataWarning")
FOLDS = KFold(2, shuffle=True, random_state=0)


def sorted_by(side="users"):
    data, _ = medium()
    data = data.take(np.argsort(getattr(data, side)))
    return np.column_stack((data.users, data.items)), data.values


@each(ALL)
@pytest.mark.parametrize("routing", [False, True])
def test_scikit_learn_scores_as_we_do(kind, routing):
    (X, y), model = sorted_by(), quick(kind, seed=2)
    assert is_regressor(model)
    assert clone(model).get_params() == model.get_params()
    train, test = next(FOLDS.split(X))
    expected = -lt.rmse(y[test], clone(model).fit(X[train], y[train]).predict(X[test]))
    with config_context(enable_metadata_routing=routing):
        for each_form in model, make_pipeline(FunctionTransformer(), model):
            assert cross_val_score(each_form, X, y, cv=[(train, test)]) == pytest.approx([expected])


def test_routing_passes_a_callback():
    (X, y), pipeline = sorted_by(), make_pipeline(quick(lt.BiasedMF))
    with config_context(enable_metadata_routing=True):
        assert len(pipeline.fit(X, y, callback=lambda history: True)[-1].history_) == 1


@pytest.mark.parametrize("routing", [False, True])
def test_sample_weights_reach_the_fit_and_with_routing_the_score(routing):
    (X, y), model = sorted_by(), quick(lt.BiasedMF)
    weights, (train, test) = np.arange(len(y)) % 5, next(FOLDS.split(X))
    fitted = clone(model).fit(lt.Ratings(*X[train].T, y[train], weights=weights[train]))
    squares = np.square(y[test] - fitted.predict(X[test]))
    expected = -np.sqrt(np.average(squares, weights=weights[test] if routing else None))
    options = {"cv": [(train, test)], "params": {"sample_weight": weights}, "error_score": "raise"}
    with config_context(enable_metadata_routing=routing):
        for each_form in [model, make_pipeline(FunctionTransformer(), model)][: 1 + routing]:
            assert cross_val_score(each_form, X, y, **options) == pytest.approx([expected])


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, np.ndarray.tolist])
def test_y_may_be_a_column(form):
    X, y = sorted_by()
    scores = cross_val_score(lt.Baseline(), X, form(y[:, None]), cv=FOLDS)
    assert scores.tolist() == cross_val_score(lt.Baseline(), X, y, cv=FOLDS).tolist()


def test_a_grid_search():
    grid = {"learning_rate": [0, 0.01]}
    search = GridSearchCV(quick(lt.BiasedMF), grid, cv=FOLDS, n_jobs=2).fit(*sorted_by())
    assert search.best_estimator_.settings_["learning_rate"] == 0.01


@pytest.mark.parametrize("side", ["users", "items"])
def test_unshuffled_folds_are_refused(side):
    with pytest.raises(lt.DataError, match="shuffle"):
        cross_val_score(lt.Baseline(), *sorted_by(side), error_score="raise")


def test_the_training_score_comes_without_a_warning():
    options = {"cv": FOLDS, "return_train_score": True, "error_score": "raise"}
    scores = cross_validate(lt.Baseline(), *sorted_by(), **options)
    assert (scores["train_score"] > scores["test_score"]).all()


def test_pairs_on_both_sides_of_a_fold_give_a_warning():
    X, y = (np.concatenate((part, part[:500])) for part in sorted_by())
    with pytest.warns(lt.DataWarning) as caught:
        cross_val_score(lt.Baseline(), X, y, cv=FOLDS)
    assert sum("training error" in str(each.message) for each in caught) == 2
