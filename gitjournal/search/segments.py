"""Segments: immutable indexes of fixed ranges of document numbers, in memory and on disk.

The ranges depend only on the highest number. So every process wants the same segments, none overlap in part,
and no manifest or merge policy is needed. Keywords and vectors are both stored this way.
"""

import hashlib
import mmap
import os
import re
import secrets
import sys
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Generic, NamedTuple, Protocol, TypeVar
from weakref import WeakKeyDictionary

from filelock import FileLock, Timeout

from gitjournal.catalog.documents import Document, DocumentSource
from gitjournal.git.disk import make_folders, remove_file, remove_tree, replace_file, stamp_of
from gitjournal.progress import Progress
from gitjournal.search.model import Integers, Mask

# Raise this when a segment's files, terms, chunks or weights change. Older segments are then removed unread.
_FORMAT = 9
_MAX_SPAN_SIZE = 4096
_BRANCHING = 4
# Up to this size, indexing a span again is cheaper than searching its parts one by one.
_MAX_REINDEXED_SPAN_SIZE = 16
# A query indexes this many documents by itself. If more are missing, it only indexes the small, newest spans.
_MAX_BACKLOG = 512
_MAX_RECENT_SPAN_SIZE = 64
_CHECKSUM = "checksum"
_LOCK = "build.lock"
_MIN_MAPPED_BYTES = 200_000
# Each mapping keeps a file open. Linux allows a process 1,024 open files, and macOS 256.
# Windows could not delete a mapped file.
_MAX_MAPPED_FILES = {"win32": 0, "linux": 160}.get(sys.platform, 40)

Files = Mapping[str, bytes | mmap.mmap]
Pause = Callable[[], None]
"""Called often during long work, to let other threads run. It may raise to end the work."""


def no_pause() -> None:
    """The `Pause` for work that someone is waiting for."""


class Span(NamedTuple):
    """A range of document numbers."""

    first: int
    size: int

    @property
    def stop(self) -> int:
        return self.first + self.size

    def encloses(self, other: "Span") -> bool:
        """Whether `other` is smaller and lies within this one."""
        return other.size < self.size and self.first <= other.first and other.stop <= self.stop


def spans_through(last_number: int) -> list[Span]:
    """The fewest spans that cover 1 to `last_number`, in order."""
    spans = []
    first, size = 1, _MAX_SPAN_SIZE
    while first <= last_number:
        if first + size - 1 <= last_number:
            spans.append(Span(first, size))
            first += size
        else:
            size //= _BRANCHING
    return spans


def _outermost(spans: set[Span]) -> set[Span]:
    return {span for span in spans if not any(other.encloses(span) for other in spans)}


class Segment(Protocol):
    """The index of the documents of one span that were live when it was made."""

    span: Span
    numbers: Integers

    def to_files(self, pause: Pause) -> Files: ...


SegmentT = TypeVar("SegmentT", bound=Segment)


class SegmentKind(Protocol[SegmentT]):
    """Makes and loads one kind of segment: keywords or vectors."""

    label: str
    """What progress reports call the work."""
    name: str
    """Part of each segment's name on disk."""

    def make(
        self, span: Span, documents: Sequence[Document], earlier: Sequence[SegmentT], pause: Pause
    ) -> SegmentT: ...

    def from_files(self, span: Span, files: Files) -> SegmentT: ...


