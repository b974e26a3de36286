"""Reads changed files from the working tree into the catalog, within the caller's transaction."""

import hashlib
import json
import re
import sqlite3
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from gitjournal.catalog import file_history
from gitjournal.catalog.documents import details_of
from gitjournal.catalog.file_history import Rewordings, original_path, stated_edit, wording_of
from gitjournal.catalog.ratings import store_rating_commits, update_ratings
from gitjournal.catalog.signature_trust import SignatureTrust
from gitjournal.git import history
from gitjournal.git.committing import UNKNOWN
from gitjournal.git.objects import TreeFile, blob_name
from gitjournal.git.purges import Ledger, Purges, purges_of
from gitjournal.git.repository import REVIEWED_REF, Repository
from gitjournal.git.skipped_files import SkippedFiles, name_problem
from gitjournal.git.worktree import NotAFile
from gitjournal.progress import Progress
from gitjournal.records import limits, times
from gitjournal.records.paths import ENTRIES, FLAGS, MAILMAP, MANIFEST, id_of_path, is_record_path
from gitjournal.records.people import name_key
from gitjournal.records.rating import rated_version
from gitjournal.records.record import COLUMNS, Record, parse_record, purge_tombstone, try_parse_record
from gitjournal.records.text import mentioned_in
from gitjournal.records.yaml_files import BadFile
from gitjournal.triggers.errors import quoted_errors

_RECORD_FOLDER = re.compile(rf"(?:{ENTRIES}|{FLAGS})(?:/[0-9]{{4}}(?:/[0-9]{{2}}){{0,2}})?")


_CHANGED_SINCE_REVIEW = (
    "SELECT path, fields, files.blob FROM files JOIN reviewed USING (path) WHERE files.blob != reviewed.blob"
)
_FINDING_KEY = re.compile("[a-z_]{1,13}-[0-9a-f]{10}")
_ALL_PEOPLE = """SELECT name, email FROM origins UNION SELECT committer_name, committer_email FROM origins
    UNION SELECT name, email FROM rewordings"""


class _FileRow(NamedTuple):
    """A row of the `files` table."""

    path: str
    id: int
    blob: str
    fields: str | None
    problem: str | None
    author: str = UNKNOWN
    recorded_author: str | None = None
    timestamp: str = ""
    has_conflicts: bool = False
    is_duplicate: bool = False
    committer: str | None = None
    edits: str | None = None


_FILE_VALUES = ", ".join("?" * len(_FileRow._fields))


