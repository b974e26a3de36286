"""Reads the history of a code checkout: commits, patches, renames, blame, and who first committed a file.

It uses git's plumbing commands where it can, since a user's settings do not change their output.
"""

import hashlib
import re
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from gitjournal.git.checkout import Checkout, as_lines, valid_text
from gitjournal.records.citation import Lines

MAX_COMMITS = 100_000
"""How far back a history is read."""
PATCH_OPTIONS = ("-r", "-p", "--unified=0", "--no-renames", "--full-index")
OLDER = "older"
"""What `blame` gives for a line that was written before `since`."""

_FORMAT = ("-z", "--encoding=UTF-8", "--format=%H %at %ct %P%x00%aN%x00%aE%x00%B")
_CHANGES = ("diff-tree", "--stdin", "--root", "-r", "--name-status", *_FORMAT)
_COMMIT_OR_CHANGE = re.compile(
    r"\n?(?:(?P<hash>[0-9a-f]{40,64}) (\d*) (\d*) ([0-9a-f ]*)\0([^\0]*)\0([^\0]*)\0([^\0]*)"
    r"|(?:R\d+\0(?P<old_path>[^\0]*)|(?P<status>[A-Z]))\0(?P<path>[^\0]*))\0"
)
_MAX_MOVES = 10

_BLAME_SECONDS = 20.0
_IGNORED_HASH = re.compile(r"^[ \t]*([0-9a-fA-F]{7,64})\b", re.MULTILINE)
_BLAMED_LINE = re.compile(rb"^([0-9a-f]{40,64}) \d+ (\d+).*\n((?:[^\t\n].*\n)*)\t(.*)", re.MULTILINE)
_HAS_A_WORD = re.compile(rb"[\w\x80-\xff]")
_FULL_HASH_LENGTH = 40


class CommitStamp(NamedTuple):
    commit: str
    author: str
    authored: int
    committed: int


class Change(NamedTuple):
    status: str
    """git's letter, such as A for added, D for deleted and R for renamed."""
    path: str
    old_path: str | None


class LoggedCommit(NamedTuple):
    stamp: CommitStamp
    is_merge: bool
    email: str
    message: str
    changes: list[Change]


def _parse_commits(output: bytes) -> list[LoggedCommit]:
    commits: list[LoggedCommit] = []
    for match in _COMMIT_OR_CHANGE.finditer(output.decode("utf-8", "replace")):
        if match["hash"]:
            commit, authored, committed, parents, author, email, message = match.groups()[:7]
            stamp = CommitStamp(commit, author, int(authored or 0), int(committed or 0))
            commits.append(LoggedCommit(stamp, " " in parents, email, message, []))
        else:
            commits[-1].changes.append(Change(match["status"] or "R", match["path"], match["old_path"]))
    return commits


def read_commits(checkout: Checkout, hashes: Collection[str]) -> list[LoggedCommit]:
    """These commits, with the files that each changed where the clone can tell. A merge has none."""
    if not hashes:
        return []
    result = checkout.run(*_CHANGES, "--always", "--no-renames", stdin=as_lines(hashes))
    if result.status and checkout.partial_filter:
        # A clone made with --filter=tree:0 has only the messages.
        options = ("--stdin", "--no-walk=unsorted", "--no-show-signature", "--no-notes")
        result = checkout.run("log", *options, *_FORMAT, stdin=as_lines(hashes))
    shallow = checkout.shallow_commits()
    commits = _parse_commits(checkout.checked(result))
    return [commit._replace(changes=[]) if commit.stamp.commit in shallow else commit for commit in commits]


def renames_in(
    checkout: Checkout, hashes: Collection[str], similarity: str = "-M"
) -> dict[str, list[tuple[str, str]]] | None:
    """The (old path, new path) pairs of each of these commits that has any. None if git cannot tell."""
    result = checkout.run(*_CHANGES, similarity, "--diff-filter=R", stdin=as_lines(hashes))
    if result.status:
        return None
    return {
        commit.stamp.commit: [(change.old_path or "", change.path) for change in commit.changes]
        for commit in _parse_commits(result.output)
    }


