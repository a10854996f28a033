"""JSON lines and nested columns, through the readers of ratings, interactions and features."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import latentia as lt
from latentia.io.readers.delimited import MAX_LINE

READERS = lt.read_ratings, lt.read_interactions, lt.read_features
PADDING = "x" * 1000
MANY = 2 * MAX_LINE // len(PADDING)
"""Enough padded lines to fill more than one block."""


@pytest.fixture
def save(tmp_path):
    def write(rows, above=""):
        (tmp_path / "a.jsonl").write_text(above + "\n".join(map(json.dumps, rows)))
        return tmp_path / "a.jsonl"

    return write


def items_by_each_reader(path, item="item"):
    return [
        lt.read_ratings(path, item=item).items.tolist(),
        lt.read_interactions(path, item=item, weight=False).items.tolist(),
        lt.read_features(path, id=item)["id"].to_pylist(),
    ]


@pytest.mark.parametrize(
    "ids",
    [
        ["2024-01-31", "2024-02-01T10:00:00Z"],
        ["2024-01-31"] * MANY + ["tea"],
        [7] * MANY + ["tea"],
        [7, "tea"],
        [2**64 + 1, 2**64 + 2],
    ],
    ids=["dates", "dates, then text", "numbers, then text", "mixed", "long"],
)
@pytest.mark.parametrize("nested", [False, True])
def test_ids_stay_as_written(save, ids, nested):
    keys = [{"of": {"item": id_}} if nested else {"item": id_} for id_ in ids]
    path = save({"user": n, "rating": 1, "note": PADDING} | key for n, key in enumerate(keys))
    for found in items_by_each_reader(path, "of.item" if nested else "item"):
        assert list(map(str, found)) == list(map(str, ids))


def test_a_key_may_first_appear_late(save):
    early = [{"user": n, "item": 1, "note": PADDING} for n in range(MANY)]
    path = save([*early, {"user": 0, "item": 2, "rating": 4, "quantity": 3}])
    with pytest.warns(lt.DataWarning, match="skipped"):
        assert lt.read_ratings(path).values.tolist() == [4]
    for weight in None, "quantity":
        with pytest.warns(lt.DataWarning):
            assert lt.read_interactions(path, weight=weight).weights[-1] == 3
    assert lt.read_features(path)["rating"].to_pylist() == [None] * MANY + [4]


@pytest.mark.parametrize("gap", [0, MANY])
def test_unused_fields_may_change_their_type(save, gap):
    extras = [1, *[1] * gap, "two", [3], {"four": 4}, None, True, float("nan")]
    rows = [{"user": 1, "item": n, "rating": 2, "x": x, "y": PADDING} for n, x in enumerate(extras)]
    assert items_by_each_reader(save(rows)) == [list(range(len(extras)))] * 3


@pytest.mark.parametrize("read", READERS)
def test_a_line_that_is_not_json_is_named(save, read):
    rows = [{"user": 1, "item": n, "rating": 2, "note": PADDING} for n in range(MANY)]
    for comment in "# exported today", "// a, b, c", "Ratings":
        with pytest.raises(lt.DataError, match=f"line 2: '{comment}' is not .* comment"):
            read(save(rows[:3], f"\n{comment}\n"))
    with pytest.raises(lt.DataError, match=rf"line {MANY + 1}: '\[1, 2\]' is not one JSON object"):
        read(save([*rows, [1, 2]]))


def test_nested_objects_and_structs_have_dotted_names(save, tmp_path):
    rows = [
        {"userId": user, "properties": {"product_id": item, "shop": {"floor": 1, "tags": ["a"]}}}
        for user, item in [("ann", "tea"), ("bo", "jam")]
    ]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet")
    for path in save(row | {"event": "Product Viewed"} for row in rows), tmp_path / "a.parquet":
        found = lt.read_interactions(path, item="properties.product_id")
        assert (found.users.tolist(), found.items.tolist()) == (["ann", "bo"], ["tea", "jam"])
        table = lt.read_features(path, id="properties.product_id")
        assert table["properties.shop.floor"].to_pylist() == [1, 1]


def test_the_properties_of_a_tracked_event_are_found(save, tmp_path):
    rows = [
        {"userId": "ann", "event": kind, "context": {"sent": day}, "properties": properties}
        for kind, day, properties in [
            ("Product Viewed", "2024-01-30", {"product_id": "tea"}),
            ("Order Completed", "2024-01-31", {"product_id": "jam", "quantity": 2}),
        ]
    ]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet")
    for found in map(lt.read_interactions, [save(rows), tmp_path / "a.parquet"]):
        assert found.weights.tolist() == [1, 2 * 5] and found.times[0] < found.times[1]
        assert found.columns == {
            "user": "userId",
            "item": "properties.product_id",
            "weight": "properties.quantity",
            "time": "context.sent",
            "event": "event",
        }
    outer = save(row | {"sku": "own"} for row in rows)
    assert lt.read_interactions(outer).columns["item"] == "sku"


def test_a_user_column_with_gaps_beside_another_id_needs_a_choice(save):
    pairs = [(None, 10), (None, 11), (1, 10), (2, 12)]
    path = save({"userId": user, "anonymousId": guest, "item": 5} for user, guest in pairs)
    with pytest.raises(lt.DataError, match="could be 'userId', 'anonymousId'"):
        lt.read_interactions(path)


def test_a_late_value_may_be_a_price(save):
    early = [{"user": n, "item": 1, "note": PADDING} for n in range(MANY)]
    with pytest.raises(lt.DataError, match="'value' may be a price"):
        lt.read_ratings(save([*early, {"user": 0, "item": 2, "value": 900}]))
