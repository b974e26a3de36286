"""Works out what happened to cited text: its last version in history, its current location, and a short diff."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from gitjournal.codebase.citations.project import Project, Text, text_of
from gitjournal.codebase.symbols import outline_of, own_name
from gitjournal.git.checkout import COMMIT
from gitjournal.records.citation import Citation, Lines
from gitjournal.records.diff import common_runs, edits
from gitjournal.records.secret_scan import REDACTED, find_secrets

MAX_DIFF_CHARACTERS = 400
_MAX_LINES = 8
_MAX_LINES_PER_SIDE = 3
_MAX_LINE_WIDTH = 90
_LEADING_CHARACTERS = 30
_MAX_SCANNED = 20_000
_ELLIPSIS = "…"
_WORD = re.compile(rb"[\w\x80-\xff]+")
_COPY = re.compile(r"([1-9][0-9]{0,8})/([1-9][0-9]{0,8})")

_FIRST_VERSIONS, _MAX_VERSIONS = 8, 200
_MAX_FOLDER_VERSIONS = 20
_MAX_PARSED_BYTES = 4 * 1024 * 1024


def lines_now(then: Text, lines: Lines, now: Text) -> Lines | None:
    """The lines that replace an earlier range. None if it was removed or cannot be found after a rewrite."""
    start, end = lines[0] - 1, lines[1]
    first, last = start, end
    for span in edits(then.lines, now.lines):
        growth = (span.new_end - span.new_start) - (span.old_end - span.old_start)
        if span.old_end <= start:
            first, last = first + growth, last + growth
        elif span.old_start < end:
            above, below = max(0, start - span.old_start), max(0, span.old_end - end)
            if span.old_start <= start and end <= span.old_end and (above or below) and growth:
                return _most_similar_range(then, lines, now, range(span.new_start, span.new_end))
            if above:
                first = min(span.new_start + above, span.new_end)
            last = min(last, span.new_end) if below else last + growth
    return now.trimmed((first + 1, last))


def _most_similar_range(then: Text, lines: Lines, now: Text, among: range) -> Lines | None:
    """The range of the same length that shares the most words with `lines`, if it shares over half."""
    size, words = lines[1] - lines[0] + 1, set(_words(then.raw_lines(lines)))
    if len(among) * size > _MAX_SCANNED:
        return None
    runs = [(first + 1, min(first + size, among.stop)) for first in among]
    shared = {run: len(words.intersection(_words(now.raw_lines(run)))) for run in runs}
    best = max(runs, key=shared.__getitem__, default=None)
    return now.trimmed(best) if best and shared[best] * 2 > len(words) else None


def word_similarity(old: Sequence[bytes], new: Sequence[bytes]) -> float:
    """The share of their words that two texts have in common, from 0 to 1."""
    before, after = _words(old), _words(new)
    return 2 * sum(run.size for run in common_runs(before, after)) / max(1, len(before) + len(after))


def masked_lines(data: bytes, lines: Lines | None) -> list[bytes]:
    """These lines of a file, or all, with secrets masked.

    The whole file is scanned, since a line from the middle of a private key does not look like a secret.
    """
    text = data.decode("utf-8", "surrogateescape")
    parts, position = [], 0
    for secret in find_secrets(text):
        line_ends = re.sub(r"[^\r\n]+", " ", text[secret.start : secret.end]).strip(" ")
        parts += [text[position : secret.start], REDACTED, line_ends]
        position = secret.end
    return Text("".join([*parts, text[position:]]).encode("utf-8", "surrogateescape")).raw_lines(lines)


def short_diff(old: Sequence[bytes], new: Sequence[bytes]) -> str | None:
    """The first removed and added lines. As in a fingerprint, whitespace does not count. None for binary data."""
    if any(b"\0" in line for line in (*old, *new)):
        return None
    old, new = ([line for line in side if line.strip()] for side in (old, new))
    before, after = ([b"".join(line.split()) for line in side] for side in (old, new))
    shown: list[str] = []
    for old_start, old_end, new_start, new_end in edits(before, after):
        if len(shown) > _MAX_LINES:
            break
        if b"".join(before[old_start:old_end]) != b"".join(after[new_start:new_end]):
            shown += _hunk(old[old_start:old_end], new[new_start:new_end])
    return truncate_diff("\n".join(shown), MAX_DIFF_CHARACTERS) or None


def folder_diff(old: Mapping[str, str], new: Mapping[str, str]) -> str | None:
    """The names of the files that were removed (-), added (+) or edited (~), given their fingerprints."""
    lines = [
        f"{'-' if name not in new else '~' if name in old else '+'} {_truncate_line(name, 0)}"
        for name in sorted(old.keys() | new.keys())
        if old.get(name) != new.get(name)
    ]
    return truncate_diff("\n".join(lines), MAX_DIFF_CHARACTERS) or None


def truncate_diff(diff: str, max_characters: int) -> str:
    """A diff cut after a whole line. Empty if not even one fits."""
    lines = diff.split("\n")
    if len(diff) <= max_characters and len(lines) <= _MAX_LINES:
        return diff
    lines = lines[: _MAX_LINES - 1]
    while lines and (lines[-1] == _ELLIPSIS or len("\n".join([*lines, _ELLIPSIS])) > max_characters):
        lines.pop()
    return "\n".join([*lines, _ELLIPSIS]) if lines else ""


def _hunk(old: Sequence[bytes], new: Sequence[bytes]) -> list[str]:
    """Removed and added lines, interleaved where they pair up so that truncation keeps some of both."""
    removed, added = _display_lines(old), _display_lines(new)
    differences = [_first_difference(*pair) for pair in zip_longest(removed, added, fillvalue="")]
    removed = [f"- {line}" for line in map(_truncate_line, removed, differences)]
    added = [f"+ {line}" for line in map(_truncate_line, added, differences)]
    if len(old) == len(new):
        lines = [line for pair in zip(removed, added, strict=False) for line in pair]
    else:
        lines = removed[: 2 if new else None] + added
    if len(lines) < len(old) + len(new):
        lines.append(_ELLIPSIS)
    return lines


def _first_difference(old: str, new: str) -> int:
    shorter = min(len(old), len(new))
    return next((index for index in range(shorter) if old[index] != new[index]), shorter)


def _display_lines(lines: Sequence[bytes]) -> list[str]:
    text = b"\n".join(lines[:_MAX_LINES_PER_SIDE])[:_MAX_SCANNED].decode("utf-8", "replace")
    return [" ".join(line.split()) for line in text.split("\n") if line]


def _truncate_line(line: str, differs_at: int) -> str:
    """A line cut to the part around its first difference."""
    if len(line) > _MAX_LINE_WIDTH and differs_at > _MAX_LINE_WIDTH - _LEADING_CHARACTERS:
        line = _ELLIPSIS + line[differs_at - _LEADING_CHARACTERS :]
    line = line if len(line) <= _MAX_LINE_WIDTH else line[: _MAX_LINE_WIDTH - 1] + _ELLIPSIS
    return "".join(character if character.isprintable() else " " for character in line)


def _words(lines: Sequence[bytes]) -> list[bytes]:
    return _WORD.findall(b"\n".join(lines))


@dataclass(frozen=True)
class CitedVersion:
    """A version of the cited file or folder."""

    commit: str
    path: str
    data: bytes
    lines: Lines | None = None
    changed_in: str | None = None
    """The commit that changed this version."""


def last_version(project: Project, citation: Citation, names: list[str]) -> CitedVersion | None:
    """The latest version with the cited text, under any of these names, which come oldest first.

    It goes by the text, since a squash or a rebase often replaces the cited commit.
    """
    parsed_bytes = 0
    for name in reversed(names):
        for version in _versions(project, citation, name):
            if found := _with_cited_text(project, citation, version):
                parsed_bytes += len(found.data) if citation.symbol else 0
                if parsed_bytes > _MAX_PARSED_BYTES:
                    return None
                if _is_whole_symbol(citation, found):
                    return found
    return None


def version_as_cited(project: Project, citation: Citation) -> CitedVersion | None:
    """The version at the cited commit, which may lie further back than `last_version` goes."""
    commit, path = citation.commit or "", citation.path or ""
    (data,) = project.checkout.read_at(commit, [path])
    return _with_cited_text(project, citation, CitedVersion(commit, path, data or b""))


def _versions(project: Project, citation: Citation, path: str) -> Iterator[CitedVersion]:
    """The version at HEAD, then the one before each change, back to the cited commit."""
    if project.head and (path.endswith("/") or project.blob_id(path)):
        yield CitedVersion(project.head, path, project.at_head(path) or b"")
    # Most of the time goes into walking the history. A squash or a rebase may have removed the cited commit.
    since = ("--ignore-missing", f"^{citation.commit}") if COMMIT.fullmatch(citation.commit or "") else ()
    done = 0
    # There are two batches, since the text is usually near HEAD.
    for limit in (_FIRST_VERSIONS, _MAX_FOLDER_VERSIONS if path.endswith("/") else _MAX_VERSIONS):
        changes = project.changes_to(path, limit, *since)
        # A merge mostly passes on what one of its commits changed.
        commits = sorted(list(changes)[done:], key=lambda commit: len(changes[commit]) > 1)
        steps = [(parent, commit) for commit in commits for parent in changes[commit]]
        contents = project.checkout.read_versions([(parent, path) for parent, _ in steps])
        for (parent, commit), data in zip(steps, contents, strict=True):
            if data is not None or path.endswith("/"):
                yield CitedVersion(parent, path, data or b"", changed_in=commit)
        if (done := len(changes)) < limit:
            return


def _with_cited_text(project: Project, citation: Citation, version: CitedVersion) -> CitedVersion | None:
    if version.path.endswith("/"):
        fingerprint = project.folder_fingerprint(version.path, version.commit)
    elif citation.lines is None:
        fingerprint = text_of(version.data).fingerprint()
    else:
        place = cited_occurrence(
            citation, text_of(version.data).find_all(citation.fingerprint or "", citation.lines)
        )
        return replace(version, lines=place) if place else None
    return version if fingerprint == citation.fingerprint else None


def _is_whole_symbol(citation: Citation, version: CitedVersion) -> bool:
    """A symbol that grew at its end still contains its old text."""
    if not (citation.symbol and version.lines):
        return True
    outline, name = outline_of(version.path, version.data), own_name(citation.symbol)
    places = [symbol.lines for symbol in outline.symbols if own_name(symbol.name) == name]
    return version.lines in places or not (places or outline.is_complete)


def cited_occurrence(citation: Citation, occurrences: list[Lines]) -> Lines | None:
    """Which of the text's occurrences is cited: by its number, or else the nearest. None if there are fewer now."""
    copy = _COPY.fullmatch(citation.copy or "")
    number, count = (int(copy[1]), int(copy[2])) if copy else (1, 1)
    if len(occurrences) < count:
        return None
    if number <= count == len(occurrences):
        return occurrences[number - 1]
    line = citation.lines[0] if citation.lines else 1
    return min(occurrences, key=lambda place: abs(place[0] - line))
