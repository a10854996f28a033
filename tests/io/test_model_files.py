import contextlib
import functools
import json
import os
import shutil
import stat
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import latentia as lt
from cases import (
    ALL,
    EVERY,
    LIST_MODELS,
    T_PAIRS,
    WITH_ARRAYS,
    T,
    each,
    medium,
    quick,
    ratings,
    raw,
)
from latentia.io import model_file
from latentia.models.base.serving import state
from latentia.training.baseline import BaselineTrainer
from latentia.training.loop import Trained

STORED = Path(__file__).parents[1] / "format-1"
FORMAT_2, FORMAT_3 = STORED.with_name("format-2"), STORED.with_name("format-3")
RELEASED = [getattr(lt, name) for name in json.loads((STORED / "expected.json").read_text())]


@pytest.fixture
def path(tmp_path):
    lt.BiasedMF(factors=3).fit(ratings(T)).save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


@each(ALL)
def test_a_file_keeps_the_whole_model(kind, path):
    train, test = medium()
    model = quick(kind, seed=3).fit(train, validation=test)
    model.save(path)
    loaded = lt.load(path)
    assert (type(loaded), loaded.get_params()) == (kind, model.get_params())
    assert (loaded.settings_, loaded.history_) == (model.settings_, model.history_)
    assert raw(loaded, test).tolist() == raw(model, test).tolist()
    assert raw(loaded.update(test), train).tolist() == raw(model.update(test), train).tolist()


@each(RELEASED)
@pytest.mark.parametrize("saved_again", [False, True])
def test_format_1_still_opens(kind, saved_again, path):
    expected = json.loads((STORED / "expected.json").read_text())[kind.__name__]
    model = lt.load(STORED / f"{kind.__name__}.safetensors")
    if saved_again:
        model.save(path)
        model = lt.load(path)
    users, items = T_PAIRS[0], [f"item {item}" for item in T_PAIRS[1]]
    assert model.predict(users, items, clip=False) == pytest.approx(expected["predict"], abs=1e-5)
    assert model.recommend(1).items.tolist() == ["item 13"]
    assert model.recommend_for({"item 10": 5}).scores == pytest.approx(expected["new"], abs=1e-4)
    assert len(model.history_) == expected["epochs"]


@pytest.mark.parametrize("name", json.loads((FORMAT_2 / "expected.json").read_text()))
def test_format_2_still_opens(name):
    expected = json.loads((FORMAT_2 / "expected.json").read_text())[name]
    model = lt.load(FORMAT_2 / f"{name}.safetensors")
    for call, found in (
        ("recommend", model.recommend([1, 2, 3, 4], include_seen=True, clip=False)),
        ("recommend_for", model.recommend_for({"item 10": 1}, clip=False)),
    ):
        scores = {f"{row.user} {row.item}": row.score for row in found}
        assert scores == pytest.approx(expected[call], abs=1e-4)


@pytest.mark.parametrize("name", json.loads((FORMAT_3 / "expected.json").read_text()))
def test_format_3_still_opens(name):
    """Each expected result has its call, whose arguments are JSON values."""
    model = lt.load(FORMAT_3 / f"{name}.safetensors")
    assert model.metadata_ == {"name": name}
    for call, arguments, expected in json.loads((FORMAT_3 / "expected.json").read_text())[name]:
        found = getattr(model, call)(**arguments, clip=False)
        if call != "predict":
            found = {f"{row.user} {row.item}": row.score for row in found}
        assert found == pytest.approx(expected, rel=1e-3, abs=1e-5)


@pytest.mark.filterwarnings("ignore::latentia.DataWarning")
@pytest.mark.parametrize(
    "source",
    sorted(STORED.parent.glob("format-*/*.safetensors")),
    ids=lambda source: f"{source.parent.name}-{source.stem}",
)
def test_an_old_file_can_be_updated_refitted_and_saved(source, path):
    model = lt.load(source)
    kind, before = type(model.data_), len(model.data_)
    model.update(kind(["newcomer"] * 2, ["item 10", "item 11"], [1, 1])).save(path)
    assert list(lt.load(path).recommend("newcomer")) == list(model.recommend("newcomer"))
    refit = type(model)(**model.get_params()).fit(model.data_, start=model)
    assert len(refit.data_) == before + 2
    assert set(refit.recommend("newcomer").items) >= {"item 12", "item 13"}


