"""Reads changed files from the working tree into the catalog, within the caller's transaction."""

import hashlib
import json
import re
import sqlite3
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from gitjournal.catalog import file_history
from gitjournal.catalog.documents import document_of
from gitjournal.catalog.file_history import Rewordings, original_path, stated_edit, wording_of
from gitjournal.catalog.ratings import update_ratings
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
from gitjournal.records.paths import (
    ENTRIES,
    FLAGS,
    MAILMAP,
    MANIFEST,
    id_of_path,
    is_rating_path,
    is_record_path,
)
from gitjournal.records.people import name_key
from gitjournal.records.rating import rated_version
from gitjournal.records.record import COLUMNS, Record, parse_record, purge_tombstone, try_parse_record
from gitjournal.records.text import mentioned_in
from gitjournal.records.yaml_files import BadFile
from gitjournal.triggers.errors import quoted_errors

_RECORD_FOLDER = re.compile(rf"(?:{ENTRIES}|{FLAGS})(?:/[0-9]{{4}}(?:/[0-9]{{2}}){{0,2}})?")
_CHANGED_SINCE_REVIEW = """SELECT path, fields, files.blob, (SELECT meta.reviewed FROM meta)
    FROM files JOIN reviewed USING (path) WHERE files.blob != reviewed.blob AND fields IS NOT NULL"""
_MISPLACED = "it is a file where a folder of records belongs; remove it"
_MAX_MAPPED_ONE_BY_ONE = 50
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


