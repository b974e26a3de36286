"""Indexing a code history, and asking it.

The history is that of --history, or else 40,000 commits that are made from the texts. Questions go to a warm server,
which also has the journal, through the MCP SDK's client. A question about lines takes 20 lines of a busy file.
"""

import os
import random
import subprocess
from collections import Counter
from contextlib import closing
from statistics import median

from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.calls.perform import perform
from gitjournal.journal.settings import Settings
from gitjournal.operations.recall import recall
from tests.benchmarks.bench import PATIENCE_SECONDS, ask, has_whole_index
from tests.benchmarks.figures import Figure, elapsed_ms, p95
from tests.harness import eventually, git, run_json

_QUESTIONS, _RANGES, _MOVES = 200, 15, 9


def measure(bench):
    root = bench.code_checkout
    subjects = git(root, "log", "--format=%s").splitlines()
    size = f"{len(subjects):,} commits"
    logged = ("`git log --name-only`", elapsed_ms(git, root, "log", "--name-only") / 1000)
    # A merge's own subject is not indexed.
    newest = git(root, "log", "-50", "--no-merges", "--format=%s").splitlines()
    first, whole = _first_index(bench, root, max(newest, key=len))
    yield Figure(f"the first answer, {size}", first, "s", logged, 5)
    yield Figure(f"the whole index, {size}", whole, "s", logged, 20 * logged[1])
    yield Figure(
        "the index on disk",
        _megabytes(bench.folder / "first-home"),
        "MB",
        ("`.git`", _megabytes(root / ".git")),
    )
    with bench.member().agent(project=root) as server:
        eventually(lambda: has_whole_index(server) and _is_whole(server), PATIENCE_SECONDS)
        times = {"team_recall": [], "team_search": []}
        for number, query in enumerate(random.Random(5).choices([*filter(None, subjects)], k=_QUESTIONS)):
            for tool in sorted(times, reverse=number % 2):
                times[tool].append(elapsed_ms(ask, server, tool, query=query[:200]))
        ours, search = map(median, times.values())
        yield Figure(f"`team_recall` with {size}", ours, "ms", ("`team_search`", search), 2 * search)
        yield Figure(f"`team_recall` with {size}, p95", p95(times["team_recall"]), "ms")
        yield from _files(server, root, subjects, ("`team_search`", search))
        yield from _lines(server, root)
        yield from _moves(server, root, ("`team_recall`", ours))


def _first_index(bench, root, query):
    variables = {
        "GITJOURNAL_HOME": bench.folder / "first-home",
        "GITJOURNAL_MODEL": os.environ["GITJOURNAL_MODEL"],
    }

    def first_answer():
        assert run_json("why", "--about", query, env=variables, cwd=root)["results"]

    # An install has compiled the modules, which a question to a history of one commit does here.
    git(bench.folder, "init", "--quiet", "one-commit")
    git(bench.folder / "one-commit", "commit", "--quiet", "--allow-empty", "--message=Compile the modules")
    elsewhere = variables | {"GITJOURNAL_HOME": bench.folder / "one-commit-home"}
    run_json("why", "--about", query, env=elsewhere, cwd=bench.folder / "one-commit")
    first = elapsed_ms(first_answer)
    rest = elapsed_ms(run_json, "reindex", env=variables, cwd=root)
    settings = Settings(home=variables["GITJOURNAL_HOME"], folder=root, model=variables["GITJOURNAL_MODEL"])
    with closing(CallContext(settings)) as context:
        assert "partial" not in perform(Call(context), recall, {"query": query})
    return first / 1000, (first + rest) / 1000


def _megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def _is_whole(server):
    return not ask(server, "team_recall", query="warm").get("partial")


def _busy_files(root):
    busy = Counter(git(root, "log", "-2000", "--format=", "--name-only").split()).most_common(200)
    return [name for name, _ in busy if (root / name).is_file()]


def _files(server, root, subjects, baseline):
    names = _busy_files(root)
    alone = [elapsed_ms(ask, server, "team_recall", paths=[name]) for name in names]
    yield Figure("a question about a file", median(alone), "ms", baseline, 50)
    yield Figure("a question about a file, p95", p95(alone), "ms")
    asked = zip(names, filter(None, subjects), strict=False)
    both = [elapsed_ms(ask, server, "team_recall", query=query[:200], paths=[name]) for name, query in asked]
    yield Figure("a question with words and a file", median(both), "ms", baseline)


def _lines(server, root):
    lengths = {name: len((root / name).read_bytes().splitlines()) for name in _busy_files(root)}
    names, chance, rows = [name for name, length in lengths.items() if length > 40], random.Random(6), []
    for name in chance.sample(names, min(_RANGES, len(names))):
        first = chance.randint(1, lengths[name] - 20)
        blame = ["git", "-C", root, "blame", f"-L{first},{first + 19}", "--", name]
        asked = [
            elapsed_ms(ask, server, "team_recall", paths=[f"{name}:{first}-{first + 19}"]) for _ in range(2)
        ]
        rows.append((*asked, elapsed_ms(subprocess.run, blame, capture_output=True, check=True)))
    ours, cached, blamed = map(median, zip(*rows, strict=True))
    yield Figure("a question about lines", ours, "ms", ("`git blame`", blamed), 1.2 * blamed)
    yield Figure("the same question again", cached, "ms", ("`git blame`", blamed))


def _moves(server, root, baseline):
    def seen(word, is_there):
        assert bool(ask(server, "team_recall", query=f"replace the {word} {word}ing")["results"]) is is_there

    start, commits, switches = git(root, "rev-parse", "HEAD"), [], []
    for number in range(_MOVES):
        word = f"quokka{'abcdefghi'[number]}"
        git(root, "commit", "--quiet", "--allow-empty", f"--message=Replace the {word} {word}ing")
        commits.append(elapsed_ms(seen, word, True))
    for number in range(_MOVES):
        git(root, "update-ref", "HEAD", git(root, "rev-list", "-1", f"--skip={20 * number}", start) or start)
        switches.append(elapsed_ms(seen, word, False))
    git(root, "update-ref", "HEAD", start)
    yield Figure("the first question after a commit", median(commits), "ms", baseline, 300)
    yield Figure("the first question after a branch switch", median(switches), "ms", baseline, 300)
