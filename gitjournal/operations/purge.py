"""Removes an entry from all history. This is the only operation that rewrites published commits."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from gitjournal.calls import arguments as p
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Answer, Effect, operation
from gitjournal.catalog.filters import Filter
from gitjournal.errors import Conflict, JournalError, Misconfigured, NotFound, SyncFailed
from gitjournal.git.command import Timeouts
from gitjournal.git.history import all_commits, every_commit, file_versions, present_objects
from gitjournal.git.purges import Ledger, Purges, stated_epoch
from gitjournal.git.remote import FailureKind, Remote, RemoteFailure
from gitjournal.git.repository import REVIEWED_REF
from gitjournal.git.transaction import transaction
from gitjournal.journal.merging import Replay, unshared_commits
from gitjournal.journal.purged_history import (
    abort_refused_merge,
    ids_in_history,
    read_version,
    versions_holding_text,
    with_renames_and_copies,
)
from gitjournal.journal.writing import make_commit, vouch_trailers
from gitjournal.operations.review import all_review_branches
from gitjournal.purge.cleanup import (
    TextRemains,
    backups_holding,
    clean_if_due,
    files_with_purged_text,
    notices_of_copies,
)
from gitjournal.purge.rewrite import (
    HistoryRewrite,
    RemoteMissedPurge,
    discard_purged_edits,
    drop_unpushed_purged,
    replay_without_purged,
)
from gitjournal.records import trailers
from gitjournal.records.fields import with_settings
from gitjournal.records.file_check import name_quotes_text
from gitjournal.records.paths import MANIFEST, id_of_path, is_record_path, path_for
from gitjournal.records.record import purge_tombstone, try_parse_record
from gitjournal.sync import remote_branch, rounds, sync_state
from gitjournal.sync.review import BRANCH_PREFIX

_PUBLISHED_WARNING = (
    "Rotate the secret now: it has been seen. A purge cannot reach exports, other people's backups, forks, clones "
    "that never sync again, or what the host keeps (caches, pull requests, and old objects until it prunes them)."
)
_UNPUBLISHED_WARNING = (
    "The remote's history never held it, and nothing was pushed. Rotate the secret all the same if the remote "
    "refused it, an export has it, or an agent has read it."
)
_QUIET_SECONDS = 10.0
_MAX_ATTEMPTS = 4


class _LostRace(Conflict):
    """Someone pushed between the purge's fetch and its push."""


class Purged(Answer):
    entry_id: int
    ids: list[int]
    """Includes the ids that it had under other file names."""
    epoch: int
    rewritten: int
    published: bool
    backups: list[str]
    """The backups that still contain the text."""
    warning: str


@operation("purge", None, Effect.CHANGES)
def purge(call: Call, entry_id: p.EntryId) -> Purged:
    """Removes an entry from history, indexes and git's own notes, and checks that it is gone.

    What was never pushed is purged here alone. Otherwise the remote is rewritten, and the epoch rises.
    """
    clone = call.clone
    # No sync may push the entry while it is being purged.
    with rounds.sync_lock(clone, Timeouts()):
        abort_refused_merge(clone.repository)
        clone.repository.check_writable()
        work = _Purge(call, entry_id)
        try:
            work.run()
        finally:
            old_packs = clean_if_due(clone)
        if old_packs:
            raise TextRemains(old_packs)
        work.check_result()
    call.notices.extend(notices_of_copies(clone, work.texts))
    if work.is_published:
        _push_pending(call)
    return {
        "entry_id": entry_id,
        "ids": sorted(work.ids),
        "epoch": clone.manifest.epoch,
        "rewritten": work.rewrite.count or len({version.commit for version in work.versions}),
        "published": work.is_published,
        "backups": list(map(str, backups_holding(clone, work.blobs))),
        "warning": _PUBLISHED_WARNING if work.is_published else _UNPUBLISHED_WARNING,
    }


