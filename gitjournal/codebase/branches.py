"""Decides whether the branch that a record was written on is merged into HEAD. Results are cached on disk.

A rebase or a squash creates new commits, so commit ids alone are not enough. The branch's changed lines are
then looked up in HEAD's history, where they appear even if they were edited later.
"""

import hashlib
import json
import os
import re
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from gitjournal.codebase.citations.project import Project
from gitjournal.codebase.position import is_here
from gitjournal.errors import JournalError
from gitjournal.git.checkout import COMMIT, Checkout, as_lines, valid_text
from gitjournal.git.code_log import PATCH_OPTIONS, changed_lines
from gitjournal.git.disk import StateFile
from gitjournal.records.record import Record

_MAX_PATHS = 100
_MAX_COMMITS = 300
_GIT_TIMEOUT_SECONDS = 2.0
# The share of a branch's changed lines that HEAD's history must have too.
_MIN_MERGED_SHARE = 0.9
_HAS_WORD = re.compile(rb"[\w\x80-\xff]")

MAIN_LINES = ("main", "master")
_MAX_CACHED_ANSWERS = 1_000
_SECONDS_FOR_NEW_ANSWERS = 2.0


def _is_work_merged(checkout: Checkout, head: str, commit: str, tips: Sequence[str]) -> bool | None:
    """Whether `head` contains the work up to `commit`, on the branch that now ends at `tips`. None if unknown.

    Raises `JournalError` if git fails or times out.
    """
    base = _merge_base(checkout, head, commit)
    forks = {tip: _merge_base(checkout, tip, commit) for tip in tips if tip != commit}
    later_tips = [tip for tip, fork in forks.items() if fork == commit]
    if base == commit:
        # This may be only where the branch began, so it proves nothing until the rest is here too.
        if later_tips:
            return all(_is_tip_merged(checkout, head, tip) for tip in later_tips) or None
        return None if _is_first_parent_ancestor(checkout, head, commit) else True
    # A squash has the branch's last state, which may have nothing left of this commit's lines.
    results = [_has_lines(checkout, head, base, commit)]
    if not results[0]:
        results += (_is_tip_merged(checkout, head, tip) for tip in later_tips)
    if any(results):
        return True
    # Such a tip is a rewrite of the branch, or another branch of the same name.
    rewritten = [tip for tip, fork in forks.items() if fork not in (tip, commit)]
    results += (_is_tip_merged(checkout, head, tip) for tip in rewritten)
    return False if set(results) == {False} else None


def _is_first_parent_ancestor(checkout: Checkout, head: str, commit: str) -> bool:
    """Whether this ancestor is on HEAD's first-parent line, which means that no merge brought it in."""
    listed = _git(checkout, "rev-list", "--first-parent", "--parents", f"{commit}..{head}").decode()
    return not listed or listed.splitlines()[-1].split()[1:2] == [commit]


def _is_tip_merged(checkout: Checkout, head: str, tip: str) -> bool | None:
    base = _merge_base(checkout, head, tip)
    return base == tip or _has_lines(checkout, head, base, tip)


def _has_lines(checkout: Checkout, head: str, base: str, tip: str) -> bool | None:
    """Whether HEAD's history has the lines changed between `base` and `tip`. None if unknown.

    False only if no commit touched the same files, since a squash may have reworded every line.
    """
    names = _git(checkout, "diff-tree", "-r", "-z", "--name-only", base, tip).split(b"\0")[:-1]
    if not (paths := [os.fsdecode(name) for name in names[:_MAX_PATHS]]):
        return None
    options = ("--full-history", "--no-merges")
    commits = _git(checkout, "rev-list", *options, f"{base}..{head}", "--", *paths).decode().split()
    if not commits:
        return False
    on_branch = _patch_lines(checkout, base, tip, "--", *paths)
    in_head = _patch_lines(checkout, "--stdin", "--", *paths, stdin=as_lines(commits[-_MAX_COMMITS:]))
    shared = len(on_branch & in_head)
    return True if shared and shared / len(on_branch) >= _MIN_MERGED_SHARE else None


