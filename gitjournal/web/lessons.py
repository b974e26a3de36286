"""The list of the lessons that can hold an action, with who set each and how often it fired."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from starlette.responses import Response

from gitjournal.calls.call import Call
from gitjournal.catalog.entries import Entry
from gitjournal.catalog.filters import Filter
from gitjournal.git import history
from gitjournal.git.objects import Signature
from gitjournal.git.repository import Repository
from gitjournal.journal.revisions import time_of
from gitjournal.journal.usage import read_usage
from gitjournal.operations.usage import entry_usage
from gitjournal.records.record import HOLDING_TRIGGERS
from gitjournal.web.history import edit_in_commit
from gitjournal.web.rendering import render
from gitjournal.web.rows import first_of
from gitjournal.web.visit import Visit

_PAGE_SIZE = 40


class Setter(NamedTuple):
    name: str
    timestamp: str


def lessons_page(visit: Visit) -> Response:
    call = visit.call
    # Hooks never read the personal journal.
    ids = [] if call.personal else call.entries.holding_ids(call.listed())
    shown_ids = visit.growing_list("lessons", _PAGE_SIZE, first_of(ids), str)
    entries = {entry.id: entry for entry in call.entries.select(Filter(ids=shown_ids))}
    lessons = [entries[entry_id] for entry_id in shown_ids if entry_id in entries]
    usage = read_usage(call.clone)
    return render(
        visit,
        "lessons",
        lessons=lessons,
        total=len(ids),
        trigger_names=(*HOLDING_TRIGGERS, "when_error"),
        setters=_setters(call, lessons),
        uses={entry.id: entry_usage(usage, entry) for entry in lessons},
        counts_source=usage.source,
    )


def _setters(call: Call, lessons: Sequence[Entry]) -> dict[int, Setter]:
    """Who set each lesson, by id. One that only an uncommitted edit has set is left out."""
    repository = call.clone.repository
    signatures = {}
    for entry in lessons:
        if author := _setting_author(repository, tuple(call.entries.touches(entry.id)), entry.record.blocks):
            signatures[entry.id] = author
    names = history.mapped_names(repository, {(author.name, author.email) for author in signatures.values()})
    return {
        entry_id: Setter(names[author.name, author.email], time_of(author))
        for entry_id, author in signatures.items()
    }


@lru_cache(maxsize=2048)
def _setting_author(
    repository: Repository, touches: Sequence[tuple[str, str]], blocks: bool
) -> Signature | None:
    """The author of the last commit that made an entry a block or, for a warning, that changed what it holds."""
    names = {"enforce"} if blocks else {"enforce", *HOLDING_TRIGGERS}
    for path, commit in touches:
        edit = edit_in_commit(repository, path, commit)
        if edit.after and names & edit.fields.keys():
            return repository.objects.commit(commit).author if edit.after.blocks == blocks else None
    return None
