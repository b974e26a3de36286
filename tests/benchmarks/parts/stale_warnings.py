"""How many changed citations are called stale, in the Python project given as --history.

A commit's message stands for a note. It cites the first symbol that the commit changed, that file, and its folder.
Notes are cited at the start of each of several periods of history, and checked 10 and 100 commits later.
The rule was tuned on the even periods, and the figures are of the odd ones.

Commit messages may go out of date less readily than real notes.
"""

import re
from collections import Counter
from pathlib import PurePosixPath

from gitjournal.codebase.citations.checking import CheckCache, Checker, Status
from gitjournal.codebase.citations.citing import cite
from gitjournal.codebase.citations.project import Project
from gitjournal.codebase.symbols import outline_of
from gitjournal.errors import InvalidInput
from gitjournal.git.checkout import Checkout
from tests.benchmarks.figures import Figure
from tests.harness import git

_PERIODS = 16
_COMMITS_PER_PERIOD = 100
_CHECKED_AFTER = (10, _COMMITS_PER_PERIOD)
_NOTES_PER_PERIOD = 25
_SOURCES = ("*.py", ":!test*", ":!doc*")


def measure(bench):
    if not bench.history:
        return
    changed, stale = Counter(), Counter()
    for kind, note, _, check in checked_notes(bench.history, bench.folder, range(1, _PERIODS, 2)):
        changed[kind] += check.status in (Status.CHANGED, Status.GONE)
        stale[kind] += check.is_stale(note)
    for kind, count in changed.items():
        yield Figure(f"stale citations of a {kind}", stale[kind], "", ("changed or gone", count))


def checked_notes(history, folder, periods):
    """Yields the kind of place, the note, its citation and the check."""
    code = folder / "stale-code"
    git(folder, "clone", "--quiet", "--shared", "--no-checkout", history, code)
    commits = git(code, "rev-list", "--first-parent", "HEAD").split()
    for period in periods:
        if (start := (period + 1) * _COMMITS_PER_PERIOD) >= len(commits):
            return
        git(code, "checkout", "--quiet", "--force", commits[start])
        notes = list(_cited_notes(code, commits[start]))
        for distance in _CHECKED_AFTER:
            git(code, "checkout", "--quiet", "--force", commits[start - distance])
            checker = Checker(CheckCache(Checkout(code), lambda: folder), lambda _: False)
            for kind, note, citation in notes:
                yield f"{kind} after {distance} commits", note, citation, checker.check(citation)


def _cited_notes(code, head):
    project = Project(Checkout(code), head)
    commits = git(code, "rev-list", "--no-merges", f"--max-count={_NOTES_PER_PERIOD}", head, "--", *_SOURCES)
    for commit in commits.split():
        note, _, patch = git(code, "show", "--format=%B%x00", "-U0", commit, "--", *_SOURCES).partition("\0")
        note = re.sub(r"(?im)^[\w-]+-by: .*", "", note).strip()
        if not (path := re.search(r"(?m)^\+\+\+ b/(.+)", patch)):
            continue
        path, file_patch = path[1], patch[path.end() :].partition("\ndiff --git")[0]
        lines = [int(line) for line in re.findall(r"(?m)^@@ \S+ \+(\d+)", file_patch)]
        symbols = outline_of(path, project.checkout.read_at(commit, [path])[0] or b"").symbols[::-1]
        names = [
            symbol.name for line in lines for symbol in symbols if symbol.lines[0] <= line <= symbol.lines[1]
        ]
        places = {"file": path, "folder": f"{PurePosixPath(path).parent}/"}
        if names:
            places["symbol"] = f"{path}#{names[0]}"
        for kind, place in places.items():
            try:
                yield kind, note, cite(project, code, [place])[0]
            except InvalidInput:
                # It was renamed or removed before the period began.
                continue
