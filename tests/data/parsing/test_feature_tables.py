"""The kinds of feature, and the forms that a table of them may have."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import latentia as lt

DATA = lt.datasets.synthetic(60, 40, 900)
RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "movieId": range(50),
        "genres": RANDOM.choice(["Action|Comedy", "Drama", "Comedy|Drama|War", "War"], 50),
        "studio": RANDOM.choice(["Acme", "Two Rivers", None], 50),
        "minutes": np.where(RANDOM.random(50) < 0.9, RANDOM.integers(160, 400, 50) / 2, np.nan),
    }
)


def rows(features):
    model = lt.BiasedMF(factors=3, epochs=3, regularization=0.1).fit(DATA, item_features=features)
    return model.settings_["item_features"], model.item_factors_[40:].round(6).tolist()


def test_kinds_are_found_and_what_cannot_be_used_is_named():
    table = TABLE.assign(
        plot=[f"a story of number {n}" for n in range(50)],
        embedding=list(RANDOM.normal(size=(50, 4))),
        cast=[["x", "y"][: n % 3] for n in range(50)],
        postcode=["01234", "56789"] * 25,
        released=pd.date_range("2020-01-01", periods=50),
        subtitled=[True, False] * 25,
        planet="Earth",
        notes=None,
    )
    with pytest.warns(lt.DataWarning) as caught:
        kinds = rows(table)[0]
    assert kinds == {
        **dict.fromkeys(["genres", "cast"], "tags"),
        **dict.fromkeys(["studio", "postcode", "subtitled"], "categories"),
        **dict.fromkeys(["minutes", "released"], "numbers"),
        "embedding": "vectors",
    }
    said = [str(each.message) for each in caught]
    assert [line.split("'")[1] for line in said] == ["plot", "planet", "notes"]
    assert "free text" in said[0]


def test_every_kind_of_frame_gives_one_model():
    expected, lists = rows(TABLE), TABLE.assign(genres=TABLE.genres.str.split("|"))
    for form in (
        TABLE.set_index("movieId"),
        TABLE[::-1],
        TABLE[["genres", "studio", "minutes", "movieId"]].astype({"studio": "category"}),
        pa.table(TABLE),
        pl.from_arrow(pa.table(lists)),
        lists.to_dict("list"),
    ):
        assert rows(form) == expected


def test_a_row_for_each_tag_is_a_list_of_them():
    table = TABLE[["movieId", "genres"]]
    assert rows(table.assign(genres=table.genres.str.split("|")).explode("genres")) == rows(table)


CSV = TABLE.to_csv(index=False)
FILES = {
    "a.csv": CSV,
    "tabs.tsv": TABLE.to_csv(index=False, sep="\t"),
    "european.csv": TABLE.to_csv(index=False, sep=";", decimal=","),
    "windows.csv": "\ufeff" + CSV.replace("\n", "\r\n"),
    "titled.csv": "Our films\n\n" + CSV.replace("\n3,", "\n\n,,,\n3,") + "\n",
    "sheet.csv": "Our films,,,\n" + CSV,
    "upper.csv": CSV.upper(),
    "quoted.csv": TABLE.to_csv(index=False, quoting=1),
    "bare.dat": TABLE.to_csv(index=False, header=False).replace(",", "::"),
    "lines.jsonl": TABLE.to_json(orient="records", lines=True),
}


@pytest.mark.parametrize("name", [*FILES, "a.parquet", "a.xlsx", "a.csv.gz"])
def test_every_kind_of_file_gives_that_model(name, tmp_path):
    path = tmp_path / name
    if name in FILES:
        path.write_bytes(FILES[name].encode())
    else:
        write = {".parquet": TABLE.to_parquet, ".xlsx": TABLE.to_excel, ".gz": TABLE.to_csv}
        write[path.suffix](path, index=False)
    assert rows(path)[1] == rows(lt.read_features(path))[1] == rows(TABLE)[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV.replace("\n7,", "\n7,extra,").encode(), "line 9: .* has 5 cells"),
        (CSV.replace("Acme", "Acm\xe9").encode("latin-1"), "encoding="),
        (CSV.encode() + b'50,War,Acme,"90\n', "never closed"),
        (b"item,genre\n", "only a header"),
        (b"", "no id and other columns"),
        (b"item,genre\nx,War\ny,War\nz,Drama\n", "describes 0 of"),
    ],
)
def test_a_faulty_file_names_its_fault(text, message, tmp_path):
    (tmp_path / "films.csv").write_bytes(text)
    with pytest.raises(lt.DataError, match=message):
        rows(tmp_path / "films.csv")


def test_a_table_without_ids_is_not_read_by_its_first_column():
    with pytest.raises(lt.DataError, match="'season' as the ids"):
        rows(pd.DataFrame({"season": [1, 2] * 25, "genres": TABLE.genres}))


def test_later_features_need_the_columns_of_the_fit():
    model = lt.BiasedMF().fit(DATA, item_features=TABLE)
    with pytest.raises(lt.DataError, match="'studio'"):
        model.add_items(TABLE.drop(columns="studio"))
    with pytest.warns(lt.DataWarning, match="such as 99, have no feature"):
        model.add_items({"item": [99], "genres": ["Opera"], "studio": [None], "minutes": [None]})
    assert model.predict(1, 99) == pytest.approx(model.predict(1, "unknown"))


def test_many_tags_stay_sparse():
    count, words = 30_000, np.array([f"t{n}" for n in range(20_000)], object)
    tags = words[RANDOM.integers(0, len(words), (3, count))]
    table = pd.DataFrame({"item": range(count), "tags": tags[0] + "|" + tags[1] + "|" + tags[2]})
    tracemalloc.start()
    with warnings.catch_warnings(action="error"):
        model = lt.BiasedMF(factors=8).fit(DATA, item_features=table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(model.item_ids_) == count and peak < 40e6


def test_a_stray_word_among_numbers_is_named():
    with pytest.warns(lt.DataWarning, match="'minutes', since .* '#DIV/0!' is none"):
        rows(TABLE.assign(minutes=["#DIV/0!", *map(str, range(49))]))


def test_a_word_is_the_same_however_its_accents_are_encoded():
    spellings = (
        ["Caf\xe9", "Bar"] * 25,
        ["Cafe\u0301", "Bar", "Caf\xe9", "Bar"] * 12 + ["CAF\xc9", "bar"],
    )
    assert rows(TABLE.assign(studio=spellings[0])) == rows(TABLE.assign(studio=spellings[1]))