def _patch_lines(checkout: Checkout, *arguments: str, stdin: bytes = b"") -> set[tuple[bytes, ...]]:
    """The removed and added lines that contain a word, each with its file and sign."""
    patch = _git(checkout, "diff-tree", *PATCH_OPTIONS, "--no-commit-id", *arguments, stdin=stdin)
    return {
        (file, sign, b"".join(line.split()))
        for file, removed, added in changed_lines(patch)
        for sign, lines in ((b"-", removed), (b"+", added))
        for line in filter(_HAS_WORD.search, lines)
    }


def _merge_base(checkout: Checkout, first: str, second: str) -> str:
    return _git(checkout, "merge-base", first, second).decode().strip()


def _git(checkout: Checkout, *arguments: str, stdin: bytes = b"") -> bytes:
    return checkout.checked(checkout.run(*arguments, stdin=stdin, seconds=_GIT_TIMEOUT_SECONDS))


class _Refs(NamedTuple):
    tips: dict[str, set[str]]
    """Where each branch ends, here and on each remote."""
    defaults: set[str]
    """The remotes' default branches."""


class Branches:
    """The branches of the reader's checkout during one call, which lists them at most once."""

    def __init__(self, checkout: Checkout, project: Project, derived_folder: Callable[[], Path]) -> None:
        self._checkout = checkout
        self._project = project
        self._derived_folder = derived_folder
        self._seconds_left = _SECONDS_FOR_NEW_ANSWERS
        self._failed: set[str] = set()

    def is_elsewhere(self, record: Record) -> bool:
        """Whether it was written on a branch other than the main line and the reader's own."""
        branch = record.branch
        if not branch or branch in MAIN_LINES:
            return False
        return branch != self._own_branch and branch not in self._refs.defaults

    def is_merged(self, record: Record) -> bool | None:
        """Whether HEAD contains the work that a record from another branch was written on. None if unknown.

        A branch that the checkout does not know may be unpushed, or may have been squashed and deleted.
        """
        commit, head = record.commit or "", self._project.head
        tips = sorted(self._refs.tips.get(record.branch or "", ()))
        if not (head and tips and COMMIT.fullmatch(commit) and is_here(self._project, record)):
            return None
        key = hashlib.sha256(json.dumps([head, commit, tips]).encode()).hexdigest()[:20]
        is_new = key not in self._cached and key not in self._failed
        if is_new and self._seconds_left > 0 and not self._checkout.shallow_commits():
            started = time.monotonic()
            try:
                self._cached[key] = _is_work_merged(self._checkout, head, commit, tips)
            except JournalError:
                # The next call asks again.
                self._failed.add(key)
            else:
                self._file.write(self._cached, keep_last=_MAX_CACHED_ANSWERS)
            self._seconds_left -= time.monotonic() - started
        return self._cached.get(key)

    @cached_property
    def _own_branch(self) -> str | None:
        return self._checkout.branch()

    @cached_property
    def _refs(self) -> _Refs:
        refs = _Refs(defaultdict(set), set())
        columns = "--format=%(objectname) %(refname) %(symref:lstrip=3)"
        listed = valid_text(self._checkout.lookup("for-each-ref", columns, "refs/heads", "refs/remotes"))
        for line in filter(None, listed.split("\n")):
            tip, name, default = line.split(" ")
            if default:
                refs.defaults.add(default)
            else:
                refs.tips[name.split("/", 2 if name.startswith("refs/heads/") else 3)[-1]].add(tip)
        return refs

    @cached_property
    def _file(self) -> StateFile:
        return StateFile(self._derived_folder(), "merged")

    @cached_property
    def _cached(self) -> dict[str, bool | None]:
        return self._file.read()
