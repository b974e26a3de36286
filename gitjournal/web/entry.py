"""An entry's page, which shows its replies and changes in full, and the forms that rate and restore it."""

from operator import itemgetter
from typing import Any

from starlette.responses import Response

from gitjournal.calls.entry_view import steps_of
from gitjournal.catalog.entries import Entry, Relationship
from gitjournal.catalog.filters import Filter
from gitjournal.errors import NotFound
from gitjournal.journal.revisions import revisions
from gitjournal.journal.usage import read_usage
from gitjournal.operations.archive import archive_entries
from gitjournal.operations.entries import complete_id, get_entry, replies_to
from gitjournal.operations.ratings import rate_entry
from gitjournal.operations.usage import entry_usage
from gitjournal.records import vocabulary
from gitjournal.records.rating import HELPED, WITHDRAWN, WRONG
from gitjournal.records.record import SHOWN_INPUTS
from gitjournal.web.draft import TRIGGERS
from gitjournal.web.history import describe_edit
from gitjournal.web.markup import short_title
from gitjournal.web.rendering import render
from gitjournal.web.rows import ShownRows
from gitjournal.web.visit import Visit

_REPLIES_PER_PAGE = 30
_REVISIONS_PER_PAGE = 10
_MAX_LINKS = 30


def entry_page(visit: Visit) -> Response:
    call = visit.call
    entry_id = complete_id(call, visit.request.path_params["id"])
    try:
        stored = call.live_entry(entry_id)
    except NotFound as error:
        if entry_id in call.clone.purges.ids or not (tombstone := call.entries.get(entry_id)):
            raise
        return render(visit, "deleted", 404, error=error, stored=tombstone, **_history(visit, entry_id))
    view = visit.run(get_entry, entry_id=entry_id, include_relationships=False)["entry"]
    links = call.entries.relationships([entry_id])
    outgoing = [(link, link.to_entry_id) for link in links if link.from_entry_id == entry_id]
    incoming = [(link, link.from_entry_id) for link in links if link.to_entry_id == entry_id]
    replies = list(replies_to(call, stored))
    usage = None if call.personal else read_usage(call.clone)
    return render(
        visit,
        "entry",
        entry=view,
        stored=stored,
        flags=call.entries.select(Filter(ids=[other for _, other in incoming], is_open=True)),
        triggers=[name for name in TRIGGERS if name in view],
        other_inputs=[name for name in SHOWN_INPUTS if name not in (*TRIGGERS, "enforce")],
        usage=usage,
        use=usage and entry_usage(usage, stored),
        has_rated=any(call.view.user.is_called(rating.author) for rating in stored.ratings),
        steps=steps_of(call, stored) if stored.record.kind == vocabulary.PLAN else [],
        replies=visit.rows.first("replies", _REPLIES_PER_PAGE, replies, lambda reply: reply[0].id),
        successors=call.entries.select(Filter(ids=view.get("superseded_by", []))),
        objections=call.entries.select(Filter(ids=view.get("contradicted_by", []))),
        links=_linked(visit, "links", outgoing),
        backlinks=_linked(visit, "backlinks", incoming),
        **_history(visit, entry_id),
    )


def restore(visit: Visit) -> Response:
    """Bring back an archived or expired entry."""
    entry = visit.find_entry()
    say, title = visit.say, short_title(entry)
    visit.check_revision(entry)
    visit.run(archive_entries, entry_ids=[str(entry.id)], restore=True)
    if entry.record.is_expired:
        return visit.redirect(say("Brought “{title}” back, with no last day.", title=title))
    return visit.redirect(say("Brought “{title}” back.", title=title))


def rate(visit: Visit) -> Response:
    entry, rating = visit.find_entry(), visit.form.get("rating")
    say, title = visit.say, short_title(entry)
    note = None
    if rating != WITHDRAWN:
        # A rating is of the version that the user read.
        visit.check_revision(entry)
        note = visit.form.get("text", "").strip() or None
    answer = visit.run(rate_entry, entry_id=entry.id, rating=rating, note=note)
    if not answer["changed"]:
        return visit.redirect(say("Nothing was changed."), tone="info")
    sentences = {
        HELPED: say("You rated “{title}” helpful.", title=title),
        WRONG: say("You rated “{title}” wrong.", title=title),
        WITHDRAWN: say("You withdrew your rating of “{title}”.", title=title),
    }
    return visit.redirect(sentences[answer["rating"]])


def _linked(
    visit: Visit, name: str, links: list[tuple[Relationship, int]]
) -> ShownRows[tuple[Relationship, Entry]]:
    """Replace the id beside each link with its entry, newest first."""

    def fetch(limit: int) -> list[tuple[Relationship, Entry]]:
        entries = visit.call.entries.select(Filter(ids=[other for _, other in links]), limit)
        return [(link, entry) for entry in entries for link, other in links if other == entry.id][:limit]

    return visit.rows.first(name, _MAX_LINKS, fetch, itemgetter(0), len(links))


def _history(visit: Visit, entry_id: int) -> dict[str, Any]:
    entries = visit.call.entries
    commits = visit.rows.first("history", _REVISIONS_PER_PAGE, entries.touches(entry_id), str)
    history = revisions(visit.call.clone.repository, entries, entry_id, len(commits))
    return {"history": history, "commits": commits, "describe_edit": describe_edit}
