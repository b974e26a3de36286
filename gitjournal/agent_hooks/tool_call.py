"""A client's report of a tool call: the command that it runs, the text that it adds to files, and how it ended.

The hook's process imports this, so it follows the rule in `client`.
"""

import json
import os
import re
from collections import Counter
from functools import cached_property

from gitjournal.agent_hooks.dialects import Event, first_text, native_path
from gitjournal.triggers.shell import parse_pipelines, parse_writes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

HOLD_OPENING = "gitjournal, the team's shared memory, has stopped this action"
"""Identifies our own denial when a client reports it as the tool's error."""
SHELLS = {
    *("bash", "powershell", "shell", "shell_command"),
    *("exec_command", "run_shell_command", "run_in_terminal"),
}
EDITS = {
    *("edit", "multiedit", "write", "notebookedit", "write_file", "replace", "create", "str_replace_editor"),
    *("create_file", "replace_string_in_file", "multi_replace_string_in_file", "insert_edit_into_file"),
    *("edit_notebook_file", "editfiles"),
}
READS = {"read", "read_file", "view"}
WRITING_TOOLS = ("create_entry", "update_entry", "hand_off", "pass_team_flag")
_RECALLING_TOOLS = ("team_recall", "get_entry_by_id")
"""How the names of our own tools end. Each client puts something else before them."""
_PRINTERS = {"cat", "nl", "sed", "head", "tail", "bat", "less", "type", "get-content", "gc"}
_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "notebook_path", "target_file")
RESULT_KEYS = ("tool_response", "tool_output", "tool_result", "toolResult", "error", "error_message")
_WHOLE_FILE_KEYS = ("content", "contents", "file_text")
_NEW_KEYS = ("new_string", "new_str", "newString", "new_source", "newCode", *_WHOLE_FILE_KEYS, "code")
_OLD_KEYS = ("old_string", "old_str", "oldString")
_OUTPUT_KEYS = ("stdout", "output", "llmContent", "textResultForLlm", "text_result_for_llm")
_PATCHED_FILE = r"(?m)^\*\*\* (?:Update|Add|Delete) File: (.+?)\r?$(?:\n\*\*\* Move to: (.+?)\r?$)?"
_EXIT_CODE_LABELS = ("exit code", "exited with code")
_MAX_STATUS_CHARACTERS = 200
_MAX_FILES = 1_000
_MAX_FILE_BYTES = 4 * 1024 * 1024


