"""Ids that a model does not know only because one side has lost their leading zeros."""

import re

import numpy as np

from latentia.data.ids import Ids
from latentia.errors import warn
from latentia.kernels.arrays import UNKNOWN, Codes

_CHECKED = 100
"""How many of the unknown ids are looked up in other spellings."""
_WIDEST = 20
"""The most digits that an id is padded to."""
_DIGITS = re.compile(r"0*([0-9]+)(\.0+)?")


def warn_of_lost_zeros(known: Ids, new: Ids, codes: Codes | None = None) -> None:
    """Warn if an unknown id such as 101 is known as "0101", or the reverse.

    `codes` is `known.translate(new)`, if the caller has it. The cost depends on the unknown ids
    alone, and not on how many the model has.
    """
    if known.integral and new.integral:
        return
    unknown = np.flatnonzero((known.translate(new) if codes is None else codes) == UNKNOWN)
    for label in new.labels[unknown[:: 1 + len(unknown) // _CHECKED]].tolist():
        if not (found := _DIGITS.fullmatch(str(label))):
            continue
        padded = [found[1].zfill(width) for width in range(len(found[1]), _WIDEST + 1)]
        for spelling in *padded, f"{found[1]}.0":
            if known.find_one(spelling) != UNKNOWN:
                warn(
                    f"the model does not know the {new.kind} {label!r}, but it knows {spelling!r}: "
                    "ids lose their leading zeros when pandas or a spreadsheet takes them for "
                    "numbers, so read them as text on both sides, as with dtype=str"
                )
                return
