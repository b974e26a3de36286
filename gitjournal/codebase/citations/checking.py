"""Checks whether cited code is unchanged, moved, changed or gone in the user's checkout."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from gitjournal.codebase.citations.changes import (
    CitedVersion,
    cited_occurrence,
    folder_diff,
    last_version,
    lines_now,
    masked_lines,
    short_diff,
    version_as_cited,
)
from gitjournal.codebase.citations.impact import Excerpt, FolderChange, TextChange, folder_change, text_change
from gitjournal.codebase.citations.project import Project, Text, text_of
from gitjournal.codebase.citations.renames import WAIT_SECONDS, Rename, later_names
from gitjournal.codebase.citations.symbol_search import SymbolSearch
from gitjournal.codebase.symbols import MAX_PARSED_BYTES, Outline, outline_of
from gitjournal.git.checkout import Checkout
from gitjournal.git.worktree import folders_of, is_safe_path
from gitjournal.records.citation import Citation, Lines

_MAX_NEW_FILES = 200
_MAX_LOOKED_UP_PATHS = 20
_MAX_CACHED_CHECKS = 20_000
_MAX_FOLLOWED_COMMITS = 500
# The stamp key for a result that an edit to any file can invalidate.
_ANY_FILE = "\0"

_Stamps = dict[str, tuple[int, ...] | None]


class Status(StrEnum):
    """What has become of cited code."""

    CURRENT = "current"
    MOVED = "moved"
    CHANGED = "changed"
    GONE = "gone"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class CitationCheck:
    status: Status
    path: str | None = None
    lines: Lines | None = None
    """With `path`, the new place. Changed text has lines if they can be determined, and a path if that is new."""
    commit: str | None = None
    """The commit that changed or removed it, if known."""
    symbol: str | None = None
    """The symbol's new name, if it moved to another class."""
    diff: str | None = None
    change: TextChange | FolderChange | None = None
    """What the change touched. None if it is too large or unclear to judge."""

    def is_stale(self, note: str) -> bool:
        """Whether the code is gone, or has changed in a way that could affect a note with this text."""
        if self.status is Status.CHANGED:
            return self.change is None or self.change.could_affect(note)
        return self.status is Status.GONE


_UNKNOWN = CitationCheck(Status.UNKNOWN)


class _CachedCheck(NamedTuple):
    check: CitationCheck
    stamps: _Stamps
    cited_commit: str | None


class CheckCache:
    """Check results shared between calls. A result is valid while its files and their history are unchanged."""

    def __init__(self, checkout: Checkout, derived_folder: Callable[[], Path]) -> None:
        self._checkout, self._derived_folder = checkout, derived_folder
        self._project = Project(checkout, None)
        self.known: dict[str, _CachedCheck] = {}

    def project(self) -> Project:
        """The project at the current HEAD. Clears the cache if a git lookup failed or it is full."""
        head = self._checkout.head()
        must_clear = self._project.checkout.has_failed or len(self.known) > _MAX_CACHED_CHECKS
        if must_clear or head != self._project.head:
            self.known = {} if must_clear else self._still_valid_at(head)
            self._project = Project(Checkout(self._checkout.root), head, self._derived_folder)
        self._project.missing_commits.clear()
        return self._project

    def _still_valid_at(self, head: str | None) -> dict[str, _CachedCheck]:
        """The results that a move of HEAD cannot have changed. Each stale one took several git commands."""
        checkout, old_head = self._project.checkout, self._project.head
        if not (self.known and old_head and head):
            return {}
        commits = checkout.rev_list(f"--max-count={_MAX_FOLLOWED_COMMITS}", f"{old_head}...{head}")
        if len(commits) == _MAX_FOLLOWED_COMMITS:
            return {}
        options = ("--stdin", "-r", "-c", "-z", "--root", "--name-only", "--no-commit-id")
        paths = checkout.lookup_paths("diff-tree", *options, stdin=commits)
        if checkout.has_failed or any(path.endswith(".gitignore") for path in paths):
            return {}
        touched = {_ANY_FILE, "./", *paths, *(f"{folder}/" for path in paths for folder in folders_of(path))}
        return {
            key: cached
            for key, cached in self.known.copy().items()
            if cached.check.status is not Status.UNKNOWN
            and touched.isdisjoint(cached.stamps)
            and cached.cited_commit not in commits
        }


