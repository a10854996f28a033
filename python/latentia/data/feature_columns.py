"""The columns of a table of features."""

from collections.abc import Sequence

from latentia.data.column_names import matches, plain


def id_position(names: Sequence[object], kind: str) -> int:
    """The column whose name says that it has the ids, or else the first."""
    surely = [n for n in matches(names, kind) if plain(names[n]).endswith(("id", kind, "sku"))]
    surely += [n for n, name in enumerate(names) if plain(name) == "id"]
    return surely[0] if surely else 0
