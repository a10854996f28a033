"""The kinds of feature, and the forms that a table of them may have."""

import json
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
    "grouped.csv": "Film,Film,Making,Making\n" + CSV,
    "infinite.csv": TABLE.fillna({"minutes": np.inf}).to_csv(index=False),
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


CODES = RANDOM.permutation(180) % 60 + 1000


def with_column(values, name="x"):
    return pd.DataFrame({"item": range(len(values)), name: values})


@pytest.mark.parametrize("name", ["category_id", "brandId", "categoryid", "Postcode", "Shop ID"])
def test_integer_codes_are_categories(name):
    expected = rows(with_column([f"c{code}" for code in CODES], name))
    assert rows(with_column(CODES, name)) == expected
    assert expected[0] == {name: "categories"}


def test_a_code_is_the_same_as_an_integer_a_float_or_text():
    model = lt.BiasedMF().fit(DATA, item_features=with_column(CODES * 10**9, "brand_id"))
    code = int(CODES[100]) * 10**9
    for item, cell in enumerate([code, float(code), f"{code}", f"{code}.0"], 500):
        model.add_items({"item": [item], "brand_id": [cell]})
        assert model.predict(1, item) == model.predict(1, 100) != model.predict(1, 101)


def test_amounts_stay_numbers_and_a_categorical_does_not():
    for name in "price", "amount_paid", "amountpaid", "bid":
        assert rows(with_column(CODES, name))[0] == {name: "numbers"}
    assert rows(with_column(pd.Categorical(CODES)))[0] == {"x": "categories"}


def test_kinds_override_every_guess(tmp_path):
    table = with_column(CODES, "shelf").assign(
        size_code=CODES, city=["Bern, CH", "Linz, AT"] * 90, counts=[[1, 2], [3, 0]] * 90
    )
    kinds = {
        "shelf": "categories",
        "size_code": "numbers",
        "city": "categories",
        "counts": "vectors",
    }
    assert not kinds.items() & rows(table)[0].items()
    table.to_csv(tmp_path / "a.csv", index=False)
    found = [
        rows(lt.read_features(source, kinds=kinds))
        for source in (
            table,
            table.set_index("item"),
            pl.from_arrow(pa.table(table)),
            tmp_path / "a.csv",
        )
    ]
    assert found[0][0] == kinds and found == [found[0]] * 4


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        ({"colour": "tags"}, "'colour', which is no feature"),
        ({"studio": "words"}, "'categories'"),
        (["studio"], "kinds must be a dict"),
        ({"studio": "numbers"}, "'studio' cannot be numbers"),
        ({"genres": "vectors"}, "'genres' cannot be vectors"),
    ],
)
def test_kinds_that_do_not_fit_are_refused(kinds, message):
    with pytest.raises(lt.DataError, match=message):
        rows(lt.read_features(TABLE, kinds=kinds))


VECTORS = RANDOM.normal(size=(50, 12)).round(2).tolist()
TAGS = [[["hot", "drink"], ["kid's", "salt, coarse"], [], ["hot"]][n % 4] for n in range(50)]
PRICES = (RANDOM.integers(1, 600, 50) * 10.25).tolist()
DAYS = pd.date_range("2024-01-01", periods=50, freq="3D")
SWAP = str.maketrans(",.", ".,")
SPELLINGS = {
    "list of floats": (VECTORS, str),
    "numpy vector": (VECTORS, lambda v: str(np.array(v))),
    "tuple": (VECTORS, lambda v: str(tuple(v))),
    "postgres vector": (VECTORS, lambda v: "{" + ",".join(map(str, v)) + "}"),
    "python list": (TAGS, str),
    "json list": (TAGS, json.dumps),
    "numpy words": (TAGS, lambda v: str(np.array(v))),
    "postgres words": (
        TAGS,
        lambda v: "{" + ",".join(f'"{w}"' if " " in w else w for w in v) + "}",
    ),
    "list of codes": ([[1, 20], [3], [20, 3]] * 17, str),
    "1,250.50": (PRICES, "{:,.2f}".format),
    "1.250,50": (PRICES, lambda x: f"{x:,.2f}".translate(SWAP)),
    "1 250,50 euro": (PRICES, lambda x: f"{x:_.2f} \u20ac".replace("_", "\xa0").replace(".", ",")),
    "$1,250.50": (PRICES, "${:,.2f}".format),
    "12.5 kg": (PRICES, "{} kg".format),
    "31.01.2024": (DAYS, "{:%d.%m.%Y}".format),
    "1/31/24": (DAYS, "{:%m/%d/%y}".format),
    "Jan 31, 2024": (DAYS, "{:%b %d, %Y}".format),
    "with a time": (DAYS, "{:%Y-%m-%dT%H:%M:%SZ}".format),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_text_gives_the_model_of_the_values_that_it_spells(spelling, tmp_path):
    values, spell = SPELLINGS[spelling]
    typed, written = with_column([*values, None]), with_column([*map(spell, values), None])
    written.to_csv(tmp_path / "a.csv", index=False)
    assert rows(written) == rows(tmp_path / "a.csv") == rows(typed)
    model = lt.BiasedMF().fit(DATA, item_features=written)
    model.add_items({"item": [99], "x": [written.x[45]]})
    assert model.predict(1, 99) == model.predict(1, 45)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["01.02.2024", "03.04.2024"], "'01.02.2024' is ambiguous"),
        (["1,250", "3"], "'1,250' may have decimals or thousands"),
        (["[0.1 0.2 ... 0.4]", "[0.3 0.2 ... 0.1]"], "cut short"),
    ],
)
def test_text_that_cannot_be_read_for_sure_is_named(cells, cause):
    with pytest.warns(lt.DataWarning, match=f"'x', since .*{cause}"):
        rows(TABLE.assign(x=cells * 25))


def test_decimal_commas_in_one_column_put_points_in_doubt_in_another(tmp_path):
    lines = [f"{n};{['1.250', '2'][n % 2]};{n},5" for n in range(50)]
    (tmp_path / "a.csv").write_text("\n".join(["item;grams;price", *lines]))
    with pytest.warns(lt.DataWarning, match="'grams', since .* decimals or thousands"):
        assert rows(tmp_path / "a.csv")[0] == {"price": "numbers"}


def test_words_that_only_resemble_dates_or_lists_stay_words():
    for cells in ["1.2.3", "2.0.1"], ["(none)", "(other)"], ["5 kg", "5 g"], ["5 k", "7"]:
        assert rows(with_column(cells * 25))[0] == {"x": "categories"}


def test_bins_are_categories_and_lists_of_categoricals_are_tags():
    bins = pd.cut(TABLE.minutes, 3)
    expected = rows(with_column([None if pd.isna(each) else str(each) for each in bins]))
    assert rows(with_column(bins)) == expected and expected[0] == {"x": "categories"}
    assert rows(pa.table(with_column(bins)))[0] == {"x": "categories"}
    lists = pl.DataFrame({"item": range(50), "x": TAGS})
    words = pl.Enum(["hot", "drink", "kid's", "salt, coarse"])
    for kind in pl.Categorical, words:
        assert rows(lists.cast({"x": pl.List(kind)})) == rows(lists)
    studios = pl.from_arrow(pa.table(TABLE))
    assert rows(studios.cast({"studio": pl.Categorical, "genres": pl.Categorical})) == rows(TABLE)
