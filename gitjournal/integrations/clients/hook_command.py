"""Builds and parses the shell commands of hooks, and defines each client's hook format.

A teammate may have no gitjournal, or a version that lacks a hook and exits with 2. Clients take such a failure as
an order to block the prompt or the tool, or to keep the agent going, so those commands are guarded.
"""

import filecmp
import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Flag, auto
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from gitjournal.errors import Misconfigured

NAME = "gitjournal"
HOW_TO_GET_ON_PATH = "Run `pipx install .` in a clone of gitjournal, or add its folder to PATH."

START, _BEFORE_TOOL, _AFTER_TOOL = "session-start", "before-tool", "after-tool"
_EXIT = " ; exit 0"
_ALIAS = "alias.journal=!"
_SILENCED = " 2>/dev/null || true"
_HOOK_CALL = re.compile(
    r"(.*) hook (session-start|prompt|before-tool|after-tool|stop|compact)(?![\w-])(.*)", re.DOTALL
)
_OPERATORS = re.compile(r"[;&|<>\n]")
_JOURNAL_OPTION = re.compile(r""" --(?:space|team|project)(?:=| +)(?:"[^"]*"|'[^']*'|[^\s;&|<>'")]+)""")

# Well above what a hook takes, since a shell on Windows can need seconds to start.
_TIMEOUT_SECONDS = {START: 15, _BEFORE_TOOL: 10, _AFTER_TOOL: 10}
_DEFAULT_TIMEOUT_SECONDS = 5


def stable_program_path() -> str:
    """The whole path of this program, since a client that starts from the desktop has a short PATH.

    An installer's link to it is preferred, or on Windows its copy. An upgrade renews that, while the folder
    behind it may be named after the version.
    """
    script = _find_own_script()
    folders = (
        Path(sys.argv[0]).absolute().parent,
        *map(Path, os.get_exec_path()),
        Path.home() / ".local/bin",
    )
    for candidate in (folder / script.name for folder in folders if folder.is_absolute()):
        if candidate in (script, script.resolve()) or not os.access(candidate, os.R_OK | os.X_OK):
            continue
        if filecmp.cmp(script, candidate, shallow=False):
            return candidate.as_posix()
    return script.as_posix()


def is_standard_program(program: str) -> bool:
    """Whether `install` could have written this program name, as opposed to a wrapper or a relative path."""
    is_absolute = PurePosixPath(program).is_absolute() or PureWindowsPath(program).is_absolute()
    return program == NAME or (is_absolute and PureWindowsPath(program).stem == NAME)


def _find_own_script() -> Path:
    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    for folder in (*(sysconfig.get_path("scripts", scheme) for scheme in schemes), None):
        if script := shutil.which(NAME, path=folder):
            return Path(script).absolute()
    raise Misconfigured("The gitjournal program cannot be found.", HOW_TO_GET_ON_PATH)


class Guard(Flag):
    """A way to make a command succeed whatever happens, in both sh and PowerShell."""

    EXIT = auto()
    GIT_ALIAS = auto()
    """git runs an alias in sh on every platform. It stays one command, and can hide what is said on stderr."""

    def around(self, command: str) -> str:
        if Guard.GIT_ALIAS in self:
            command = shlex.join(["git", "-c", f"{_ALIAS}{command}{_SILENCED}", "journal"])
        return command + _EXIT if Guard.EXIT in self else command


@dataclass(frozen=True)
class HookCommand:
    """`LAUNCHER hook EVENT ARGUMENTS`, each part as it is typed in a shell."""

    launcher: str
    event: str
    arguments: str
    is_guarded: bool = False

    @property
    def words(self) -> list[str]:
        """The launcher's words. Empty if the hook is only a part of the user's own command line."""
        try:
            words = shlex.split(self.launcher.replace("\\", "/"))
        except ValueError:
            return []
        return [] if _OPERATORS.search(self.launcher + self.arguments) else words

    @property
    def program(self) -> str | None:
        """The program that it runs. None if the user has wrapped it, as in `uv run gitjournal`."""
        return self.words[0] if len(self.words) == 1 else None

    @property
    def journal_options(self) -> str:
        """The arguments that choose a journal, which all of a client's hooks must agree on."""
        return "".join(_JOURNAL_OPTION.findall(self.arguments))

    def text(self, guard: Guard) -> str:
        command = f"{self.launcher} hook {self.event}{self.arguments}"
        # Every version has the start hook, and older ones recognize it only without a guard.
        return command if self.event == START and not self.is_guarded else guard.around(command)


