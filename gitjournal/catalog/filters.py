"""SQL conditions on entries: `Filter` for what a query selects, and `Visibility` for what a reader may see."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from gitjournal.records import times, vocabulary
from gitjournal.records.record import FIELDS

_IS_REVIEWED, _IS_VERIFIED = (
    f"EXISTS (SELECT 1 FROM {table} JOIN files USING (path, blob) WHERE path = entries.path)"
    for table in ("reviewed", "vouched")
)
RESOLUTIONS = "(SELECT json_type(fields, '$.resolutions') FROM files WHERE path = entries.path)"
OWNER = "coalesce(assignee, author)"
IN_LIST = "IN (SELECT value FROM json_each(?))"
ARCHIVED = "SELECT number FROM entries WHERE last_day < ?"
_IS_DAY_ONLY = f"substr(entries.timestamp, 11) = '{times.DAY_ONLY}'"
# A hand-written date can lie at the edge of what SQLite converts.
LOCAL_DAY = f"""max('0001-01-01', coalesce(
    CASE WHEN NOT {_IS_DAY_ONLY} THEN date(entries.timestamp, 'localtime') END, substr(entries.timestamp, 1, 10)))"""
_IS_REFLECTION = f"entry_type = '{vocabulary.DEFAULT_ENTRY_TYPE}'"


@dataclass(frozen=True)
class Filter:
    """An entry must pass every part that is set. Within a part, any of the values will do."""

    tags: tuple[str, ...] = ()
    entry_type: str | None = None
    label: str | None = None
    """The type as readers know it, by which a hand-off or a reply is not the type that it is stored as."""
    authors: tuple[str, ...] | None = None
    first_day: str | None = None
    last_day: str | None = None
    """Inclusive bounds, as days in the user's zone."""
    latest: str | None = None
    """An inclusive bound, as a stamp."""
    by_field: tuple[tuple[str, object], ...] = ()
    """Names of fields, each with the value that it must have or the item that it must hold. None means any."""
    flag_type: str | None = None
    is_flag: bool | None = None
    is_open: bool | None = None
    """Either value also leaves out whatever is not a flag. An archived flag is never open."""
    is_closed: bool | None = None
    """Whether it has a resolution, as a closed hand-off does. This reads the record, so narrow it further."""
    is_reflection: bool | None = None
    targets: tuple[str, ...] | None = None
    numbers: Collection[int] | None = None
    ids: Collection[int] | None = None
    without_ids: Collection[int] | None = None
    has_project: bool | None = None
    is_reviewed: bool | None = None
    """Flags never wait for review, so they pass as reviewed."""
    is_verified: bool | None = None
    is_todo: bool | None = None
    statuses: tuple[str, ...] | None = None
    assignees: tuple[str, ...] | None = None
    owners: tuple[str, ...] | None = None
    """The assignee, or the author where there is none."""
    citing: Collection[str] | None = None
    is_archived: bool | None = None
    """An entry that has expired counts as archived."""
    is_expired: bool = False
    """Keeps only the entries that have expired, and that nobody has archived since."""

    def sql(self) -> tuple[str, list[Any]]:
        """The condition on `entries`, and its values."""
        tags = [tag.casefold() for tag in self.tags] or None
        # The day is a value, so that cached results expire at midnight.
        today = times.today()
        hides_archived = self.is_archived is False or self.is_open
        clause_values = {
            f"entries.id IN (SELECT id FROM tags WHERE folded {IN_LIST})": listed(tags),
            "entry_type = ?": self.entry_type,
            "label = ?": self.label,
            f"entries.author {IN_LIST}": listed(self.authors),
            **(_day_clauses(">=", self.first_day) if self.first_day else {}),
            **(_day_clauses("<=", self.last_day) if self.last_day else {}),
            "? >= entries.timestamp": self.latest,
            **{_field_clause(name): value for name, value in self.by_field},
            "flag_type = ?": self.flag_type,
            f"target_user {IN_LIST}": listed(self.targets),
            f"number {IN_LIST}": listed(self.numbers),
            f"entries.id {IN_LIST}": listed(self.ids),
            f"entries.id NOT {IN_LIST}": listed(self.without_ids),
            f"status IS NOT NULL AND status {IN_LIST}": listed(self.statuses),
            f"{OWNER} {IN_LIST}": listed(self.owners),
            f"assignee {IN_LIST}": listed(self.assignees),
            f"entries.id IN (SELECT id FROM citations WHERE path {IN_LIST})": listed(self.citing),
            f"entries.number IN ({ARCHIVED})": today if self.is_archived else None,
            f"entries.number NOT IN ({ARCHIVED})": today if hides_archived else None,
            f"entries.number IN ({ARCHIVED} AND last_day != '')": today if self.is_expired else None,
        }
        active_clauses = {clause: value for clause, value in clause_values.items() if value is not None}
        boolean_filters = [
            (self.is_flag, "flag_type IS NOT NULL", "flag_type IS NULL"),
            (self.is_open, "is_open", "flag_type IS NOT NULL AND NOT is_open"),
            (self.is_reviewed, f"(flag_type IS NOT NULL OR {_IS_REVIEWED})", f"NOT {_IS_REVIEWED}"),
            (self.is_verified, _IS_VERIFIED, f"NOT {_IS_VERIFIED}"),
            (self.is_closed, f"{RESOLUTIONS} IS NOT NULL", f"{RESOLUTIONS} IS NULL"),
            (self.is_todo, "status IS NOT NULL", "status IS NULL"),
            (self.has_project, "project IS NOT NULL", "project IS NULL"),
            (self.is_reflection, _IS_REFLECTION, f"NOT {_IS_REFLECTION}"),
        ]
        tests = [yes if wanted else no for wanted, yes, no in boolean_filters if wanted is not None]
        return " AND ".join([*active_clauses, *tests]) or "1", list(active_clauses.values())


