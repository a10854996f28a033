"""The model file: a fitted form as safetensors. It holds no code, and is checked on reading."""

import hashlib
import json
import os
from dataclasses import fields
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from latentia.checks.arguments import real_number
from latentia.checks.settings import ByCount, Settings
from latentia.data.ids import Ids
from latentia.data.sparse import Sparse, count
from latentia.errors import DataError, ModelFileError
from latentia.fitted import Fitted, Rows
from latentia.history import History
from latentia.io.atomic import replacing
from latentia.kernels.arrays import Array, plain

FORMAT = 1
_KEY = "latentia"
_CURVES = [each.name for each in fields(History)]


def _checksum(description: dict[str, Any], tensors: dict[str, Array]) -> str:
    digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype.name} {list(tensor.shape)}".encode())
        digest.update(tensor.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _path(path: Any) -> str:
    if not isinstance(path, str | os.PathLike):
        raise DataError(f"path must be a file name, not {path!r:.80}")
    return os.fspath(path)


def own_arrays(fitted: Fitted) -> dict[str, Array]:
    """What a model has added to the shared form, by its name in the file."""
    sides = {"users": fitted.users, "items": fitted.items}
    return fitted.arrays | {
        f"{side}.{name}": array for side in sides for name, array in sides[side].extras.items()
    }


def write(path: Any, model: str, given: Settings, fitted: Fitted) -> None:
    tensors = own_arrays(fitted)
    for side, rows in ("users", fitted.users), ("items", fitted.items):
        ids = rows.ids.labels
        if not rows.ids.integral:
            ids = np.frombuffer(json.dumps(ids.tolist(), separators=(",", ":")).encode(), np.uint8)
        parts = {"ids": ids, "counts": rows.counts, "biases": rows.biases, "factors": rows.factors}
        tensors |= {f"{side}.{name}": array for name, array in parts.items()}
    if fitted.seen is not None:
        tensors |= {"ratings.items": fitted.seen.columns, "ratings.values": fitted.seen.values}
    tensors |= {f"history.{name}": np.array(getattr(fitted.history, name)) for name in _CURVES}
    # safetensors would write a strided array wrongly, without a word.
    tensors = {name: plain(tensor, tensor.dtype) for name, tensor in tensors.items()}
    numbers = {"offset": fitted.offset, "mean": fitted.mean, "spread": fitted.spread}
    described = {"format": FORMAT, "model": model, "given": given, "settings": fitted.settings}
    description = json.loads(json.dumps(described | numbers, default=vars))
    description["sha256"] = _checksum(description, tensors)
    name = _path(path)
    try:
        with replacing(name) as temporary:
            save_file(tensors, temporary, {_KEY: json.dumps(description, sort_keys=True)})
    except (OSError, ValueError, SafetensorError) as error:
        reason = getattr(error, "strerror", None) or error
        raise ModelFileError(f"cannot write {name}: {reason}") from error


def read(path: Any) -> tuple[str, Settings, Fitted]:
    """The model's name, its settings as given, and its fitted form."""
    name = _path(path)
    if not os.path.isfile(name):
        raise ModelFileError(f"cannot read {name}: there is no such file")
    try:
        with safe_open(name, "numpy") as file:
            if _KEY not in (metadata := file.metadata() or {}):
                raise ModelFileError(f"{name} is a safetensors file, but not a Latentia model")
            description = json.loads(metadata[_KEY])
            if description["format"] != FORMAT:
                raise ModelFileError(
                    f"{name} has format {description['format']!r:.20}, and this release reads "
                    f"format {FORMAT}: upgrade to a newer Latentia"
                )
            tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        if description.pop("sha256") != _checksum(description, tensors):
            raise ModelFileError(f"{name} is damaged or was altered: its checksum does not match")
        return description["model"], _settings(description["given"]), _fitted(description, tensors)
    except OSError as error:
        raise ModelFileError(f"cannot read {name}: {error}") from error
    except (
        SafetensorError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
    ) as error:
        raise ModelFileError(f"{name} is cut short, damaged or not a model: {error}") from error


def _settings(stored: Settings) -> Settings:
    def restore(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(restore, value))
        return ByCount(**value) if isinstance(value, dict) else value

    return {name: restore(value) for name, value in stored.items()}


def expect(name: str, array: Array, dtype: Any, shape: tuple[int, ...]) -> Array:
    if array.dtype != dtype or array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"{name} is not a finite {np.dtype(dtype)} array of the shape {shape}")
    return array


def _ids(stored: Array, kind: str) -> Ids:
    if stored.dtype == np.uint8:
        listed = json.loads(stored.tobytes())
        valid = set(map(type, listed)) <= {int, str} and len(set(map(str, listed))) == len(listed)
        labels = np.fromiter(listed, object, len(listed))
    else:
        labels = expect(f"{kind}s.ids", stored, np.int64, (stored.size,))
        valid = bool(np.diff(np.sort(labels)).all())
    if not valid or not len(labels):
        raise ValueError(f"the {kind} ids are not distinct integers or text")
    return Ids(labels, kind)


def _fitted(description: dict[str, Any], tensors: dict[str, Array]) -> Fitted:
    def take(name: str, dtype: Any, *shape: int) -> Array:
        return expect(name, tensors.pop(name), dtype, shape)

    def rows(kind: str, width: int) -> Rows:
        prefix = f"{kind}s."
        ids = _ids(tensors.pop(f"{prefix}ids"), kind)
        counts = take(f"{prefix}counts", np.int64, len(ids))
        if counts.min() < 1 or counts.max() >= 2**32:
            raise ValueError(f"{prefix}counts is out of range")
        biases = take(f"{prefix}biases", np.float32, len(ids))
        factors = take(f"{prefix}factors", np.float32, len(ids), width)
        names = [name for name in tensors if name.startswith(prefix)]
        extras = {name.removeprefix(prefix): tensors.pop(name) for name in names}
        return Rows(ids, counts, biases, factors, extras)

    width = tensors["users.factors"].shape[1]
    users, items, seen = rows("user", width), rows("item", width), None
    if "ratings.items" in tensors:
        starts = np.concatenate(([0], np.cumsum(users.counts)))
        columns = take("ratings.items", np.uint32, int(starts[-1]))
        size = len(items.ids)
        if columns.max() >= size or not np.array_equal(count(columns, size), items.counts):
            raise ValueError("the ratings do not match the items")
        seen = Sparse(starts, columns, take("ratings.values", np.float32, len(columns)))
    curves = [f"history.{name}" for name in _CURVES]
    history = History(*(take(name, np.float64, tensors[name].size).tolist() for name in curves))
    offset, mean = (real_number(name, description[name]) for name in ("offset", "mean"))
    spread = real_number("spread", description["spread"], 1e-300)
    settings = _settings(description["settings"])
    return Fitted(users, items, offset, mean, spread, seen, settings, history, tensors)
