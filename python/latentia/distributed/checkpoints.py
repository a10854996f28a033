"""The file from which an interrupted fit on a cluster resumes."""

import hashlib
import json
import os
from collections.abc import Callable

from latentia import kernels
from latentia.errors import Argument, DataError
from latentia.io import model_file
from latentia.io.model_file import Tensors
from latentia.io.readers.opening import Path


class Checkpoint:
    """The tensors of each stage of a fit so far, such as its factors. Without a path, it has none.

    `facts` gives all that decides the result of the fit, which a resumed one must match.
    """

    def __init__(self, path: Path | None, every: int, facts: Callable[[], object]) -> None:
        self.path, self.every, self._stages = path, every, set[str]()
        if path is None:
            return
        text = json.dumps((kernels.VERSION, facts()), default=repr)
        self._description = {"checkpoint": hashlib.sha256(text.encode()).hexdigest()}
        if os.path.exists(path):
            self._stages = {name.partition("/")[0] for name in self._read()}
        else:  # A path that cannot be written fails now, not epochs later.
            model_file.write(path, self._description, {})

    def _read(self) -> Tensors:
        with model_file.reading(self.path) as (description, tensors):
            is_ours = self._description.items() <= description.items()
        if not is_ours:
            raise DataError(
                f"{self.path} is no checkpoint of this data, these settings and this release "
                "of Latentia: delete it to start afresh, or pass another ",
                Argument("checkpoint="),
            )
        return tensors

    def saved(self, stage: str) -> Tensors:
        tensors, prefix = self._read() if stage in self._stages else {}, f"{stage}/"
        return {n.removeprefix(prefix): t for n, t in tensors.items() if n.startswith(prefix)}

    def save(self, stage: str, tensors: Tensors) -> None:
        if self.path is not None:
            earlier = self._read() if self._stages - {stage} else {}
            own = {f"{stage}/{name}": tensor for name, tensor in tensors.items()}
            model_file.write(self.path, self._description, earlier | own)
            self._stages.add(stage)
