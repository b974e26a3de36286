"""Finds decision record files in the working tree or a commit, and detects cheaply when a rescan is needed."""

import os
import posixpath
import re
import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from gitjournal.errors import JournalError
from gitjournal.git.checkout import Checkout, valid_text
from gitjournal.git.worktree import folders_of, is_safe_path
from gitjournal.records import fields, limits
from gitjournal.records.paths import BINDING
from gitjournal.records.text import quoted
from gitjournal.records.yaml_files import BadFile, read_yaml

MAX_RECORDS = 2_000

_SUFFIXES = (".md", ".markdown", ".mdx")
_RECORD_FOLDER = re.compile(
    r"\.?(adrs?|((architectur(e|al)|design)[ _-])?decision(s|[ _-](records|log)))", re.IGNORECASE
)
_DOC_FOLDERS = {"doc", "docs", "documentation", "architecture"}
_PACKAGE_FOLDERS = {"packages", "apps", "services", "libs", "crates", "modules", "plugins", "components"}
_SKIPPED_FOLDER = re.compile(
    r"\..*|node_modules|vendor|third[_-]party|venv|_?build|dist|target|_site|tests?|fixtures|examples?|templates?",
    re.IGNORECASE,
)
_LOADED_BY_CLIENTS = re.compile(
    r"(^|/)((claude|agents|gemini)(\.local|\.override)?\.md$|copilot-instructions\.md$|skill\.md$"
    r"|\.(claude|cursor|windsurf|clinerules|roo|kiro/steering|github/instructions)/)",
    re.IGNORECASE,
)
_DOC_DEPTH, _RECORD_DEPTH = 3, 4
# Some file systems keep times to two seconds, so a second edit within them may leave the same stamp.
_UNSETTLED_NANOSECONDS = 2 * 10**9


class RecordFiles:
    """One scan of a checkout. It follows no symbolic link and skips files that git ignores."""

    def __init__(self, checkout: Checkout) -> None:
        self.texts: dict[str, str] = {}
        """By path from the checkout's root."""
        self.problems: list[str] = []
        self._checkout = checkout
        self._prefix = f"{checkout.root}{os.sep}"
        self._stamps: dict[str, tuple[int, ...]] = {}
        self._listings: dict[str, tuple[list[str], list[str]]] = {}
        self._paths: set[str] = set()
        self._named_files: set[str] = set()
        started = time.time_ns()
        for project in self._projects():
            self._search_project(project)
        self._ignored = self._find_ignored()
        self._read_records()
        self._is_settled = all(
            abs(started - stamp[0]) > _UNSETTLED_NANOSECONDS for stamp in self._stamps.values() if stamp
        )

    def is_current(self) -> bool:
        """Whether every scanned file and folder is certainly unchanged."""
        return (
            self._is_settled
            and all(self._stamp(path) == stamp for path, stamp in self._stamps.items())
            # Ignore rules lie in too many places to be watched. git is run only if a record is untracked.
            and self._find_ignored() == self._ignored
        )

    def _find_ignored(self) -> set[str]:
        """The files that git ignores, except those configured by name. All files if git fails."""
        try:
            return self._checkout.ignored(self._paths - self._named_files)
        except JournalError as error:
            self.problems.append(f"No decision records were read. {error}")
            return self._paths

    def _projects(self) -> list[str]:
        """The root, and the packages of a monorepo. A plain folder may be a home, full of unrelated projects."""
        tops = self._subfolders("") if os.path.lexists(f"{self._prefix}.git") else []
        packages = (
            package for top in tops if top.lower() in _PACKAGE_FOLDERS for package in self._subfolders(top)
        )
        return ["", *tops, *packages]

    def _search_project(self, project: str) -> None:
        folders, files = self._listing(project)
        for path in folders:
            if _RECORD_FOLDER.fullmatch(name := posixpath.basename(path)):
                self._add_folder(path, _RECORD_DEPTH)
            elif name.lower() in _DOC_FOLDERS:
                self._search_docs(path, _DOC_DEPTH)
        for file in files:
            if read_paths := _CONFIG_READERS.get(posixpath.basename(file)):
                try:
                    for named in read_paths(self._read(file)):
                        self._add_configured_path(file, named)
                except (BadFile, ValueError) as error:
                    self.problems.append(f"{quoted(file, 200)} cannot be read: {error}. Fix that file.")

    def _search_docs(self, folder: str, depth: int) -> None:
        for path in self._subfolders(folder):
            if _RECORD_FOLDER.fullmatch(posixpath.basename(path)):
                self._add_folder(path, _RECORD_DEPTH)
            elif depth > 1:
                self._search_docs(path, depth - 1)

    def _add_configured_path(self, file: str, configured: str) -> None:
        """Adds a path from a configuration file. The path is untrusted."""
        typed = configured.strip().replace("\\", "/")
        path = posixpath.normpath(posixpath.join(posixpath.dirname(file), typed))
        is_inside = "\0" not in path and is_safe_path(path)
        # Only the listing of a folder's parent shows that it is no link.
        is_reachable = is_inside and all(
            folder in self._listing(posixpath.dirname(folder))[0] for folder in folders_of(path)
        )
        folders, files = self._listing(posixpath.dirname(path)) if is_reachable else ([], [])
        if path == ".":
            self._add_folder("", 1)
        elif path in folders:
            self._add_folder(path, _RECORD_DEPTH)
        elif path in files and path.lower().endswith(_SUFFIXES):
            self._paths.add(path)
            self._named_files.add(path)
        # The other tools name a folder before it has a record, and git keeps no empty folder.
        elif posixpath.basename(file) == BINDING:
            self.problems.append(
                f"{quoted(file, 200)} lists {quoted(configured, 200)} under `decisions`, which is not a folder "
                "or Markdown file inside the checkout. Give a path from there, through no symbolic link."
            )

    def _add_folder(self, folder: str, depth: int) -> None:
        self._paths.update(file for file in self._listing(folder)[1] if file.lower().endswith(_SUFFIXES))
        for path in self._subfolders(folder) if depth > 1 else ():
            self._add_folder(path, depth - 1)

    def _read_records(self) -> None:
        paths = sorted(path for path in self._paths - self._ignored if not _LOADED_BY_CLIENTS.search(path))
        if len(paths) > MAX_RECORDS:
            self.problems.append(
                f"There are {len(paths):,} decision records, and only the first {MAX_RECORDS:,} by path are read."
            )
        for path in paths[:MAX_RECORDS]:
            try:
                if valid_text(path) != path:
                    raise BadFile("its name is not UTF-8")
                self.texts[path] = _decode(self._read(path))
            except BadFile as error:
                self.problems.append(f"Skipped the decision record {quoted(path, 200)}: {error}.")

    def _read(self, path: str) -> bytes:
        data = self._content(path)
        if data is None or len(data) > limits.MAX_FILE_BYTES:
            raise BadFile("it cannot be opened, or is larger than the limit of 1 MiB")
        return data

    def _content(self, path: str) -> bytes | None:
        self._stamps[path] = self._stamp(path)
        return self._checkout.read(path)

    def _subfolders(self, folder: str) -> list[str]:
        """The folders in this one, without those of other people's code, and other checkouts."""
        return [
            path
            for path in self._listing(folder)[0]
            if not _SKIPPED_FOLDER.fullmatch(posixpath.basename(path))
            and not os.path.lexists(f"{self._prefix}{path}/.git")
        ]

    def _listing(self, folder: str) -> tuple[list[str], list[str]]:
        """The paths of the real folders in a folder, and of its plain files."""
        if folder not in self._listings:
            self._stamps[folder] = self._stamp(folder)
            try:
                with os.scandir(self._prefix + folder) as listed:
                    entries = {posixpath.join(folder, entry.name): entry for entry in listed}
            except OSError:
                entries = {}
            self._listings[folder] = (
                sorted(path for path, entry in entries.items() if entry.is_dir(follow_symlinks=False)),
                sorted(path for path, entry in entries.items() if entry.is_file(follow_symlinks=False)),
            )
        return self._listings[folder]

    def _stamp(self, path: str) -> tuple[int, ...]:
        try:
            stat = os.lstat(self._prefix + path)
        except OSError:
            return ()
        return stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino, stat.st_size


