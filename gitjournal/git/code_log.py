"""Reads the history of a code checkout: commits, renames, blame, and who first committed a file.

It uses git's plumbing commands where it can, since a user's settings do not change their output.
"""

import hashlib
import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from gitjournal.errors import JournalError
from gitjournal.git.checkout import Checkout
from gitjournal.git.command import GitResult
from gitjournal.git.objects import path_bytes
from gitjournal.records.citation import Lines
from gitjournal.records.text import excerpt

_FORMAT = ("--encoding=UTF-8", "--format=%H %at %P%x00%aN%x00%aE%x00%B")
_HEADER = re.compile(r"([0-9a-f]{40,64}) (\d*) ([0-9a-f ]*)")

_IGNORE_REVS_FILE = ".git-blame-ignore-revs"
_BLAME_SECONDS = 20.0
_IGNORED_HASH = re.compile(r"^[ \t]*([0-9a-fA-F]{7,64})\b", re.MULTILINE)
_BLAMED_LINE = re.compile(rb"^([0-9a-f]{40,64}) \d+ (\d+).*\n((?:[^\t\n].*\n)*)\t(.*)", re.MULTILINE)
_HAS_A_WORD = re.compile(rb"[\w\x80-\xff]")
_FULL_HASH_LENGTH = 40

OLDER = "older"
"""What `blame` gives for a line that was written before `since`."""

_MAX_MOVES = 10


class Change(NamedTuple):
    status: str
    """git's letter, such as A for added and D for deleted."""
    path: str


class LoggedCommit(NamedTuple):
    hash: str
    time: int
    is_merge: bool
    author: str
    email: str
    message: str
    changes: Sequence[Change] = ()


def newest_commits(checkout: Checkout, revisions: str, limit: int) -> list[str]:
    """The hashes in a commit's history or in a range, newest first."""
    return _output(checkout, "rev-list", f"--max-count={limit}", revisions, "--").split()


def changes_since(checkout: Checkout, head: str, path: str, since: int, limit: int) -> list[str]:
    """The commits that changed a file since a Unix time, newest first. Empty if the clone cannot tell."""
    options = ("--no-merges", f"--max-count={limit}", f"--max-age={max(since, 0)}")
    return _output_or_empty(checkout, "rev-list", *options, head, "--", path).split()


def linear_history(checkout: Checkout, head: str, since: int) -> list[str]:
    """The commits since a Unix time, newest first. Empty if one of them is a merge."""
    options = (f"--max-age={max(since, 0)}", head, "--")
    if _output_or_empty(checkout, "rev-list", "--merges", "--max-count=1", *options):
        return []
    return _output_or_empty(checkout, "rev-list", *options).split()


def merged_commits(checkout: Checkout, merge: str, limit: int) -> list[str]:
    """The commits that a merge brought in. Empty for any other commit."""
    return _output_or_empty(
        checkout, "rev-list", f"--max-count={limit}", f"{merge}^..{merge}^2", "--"
    ).split()


def is_ancestor(checkout: Checkout, older: str, newer: str) -> bool:
    return checkout.run("merge-base", "--is-ancestor", older, newer).status == 0


def landed_together(checkout: Checkout, head: str, older: str, newer: str) -> bool:
    """Whether one merge brought a commit and its descendant into the first-parent line of `head`."""
    listed = _output_or_empty(checkout, "rev-list", "--parents", "--ancestry-path", f"{older}..{head}", "--")
    first_parents = {line.split()[0]: line.split()[1] for line in listed.splitlines()}
    landing = head
    while first_parents.get(landing) in first_parents:
        landing = first_parents[landing]
    return first_parents.get(landing, older) != older and is_ancestor(checkout, newer, landing)


def author_name(checkout: Checkout) -> str:
    """The name that a commit made here now would have in `read_commits`."""
    identity = _output_or_empty(checkout, "var", "GIT_AUTHOR_IDENT").rpartition(">")[0]
    return _output_or_empty(checkout, "check-mailmap", "--stdin", stdin=f"{identity}>\n").rpartition(" <")[0]


