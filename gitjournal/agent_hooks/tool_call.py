"""A client's report of a tool call: the command that it runs, the text that it adds to files, and how it ended.

The hook's process imports this, so it follows the rule in `client`.
"""

import json
import os
import re
from collections import Counter
from functools import cached_property

from gitjournal.agent_hooks.dialects import Event, first_text, native_path
from gitjournal.triggers.shell import CHECKOUT_ROOT, START_FOLDER, parse_pipelines, parse_places, parse_writes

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
    *("edit_notebook_file", "editfiles", "delete"),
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
_DIFFED_FILE = r"(?m)^--- (?:a/)?([^\t\r\n]+).*\n\+\+\+ (?:b/)?([^\t\r\n]+)"
# A command with none of these changes no file, and need not be parsed for that.
_WRITING_MARKS = (">", "tee", "sed", "perl", "cp", "mv", "rm", "-content", "-item", "out-file")
_EXIT_CODE_LABELS = ("exit code", "exited with code")
_MAX_STATUS_CHARACTERS = 200
_MAX_FILES = 1_000
_MAX_WILDCARDS = 3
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
        self._patch_folder = self._find_patch_folder()
        self.is_patch = self._patch_folder is not None
        self.gives_entries = self.name.endswith(WRITING_TOOLS + _RECALLING_TOOLS)

    def _find_patch_folder(self) -> str | None:
        """The folder from which the call applies a patch. None if it applies none."""
        has_patch = "*** Begin Patch" in self.script
        # Copilot reports its patch tool as Edit.
        if self.name == "apply_patch" or (has_patch and self.name in EDITS):
            return ""
        for folders, words in parse_places(self.command) if has_patch or "\n+++ " in self.script else ():
            applies = words[0] in ("apply_patch", "patch") or (words[0] == "git" and "apply" in words)
            if applies and not {"--check", "--stat", "--dry-run"}.intersection(words):
                return self.resolve(folders)
        return None

    def resolve(self, steps: list[str]) -> str | None:
        """Where a shell's paths lead, each from the one before. None if that depends on an unknown variable."""
        path: str | None = self.folder
        for step in steps:
            first, slash, rest = step.replace("\\", "/").partition("/")
            if first == CHECKOUT_ROOT:
                first = checkout_root(os.path.realpath(path or self.folder))
            first = {START_FOLDER: self.folder, "$HOME": "~"}.get(first, first)
            if first.startswith("$") or "\0" in step:
                path = None
            elif os.path.isabs(step := os.path.expanduser(native_path(first + slash + rest))) or path:
                path = os.path.join(path or "", step)
        return path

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
        pattern = _PATCHED_FILE if "*** Begin Patch" in self.script else _DIFFED_FILE
        parts = re.split(pattern, self.script, maxsplit=_MAX_FILES)
        for path, moved_to, hunks in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            # A diff names a file twice, and gives `/dev/null` for one that is new or removed.
            names = [name for name in dict.fromkeys((path, moved_to)) if name and name != "/dev/null"]
            paths = [os.path.join(self._patch_folder or "", name) for name in names]
            if paths:
                yield paths[0], paths[1] if paths[1:] else None, hunks

    @cached_property
    def changes(self) -> list[tuple[str, str, str]]:
        """The real path of each file that the call would change, and the lines that it would add and remove."""
        changes: list[tuple[str, str, str]] = []
        for path, old, new in self._changes():
            if path and "\0" not in path:
                path = os.path.join(self.folder, os.path.expanduser(path))
                folder, name = os.path.split(path)
                # A trigger may name a symbolic link, or the file that it leads to.
                links = [os.path.join(os.path.realpath(folder), name)] if os.path.islink(path) else []
                added, removed = _added_lines(old, new), _added_lines(new, old)
                changes += ((place, added, removed) for place in (os.path.realpath(path), *links))
        return changes

    def _changes(self) -> "Iterator[tuple[str, str, str]]":
        if self.is_patch:
            for path, moved_to, hunks in self.patched_files():
                lines = hunks.splitlines()
                old, new = ("\n".join(line[1:] for line in lines if line.startswith(sign)) for sign in "-+")
                if moved_to:
                    yield path, "", ""
                yield moved_to or path, old, new
        if any(map(self.command.lower().__contains__, _WRITING_MARKS)):
            for steps, removed, text, name in parse_writes(self.command)[:_MAX_FILES]:
                target = self.resolve(steps)
                if target and name and (target.endswith("/") or os.path.isdir(target)):
                    target = os.path.join(target, name)
                for path in _wildcard_matches(target) or [target] if target else ():
                    yield path, self._current_text(path) if removed is None and text else removed or "", text
        elif self.name in EDITS and self.script != "view" and not self.is_patch:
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


def checkout_root(path: str, default: str | None = None) -> str:
    """The nearest folder that has a `.git`. If there is none, `default` or else the path itself."""
    folder = path
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == (parent := os.path.dirname(folder)):
            return default or path
        folder = parent
    return folder


def _wildcard_matches(path: str) -> list[str]:
    """The paths that a shell gives for `*`. Importing `glob` would slow a hook that has nothing to say."""
    if "*" not in path:
        return [path]
    folder, name = os.path.split(path.rstrip("/"))
    hidden = "" if name.startswith(".") else r"(?!\.)"
    pattern = re.compile(hidden + ".*".join(map(re.escape, name.split("*", _MAX_WILDCARDS))))
    found: list[str] = []
    for parent in _wildcard_matches(folder):
        try:
            found += (os.path.join(parent, entry) for entry in os.listdir(parent) if pattern.fullmatch(entry))
        except (OSError, ValueError):
            continue
    return found[:_MAX_FILES]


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
