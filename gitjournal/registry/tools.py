"""All operations by name, and those that are offered as tools."""

from importlib import import_module

from gitjournal.calls.declaration import Answer, Operation
from gitjournal.journal.settings import Settings
from gitjournal.registry.code_mode.execution import code_mode_tool
from gitjournal.registry.tool_filter import apply_filter, find_offered

# The modules that declare operations, in the order in which tools are listed.
_MODULES = (
    "operations.briefing",
    "operations.recall",
    "operations.guard",
    "operations.inbox",
    "operations.flags",
    "operations.entries",
    "operations.todos_and_handoffs",
    "operations.search",
    "operations.links",
    "operations.ratings",
    "operations.archive",
    "operations.tidy",
    "operations.statistics",
    "operations.usage",
    "operations.status",
    "operations.sync",
    "operations.conflicts",
    "operations.history",
    "operations.members",
    "operations.purge",
    "exchange.tools",
    "github.review",
    "operations.personal",
)
OPERATIONS: dict[str, Operation[Answer]] = {
    declared.name: declared
    for module in _MODULES
    for declared in vars(import_module(f"gitjournal.{module}")).values()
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
