"""Read-only access to the user's code checkout: its files, branches, ignore rules and parent checkout."""

import io
import os
import re
import stat
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from gitjournal.errors import JournalError
from gitjournal.git.command import GitResult, try_git, without_credentials
from gitjournal.git.disk import stamp_of
from gitjournal.git.objects import path_bytes
from gitjournal.git.roots import enclosing_checkout, project_root
from gitjournal.git.worktree import NotAFile, Worktree, is_safe_path
from gitjournal.records.text import excerpt

MAX_FILE_BYTES = 10 * 1024 * 1024
COMMIT = re.compile("[0-9a-f]{40,64}")
_TIMEOUT_SECONDS = 600.0
_CONTROL = re.compile(r"[\0-\x1f]")
_BLOB_HEADER = re.compile(rb"([0-9a-f]{40,64}) blob (\d+)")
_PLAIN_FILE = re.compile(r"(?<![^\0])100\d+ blob (\w+)\t([^\0]*)")
# Keeps a command line within the limit of Windows.
_MAX_PATHS_PER_COMMAND = 100
_MAX_CACHED_LISTS = 32
_MAIN_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_MAX_BRANCH_FILE_BYTES = 64 * 1024
_IGNORED = "git ignores it"


class Checkout:
    """Reads a checkout's files and history. A plain folder counts as a checkout with no history."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.has_failed = False
        """Whether a lookup has failed and given an empty answer, which must not be cached."""
        self._answers: dict[tuple[str, ...], tuple[Hashable, str]] = {}
        self._untracked = lru_cache(_MAX_CACHED_LISTS)(self._find_untracked)

    @classmethod
    def around(cls, folder: Path) -> "Checkout":
        """The checkout that holds this folder, or else the folder itself."""
        return cls(project_root(folder))

    def run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        seconds: float = _TIMEOUT_SECONDS,
        variables: Mapping[str, str] | None = None,
    ) -> GitResult:
        """Runs a git command that only reads. Raises `GitTimeout` after `seconds`."""
        return try_git(
            self.root,
            "--literal-pathspecs",
            # A diff then treats a larger file as binary, and does not print its lines.
            *("-c", f"core.bigFileThreshold={MAX_FILE_BYTES}"),
            *arguments,
            stdin=stdin,
            # A partial clone would fetch what it lacks. Older git knows only GIT_ALLOW_PROTOCOL.
            variables={"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", **(variables or {})},
            seconds=seconds,
            is_journal=False,
        )

    def checked(self, result: GitResult) -> bytes:
        """The output of a command that must succeed."""
        if result.status:
            raise JournalError(
                f"git cannot read {self.root}: {excerpt(result.errors, 200)}.",
                "Check that `git status` and `git log` work there.",
            )
        return result.output

    def lookup(self, *arguments: str, stdin: Iterable[str] = ()) -> str:
        """A command's output for these input lines. Empty if it fails, which sets `has_failed`."""
        return self._output(*arguments, stdin=stdin).decode("utf-8", "surrogateescape").rstrip("\n")

    def lookup_paths(self, *arguments: str, stdin: Iterable[str] = ()) -> list[str]:
        """Like `lookup`, for a command with `-z`. The fields are `valid_text`."""
        return self._output(*arguments, stdin=stdin).decode("utf-8", "replace").split("\0")[:-1]

    def _output(self, *arguments: str, stdin: Iterable[str] = ()) -> bytes:
        if not (self.root / ".git").exists():
            return b""
        result = self.run(*arguments, stdin=as_lines(stdin))
        # A silent exit with 1 means "none".
        if result.status and (result.status != 1 or result.errors):
            self.has_failed = True
        return result.output if result.status == 0 else b""

    def _cached_lookup(self, state: Hashable, *arguments: str) -> str | None:
        """A lookup that is repeated only if `state` is None or has changed."""
        cached_state, answer = self._answers.get(arguments, (None, ""))
        # An empty answer may come from a temporary failure.
        if state is None or state != cached_state or not answer:
            answer = valid_text(self.lookup(*arguments))
            self._answers[arguments] = state, answer
        return answer or None

    @property
    def common_dir(self) -> Path | None:
        """The `.git` that all of its worktrees share."""
        # A missing `.git` is not cached, since `git init` may come after a server has started.
        return self._git_folders[1] if (self.root / ".git").exists() and self._git_folders else None

    @cached_property
    def _git_folders(self) -> list[Path]:
        """This worktree's git folder, then the shared one."""
        output = os.fsdecode(self._output("rev-parse", "--git-dir", "--git-common-dir"))
        return [(self.root / folder).resolve() for folder in output.split("\n") if folder]

    @cached_property
    def has_dubious_owner(self) -> bool:
        """Whether git refuses to read it, because another user owns it and `safe.directory` does not list it."""
        if self.common_dir or not (self.root / ".git").exists():
            return False
        return "safe.directory" in self.run("rev-parse", "--git-dir").errors

    @cached_property
    def remote_urls(self) -> dict[str, str]:
        """Each remote's address, by its name."""
        settings = self.lookup_paths("config", "-z", "--get-regexp", r"^remote\..*\.url$")
        return {
            key.removeprefix("remote.").removesuffix(".url"): without_credentials(url)
            for key, _, url in (setting.partition("\n") for setting in settings)
            if url
        }

    @property
    def remote_url(self) -> str | None:
        return self.remote_urls.get("origin")

    @cached_property
    def partial_filter(self) -> str:
        """What a partial clone left out, such as `blob:none`. Empty for a full clone."""
        return self.lookup("config", "--get-regexp", r"^remote\..*\.partialclonefilter$").rpartition(" ")[2]

    def shallow_commits(self) -> frozenset[str]:
        """The oldest commits of a shallow clone, which seem to add every file and line."""
        try:
            return frozenset(((self.common_dir or self.root) / "shallow").read_text("ascii").split())
        except (OSError, ValueError):
            return frozenset()

    @property
    def first_commit(self) -> str | None:
        """The root of HEAD's first-parent line. None in a shallow clone, or if git fails."""
        if self.shallow_commits():
            return None
        return self._cached_lookup((), "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--")

    def head(self) -> str | None:
        return self._cached_lookup(self._head_state(), "rev-parse", "--verify", "--quiet", "HEAD")

    def branch(self) -> str | None:
        """None with no repository, or on a detached HEAD."""
        return self._cached_lookup(self._head_state(), "branch", "--show-current")

    def _head_state(self) -> Hashable:
        """A value that changes whenever HEAD does, or None if that cannot be detected."""
        if not (common_dir := self.common_dir):
            return None
        try:
            head = (self._git_folders[0] / "HEAD").read_bytes()
            branch = common_dir / os.fsdecode(head.removeprefix(b"ref:").strip())
            loose_ref = branch.read_bytes() if head.startswith(b"ref:") and branch.is_file() else b""
        except (OSError, ValueError):
            return None
        # A reftable repository names no real branch here.
        if b"/.invalid" in head or loose_ref.startswith(b"ref:"):
            return None
        return head, loose_ref, stamp_of(common_dir / "packed-refs")

    def rev_list(self, *arguments: str) -> list[str]:
        """The commits that `git rev-list` gives, newest first."""
        return self.lookup("rev-list", *arguments, "--").split()

    def changes_to(self, path: str, limit: int, *options: str, head: str = "HEAD") -> dict[str, list[str]]:
        """The commits that changed this path, newest first, each with its parents."""
        if not _is_inside(path.rstrip("/")):
            return {}
        listed = self.lookup("rev-list", "--format=%P", f"--max-count={limit}", *options, head, "--", path)
        return {commit: parents for commit, *parents in map(str.split, listed.split("commit ")[1:])}

    def commits_since(self, commit: str) -> list[str]:
        """The commits in HEAD's history that are not in this commit's."""
        return self.rev_list(f"{commit}..HEAD") if COMMIT.fullmatch(commit) else []

    def commit_and_time(self, name: str) -> tuple[str, int] | None:
        """The commit that a tag, a prefix or any other name means, and when it was made."""
        if not (commit := self._commit_named(name)):
            return None
        listed = self.rev_list("--timestamp", "--max-count=1", commit)
        return commit, int(listed[0]) if listed else 0

    def _commit_named(self, name: str) -> str | None:
        """Other commands fail on an unknown name as they do on a real error, so this is asked first."""
        if _CONTROL.search(name):
            return None
        commit = self.lookup("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
        return commit if COMMIT.fullmatch(commit) else None

    def ancestors_among(self, commits: Collection[str]) -> set[str]:
        """Those of these full hashes that are in HEAD's history."""
        names = list(filter(COMMIT.fullmatch, commits))
        command = ("rev-list", "--ignore-missing", "--stdin")
        present = set(self.lookup(*command, "--no-walk", stdin=names).split()) if names else set()
        return present.difference(self.lookup(*command, "^HEAD", stdin=names).split() if present else ())

    def has_ancestor(self, commit: str) -> bool:
        """Whether this full hash is in HEAD's history."""
        return self._commit_named(commit) == commit and self.lookup("merge-base", "HEAD", commit) == commit

    def changed_since(self, commit: str) -> list[str] | None:
        """The paths that differ between a commit and HEAD. None if the checkout lacks that commit."""
        if self._commit_named(commit) != commit:
            return None
        return self.lookup_paths("diff-tree", "-r", "-z", "--name-only", commit, "HEAD")

    def committed_on_branch(self) -> list[str]:
        """The paths changed since this branch diverged from the main branch."""
        for branch in _MAIN_BRANCHES:
            exists = self.lookup("rev-parse", "--verify", "--quiet", branch)
            if exists and (base := self.lookup("merge-base", "HEAD", branch)):
                return self.changed_since(base) or []
        return []

    def read(self, path: str) -> bytes | None:
        """A plain file inside the checkout, of at most `MAX_FILE_BYTES`. No link is followed."""
        try:
            data = Worktree(self.root).read(path, MAX_FILE_BYTES + 1) if _is_inside(path) else None
        except (NotAFile, OSError):
            return None
        return data if data is None or len(data) <= MAX_FILE_BYTES else None

    def unreadable(self, path: str) -> list[str]:
        """The files at or under a path that are too large, lack permission, or lie outside a sparse checkout."""
        if not _is_file_or_folder_inside(path) or self.read(path) is not None:
            return []
        listed = self.lookup_paths("ls-files", "-z", "-t", "--", path)
        sparse = {line[2:] for line in listed if line.startswith("S")}
        files = self.files_under(path) if path.endswith("/") else [path]
        return [file for file in files if _is_unreadable(self.root / file, is_sparse=file in sparse)]

    def read_at(self, commit: str, paths: Sequence[str]) -> list[bytes | None]:
        """The content of each path at a commit, as `read_versions` returns it."""
        return list(self.read_versions([(commit, path) for path in paths]))

    def read_versions(self, versions: Sequence[tuple[str, str]]) -> Iterator[bytes | None]:
        """The content of each (commit, path). None where it is no file, or is larger than `MAX_FILE_BYTES`.

        They are read as they are needed, no more than that many bytes at a time.
        """
        names = [
            f"{commit}:{path}" if COMMIT.fullmatch(commit) and _is_inside(path) else "?"
            for commit, path in versions
        ]
        headers = io.BytesIO(self._output("cat-file", "--batch-check", stdin=names) if names else b"")
        batch: list[str | None] = []
        total = 0
        for _ in names:
            blob = _BLOB_HEADER.fullmatch(headers.readline().rstrip())
            if not blob or (size := int(blob[2])) > MAX_FILE_BYTES:
                batch.append(None)
                continue
            if total + size > MAX_FILE_BYTES:
                yield from self._read_blobs(batch)
                batch, total = [], 0
            batch.append(blob[1].decode())
            total += size
        yield from self._read_blobs(batch)

    def _read_blobs(self, ids: Sequence[str | None]) -> Iterator[bytes | None]:
        output = io.BytesIO(self._output("cat-file", "--batch", stdin=filter(None, ids)) if any(ids) else b"")
        for blob in ids:
            header = _BLOB_HEADER.fullmatch(output.readline().rstrip()) if blob else None
            yield output.read(int(header[2]) + 1)[:-1] if header else None

    def files_under(self, folder: str, commit: str | None = None) -> list[str]:
        """The files in a folder, at a commit or now, without those that git ignores."""
        if not _is_file_or_folder_inside(folder):
            return []
        if commit:
            return self.lookup_paths("ls-tree", "-r", "-z", "--name-only", commit, "--", folder)
        options = ("-z", "--cached", "--others", "--exclude-standard")
        return sorted(set(self.lookup_paths("ls-files", *options, "--", folder)))

    def blobs_at(self, commit: str, folder: str | None = None) -> dict[str, str]:
        """The blob id of each of a commit's files, or of those right in one folder, without links and submodules."""
        if folder and not _is_file_or_folder_inside(f"{folder}/"):
            return {}
        scope = (commit, "--", f"{folder}/") if folder else ("-r", commit)
        return {path: blob for blob, path in _PLAIN_FILE.findall(self.lookup("ls-tree", "-z", *scope))}

    def files_with(self, word: str) -> list[str]:
        """The working text files that hold this word, without those that git ignores."""
        options = ("-l", "-z", "-I", "-F", "--untracked", "--no-color", "--no-recurse-submodules")
        # The word may be too long for a command line. An empty word needs -e, and matches every line.
        return self.lookup_paths("grep", *options, *(("-f", "-") if word else ("-e", "")), stdin=[word])

    def tracks(self, path: str) -> bool:
        """Whether git tracks this file, or a file in this folder."""
        return bool(self.lookup_paths("ls-files", "-z", "--", path))

    def _find_untracked(self, paths: frozenset[str], index_stamp: Hashable) -> frozenset[str]:
        pathspecs = paths if len(paths) <= _MAX_PATHS_PER_COMMAND else ()
        return paths.difference(self.lookup_paths("ls-files", "-z", "--", *pathspecs))

    def ignores(self, path: str) -> bool:
        return bool(self.ignored([path]))

    def ignored(self, paths: Collection[str]) -> set[str]:
        """The given paths that git ignores, here or in a repository nested in this one.

        Raises `JournalError` if git cannot tell, since a wrong answer would expose a private file.
        """
        if not (paths and (self.root / ".git").exists()):
            return set()
        index_stamp = stamp_of(self._git_folders[0] / "index") if self.common_dir else None
        untracked = {self.root / path: path for path in self._untracked(frozenset(paths), index_stamp)}
        reasons = why_ignored(untracked, self.root)
        if set(reasons.values()) - {_IGNORED}:
            problem = f"git cannot tell which files it ignores in {self.root}."
            raise JournalError(problem, "Check that `git status` works there.")
        return {untracked[file] for file in reasons}

    def uncommitted(self) -> list[tuple[str, str]]:
        """(path at HEAD, path now) of what is edited, added, renamed or untracked."""
        changed, untracked = self.changed_and_untracked("--untracked-files=all")
        return changed + [(path, path) for path in untracked]

    def changed_and_untracked(self, *options: str) -> tuple[list[tuple[str, str]], list[str]]:
        """The uncommitted changes to tracked files, and the untracked paths that `git status` shows this user."""
        changed, untracked = [], []
        # Unlike `git diff`, this writes no index.
        parts = iter(self.lookup_paths("status", "--porcelain", "-z", *options))
        for line in parts:
            state, path = line[:2], line[3:]
            if state == "??":
                untracked.append(path)
            else:
                changed.append((next(parts) if "R" in state or "C" in state else path, path))
        return changed, untracked


def as_lines(lines: Iterable[str]) -> bytes:
    """The input for a git command with `--stdin`."""
    return path_bytes("".join(f"{line}\n" for line in lines))


def valid_text(name: str) -> str:
    """A name as it can be stored and shown, with each byte that is not UTF-8 replaced."""
    return path_bytes(name).decode("utf-8", "replace")


def _is_unreadable(file: Path, *, is_sparse: bool) -> bool:
    try:
        status = file.lstat()
        if not stat.S_ISREG(status.st_mode):
            return False
        file.open("rb").close()
    except OSError as error:
        return is_sparse or isinstance(error, PermissionError)
    return status.st_size > MAX_FILE_BYTES


def _is_inside(path: str) -> bool:
    """Whether a path stays within the checkout. A teammate wrote the path, so it may be anything."""
    return is_safe_path(path) and not _CONTROL.search(path)


def _is_file_or_folder_inside(path: str) -> bool:
    return path == "./" or _is_inside(path.removesuffix("/"))


def why_ignored(files: Iterable[Path], folder: Path) -> dict[Path, str]:
    """The reason for each of a folder's files that is ignored, or that git refuses to answer for.

    A file in a nested checkout also counts if that checkout is ignored, unless `folder` lies inside it.
    """
    root_of = cache(enclosing_checkout)
    by_root: defaultdict[Path, defaultdict[bytes, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for file in files:
        path = file
        while root := root_of(path.parent):
            # With `./`, a leading colon is no pathspec magic.
            by_root[root][os.fsencode(f"./{path.relative_to(root).as_posix()}")].append(file)
            if folder.is_relative_to(root):
                break
            path = root
    reasons: dict[Path, str] = {}
    for root, names in by_root.items():
        result = try_git(root, "check-ignore", "-z", "--stdin", stdin=b"\0".join(names), is_journal=False)
        if result.status in (0, 1):
            ignored, reason = result.output.split(b"\0")[:-1], _IGNORED
        else:
            ignored, reason = list(names), f"git cannot read {root} to tell whether it is ignored"
        reasons |= {file: reason for name in ignored for file in names[name]}
    return reasons


def owning_folder(root: Path) -> Path | None:
    """The superproject's folder that holds a submodule, or the main checkout of a linked worktree.

    None for any other checkout. git is run only if the checkout looks like one of the two.
    """
    checkout, outer = Checkout(root), enclosing_checkout(root.parent)
    may_be_submodule = outer is not None and outer != root and (outer / ".gitmodules").is_file()
    if may_be_submodule and checkout.lookup("rev-parse", "--show-superproject-working-tree"):
        return root.parent
    if not ((root / ".git").is_file() and (common := checkout.common_dir)):
        return None
    # A submodule's repository lies inside the superproject's, and names the folder of its files.
    if worktree_folder := checkout.lookup("config", "--file", str(common / "config"), "core.worktree"):
        return (common / worktree_folder).resolve()
    return common.parent if common.name == ".git" else None


class Version(NamedTuple):
    branch: str
    path: str
    data: bytes


def versions_on_other_branches(checkout: Checkout, paths: tuple[str, ...]) -> list[Version]:
    """Each distinct version of these files on a local or remote branch, unless HEAD has since deleted it."""
    if not (git_dir := checkout.common_dir):
        return []
    # When a branch moves, git replaces its file, which changes the folder.
    folders = [
        Path(folder) for kind in ("heads", "remotes") for folder, _, _ in os.walk(git_dir / "refs" / kind)
    ]
    state = map(stamp_of, [git_dir / "HEAD", git_dir / "packed-refs", git_dir / "reftable", *folders])
    return _cached_versions(checkout, paths, tuple(state))


@lru_cache(maxsize=32)
def _cached_versions(checkout: Checkout, paths: tuple[str, ...], refs_state: Hashable) -> list[Version]:
    branches = checkout.lookup("for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/remotes")
    places = [(branch, path) for branch in branches.split() for path in paths]
    answers = checkout.lookup("cat-file", "--batch-check", stdin=map(":".join, places))
    places_by_blob: dict[str, tuple[str, str]] = {}
    for place, answer in zip(places, answers.splitlines(), strict=False):
        match answer.split():
            case [blob, "blob", size] if size.isdigit() and int(size) <= _MAX_BRANCH_FILE_BYTES:
                places_by_blob.setdefault(blob, place)
    return [
        Version(branch, path, checkout.run("cat-file", "blob", blob).output)
        for blob, (branch, path) in places_by_blob.items()
        if not checkout.lookup("log", "-1", "--format=%H", "--diff-filter=D", f"{branch}..HEAD", "--", path)
    ]
