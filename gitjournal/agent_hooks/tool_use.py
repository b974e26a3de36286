"""Parses a client's report of a tool call: the files that it read or edited, and the entries that it returned.

Shell commands are parsed too, since some agents read files only with `cat`, `sed` and similar programs.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from gitjournal.agent_hooks.dialects import Event
from gitjournal.agent_hooks.messages import Touch
from gitjournal.agent_hooks.tool_call import EDITS, READS, RESULT_KEYS, SHELLS, WRITING_TOOLS, ToolCall

_SED_RANGE = re.compile(r"(?<![\w,])(\d{1,6})(?:,(\d{1,6}))?p\b")
_ENTRY_ID = re.compile(r'"id\\*": ?(\d{1,16})\b')
_MAX_TEXT_CHARACTERS = 4_000
_MAX_PARTS = 50
_LAST_LINE = 1_000_000


def touches(event: Event) -> list[Touch]:
    """The files that the tool read or edited, with absolute paths."""
    call = ToolCall(event)
    touched: list[Touch] = []
    if event.is_failure and call.name not in SHELLS:
        return []
    if call.is_patch:
        touched = list(_patched_files(call))
    elif call.name in SHELLS:
        touched = [{"path": path, **_sed_lines(pipeline)} for path, pipeline in call.printed_files()]
    elif call.name in READS or (call.name in EDITS and call.script == "view"):
        touched = [{"path": call.path, **_lines_read(call.arguments)}]
    elif call.name in EDITS:
        touched = _edited_files(call)
    return [
        {**touch, "path": str(Path(call.folder, touch["path"]).absolute())}
        for touch in touched[:_MAX_PARTS]
        if touch["path"] and "\0" not in touch["path"]
    ]


def gitjournal_tool_result(event: Event) -> tuple[bool, list[int]]:
    """Whether the call was a gitjournal tool that wrote an entry, and the entry ids in its result."""
    if not (call := ToolCall(event)).gives_entries:
        return False, []
    answer = [event.data.get(key) for key in RESULT_KEYS]
    ids = [int(digits) for digits in _ENTRY_ID.findall(json.dumps(answer))[:_MAX_PARTS]]
    return bool(call.name.endswith(WRITING_TOOLS) and ids), ids


def lines_changed_since_head(path: Path) -> int | None:
    """How many of a file's lines differ from its last commit. None if git cannot tell, as for a new file."""
    # Imported late, since most hooks run no git.
    from gitjournal.git.command import try_git

    committed = try_git(path.parent, "cat-file", "blob", f"HEAD:./{path.name}", is_journal=False)
    if committed.status != 0 or not os.path.isfile(path):  # noqa: PTH113 - pathlib raises for a name that is too long
        return None
    return _changed_lines(committed.text, path.read_text("utf-8", "surrogateescape"))


def _lines_read(arguments: Mapping[str, Any]) -> Touch:
    def number(*keys: str) -> int:
        return next((value for key in keys if type(value := arguments.get(key)) is int and value > 0), 0)

    match arguments.get("view_range"):
        case [int(first), int(last)]:
            pass
        case _:
            first, last = number("offset", "start_line", "startLine"), number("end_line", "endLine")
            if limit := number("limit"):
                last = max(first, 1) + limit - 1
    first = min(max(first, 1), _LAST_LINE)
    if first == 1 and last <= 0:
        return {}
    return {"lines": [first, min(last, _LAST_LINE) if last >= first else _LAST_LINE]}


def _edited_files(call: ToolCall) -> list[Touch]:
    by_path: dict[str, Touch] = {}
    for path, old, new in islice(call.replacements(), _MAX_PARTS):
        touch = by_path.setdefault(path, {"path": path, "changed": 0, "texts": []})
        touch["changed"] += _changed_lines(old, new)
        touch["texts"] += [text for text in (new, old) if 0 < len(text) <= _MAX_TEXT_CHARACTERS]
    return list(by_path.values())


def _changed_lines(old_text: str, new_text: str) -> int:
    """Unchanged lines that only say where an edit goes are not counted."""
    old, new = old_text.splitlines(), new_text.splitlines()
    unchanged = set(old) & set(new)
    return max(1, *(sum(line not in unchanged for line in side) for side in (old, new)))


def _patched_files(call: ToolCall) -> Iterator[Touch]:
    for path, moved_to, body in islice(call.patched_files(), _MAX_PARTS):
        hunks = [
            "\n".join(line[1:] for line in hunk.splitlines() if line.startswith((" ", "+")))
            for hunk in re.split(r"^@@.*", body, maxsplit=_MAX_PARTS, flags=re.M)
        ]
        yield {
            "path": moved_to or path,
            "changed": max(1, body.count("\n+"), body.count("\n-")),
            "texts": [hunk for hunk in hunks if 0 < len(hunk) <= _MAX_TEXT_CHARACTERS],
        }


def _sed_lines(stages: list[list[str]]) -> Touch:
    for program, *arguments in stages:
        if program == "sed" and (match := _SED_RANGE.search(" ".join(arguments))):
            first = max(1, int(match[1]))
            return {"lines": [first, max(first, int(match[2] or first))]}
    return {}
