"""`candidates` and `exclude`: the same for everyone, or each user's own."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import latentia as lt
from cases import EVERY, each, medium, quick

OWN = {1: [30, 31, 7], 2: [40], "stranger": [5, 6]}
PAIRS = {"user": ["1", "1", "1", "2", "stranger", "stranger"], "item": [30, 31, 7, 40, 5, 6]}


@pytest.fixture(scope="module")
def model():
    return quick(lt.BiasedMF).fit(medium()[0])


def rows(*found):
    return [
        row
        for lists in found
        for row in zip(map(str, lists.users), lists.items, lists.scores, lists.ranks, strict=True)
    ]


@each(EVERY)
@pytest.mark.filterwarnings("ignore::latentia.DataWarning")
def test_a_batch_is_each_users_own_call(kind):
    model = quick(kind).fit(lt.datasets.synthetic(20, 40, 300))
    users, items = st.sampled_from([0, 1, 2, 3, 99]), st.sampled_from(model.item_ids_.tolist())
    by_user = st.dictionaries(users, st.lists(items, max_size=30), min_size=2)

    @settings(max_examples=12)
    @given(
        st.lists(users, min_size=1), by_user | st.none(), by_user, st.integers(1, 8), st.booleans()
    )
    def check(asked, candidates, exclude, n, include_seen):
        options = {"n": n, "include_seen": include_seen, "min_ratings": 2}
        alone = (
            model.recommend(
                user,
                candidates=candidates and candidates.get(user, []),
                exclude=exclude.get(user),
                **options,
            )
            for user in asked
        )
        together = model.recommend(asked, candidates=candidates, exclude=exclude, **options)
        assert rows(together) == rows(*alone)

    check()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["candidates", "exclude"])
@pytest.mark.parametrize(
    "form",
    [
        {user: set(items) for user, items in OWN.items()},
        {str(user): np.array(items) for user, items in OWN.items()},
        {user: pd.Series(items) for user, items in OWN.items()},
        OWN | {2: "40", 3: [1]},
        PAIRS,
        pd.DataFrame(PAIRS),
        pd.DataFrame(PAIRS)[["item", "user"]].assign(note="x"),
        pd.DataFrame(PAIRS).groupby("user")["item"].agg(list),
        pd.DataFrame(PAIRS).set_index("user")["item"],
        pl.DataFrame(PAIRS),
        pa.table(PAIRS),
        lt.Interactions(*PAIRS.values()),
    ],
    ids=lambda form: type(form).__name__,
)
def test_every_form_of_a_users_own_filter(model, name, form):
    options = {"n": 500, "include_seen": True}
    expected = rows(*(model.recommend(user, **{name: OWN[user]}, **options) for user in OWN))
    assert rows(model.recommend(list(OWN), **{name: form}, **options)) == expected


@pytest.mark.parametrize(
    "form", [{30, 31}, (30, "31"), pd.Series([30, 31], [7, 8]), pd.DataFrame({"film": [30, 31]})]
)
def test_every_form_of_a_shared_filter(model, form):
    assert set(model.recommend([1, 2], candidates=form, include_seen=True).items) == {30, 31}


def test_yesterdays_lists_can_be_left_out(model):
    first, both = model.recommend([1, 2], 3), model.recommend([1, 2], 6)
    second = model.recommend([1, 2], 3, exclude=first)
    assert second.items.tolist() == both.items[both.ranks > 3].tolist()
    first, both = (model.recommend_for({1: 5}, n) for n in (3, 6))
    assert model.recommend_for({1: 5}, 3, exclude=first).items.tolist() == both.items[3:].tolist()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["candidates", "exclude"])
@pytest.mark.parametrize(
    "form",
    [
        {1: 5, 30: 4},
        {30: 4.5},
        {1: {30: 5}},
        [(1, 30)],
        np.array([[1, 30]]),
        np.ones(200, bool),
        {1: np.ones((2, 2))},
    ],
    ids=repr,
)
def test_a_filter_that_could_mean_two_things_is_refused(model, name, form):
    with pytest.raises(lt.DataError):
        model.recommend(1, **{name: form})


def test_someone_new_has_no_filter_by_user(model):
    with pytest.raises(lt.DataError, match="exclude for someone new"):
        model.recommend_for({1: 5}, exclude={1: [30]})


@pytest.mark.parametrize("form", ["30,31", ["x"], {1: ["x"]}, {"nobody": [30]}])
def test_a_filter_that_matches_nothing_says_so(model, form):
    with pytest.warns(lt.DataWarning, match="exclude names none"):
        assert rows(model.recommend(1, exclude=form)) == rows(model.recommend(1))
    with pytest.raises(lt.DataError, match="candidates names none"):
        model.recommend(1, candidates=form)


def test_a_user_without_candidates_gets_no_list(model):
    with pytest.warns(lt.DataWarning, match="no entry for 1 of 2 users, such as 3"):
        found = model.recommend([3, 2], candidates=OWN, include_seen=True)
    assert (found.users.tolist(), found.items.tolist()) == ([2], [40])
    assert rows(model.recommend(3, exclude=OWN)) == rows(model.recommend(3))


@pytest.mark.parametrize("users", [{1: [30]}, pd.DataFrame({"user": [1], "item": [2]}), [[1, 2]]])
def test_users_are_not_taken_out_of_something_else(model, users):
    for call in model.recommend, model.similar_users:
        with pytest.raises(lt.DataError):
            call(users)


def test_a_newcomers_series_is_not_read_by_its_row_numbers(model):
    frame = pd.DataFrame({"item": [30, 31], "rating": [5, 1]})
    expected = rows(model.recommend_for({30: 5, 31: 1}))
    for form in frame.set_index("item")["rating"], pd.Series({30: 5, 31: 1}):
        assert rows(model.recommend_for(form)) == expected
    for form in frame["rating"], frame["item"], frame, [30, 31], {}:
        with pytest.raises(lt.DataError, match="as a dict"):
            model.recommend_for(form)
