"""The tags and keys of format 3 stay as they are, whatever the code calls its classes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from latentia.io import schema


def test_the_stored_forms_are_the_listed_ones():
    """A line of the list may gain an optional key. Any other change needs a new format."""
    found = sorted(" ".join([f"{form.tag}:", *form.keys]) for form in schema.FORMS.values())
    assert found == Path(__file__).with_name("schema.txt").read_text().splitlines()


def test_a_class_and_its_fields_can_be_renamed(monkeypatch):
    declare = schema.stored("thing", size=schema.number(0, 9), rows=schema.optional(schema.FLOATS))

    @dataclass
    class Before:
        a: float
        b: object = None

    @dataclass
    class After:
        c: float
        d: object = None

    monkeypatch.setattr(schema, "FORMS", {})
    tensors = {}
    description = schema.describe(declare(Before)(2.5, np.ones(1, "f4")), ".it", tensors)
    assert description == {"type": "thing", "size": 2.5, "rows": {"tensor": "it.rows"}}
    monkeypatch.setattr(schema, "FORMS", {})
    declare(After)
    assert schema.restore(description | {"rows": tensors["it.rows"]}) == After(2.5, [1])
    assert schema.restore({"type": "thing", "size": 1}) == After(1)
    with pytest.raises(ValueError, match="size must be a number from 0 to 9"):
        schema.restore({"type": "thing", "size": 10})
