"""The public Python API."""

import os
import warnings
import weakref
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.calls.perform import perform
from gitjournal.errors import JournalError, disk_errors
from gitjournal.git.command import Timeouts
from gitjournal.home import default_home
from gitjournal.journal import joining
from gitjournal.journal.clone import Clone
from gitjournal.journal.settings import SETTING_READERS, Settings, read_user_config
from gitjournal.journal.spaces import Spaces
from gitjournal.registry.tools import find_tool
from gitjournal.sync import rounds, sync_state

StrPath = str | PathLike[str]

_CLOSING_SECONDS = 15.0


class Journal:
    """A team journal. Each method returns the answer of the MCP tool behind it, or raises `JournalError`.

    Of gitjournal's variables it reads only GITJOURNAL_SYNC. It uses the network only to `join`, to `sync`,
    to push on `close` and to download the search model once. It may be shared between threads.
    """

    def __init__(
        self,
        path: StrPath,
        *,
        author: str | None = None,
        model: str | None = None,
        home: StrPath | None = None,
    ) -> None:
        """Opens the journal at `path`. A missing or empty folder becomes a new one."""
        settings = replace(_settings(author, home), team=_absolute(path), creates_team=True, model=model)
        self._context = CallContext(settings)
        # Left open until Python exits, git's pack files would be closed too late, with tracebacks.
        weakref.finalize(self, self._context.close)
        clone = self._context.open_team()
        self._path = clone.repository.root
        self._used = {clone}

    @classmethod
    def join(
        cls,
        url: StrPath,
        path: StrPath,
        *,
        branch: str | None = None,
        author: str | None = None,
        model: str | None = None,
        home: StrPath | None = None,
    ) -> Self:
        """Clones a team's journal to `path`. An empty remote gets a new journal at the first `sync`."""
        with disk_errors():
            joining.join(_settings(author, home), str(url), _absolute(path), branch=branch)
        return cls(path, author=author, model=model, home=home)

    @property
    def path(self) -> Path:
        return self._path

    def call(self, tool: str, /, **arguments: Any) -> dict[str, Any]:
        """Runs any tool by its name. A keyword that the tool does not take is ignored, with a warning."""
        return self._run(tool, **arguments)

    def add(self, content: str, *, tags: Sequence[str] = (), **fields: Any) -> dict[str, Any]:
        return self._run("team_create_entry", content=content, tags=tags, **fields)

    def get(self, entry_id: int) -> dict[str, Any]:
        return self._run("team_get_entry_by_id", entry_id=entry_id)

    def search(self, query: str, **filters: Any) -> dict[str, Any]:
        return self._run("team_search", query=query, **filters)

    def flag(self, flag_type: str, message: str, **fields: Any) -> dict[str, Any]:
        return self._run("pass_team_flag", flag_type=flag_type, message=message, **fields)

    def resolve(self, flag_id: int, resolution: str | None = None) -> dict[str, Any]:
        return self._run("resolve_team_flag", flag_id=flag_id, resolution=resolution)

    def sync(self) -> dict[str, Any]:
        return self._run("team_sync")

    def close(self) -> None:
        """Pushes what was written and closes the journal. Warns if a write could not be pushed."""
        with closing(self._context):
            used_clones, self._used = self._used, set()
            problems = [(clone, _push_before_closing(clone)) for clone in used_clones]
        for clone, problem in problems:
            if problem and clone.changes:
                warnings.warn(f"Saved in {clone.repository.root}, but not shared. {problem}", stacklevel=2)

    def _run(self, tool: str, /, **arguments: Any) -> dict[str, Any]:
        operation = find_tool(self._context.settings, tool).for_people()
        if unknown := operation.unknown_arguments(arguments):
            warnings.warn(unknown, stacklevel=3)
        call = Call(self._context)
        try:
            return dict(perform(call, operation, arguments))
        finally:
            self._used.update(call.state.opened)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        # Where warnings are errors, ours must not replace the block's own exception.
        if exception and exception[0]:
            with suppress(Exception):
                self.close()
        else:
            self.close()


def _push_before_closing(clone: Clone) -> str | None:
    """Pushes what this process wrote, or what an earlier push left. Returns why that failed, if it did."""
    repository = clone.repository
    try:
        with disk_errors():
            if not repository.remote_url or repository.is_personal:
                return None
            if not (sync_state.has_unpushed(repository) if clone.changes else sync_state.is_push_due(clone)):
                return None
            if _is_sync_turned_off(clone):
                return "Automatic sync is off for this journal. Call `sync()`, or run `gitjournal sync`."
            timeouts = Timeouts(grace_seconds=_CLOSING_SECONDS).end_within(_CLOSING_SECONDS)
            set_aside = sync_state.describe(clone)["setAside"]
            clone.run_with_repair(lambda: rounds.sync(clone, timeouts, push_first=True))
            if sync_state.describe(clone)["setAside"] > set_aside:
                return "A change was set aside. `gitjournal set-aside` says why."
    except JournalError as error:
        return str(error)
    return None


def _is_sync_turned_off(clone: Clone) -> bool:
    """Whether the user turned automatic sync off, for this space, in their config file or in the environment."""
    if typed := os.environ.get("GITJOURNAL_SYNC", "").strip():
        return _is_off("sync", typed)
    home = clone.settings.home
    configured = Settings(home=home, sync=read_user_config(home, SETTING_READERS).get("sync", True))
    return not Spaces(home).settings_for(configured, clone.repository.root).sync


def _is_off(setting: str, typed: str) -> bool:
    """An invalid value counts as off."""
    with suppress(ValueError):
        return not SETTING_READERS[setting](typed)
    return True


def _settings(author: str | None, home: StrPath | None) -> Settings:
    return Settings(
        home=_absolute(home) if home else Path(default_home()),
        author=author,
        sync=False,
        usage=not _is_off("usage", os.environ.get("GITJOURNAL_USAGE", "").strip() or "on"),
        given=frozenset({"sync"}),
    )


def _absolute(path: StrPath) -> Path:
    return Path(path).expanduser().resolve()
