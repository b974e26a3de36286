"""An entry's page, which shows its replies and changes in full, and the forms that rate and restore it."""

from functools import partial
from typing import Any

from starlette.responses import Response

from gitjournal.calls.entry_view import BRIEF_BYTES, EntryView, entry_view, listed_view, steps_of
from gitjournal.catalog.entries import Entry, Relationship
from gitjournal.catalog.filters import Filter
from gitjournal.errors import NotFound
from gitjournal.journal.revisions import revisions
from gitjournal.journal.usage import read_usage
from gitjournal.operations.archive import archive_entries
from gitjournal.operations.entries import get_entry, replies_to
from gitjournal.operations.ratings import rate_entry
from gitjournal.operations.usage import entry_usage
from gitjournal.records import vocabulary
from gitjournal.records.rating import HELPED, WITHDRAWN, WRONG
from gitjournal.records.record import SHOWN_INPUTS
from gitjournal.web.actions import check_revision, short_title
from gitjournal.web.history import describe_edit
from gitjournal.web.rendering import render
from gitjournal.web.rows import ListPage, first_of
from gitjournal.web.visit import Visit

_REPLIES_PER_PAGE = 30
_REVISIONS_PER_PAGE = 10
_MAX_LINKS = 30
_TRIGGERS = [name for name in SHOWN_INPUTS if name.startswith("when_")]
_OTHER_INPUTS = [name for name in SHOWN_INPUTS if name not in (*_TRIGGERS, "enforce")]


def entry_page(visit: Visit) -> Response:
    entry_id = visit.resolve_id(visit.request.path_params["id"])
    call = visit.call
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
    steps = steps_of(call, stored) if stored.record.kind == vocabulary.PLAN else []
    flags = call.entries.select(Filter(ids=[other for _, other in incoming], is_open=True, is_archived=False))
    usage = None if call.personal else read_usage(call.clone)
    return render(
        visit,
        "entry",
        entry=view,
        stored=stored,
        flags=[listed_view(call, flag, "", BRIEF_BYTES) for flag in flags],
        triggers=[name for name in _TRIGGERS if name in view],
        other_inputs=_OTHER_INPUTS,
        usage=usage,
        use=usage and entry_usage(usage, stored),
        own_rating=next(
            (rating for rating in stored.ratings if call.view.user.is_called(rating.author)), None
        ),
        steps=[listed_view(call, step, "", BRIEF_BYTES) for step in steps],
        thread=_replies_page(visit, stored),
        successors=call.entries.select(Filter(ids=view.get("superseded_by", []))),
        objections=call.entries.select(Filter(ids=view.get("contradicted_by", []))),
        linked={
            "links": _linked(visit, "links", outgoing),
            "backlinks": _linked(visit, "backlinks", incoming),
        },
        **_history(visit, entry_id),
    )


def restore(visit: Visit) -> Response:
    """Bring back an archived or expired entry."""
    entry = visit.requested_entry()
    say, title = visit.say, short_title(entry)
    check_revision(visit, entry)
    visit.run(archive_entries, entry_ids=[str(entry.id)], restore=True)
    if entry.record.is_expired:
        return visit.redirect(say("Brought “{title}” back, with no last day.", title=title))
    return visit.redirect(say("Brought “{title}” back.", title=title))


def rate(visit: Visit) -> Response:
    entry, rating = visit.requested_entry(), visit.form.get("rating")
    say, title = visit.say, short_title(entry)
    note = None
    if rating != WITHDRAWN:
        # A rating is of the version that the user read.
        check_revision(visit, entry)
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
) -> ListPage[tuple[Relationship, Entry]]:
    """Replace the id beside each link with its entry."""
    fetch = partial(visit.call.entries.select, Filter(ids=[other for _, other in links]))
    entries = fetch() if visit.query.get("all") == "links" else visit.rows.cut(name, _MAX_LINKS, fetch)
    shown = [(link, entry) for entry in entries for link, other in links if other == entry.id]
    return ListPage(shown, len(links))


def _replies_page(visit: Visit, entry: Entry) -> ListPage[EntryView]:
    replies = list(replies_to(visit.call, entry))
    first = visit.growing_list("replies", _REPLIES_PER_PAGE, first_of(replies), lambda pair: pair[0].id)
    return ListPage([{**entry_view(visit.call, reply), "reply_to": to} for reply, to in first], len(replies))


def _history(visit: Visit, entry_id: int) -> dict[str, Any]:
    entries = visit.call.entries
    commits = [commit for _, commit in entries.touches(entry_id)]
    count = len(visit.growing_list("history", _REVISIONS_PER_PAGE, first_of(commits), str))
    shown = revisions(visit.call.clone.repository, entries, entry_id, count)
    return {"history": ListPage(shown, len(commits)), "describe_edit": describe_edit}
