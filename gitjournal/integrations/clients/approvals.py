"""The rules that let a client call our tools without asking. The tools are chosen by their declared effects."""

from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from gitjournal.calls.declaration import Effect
from gitjournal.integrations.clients.config_file import ConfigFile
from gitjournal.integrations.clients.hook_command import NAME
from gitjournal.integrations.clients.text_editing import Keys
from gitjournal.registry.tool_filter import ESSENTIAL
from gitjournal.registry.tools import TOOLS


def allowed_tools(*, with_writes: bool) -> list[str]:
    """The read-only tools, and optionally the `essential` ones that write. None of those deletes anything."""
    return [
        name
        for name, tool in TOOLS.items()
        if tool.effect is Effect.READS
        or (with_writes and name in ESSENTIAL and tool.effect in (Effect.ADDS, Effect.CHANGES))
    ]


@dataclass(frozen=True)
class RuleList:
    """A list in a client's settings that has one item for each allowed tool."""

    keys: Keys
    rule_for: Callable[[str], Any]
    restrictions: tuple[Keys, ...] = ()
    """Lists of patterns for the tools that the user denies, or wants to be asked about."""

    def add(self, file: ConfigFile, *, with_writes: bool) -> None:
        patterns = [str(pattern) for keys in self.restrictions for pattern in file.get(keys, list) or ()]
        for rule in map(self.rule_for, allowed_tools(with_writes=with_writes)):
            # A pattern may name the whole server.
            if not any(fnmatchcase(f"{rule}__", f"{pattern}__*") for pattern in patterns):
                file.append(self.keys, rule)

    def remove(self, file: ConfigFile) -> None:
        """Removes the rules that `install` added. With no record of those, it goes by their form."""
        file.undo_edits(self.keys)
        if file.log.is_inherited:
            for tool in allowed_tools(with_writes=True):
                file.remove_item(self.keys, self.rule_for(tool))


CLAUDE_CODE = RuleList(
    ("permissions", "allow"),
    lambda tool: f"mcp__{NAME}__{tool}",
    restrictions=(("permissions", "deny"), ("permissions", "ask")),
)
# A policy of the lowest priority, so that the user's own rules win. The setting `tools.allowed` would outrank
# them, and in a project it would replace the user's list. Plan mode keeps its own rules.
GEMINI = RuleList(
    ("rule",),
    lambda tool: {
        "mcpName": NAME,
        "toolName": tool,
        "decision": "allow",
        "priority": 0,
        "modes": ["default", "autoEdit"],
    },
)


def allow_codex_writes(file: ConfigFile, server: Keys) -> None:
    """Codex asks only before a tool that changes something. A mode that the user has set is kept."""
    if file.get((*server, "default_tools_approval_mode"), str) in (None, "auto"):
        tools = [name for name in allowed_tools(with_writes=True) if TOOLS[name].effect is Effect.CHANGES]
        file.add_missing(server, {"tools": {name: {"approval_mode": "approve"} for name in tools}})
