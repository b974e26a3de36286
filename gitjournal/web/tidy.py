"""The cleanup pages, with their forms: tidy findings and merge conflicts."""

from collections import Counter
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from starlette.responses import Response

from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Operation
from gitjournal.calls.entry_view import entry_view
from gitjournal.errors import Conflict
from gitjournal.journal.clone import Clone
from gitjournal.messages import Message
from gitjournal.operations.archive import archive_entries
from gitjournal.operations.conflicts import list_conflicts, resolve_conflict
from gitjournal.operations.entries import update_entry
from gitjournal.operations.findings import (
    CONTRADICTION,
    KINDS,
    OVERRIDDEN,
    SIMILAR_TAGS,
    STALE,
    UNUSED,
    Finding,
    Remedy,
    open_findings,
)
from gitjournal.operations.flags import resolve_flag
from gitjournal.operations.statistics import merge_tags
from gitjournal.operations.tidy import dismiss_findings
from gitjournal.records import times
from gitjournal.web.actions import redirect_with_notice, short_title
from gitjournal.web.language import Language
from gitjournal.web.rendering import render
from gitjournal.web.rows import first_of
from gitjournal.web.visit import Visit, digest

_FINDINGS_LIMIT = 10
_MAX_COMPARED = 3
_REMEDIES: list[Operation[Any]] = [archive_entries, update_entry, resolve_flag, merge_tags]
_OPERATIONS = {operation.name: operation for operation in _REMEDIES}

# These change with the checkout or the counts, while the journal stays the same.
_UNCACHED_KINDS = {STALE, OVERRIDDEN, UNUSED}
_findings_cache: WeakKeyDictionary[Clone, tuple[object, list[Finding]]] = WeakKeyDictionary()

_CONFLICTS_LIMIT = 5


class _Button(NamedTuple):
    label: str
    outcome: str
    kept_id: int | None = None
    """The entry that the button keeps, where the choice is between several."""


def tidy_page(visit: Visit) -> Response:
    all_findings = _list_findings(visit.call)
    filtered_findings = [
        finding for finding in all_findings if visit.query.get("kind", finding.kind) == finding.kind
    ]
    shown = visit.growing_list("findings", _FINDINGS_LIMIT, first_of(filtered_findings), attrgetter("key"))
    return render(
        visit,
        "tidy",
        findings=shown,
        total=len(filtered_findings),
        totals=Counter(finding.kind for finding in all_findings),
        views={
            entry.id: entry_view(visit.call, entry)
            for finding in shown
            for entry in finding.entries[:_MAX_COMPARED]
        },
        max_compared=_MAX_COMPARED,
        button_for=_button,
        remedy_digest=_remedy_digest,
    )


def submit_finding(visit: Visit) -> Response:
    say, key = visit.language.say, visit.form.get("key")
    for finding in _list_findings(visit.call):
        if finding.key != key:
            continue
        subject = (
            visit.wording.text(finding.reason)
            if finding.kind == SIMILAR_TAGS
            else short_title(finding.entries[0])
        )
        if "dismiss" in visit.form:
            visit.run(dismiss_findings, keys=[key])
            return redirect_with_notice(
                visit, say("Dismissed for the whole team: {subject}", subject=subject)
            )
        for remedy in finding.remedies:
            if _remedy_digest(finding, remedy) == visit.form.get("remedy"):
                visit.run(_OPERATIONS[remedy.tool], **remedy.arguments)
                return redirect_with_notice(visit, _button(visit.language, finding, remedy).outcome)
    raise Conflict(
        Message("This was settled or changed after the page showed it."),
        Message("Nothing was changed. Look at it again first."),
    )


