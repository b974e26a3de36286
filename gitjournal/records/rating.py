"""`Rating`: one person's verdict on an entry, as stored in its file.

Each rating is a new file that is never changed, so ratings cannot conflict. A person's latest one counts.
"""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from gitjournal.records import fields, times
from gitjournal.records.record import Record
from gitjournal.records.yaml_files import BadFile, Bare, read_yaml, write_yaml

HELPED, WRONG, WITHDRAWN = RATINGS = ("helped", "wrong", "none")
MAX_NOTE_CHARACTERS = 1_000
_REQUIRED = ("author", "timestamp", "rating", "version")
_READERS = {**dict.fromkeys((*_REQUIRED, "note"), fields.text), "timestamp": fields.timestamp}


@dataclass(frozen=True)
class Rating:
    author: str
    timestamp: str
    rating: str
    version: str
    """The `rated_version` of the entry at that time."""
    note: str = ""

    def to_yaml(self) -> bytes:
        return write_yaml(fields.without_empty({**vars(self), "timestamp": Bare(self.timestamp)}))


def parse_rating(data: bytes) -> Rating:
    """Reads a rating's file. Raises `BadFile`."""
    known, _ = fields.read_document(read_yaml(data), _READERS)
    if not all(map(known.get, _REQUIRED)) or known["rating"] not in RATINGS:
        raise BadFile("it is not a complete rating; remove it, and use `gitjournal rate`")
    return Rating(**known)


def try_parse_rating(data: bytes | None) -> Rating | None:
    """The rating, or None if the file is missing or invalid."""
    try:
        return None if data is None else parse_rating(data)
    except BadFile:
        return None


def rated_version(record: Record) -> str:
    """A hash of an entry's text and triggers. A `wrong` rating holds only while it stays the same."""
    parts = [record.content.strip(), *map(sorted, record.triggers)]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def timestamp_after(previous: Rating | None) -> str:
    """The present time, or just after the previous rating if a wrong clock dated that later."""
    now = times.now()
    if previous and previous.timestamp >= now:
        with suppress(OverflowError):
            return times.stamp(datetime.fromisoformat(previous.timestamp) + timedelta(milliseconds=1))
    return now
