"""The entry points of recall: the best results cut to size, the list of a file's entries, and the notes for a hook."""

import json
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NotRequired

from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Answer
from gitjournal.calls.entry_view import EntryPage, entry_page
from gitjournal.calls.perform import all_notices
from gitjournal.catalog.filters import Filter
from gitjournal.codebase.citations.project import Project
from gitjournal.codebase.position import Moment
from gitjournal.git.checkout import Checkout
from gitjournal.recall.files import MAX_MENTIONED_PATHS, MAX_PATHS, find_places_in_prompt, parse_places
from gitjournal.recall.pipeline import ask
from gitjournal.recall.reasons import CITES
from gitjournal.recall.source import Delivery, Found, Question, Result
from gitjournal.recall.sources import SOURCES
from gitjournal.recall.sources.journal import JournalSource
from gitjournal.records import limits
from gitjournal.records.citation import Citation, Lines
from gitjournal.records.diff import edits
from gitjournal.records.text import excerpt
from gitjournal.search.passages import best_passage
from gitjournal.search.topic import without_verb_of_choosing
from gitjournal.triggers.errors import error_lines

DEFAULT_LIMIT = 5
MAX_CHARACTERS = 2_900
"""Of an answer with the default limit, as escaped JSON, which is its longest form."""
_MAX_PASSAGE = 900
_MIN_PASSAGE = 120

_MAX_NOTES = 3
BUDGET = 12_000
"""The characters that one context may be given, beside its briefing."""
_BUDGET_FOR_ANY_NOTE = 8_000
"""The rest is kept for the inbox and for urgent notes."""
_MAX_FILES = 10
_MAX_RANGES = 5
_MAX_LINES_TRACED = 80


class Recalled(Answer):
    results: list[Result]
    keywords_only: NotRequired[bool]
    partial: NotRequired[bool]
    as_of: NotRequired[str]


def best_results(
    call: Call,
    query: str | None,
    paths: Sequence[str],
    limit: int,
    moment: Moment | None = None,
    sources: Sequence[str] = SOURCES,
) -> Recalled:
    """With neither a query nor paths, it asks about the files changed on this branch."""
    pasted = query or ""
    if len(pasted) > limits.MAX_QUERY_CHARACTERS:
        query = ("\n".join(error_lines(pasted)) or pasted.strip())[: limits.MAX_QUERY_CHARACTERS]
    typed = parse_places(call, paths)
    places = [*typed, *find_places_in_prompt(call, query)] if query else typed or _changed_on_branch(call)
    text = query and without_verb_of_choosing(query)
    found = ask(call, Question(limit, text, places, moment=moment, pasted=pasted), sources)
    answer = Recalled(results=[match.result for match in found.matches])
    if found.keywords_only:
        answer["keywords_only"] = True
    if found.partial:
        answer["partial"] = True
    if moment:
        answer["as_of"] = moment.stamp
    elif not found.matches:
        _notice_missing_place(call, typed)
    _truncate_to_fit(call, answer, query or " ".join(paths)[: limits.MAX_QUERY_CHARACTERS], limit)
    if call.for_display:
        for match in found.matches:
            match.result["reasons"] = [{"key": why.kind.key, "text": why.text} for why in match.reasons]
    return answer


def entries_for_files(
    call: Call, paths: Sequence[str], scope: Filter, limit: int, offset: int, *, stale_only: bool
) -> EntryPage:
    """A page of the entries that cite or mention the files."""
    places = typed = parse_places(call, paths)
    if not typed:
        places = [Citation(path="./")] if stale_only else _changed_on_branch(call)
    question = Question(offset + limit + 1, places=places, scope=scope)
    call.citations.wait_for_older_renames()
    listed = JournalSource(call, question).list_for_files(stale_only=stale_only)
    entries = [candidate.item for candidate in listed[offset : question.limit]]
    answer = entry_page(call, entries, limit, offset, query=" ".join(question.paths[:20]))
    citing = {candidate.item.id for candidate in listed if candidate.reasons[0].kind is CITES}
    for view in answer["entries"]:
        view.setdefault("citations", [])
        view["match"] = "cites" if view["id"] in citing else "mentions"
    if not places:
        answer["hint"] = (
            f"No file has changed on this branch of {call.context.checkout.root}. Name the paths."
        )
    elif not listed:
        _notice_missing_place(call, [Citation(path=place.path) for place in typed])
    return {**answer, "paths": question.paths[:MAX_MENTIONED_PATHS]}


def _changed_on_branch(call: Call) -> list[Citation]:
    return [Citation(path=path) for path in call.citations.changed_on_branch[:MAX_PATHS]]


def _notice_missing_place(call: Call, places: list[Citation]) -> None:
    checkout = call.context.checkout
    for place in places:
        path = place.path or ""
        if not (checkout.root / path).exists():
            call.notices.append(f"{excerpt(path, 200)} does not exist in {checkout.root}.")
            return
        if place.lines and 0 < (last := len((checkout.read(path) or b"").splitlines())) < place.lines[0]:
            call.notices.append(f"{excerpt(path, 200)} ends at line {last:,}.")
            return