@pytest.mark.parametrize("folder", [FORMAT_2, FORMAT_3], ids=["2", "3"])
def test_a_format_has_every_model(folder):
    assert {kind.__name__ for kind in EVERY} <= {path.stem for path in folder.iterdir()}


@settings(max_examples=300)
@given(st.sampled_from(sorted(FORMAT_2.glob("*-*.safetensors"))), st.data())
def test_an_inconsistent_file_with_features_is_refused_or_works(tmp_path_factory, source, draws):
    shutil.copy(source, path := tmp_path_factory.getbasetemp() / "inconsistent features")
    if (model := damaged(path, draws)) is None:
        return
    with contextlib.suppress(lt.DataError):
        model.add_items({"item": ["new"], "tags": ["a"], "size": [2], "vector": [[0.5, 1.0]]})
    with contextlib.suppress(lt.DataError):
        model.update(lt.Ratings([1], ["item 14"], [1]))
        type(model)().fit(model.data_, start=model)
    assert np.isfinite(model.recommend([1, 4], include_seen=True).scores).all()
    assert np.isfinite(model.similar_items(model.item_ids_).scores).all()


@each(ALL)
def test_a_file_without_ratings(kind, path):
    model = quick(kind).fit(ratings(T))
    if kind not in WITH_ARRAYS:
        with pytest.raises(lt.DataError, match="with_ratings=True"):
            model.save(path, with_ratings=False)
        return
    for with_ratings in True, False:
        model.save(path, with_ratings)
        assert any(name.startswith("histories.events") for name in load_file(path)) == with_ratings
    loaded = lt.load(path)
    assert loaded.predict(*T_PAIRS).tolist() == model.predict(*T_PAIRS).tolist()
    assert len(loaded.recommend(1, include_seen=True)) == len(loaded.recommend("stranger")) == 4
    assert len(loaded.recommend_for({10: 5})) == 3
    for call in lambda: loaded.recommend(1), lambda: loaded.update(ratings(T)):
        with pytest.raises(lt.DataError, match="with_ratings=False"):
            call()
    assert model.recommend(1).items.tolist() == [13]


def test_any_cut_or_changed_byte_is_caught(path):
    whole = path.read_bytes()
    for at in range(0, len(whole), 7):
        for damaged in whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]:
            path.write_bytes(damaged)
            try:
                lt.load(path).save(path)
            except lt.ModelFileError:
                continue
            assert path.read_bytes() == whole  # The 17th digit of a float may not count.


def rewrite(path, change):
    """Alter a file and sign it anew, as a faulty writer would."""
    with safe_open(path, "numpy") as file:
        description = json.loads(file.metadata()["latentia"])
    tensors = load_file(path)
    del description["sha256"]
    change(description, tensors)
    description["sha256"] = model_file.checksum(description, tensors)
    save_file(tensors, path, {"latentia": json.dumps(description)})


def test_foreign_missing_and_newer_files(path):
    rewrite(path, lambda description, _: description.update(format=4))
    with pytest.raises(lt.ModelFileError, match=r"format 4.*upgrade"):
        lt.load(path)
    save_file({"weights": np.zeros(3)}, path)
    with pytest.raises(lt.ModelFileError, match="not a Latentia model"):
        lt.load(path)
    for absent in path.with_name("absent"), path.parent:
        with pytest.raises(lt.ModelFileError, match="no such file"):
            lt.load(absent)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=3,
)
DAMAGE = [
    lambda a: a[:-1],
    lambda a: a[:0],
    lambda a: a.ravel(),
    lambda a: a[..., None],
    lambda a: a.astype(np.float16),
    lambda a: a + 100,
    lambda a: a * 0,
    lambda a: np.full_like(a, np.nan if a.dtype.kind == "f" else np.iinfo(a.dtype).max),
]


def dictionaries(value):
    """A JSON object that is not empty, and all such within it."""
    if isinstance(value, dict) and value:
        yield value
    for part in value.values() if isinstance(value, dict) else value if type(value) is list else ():
        yield from dictionaries(part)


def damaged(path, draws):
    """The model of a file once one part of it is wrong, or None if it is refused."""

    def change(description, tensors):
        places = list(dictionaries(description))
        where = (
            tensors
            if draws.draw(st.booleans())
            else places[draws.draw(st.integers(0, len(places) - 1))]
        )
        key = draws.draw(st.sampled_from(sorted(where)))
        if draws.draw(st.integers(0, 5)) == 0:
            del where[key]
        elif where is tensors:
            with np.errstate(all="ignore"):
                where[key] = draws.draw(st.sampled_from(DAMAGE))(where[key]).copy()
        else:
            where[key] = draws.draw(JSON)

    rewrite(path, change)
    try:
        return lt.load(path)
    except lt.ModelFileError:
        return None


