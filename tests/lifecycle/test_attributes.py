"""The table of item attributes: what it is read from, and how long it lasts."""

import datetime as dt
import pickle
import threading
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import latentia as lt
from latentia.io import model_file

ORDERS = lt.Interactions([1, 1, 2, 2, 3], ["tea", "jam", "tea", "mug", "pot"])
TABLE = pa.table(
    {
        "item": ["mug", "tea", "pot", "cup"],
        "price": [4.5, 2.0, 987654.25, None],
        "brand": ["Acme", "Acme", "Unique", "Coming"],
        "tags": [["a"], ["a", "b"], ["Singular"], None],
    }
)


def fitted(table=TABLE):
    return lt.ImplicitMF(factors=2).fit(ORDERS).set_item_attributes(table)


def listed(model, *where):
    return sorted(model.recommend("guest", where=list(where)).items)


def test_frames_and_files_give_the_same_table(tmp_path):
    pq.write_table(TABLE, tmp_path / "a.parquet")
    frame = TABLE.to_pandas()
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    frame.to_csv(tmp_path / "a.csv")
    sources = [*tmp_path.iterdir(), TABLE.to_pydict(), lt.read_features(tmp_path / "a.csv")]
    sources += [frame.astype({"brand": "category"}), frame.set_index("item"), frame[::-1][::-1]]
    sources += [pl.from_arrow(TABLE).cast({"brand": pl.Categorical}), fitted().item_attributes_]
    for source in sources:
        assert fitted(source).item_attributes_.to_pydict() == TABLE.to_pydict()


def test_the_types_of_a_text_file_are_found(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "sku;price;stock;zip;sale;since;genres;title;size;none\n"
        "tea;1.250,50 €;3;01234;TRUE;31.01.2024;a|b;Tea, green;1;\n"
        "jam;;NA;56789;false;;b;NA;2;\n",
        "utf-8",
    )
    assert fitted(path).item_attributes_.to_pydict() == {
        "item": ["tea", "jam"],
        "price": [1250.5, None],
        "stock": [3, None],
        "zip": ["01234", "56789"],
        "sale": [True, False],
        "since": [dt.datetime(2024, 1, 31), None],
        "genres": [["a", "b"], ["b"]],
        "title": ["Tea, green", "NA"],
        "size": [1, 2],
        "none": [None, None],
    }
    chosen = lt.read_features(path, kinds={"size": "categories", "title": "tags", "zip": "numbers"})
    row = fitted(chosen).item_attributes_.to_pylist()[0]
    assert (row["size"], row["title"], row["zip"]) == ("1", ["Tea", "green"], 1234)


@pytest.mark.parametrize(
    "header",
    [
        ",Pricing,,Other\nsku,price,sale,brand",
        "Product,Pricing,Pricing,Other\nitem,price,sale,brand",
        "Product ID,Price,Sale,Brand\nitem_id,price,sale,brand",
        "Basics,Pricing,,Other\nname,price,sale,brand",
    ],
)
def test_the_lower_of_two_headers_names_the_columns(tmp_path, header):
    (path := tmp_path / "a.csv").write_text(f"{header}\ntea,1,5,a\njam,2,6,b\n")
    expected = {"item": ["tea", "jam"], "price": [1, 2], "sale": [5, 6], "brand": ["a", "b"]}
    assert fitted(path).item_attributes_.to_pydict() == expected


def test_a_first_item_may_have_the_name_of_a_column(tmp_path):
    (path := tmp_path / "a.csv").write_text("item,size\nbook,XL\ntea,42\n")
    assert fitted(path).item_attributes_["item"].to_pylist() == ["book", "tea"]


def test_a_spreadsheets_serial_days_are_dates_if_their_name_says_so(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "item,launch date,price\ntea,45322,45322\njam,45322.75,45000\nmug,,40000\n"
    )
    table = fitted(path).item_attributes_.to_pydict()
    assert table["launch date"] == [dt.datetime(2024, 1, 31), dt.datetime(2024, 1, 31, 18), None]
    assert table["price"] == [45322, 45000, 40000]


