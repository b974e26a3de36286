"""Markdown for comments and step summaries.

Stored text is always quoted as code, so that the host finds no mention, link or tag in it.
"""

import re
import textwrap
from typing import Any

from gitjournal.journal.revisions import Edit, line_diff
from gitjournal.records.record import Record
from gitjournal.records.secret_scan import redact
from gitjournal.records.text import excerpt, printable_line

# GitHub refuses a comment of more than 65,536 characters.
_MAX_CHARACTERS = 60_000
_WIDTH = 100
TRUNCATED = "The rest does not fit here."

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
    lines = []
    for line in redacted.splitlines():
        printable = printable_line(line)
        # A fence does not wrap by itself. In a diff, each part of a line keeps its sign.
        sign = printable[:1] if language == "diff" else ""
        lines.append(textwrap.fill(printable, _WIDTH, subsequent_indent=sign, break_on_hyphens=False))
    wrapped = "\n".join(lines)
    ticks = _fence(wrapped, 3)
    return f"{ticks}{language}\n{wrapped}\n{ticks}"


def summary(*parts: str) -> str:
    """Joins as many whole parts as fit in a comment, under our heading."""
    text = "### Team journal"
    for part in parts:
        if len(text.encode()) + len(part.encode()) > _MAX_CHARACTERS:
            return f"{text}\n\n{TRUNCATED}"
        text += f"\n\n{part}"
    return text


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
    field_lines = [_describe_field(name, *values) for name, values in list(changes.items())[:20]]
    parts = [f"{heading}:", "\n".join(field_lines)]
    if content:
        parts.append(block(line_diff(*content), "diff"))
    elif not changes:
        parts.append("Its text and its fields read the same as before.")
    return "\n\n".join(filter(None, parts))


def _describe_field(name: str, old: Any, new: Any) -> str:
    before = "" if old is None else f"was {span(_on_one_line(old))}, and "
    after = "gone" if new is None else f"now {span(_on_one_line(new))}"
    return f"- {span(name)} {before}is {after}."


def _on_one_line(value: Any) -> str:
    if isinstance(value, dict):
        return " ".join(f"{key}: {_on_one_line(item)}" for key, item in value.items())
    return ", ".join(map(_on_one_line, value)) if isinstance(value, list) else str(value)