def tag_names(checkout: Checkout) -> list[str]:
    return _output_or_empty(checkout, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/tags").split()


def last_tag(checkout: Checkout, revision: str) -> str | None:
    """The ref of the nearest tag in a commit's history, other than a release candidate."""
    options = ("--tags", "--abbrev=0", "--candidates=1", "--exclude=*[0-9.-]rc*", "--exclude=rc*")
    name = _output_or_empty(checkout, "describe", *options, revision).strip()
    return f"refs/tags/{name}" if name else None


def patch_fingerprints(checkout: Checkout, hashes: Collection[str]) -> dict[str, tuple[str, str]]:
    """For each commit, hashes of its patch and of the inverse patch. Line numbers and context do not count."""
    if not hashes:
        return {}
    options = (
        "--stdin",
        "--root",
        "-r",
        "-p",
        "--unified=0",
        "--no-renames",
        "--full-index",
        "--format=%x00%H",
    )
    result = checkout.run("diff-tree", *options, stdin="".join(f"{commit}\n" for commit in hashes).encode())
    if result.status:
        return {}
    fingerprints = {}
    for patch in (b"\n" + result.output).split(b"\n\0")[1:]:
        header, *files = patch.split(b"\ndiff --git ")
        commit = header.strip().decode("ascii", "replace")
        changes = [_changed_lines(file) for file in files]
        inverse = [(name, added, removed) for name, removed, added in changes]
        # A patch that only moves lines would be its own inverse.
        if commit in hashes:
            fingerprints[commit] = (
                (_digest(changes), _digest(inverse)) if changes != inverse else (commit, "")
            )
    return fingerprints


def _changed_lines(file_patch: bytes) -> tuple[bytes, list[bytes], list[bytes]]:
    """The file's name, and its removed and added lines. A binary file has its old and new blob ids instead."""
    header, _, hunks = file_patch.partition(b"\n@@")
    name, lines = header.partition(b"\n")[0], hunks.split(b"\n")
    if not hunks and (blobs := re.search(rb"\nindex (\w+)\.\.(\w+)", header)):
        return name, [blobs[1]], [blobs[2]]
    removed, added = (sorted(line[1:] for line in lines if line[:1] == sign) for sign in (b"-", b"+"))
    return name, removed, added


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]


def diverged_commits(
    checkout: Checkout, old: str, new: str, limit: int
) -> tuple[list[str], list[str]] | None:
    """The commits that only `old` has, and those that only `new` has. None if there are more, or `old` is gone."""
    result = checkout.run("rev-list", "--left-right", f"--max-count={limit + 1}", f"{old}...{new}", "--")
    marked = result.text.split()
    if result.status or len(marked) > limit:
        return None
    only_old = [line[1:] for line in marked if line.startswith("<")]
    only_new = [line[1:] for line in marked if line.startswith(">")]
    return only_old, only_new


def shallow_commits(checkout: Checkout) -> frozenset[str]:
    """The oldest commits of a shallow clone, to which blame attributes every older line."""
    try:
        return frozenset(((checkout.common_dir or checkout.root) / "shallow").read_text("ascii").split())
    except (OSError, ValueError):
        return frozenset()


def read_commits(checkout: Checkout, hashes: Collection[str]) -> list[LoggedCommit]:
    """These commits, with the files that each changed where the clone can tell. A merge has none."""
    if not hashes:
        return []
    request = "".join(f"{commit}\n" for commit in hashes).encode()
    options = ("--stdin", "--always", "--root", "-r", "-z", "--name-status", "--no-renames")
    result = checkout.run("diff-tree", *options, *_FORMAT, stdin=request)
    if result.status and checkout.partial_filter:
        # A clone made with --filter=tree:0 has only the messages.
        options_without_files = ("--stdin", "--no-walk=unsorted", "--no-show-signature", "--no-notes", "-z")
        return list(_parse_commits(_output(checkout, "log", *options_without_files, *_FORMAT, stdin=request)))
    shallow = shallow_commits(checkout)
    commits = _parse_commits(_checked_output(checkout, result))
    return [commit._replace(changes=()) if commit.hash in shallow else commit for commit in commits]