def diverged_commits(checkout: Checkout, old: str, new: str, limit: int) -> tuple[set[str], list[str]] | None:
    """The commits that only `old` has, and those that only `new` has. None if there are more, or `old` is gone."""
    result = checkout.run("rev-list", "--left-right", f"--max-count={limit + 1}", f"{old}...{new}", "--")
    if result.status or len(marked := result.text.split()) > limit:
        return None
    return {line[1:] for line in marked if line[0] == "<"}, [line[1:] for line in marked if line[0] == ">"]


def is_ancestor(checkout: Checkout, older: str, newer: str) -> bool:
    return checkout.run("merge-base", "--is-ancestor", older, newer).status == 0


def landed_together(checkout: Checkout, head: str, older: str, newer: str) -> bool:
    """Whether one merge brought a commit and its descendant into the first-parent line of `head`."""
    listed = checkout.lookup("rev-list", "--parents", "--ancestry-path", f"{older}..{head}", "--")
    first_parents = {line.split()[0]: line.split()[1] for line in listed.splitlines()}
    landing = head
    while first_parents.get(landing) in first_parents:
        landing = first_parents[landing]
    return first_parents.get(landing, older) != older and is_ancestor(checkout, newer, landing)


def author_name(checkout: Checkout) -> str:
    """The name that a commit made here now would have in `read_commits`."""
    identity = checkout.lookup("var", "GIT_AUTHOR_IDENT").rpartition(">")[0]
    return checkout.lookup("check-mailmap", "--stdin", stdin=[f"{identity}>"]).rpartition(" <")[0]


def last_tag(checkout: Checkout, revision: str) -> str | None:
    """The ref of the nearest tag in a commit's history, other than a release candidate."""
    options = ("--tags", "--abbrev=0", "--candidates=1", "--exclude=*[0-9.-]rc*", "--exclude=rc*")
    name = checkout.lookup("describe", *options, revision)
    return f"refs/tags/{name}" if name else None


def changed_lines(patch: bytes) -> Iterator[tuple[bytes, list[bytes], list[bytes]]]:
    """Each file's name, and its removed and added lines, sorted. A binary file has its blob ids instead."""
    for section in (b"\n" + patch).split(b"\ndiff --git ")[1:]:
        header, _, hunks = section.partition(b"\n@@")
        name, lines = header.partition(b"\n")[0], hunks.split(b"\n")
        if not hunks and (blobs := re.search(rb"\nindex (\w+)\.\.(\w+)", header)):
            lines = [b"-" + blobs[1], b"+" + blobs[2]]
        removed, added = (sorted(line[1:] for line in lines if line[:1] == sign) for sign in (b"-", b"+"))
        yield name, removed, added


def patch_fingerprints(checkout: Checkout, hashes: Collection[str]) -> dict[str, tuple[str, str]]:
    """For each commit, hashes of its patch and of the inverse patch. Line numbers and context do not count."""
    options = ("--stdin", "--root", *PATCH_OPTIONS, "--format=%x00%H")
    if not hashes or (result := checkout.run("diff-tree", *options, stdin=as_lines(hashes))).status:
        return {}
    fingerprints = {}
    for patch in (b"\n" + result.output).split(b"\n\0")[1:]:
        if (commit := patch.partition(b"\n")[0].decode("ascii", "replace")) in hashes:
            changes = list(changed_lines(patch))
            forward, inverse = digest(changes), digest([(name, new, old) for name, old, new in changes])
            # A patch that only moves lines would be its own inverse.
            fingerprints[commit] = (commit, "") if forward == inverse else (forward, inverse)
    return fingerprints


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]


def blame_ignored_commits(checkout: Checkout) -> set[str]:
    """The commits in `.git-blame-ignore-revs`. git itself refuses that file over a short hash or a stray line."""
    text = (checkout.read(".git-blame-ignore-revs") or b"").decode("utf-8-sig", "replace")
    commits = {commit.lower() for commit in _IGNORED_HASH.findall(text)}
    if short := {commit for commit in commits if len(commit) < _FULL_HASH_LENGTH}:
        answers = checkout.lookup("cat-file", "--batch-check=%(objectname)", stdin=short)
        commits = commits - short | {line for line in answers.splitlines() if " " not in line}
    return commits


