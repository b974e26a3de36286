"""Maintenance: the journal's status, rebuilding its indexes, and validating its files."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

from gitjournal.calls.arguments import EntryId
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Answer, Effect, operation
from gitjournal.calls.searching import missing_model_reason, wait_for_model
from gitjournal.catalog.filters import Filter
from gitjournal.errors import JournalError, Misconfigured
from gitjournal.git import history, hooks
from gitjournal.git.objects import SYMLINK
from gitjournal.journal.clone import Clone
from gitjournal.journal.hand_edits import read_checked
from gitjournal.journal.purged_history import purged_ids_still_in_history
from gitjournal.operations.statistics import AuthorCount, author_counts
from gitjournal.recall.files import commit_index
from gitjournal.records.file_check import Problem, find_problem, is_journal_file
from gitjournal.records.paths import MANIFEST, id_of_path
from gitjournal.records.trailers import ALLOWS_SECRET
from gitjournal.sync import sync_state
from gitjournal.version import __version__


class JournalStatus(TypedDict):
    configured: bool
    entryCount: int
    authors: list[AuthorCount]
    problem: NotRequired[str]
    """Why the journal cannot be opened. The keys below are then missing."""
    name: NotRequired[str]
    path: NotRequired[str]
    format: NotRequired[int]
    openFlags: NotRequired[int]
    conflicts: NotRequired[int]


class IndexStatus(TypedDict):
    entries: int
    unreadable: dict[str, str]
    vectors: NotRequired[int]


class Health(Answer):
    version: str
    teamDatabase: JournalStatus
    model: dict[str, Any]


class FullStatus(Health):
    user: str
    uncommitted: list[str]
    index: IndexStatus
    sync: sync_state.SyncState


@operation("status", None)
def status(call: Call) -> FullStatus:
    """Which journal is in use, what it holds, and whether it is shared."""
    clone, entries = call.clone, call.entries
    unreadable = {} if entries.hides_unverified else entries.unreadable()
    index = IndexStatus(entries=entries.count(), unreadable=unreadable)
    if call.context.long_running:
        index["vectors"] = clone.search.vector_count()
    return {
        "version": __version__,
        "user": clone.author_name(),
        "teamDatabase": {
            "configured": True,
            "name": call.manifest.name,
            "path": str(clone.repository.root),
            "format": call.manifest.format,
            "entryCount": entries.count(),
            "openFlags": entries.count(Filter(is_open=True)),
            "conflicts": len(entries.conflicted_ids()),
            "authors": author_counts(call),
        },
        "uncommitted": sorted(filter(is_journal_file, clone.repository.worktree.uncommitted_paths())),
        "model": asdict(call.context.model.status()),
        "index": index,
        "sync": sync_state.describe(clone),
    }


@operation("health", None)
def health(call: Call) -> Health:
    """The state of the journal, its index, its model and sync."""
    try:
        return status.run(call)
    except JournalError as error:
        team: JournalStatus = {"configured": False, "entryCount": 0, "authors": [], "problem": str(error)}
        return {"version": __version__, "teamDatabase": team, "model": asdict(call.context.model.status())}


class VectorStatistics(Answer):
    available: bool
    itemCount: int
    modelName: str | None
    dimensions: int | None


class Rebuilt(Answer):
    entriesIndexed: int
    commitsIndexed: NotRequired[int]


class Indexed(Answer):
    entryId: int


@operation("team_get_vector_index_stats", "team")
def get_vector_index_stats(call: Call) -> VectorStatistics:
    """See which model ranks by meaning, and how many entries have vectors."""
    _load_model(call)
    call.clone.search.update(call.progress)
    model = call.context.model.status()
    return {
        "available": model.state == "ready",
        "itemCount": call.clone.search.vector_count(),
        "modelName": model.name,
        "dimensions": model.dimensions,
    }


@operation("team_rebuild_vector_index", "team", Effect.ADDS)
def rebuild_vector_index(call: Call) -> Rebuilt:
    """Rebuild the search index from the entries. It updates itself, so this is rarely needed."""
    _load_model(call)
    return {"entriesIndexed": call.clone.search.rebuild(call.progress)}


@operation("reindex", None)
def reindex(call: Call) -> Rebuilt:
    """Reads every file again, rebuilds the search index, and finishes indexing the checkout's commits."""
    answer = Rebuilt(entriesIndexed=0)
    if call.has_journal():
        call.unrefreshed_clone.catalog.discard()
        answer = rebuild_vector_index.run(call)
    if not call.personal and (index := commit_index(call.context)):
        _load_model(call)
        if reach := index.complete(call.progress):
            answer["commitsIndexed"] = len(reach.numbers)
    return answer


@operation("team_add_to_vector_index", "team", Effect.ADDS)
def add_to_vector_index(call: Call, entry_id: EntryId) -> Indexed:
    """Make sure that one entry has its vector. Writes do this by themselves."""
    call.live_entry(entry_id)
    if not get_vector_index_stats.run(call)["available"]:
        raise Misconfigured(f"No vector can be made: {missing_model_reason(call)}", "Search by keywords.")
    return {"entryId": entry_id}


def _load_model(call: Call) -> None:
    wait_for_model(call)
    if call.context.model.status().state != "ready":
        call.notices.append(f"Only keywords are indexed: {missing_model_reason(call)}")


class ProblemView(TypedDict):
    path: str
    line: int | None
    cause: str


class Checked(Answer):
    valid: bool
    files: int
    problems: list[ProblemView]


@operation("check", None)
def check(call: Call) -> Checked:
    """Reads every file of the journal, committed or not, and looks for secrets."""
    clone, repository = call.clone, call.clone.repository
    committed = repository.objects.changes(None, repository.head())
    paths = sorted(filter(is_journal_file, {MANIFEST, *committed, *repository.worktree.uncommitted_paths()}))
    problems = {path: Problem(path, None, cause) for path, cause in call.entries.unreadable().items()}
    allowed_ids = history.trailers(repository, ALLOWS_SECRET, "HEAD")
    for done, path in enumerate(paths):
        if done % 200 == 199:
            call.progress("Checking", done, len(paths))
        allowed = clone.settings.allow_secrets or str(id_of_path(path)) in allowed_ids
        checked = read_checked(repository, path, None, allow_secrets=allowed)
        if isinstance(checked, Problem):
            problems[path] = checked
    for record_id in purged_ids_still_in_history(repository):
        path = next(iter(clone.all_entries.paths_of(record_id)), str(record_id))
        cause = (
            f"it was purged, but history holds its text; a manager runs `gitjournal purge {record_id}` again"
        )
        problems[path] = Problem(path, None, cause)
    listed = [cast(ProblemView, problems[path]._asdict()) for path in sorted(problems)]
    return {"valid": not problems, "files": len(paths), "problems": listed}


def staged_problems(clone: Clone, index_file: Path | None) -> list[Problem]:
    """What is wrong with the files that a plain `git commit` is about to commit."""
    repository, objects = clone.repository, clone.repository.objects
    # What a merge brings in is already the team's, and must not stop whoever merges it.
    merging = objects.tree_of(repository.resolve("MERGE_HEAD"))
    problems = []
    for path, change in hooks.staged_changes(repository, index_file).items():
        if not is_journal_file(path) or (merging and objects.file_at(merging, path) == change.new):
            continue
        if change.new and change.new.mode == SYMLINK:
            problems.append(Problem(path, None, "it is a symbolic link, which is not followed"))
        elif problem := find_problem(path, objects.content(change.new), objects.content(change.old)):
            problems.append(problem)
    return problems
