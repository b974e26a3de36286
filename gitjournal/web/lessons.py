"""The list of the lessons that can hold an action, with who set each and how often it fired."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from starlette.responses import Response

from gitjournal.calls.call import Call
from gitjournal.catalog.entries import Entry
from gitjournal.git import history
from gitjournal.git.objects import Signature
from gitjournal.git.repository import Repository
from gitjournal.journal.revisions import time_of
from gitjournal.journal.usage import read_usage
from gitjournal.operations.usage import entry_usage
from gitjournal.records.record import HOLDING_TRIGGERS
from gitjournal.web.history import edit_in_commit
from gitjournal.web.rendering import render
from gitjournal.web.visit import Visit

_PAGE_SIZE = 40


def lessons_page(visit: Visit) -> Response:
    call = visit.call
    # Hooks never read the personal journal.
    ids = visit.rows.first(
        "lessons", _PAGE_SIZE, [] if call.personal else call.entries.holding_ids(call.listed()), str
    )
    lessons, usage = visit.entries_with(ids).values(), read_usage(call.clone)
    return render(
        visit,
        "lessons",
        ids=ids,
        lessons=[(entry, entry_usage(usage, entry)) for entry in lessons],
        trigger_names=(*HOLDING_TRIGGERS, "when_error"),
        setters=_setters(call, lessons),
        counts_source=usage.source,
    )


def _setters(call: Call, lessons: Iterable[Entry]) -> dict[int, tuple[str, str]]:
    """Who set each lesson and when, by id. One that only an uncommitted edit has set is left out."""
    repository = call.clone.repository
    authors = {}
    for entry in lessons:
        if author := _setting_author(repository, tuple(call.entries.touches(entry.id)), entry.record.blocks):
            authors[entry.id] = author
    names = history.mapped_names(repository, {(author.name, author.email) for author in authors.values()})
    return {
        entry_id: (names[author.name, author.email], time_of(author)) for entry_id, author in authors.items()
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
