"""Lists, filters and counts of entries, from the catalog."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from gitjournal.catalog import filters
from gitjournal.catalog.database import Catalog, Row
from gitjournal.catalog.filters import EVERYTHING, IN_LIST, UNRESTRICTED, Filter, Visibility, listed
from gitjournal.catalog.ratings import COUNTS, RATED_WRONG, RATING_COLUMNS
from gitjournal.git.objects import TreeFile
from gitjournal.records import times, vocabulary
from gitjournal.records.people import Person, name_key
from gitjournal.records.rating import HELPED, WITHDRAWN, WRONG, Rating, rated_version
from gitjournal.records.record import HOLDING_TRIGGERS, Record

_FILE_COLUMNS = f"""files.id, files.path, blob, files.author, recorded_author, files.timestamp, fields,
    EXISTS (SELECT 1 FROM reviewed WHERE reviewed.path = files.path AND reviewed.blob = files.blob),
    EXISTS (SELECT 1 FROM vouched WHERE vouched.path = files.path AND vouched.blob = files.blob),
    (SELECT group_concat(source) FROM links WHERE target = files.id AND type = 'supersedes' AND source != target),
    (SELECT group_concat(source) FROM links WHERE target = files.id AND type = 'contradicts' AND source != target),
    (SELECT listed.timestamp FROM entries AS listed WHERE listed.id = files.id), committer, edits,
    (SELECT json_group_array(json_array({RATING_COLUMNS})) FROM ratings
        WHERE ratings.id = files.id AND rating != '{WITHDRAWN}' AND {COUNTS})"""
_LIVE_LINKS = "links JOIN entries AS start ON start.id = source JOIN entries AS finish ON finish.id = target"
_CAUSAL = f"links.type IN {vocabulary.CAUSAL_LINK_TYPES!r}"
_IMPORTANCE = f"""round(
    0.30 * entries.is_significant
    + (SELECT 0.35 * min(count(*) / 5.0, 1) + 0.20 * min(total({_CAUSAL}) / 3, 1)
       FROM {_LIVE_LINKS} WHERE source = entries.id OR target = entries.id)
    + 0.15 * max(0, min(1, 1 - (julianday('now') - julianday(entries.timestamp)) / 90)), 3)"""
# Of two writes in one millisecond, the later has the higher number.
_NEWEST_FIRST = "entries.timestamp DESC, number DESC"
_UNFINISHED = f"status IN {vocabulary.UNFINISHED!r}"
_MOST_URGENT_FIRST = f"""{_UNFINISHED} DESC, CASE WHEN {_UNFINISHED} THEN coalesce(due, '~') END,
    status = 'in_progress' DESC, status = 'blocked', {_NEWEST_FIRST}"""
_IS_ACTIVE = f"(status IS NULL OR {_UNFINISHED}) AND json_type(fields, '$.resolutions') IS NULL"
_IS_BLOCK = f"json_extract(fields, '$.enforce') IS '{vocabulary.BLOCK}'"
_TEXT_CONTEXT = f"""json_array(
    status IS NULL, assignee, due, target_user, issue_number, pr_number, project_number, project,
    json_extract(
        fields, '$.expires', '$.when_running', '$.when_error', '$.when_editing', '$.when_adding', '$.enforce'),
    (SELECT min(target) FROM links WHERE source = entries.id AND type IN ('response_to', 'implements')),
    CASE WHEN entry_type IN ('standup', 'meeting_notes', 'retrospective')
        OR EXISTS (SELECT 1 FROM tags WHERE tags.id = entries.id AND folded = '{vocabulary.HANDOFF_TAG}')
    THEN entries.author || substr(entries.timestamp, 1, 10) END)"""
_EDITED_SINCE = "SELECT id FROM edits WHERE time >= CAST(strftime('%s', ?1) AS INTEGER)"
# Each part starts from a small table or index, and CROSS JOIN keeps SQLite from walking all entries.
_CONCERNS = f"""SELECT reason, name, json_group_array(json_array(id, other)) FROM (
    SELECT 'task' AS reason, target_user AS name, id, 0 AS other FROM entries INDEXED BY open_flags WHERE is_open
    UNION ALL SELECT 'task', target_user, id, 0 FROM entries WHERE target_user IS NOT NULL AND flag_type IS NULL
        AND {filters.RESOLUTIONS} IS NULL
    UNION ALL SELECT 'task', assignee, id, 0 FROM entries
        WHERE status IS NOT NULL AND {_UNFINISHED}
    UNION ALL SELECT 'mention', name, id, 0 FROM mentions CROSS JOIN entries USING (id)
        WHERE timestamp >= ?1 OR id IN ({_EDITED_SINCE})
    UNION ALL SELECT 'reply', finish.author, source, target FROM links
        CROSS JOIN entries AS start ON start.id = source CROSS JOIN entries AS finish ON finish.id = target
        WHERE type = 'response_to' AND start.timestamp >= ?1
    UNION ALL SELECT 'edit', author, id, 0 FROM entries WHERE id IN ({_EDITED_SINCE})
    UNION ALL SELECT 'wrong', author, id, 0 FROM entries WHERE id IN ({RATED_WRONG})
) WHERE name IS NOT NULL GROUP BY 1, 2"""

Grouping = Literal[
    "author", "entry_type", "label", "flag_type", "target_user", "assignee", "owner", "day", "project"
]
_COMPUTED_COLUMNS = {"owner": filters.OWNER, "day": filters.LOCAL_DAY}


@dataclass(frozen=True)
class Entry:
    """A record, with the data that comes from its path and its git history."""

    id: int
    path: str
    blob: str
    author: str
    recorded_author: str | None
    timestamp: str
    record: Record
    is_reviewed: bool = False
    is_verified: bool = False
    successors: tuple[int, ...] = ()
    """The live entries that supersede it."""
    contradictors: tuple[int, ...] = ()
    """The live entries that contradict it."""
    listed_at: str = ""
    """The time by which lists order it: its timestamp, unless that is in the future."""
    committer: str | None = None
    """Who committed its file, if that is not its author."""
    edits: tuple[tuple[str, str], ...] = ()
    """Each editor and the time of their last edit, oldest first. An uncommitted edit has an empty name."""
    ratings: tuple[Rating, ...] = ()
    """Each person's latest rating, oldest first, unless they withdrew it. It may be of an earlier version."""

    @property
    def helped(self) -> int:
        """How many people it helped."""
        return sum(rating.rating == HELPED for rating in self.ratings)

    @property
    def objections(self) -> tuple[Rating, ...]:
        """The `wrong` ratings of its present text and triggers, oldest first."""
        wrong = (rating for rating in self.ratings if rating.rating == WRONG)
        return tuple(rating for rating in wrong if rating.version == rated_version(self.record))

    @property
    def is_stopped(self) -> bool:
        """Whether an objection keeps it out of automatic delivery. A block stays in force."""
        return bool(self.objections) and not self.record.blocks

    @property
    def revision(self) -> str:
        return self.blob[:12]


