"""Three-way merge of a journal's files: records and the manifest. Used by sync and by the git merge driver.

A record merges to the same result whichever side is ours. Where both sides changed:

- different fields: both changes are kept
- a set (tags, links, resolutions, citations, dismissals): the additions and removals of both are applied
- content, on separate lines: the text is merged
- the same lines, or one scalar: the value with the lowest hash wins, and both go under `conflicts`
- an edit against a deletion: it stays deleted, and the edited fields go under `conflicts`
- a deleted record that one side restored: it is restored
"""

import hashlib
import json
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from gitjournal.records import limits
from gitjournal.records.diff import differences
from gitjournal.records.fields import list_of, read_fields, whole_number, words
from gitjournal.records.manifest import Member, parse_manifest, try_parse_manifest
from gitjournal.records.paths import MANIFEST, is_record_path
from gitjournal.records.record import FIELDS, Record, content_words, parse_record, try_parse_record
from gitjournal.records.vocabulary import loose_term
from gitjournal.records.yaml_files import BadFile, read_yaml, write_yaml

Fields = dict[str, Any]

SET_FIELDS = tuple(name for name, row in FIELDS.items() if row.is_set)
# These identify the record. Git history is authoritative for them, so they never cause a conflict.
IDENTITY_FIELDS = ("id", "timestamp", "author")
ABSENT = ""
_as_json = json.JSONEncoder(sort_keys=True).encode
_CONFLICT = object()
_MIN_SHARED_WORDS = 0.6


class Unmergeable(Exception):
    """Both sides cannot be kept in one file. `fallback` keeps as much as possible, preferring theirs."""

    def __init__(self, reason: str, fallback: bytes | None) -> None:
        super().__init__(reason)
        self.fallback = fallback


def merge_file(path: str, base: bytes | None, ours: bytes | None, theirs: bytes | None) -> bytes | None:
    """Merges a record or the manifest. None means a missing file. Raises `Unmergeable`."""
    try:
        if path == MANIFEST and ours and theirs:
            return _merge_manifests(base, ours, theirs)
        if not is_record_path(path):
            raise Unmergeable("both sides changed it, and it is not a record", theirs)
        sides = [None if side is None else parse_record(side, path) for side in (ours, theirs)]
    except BadFile as error:
        raise Unmergeable(f"one side cannot be read ({error})", theirs) from None
    # The base may be invalid, if both sides repaired a broken file.
    merged = merge_records(try_parse_record(base, path), *sides)
    data = merged.to_yaml() if merged else None
    if data and len(data) > limits.MAX_FILE_BYTES:
        raise Unmergeable("the two sides together pass the limit of 1 MiB", theirs)
    return data


def _merge_manifests(base: bytes | None, ours: bytes, theirs: bytes) -> bytes:
    _, our_fields, their_fields = sides = [_manifest_fields(side) for side in (base, ours, theirs)]
    values = {
        key: _merge_setting(key, *(side.get(key) for side in sides)) for key in their_fields | our_fields
    }
    conflicting = [key for key, value in values.items() if value is _CONFLICT]
    values |= {key: their_fields.get(key) for key in conflicting}
    merged = {key: value for key, value in values.items() if value is not None}
    # An unchanged side keeps its comments and layout.
    if merged == their_fields:
        data = theirs
    elif merged == our_fields:
        data = ours
    else:
        data = write_yaml(merged)
    if try_parse_manifest(data) is None:
        raise Unmergeable("the two changes together are no valid policy", theirs)
    if conflicting:
        raise Unmergeable(f"both sides changed {', '.join(conflicting)}", data)
    return data


def _manifest_fields(data: bytes | None) -> Fields:
    if data:
        parse_manifest(data)
    return {loose_term(key): value for key, value in read_yaml(data or b"").fields.items()}


def _merge_setting(key: str, base: Any, ours: Any, theirs: Any) -> Any:
    """One key's merged value. None stands for a key that is absent."""
    if key == "epoch" and (epochs := [side for side in (ours, theirs, base) if side]):
        return max(epochs, key=lambda stated: read_fields({key: stated}, {key: whole_number})[0].get(key, 0))
    if theirs == base:
        return ours
    if ours in (base, theirs):
        return theirs
    if key == "flag_vocabulary":
        return merge_sets(*(words(side or "") for side in (base, ours, theirs)))
    lists = [list_of(lambda item: item)(side or []) for side in (base, ours, theirs)]
    if key == "rules" or (key == "members" and not _both_changed_a_member(*lists)):
        return merge_sets(*lists) or None
    return _CONFLICT


def _both_changed_a_member(base: Sequence[Any], ours: Sequence[Any], theirs: Sequence[Any]) -> bool:
    """Such a member would appear twice after a merge, or stay although one side removed them."""

    def changed(side: Sequence[Any]) -> set[str]:
        return {Member.from_fields(item).name for item in (*base, *side) if (item in base) != (item in side)}

    def named(name: str, side: Sequence[Any]) -> list[Any]:
        return [item for item in side if Member.from_fields(item).name == name]

    return any(named(name, ours) != named(name, theirs) for name in changed(ours) & changed(theirs))


def fingerprint(value: Any) -> str:
    """A hash of a field's value that is the same in every clone."""
    return hashlib.sha256(_as_json(value).encode()).hexdigest()