class Intake:
    """One update of the catalog from the clone's commits and files."""

    def __init__(self, database: sqlite3.Connection, repository: Repository, progress: Progress) -> None:
        self._database = database
        self._repository = repository
        self._progress = progress
        self._rewordings = Rewordings(database, repository.objects)
        self._newly_purged: list[str] = []
        self._names: dict[tuple[str, str], str] = {}
        self._ancestors: tuple[str, set[str]] = ("", set())

    def run(self, touched: Collection[str]) -> None:
        """Reads the files that commits changed since the last run, and any of `touched` edited by hand."""
        objects = self._repository.objects
        head = self._repository.head()
        indexed_head, indexed_mailmap = self._database.execute("SELECT head, mailmap FROM meta").fetchone()
        tree = objects.tree_of(head)
        mailmap = self._mailmap()
        reread_all = mailmap != indexed_mailmap
        to_reread: dict[str, TreeFile | None] = {}
        if head != indexed_head:
            if indexed_head and not (head and history.is_continued_by(self._repository, indexed_head, head)):
                # History was rewritten, and with it perhaps who added what.
                for table in ("origins", "touches", "rewordings", "edits", "purged", "rating_commits"):
                    self._database.execute(f"DELETE FROM {table}")
                indexed_head = None
                reread_all = True
            to_reread = {path: change.new for path, change in objects.changes(indexed_head, head).items()}
            for path in self._store_history(indexed_head, head, len(to_reread)):
                if path not in to_reread:
                    to_reread[path] = objects.file_at(tree, path)
        update_ratings(
            self._database, self._repository, head, to_reread, reread_all=reread_all or MANIFEST in to_reread
        )
        self._store_purges(Purges(Ledger.read(self._repository).ids))
        to_reread |= {path: objects.file_at(tree, path) for path in self._newly_purged}
        if reread_all:
            indexed_paths = self._column("SELECT path FROM files")
            to_reread |= {
                path: objects.file_at(tree, path) for path in indexed_paths if path not in to_reread
            }
        maybe_edited = {*touched, *self._column("SELECT path FROM uncommitted")} - to_reread.keys()
        to_reread |= {path: objects.file_at(tree, path) for path in maybe_edited}

        skipped = SkippedFiles(self._repository, head)
        skipped_before = self._skipped_paths()
        skip_causes = {
            path: cause
            for path, file in to_reread.items()
            if file and (cause := _why_skipped(skipped, path, file))
        }
        paths = sorted(path for path in to_reread if path not in skip_causes and is_record_path(path))
        if mailmap and paths:
            people = self._all_people() if len(paths) > 50 else []
            self._names = history.mapped_names(self._repository, people)
        changed = self._update_reviewed()
        for path in to_reread:
            if path in skip_causes or (storable_path(path) in skipped_before and not is_record_path(path)):
                changed |= self._store_skipped(
                    path, skip_causes.get(path), recheck=bool(skipped.colliding_paths(path))
                )
        for done, path in enumerate(paths):
            if done % 200 == 199:
                self._progress("Reading entries", done, len(paths))
            changed |= self._read_file(path, to_reread[path], skip_unchanged=path in maybe_edited)
        if (
            changed
            or (head, mailmap) != (indexed_head, indexed_mailmap)
            or file_history.listing_times_are_stale(self._database)
        ):
            file_history.update_listing_times(self._database, self._repository)
            self._database.execute(
                "UPDATE meta SET head = ?, mailmap = ?, changes = changes + 1", (head, mailmap)
            )

    def _store_purges(self, purges: Purges) -> None:
        execute = self._database.execute
        for record_id in purges.ids:
            if execute("INSERT OR IGNORE INTO purged VALUES (?, 0)", (record_id,)).rowcount:
                self._newly_purged += [
                    path for (path,) in execute("SELECT path FROM files WHERE id = ?", (record_id,))
                ]
            execute("UPDATE purged SET epoch = ?1 WHERE id = ?2 AND epoch < ?1", (purges.epoch, record_id))

    def _update_reviewed(self) -> bool:
        """Reloads the files of the reviewed branch if it has moved. Returns whether it had."""
        (indexed_commit,) = self._column("SELECT reviewed FROM meta")
        reviewed = self._repository.resolve(REVIEWED_REF)
        if indexed_commit == reviewed:
            return False
        files = self._repository.objects.changes(None, reviewed)
        self._database.execute("DELETE FROM reviewed")
        self._database.executemany(
            "REPLACE INTO reviewed VALUES (?, ?)",
            ((storable_path(path), change.new.blob) for path, change in files.items() if change.new),
        )
        self._database.execute("UPDATE meta SET reviewed = ?", (reviewed,))
        _keep_reviewed_after_dismissals(self._database, self._repository)
        return True

    def _mailmap(self) -> str:
        try:
            data = self._repository.worktree.read(MAILMAP)
        except NotAFile:
            return ""
        return blob_name(data) if data else ""

    def _column(self, query: str) -> list[str]:
        return [value for (value,) in self._database.execute(query)]

    def _store_history(self, old: str | None, new: str | None, changed_files: int) -> Iterable[str]:
        """Stores who added and changed each record after `old`, and returns their paths."""
        if old is None:
            self._progress("Reading history", 0, 0)
        all_touches = list(history.touches(self._repository, old, new, changed_files)) if new else []
        if new:
            policy_commits = [touch.commit for touch in all_touches if touch.path == MANIFEST]
            SignatureTrust(self._database, self._repository, self._progress).check_new_commits(
                old, new, policy_commits
            )
            self._store_purges(purges_of(self._repository, policy_commits))
        store_rating_commits(self._database, all_touches)
        touches = [
            touch
            for touch in all_touches
            if is_record_path(touch.path) and storable_path(touch.path) == touch.path
        ]
        self._store_touches(touches)
        return (touch.path for touch in touches)

    def _store_touches(self, touches: list[history.Touch]) -> None:
        self._database.executemany(
            "INSERT INTO touches VALUES (?, ?, ?)",
            ((id_of_path(touch.path), touch.path, touch.commit) for touch in touches),
        )
        self._database.executemany(
            "INSERT INTO edits VALUES (?, ?, ?, ?)",
            (
                (id_of_path(touch.path), touch.path, touch.commit, min(touch.time, times.LAST_SECOND))
                for touch in touches
                if not touch.is_addition
            ),
        )
        for touch in touches:
            if touch.change.new and touch.is_addition and self._is_origin(touch):
                self._database.execute(
                    "REPLACE INTO origins VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    (touch.path, touch.time, touch.name, touch.email, *touch.committer, *touch.change.new),
                )
            else:
                self._rewordings.add(touch)

    def _all_people(self) -> list[tuple[str, str]]:
        return self._database.execute(_ALL_PEOPLE).fetchall()

    def _skipped_paths(self) -> set[str]:
        return set(
            self._column("SELECT path FROM files WHERE (problem IS NOT NULL OR is_duplicate) AND blob = ''")
        )

    def _store_skipped(self, path: str, cause: str | None, *, recheck: bool) -> bool:
        """Stores why a committed file is skipped, or clears that for None. Returns whether anything changed."""
        execute = self._database.execute
        key = storable_path(path)
        execute("DELETE FROM uncommitted WHERE path = ?", (key,))
        if cause and recheck:
            # The file becomes readable once the file with the colliding name is removed, so recheck each time.
            execute("INSERT INTO uncommitted VALUES (?)", (key,))
        if execute("SELECT problem FROM files WHERE path = ?", (key,)).fetchone() == (cause,):
            return False
        execute("DELETE FROM files WHERE path = ?", (key,))
        if cause:
            execute(
                f"INSERT INTO files VALUES ({_FILE_VALUES})",
                _FileRow(key, id_of_path(key), "", None, cause),
            )
        self._update_entry_rows(id_of_path(key), {})
        return True

    def _is_origin(self, addition: history.Touch) -> bool:
        """Whether this is the first known addition of its file. Dates decide only where history does not."""
        execute = self._database.execute
        stored_origin = execute(
            "SELECT time, name, email FROM origins WHERE path = ?", (addition.path,)
        ).fetchone()
        if stored_origin is None:
            return True
        if (addition.time, addition.name, addition.email) >= stored_origin:
            return False
        if self._ancestors[0] != addition.commit:
            ancestors = history.all_commits(self._repository, addition.commit, [])[:-1]
            self._ancestors = addition.commit, set(ancestors)
        query = "SELECT commit_name FROM touches WHERE id = ? AND path = ?"
        touching_commits = execute(query, (id_of_path(addition.path), addition.path))
        return self._ancestors[1].isdisjoint(commit for (commit,) in touching_commits)

    def _read_file(self, path: str, committed: TreeFile | None, *, skip_unchanged: bool) -> bool:
        """Reads one file into the catalog. Returns whether anything changed."""
        execute = self._database.execute
        key = storable_path(path)
        problem = None if key == path else "its name is not UTF-8; rename it"
        try:
            is_removed = committed is None and name_problem(path)
            data = None if is_removed else self._repository.worktree.read(path, limits.MAX_FILE_BYTES + 1)
        except NotAFile:
            data, problem = b"", "it is a symbolic link or a folder, which is not followed"
        except OSError as error:
            data, problem = b"", f"it cannot be opened: {error.strerror}"
        blob = None if data is None else blob_name(data)
        if blob == (committed.blob if committed else None):
            execute("DELETE FROM uncommitted WHERE path = ?", (key,))
        else:
            execute("INSERT OR IGNORE INTO uncommitted VALUES (?)", (key,))
        if skip_unchanged:
            (indexed_blob,) = execute("SELECT max(blob) FROM files WHERE path = ?", (key,)).fetchone()
            if indexed_blob == blob:
                return False

        record_id = id_of_path(key)
        record = None
        if data is None or blob is None:
            execute("DELETE FROM files WHERE path = ?", (key,))
        else:
            if execute("SELECT 1 FROM purged WHERE id = ?", (record_id,)).fetchone():
                # A purged record stays deleted, even if its text was restored.
                data, problem = purge_tombstone(record_id).to_yaml(), None
            try:
                record = None if problem else parse_record(data, path)
            except BadFile as error:
                problem = str(error)
            file = _FileRow(key, record_id, blob, None, problem)
            execute(
                f"REPLACE INTO files VALUES ({_FILE_VALUES})",
                self._complete_file_row(file, record, committed) if record else file,
            )
            _keep_reviewed_after_dismissals(self._database, self._repository, key)
        self._update_entry_rows(record_id, {key: record})
        return True

    def put_version(self, path: str, file: TreeFile | None, record: Record | None) -> None:
        """Replaces the working file's row with a committed version, or removes it if there is no record."""
        self._database.execute("DELETE FROM files WHERE path = ?", (path,))
        if file and record:
            row = self._complete_file_row(
                _FileRow(path, id_of_path(path), file.blob, None, None), record, file
            )
            self._database.execute(f"INSERT INTO files VALUES ({_FILE_VALUES})", row)
            _keep_reviewed_after_dismissals(self._database, self._repository, path)
        self._update_entry_rows(id_of_path(path), {path: record})

    def _complete_file_row(self, file: _FileRow, record: Record, committed: TreeFile | None) -> _FileRow:
        """Fills in the record's fields, its author, committer and editors, and a time if the file states none."""
        author = record.author or UNKNOWN
        recorded_author = committer = time = None
        query = "SELECT time, name, email, committer_name, committer_email FROM origins WHERE path = ?"
        if origin := self._database.execute(query, (file.path,)).fetchone():
            time, person, committed_by = origin[0], origin[1:3], origin[3:]
            author = self._mapped_name(person) or author
            names = (author, person[0])
            if record.author and name_key(record.author) not in map(name_key, names):
                recorded_author = record.author
            if committed_by[0] not in (person[0], UNKNOWN):
                committer = self._mapped_name(committed_by)
        edits = self._edits(file, record, committed)
        return file._replace(
            fields=json.dumps(record.to_fields()),
            author=author,
            recorded_author=recorded_author,
            timestamp=record.timestamp or _stamp(self._modified_time(file.path) if time is None else time),
            has_conflicts=bool(record.conflicts),
            committer=committer,
            edits=json.dumps(edits) if edits else None,
        )

    def _edits(self, file: _FileRow, record: Record, committed: TreeFile | None) -> list[tuple[str, str]]:
        """Each editor with their last time, the latest last. An edit that is not committed has no name yet."""
        edits = [stated] if (stated := stated_edit(record)) else []
        for rewording in self._rewordings.of(file.path, record):
            edits.append(
                (self._mapped_name((rewording.name, rewording.email)) or UNKNOWN, _stamp(rewording.time))
            )
        if (
            committed
            and committed.blob != file.blob
            and self._rewordings.wording_in(committed, file.path) != wording_of(record)
        ):
            edits.append(("", _stamp(self._modified_time(file.path))))
        latest = {name: index for index, (name, _) in enumerate(edits)}
        return [edits[index] for index in sorted(latest.values())]

    def _mapped_name(self, person: tuple[str, str]) -> str:
        if person not in self._names:
            self._names |= history.mapped_names(self._repository, [person])
        return self._names[person]

    def _modified_time(self, path: str) -> float:
        return (self._repository.root / path).stat().st_mtime

    def _update_entry_rows(self, record_id: int, parsed: dict[str, Record | None]) -> None:
        """Rewrites this id's rows in `entries` and in the tables that describe an entry.

        A deleted record has no rows. If two files have the same id, the file that was committed first is used.
        """
        execute = self._database.execute
        rows = execute("SELECT * FROM files WHERE id = ? AND problem IS NULL ORDER BY path", (record_id,))
        files = [_FileRow(*row) for row in rows]
        if len(files) > 1:
            timestamps = {file.path: file.timestamp for file in files}
            original = original_path(self._database, self._repository, record_id, timestamps)
            files.sort(key=lambda file: file.path != original)
        if len(files) > 1 or any(file.is_duplicate for file in files):
            execute("UPDATE files SET is_duplicate = path != ? WHERE id = ?", (files[0].path, record_id))
        fields = json.loads(files[0].fields or "") if files else None
        record = None if fields is None else parsed.get(files[0].path) or Record.from_fields(fields)
        live_record = record if record and not record.deleted else None
        text_hash = _text_hash(live_record, fields) if live_record and fields else None

        number = None
        if old_row := execute("SELECT number, text_hash FROM entries WHERE id = ?", (record_id,)).fetchone():
            for table in ("entries", "tags", "mentions", "citations", "scopes", "triggers"):
                execute(f"DELETE FROM {table} WHERE id = ?", (record_id,))
            execute("DELETE FROM archive WHERE number = ?", (old_row[0],))
            execute("DELETE FROM links WHERE source = ?", (record_id,))
            if old_row[1] == text_hash:
                number = old_row[0]
            else:
                execute("INSERT INTO retired (number) VALUES (?)", (old_row[0],))
        if live_record:
            self._insert_entry(files[0], live_record, number, text_hash)

    def _insert_entry(
        self, file: _FileRow, record: Record, number: int | None, text_hash: str | None
    ) -> None:
        """Adds a live record's rows. Without a `number`, it gets a new one."""
        execute = self._database.execute
        record_id = file.id
        row = {
            "number": number,
            "id": record_id,
            "path": file.path,
            "text_hash": text_hash,
            "timestamp": file.timestamp,
            "entry_type": record.kind,
            "label": record.label or record.kind,
            "author": file.author,
            "is_significant": bool(record.significance_type),
            "is_open": bool(record.flag_type and not record.resolutions),
            "project": json.dumps(record.project) if isinstance(record.project, Mapping) else None,
            "status": record.todo_status,
            "rated_version": rated_version(record),
            **{name: getattr(record, name) for name in COLUMNS},
        }
        inserted = execute(
            f"INSERT INTO entries ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", [*row.values()]
        )
        if record.archived or record.expires:
            execute(
                "INSERT INTO archive VALUES (?, ?)",
                (inserted.lastrowid, "" if record.archived else record.expires),
            )
        for tag in record.tags:
            execute("INSERT OR IGNORE INTO tags VALUES (?, ?, ?)", (record_id, tag, tag.casefold()))
        for name in mentioned_in(record.content):
            execute("INSERT INTO mentions VALUES (?, ?)", (record_id, name))
        for path_and_symbol in {
            (citation.path, citation.symbol or "") for citation in record.citations if citation.path
        }:
            execute("INSERT INTO citations VALUES (?, ?, ?)", (record_id, *path_and_symbol))
        for place in record.scope:
            execute(
                "INSERT INTO scopes VALUES (?, ?, ?, ?)",
                (record_id, place.repository, place.first_commit, place.commit),
            )
        # A CI flag quotes a log, which is untrusted and has no fix.
        quoted = [] if "ci" in record.unknown else quoted_errors(record.content)
        if not record.archived and any(texts := (*record.triggers, quoted)):
            execute("INSERT INTO triggers VALUES (?, ?, ?)", (record_id, file.path, json.dumps(texts)))
        for link in record.links:
            execute(
                "INSERT OR IGNORE INTO links VALUES (?, ?, ?, ?)",
                (record_id, link.to, link.type, link.description),
            )


