"""MatrixMarket files, as SciPy parses them."""

import io
from collections.abc import Iterator

from latentia.data.parsing.columns import Choices
from latentia.data.parsing.frames import Rows
from latentia.data.parsing.matrices import known_cells
from latentia.errors import Argument, DataError, import_optional


def matrix_market_rows(texts: Iterator[bytes], choices: Choices, missing: float | None) -> Rows:
    """The cells of the matrix that `scipy.io.mmread` gives."""
    for role, choice in choices.items():
        if choice is not None and choice is not False:
            name = Argument(f"{role.removeprefix('rating_')}=")
            raise DataError("it is a matrix, with no columns for ", name, " to name")
    mmread = import_optional("scipy.io", "latentia[scipy]").mmread
    try:
        matrix = mmread(io.BytesIO(b"".join(texts)), spmatrix=False)
    except (ValueError, OverflowError) as error:
        raise DataError(f"it is not valid MatrixMarket: {error}") from None
    role = "rating" if "rating" in choices else "weight"
    rows = known_cells(matrix, missing, role)
    return rows._replace(values=None) if choices[role] is False else rows
