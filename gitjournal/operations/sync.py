"""Syncing on request, and listing, restoring or dropping changes that sync set aside."""

import shlex
from typing import Annotated, NotRequired

from gitjournal.calls.arguments import NameArg
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Answer, Effect, operation
from gitjournal.errors import Conflict, Misconfigured, NotFound, SyncFailed
from gitjournal.git import hooks
from gitjournal.git.command import Timeouts
from gitjournal.git.packing import run_auto_gc
from gitjournal.git.transaction import transaction
from gitjournal.journal.clone import Clone
from gitjournal.journal.hand_edits import REMEDY, commit_hand_edits, describe, mass_deletion_on_disk, restore
from gitjournal.journal.merging import SetAside, all_set_aside
from gitjournal.journal.purged_history import abort_refused_merge
from gitjournal.operations.history import Edits, apply_change, edits_view
from gitjournal.purge.cleanup import clean_if_due
from gitjournal.records.text import excerpt
from gitjournal.sync import rounds
from gitjournal.sync.rejected_push import hold_back_deletions

_Name = Annotated[str, NameArg("As the list of set-aside changes gives it.")]


class SyncCounts(Answer):
    pulled: int
    pushed: int
    conflicts: int
    hand_edits: int


@operation("team_sync", "git", Effect.SYNCS)
def sync(call: Call) -> SyncCounts:
    """Exchange changes with the team's remote now, and wait for the result. Counts the commits pulled and
    pushed, and the entries with open conflicts."""
    return _sync(call)


# These two have no group, so they are not MCP tools. Only the command line calls them.
@operation("sync_allowing_deletions", None, Effect.SYNCS)
def sync_allowing_deletions(call: Call) -> SyncCounts:
    """Sync, and share the removal of any number of records."""
    return _sync(call, allow_deletions=True)


@operation("sync_restoring_deleted", None, Effect.SYNCS)
def sync_restoring_deleted(call: Call) -> SyncCounts:
    """Bring back the records that were removed or emptied by hand, then sync."""
    hold_back_deletions(call.clone, call.notices)
    call.notices.append(f"Records brought back: {restore(call.clone):,}.")
    if not call.clone.repository.remote_url:
        return {"pulled": 0, "pushed": 0, "conflicts": len(call.entries.conflicted_ids()), "hand_edits": 0}
    return _sync(call)


def _sync(call: Call, *, allow_deletions: bool = False) -> SyncCounts:
    clone = call.clone
    hooks.install(clone.repository)
    abort_refused_merge(clone.repository)
    if not clone.repository.remote_url:
        # There is no sync round to finish the cleanup after a purge.
        with rounds.sync_lock(clone, Timeouts()):
            clean_if_due(clone)
    hold_back_deletions(clone, call.notices)
    committed = commit_hand_edits(clone, call.notices, allow_deletions=allow_deletions)
    synced = rounds.Synced()
    if clone.repository.remote_url:
        call.progress("Syncing", 0, 0)
        try:
            synced = rounds.sync(clone, Timeouts(), is_requested=True)
        except SyncFailed as failure:
            failure.add_suggestion("Your changes are saved here, and wait.")
            raise
    if lost := mass_deletion_on_disk(clone):
        raise Conflict(f"{describe(lost)} Other changes went ahead.", REMEDY)
    if not clone.repository.remote_url:
        if not committed:
            raise no_remote_error(clone)
        synced.notices.append(str(no_remote_error(clone)))
    call.notices.extend(synced.notices)
    run_auto_gc(clone.repository)
    conflicts = len(call.entries.conflicted_ids())
    return {"pulled": synced.pulled, "pushed": synced.pushed, "conflicts": conflicts, "hand_edits": committed}


def no_remote_error(clone: Clone) -> Misconfigured:
    return Misconfigured(
        "This journal has no remote, so nothing is shared.",
        f"Run `gitjournal init {shlex.quote(str(clone.repository.root))} --remote URL`.",
    )


class SetAsideView(Answer):
    name: str
    author: str
    timestamp: str
    subject: str
    reason: str
    paths: NotRequired[list[str]]
    files: NotRequired[dict[str, str | None]]


class SetAsideList(Answer):
    set_aside: list[SetAsideView]


class Dropped(Answer):
    name: str


class Restored(Edits):
    name: str


@operation("list_set_aside", None)
def list_set_aside(call: Call) -> SetAsideList:
    """The changes that could not be shared."""
    changes = all_set_aside(call.clone.repository)
    return {"set_aside": [{**_set_aside_view(change), "paths": list(change.changes)} for change in changes]}


@operation("show_set_aside", None)
def show_set_aside(call: Call, name: _Name) -> SetAsideView:
    """One change that could not be shared, whole."""
    set_aside = _find_set_aside(call.clone, name)
    files = {}
    for path, change in set_aside.changes.items():
        data = call.clone.repository.objects.content(change.new)
        files[path] = None if data is None else data.decode("utf-8", "replace")
    return {**_set_aside_view(set_aside), "files": files}


@operation("restore_set_aside", None, Effect.ADDS)
def restore_set_aside(call: Call, name: _Name) -> Restored:
    """Makes a set-aside change again, as a new commit."""
    clone = call.clone
    set_aside = _find_set_aside(call.clone, name)
    content = clone.repository.objects.content
    with call.writing() as writer:
        files = {
            path: apply_change(clone, path, *map(content, change), refuse_overlap=False)
            for path, change in set_aside.changes.items()
        }
        edits = edits_view(clone, files)
        writer.commit(files, f"Restore the change set aside as {set_aside.name}", set_aside.author)
    return {**drop_set_aside.run(call, name), **edits}


@operation("drop_set_aside", None, Effect.CHANGES)
def drop_set_aside(call: Call, name: _Name) -> Dropped:
    """Discards a set-aside change."""
    set_aside = _find_set_aside(call.clone, name)
    with transaction(call.clone.repository) as current:
        current.delete_ref(set_aside.ref)
    return {"name": set_aside.name}


def _find_set_aside(clone: Clone, name: str) -> SetAside:
    matches = [change for change in all_set_aside(clone.repository) if change.name.startswith(name)]
    if len(matches) != 1:
        raise NotFound(
            f"{len(matches) or 'No'} set-aside changes are named {excerpt(name)!r}.",
            "`gitjournal set-aside` lists them.",
        )
    return matches[0]


def _set_aside_view(set_aside: SetAside) -> SetAsideView:
    return {
        "name": set_aside.name,
        "author": set_aside.author,
        "timestamp": set_aside.at,
        "subject": set_aside.subject,
        "reason": set_aside.reason,
    }