def _stamp(time: float) -> str:
    return times.stamp(datetime.fromtimestamp(max(0, min(time, times.LAST_SECOND)), UTC))


def _text_hash(record: Record, fields: Mapping[str, Any]) -> str:
    """A hash of the record's searchable text."""
    document = json.dumps([record.content, record.tags, details_of(fields)])
    return hashlib.sha256(document.encode()).hexdigest()[:20]


def _why_skipped(skipped: SkippedFiles, path: str, file: TreeFile) -> str | None:
    if _RECORD_FOLDER.fullmatch(path):
        return "it is a file where a folder of records belongs; remove it"
    return skipped.reason(path, file)


def storable_path(path: str) -> str:
    """The path as SQLite can hold it. It differs if it is not UTF-8."""
    return path.encode("utf-8", "replace").decode()


def _keep_reviewed_after_dismissals(
    database: sqlite3.Connection, repository: Repository, path: str | None = None
) -> None:
    """Marks this file, or every file, as reviewed if only its dismissed findings differ from the reviewed copy."""
    rows = (
        database.execute(f"{_CHANGED_SINCE_REVIEW} AND path = ?", (path,))
        if path
        else database.execute(_CHANGED_SINCE_REVIEW)
    )
    for file_path, fields_json, blob in rows.fetchall():
        (commit,) = database.execute("SELECT reviewed FROM meta").fetchone()
        approved = try_parse_record(repository.objects.read_file(commit, file_path), file_path)
        if (
            fields_json
            and approved
            and _without_dismissals(fields_json) == _without_dismissals(json.dumps(approved.to_fields()))
        ):
            database.execute("UPDATE reviewed SET blob = ? WHERE path = ?", (blob, file_path))


def _without_dismissals(fields_json: str) -> dict[str, Any]:
    """The fields without `dismissed`, unless it holds anything but finding keys, which an export would show."""
    fields: dict[str, Any] = json.loads(fields_json)
    keys = fields.get("dismissed")
    if isinstance(keys, list) and all(_FINDING_KEY.fullmatch(str(key)) for key in keys):
        del fields["dismissed"]
    return fields