def _button(language: Language, finding: Finding, remedy: Remedy) -> _Button:
    """The button for a remedy. Tools describe the same remedy by ids, and the page by titles."""
    say, title = language.say, short_title(finding.entries[0])
    titles = {entry.id: short_title(entry) for entry in finding.entries[:2]}
    match remedy.arguments:
        case {"replaced_by": kept}:
            return _Button(
                say("Keep this one"), say("Folded the copies into “{title}”.", title=titles[kept]), kept
            )
        case {"entry_id": kept, "supersedes": _}:
            return _Button(
                say("This one holds"), say("“{title}” now supersedes the other.", title=titles[kept]), kept
            )
        case {"cites": cites} if len(cites) < len(finding.entries[0].record.citations):
            return _Button(
                say("It still holds: remove citations of code that is gone"),
                say("“{title}” now cites the code as it is, and no longer cites what is gone.", title=title),
            )
        case {"cites": _}:
            return _Button(say("It still holds"), say("“{title}” now cites the code as it is.", title=title))
        case {"restore": True} if finding.kind == CONTRADICTION:
            return _Button(say("It still holds"), say("Brought “{title}” back.", title=title))
        case {"restore": True}:
            return _Button(
                say("It still holds"), say("Brought “{title}” back, with no last day.", title=title)
            )
        case {"status": status}:
            state = language.word(status)
            return _Button(
                say("Move to {state}", state=state),
                say("Moved “{title}” to {state}.", title=title, state=state),
            )
        case {"due": due}:
            day = language.day(due)
            return _Button(
                say("Put off until {date}", date=day),
                say("“{title}” is now due on {date}.", title=title, date=day),
            )
        case {"entry_id": _} if finding.kind == OVERRIDDEN:
            return _Button(
                say("Stop holding actions"), say("“{title}” no longer holds actions.", title=title)
            )
        case {"flag_id": _}:
            return _Button(say("Resolve"), say("Resolved “{title}”.", title=title))
        case {"source_tag": source, "target_tag": target}:
            return _Button(
                say("Keep “{tag}”", tag=target),
                say("Replaced the tag “{source}” with “{target}”.", source=source, target=target),
            )
    return _Button(say("Archive it"), say("Archived “{title}”.", title=title))


def _remedy_digest(finding: Finding, remedy: Remedy) -> str:
    """Identify a remedy and the entries' revisions, so that a button on an outdated page matches nothing."""
    return digest((remedy.tool, remedy.arguments, [entry.revision for entry in finding.entries]))


def _list_findings(call: Call) -> list[Finding]:
    """List the findings. Those that depend only on the journal are cached until it changes."""
    clone = call.clone
    state = (clone.catalog.state(), times.today(), call.entries.hides_unverified)
    cached = _findings_cache.get(clone)
    if cached is None or cached[0] != state:
        cached = _findings_cache[clone] = (state, open_findings(call, set(KINDS) - _UNCACHED_KINDS))
    return sorted(
        [*cached[1], *open_findings(call, _UNCACHED_KINDS)], key=lambda finding: KINDS.index(finding.kind)
    )


def submit_conflict(visit: Visit) -> Response:
    form = visit.form
    answer = visit.run(
        resolve_conflict,
        entry_id=form.get("entry"),
        digest=form.get("digest"),
        choice=form.get("choice"),
        content=form.get("text"),
    )
    entry = visit.call.entries.get(answer["entry_id"])
    assert entry is not None
    return redirect_with_notice(
        visit, visit.language.say("Settled the conflict in “{title}”.", title=short_title(entry))
    )


def conflicts_page(visit: Visit) -> Response:
    shown = visit.growing_list(
        "conflicts",
        _CONFLICTS_LIMIT,
        lambda limit: list_conflicts.run(visit.call, limit=limit)["conflicts"],
        itemgetter("entry_id", "field"),
    )
    page = {"conflicts": shown, "total": list_conflicts.run(visit.call, limit=0)["total"]}
    entries = {conflict["entry_id"]: visit.call.entries.get(conflict["entry_id"]) for conflict in shown}
    return render(visit, "conflicts", found=page, entries=entries)