def blame(
    checkout: Checkout,
    path: str,
    lines: Lines | None,
    ignored: Collection[str],
    at: str | None = None,
    since: int | None = None,
) -> dict[str, list[int]] | None:
    """The lines that each commit wrote, through renames, moves and changes of white space.

    They are lines of the working file, or of its version `at` a commit.
    With `since`, a Unix time, older commits are not read and moves are not followed, which is far quicker.
    Lines with no word, and those not yet committed, are left out. None if git cannot tell. Raises `GitTimeout`.
    """
    with tempfile.TemporaryDirectory(prefix="gitjournal-") as folder:
        listing = Path(folder, "ignored")
        listing.write_bytes(as_lines(ignored))
        # The ignore file in the user's settings is disabled, since this branch may lack that file.
        options = ["--porcelain", "--no-textconv", "--root", "-w", "--no-ignore-revs-file"]
        options += [f"--ignore-revs-file={listing}", "-C" if since is None else f"--max-age={since}"]
        if lines:
            options.append(f"-L{lines[0]},{lines[1]}")
        if at:
            options.append(at)
        result = checkout.run("blame", *options, "--", path, seconds=_BLAME_SECONDS)
    if result.status:
        return None
    blamed = _BLAMED_LINE.findall(result.output)
    older = {commit for commit, _, details, _ in blamed if b"\nboundary\n" in details}
    by_commit: dict[str, list[int]] = {}
    for commit, number, _, text in blamed:
        if commit.strip(b"0") and _HAS_A_WORD.search(text):
            by_commit.setdefault(OLDER if commit in older else commit.decode(), []).append(int(number))
    return by_commit


@dataclass
class FileOrigin:
    last: CommitStamp | None
    """The commit that last changed it. None while it has uncommitted changes."""
    first: CommitStamp | None = None
    """None where a shallow clone does not reach it."""
    earlier_paths: list[str] = field(default_factory=list)


def file_origins(
    checkout: Checkout, within: str, paths: Collection[str], head: str = "HEAD"
) -> dict[str, FileOrigin]:
    """The origin of each of these paths that was committed up to `head`. `within` is a path that holds them all."""
    searched = {within}
    for _ in range(_MAX_MOVES):
        origins = _follow_renames(checkout, searched, paths, head)
        earlier = {path for origin in origins.values() for path in origin.earlier_paths} - searched
        outside = {path for path in earlier if within != "." and not path.startswith(f"{within}/")}
        if not outside:
            break
        searched |= outside
    uncommitted = {path for _, path in checkout.uncommitted()} if origins else ()
    for path, origin in origins.items():
        if valid_text(path) in uncommitted:
            origin.last = None
    return origins


def _follow_renames(
    checkout: Checkout, searched: Collection[str], paths: Collection[str], head: str
) -> dict[str, FileOrigin]:
    request = [head, "--", *(path for path in searched if "\n" not in path)]
    hashes = checkout.lookup("rev-list", "--topo-order", "--stdin", stdin=request).split()
    # Detecting a rename with edits needs the old text, which a partial clone would have to fetch.
    result = checkout.run(*_CHANGES, "-M100%" if checkout.partial_filter else "-M", stdin=as_lines(hashes))
    shallow = checkout.shallow_commits()
    origins: dict[str, FileOrigin] = {}
    current_names = {valid_text(path): path for path in paths}
    for commit in _parse_commits(b"" if result.status else result.output):
        for status, path, old_path in commit.changes:
            if status == "D" or path not in current_names:
                continue
            origin = origins.setdefault(current_names[path], FileOrigin(commit.stamp))
            if status == "A":
                del current_names[path]
                origin.first = None if commit.stamp.commit in shallow else commit.stamp
            elif old_path:
                current_names[old_path] = current_names.pop(path)
                origin.earlier_paths.append(old_path)
    return origins
