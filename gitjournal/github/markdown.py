"""Markdown for comments and step summaries.

Stored text is always quoted as code, so that the host finds no mention, link or tag in it.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from gitjournal.journal.revisions import Edit, line_diff
from gitjournal.records.record import Record
from gitjournal.records.secret_scan import redact
from gitjournal.records.text import excerpt

# GitHub refuses a comment of more than 65,536 characters.
_MAX_CHARACTERS = 60_000
_WIDTH = 100

_VERBS = {"created": "Added", "edited": "Changed", "settled": "Changed", "deleted": "Removed"}


def span(text: object, limit: int = 200) -> str:
    """Quotes text as a one-line code span, cut short and with secrets taken out."""
    line = excerpt(str(text), limit)
    ticks = _fence(line, 1)
    return f"{ticks} {line} {ticks}" if "`" in line or not line else f"`{line}`"


def block(text: str, language: str = "text", limit: int = 3_000) -> str:
    """Quotes text as a code block, wrapped, cut short and with secrets taken out."""
    redacted = redact(text)
    redacted = redacted if len(redacted) <= limit else redacted[:limit] + "…"
    lines = ["".join(char if char.isprintable() else " " for char in line) for line in redacted.splitlines()]
    # A fence does not wrap by itself. In a diff, each part of a line keeps its sign.
    wrapped = "\n".join(
        textwrap.fill(
            line, _WIDTH, subsequent_indent=line[:1] if language == "diff" else "", break_on_hyphens=False
        )
        for line in lines
    )
    ticks = _fence(wrapped, 3)
    return f"{ticks}{language}\n{wrapped}\n{ticks}"


def join_within_limit(parts: Sequence[str]) -> str:
    """Joins as many whole parts as fit in a comment."""
    fitting_parts: list[str] = []
    size = 0
    for part in parts:
        size += len(part.encode()) + 2
        if size > _MAX_CHARACTERS:
            return "\n\n".join([*fitting_parts, "The rest does not fit here."])
        fitting_parts.append(part)
    return "\n\n".join(fitting_parts)


def pluralize(count: int, singular: str, plural: str) -> str:
    return f"{count:,} {singular if count == 1 else plural}"


def _fence(text: str, min_length: int) -> str:
    return "`" * max([min_length, *(len(run) + 1 for run in re.findall("`+", text))])


def edit_verb(edit: Edit) -> str:
    return _VERBS.get(edit.action, edit.action.capitalize())


def format_record_name(entry_id: int, record: Record, author: str | None) -> str:
    kind = span(record.label) if record.label else "entry"
    if record.flag_type:
        kind = f"{span(record.flag_type)} flag"
    return f"{kind} {entry_id}{f' by {span(author)}' if author else ''}"


def describe_edit(edit: Edit) -> str:
    """Describes one edit: its kind, the record, and the text or fields that changed."""
    record = edit.before if edit.action == "deleted" else edit.after
    if record is None or record.deleted:
        return f"**Removed** {edit.entry_id}, whose text is not on this branch."
    heading = f"**{edit_verb(edit)}** {format_record_name(edit.entry_id, record, record.author)}"
    if edit.action in ("created", "restored", "deleted"):
        tags = f", tagged {', '.join(map(span, record.tags[:10]))}" if record.tags else ""
        return f"{heading}{tags}:\n\n{block(record.content)}"
    changes = edit.fields
    content = changes.pop("content", None)
    parts = [
        f"{heading}:",
        "\n".join(_describe_field(name, *values) for name, values in list(changes.items())[:20]),
    ]
    if content:
        parts.append(block(line_diff(*content), "diff"))
    elif not changes:
        parts.append("Its text and its fields read the same as before.")
    return "\n\n".join(filter(None, parts))


def _describe_field(name: str, old: Any, new: Any) -> str:
    before, after = (span(", ".join(_flatten(value))) for value in (old, new))
    if old is None:
        return f"- {span(name)} is now {after}."
    if new is None:
        return f"- {span(name)} was {before}, and is gone."
    return f"- {span(name)} was {before}, and is now {after}."


def _flatten(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield " ".join(f"{key}: {', '.join(_flatten(item))}" for key, item in value.items())
    elif isinstance(value, list):
        for item in value:
            yield from _flatten(item)
    else:
        yield str(value)
