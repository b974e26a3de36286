"""The renames in a checkout's history. Finding them takes git seconds, so they are read in batches and saved."""

import time
from collections.abc import Iterable
from graphlib import TopologicalSorter
from typing import NamedTuple

from gitjournal.git.checkout import COMMIT, Checkout
from gitjournal.git.code_log import MAX_COMMITS, diverged_commits, renames_in
from gitjournal.git.disk import StateFile

WAIT_SECONDS = 10.0
"""How long a question waits for the older renames of a history that is read for the first time."""
_BATCH = 5_000

Rename = tuple[str, str]
"""The old path and the new."""


class _State(NamedTuple):
    head: str
    by_commit: dict[str, str]
    """For each commit that renamed files, oldest first: old and new paths in turn, separated by NUL."""
    unread: list[str]
    """The commits at which reading goes on."""
    read_count: int


class Renames:
    """The renames up to one commit. Threads and processes may read them at the same time."""

    def __init__(self, checkout: Checkout, head: str, file: StateFile) -> None:
        self._checkout, self._head, self._file = checkout, head, file
        self._state: _State | None = None
        self._complete: list[Rename] | None = None

    def read(self, seconds: float = 0) -> list[Rename]:
        """Those known after reading for about this long, oldest first. The newest batch is always read."""
        if self._complete is not None:
            return self._complete
        deadline = time.monotonic() + seconds
        state = self._at_head(self._load() or self._state)
        while state.unread and (not state.read_count or time.monotonic() < deadline):
            state = self._save(self._with_next_batch(state))
        paths = "\0".join(state.by_commit.values()).split("\0")
        renames = list(zip(paths[::2], paths[1::2], strict=False))
        self._state = state
        if not state.unread:
            self._complete = renames
        return renames

    def _at_head(self, state: _State | None) -> _State:
        """Updates what was read for another commit, or else starts anew."""
        if state and state.head == self._head:
            return state
        if state and (diverged := diverged_commits(self._checkout, state.head, self._head, MAX_COMMITS)):
            gone, new = diverged
            if gone.isdisjoint(state.unread):
                kept = {commit: paths for commit, paths in state.by_commit.items() if commit not in gone}
                return self._save(state._replace(head=self._head, by_commit=kept | self._find(new[::-1])))
        return _State(self._head, {}, [self._head], 0)

    def _with_next_batch(self, state: _State) -> _State:
        options = ("--parents", f"--max-count={_BATCH}", "--stdin")
        listed = self._checkout.lookup("rev-list", *options, stdin=state.unread).splitlines()
        parents = {commit: others for commit, *others in map(str.split, reversed(listed))}
        # git's own `--topo-order` would walk the whole history first.
        commits = [commit for commit in TopologicalSorter(parents).static_order() if commit in parents]
        count = state.read_count + len(commits)
        unread = set(state.unread).union(*parents.values()).difference(commits)
        if not commits or count >= MAX_COMMITS:
            unread.clear()
        return _State(state.head, self._find(commits) | state.by_commit, sorted(unread), count)

    def _find(self, commits: list[str]) -> dict[str, str]:
        found = renames_in(self._checkout, commits, "-M30%") if commits else {}
        if found is None and self._checkout.partial_filter:
            # A partial clone lacks old contents, which an unchanged file does not need.
            found = renames_in(self._checkout, commits, "-M100%") or {}
        if found is None:
            self._checkout.has_failed = True
        return {commit: "\0".join(map("\0".join, pairs)) for commit, pairs in (found or {}).items() if pairs}

    def _load(self) -> _State | None:
        match self._file.read():
            case {"head": head, "renames": by_commit, "unread": str(unread), "count": int(count)}:
                return _State(head, dict(by_commit), COMMIT.findall(unread), count)
        return None

    def _save(self, state: _State) -> _State:
        if not self._checkout.has_failed:
            progress = {"head": state.head, "unread": " ".join(state.unread), "count": state.read_count}
            self._file.write(progress | {"renames": list(state.by_commit.items())})
        return state


def later_names(path: str, renames: Iterable[Rename]) -> list[str]:
    """The path, then what it was renamed to, in order. A folder follows its files."""
    names = [path]
    is_folder = path.endswith("/")
    for old, new in renames:
        if is_folder:
            for folder in [name for name in names if old.startswith(name)]:
                inside = old.removeprefix(folder)
                if new.endswith(f"/{inside}") and new.removesuffix(inside) not in names:
                    names.append(new.removesuffix(inside))
        elif old in names and new not in names:
            names.append(new)
    return names
