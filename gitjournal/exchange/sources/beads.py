"""Reads the `issues.jsonl` of the beads issue tracker: a to-do for each issue."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from gitjournal.calls.call import Call
from gitjournal.exchange import incoming
from gitjournal.exchange.incoming import Source, SourceFile, Updatable, is_marked_deleted, tolerant_record
from gitjournal.exchange.sources import formats
from gitjournal.exchange.sources.folder import read_source
from gitjournal.exchange.sources.formats import Line, PathFormat, is_true, private_mark, read_lines
from gitjournal.git.committing import UNKNOWN
from gitjournal.records import fields, vocabulary
from gitjournal.records.paths import derived_id
from gitjournal.records.text import normalized

_FOLDER, _FILE, _DELETIONS = ".beads", "issues.jsonl", "deletions.jsonl"
_TOMBSTONE = "tombstone"
_STATUSES = {status: status for status in vocabulary.STATUSES} | {
    "closed": vocabulary.DONE,
    "hooked": "in_progress",
    _TOMBSTONE: vocabulary.CANCELLED,
}
# These issue types are not tasks, so they do not become to-dos.
_OTHER_TYPES = {"decision": "project_decision", "message": vocabulary.DISCUSSION}
_OTHER_TYPES |= dict.fromkeys(("event", "agent", "role", "rig"), "other")
_LINK_TYPES = {
    "blocks": "blocked_by",
    "waits-for": "blocked_by",
    "parent-child": "implements",
    "discovered-from": "evolves_from",
    "replies-to": "response_to",
}
# For these types, a beads dependency points in the opposite direction to our link.
_REVERSED_LINK_TYPES = {"supersedes": "supersedes", "caused-by": "caused"}
_SECTIONS = {
    "description": "",
    "design": "## Design\n\n",
    "acceptance_criteria": "## Acceptance criteria\n\n",
    "notes": "## Notes\n\n",
    "close_reason": "## Why it was closed\n\n",
}
_COMMENT_KEYS = {"id", "issue_id", "author", "text", "created_at"}


@dataclass
class _Issue:
    key: str
    line: Line
    links: dict[tuple[int, str], str] = field(default_factory=dict)
    """What beads calls each link, by its target and our type."""

    @property
    def id(self) -> int:
        # Many projects have a `bd-1`.
        return derived_id(f"beads\n{self.key}\n{self.time('created_at')[:19]}")

    @property
    def status(self) -> str:
        status = vocabulary.loose_term(str(self.line.fields.get("status") or vocabulary.OPEN))
        return _TOMBSTONE if status == "deleted" or is_marked_deleted(self.line.fields) else status

    @property
    def is_deleted(self) -> bool:
        return self.status == _TOMBSTONE

    @cached_property
    def why_private(self) -> str:
        if is_true(self.line.fields.get("ephemeral") or self.line.fields.get("wisp")):
            return "beads keeps an ephemeral issue on one machine"
        return private_mark(self.line.fields)

    def time(self, key: str) -> str:
        with suppress(ValueError):
            return fields.timestamp(self.line.fields.get(key, ""))
        return ""


def _is_beads(path: Path, start: bytes) -> bool:
    distinctive_keys = {"issue_type", "priority", *(["status"] if path.name == _FILE else [])}
    return (path.parent.name, path.name) == (_FOLDER, _FILE) or any(
        _is_memory(line) or ({"id", "title"} <= line.keys() and bool(line.keys() & distinctive_keys))
        for line in formats.first_objects(path)
    )


def _is_memory(line: Mapping[str, Any]) -> bool:
    return line.get("_type") == "memory" and all(isinstance(line.get(key), str) for key in ("key", "value"))


def _read_folder(folder: Path, call: Call) -> Source:
    """Reads only the issues: the rest is beads' manual, logs and merge leftovers."""
    source = read_source(folder / _FILE, call)
    source.notices.append(f"Only {folder / _FILE} was read.")
    return source


def _read(path: Path, call: Call) -> Source:
    source, file = Source("beads issues"), incoming.source_files([path])[path]
    issues: dict[str, _Issue] = {}
    for line in read_lines(path, source):
        if _is_memory(line.fields):
            with source.reading(line.name):
                source.items.append(_memory_to_record(line, file))
        elif not ((key := _key(line)) and isinstance(line.fields.get("title"), str)):
            source.skipped.append((line.name, "it is not an issue: it needs an `id` and a `title`"))
        elif key in issues:
            # A merge in git may keep the lines of both sides.
            both = (issues[key], _Issue(key, line))
            older, issues[key] = sorted(both, key=lambda issue: (issue.is_deleted, issue.time("updated_at")))
            source.skipped.append((older.line.name, "another line has a later version of this issue"))
        else:
            issues[key] = _Issue(key, line)
    _apply_deletions(path.with_name(_DELETIONS), issues)
    for issue in issues.values():
        _add_links(issue, issues)
    for issue in issues.values():
        with source.reading(issue.line.name):
            source.items.append(_issue_to_record(issue, file))
    return source


def _key(line: Line) -> str:
    key = line.fields.get("id")
    return normalized("NFC", key.strip()) if isinstance(key, str) else ""


