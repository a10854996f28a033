"""Features of users or items from a file."""

from typing import TYPE_CHECKING

from latentia.checks.memory import within_memory
from latentia.data.parsing.column_names import is_name_of
from latentia.data.parsing.feature_columns import id_position
from latentia.errors import DataError
from latentia.io.readers.opening import Path, file_name, naming_errors

if TYPE_CHECKING:
    import pyarrow


@within_memory
def read_features(
    path: Path, *, id: str | int | None = None, sep: str | None = None, encoding: str | None = None
) -> "pyarrow.Table":
    """Read a table for `item_features=` or `user_features=`, where the path alone is not enough.

    Args:
        path: Delimited text or JSON lines, compressed or not; Parquet; or a workbook.
        id: The column of ids: its name, or its position from 0. By default the usual names are
            matched, and otherwise it is the first.
        sep, encoding: As for `read_ratings`.

    Returns:
        An Arrow table whose first column, `id`, has the ids.

    Raises:
        DataError: The file is missing, or cannot be read for sure. A faulty line is named.
    """
    return features_in(path, None, id, sep, encoding)


def features_in(
    path: Path,
    kind: str | None,
    id: str | int | None = None,
    sep: str | None = None,
    encoding: str | None = None,
) -> "pyarrow.Table":
    """`kind` is "user" or "item", where that is known."""
    from latentia.io.readers.tables import read_table, typed_ids

    table, untyped = read_table(path, sep, encoding)
    names: list[str] = table.column_names
    with naming_errors(file_name(path)):
        if id is None:
            at = id_position(names, kind or ("user" if is_name_of(names[0], "user") else "item"))
        elif id in names or (type(id) is int and 0 <= id < len(names)):
            at = id if isinstance(id, int) else names.index(id)
        else:
            raise DataError(f"the id column {id!r:.80} is none of its columns: {names!r:.200}")
        ids = typed_ids(table[at], kind or "user or item") if untyped else table[at]
    others = table.remove_column(at)
    others = others.rename_columns([f"{n}_2" if n == "id" else n for n in others.column_names])
    return others.add_column(0, "id", ids)
