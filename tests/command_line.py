"""Runs commands in this process."""

import json
import shlex

from latentia.cli import run


def as_printed(lists):
    """The rows of a result, under the names that the command line gives its columns."""
    table = lists.to_arrow()
    if "query" in table.column_names:
        table = table.rename_columns(["item", "similar_item", "score", "rank"])
    return table.to_pylist()


class CommandLine:
    def __init__(self, capfd):
        self.capfd = capfd

    def __call__(self, line, status=0):
        assert run(shlex.split(line)) == status, self.capfd.readouterr()
        return self.capfd.readouterr()

    def rows(self, line):
        return list(map(json.loads, self(f"{line} --format jsonl").out.splitlines()))