class Intake:
    """One update of the catalog from the clone's commits and files."""

    def __init__(self, database: sqlite3.Connection, repository: Repository, progress: Progress) -> None:
        self._database, self._execute = database, database.execute
        self._repository = repository
        self._progress = progress
        self._rewordings = Rewordings(database, repository.objects)
        self._names: dict[tuple[str, str], str] = {}
        self._ancestors: tuple[str, set[str]] = ("", set())

    def run(self, touched: Collection[str]) -> None:
        """Reads the files that commits changed since the last run, and any of `touched` edited by hand."""
        repository, objects = self._repository, self._repository.objects
        head, mailmap = repository.head(), self._mailmap()
        indexed_head, indexed_mailmap = self._execute("SELECT head, mailmap FROM meta").fetchone()
        reread_all = mailmap != indexed_mailmap
        files: dict[str, TreeFile | None] = {}
        stale: set[str] = set()
        if head != indexed_head:
            if indexed_head and not (head and history.is_continued_by(repository, indexed_head, head)):
                # History was rewritten, and with it perhaps who added what.
                for table in ("origins", "touches", "rewordings", "edits", "purged", "rating_commits"):
                    self._execute(f"DELETE FROM {table}")
                indexed_head, reread_all = None, True
            files = {path: change.new for path, change in objects.changes(indexed_head, head).items()}
            stale = self._store_history(indexed_head, head, len(files)) if head else stale
        update_ratings(self._database, repository, head, files, reread_all=reread_all or MANIFEST in files)
        stale |= self._store_purges(Purges(Ledger.read(repository).ids))
        if reread_all:
            stale.update(self._column("SELECT path FROM files"))
        maybe_edited = {*touched, *self._column("SELECT path FROM uncommitted")} - stale - files.keys()
        tree = objects.tree_of(head)
        files |= {path: objects.file_at(tree, path) for path in (stale | maybe_edited) - files.keys()}

        changed = self._update_reviewed()
        changed |= self._read_files(head, files, maybe_edited, has_mailmap=bool(mailmap))
        has_moved = (head, mailmap) != (indexed_head, indexed_mailmap)
        if changed or has_moved or file_history.listing_times_are_stale(self._database):
            file_history.update_listing_times(self._database, repository)
            self._execute("UPDATE meta SET head = ?, mailmap = ?, changes = changes + 1", (head, mailmap))

    def _read_files(
        self,
        head: str | None,
        files: dict[str, TreeFile | None],
        maybe_edited: set[str],
        *,
        has_mailmap: bool,
    ) -> bool:
        """Reads these paths, each given with its committed version. Returns whether anything changed."""
        skipped = SkippedFiles(self._repository, head)
        query = "SELECT path FROM files WHERE (problem IS NOT NULL OR is_duplicate) AND blob = ''"
        skipped_before = set(self._column(query))
        changed, paths = False, []
        for path, file in files.items():
            cause = file and (_MISPLACED if _RECORD_FOLDER.fullmatch(path) else skipped.reason(path, file))
            if not cause and is_record_path(path):
                paths.append(path)
            elif cause or storable_path(path) in skipped_before:
                # The file becomes readable once the one with the colliding name is removed, so recheck each time.
                self._mark_uncommitted(storable_path(path), bool(cause and skipped.colliding_paths(path)))
                changed |= self._store_skipped(storable_path(path), cause)
        if has_mailmap and len(paths) > _MAX_MAPPED_ONE_BY_ONE:
            self._map_all_names()
        for done, path in enumerate(sorted(paths)):
            if done % 200 == 199:
                self._progress("Reading entries", done, len(paths))
            changed |= self._read_file(path, files[path], skip_unchanged=path in maybe_edited)
        return changed

    def _store_purges(self, purges: Purges) -> set[str]:
        """Returns the paths of the records that were not known to be purged."""
        paths = set()
        for record_id in purges.ids:
            if self._insert("purged", record_id, 0):
                paths.update(self._column("SELECT path FROM files WHERE id = ?", record_id))
            self._execute(
                "UPDATE purged SET epoch = ?1 WHERE id = ?2 AND epoch < ?1", (purges.epoch, record_id)
            )
        return paths

    def _update_reviewed(self) -> bool:
        """Reloads the files of the reviewed branch if it has moved. Returns whether it had."""
        (indexed_commit,) = self._column("SELECT reviewed FROM meta")
        reviewed = self._repository.resolve(REVIEWED_REF)
        if indexed_commit == reviewed:
            return False
        files = self._repository.objects.changes(None, reviewed)
        self._execute("DELETE FROM reviewed")
        self._database.executemany(
            "REPLACE INTO reviewed VALUES (?, ?)",
            ((storable_path(path), change.new.blob) for path, change in files.items() if change.new),
        )
        self._execute("UPDATE meta SET reviewed = ?", (reviewed,))
        self._keep_reviewed_after_dismissals()
        return True

    def _keep_reviewed_after_dismissals(self, where: str = "1", *values: str) -> None:
        """Marks files as reviewed if only their dismissed findings differ from the reviewed copy."""
        for path, fields, blob, commit in self._execute(
            f"{_CHANGED_SINCE_REVIEW} AND {where}", values
        ).fetchall():
            approved = try_parse_record(self._repository.objects.read_file(commit, path), path)
            if approved and _without_dismissals(fields) == _without_dismissals(
                json.dumps(approved.to_fields())
            ):
                self._execute("UPDATE reviewed SET blob = ? WHERE path = ?", (blob, path))

    def _mailmap(self) -> str:
        try:
            data = self._repository.worktree.read(MAILMAP)
        except NotAFile:
            return ""
        return blob_name(data) if data else ""

    def _column(self, query: str, *values: Any) -> list[str]:
        return [value for (value,) in self._execute(query, values)]

    def _insert(self, table: str, *row: Any) -> bool:
        """Adds a row, and returns False if its key is taken."""
        return bool(
            self._execute(f"INSERT OR IGNORE INTO {table} VALUES (?{', ?' * (len(row) - 1)})", row).rowcount
        )

    def _store_history(self, old: str | None, new: str, changed_files: int) -> set[str]:
        """Stores who added, changed and purged each record after `old`, and returns their paths."""
        if old is None:
            self._progress("Reading history", 0, 0)
        touches = list(history.touches(self._repository, old, new, changed_files))
        policy_commits = [touch.commit for touch in touches if touch.path == MANIFEST]
        trust = SignatureTrust(self._database, self._repository, self._progress)
        trust.check_new_commits(old, new, policy_commits)
        paths = self._store_purges(purges_of(self._repository, policy_commits))
        for touch in touches:
            if touch.change.new and is_rating_path(touch.path):
                self._insert(
                    "rating_commits", touch.path, touch.change.new.blob, touch.name, touch.email, touch.time
                )
        touches = [touch for touch in touches if is_storable_record(touch.path)]
        self._store_touches(touches)
        return paths.union(touch.path for touch in touches)

    def _store_touches(self, touches: list[history.Touch]) -> None:
        rows = [(id_of_path(touch.path), touch.path, touch.commit) for touch in touches]
        self._database.executemany("INSERT INTO touches VALUES (?, ?, ?)", rows)
        for touch, row in zip(touches, rows, strict=True):
            if not touch.is_addition:
                self._insert("edits", *row, min(touch.time, times.LAST_SECOND))
            if touch.change.new and touch.is_addition and self._is_origin(touch):
                origin = (
                    touch.path,
                    touch.time,
                    touch.name,
                    touch.email,
                    *touch.committer,
                    *touch.change.new,
                )
                self._execute("REPLACE INTO origins VALUES (?, ?, ?, ?, ?, ?, ?, ?)", origin)
            else:
                self._rewordings.add(touch)

    def _is_origin(self, addition: history.Touch) -> bool:
        """Whether this is the first known addition of its file. Dates decide only where history does not."""
        origin = self._execute(
            "SELECT time, name, email FROM origins WHERE path = ?", (addition.path,)
        ).fetchone()
        if origin is None or (addition.time, addition.name, addition.email) >= origin:
            return origin is None
        if self._ancestors[0] != addition.commit:
            ancestors = history.all_commits(self._repository, addition.commit, [])[:-1]
            self._ancestors = addition.commit, set(ancestors)
        query = "SELECT commit_name FROM touches WHERE id = ? AND path = ?"
        return self._ancestors[1].isdisjoint(self._column(query, id_of_path(addition.path), addition.path))

    def _mark_uncommitted(self, path: str, is_uncommitted: bool) -> None:
        if is_uncommitted:
            self._insert("uncommitted", path)
        else:
            self._execute("DELETE FROM uncommitted WHERE path = ?", (path,))

    def _store_skipped(self, path: str, cause: str | None) -> bool:
        """Stores why a committed file is skipped, or clears that for None. Returns whether anything changed."""
        if self._column("SELECT problem FROM files WHERE path = ?", path) == [cause]:
            return False
        self._put_file(path, "" if cause else None, problem=cause)
        return True

    def _read_file(self, path: str, committed: TreeFile | None, *, skip_unchanged: bool) -> bool:
        """Reads one file into the catalog. Returns whether anything changed."""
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
        self._mark_uncommitted(key, blob != (committed and committed.blob))
        if skip_unchanged and self._column("SELECT max(blob) FROM files WHERE path = ?", key) == [blob]:
            return False
        if data is not None and self._column("SELECT 1 FROM purged WHERE id = ?", id_of_path(key)):
            # A purged record stays deleted, even if its text was restored.
            data, problem = purge_tombstone(id_of_path(key)).to_yaml(), None
        try:
            record = None if data is None or problem else parse_record(data, path)
        except BadFile as error:
            record, problem = None, str(error)
        self._put_file(key, blob, record, committed, problem)
        return True

    def _put_file(
        self,
        path: str,
        blob: str | None,
        record: Record | None = None,
        committed: TreeFile | None = None,
        problem: str | None = None,
    ) -> None:
        """Replaces a file's rows with its record or its problem. Without a blob, it only removes them."""
        record_id = id_of_path(path)
        self._execute("DELETE FROM files WHERE path = ?", (path,))
        if blob is not None:
            row = _FileRow(path, record_id, blob, None, problem)
            self._insert("files", *(self._complete_file_row(row, record, committed) if record else row))
            self._keep_reviewed_after_dismissals("path = ?", path)
        self._update_entry(record_id, {path: record})

    def _complete_file_row(self, file: _FileRow, record: Record, committed: TreeFile | None) -> _FileRow:
        """Fills in the record's fields, its author, committer and editors, and a time if the file states none."""
        author = record.author or UNKNOWN
        recorded_author = committer = time = None
        query = "SELECT time, name, email, committer_name, committer_email FROM origins WHERE path = ?"
        if origin := self._execute(query, (file.path,)).fetchone():
            time, person, committed_by = origin[0], origin[1:3], origin[3:]
            author = self._mapped_name(person) or author
            if record.author and name_key(record.author) not in (name_key(author), name_key(person[0])):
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
            name = self._mapped_name((rewording.name, rewording.email))
            edits.append((name or UNKNOWN, _stamp(rewording.time)))
        edited = committed if committed and committed.blob != file.blob else None
        if edited and self._rewordings.wording_in(edited, file.path) != wording_of(record):
            edits.append(("", _stamp(self._modified_time(file.path))))
        latest = {name: index for index, (name, _) in enumerate(edits)}
        return [edits[index] for index in sorted(latest.values())]

    def _map_all_names(self) -> None:
        """Asks git once what .mailmap calls everyone, and not once for each person."""
        self._names = history.mapped_names(self._repository, self._execute(_ALL_PEOPLE).fetchall())

    def _mapped_name(self, person: tuple[str, str]) -> str:
        if person not in self._names:
            self._names |= history.mapped_names(self._repository, [person])
        return self._names[person]

    def _modified_time(self, path: str) -> float:
        return (self._repository.root / path).stat().st_mtime

    def _update_entry(self, record_id: int, parsed: dict[str, Record | None]) -> None:
        """Rewrites this id's rows in `entries` and in the tables that describe an entry.

        A deleted record has no rows. If two files have the same id, the file that was committed first is used.
        """
        execute = self._execute
        rows = execute("SELECT * FROM files WHERE id = ? AND problem IS NULL ORDER BY path", (record_id,))
        files = list(map(_FileRow._make, rows))
        if len(files) > 1:
            timestamps = {file.path: file.timestamp for file in files}
            original = original_path(self._database, self._repository, record_id, timestamps)
            files.sort(key=lambda file: file.path != original)
        if len(files) > 1 or any(file.is_duplicate for file in files):
            execute("UPDATE files SET is_duplicate = path != ? WHERE id = ?", (files[0].path, record_id))
        fields = json.loads(files[0].fields or "") if files else {}
        record = (parsed.get(files[0].path) or Record.from_fields(fields)) if files else None
        text_hash = _text_hash(fields) if record and not record.deleted else None
        # An entry keeps its number for as long as its searchable text stays the same.
        old = execute("SELECT number, text_hash FROM entries WHERE id = ?", (record_id,)).fetchone()
        number = old[0] if old and old[1] == text_hash else None
        if old:
            execute("DELETE FROM entries WHERE id = ?", (record_id,))
        if old and not number:
            self._insert("retired", None, old[0])
        if record and text_hash:
            self._insert_entry(files[0], record, number, text_hash)

    def _insert_entry(self, file: _FileRow, record: Record, number: int | None, text_hash: str) -> None:
        """Adds a live record's rows. Without a `number`, it gets a new one."""
        row = {
            "number": number,
            "id": file.id,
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
            "last_day": "" if record.archived else record.expires,
            **{name: getattr(record, name) for name in COLUMNS},
        }
        placeholders = ", ".join("?" * len(row))
        self._execute(f"INSERT INTO entries ({', '.join(row)}) VALUES ({placeholders})", [*row.values()])
        for tag in record.tags:
            self._insert("tags", file.id, tag, tag.casefold())
        for name in mentioned_in(record.content):
            self._insert("mentions", file.id, name)
        for citation in record.citations:
            if citation.path:
                self._insert("citations", file.id, citation.path, citation.symbol or "")
        for place in record.scope:
            self._insert("scopes", file.id, place.repository, place.first_commit, place.commit)
        for link in record.links:
            self._insert("links", file.id, link.to, link.type, link.description)
        # A CI flag quotes a log, which is untrusted and has no fix.
        quoted = [] if "ci" in record.unknown else quoted_errors(record.content)
        if not record.archived and any(texts := (*record.triggers, quoted)):
            self._insert("triggers", file.id, file.path, json.dumps(texts))


def _stamp(time: float) -> str:
    return times.stamp(datetime.fromtimestamp(max(0, min(time, times.LAST_SECOND)), UTC))


def _text_hash(fields: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(document_of(0, fields)).encode()).hexdigest()[:20]


def is_storable_record(path: str) -> bool:
    return is_record_path(path) and storable_path(path) == path


def storable_path(path: str) -> str:
    """The path as SQLite can hold it. It differs if it is not UTF-8."""
    return path.encode("utf-8", "replace").decode()


def _without_dismissals(fields_json: str) -> dict[str, Any]:
    """The fields without `dismissed`, unless it holds anything but finding keys, which an export would show."""
    fields: dict[str, Any] = json.loads(fields_json)
    keys = fields.get("dismissed")
    if isinstance(keys, list) and all(_FINDING_KEY.fullmatch(str(key)) for key in keys):
        del fields["dismissed"]
    return fields
