"""Reads and writes git objects, through dulwich. Object names and paths are text outside this module."""

import hashlib
import os
import stat
import threading
import zlib
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from weakref import WeakSet

from dulwich.object_store import DiskObjectStore
from dulwich.objects import Blob, Commit, ObjectID, ShaFile, Tree

from gitjournal.errors import Damaged
from gitjournal.git.disk import NewFile, flushed_drafts

REGULAR = 0o100644
EXECUTABLE = 0o100755
SYMLINK = 0o120000
SUBMODULE = 0o160000

_NAME_LENGTH = 40
_Listing = dict[bytes, tuple[int, bytes]]
_all_stores: WeakSet["Objects"] = WeakSet()
_all_stores_lock = threading.Lock()


class TreeFile(NamedTuple):
    """A file as a tree lists it."""

    mode: int
    blob: str


class Change(NamedTuple):
    """One path before and after. None where there is no file."""

    old: TreeFile | None
    new: TreeFile | None


@dataclass(frozen=True)
class Signature:
    """The author or committer line of a commit. It is not a cryptographic signature."""

    name: str
    email: str
    time: int
    offset: int = 0
    """Seconds east of UTC."""


@dataclass(frozen=True)
class CommitData:
    tree: str
    parents: tuple[str, ...]
    author: Signature
    committer: Signature
    message: str


def blob_name(data: bytes) -> str:
    """The name that git gives to a blob with this content."""
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()


def path_bytes(path: str) -> bytes:
    """A path as git stores it, even if it is not UTF-8."""
    return path.encode("utf-8", "surrogateescape")


