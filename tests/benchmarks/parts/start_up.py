"""Starting the server, and whole runs of the command line."""

import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from statistics import median

from tests.benchmarks.baselines import EMPTY_SERVER, empty_agent
from tests.benchmarks.figures import Figure, elapsed_ms, medians_ms
from tests.harness import git

_ROUNDS = 9
_FOR_LISTS = (
    "click, dataclasses, dulwich.config, dulwich.object_store, filelock, json, sqlite3, subprocess, yaml"
)
_FOR_SEARCH = "model2vec_rs, numpy, Stemmer, whoosh.writing"


def measure(bench):
    alice = bench.member()
    pairs = [(_handshake_ms(alice.agent), _handshake_ms(empty_agent)) for _ in range(_ROUNDS)]
    ours, empty = map(median, zip(*pairs, strict=True))
    yield Figure("spawn to `initialize`", ours, "ms", (EMPTY_SERVER, empty), 1.2 * empty)

    def python_and_git(imports):
        subprocess.run([sys.executable, "-W", "ignore", "-c", imports and f"import {imports}"], check=True)
        git(alice.path, "status", "--porcelain")

    def figures(name, work, times, floor=None):
        ours, plain, least = medians_ms(
            work, partial(python_and_git, ""), partial(python_and_git, floor or ""), rounds=_ROUNDS
        )
        baseline = ("`python` and `git status`", plain)
        yield Figure(name, ours, "ms", baseline, bench.target(times and times * plain))
        if floor:
            yield Figure("the baseline, importing only the libraries that this needs", least, "ms", baseline)

    flags, search = partial(alice.run, "flags"), partial(alice.run, "search", "leak")
    yield from figures("`gitjournal flags`, alone", flags, None, _FOR_LISTS)
    yield from figures("`gitjournal search`, alone", search, None, f"{_FOR_LISTS}, {_FOR_SEARCH}")
    yield from figures("`gitjournal briefing`", partial(alice.run, "briefing"), None)
    with alice.warm_agent():
        yield from figures("`gitjournal flags`, beside a server", flags, 2)
        yield from figures("`gitjournal search`, beside a server", search, 5)


def _handshake_ms(start):
    with ExitStack() as stack:
        return elapsed_ms(stack.enter_context, start(mode="legacy"))