def parse_hook_command(text: str) -> HookCommand | None:
    """The call of one of our hooks in a command, or None if there is none."""
    command = _strip_guard(text)
    match = _HOOK_CALL.fullmatch(command)
    if match is None or NAME not in match[1]:
        return None
    return HookCommand(match[1], match[2], match[3], is_guarded=command != text)


def server_journal_options(arguments: Sequence[object]) -> str:
    """The arguments of a server that choose its journal, for a shell. Options with a $variable are left out."""
    # Those before `serve` may be a wrapper's.
    own = arguments[arguments.index("serve") :] if "serve" in arguments else ()
    typed = "".join(f" {shlex.quote(str(argument))}" for argument in own)
    return "".join(option for option in _JOURNAL_OPTION.findall(typed) if "$" not in option)


def quote_launcher(program: str) -> str:
    if sys.platform != "win32":
        return shlex.quote(program)
    # A client there may use bash, cmd or PowerShell, and no way of quoting suits all three.
    return program if shlex.quote(program) == program else NAME


def _strip_guard(text: str) -> str:
    text = text.removesuffix(_EXIT)
    try:
        words = shlex.split(text)
    except ValueError:
        words = []
    inner = "".join(words[2:3]).removeprefix(_ALIAS).removesuffix(_SILENCED)
    return inner if Guard.GIT_ALIAS.around(inner) == text else text


@dataclass(frozen=True)
class Hook:
    """The hook that runs at one of a client's events."""

    event: str
    """Our name for the event, as in `gitjournal hook EVENT`."""
    matcher: str | None = None

    def is_default_matcher(self, matcher: object) -> bool:
        """Whether this release or an earlier one wrote the matcher. Those left out PowerShell and VS Code."""
        later = {"PowerShell", "powershell", *_VSCODE_ACTIONS, *_VSCODE_OTHERS}
        if not (self.matcher and isinstance(matcher, str)):
            return False
        current, found = (set(text.strip("^()$").split("|")) for text in (self.matcher, matcher))
        return current - later <= found <= current


@dataclass(frozen=True)
class HookFormat:
    """A client's hooks, and how its settings spell them."""

    events: Mapping[str, Hook]
    """By the client's names for its events."""
    guard: Guard = Guard.EXIT
    is_grouped: bool = True
    """Whether an event lists groups, each with a matcher and its hooks, or the hooks themselves."""
    units_per_second: int = 1
    hook_extras: Mapping[str, Any] = field(default_factory=lambda: {"type": "command"})
    file_extras: Mapping[str, Any] = field(default_factory=dict)

    def timeout(self, event: str | None) -> int:
        """With None, the timeout of most hooks, which earlier releases gave the tool hook too."""
        return _TIMEOUT_SECONDS.get(event or "", _DEFAULT_TIMEOUT_SECONDS) * self.units_per_second

    def entry(self, hook: Hook, command: str) -> dict[str, Any]:
        """What is added to an event's list."""
        handler = {**self.hook_extras, "command": command, "timeout": self.timeout(hook.event)}
        matcher = {"matcher": hook.matcher} if hook.matcher else {}
        return {**matcher, "hooks": [handler]} if self.is_grouped else handler | matcher


def _tool_hook(event: str, *tools: str) -> Hook:
    return Hook(event, f"^({'|'.join(tools)})$")


def _common_events(before_tools: Sequence[str], after_tools: Sequence[str]) -> dict[str, Hook]:
    """With no matcher, the start hook of these clients runs again after compaction."""
    return {
        "SessionStart": Hook(START),
        "UserPromptSubmit": Hook("prompt"),
        "PreToolUse": _tool_hook(_BEFORE_TOOL, *before_tools),
        "PostToolUse": _tool_hook(_AFTER_TOOL, *after_tools),
        "Stop": Hook("stop"),
    }


