"""The catalog: a SQLite copy of the working tree's records, shared by every process on this clone.

This module has its tables, the class that keeps it up to date, and its health checks.
"""

import json
import sqlite3
from collections.abc import Callable, Collection, Sequence
from contextlib import closing, suppress
from typing import Any, NamedTuple, TypeVar

from gitjournal.catalog import file_history, sqlite_file
from gitjournal.catalog.documents import Document, Version, document_of
from gitjournal.catalog.filters import IN_LIST, listed
from gitjournal.catalog.intake import Intake
from gitjournal.catalog.ratings import RATED_WRONG
from gitjournal.catalog.sqlite_file import SMALL_CACHE, DiscardedIndex, Schema, SqliteFile, write_transaction
from gitjournal.errors import Misconfigured
from gitjournal.git.purges import Purges
from gitjournal.git.repository import REVIEWED_REF, Repository
from gitjournal.progress import Progress, no_progress
from gitjournal.records.record import COLUMNS, FIELDS
from gitjournal.triggers.matcher import Triggers

# In the file's name, so that two versions of gitjournal can share a clone without undoing each other.
FILE_NAME = "catalog-9.sqlite"

_FIELD_COLUMNS = ", ".join(f"{name} {'INTEGER' if FIELDS[name].type is int else 'TEXT'}" for name in COLUMNS)
_DETAIL_TABLES = ("tags", "mentions", "citations", "scopes", "triggers")

# `triggers_version` changes when an entry with triggers is added, removed, reviewed or verified, and
# with any rating.
_TRACK_TRIGGERS_VERSION = "".join(
    f"""CREATE TRIGGER {table}_{event} BEFORE {event} ON {table}
    WHEN {"1" if table == "triggers" else f"{row}.path IN (SELECT path FROM triggers)"}
    BEGIN UPDATE meta SET triggers_version = random(); END;"""
    for table in ("triggers", "reviewed", "vouched")
    for event, row in (("insert", "new"), ("delete", "old"))
)