def test_tables_that_cannot_be_used():
    model = fitted()
    for table in {"item": ["tea"]}, {"item": ["tea"], "price": []}, {"item": ["tea"], "price": 1}:
        with pytest.raises(lt.DataError, match="item attributes"):
            model.set_item_attributes(table)
    with pytest.raises(lt.DataError, match="several rows for the item 'tea'"):
        model.set_item_attributes({"item": ["tea", "jam", "tea"], "price": [1, 2, 3]})
    with pytest.raises(lt.DataError, match="none of the model's items"):
        model.set_item_attributes({"colour": ["red"], "price": [1]})
    assert model.item_attributes_.to_pydict() == TABLE.to_pydict()
    with pytest.warns(lt.DataWarning, match="left out the attribute 'photo'"):
        model.set_item_attributes({"item": ["tea"], "photo": [b"x"], "price": [Decimal("4.99")]})
    assert listed(model, ("price", "==", 4.99)) == ["tea"]
    with pytest.warns(lt.DataWarning, match="none of the model's items"):
        model.set_item_attributes({"item": ["cup"], "price": [1]})
    assert model.set_item_attributes(None).item_attributes_ is None


def test_attributes_last_and_count_once_their_item_arrives(tmp_path):
    model, where = fitted(), ("brand", "in", ["Coming", "Unique"])
    assert listed(model, where) == ["pot"]
    model.update(lt.Interactions([3], ["cup"])).save(tmp_path / "m", with_ratings=False)
    refit = lt.ImplicitMF(factors=2).fit(model.data_, start=model)
    for each in model, refit, lt.load(tmp_path / "m"), pickle.loads(pickle.dumps(model)):
        assert listed(each, where) == ["cup", "pot"]
    model.set_item_attributes({"item": ["jam"], "brand": ["Unique"]})
    assert listed(model, where) == ["jam"]
    assert model.fit(ORDERS).item_attributes_ is None


@pytest.mark.parametrize("categorical", [False, True])
def test_a_forgotten_item_leaves_no_value(tmp_path, categorical):
    frame = TABLE.to_pandas().astype({"brand": "category"} if categorical else {})
    model, traces = fitted(frame), [b"Unique", b"Singular", b"Coming", b'"pot', b"cup"]
    traces.append(pd.Series([987654.25]).to_numpy().tobytes())
    model.save(path := tmp_path / "m")
    assert all(trace in path.read_bytes() for trace in traces)
    model.forget(items="pot").forget(items=iter(["cup"])).save(path)
    assert not any(trace in path.read_bytes() + pickle.dumps(model) for trace in traces)
    assert listed(lt.load(path), ("price", ">", 3)) == ["mug"]
    model.forget(items=["mug"]).set_item_attributes(TABLE[1:2]).update(ORDERS)
    model.forget(items="tea").save(path)
    assert len(lt.load(path).item_attributes_) == 0
    assert lt.load(path).recommend("guest", max_per={"brand": 1}).items.size == 3


def test_a_file_whose_table_is_damaged_is_refused(tmp_path, monkeypatch):
    write = model_file.write

    def cut_short(path, description, tensors):
        write(path, description, tensors | {"attributes.table": tensors["attributes.table"][:-99]})

    monkeypatch.setattr(model_file, "write", cut_short)
    fitted().save(tmp_path / "m")
    with pytest.raises(lt.ModelFileError, match="attributes"):
        lt.load(tmp_path / "m")


def test_new_attributes_wait_for_a_running_fit_and_are_not_lost():
    model = fitted(None)
    writer = threading.Thread(target=model.set_item_attributes, args=(TABLE,))

    def callback(_):
        if writer.ident is None:
            writer.start()
            writer.join(0.2)

    model.fit(ORDERS, start=model, callback=callback)
    writer.join()
    assert len(model.item_attributes_) == 4
