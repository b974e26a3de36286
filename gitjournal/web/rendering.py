"""Renders pages: the Jinja templates, the frame around every page, and the pulse that open pages poll."""

import math
import os
import secrets
import shlex
import subprocess
import time
import zlib
from contextlib import suppress
from typing import Any

import jinja2
from starlette.responses import HTMLResponse, PlainTextResponse, Response

from gitjournal.calls.entry_status import attribution_keys
from gitjournal.calls.entry_view import entry_view, is_stale
from gitjournal.calls.inbox import inbox_items, unread
from gitjournal.catalog.filters import Filter
from gitjournal.errors import JournalError, disk_errors
from gitjournal.journal.clone import Clone
from gitjournal.journal.spaces import Spaces
from gitjournal.journal.usage import todays_log_stamps
from gitjournal.records.times import DAY_ONLY, local_text, local_time
from gitjournal.records.trailers import replay_hash
from gitjournal.records.vocabulary import HANDOFF_LABEL, REPLY_LABEL, STATUSES
from gitjournal.sync import pacing, sync_state
from gitjournal.sync.background import is_automatic
from gitjournal.web import markup
from gitjournal.web.refusals import refusals
from gitjournal.web.visit import Visit, digest

_RETRY_ROUNDING_SECONDS = 5
_HUES = 8
# Each family has a colour and an icon. Entry types that are not listed belong to the family "note".
_FAMILIES = {
    "flag": ("flag",),
    "decision": ("project_decision", "milestone", "technical_achievement"),
    "fix": ("bug_fix", "feature_implementation", "enhancement", "development_note"),
    "lesson": ("learning", "research", "retrospective", "technical_note"),
    "task": ("todo", "plan", "planning", "plan_draft", "plan_refinement", HANDOFF_LABEL),
    "talk": ("discussion", "meeting_notes", "standup", "code_review", "adversarial_review", REPLY_LABEL),
}


def _build_frame(visit: Visit) -> dict[str, Any]:
    """Return what every page shows around its content: the spaces, the counts in the menu and the sync status.

    It has as much as could be read, because the error page of a journal that cannot be opened needs it too.
    """
    call, names_by_path = visit.call, {}
    frame: dict[str, Any] = {"spaces": [], "option": ""}
    with suppress(JournalError), disk_errors():
        names_by_path = {space.path: space.name for space in Spaces(call.context.settings.home).all()}
        frame["spaces"] = list(names_by_path.values())
        clone, root = call.clone, call.clone.repository.root
        space = names_by_path.get(root)
        option = f"--space {shell_word(space)}" if space else f"--team {shell_word(root)}"
        frame.update(
            space=space,
            name=space or call.manifest.name or root.name,
            # The browser files drafts under the folder, so that they outlast a change of remote.
            folder=digest(root),
            option="--personal" if call.personal else option,
            sync=sync_state.describe(clone),
            next_try=_seconds_to_retry(clone),
            refusals=refusals(clone),
            open_flags=call.entries.count(Filter(is_open=True)),
            unread=len(unread(call, inbox_items(call))),
            conflicts=len(call.entries.conflicted_ids()),
            skipped_files=len(call.entries.unreadable()),
            has_review=call.manifest.review is not None,
        )
    with suppress(JournalError), disk_errors():
        # The menu has its own item for the journal that the console was started on, unless that is a space.
        frame["has_unlisted_start"] = (
            visit.console.personal or call.context.open_team().repository.root not in names_by_path
        )
    return frame


def shell_word(value: object) -> str:
    """Quotes an argument of a command that the user will type."""
    return subprocess.list2cmdline([str(value)]) if os.name == "nt" else shlex.quote(str(value))


def pulse(visit: Visit) -> Response:
    """Answer the poll of an open page. If the page is in use, background sync polls the remote more often."""
    if visit.request.headers.get("x-console") == "attended":
        with suppress(JournalError):
            pacing.record_activity(visit.call.unrefreshed_clone)
    return PlainTextResponse(visit.pulse, headers=visit.headers)


def compute_pulse(visit: Visit) -> str:
    """Return a digest that changes with the journal, its use and its sync status, and each minute."""
    minute = int(time.time() // 60)
    try:
        with disk_errors():
            clone = visit.call.clone
            sync = sync_state.describe(clone)
            # Use the displayed age, because the timestamp changes with every poll.
            synced = sync["lastSuccess"] and visit.language.ago(sync["lastSuccess"])
            state: object = (
                clone.catalog.state(),
                todays_log_stamps(clone),
                {**sync, "lastSuccess": synced},
                _seconds_to_retry(clone),
            )
    except JournalError as error:
        state = error.message
    return digest((state, minute, visit.console.token, visit.journal))


def _seconds_to_retry(clone: Clone) -> int | None:
    if not (clone.background_sync and sync_state.last_failure(clone) and is_automatic(clone)):
        return None
    seconds = clone.background_sync.seconds_to_next_round
    # Rounded, because each new value makes open pages reload.
    return math.ceil(seconds / _RETRY_ROUNDING_SECONDS) * _RETRY_ROUNDING_SECONDS


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("gitjournal.web"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals.update(attribution_keys=attribution_keys, entry_view=entry_view, statuses=STATUSES)
TEMPLATES.tests["day_only"] = lambda stamp: stamp.endswith(DAY_ONLY)
TEMPLATES.tests["linkable"] = markup.is_linkable
TEMPLATES.tests["stale"] = is_stale
TEMPLATES.filters.update(
    article=markup.article,
    markdown=markup.markdown,
    plain=markup.plain,
    summary=markup.summary,
    highlighted=markup.highlighted,
    mark_differences=markup.mark_differences,
    backticked=markup.backticked,
    shell_word=shell_word,
    replay_hash=replay_hash,
    family=lambda label: next((family for family, labels in _FAMILIES.items() if label in labels), "note"),
    local_time=local_time,
    local_text=local_text,
    hue=lambda name: zlib.crc32(name.casefold().encode()) % _HUES,
    grouped="{:,}".format,
)


def render(visit: Visit, page: str, /, status: int = 200, **context: Any) -> Response:
    html = TEMPLATES.get_template(f"{page}.html").render(
        visit=visit,
        url=visit.url,
        frame=_build_frame(visit),
        page=page,
        once=secrets.token_urlsafe(9),
        language=visit.language,
        _=visit.say,
        word=visit.language.word,
        **context,
    )
    return HTMLResponse(html, status, visit.headers)
