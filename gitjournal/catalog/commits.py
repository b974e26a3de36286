"""A SQLite index of a code repository's commits, shared by all of its processes and worktrees."""

import hashlib
import json
import sqlite3
import uuid
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

from gitjournal.catalog.documents import Document, Version
from gitjournal.catalog.sqlite_file import Schema, SqliteFile, write_transaction
from gitjournal.git.checkout import valid_text

# Raise the number when the tables, or the parsing of messages, change.
_FILE_NAME = "commits-3.sqlite"
_TABLES = """
CREATE TABLE meta (generation TEXT);
CREATE TABLE commits (
    number INTEGER PRIMARY KEY, hash TEXT UNIQUE, time INTEGER, author TEXT, kind INTEGER, file_count INTEGER,
    pr_number INTEGER, is_pull_request INTEGER, subject_key TEXT, paths TEXT, text TEXT
);
CREATE INDEX commits_by_subject ON commits (subject_key);
CREATE INDEX commits_by_pr ON commits (pr_number);
CREATE TABLE touches (path TEXT, number INTEGER, may_be_renamed INTEGER, PRIMARY KEY (path, number)) WITHOUT ROWID;
CREATE TABLE reverts (number INTEGER, named TEXT, PRIMARY KEY (named, number)) WITHOUT ROWID;
CREATE INDEX reverts_by_number ON reverts (number);
CREATE TABLE identifiers (name TEXT, number INTEGER, PRIMARY KEY (name, number)) WITHOUT ROWID;
-- Only of the commits whose patches have been compared.
CREATE TABLE patches (number INTEGER PRIMARY KEY, fingerprint TEXT);
CREATE INDEX patches_by_fingerprint ON patches (fingerprint);
-- Cached answers of git, which are valid for one generation. The latest has the highest row id.
CREATE TABLE remembered (subject TEXT, key TEXT, value BLOB, UNIQUE (subject, key));
"""
# With NORMAL a power cut may lose the last commits, which are then read again.
_SCHEMA = Schema(
    _TABLES, meta_row="''", json_columns={"commits.paths"}, synchronous="NORMAL", busy_seconds=30
)
_JSON_LIST = "(SELECT value FROM json_each(?))"
_MAX_STORED_PATHS = 20
_MAX_CACHED_ANSWERS = 2_000


class Kind(IntEnum):
    """How informative a commit is. Those from `EXPLAINED_LOOKS` up are searched."""

    NOISE = 0
    LOOKS = 1
    """A formatting-only change."""
    EXPLAINED_LOOKS = 2
    TERSE = 3
    EXPLAINED = 4
    """Its message has a body."""


FORMATTING_KINDS = (Kind.LOOKS, Kind.EXPLAINED_LOOKS)


class Commit(NamedTuple):
    number: int
    """Its document in the search index, or 0 until it is stored."""
    hash: str
    time: int
    author: str
    kind: Kind
    file_count: int
    pr_number: int | None
    is_pull_request: bool
    subject_key: str
    paths: Sequence[str]
    """The changed paths. A stored commit has only the first `_MAX_STORED_PATHS`."""
    text: str


class NewCommit(NamedTuple):
    commit: Commit
    added_beside_deletions: Collection[str]
    reverts: Collection[str]
    identifiers: Collection[str]


class Touch(NamedTuple):
    """One commit's change to one file."""

    number: int
    time: int
    kind: Kind
    file_count: int
    may_be_renamed: bool