def renames_in(checkout: Checkout, commit: str) -> tuple[dict[str, str], bool]:
    """The previous name of each file that a commit renamed, and whether git could look for all renames."""
    options = ("--no-commit-id", "-r", "-z", "--diff-filter=R", "--name-status")
    result = checkout.run("diff-tree", "-M", *options, commit, "--")
    if result.status and checkout.partial_filter:
        # A partial clone lacks old contents, which an unchanged file does not need.
        output = checkout.run("diff-tree", "-M100%", *options, commit, "--").output.decode("utf-8", "replace")
    else:
        output = _checked_output(checkout, result)
    parts = output.split("\0")
    return dict(zip(parts[2::3], parts[1::3], strict=False)), not result.status


def _parse_commits(output: str) -> Iterator[LoggedCommit]:
    parts = output.split("\0")
    position = 0
    while position + 3 < len(parts) and (header := _HEADER.fullmatch(parts[position].lstrip("\n"))):
        author, email, message = parts[position + 1 : position + 4]
        position += 4
        changes = []
        while position + 1 < len(parts) and len(status := parts[position].lstrip("\n")) == 1:
            changes.append(Change(status, parts[position + 1]))
            position += 2
        yield LoggedCommit(header[1], int(header[2] or 0), " " in header[3], author, email, message, changes)


def _output(checkout: Checkout, *arguments: str, stdin: bytes = b"") -> str:
    return _checked_output(checkout, checkout.run(*arguments, stdin=stdin))


def _checked_output(checkout: Checkout, result: GitResult) -> str:
    if result.status:
        raise JournalError(
            f"git cannot read the history of {checkout.root}: {excerpt(result.errors, 200)}.",
            "Check that `git log` works there.",
        )
    return result.output.decode("utf-8", "replace")


def blame_ignored_commits(checkout: Checkout) -> set[str]:
    """The commits in `.git-blame-ignore-revs`. git itself refuses that file over a short hash or a stray line."""
    text = (checkout.read(_IGNORE_REVS_FILE) or b"").decode("utf-8-sig", "replace")
    commits = {commit.lower() for commit in _IGNORED_HASH.findall(text)}
    if short_hashes := {commit for commit in commits if len(commit) < _FULL_HASH_LENGTH}:
        result = checkout.run(
            "cat-file", "--batch-check=%(objectname)", stdin="\n".join(short_hashes).encode()
        )
        commits = commits - short_hashes | {line for line in result.text.splitlines() if " " not in line}
    return commits


def blame(
    checkout: Checkout,
    path: str,
    ranges: Sequence[Lines],
    ignored: Collection[str],
    at: str | None = None,
    since: int | None = None,
) -> dict[int, str] | None:
    """The commit that wrote each line, by its number, through renames, moves and changes of white space.

    They are lines of the working file, or of its version `at` a commit, and all if there are no `ranges`.
    With `since`, a Unix time, older commits are not read and moves are not followed, which is far quicker.
    Lines with no word, and those not yet committed, are left out. None if git cannot tell. Raises `GitTimeout`.
    """
    with tempfile.TemporaryDirectory(prefix="gitjournal-") as folder:
        listing = Path(folder, "ignored")
        listing.write_bytes("".join(f"{commit}\n" for commit in ignored).encode())
        revision = [at] if at else []
        depth = "-C" if since is None else f"--max-age={max(since, 0)}"
        result = checkout.run(
            *("blame", "--porcelain", "--no-textconv", "--root", "-w", depth),
            *(f"-L{first},{last}" for first, last in ranges),
            # Disable the ignore file in the user's settings, since this branch may lack that file.
            *("--no-ignore-revs-file", f"--ignore-revs-file={listing}", *revision, "--", path),
            seconds=_BLAME_SECONDS,
        )
    if result.status:
        return None
    blamed = _BLAMED_LINE.findall(result.output)
    older = {commit for commit, _, details, _ in blamed if b"\nboundary\n" in details}
    return {
        int(number): OLDER if commit in older else commit.decode()
        for commit, number, _, text in blamed
        if commit.strip(b"0") and _HAS_A_WORD.search(text)
    }


