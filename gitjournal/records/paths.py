"""Record ids, and the paths of a journal's files."""

import hashlib
import re
import secrets
from collections import Counter
from collections.abc import Callable, Iterable

ENTRIES = "entries"
FLAGS = "flags"
RATINGS = "ratings"
MANIFEST = "gitjournal.yaml"
BINDING = ".gitjournal.yaml"
"""In a code repository: it names the journal, and may list decision records."""
JOURNAL_BRANCH = "journal"
"""Where a journal lives when it shares a code repository's remote."""
MAILMAP = ".mailmap"

UNDATED = "undated"
MAX_FLAT = 2_500
"""Files directly in an `undated` folder. With its 100 subfolders, that is under the 3,000 that GitHub advises."""

MIN_ID = 10**14
ID_DIGITS = 15
_ID_COUNT = 9 * 10**14
_NAMED_BY_ID = re.compile(r".*/([1-9][0-9]{14})\.ya?ml", re.IGNORECASE | re.DOTALL)
_RATING = re.compile(rf"{RATINGS}/([1-9][0-9]{{14}})/[0-9A-Za-z_-]{{1,64}}\.yaml")


def new_id() -> int:
    """A random id of 15 digits."""
    return MIN_ID + secrets.randbelow(_ID_COUNT)


def derived_id(source: str) -> int:
    """A deterministic id, from a hash of this text."""
    digest = hashlib.sha256(source.encode("utf-8", "surrogateescape")).digest()
    return MIN_ID + int.from_bytes(digest) % _ID_COUNT


def is_in_record_folder(path: str) -> bool:
    return path.partition("/")[0] in (ENTRIES, FLAGS)


def is_record_path(path: str) -> bool:
    return is_in_record_folder(path) and path.lower().endswith((".yaml", ".yml"))


def is_rating_path(path: str) -> bool:
    return bool(_RATING.fullmatch(path))


def new_rating_path(entry_id: int) -> str:
    return f"{RATINGS}/{entry_id}/{secrets.token_hex(6)}.yaml"


def id_of_path(path: str) -> int:
    """A record's id: its file's name, or for any other name one derived from the path.

    A rating has the id of its entry, so a purge removes both.
    """
    match = _RATING.fullmatch(path) or _NAMED_BY_ID.fullmatch(path)
    return int(match[1]) if match else derived_id(path)


def path_for(record_id: int, timestamp: str | None, *, is_flag: bool) -> str:
    """Where a new record is stored, such as `entries/2025/01/31/<id>.yaml`."""
    day = timestamp[:10].replace("-", "/") if timestamp else UNDATED
    return f"{FLAGS if is_flag else ENTRIES}/{day}/{record_id}.yaml"


def avoid_blocking_files(path: str, is_file: Callable[[str], object]) -> str:
    """The path, or one directly under `entries` or `flags` if a file has the name of one of its folders."""
    parts = path.split("/")
    is_blocked = any(is_file("/".join(parts[:count])) for count in range(2, len(parts)))
    return f"{parts[0]}/{parts[-1]}" if is_blocked else path


class Placement:
    """Chooses paths for new records, using subfolders once the `undated` folder is full.

    Until then the paths match those of older clients, so both store a record in the same file.
    """

    def __init__(self, paths: Iterable[str]) -> None:
        self._files = set(paths)
        self._sizes = Counter(path.rpartition("/")[0] for path in self._files)

    def place(self, record_id: int, timestamp: str | None, *, is_flag: bool) -> str:
        path = path_for(record_id, timestamp, is_flag=is_flag)
        folder, _, name = path.rpartition("/")
        self._sizes[folder] += 1
        if not timestamp and self._sizes[folder] > MAX_FLAT:
            path = f"{folder}/{record_id % 100:02}/{name}"
        return avoid_blocking_files(path, self._files.__contains__)
