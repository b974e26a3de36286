"""Validates and commits files that were edited by hand, and restores records that were removed by hand."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from gitjournal.git.objects import Change, TreeFile, blob_name
from gitjournal.git.repository import Repository
from gitjournal.git.skipped_files import SkippedFiles
from gitjournal.git.transaction import transaction
from gitjournal.git.worktree import NotAFile, is_blank
from gitjournal.journal.clone import Clone, check_format
from gitjournal.journal.writing import Writer
from gitjournal.records import limits
from gitjournal.records.file_check import Problem, epoch_problem, find_problem, is_journal_file
from gitjournal.records.paths import MANIFEST, id_of_path, is_record_path
from gitjournal.records.record import INPUTS, KEYS, try_parse_record
from gitjournal.records.text import excerpt
from gitjournal.records.trailers import ALLOWS_DELETIONS
from gitjournal.records.vocabulary import closest

REMEDY = (
    "`gitjournal sync --restore-deleted` brings them back. "
    "If they are meant to go, a person runs `gitjournal sync --allow-deletions`."
)


def describe(lost: Collection[str]) -> str:
    return f"{count_records(lost):,} records were removed or emptied by hand, and that is held back."


def count_records(paths: Collection[str]) -> int:
    return sum(map(is_record_path, paths))


def is_mass_deletion(lost: Collection[str]) -> bool:
    return count_records(lost) > limits.MAX_UNCONFIRMED_DELETIONS


def _without_renamed(gone: Mapping[str, TreeFile], present: Mapping[str, str]) -> dict[str, TreeFile]:
    """The files that are gone, except records whose id or content is among the `present` blobs."""
    records = {path: blob for path, blob in present.items() if is_record_path(path)}
    ids, blobs = set(map(id_of_path, records)), set(records.values())
    return {
        path: file
        for path, file in gone.items()
        if not (is_record_path(path) and (id_of_path(path) in ids or file.blob in blobs))
    }


def lost_on_disk(repository: Repository) -> dict[str, TreeFile]:
    """The committed files that are missing, blank or marked as deleted in the clone's folder."""
    objects, head = repository.objects, repository.head()
    skipped = SkippedFiles(repository, head)
    gone, present = {}, {}
    for path in repository.worktree.uncommitted_paths():
        file = objects.file_at(objects.tree_of(head), path)
        if skipped.reason(path, file):
            continue
        with suppress(NotAFile, OSError):
            data = repository.worktree.read(path, limits.MAX_FILE_BYTES + 1)
            record = try_parse_record(data, path) if is_record_path(path) else None
            if record and data and not (file and record.deleted):
                present[path] = blob_name(data.replace(b"\r\n", b"\n"))
            elif file and (record or is_blank(data)):
                gone[path] = file
    return _without_renamed(gone, present)


def lost_in(repository: Repository, changes: Mapping[str, Change]) -> dict[str, TreeFile]:
    """The files that these committed changes remove or leave blank."""
    gone = {
        path: old
        for path, (old, new) in changes.items()
        if old and old != new and is_blank(repository.objects.content(new))
    }
    present = {path: new.blob for path, (_, new) in changes.items() if new and path not in gone}
    return _without_renamed(gone, present)


def restore(clone: Clone) -> int:
    """Writes the lost files again as they are committed, and returns the number of records among them."""
    with transaction(clone.repository) as current:
        clone.repository.check_writable()
        lost = lost_on_disk(clone.repository)
        current.restore_files(lost)
    clone.catalog.refresh(lost)
    return count_records(lost)


def mass_deletion_on_disk(clone: Clone) -> dict[str, TreeFile]:
    """The lost files, if they are too many to be committed automatically."""
    # Check the catalog first, to avoid running git in the usual case.
    if clone.all_entries.count_deleted_by_hand() <= limits.MAX_UNCONFIRMED_DELETIONS:
        return {}
    lost = lost_on_disk(clone.repository)
    return lost if is_mass_deletion(lost) else {}


def read_checked(
    repository: Repository, path: str, old: bytes | None, *, allow_secrets: bool
) -> bytes | Problem | None:
    """A file of the working tree as git would store it, or why it may not be committed. None if it is not there."""
    if cause := SkippedFiles(repository, repository.head()).reason(path):
        return Problem(path, None, cause)
    try:
        data = repository.worktree.read(path, limits.MAX_FILE_BYTES + 1)
    except NotAFile:
        return Problem(path, None, "it is a symbolic link or a folder")
    if problem := find_problem(path, data, old, allow_secrets=allow_secrets):
        return problem
    # `check` and `doctor` give no `old`, to see every secret, so compare the epoch with the committed file.
    committed = repository.objects.read_file(repository.head(), path) if path == MANIFEST else None
    if committed and (cause := epoch_problem(data, committed)):
        return Problem(path, None, cause)
    # A file with NULs is UTF-16, which git leaves alone.
    return data.replace(b"\r\n", b"\n") if data and b"\0" not in data else data


def commit_hand_edits(clone: Clone, notices: list[str], *, allow_deletions: bool = False) -> int:
    """Commits the valid hand edits, and returns their number.

    The other files stay as they are, and are named in `notices`. Many lost records are left too, unless
    their deletion is allowed.
    """
    repository = clone.repository
    uncommitted = repository.worktree.uncommitted_paths()
    clone.catalog.refresh(uncommitted)
    if not any(map(is_journal_file, uncommitted)):
        return 0
    with transaction(repository) as current:
        repository.check_writable()
        writer = Writer(clone, current, notices)
        files: dict[str, bytes | None] = {}
        lost = lost_on_disk(repository)
        held_deletions = lost if is_mass_deletion(lost) and not allow_deletions else {}
        for path in lost:
            if allow_deletions and is_record_path(path) and is_blank(repository.worktree.read(path)):
                repository.worktree.remove(path)
        # List the files again under the lock, since the first list may include another process's write.
        paths = repository.worktree.uncommitted_paths() - held_deletions.keys()
        for path in sorted(filter(is_journal_file, paths)):
            old = repository.objects.read_file(repository.head(), path)
            data = read_checked(repository, path, old, allow_secrets=clone.settings.allow_secrets)
            if isinstance(data, Problem):
                notices.append(f"A hand edit was not committed. {data}.")
            elif problem := writer.undoes_purge(path, data, old):
                notices.append(
                    f"A hand edit was not committed: {problem}. Remove {path}, or give it a new text and name."
                )
            elif data != old:
                files[path] = data
                notices += _misspelling_notices(path, data)
        if files:
            if MANIFEST not in files:
                check_format(clone.manifest)
            edited = next(iter(files)) if len(files) == 1 else f"{len(files)} files"
            # The trailer keeps the push from holding back these deletions, alone or added to earlier ones.
            removed = count_records(lost.keys() & files.keys())
            trailers = [f"{ALLOWS_DELETIONS}: {removed}"] if removed else []
            writer.commit(files, f"Edit {edited} by hand", trailers=trailers)
        return len(files)


def _misspelling_notices(path: str, data: bytes | None) -> list[str]:
    record = try_parse_record(data, path) if is_record_path(path) else None
    if record is None:
        return []
    guesses = {key: closest(key, sorted({*KEYS, *INPUTS} - {key})) for key in record.unknown}
    return [
        f"{path}: `{excerpt(key)}` is kept, but has no effect. Did you mean `{suggestion}`?"
        for key, suggestion in guesses.items()
        if suggestion
    ]
