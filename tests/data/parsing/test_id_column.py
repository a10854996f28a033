"""Which column of a table of features has the ids, and which of its rows are items."""

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from latentia.data.ids import encode
from latentia.io.readers.feature_files import feature_table

pytestmark = pytest.mark.filterwarnings("error::latentia.DataWarning")
DATA = lt.datasets.synthetic(60, 40, 900)
SHUFFLED = np.random.default_rng(0).permutation(40)
KINDS = ["drink", "food"] * 20


@pytest.fixture
def save(tmp_path):
    def write(text):
        (tmp_path / "items.csv").write_text(text.replace(" / ", "\n"))
        return tmp_path / "items.csv"

    return write


def id_name(source, known=range(40)):
    names = {
        feature_table(each, encode(list(known), "item")[0]).id_name
        for each in (source, lt.read_features(source))
    }
    assert len(names) == 1
    return names.pop()


def fit(features):
    return lt.BiasedMF(factors=2, epochs=2).fit(DATA, item_features=features)


def test_row_numbers_that_match_as_well_as_a_column_need_a_choice(save):
    path = save(",listing,kind / 0,3,drink / 1,2,drink / 2,1,food")
    for source in path, pd.read_csv(path), pd.read_csv(path, index_col=0).set_axis([1, 0, 2]):
        with pytest.raises(lt.DataError, match=r"could be .*'listing'.*id="):
            id_name(source, range(4))
    chosen = lt.read_features(path, id="listing")
    assert id_name(chosen, range(4)) == "listing" and chosen["id"].to_pylist() == [3, 2, 1]


def test_the_column_that_matches_the_model_wins(save):
    frame = pd.DataFrame({"price": [3, 5] * 20, "listing": SHUFFLED + 100, "kind": KINDS})
    for source in frame, save(frame.to_csv()), frame.to_dict("list"):
        assert id_name(source, range(100, 140)) == "listing"
    assert id_name(frame.assign(listing=SHUFFLED)) == "listing"
    assert id_name(frame.assign(listing=range(40), price=SHUFFLED // 2)) == "listing"


def test_ids_may_have_several_rows():
    assert id_name(pd.DataFrame({"listing": SHUFFLED.repeat(2), "tag": KINDS * 2})) == "listing"


def test_the_columns_of_a_dict_are_any_sequences():
    assert id_name({"item": dict.fromkeys(range(40)).keys(), "kind": tuple(KINDS)}) == "item"
    for ids in 1, {1: "a"}, {1}:
        with pytest.raises(lt.DataError, match="must be a sequence"):
            fit({"item": ids, "kind": ["food"]})


def test_ids_may_be_an_index(save):
    frame = pd.DataFrame({"price": np.arange(40) % 30, "kind": KINDS}, index=SHUFFLED)
    assert id_name(frame) == "index"
    assert id_name(save(frame.to_csv())) == "column_0"
    assert id_name(frame.rename_axis("listing").rename(columns={"price": "artist_id"})) == "listing"
    assert (
        feature_table(pd.DataFrame(np.eye(40) / 2, SHUFFLED), encode(SHUFFLED, "item")[0]).id_name
        == "index"
    )
    assert fit(frame).settings_["item_features"] == {"price": "numbers", "kind": "categories"}
    with pytest.raises(lt.DataError, match="could be 'price' or the index"):
        fit(frame.reset_index(drop=True))


def test_a_name_does_not_win_against_the_values():
    skus = [f"s{n}" for n in range(40)]
    assert id_name({"id": range(40), "handle": skus, "kind": KINDS}, skus) == "handle"
    with pytest.raises(lt.DataError, match="could be 'id' or 'product_id'"):
        id_name({"id": range(40), "product_id": SHUFFLED, "kind": KINDS})


def test_a_price_does_not_replace_named_ids_that_match_nothing():
    with pytest.raises(lt.DataError, match=r"describes 0 of .* 'item_id' as the ids"):
        fit({"item_id": SHUFFLED + 100, "price": SHUFFLED})


def test_row_numbers_are_no_feature(save):
    path = save(pd.DataFrame({"item_id": SHUFFLED, "kind": KINDS}).to_csv())
    for source in path, pd.read_csv(path):
        assert fit(source).settings_["item_features"] == {"kind": "categories"}


def test_new_ids_come_from_the_column_that_the_fit_took(tmp_path):
    with pytest.warns(lt.DataWarning, match="left out the item feature 'id'"):
        model = fit({"id": SHUFFLED + 1000, "product_id": SHUFFLED, "kind": KINDS})
    model.save(tmp_path / "model")
    model = lt.load(tmp_path / "model").add_items({"id": [7], "product_id": [50], "kind": ["food"]})
    assert model.item_ids_[40:].tolist() == [50]
    model = fit(pd.DataFrame({"price": [3, 5] * 20}, index=SHUFFLED))
    assert model.add_items(pd.DataFrame({"price": [3]}, [60])).item_ids_[40:].tolist() == [60]
    with pytest.raises(lt.DataError, match="no column of ids"):
        model.add_items(pd.DataFrame({"price": [3]}))


BODY = "item,kind,stock / " + " / ".join(f"{n},{KINDS[n]},{n + 1}" for n in range(40))


@pytest.mark.parametrize(
    "last", ["Total,,", "Grand total:,2 kinds,7", "Summe,,820", ",TOTAL,1", ",,820"]
)
def test_a_closing_total_is_no_item(save, last):
    expected = fit(save(BODY))
    path = save(f"{BODY} / {last}")
    for read in str, lt.read_features, pd.read_csv:
        with pytest.warns(lt.DataWarning, match="last row .* is a total"):
            model = fit(read(path))
        assert model.item_ids_.tolist() == list(range(40))
        assert np.array_equal(model.item_factors_, expected.item_factors_)


def test_other_last_rows_are_items(save):
    assert fit(save(f"{BODY} / gift,,10")).item_ids_[-1] == "gift"
    assert fit(save(f"{BODY} / 40,Total,820")).item_ids_[-1] == 40
    known = encode(["Heat", "Total"], "item")[0]
    assert len(feature_table(save("title,year / Heat,1995 / Total,2001"), known).ids) == 2