TABLES = f"""
CREATE TABLE meta (
    generation TEXT, head TEXT, mailmap TEXT, changes INTEGER, reviewed TEXT, trusted_policy BLOB,
    triggers_version INTEGER
);

-- Every record file in the working tree. `fields` is null where `problem` says why.
CREATE TABLE files (
    path TEXT PRIMARY KEY, id INTEGER, blob TEXT, fields TEXT, problem TEXT,
    author TEXT, recorded_author TEXT, timestamp TEXT, has_conflicts INTEGER, is_duplicate INTEGER,
    committer TEXT, edits TEXT
);
CREATE INDEX files_by_id ON files (id);
CREATE INDEX files_in_conflict ON files (id) WHERE has_conflicts;
CREATE INDEX files_unread ON files (path) WHERE problem IS NOT NULL OR is_duplicate;

-- The live entries and flags. `number` is the search index's name for this text of the entry.
-- `last_day` is when the entry expires, or empty if it is archived.
CREATE TABLE entries (
    number INTEGER PRIMARY KEY AUTOINCREMENT, id INTEGER UNIQUE, path TEXT, text_hash TEXT,
    timestamp TEXT, entry_type TEXT, label TEXT, author TEXT, is_significant INTEGER, is_open INTEGER, project TEXT,
    status TEXT, rated_version TEXT, last_day TEXT, {_FIELD_COLUMNS}
);
CREATE INDEX entries_by_time ON entries (timestamp);
CREATE INDEX entries_by_label ON entries (label, timestamp);
CREATE INDEX entries_by_type ON entries (entry_type, timestamp);
CREATE INDEX entries_by_author ON entries (author, timestamp);
CREATE INDEX entries_by_project ON entries (project) WHERE project IS NOT NULL;
CREATE INDEX entries_by_issue ON entries (issue_number, timestamp) WHERE issue_number IS NOT NULL;
CREATE INDEX entries_by_pr ON entries (pr_number, timestamp) WHERE pr_number IS NOT NULL;
CREATE INDEX archived ON entries (last_day) WHERE last_day IS NOT NULL;
CREATE INDEX todos ON entries (status, assignee) WHERE status IS NOT NULL;
CREATE INDEX addressed ON entries (target_user) WHERE target_user IS NOT NULL AND flag_type IS NULL;
CREATE INDEX all_flags ON entries (timestamp) WHERE flag_type IS NOT NULL;
CREATE INDEX open_flags ON entries (timestamp, number, target_user, flag_type) WHERE is_open;

-- Entries dated in the future, whose `timestamp` above is not the stated one: see file_history.py.
CREATE TABLE postdated (id INTEGER PRIMARY KEY, stated TEXT);

CREATE TABLE tags (id INTEGER, tag TEXT, folded TEXT, PRIMARY KEY (id, folded)) WITHOUT ROWID;
CREATE INDEX tags_by_name ON tags (folded);

CREATE TABLE links (
    source INTEGER, target INTEGER, type TEXT, description TEXT, PRIMARY KEY (source, target, type)
) WITHOUT ROWID;
CREATE INDEX links_by_target ON links (target);
CREATE INDEX replies ON links (source, target) WHERE type = 'response_to';

CREATE TABLE mentions (id INTEGER, name TEXT, PRIMARY KEY (id, name)) WITHOUT ROWID;

CREATE TABLE citations (id INTEGER, path TEXT, symbol TEXT, PRIMARY KEY (id, path, symbol)) WITHOUT ROWID;
CREATE INDEX citations_by_path ON citations (path);

-- The repositories to which an entry's automatic delivery is limited. One that applies everywhere has no row.
CREATE TABLE scopes (id INTEGER, repository TEXT, first_commit TEXT, commit_name TEXT);
CREATE INDEX scopes_by_id ON scopes (id);

-- The lists of texts that set off an entry, in the order of `Triggers`. Archived entries have no row.
CREATE TABLE triggers (id INTEGER PRIMARY KEY, path TEXT UNIQUE, texts TEXT);

-- The valid rating files at HEAD, and who committed each version of one: see ratings.py.
CREATE TABLE ratings (
    path TEXT PRIMARY KEY, blob TEXT, id INTEGER, person_key TEXT,
    person TEXT, rated_at TEXT, rating TEXT, version TEXT, note TEXT
);
CREATE INDEX ratings_by_id ON ratings (id, person_key);
CREATE INDEX wrong_ratings ON ratings (id) WHERE rating = 'wrong';
CREATE TABLE rating_commits (
    path TEXT, blob TEXT, name TEXT, email TEXT, time INTEGER, PRIMARY KEY (path, blob)
) WITHOUT ROWID;

-- The files of the reviewed branch.
CREATE TABLE reviewed (path TEXT PRIMARY KEY, blob TEXT) WITHOUT ROWID;

-- For `require_signatures`: see signature_trust.py.
CREATE TABLE policy_commits (commit_name TEXT);
CREATE TABLE signers (commit_name TEXT PRIMARY KEY, fingerprint TEXT) WITHOUT ROWID;
CREATE TABLE vouched (path TEXT, blob TEXT, PRIMARY KEY (path, blob)) WITHOUT ROWID;

-- The records that were purged, with the epoch after it, or 0 if only this clone knows. They count as deleted.
CREATE TABLE purged (id INTEGER PRIMARY KEY, epoch INTEGER);
CREATE TABLE retired (position INTEGER PRIMARY KEY, number INTEGER);

-- The earliest commit that added each path.
CREATE TABLE origins (
    path TEXT PRIMARY KEY, time INTEGER, name TEXT, email TEXT, committer_name TEXT, committer_email TEXT,
    mode INTEGER, blob TEXT
) WITHOUT ROWID;

-- The commits that changed what a record says: see file_history.py.
CREATE TABLE rewordings (path TEXT, time INTEGER, name TEXT, email TEXT, wording TEXT);
CREATE INDEX rewordings_by_path ON rewordings (path);

-- The commits that changed each record, merges left out. Parents have lower row ids.
CREATE TABLE touches (id INTEGER, path TEXT, commit_name TEXT);
CREATE INDEX touches_by_id ON touches (id);

-- The same, less those that added the file, with their authors' times.
CREATE TABLE edits (id INTEGER, path TEXT, commit_name TEXT, time INTEGER);
CREATE INDEX edits_by_id ON edits (id);
CREATE INDEX edits_by_time ON edits (time, id);

-- Paths that differed from HEAD when last read. Undoing such an edit leaves no other trace of it.
CREATE TABLE uncommitted (path TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TRIGGER delete_details AFTER DELETE ON entries BEGIN
    DELETE FROM links WHERE source = old.id;
    {" ".join(f"DELETE FROM {table} WHERE id = old.id;" for table in _DETAIL_TABLES)}
END;
{_TRACK_TRIGGERS_VERSION}
"""