def _decode(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadFile("not UTF-8 text; save it as UTF-8") from None


def _paths_in_binding(data: bytes) -> list[str]:
    document = read_yaml(data)
    try:
        values, _ = fields.read_fields(document.fields, {"decisions": fields.list_of(fields.text)})
    except fields.BadField as error:
        raise error.located(document.lines) from None
    return list(values.get("decisions", ()))


def _paths_in_adr_dir(data: bytes) -> list[str]:
    return _decode(data).strip().splitlines()[:1]


def _paths_in_log4brains(data: bytes) -> list[str]:
    project: Any = read_yaml(data).fields.get("project")
    packages = project.get("packages") if isinstance(project, Mapping) else None
    sections = [project, *(packages if isinstance(packages, list) else ())]
    return [
        section["adrFolder"]
        for section in sections
        if isinstance(section, Mapping) and isinstance(section.get("adrFolder"), str)
    ]


_CONFIG_READERS = {
    BINDING: _paths_in_binding,
    ".adr-dir": _paths_in_adr_dir,
    ".log4brains.yml": _paths_in_log4brains,
}


class CommittedRecordFiles(RecordFiles):
    """The same scan over the files of a commit."""

    def __init__(self, checkout: Checkout, commit: str) -> None:
        self._commit = commit
        self._contents: dict[str, bytes | None] = {}
        self._folders: defaultdict[str, set[str]] = defaultdict(set)
        self._files: defaultdict[str, list[str]] = defaultdict(list)
        for path in checkout.blobs_at(commit):
            self._files[posixpath.dirname(path)].append(path)
        for folder in {parent for paths in self._files.values() for parent in folders_of(paths[0])}:
            self._folders[posixpath.dirname(folder)].add(folder)
        super().__init__(checkout)

    def _find_ignored(self) -> set[str]:
        return set()

    def _listing(self, folder: str) -> tuple[list[str], list[str]]:
        return sorted(self._folders[folder]), self._files[folder]

    def _content(self, path: str) -> bytes | None:
        if path not in self._contents:
            # One run of git for all that have been found.
            wanted = [path, *(self._paths - self._contents.keys())]
            self._contents |= zip(wanted, self._checkout.read_at(self._commit, wanted), strict=True)
        return self._contents[path]
