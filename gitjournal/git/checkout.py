"""Read-only access to the user's code checkout: its files, branches, ignore rules and parent checkout."""

import io
import os
import posixpath
import re
import stat
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from graphlib import TopologicalSorter
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from gitjournal.errors import JournalError
from gitjournal.git.command import GitResult, try_git, without_credentials
from gitjournal.git.disk import stamp_of
from gitjournal.git.objects import path_bytes
from gitjournal.git.roots import enclosing_checkout, project_root
from gitjournal.git.worktree import NotAFile, Worktree, folders_of, is_safe_path
from gitjournal.records.text import excerpt

MAX_FILE_BYTES = 10 * 1024 * 1024
_TIMEOUT_SECONDS = 600.0
_COMMIT = re.compile("[0-9a-f]{40,64}")
_CONTROL = re.compile(r"[\0-\x1f]")
_BLOB_HEADER = re.compile(rb"([0-9a-f]{40,64}) blob (\d+)")
# Keeps a command line within the limit of Windows.
_MAX_PATHS_PER_COMMAND = 100
_MAIN_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")

_MAX_BRANCH_FILE_BYTES = 64 * 1024


class Checkout:
    """Reads a checkout's files and history. A plain folder counts as a checkout with no history."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.has_failed = False
        """Whether a lookup has failed and given an empty answer, which must not be cached."""
        self._first_commit: str | None = None
        self._cached_head: tuple[Hashable, str | None] = (None, None)
        self._cached_branch: tuple[Hashable, str | None] = (None, None)

    @classmethod
    def around(cls, folder: Path) -> "Checkout":
        """The checkout that holds this folder, or else the folder itself."""
        return cls(project_root(folder))

    @property
    def common_dir(self) -> Path | None:
        """The `.git` that all of its worktrees share."""
        # A missing `.git` is not cached, since `git init` may come after a server has started.
        return self._git_folders[1] if (self.root / ".git").exists() and self._git_folders else None

    @cached_property
    def has_dubious_owner(self) -> bool:
        """Whether git refuses to read it, because another user owns it and `safe.directory` does not list it."""
        if self.common_dir or not (self.root / ".git").exists():
            return False
        return "safe.directory" in self.run("rev-parse", "--git-dir").errors

    @cached_property
    def _git_folders(self) -> list[Path]:
        """This worktree's git folder, then the shared one."""
        output = self._text("rev-parse", "--git-dir", "--git-common-dir")
        return [(self.root / folder).resolve() for folder in output.split("\n") if folder]

    @cached_property
    def remote_urls(self) -> dict[str, str]:
        """Each remote's address, by its name."""
        urls = {}
        for setting in self._split_output("config", "-z", "--get-regexp", r"^remote\..*\.url$"):
            key, _, url = setting.partition("\n")
            if url:
                urls[key.removeprefix("remote.").removesuffix(".url")] = without_credentials(url)
        return urls

    @property
    def remote_url(self) -> str | None:
        return self.remote_urls.get("origin")

    @property
    def upstream_url(self) -> str | None:
        """Where its pull requests are, which for a fork is not its own remote."""
        return self.remote_urls.get("upstream") or self.remote_url

    @cached_property
    def partial_filter(self) -> str:
        """What a partial clone left out, such as `blob:none`. Empty for a full clone."""
        return self._text("config", "--get-regexp", r"^remote\..*\.partialclonefilter$").rpartition(" ")[2]

    @property
    def first_commit(self) -> str | None:
        """The root of HEAD's first-parent line. None in a shallow clone, or if git fails, which is not cached."""
        if self._first_commit is None and self.common_dir and not (self.common_dir / "shallow").exists():
            self._first_commit = (
                self._text("rev-list", "--first-parent", "--max-parents=0", "HEAD", "--") or None
            )
        return self._first_commit

    def head(self) -> str | None:
        """The commit that is checked out. Cached until HEAD changes, since every recall needs it."""
        state = self._head_state()
        cached_state, commit = self._cached_head
        # A missing commit may come from a temporary failure, so git is asked again.
        if state is None or state != cached_state or commit is None:
            commit = self._text("rev-parse", "--verify", "--quiet", "HEAD") or None
            self._cached_head = (state, commit)
        return commit

    def branch(self) -> str | None:
        """The current branch, cached like `head`. None with no repository, or on a detached HEAD."""
        state = self._head_state()
        cached_state, name = self._cached_branch
        if state is None or state != cached_state or name is None:
            name = self._output("branch", "--show-current").decode("utf-8", "replace").strip() or None
            self._cached_branch = (state, name)
        return name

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

    def head_at(self, second: int) -> str | None:
        """The last commit on HEAD's first-parent line that was made by this Unix time."""
        commit = self._text(
            "rev-list", "--first-parent", "--max-count=1", f"--min-age={second}", "HEAD", "--"
        )
        return commit or None

    def commit_and_time(self, name: str) -> tuple[str, int] | None:
        """The commit that a tag, a prefix or any other name means, and when it was made."""
        if _CONTROL.search(name):
            return None
        commit = self._text("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
        if not _COMMIT.fullmatch(commit):
            return None
        time = self._text("rev-list", "--timestamp", "--max-count=1", commit, "--").partition(" ")[0]
        return commit, int(time or 0)

    def has_ancestor(self, commit: str) -> bool:
        """Whether HEAD's history holds this commit, given by its full name."""
        return self._has_commit(commit) and self._text("merge-base", "HEAD", commit) == commit

    def _has_commit(self, commit: str) -> bool:
        return bool(_COMMIT.fullmatch(commit)) and self._exists(f"{commit}^{{commit}}")

    def _exists(self, name: str) -> bool:
        """Whether git knows this name. Other commands fail on an unknown one as they do on a real error."""
        return bool(self._text("rev-parse", "--verify", "--quiet", name))

    def ancestors_among(self, commits: Collection[str]) -> set[str]:
        """Those of these commits for which `has_ancestor` is true, in two runs of git."""
        names = "".join(f"{commit}\n" for commit in commits if _COMMIT.fullmatch(commit)).encode()
        command = ("rev-list", "--ignore-missing", "--stdin")
        present = set(self._output(*command, "--no-walk", stdin=names).decode().split()) if names else set()
        elsewhere = self._output(*command, "^HEAD", stdin=names).decode().split() if present else []
        return present.difference(elsewhere)

    def read(self, path: str) -> bytes | None:
        """A plain file inside the checkout, of at most `MAX_FILE_BYTES`. No link is followed."""
        try:
            data = Worktree(self.root).read(path, MAX_FILE_BYTES + 1) if _is_inside(path) else None
        except (NotAFile, OSError):
            return None
        return data if data is None or len(data) <= MAX_FILE_BYTES else None

    def unreadable(self, path: str) -> list[str]:
        """The files at or under a path that exist, but that `read` cannot return.

        They are too large, lack permission, or lie outside a sparse checkout.
        """
        if path != "./" and not _is_inside(path.removesuffix("/")):
            return []
        listed = self._split_output("ls-files", "-z", "-t", "--", path)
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
        names = (
            f"{commit}:{path}" if _COMMIT.fullmatch(commit) and _is_inside(path) else "?"
            for commit, path in versions
        )
        request = path_bytes("".join(f"{name}\n" for name in names))
        headers = io.BytesIO(self._output("cat-file", "--batch-check", stdin=request))
        batch: list[bytes | None] = []
        total = 0
        for _ in versions:
            blob = _BLOB_HEADER.fullmatch(headers.readline().rstrip())
            if not blob or (size := int(blob[2])) > MAX_FILE_BYTES:
                batch.append(None)
                continue
            if total + size > MAX_FILE_BYTES:
                yield from self._read_blobs(batch)
                batch, total = [], 0
            batch.append(blob[1])
            total += size
        yield from self._read_blobs(batch)

    def _read_blobs(self, ids: Sequence[bytes | None]) -> Iterator[bytes | None]:
        request = b"".join(blob + b"\n" for blob in ids if blob)
        output = io.BytesIO(self._output("cat-file", "--batch", stdin=request) if request else b"")
        for blob in ids:
            header = _BLOB_HEADER.fullmatch(output.readline().rstrip()) if blob else None
            yield output.read(int(header[2]) + 1)[:-1] if header else None

    def files_under(self, folder: str, commit: str | None = None) -> list[str]:
        """The files in a folder, at a commit or now, without those that git ignores."""
        if folder != "./" and not _is_inside(folder.removesuffix("/")):
            return []
        if commit:
            return self._split_output("ls-tree", "-r", "-z", "--name-only", commit, "--", folder)
        return sorted(
            set(
                self._split_output(
                    "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", folder
                )
            )
        )

    def plain_files_at(self, commit: str) -> list[str]:
        """A commit's files, without links and submodules."""
        listed = self._split_output("ls-tree", "-r", "-z", commit)
        return [line.partition("\t")[2] for line in listed if line.startswith("100")]

    def files_with(self, word: str) -> list[str]:
        """The working text files that hold this word, without those that git ignores."""
        options = ("-l", "-z", "-I", "-F", "--untracked", "--no-color", "--no-recurse-submodules")
        # The word may be too long for a command line. An empty word needs -e, and matches every line.
        pattern_options = ("-f", "-") if word else ("-e", "")
        return self._split_output("grep", *options, *pattern_options, stdin=word.encode())

    def changed_since(self, commit: str) -> list[str] | None:
        """The paths that differ between a commit and HEAD. None if the checkout lacks that commit."""
        if not self._has_commit(commit):
            return None
        return self._split_output("diff-tree", "-r", "-z", "--name-only", commit, "HEAD")

    def commits_since(self, commit: str) -> list[str]:
        """The commits in HEAD's history that are not in this commit's."""
        return self._text("rev-list", f"{commit}..HEAD", "--").split() if _COMMIT.fullmatch(commit) else []

    def commits_between(self, first: str, second: str, limit: int) -> list[str]:
        """The newest commits that are in the history of only one of these two."""
        return self._text("rev-list", f"--max-count={limit}", f"{first}...{second}", "--").split()

    def paths_touched_by(self, commits: Sequence[str]) -> list[str]:
        """The paths that these commits changed. A rename gives both names."""
        options = ("--stdin", "-r", "-c", "-z", "--root", "--name-only", "--no-commit-id")
        return self._split_output(
            "diff-tree", *options, stdin="".join(f"{commit}\n" for commit in commits).encode()
        )

    def ignores(self, path: str) -> bool:
        return bool(self.ignored([path]))

    def ignored(self, paths: Collection[str]) -> set[str]:
        """The given paths that git ignores, here or in a repository nested in this one.

        Raises `JournalError` if git cannot tell, since a wrong answer would expose a private file.
        """
        if not (self.root / ".git").exists():
            return set()
        ignored_paths: set[str] = set()
        by_folder: defaultdict[str, list[str]] = defaultdict(list)
        for path in paths:
            by_folder[posixpath.dirname(path)].append(path)
        pathspecs: list[str] = []
        for folder, files in by_folder.items():
            nested = next(
                (name for name in folders_of(files[0]) if (self.root / name / ".git").exists()), None
            )
            if nested is None:
                pathspecs += [folder] if folder and len(files) > 1 else files
            elif self._list_ignored([nested]):
                ignored_paths.update(files)
            else:
                ignored_in_nested = Checkout(self.root / nested).ignored(
                    [file[len(nested) + 1 :] for file in files]
                )
                ignored_paths.update(f"{nested}/{file}" for file in ignored_in_nested)
        for start in range(0, len(pathspecs), _MAX_PATHS_PER_COMMAND):
            listed = self._list_ignored(pathspecs[start : start + _MAX_PATHS_PER_COMMAND])
            ignored_paths.update(path for path in paths if normalize("NFC", path) in listed)
        return ignored_paths

    def _list_ignored(self, paths: Sequence[str]) -> set[str]:
        result = self.run("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", *paths)
        if result.status:
            raise JournalError(
                f"git cannot tell which files it ignores in {self.root}: {excerpt(result.errors, 200)}.",
                "Check that `git status` works there.",
            )
        # On macOS git composes accents, whatever form the name has on disk.
        return set(normalize("NFC", os.fsdecode(result.output)).split("\0")[:-1])

    def tracked_files(self) -> set[str]:
        return set(self._split_output("ls-files", "-z"))

    def index_stamp(self) -> Hashable:
        """A value that changes whenever `tracked_files` may."""
        return stamp_of(self._git_folders[0] / "index") if self.common_dir else None

    def tracks(self, path: str) -> bool:
        """Whether git tracks this file, or a file in this folder."""
        return bool(self._split_output("ls-files", "-z", "--", path))

    def versions_of(self, path: str, limit: int) -> list[str]:
        """The commits that changed this path, newest first."""
        if not _is_inside(path.rstrip("/")):
            return []
        return self._text("rev-list", f"--max-count={limit}", "HEAD", "--", path).split()

    def latest_commits(self, head: str, limit: int) -> list[str]:
        """The newest commits up to `head`, oldest first."""
        # git's own --topo-order would walk the whole history first.
        listed = self._text("rev-list", "--parents", f"--max-count={limit}", head, "--").splitlines()
        parents = {commit: commit_parents for commit, *commit_parents in map(str.split, reversed(listed))}
        return [commit for commit in TopologicalSorter(parents).static_order() if commit in parents]

    def renames_by_commit(self, commits: Sequence[str]) -> dict[str, list[tuple[str, str]]] | None:
        """The (old path, new path) pairs of each of these commits that has any. None if git cannot tell."""
        options = ("--stdin", "-r", "-z", "-M30%", "--diff-filter=R", "--name-status")
        result = self.run("diff-tree", *options, stdin="".join(f"{commit}\n" for commit in commits).encode())
        parts = iter(result.output.decode("utf-8", "replace").split("\0")[:-1])
        renames: dict[str, list[tuple[str, str]]] = {}
        pairs: list[tuple[str, str]] = []
        for part in parts:
            if _COMMIT.fullmatch(part):
                pairs = renames.setdefault(part, [])
            else:
                pairs.append((next(parts, ""), next(parts, "")))
        return None if result.status else renames

    def uncommitted(self) -> list[tuple[str, str]]:
        """(path at HEAD, path now) of what is edited, added, renamed or untracked."""
        return [(old, new) for _, old, new in self._status("--untracked-files=all")]

    def changed_and_untracked(self) -> tuple[list[tuple[str, str]], list[str]]:
        """The uncommitted changes to tracked files, and the untracked paths that `git status` shows this user."""
        status = list(self._status())
        return (
            [(old, new) for state, old, new in status if state != "??"],
            [new for state, _, new in status if state == "??"],
        )

    def _status(self, *options: str) -> Iterator[tuple[str, str, str]]:
        """Each change's two letters, its path at HEAD and its path now. Unlike `git diff`, this writes no index."""
        parts = iter(self._split_output("status", "--porcelain", "-z", *options))
        for line in parts:
            state, path = line[:2], line[3:]
            old_path = next(parts) if "R" in state or "C" in state else path
            yield state, old_path, path

    def committed_on_branch(self) -> list[str]:
        """The paths changed since this branch diverged from the main branch."""
        for main_branch in filter(self._exists, _MAIN_BRANCHES):
            if base := self._text("merge-base", "HEAD", main_branch):
                return self.changed_since(base) or []
        return []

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

    def _text(self, *arguments: str) -> str:
        return os.fsdecode(self._output(*arguments)).rstrip("\n")

    def _split_output(self, *arguments: str, stdin: bytes = b"") -> list[str]:
        return self._output(*arguments, stdin=stdin).decode("utf-8", "replace").split("\0")[:-1]

    def _output(self, *arguments: str, stdin: bytes = b"") -> bytes:
        if not (self.root / ".git").exists():
            return b""
        result = self.run(*arguments, stdin=stdin)
        # A silent exit with 1 means "none".
        if result.status and (result.status != 1 or result.errors):
            self.has_failed = True
        return result.output if result.status == 0 else b""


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


def owning_folder(checkout: Path) -> Path | None:
    """The superproject's folder that holds a submodule, or the main checkout of a linked worktree.

    None for any other checkout. git is run only if the checkout looks like one of the two.
    """
    outer = enclosing_checkout(checkout.parent)
    may_be_submodule = outer is not None and outer != checkout and (outer / ".gitmodules").is_file()
    if may_be_submodule and _git_answer(checkout, "rev-parse", "--show-superproject-working-tree"):
        return checkout.parent
    if not (checkout / ".git").is_file() or not (
        common_dir := _git_answer(checkout, "rev-parse", "--git-common-dir")
    ):
        return None
    common = (checkout / common_dir).resolve()
    # A submodule's repository lies inside the superproject's, and names the folder of its files.
    if worktree_folder := _git_answer(checkout, "config", "--file", str(common / "config"), "core.worktree"):
        return (common / worktree_folder).resolve()
    return common.parent if common.name == ".git" else None


def _git_answer(checkout: Path, *arguments: str) -> str:
    answer = try_git(checkout, *arguments)
    return answer.text.removesuffix("\n") if answer.status == 0 else ""


class Version(NamedTuple):
    branch: str
    path: str
    data: bytes


def versions_on_other_branches(checkout: Checkout, paths: tuple[str, ...]) -> list[Version]:
    """Each distinct version of these files on a local or remote branch, unless HEAD has since deleted it."""
    if checkout.common_dir is None:
        return []
    return _cached_versions(checkout, paths, _refs_state(checkout.common_dir))


@lru_cache(maxsize=32)
def _cached_versions(checkout: Checkout, paths: tuple[str, ...], refs_state: Hashable) -> list[Version]:
    listed = checkout.run("for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/remotes")
    places = [(branch, path) for branch in os.fsdecode(listed.output).split() for path in paths]
    names = "".join(f"{branch}:{path}\n" for branch, path in places)
    answers = checkout.run("cat-file", "--batch-check", stdin=os.fsencode(names)).output.splitlines()
    places_by_blob: dict[bytes, tuple[str, str]] = {}
    for place, answer in zip(places, answers, strict=False):
        match answer.split():
            case [blob, b"blob", size] if size.isdigit() and int(size) <= _MAX_BRANCH_FILE_BYTES:
                places_by_blob.setdefault(blob, place)
    return [
        Version(branch, path, checkout.run("cat-file", "blob", blob.decode()).output)
        for blob, (branch, path) in places_by_blob.items()
        if not _was_deleted_since(checkout, branch, path)
    ]


def _was_deleted_since(checkout: Checkout, branch: str, path: str) -> bool:
    log = checkout.run("log", "-1", "--format=%H", "--diff-filter=D", f"{branch}..HEAD", "--", path)
    return bool(log.output)


def _refs_state(git_dir: Path) -> Hashable:
    """A value that changes when a branch moves. git replaces a ref's file, which changes its folder."""
    folders = [
        Path(folder) for kind in ("heads", "remotes") for folder, _, _ in os.walk(git_dir / "refs" / kind)
    ]
    return tuple(map(stamp_of, [git_dir / "HEAD", git_dir / "packed-refs", git_dir / "reftable", *folders]))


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
            ignored, reason = result.output.split(b"\0")[:-1], "git ignores it"
        else:
            ignored, reason = list(names), f"git cannot read {root} to tell whether it is ignored"
        reasons |= {file: reason for name in ignored for file in names[name]}
    return reasons
