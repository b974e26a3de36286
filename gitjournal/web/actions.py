"""The controls that every page has (undo, sync and preferences), and the sync page."""

import re
from functools import partial
from itertools import islice
from operator import attrgetter

from starlette.responses import RedirectResponse, Response

from gitjournal.errors import InvalidInput, NotFound, SyncFailed
from gitjournal.journal.clone import Clone
from gitjournal.journal.merging import SetAside, all_set_aside
from gitjournal.journal.revisions import Edit, edit_of
from gitjournal.messages import Message
from gitjournal.operations.history import undo as undo_commit
from gitjournal.operations.sync import sync as team_sync
from gitjournal.records.paths import is_record_path
from gitjournal.sync import sync_state
from gitjournal.web.rendering import render
from gitjournal.web.visit import PREFERENCES, Visit, cookie_name

_SET_ASIDE_LIMIT = 10
_MAX_FILES_OF_A_CHANGE = 20
_YEAR_SECONDS = 365 * 86_400


def undo(visit: Visit) -> Response:
    commits = visit.form.get("commits", "").split()
    if not commits:
        raise InvalidInput(
            Message("The form names nothing to undo."), Message("Use the button beside a notice.")
        )
    for commit in reversed(commits):
        visit.run(undo_commit, commit=commit)
    sentence, page = visit.say("Taken back: {what}", what=visit.form.get("what", "")), visit.back
    if entry_match := re.match(r"/entries/(\d+)", page):
        try:
            visit.find_entry(entry_match[1])
        except NotFound:
            page = visit.url("/")
    return visit.redirect(sentence, to=page, tone="info", offers_undo=False)


def sync_now(visit: Visit) -> Response:
    clone = visit.call.clone
    was_failing, set_aside = sync_state.last_failure(clone), sync_state.describe(clone).get("setAside", 0)
    try:
        visit.run(team_sync)
    except SyncFailed:
        if not sync_state.last_failure(clone):
            raise
        # The sync page shows the failure until it is over.
        return RedirectResponse(visit.url("/sync"), 303)
    if was_failing and clone.background_sync:
        # The remote is reachable again, so skip the rest of the retry delay.
        clone.background_sync.push_soon()
    if sync_state.describe(clone).get("setAside", 0) > set_aside:
        # The sync page shows what the remote refused.
        return RedirectResponse(visit.url("/sync"), 303)
    return visit.redirect(visit.say("Sync is complete."), tone="good synced", offers_undo=False)


def save_preferences(visit: Visit) -> Response:
    response = RedirectResponse(visit.back, 303)
    for name, allowed in PREFERENCES.items():
        if visit.form.get(name) in allowed:
            response.set_cookie(cookie_name(name), visit.form[name], _YEAR_SECONDS, httponly=True)
    return response


def sync_page(visit: Visit) -> Response:
    clone = visit.call.clone
    changes = visit.rows.first(
        "set_aside", _SET_ASIDE_LIMIT, all_set_aside(clone.repository), attrgetter("name")
    )
    return render(
        visit,
        "sync",
        failure=sync_state.failure_messages(clone),
        folder=clone.repository.root,
        set_aside=changes,
        edits_of=partial(_edits, clone),
        unreadable=visit.call.entries.unreadable(),
    )


def _edits(clone: Clone, change: SetAside) -> dict[str, Edit | str]:
    """Return the edit of each record, and the text of any other file, such as a rating."""
    objects = clone.repository.objects
    edits: dict[str, Edit | str] = {}
    for path, (old, new) in islice(change.changes.items(), _MAX_FILES_OF_A_CHANGE):
        edit = edit_of(objects, path, old, new)
        is_record = is_record_path(path) and (edit.before or edit.after)
        edits[path] = edit if is_record else (objects.content(new) or b"").decode(errors="replace")
    return edits
