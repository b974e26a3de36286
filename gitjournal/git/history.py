"""Reads a journal's history: ancestry, commit ranges, and the file versions that commits wrote.

Only `latest_commits` depends on commit dates. `git rev-list A ^B` stops walking based on dates, so a wrong
clock makes it list commits that B has. Ranges are therefore computed here from parent links.
`git merge-base` uses dates only to order its walk, so it is exact.
"""

import io
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from gitjournal.errors import Damaged
from gitjournal.git.command import git, try_git
from gitjournal.git.objects import Change, TreeFile, path_bytes
from gitjournal.git.repository import Repository

_Graph = dict[str, Sequence[str]]
"""The parents of each commit."""

# The latest commits are nearly always enough. -1 reads them all.
_READ_LIMITS = (100, 2000, -1)
# For up to this many commits and files, reading them ourselves is quicker than starting git.
_MAX_COMMITS_WITHOUT_GIT = 40
_MAX_FILES_WITHOUT_GIT = 50


class Touch(NamedTuple):
    """One commit's change to one file."""

    path: str
    commit: str
    change: Change
    time: int
    name: str
    email: str
    committer: tuple[str, str]
    """The committer's name and address. `time`, `name` and `email` are the author's."""

    @property
    def is_addition(self) -> bool:
        return self.change.old is None


def is_ancestor(repository: Repository, old: str, new: str) -> bool:
    if (graph := short_range(repository, new, [old])) is not None:
        return old in _reachable(graph, [new])
    return try_git(repository.root, "merge-base", "--is-ancestor", old, new).status == 0


def is_continued_by(repository: Repository, old: str, new: str) -> bool:
    """Whether `new` has all the work of `old`. Sync may have replaced a merge that was not yet pushed."""
    if is_ancestor(repository, old, new):
        return True
    parents = repository.objects.commit(old).parents if repository.objects.is_readable(old) else ()
    return len(parents) == 2 and all(is_ancestor(repository, parent, new) for parent in parents)


def merge_bases(repository: Repository, commit: str, others: Collection[str]) -> list[str]:
    """The best common ancestors of `commit` and a merge of `others`."""
    if others and (graph := short_range(repository, commit, others)) is not None:
        shared = _reachable(graph, [commit]) - graph.keys()
        if len(others) == 1 and shared.issuperset(others):
            return list(others)
        if len(shared) < 2:
            return list(shared)
    return sorted(try_git(repository.root, "merge-base", "--all", commit, *others).text.split())


def commits_between(repository: Repository, old: str | None, new: str) -> list[str]:
    """The commits in the history of `new` and not of `old`, parents first and without merges."""
    graph = _commit_range(repository, new, [old] if old else [])
    return [commit for commit, parents in graph.items() if len(parents) < 2]


def all_commits(repository: Repository, new: str, exclude_history_of: Iterable[str | None]) -> list[str]:
    """The commits in the history of `new` and of none of `exclude_history_of`, parents first, with merges."""
    return list(_commit_range(repository, new, [commit for commit in exclude_history_of if commit]))


def paths_at(repository: Repository, commit: str) -> list[str]:
    return git(repository.root, "ls-tree", "-r", "-z", "--name-only", commit).split("\0")[:-1]


def authors(repository: Repository, commit: str) -> set[tuple[str, str]]:
    """The name and e-mail address of everyone who wrote a commit in this one's history."""
    listed = git(repository.root, "rev-list", "--format=<%ae>%an", commit, "--")
    return {_name_and_address(line) for line in set(listed.split("\n")) if line.startswith("<")}


def first_commits(repository: Repository, commit: str) -> set[str]:
    """The commits without parents in a commit's history."""
    return set(_rev_list(repository, "--max-parents=0", commit))


def latest_commits(repository: Repository, commit: str, count: int) -> list[str]:
    """About the last commits up to this one, oldest first. Their dates decide, so that no more need be read."""
    return _rev_list(repository, "--no-merges", f"--max-count={count}", commit)[::-1]


