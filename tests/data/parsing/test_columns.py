"""Columns are found by their values too, and a guess that could mislead is an error."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from latentia.data.parsing.sources import as_feedback

pytestmark = pytest.mark.filterwarnings("error::latentia.DataWarning", "ignore:every row counts")


@pytest.mark.parametrize(
    "text",
    [
        "user_id,product_id,quantity,value / ann,mug,1,4.5 / ann,sofa,1,900",
        "user_id,product_id,quantity,value / ann,mug,1,4.5 / ann,tea,1,3",
        "user_id,product_id,value / ann,mug,4.5 / ann,sofa,900",
        "user_id,product_id,value,currency / ann,mug,4.5,EUR / ann,tea,3,EUR",
        "user_id,product_id,event,value / ann,mug,view,4.5 / ann,tea,view,3",
        "user_id,product_id,rate / ann,mug,45 / ann,sofa,900",
    ],
)
def test_a_price_is_no_rating(read, text):
    with pytest.raises(lt.DataError, match=r"may be a price.*rating="):
        read(text, lt.Ratings)
    assert read(text).weights.tolist() == [1, 1]


@pytest.mark.parametrize("name", ["product_qty", "Lineitem quantity", "OrderQuantity"])
def test_the_quantity_of_an_order_line_is_the_weight(read, name):
    data = read(f"user,item,{name},stock_quantity / ann,mug,2,70 / bo,mug,-1,70")
    assert data.weights.tolist() == [2, -1]


def test_a_value_on_a_usual_scale_is_a_rating():
    frame = {"user": ["ann", "bo"], "item": ["mug", "tea"], "value": [4.5, 3]}
    assert type(as_feedback(frame)) is lt.Ratings
    assert type(as_feedback(frame | {"quantity": [1, 2]})) is lt.Interactions
    assert lt.Ratings.from_frame(frame | {"value": [45, 90]}, rating="value").values[1] == 90


@pytest.mark.parametrize(
    ("name", "late", "early"),
    [
        ("t_dat", "2020-09-22", "2018-09-20"),
        ("date_created", "2024-01-05T10:04:00Z", "2024-01-05T10:00:00Z"),
        ("Datum", "31.01.2024", "30.01.2024"),
        ("placed", '"Jan 31, 2024"', '"Jan 30, 2024"'),
        ("date_added", "Tue Nov 17 11:37:35 -0800 2020", "Tue Nov 17 12:37:35 +0000 2020"),
        ("order_ts", 1700000100, 1700000000),
        ("sent", 1700000100000, 1700000000000),
        ("day", 20240131, 20240130),
        ("t_dat", 45307, 45306),
        ("order_ts", 45307, 45306),
        ("rated", 45306.479167, 45306.416667),
    ],
)
def test_the_only_column_of_dates_is_the_time(read, name, late, early):
    data = read(f"user,item,{name},price / ann,tea,{late},2.5 / bo,jam,{early},3")
    assert data.columns == {"user": "user", "item": "item", "time": name}
    assert data.times[0] > data.times[1]


@pytest.mark.parametrize("unit", ["M8[ns]", "M8[s]"])
@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
def test_a_column_of_date_objects_is_the_time(tmp_path, unit, zone):
    frame = pd.DataFrame({"user": [1, 2], "item": 1, "x": np.array([9, 8], "M8[D]").astype(unit)})
    frame["x"] = frame.x.dt.tz_localize(zone)
    frame.to_parquet(tmp_path / "f.parquet")
    for data in lt.Interactions.from_frame(frame), lt.read_interactions(tmp_path / "f.parquet"):
        assert data.times[0] - data.times[1] == np.timedelta64(1, "D")


def test_a_partition_of_dates_is_the_time(tmp_path):
    frame = pd.DataFrame({"user": [1, 2], "item": 1, "day": ["2024-01-30", "2024-01-31"]})
    frame.to_parquet(tmp_path / "f", partition_cols=["day"])
    assert lt.read_interactions(tmp_path / "f").times.astype("M8[D]").tolist()[1].day == 31


@pytest.mark.parametrize(
    "column", ["order_id,1700000000,1700000001", "version,1.2.10,1.3.10", "price,45306.5,45000"]
)
def test_what_only_looks_like_a_time(read, column):
    name, first, second = column.split(",")
    assert read(f"user,item,{name} / ann,tea,{first} / bo,jam,{second}").times is None


@pytest.mark.parametrize("names", [("placed", "shipped"), ("created_at", "updated_at")])
def test_several_columns_of_dates_need_a_choice(read, names):
    text = f"user,item,{','.join(names)} / ann,tea,2024-01-05,2024-01-07"
    with pytest.raises(lt.DataError, match=f"'{names[0]}', '{names[1]}': pass time=, or time=F"):
        read(text)
    assert read(text, time=names[1]).times[0] == np.datetime64("2024-01-07")
    assert read(text, time=False).times is None


@pytest.mark.parametrize(
    ("names", "cells"),
    [("date,shipped", "2024-01-07"), ("date,time", "13:05"), ("day,time", "13:05")],
)
def test_a_usual_name_of_the_time_wins_unless_that_column_has_no_dates(read, names, cells):
    data = read(f"user,item,{names} / ann,tea,2024-01-05,{cells}")
    assert data.times[0] == np.datetime64("2024-01-05")


def test_a_date_of_the_item_is_refused(read):
    rows = (f"{n // 3},{n % 3},199{n % 3}-01-01" for n in range(12))
    with pytest.raises(lt.DataError, match="'sortie' may be a date of the item"):
        read(" / ".join(["user,item,sortie", *rows]))


def test_a_date_of_the_user_is_refused_but_not_that_of_each_users_one_order(read):
    rows = [f"{n % 3},{n // 3},199{n % 3}-01-01" for n in range(12)]
    with pytest.raises(lt.DataError, match="'inscrit' may be a date of the user"):
        read(" / ".join(["user,item,inscrit", *rows]))
    assert read(" / ".join(["user,item,t_dat", *sorted(rows)])).columns["time"] == "t_dat"


@pytest.mark.parametrize("order", [list, sorted])
@pytest.mark.parametrize(
    "header", ["user,item,signup_date", "user,item,Registered", "item,user,release_date"]
)
def test_a_date_that_is_named_as_the_users_or_the_items_is_no_time(read, header, order):
    rows = order(f"{n % 3},{n // 3},199{n % 3}-01-01" for n in range(12))
    assert read(" / ".join([header, *rows])).times is None
    assert read(" / ".join([header, *rows]), time=2).times is not None
    assert read(" / ".join([header, *rows, "0,9,2024-01-01"])).times is not None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,501,7001,pv,1700000000 / 1,502,93002,buy,1700000100", "weight=False"),
        ("1,501,7001,pv / 1,502,93002,buy", "weight=False"),
        ("1,501,7001,2,1700000000 / 1,502,93002,1,1700000100", "weight=False"),
        ("u1,2024-01-05T10:00:00Z,tea / u1,2024-01-05T10:04:00Z,jam", "column 1 holds times"),
        ("u1,1700000000,501 / u1,1700000100,502", "column 1 holds times"),
        ("31.01.2024,u1,tea / 30.01.2024,u1,jam", "column 0 holds times"),
        ("u1,view,501 / u1,buy,502", "column 1 holds kinds"),
        ("u1,tea,2024-01-05,2024-01-06 / u1,jam,2024-01-05,2024-01-07", "time"),
    ],
)
def test_unnamed_columns_in_an_unusual_order_are_refused(tmp_path, text, cause):
    (path := tmp_path / "f.csv").write_text(text.replace(" / ", "\n"))
    for read in lt.read_ratings, lt.read_interactions:
        with pytest.raises(lt.DataError, match=f"no names.*{cause}"):
            read(path)
    with pytest.raises(lt.DataError, match=f"no names.*{cause}"):
        as_feedback(pd.read_csv(path, header=None))


def test_options_settle_unnamed_columns_in_an_unusual_order(tmp_path):
    (path := tmp_path / "f.csv").write_text("1,501,7001,pv,1700000000\n1,502,93002,buy,1700000100")
    data = lt.read_interactions(path, weight=False)
    assert data.columns == {"user": 0, "item": 1, "time": 4, "event": 3}
    assert data.weights.tolist() == [1, 5]
    with pytest.raises(lt.DataError, match="weight=False"):
        lt.read_interactions(path, event=3)


def test_words_above_dates_are_a_header(tmp_path):
    (path := tmp_path / "f.csv").write_text("wer,was,wann\nann,tea,2024-01-05\nbo,jam,2024-01-06")
    assert lt.read_interactions(path, user=0, item=1).columns["time"] == "wann"


LISTINGS = " / ".join(f"{n // 4},{'abcde'[n % 5]},{70 + n % 5}" for n in range(10))


@pytest.mark.parametrize(
    ("text", "role", "rival"),
    [
        ("user_id,title,ref / 1,Heat,77 / 2,Up,78", "item", "ref"),
        ("user_id,product,listing_id / 1,Green tea,77 / 2,Jam,78", "item", "listing_id"),
        (f"user_id,title,listing / {LISTINGS}", "item", "listing"),
        ("user_id,app,offerid / 1,ios,7 / 2,ios,8 / 3,web,7", "item", "offerid"),
        ("user_id,item_id,variant_id / 1,5,50 / 1,5,51 / 2,5,50 / 2,6,60", "item", "variant_id"),
        ("username,buyer_id,item_id / ann,1,5 / bo,2,5", "user", "buyer_id"),
        ("account_id,profile_id,item_id / 1,10,5 / 1,11,5 / 1,10,6 / 2,20,6", "user", "profile_id"),
        ("user_id,user_pseudo_id,item_id / ,10,5 / 1,10,6 / ,11,5", "user", "user_pseudo_id"),
    ],
)
def test_two_columns_that_could_be_the_user_or_the_item(read, text, role, rival):
    with pytest.raises(lt.DataError, match=f"the {role} column could be .*'{rival}': pass {role}="):
        read(text)
    assert read(text, **{role: rival}).columns[role] == rival


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("product_name", "a b a b c"),
        ("supplier_id", "1 1 1 1 2"),
        ("message_id", "11 12 13 14 15"),
        ("ga_session_id", "1 1 2 3 3"),
        ("campaign_id", "7 8 8 7 7"),
        ("legacy_id", "90 91 90 91 92"),
    ],
)
def test_other_ids_and_titles_are_no_rivals(read, name, cells):
    rows = map(",".join, zip("11122", "56567", cells.split(), strict=True))
    assert read(" / ".join([f"user_id,item_id,{name}", *rows])).columns["item"] == "item_id"


def test_the_columns_are_shown_and_survive_splits(read):
    text = "Customer,sku,stars,placed / 1,5,4,2024-01-05 / 1,6,2,2024-01-06 / 2,5,3,2024-01-07"
    for data, role in (read(text, lt.Ratings), "rating"), (read(text, weight=2), "weight"):
        wanted = {"user": "Customer", "item": "sku", role: "stars", "time": "placed"}
        parts = [*lt.train_test_split(data, 1), *lt.train_test_split(data, 1, "time")]
        for part in data, data.take(np.array([1])), *parts:
            assert part.columns == wanted
            assert f"user='Customer', item='sku', {role}='stars', time='placed'>" in repr(part)
    assert lt.Interactions([1], [1]).columns == lt.Ratings.from_matrix([[1]]).columns == {}


@pytest.mark.parametrize(
    ("name", "yes", "no"), [("is_click", 1, 0), ("converted", 1.0, 0.0), ("bought", True, False)]
)
def test_an_unused_column_of_flags_is_named(read, name, yes, no):
    text = f"user_id,video_id,{name} / 1,10,{yes} / 1,11,{no}"
    with pytest.warns(lt.DataWarning, match=f"weight='{name}'"):
        assert len(read(text)) == 2
    with pytest.warns(lt.DataWarning, match="skipped 1 of 2"):
        assert read(text, weight=name).items.tolist() == [10]
    assert len(read(text, weight=False)) == 2


@pytest.mark.parametrize("gap", ["(not set)", "undefined"])
def test_a_placeholder_is_a_gap(read, gap):
    with pytest.warns(lt.DataWarning, match="skipped 1 of 2 rows, which have no item"):
        assert read(f"user,item / ann,tea / ann,{gap}").items.tolist() == ["tea"]


def test_a_rating_of_a_placeholder_is_refused(read):
    with pytest.raises(lt.DataError, match=r"(row 1|line 3).*the item id is '\(not set\)'"):
        read("user,item,rating / ann,tea,4 / ann,(not set),5", lt.Ratings)


def test_one_user_in_most_rows_is_named():
    users = [0] * 30 + [1, 2, 3, 3]
    for make in lt.Interactions, lt.Ratings:
        with pytest.warns(lt.DataWarning, match="user 0 has 30 of the 34 rows.*guests"):
            make(users, range(34), [1] * 34)
    assert len(lt.Interactions([0] * 30, range(30))) == 30


def test_a_small_frame_needs_no_arrow():
    code = (
        "import sys, numpy, latentia as lt; day = numpy.array([9], 'M8[D]');"
        "frame = {'user': ['a'], 'item': [1], 'kind': ['buy'], 'note': ['x'], 'placed': day};"
        "assert len(lt.Interactions.from_frame(frame).columns) == 4;"
        "assert not {'pyarrow', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