class CommitStamp(NamedTuple):
    commit: str
    author: str
    authored: int
    committed: int


@dataclass
class FileOrigin:
    last: CommitStamp | None
    """The commit that last changed it. None while it has uncommitted changes."""
    first: CommitStamp | None = None
    """None where a shallow clone does not reach it."""
    earlier_paths: list[str] = field(default_factory=list)


class _PathChange(NamedTuple):
    stamp: CommitStamp
    has_parent: bool
    status: str
    old_path: str
    path: str


def file_origins(
    checkout: Checkout, within: str, paths: Collection[str], head: str = "HEAD"
) -> dict[str, FileOrigin]:
    """The origin of each of these paths that was committed up to `head`. `within` is a path that holds them all."""
    is_shallow = bool(shallow_commits(checkout))
    searched = {within}
    for _ in range(_MAX_MOVES):
        origins = _follow_renames(_path_changes(checkout, searched, head), paths, is_shallow=is_shallow)
        earlier = {path for origin in origins.values() for path in origin.earlier_paths} - searched
        outside = {path for path in earlier if within != "." and not path.startswith(f"{within}/")}
        if not outside:
            break
        searched |= outside
    for _, path in checkout.uncommitted() if origins else ():
        if path in origins:
            origins[path].last = None
    return origins


def _follow_renames(
    changes: Iterator[_PathChange], paths: Collection[str], *, is_shallow: bool
) -> dict[str, FileOrigin]:
    origins: dict[str, FileOrigin] = {}
    current_names = {path: path for path in paths}
    for change in changes:
        if change.status == "D" or (current := current_names.get(change.path)) is None:
            continue
        origin = origins.setdefault(current, FileOrigin(change.stamp))
        if change.status == "A":
            del current_names[change.path]
            # The oldest commit of a shallow clone seems to add every file.
            origin.first = change.stamp if change.has_parent or not is_shallow else None
        elif change.old_path != change.path:
            current_names[change.old_path] = current_names.pop(change.path)
            origin.earlier_paths.append(change.old_path)
    return origins


def _path_changes(checkout: Checkout, paths: Collection[str], head: str) -> Iterator[_PathChange]:
    """All changes of the commits that touch these paths, newest first."""
    listed = "".join(f"{path}\n" for path in paths if "\n" not in path)
    commits = _output_or_empty(checkout, "rev-list", "--topo-order", "--stdin", stdin=f"{head}\n--\n{listed}")
    # Detecting a rename with edits needs the old text, which a partial clone would have to fetch.
    is_partial = _output_or_empty(checkout, "config", "--get-regexp", r"^remote\..*\.promisor$")
    options = ("--stdin", "--root", "-r", "-z", "--name-status", "-M100%" if is_partial else "-M")
    header = "--format=%x01%H%x01%P%x01%at%x01%ct%x01%aN"
    parts = iter(
        _output_or_empty(checkout, "diff-tree", *options, "--encoding=UTF-8", header, stdin=commits).split(
            "\0"
        )
    )
    for part in parts:
        if part.startswith("\x01"):
            _, commit, parents, authored, committed, author = part.split("\x01", 5)
            stamp = CommitStamp(commit, author, int(authored or 0), int(committed or 0))
        elif status := part.strip()[:1]:
            old_path = next(parts)
            yield _PathChange(
                stamp, bool(parents), status, old_path, next(parts) if status == "R" else old_path
            )


def _output_or_empty(checkout: Checkout, *arguments: str, stdin: str = "") -> str:
    result = checkout.run(*arguments, stdin=path_bytes(stdin))
    return result.text if result.status == 0 else ""
