"""Between Arrow and NumPy, by way of their buffers.

pyarrow's own conversions import pandas if it is installed, which takes longer than most reads.
"""

from typing import Any, TypeAlias

import numpy as np

from latentia.kernels.arrays import Array

# pyarrow has no type annotations, so these names only say what is meant.
ArrowArray: TypeAlias = Any
ArrowTable: TypeAlias = Any

_MANY_TEXTS = 1 << 17
"""For this many strings or more, pyarrow's own conversion is worth the import of pandas."""


def is_text(column: ArrowArray) -> bool:
    """Whether a column is Arrow text, dictionary-encoded or not."""
    if isinstance(column, np.ndarray):
        return False
    kind = column.type.value_type if hasattr(column.type, "index_type") else column.type
    return str(kind) in ("string", "large_string", "string_view")


def texts(strings: list[str], errors: str = "replace") -> ArrowArray:
    import pyarrow as pa

    encoded = [string.encode(errors=errors) for string in strings]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(strings), buffers)


def many_texts(objects: Array) -> ArrowArray | None:
    """Python objects as Arrow text, or None if they are few or not all text."""
    if len(objects) < _MANY_TEXTS or type(objects[0]) is not str:
        return None
    import pyarrow as pa

    try:
        column = pa.chunked_array(pa.array(objects))
    except (pa.ArrowException, UnicodeError):
        return None
    return column if is_text(column) and not column.null_count else None


def text_buffers(text: ArrowArray) -> tuple[Array, Array]:
    """The offsets and the bytes of an Arrow string array."""
    ends = np.frombuffer(text.buffers()[1], np.int32, len(text) + 1, 4 * text.offset)
    return ends, np.frombuffer(text.buffers()[2], np.uint8, ends[-1])


def from_numpy(numbers: Array) -> ArrowArray:
    import pyarrow as pa

    buffers = [None, pa.py_buffer(np.ascontiguousarray(numbers))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), buffers)


def to_numpy(numbers: ArrowArray) -> Array:
    """Numbers or booleans without nulls. The result may be a read-only view."""
    if str(numbers.type) == "bool":
        return to_numpy(numbers.cast("uint8")).view(np.bool_)
    dtype = np.dtype({"float": "f4", "halffloat": "f2"}.get(str(numbers.type), str(numbers.type)))
    parts = [
        np.frombuffer(part.buffers()[1], dtype, len(part), part.offset * dtype.itemsize)
        for part in getattr(numbers, "chunks", [numbers])
        if len(part)
    ]
    return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, dtype), *parts])


def factorized(column: ArrowArray) -> tuple[ArrowArray, Array]:
    """An array of a chunked column's distinct values, null included, and each row's index."""
    import pyarrow as pa

    if not pa.types.is_dictionary(column.type):
        column = column.dictionary_encode()  # Its chunks share one dictionary.
    elif column.num_chunks > 1:
        try:
            column = column.unify_dictionaries()
        except pa.ArrowException:  # Nulls among the values, or too many for the type of index.
            return factorized(column.cast(column.type.value_type))
    found = (
        column.chunks[-1].dictionary if column.num_chunks else pa.nulls(0, column.type.value_type)
    )
    positions = pa.chunked_array([part.indices for part in column.chunks], column.type.index_type)
    if positions.null_count:
        positions = positions.cast(pa.int64()).fill_null(from_numpy(np.array([len(found)]))[0])
        found = pa.concat_arrays([found, pa.nulls(1, found.type)])
    return found, to_numpy(positions)


def factorized_fixed(array: Array) -> tuple[Array, Array]:
    """`factorized` for a non-empty NumPy array, whose elements are compared as bytes."""
    import pyarrow as pa

    buffers = [None, pa.py_buffer(np.ascontiguousarray(array).view(np.uint8))]
    column = pa.Array.from_buffers(pa.binary(array.itemsize), len(array), buffers)
    found, positions = factorized(pa.chunked_array([column]))
    return np.frombuffer(found.buffers()[1], array.dtype, len(found)), positions


def trimmed(text: ArrowArray) -> ArrowArray:
    """The values without surrounding spaces, and with empty text in place of null."""
    import pyarrow.compute as pc

    return pc.utf8_trim_whitespace(text.cast("large_string").fill_null(texts([""])[0]))


def matching(text: ArrowArray, pattern: str) -> Array:
    """Which values the pattern matches whole, in any case."""
    import pyarrow.compute as pc

    return to_numpy(pc.match_substring_regex(text, f"(?i)^(?:{pattern})$"))


def flattened(table: ArrowTable) -> ArrowTable:
    """The table with a column for each field of a struct, at any depth."""
    import pyarrow as pa

    nested = any(map(pa.types.is_struct, table.schema.types))
    return flattened(table.flatten()) if nested else table