EVERYTHING = Filter()


def _field_clause(name: str) -> str:
    """The clause for a field's value. A field without a column is read from the record, which is slower."""
    row = FIELDS[name]
    if row.is_column:
        return f"{name} = ?"
    value_sql = f"json_extract(fields, '$.{name}')"
    if row.type is bool:
        value_sql = f"coalesce({value_sql}, 0)"
    elif row.input and row.input.default:
        value_sql = f"coalesce({value_sql}, '{row.input.default}')"
    condition = (
        f"IN (SELECT value FROM json_each(fields, '$.{name}'))" if row.type is list else f"= {value_sql}"
    )
    return f"EXISTS (SELECT 1 FROM files WHERE files.path = entries.path AND ? {condition})"


def _day_clauses(comparison: str, day: str) -> dict[str, str]:
    """The clauses for a first (`>=`) or last (`<=`) day, each with its value."""
    first, last = times.day_bounds(day)
    bound, widest = (first, min) if comparison == ">=" else (last, max)
    clause = f"entries.timestamp {comparison} ?"
    return {
        # The other two imply this one, but cannot use an index.
        clause: widest(bound, day + times.DAY_ONLY),
        f"({_IS_DAY_ONLY} OR {clause})": bound,
        f"(NOT {_IS_DAY_ONLY} OR {clause})": day + times.DAY_ONLY,
    }


def listed(values: Collection[Any] | None) -> str | None:
    """The values as the one parameter of `IN_LIST`."""
    return None if values is None else json.dumps(list(values))


@dataclass(frozen=True)
class Visibility:
    """Limits every list, count and look-up in `Entries`. By default everything is visible."""

    verified_only: bool = False
    """Hides what lacks a signature that the team requires."""
    projects: tuple[str, ...] | None = None
    """Hides private notes about any other project."""

    def sql(self, table: str) -> tuple[str, list[Any]]:
        """The condition, and its values, for a row that has a record's `id` and `path`."""
        clauses, values = ["1"], []
        if self.verified_only:
            clauses.append(
                "EXISTS (SELECT 1 FROM vouched JOIN files AS signed USING (path, blob) "
                f"WHERE signed.path = {table}.path)"
            )
        if self.projects is not None:
            clauses.append(
                f"{table}.id NOT IN (SELECT other.id FROM entries AS other "
                f"WHERE other.project IS NOT NULL AND other.project NOT {IN_LIST})"
            )
            values.append(listed(self.projects))
        return " AND ".join(clauses), values


UNRESTRICTED = Visibility()