class Objects:
    """A repository's object store.

    It is thread-safe, and an object is on disk, flushed, by the time its `put_` method or `batch` ends.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._store = DiskObjectStore(folder)
        self._lock = threading.RLock()
        # A write reads back what it has just stored, and dulwich would look through every pack first.
        self._just_stored: deque[tuple[str, ShaFile]] = deque(maxlen=16)
        self._batches: dict[int, list[ShaFile]] = {}
        # Each write and each catalog update walks the same few trees again.
        self._listing = lru_cache(maxsize=64)(self._read_listing)
        self.commit = lru_cache(maxsize=64)(self._read_commit)
        with _all_stores_lock:
            _all_stores.add(self)

    def close(self) -> None:
        with self._lock:
            self._store.close()

    def reopen(self) -> None:
        """Reopens the store and clears the caches, as is needed after a repair."""
        with self._lock:
            self._store.close()
            self._store = DiskObjectStore(self._folder)
            self._just_stored.clear()
        self._listing.cache_clear()
        self.commit.cache_clear()

    @contextmanager
    def packs_closed(self) -> Iterator[None]:
        """Closes the packs of all this process's stores on this folder, and makes other threads wait to read.

        Windows cannot remove a file that is open. The caller holds the clone's write lock.
        """
        with _all_stores_lock:
            stores = list(_all_stores)
        with ExitStack() as stack:
            for store in stores:
                if store._folder.resolve() == self._folder.resolve():
                    stack.enter_context(store._lock)
                    store.reopen()
                    stack.callback(store.reopen)
            yield

    def is_readable(self, name: str) -> bool:
        """Whether an object is there and can be read."""
        try:
            return self.has(name)
        except Damaged:
            return False

    def tree_children(self, tree: str) -> list[tuple[bool, str]]:
        """The objects that a tree names, each with whether it is a tree too."""
        listed = self._listing(tree).values()
        return [(stat.S_ISDIR(mode), name.decode()) for mode, name in listed if mode != SUBMODULE]

    def has(self, name: str) -> bool:
        return self._find(name) is not None

    def blob(self, name: str) -> bytes:
        return self._read(name).as_raw_string()

    def content(self, file: TreeFile | None) -> bytes | None:
        """A file's bytes: None for no file, and empty for a submodule."""
        if file is None:
            return None
        return b"" if file.mode == SUBMODULE else self.blob(file.blob)

    def tree_of(self, commit: str | None) -> str | None:
        return self.commit(commit).tree if commit else None

    def file_at(self, tree: str | None, path: str) -> TreeFile | None:
        *folders, name = path_bytes(path).split(b"/")
        for folder in folders:
            tree = _subtree(self._listing(tree).get(folder))
        return _file(self._listing(tree).get(name))

    def folder_at(self, tree: str | None, name: str) -> str | None:
        """The tree of a folder directly inside `tree`."""
        return _subtree(self._listing(tree).get(path_bytes(name)))

    def names_in(self, tree: str | None) -> list[str]:
        return [name.decode("utf-8", "surrogateescape") for name in self._listing(tree)]

    def read_file(self, commit: str | None, path: str) -> bytes | None:
        return self.content(self.file_at(self.tree_of(commit), path))

    def changes(self, old_commit: str | None, new_commit: str | None) -> dict[str, Change]:
        """The files that differ between two commits, by path. None is the empty tree."""
        return self.tree_changes(self.tree_of(old_commit), self.tree_of(new_commit))

    def tree_changes(self, old_tree: str | None, new_tree: str | None) -> dict[str, Change]:
        """The files that differ between two trees, by path, with no rename detection. None is the empty tree."""
        return {
            path.decode("utf-8", "surrogateescape"): change
            for path, change in sorted(self._diff(old_tree, new_tree), key=lambda item: item[0].split(b"/"))
        }

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Stores what this thread puts within the block at its end, with one wait for the disk.

        Until then those objects cannot be read. Batches do not nest.
        """
        items = self._batches[threading.get_ident()] = []
        try:
            yield
        finally:
            del self._batches[threading.get_ident()]
        self._store_loose(items)

    def put_blob(self, data: bytes) -> TreeFile:
        return TreeFile(REGULAR, self._put(Blob.from_string(data)))

    def put_tree(self, base: str | None, files: Mapping[str, TreeFile | bytes | None]) -> str:
        """The base tree with these files set, or removed where None. A file in a folder's way is renamed.

        Bytes are the content of a regular file, which is stored too.
        """
        new: list[ShaFile] = []
        edits: dict[bytes, TreeFile | None] = {}
        for path, file in files.items():
            if isinstance(file, bytes):
                new.append(Blob.from_string(file))
                edits[path_bytes(path)] = TreeFile(REGULAR, new[-1].id.decode())
            else:
                edits[path_bytes(path)] = file
        if self._edit_tree(base, edits, new) is None:
            new.append(Tree())
        return self._put(*new)

    def put_commit(self, data: CommitData) -> str:
        commit = Commit()
        commit.tree = ObjectID(data.tree.encode())
        commit.parents = [ObjectID(parent.encode()) for parent in data.parents]
        commit.author = f"{data.author.name} <{data.author.email}>".encode()
        commit.author_time, commit.author_timezone = data.author.time, data.author.offset
        commit.committer = f"{data.committer.name} <{data.committer.email}>".encode()
        commit.commit_time, commit.commit_timezone = data.committer.time, data.committer.offset
        commit.message = data.message.encode()
        return self._put(commit)

    def _find(self, name: str) -> ShaFile | None:
        if len(name) != _NAME_LENGTH:
            # The name came from a truncated file.
            return None
        with self._lock:
            # Retried, because `git gc` may pack an object between dulwich's loose and packed lookups.
            for _ in range(2):
                try:
                    return self._store[ObjectID(name.encode())]
                except KeyError:
                    continue
                except PermissionError:
                    raise
                except Exception as error:
                    # dulwich raises different errors depending on where the file is corrupt.
                    raise Damaged(f"The git object {name} in {self._folder} is damaged.") from error
        return None

    def _read(self, name: str) -> ShaFile:
        with self._lock:
            if (git_object := dict(self._just_stored).get(name)) is not None:
                return git_object
        if (git_object := self._find(name)) is None:
            raise Damaged(f"The git object {name} is missing from {self._folder}.")
        return git_object

    def _read_listing(self, tree: str | None) -> _Listing:
        if tree is None:
            return {}
        tree_object = self._read(tree)
        assert isinstance(tree_object, Tree)
        return {name: tree_object[name] for name in tree_object}

    def _read_commit(self, name: str) -> CommitData:
        commit = self._read(name)
        if not isinstance(commit, Commit):
            raise Damaged(f"The git object {name} in {self._folder} is not a commit.")
        return CommitData(
            commit.tree.decode(),
            tuple(parent.decode() for parent in commit.parents),
            _signature(_decode(commit.author, commit), commit.author_time, commit.author_timezone),
            _signature(_decode(commit.committer, commit), commit.commit_time, commit.commit_timezone),
            _decode(commit.message, commit),
        )

    def _diff(self, old_tree: str | None, new_tree: str | None) -> Iterator[tuple[bytes, Change]]:
        # Not recursive, since folders can nest deeper than Python's recursion limit.
        stack = [(old_tree, new_tree, b"")] if old_tree != new_tree else []
        while stack:
            old_tree, new_tree, prefix = stack.pop()
            old, new = self._listing(old_tree), self._listing(new_tree)
            for name in {name for name, _ in old.items() ^ new.items()}:
                before, after = old.get(name), new.get(name)
                if (change := Change(_file(before), _file(after))) != (None, None):
                    yield prefix + name, change
                if _subtree(before) != _subtree(after):
                    stack.append((_subtree(before), _subtree(after), prefix + name + b"/"))

    def _edit_tree(
        self, base: str | None, files: Mapping[bytes, TreeFile | None], new: list[ShaFile]
    ) -> str | None:
        """The name of the edited tree, or None if it is empty. Appends each tree to `new`, this one last."""
        listing = dict(self._listing(base))
        files_by_folder: defaultdict[bytes, dict[bytes, TreeFile | None]] = defaultdict(dict)
        for path, file in files.items():
            name, _, rest = path.partition(b"/")
            if rest:
                files_by_folder[name][rest] = file
            elif file:
                listing[name] = (file.mode, file.blob.encode())
            elif _file(listing.get(name)):
                del listing[name]
        for name, nested in files_by_folder.items():
            if subtree := self._edit_tree(_subtree(listing.get(name)), nested, new):
                if _file(listing.get(name)):
                    listing[b"%s.moved-%s" % (name, listing[name][1][:8])] = listing[name]
                listing[name] = (stat.S_IFDIR, subtree.encode())
            elif _subtree(listing.get(name)):
                del listing[name]
        if not listing:
            return None
        tree = Tree()
        for name, (mode, sha) in listing.items():
            tree.add(name, mode, ObjectID(sha))
        new.append(tree)
        return tree.id.decode()

    def _put(self, *items: ShaFile) -> str:
        """Stores objects, or adds them to this thread's batch. Returns the name of the last."""
        if (batch := self._batches.get(threading.get_ident())) is None:
            self._store_loose(items)
        else:
            batch += items
        return items[-1].id.decode()

    def _store_loose(self, items: Sequence[ShaFile]) -> None:
        # dulwich's own writer goes through `<name>.lock`, which a killed process would leave in the way.
        by_name = {item.id.decode(): item for item in items}
        files = [file for name, item in by_name.items() if (file := self._missing_file(name, item))]
        with flushed_drafts(files, self._folder) as replace:
            for file in files:
                try:
                    replace(file.path)
                except FileNotFoundError:
                    file.path.parent.mkdir(exist_ok=True)
                    replace(file.path)
        with self._lock:
            self._just_stored.extend(by_name.items())

    def _missing_file(self, name: str, item: ShaFile) -> NewFile | None:
        """An object's loose file, or None if an intact one is there."""
        path, content = self._folder / f"{name[:2]}/{name[2:]}", item.as_raw_string()
        with suppress(FileNotFoundError, zlib.error):
            # A fresh time keeps `git gc` from pruning an old copy that is about to be used again.
            os.utime(path)
            # A commit on top of a corrupt copy would be acknowledged, and lost.
            if zlib.decompress(path.read_bytes()).endswith(content):
                return None
        return NewFile(path, zlib.compress(b"%s %d\0%s" % (item.type_name, len(content), content), 1))


def _file(entry: tuple[int, bytes] | None) -> TreeFile | None:
    return TreeFile(entry[0], entry[1].decode()) if entry and not stat.S_ISDIR(entry[0]) else None


def _subtree(entry: tuple[int, bytes] | None) -> str | None:
    return entry[1].decode() if entry and stat.S_ISDIR(entry[0]) else None


def _decode(text: bytes, commit: Commit) -> str:
    """A commit's text as git shows it: in the encoding that the commit names, or else as UTF-8."""
    with suppress(LookupError, ValueError):
        # Encoded once more, since some codecs make surrogates.
        return text.decode((commit.encoding or b"utf-8").decode()).encode().decode()
    return text.decode("utf-8", "replace")


def _signature(person: str, time: int | None, offset: int | None) -> Signature:
    name, _, email = person.partition("<")
    return Signature(name.strip(), email.partition(">")[0], time or 0, offset or 0)
