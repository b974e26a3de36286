"""A client's files, edited in memory and saved with their original layout.

The install log records what was the user's in each file and what `install` changed, for `uninstall`.
"""

import hashlib
import json
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from gitjournal.errors import Misconfigured
from gitjournal.git.disk import remove_file, replace_flushed
from gitjournal.integrations.clients.text_editing import JsonText, Keys, TomlText

T = TypeVar("T")
_BOM = "\ufeff"
_TYPE_NAMES: dict[type, str] = {dict: "a set of keys and values", list: "a list", str: "text"}


@dataclass
class FileLog:
    """What the log knows about one file. It is not a copy, since the file may hold the user's tokens."""

    is_inherited: bool = False
    """An install that has no log here, such as a teammate's, had already set the file up."""
    padding: str = ""
    """What was appended to a blank file to make it JSON."""
    spacing: dict[str, str] = field(default_factory=dict)
    """The white space in containers that were empty, as `JsonText` records it."""
    users_keys: list[list[str | int]] = field(default_factory=list)
    """The paths of keys that stay, even when empty. The empty path is the file itself."""
    users_hooks: list[str] = field(default_factory=list)
    """The commands of the gitjournal hooks that the user wrote."""
    edits: list[tuple[Keys, Any, Any]] = field(default_factory=list)
    """The keys, the old value and the new value of each change."""


class InstallLog:
    """The log of one project, or of the user's own settings."""

    def __init__(self, home: Path, project: Path | None) -> None:
        name = hashlib.sha256(os.fsencode(project)).hexdigest()[:16] if project else "user"
        self._path = home / "installs" / f"{name}.json"
        self.files: dict[Path, FileLog] = {}
        self.created_folders: set[Path] = set()
        if self._path.exists():
            try:
                stored = json.loads(self._path.read_bytes())
                self.files = {Path(path): FileLog(**fields) for path, fields in stored["files"].items()}
                self.created_folders = set(map(Path, stored["created_folders"]))
            except (ValueError, KeyError, TypeError, AttributeError):
                problem = f"{self._path} is damaged. No file was changed."
                raise Misconfigured(problem, "Delete it, then try again.") from None

    def record_new_folders(self, file: Path) -> None:
        """Records the folders that writing `file` will create."""
        self.created_folders.update(folder for folder in file.parents if not folder.exists())

    def save(self) -> None:
        if not self.files:
            remove_file(self._path)
            return
        self.record_new_folders(self._path)
        for folder in self._path.parents[1::-1]:
            folder.mkdir(0o700, parents=True, exist_ok=True)
        stored = {
            "files": {str(path): asdict(log) for path, log in self.files.items()},
            "created_folders": sorted(map(str, self.created_folders)),
        }
        replace_flushed(self._path, json.dumps(stored, indent=1).encode(), mode=0o600)


class TextFile:
    """A file whose `text` is changed in memory. Saving keeps its BOM, line ends and mode, and follows a link."""

    def __init__(self, path: Path, errors: str = "strict") -> None:
        self.path = path
        self.existed = path.exists()
        text = path.read_bytes().decode(errors=errors) if self.existed else ""
        self._bom = _BOM if text.startswith(_BOM) else ""
        self._line_end = "\r\n" if text.count("\r\n") == text.count("\n") > 0 else "\n"
        self.text = self._initial_text = text.removeprefix(_BOM).replace(self._line_end, "\n")

    @property
    def is_changed(self) -> bool:
        return self.text != self._initial_text

    @property
    def should_delete(self) -> bool:
        return not self.text

    def save(self, new_mode: int) -> None:
        """Writes the file, or removes it if it holds nothing. Only a new file gets `new_mode`."""
        target = self.path.resolve()
        if self.should_delete:
            remove_file(target)
            remove_file(self.path)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        mode = stat.S_IMODE(target.stat().st_mode) if self.existed else new_mode
        replace_flushed(target, (self._bom + self.text.replace("\n", self._line_end)).encode(), mode=mode)
        if self.existed:
            # The umask may have removed some permission bits.
            target.chmod(mode)


