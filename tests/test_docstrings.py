"""`help()` on any public name gives its arguments, result and errors, and examples that run."""

import doctest
import inspect
import re
import warnings
from typing import Any, NoReturn

import numpy as np
import pytest

import latentia as lt


def public():
    for module in lt, lt.datasets, pytest.importorskip("latentia.distributed"):
        for name in module.__all__:
            if callable(value := getattr(module, name)):
                yield value


def calls(kind):
    """The methods of a class that the manual speaks of."""
    names = [name for name in dir(kind) if not name.startswith("_")]
    if not issubclass(kind, lt.Model):
        names = [name for name in names if name.startswith(("from_", "to_", "plot"))]
    return list(filter(inspect.isroutine, (getattr(kind, name) for name in names)))


CLASSES = list(filter(inspect.isclass, public()))
FUNCTIONS = [
    *filter(inspect.isfunction, public()),
    *(call for kind in CLASSES for call in calls(kind)),
]
FUNCTIONS = list({call.__qualname__ + call.__module__: call for call in FUNCTIONS}.values())


def undescribed(call):
    parameters = inspect.signature(call).parameters.keys() - {"self"}
    heads = re.findall(r"^    (\w[\w, ]*):", inspect.getdoc(call), re.MULTILINE)
    return parameters - set(", ".join(heads).split(", "))


@pytest.mark.parametrize("call", FUNCTIONS, ids=lambda call: call.__qualname__)
def test_a_call_describes_its_arguments_and_its_result(call):
    signature = inspect.signature(call)
    assert not undescribed(call)
    assert "Returns:" in call.__doc__ or signature.return_annotation in (None, NoReturn)
    annotations = [each.annotation for each in signature.parameters.values()]
    assert Any not in [*annotations, signature.return_annotation]


@pytest.mark.parametrize("kind", CLASSES, ids=lambda kind: kind.__name__)
def test_a_class_has_an_example_that_runs(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert issubclass(kind, Exception) or not undescribed(kind)
    example = doctest.DocTestParser().get_doctest(kind.__doc__, {"lt": lt, "np": np}, "", None, 0)
    with warnings.catch_warnings():
        failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert attempted and not failed


def test_properties_are_described():
    members = [member for kind in CLASSES for member in inspect.getmembers(kind)]
    properties = [(n, each) for n, each in members if isinstance(each, property) and n[0] != "_"]
    assert properties
    assert [name for name, each in properties if not each.__doc__] == []
