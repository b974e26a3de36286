"""Writes and reads the Whoosh index of one keyword segment. No other module imports Whoosh.

Whoosh gets its files from memory, not from the index folder. It unpickles them, and other processes may delete or
damage them at any moment, so `segments.Store` verifies them first.
"""

import sys
import threading
import warnings
from collections.abc import Sequence
from io import BytesIO
from typing import Any

from gitjournal.search.segments import Files, Pause

with warnings.catch_warnings():
    # The compiler warns of Whoosh's escapes and its `is 0`.
    warnings.simplefilter("ignore", SyntaxWarning)
    warnings.simplefilter("ignore", DeprecationWarning)
    # Whoosh would import this on first use, with warnings.
    import whoosh.writing  # noqa: F401
    from whoosh.codec.whoosh3 import W3Codec, W3PostingsWriter, W3TermInfo
    from whoosh.fields import KEYWORD, Schema
    from whoosh.filedb.filestore import RamStorage
    from whoosh.filedb.structfile import StructFile
    from whoosh.reading import TermNotFound

_FIELD = "text"

TermCounts = dict[str, tuple[list[int], list[int]]]
"""For each term, the ascending positions of the documents that contain it, and how often each does."""


def write_index(terms: TermCounts, document_count: int, pause: Pause) -> dict[str, bytes]:
    """The files of an index, by name."""
    storage, field = _WritingStorage(), KEYWORD()
    index = storage.create_index(Schema(**{_FIELD: field}))
    writer = index.writer(codec=_InliningCodec(), compound=False)
    for _ in range(document_count):
        # Given the terms here, Whoosh would take three times as long to count and sort them.
        writer.add_document()
        pause()
    field_writer = writer.fieldwriter
    field_writer.start_field(_FIELD, field)
    for term in sorted(terms):
        field_writer.start_term(term.encode())
        for position, count in zip(*terms[term], strict=True):
            field_writer.add(position, count, b"", 0)
        field_writer.finish_term()
        pause()
    field_writer.finish_field()
    writer.commit()
    return dict(storage.files)


class WhooshIndex:
    """Looks terms up in the files that `write_index` made. It is thread-safe."""

    def __init__(self, files: Files) -> None:
        self._reader = _ReadingStorage(files).open_index().reader()
        # Whoosh's reader keeps a position in each file.
        self._lock = threading.Lock()

    def get(self, term: str) -> tuple[Sequence[int], Sequence[int]] | None:
        """The term's value in `TermCounts`."""
        with self._lock:
            try:
                positions, counts, _ = self._reader.term_info(_FIELD, term).inlined_postings()
            except TermNotFound:
                return None
        return positions, counts


class _InliningCodec(W3Codec):  # type: ignore[misc]
    """Stores a term's postings with the term, so that scoring reads them all in one call."""

    def postings_writer(self, dbfile: Any, byteids: bool = False) -> Any:
        return _InliningWriter(dbfile, blocklimit=sys.maxsize, byteids=byteids, inlinelimit=sys.maxsize)

    def new_segment(self, storage: Any, indexname: str) -> Any:
        # A segment pickles its codec, and Whoosh's own can read these files.
        return W3Codec().new_segment(storage, indexname)


class _InliningWriter(W3PostingsWriter):  # type: ignore[misc]
    def start_postings(self, format_: Any, terminfo: Any) -> None:
        super().start_postings(format_, _InlinedTermInfo())


class _InlinedTermInfo(W3TermInfo):  # type: ignore[misc]
    def set_inline(self, positions: Sequence[int], counts: Sequence[float], values: Sequence[bytes]) -> None:
        """Whoosh's writer calls this, but its own class only has `set_inlined`."""
        # Integers take a quarter of the space of Whoosh's floats.
        self.set_inlined(positions, map(int, counts), values)


class _WritingStorage(RamStorage):  # type: ignore[misc]
    def temp_storage(self, name: str | None = None) -> Any:
        # Whoosh's own choice is one fixed folder, which all processes would share and delete.
        return RamStorage()


class _ReadingStorage(RamStorage):  # type: ignore[misc]
    def __init__(self, files: Files) -> None:
        super().__init__()
        self.files = files

    def open_file(self, name: str, **options: Any) -> Any:
        # Whoosh's own would copy a memory-mapped file.
        content = self.files[name]
        return StructFile(BytesIO(content) if isinstance(content, bytes) else content, name=name)
