"""One small table, in each form that it can come in."""

import io

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import latentia as lt


@pytest.fixture(params=["csv", "jsonl", "parquet", "folder", "pandas", "polars", "arrow", "dict"])
def read(request, tmp_path):
    """Reads CSV text with a header, whose lines end in " / ", as interactions or as ratings."""

    def read(text, kind=lt.Interactions, **options):
        text, form, path = text.replace(" / ", "\n"), request.param, tmp_path / "table"
        frame = pd.read_csv(io.StringIO(text))
        frames = {
            "pandas": lambda: frame,
            "polars": lambda: pl.from_pandas(frame),
            "arrow": lambda: pa.table(frame),
            "dict": lambda: frame.to_dict("list"),
        }
        if form in frames:
            return kind.from_frame(frames[form](), **options)
        if form == "csv":
            path.write_text(text)
        elif form == "jsonl":
            frame.to_json(path, orient="records", lines=True)
        elif form == "parquet":
            frame.to_parquet(path)
        else:
            path.mkdir(exist_ok=True)
            frame.to_parquet(path / "part.parquet")
        return (lt.read_ratings if kind is lt.Ratings else lt.read_interactions)(path, **options)

    return read
