"""Runs operations for the server, in the folder where its agent is working.

The server imports this module late, because it loads git and the indexes.
"""

import logging
import re
import threading
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from mcp import types

from gitjournal import channel
from gitjournal.calls.call import Call, JournalView
from gitjournal.calls.context import CallContext, read_on_a_thread
from gitjournal.calls.declaration import Answer, Effect, Operation
from gitjournal.calls.perform import perform
from gitjournal.catalog.filters import Filter
from gitjournal.errors import InvalidInput, JournalError, PermissionDenied, disk_errors, unexpected
from gitjournal.git.checkout import Checkout
from gitjournal.git.roots import enclosing_checkout, project_root
from gitjournal.journal.settings import Settings
from gitjournal.journal.spaces import Spaces
from gitjournal.operations import prompts
from gitjournal.progress import Progress, no_progress
from gitjournal.records.limits import MAX_NOTE_CHARACTERS
from gitjournal.records.text import excerpt
from gitjournal.registry.tools import OPERATIONS, find_tool, offered_tools
from gitjournal.server.listener import SendAnswer, listening
from gitjournal.server.resources import Resource
from gitjournal.server.warming import warm_gate, warm_history

_STARTS_A_SERVER = re.compile(r"gitjournal\S*\s+serve\b")
_SELF_EXPLAINING = {
    "limit",
    "offset",
    "entry_type",
    "reviewed_only",
    "issue_number",
    "pr_number",
    "project_number",
}
# Claude Code hides other tools until the agent searches for them.
_ALWAYS_LOADED = {"team_recall", "team_create_entry"}
RequestServer = Callable[[Callable[[], CallContext], dict[str, Any], SendAnswer], None]
"""Answers a hook or a command that asks over the local channel."""
_CLIENT_CHARACTERS = 40
_UNNAMED_CLIENT = "mcp"
_log = logging.getLogger(__name__)


def _find_client_process() -> psutil.Process | None:
    """The agent's client: the nearest ancestor that is not a shell or launcher for this server."""
    with suppress(psutil.Error):
        for process in psutil.Process().parents():
            if not _STARTS_A_SERVER.search(" ".join(process.cmdline())):
                return process
    return None


class AgentFolder:
    """Combines where the server started, the client's MCP roots, and the folder that its hooks last reported."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._start = settings.project or settings.folder
        self._common_dirs: dict[Path, Path | None] = {}

    def is_in_roots(self, roots: Sequence[Path]) -> bool:
        """Whether the server started in one of the client's projects."""
        start_root = self._project_root(self._start)
        return start_root is not None and any(
            self._start.is_relative_to(root) or self._project_root(root) == start_root for root in roots
        )

    def settings_for(self, roots: Sequence[Path], reported: Path | None) -> Settings:
        """The server's settings, moved to where the agent is."""
        follows_roots = bool(roots) and not self._settings.project and not self.is_in_roots(roots)
        folders = list(roots) if follows_roots else [self._start]
        start_root = self._project_root(self._start)
        if reported and start_root and not reported.is_dir():
            # A worktree that was removed. The server is back where it started.
            reported = None
        if reported and any(self._may_move(folder, reported) for folder in folders):
            # Within its own checkout the server stays, so that an agent's `cd` changes nothing.
            folders = [self._start if start_root and start_root == self._project_root(reported) else reported]
        elif reported and not self._settings.project and self._project_root(reported):
            # In another repository the agent may mean either journal.
            folders.append(reported)
        if folders == [self._start]:
            return self._settings
        return replace(self._settings, folder=folders[0], project=None, other_folders=tuple(folders[1:]))

    def _may_move(self, origin: Path, target: Path) -> bool:
        """Whether to follow the agent: anywhere from outside a project, and only between worktrees from inside one."""
        origin_root, target_root = self._project_root(origin), self._project_root(target)
        if origin_root is None:
            return origin != self._settings.project or target.is_relative_to(origin)
        return target_root is not None and self._common_dir(origin_root) == self._common_dir(target_root)

    def _project_root(self, folder: Path) -> Path | None:
        """Returns the enclosing checkout, unless that is a home folder kept in git for its dotfiles."""
        root = enclosing_checkout(folder)
        return None if root == Path.home().resolve() else root

    def _common_dir(self, root: Path) -> Path | None:
        if not self._common_dirs.get(root):
            self._common_dirs[root] = Checkout(root).common_dir
        return self._common_dirs[root]