class ToolCall:
    def __init__(self, event: Event) -> None:
        self._event = event
        self.name = event.text("tool_name", "toolName")[-200:].lower()
        given = event.data.get("tool_input") or event.data.get("toolArgs")
        self.arguments = _as_object(given, "input")
        folder = first_text(self.arguments, "workdir", "dir_path", "working_directory", "cwd")
        self.folder = os.path.join(event.folder, native_path(folder))
        self.path = _path_in(self.arguments)
        self.writes_whole_file = self.name in EDITS and any(key in self.arguments for key in _WHOLE_FILE_KEYS)
        """Cursor reports every edit in this way, however small."""
        command = self.arguments.get("command") or self.arguments.get("cmd")
        words = command if isinstance(command, list) else []
        script = words[-1] if words else command
        self.script = script if isinstance(script, str) else first_text(self.arguments, "input", "patch")
        """The tool's main text: a shell's script, a patch, or the name of an editor's command."""
        self.command = ""
        """The command line, if the tool is a shell."""
        if self.name in SHELLS:
            self.command = join_words(list(map(str, words))) if words else self.script
        # Copilot reports its patch tool as Edit.
        self.is_patch = self.name == "apply_patch" or (
            "*** Begin Patch" in self.script and (self.name in EDITS or "apply_patch" in self.command)
        )
        self.gives_entries = self.name.endswith(WRITING_TOOLS + _RECALLING_TOOLS)

    def replacements(self) -> "Iterator[tuple[str, str, str]]":
        """The path, the old text and the new text of each part of an edit."""
        edits = next(filter(None, map(self.arguments.get, ("edits", "replacements", "files"))), None)
        for edit in edits[:_MAX_FILES] if isinstance(edits, list) else [self.arguments]:
            if isinstance(edit, dict):
                yield _path_in(edit) or self.path, first_text(edit, *_OLD_KEYS), first_text(edit, *_NEW_KEYS)
            elif isinstance(edit, str):
                yield edit, "", ""

    def patched_files(self) -> "Iterator[tuple[str, str | None, str]]":
        """The path, the path that it moves to, and the hunks of each file in a patch."""
        parts = re.split(_PATCHED_FILE, self.script, maxsplit=_MAX_FILES)
        return zip(parts[1::3], parts[2::3], parts[3::3], strict=True)

    @cached_property
    def changes(self) -> list[tuple[str, str, str]]:
        """The real path of each file that the call would change, and the lines that it would add and remove."""
        changes = []
        for path, old, new in self._changes():
            if path and "\0" not in path:
                real_path = os.path.realpath(os.path.join(self.folder, os.path.expanduser(path)))
                changes.append((real_path, _added_lines(old, new), _added_lines(new, old)))
        return changes

    def _changes(self) -> "Iterator[tuple[str, str, str]]":
        if self.is_patch:
            for path, moved_to, hunks in self.patched_files():
                lines = hunks.splitlines()
                old, new = ("\n".join(line[1:] for line in lines if line.startswith(sign)) for sign in "-+")
                if moved_to:
                    yield path, "", ""
                yield moved_to or path, old, new
        elif any(mark in self.command for mark in (">", "tee", "sed", "perl", "cp", "mv", "rm")):
            for parts, text, replaces, name in parse_writes(self.command)[:_MAX_FILES]:
                if "$" in (path := os.path.join(*map(os.path.expanduser, parts))):
                    continue
                if name and (path.endswith("/") or os.path.isdir(os.path.join(self.folder, path))):
                    path = os.path.join(path, name)
                yield path, self._current_text(path) if replaces and text else "", text
        elif self.name in EDITS and self.script != "view":
            replaces_file = self.writes_whole_file or "code" in self.arguments
            for path, old, new in self.replacements():
                yield path, self._current_text(path) if replaces_file else old, new

    def _current_text(self, path: str) -> str:
        if not os.path.isfile(file := os.path.join(self.folder, path)):
            return ""
        try:
            with open(file, "rb") as stream:
                return stream.read(_MAX_FILE_BYTES).decode(errors="replace").removeprefix("\ufeff")
        except OSError:
            return ""

    def printed_files(self) -> "Iterator[tuple[str, list[list[str]]]]":
        """Each existing file that is given to `cat` or a similar program, and the commands of its pipeline."""
        for steps, pipeline in parse_pipelines(self.command):
            program, *arguments = pipeline[0]
            if program.lower() not in _PRINTERS:
                continue
            folder = self.folder
            for step in steps:
                # A client whose shell keeps its folder may report the one that this `cd` led to.
                if os.path.isdir(os.path.join(folder, step)):
                    folder = os.path.join(folder, step)
            for word in arguments:
                if os.path.isfile(path := os.path.join(folder, word)):
                    yield path, pipeline

    def result(self) -> tuple[str, bool | None]:
        """A finished command's output, and whether the client says that it failed, or None if it does not say."""
        data = self._event.data
        result = _as_object(next(filter(None, map(data.get, RESULT_KEYS)), ""), "output")
        error = first_text(_as_object(result.get("error"), "message"), "message")
        parts = [first_text(result, *_OUTPUT_KEYS), first_text(result, "stderr"), error]
        output = "\n".join(filter(None, parts))
        if HOLD_OPENING in output:
            return "", True
        if "llmContent" in result:
            # Gemini CLI labels the first line, which would no longer look like an error.
            output = output.replace("Output: ", "", 1)
        code = result.get("exitCode", result.get("exit_code"))
        if code is None and "stdout" not in result:
            code = _exit_code_in(output)
        if code is None and isinstance(response := data.get("tool_response"), str):
            # Codex gives the bare output, which may itself be JSON.
            return response, None
        return output, bool(self._event.is_failure or error or code)


def join_words(words: list[str]) -> str:
    """A command line that a shell would split into these words."""
    return " ".join("'" + word.replace("'", "'\\''") + "'" for word in words)


def _path_in(arguments: "Mapping[str, Any]") -> str:
    return native_path(first_text(arguments, *_PATH_KEYS))


def _as_object(value: object, key: str) -> "Mapping[str, Any]":
    """A field that may be an object, an object as JSON text, or a plain value, which is put under `key`."""
    if isinstance(value, str) and value.startswith("{"):
        try:
            return dict(json.loads(value))
        except (ValueError, RecursionError):
            pass
    return value if isinstance(value, dict) else {key: value}


def _exit_code_in(output: str) -> int | None:
    """Codex may state the exit code before a command's output, and Gemini CLI and Copilot after it."""
    for part in (output[-_MAX_STATUS_CHARACTERS:], output[:_MAX_STATUS_CHARACTERS]):
        for line in reversed(part.lower().splitlines()):
            if line.startswith(("exit code", "process exited", "<")):
                for label in _EXIT_CODE_LABELS:
                    if (digits := line.partition(label)[2].strip(":-> ")).isdecimal():
                        return int(digits)
    return None


def _added_lines(old: str, new: str) -> str:
    """The lines of `new` that `old` lacks. A line that is only moved or indented is not added."""
    remaining = Counter(map(str.strip, old.splitlines()))
    added = []
    for line in new.splitlines():
        if remaining[stripped := line.strip()]:
            remaining[stripped] -= 1
        else:
            added.append(line)
    return "\n".join(added)
