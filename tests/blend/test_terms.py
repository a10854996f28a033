"""A new term of `Recommender` takes one class and one entry in `TERMS`."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest

import latentia as lt
import list_protocol
from latentia import kernels
from latentia.blend import fit, terms
from latentia.blend.scorer import Setting, Term
from latentia.data.sparse import Sparse
from latentia.io import schema


@pytest.fixture
def with_successors(monkeypatch):
    """Adds a term that scores item `i + 1` for each item `i` of a history."""
    monkeypatch.setattr(schema, "FORMS", dict(schema.FORMS))

    @schema.stored("successor_term")
    @dataclass(frozen=True, eq=False)
    class SuccessorTerm(Term):
        settings: ClassVar = {"successor": Setting("personal", (0, 100), 0.01)}

        def weight(self, mix):
            return mix["successor"]

        def add_forms(self, forms, blend, users, weight, threads):
            items = np.arange(forms.size, dtype=np.uint32)
            shift = Sparse(np.arange(forms.size + 1), np.roll(items, -1), np.ones(forms.size, "f4"))
            weights = kernels.ItemWeights(shift, forms.size)
            forms.sums.append((weight, weights, blend.histories.pairs.rows, users))

    monkeypatch.setattr(fit, "TERMS", (*terms.TERMS, SuccessorTerm))
    monkeypatch.setitem(terms.SETTINGS, "successor", SuccessorTerm.settings["successor"])


def test_a_new_term_is_tried_listed_updated_and_saved(with_successors, tmp_path):
    random = np.random.default_rng(0)
    firsts = 2 * random.integers(3000, size=(1500, 3))
    users, items = np.arange(1500).repeat(6), np.stack((firsts, firsts + 1), 2).ravel()
    everything = lt.Interactions(
        [*users, *range(2000, 8000)], [*items, *range(6000)], duplicates="mean"
    )
    model = lt.Recommender().fit(everything)
    assert model.recommend_for([4001], 1).items.tolist() == [4002]
    model.update(lt.Interactions(["ann"], [77])).save(tmp_path / "model")
    loaded = lt.load(tmp_path / "model")
    assert list(loaded.recommend("ann")) == list(model.recommend("ann"))
    assert loaded.recommend("ann", 1).items.tolist() == [78]


def test_the_mix_of_an_earlier_model_may_lack_a_newer_term(request):
    rows = list_protocol.generated(300, 100, 3000)
    earlier = lt.Recommender().fit(rows)
    request.getfixturevalue("with_successors")
    assert len(lt.Recommender().fit(rows, start=earlier).recommend(1)) == 10
