"""All operations by name, and those that are offered as tools."""

from gitjournal.calls.declaration import Answer, Operation
from gitjournal.exchange import tools as exchange_tools
from gitjournal.github import review
from gitjournal.journal.settings import Settings
from gitjournal.operations import (
    archive,
    briefing,
    conflicts,
    entries,
    flags,
    guard,
    history,
    inbox,
    links,
    members,
    personal,
    purge,
    ratings,
    recall,
    search,
    statistics,
    status,
    sync,
    tidy,
    todos_and_handoffs,
    usage,
)
from gitjournal.registry.code_mode.execution import code_mode_tool
from gitjournal.registry.tool_filter import apply_filter, find_offered

# The modules that declare operations, in the order in which tools are listed.
_MODULES = (
    briefing,
    recall,
    guard,
    inbox,
    flags,
    entries,
    todos_and_handoffs,
    search,
    links,
    ratings,
    archive,
    tidy,
    statistics,
    usage,
    status,
    sync,
    conflicts,
    history,
    members,
    purge,
    exchange_tools,
    review,
    personal,
)
OPERATIONS: dict[str, Operation[Answer]] = {
    declared.name: declared
    for module in _MODULES
    for declared in vars(module).values()
    if isinstance(declared, Operation)
}
TOOLS = {name: declared for name, declared in OPERATIONS.items() if declared.group}
_CODE_MODE = code_mode_tool(TOOLS)
TOOLS[_CODE_MODE.name] = _CODE_MODE


def offered_tools(settings: Settings) -> dict[str, Operation[Answer]]:
    """The tools that pass the tool filter. Raises `Misconfigured` if the filter has an unknown word."""
    return apply_filter(TOOLS, settings.tool_filter)


def find_tool(settings: Settings, name: str) -> Operation[Answer]:
    return find_offered(TOOLS, settings.tool_filter, name)