class _Purge:
    """One purge: what it has to remove, and from where."""

    def __init__(self, call: Call, entry_id: int) -> None:
        self._call = call
        self._clone = call.clone
        self._repository = call.clone.repository
        self._entry_id = entry_id
        self._retry_advice = f"run `gitjournal purge {entry_id}` again"
        # These grow with each attempt, since an earlier one may already have dropped some versions.
        self.blobs: set[str] = set()
        self.texts: set[str] = set()
        self._find_versions()

    def run(self) -> None:
        for _ in range(_MAX_ATTEMPTS - 1):
            with suppress(_LostRace):
                return self._attempt()
            self._find_versions()
        return self._attempt()

    def _find_versions(self) -> None:
        """Fetches, and finds every version of the entry, here and on the remote."""
        repository, entry_id = self._repository, self._entry_id
        self._unreachable: SyncFailed | None = None
        self._missed_a_purge = False
        self._heads = self._fetch()
        all_versions = file_versions(repository, every_commit(repository, self._heads.values()))
        self.ids = with_renames_and_copies(repository, all_versions, [entry_id])
        self.versions = versions_holding_text(repository, all_versions, self.ids)
        if not self.versions and entry_id not in self._clone.purges.ids:
            raise NotFound(
                f"No commit of the journal in {repository.root} holds the entry {entry_id}.",
                "If it is in another journal, add --personal or --space NAME. "
                "If its file is not committed yet, just remove it.",
            )
        self.blobs |= {version.blob for version in self.versions if version.blob}
        files = {version: read_version(repository, version) for version in self.versions}
        records = [(version, try_parse_record(data, "")) for version, data in files.items()]
        texts = {(id_of_path(version.path), record.content) for version, record in records if record}
        self.texts |= {text for _, text in texts}
        copies = self.ids - with_renames_and_copies(repository, all_versions, [entry_id], copies=False)
        self._check_only_copies(copies, {text for record_id, text in texts if record_id not in copies})
        self._paths_quoting_text = {
            version.path for version, data in files.items() if name_quotes_text(version.path, data)
        }
        self._paths = {version.path for version in all_versions if id_of_path(version.path) in self.ids}
        self.rewrite = HistoryRewrite(repository, self._paths)
        commits = {version.commit for version in self.versions}
        self._affected_branches = [
            name
            for name, head in self._heads.items()
            if commits.intersection(all_commits(repository, head, []))
        ]
        self.is_published = bool(self._affected_branches)

    def _attempt(self) -> None:
        clone, repository = self._clone, self._repository
        has_shared_history = bool(self._heads)
        if self._unreachable and not has_shared_history and sync_state.describe(clone)["lastSuccess"]:
            raise SyncFailed(
                f"Nothing was purged: this clone has lost track of what the remote has. {self._unreachable.message}",
                f"Once the remote can be reached, {self._retry_advice}.",
            )
        if self.is_published or not has_shared_history:
            self._check_may_rewrite()
        ledger = Ledger.read(repository)
        replace(ledger, ids=ledger.ids | self.ids, is_unfinished=True).write(repository)
        with transaction(repository) as current:
            discard_purged_edits(repository, current, self.ids)
        self._call.progress("Rewriting history", 0, 0)
        if self.is_published and not self._unreachable:
            self._rewrite_remote()
        elif has_shared_history:
            drop_unpushed_purged(clone, [])
        elif ids_in_history(repository, self.ids, head := repository.head() or ""):
            self._move_to(self._closing_commit(self.rewrite.copy_of(head)))
            # A remote that has lost its branch no longer holds what this ref remembers.
            with transaction(repository) as current:
                current.delete_ref(repository.tracking_ref)
        if self.is_published and self._unreachable:
            raise SyncFailed(
                f"The entry is hidden here, but the remote still holds it. {self._unreachable.message}",
                f"Once the remote can be reached, {self._retry_advice}.",
            )

    def check_result(self) -> None:
        """Raises unless the text is gone from the remote's branches, and from every object and file in `.git`."""
        repository = self._repository
        if self.is_published:
            heads = self._fetch()
            if affected_branches := [
                name for name, head in heads.items() if ids_in_history(repository, self.ids, head)
            ]:
                raise Conflict(
                    f"The remote still holds the text, on {', '.join(affected_branches)}.",
                    self._retry_advice.capitalize() + ".",
                )
        if present_objects(repository, self.blobs):
            raise JournalError(
                f"The entry has left the journal's history, but {repository.root} still holds a copy of its text.",
                f"A linked worktree may be on the old history. Remove that, and {self._retry_advice}.",
            )
        if files := files_with_purged_text(self._clone, self.texts):
            raise TextRemains(files, "Close other programs that use this journal, and delete those files.")

    def _fetch(self) -> dict[str, str]:
        """The heads of the working, reviewed and proposed branches; offline, as they were last seen."""
        repository = self._repository
        if not repository.remote_url:
            return {}
        self._call.progress("Asking the remote", 0, 0)
        reviewed = all_review_branches(self._clone)
        patterns = [repository.branch, *reviewed, *([f"{BRANCH_PREFIX}*"] if reviewed else [])]
        try:
            remote = Remote(repository, Timeouts(_QUIET_SECONDS))
            heads = remote.fetch_branches(*patterns)
            if repository.branch in heads:
                return heads
            # Under its new name the branch may hold the text.
            moved = remote_branch.follow_rename(self._clone, remote, self._call.notices)
            return heads | ({repository.branch: moved} if moved else {})
        except SyncFailed as failure:
            self._unreachable = failure
            last_seen_head = repository.resolve(repository.tracking_ref)
            return {repository.branch: last_seen_head} if last_seen_head else {}

    def _check_only_copies(self, ids: set[int], texts: set[str]) -> None:
        """Raises if one of these copies now has its own text, as when two files began as one template."""
        entries = (self._clone.all_entries.get(entry_id) for entry_id in sorted(ids))
        diverged = [
            str(entry.id)
            for entry in entries
            if entry and not entry.record.deleted and entry.record.content not in texts
        ]
        if diverged:
            raise Conflict(
                f"Nothing was purged. These entries once had the same file as {self._entry_id}, so they "
                f"would go with it, but they say something else now: {', '.join(diverged)}.",
                "Save what you want of each with `gitjournal add`, remove it with `gitjournal delete ID`, "
                f"and {self._retry_advice}.",
            )

    def _check_may_rewrite(self) -> None:
        clone, repository = self._clone, self._repository
        if repository.shallow_commits():
            raise Misconfigured(
                f"{repository.root} is a shallow clone, and a purge needs all of history.",
                f"Run `gitjournal doctor --fix`, then {self._retry_advice}.",
            )
        if (theirs := self._heads.get(repository.branch)) and not self._unreachable:
            # The current policy decides, and the closing commit vouches for what is verified now.
            try:
                rounds.pull_fetched(clone, theirs, self._call.notices)
            except RemoteMissedPurge:
                self._missed_a_purge = True
        clone.check_open_to_writes()
        clone.write_check.check_manager("purge")

    def _rewrite_remote(self) -> None:
        repository = self._repository
        if repository.branch in self._affected_branches:
            old = start = self._heads[repository.branch]
            if self._missed_a_purge:
                ours = repository.head() or old
                replay = Replay(self._clone, self._call.notices, self._clone.purges.ids)
                start = replay.onto(ours, unshared_commits(self._clone, ours, old))
            new = self._closing_commit(self.rewrite.copy_of(start))
            self._replace_remote_branch(repository.branch, old, new)
            self._move_to(new)
        else:
            drop_unpushed_purged(self._clone, [])
        for branch in self._affected_branches:
            if branch != repository.branch:
                copy = self.rewrite.copy_of(self._heads[branch])
                self._replace_remote_branch(branch, self._heads[branch], self._commit(copy, {}, ["Purge"]))

    def _replace_remote_branch(self, branch: str, old: str, new: str) -> None:
        repository, review = self._repository, self._clone.manifest.review
        try:
            Remote(repository, Timeouts(), branch).replace(old, new)
        except RemoteFailure as failure:
            drop_unpushed_purged(self._clone, [])
            still_there = f"The entry is hidden here, but the remote's branch {branch} still holds it."
            if failure.kind is FailureKind.LOST_RACE:
                raise _LostRace(
                    f"{still_there} Someone pushed meanwhile.", self._retry_advice.capitalize() + "."
                ) from None
            raise SyncFailed(
                f"{still_there} {failure.message}",
                f"If the branch is protected, lift that on the host for a moment. Then {self._retry_advice}.",
            ) from None
        if branch == repository.branch:
            ref = repository.tracking_ref
        elif review and branch == review.branch:
            ref = REVIEWED_REF
        else:
            return
        with transaction(repository) as current:
            current.set_ref(ref, new)

    def _move_to(self, new: str) -> None:
        """Moves the branch. The catalog does not follow, since the cleanup is about to make a new one."""
        purges = self._clone.purges | Purges(frozenset(self.ids))
        with transaction(self._repository) as current:
            replay_without_purged(self._clone, current, new, purges, [])

    def _closing_commit(self, parent: str) -> str:
        """The commit that raises the epoch, names the purged ids and leaves their tombstones."""
        clone, objects = self._clone, self._repository.objects
        paths = {id_of_path(path): path for path in sorted(self._paths) if is_record_path(path)}
        files = {}
        for record_id, path in paths.items():
            safe_path = path_for(record_id, None, is_flag=False) if path in self._paths_quoting_text else path
            files[safe_path] = purge_tombstone(record_id).to_yaml()
        # Start from the trusted policy, so that this commit does not sign a change that no manager signed.
        policy = clone.catalog.trusted_policy() or objects.read_file(parent, MANIFEST) or b""
        epoch = max(clone.manifest.epoch, clone.purges.epoch, stated_epoch(self._repository, parent)) + 1
        files[MANIFEST] = with_settings(policy, {"epoch": epoch})
        verified = clone.all_entries.select(Filter(is_verified=True))
        vouches = vouch_trailers(entry for entry in verified if entry.id not in self.ids)
        verified_ratings = [
            f"{trailers.VOUCHES}: {blob} {path}"
            for path, blob in clone.all_entries.verified_ratings()
            if id_of_path(path) not in self.ids
        ]
        purge_trailers = [f"{trailers.PURGES}: {record_id}" for record_id in sorted(self.ids)]
        subject = f"Purge {self._entry_id} from history"
        return self._commit(parent, files, [subject, "", *purge_trailers, *vouches, *verified_ratings])

    def _commit(self, parent: str, files: dict[str, bytes], lines: Iterable[str]) -> str:
        clone, objects = self._clone, self._repository.objects
        tree = objects.put_tree(objects.tree_of(parent), files)
        who = clone.identity.author(clone.author_name())
        return make_commit(clone, tree, (parent,), who, "\n".join(lines), self._call.notices)


def _push_pending(call: Call) -> None:
    """Pushes other pending work. A failure here does not fail the purge."""
    try:
        call.notices.extend(rounds.sync(call.clone, Timeouts()).notices)
    except SyncFailed as failure:
        call.notices.append(f"Your other changes still wait. {failure}")
