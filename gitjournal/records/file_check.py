"""Checks a file before it is committed to a journal: it must parse, and must not add a secret."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from gitjournal.errors import SecretDetected
from gitjournal.messages import Message
from gitjournal.records.manifest import parse_manifest, try_parse_manifest
from gitjournal.records.paths import MAILMAP, MANIFEST, is_rating_path, is_record_path
from gitjournal.records.rating import parse_rating
from gitjournal.records.record import content_words, parse_record
from gitjournal.records.secret_scan import find_secrets, has_keyword
from gitjournal.records.text import excerpt, unique_words
from gitjournal.records.yaml_files import BadFile, read_yaml

_ESCAPE = re.compile(r"(\\\\)|\\(?:[0abtnvfreNLP_]|x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4})")


class Problem(NamedTuple):
    """Why a file may not be committed."""

    path: str
    line: int | None
    cause: str

    def __str__(self) -> str:
        location = f"{self.path}, line {self.line}" if self.line else self.path
        return f"{location}: {self.cause}"


class _Secret(NamedTuple):
    text: str
    kind: str
    place: str
    line: int

    @property
    def description(self) -> Message:
        return Message("{place} holds what looks like {kind}", place=self.place, kind=self.kind)


def is_journal_file(path: str) -> bool:
    """Whether gitjournal reads this path: a record, a rating, the manifest or `.mailmap`."""
    return is_record_path(path) or is_rating_path(path) or path in (MANIFEST, MAILMAP)


def find_problem(
    path: str, data: bytes | None, old: bytes | None, *, allow_secrets: bool = False
) -> Problem | None:
    """Why `data` may not be committed in place of `old`, if anything. None means a missing file."""
    try:
        if path == MANIFEST:
            parse_manifest(data or b"")
        elif data is not None and is_record_path(path):
            parse_record(data, path)
        elif data is not None and is_rating_path(path):
            parse_rating(data)
    except BadFile as error:
        return Problem(path, error.line, error.cause)
    if path == MANIFEST and (problem := epoch_problem(data, old)):
        return Problem(path, None, problem)
    if not allow_secrets and (secret := _new_secret(data, old)):
        return Problem(path, secret.line, f"{secret.description}; remove it")
    return None


def epoch_problem(data: bytes | None, old: bytes | None) -> str | None:
    """Why a new manifest's epoch is refused. Clones use the epoch to recognise history from before a purge."""
    before, after = try_parse_manifest(old), try_parse_manifest(data)
    if before and after and after.format == before.format and after.epoch < before.epoch:
        return f"the epoch counts purges and may only rise; keep `epoch: {before.epoch}`"
    return None


def refuse_secrets(data: bytes | None, old: bytes | None) -> None:
    """Raises `SecretDetected` if `data` holds a secret that `old` did not."""
    if secret := _new_secret(data, old):
        raise SecretDetected(secret.description)


def name_quotes_text(path: str, data: bytes) -> bool:
    """Whether a hand-chosen file name repeats a word of the record's text."""
    shared_words = unique_words(path.partition("/")[2]) & content_words(data)
    return any(len(word) > 3 and not word.isdigit() for word in shared_words)


def _new_secret(data: bytes | None, old: bytes | None) -> _Secret | None:
    """The first secret that is not in `old`. A secret that was already allowed must not block later edits."""
    secrets = list(_scan_file(data))
    if not data or not secrets:
        return None
    old_secrets = {secret.text for secret in _scan_file(old)}
    for secret in secrets:
        if secret.text not in old_secrets:
            offset = data.find(secret.text.encode("utf-8", "replace"))
            return secret._replace(line=data.count(b"\n", 0, offset) + 1) if offset >= 0 else secret
    return None


def _scan_file(data: bytes | None) -> Iterator[_Secret]:
    if not data:
        return
    source = data.decode("utf-8", "replace")
    # Only an escape or UTF-16 can hide a keyword in the source, so most files need not be parsed.
    if not (has_keyword(source) or "\\" in source or "\0" in source):
        return
    try:
        document = read_yaml(data)
    except BadFile:
        pass
    else:
        # Scan the parsed values, since quoting and escapes can hide a secret in the source.
        for key, value in document.fields.items():
            matches = [(text, match) for text in _nested_strings(value) for match in find_secrets(text)]
            place = f"`{excerpt(key)}`" if matches else ""
            for text, match in matches:
                yield _Secret(text[match.start : match.end], match.kind, place, document.lines[key])
        # The source is scanned for comments and keys. An escaped line break would join two lines into one word.
        source = _ESCAPE.sub(lambda escape: escape[1] or "\n", source)
    for match in find_secrets(source):
        yield _Secret(source[match.start : match.end], match.kind, "the file", match.line)


def _nested_strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    else:
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _nested_strings(item)
