"""Renders pages: the Jinja templates, the frame around every page, and the pulse that open pages poll."""

import json
import math
import os
import secrets
import shlex
import subprocess
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import jinja2
from starlette.responses import HTMLResponse, PlainTextResponse, Response

from gitjournal.calls.entry_status import attribution_keys
from gitjournal.calls.entry_view import is_stale
from gitjournal.calls.inbox import inbox_items, unread
from gitjournal.catalog.filters import Filter
from gitjournal.errors import JournalError, disk_errors
from gitjournal.journal.clone import Clone
from gitjournal.journal.spaces import Spaces
from gitjournal.journal.usage import todays_log_stamps
from gitjournal.records import vocabulary
from gitjournal.records.times import DAY_ONLY, local_text, local_time
from gitjournal.records.trailers import replay_hash
from gitjournal.sync import pacing, sync_state
from gitjournal.sync.background import is_automatic
from gitjournal.web import markup
from gitjournal.web.language import Language
from gitjournal.web.refusals import Refusal, refusals
from gitjournal.web.visit import Visit, digest

_RETRY_ROUNDING_SECONDS = 5

_TERM_FIELDS = ("entry_type", "status", "flag_type", "significance_type", "enforce")

_HUES = 8
# Each family has a colour and an icon. Entry types that are not listed belong to the family "note".
_FAMILIES = {
    "flag": ("flag",),
    "decision": ("project_decision", "milestone", "technical_achievement"),
    "fix": ("bug_fix", "feature_implementation", "enhancement", "development_note"),
    "lesson": ("learning", "research", "retrospective", "technical_note"),
    "task": ("todo", "plan", "planning", "plan_draft", "plan_refinement", vocabulary.HANDOFF_LABEL),
    "talk": (
        "discussion",
        "meeting_notes",
        "standup",
        "code_review",
        "adversarial_review",
        vocabulary.REPLY_LABEL,
    ),
}

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("gitjournal.web"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.tests["day_only"] = lambda stamp: stamp.endswith(DAY_ONLY)
TEMPLATES.tests["linkable"] = markup.is_linkable
TEMPLATES.tests["stale"] = is_stale


@dataclass
class Frame:
    """What every page shows around its content: the spaces, the counts in the menu and the sync status."""

    spaces: list[str] = field(default_factory=list)
    has_unlisted_start: bool = False
    """Whether the console was started on a journal that is not among the spaces."""
    space: str | None = None
    name: str = ""
    folder: str = ""
    """Identifies the clone's folder. The browser files drafts under it, so that they outlast a change of remote."""
    option: str = ""
    """The command-line option that selects this journal from any folder."""
    sync: sync_state.SyncState | None = None
    next_try: int | None = None
    """The seconds until a failing sync is tried again."""
    refusals: list[Refusal] = field(default_factory=list)
    open_flags: int = 0
    unread: int = 0
    conflicts: int = 0
    skipped_files: int = 0
    has_review: bool = False


def _build_frame(visit: Visit) -> Frame:
    """Fill in as much of the frame as possible. The error page of a journal that cannot be opened needs it too."""
    frame, context = Frame(), visit.call.context
    names_by_path = {}
    with suppress(JournalError), disk_errors():
        names_by_path = {space.path: space.name for space in Spaces(context.settings.home).all()}
        frame.spaces = list(names_by_path.values())
        call, clone = visit.call, visit.call.clone
        frame.space = names_by_path.get(clone.repository.root)
        frame.name = frame.space or call.manifest.name or clone.repository.root.name
        frame.folder = digest(clone.repository.root)
        option, value = ("--space", frame.space) if frame.space else ("--team", clone.repository.root)
        frame.option = "--personal" if call.personal else f"{option} {shell_word(value)}"
        frame.sync = sync_state.describe(clone)
        frame.next_try = _seconds_to_retry(clone)
        frame.refusals = refusals(clone)
        frame.open_flags = call.entries.count(Filter(is_open=True))
        frame.unread = len(unread(call, inbox_items(call)))
        frame.conflicts = len(call.entries.conflicted_ids())
        frame.skipped_files = len(call.entries.unreadable())
        frame.has_review = call.manifest.review is not None
    with suppress(JournalError), disk_errors():
        frame.has_unlisted_start = (
            visit.console.personal or context.open_team().repository.root not in names_by_path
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


def _family(entry_type: str) -> str:
    return next((family for family, types in _FAMILIES.items() if entry_type in types), "note")


def as_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(as_text, value))
    if isinstance(value, dict) and "path" in value:
        # A citation, whose hashes mean nothing to a reader.
        signs = {"path": "", "symbol": "#", "lines": ":"}
        return "".join(f"{sign}{value[key]}" for key, sign in signs.items() if key in value)
    if isinstance(value, dict):
        return " ".join(map(as_text, value.values()))
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value)


def value_text(language: Language, name: str, value: Any) -> str:
    """Format a stored value of the field `name`, with a term of the vocabulary in the page's language."""
    return language.word(as_text(value)) if name in _TERM_FIELDS else as_text(value)


TEMPLATES.globals.update(attribution_keys=attribution_keys, statuses=vocabulary.STATUSES)
TEMPLATES.filters.update(
    article=jinja2.pass_context(lambda context, text: markup.article(text, context["visit"].space)),
    markdown=jinja2.pass_context(lambda context, text: markup.markdown(text, context["visit"].space)),
    plain=markup.plain,
    worded=jinja2.pass_context(lambda context, text: context["visit"].wording.text(text)),
    field_name=jinja2.pass_context(lambda context, name: context["visit"].wording.field_name(name)),
    summary=markup.summary,
    highlighted=markup.highlighted,
    mark_differences=markup.mark_differences,
    diff_sections=markup.diff_sections,
    backticked=markup.backticked,
    shell_word=shell_word,
    replay_hash=replay_hash,
    value_text=jinja2.pass_context(
        lambda context, value, name: value_text(context["visit"].language, name, value)
    ),
    family=_family,
    local_time=local_time,
    local_text=local_text,
    hue=lambda name: zlib.crc32(name.casefold().encode()) % _HUES,
    grouped="{:,}".format,
)


def render(visit: Visit, page: str, /, status: int = 200, **context: Any) -> Response:
    language = visit.language
    html = TEMPLATES.get_template(f"{page}.html").render(
        visit=visit,
        url=visit.url,
        frame=_build_frame(visit),
        page=page,
        once=secrets.token_urlsafe(9),
        language=language,
        _=language.say,
        word=language.word,
        **context,
    )
    return HTMLResponse(html, status, visit.headers)
