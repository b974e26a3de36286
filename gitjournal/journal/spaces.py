"""The team journals that this user has joined."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gitjournal.errors import Misconfigured
from gitjournal.journal.settings import SETTING_READERS, Settings, changing_user_config, read_user_config
from gitjournal.messages import Message, Sentences
from gitjournal.records import fields
from gitjournal.triggers import index

HOW_TO_START = Message(
    "Run `gitjournal join URL` to join your team's journal, or `gitjournal init --remote URL` to start one."
)


class NoTeamJournal(Misconfigured):
    """The user has joined no team journal."""


class UncertainJournal(Misconfigured):
    """The requested journal is unavailable, or the choice of journal is ambiguous."""


@dataclass(frozen=True)
class Space:
    """A team journal that this user has joined: its name, its clone and its own sync settings."""

    name: str
    path: Path
    remote: str | None = None
    branch: str | None = None
    automatic: bool | None = None
    interval_ms: int | None = None
    former_branch: str | None = None
    """The branch's name before it was renamed, which a `.gitjournal.yaml` may still give."""

    @property
    def is_present(self) -> bool:
        """False if its clone was removed, or is on a disk that is not mounted."""
        return (self.path / ".git").is_dir()


class Spaces:
    """The list of spaces in the user's config file."""

    def __init__(self, home: Path) -> None:
        self._home = home

    def all(self) -> list[Space]:
        """The spaces, without those whose folder has been removed."""
        return [space for space in self.listed() if space.is_present]

    def add(self, space: Space) -> None:
        """Lists a space, in place of any with its name or its path."""
        with changing_user_config(self._home) as config:
            listed = self.listed()
            updated = [space if old.name == space.name or old.path == space.path else old for old in listed]
            config["spaces"] = list(map(_to_fields, dict.fromkeys([*updated, space])))
        self.list_for_hooks()

    def remove(self, space: Space) -> None:
        """Takes a space off the list. Its folder stays."""
        with changing_user_config(self._home) as config:
            config["spaces"] = [_to_fields(other) for other in self.listed() if other != space]
            if self._config().get("default", "").casefold() == space.name.casefold():
                config["default"] = None
        with suppress(OSError):
            index.remove(str(self._home), str(space.path))
        self.list_for_hooks()

    def list_for_hooks(self) -> None:
        """Copies the spaces' folders to where hooks read them without parsing YAML."""
        home = str(self._home)
        if index.joined_roots(home) is None:
            stamp = index.config_stamp(home)
            with suppress(OSError):
                index.write_joined_roots(home, stamp, [str(space.path) for space in self.listed()])

    def use(self, space: Space) -> None:
        """Makes this space the default."""
        with changing_user_config(self._home) as config:
            config["default"] = space.name

    def at(self, path: Path) -> Space | None:
        return next((space for space in self.listed() if space.path == path), None)

    def name_if_several_joined(self, path: Path) -> str | None:
        """What to call the journal at `path`, or None if the user has no other to mistake it for."""
        names = {space.path: space.name for space in self.all()}
        return names.get(path, str(path)) if len(names) > 1 else None

    def settings_for(self, settings: Settings, path: Path) -> Settings:
        """The settings for the space at `path`.

        A space's own sync settings override the config file's. Flags and variables override both.
        """
        space = self.at(path) or Space("", path)
        own: dict[str, Any] = {"sync": space.automatic, "interval_ms": space.interval_ms}
        used = {key: value for key, value in own.items() if value is not None and key not in settings.given}
        return replace(settings, **used)

    def named(self, name: str, *, may_be_missing: bool = False) -> Space:
        for space in self.listed():
            if space.name.casefold() == name.casefold():
                return space if may_be_missing else _require_present(space)
        names = ", ".join(space.name for space in self.all())
        raise Misconfigured(
            Message("No space is named {name!r}.", name=name),
            Sentences(Message("Joined: {names}.", names=names) if names else "", HOW_TO_START),
        )

    def first(self, matches: Callable[[Space], bool]) -> Space | None:
        """The first space that matches. Raises `UncertainJournal` if the only ones that do are missing."""
        matching = sorted(filter(matches, self.listed()), key=lambda space: not space.is_present)
        return _require_present(matching[0]) if matching else None

    def default(self, *, may_be_missing: bool = False) -> Space:
        """The space that was chosen, or else the first.

        Neither joining another nor losing this one may redirect agents that are already set up.
        """
        if name := self._config().get("default"):
            return self.named(name, may_be_missing=may_be_missing)
        if not (spaces := self.listed()):
            raise NoTeamJournal(Message("No team journal is configured."), HOW_TO_START)
        return spaces[0] if may_be_missing else _require_present(spaces[0])

    def listed(self) -> list[Space]:
        """All spaces, also those whose folder is missing."""
        return list(self._config().get("spaces", ()))

    def _config(self) -> dict[str, Any]:
        return read_user_config(self._home, {"default": fields.text, "spaces": fields.list_of(_parse_space)})


def _require_present(space: Space) -> Space:
    if space.is_present:
        return space
    name, path = shlex.quote(space.name), shlex.quote(str(space.path))
    if any(space.path.glob("*")):
        remedy = f"`gitjournal doctor --fix --team {path}`"
    elif space.remote:
        branch = shlex.quote(space.branch or "")
        remedy = f"`gitjournal join {shlex.quote(space.remote)} {path} --branch {branch}`"
    else:
        remedy = f"`gitjournal restore` with a backup, or `gitjournal init {path}`"
    raise UncertainJournal(
        f"The clone of the journal {space.name} at {space.path} was deleted, or its disk is not mounted.",
        f"Mount the disk, or run {remedy}. To stop using this journal, run `gitjournal space leave {name}`.",
    )


def _parse_space(raw: Any) -> Space:
    readers = dict.fromkeys(("name", "path", "remote", "branch", "former_branch"), fields.text) | {
        "automatic": SETTING_READERS["sync"],
        "interval_ms": SETTING_READERS["interval_ms"],
    }
    values, unknown = fields.read_fields(raw, readers)
    for key in unknown:
        if nearest := fields.nearest_key(key, readers):
            raise fields.BadField(key, f"unknown key; did you mean `{nearest}`?")
    if not {"name", "path"} <= values.keys():
        raise ValueError("a space needs a `name` and a `path`")
    return Space(path=Path(values.pop("path")), **values)


def _to_fields(space: Space) -> dict[str, Any]:
    values = vars(space) | {"path": str(space.path)}
    return {key: value for key, value in values.items() if value is not None}
