"""Times contenders in turn, so that a noisy machine treats them alike."""

import sys
import time
from statistics import median

ROUNDS = 5


def race(*contenders, rounds=ROUNDS):
    """The median seconds of each function, and what each last returned."""
    seconds, results = [[] for _ in contenders], [None] * len(contenders)
    for _ in range(rounds):
        for n, contender in enumerate(contenders):
            results[n] = None
            started = time.perf_counter()
            results[n] = contender()
            seconds[n].append(time.perf_counter() - started)
    return [median(each) for each in seconds], results


def row(*cells):
    print("|", " | ".join(f"{c:.4g}" if isinstance(c, float) else str(c) for c in cells), "|")
    sys.stdout.flush()


def header(title, *columns):
    print(f"\n{title}\n")
    row(*columns)
    row("---", *["--:"] * (len(columns) - 1))


class Absent(Exception):
    """A peer is not installed."""


def run_sections(sections):
    """Run the sections named on the command line, or all."""
    by_name = {section.__name__: section for section in sections}
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"no section {min(unknown)}; there are {', '.join(by_name)}")
    for name in sys.argv[1:] or by_name:
        try:
            by_name[name]()
        except (Absent, ImportError) as error:
            print(f"\n{name}: the peer is absent ({error})")
