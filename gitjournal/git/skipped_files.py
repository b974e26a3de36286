"""Committed files that are not on disk: names that this system cannot store, and sparse checkouts.

A skipped file stays in every commit. Skipping depends on the system: `aux.yaml` is a normal file on Linux.
Two names "collide" if the file system cannot tell them apart, because of letter case or Unicode normalisation.
"""

import re
import sys
import unicodedata
from collections import defaultdict

from gitjournal.git.command import git
from gitjournal.git.objects import SYMLINK, Change, TreeFile, path_bytes
from gitjournal.git.repository import Repository
from gitjournal.git.worktree import is_safe_path
from gitjournal.records.paths import ENTRIES, FLAGS, MAILMAP, MANIFEST, RATINGS

_MAX_NAME_BYTES = 255
# Each leaves room for the clone's own path: macOS allows 1,024 bytes in all, and Windows 260 characters.
_MAX_PATH_BYTES = 800
_MAX_WINDOWS_PATH_CHARACTERS = 160
_INVALID_ON_WINDOWS = re.compile(
    r'[<>:"|?*\\\0-\x1f]|[. ](?:/|$)|(?:^|/)(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[0-9¹²³]) *(?:[./]|$)',
    re.IGNORECASE,
)
_NOT_UTF_8 = re.compile("[\udc80-\udcff]")
_OUR_NAMES = (ENTRIES, FLAGS, RATINGS, MANIFEST, MAILMAP, ".gitattributes")


def name_problem(path: str, platform: str = sys.platform) -> str | None:
    """Why no file can have this path on a platform, or None if one can."""
    if not is_safe_path(path):
        return "its name could lead out of the journal or into .git"
    stored = path_bytes(path)
    if len(stored) > _MAX_NAME_BYTES and max(map(len, stored.split(b"/"))) > _MAX_NAME_BYTES:
        return f"its name is longer than {_MAX_NAME_BYTES} bytes"
    if len(stored) > _MAX_PATH_BYTES or (platform == "win32" and len(path) > _MAX_WINDOWS_PATH_CHARACTERS):
        return "its path is too long"
    if platform == "win32" and _INVALID_ON_WINDOWS.search(path):
        return "Windows does not allow its name"
    if platform != "linux" and _NOT_UTF_8.search(path):
        return "its name is not UTF-8"
    return None


class SkippedFiles:
    """Tells which files of one commit are skipped. It reads only the folders that it is asked about."""

    def __init__(self, repository: Repository, commit: str | None) -> None:
        self._repository = repository
        self._objects = repository.objects
        self._commit = commit
        self._tree = self._objects.tree_of(commit)
        # git tests the file system when it makes a clone, and stores the result in `core.ignorecase`.
        self._folds_names = sys.platform == "darwin" or repository.setting("core.ignorecase") == "true"
        self._spellings: dict[str | None, dict[str, list[str]]] = {}
        self._kept_on_disk: dict[tuple[str, ...], str] = {}

    def reason(self, path: str, file: TreeFile | None = None) -> str | None:
        """Why a path is skipped, or None if it is not. Given its file, a link's target is checked too."""
        if problem := name_problem(path):
            return problem
        if file and file.mode == SYMLINK:
            target = self._objects.blob(file.blob)
            if not 0 < len(target) <= _MAX_PATH_BYTES or b"\0" in target:
                return "it is a symbolic link that cannot be made"
        for prefix, colliding in self._collisions_along(path):
            if prefix != self._path_kept_on_disk(colliding):
                return "another name differs from it only in letter case or in how accents are encoded"
        return None

    def colliding_paths(self, path: str) -> set[str]:
        """The files and folders that this file system cannot tell from the path, or from a folder of it."""
        return {
            other
            for prefix, colliding in self._collisions_along(path)
            for other in colliding
            if other != prefix
        }

    def files_under(self, path: str) -> list[str]:
        """The path itself if it is a file, or else every file below it."""
        tree = self._tree
        for name in path.split("/"):
            tree = self._objects.folder_at(tree, name)
        return [f"{path}/{below}" for below in self._objects.tree_changes(None, tree)] if tree else [path]

    def _collisions_along(self, path: str) -> list[tuple[str, tuple[str, ...]]]:
        """Each prefix of the path that collides, with all the paths in that collision."""
        if not self._folds_names:
            return []
        collisions = []
        tree, folder = self._tree, ""
        for name in path.split("/"):
            if tree not in self._spellings:
                self._spellings[tree] = defaultdict(list)
                for sibling in [*self._objects.names_in(tree), *(() if folder else _OUR_NAMES)]:
                    self._spellings[tree][_collision_key(sibling)].append(sibling)
            if len(names := {name, *self._spellings[tree].get(_collision_key(name), ())}) > 1:
                collisions.append((folder + name, tuple(sorted(folder + other for other in names))))
            tree, folder = self._objects.folder_at(tree, name), f"{folder}{name}/"
        return collisions

    def _path_kept_on_disk(self, colliding: tuple[str, ...]) -> str:
        """The colliding path that is written to disk: one of our own names, or else the one committed first."""
        if colliding not in self._kept_on_disk:
            listing = (
                "--literal-pathspecs",
                "rev-list",
                "--topo-order",
                self._commit or "",
                "--",
                *colliding,
            )
            commits = git(self._repository.root, *listing).split() if self._commit else []
            at_first_commit = SkippedFiles(self._repository, commits[-1] if commits else None)
            self._kept_on_disk[colliding] = min(
                colliding,
                key=lambda other: (
                    other not in _OUR_NAMES,
                    not self._has(other),
                    not at_first_commit._has(other),
                    not other.endswith(".yaml"),
                ),
            )
        return self._kept_on_disk[colliding]

    def _has(self, path: str) -> bool:
        return self._objects.file_at(self._tree, self.files_under(path)[0]) is not None


def disk_changes(
    repository: Repository, old: str | None, new: str | None
) -> tuple[dict[str, Change], set[str]]:
    """What a move between two commits changes on disk, and the skipped paths, which change in git's index alone."""
    objects = repository.objects
    changes = objects.changes(old, new)
    sides = SkippedFiles(repository, old), SkippedFiles(repository, new)
    # An unchanged file may appear or disappear when a colliding one is added or removed.
    for side in sides:
        for other in {other for path in changes for other in side.colliding_paths(path)}:
            for path in side.files_under(other):
                file = objects.file_at(objects.tree_of(new), path)
                changes.setdefault(path, Change(file, file))
    on_disk, skipped = {}, set()
    for path, change in changes.items():
        before, after = (
            file if file and not side.reason(path, file) else None
            for side, file in zip(sides, change, strict=True)
        )
        if before != after:
            on_disk[path] = Change(before, after)
        if change.new != after or (change.old != before and not after):
            skipped.add(path)
    return on_disk, skipped


def _collision_key(name: str) -> str:
    return unicodedata.normalize("NFD", name[:_MAX_NAME_BYTES]).casefold()


def sparse_excluded_paths(repository: Repository) -> list[str]:
    """The committed files that a sparse checkout keeps off the disk."""
    if not (repository.git_dir / "info" / "sparse-checkout").exists():
        return []
    # That file outlives a sparse checkout, and a name that this system cannot store is marked in the same way.
    if not repository.is_enabled("core.sparseCheckout"):
        return []
    listed = git(repository.root, "ls-files", "-t", "-z").split("\0")
    return [line[2:] for line in listed if line.startswith("S ")]
