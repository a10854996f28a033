"""The rules of docs/architecture.md that a program can check."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "python" / "latentia"
LAYERS = ["_core", "errors", "kernels", "checks", "data", "io", "scoring", "training", "blend"]
LAYERS += ["lifecycle", "models", "loading", "completion"]
LAYERS += ["evaluation", "datasets", "__init__", "distributed", "server", "cli", "__main__"]
"""Each may import only those before it."""
MODULES = {
    path.relative_to(PACKAGE): ast.parse(path.read_text("utf-8")) for path in PACKAGE.rglob("*.py")
}


def layer(path):
    return path.parts[0].removesuffix(".py")


def imports(tree):
    """The dotted name of all that a module imports from Latentia, split, without "latentia"."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "imports are absolute"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, *rest = (prefix + alias.name).split(".")
                if package == "latentia":
                    yield rest if rest and rest[0] in LAYERS else ["__init__", *rest]


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def test_imports_run_one_way():
    upward = [
        (path, name)
        for path, tree in MODULES.items()
        for name in imports(tree)
        if LAYERS.index(name[0]) > LAYERS.index(layer(path))
    ]
    assert upward == []


def test_the_extension_has_one_importer():
    importers = {path for path, tree in MODULES.items() for n in imports(tree) if n[0] == "_core"}
    assert set(map(layer, importers)) == {"kernels"}


@pytest.mark.parametrize("package", sorted({layer(path) for path in MODULES}))
def test_no_package_touches_anothers_private_names(package):
    trees = [tree for path, tree in MODULES.items() if layer(path) == package]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    own = {"_replace", "_asdict", "_fields", "_getframe"}  # The standard library's.
    own |= {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    own |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    own |= {
        n.attr
        for n in attributes
        if isinstance(n.ctx, ast.Store) and ast.unparse(n.value) == "self"
    }
    used = {node.attr for node in attributes}
    used |= {
        part for tree in trees for name in imports(tree) if name[0] != package for part in name[1:]
    }
    assert set(filter(is_private, used)) <= own


def test_nothing_runs_on_a_blas():
    """Its bytes depend on its threads, and it can hang when another thread forks."""
    found = [
        (path, ast.unparse(node))
        for path, tree in MODULES.items()
        for node in ast.walk(tree)
        if isinstance(getattr(node, "op", None), ast.MatMult)
        or getattr(node, "attr", None) in ("linalg", "dot", "matmul", "inner", "cov", "corrcoef")
    ]
    assert found == []
