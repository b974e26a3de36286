"""The settings from flags, the environment and the user's config file, and reading and writing that file."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from gitjournal.errors import Misconfigured
from gitjournal.git.disk import replace_flushed
from gitjournal.git.locks import exclusively
from gitjournal.home import default_home
from gitjournal.records import fields
from gitjournal.records.fields import with_settings
from gitjournal.records.manifest import flag_types
from gitjournal.records.text import excerpt
from gitjournal.records.vocabulary import loose_term
from gitjournal.records.yaml_files import BadFile, read_yaml

CONFIG_FILE = "config.yaml"
MIN_INTERVAL_MS = 250
MAX_INTERVAL_MS = 300_000
_KEYS_THAT_ROUTE_NOTES = ("default", "spaces", "sync")
_read_yaml = lru_cache(maxsize=16)(read_yaml)


@dataclass(frozen=True)
class Settings:
    """The settings of one command, server or program."""

    home: Path = field(default_factory=lambda: Path(default_home()))
    folder: Path = field(default_factory=Path.cwd)
    """The current directory."""
    other_folders: tuple[Path, ...] = ()
    """The other projects that a server's client has open, when it is not known which one a call is about."""
    team: Path | None = None
    creates_team: bool = False
    """Whether a `team` folder that is missing or empty becomes a new journal."""
    space: str | None = None
    personal: Path | None = None
    project: Path | None = None
    author: str | None = None
    flag_vocabulary: tuple[str, ...] = ()
    model: str | None = None
    sync: bool = True
    """Whether to sync automatically."""
    interval_ms: int | None = None
    history: bool = True
    """Whether recall reads the checkout's commits."""
    recall: str = "auto"
    """What hooks bring notes for: `auto` is prompts and files, `files` only those, and `off` nothing."""
    remind: bool = True
    briefing: bool = True
    """Whether hooks give the briefing. `remind` does the same for the reminder."""
    usage: bool = True
    """Whether this user shares usage counts, where the team does."""
    background: bool = True
    """Whether hooks and commands may start, and ask, the background process."""
    tool_filter: tuple[str, ...] = ()
    io_roots: tuple[Path, ...] = ()
    """Where tools may read and write folders, beside the project."""
    given: frozenset[str] = frozenset()
    """The settings that came from a flag, a variable or a program, and not from the config file."""
    reads_config: bool = False
    """Whether the user's config file supplies the settings that were not given."""
    warnings: tuple[str, ...] = ()
    """Warnings about unknown keys in the config file."""
    variable_warnings: tuple[str, ...] = ()
    for_agent: bool = False
    """Whether answers go to an agent, from whom a team may keep unreviewed or unverified entries."""
    github_token: str | None = field(default=None, repr=False)
    github_api_url: str | None = None
    """With the token, for opening pull requests."""
    allow_secrets: bool = False
    """Whether the user has turned off the secret check for this command."""
    after_sync: Callable[[Any], None] | None = field(default=None, repr=False, compare=False)
    """Called with the `Clone` after each sync. It must return at once."""
    push_later: Callable[[Any], None] | None = field(default=None, repr=False, compare=False)
    """Called with a `Clone` whose commits must be pushed even if this process is killed. It must return at once."""


def _parse_sync(value: Any) -> bool:
    try:
        return str(value).strip().lower() == "auto" or fields.boolean(value)
    except ValueError:
        raise ValueError("expected auto or off") from None


def _parse_recall(value: Any) -> str:
    if (word := str(value).strip().lower()) in ("auto", "files"):
        return word
    try:
        return "auto" if fields.boolean(value) else "off"
    except ValueError:
        raise ValueError("expected auto, files or off") from None


def _parse_model(value: Any) -> str:
    name = fields.text(value).strip()
    return str(Path(name).expanduser()) if name.startswith("~") else name


def _parse_interval(value: Any) -> int:
    interval = fields.whole_number(value)
    if not MIN_INTERVAL_MS <= interval <= MAX_INTERVAL_MS:
        raise ValueError(f"expected {MIN_INTERVAL_MS} to {MAX_INTERVAL_MS} milliseconds")
    return interval


SETTING_READERS: Mapping[str, fields.Reader] = {
    "author": fields.text,
    "flag_vocabulary": flag_types,
    "model": _parse_model,
    "sync": _parse_sync,
    "interval_ms": _parse_interval,
    "history": fields.boolean,
    "recall": _parse_recall,
    "remind": fields.boolean,
    "briefing": fields.boolean,
    "usage": fields.boolean,
    "background": fields.boolean,
    "tool_filter": fields.words,
}
_CONFIG_KEYS = (*SETTING_READERS, "default", "spaces", "notify", "notify_as")


def with_user_config(settings: Settings) -> Settings:
    """The settings, with those that were not given taken from the user's config file as it is now."""
    if not settings.reads_config:
        return settings
    file = settings.home / CONFIG_FILE
    configured, unknown = parse_settings(file, file.read_bytes() if file.exists() else b"", SETTING_READERS)
    warnings = check_keys(str(file), unknown, _CONFIG_KEYS, required=_KEYS_THAT_ROUTE_NOTES)
    keys = SETTING_READERS.keys() - settings.given
    values = {key: configured.get(key, getattr(Settings, key)) for key in keys}
    return replace(settings, warnings=tuple(warnings), **values)


def read_user_config(home: Path, readers: Mapping[str, fields.Reader]) -> dict[str, Any]:
    """The keys of the user's config file that `readers` knows, or none if there is no file."""
    file = home / CONFIG_FILE
    return parse_settings(file, file.read_bytes(), readers)[0] if file.exists() else {}


def parse_settings(
    file: Path, data: bytes, readers: Mapping[str, fields.Reader]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keys of a YAML file that `readers` knows, typed, and the others. Raises `Misconfigured`."""
    try:
        return fields.read_document(_read_yaml(data), readers)
    except BadFile as error:
        raise Misconfigured(f"{file} cannot be read: {error}.", "Fix that file.") from None


def check_keys(
    source: str, keys: Iterable[str], known_keys: Collection[str], *, required: Collection[str] = ()
) -> list[str]:
    """A warning for each unknown key, which suggests the nearest known key.

    Raises `Misconfigured` for a misspelling of a `required` key, since going on would mean guessing.
    """
    warnings = []
    for key in keys:
        if loose_term(key) in known_keys:
            continue
        problem = f"{source} has the unknown key {excerpt(key)!r}."
        nearest = fields.nearest_key(key, known_keys)
        if nearest in required:
            raise Misconfigured(problem, f"Did you mean `{nearest}`? Correct or remove it.")
        advice = f"Did you mean `{nearest}`?" if nearest else f"The keys are: {', '.join(known_keys)}."
        warnings.append(f"{problem} {advice}")
    return warnings


@contextmanager
def changing_user_config(home: Path) -> Iterator[dict[str, Any]]:
    """Yields a dict of changes that are saved on exit. The file is private, since it can hold secrets."""
    home.mkdir(parents=True, exist_ok=True)
    with exclusively(home / "config.lock", 30, "changing your settings"):
        file = home / CONFIG_FILE
        changes: dict[str, Any] = {}
        yield changes
        replace_flushed(file, with_settings(file.read_bytes() if file.exists() else b"", changes), mode=0o600)