SCHEMA = Schema(
    TABLES,
    meta_row="lower(hex(randomblob(16))), NULL, '', 0, NULL, NULL, random()",
    json_columns={"files.fields", "files.edits", "entries.project", "triggers.texts"},
    # If a power cut undid a change, a document number that the search index already has would be reused.
    synchronous="FULL",
    busy_seconds=300,
)

# Their rows depend on the order in which changes were read.
_NOT_COMPARED = {"meta", "retired", "signers", "policy_commits", "uncommitted", "sqlite_sequence"}

T = TypeVar("T")
Row = tuple[Any, ...]

_MAX_CACHED_QUERIES = 32
_GENERATION = "SELECT generation FROM meta"


def catalog_file(repository: Repository) -> SqliteFile:
    return SqliteFile(repository.derived_dir / FILE_NAME, SCHEMA, repository.state_dir / "catalog.lock")


class Catalog:
    """Keeps the SQLite file in sync with the clone, and rebuilds it if it is missing or corrupt. Thread-safe."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._file = catalog_file(repository)
        self._filled_inode: int | None = None
        self._cache: dict[tuple[str, Row], list[Row]] = {}
        self._cached_state: Row = ()

    def close(self) -> None:
        with self._file.lock:
            self._file.close()
            self._filled_inode = None

    def is_filled(self) -> bool:
        """Whether the catalog has been built. Does not wait for a build in progress."""
        if (inode := self._file.inode()) in (0, self._filled_inode):
            return bool(inode)
        address = f"{self._file.path.absolute().as_uri()}?mode=rw"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, timeout=0.5, uri=True)) as database:
            return bool(database.execute("SELECT count(head) FROM meta").fetchone()[0])
        return False

    def refresh(self, touched: Collection[str] | None = None, progress: Progress = no_progress) -> None:
        """Updates to HEAD. Given `touched`, also rereads those paths and earlier hand edits."""

        def work(database: sqlite3.Connection) -> None:
            indexed = database.execute("SELECT head, reviewed FROM meta").fetchone()
            current = (self._repository.head(), self._repository.resolve(REVIEWED_REF))
            if touched is not None or indexed != current or file_history.listing_times_are_stale(database):
                with write_transaction(database):
                    Intake(database, self._repository, progress).run(touched or ())

        self._run(work, progress)

    def scan(self, progress: Progress = no_progress) -> None:
        """Updates to HEAD and finds every hand edit, at the cost of a `git status`."""
        # Whoever fills a new catalog looks for them too.
        is_new = not self._file.inode()
        self.refresh(None if is_new else self._repository.worktree.uncommitted_paths(), progress)

    def discard(self) -> None:
        with self._file.lock:
            self.close()
            self._file.discard()

    def discard_if_damaged(self) -> bool:
        """Checks all of the catalog against the journal, and removes it if it is wrong."""
        is_damaged = bool(self._file.find_damage()) or differs_from_journal(self._repository)
        if is_damaged:
            self.discard()
        return is_damaged

    def rows(self, query: str, *parameters: Any) -> list[Row]:
        return self._run(lambda database: database.execute(query, parameters).fetchall())

    def copy_into(self, other: sqlite3.Connection) -> None:
        self._run(lambda database: database.backup(other))

    def state(self) -> Row:
        """A value that differs after any change to the catalog."""
        return self.rows("SELECT generation, changes FROM meta")[0]

    def cached_rows(self, query: str, *parameters: Any) -> list[Row]:
        """Like `rows`, but cached until the catalog changes. For queries that visit every entry."""
        with self._file.lock:
            state = self.state()
            if state != self._cached_state or len(self._cache) > _MAX_CACHED_QUERIES:
                self._cache, self._cached_state = {}, state
            if (query, parameters) not in self._cache:
                self._cache[query, parameters] = self.rows(query, *parameters)
            return self._cache[query, parameters]

    def in_one_generation(self, read: Callable[[], T]) -> T:
        """Runs `read`, and retries if any process rebuilt the catalog meanwhile.

        A rebuild renumbers the entries, so a document number must be fetched and used within one `read`.
        """
        while True:
            generation = self.rows(_GENERATION)
            answer = read()
            if self.rows(_GENERATION) == generation:
                return answer

    def trusted_policy(self) -> bytes | None:
        """The manifest as managers signed it, or None unless it requires signatures."""
        policy: bytes | None = self.rows("SELECT trusted_policy FROM meta")[0][0]
        return policy

    def triggers_version(self) -> int:
        """A value that differs whenever `triggers` does."""
        return int(self.rows("SELECT triggers_version FROM meta")[0][0])

    def triggers(self) -> list[tuple[str, Triggers]]:
        """Each entry's triggers, with a key that changes when it is edited, reviewed, verified or rated wrong."""
        query = f"""SELECT triggers.id, texts, printf('%d-%.12s-%d%d%d', triggers.id, files.blob,
                triggers.id IN ({RATED_WRONG}),
                files.blob IS (SELECT blob FROM reviewed WHERE reviewed.path = files.path),
                EXISTS (SELECT 1 FROM vouched WHERE vouched.path = files.path AND vouched.blob = files.blob))
            FROM triggers JOIN files USING (path) ORDER BY 1"""
        return [
            (key, Triggers(entry_id, *map(tuple, json.loads(texts))))
            for entry_id, texts, key in self.rows(query)
        ]

    def purges(self) -> Purges:
        rows: dict[int, int] = dict(self.rows("SELECT id, epoch FROM purged"))
        return Purges(frozenset(rows), max(rows.values(), default=0))

    def version(self) -> Version:
        query = """SELECT generation, (SELECT coalesce(max(seq), 0) FROM sqlite_sequence),
            (SELECT coalesce(max(position), 0) FROM retired) FROM meta"""
        return Version(*self.rows(query)[0])

    def documents_after(self, number: int, limit: int) -> list[Document]:
        return self._documents("number > ? ORDER BY number LIMIT ?", number, limit)

    def documents(self, numbers: Sequence[int]) -> list[Document]:
        return self._documents(f"number {IN_LIST}", listed([int(number) for number in numbers]))

    def retired_since(self, retirements: int) -> list[int]:
        rows = self.rows("SELECT number FROM retired WHERE position > ? ORDER BY position", retirements)
        return [number for (number,) in rows]

    def _documents(self, where: str, *values: Any) -> list[Document]:
        rows = self.rows(f"SELECT number, fields FROM entries JOIN files USING (path) WHERE {where}", *values)
        return [document_of(number, json.loads(fields)) for number, fields in rows]

    def _run(self, work: Callable[[sqlite3.Connection], T], progress: Progress = no_progress) -> T:
        """Runs `work` on a filled catalog, and once more on a new one if the file proves damaged."""
        try:
            return self._run_once(work, progress)
        except DiscardedIndex:
            return self._run_once(work, progress)

    def _run_once(self, work: Callable[[sqlite3.Connection], T], progress: Progress) -> T:
        with self._file.lock:
            if not self._file.is_current():
                self.close()
                self._file.path.parent.mkdir(exist_ok=True)
            with self._file.connection() as database:
                if self._filled_inode is None:
                    inode = self._file.inode()
                    self._fill_if_empty(database, progress)
                    self._filled_inode = inode
                return work(database)

    def _fill_if_empty(self, database: sqlite3.Connection, progress: Progress) -> None:
        if database.execute("SELECT head FROM meta").fetchone() == (None,):
            # With a small cache, SQLite would write the pages of each index again and again.
            database.execute("PRAGMA cache_size = -200000")
            try:
                # Every file is read anyway, and in a new clone `git status` would read each one too.
                paths = self._repository.worktree.all_paths()
                with write_transaction(database):
                    Intake(database, self._repository, progress).run(paths)
            finally:
                database.execute(SMALL_CACHE)