class Relationship(NamedTuple):
    from_entry_id: int
    to_entry_id: int
    relationship_type: str
    description: str | None


class Concern(NamedTuple):
    """The entries that may concern one name, for one reason."""

    reason: Literal["task", "mention", "reply", "edit", "wrong"]
    name: str
    as_json: str

    @property
    def ids(self) -> list[list[int]]:
        """Each entry's id, with that of the entry that it replies to, or else 0."""
        return list(json.loads(self.as_json))


class ActiveText(NamedTuple):
    id: int
    content: str
    setting: str
    """Its context (assignee, issue, day and so on). Equal texts in different contexts are not duplicates."""


class HandoffPlace(NamedTuple):
    id: int
    author: str
    repository: str | None
    first_commit: str | None
    branch: str | None
    commit: str | None


class Entries:
    """Queries over the catalog, limited to what one reader may see.

    A query that is run by `_rows` or `_cached` has the table `selected`: the visible entries that pass a filter.
    """

    def __init__(self, catalog: Catalog, visibility: Visibility = UNRESTRICTED) -> None:
        self._catalog = catalog
        self.visibility = visibility
        self.hides_unverified = visibility.verified_only

    def is_version_verified(self, path: str, blob: str) -> bool:
        """Whether this version of a file has a permitted signature."""
        return bool(self._catalog.rows("SELECT 1 FROM vouched WHERE path = ? AND blob = ?", path, blob))

    def shows_versions(self, path: str, versions: Iterable[TreeFile | None]) -> bool:
        """Whether the reader may see all of these versions of a file, from its history."""
        return not self.hides_unverified or all(
            self.is_version_verified(path, file.blob) for file in versions if file
        )

    def get(self, entry_id: int) -> Entry | None:
        """The entry or tombstone with this id."""
        rows = self._file_rows(_FILE_COLUMNS, "id = ? AND problem IS NULL", entry_id)
        return self._entry_from_row(rows[0]) if rows else None

    def paths_of(self, entry_id: int) -> list[str]:
        """Every file that has this id, readable or not."""
        return _column(self._catalog.rows("SELECT path FROM files WHERE id = ?", entry_id))

    def known_ids(self) -> set[int]:
        """Every id that a file has or ever had, visible or not."""
        return set(_column(self._catalog.rows("SELECT id FROM files UNION SELECT id FROM touches")))

    def ids_between(self, lowest: int, highest: int, limit: int) -> list[int]:
        """The ids in this range: those of live entries first, then those of tombstones."""
        visible, values = self.visibility.sql("files")
        query = f"""SELECT DISTINCT id FROM files WHERE id BETWEEN ? AND ? AND problem IS NULL AND {visible}
            ORDER BY id NOT IN (SELECT id FROM entries WHERE entries.id = files.id), id LIMIT ?"""
        return _column(self._catalog.rows(query, lowest, highest, *values, limit))

    def select(
        self, selection: Filter, limit: int = -1, offset: int = 0, *, by_importance: bool = False
    ) -> list[Entry]:
        """The entries that pass the filter, newest first or by importance."""
        order = f"{_IMPORTANCE} DESC, {_NEWEST_FIRST}" if by_importance else _NEWEST_FIRST
        return self._load([selection], order, limit, offset)

    def by_urgency(self, todos: Filter, limit: int = -1, offset: int = 0) -> list[Entry]:
        """Unfinished to-dos by due date (in progress first, blocked last), then finished ones."""
        return self._load([todos], _MOST_URGENT_FIRST, limit, offset)

    def newest_by_group(self, groups: Sequence[Filter], limit: int) -> list[Entry]:
        """The entries of the first group, newest first, then those of the next, up to `limit` in all."""
        return self._load(groups, _NEWEST_FIRST, limit, 0)

    def by_number(self, numbers: Sequence[int]) -> dict[int, Entry]:
        """The entries with these document numbers, in the order given. Retired numbers are left out."""
        query = f"SELECT number, {_FILE_COLUMNS} FROM selected JOIN files USING (path)"
        rows = self._rows(Filter(numbers=numbers), query) if numbers else []
        entries = {row[0]: self._entry_from_row(row[1:]) for row in rows}
        return {number: entries[number] for number in numbers if number in entries}

    def numbers(self, selection: Filter) -> list[int] | None:
        """The document numbers of the entries that pass, or None when every entry does."""
        return None if self._passes_all(selection) else self._integers("number", selection)

    def ids(self, selection: Filter) -> set[int]:
        return set(self._integers("id", selection))

    def count(self, selection: Filter = EVERYTHING) -> int:
        # Only without a condition does SQLite count by whole pages.
        table = "entries" if self._passes_all(selection) else "selected"
        return int(self._cached(selection, f"SELECT count(*) FROM {table}")[0][0])

    def counts_by(self, grouping: Grouping, selection: Filter = EVERYTHING) -> dict[str, int]:
        """How many entries have each value, largest first."""
        column = _COMPUTED_COLUMNS.get(grouping, grouping)
        if selection.is_flag or selection.is_open is not None:
            # Flags are few. The `+` keeps SQLite from walking all entries in the order of this column.
            column = f"+{column}"
        query = f"""SELECT {column} AS value, count(*) FROM selected AS entries WHERE value IS NOT NULL
            GROUP BY 1 ORDER BY 2 DESC, 1"""
        return dict(self._cached(selection, query))

    def spellings_of(
        self, person: Person, grouping: Grouping, selection: Filter = EVERYTHING
    ) -> tuple[str, ...]:
        """The names under which this person appears in a column, such as `author`."""
        return tuple(filter(person.is_called, self.counts_by(grouping, selection)))

    def tag_counts(self, selection: Filter = EVERYTHING) -> dict[str, int]:
        where = "" if self._passes_all(selection) else "WHERE id IN (SELECT id FROM selected)"
        query = f"SELECT tag, count(*) FROM tags {where} GROUP BY 1 ORDER BY 2 DESC, 1"
        return dict(self._cached(selection, query))

    def linking_to(self, entry_id: int, link_type: str) -> set[int]:
        """The ids of the entries that have a link of this type to this one."""
        query = "SELECT source FROM links CROSS JOIN selected ON id = source WHERE target = ? AND type = ?"
        return set(_column(self._rows(EVERYTHING, query, entry_id, link_type)))

    def successions(self, selection: Filter) -> list[tuple[int, int]]:
        """The document numbers of each superseded entry and of its successor, if the successor passes the filter."""
        query = f"""SELECT finish.number, start.number FROM {_LIVE_LINKS}
            WHERE links.type = 'supersedes' AND EXISTS (SELECT 1 FROM selected WHERE id = source)"""
        return self._cached(selection, query)

    def linked_pairs(self, link_type: str) -> list[tuple[int, int]]:
        """The ids at both ends of each link of this type. Hidden entries are included."""
        query = "SELECT source, target FROM links WHERE type = ? AND source != target ORDER BY 1, 2"
        return self._catalog.cached_rows(query, link_type)

    def active_texts(self, selection: Filter) -> list[ActiveText]:
        """The texts of the entries that are not flags, finished or superseded, oldest first."""
        query = f"""SELECT entries.id, json_extract(fields, '$.content'), {_TEXT_CONTEXT}
            FROM selected AS entries JOIN files USING (path) WHERE {_IS_ACTIVE}
            AND entries.id NOT IN (SELECT target FROM links WHERE type = 'supersedes' AND source != target)
            ORDER BY entries.timestamp, entries.id"""
        return list(map(ActiveText._make, self._rows(replace(selection, is_flag=False), query)))

    def holding_ids(self, selection: Filter) -> list[int]:
        """The unfinished entries with a trigger that holds an action, unless superseded. Blocks first, then newest."""
        has_trigger = " OR ".join(f"json_type(fields, '$.{name}') = 'array'" for name in HOLDING_TRIGGERS)
        visible, values = self.visibility.sql("start")
        query = f"""SELECT entries.id FROM selected AS entries JOIN files USING (path)
            WHERE entries.id IN (SELECT id FROM triggers) AND ({has_trigger}) AND {_IS_ACTIVE}
            AND NOT EXISTS (SELECT 1 FROM links JOIN entries AS start ON start.id = source
                WHERE target = entries.id AND type = 'supersedes' AND source != target AND {visible})
            ORDER BY {_IS_BLOCK} DESC, {_NEWEST_FIRST}"""
        return _column(self._cached(selection, query, *values))

    def dismissals(self) -> set[str]:
        """The keys of all dismissed findings."""
        query = """SELECT value FROM files, json_each(fields, '$.dismissed')
            WHERE instr(fields, '"dismissed"') AND json_each.type = 'text' """
        return set(_column(self._catalog.cached_rows(query)))

    def ratings_by_day(self) -> list[tuple[str, str, int]]:
        """The UTC day, kind and number of the ratings that are each person's latest."""
        query = f"""SELECT substr(rated_at, 1, 10), rating, count(*) FROM ratings CROSS JOIN selected USING (id)
            WHERE rating != '{WITHDRAWN}' AND {COUNTS} GROUP BY 1, 2"""
        return self._cached(EVERYTHING, query)

    def rated_wrong_ids(self) -> list[int]:
        """The ids of the entries that have objections. Hidden entries are included."""
        return sorted(set(_column(self._catalog.cached_rows(RATED_WRONG))))

    def without_stopped(self, selection: Filter) -> Filter:
        """The selection without the entries that an objection keeps out of automatic delivery."""
        query = f"SELECT id FROM entries JOIN files USING (id, path) WHERE id IN ({RATED_WRONG}) AND NOT {_IS_BLOCK}"
        stopped = _column(self._catalog.cached_rows(query))
        return (
            replace(selection, without_ids=[*(selection.without_ids or ()), *stopped])
            if stopped
            else selection
        )

    def latest_rating(self, entry_id: int, person: str) -> Rating | None:
        """This person's latest rating of an entry, which may be a withdrawal."""
        query = f"SELECT {RATING_COLUMNS} FROM ratings WHERE id = ? AND person_key = ? AND {COUNTS}"
        return next((Rating(*row) for row in self._catalog.rows(query, entry_id, name_key(person))), None)

    def helped_counts(self) -> dict[int, int]:
        """How many people each entry helped, by document number. Hidden entries are included."""
        query = f"""SELECT number, count(*) FROM ratings CROSS JOIN entries USING (id)
            WHERE rating = '{HELPED}' AND {COUNTS} GROUP BY 1"""
        return dict(self._catalog.cached_rows(query))

    def verified_ratings(self) -> list[tuple[str, str]]:
        """The path and blob of each rating that has a permitted signature."""
        return self._catalog.rows("SELECT path, blob FROM ratings JOIN vouched USING (path, blob)")

    def cited_paths(self, selection: Filter | None = None) -> list[str]:
        """The paths that the selected entries cite. Without a selection, hidden entries are included."""
        where = "WHERE EXISTS (SELECT 1 FROM selected WHERE selected.id = citations.id)" if selection else ""
        return _column(self._cached(selection or EVERYTHING, f"SELECT DISTINCT path FROM citations {where}"))

    def committed_by(self, day: str, selection: Filter) -> list[int]:
        """The ids of the entries that were in the journal by the end of a UTC day, oldest first."""
        query = """SELECT id FROM selected WHERE EXISTS (SELECT 1 FROM origins
            WHERE origins.path = selected.path AND date(time, 'unixepoch') <= ?) ORDER BY timestamp, id"""
        return _column(self._rows(selection, query, day))

    def last_change_days(self) -> dict[int, str]:
        """For each entry that was changed after it was added, the UTC day of the last such commit."""
        query = "SELECT id, date(max(time), 'unixepoch') FROM edits GROUP BY id"
        return dict(self._catalog.cached_rows(query))

    def repositories_by_id(self) -> dict[int, list[str]]:
        """The names of the repositories to which entries are limited. One that applies everywhere is left out."""
        repositories: dict[int, list[str]] = {}
        for entry_id, name in self._catalog.cached_rows("SELECT id, repository FROM scopes"):
            repositories.setdefault(entry_id, []).append(name)
        return repositories

    def scope_repositories(self) -> list[tuple[str, str | None]]:
        """The name and first commit of each repository to which some entry is limited."""
        return self._catalog.cached_rows("SELECT DISTINCT repository, first_commit FROM scopes")

    def scope_commits(self, repository: str, first_commit: str | None) -> list[str]:
        """The commits at which the entries of one such repository were written."""
        query = """SELECT DISTINCT commit_name FROM scopes
            WHERE repository = ? AND first_commit IS ? AND commit_name IS NOT NULL"""
        return _column(self._catalog.cached_rows(query, repository, first_commit))

    def ids_limited_to_others(
        self, repositories: Collection[tuple[str, str | None]], commits: Collection[str]
    ) -> list[int]:
        """The entries that have a scope, with none of these repositories or commits in it."""
        query = f"""SELECT json_group_array(id) FROM (SELECT id FROM scopes GROUP BY id HAVING NOT max(
            (repository, coalesce(first_commit, '')) IN (
                SELECT json_extract(value, '$[0]'), coalesce(json_extract(value, '$[1]'), '') FROM json_each(?))
            OR coalesce(commit_name, '') {IN_LIST}))"""
        rows = self._catalog.cached_rows(query, listed(repositories), listed(sorted(commits)))
        return list(json.loads(rows[0][0]))

    def cited_symbols(self) -> list[tuple[str, str]]:
        """The path and name of each cited symbol, as they were when cited."""
        return self._catalog.cached_rows("SELECT DISTINCT path, symbol FROM citations WHERE symbol != ''")

    def project_activity(self, selection: Filter) -> list[tuple[int, str, int, str, str]]:
        """For each GitHub project and entry type: the count, and the first and last time."""
        query = """SELECT project_number, entry_type, count(*), min(timestamp), max(timestamp) FROM selected
            WHERE project_number IS NOT NULL GROUP BY 1, 2 ORDER BY 3 DESC, 2"""
        return self._cached(selection, query)

    def links_between_authors(self, selection: Filter) -> list[tuple[str, str, int]]:
        """How often one author's selected entries link to another's, most first."""
        visible, values = self.visibility.sql("finish")
        query = f"""SELECT start.author, finish.author, count(*) FROM {_LIVE_LINKS}
            WHERE start.author != finish.author AND source IN (SELECT id FROM selected) AND {visible}
            GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2"""
        return self._cached(selection, query, *values)

    def linked_ids(self, selection: Filter, limit: int) -> list[int]:
        """The newest selected entries that link to another, or that another links to."""
        query = f"""SELECT id FROM selected AS entries WHERE EXISTS (SELECT 1 FROM {_LIVE_LINKS}
            WHERE (source = entries.id OR target = entries.id) AND source != target)
            ORDER BY {_NEWEST_FIRST} LIMIT ?"""
        return _column(self._cached(selection, query, limit))

    def importance(self, ids: Collection[int]) -> dict[int, float]:
        query = f"SELECT id, {_IMPORTANCE} FROM entries WHERE id {IN_LIST}"
        return dict(self._catalog.rows(query, listed(ids)))

    def relationships(self, ids: Collection[int]) -> list[Relationship]:
        """The links from and to these entries, where both ends are live."""
        query = f"SELECT links.* FROM {_LIVE_LINKS} WHERE source {IN_LIST} OR target {IN_LIST}"
        rows = self._catalog.rows(f"{query} ORDER BY 1, 2, 3", listed(ids), listed(ids))
        visible = self._visible_ids({end for row in rows for end in row[:2]})
        return [Relationship(*row) for row in rows if visible.issuperset(row[:2])]

    def touches(self, entry_id: int | None, limit: int = -1, offset: int = 0) -> list[tuple[str, str]]:
        """The path and commit of each change to this record, or to any, newest first.

        Signatures belong to versions, so the caller asks `shows_versions` before it shows one.
        """
        where, values = replace(self.visibility, verified_only=False).sql("touches")
        where += " AND id NOT IN (SELECT id FROM purged)"
        if entry_id is not None:
            where, values = f"{where} AND id = ?", [*values, entry_id]
        query = f"SELECT path, commit_name FROM touches WHERE {where} ORDER BY rowid DESC LIMIT ? OFFSET ?"
        return self._catalog.rows(query, *values, limit, offset)

    def concerns(self, first_day: str) -> list[Concern]:
        """Whom entries are addressed to and, from this day on, who was mentioned, answered or edited.

        Hidden entries are included, so the caller reads each through `select`.
        """
        return list(map(Concern._make, self._catalog.cached_rows(_CONCERNS, first_day)))

    def latest_handoffs(self, selection: Filter) -> list[HandoffPlace]:
        """Each author's last hand-off on each branch of each repository, newest first."""
        handoffs = replace(selection, tags=(vocabulary.HANDOFF_TAG,), is_flag=False, is_todo=False)
        columns = ", ".join(
            f"iif(json_type(fields, '$.{key}') = 'text', json_extract(fields, '$.{key}'), NULL)"
            for key in HandoffPlace._fields[2:]
        )
        # SQLite takes the other columns from the row that has the maximum.
        query = f"""SELECT selected.id, selected.author, {columns}, max(selected.timestamp || printf('%016d', number))
            FROM selected JOIN files USING (path) GROUP BY 2, 3, 4, 5 ORDER BY 6 DESC"""
        return [HandoffPlace(*row[:-1]) for row in self._cached(handoffs, query)]

    def edits(self, ids: Collection[int]) -> list[tuple[int, str, str]]:
        """The id, path and commit of each change to these records after they were added, oldest first."""
        query = f"SELECT id, path, commit_name FROM edits WHERE id {IN_LIST} ORDER BY rowid"
        return self._catalog.rows(query, listed(ids))

    def latest_changes(self, selection: Filter) -> list[tuple[int, str, str | None]]:
        """The id, path and commit of each change to the selected entries, newest first. A creation has no commit."""
        query = """SELECT id, path, commit_name FROM (
            SELECT id, edits.path, commit_name, time, edits.rowid AS turn FROM selected CROSS JOIN edits USING (id)
            UNION ALL SELECT id, path, NULL, CAST(strftime('%s', timestamp) AS INTEGER), 0 FROM selected
        ) ORDER BY time DESC, turn DESC, id"""
        return self._cached(selection, query)

    def in_conflict(self) -> list[Entry]:
        """The entries and tombstones that have an open conflict."""
        return list(map(self._entry_from_row, self._file_rows(_FILE_COLUMNS, "has_conflicts")))

    def conflicted_ids(self) -> list[int]:
        return _column(self._file_rows("id", "has_conflicts"))

    def count_deleted_by_hand(self) -> int:
        """How many record files differ from HEAD, and hold no live entry."""
        query = """SELECT count(*) FROM uncommitted WHERE NOT EXISTS
            (SELECT 1 FROM files JOIN entries USING (id) WHERE files.path = uncommitted.path)"""
        return int(self._catalog.rows(query)[0][0])

    def unreadable(self) -> dict[str, str]:
        """The cause for each file that is skipped."""
        rows = self._catalog.rows("SELECT path, problem FROM files WHERE problem IS NOT NULL OR is_duplicate")
        return {
            path: problem or "another file has the same id; rename this one" for path, problem in sorted(rows)
        }

    def _rows(self, selection: Filter, query: str, *values: Any) -> list[Row]:
        return self._catalog.rows(*self._with_selected(selection, query), *values)

    def _cached(self, selection: Filter, query: str, *values: Any) -> list[Row]:
        return self._catalog.cached_rows(*self._with_selected(selection, query), *values)

    def _with_selected(self, selection: Filter, query: str) -> tuple[Any, ...]:
        """The query with the definition of `selected`, then the values of that definition."""
        condition, values = self._simplify(selection).sql()
        visible, visible_values = self.visibility.sql("entries")
        selected = f"SELECT * FROM entries WHERE {condition} AND {visible}"
        return f"WITH selected AS NOT MATERIALIZED ({selected}) {query}", *values, *visible_values

    def _passes_all(self, selection: Filter) -> bool:
        return self._simplify(selection) == EVERYTHING and self.visibility == UNRESTRICTED

    def _simplify(self, selection: Filter) -> Filter:
        """Drops the condition on archiving if nothing is archived, which speeds up the query."""
        query = f"{filters.ARCHIVED} LIMIT 1"
        if selection.is_archived is False and not self._catalog.rows(query, times.today()):
            return replace(selection, is_archived=None)
        return selection

    def _visible_ids(self, ids: set[int]) -> set[int]:
        return self.ids(Filter(ids=ids)) if ids and self.visibility != UNRESTRICTED else ids

    def _parse_visible_ids(self, joined_ids: str | None) -> tuple[int, ...]:
        return tuple(sorted(self._visible_ids(set(map(int, joined_ids.split(",")))))) if joined_ids else ()

    def _integers(self, column: str, selection: Filter) -> list[int]:
        return list(
            json.loads(self._cached(selection, f"SELECT json_group_array({column}) FROM selected")[0][0])
        )

    def _load(self, groups: Sequence[Filter], order: str, limit: int, offset: int) -> list[Entry]:
        query = f"SELECT number FROM selected AS entries ORDER BY {order} LIMIT ? OFFSET ?"

        def read() -> dict[int, Entry]:
            numbers = dict.fromkeys(
                row[0] for group in groups for row in self._rows(group, query, limit, offset)
            )
            return self.by_number(list(numbers)[: None if limit < 0 else limit])

        return list(self._catalog.in_one_generation(read).values())

    def _file_rows(self, columns: str, where: str, *values: Any) -> list[Row]:
        visible, visible_values = self.visibility.sql("files")
        query = f"SELECT {columns} FROM files WHERE {where} AND NOT is_duplicate AND {visible} ORDER BY id"
        return self._catalog.rows(query, *values, *visible_values)

    def _entry_from_row(self, row: Row) -> Entry:
        entry_id, path, blob, author, recorded_author, timestamp, fields, reviewed, verified = row[:9]
        successors, contradictors, listed_at, committer, edits, ratings = row[9:]
        return Entry(
            id=entry_id,
            path=path,
            blob=blob,
            author=author,
            recorded_author=recorded_author,
            timestamp=timestamp,
            record=_parse_fields(fields),
            is_reviewed=bool(reviewed),
            is_verified=bool(verified),
            successors=self._parse_visible_ids(successors),
            contradictors=self._parse_visible_ids(contradictors),
            listed_at=listed_at or timestamp,
            committer=committer,
            edits=tuple(map(tuple, json.loads(edits))) if edits else (),
            ratings=tuple(Rating(*row) for row in sorted(json.loads(ratings), key=lambda row: row[1])),
        )


def _column(rows: list[Row]) -> list[Any]:
    return [row[0] for row in rows]


# The inbox and the briefing read the same records again after every write.
@lru_cache(maxsize=128)
def _parse_fields(fields: str) -> Record:
    return Record.from_fields(json.loads(fields))
