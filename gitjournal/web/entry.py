"""An entry's page, which shows its replies and changes in full, and the forms that rate and restore it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from starlette.responses import Response

from gitjournal.calls.entry_view import BRIEF_BYTES, EntryView, entry_view, listed_view, steps_of
from gitjournal.catalog.filters import Filter
from gitjournal.errors import NotFound
from gitjournal.journal.revisions import Revision, revisions
from gitjournal.journal.usage import read_usage
from gitjournal.operations.archive import archive_entries
from gitjournal.operations.entries import get_entry, replies_to
from gitjournal.operations.ratings import rate_entry
from gitjournal.operations.usage import entry_usage
from gitjournal.records import vocabulary
from gitjournal.records.rating import HELPED, WITHDRAWN, WRONG
from gitjournal.records.record import SHOWN_INPUTS
from gitjournal.web.actions import check_revision, redirect_with_notice, short_title
from gitjournal.web.history import describe_edit
from gitjournal.web.rendering import render
from gitjournal.web.rows import first_of
from gitjournal.web.visit import Visit

_REPLIES_PER_PAGE = 30
_REVISIONS_PER_PAGE = 10
_MAX_LINKS = 30
_TRIGGERS = [name for name in SHOWN_INPUTS if name.startswith("when_")]
_OTHER_INPUTS = [name for name in SHOWN_INPUTS if name not in (*_TRIGGERS, "enforce")]

T = TypeVar("T")


@dataclass(frozen=True)
class ListPage(Generic[T]):
    """The first items of a list, and its total length."""

    shown: Sequence[T]
    total: int


def entry_page(visit: Visit) -> Response:
    entry_id = visit.resolve_id(visit.request.path_params["id"])
    call = visit.call
    try:
        stored = call.live_entry(entry_id)
    except NotFound as error:
        if entry_id in call.clone.purges.ids or not (tombstone := call.entries.get(entry_id)):
            raise
        history = _revisions_page(visit, entry_id)
        return render(
            visit, "deleted", 404, error=error, stored=tombstone, history=history, describe_edit=describe_edit
        )
    view = visit.run(get_entry, entry_id=entry_id, include_relationships=False)["entry"]
    links = call.entries.relationships([entry_id])
    linked = {}
    for name, own_end, other_end in (("links", 0, 1), ("backlinks", 1, 0)):
        matching_links = [link for link in links if link[own_end] == entry_id]
        fetch = partial(call.entries.select, Filter(ids=[link[:2][other_end] for link in matching_links]))
        is_whole = visit.query.get("all") == "links"
        linked_entries = fetch() if is_whole else visit.rows.cut(name, _MAX_LINKS, fetch)
        linked[name] = ListPage(
            [
                (link, other)
                for other in linked_entries
                for link in matching_links
                if link[other_end] == other.id
            ],
            len(matching_links),
        )
    steps = steps_of(call, stored) if stored.record.kind == vocabulary.PLAN else []
    linking_ids = [link.from_entry_id for link in links if link.to_entry_id == entry_id]
    flags = call.entries.select(Filter(ids=linking_ids, is_open=True, is_archived=False))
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
        thread=_replies_page(visit, entry_id),
        successors=call.entries.select(Filter(ids=view.get("superseded_by", []))),
        objections=call.entries.select(Filter(ids=view.get("contradicted_by", []))),
        linked=linked,
        history=_revisions_page(visit, entry_id),
        describe_edit=describe_edit,
    )


def restore(visit: Visit) -> Response:
    """Bring back an archived or expired entry."""
    entry = visit.requested_entry()
    say, title = visit.language.say, short_title(entry)
    check_revision(visit, entry)
    visit.run(archive_entries, entry_ids=[str(entry.id)], restore=True)
    if entry.record.is_expired:
        return redirect_with_notice(visit, say("Brought “{title}” back, with no last day.", title=title))
    return redirect_with_notice(visit, say("Brought “{title}” back.", title=title))


def rate(visit: Visit) -> Response:
    entry, rating = visit.requested_entry(), visit.form.get("rating")
    say, title = visit.language.say, short_title(entry)
    note = None
    if rating != WITHDRAWN:
        # A rating is of the version that the user read.
        check_revision(visit, entry)
        note = visit.form.get("text", "").strip() or None
    answer = visit.run(rate_entry, entry_id=entry.id, rating=rating, note=note)
    if not answer["changed"]:
        return redirect_with_notice(visit, say("Nothing was changed."), tone="info")
    sentences = {
        HELPED: say("You rated “{title}” helpful.", title=title),
        WRONG: say("You rated “{title}” wrong.", title=title),
        WITHDRAWN: say("You withdrew your rating of “{title}”.", title=title),
    }
    return redirect_with_notice(visit, sentences[answer["rating"]])


def _replies_page(visit: Visit, entry_id: int) -> ListPage[EntryView]:
    replies = list(replies_to(visit.call, visit.call.live_entry(entry_id)))
    first = visit.growing_list("replies", _REPLIES_PER_PAGE, first_of(replies), lambda pair: pair[0].id)
    shown: list[EntryView] = [
        {**entry_view(visit.call, reply), "reply_to": parent} for reply, parent in first
    ]
    return ListPage(shown, len(replies))


def _revisions_page(visit: Visit, entry_id: int) -> ListPage[Revision]:
    entries = visit.call.entries
    commits = [commit for _, commit in entries.touches(entry_id)]
    count = len(visit.growing_list("history", _REVISIONS_PER_PAGE, first_of(commits), str))
    return ListPage(revisions(visit.call.clone.repository, entries, entry_id, count, 0), len(commits))