class CommitStore:
    """An append-only store, so commit numbers are stable within a generation. Thread-safe.

    A corrupt file is removed, and the call that found it raises `JournalError`.
    """

    def __init__(self, folder: Path) -> None:
        path = folder / _FILE_NAME
        self._file = SqliteFile(path, _SCHEMA, path.with_suffix(".lock"))

    def close(self) -> None:
        self._file.close()

    def discard_if_damaged(self) -> bool:
        if is_damaged := bool(self._file.find_damage()):
            self._file.discard()
        return is_damaged

    def open_for(self, boundary: str) -> str:
        """Returns the generation, starting a new one if the file is missing or has another boundary."""
        with self._file.lock:
            if not self._file.is_current():
                self.close()
            if not self.version().generation.endswith(f":{boundary}"):
                with self._writing() as database:
                    for table in ("commits", "touches", "reverts", "identifiers", "patches", "remembered"):
                        database.execute(f"DELETE FROM {table}")
                    database.execute("UPDATE meta SET generation = ?", [f"{uuid.uuid4().hex}:{boundary}"])
            return self.version().generation

    def add(self, commits: Iterable[NewCommit]) -> None:
        with self._writing() as database:
            for commit, added, reverts, identifiers in commits:
                row = commit._replace(paths=json.dumps(commit.paths[:_MAX_STORED_PATHS]))[1:]
                inserted = database.execute(
                    f"INSERT OR IGNORE INTO commits VALUES (NULL{', ?' * len(row)})", row
                )
                if inserted.rowcount:
                    number = inserted.lastrowid
                    _insert(database, "touches", [(path, number, path in added) for path in commit.paths])
                    _insert(database, "reverts", [(number, name) for name in reverts])
                    _insert(database, "identifiers", [(name, number) for name in identifiers])

    def add_reverts(self, links: Sequence[tuple[int, str]], patches: Sequence[tuple[int, str]] = ()) -> None:
        """Stores reverts by number, with the hash that each reverts, and patches' fingerprints by number."""
        if links or patches:
            with self._writing() as database:
                _insert(database, "reverts", links)
                _insert(database, "patches", patches)

    def numbers_of(self, hashes: Collection[str]) -> dict[str, int]:
        query = f"SELECT hash, number FROM commits WHERE hash IN {_JSON_LIST}"
        return dict(self._rows(query, json.dumps([*hashes])))

    def by_hash(self, hashes: Iterable[str]) -> dict[str, Commit]:
        commits = self._commits(f"hash IN {_JSON_LIST}", json.dumps([*hashes]))
        return {commit.hash: commit for commit in commits}

    def by_number(self, numbers: Iterable[int]) -> dict[int, Commit]:
        commits = self._commits(f"number IN {_JSON_LIST}", json.dumps([*numbers]))
        return {commit.number: commit for commit in commits}

    def named(self, name: str) -> list[Commit]:
        """The commits that match a revert's reference: a subject key, `#` and a number, or a hash prefix."""
        if name[0] == '"':
            return self._commits("subject_key = ?", name)
        if name[0] == "#":
            return self._commits("pr_number = ?", int(name[1:]))
        return self._commits("hash BETWEEN ? AND ?", name, f"{name}g")

    def reverted_names(self, number: int) -> list[str]:
        return self._column("SELECT named FROM reverts WHERE number = ?", number)

    def reverts_of(self, commit: Commit) -> list[Commit]:
        """The commits that may revert this one."""
        condition = """number IN (SELECT number FROM reverts WHERE named IN (?1, ?2) UNION
            SELECT number FROM reverts WHERE named BETWEEN substr(?3, 1, 7) AND ?3 AND instr(?3, named) = 1)"""
        return self._commits(condition, commit.subject_key, f"#{commit.pr_number}", commit.hash)

    def revert_numbers(self) -> set[int]:
        return set(self._column("SELECT number FROM reverts"))

    def unlinked_merges(self) -> list[tuple[int, str]]:
        """Each revert that names a merge only by its pull request or its title, with the hash of that merge."""
        return self._rows(
            """SELECT DISTINCT revert.number, merged.hash FROM reverts
            CROSS JOIN commits revert ON revert.number = reverts.number
            CROSS JOIN commits merged
                ON merged.subject_key = named
                OR merged.pr_number = CAST(substr(named, 2) AS INTEGER) AND named LIKE '#%'
            WHERE merged.file_count = 0 AND merged.is_pull_request AND merged.time <= revert.time
                AND merged.number != revert.number AND NOT EXISTS
                (SELECT 1 FROM reverts link WHERE link.number = revert.number AND link.named = merged.hash)"""
        )

    def changing_only(self, paths: Sequence[str]) -> list[Commit]:
        """The commits that changed exactly these files."""
        condition = "number IN (SELECT number FROM touches WHERE path = ?) AND file_count = ? AND paths = ?"
        return self._commits(condition, paths[0], len(paths), json.dumps(paths))

    def fingerprinted(self, hashes: Collection[str]) -> set[str]:
        query = f"SELECT hash FROM commits JOIN patches USING (number) WHERE hash IN {_JSON_LIST}"
        return set(self._column(query, json.dumps([*hashes])))

    def with_patch(self, fingerprint: str) -> list[Commit]:
        return self._commits("number IN (SELECT number FROM patches WHERE fingerprint = ?)", fingerprint)

    def mentioning(self, identifier: str) -> list[int]:
        """The numbers of the commits whose messages have this identifier."""
        return self._column("SELECT number FROM identifiers WHERE name = ?", identifier)

    def changing(self, path: str) -> set[int]:
        """The numbers of a file's commits. Far cheaper than `touches`."""
        return set(self._column("SELECT number FROM touches WHERE path = ?", valid_text(path)))

    def touches(self, path: str) -> list[Touch]:
        """The changes to a file, or to those in a folder if the path ends with a slash."""
        start = valid_text(path).removeprefix("./")
        query = """SELECT number, time, kind, file_count, may_be_renamed FROM touches JOIN commits USING (number)
            WHERE path BETWEEN ? AND ?"""
        end = start + "\U0010ffff" if path.endswith("/") else start
        return list(map(Touch._make, self._rows(query, start, end)))

    def cached(
        self, subject: str, key: object, compute: Callable[[], Any], keep: int = _MAX_CACHED_ANSWERS
    ) -> Any:
        """The result of `compute`, which is stored as JSON unless it is None."""
        digest = hashlib.sha256(repr(key).encode()).hexdigest()
        if stored := self.get_cached(subject, digest):
            return json.loads(stored[1])
        if (value := compute()) is not None:
            self.put_cached(subject, digest, json.dumps(value).encode(), keep=keep)
        return value

    def get_cached(self, subject: str, key: str | None = None) -> tuple[str, bytes] | None:
        """The cached key and value, unless missing or corrupt. Without a key, the subject's latest."""
        condition = "key = ?" if key else "? IS NULL ORDER BY rowid DESC LIMIT 1"
        query = f"SELECT key, value FROM remembered WHERE subject = ? AND {condition}"
        for stored_key, value in self._rows(query, subject, key):
            if isinstance(value, bytes) and value[:4] == _checksum(value[4:]):
                return stored_key, value[4:]
        return None

    def put_cached(self, subject: str, key: str, value: bytes, *, keep: int) -> None:
        """Caches a value, and evicts all but the latest `keep` of its subject."""
        evict = """DELETE FROM remembered WHERE rowid IN
            (SELECT rowid FROM remembered WHERE subject = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)"""
        with self._writing() as database:
            database.execute(
                "REPLACE INTO remembered VALUES (?, ?, ?)", (subject, key, _checksum(value) + value)
            )
            database.execute(evict, (subject, keep))

    def version(self) -> Version:
        query = "SELECT generation, (SELECT coalesce(max(number), 0) FROM commits), 0 FROM meta"
        return Version(*self._rows(query)[0])

    def documents_after(self, number: int, limit: int) -> list[Document]:
        return self._documents("number > ? ORDER BY number LIMIT ?", number, limit)

    def documents(self, numbers: Sequence[int]) -> list[Document]:
        return self._documents(f"number IN {_JSON_LIST}", json.dumps([int(number) for number in numbers]))

    def retired_since(self, retirements: int) -> list[int]:
        return []

    def _documents(self, condition: str, *parameters: Any) -> list[Document]:
        query = f"SELECT number, text FROM commits WHERE kind >= {Kind.EXPLAINED_LOOKS} AND {condition}"
        return [Document(number, text, ()) for number, text in self._rows(query, *parameters)]

    def _commits(self, condition: str, *parameters: Any) -> list[Commit]:
        rows = self._rows(f"SELECT * FROM commits WHERE {condition}", *parameters)
        # Invalid JSON means a corrupt file, which `connection` handles.
        with self._file.connection():
            return [Commit._make((*row[:-2], json.loads(row[-2]), row[-1])) for row in rows]

    def _rows(self, query: str, *parameters: Any) -> list[Any]:
        with self._file.connection() as database:
            return database.execute(query, parameters).fetchall()

    def _column(self, query: str, *parameters: Any) -> list[Any]:
        return [value for (value,) in self._rows(query, *parameters)]

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._file.connection() as database, write_transaction(database):
            yield database


def _insert(database: sqlite3.Connection, table: str, rows: Sequence[tuple[object, ...]]) -> None:
    if rows:
        database.executemany(f"INSERT OR IGNORE INTO {table} VALUES (?{', ?' * (len(rows[0]) - 1)})", rows)


def _checksum(value: bytes) -> bytes:
    return zlib.crc32(value).to_bytes(4)
