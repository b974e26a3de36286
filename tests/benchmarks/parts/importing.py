"""Importing a memory-journal database by 50 authors."""

import os
import random

from tests.benchmarks.bench import LARGE, SMALL, Member
from tests.benchmarks.figures import Figure, elapsed_ms
from tests.exchange.samples import memory_journal
from tests.harness import git

_AUTHORS = 50
_TIMES_THE_CLONE = 11


def measure(bench):
    seconds, cpu, importer = _import(bench, "import", bench.notes)
    # This waits for the catalog, which the import left to a detached process.
    yield Figure("a list straight after the import", elapsed_ms(importer.run, "flags") / 1000, "s")
    clone = elapsed_ms(git, bench.folder, "clone", "--quiet", importer.path, "imported-clone") / 1000
    baseline, at_most = ("`git clone` of the result", clone), bench.target(_TIMES_THE_CLONE * clone)
    yield Figure(f"import, {_AUTHORS} authors", seconds, "s", baseline, at_most)
    yield Figure("import, processor time", cpu, "s")
    if bench.entries == LARGE:
        small, small_cpu, _ = _import(bench, "small-import", bench.notes[-SMALL:])
        by_cpu = ("by processor time", cpu / small_cpu)
        yield Figure(f"import, against one of {SMALL:,}", seconds / small, "times", by_cpu, 12)


def _import(bench, name, notes):
    chance = random.Random(3)
    rows = [
        {
            "content": note.text,
            "timestamp": note.time.isoformat(),
            "author": f"Author {chance.randrange(_AUTHORS)}",
            "tags": [f"topic-{chance.randrange(40)}"],
        }
        for note in notes
    ]
    links = [(row, row - 1, "references", None) for row in range(10, len(rows), 10)]
    source = memory_journal(bench.folder / f"{name}.db", rows, links)
    importer = Member(bench.folder / name)
    importer.run("init", importer.path)
    before = _children_seconds()
    # Given texts may hold what looks like a secret, and every one of them should count.
    seconds = elapsed_ms(importer.run, "import", source, "--allow-secret") / 1000
    cpu = _children_seconds() - before
    assert len(git(importer.path, "ls-files", "entries").split()) == len(notes)
    return seconds, cpu, importer


def _children_seconds():
    used = os.times()
    return used.children_user + used.children_system
