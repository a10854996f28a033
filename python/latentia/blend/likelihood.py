"""The mix under which the choices of some held-out cases are most likely.

Each case has a shortlist, in which an item's chance is in proportion to a power of its score.
"""

from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from latentia import kernels
from latentia.blend import defaults
from latentia.blend.cases import Cases
from latentia.blend.scorer import Blend, Mix, Term
from latentia.blend.terms import SETTINGS
from latentia.blend.terms.factors import FactorTerm
from latentia.blend.terms.neighbors import NeighborTerm
from latentia.data.entries import Entries
from latentia.data.histories import ITEMS
from latentia.data.sparse import Sparse
from latentia.kernels.arrays import UNKNOWN, Codes, Doubles
from latentia.scoring.ascent import ascend
from latentia.scoring.lists import Request
from latentia.training.trials.list_quality import hits

_Inputs = dict[str, Doubles]
"""By setting, a number for each entry of the shortlists."""


def most_likely(
    blend: Blend, cases: Cases, start: Mix, given: Mix, ends: list[Mix], threads: int
) -> Mix | None:
    """The values of `start` that are not given, fitted. None if too few cases tell anything.

    A shortlist has the best items of `start` with each of `ends` laid over it.
    """
    if cases.chosen.size < defaults.FEWEST_CASES:
        return None
    if isinstance(users := cases.users, Entries):
        blend, users = blend.for_newcomer(users, threads), np.arange(users.size, dtype=np.uint32)
    length = min(defaults.SHORTLIST // len(ends), blend.histories.size(ITEMS))
    seen = None if cases.has_repeats else blend.histories
    request = Request(users, length, seen, excluded=cases.known)
    found = np.sort(
        np.hstack([replace(blend, mix=start | end).rank(request, threads)[0] for end in ends])
    )
    found[:, 1:][found[:, 1:] == found[:, :-1]] = UNKNOWN
    right = hits(found, cases.chosen)
    if np.count_nonzero(useful := right.any(1)) < defaults.FEWEST_CASES:
        return None
    found, shares = found[useful], right[useful] / right[useful].sum(1, keepdims=True)
    entries = Sparse.of_lists(found).holding(shares[found != UNKNOWN])
    mix = _Shortlists(users[useful], entries, threads).best_mix(blend, start, given)
    if isinstance(cases.users, Entries) or cases.has_repeats:
        # New items were given their place beside the scores of the blend's own mix.
        few = request.take(slice(defaults.SAMPLE_LISTS))._replace(length=min(10, length))
        own, usual = (
            np.nan_to_num(each.rank(few, threads)[1][:, -1]).mean()
            for each in (replace(blend, mix=mix), blend)
        )
        mix["content"] = float(np.clip(own / max(usual, 1e-30), 1e-3, 1e3))
    return mix


class _Shortlists(NamedTuple):
    users: Codes
    entries: Sparse
    """The values of a case add up to 1, and are zero for what was not chosen."""
    threads: int

    def personal(self, blend: Blend, term: Term, mix: Mix) -> Doubles:
        forms = replace(blend, mix=mix).forms(self.users, self.threads, only=[term])
        return kernels.personal_scores(forms, self.entries, self.threads)

    def finished(self, blend: Blend, mix: Mix, personal: float) -> Doubles:
        """The scores if all personal terms add up to the same."""
        others = [term for term in blend.terms if term.weight(mix) is None]
        forms = replace(blend, mix=mix).forms(self.users, self.threads, only=others)
        scores = np.full(len(self.entries.columns), personal, np.float64)
        kernels.finish_scores(forms, self.entries, scores, self.threads)
        return scores

    def best_mix(self, blend: Blend, start: Mix, given: Mix) -> Mix:
        def having(role: str) -> list[str]:
            return [name for name, setting in SETTINGS.items() if setting.role == role]

        plain = {name: 0.0 if s.role != "shape" else start[name] for name, s in SETTINGS.items()}
        personal = {
            name: self.personal(blend, term, plain | {name: 1.0})
            for term in blend.terms
            for name in term.weight_names
            if start.get(name)
        }
        general = {name: self.finished(blend, plain | {name: 1.0}, 0) for name in having("general")}
        unboosted = self.finished(blend, plain, 1)
        logs = {
            name: np.log(self.finished(blend, plain | {name: 1.0}, 1) / unboosted)
            for name in having("power")
            if given.get(name) != 0
        }
        factors, tries = self.personal(blend, blend.term(FactorTerm), plain), []
        shapes = [name for name in having("shape") if name not in given]
        for values in product(*(SETTINGS[name].tried for name in shapes)):
            mix = start | dict(zip(shapes, map(float, values), strict=True))
            shaped = blend.with_mix(mix, self.threads) if shapes else blend
            shared = {
                "neighbors": self.personal(shaped, shaped.term(NeighborTerm), plain),
                "factors": factors * shaped.term(FactorTerm).balance,
            }
            tries.append(self.fitted(shared | personal, general, logs, mix, given))
        return max(tries, key=lambda each: each[0])[1]

    def fitted(
        self, personal: _Inputs, general: _Inputs, logs: _Inputs, start: Mix, given: Mix
    ) -> tuple[float, Mix]:
        """The variables are how far each power, and the logarithm of each weight, has moved."""
        inputs, share = personal | general | logs, start["factor_share"]
        table, names = np.stack(list(inputs.values()), dtype=np.float32), [*inputs, "temperature"]
        first = start | {"neighbors": 1 - share, "factors": share, "temperature": 1.5}
        values = np.array([first[name] for name in names])
        is_power = np.array([name in logs for name in names])
        # The scale of scores is free, so one weight stays where it is.
        fixed = {"neighbors", *given, *(["factors"] if "factor_share" in given else [])}
        limits = np.tile((-defaults.FARTHEST, defaults.FARTHEST), (len(names), 1))
        limits[is_power] = [np.subtract(SETTINGS[name].tried, start[name]) for name in logs] or 0
        limits[[name in fixed for name in names]] = 0

        def at(moved: Doubles) -> Doubles:
            return np.asarray(np.where(is_power, values + moved, values * np.exp(moved)))

        def likelihood(moved: Doubles) -> tuple[float, Doubles, Doubles]:
            settings, size = at(moved), len(names)
            how = settings[:-1].astype("f4"), len(personal), len(general), settings[-1]
            sums = kernels.mix_likelihood(self.entries, table, *how, self.threads)
            return sums[0], sums[1 : 1 + size], sums[1 + size :].reshape(size, size)

        pull = np.where(is_power, defaults.POWER_PULL, defaults.WEIGHT_PULL)
        best, moved = ascend(likelihood, pull, limits, defaults.ENOUGH_GAIN)
        found = dict(zip(inputs, at(moved).tolist(), strict=False))
        total = found.pop("neighbors") + found["factors"]
        mix = {name: value if name in logs else value / total for name, value in found.items()}
        mix |= {name: sorted((mix[name], *SETTINGS[name].tried))[1] for name in general}
        return best, start | {"factor_share": mix.pop("factors")} | mix | given
