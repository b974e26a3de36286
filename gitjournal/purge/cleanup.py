"""Removes purged text from a clone's other refs, objects, indexes and state, and finds any that remains."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gitjournal.catalog.filters import EVERYTHING
from gitjournal.errors import JournalError
from gitjournal.git import hooks
from gitjournal.git.command import git, try_git
from gitjournal.git.committing import inert
from gitjournal.git.disk import files_under, remove_file
from gitjournal.git.history import FileVersion, every_commit, file_versions, present_objects
from gitjournal.git.objects import CommitData
from gitjournal.git.purges import Ledger, Purges, prune_unreachable, purges_in, replace_other_refs
from gitjournal.git.repository import Repository
from gitjournal.git.transaction import Transaction, transaction
from gitjournal.git.worktree import NotAFile
from gitjournal.journal import merging
from gitjournal.journal.backups import backup_files
from gitjournal.journal.clone import Clone
from gitjournal.journal.hook_log import forget_injections
from gitjournal.journal.merging import PURGED_SUBJECT
from gitjournal.journal.purged_history import ids_in_history, versions_holding_text, with_renames_and_copies
from gitjournal.journal.usage import forget_counts
from gitjournal.purge.rewrite import HistoryRewrite
from gitjournal.records import limits
from gitjournal.records.paths import id_of_path
from gitjournal.records.record import try_parse_record
from gitjournal.records.text import quoted

_MIN_CHARACTERS = 8
_MAX_NAMED = 10
# Commit subjects and reflogs quote only the start of a text.
_PREFIX_CHARACTERS = 50


def clean_if_due(clone: Clone) -> list[Path]:
    """Cleans the clone once after each purge, however it arrived. The caller holds the sync lock.

    Returns the old packs that could not be removed, and leaves a notice about them. The next sync
    repeats the cleanup if there are any, or if it was interrupted.
    """
    repository = clone.repository
    ledger = Ledger.read(repository)
    if not ledger.is_unfinished and clone.purges.epoch <= ledger.cleaned_epoch:
        return []
    # Not from the catalog, which would read all of the new history only to be discarded.
    purges = purges_in(repository, [repository.head()]) | Purges(ledger.ids)
    with transaction(repository) as current:
        versions = file_versions(repository, every_commit(repository))
        ids = with_renames_and_copies(repository, versions, purges.ids)
        for set_aside in merging.all_set_aside(repository):
            _detach_set_aside(clone, current, set_aside, ids)
        purged_versions = versions_holding_text(repository, versions, ids)
        rewrite = HistoryRewrite(repository, {version.path for version in purged_versions})
        # State files may hold a URL that the entry cited, or a remote's refusal that quotes its text.
        texts = _texts_and_urls(repository, purged_versions)
        for file in files_holding(repository.state_dir.glob("*.json"), texts):
            remove_file(file)
        replace_other_refs(
            repository,
            lambda commit: rewrite.copy_of(commit) if ids_in_history(repository, ids, commit) else commit,
            skipping=merging.PREFIX,
        )
        clone.discard_indexes()
        forget_injections(clone.settings.home)
        forget_counts(clone, ids)
        old_packs = prune_unreachable(repository)
        replace(ledger, cleaned_epoch=purges.epoch, is_unfinished=bool(old_packs)).write(repository)
    clone.record_change()
    if old_packs and (notice := str(TextRemains(old_packs))) not in clone.pending_notices:
        clone.pending_notices.append(notice)
    return old_packs


def _texts_and_urls(repository: Repository, versions: Iterable[FileVersion]) -> set[str]:
    """The texts and cited addresses in these versions of records."""
    files = (repository.objects.read_file(version.commit, version.path) for version in versions)
    records = [record for data in files if (record := try_parse_record(data, ""))]
    return {record.content for record in records} | {
        citation.url for record in records for citation in record.citations if citation.url
    }


def _detach_set_aside(
    clone: Clone, current: Transaction, set_aside: merging.SetAside, purged_ids: Collection[int]
) -> None:
    """Recreates a set-aside change without its history or the purged records.

    It would otherwise keep alive all the history that it was made on.
    """
    objects, author = clone.repository.objects, clone.repository.objects.commit(set_aside.commit).author
    changes = {
        path: change for path, change in set_aside.changes.items() if id_of_path(path) not in purged_ids
    }
    if not changes:
        current.delete_ref(set_aside.ref)
        return
    # The remote's reason may quote what it refused.
    is_whole = changes == set_aside.changes
    subject, reason = (set_aside.subject, set_aside.reason) if is_whole else (PURGED_SUBJECT, PURGED_SUBJECT)
    before = objects.put_tree(None, {path: change.old for path, change in changes.items()})
    after = objects.put_tree(None, {path: change.new for path, change in changes.items()})
    parent = objects.put_commit(CommitData(before, (), author, author, "Before the change\n"))
    change = objects.put_commit(CommitData(after, (parent,), author, author, f"{subject}\n"))
    current.set_ref(
        set_aside.ref, objects.put_commit(CommitData(after, (parent, change), author, author, f"{reason}\n"))
    )


class TextRemains(JournalError):
    """Files in a clone's `.git` still hold purged text."""

    def __init__(self, files: Sequence[Path], suggestion: str | None = None) -> None:
        super().__init__(
            "The purged entry has left the journal's history, but its text is still in "
            f"{', '.join(map(str, files[:_MAX_NAMED]))}.",
            suggestion
            or "Close other programs that use this journal, such as agents, and run `gitjournal sync`.",
        )


