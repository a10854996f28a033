"""Kinds of events have weights, and negative weights net out."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import latentia as lt
from cases import LIST_MODELS, each

pytestmark = pytest.mark.filterwarnings("error::latentia.DataWarning", "ignore:skipped the rows")
GA4 = (
    "event_name,user_id,item_id,quantity / purchase,u1,A,1 / refund,u1,A,1"
    " / remove_from_cart,u1,B,1 / view_item,u1,C,"
)


def net(data):
    return dict(zip(data.items.tolist(), data.weights.tolist(), strict=True))


def of_kinds(*kinds, **options):
    return lt.Interactions(["ann"] * len(kinds), range(len(kinds)), kinds=kinds, **options)


def test_only_the_view_is_an_interest(read):
    assert net(data := read(GA4)) == {"A": 0, "B": -3, "C": 1}
    assert data.columns["event"] == "event_name"
    assert data.events.to_pandas().weight.tolist() == [1, 1, 1, 1]
    assert net(read(GA4, events={"Purchase": 8, "view-item": 2})) == {"A": 3, "B": -3, "C": 2}
    assert net(read(GA4, event=False, weight=False)) == {"A": 2, "B": 1, "C": 1}


@pytest.mark.parametrize(
    ("weight", "names"),
    [
        (1, "view, pv, view_item, select_item, Product Viewed, Viewed Product, CLICK, Watch"),
        (3, "cart, addtocart, add_to_cart, Product Added, fav, Product Added to Wishlist, like"),
        (3, "begin_checkout, Checkout Started, add_to_wishlist, AddToCart"),
        (5, "purchase, buy, transaction, Order Completed, PURCHASE"),
        (-3, "remove_from_cart, Product Removed, Product Removed from Wishlist, unlike"),
        (-5, "refund, Order Refunded, Order Cancelled, return, returned"),
        (-20, "dislike, thumbs_down, Not interested"),
    ],
)
def test_the_usual_names(weight, names):
    assert set(of_kinds(*names.split(", ")).weights) == {weight}


@pytest.mark.parametrize("name", ["view_item_list", "Impression", "Product List Viewed"])
def test_an_impression_is_skipped_and_not_seen(name):
    with pytest.warns(lt.DataWarning, match=f"skipped the rows of '{name}'"):
        data = lt.Interactions([1, 1, 2], ["a", "b", "b"], kinds=["view", name, "view"])
    assert len(data.events) == 2
    assert lt.Popular().fit(data).recommend(1).items.tolist() == ["b"]
    with pytest.raises(lt.DataError, match=f"weighs 0, such as '{name}'"):
        of_kinds(name)


def test_an_unknown_kind_is_a_view(read):
    with pytest.warns(lt.DataWarning, match="unknown kind 'zoom' count as views"):
        assert net(read("user,item,type / 1,a,zoom / 1,b,buy / 1,c,")) == {"a": 1, "b": 5, "c": 1}


def test_kinds_are_found_by_values_or_by_name(read):
    assert read("user,item,what / 1,a,pv / 1,b,buy").columns["event"] == "what"
    assert read("user,item,type,event / 1,a,track,Product Added").columns["event"] == "event"
    assert "event" not in read("user,item,category / 1,a,watch / 1,b,ring / 1,c,hat").columns
    coded = read("user,item,behavior_type / 1,a,1 / 1,b,4", events={1: 1, 4: 9})
    assert net(coded) == {"a": 1, "b": 9}
    with pytest.raises(lt.DataError, match="could be 'first', 'last': pass event="):
        read("user,item,first,last / 1,a,view,buy")


def test_files_of_a_folder_must_agree_on_the_kinds(tmp_path):
    for kind in "buy", "zoom":
        pd.DataFrame({"user": [1], "item": kind, "what": kind}).to_parquet(tmp_path / kind)
    with pytest.raises(lt.DataError, match=r"differ in their column of kinds.*event="):
        lt.read_interactions(tmp_path)
    assert net(lt.read_interactions(tmp_path, event="what", events={"zoom": 2}))["zoom"] == 2


def test_a_weight_for_a_kind_that_no_row_has():
    with pytest.warns(lt.DataWarning, match="names 'purchase', which no row has, but not 'buy'"):
        of_kinds("buy", events={"purchase": 9})
    model = lt.Popular().fit(of_kinds("buy", events={"buy": 9, "refund": -9}))
    model.update(lt.Interactions(["bo"], [0], kinds=["buy"])).update(of_kinds("refund"))
    assert model.data_.weights.tolist() == [0, 9]


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        (["view"], "must be a dict"),
        ({"view": "1"}, "a number"),
        ({"view": np.nan}, "a number"),
        ({"view": 1, "VIEW": 2}, "two weights"),
    ],
)
def test_faulty_weights(events, cause):
    with pytest.raises(lt.DataError, match=cause):
        of_kinds("view", events=events)


def test_weights_need_kinds(read):
    with pytest.raises(lt.DataError, match="name their column with event="):
        read("user,item / 1,a", events={"view": 1})


@pytest.mark.parametrize("events", [None, {"purchase": 7, "refund": -2}])
def test_events_read_back(read, events):
    data = read(GA4, events=events)
    frame = data.events.to_pandas()
    assert ("event_weight" in frame) == bool(events)
    for again in lt.Interactions.from_frame(frame), read(frame.to_csv(index=False)):
        assert net(again) == net(data)
        assert again.events.to_pandas().equals(frame)


def test_events_with_kinds_of_their_own_read_back():
    data = of_kinds(0, 1, events={0: 2, 1: 4})
    assert net(lt.Interactions.from_frame(data.events.to_pandas())) == {0: 2, 1: 4}


def test_signs_and_rounding():
    data = lt.Interactions([1] * 5, ["a", "a", "a", "b", "b"], [0.1, 0.2, -0.3, 2, -2])
    assert net(data) == {"a": 0, "b": 0}
    refunds = lt.Interactions([1, 1], ["a", "b"], [2, -2], kinds=["refund"] * 2)
    assert net(refunds) == {"a": -10, "b": -10}
    for matrix in [[2, -1]], sparse.csr_array([[2, -1]]):
        assert net(lt.Interactions.from_matrix(matrix)) == {0: 2, 1: -1}


def two_tastes():
    """Even users have even items, and odd users odd ones."""
    pairs = [(u, i) for u in range(40) for i in range(12) if u % 2 == i % 2 and (u + i) % 5]
    return [(user, item, 1, "view") for user, item in pairs]


def log(rows):
    users, items, weights, kinds = zip(*rows, strict=True)
    return lt.Interactions(users, items, weights, kinds=kinds)


@each(LIST_MODELS)
@pytest.mark.parametrize(
    "undone",
    [
        [(0, 1, 2, "buy"), (0, 1, -2, "buy")],
        [(0, 1, 1, "buy"), (0, 1, 1, "refund")],
        [(0, 1, 1, "view")] * 5 + [(0, 1, 1, "dislike")],
    ],
)
def test_a_pair_that_nets_out_is_seen_and_pulls_nothing_in(kind, undone):
    plain, model = kind().fit(log(two_tastes())), kind().fit(log(two_tastes() + undone))
    assert list(model.recommend(0, 12)) == list(plain.recommend(0, 12, exclude=[1]))
    updated = kind().fit(log(two_tastes() + undone[:-1])).update(log(undone[-1:]))
    assert 1 not in updated.recommend(0, 12).items
    assert updated.data_.weights.min() <= 0


def test_a_fit_needs_some_interest():
    with pytest.raises(lt.DataError, match="every pair net out"):
        lt.Popular().fit(lt.Interactions([1, 1, 2], [1, 1, 1], [2, -2, -1]))


def test_a_pair_that_nets_out_is_not_relevant():
    model = lt.Popular().fit(lt.Interactions([1, 2, 2, 3, 3], ["a", "b", "c", "b", "a"]))
    test = lt.Interactions([1, 1, 1], ["b", "b", "c"], [1, -1, 1])
    assert lt.evaluate_ranking(model, test, 1).recall == 0
    assert lt.evaluate_ranking(model, test, 2).precision == 0.5
    with pytest.raises(lt.DataError, match="nets out"):
        lt.evaluate_ranking(model, test.take(np.array([0])))


def test_an_update_warns_only_of_kinds_that_the_model_lacks():
    model = lt.Popular().fit(of_kinds("zoom", events={"zoom": 3}))
    frame = pd.DataFrame({"user": ["bo", "cy"], "item": [1, 2], "event": ["Zoom", "pinch"]})
    assert net(model.update(frame[:1]).data_) == {0: 3, 1: 3}
    with pytest.warns(lt.DataWarning, match="unknown kind 'pinch' count"):
        model.update(frame)
    with pytest.warns(lt.DataWarning, match="unknown kind 'zoom' count"):
        of_kinds("zoom")


def test_an_update_keeps_the_models_weights(tmp_path):
    own = {"buy": 9, "view": 0, "impression": 0.5}
    lt.Popular().fit(of_kinds("buy", "view", events=own)).save(tmp_path / "model")
    model = lt.load(tmp_path / "model")
    model.update(lt.Interactions(["bo"] * 4, ["a", "b", "c", "d"], kinds=["BUY", *own]))
    assert net(model.data_) == {0: 9, "a": 9, "b": 9, "d": 0.5}
    model.update(lt.Interactions(["cy"], ["e"], kinds=["view"]))
    assert model.user_ids_.tolist() == ["ann", "bo"] and "c" not in model.item_ids_.tolist()
    with pytest.raises(lt.DataError, match="weight 2, and the model has 9: leave it out"):
        model.update(of_kinds("buy", events={"buy": 2}))
    assert net(model.update(of_kinds("buy", events=own)).data_)[0] == 18
