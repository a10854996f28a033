"""The container of a model: safetensors, with a JSON description and a checksum, and no code."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from latentia.checks.arguments import refusal
from latentia.checks.memory import require_memory
from latentia.errors import ModelFileError
from latentia.io.atomic import replacing
from latentia.kernels.arrays import Array, plain

Description = dict[str, Any]
Tensors = dict[str, Array]

FORMAT = 3
_KEY = "latentia"
_MAX_HEADER = 100_000_000
"""The safetensors library reads no longer one."""


class NewerFileError(Exception):
    """The file is intact, and holds something that this release does not know. It says what."""


def _bytes_of(tensor: Array) -> memoryview:
    return tensor.reshape(-1).view(np.uint8).data


def checksum(description: Description, tensors: Tensors) -> str:
    import hashlib

    digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype.name} {list(tensor.shape)}".encode())
        digest.update(_bytes_of(tensor))
    return digest.hexdigest()


def _file_name(path: object) -> str:
    if not isinstance(path, str | os.PathLike):
        raise refusal("path", "a file name", path)
    return os.path.expanduser(path)


def _header(description: Description, tensors: Tensors) -> bytes:
    """What stands before the tensors' bytes: its own length, and JSON that says where each lies."""
    entries: dict[str, Any] = {"__metadata__": {_KEY: json.dumps(description, sort_keys=True)}}
    end = 0
    for name, tensor in tensors.items():
        dtype = f"{tensor.dtype.kind.upper()}{8 * tensor.itemsize}"
        start, end = end, end + tensor.nbytes
        entries[name] = {"dtype": dtype, "shape": tensor.shape, "data_offsets": (start, end)}
    text = json.dumps(entries, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    if len(text) > _MAX_HEADER:
        raise ValueError(f"its names of kinds and columns take over {_MAX_HEADER:,} bytes")
    return len(text).to_bytes(8, "little") + text


def write(path: object, description: Description, tensors: Tensors) -> None:
    """The arrays go straight to the file, which neither of the library's writers can do.

    `save` holds two more copies of them, and aborts the process if those do not fit. `save_file`
    writes to a hidden file of its own, which a kill leaves behind.
    """
    # With the widest types first, every tensor starts on a multiple of its own.
    names = sorted(tensors, key=lambda name: (-tensors[name].itemsize, name))
    tensors = {name: plain(tensors[name], tensors[name].dtype) for name in names}
    description = description | {"format": FORMAT}
    description["sha256"] = checksum(description, tensors)
    name = _file_name(path)
    try:
        with replacing(name) as temporary, open(temporary, "wb") as file:
            file.write(_header(description, tensors))
            file.writelines(map(_bytes_of, tensors.values()))
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ModelFileError(f"cannot write {name}: {reason}") from error


@contextmanager
def reading(path: object) -> Iterator[tuple[Description, Tensors]]:
    """The description of a file of any format, with arrays in place of their names, and all arrays.

    A fault in using them also counts as the file's.
    """
    from safetensors import SafetensorError, safe_open

    def with_array(entry: Description) -> Any:
        return tensors[entry["tensor"]] if "tensor" in entry else entry

    name = _file_name(path)
    if not os.path.isfile(name):
        raise ModelFileError(f"cannot read {name}: there is no such file")
    faults = ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError
    try:
        with safe_open(name, "numpy") as file:
            if _KEY not in (metadata := file.metadata() or {}):
                raise ModelFileError(f"{name} is a safetensors file, but not a Latentia model")
            description = json.loads(metadata[_KEY])
            if description["format"] not in range(1, FORMAT + 1):
                raise NewerFileError(f"format {description['format']!r:.20}")
            require_memory(size := os.path.getsize(name), f"the model in {name}")
            np.empty(size, np.uint8)  # Where memory is short, NumPy raises and the library panics.
            tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        if description.pop("sha256") != checksum(description, tensors):
            raise ModelFileError(f"{name} is damaged or was altered: its checksum does not match")
        yield json.loads(json.dumps(description), object_hook=with_array), tensors
    except NewerFileError as error:
        problem = f"{name} has {error}, which this release does not know"
        raise ModelFileError(f"{problem}: upgrade to a newer Latentia") from None
    except OSError as error:
        raise ModelFileError(f"cannot read {name}: {error}") from error
    except (SafetensorError, *faults) as error:
        raise ModelFileError(f"{name} is cut short, damaged or not a model: {error}") from error