class ConfigFile(TextFile):
    """A JSON or TOML file, edited by paths of keys. Raises `Misconfigured` for what it cannot read."""

    def __init__(self, path: Path, log: FileLog, *, takes_comments: bool) -> None:
        self.log = log
        with self._editing():
            super().__init__(path)
            self._document = (
                TomlText(self.text)
                if path.suffix == ".toml"
                else JsonText(self.text, takes_comments=takes_comments, spacing=log.spacing)
            )
            self._padding = self._document.text.removeprefix(self.text)
        self._initial_text = self.text

    @property
    def should_delete(self) -> bool:
        """Whether the file is empty, without even a comment, and is not the user's own file or symlink."""
        return "".join(self.text.split()) in ("", "{}") and not (self.path.is_symlink() or self.is_users(()))

    def start_log(self, *, is_inherited: bool) -> FileLog:
        """Starts a new log. Unless the file is inherited, its first two levels of keys are the user's."""
        self.log = FileLog(is_inherited, self._padding if self.existed else "", self.log.spacing)
        if self.existed and not is_inherited:
            self.log.users_keys.append([])
            for key, value in (self.get((), dict) or {}).items():
                inner_keys = value if isinstance(value, dict) else ()
                self.log.users_keys += [[key], *([key, inner] for inner in inner_keys)]
        return self.log

    def is_users(self, keys: Keys) -> bool:
        return list(keys) in self.log.users_keys

    def get(self, keys: Keys, kind: type[T]) -> T | None:
        """The value at these keys, or None if there is none. A value of another kind is an error."""
        value = self._document.data
        for depth, key in enumerate(keys):
            self._expect(keys[:depth], value, dict if isinstance(key, str) else list)
            if key not in (value if isinstance(key, str) else range(len(value))):
                return None
            value = value[key]
        return self._expect(keys, value, kind)

    def put(self, keys: Keys, value: Any) -> None:
        """Sets a value, making the containers that are missing on the way, and logs the change."""
        if (old := self.get(keys, object)) == value:
            return
        self.log.edits.append((keys, old, value))
        while (parent := self.get(keys[:-1], object)) is None:
            keys, value = keys[:-1], {keys[-1]: value} if isinstance(keys[-1], str) else [value]
        # We never leave a container empty, so an empty one is the user's.
        if self.existed and not parent:
            self.log.users_keys.append(list(keys[:-1]))
        with self._editing():
            self._document.put(keys, value)

    def append(self, keys: Keys, item: Any) -> None:
        """Adds an item to a list, unless it is there."""
        if item not in (items := self.get(keys, list) or []):
            self.put((*keys, len(items)), item)

    def add_missing(self, keys: Keys, wanted: Mapping[str, Any]) -> None:
        """Adds the missing values, and keeps those that the user has set."""
        for key, value in wanted.items():
            place = (*keys, key)
            if self.get(place, object) is None:
                self.put(place, value)
            elif isinstance(value, dict):
                self.add_missing(place, value)
            elif isinstance(value, list):
                for item in value:
                    self.append(place, item)

    def remove(self, keys: Keys) -> None:
        """Removes a value, and the containers that this leaves empty, unless they are the user's."""
        with self._editing():
            self._document.remove(keys)
        parent = keys[:-1]
        if parent and self.get(parent, object) in ({}, []) and not self.is_users(parent):
            self.remove(parent)

    def remove_item(self, keys: Keys, item: Any) -> None:
        """Removes an item from a list, if it is there."""
        if item in (items := self.get(keys, list) or []):
            self.remove((*keys, items.index(item)))

    def undo_edits(self, prefix: Keys) -> None:
        """Takes back the logged changes below these keys, except where the user has changed the value since."""
        for keys, old, new in reversed(self.log.edits):
            if tuple(keys[: len(prefix)]) != tuple(prefix):
                continue
            if isinstance(keys[-1], int):
                self.remove_item(keys[:-1], new)
            elif self.get(keys, object) == new and old is None:
                self.remove(keys)
            elif self.get(keys, object) == new:
                with self._editing():
                    self._document.put(keys, old)

    def save(self, new_mode: int) -> None:
        if not self._document.data:
            self.text = self.text.removesuffix(self.log.padding)
        super().save(new_mode)

    def _expect(self, keys: Keys, value: Any, kind: type[T]) -> T:
        if not isinstance(value, kind):
            name = f"`{'.'.join(map(str, keys))}`" if keys else "the whole"
            raise self._unreadable(f"{name} should be {_TYPE_NAMES[kind]}")
        return value

    @contextmanager
    def _editing(self) -> Iterator[None]:
        """Reports the document's errors, and takes over its text."""
        try:
            yield
        except UnicodeDecodeError:
            raise self._unreadable("it is not UTF-8 text") from None
        except (ValueError, RecursionError) as error:
            raise self._unreadable(str(error)) from None
        self.text = self._document.text

    def _unreadable(self, cause: str) -> Misconfigured:
        problem = f"{self.path} cannot be read: {cause}. No file was changed."
        return Misconfigured(problem, "Fix that file, then try again.")
