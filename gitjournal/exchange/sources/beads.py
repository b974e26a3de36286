"""Reads the `issues.jsonl` of the beads issue tracker: a to-do for each issue."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gitjournal.calls.call import Call
from gitjournal.exchange.incoming import (
    DATE_OF_IMPORT,
    Incoming,
    Origin,
    Skipped,
    Source,
    SourceFile,
    is_marked_deleted,
    marked_ignored,
    source_files,
    tolerant_record,
)
from gitjournal.exchange.sources.formats import (
    Line,
    PathFormat,
    first_objects,
    is_true,
    private_mark,
    read_lines,
)
from gitjournal.git.checkout import why_ignored
from gitjournal.git.committing import UNKNOWN
from gitjournal.records import fields, vocabulary
from gitjournal.records.paths import derived_id
from gitjournal.records.text import normalized
from gitjournal.records.yaml_files import BadFile

_FOLDER, _FILE, _DELETIONS = ".beads", "issues.jsonl", "deletions.jsonl"
_TOMBSTONE = "tombstone"
_STATUSES = {status: status for status in vocabulary.STATUSES} | {
    "closed": vocabulary.DONE,
    "hooked": "in_progress",
    _TOMBSTONE: vocabulary.CANCELLED,
}
# These issue types are not tasks, so they do not become to-dos.
_OTHER_TYPES = {"decision": "project_decision", "message": vocabulary.DISCUSSION} | dict.fromkeys(
    ("event", "agent", "role", "rig"), "other"
)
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

    @property
    def why_private(self) -> str:
        if is_true(self.line.fields.get("ephemeral") or self.line.fields.get("wisp")):
            return "beads keeps an ephemeral issue on one machine"
        return private_mark(self.line.fields)

    def time(self, key: str) -> str:
        with suppress(ValueError):
            return fields.timestamp(self.line.fields.get(key, ""))
        return ""


def _is_beads(path: Path, start: bytes) -> bool:
    distinctive_keys = {"issue_type", "priority"}
    if path.name == _FILE:
        distinctive_keys.add("status")
    return (path.parent.name, path.name) == (_FOLDER, _FILE) or any(
        _is_memory(json_object)
        or ({"id", "title"} <= json_object.keys() and bool(json_object.keys() & distinctive_keys))
        for json_object in first_objects(path)
    )


def _is_memory(json_object: Mapping[str, Any]) -> bool:
    return json_object.get("_type") == "memory" and all(
        isinstance(json_object.get(key), str) for key in ("key", "value")
    )


def _read(path: Path, call: Call) -> Source:
    return Source("beads issues", list(_items(source_files([path])[path])))


def _read_beads_folder(folder: Path, call: Call) -> Source:
    """Reads only the issues: the rest is beads' manual, logs and merge leftovers."""
    file = folder / _FILE
    source = _read(file, call)
    source.items = marked_ignored(source.items, why_ignored([file], folder).get(file, ""))
    source.notices.append(f"Only {file} was read.")
    return source


def _items(file: SourceFile) -> Iterator[Incoming | Skipped]:
    versions = defaultdict(list)
    for line in read_lines(file.path):
        if isinstance(line, Skipped):
            yield line
        elif _is_memory(line.fields):
            yield _memory_to_record(line, file)
        elif (key := _key(line)) and isinstance(line.fields.get("title"), str):
            versions[key].append(_Issue(key, line))
        else:
            yield Skipped(line.name, "it is not an issue: it needs an `id` and a `title`")
    issues = {}
    for key, issue_versions in versions.items():
        # A merge in git may keep the lines of both sides.
        *earlier, issues[key] = sorted(
            issue_versions, key=lambda issue: (issue.is_deleted, issue.time("updated_at"))
        )
        yield from (
            Skipped(older.line.name, "another line has a later version of this issue") for older in earlier
        )
    _apply_deletions(file.path.with_name(_DELETIONS), issues)
    for issue in issues.values():
        _add_links(issue, issues)
    for issue in issues.values():
        try:
            yield _issue_to_record(issue, file)
        except BadFile as error:
            yield Skipped(issue.line.name, error.cause)


def _key(line: Line) -> str:
    key = line.fields.get("id")
    return normalized("NFC", key.strip()) if isinstance(key, str) else ""


def _apply_deletions(path: Path, issues: dict[str, _Issue]) -> None:
    """Before it had tombstones, beads listed deleted issues in a file of their own."""
    for line in read_lines(path) if path.is_file() else ():
        if isinstance(line, Skipped) or not (key := _key(line)):
            continue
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


def _issue_to_record(issue: _Issue, file: SourceFile) -> Incoming:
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
        "source_item": issue.key,
        "source_fields": rest or None,
    }
    record = tolerant_record(record_fields, adjustments)
    return Incoming(
        f"{issue.line.name} {issue.key}",
        issue.id,
        record,
        record.author,
        bool(issue.why_private),
        adjustments,
        Origin(file, issue.key, record.content, has_own_id=record.timestamp is not None),
        issue.why_private,
        () if record.timestamp else (DATE_OF_IMPORT,),
        is_never_shared=bool(private_mark(issue.line.fields)),
        is_deleted=issue.is_deleted,
    )


def _memory_to_record(line: Line, file: SourceFile) -> Incoming:
    key, text = line.fields["key"], line.fields["value"]
    rest = {name: value for name, value in line.fields.items() if name not in ("_type", "key", "value")}
    record_fields = {"entry_type": "learning", "content": f"# {key}\n\n{text}", "source_item": key}
    record = tolerant_record(record_fields | {"source_fields": rest or None}, line.adjustments)
    return Incoming(
        f"{line.name} {key}",
        derived_id(f"beads memory\n{key}"),
        record,
        None,
        True,
        line.adjustments,
        Origin(file, key, record.content),
        "beads treats an agent's memories as sensitive",
        (DATE_OF_IMPORT,),
        is_never_shared=bool(private_mark(line.fields)),
        is_deleted=is_marked_deleted(line.fields),
    )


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
    comments = [
        comment for comment in listed if isinstance(comment, dict) and isinstance(comment.get("text"), str)
    ]
    if listed and comments == listed and all(comment.keys() <= _COMMENT_KEYS for comment in comments):
        del rest["comments"]
    return [
        f"## Comment by {comment.get('author') or UNKNOWN}, {comment.get('created_at', 'undated')}\n\n"
        f"{comment['text'].strip()}"
        for comment in comments
    ]


BEADS_ISSUES = PathFormat(try_order=72, recognises=_is_beads, read=_read)
BEADS_FOLDER = PathFormat(
    try_order=25,
    recognises=lambda path, _: path.name == _FOLDER and (path / _FILE).is_file(),
    read=_read_beads_folder,
)
