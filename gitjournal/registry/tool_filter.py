"""The tool filter: a list of groups, presets and tool names, each of which adds or removes tools."""

from collections.abc import Mapping, Sequence

from gitjournal.calls.declaration import Answer, Effect, Operation
from gitjournal.errors import Misconfigured, NotFound, PermissionDenied
from gitjournal.operations.personal import create_entry, create_entry_without_sharing
from gitjournal.records.text import excerpt
from gitjournal.records.vocabulary import loose_term

Tools = Mapping[str, Operation[Answer]]

ESSENTIAL = (
    "get_briefing",
    "team_recall",
    "team_create_entry",
    "team_hand_off",
    "team_get_recent",
    "team_get_entry_by_id",
    "team_update_entry",
    "team_search",
    "team_recall_for_files",
    "pass_team_flag",
    "resolve_team_flag",
    "team_list_flags",
    "team_link_entries",
    "team_rate_entry",
)
# The names under which memory-journal serves these two. They are callable, and not listed.
_ALIASES = {"team_pass_flag": "pass_team_flag", "team_resolve_flag": "resolve_team_flag"}


def _presets_and_groups(tools: Tools) -> dict[str, set[str]]:
    """Returns the tool names in each preset and group."""
    tool_sets = {
        "all": set(tools),
        "essential": set(ESSENTIAL),
        # Code Mode can call only what is offered.
        "readonly": {
            name for name, tool in tools.items() if tool.effect in (Effect.READS, Effect.CALLS_OTHER_TOOLS)
        },
    }
    for name, tool in tools.items():
        tool_sets.setdefault(tool.group or "", set()).add(name)
    return tool_sets


def apply_filter(tools: Tools, words: Sequence[str]) -> dict[str, Operation[Answer]]:
    """Returns the tools that pass.

    A filter starts from all tools if its first word removes, and otherwise from none.
    """
    if not words:
        return dict(tools)
    tool_sets = _presets_and_groups(tools)
    chosen = set(tools) if words[0].startswith("-") else set()
    for word in words:
        name = loose_term(word.lstrip("+-"))
        if name not in tool_sets and name not in tools:
            raise Misconfigured(
                f"The tool filter names {excerpt(name)!r}, which is no group, preset or tool.",
                f"Use a tool's name, or: {', '.join(tool_sets)}.",
            )
        tool_names = tool_sets.get(name, {name})
        chosen = chosen - tool_names if word.startswith("-") else chosen | tool_names
    offered = {name: tool for name, tool in tools.items() if name in chosen}
    if all(tool.effect is Effect.CALLS_OTHER_TOOLS for tool in offered.values()):
        raise Misconfigured(
            "The tool filter leaves no tool to use. Code Mode can call only those that are offered.",
            "Add a preset or a group, as in `essential,codemode`.",
        )
    # A filter that hides writing to the team must not leave another way to do it.
    if create_entry.name in offered and "team_create_entry" not in offered:
        offered[create_entry.name] = create_entry_without_sharing()
    return offered


def find_offered(tools: Tools, words: Sequence[str], name: str) -> Operation[Answer]:
    """The tool with this name, if it passes the filter."""
    name = _ALIASES.get(name, name)
    offered = apply_filter(tools, words)
    if name in offered:
        return offered[name]
    if name in tools:
        raise PermissionDenied(
            f"This server's tool filter leaves out {name}.",
            "Ask the user to change --tool-filter if it is needed.",
        )
    raise NotFound(f"There is no tool named {excerpt(name)!r}.", f"The tools are: {', '.join(offered)}.")
