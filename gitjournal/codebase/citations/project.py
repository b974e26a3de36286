"""The user's project at one commit: its name, its renames, and fingerprints of its files and folders.

Fingerprints ignore whitespace and line endings.
"""

import hashlib
import math
import posixpath
from codecs import BOM_UTF8
from collections.abc import Callable
from functools import cache, cached_property, lru_cache
from itertools import accumulate, count
from pathlib import Path

from gitjournal.codebase.citations.renames import Rename, Renames
from gitjournal.codebase.repository import is_hosted, names_agree, repository_names
from gitjournal.git.checkout import Checkout
from gitjournal.git.disk import StateFile
from gitjournal.records.citation import Citation, Lines
from gitjournal.records.diff import Span, edits

_MAX_HASHED_BYTES = 64 * 1024 * 1024
# Starting a hash costs about as much as hashing this many bytes.
_HASH_OVERHEAD_BYTES = 256

MAX_FOLDER_FILES = 2_000
_MAX_CACHED_FILES = 8
_MAX_CACHED_FOLDERS = 64


def _fingerprint(data: bytes) -> str:
    """The length and a hash. The length says how much text to try at each line."""
    return f"{len(data)}:{hashlib.sha256(data).hexdigest()[:16]}"


class Text:
    """A file's lines, without any whitespace."""

    def __init__(self, data: bytes) -> None:
        self._raw_lines = data.removeprefix(BOM_UTF8).splitlines()
        self.lines = [b"".join(line.split()) for line in self._raw_lines]

    def raw_lines(self, lines: Lines | None = None) -> list[bytes]:
        """These lines, or all, with their whitespace."""
        return self._raw_lines[lines[0] - 1 : lines[1]] if lines else self._raw_lines

    def fingerprint(self, lines: Lines | None = None) -> str:
        return _fingerprint(b"".join(self.lines[lines[0] - 1 : lines[1]] if lines else self.lines))

    def trimmed(self, lines: Lines) -> Lines | None:
        """The range without blank lines at either end. None if it has no others."""
        filled = [
            number for number in range(lines[0], min(lines[1], len(self.lines)) + 1) if self.lines[number - 1]
        ]
        return (filled[0], filled[-1]) if filled else None

    def find_all(self, fingerprint: str, near: Lines | None = None) -> list[Lines]:
        """Each run of whole lines that has this fingerprint, however it is wrapped now.

        Every run of the right length is hashed. Where that is too much, only those closest to `near` are.
        """
        length = fingerprint.partition(":")[0]
        if not (length.isascii() and length.isdigit() and len(length) < 10):
            return []
        joined = b"".join(self.lines)
        ends = list(accumulate(map(len, self.lines)))
        ending_at = {end: number for number, end in enumerate(ends, 1) if self.lines[number - 1]}
        size, line = int(length), near[0] if near else 1
        runs = [
            (first, last, start)
            for end, first in ending_at.items()
            if (last := ending_at.get((start := end - len(self.lines[first - 1])) + size))
        ]
        runs.sort(key=lambda run: abs(run[0] - line))
        return sorted(
            (first, last)
            for first, last, start in runs[: _MAX_HASHED_BYTES // (size + _HASH_OVERHEAD_BYTES) + 1]
            if _fingerprint(joined[start : start + size]) == fingerprint
        )

    def line_numbers_in(self, other: "Text") -> dict[int, int]:
        """Where each unchanged line is in another version, by the diff."""
        numbers: dict[int, int] = {}
        here = there = 1
        for span in [*edits(self.lines, other.lines), Span(len(self.lines), 0, len(other.lines), 0)]:
            numbers.update(zip(range(here, span.old_start + 1), count(there), strict=False))
            here, there = span.old_end + 1, span.new_end + 1
        return numbers


text_of = lru_cache(4)(Text)
"""`Text`, cached: checking a file's citations reads the same one or two versions repeatedly."""


class Project:
    """A checkout at one commit. Lookups in its history are cached, so replace it if `checkout.has_failed`."""

    def __init__(
        self, checkout: Checkout, head: str | None, derived_folder: Callable[[], Path] | None = None
    ) -> None:
        self._derived_folder = derived_folder
        self.checkout = checkout
        self.head = head
        self.at_head = lru_cache(_MAX_CACHED_FILES)(self._read_at_head)
        self.changes_to = cache(checkout.changes_to)
        self._blobs_in = lru_cache(_MAX_CACHED_FOLDERS)(checkout.blobs_at)
        self._ancestors: set[str] = set()
        self.missing_commits: set[str] = set()
        """Cleared for each call, since git reports a commit that it fails to read as one that it does not have."""

    def _cache_file(self, name: str) -> StateFile:
        # A shallow clone's answers change when it is deepened.
        if self._derived_folder is None or self.checkout.shallow_commits():
            return StateFile(None, name)
        return StateFile(self._derived_folder(), name)

    @cached_property
    def _names(self) -> list[str]:
        return repository_names(self.checkout)

    @property
    def name(self) -> str:
        return self._names[0]

    @cached_property
    def first_commit(self) -> str | None:
        """The start of `Checkout.first_commit`. After the first lookup, only new commits are walked."""
        if not self.head:
            return None
        file = self._cache_file("first-commit")
        cached = file.read()
        head, first = cached.get("head"), cached.get("first")
        if not (head and first) or (head != self.head and self._may_have_new_root(head)):
            first = self.checkout.first_commit
        if first and head != self.head:
            file.write({"head": self.head, "first": first})
        return first[:12] if first else None

    def _may_have_new_root(self, old_head: str) -> bool:
        options = ("--first-parent", "--max-parents=0")
        roots = self.checkout.run("rev-list", *options, f"{old_head}..{self.head}", "--")
        return bool(roots.status or roots.output)

    def is_cited_by(self, citation: Citation) -> bool:
        """Whether the citation is of this repository.

        Repositories made from one template share their first commit, so that is not enough. The names must
        agree too, or else this history must hold the cited commit, as it does after a rename.
        """
        name = citation.repository or self.name
        is_own_name = name.casefold() in map(str.casefold, self._names)
        if is_own_name and is_hosted(name):
            return True
        if not (citation.first_commit and self.first_commit):
            return name.casefold() == self.name.casefold() or (is_own_name and not is_hosted(self.name))
        if citation.first_commit != self.first_commit:
            return False
        # The folder's name is ignored when both sides have a remote.
        remotes = [own_name for own_name in self._names if own_name == self.name or is_hosted(own_name)]
        return (
            is_own_name
            or any(names_agree(name, own_name) for own_name in remotes)
            or self.has_commit(citation.commit or "")
        )

    def has_commit(self, commit: str) -> bool:
        if commit not in self._ancestors and commit not in self.missing_commits:
            (self._ancestors if self.checkout.has_ancestor(commit) else self.missing_commits).add(commit)
        return commit in self._ancestors

    def blob_id(self, path: str) -> str | None:
        """None unless the path is a committed file."""
        if not self.head:
            return None
        return self._blobs_in(self.head, posixpath.dirname(path) or ".").get(path)

    def _read_at_head(self, path: str) -> bytes | None:
        if not (blob := self.blob_id(path)):
            return None
        # Most working files are as they were committed, which spares two runs of git.
        data = self.checkout.read(path) or b""
        if hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest() == blob:
            return data
        (committed,) = self.checkout.read_at(self.head or "", [path])
        # git reports a blob that it fails to read as missing, and exits with 0.
        self.checkout.has_failed |= committed is None
        return committed

    def folder_fingerprint(self, folder: str, commit: str | None = None) -> str | None:
        """The fingerprint of the names and texts under a folder. None if it has no file."""
        files = self.file_fingerprints(folder, commit)
        listed = sorted(f"{name} {fingerprint}\n" for name, fingerprint in files.items())
        return _fingerprint("".join(listed).encode()) if listed else None

    def file_fingerprints(self, folder: str, commit: str | None = None) -> dict[str, str]:
        """The fingerprint of each file, by its name within the folder."""
        paths = self.checkout.files_under(folder, commit)[:MAX_FOLDER_FILES]
        versions = [(commit or "", path) for path in paths]
        texts = self.checkout.read_versions(versions) if commit else map(self.checkout.read, paths)
        return {
            path.removeprefix(folder.removeprefix("./")): Text(data).fingerprint()
            for path, data in zip(paths, texts, strict=True)
            if data is not None
        }

    def renames(self, seconds: float = 0) -> list[Rename]:
        """The committed renames, as `Renames.read` gives them."""
        return self._renames.read(seconds) if self.head else []

    @property
    def committed_renames(self) -> list[Rename]:
        """All of them, however long that takes."""
        return self.renames(math.inf)

    @cached_property
    def _renames(self) -> Renames:
        return Renames(self.checkout, self.head or "", self._cache_file("renames.all"))

    @cached_property
    def committed_on_branch(self) -> list[str]:
        return self.checkout.committed_on_branch()