class Backend:
    """The server's tools, resources and prompts. Methods block, and a failed tool or resource gives an answer."""

    def __init__(self, settings: Settings, *, has_one_client: bool = False) -> None:
        self._context = CallContext(settings, long_running=True, read_later=read_on_a_thread)
        self.agent_folder = AgentFolder(settings)
        self._client = _find_client_process() if has_one_client else None
        self._last_roots: Sequence[Path] = ()
        self._channel: ExitStack | None = ExitStack()
        self._channel_lock = threading.Lock()
        offered = offered_tools(settings).values()
        try:
            has_spaces = len(Spaces(settings.home).all()) > 1
        except JournalError:
            has_spaces = False
        self.tools = [_describe_tool(tool, offered, has_spaces) for tool in offered]
        # A filter that hides the personal journal hides it from prompts too.
        self._shows_personal = any(
            tool.group in ("personal", "search") and tool.effect is Effect.READS for tool in offered
        )
        self._prompts = {
            name: prompt
            for name, prompt in prompts.PROMPTS.items()
            if self._shows_personal or prompt is not prompts.session_summary
        }
        self.prompts = list(map(_describe_prompt, self._prompts.values()))

    def resolve(self, roots: Sequence[Path] | None = None) -> CallContext:
        """The context of one call. Without `roots`, the client's last ones count."""
        if roots is not None:
            self._last_roots = roots
        reported = self._reported_folder()
        with disk_errors():
            return self._context.for_call(self.agent_folder.settings_for(self._last_roots, reported))

    def _reported_folder(self) -> Path | None:
        """Where the client's hooks say that the agent is, unless another of its servers was started there."""
        if self._client is None:
            return None
        home = str(self._context.settings.home)
        # An earlier process may have had the client's id. A process's start is known to within a second.
        folder = channel.reported_folder(home, self._client.pid, self._client.create_time() - 1)
        if not folder:
            return None
        reported = Path(folder)
        root = project_root(reported)
        if root != self._context.checkout.root:
            for card in channel.running_servers(home):
                if card.client == self._client.pid and Path(card.checkout) == root:
                    return None
        return reported

    def warm_up(self, serve_request: RequestServer) -> None:
        home, root = self._context.settings.home, self._context.checkout.root
        # Without the channel, hooks and commands do their own work.
        with suppress(OSError), self._channel_lock:
            if self._channel:
                client = self._client.pid if self._client else None
                self._channel.enter_context(
                    listening(home, root, partial(serve_request, self.resolve), client)
                )
        # The first call will hit the same error, and can report it.
        with suppress(JournalError):
            self.resolve().open_team()
        # Each can take seconds, and a hook may need either first.
        threading.Thread(target=self._warm, args=[warm_history], daemon=True).start()
        self._warm(warm_gate)

    def _warm(self, step: Callable[[CallContext], None]) -> None:
        with suppress(JournalError), disk_errors():
            step(self.resolve())

    def close(self) -> None:
        with suppress(OSError), self._channel_lock:
            open_channel, self._channel = self._channel, None
            if open_channel:
                open_channel.close()
        self._context.close()

    def call_tool(
        self,
        name: str,
        arguments: Mapping[str, Any],
        progress: Progress = no_progress,
        client: str = "",
        roots: Sequence[Path] = (),
    ) -> dict[str, Any]:
        """A tool's answer. Raises `NotFound` if no tool has this name."""
        try:
            tool = find_tool(self._context.settings, name)
        except PermissionDenied as left_out:
            return left_out.answer()
        via = excerpt(client, _CLIENT_CHARACTERS) or _UNNAMED_CLIENT
        return _answer_or_error(
            lambda: perform(Call(self.resolve(roots), progress, via=via), tool, arguments)
        )

    def read(
        self, resource: Resource, progress: Progress = no_progress, roots: Sequence[Path] = ()
    ) -> dict[str, Any]:
        operation = OPERATIONS[resource.operation]
        return _answer_or_error(
            lambda: {
                **perform(Call(self.resolve(roots), progress), operation, resource.arguments),
                **resource.extra_keys,
            }
        )

    def fill_prompt(
        self,
        name: str,
        arguments: Mapping[str, str],
        progress: Progress = no_progress,
        roots: Sequence[Path] = (),
    ) -> str:
        """A prompt's text. Raises `JournalError`."""
        if name not in self._prompts:
            raise InvalidInput(
                f"There is no prompt named {excerpt(name)!r}.", f"There are: {', '.join(self._prompts)}."
            )
        return prompts.fill(
            Call(self.resolve(roots), progress),
            self._prompts[name],
            arguments,
            with_personal=self._shows_personal,
        )

    def flag_state(self) -> Hashable | None:
        """A value that changes when a flag is raised or resolved. It follows HEAD alone, and takes no notices."""

        def read_state() -> dict[str, Hashable]:
            context = self.resolve()
            clone = context.open_team()
            clone.catalog.refresh()
            entries = JournalView(clone, context.checkout).entries
            return {
                "state": (frozenset(entries.ids(Filter(is_open=True))), entries.count(Filter(is_flag=True)))
            }

        return _answer_or_error(read_state).get("state")


