"""A SQLite file of derived data that several processes share: opening it, and removing it when it is damaged."""

import json
import sqlite3
import threading
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from gitjournal.errors import JournalError, disk_errors
from gitjournal.git.disk import remove_file
from gitjournal.git.locks import exclusively

_CORRUPTION_CODES = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}
# These are about the disk or other processes, and say nothing about the file's content.
_ENVIRONMENT_CODES = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_NOMEM,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_PERM,
}
SMALL_CACHE = "PRAGMA cache_size = -400"
"""400 KB is enough, since the system caches the file once for all processes."""


class Schema(NamedTuple):
    """What one kind of file holds, and how it is opened."""

    tables: str
    meta_row: str
    """The SQL values of the only row in the table `meta`."""
    json_columns: Collection[str]
    """Each as `table.column`."""
    synchronous: str
    busy_seconds: float

    def create(self, database: sqlite3.Connection) -> None:
        database.executescript(
            f"BEGIN IMMEDIATE; {self.tables} INSERT INTO meta VALUES ({self.meta_row}); COMMIT;"
        )


class UnusableIndex(JournalError):
    def __init__(self, path: Path, cause: Exception) -> None:
        super().__init__(
            f"The index {path} cannot be used: {cause}.",
            "Check that the disk has space and can be written to. The journal itself is not harmed.",
        )


class DiscardedIndex(UnusableIndex):
    """The file was damaged and has been removed, so the next use starts an empty one."""


class SqliteFile:
    """Opens the file on first use, and creates it if it is missing. Thread-safe."""

    def __init__(self, path: Path, schema: Schema, lock_file: Path) -> None:
        self.path = path
        self.lock = threading.RLock()
        self._schema = schema
        self._lock_file = lock_file
        self._database: sqlite3.Connection | None = None
        self._opened_inode = 0

    def inode(self) -> int:
        """Identifies the file that is on disk now. It is 0 if there is none."""
        with suppress(OSError):
            return self.path.stat().st_ino
        return 0

    def is_current(self) -> bool:
        """Whether the file is open, and no process has removed or replaced it since."""
        return self._database is not None and self._opened_inode == self.inode()

    def close(self) -> None:
        with self.lock:
            if self._database:
                self._database.close()
            self._database = None

    def discard(self) -> None:
        with self.lock:
            self.close()
            for suffix in ("", "-wal", "-shm"):
                remove_file(self.path.with_name(self.path.name + suffix))

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        """Yields the connection under the lock. Errors raise `UnusableIndex`, or `DiscardedIndex` if corrupt."""
        with self.lock:
            try:
                yield self._database or self._connect()
            except sqlite3.ProgrammingError:
                raise
            except (sqlite3.DatabaseError, ValueError) as error:
                if self._database and not self.is_current():
                    self.close()
                    raise DiscardedIndex(self.path, error) from error
                if _error_code(error) in _CORRUPTION_CODES or self.find_damage():
                    with suppress(OSError):
                        self.discard()
                    raise DiscardedIndex(self.path, error) from error
                if isinstance(error, ValueError):
                    raise
                self.close()
                raise UnusableIndex(self.path, error) from error

    def read_only(self) -> closing[sqlite3.Connection]:
        """A separate connection that creates and changes nothing."""
        # Merely reading would leave a write-ahead log behind, unless another process has one open.
        mode = "mode=ro" if Path(f"{self.path}-wal").exists() else "immutable=1"
        return closing(sqlite3.connect(f"{self.path.absolute().as_uri()}?{mode}", uri=True))

    def find_damage(self) -> str | None:
        """Reads every value in the file, and describes the first thing that is wrong."""
        try:
            with self.read_only() as database, closing(sqlite3.connect(":memory:")) as empty:
                self._schema.create(empty)
                if (verdict := database.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                    return str(verdict)
                layout = "SELECT name, sql FROM sqlite_master"
                if set(empty.execute(layout)) - set(database.execute(layout)):
                    return "its tables have changed"
                if database.execute("SELECT count(*) FROM meta").fetchone() != (1,):
                    return "its description is missing"
                for table in table_names(empty):
                    self._decode_values(database, table)
        except (sqlite3.DatabaseError, ValueError) as error:
            if not is_environment_error(error):
                # The messages of decoding errors quote stored text.
                return str(error) if _error_code(error) else "a value cannot be read"
        return None

    def _decode_values(self, database: sqlite3.Connection, table: str) -> None:
        rows = database.execute(f"SELECT * FROM {table}")
        names = [f"{table}.{column[0]}" for column in rows.description]
        json_positions = [index for index, name in enumerate(names) if name in self._schema.json_columns]
        for row in rows:
            for position in json_positions:
                if row[position]:
                    json.loads(str(row[position]))

    def _connect(self) -> sqlite3.Connection:
        with disk_errors(), exclusively(self._lock_file, 60, "opening the index"):
            if not self.inode():
                # A log left by a removed file would be replayed into the new one.
                self.discard()
            timeout = self._schema.busy_seconds
            database = sqlite3.connect(
                self.path, timeout=timeout, isolation_level=None, check_same_thread=False
            )
            self._database, self._opened_inode = database, self.inode()
            database.execute("PRAGMA journal_mode = WAL")
            database.execute(SMALL_CACHE)
            # A large write may still hold 2 MB of changed pages, SQLite's default.
            database.execute("PRAGMA cache_spill = 500")
            database.execute(f"PRAGMA synchronous = {self._schema.synchronous}")
            if "meta" not in table_names(database):
                self._schema.create(database)
        return database


@contextmanager
def write_transaction(database: sqlite3.Connection) -> Iterator[None]:
    """Takes the write lock at the start, since SQLite does not wait for it after a read."""
    database.execute("BEGIN IMMEDIATE")
    with database:
        yield


def table_names(database: sqlite3.Connection) -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def is_environment_error(error: Exception) -> bool:
    return _error_code(error) in _ENVIRONMENT_CODES


def _error_code(error: Exception) -> int | None:
    """SQLite's primary result code. Python's own errors, such as for text that is not UTF-8, have none."""
    code = getattr(error, "sqlite_errorcode", None)
    return code & 0xFF if code else None
