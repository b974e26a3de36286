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
from gitjournal.git.checkout import Checkout
from gitjournal.git.code_log import shallow_commits
from gitjournal.git.disk import StateFile
from gitjournal.records.record import Record

_MAX_PATHS = 100
_MAX_COMMITS = 300
_GIT_TIMEOUT_SECONDS = 2.0
# The share of a branch's changed lines that HEAD's history must have too.
_MIN_MERGED_SHARE = 0.9
_HAS_WORD = re.compile(rb"[\w\x80-\xff]")
_PATCH = ("diff-tree", "-r", "-p", "-U0", "--full-index", "--no-renames", "--no-commit-id")
_DELETED = b"deleted file"

MAIN_LINES = ("main", "master")
_COMMIT = re.compile("[0-9a-f]{40,64}")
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
    commits = _git(
        checkout, "rev-list", "--full-history", "--no-merges", f"{base}..{head}", "--", *paths
    ).split()
    if not commits:
        return False
    branch_changes = _changed_lines(_git(checkout, *_PATCH, base, tip, "--", *paths))
    oldest = b"".join(commit + b"\n" for commit in commits[-_MAX_COMMITS:])
    head_changes = _changed_lines(_git(checkout, *_PATCH, "--stdin", "--", *paths, stdin=oldest))
    shared = len(branch_changes & head_changes)
    return True if shared and shared / len(branch_changes) >= _MIN_MERGED_SHARE else None


def _changed_lines(patch: bytes) -> set[tuple[bytes, bytes]]:
    """The added and removed lines that contain a word, each with its file. A binary file counts as one line."""
    changes = set()
    file, blob, in_header = b"", b"", False
    for line in patch.split(b"\n"):
        if line.startswith(b"diff --git "):
            file, in_header = line, True
        elif line.startswith(b"@@"):
            in_header = False
        elif not in_header:
            if line.startswith((b"+", b"-")) and _HAS_WORD.search(line):
                changes.add((file, b"".join(line.split())))
        elif line.startswith(b"index "):
            blob = line.partition(b"..")[2]
        elif line.startswith(b"Binary files "):
            changes.add((file, blob))
        elif line.startswith(_DELETED):
            changes.add((file, _DELETED))
    return changes


def _merge_base(checkout: Checkout, first: str, second: str) -> str:
    return _git(checkout, "merge-base", first, second).decode().strip()


def _git(checkout: Checkout, *arguments: str, stdin: bytes = b"") -> bytes:
    finished = checkout.run(*arguments, stdin=stdin, seconds=_GIT_TIMEOUT_SECONDS)
    if finished.status:
        raise JournalError("git could not compare the branches.", "Fetch them, and ask again.")
    return finished.output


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
        if not (head and tips and _COMMIT.fullmatch(commit) and is_here(self._project, record)):
            return None
        key = hashlib.sha256(json.dumps([head, commit, tips]).encode()).hexdigest()[:20]
        is_new = key not in self._cached and key not in self._failed
        if is_new and self._seconds_left > 0 and not self._is_shallow:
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
    def _is_shallow(self) -> bool:
        return bool(shallow_commits(self._checkout))

    @cached_property
    def _refs(self) -> _Refs:
        refs = _Refs(defaultdict(set), set())
        if self._checkout.common_dir is None:
            return refs
        columns = "--format=%(objectname) %(refname) %(symref:lstrip=3)"
        listed = self._checkout.run("for-each-ref", columns, "refs/heads", "refs/remotes").output
        for line in listed.decode("utf-8", "replace").split("\n")[:-1]:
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