@settings(max_examples=600)
@given(st.sampled_from(RELEASED), st.booleans(), st.data())
def test_an_inconsistent_file_is_refused_or_works(tmp_path_factory, kind, migrated, draws):
    path = tmp_path_factory.getbasetemp() / "inconsistent"
    shutil.copy(STORED / f"{kind.__name__}.safetensors", path)
    if migrated:
        lt.load(path).save(path)
    if (model := damaged(path, draws)) is None:
        return
    user, item = model.user_ids_[0], model.item_ids_[0]
    low = model.settings_["scale"][0]
    assert np.isfinite(model.predict(user, item))
    assert len(model.recommend_for({item: low})) == 3
    assert item not in model.similar_items(item).items


@settings(max_examples=300)
@given(st.sampled_from(LIST_MODELS), st.data())
def test_an_inconsistent_file_of_a_list_model_is_refused_or_works(tmp_path_factory, kind, draws):
    path = tmp_path_factory.getbasetemp() / "inconsistent list model"
    kind().fit(ratings([(*row, time) for time, row in enumerate(T)])).save(path)
    if (model := damaged(path, draws)) is None:
        return
    user, item = model.user_ids_[0], model.item_ids_[0]
    assert np.isfinite(model.recommend(user, include_seen=True).scores).tolist() == [True] * 4
    assert len(model.recommend_for([item])) == 3
    if kind is not lt.Popular or state(model).histories.has_rows:  # It compares by its rows.
        assert item not in model.similar_items(item).items


@functools.cache
def with_all_of_format_3(kind):
    """With attributes, and with kinds of events or with weights and a time term."""
    random = np.random.default_rng(0)
    users, items = np.divmod(random.choice(40 * 30, 600, replace=False), 30)
    times = random.integers(0, 1000, 600)
    if kind.ranks_by_rating:  # Each user's mood lasts a while.
        values = 3 + 2 * np.sin(times / 100 + users)
        rows = lt.Ratings(users, items, values, times, weights=1 + items % 3)
    else:
        kinds = random.choice(["view", "purchase", "refund"], 600)
        rows = lt.Interactions(users, items % 12, times=times, kinds=kinds)
    return quick(kind).fit(rows).set_item_attributes({"item": [0, 1], "tags": [["a", "b"], ["a"]]})


@pytest.mark.filterwarnings("ignore::latentia.DataWarning")
@settings(max_examples=150)
@given(st.sampled_from([lt.Recommender, lt.Popular, lt.BiasedMF]), st.data())
def test_an_inconsistent_file_with_events_is_refused_or_works(tmp_path_factory, kind, draws):
    path = tmp_path_factory.getbasetemp() / "inconsistent events"
    with_all_of_format_3(kind).save(path, metadata={"owner": "shop"})
    if (model := damaged(path, draws)) is None:
        return
    user, item = model.user_ids_[0], model.item_ids_[0]
    rules = {"where": [("tags", "!=", "c")], "max_per": {"tags": 1}}
    for call in (
        lambda: model.recommend_next(user, after=[item], include_seen=True, **rules).scores,
        lambda: model.recommend_users(item).scores,
        lambda: model.predict(user, item, times=5),
        lambda: model.update(model.data_).forget(pairs=[(user, item)]).recommend(user).scores,
    ):
        with contextlib.suppress(lt.DataError):
            assert np.isfinite(call()).all()
    assert isinstance(model.metadata_, dict)


def test_a_description_too_long_to_read_back_is_not_saved(path, monkeypatch):
    before, model = path.read_bytes(), lt.load(path)
    monkeypatch.setattr(model_file, "_MAX_HEADER", 1000)
    with pytest.raises(lt.ModelFileError, match="over 1,000 bytes"):
        model.save(path)
    assert path.read_bytes() == before


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_saving_keeps_permissions_and_links(path):
    (path.parent / "plain").touch()
    assert path.stat().st_mode == (path.parent / "plain").stat().st_mode
    path.chmod(0o640)
    (link := path.with_name("link")).symlink_to(path)
    lt.Baseline().fit(ratings(T)).save(link)
    assert (stat.S_IMODE(path.stat().st_mode), type(lt.load(path))) == (0o640, lt.Baseline)


