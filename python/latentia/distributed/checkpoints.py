"""The file from which an interrupted fit on a cluster resumes."""

import os
from typing import NamedTuple

from latentia.io import model_file
from latentia.io.readers.opening import Path


class Checkpoint(NamedTuple):
    fingerprint: str
    """A hash of the ratings, the settings and the release, which a resumed fit must match."""
    retry_scale: float
    """The fraction of the derived learning rates in use, which a divergence lowers."""
    tensors: model_file.Tensors

    def write(self, path: Path) -> None:
        model_file.write(
            path, {"checkpoint": self.fingerprint, "retry_scale": self.retry_scale}, self.tensors
        )


def read_checkpoint(path: Path | None) -> Checkpoint | None:
    if path is None or not os.path.exists(path):
        return None
    with model_file.reading(path) as (description, tensors):
        return Checkpoint(
            description.get("checkpoint", ""), description.get("retry_scale", 1), tensors
        )