def every_commit(repository: Repository, also: Iterable[str] = ()) -> list[str]:
    """The commits that any ref or reflog entry reaches, or one of `also`."""
    return _rev_list(repository, "--all", "--reflog", *also)


def commits_changing(repository: Repository, path: str, commit: str) -> Iterator[str]:
    """The commits that changed a path, newest first. The first is usually enough, so it is read separately."""
    for range_option in ("--max-count=1", "--skip=1"):
        yield from _rev_list(repository, "--topo-order", range_option, commit, paths=[path])


def all_commits_changing(repository: Repository, path: str, commit: str) -> list[str]:
    """The commits up to this one that changed a file, on any side of a merge."""
    return _rev_list(repository, "--full-history", "--no-merges", commit, paths=[path])[::-1]


def _rev_list(repository: Repository, *arguments: str, paths: Sequence[str] = ()) -> list[str]:
    return git(repository.root, "--literal-pathspecs", "rev-list", *arguments, "--", *paths).split()


def touches(repository: Repository, old: str | None, new: str, changed_files: int = 0) -> Iterator[Touch]:
    """Each change that a commit after `old` made, parents first.

    A merge makes none, and neither does the boundary of a shallow clone, which seems to add every file.
    `changed_files`, if the caller knows about how many there are, only selects the quicker way.
    """
    short = short_range(repository, new, [old] if old else [])
    if short is None or changed_files > _MAX_FILES_WITHOUT_GIT:
        yield from touches_of(repository, commits_between(repository, old, new))
        return
    shallow = repository.shallow_commits()
    for name in (commit for commit in short if len(short[commit]) < 2 and commit not in shallow):
        data = repository.objects.commit(name)
        who, committer = data.author, (data.committer.name, data.committer.email)
        for path, change in changes_of(repository, name).items():
            yield Touch(path, name, change, who.time, who.name, who.email, committer)


def touches_of(repository: Repository, commits: Iterable[str], within: Iterable[str] = ()) -> Iterator[Touch]:
    """Each change that these commits made, in their order. Given files or folders, only those within them."""
    shallow = repository.shallow_commits()
    for header, files in _diff_tree(repository, commits, "--format=%H %at <%ae>%an%n<%ce>%cn", "--", *within):
        name, time, people = path_bytes(header).decode("utf-8", "replace").split(" ", 2)
        author, committer = map(_name_and_address, people.split("\n", 1))
        if name not in shallow:
            for path, status in files.items():
                yield Touch(path, name, parse_raw_change(status), int(time or 0), *author, committer)


def _diff_tree(
    repository: Repository, commits: Iterable[str], *options: str
) -> list[tuple[str, dict[str, str]]]:
    """Each commit's header, and the raw status of each path that it changed, from one run of git."""
    listed = git(
        repository.root,
        *("--literal-pathspecs", "diff-tree", "--stdin", "--root", "-r", "--raw", "-z", "--no-renames"),
        *("--no-abbrev", "--encoding=UTF-8", *options),
        stdin="".join(f"{commit}\n" for commit in commits).encode(),
        # git would otherwise write to the pipe once for each commit.
        variables={"GIT_FLUSH": "0"},
    )
    diffs: list[tuple[str, dict[str, str]]] = []
    parts = iter(listed.split("\0")[:-1])
    for part in parts:
        if (status := part.removeprefix("\n")).startswith(":"):
            diffs[-1][1][next(parts)] = status
        else:
            diffs.append((part, {}))
    return diffs


def _name_and_address(person: str) -> tuple[str, str]:
    address, _, name = person[1:].partition(">")
    return name.strip(), address


def parse_raw_change(status: str) -> Change:
    """Parses `:OLD_MODE NEW_MODE OLD_BLOB NEW_BLOB LETTER`."""
    old_mode, new_mode, old, new, _ = status[1:].split()
    return Change(
        TreeFile(int(old_mode, 8), old) if int(old_mode, 8) else None,
        TreeFile(int(new_mode, 8), new) if int(new_mode, 8) else None,
    )


