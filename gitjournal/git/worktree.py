"""The files of a clone. Nothing here follows a symbolic link, or writes outside the clone or into `.git`."""

import os
import stat
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from gitjournal.errors import Conflict
from gitjournal.git.command import git
from gitjournal.git.disk import NewFile, flushed_drafts, remove_file
from gitjournal.git.objects import EXECUTABLE, SUBMODULE, SYMLINK
from gitjournal.records import limits

_IGNORED_BY_MACOS = dict.fromkeys(
    [*range(0x200C, 0x2010), *range(0x202A, 0x202F), *range(0x206A, 0x2070), 0xFEFF]
)


class NotAFile(Exception):
    """A link, folder or device is at the path, or on the way to it."""


def is_safe_path(path: str) -> bool:
    """False for a path that on some system leaves the clone or names `.git`."""
    if sys.platform == "win32" and ":" in path:
        return False
    parts = path.replace("\\", "/").translate(_IGNORED_BY_MACOS).lower().split("/")
    # NTFS reads what follows a colon as a stream of the file before it.
    return all(
        part.rstrip(". ") and part.partition(":")[0].rstrip(". ") not in (".git", "git~1") for part in parts
    )


def is_blank(data: bytes | None) -> bool:
    """Whether a file is missing or has only whitespace. A crash can leave one full of NULs."""
    return not data or not data.strip(b" \t\r\n\0")


class Worktree:
    """Reads and writes the files under one folder, by their paths as git spells them."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._prefix = f"{root}{os.sep}"

    def read(self, path: str, limit: int = -1) -> bytes | None:
        """Up to `limit` bytes of a regular file, or None if nothing is there. Raises `NotAFile`."""
        try:
            for folder in folders_of(path):
                if stat.S_ISLNK(os.lstat(self._prefix + folder).st_mode):
                    raise NotAFile
            status = os.lstat(self._prefix + path)
            if not stat.S_ISREG(status.st_mode):
                raise NotAFile
            # Paths stay text here: a first index reads every file, and `Path` would double the cost.
            with open(self._prefix + path, "rb") as file:  # noqa: PTH123
                return file.read(limit if status.st_size > limit else -1)
        except (FileNotFoundError, NotADirectoryError):
            return None

    def holds(self, path: str, *versions: bytes | None) -> bool:
        """Whether replacing this path loses nothing, since it holds one of these versions."""
        try:
            content = self.read(path)
        except NotAFile:
            target = self.root / path
            # A folder here, or a link on the way, is made of other paths, which are checked separately.
            content = os.fsencode(target.readlink()) if target.is_symlink() else None
            if content is None and b"" in versions:
                return True
        return _normalize_line_ends(content) in map(_normalize_line_ends, versions)

    def update(
        self, files: Mapping[str, tuple[bytes, int] | None], scratch: Path, first: Sequence[NewFile] = ()
    ) -> None:
        """Sets files, links and submodule folders to a content and mode, or removes them where None.

        Temporary files are made in `scratch`. The files of `first` are flushed with them, and are in place
        before anything here changes.
        """
        written = {path: file for path, file in files.items() if file}
        special_modes = (SUBMODULE,) if sys.platform == "win32" else (SUBMODULE, SYMLINK)
        regular = {
            path: NewFile(self.root / path, data, 0o777 if mode == EXECUTABLE else 0o666)
            for path, (data, mode) in written.items()
            if mode not in special_modes
        }
        with flushed_drafts([*first, *regular.values()], scratch) as replace:
            for file in first:
                replace(file.path)
            # Removals go first, since a file may be replaced by a folder of its name.
            for path in sorted(files.keys() - written.keys()):
                self.remove(path)
            made_folders: set[str] = set()
            for path, (data, mode) in written.items():
                for folder in folders_of(path):
                    if folder not in made_folders:
                        _make_folder(self.root / folder)
                        made_folders.add(folder)
                if path in regular:
                    replace(regular[path].path)
                elif mode == SYMLINK:
                    (scratch / "link").symlink_to(os.fsdecode(data))
                    (scratch / "link").replace(self.root / path)
                elif not (self.root / path).is_dir():
                    remove_file(self.root / path)
                    (self.root / path).mkdir()

    def remove(self, path: str) -> None:
        """Removes a file, and the folders that this leaves empty."""
        folders = [self.root / name for name in folders_of(path)]
        if any(folder.is_symlink() for folder in folders):
            return
        target = self.root / path
        if target.is_symlink() or target.is_file():
            remove_file(target)
        else:
            folders.append(target)
        with suppress(OSError):
            for folder in reversed(folders):
                folder.rmdir()

    def all_paths(self) -> set[str]:
        """The paths in git's index, and the untracked ones that are not ignored."""
        listed = git(self.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return set(filter(None, listed.split("\0")))

    def uncommitted_paths(self) -> set[str]:
        listed = git(self.root, "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
        # git's index takes no path into `.git`, and so lists such a committed file as deleted.
        return {
            line[3:] for line in listed.split("\0") if line and (line[0] != "D" or is_safe_path(line[3:]))
        }

    def many_lost_paths(self) -> set[str]:
        """The paths that are missing or blank, if there are too many to be intentional."""
        lost = set()
        for path in self.uncommitted_paths():
            with suppress(NotAFile, OSError):
                if is_blank(self.read(path)):
                    lost.add(path)
        return lost if len(lost) > limits.MAX_UNCONFIRMED_DELETIONS else set()


def _make_folder(folder: Path) -> None:
    if folder.is_symlink() or folder.is_file():
        raise Conflict(f"{folder} is not a plain folder.", "Move it out of the way, then try again.")
    folder.mkdir(exist_ok=True)


def folders_of(path: str) -> Iterator[str]:
    """The folders on the way to a path: `a` and `a/b` for `a/b/c`."""
    return accumulate(path.split("/")[:-1], "{}/{}".format)


def _normalize_line_ends(data: bytes | None) -> bytes | None:
    return data and data.replace(b"\r\n", b"\n")
