"""The container of a model: safetensors, with a JSON description and a checksum, and no code."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from latentia.checks.arguments import refusal
from latentia.errors import ModelFileError
from latentia.io.atomic import replacing
from latentia.kernels.arrays import Array, plain

Description = dict[str, Any]
Tensors = dict[str, Array]

FORMAT = 2
_KEY = "latentia"


def checksum(description: Description, tensors: Tensors) -> str:
    import hashlib

    digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype.name} {list(tensor.shape)}".encode())
        digest.update(tensor.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _file_name(path: object) -> str:
    if not isinstance(path, str | os.PathLike):
        raise refusal("path", "a file name", path)
    return os.fspath(path)


def write(path: object, description: Description, tensors: Tensors) -> None:
    from safetensors import SafetensorError
    from safetensors.numpy import save

    # safetensors would write a strided array wrongly, without a word.
    tensors = {name: plain(tensor, tensor.dtype) for name, tensor in tensors.items()}
    description = description | {"format": FORMAT}
    description["sha256"] = checksum(description, tensors)
    name = _file_name(path)
    try:
        with replacing(name) as temporary, open(temporary, "wb") as file:
            # `save_file` would write to a hidden file of its own, which a kill leaves behind.
            file.write(save(tensors, {_KEY: json.dumps(description, sort_keys=True)}))
    except (OSError, ValueError, SafetensorError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ModelFileError(f"cannot write {name}: {reason}") from error


@contextmanager
def reading(path: object) -> Iterator[tuple[Description, Tensors]]:
    """The content of a file of any format. A fault in using it also counts as the file's."""
    from safetensors import SafetensorError, safe_open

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
                raise ModelFileError(
                    f"{name} has format {description['format']!r:.20}, and this release reads up "
                    f"to format {FORMAT}: upgrade to a newer Latentia"
                )
            tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        if description.pop("sha256") != checksum(description, tensors):
            raise ModelFileError(f"{name} is damaged or was altered: its checksum does not match")
        yield description, tensors
    except OSError as error:
        raise ModelFileError(f"cannot read {name}: {error}") from error
    except (SafetensorError, *faults) as error:
        raise ModelFileError(f"{name} is cut short, damaged or not a model: {error}") from error
