"""A write, committed and flushed, and the search that finds it.

Plain git commits in the same clone, without hooks, in batches that take turns with ours. A server takes a new entry
in after it has answered, or else at the start of the next call, so the figures for calls in a row include that work.
"""

import time
from collections import defaultdict
from statistics import median
from unittest.mock import patch

from gitjournal.git import index_file
from tests.benchmarks.baselines import commit_with_git
from tests.benchmarks.bench import PATIENCE_SECONDS, SMALL, ask, has_whole_index
from tests.benchmarks.figures import Figure, elapsed_ms
from tests.harness import UnsyncedJournal, eventually

_BATCHES = 4
_BATCH = 10
_MAX_GROWTH = 3


def measure(bench):
    alice = bench.member()
    with alice.warm_agent() as server:
        times = _median_times(bench, server)
    with bench.agent_in_bound_checkout() as server:
        eventually(lambda: has_whole_index(server), PATIENCE_SECONDS)
        assert ask(server, "team_create_entry", content="Warm")["entry"]["commit"]
        time.sleep(2)
        bound = _median_times(bench, server)
    limit = None
    if bench.entries > SMALL:
        small = bench.of_size(SMALL)
        with small.member().warm_agent() as server:
            limit = _MAX_GROWTH * _median_times(small, server)["write"]
    for name, run in (("a write", times), ("a write from a bound code checkout", bound)):
        yield Figure(name, run["write"], "ms", _baseline(run), bench.target(run["git"] / 2, limit))
    yield Figure("a write right after another", times["in a row"], "ms", _baseline(times))
    yield Figure(
        "a write, then a search that finds it", times["found"], "ms", _baseline(times), bench.target(50)
    )
    yield Figure("`get_briefing` right after a write", times["briefing"], "ms")
    yield index_file_figure(bench, alice.path)


def _median_times(bench, server):
    times = defaultdict(list)

    def write():
        return elapsed_ms(ask, server, "team_create_entry", content=bench.next_note().text)

    for _ in range(_BATCHES):
        for _ in range(_BATCH):
            times["write"].append(write())
            times["in a row"].append(write())
            times["briefing"].append(elapsed_ms(ask, server, "get_briefing"))
            marker = f"zq{time.time_ns()}"
            times["found"].append(elapsed_ms(_write_and_find, server, bench.next_note(), marker))
        # Lets the server finish its look for duplicates, which would slow git down.
        time.sleep(0.5)
        times["git"] += (
            elapsed_ms(commit_with_git, bench.member().path, bench.next_note().text) for _ in range(_BATCH)
        )
        # Takes in git's commits, which is no part of the next write.
        ask(server, "team_search", query="warm")
    return {name: median(values) for name, values in times.items()}


def _baseline(times):
    return "`git add && git commit`", times["git"]


def index_file_figure(bench, clone):
    """Times a write as it is, and the same write with git updating its index in place of `index_file`.

    Both run in this process with no model. They take turns in batches, not write by write, because
    `index_file` remembers the layout of the index that it wrote last, as it would in a server.
    """
    spliced, by_git = [], []
    with UnsyncedJournal(clone, model="off") as journal:

        def batch():
            texts = [bench.next_note().text for _ in range(_BATCH)]
            return [elapsed_ms(journal.add, text) for text in texts]

        journal.search("warm")
        for _ in range(_BATCHES * 2):
            spliced += batch()
            with patch.object(index_file, "with_files", return_value=None):
                by_git += batch()
    baseline = ("with git updating its index", median(by_git))
    return Figure("a write from Python, no model", median(spliced), "ms", baseline)


def _write_and_find(server, note, marker):
    written = ask(server, "team_create_entry", content=f"{note.text}\n{marker}")["entry"]["id"]
    assert written in [entry["id"] for entry in ask(server, "team_search", query=marker)["entries"]]
