"""Warnings that a new entry nearly duplicates an existing one, or repeats text that a hook showed."""

from contextlib import suppress
from dataclasses import replace
from itertools import compress

from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Answer
from gitjournal.calls.entry_view import BRIEF_BYTES, EntryView, listed_view
from gitjournal.catalog.entries import Entry
from gitjournal.errors import JournalError
from gitjournal.journal.hook_log import injections
from gitjournal.records.text import excerpt
from gitjournal.search.comparison import TextSignature, are_near_duplicates

_MAX_SIMILAR = 3
_QUERY_CHARACTERS = 300
_MAX_SESSIONS = 5
_MIN_TERMS = 4
_MIN_OVERLAP = 0.8
_HOOK_PREAMBLE = "gitjournal, the team's shared memory"


class SimilarKeys(Answer, total=False):
    similar: list[EntryView]
    hint: str


def similar_keys(call: Call, added: Entry) -> SimilarKeys:
    """Returns the `similar` and `hint` keys of a write's answer, if there are near-duplicates."""
    try:
        similar = _duplicated_by(call, added)
    except (JournalError, OSError):
        # The entry is saved, so an error here would make the caller retry.
        return {}
    if not similar:
        return {}
    query = added.record.content[:_QUERY_CHARACTERS]
    return {
        "similar": [listed_view(call, entry, query, BRIEF_BYTES) for entry in similar],
        "hint": "Very similar entries exist. Update this one with `supersedes` if it replaces one, or else "
        "update that one and delete this.",
    }


def report_similar_later(call: Call, entry_id: int) -> None:
    """Looks for near-duplicates after the call, and names them in the notices of the next answer."""
    clone = call.clone

    def report() -> None:
        # It may have been changed or deleted since.
        added = clone.all_entries.get(entry_id)
        if added is None or added.record.deleted or added.successors:
            return
        if similar := _duplicated_by(call, added):
            clone.pending_notices.append(
                f"Your new entry {entry_id} is very similar to {', '.join(str(entry.id) for entry in similar)}. "
                "Update it with `supersedes` if it replaces one, or else update that one and delete yours."
            )

    clone.postponed.add(report)


def find_similar(call: Call, content: str) -> list[Entry]:
    """The current entries that nearly duplicate a text. Never waits for the model."""
    clone = call.clone

    def find_candidates() -> list[Entry]:
        # After a write, one of the hits is the new entry itself.
        hits = clone.search.with_similar_words(content[:_QUERY_CHARACTERS], limit=2 * _MAX_SIMILAR + 1).hits
        numbers = [hit.number for hit in hits]
        return call.entries.select(replace(call.listed(), is_flag=False, numbers=numbers))

    candidates = [entry for entry in clone.catalog.in_one_generation(find_candidates) if not entry.successors]
    texts = [entry.record.content for entry in candidates]
    return list(compress(candidates, are_near_duplicates(content, texts, call.context.model.ready())))


def _duplicated_by(call: Call, added: Entry) -> list[Entry]:
    """The entries that a new one nearly duplicates, and does not supersede."""
    excluded_ids = {added.id, *(link.to for link in added.record.links if link.type == "supersedes")}
    return [
        entry
        for entry in find_similar(call, added.record.content)
        # Of two entries that the caller wrote in quick succession, only the second is reported.
        if entry.id not in excluded_ids
        and not (entry.author == added.author and entry.timestamp > added.timestamp)
    ][:_MAX_SIMILAR]


def warn_if_copied_from_hook(call: Call, content: str, supersedes: int | None) -> None:
    """Adds a notice if the text was copied from hook output, unless from the entry that it supersedes."""
    source = "gitjournal's own words" if _HOOK_PREAMBLE in content else None
    with suppress(OSError):
        source = source or _find_repeated_note(call, content, supersedes)
    if source:
        call.notices.append(
            f"This repeats text that gitjournal showed to an agent ({excerpt(source, 90)}), so the team has it "
            "already. It was saved: delete it unless it adds something."
        )


def _find_repeated_note(call: Call, content: str, supersedes: int | None) -> str | None:
    log = injections(call.context.settings.home, _MAX_SESSIONS)
    shown = [note for injection in log for note in injection.get("notes", ()) if note["id"] != supersedes]
    terms = TextSignature.of(content).terms if shown else frozenset()
    lowered = content.lower()
    for note in reversed(shown):
        words = note.get("text", "").lower().split()
        # Stemming is slow, and few notes share even a quarter of their words with the entry.
        if sum(word in lowered for word in words) >= min(len(words), len(terms)) / 4:
            note_terms = TextSignature.of(note.get("text", "")).terms
            if len(terms & note_terms) >= max(_MIN_TERMS, _MIN_OVERLAP * min(len(terms), len(note_terms))):
                return str(note["id"])
    return None
