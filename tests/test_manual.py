"""The manual's samples and the examples run, and its links lead somewhere."""

import lzma
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from latentia import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WALK_THROUGH = ROOT / "docs" / "daily.md"


def samples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def run(script, folder):
    command, environment = [sys.executable, script], os.environ | {"MPLBACKEND": "agg"}
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def run_samples(page, folder):
    (folder / "page.py").write_text("\n".join(samples(page)))
    return run("page.py", folder)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if samples(p) and p != WALK_THROUGH], ids=lambda page: page.name
)
def test_a_pages_samples_run(page, tmp_path):
    run_samples(page, tmp_path)


def test_the_walk_through_goes_from_the_real_export_to_titles(data, tmp_path, monkeypatch):
    packed = (data / "online-retail" / "invoices.csv.xz").read_bytes()
    (tmp_path / "invoices.csv").write_bytes(lzma.decompress(packed))
    assert (
        len(re.findall(r"\d\. \w.*, because you bought \w", run_samples(WALK_THROUGH, tmp_path)))
        == 5
    )
    monkeypatch.chdir(tmp_path)
    for command in re.findall(r"^\$ latentia (.*)", WALK_THROUGH.read_text(), re.MULTILINE):
        assert cli.run(command.split()) == 0
    lists, lines = (pd.read_csv(name, dtype=str) for name in ("lists.csv", "invoices.csv"))
    titles = lines.groupby("StockCode").Description.first().str.strip()
    assert lists.title.tolist() == titles[lists.item].tolist()


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (name or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_learning_curves_are_drawn(tmp_path):
    run(ROOT / "examples" / "learning_curves.py", tmp_path)
    assert (tmp_path / "learning-curves.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
@pytest.mark.parametrize(("name", "bound"), [("restore_image", 0.08), ("tune_with_optuna", 0.8)])
def test_an_example_ends_on_a_small_error(name, bound, tmp_path):
    assert float(run(ROOT / "examples" / f"{name}.py", tmp_path).split()[-1]) < bound