class Store:
    """The index folder, which other processes share and anyone may damage or delete at any moment.

    A segment is a subfolder that appears whole, by a rename, and never changes. Its checksum is verified when it
    is read. Large files are memory-mapped, so that all processes share one copy.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._mapped: WeakKeyDictionary[mmap.mmap, tuple[Path, tuple[int, ...]]] = WeakKeyDictionary()
        self._mapped_lock = threading.Lock()

    def names(self) -> set[str]:
        try:
            return set(os.listdir(self._folder)) - {_LOCK}  # noqa: PTH208 - runs in queries, and is faster
        except OSError:
            return set()

    def read(self, name: str) -> Files | None:
        """A segment's files. One that is damaged is removed, so that it gets built again."""
        try:
            files = {path.name: self._content(path) for path in (self._folder / name).iterdir()}
        except (OSError, ValueError):
            files = {}
        if files.pop(_CHECKSUM, None) == _checksum(name, files):
            return files
        self.remove([name])
        return None

    def mapped_file_changed(self) -> bool:
        """Whether a mapped file was overwritten in place. Reading past its new end would crash the process."""
        with self._mapped_lock:
            for mapped, (path, stamp) in list(self._mapped.items()):
                with suppress(OSError):
                    now = stamp_of(path)
                    # A file that has lost its name, as by a rename, can still be truncated.
                    if now != stamp and (now[:1] == stamp[:1] or mapped.size() != len(mapped)):
                        self._mapped.clear()
                        return True
            return False

    def _content(self, path: Path) -> bytes | mmap.mmap:
        stamp = stamp_of(path)
        if not stamp or stamp[-1] < _MIN_MAPPED_BYTES or len(self._mapped) >= _MAX_MAPPED_FILES:
            return path.read_bytes()
        with path.open("rb") as file, self._mapped_lock:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            self._mapped[mapped] = path, stamp
            return mapped

    def write(self, name: str, files: Files) -> bool:
        """Saves a segment. Returns False on a full or read-only disk, where search continues from memory."""
        draft = self._folder / f"draft-{secrets.token_hex(8)}"
        try:
            make_folders(self._folder.parent.parent, draft)
            for file, content in {**files, _CHECKSUM: _checksum(name, files)}.items():
                (draft / file).write_bytes(content)
            self.remove([name])
            replace_file(draft, self._folder / name)
        except OSError:
            self.remove([draft.name])
            return False
        return True

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            remove_tree(self._folder / name, ignore_errors=True)

    @contextmanager
    def build_lock(self, timeout: float) -> Iterator[bool]:
        """Holds the lock for building. Yields False if another builder held it for `timeout` seconds.

        The lock only saves work. Two builders at once, as after the lock file was deleted, write equal segments.
        """
        with ExitStack() as stack:
            acquired = True
            try:
                if self._folder.is_file():
                    remove_file(self._folder)
                make_folders(self._folder.parent.parent, self._folder)
                stack.enter_context(FileLock(self._folder / _LOCK, timeout=timeout))
            except Timeout:
                acquired = False
            except (OSError, NotImplementedError):
                # Where no lock can be made, build without one.
                pass
            yield acquired


def _checksum(name: str, files: Files) -> bytes:
    checksum = zlib.crc32(name.encode())
    for file in sorted(files):
        checksum = zlib.crc32(files[file], zlib.crc32(os.fsencode(file), checksum))
    return f"{checksum:08x}".encode()


class GenerationChanged(Exception):
    """The catalog was recreated while documents were being read from it."""


