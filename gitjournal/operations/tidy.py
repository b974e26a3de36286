"""The tools that list and dismiss a journal's findings. The checks are in findings.py."""

import shlex
from collections import Counter
from typing import Annotated, Any, TypedDict

from gitjournal.calls.arguments import Arg, Limit, Offset
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Answer, Effect, Page, operation, paging
from gitjournal.calls.entry_view import EntryView, listed_view
from gitjournal.errors import InvalidInput, NotFound
from gitjournal.messages import Message
from gitjournal.operations.findings import KINDS, SIMILAR_TAGS, Finding, Remedy, open_findings, with_mark
from gitjournal.records.record import Record
from gitjournal.records.text import excerpt

_MAX_SHOWN = 3
_ENTRY_BYTES = 800


class CallView(TypedDict):
    does: str
    tool: str
    arguments: dict[str, Any]
    command: str
    """The same for a POSIX shell."""


class FindingView(TypedDict):
    key: str
    kind: str
    ids: list[int]
    reason: str
    entries: list[EntryView]
    """The first few of `ids`. A stale one has its diff among its citations."""
    call: CallView
    other_calls: list[CallView]


class Findings(Page):
    findings: list[FindingView]
    totals: dict[str, int]


class Dismissed(Answer):
    dismissed: list[str]


@operation("team_tidy", "team")
def tidy(
    call: Call,
    limit: Limit = 10,
    offset: Offset = 0,
    kind: Annotated[str | None, Arg("Only findings of this kind.", choices=KINDS)] = None,
) -> Findings:
    """List what needs a look in the journal, most harmful first: wrong notes, stale citations, duplicates
    and more. It changes nothing. Each finding has the `call` that would settle it: judge before you make it."""
    findings = open_findings(call, [kind] if kind else KINDS)
    rest = findings[offset:]
    return {
        "findings": [_finding_view(call, finding) for finding in rest[:limit]],
        "totals": dict(Counter(finding.kind for finding in findings)),
        **paging(rest, limit, offset),
    }


@operation("team_dismiss_findings", "team", Effect.CHANGES)
def dismiss_findings(
    call: Call, keys: Annotated[list[str], Arg("The findings' keys, from team_tidy.")]
) -> Dismissed:
    """Mark findings as needing no action, for the whole team, until their entries change."""
    wanted = list(dict.fromkeys(key.strip() for key in keys if key.strip()))
    if not wanted:
        raise InvalidInput("No finding was named.", "Give the key of a finding that tidy lists.")
    kinds = {key.partition("-")[0] for key in wanted}
    by_key = {finding.key: finding for finding in open_findings(call, kinds)}
    if missing := [key for key in wanted if key not in by_key]:
        key = excerpt(missing[0])
        raise NotFound(
            Message("No open finding has the key {key!r}, so nothing was dismissed.", key=key),
            Message(
                "It may be settled or dismissed already, or its entries have changed. List the findings again."
            ),
        )
    with call.writing() as writer:
        records: dict[str, Record] = {}
        for key in wanted:
            for entry_id, mark in by_key[key].marks.items():
                entry = call.live_entry(entry_id)
                records[entry.path] = with_mark(records.get(entry.path) or writer.committed(entry), mark)
        what = f"{len(wanted):,} findings" if len(wanted) > 1 else f"the finding {wanted[0]}"
        writer.commit({path: record.to_yaml() for path, record in records.items()}, f"Dismiss {what}")
    return {"dismissed": wanted}


def _finding_view(call: Call, finding: Finding) -> FindingView:
    first, *other_calls = (_call_view(call, remedy) for remedy in finding.remedies)
    shown = () if finding.kind == SIMILAR_TAGS else finding.entries[:_MAX_SHOWN]
    return {
        "key": finding.key,
        "kind": finding.kind,
        "ids": [entry.id for entry in finding.entries],
        "reason": finding.reason,
        "entries": [listed_view(call, entry, "", _ENTRY_BYTES) for entry in shown],
        "call": first,
        "other_calls": other_calls,
    }


def _call_view(call: Call, remedy: Remedy) -> CallView:
    space = ["--space", call.space] if call.space else []
    journal = ["--personal"] if call.personal else space
    return {
        "does": remedy.does,
        "tool": remedy.tool,
        "arguments": remedy.arguments | ({"space": call.space} if call.space else {}),
        "command": shlex.join(["gitjournal", *map(str, remedy.command), *journal]),
    }
