"""Terminal text: makes stored text safe to print, and reads text from standard input or an editor."""

import io
import json
import re
import shutil
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import click

from gitjournal.errors import InvalidInput, JournalError
from gitjournal.records import limits

# Escape sequences could redraw the screen, and direction marks could reorder it.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MAX_WIDTH = 110

SCREEN_COLUMNS: ContextVar[int] = ContextVar("screen_columns")
"""Set while a server prints for another process: the width of its terminal, or 0 for a pipe."""


def printable(text: object) -> str:
    return _CONTROL_CHARACTERS.sub("\ufffd", str(text).replace("\r\n", "\n"))


def printable_json(value: object) -> str:
    """JSON with the control characters escaped that `json` leaves as they are."""
    text = json.dumps(value, ensure_ascii=False, indent=2)
    return _CONTROL_CHARACTERS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def one_line(text: object) -> str:
    return " ".join(printable(text).split())


def indented(text: str, max_lines: int | None = None) -> str:
    """Indents text and truncates it to `max_lines`. Lines are wrapped for a terminal, but not for a pipe."""
    lines = printable(text).strip("\n").split("\n")
    if columns := SCREEN_COLUMNS.get(shutil.get_terminal_size().columns if sys.stdout.isatty() else 0):
        width = max(20, min(_MAX_WIDTH, columns - 4))
        lines = [
            part for line in lines for part in textwrap.wrap(line, width, break_on_hyphens=False) or [""]
        ]
    if max_lines:
        lines = [line for line in lines if line.strip()]
        if len(lines) > max_lines:
            lines = lines[:max_lines]
            lines[-1] += " …"
    return "\n".join(f"  {line}".rstrip() for line in lines)


def pluralize(count: int, singular: str, plural: str | None = None) -> str:
    noun = singular if count == 1 else plural or f"{singular}s"
    return f"{count:,} {noun}"


def count_entries(count: int) -> str:
    return pluralize(count, "entry", "entries")


def text_or_stdin(typed: str) -> str:
    if typed != "-":
        return typed
    try:
        text = io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig").read(limits.MAX_FILE_BYTES)
    except UnicodeDecodeError:
        raise InvalidInput("Standard input is not UTF-8 text.", "Save it as UTF-8, then try again.") from None
    if len(text) == limits.MAX_FILE_BYTES:
        raise InvalidInput(
            f"Standard input is far past the limit of {limits.MAX_CONTENT_CHARACTERS:,} characters.",
            "Shorten it, or split it into several entries.",
        )
    return text.rstrip("\n")


@contextmanager
def text_or_editor(typed: str | None) -> Iterator[str]:
    """Yields the given text, standard input for `-`, or what the user writes in an editor if there is no text."""
    if typed is not None:
        yield text_or_stdin(typed)
        return
    if not sys.stdin.isatty():
        raise click.UsageError("Missing argument 'TEXT'. Give the text, or `-` to read standard input.")
    with edited_text("") as text:
        if not text.strip():
            raise InvalidInput(
                "You wrote nothing, so nothing was saved.", "Write the text, and save the file."
            )
        yield text


@contextmanager
def edited_text(initial: str) -> Iterator[str]:
    """Yields what the user saves in an editor. If the block fails, the error names a file that holds the text."""
    try:
        text = (click.edit(initial, extension=".md", require_save=False) or "").rstrip("\n")
    except click.ClickException as error:
        raise InvalidInput(
            f"{error.message}, so nothing was saved.", "Set EDITOR to your editor, or give the text."
        ) from None
    except UnicodeDecodeError:
        raise InvalidInput("The editor did not save UTF-8 text.", "Have it save as UTF-8.") from None
    try:
        # Trailing newlines do not count as a change.
        yield initial if text == initial.rstrip("\n") else text
    except JournalError as error:
        if text.strip():
            with tempfile.NamedTemporaryFile(prefix="gitjournal-", suffix=".md", delete=False) as draft:
                draft.write(text.encode())
            error.add_suggestion(f"What you typed is in {draft.name}.")
        raise