def _answer_or_error(run: Callable[[], Mapping[str, Any]]) -> dict[str, Any]:
    """Runs a call, and turns any exception into an error answer."""
    try:
        return dict(run())
    except JournalError as error:
        return error.answer()
    except Exception as error:  # noqa: BLE001
        # A bug in one call must not end the agent's session.
        _log.exception("Unexpected failure")
        return unexpected(error).answer()


def _describe_tool(
    operation: Operation[Answer], offered: Collection[Operation[Answer]], has_spaces: bool
) -> types.Tool:
    effects = {operation.effect}
    if operation.effect is Effect.CALLS_OTHER_TOOLS:
        effects = {other.effect for other in offered} - effects
    is_read_only = effects <= {Effect.READS}
    # The list fills an agent's context, so a hint that is the protocol's default, or means nothing, is left out.
    hints = types.ToolAnnotations(
        read_only_hint=is_read_only or None,
        destructive_hint=None if is_read_only else Effect.CHANGES in effects,
        open_world_hint=None if Effect.SYNCS in effects else False,
    )
    return types.Tool(
        name=operation.name,
        description=operation.description,
        input_schema=_trim_schema(operation.input_schema(with_space=has_spaces)),
        annotations=hints,
        _meta={"anthropic/alwaysLoad": True} if operation.name in _ALWAYS_LOADED else None,
    )


def _describe_prompt(prompt: Operation[Answer]) -> types.Prompt:
    arguments = [
        types.PromptArgument(
            name=parameter.name, description=parameter.arg.description, required=parameter.required
        )
        for parameter in prompt.parameters
    ]
    return types.Prompt(name=prompt.name, description=prompt.description, arguments=arguments)


def _trim_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """Removes what an agent would assume anyway, since the tool list takes up its context."""
    obvious = _SELF_EXPLAINING | {name for name in schema.get("required", ()) if name.endswith("_id")}
    properties = {
        name: {key: value for key, value in declared.items() if _is_informative(key, value, name in obvious)}
        for name, declared in schema["properties"].items()
    }
    return schema | {"properties": properties}


def _is_informative(key: str, value: Any, is_obvious: bool) -> bool:
    """Whether to keep a schema key. An omitted bound is still named in the error for a value beyond it."""
    match key:
        case "description":
            return not is_obvious
        case "maxLength":
            return bool(value > MAX_NOTE_CHARACTERS)
        case "default":
            return bool(value)
        case _:
            return key != "minimum"