def changes_of(repository: Repository, commit: str) -> dict[str, Change]:
    """What a commit changed against its first parent, by path."""
    return repository.objects.changes(first_parent(repository, commit), commit)


def first_parent(repository: Repository, commit: str) -> str | None:
    """A commit's first parent. None for a root, and at the boundary of a shallow clone."""
    parents = repository.objects.commit(commit).parents
    return parents[0] if parents and commit not in repository.shallow_commits() else None


def find_commit(repository: Repository, name: str) -> str | None:
    """A commit's full name, from a prefix or any other name that git knows."""
    result = try_git(
        repository.root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"
    )
    return result.text.strip() if result.status == 0 else None


def trailers(repository: Repository, key: str, commit: str) -> set[str]:
    """Every value that this trailer has in a commit's history."""
    # Not `%(trailers)`, which follows the user's `trailer.*` and `core.commentChar`.
    options = ("--fixed-strings", f"--grep={key}:", "--encoding=UTF-8", "--format=%x00%B%x00")
    messages = git(repository.root, "rev-list", *options, commit, "--").split("\0")[1::2]
    values: set[str] = set()
    for message in messages:
        subject_and_body, _, last_paragraph = message.strip().rpartition("\n\n")
        for line in last_paragraph.split("\n"):
            if subject_and_body and line.startswith(f"{key}:"):
                values.update(line.removeprefix(f"{key}:").split())
    return values


