"""Who edited an entry, and whether it is still current: superseded, contradicted, archived, expired or unmerged."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypedDict

from gitjournal.calls.call import Call
from gitjournal.calls.declaration import only_set
from gitjournal.catalog.entries import Entry
from gitjournal.catalog.filters import Filter
from gitjournal.records import times
from gitjournal.records.rating import HELPED, WRONG
from gitjournal.records.text import excerpt

_MAX_EDITORS = 3


class ObjectionView(TypedDict):
    author: str
    timestamp: str
    note: str


class StatusKeys(TypedDict, total=False):
    """What a reader must know before relying on an entry."""

    edited_by: str
    edited_at: str
    also_edited_by: list[str]
    """Earlier editors, other than its author."""
    committed_by: str
    via: str
    label: str
    """`Record.label`. An answer in JSON has it only if it says more than the type."""
    superseded_by: list[int]
    contradicted_by: list[int]
    archived: bool
    expires: str | None
    expired: bool
    branch: str | None
    merged: bool
    """Whether the reader's checkout has the work on that branch. Absent where that cannot be told."""
    merge_unknown: bool
    """It was written on another branch, and nothing proves whether that work is here."""
    has_conflicts: bool
    verified: bool
    ratings: dict[str, int]
    """How many people it helped, and how many say that its present version is wrong."""
    objections: list[ObjectionView]
    """The latest `wrong` ratings, newest first."""


def attribution_keys(call: Call, entry: Entry) -> StatusKeys:
    """Who edited or committed an entry, besides its author, and through which client."""
    keys = StatusKeys()
    if entry.edits:
        *earlier, last = (name or call.clone.author_name() for name, _ in entry.edits)
        keys["edited_by"], keys["edited_at"] = excerpt(last), entry.edits[-1][1]
        if other_editors := [excerpt(name) for name in earlier if name not in (last, entry.author)]:
            keys["also_edited_by"] = other_editors[-_MAX_EDITORS:]
    if entry.committer and not call.view.is_own_account(entry.author, entry.committer):
        keys["committed_by"] = excerpt(entry.committer)
    if entry.record.via:
        keys["via"] = excerpt(entry.record.via, 40)
    return keys


def format_attribution(keys: StatusKeys, quote: Callable[[str], str]) -> list[str]:
    """Formats the attribution as phrases. `quote` makes a name safe where the line is shown."""
    phrases = []
    if "edited_by" in keys:
        phrases.append(f"edited by {quote(keys['edited_by'])} on {times.local_day(keys['edited_at'])}")
    if "also_edited_by" in keys:
        phrases.append(f"earlier by {', '.join(map(quote, keys['also_edited_by']))}")
    if "committed_by" in keys:
        phrases.append(f"committed by {quote(keys['committed_by'])}")
    if "via" in keys:
        phrases.append(f"via {quote(keys['via'])}")
    return phrases


def rating_keys(entry: Entry, max_objections: int = 3, max_characters: int = 200) -> StatusKeys:
    if not entry.ratings:
        return {}
    counts = {
        name: count for name, count in ((HELPED, entry.helped), (WRONG, len(entry.objections))) if count
    }
    # Newest first, and those with a reason before those without.
    objections = sorted(entry.objections, key=lambda rating: bool(rating.note))[::-1][:max_objections]
    views: list[ObjectionView] = [
        {
            "author": excerpt(rating.author),
            "timestamp": rating.timestamp,
            "note": excerpt(rating.note, max_characters),
        }
        for rating in objections
    ]
    return only_set(StatusKeys(ratings=counts, objections=views))


def format_objections(keys: StatusKeys, quote: Callable[[str], str]) -> list[str]:
    """Formats each objection as a phrase. `quote` makes a text safe where the line is shown."""
    return [
        f"rated wrong by {quote(view['author'])}" + (f": {quote(view['note'])}" if view["note"] else "")
        for view in keys.get("objections", ())
    ]


def status_keys(call: Call, entry: Entry) -> StatusKeys:
    record = entry.record
    keys = StatusKeys(
        superseded_by=list(entry.successors),
        archived=record.archived,
        expires=record.expires,
        expired=record.is_expired,
        has_conflicts=bool(record.conflicts),
    )
    if entry.contradictors:
        # A contradicting entry that has itself been replaced or archived no longer counts.
        others = call.entries.select(Filter(ids=entry.contradictors, is_archived=False))
        keys["contradicted_by"] = sorted(other.id for other in others if not other.successors)
    keys = only_set(keys)
    if (label := record.label) and (call.for_display or label != record.kind):
        keys["label"] = excerpt(label)
    if call.branches.is_elsewhere(record):
        keys["branch"] = excerpt(record.branch or "", 100)
        if (merged := call.branches.is_merged(record)) is None:
            keys["merge_unknown"] = True
        else:
            keys["merged"] = merged
    if call.view.trusted_policy:
        keys["verified"] = entry.is_verified
    return {**attribution_keys(call, entry), **keys, **rating_keys(entry)}


def format_status(keys: StatusKeys, quote: Callable[[str], str]) -> list[str]:
    """Formats an entry's expiry and branch as phrases. `quote` makes a name safe where the line is shown."""
    phrases = ["archived"] if keys.get("archived") else []
    if day := keys.get("expires"):
        phrases.append(f"{'expired' if keys.get('expired') else 'holds until'} {day}")
    if keys.get("merged") is False:
        phrases.append(f"from branch {quote(keys['branch'] or '')}, not merged here")
    elif keys.get("merge_unknown"):
        phrases.append(f"from branch {quote(keys['branch'] or '')}")
    return phrases


def current_versions(call: Call, entry: Entry, chosen: Filter) -> list[Entry]:
    """The entries at the end of this entry's chains of successors.

    Returns the entry itself if no successor passes the filter, or if the successors form a cycle.
    Archiving a successor does not bring back what it replaced, so a chain that ends in the archive gives nothing.
    """
    chain_ends, seen, pending = [], {entry.id}, [entry]
    while pending:
        version = pending.pop()
        ids = version.successors
        successors = call.entries.select(replace(chosen, ids=ids, is_archived=None)) if ids else []
        if not successors:
            chain_ends.append(version)
        pending += [later for later in successors if later.id not in seen]
        seen |= {later.id for later in successors}
    versions = chain_ends or [entry]
    return [end for end in versions if not (chosen.is_archived is False and end.record.is_archived)]