def test_a_missing_folder_is_named(path):
    with pytest.raises(lt.ModelFileError, match="nowhere"):
        lt.load(path).save(path.parent / "nowhere" / "model")


def test_a_file_opens_without_settings_that_came_later(path):
    expected = lt.load(path)

    def forget_momentum(description, _):
        del description["given"]["momentum"], description["settings"]["momentum"]

    rewrite(path, forget_momentum)
    assert lt.load(path).get_params() == expected.get_params()
    assert lt.load(path).settings_.keys() == expected.settings_.keys()
    assert lt.load(path).predict(*T_PAIRS).tolist() == expected.predict(*T_PAIRS).tolist()


def test_no_padding_is_stored(path):
    lt.IntegratedModel(factors=3, neighbors=5, epochs=1).fit(medium()[0]).save(path)
    tensors = load_file(path)
    assert {array.shape[1] for array in tensors.values() if array.ndim == 2} == {0, 3}
    assert np.diff(tensors["scorer.term.links.weights.starts"]).max() == 5
    assert tensors["scorer.term.links.weights.columns"].max() < len(tensors["items"])


@pytest.mark.parametrize("source", [None, FORMAT_2 / "BiasedMF.safetensors"])
@pytest.mark.parametrize(
    "change",
    [
        lambda description: description.update(novelty=1),
        lambda description: description.update(model="Transformer"),
        lambda description: description["given"].update(dropout=0.1),
        lambda description: description["given"].update(loss="huber"),
        lambda description: description["settings"].update(dropout=0.1),
        lambda description: description["scorer"]["items"].update(temperature=2),
        lambda description: description["scorer"]["items"]["solver"].update(type="horseshoe"),
    ],
)
def test_what_a_newer_release_added_asks_for_an_upgrade(source, change, path):
    if source:
        shutil.copy(source, path)
    rewrite(path, lambda description, _: change(description))
    with pytest.raises(lt.ModelFileError, match=r"which this release does not know: upgrade"):
        lt.load(path)


@pytest.mark.parametrize(
    ("kind", "keys", "call"),
    [
        (lt.BiasedMF, ["support"], lambda model: model.similar_items(10)),
        (lt.Baseline, ["shrinkage"], lambda model: model.similar_items(10)),
        (lt.EASE, ["count_damping"], lambda model: model.similar_items(10)),
        (lt.EASE, ["weighting", "dislike"], lambda model: model.recommend(2)),
    ],
)
def test_constants_come_from_the_file_and_not_from_the_code(kind, keys, call, path):
    def change(description, _):
        part = description["scorer"]
        for key in keys[:-1]:
            part = part[key]
        part[keys[-1]] /= 3

    kind().fit(ratings(T)).save(path)
    before = call(lt.load(path)).scores.tolist()
    rewrite(path, change)
    assert call(lt.load(path)).scores.tolist() != before


def test_a_model_that_load_could_not_make_is_not_saved(path):
    @dataclass(kw_only=True, eq=False, repr=False)
    class ItemMeans(lt.RatingModel):
        def _train(self, data, loop):
            return Trained(*loop.run(BaselineTrainer(data, (1e30, 3)), data.count))

    class OwnScorer(lt.Baseline):
        def _train(self, data, loop):
            scorer, *rest = super()._train(data, loop)
            own = type("Own", (type(scorer),), {})
            return Trained(own(scorer.histories, scorer.users, scorer.items), *rest)

    before = path.read_bytes()
    for kind, cause in (ItemMeans, "cannot be saved"), (OwnScorer, "no form for a Own"):
        with pytest.raises(lt.ModelFileError, match=cause):
            kind().fit(ratings(T)).save(path)
    assert path.read_bytes() == before


def test_a_subclass_is_saved_as_its_parent(path):
    class Plain(lt.SVDpp):
        pass

    @dataclass(kw_only=True, eq=False, repr=False)
    class WithFields(lt.SVDpp):
        factors: int = 2
        note: str = "mine"

    for model in Plain(factors=2), WithFields():
        model.fit(ratings(T)).save(path)
        assert (type(loaded := lt.load(path)), loaded.factors) == (lt.SVDpp, 2)
        assert loaded.predict(*T_PAIRS).tolist() == model.predict(*T_PAIRS).tolist()