def _apply_deletions(path: Path, issues: dict[str, _Issue]) -> None:
    """Before it had tombstones, beads listed deleted issues in a file of their own."""
    for line in filter(_key, read_lines(path, Source("")) if path.is_file() else ()):
        key = _key(line)
        issue = issues.setdefault(key, _Issue(key, Line(line.name, {"id": key, "title": ""}, [])))
        # An id can be used again after a deletion.
        deleted_at = _Issue(key, line).time("ts")
        if not deleted_at or deleted_at >= issue.time("created_at"):
            issue.line.fields["status"] = _TOMBSTONE


def _add_links(issue: _Issue, issues: Mapping[str, _Issue]) -> None:
    dependencies = issue.line.fields.get("dependencies", [])
    for dependency in dependencies if isinstance(dependencies, list) else [dependencies]:
        dependency_fields = dependency if isinstance(dependency, dict) else {}
        other = issues.get(str(dependency_fields.get("depends_on_id")))
        kind = str(dependency_fields.get("type", "blocks"))
        if other is None or other.is_deleted or bool(other.why_private) != bool(issue.why_private):
            issue.line.adjustments.append("a dependency on a deleted, missing or private issue got no link")
        elif kind not in _REVERSED_LINK_TYPES:
            issue.links[other.id, _LINK_TYPES.get(kind, vocabulary.DEFAULT_LINK_TYPE)] = kind
        elif not issue.is_deleted:
            other.links[issue.id, _REVERSED_LINK_TYPES[kind]] = kind


def _issue_to_record(issue: _Issue, file: SourceFile) -> Updatable:
    rest, adjustments = dict(issue.line.fields), issue.line.adjustments
    del rest["id"]
    parts = [f"# {issue.key}: {rest.pop('title').strip()}"]
    parts += [heading + text for key, heading in _SECTIONS.items() if (text := _take_text(rest, key))]
    parts += _take_comments(rest)
    kind = _take_text(rest, "issue_type")
    is_pinned = issue.status == "pinned" or is_true(rest.get("pinned"))
    entry_type = _OTHER_TYPES.get(kind, "technical_note" if is_pinned else vocabulary.TODO)
    priority = f"p{rest['priority']}" if str(rest.get("priority")).isdecimal() else ""
    tags = [kind, *_take_labels(rest), priority]
    if issue.status not in _STATUSES:
        tags.append(issue.status)
        if entry_type == vocabulary.TODO:
            adjustments.append("to-dos have no such status, so it is open, with the status as a tag")
    record_fields = {
        "timestamp": rest.pop("created_at", None),
        "author": _take_text(rest, "created_by") or UNKNOWN,
        "entry_type": entry_type,
        "status": _STATUSES.get(issue.status, vocabulary.OPEN) if entry_type == vocabulary.TODO else None,
        "assignee": rest.pop("assignee", None) or None,
        # The day where it was set, which may be another in UTC.
        "due": str(rest.get("due_at", "")).partition("T")[0] or None,
        "tags": tags,
        "links": [
            {"to": to, "type": link_type, "description": beads_type}
            for (to, link_type), beads_type in sorted(issue.links.items())
        ],
        "content": "\n\n".join(parts),
        "source_fields": rest or None,
    }
    item = _item(issue.line, issue.key, issue.id, record_fields, file, issue.why_private)
    item.is_deleted, item.has_own_id = issue.is_deleted, item.record.timestamp is not None
    return item


def _memory_to_record(line: Line, file: SourceFile) -> Updatable:
    key, text = line.fields["key"], line.fields["value"]
    rest = {name: value for name, value in line.fields.items() if name not in ("_type", "key", "value")}
    record_fields = {"entry_type": "learning", "content": f"# {key}\n\n{text}", "source_fields": rest or None}
    why_private = "beads treats an agent's memories as sensitive"
    return _item(line, key, derived_id(f"beads memory\n{key}"), record_fields, file, why_private)


def _item(
    line: Line, key: str, item_id: int, record_fields: dict[str, Any], file: SourceFile, why_private: str
) -> Updatable:
    record = tolerant_record(record_fields | {"source_item": key}, line.adjustments)
    item = Updatable(f"{line.name} {key}", item_id, record, line.adjustments, file=file)
    item.is_private, item.why_private = bool(why_private), why_private
    item.is_never_shared, item.is_deleted = bool(private_mark(line.fields)), is_marked_deleted(line.fields)
    return item


def _take_text(rest: dict[str, Any], key: str) -> str:
    """Removes a value and returns it, if it is text. Anything else stays among the kept fields."""
    return str(rest.pop(key)).strip() if isinstance(rest.get(key), str) else ""


def _take_labels(rest: dict[str, Any]) -> tuple[str, ...]:
    with suppress(ValueError):
        labels = fields.words(rest.get("labels", []))
        rest.pop("labels", None)
        return labels
    return ()


def _take_comments(rest: dict[str, Any]) -> list[str]:
    listed = rest["comments"] if isinstance(rest.get("comments"), list) else []
    comments = [item for item in listed if isinstance(item, dict) and isinstance(item.get("text"), str)]
    if listed and comments == listed and all(comment.keys() <= _COMMENT_KEYS for comment in comments):
        del rest["comments"]
    return [
        f"## Comment by {comment.get('author') or UNKNOWN}, {comment.get('created_at', 'undated')}\n\n"
        f"{comment['text'].strip()}"
        for comment in comments
    ]


BEADS_FOLDER = PathFormat(25, lambda path, _: path.name == _FOLDER and (path / _FILE).is_file(), _read_folder)
BEADS_ISSUES = PathFormat(72, _is_beads, _read)