def merge_records(base: Record | None, ours: Record | None, theirs: Record | None) -> Record | None:
    """Merges two versions of a record. None means a missing file: not yet added, or removed by a side."""
    if ours == theirs or theirs == base:
        return ours
    if ours == base:
        return theirs
    tombstone = (base or Record()).tombstone()
    base, ours, theirs = base or Record(), ours or tombstone, theirs or tombstone

    new_conflicts: dict[str, list[Any]] = {}
    old = _field_values(base)
    live_sides = [_field_values(side) for side in (ours, theirs) if not side.deleted]
    if len(live_sides) == 2:
        # In resolving a conflict, a side that chose the current value changed no field. So where both resolved
        # one, a plain merge would let the other choice win.
        resolved = base.conflicts.keys() - ours.conflicts.keys() - theirs.conflicts.keys()
        merged, new_conflicts = _merge_values(old, *live_sides, reopen=resolved)
    elif live_sides and base.deleted:
        merged = live_sides[0]
    else:
        tombstones = [side.tombstone().to_fields() for side in (ours, theirs) if side.deleted]
        merged = min(tombstones, key=fingerprint)
        for edited in live_sides:
            for name in {*old, *edited}.difference(IDENTITY_FIELDS):
                if old.get(name) != edited.get(name):
                    new_conflicts[name] = [edited.get(name, ABSENT)]

    conflicts = {}
    for name in {*new_conflicts, *ours.conflicts, *theirs.conflicts}:
        still_open = merge_sets(*(side.conflicts.get(name, ()) for side in (base, ours, theirs)))
        candidates = _distinct([*still_open, *new_conflicts.get(name, ())])
        if candidates and candidates != [merged.get(name, ABSENT)]:
            conflicts[name] = candidates
    return Record.from_fields(merged | {"conflicts": conflicts})


def merge_sets(base: Sequence[Any], ours: Sequence[Any], theirs: Sequence[Any]) -> list[Any]:
    """The base's items that neither side removed, then those that either added."""
    in_base, in_ours, in_theirs = (set(map(_as_json, side)) for side in (base, ours, theirs))
    in_both = in_ours & in_theirs
    surviving = [item for item in base if _as_json(item) in in_both]
    return surviving + _distinct(item for item in (*ours, *theirs) if _as_json(item) not in in_base)


def _field_values(record: Record) -> Fields:
    return {name: value for name, value in record.to_fields().items() if name != "conflicts"}


def _distinct(values: Iterable[Any]) -> list[Any]:
    by_text = {_as_json(value): value for value in values}
    return [by_text[text] for text in sorted(by_text)]


def _merge_values(
    base: Fields, ours: Fields, theirs: Fields, *, reopen: set[str]
) -> tuple[Fields, dict[str, list[Any]]]:
    merged: Fields = {}
    conflicts = {}
    for name in {*ours, *theirs}:
        old, our_value, their_value = (side.get(name, ABSENT) for side in (base, ours, theirs))
        is_reopened = name in reopen and our_value != their_value
        value = None if is_reopened else _merge_value(name, old, our_value, their_value)
        if value is None:
            # A value wins over its absence, so that a conflict never leaves a record incomplete.
            value = min((side for side in (our_value, their_value) if side != ABSENT), key=fingerprint)
            if name not in IDENTITY_FIELDS:
                conflicts[name] = [our_value, their_value]
        if value != ABSENT or (name in ours and name in theirs):
            merged[name] = value
    return merged, conflicts


def _merge_value(name: str, base: Any, ours: Any, theirs: Any) -> Any | None:
    """One field's merged value, or None for a conflict."""
    if theirs in (base, ours):
        return ours
    if ours == base:
        return theirs
    if name in SET_FIELDS and all(isinstance(side or [], list) for side in (base, ours, theirs)):
        return merge_sets(base or [], ours or [], theirs or [])
    if name == "content" and base:
        text = merge_text(base, ours, theirs)
        return text if text and text.strip() else None
    return None


class _Edit(NamedTuple):
    start: int
    end: int
    lines: tuple[str, ...]


def merge_text(base: str, ours: str, theirs: str) -> str | None:
    """Merges text by line, or returns None on a conflict.

    `git merge-file` treats edits to adjacent lines as a conflict, which in a short note is nearly every pair of
    edits. Here only edits to the same lines, or insertions at the same place, conflict.
    """
    lines = base.split("\n")
    edits = sorted(_line_edits(lines, ours.split("\n")) | _line_edits(lines, theirs.split("\n")))
    if any(_edits_conflict(first, second) for first, second in pairwise(edits)):
        return None
    merged: list[str] = []
    position = 0
    for edit in edits:
        merged += (*lines[position : edit.start], *edit.lines)
        position = edit.end
    return "\n".join(merged + lines[position:])


def _line_edits(base: list[str], lines: list[str]) -> set[_Edit]:
    return {
        _Edit(start, end, tuple(lines[first:last])) for start, end, first, last in differences(base, lines)
    }


def _edits_conflict(first: _Edit, second: _Edit) -> bool:
    if first.end != second.start:
        return first.end > second.start
    both_insert = first.start == second.end
    # Both sides may have added one line where their edits meet, and joining them would double it.
    shared_lines = {line for line in first.lines if line.strip()} & set(second.lines)
    return both_insert or bool(shared_lines)


def are_different_records(first: bytes, second: bytes) -> bool:
    """Whether both files parse and have different ids."""
    try:
        ids = {parse_record(side).id for side in (first, second)}
    except BadFile:
        return False
    return len(ids - {None}) == 2


def likeness(first: bytes, second: bytes) -> float:
    """Scores from 0 to 1 how likely it is that two files are the same record under different names."""
    first_record, second_record = try_parse_record(first, ""), try_parse_record(second, "")
    if first_record and second_record and first_record.id and second_record.id:
        return float(first_record.id == second_record.id)
    first_words, second_words = content_words(first), content_words(second)
    overlap = 2 * len(first_words & second_words) / (len(first_words) + len(second_words) or 1)
    return overlap if overlap >= _MIN_SHARED_WORDS else 0.0
