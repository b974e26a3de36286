"""A source file's page: its lines, with the entries and commits that refer to them."""

import codecs
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from starlette.responses import Response

from gitjournal.calls.arguments import Arg, Parameter
from gitjournal.calls.entry_view import CitationView, EntryView
from gitjournal.codebase.citations.checking import Status
from gitjournal.codebase.citations.renames import later_names
from gitjournal.operations.recall import recall_for_files, recall_from_code
from gitjournal.recall.files import cited_paths_for, parse_places, with_earlier_names
from gitjournal.records.citation import Citation, Lines
from gitjournal.web import markup
from gitjournal.web.rendering import render
from gitjournal.web.timeline import whole_summary
from gitjournal.web.visit import Visit

_MAX_NOTES = 40
_MAX_CODE_RESULTS = 8
_MAX_LINES = 500
"""A longer file is shown around its cited lines."""
_FIRST_CITED_LINES = 40
_CONTEXT_LINES = 3
_MAX_PATHS = 200
_FROM = Parameter("line", int, Arg("The first line to unfold."), False, 0)


class Note(NamedTuple):
    entry: EntryView
    summary: markup.Summary
    citation: CitationView | None = None
    lines: Lines | None = None
    """Where the cited lines are now."""


class Block(NamedTuple):
    """Consecutive lines, with the notes that start at the first. A block without `text` is collapsed."""

    first: int
    last: int
    text: Sequence[str]
    notes: Sequence[Note]


def files_page(visit: Visit) -> Response:
    call, typed = visit.call, visit.query.get("path", "").strip()
    root = call.context.checkout.root
    # Pages name files from the root, wherever in the checkout the console was started.
    requested_paths = [typed if Path(typed).is_absolute() else f"{root}/{typed}"]
    place = next(iter(parse_places(call, requested_paths)), Citation()) if typed else Citation()
    path = place.path or "./"
    cited = call.entries.cited_paths(call.listed()) if path.endswith("/") else []
    below = sorted(name for name in cited if name != path and name.startswith(path.removeprefix("./")))
    cited_paths = visit.rows.first("paths", _MAX_PATHS, below, str)
    if not place.path:
        return render(visit, "files", path=None, cited_paths=cited_paths)
    entries = visit.rows.first(
        "notes",
        _MAX_NOTES,
        lambda limit: recall_for_files.run(call, paths=[f"{root}/{path}"], limit=limit)["entries"],
        itemgetter("id"),
    )
    from_code = (
        None if call.personal else visit.run(recall_from_code, paths=requested_paths, limit=_MAX_CODE_RESULTS)
    )
    text = _read_lines(visit, path)
    related_paths = set.union(*cited_paths_for(call, with_earlier_names(call, [path])))
    notes = [
        note
        for entry in entries
        for note in _notes_for_entry(visit, entry, path, related_paths, len(text or ()))
    ]
    exists = (root / path).exists()
    later_paths = [] if exists else later_names(path, call.citations.renames)
    ranges = [note.lines for note in notes if note.lines]
    return render(
        visit,
        "files",
        path=path,
        place=place,
        exists=exists,
        new_path=next((name for name in later_paths if (root / name).exists()), None),
        has_text=text is not None,
        blocks=list(_build_blocks(text or [], notes, place.lines, _FROM.parse(visit.query.get("from")))),
        is_cited=lambda line: any(first <= line <= last for first, last in ranges),
        notes=[note for note in notes if not note.lines],
        entries=entries,
        from_code=from_code,
        cited_paths=cited_paths,
    )


def _read_lines(visit: Visit, path: str) -> list[str] | None:
    """The lines of a text file that belongs to the project. What git ignores, such as `.env`, is not shown."""
    checkout = visit.call.context.checkout
    if not (checkout.common_dir or path in visit.call.entries.cited_paths()):
        return None
    if (data := checkout.read(path)) is None or b"\0" in data or checkout.ignores(path):
        return None
    # Split bytes, as citations do when counting lines. `str.splitlines` would also split at a form feed.
    return [line.decode(errors="replace") for line in data.removeprefix(codecs.BOM_UTF8).splitlines()]


def _notes_for_entry(
    visit: Visit, entry: EntryView, path: str, related_paths: set[str], line_count: int
) -> list[Note]:
    """Return a note for each of the entry's citations of this file.

    A note keeps only the citations that concern its place, so that a change elsewhere does not mark it as stale.
    """
    summary = whole_summary(visit, entry)
    citations = [citation for citation in entry.get("citations", ()) if "repository" not in citation]
    notes = []
    for citation in citations:
        if (citation.get("new_path") or citation.get("path")) == path:
            is_lost = citation["status"] not in (Status.CURRENT, Status.MOVED)
            current_lines = citation.get("new_lines") or (None if is_lost else citation.get("lines"))
            lines = Citation.typed(f"{path}:{current_lines}").lines if current_lines else None
            shown_lines = lines if lines and lines[0] <= line_count else None
            notes.append(Note({**entry, "citations": [citation]}, summary, citation, shown_lines))
    related = [citation for citation in citations if citation.get("path") in related_paths]
    return notes or [Note({**entry, "citations": related}, summary)]


def _build_blocks(
    text: Sequence[str], notes: Sequence[Note], requested_lines: Lines | None, unfold_from: int
) -> Iterator[Block]:
    notes_by_first_line: defaultdict[int, list[Note]] = defaultdict(list)
    ranges = [(unfold_from, unfold_from + _MAX_LINES)] if unfold_from else []
    if requested_lines:
        ranges.append((requested_lines[0], min(requested_lines[1], requested_lines[0] + _MAX_LINES)))
    for note in notes:
        if note.lines:
            notes_by_first_line[note.lines[0]].append(note)
            ranges.append((note.lines[0], min(note.lines[1], note.lines[0] + _FIRST_CITED_LINES)))
    if len(text) <= _MAX_LINES or not ranges:
        ranges = [(1, _MAX_LINES)]
    shown_lines = {
        line for first, last in ranges for line in range(first - _CONTEXT_LINES, last + _CONTEXT_LINES + 1)
    }
    for is_shown, run in groupby(range(1, len(text) + 1), shown_lines.__contains__):
        lines = list(run)
        if not is_shown:
            yield Block(lines[0], lines[-1], (), ())
            continue
        edges = [lines[0], *(line for line in lines[1:] if line in notes_by_first_line), lines[-1] + 1]
        for first, end in pairwise(edges):
            yield Block(first, end - 1, text[first - 1 : end - 1], notes_by_first_line.get(first, ()))
