"""Finds purged text in history by file content, and refuses pushes and merges that would bring it back."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from gitjournal.errors import JournalError
from gitjournal.git import history
from gitjournal.git.command import Timeouts, git
from gitjournal.git.history import FileVersion, file_versions
from gitjournal.git.purges import Ledger, Purges, purges_in
from gitjournal.git.remote import Remote
from gitjournal.git.repository import Repository
from gitjournal.records.file_check import epoch_problem
from gitjournal.records.merge import likeness
from gitjournal.records.paths import MANIFEST, id_of_path, is_rating_path
from gitjournal.records.record import holds_text

_OLD_HISTORY = "this push holds history from before a purge; run `gitjournal sync`, which leaves that out"


def known_purges(repository: Repository, *heads: str | None) -> Purges:
    """The purges of this clone, of its remote as last fetched, and of these commits."""
    starts = [repository.head(), repository.resolve(repository.tracking_ref), *heads]
    return purges_in(repository, starts) | Purges(Ledger.read(repository).ids)


def versions_holding_text(
    repository: Repository, versions: Iterable[FileVersion], ids: Collection[int]
) -> list[FileVersion]:
    """The versions that hold the text of any of these records."""
    return [
        version
        for version in versions
        if version.blob and id_of_path(version.path) in ids and holds_text(read_version(repository, version))
    ]


def ids_in_history(
    repository: Repository, ids: Collection[int], head: str | None, exclude_history_of: str | None = None
) -> set[int]:
    """The ids whose text is in a commit reachable from `head` but not from `exclude_history_of`."""
    if not ids or head in (None, exclude_history_of):
        return set()
    versions = file_versions(repository, history.all_commits(repository, head or "", [exclude_history_of]))
    return {id_of_path(version.path) for version in versions_holding_text(repository, versions, ids)}


def purged_ids_still_in_history(repository: Repository) -> list[int]:
    """The purged records whose text is in the journal's history despite the purge, here or on the remote."""
    ids, theirs = known_purges(repository).ids, repository.resolve(repository.tracking_ref)
    return sorted(
        ids_in_history(repository, ids, theirs) | ids_in_history(repository, ids, repository.head(), theirs)
    )


def with_renames_and_copies(
    repository: Repository, versions: Collection[FileVersion], ids: Collection[int], *, copies: bool = True
) -> set[int]:
    """The given ids, plus the ids of the same records under other file names, and of their exact copies."""
    by_blob: defaultdict[str | None, set[int]] = defaultdict(set)
    by_commit: defaultdict[str, list[FileVersion]] = defaultdict(list)
    by_id: defaultdict[int, list[FileVersion]] = defaultdict(list)
    for version in versions:
        if is_rating_path(version.path):
            continue
        record_id = id_of_path(version.path)
        by_id[record_id].append(version)
        by_blob[version.blob].add(record_id)
        by_commit[version.commit].append(version)
    all_ids, pending = set(ids), list(ids)
    while pending:
        for version in by_id[pending.pop()]:
            related_ids = _renamed_ids(repository, version, by_commit[version.commit])
            data = read_version(repository, version) if copies and version.blob else b""
            if data.strip() and holds_text(data):
                related_ids |= by_blob[version.blob]
            pending += related_ids - all_ids
            all_ids |= related_ids
    return all_ids


def abort_refused_merge(repository: Repository) -> None:
    """Aborts a plain `git pull` that the merge driver stopped because of a purge."""
    git_dir = repository.git_dir
    for action, ours, theirs in (
        ("merge", None, git_dir / "MERGE_HEAD"),
        ("rebase", git_dir / "rebase-merge/orig-head", git_dir / "rebase-merge/onto"),
        ("rebase", git_dir / "rebase-apply/orig-head", git_dir / "rebase-apply/onto"),
    ):
        if theirs.exists():
            their_commit = theirs.read_text("ascii", "replace").strip().partition("\n")[0]
            our_commit = ours.read_text("ascii", "replace").strip() if ours else repository.head()
            if repository.objects.has(their_commit) and purges_in(repository, [their_commit], our_commit).ids:
                git(repository.root, action, "--abort")


def _renamed_ids(repository: Repository, version: FileVersion, same_commit: list[FileVersion]) -> set[int]:
    """The id of the file that the same commit added in place of this file, or removed for it."""
    if version.blob and not version.is_addition:
        return set()
    content = read_version(repository, version)
    rename_candidates = [
        other for other in same_commit if (other.blob is None if version.blob else other.is_addition)
    ]
    scores = {other.path: likeness(content, read_version(repository, other)) for other in rename_candidates}
    best = max(scores, key=scores.__getitem__, default=None)
    return {id_of_path(best)} if best and scores[best] and holds_text(content) else set()


def read_version(repository: Repository, version: FileVersion) -> bytes:
    """The file as the commit left it or, if it removed the file, as it was before."""
    commit = version.commit if version.blob else history.first_parent(repository, version.commit)
    return repository.objects.read_file(commit, version.path) or b""


def plain_push_refusals(repository: Repository, old: str | None, new: str) -> Iterator[str]:
    """Why a person's own `git push` may not move a ref of the remote from `old` to `new`."""
    if old and not repository.objects.has(old):
        # A forced push from a clone that has not fetched the purge.
        with suppress(JournalError):
            Remote(repository, Timeouts()).fetch()
    old = old if old and repository.objects.has(old) else None
    yield from purge_refusals(repository, old, new, known_purges(repository, old, new))


def purge_refusals(repository: Repository, old: str | None, new: str, purges: Purges) -> Iterator[str]:
    """Why moving a branch from `old` to `new` would bring purged text back, or lower the epoch."""
    if ids_in_history(repository, purges.ids, new, old):
        yield _OLD_HISTORY
    elif problem := epoch_problem(*(repository.objects.read_file(commit, MANIFEST) for commit in (new, old))):
        yield f"{problem}; `gitjournal sync` restores it"
