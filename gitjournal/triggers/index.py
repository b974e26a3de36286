"""The files from which a hook tells, without opening a journal, that an action matches no trigger.

Each clone has one, with its compiled triggers and the stamps of the git files that they were read at. It is only a
filter: scope, review and expiry are decided later. The files are not flushed, since a damaged one reads as missing.
"""

import marshal
import os

from gitjournal.triggers.matcher import Action, Match, find_matches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Raise it when the layout of these files, or of compiled triggers, changes.
_FORMAT = 4
_JOINED = "joined"
_PRIME = 10**24 + 7

Stamp = tuple[int, ...]


class CloneIndex:
    """The contents of one clone's file."""

    def __init__(self, stamps: dict[str, Stamp], version: int | None, compiled: bytes, keys: bytes) -> None:
        self.stamps = stamps
        self.version = version
        """The catalog's version of these triggers. None, with no triggers, if the clone could not be read."""
        self.compiled = compiled
        self.keys = keys
        """The key of each entry by its id. Both are marshalled, so that rewriting the stamps does not load them."""

    @property
    def is_current(self) -> bool:
        return all(stamp_of(path) == stamp for path, stamp in self.stamps.items())

    def matches(self, action: Action) -> list[tuple[str, Match]]:
        """Each match, with the key of its entry."""
        found = find_matches(marshal.loads(self.compiled), action) if self.compiled else []
        keys = marshal.loads(self.keys) if found else {}
        return [(keys[match.id], match) for match in found]


def candidates(home: str, action: Action, named_journal: str | None) -> list[str] | None:
    """The keys of the entries that match in any of the user's journals, or None if a file is missing or outdated."""
    if (roots := joined_roots(home)) is None:
        return None
    if named_journal:
        root = os.path.realpath(os.path.expanduser(named_journal))
        if _is_bare(root):
            root = _load(home, root)
            if not (root and is_clone(root)):
                return None
        roots = [*roots, root]
    keys = []
    for root in filter(is_clone, dict.fromkeys(roots)):
        index = read(home, root)
        if not (index and index.is_current):
            return None
        keys += [key for key, _ in index.matches(action)]
    return list(dict.fromkeys(keys))


def is_clone(root: str) -> bool:
    return os.path.isdir(os.path.join(root, ".git"))


def _is_bare(root: str) -> bool:
    return os.path.isfile(os.path.join(root, "HEAD")) and not is_clone(root)


def stamp_of(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_ino, status.st_mtime_ns, status.st_size


def read(home: str, root: str) -> CloneIndex | None:
    stored = _load(home, root)
    return CloneIndex(*stored) if isinstance(stored, tuple) else None


def write(home: str, root: str, index: CloneIndex) -> None:
    _store(home, root, (index.stamps, index.version, index.compiled, index.keys))


def remove(home: str, root: str) -> None:
    if os.path.exists(file := _file_for(home, root)):
        os.remove(file)


def config_stamp(home: str) -> Stamp:
    return stamp_of(os.path.join(home, "config.yaml"))


def joined_roots(home: str) -> list[str] | None:
    """The folders of the user's spaces, or None if the config file has changed since they were copied."""
    if not (stamp := config_stamp(home)):
        return []
    copied_at, roots = _load(home, _JOINED) or ((), None)
    return roots if copied_at == stamp else None


def write_joined_roots(home: str, stamp: Stamp, roots: list[str]) -> None:
    _store(home, _JOINED, [stamp, roots])


def write_private_clone(home: str, bare: str, root: str) -> None:
    """Records which clone is used where the user names a bare repository as the journal."""
    if _is_bare(bare) and _load(home, bare) != root:
        _store(home, bare, root)


def _file_for(home: str, name: str) -> str:
    # Importing hashlib would take longer than the rest of a hook.
    digest = int.from_bytes(os.fsencode(name)) % _PRIME
    return os.path.join(home, "triggers", f"{digest:x}-{_FORMAT}")


def _load(home: str, name: str) -> "Any":
    try:
        with open(_file_for(home, name), "rb") as file:
            stored_name, value = marshal.loads(file.read())
    except (OSError, EOFError, ValueError, TypeError):
        return None
    return value if stored_name == name else None


def _store(home: str, name: str, value: "Any") -> None:
    path = _file_for(home, name)
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    temporary = f"{path}.{os.urandom(6).hex()}"
    try:
        with open(temporary, "wb") as file:
            file.write(marshal.dumps((name, value)))
        os.replace(temporary, path)
    except OSError:
        os.remove(temporary)
        raise
