"""The cleanup pages, with their forms: tidy findings and merge conflicts."""

from collections import Counter
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from starlette.responses import Response

from gitjournal.calls.declaration import Operation
from gitjournal.errors import Conflict
from gitjournal.messages import Message
from gitjournal.operations.archive import archive_entries
from gitjournal.operations.conflicts import list_conflicts, resolve_conflict
from gitjournal.operations.entries import update_entry
from gitjournal.operations.findings import (
    CONTRADICTION,
    OVERRIDDEN,
    SIMILAR_TAGS,
    Finding,
    Remedy,
    open_findings,
)
from gitjournal.operations.flags import resolve_flag
from gitjournal.operations.statistics import merge_tags
from gitjournal.operations.tidy import dismiss_findings
from gitjournal.web.language import Language
from gitjournal.web.markup import short_title
from gitjournal.web.rendering import render
from gitjournal.web.visit import Visit, digest

_FINDINGS_LIMIT = 10
_CONFLICTS_LIMIT = 5
_REMEDIES: list[Operation[Any]] = [archive_entries, update_entry, resolve_flag, merge_tags]
_OPERATIONS = {operation.name: operation for operation in _REMEDIES}


class _Button(NamedTuple):
    label: str
    outcome: str
    kept_id: int | None
    """The entry that the button keeps, where the choice is between several."""


def tidy_page(visit: Visit) -> Response:
    findings = open_findings(visit.call)
    chosen = [finding for finding in findings if visit.query.get("kind", finding.kind) == finding.kind]
    return render(
        visit,
        "tidy",
        findings=visit.rows.first("findings", _FINDINGS_LIMIT, chosen, attrgetter("key")),
        totals=Counter(finding.kind for finding in findings),
        button_for=_button,
        remedy_digest=_remedy_digest,
    )


def submit_finding(visit: Visit) -> Response:
    key = visit.form.get("key", "")
    for finding in open_findings(visit.call, [key.partition("-")[0]]):
        if finding.key != key:
            continue
        if "dismiss" in visit.form:
            visit.run(dismiss_findings, keys=[key])
            is_about_tags = finding.kind == SIMILAR_TAGS
            subject = (
                visit.language.text(finding.reason) if is_about_tags else short_title(finding.entries[0])
            )
            return visit.redirect(visit.say("Dismissed for the whole team: {subject}", subject=subject))
        for remedy in finding.remedies:
            if _remedy_digest(finding, remedy) == visit.form.get("remedy"):
                visit.run(_OPERATIONS[remedy.tool], **remedy.arguments)
                return visit.redirect(_button(visit.language, finding, remedy).outcome)
    raise Conflict(
        Message("This was settled or changed after the page showed it."),
        Message("Nothing was changed. Look at it again first."),
    )


def _button(language: Language, finding: Finding, remedy: Remedy) -> _Button:
    """The button for a remedy. Tools describe the same remedy by ids, and the page by titles."""
    say, title = language.say, short_title(finding.entries[0])
    titles = {entry.id: short_title(entry) for entry in finding.entries[:2]}
    kept, label = None, say("It still holds")
    match remedy.arguments:
        case {"replaced_by": kept}:
            label = say("Keep this one")
            outcome = say("Folded the copies into “{title}”.", title=titles[kept])
        case {"entry_id": kept, "supersedes": _}:
            label = say("This one holds")
            outcome = say("“{title}” now supersedes the other.", title=titles[kept])
        case {"cites": cites} if len(cites) < len(finding.entries[0].record.citations):
            label = say("It still holds: remove citations of code that is gone")
            outcome = say(
                "“{title}” now cites the code as it is, and no longer cites what is gone.", title=title
            )
        case {"cites": _}:
            outcome = say("“{title}” now cites the code as it is.", title=title)
        case {"restore": True} if finding.kind == CONTRADICTION:
            outcome = say("Brought “{title}” back.", title=title)
        case {"restore": True}:
            outcome = say("Brought “{title}” back, with no last day.", title=title)
        case {"status": status}:
            label = say("Move to {state}", state=language.word(status))
            outcome = say("Moved “{title}” to {state}.", title=title, state=language.word(status))
        case {"due": due}:
            label = say("Put off until {date}", date=language.day(due))
            outcome = say("“{title}” is now due on {date}.", title=title, date=language.day(due))
        case {"entry_id": _} if finding.kind == OVERRIDDEN:
            label = say("Stop holding actions")
            outcome = say("“{title}” no longer holds actions.", title=title)
        case {"flag_id": _}:
            label, outcome = say("Resolve"), say("Resolved “{title}”.", title=title)
        case {"source_tag": source, "target_tag": target}:
            label = say("Keep “{tag}”", tag=target)
            outcome = say("Replaced the tag “{source}” with “{target}”.", source=source, target=target)
        case _:
            label, outcome = say("Archive it"), say("Archived “{title}”.", title=title)
    return _Button(label, outcome, kept)


def _remedy_digest(finding: Finding, remedy: Remedy) -> str:
    """Identify a remedy and the entries' revisions, so that a button on an outdated page matches nothing."""
    return digest((remedy.tool, remedy.arguments, [entry.revision for entry in finding.entries]))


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
    return visit.redirect(visit.say("Settled the conflict in “{title}”.", title=short_title(entry)))


def conflicts_page(visit: Visit) -> Response:
    conflicts = visit.rows.first(
        "conflicts",
        _CONFLICTS_LIMIT,
        lambda limit: list_conflicts.run(visit.call, limit=limit)["conflicts"],
        itemgetter("entry_id", "field"),
        total=list_conflicts.run(visit.call, limit=0)["total"],
    )
    return render(visit, "conflicts", conflicts=conflicts)