class MemoryCatalog(Catalog):
    """A fixed, in-memory catalog that the caller fills. It leaves nothing on disk for a purge to clean."""

    def __init__(self, repository: Repository) -> None:
        super().__init__(repository)
        self.memory = sqlite3.connect(":memory:", check_same_thread=False)
        self.memory.execute("PRAGMA temp_store = MEMORY")

    def refresh(self, touched: Collection[str] | None = None, progress: Progress = no_progress) -> None:
        """Does nothing: a snapshot does not follow the clone."""

    def discard(self) -> None:
        """Does nothing: the file on disk belongs to the real catalog."""

    def discard_if_damaged(self) -> bool:
        return False

    def close(self) -> None:
        with self._file.lock:
            self.memory.close()

    def _run(self, work: Callable[[sqlite3.Connection], T], progress: Progress = no_progress) -> T:
        with self._file.lock:
            return work(self.memory)


class CatalogHealth(NamedTuple):
    entries: int
    skipped_paths: set[str]


def differs_from_journal(repository: Repository) -> bool:
    """Whether the catalog disagrees with the files. Read-only, and as slow as a rebuild."""
    file = catalog_file(repository)
    if not file.path.exists():
        return False
    edited = repository.worktree.uncommitted_paths()
    with closing(sqlite3.connect(":memory:")) as fresh, closing(sqlite3.connect(":memory:")) as copy:
        SCHEMA.create(fresh)
        Intake(fresh, repository, no_progress).run(edited)
        try:
            with file.read_only() as database:
                database.backup(copy)
            Intake(copy, repository, no_progress).run(edited)
        except Exception as error:  # noqa: BLE001 - the same code has just worked on a new catalog
            return not sqlite_file.is_environment_error(error)
        return any(
            _comparable_rows(fresh, table) != _comparable_rows(copy, table)
            for table in sqlite_file.table_names(fresh) - _NOT_COMPARED
        )


def examine_catalog(repository: Repository) -> CatalogHealth | None:
    """Counts the catalog's contents, or returns None if it is not built. Raises `Misconfigured` if corrupt."""
    file = catalog_file(repository)
    if not file.path.exists():
        return None
    if not (problem := file.find_damage()):
        try:
            with file.read_only() as database:
                skipped = database.execute("SELECT path FROM files WHERE problem IS NOT NULL")
                count = database.execute("SELECT count(*) FROM entries").fetchone()[0]
                return CatalogHealth(count, {path for (path,) in skipped})
        except sqlite3.DatabaseError as error:
            problem = str(error)
    raise Misconfigured(
        f"{file.path} is damaged: {problem}.", "Run `gitjournal reindex`. The journal itself is not harmed."
    )


def _comparable_rows(database: sqlite3.Connection, table: str) -> set[tuple[Any, ...]]:
    """A table's rows without document numbers, which differ between builds."""
    rows = database.execute(f"SELECT * FROM {table}")
    start = 1 if rows.description[0][0] == "number" else 0
    return {row[start:] for row in rows}