def mapped_names(repository: Repository, people: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """The name that `.mailmap` gives to each (name, e-mail)."""
    people = list(people)
    if not people or not (repository.root / ".mailmap").is_file():
        return {person: person[0] for person in people}
    request = "".join(f"{name} <{email}>\n" for name, email in people)
    output = git(repository.root, "check-mailmap", "--stdin", stdin=request.encode()).split("\n")
    names = (line.encode("utf-8", "replace").decode().rpartition("<")[0].strip() for line in output)
    return dict(zip(people, names, strict=False))


class FileVersion(NamedTuple):
    commit: str
    path: str
    blob: str | None
    """None where the commit removed the file."""
    is_addition: bool


def file_versions(repository: Repository, commits: Sequence[str]) -> list[FileVersion]:
    """What each commit changed. A merge counts for the files that differ from all of its parents."""
    versions = []
    for commit, files in _diff_tree(repository, commits, "-c") if commits else ():
        for path, status in files.items():
            *_, blob, letters = status.split()
            versions.append(FileVersion(commit, path, blob if blob.strip("0") else None, "A" in letters))
    return versions


class LoggedCommit(NamedTuple):
    """A commit, with what it changed against its first parent."""

    name: str
    parents: list[str]
    author: str
    committer: str
    """Like `author`, as git stores it: `NAME <EMAIL> SECONDS +HHMM`."""
    message: str
    files: dict[str, TreeFile | None]
    """None where it removed the file."""


def read_commits(repository: Repository, commits: Iterable[str]) -> list[LoggedCommit]:
    """These commits in their order. dulwich is much slower for many."""
    options = ("--always", "--diff-merges=first-parent", "--ignore-submodules=none", "--date=raw")
    header_format = "--format=%H %P%n%an%n%ae%n%ad%n%cn%n%ce%n%cd%n%B"
    logged = []
    for header, changes in _diff_tree(repository, commits, *options, header_format):
        names, *people, message = path_bytes(header).decode("utf-8", "replace").split("\n", 7)
        name, *parents = names.split()
        files = {path: parse_raw_change(status).new for path, status in changes.items()}
        logged.append(LoggedCommit(name, parents, _person(*people[:3]), _person(*people[3:]), message, files))
    return logged


def _person(name: str, email: str, date: str) -> str:
    """A valid author or committer line, even from the parts of a malformed one."""
    return f"{name.replace('>', '')} <{email.replace('<', '')}> {date or '0 +0000'}"


def present_objects(repository: Repository, names: Iterable[str]) -> set[str]:
    """The names whose objects are on disk. It asks git, since dulwich may have a removed pack open."""
    request = "".join(f"{name}\n" for name in names).encode()
    output = git(repository.root, "cat-file", "--batch-check", stdin=request).splitlines()
    return {line.split()[0] for line in output if not line.endswith(" missing")}


def read_blobs(repository: Repository, names: Collection[str]) -> dict[str, bytes]:
    """The contents of these blobs, from one run of git. dulwich is much slower for many."""
    request = "".join(f"{name}\n" for name in names).encode()
    result = try_git(repository.root, "cat-file", "--buffer", "--batch=%(objectsize)", stdin=request)
    answers = io.BytesIO(result.output)
    contents = {}
    for name in names:
        size = answers.readline().strip()
        if result.status or not size.isdigit():
            raise Damaged(f"A git object in {repository.root} is missing or damaged.")
        contents[name] = answers.read(int(size) + 1)[:-1]
    return contents


def _commit_range(repository: Repository, new: str, old: Collection[str]) -> _Graph:
    """The commits that `all_commits` lists, each with its parents. The arguments must be full hashes."""
    if (short := short_range(repository, new, old)) is not None:
        return short
    for limit in _READ_LIMITS if old else (-1,):
        listed = git(repository.root, "rev-list", "--parents", f"--max-count={limit}", new, *old, "--")
        graph: _Graph = {commit: parents for commit, *parents in map(str.split, listed.splitlines())}
        in_range, to_read = _range_in(graph, new, old)
        if not to_read:
            break
    return in_range


def short_range(repository: Repository, new: str, old: Collection[str]) -> _Graph | None:
    """The commits of `all_commits` with their parents, without starting git. None if there are many to read."""
    graph: _Graph = {}
    shallow = repository.shallow_commits()
    # git deals with a malformed commit, and with an `old` that is a ref's name or was purged.
    with suppress(Damaged):
        while len(graph) <= _MAX_COMMITS_WITHOUT_GIT:
            in_range, to_read = _range_in(graph, new, old)
            if not to_read:
                return in_range
            for commit in to_read:
                graph[commit] = () if commit in shallow else repository.objects.commit(commit).parents
    return None


def _range_in(graph: _Graph, new: str, old: Collection[str]) -> tuple[_Graph, set[str]]:
    """The range as far as a part of history shows it, and the commits to read next if it may be wrong."""
    excluded = _reachable(graph, old)
    in_range = {commit: graph.get(commit, ()) for commit in parents_first(new, graph.get, excluded)}
    unread = excluded.union(in_range) - graph.keys()
    # A commit that descends from every unread one cannot be hidden in the history behind them.
    oldest = (commit for commit, parents in in_range.items() if in_range.keys().isdisjoint(parents))
    is_exact = not unread or all(unread <= excluded & _reachable(graph, [commit]) for commit in oldest)
    return in_range, set() if is_exact else unread


def _reachable(graph: _Graph, heads: Iterable[str]) -> set[str]:
    reached: set[str] = set()
    for head in heads:
        reached.update(parents_first(head, graph.get, reached))
    return reached


def parents_first(
    head: str, parents_of: Callable[[str], Sequence[str] | None], without: Container[str]
) -> list[str]:
    """The commits that lead to `head`, each after its parents. The walk stops at those of `without`."""
    ordered = []
    seen = set()
    stack = [(head, False)]
    while stack:
        commit, parents_done = stack.pop()
        if parents_done:
            ordered.append(commit)
        elif commit not in seen and commit not in without:
            seen.add(commit)
            stack += [(commit, True), *((parent, False) for parent in reversed(parents_of(commit) or ()))]
    return ordered