def _truncate_to_fit(call: Call, answer: Recalled, query: str, limit: int) -> None:
    """Cuts each text to the passage that matters, and drops the last results if even short ones do not fit."""
    results = answer["results"]
    texts = {result["id"]: result["content"] for result in results}
    room = MAX_CHARACTERS * max(1, limit / DEFAULT_LIMIT) - len(json.dumps(all_notices(call)))
    size = _MAX_PASSAGE
    # A person's screen has more room than an agent's context, and does not show the keys.
    if call.for_display:
        room *= 3
        size *= 2
    while results:
        for result in results:
            if len(result["content"]) > size:
                result["content"] = _passage(texts[result["id"]], query, size, result["source"])
                result["truncated"] = True
        if (excess := len(json.dumps(answer)) - room) <= 0 or (len(results) == 1 and size == _MIN_PASSAGE):
            return
        if size == _MIN_PASSAGE:
            last = results.pop()
            partners = (last.get("reverted_by"), last.get("reverts"))
            if len(results) > 1 and results[-1]["id"] in partners:
                results.pop()
        longest = max(len(result["content"]) for result in results)
        size = max(_MIN_PASSAGE, min(size, longest) - max(int(excess) // (2 * len(results)), 40))


def _passage(text: str, query: str, size: int, source: str) -> str:
    if source == "document":
        # A record opens with its status, title and decision, without which the rest may mislead.
        return best_passage(text, "", size)
    subject, _, body = text.partition("\n")
    if source == "commit" and len(subject) < size * 2 // 3:
        return f"{subject}\n{best_passage(body.strip(), query, size - len(subject) - 1)}"
    return best_passage(text, query, size)


@dataclass(frozen=True)
class FileUse:
    """A file that the agent has read or edited."""

    path: str
    lines_read: Lines | None = None
    edit_texts: Sequence[str] | None = None
    """What an edit put in the file, or else what it took out. None for a read."""


def notes_for(
    call: Call,
    *,
    prompt: str,
    files: Sequence[FileUse],
    shown: Mapping[str, int],
    session_started: float,
    seconds: float,
    catalog_only: bool,
    with_history: bool,
) -> Found:
    """The notes that a hook should give. `shown` has the keys of earlier notes, and the characters that each took."""
    urgent_only = sum(shown.values()) >= _BUDGET_FOR_ANY_NOTE
    delivery = Delivery(session_started, time.monotonic() + seconds, shown, urgent_only)
    places, to_trace = _places_and_ranges_to_trace(call.citations.project, files)
    question = Question(
        _MAX_NOTES,
        text=None if catalog_only else without_verb_of_choosing(prompt),
        places=[*find_places_in_prompt(call, prompt), *places],
        to_trace=to_trace,
        catalog_only=catalog_only,
        delivery=delivery,
    )
    sources = [name for name in SOURCES if name != "commits"]
    if catalog_only or not (prompt or places):
        sources = ["journal"]
    # The commits of a file take no search index to find, so they also come with `catalog_only`.
    if with_history and seconds > 0 and (question.text or places):
        sources.append("commits")
    return ask(call, question, sources)


def path_in(checkout: Checkout, path: str) -> str | None:
    """A client's path from the checkout's root, or None if it is not a file in the checkout."""
    place = Path(os.path.realpath(path))
    is_inside = place.is_relative_to(checkout.root) and not os.path.isdir(place)  # noqa: PTH112
    return place.relative_to(checkout.root).as_posix() if is_inside else None


def _places_and_ranges_to_trace(
    project: Project, files: Sequence[FileUse]
) -> tuple[list[Citation], list[Citation]]:
    """The places in the files as they are now, and the ranges that are short enough for one commit to explain."""
    places: list[Citation] = []
    to_trace: list[Citation] = []
    for file in files[:_MAX_FILES]:
        if not (path := path_in(project.checkout, file.path)):
            continue
        if file.edit_texts is None:
            now = before = [file.lines_read] if file.lines_read else []
            commit = None
        else:
            now, before = _edited_ranges(project, path, file.edit_texts)
            commit = project.head
        places += [Citation(path=path, lines=lines) for lines in now] or [Citation(path=path)]
        for first, last in before:
            if last - first < _MAX_LINES_TRACED:
                to_trace.append(Citation(path=path, lines=(first, last), commit=commit))
    return places, to_trace


def _edited_ranges(project: Project, path: str, texts: Sequence[str]) -> tuple[list[Lines], list[Lines]]:
    """The edit's lines now, and the lines of HEAD that it replaced. Without its text, all edits to the file count."""
    new, old = ((data or b"").splitlines() for data in (project.checkout.read(path), project.at_head(path)))
    content = b"\n".join(new)
    text_ranges = [lines for text in texts if (lines := _locate_text(text, content))]
    spans = edits(old, new)
    if not spans:
        return text_ranges[:_MAX_RANGES], text_ranges[:_MAX_RANGES]
    matching_spans = [
        span
        for span in spans
        if not text_ranges
        or any(span.new_start <= last and first - 1 <= span.new_end for first, last in text_ranges)
    ][:_MAX_RANGES]
    return (
        [(span.new_start + 1, max(span.new_start + 1, span.new_end)) for span in matching_spans]
        or text_ranges[:_MAX_RANGES],
        # An insertion replaces no lines, so its range ends before it starts.
        [(span.old_start + 1, span.old_end) for span in matching_spans],
    )


def _locate_text(text: str, content: bytes) -> Lines | None:
    """The lines of the text, if it occurs exactly once."""
    wanted = b"\n".join(text.encode(errors="replace").strip().splitlines())
    if not wanted or content.count(wanted) != 1:
        return None
    first = content.count(b"\n", 0, content.index(wanted)) + 1
    return first, first + wanted.count(b"\n")