class Checker:
    """Checks citations during one call.

    `was_cited_here` knows the uncommitted text that this user cited, which no history has.
    """

    def __init__(self, checks: CheckCache, was_cited_here: Callable[[Citation], bool]) -> None:
        self.project = checks.project()
        self._checkout = self.project.checkout
        self._known = checks.known
        self._was_cited_here = was_cited_here
        self._has_waited = False
        self.earlier_names = cache(self._find_earlier_names)

    @cached_property
    def uncommitted(self) -> list[tuple[str, str]]:
        return self._checkout.uncommitted()

    @cached_property
    def _committed_renames(self) -> list[Rename]:
        return self.project.renames()

    @property
    def renames(self) -> list[Rename]:
        """The committed renames and then the uncommitted ones."""
        return [*self._committed_renames, *((old, new) for old, new in self.uncommitted if old != new)]

    def wait_for_older_renames(self) -> None:
        """Reads the rest of the history's renames. A hook on a file has no time, and uses those read so far."""
        if not self._has_waited:
            self._has_waited = True
            self._committed_renames = self.project.renames(WAIT_SECONDS)

    def _find_earlier_names(self, path: str) -> list[str]:
        """The path, then what it was called before, latest first."""
        # A file that HEAD has was not renamed since. For a few files, looking costs less than a `git status`.
        is_committed = (
            self.earlier_names.cache_info().currsize < _MAX_LOOKED_UP_PATHS and self.project.blob_id(path)
        )
        renames = self._committed_renames if is_committed else self.renames
        return later_names(path, ((new, old) for old, new in reversed(renames)))

    @property
    def changed_on_branch(self) -> list[str]:
        """The paths changed on this branch, committed or not."""
        return list(dict.fromkeys(chain(*self.uncommitted, self.project.committed_on_branch)))

    def check(self, citation: Citation) -> CitationCheck:
        """Whether the cited text is where it was, has moved, has changed or is gone."""
        if citation.path is None or citation.glob or not self.project.is_cited_by(citation):
            return _UNKNOWN
        cached = self._known.get(key := repr(citation))
        if cached is None or any(self._stamp(path) != stamp for path, stamp in cached.stamps.items()):
            stamps: _Stamps = {}
            check = self._check_uncached(citation, citation.path, stamps)
            cached = self._known[key] = _CachedCheck(check, stamps, citation.commit)
        return cached.check

    def was_stale_at(self, commit: str, citation: Citation, note: str) -> bool:
        """Whether a file's citation that had changed by this commit was already stale there."""
        names = list(self._path_and_later_names(citation.path or ""))
        version = self._last_version(citation, names)[1]
        data = next(filter(None, self._checkout.read_at(commit, names)), None)
        if not (version and data):
            return True
        lines = version.lines and lines_now(text_of(version.data), version.lines, text_of(data))
        if len(symbols := outline_of(version.path, data).named(citation.symbol or "")) == 1:
            lines = symbols[0].lines
        change = _text_change(version, Excerpt(version.path, data, lines))
        return change is None or change.could_affect(note)

    def _check_uncached(self, citation: Citation, path: str, stamps: _Stamps) -> CitationCheck:
        names, existing = [], []
        for name in self._path_and_later_names(path):
            exists, unchanged = self._check_path(citation, name, stamps)
            if unchanged:
                return unchanged
            names.append(name)
            if exists:
                existing.append(name)
        if any(self._cannot_read(citation, name) for name in names):
            return _UNKNOWN
        is_file = not path.endswith("/")
        if is_file and citation.symbol and citation.lines and citation.fingerprint:
            return self._follow_symbol(citation, names, stamps)
        if is_file and not existing:
            # Moved with plain `mv`, which git sees only once it is added.
            for _, name in self.uncommitted[:_MAX_NEW_FILES]:
                if unchanged := self._check_path(citation, name, stamps)[1]:
                    return unchanged
        if citation.fingerprint is None:
            return _UNKNOWN if existing else CitationCheck(Status.GONE)
        was_here, version = self._last_version(citation, names)
        if not was_here:
            return _UNKNOWN
        commit = version.changed_in if version else None
        if not existing:
            return CitationCheck(Status.GONE, commit=commit)
        check = CitationCheck(Status.CHANGED, None if existing[0] == path else existing[0], commit=commit)
        if version is None:
            return check
        return (self._with_text_change if is_file else self._with_folder_change)(check, version, existing[0])

    def _cannot_read(self, citation: Citation, path: str) -> bool:
        """Whether the cited text may be in a file that is there, but is too large or cannot be opened."""
        files = self._checkout.unreadable(path)
        if not (files and path.endswith("/")):
            return bool(files)
        # A file that was always too large is no part of its folder's fingerprint.
        versions = self._checkout.read_versions([(citation.commit or "", file) for file in files])
        return any(data is not None for data in versions) or not self.project.folder_fingerprint(path)

    def _with_folder_change(self, check: CitationCheck, version: CitedVersion, path: str) -> CitationCheck:
        """Adds the list of files that differ, and what the change touched."""
        old = self.project.file_fingerprints(version.path, version.commit)
        new = self.project.file_fingerprints(path)
        names = [name for name in old if old[name] != new.get(name)]
        old_folder, new_folder = version.path.removeprefix("./"), path.removeprefix("./")
        before = self._checkout.read_versions([(version.commit, old_folder + name) for name in names])
        after = (self._checkout.read(new_folder + name) if name in new else None for name in names)
        change = folder_change(old, new, zip(names, before, after, strict=True))
        return replace(check, diff=folder_diff(old, new), change=change)

    def _with_text_change(self, check: CitationCheck, version: CitedVersion, path: str) -> CitationCheck:
        """Adds the new lines, a short diff with secrets masked, and what the change touched."""
        data = self._checkout.read(path) or b""
        if version.lines and not check.lines:
            check = replace(check, lines=lines_now(text_of(version.data), version.lines, text_of(data)))
        # The text of a file that git now ignores is private.
        if self._checkout.ignores(path):
            return check
        is_removed = version.lines and not check.lines
        now = [] if is_removed else masked_lines(data, check.lines)
        diff = short_diff(masked_lines(version.data, version.lines), now)
        return replace(check, diff=diff, change=_text_change(version, Excerpt(path, data, check.lines)))

    def _follow_symbol(self, citation: Citation, names: list[str], stamps: _Stamps) -> CitationCheck:
        was_here, version = self._last_version(citation, names)
        search = SymbolSearch(self._checkout, citation, version, names)
        if not (match := search.in_cited_files()):
            stamps[_ANY_FILE] = self._stamp(_ANY_FILE)
            if match := search.elsewhere([path for _, path in self.uncommitted]) or search.in_broken_files():
                stamps.setdefault(match.path, self._stamp(match.path))
        new_name = match.symbol.name if match and match.symbol.name != citation.symbol else None
        if match and match.fingerprint == citation.fingerprint:
            return CitationCheck(Status.MOVED, match.path, match.symbol.lines, symbol=new_name)
        if match and match.path not in names:
            # It may have arrived there unchanged, and then a later commit is the one that changed it.
            version = last_version(self.project, citation, [match.path]) or version
        if not was_here or (match is None and any(map(self._cannot_parse, names))):
            return _UNKNOWN
        commit = version.changed_in if version else None
        if match is None:
            return CitationCheck(Status.GONE, commit=commit)
        new_path = None if match.path == names[0] else match.path
        check = CitationCheck(Status.CHANGED, new_path, match.symbol.lines, commit, new_name)
        return self._with_text_change(check, version, match.path) if version else check

    def _cannot_parse(self, path: str) -> bool:
        """Whether a file is too large to have symbols, or is not text."""
        data = self._checkout.read(path) or b""
        return len(data) > MAX_PARSED_BYTES or b"\0" in data

    def _path_and_later_names(self, path: str) -> Iterator[str]:
        """The path and its later names. They come lazily, since most citations are where they were."""
        yield path
        # A file that is still there was not renamed since the last commit, which spares a `git status`.
        is_there = not path.endswith("/") and self._stamp(path)
        names = later_names(path, self._committed_renames if is_there else self.renames)
        if not any(map(self._stamp, names)):
            self.wait_for_older_renames()
            names = later_names(path, self.renames)
        yield from names[1:]

    def follows_rename(self, citation: Citation, paths: Sequence[str]) -> bool:
        """Whether a citation of an earlier name of these files means them, and not what has that name now."""
        if not self._stamp(citation.path or ""):
            return True
        if self.check(citation).status is Status.CURRENT:
            return False
        return not any(self._checkout.read_at(citation.commit or "", paths))

    def _check_path(
        self, citation: Citation, path: str, stamps: _Stamps
    ) -> tuple[bool, CitationCheck | None]:
        """Whether anything exists at this path, and the result if the cited text is there."""
        stamps[path] = self._stamp(path)
        place = None
        if path.endswith("/"):
            for file in self._checkout.files_under(path):
                for name in {file, *folders_of(file)}.difference(stamps):
                    stamps[name] = self._stamp(name)
            fingerprint = self.project.folder_fingerprint(path)
        elif (data := self._checkout.read(path)) is None:
            fingerprint = None
        elif citation.lines:
            text = text_of(data)
            place = self._find_lines(citation, citation.lines, text)
            if citation.symbol:
                place = _find_symbol_lines(citation, outline_of(path, data), text, place)
            fingerprint = citation.fingerprint if place else ""
        else:
            fingerprint = text_of(data).fingerprint()
        if fingerprint is None or fingerprint != citation.fingerprint:
            return fingerprint is not None, None
        # Blank lines or new line breaks inside the range move only its end.
        starts_on_same_line = not (place and citation.lines) or place[0] == citation.lines[0]
        if path == citation.path and starts_on_same_line:
            return True, CitationCheck(Status.CURRENT)
        return True, CitationCheck(Status.MOVED, path, place)

    def _find_lines(self, citation: Citation, lines: Lines, text: Text) -> Lines | None:
        occurrences = text.find_all(citation.fingerprint or "", lines)
        if not occurrences or (len(occurrences) == 1 and not citation.copy):
            return next(iter(occurrences), None)
        # The text occurs several times, so a diff has to identify the cited occurrence.
        cited_text = text_of(self._checkout.read_at(citation.commit or "", [citation.path or ""])[0] or b"")
        if cited_text.fingerprint(lines) == citation.fingerprint:
            line = cited_text.line_numbers_in(text).get(lines[0])
            if place := next((place for place in occurrences if place[0] == line), None):
                return place
        # Once copies were added or removed, the nearest may be one that was never cited.
        is_ambiguous = citation.copy and not citation.copy.endswith(f"/{len(occurrences)}")
        return None if is_ambiguous else cited_occurrence(citation, occurrences)

    def _last_version(self, citation: Citation, names: list[str]) -> tuple[bool, CitedVersion | None]:
        """Whether this checkout ever had the cited text, and the last committed version with it, if any."""
        if version := last_version(self.project, citation, names):
            return True, version
        if not citation.uncommitted and self.project.has_commit(citation.commit or ""):
            return True, version_as_cited(self.project, citation)
        return self._was_cited_here(citation), None

    @cached_property
    def _uncommitted_stamp(self) -> tuple[int, ...]:
        return (hash(tuple((path, self._stamp(path)) for _, path in self.uncommitted)),)

    def _stamp(self, path: str) -> tuple[int, ...] | None:
        if path == _ANY_FILE:
            return self._uncommitted_stamp
        if path != "./" and not is_safe_path(path.rstrip("/")):
            return None
        try:
            stat = os.lstat(f"{self._checkout.root}/{path}")
        except (OSError, ValueError):
            return None
        return (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)


def _text_change(version: CitedVersion, now: Excerpt) -> TextChange | None:
    is_removed = version.lines and not now.lines
    return None if is_removed else text_change(Excerpt(version.path, version.data, version.lines), now)


def _find_symbol_lines(citation: Citation, outline: Outline, text: Text, place: Lines | None) -> Lines | None:
    """The symbol's lines if its name and text are unchanged. `place` is where the text alone was found."""
    named = [symbol.lines for symbol in outline.named(citation.symbol or "")]
    if not named and not outline.is_complete:
        # A syntax error elsewhere in the file may hide it from the parser.
        return None if any(symbol.lines == place for symbol in outline.symbols) else place
    same = [lines for lines in named if text.fingerprint(lines) == citation.fingerprint]
    return place if place in same else next(iter(same), None)