class SegmentSet(Generic[SegmentT]):
    """The segments of one kind, for one generation of the catalog.

    Queries call `catch_up` and `segments`, while at most one builder calls `build`.
    """

    def __init__(
        self, kind: SegmentKind[SegmentT], store: Store, source: DocumentSource, generation: str
    ) -> None:
        self._kind, self._store, self._source, self._generation = kind, store, source, generation
        self._prefix = hashlib.sha256(f"{_FORMAT} {generation}".encode()).hexdigest()[:12]
        self._name_pattern = re.compile(rf"{self._prefix}-{kind.name}-([0-9]+)-([0-9]+)")
        # Protects `_segments`, and is never held while documents are read or indexed.
        self._lock = threading.RLock()
        self._segments: dict[Span, SegmentT] = {}
        # Without this, a full or read-only disk would have the same spans built again and again.
        self._unwritable: set[Span] = set()

    def segments(self, last_number: int) -> list[SegmentT]:
        """The segments that begin by this number. The last may extend past it, if a builder saw a later version."""
        with self._lock:
            return [self._segments[span] for span in sorted(self._segments) if span.first <= last_number]

    def catch_up(self, last_number: int) -> None:
        """Loads what is on disk, and indexes the rest in memory if that is quick."""
        gaps = self._load(spans_through(last_number), self._stored())
        if not self._is_small(gaps):
            # Another process may just have replaced the missing segments with a larger one.
            gaps = self._load(spans_through(last_number), self._stored())
            if not self._is_small(gaps):
                gaps = [gap for gap in gaps if gap.size <= _MAX_RECENT_SPAN_SIZE]
        for span in gaps:
            self._add(self._make(span, no_pause))

    def continued_by(self, source: DocumentSource, last_number: int) -> "SegmentSet[SegmentT]":
        """A copy in memory, for a source that has other documents after this number."""
        copy = SegmentSet(self._kind, self._store, source, source.version().generation)
        copy._segments = {segment.span: segment for segment in self.segments(last_number)}
        if (added := source.version().last_number - last_number) > 0:
            copy._add(copy._make(Span(last_number + 1, added), no_pause))
        return copy

    def unsaved_count(self, last_number: int) -> int:
        """How many document numbers a new process would have to index by itself."""
        return last_number - sum(span.size for span in _outermost(self._stored()))

    def build(self, retired: Mask, progress: Progress, pause: Pause) -> None:
        """Saves the spans that are not on disk or are mostly retired, and removes what is no longer needed."""
        self._store.remove(name for name in self._store.names() if not name.startswith(self._prefix))
        last_number = len(retired) - 1
        wanted = spans_through(last_number)
        self._load(wanted, self._stored())
        done = (self._stored() | self._unwritable) - {
            segment.span
            for segment in self.segments(last_number)
            if segment.span.stop <= len(retired) and 2 * retired[segment.numbers].sum() > len(segment.numbers)
        }
        spans = [span for span in wanted if span not in done]
        count, total = 0, sum(span.size for span in spans)
        for span in spans:
            progress(self._kind.label, count, total)
            self._save(span, pause)
            count += span.size
        if spans:
            progress(self._kind.label, total, total)
        stored = self._stored()
        self._store.remove(map(self._name, stored - _outermost(stored)))

    def recheck_disk(self) -> None:
        """Makes `build` include the spans that are damaged on disk, or could not be written."""
        self._unwritable = set()
        # A segment that is not in memory yet is checked when it is first read.
        for span in self._stored().intersection(self._segments):
            self._store.read(self._name(span))

    def _load(self, spans: Iterable[Span], stored: set[Span]) -> list[Span]:
        """Loads these spans, or else the smaller ones within them. Returns what is still missing."""
        gaps = []
        with self._lock:
            for span in spans:
                if span in self._segments or self._is_superseded(span):
                    continue
                if span in stored and (files := self._store.read(self._name(span))):
                    self._add(self._kind.from_files(span, files))
                elif span.size > _MAX_REINDEXED_SPAN_SIZE and any(
                    map(span.encloses, {*self._segments, *stored})
                ):
                    size = span.size // _BRANCHING
                    gaps += self._load(
                        (Span(first, size) for first in range(span.first, span.stop, size)), stored
                    )
                else:
                    gaps.append(span)
        return gaps

    def _is_small(self, gaps: list[Span]) -> bool:
        if sum(gap.size for gap in gaps) <= _MAX_BACKLOG:
            return True
        # After many edits, most numbers are retired.
        return len(self._source.documents_after(gaps[0].first - 1, _MAX_BACKLOG + 1)) <= _MAX_BACKLOG

    def _save(self, span: Span, pause: Pause) -> None:
        name, files = self._name(span), self._make(span, pause).to_files(pause)
        # The second try is for a folder that was deleted during the first.
        if self._store.write(name, files) or self._store.write(name, files):
            # Read back, since what is mapped from the disk is shared with other processes.
            files = self._store.read(name) or files
        else:
            self._unwritable.add(span)
        self._add(self._kind.from_files(span, files))

    def _make(self, span: Span, pause: Pause) -> SegmentT:
        documents = self._source.documents_after(span.first - 1, span.size)
        if self._source.version().generation != self._generation:
            raise GenerationChanged
        within = [document for document in documents if document.number < span.stop]
        return self._kind.make(span, within, self.segments(span.first - 1), pause)

    def _add(self, segment: SegmentT) -> None:
        """Replaces the smaller segments within it."""
        with self._lock:
            if not self._is_superseded(segment.span):
                kept = {
                    span: other for span, other in self._segments.items() if not segment.span.encloses(span)
                }
                self._segments = kept | {segment.span: segment}

    def _is_superseded(self, span: Span) -> bool:
        return any(other.encloses(span) for other in self._segments)

    def _name(self, span: Span) -> str:
        return f"{self._prefix}-{self._kind.name}-{span.first}-{span.size}"

    def _stored(self) -> set[Span]:
        matches = map(self._name_pattern.fullmatch, self._store.names())
        return {Span(int(match[1]), int(match[2])) for match in matches if match}