def files_holding(files: Iterable[Path], texts: Collection[str]) -> list[Path]:
    """The files that hold the start of a line of these texts: as it is, as JSON, or as a commit quotes it."""
    needles = {
        form.encode()
        for line in _line_prefixes(texts)
        for form in (line, inert(line), json.dumps(line)[1:-1])
    }
    if not needles:
        return []
    matching_files = []
    for file in files:
        # Other processes remove files meanwhile, and on Windows a held lock cannot be read.
        with suppress(OSError):
            data = file.read_bytes()
            if any(form in data for form in needles):
                matching_files.append(file)
    return sorted(matching_files)


def files_with_purged_text(clone: Clone, texts: Collection[str]) -> list[Path]:
    """The reflogs, indexes, state and other files in `.git` that hold text which the journal no longer has."""
    repository = clone.repository
    folders = (repository.git_dir / "logs", repository.derived_dir, repository.state_dir)
    files = [
        *repository.git_dir.glob("[A-Z]*"),
        *(file for folder in folders for file in files_under(folder)),
    ]
    if not (candidates := files_holding(files, texts)):
        return []
    # Ignore text that is also in other entries, set-aside changes or git's settings.
    history_text = git(
        repository.root, "log", "--all", "--patch", "--format=%an %ae %D %B", "--no-ext-diff", "--text"
    )
    remaining_text = history_text + git(repository.root, "config", "--local", "--list")
    remaining_text += "\n".join(entry.record.content for entry in clone.all_entries.select(EVERYTHING))
    purged_lines = [line for line in _line_prefixes(texts) if line not in remaining_text]
    return files_holding(candidates, purged_lines)


def _line_prefixes(texts: Iterable[str]) -> set[str]:
    """The start of each text's first line and of its longest, where long enough not to match by chance."""
    starts = set()
    for text in texts:
        if lines := text.strip().splitlines():
            starts |= {line.strip()[:_PREFIX_CHARACTERS] for line in (lines[0], max(lines, key=len))}
    return {start for start in starts if len(start) >= _MIN_CHARACTERS}


def backups_holding(clone: Clone, blobs: Collection[str]) -> list[Path]:
    """This clone's backups that hold one of these versions, or that cannot be read."""
    backups = []
    for file in backup_files(clone):
        with hooks.temporary_view([]) as scratch:
            is_read = try_git(scratch.root, "bundle", "unbundle", str(file)).status == 0
            if not is_read or present_objects(scratch, blobs):
                backups.append(file)
    return backups


def notices_of_copies(clone: Clone, texts: Collection[str]) -> Iterator[str]:
    """Notices of other entries, and of files that git does not hold, that repeat a purged text whole."""
    needles = {text.strip() for text in texts if len(text.strip()) >= _MIN_CHARACTERS}
    entries = clone.all_entries.select(EVERYTHING)
    if ids := [entry.id for entry in entries if any(text in entry.record.content for text in needles)]:
        yield f"These entries repeat the purged text, and need a purge too: {', '.join(map(str, ids[:_MAX_NAMED]))}."
    worktree = clone.repository.worktree
    lines = {max(text.splitlines(), key=len).strip().encode() for text in needles}
    for path in sorted(worktree.uncommitted_paths()):
        try:
            data = worktree.read(path, limits.MAX_FILE_BYTES) or b""
        except NotAFile:
            continue
        if any(line in data for line in lines):
            yield f"The uncommitted file {quoted(path, 200)} in {worktree.root} repeats the purged text."