# The hook before a tool runs for commands and edits. The one after it also runs for reads, and for our own
# tools, whose notes need not come again. Some clients have a separate event for a command that failed.
_CLAUDE_CODE_ACTIONS = ("Edit", "MultiEdit", "Write", "NotebookEdit", "Bash", "PowerShell")
CLAUDE_CODE = HookFormat(
    # A plugin's server has a longer name.
    _common_events(_CLAUDE_CODE_ACTIONS, ("Read", *_CLAUDE_CODE_ACTIONS, "mcp__.*gitjournal__.*"))
    | {"PostToolUseFailure": _tool_hook(_AFTER_TOOL, "Bash", "PowerShell")}
)
CODEX = HookFormat(_common_events(("Bash", "apply_patch"), ("Bash", "apply_patch", "mcp__gitjournal__.*")))
# Copilot CLI and both of VS Code's harnesses take these event names. A tool may come under Claude Code's name.
_COPILOT_SHELLS = ("bash", "Bash", "powershell")
_COPILOT_ACTIONS = ("create", "edit", "apply_patch", "str_replace_editor", *_COPILOT_SHELLS)
# VS Code's Local harness ignores matchers today. Its tools are named so that notes do not depend on that.
_VSCODE_ACTIONS = (
    *("run_in_terminal", "create_file", "replace_string_in_file", "multi_replace_string_in_file"),
    *("insert_edit_into_file", "edit_notebook_file"),
)
_VSCODE_OTHERS = ("read_file", "mcp_gitjournal_.*")
_COPILOT_TOOLS = ("view", *_COPILOT_ACTIONS, "Read", "Write", "Edit", "gitjournal-.*")
COPILOT = HookFormat(
    _common_events(
        (*_COPILOT_ACTIONS, "Write", "Edit", *_VSCODE_ACTIONS),
        (*_COPILOT_TOOLS, *_VSCODE_ACTIONS, *_VSCODE_OTHERS),
    )
    | {"PostToolUseFailure": _tool_hook(_AFTER_TOOL, *_COPILOT_SHELLS), "PreCompact": Hook("compact")},
    is_grouped=False,
    file_extras={"version": 1},
)
CURSOR = HookFormat(
    {
        "sessionStart": Hook(START),
        "beforeSubmitPrompt": Hook("prompt"),
        "preToolUse": _tool_hook(_BEFORE_TOOL, "Write", "Delete", "Shell"),
        # Cursor names an MCP tool without its server.
        "postToolUse": _tool_hook(_AFTER_TOOL, "Read", "Write", "Shell", "MCP:.*team_.*", "MCP:get_briefing"),
        "postToolUseFailure": _tool_hook(_AFTER_TOOL, "Shell"),
        "stop": Hook("stop"),
        "preCompact": Hook("compact"),
    },
    # Cursor appends the input as a here-document, which only the last command of a line receives.
    guard=Guard.GIT_ALIAS,
    is_grouped=False,
    hook_extras={},
    file_extras={"version": 1},
)
_GEMINI_ACTIONS = ("write_file", "replace", "run_shell_command")
GEMINI = HookFormat(
    {
        "SessionStart": Hook(START),
        "BeforeAgent": Hook("prompt"),
        "BeforeTool": _tool_hook(_BEFORE_TOOL, *_GEMINI_ACTIONS),
        "AfterTool": _tool_hook(_AFTER_TOOL, "read_file", *_GEMINI_ACTIONS, "mcp_gitjournal_.*"),
        "AfterAgent": Hook("stop"),
        # The automatic PreCompress comes on every turn, whether or not anything is compressed.
        "PreCompress": Hook("compact", "manual"),
    },
    # Gemini CLI shows the user what a hook prints on stderr, even if the hook succeeds. It also takes git's own
    # failure, such as over a broken .git/config, for a denial.
    guard=Guard.GIT_ALIAS | Guard.EXIT,
    units_per_second=1000,
)
