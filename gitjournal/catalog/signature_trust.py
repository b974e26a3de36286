"""Tracks which versions of records have a permitted signature, under `require_signatures`.

If the host runs no hook, anyone who can push can also edit the policy. So the trusted policy is built only from
changes that a manager signed, starting with the change that first required signatures.
"""

import sqlite3
from collections.abc import Sequence

from gitjournal.catalog.filters import IN_LIST, listed
from gitjournal.git import committing, history
from gitjournal.git.repository import Repository
from gitjournal.progress import Progress
from gitjournal.records import permissions, trailers
from gitjournal.records.manifest import Manifest, try_parse_manifest
from gitjournal.records.merge import Unmergeable, merge_file
from gitjournal.records.paths import MANIFEST, is_rating_path, is_record_path
from gitjournal.records.permissions import Actor

_BATCH_SIZE = 200


class SignatureTrust:
    """Updates the verified versions (the `vouched` table) and the trusted policy, in the caller's transaction."""

    def __init__(self, database: sqlite3.Connection, repository: Repository, progress: Progress) -> None:
        self._database = database
        self._repository = repository
        self._objects = repository.objects
        self._progress = progress

    def check_new_commits(self, old: str | None, new: str, policy_commits: Sequence[str]) -> None:
        """Checks the commits from `old` to `new`.

        `policy_commits` are the commits in that range that changed the manifest, parents first.
        """
        execute = self._database.execute
        if old is None:
            execute("DELETE FROM policy_commits")
        self._database.executemany("INSERT INTO policy_commits VALUES (?)", zip(policy_commits))
        if old and not policy_commits:
            if policy := try_parse_manifest(execute("SELECT trusted_policy FROM meta").fetchone()[0]):
                self._check_commits(history.all_commits(self._repository, new, [old]), [policy])
            return
        periods, trusted = self._policy_periods()
        execute("UPDATE meta SET trusted_policy = ?", (trusted,))
        execute("DELETE FROM vouched")
        if policy := try_parse_manifest(trusted):
            checked_heads: list[str] = []
            # A revoked key stays valid for the commits before its revocation.
            for period_end, earlier_policy in [*periods, (new, policy)]:
                commits = history.all_commits(self._repository, period_end, checked_heads)
                self._check_commits(commits, [earlier_policy, policy])
                checked_heads.append(period_end)

    def _policy_periods(self) -> tuple[list[tuple[str, Manifest]], bytes | None]:
        """Returns each past policy with the commit that ended it, and the current policy if it requires signatures."""
        periods: list[tuple[str, Manifest]] = []
        trusted: bytes | None = None
        query = "SELECT commit_name FROM policy_commits ORDER BY rowid"
        for (commit,) in self._database.execute(query).fetchall():
            old, new = map(self._objects.content, history.changes_of(self._repository, commit)[MANIFEST])
            if policy := try_parse_manifest(trusted):
                signer = permissions.signer(policy, self._signers([commit])[commit])
                if not (signer and signer.is_manager):
                    continue
                new = _apply_manager_change(trusted, old, new)
            if after := try_parse_manifest(new):
                if policy:
                    periods.append((commit, policy))
                trusted = new if after.require_signatures else None
        return periods, trusted

    def _check_commits(self, commits: list[str], policies: list[Manifest]) -> None:
        for start in range(0, len(commits), _BATCH_SIZE):
            self._progress("Checking signatures", start, len(commits))
            for commit, key in self._signers(commits[start : start + _BATCH_SIZE]).items():
                signers = [
                    (policy, actor) for policy in policies if (actor := permissions.signer(policy, key))
                ]
                self._check_commit(commit, signers)

    def _check_commit(self, commit: str, signers: list[tuple[Manifest, Actor]]) -> None:
        execute, data = self._database.execute, self._objects.commit(commit)
        other_sides = [self._objects.changes(parent, commit) for parent in data.parents[1:]]
        for path, change in history.changes_of(self._repository, commit).items():
            is_checked = is_rating_path(path) or (is_record_path(path) and path.isprintable())
            if not (change.new and is_checked and all(path in changes for changes in other_sides)):
                continue
            is_permitted = any(
                not permissions.refusal(policy, actor, path, *map(self._objects.content, change))
                for policy, actor in signers
            )
            # Merges are automatic, so a merge's signature counts only if both sides were verified.
            merged = [change.old, *(changes[path].old for changes in other_sides)] if other_sides else []
            query = "SELECT 1 FROM vouched WHERE path = ? AND blob = ?"
            if is_permitted and all(execute(query, (path, file.blob)).fetchone() for file in merged if file):
                execute("REPLACE INTO vouched VALUES (?, ?)", (path, change.new.blob))
            else:
                execute("DELETE FROM vouched WHERE path = ? AND blob = ?", (path, change.new.blob))
        if any(actor.is_manager for _, actor in signers):
            for approval in trailers.values(data.message, trailers.VOUCHES):
                blob, _, path = approval.partition(" ")
                execute("REPLACE INTO vouched VALUES (?, ?)", (path, blob))

    def _signers(self, commits: list[str]) -> dict[str, str | None]:
        query = f"SELECT commit_name, fingerprint FROM signers WHERE commit_name {IN_LIST}"
        known = dict(self._database.execute(query, (listed(commits),)))
        checked = committing.signers(self._objects, (commit for commit in commits if commit not in known))
        self._database.executemany("INSERT INTO signers VALUES (?, ?)", checked.items())
        return {commit: known.get(commit) or checked.get(commit) for commit in commits}


def _apply_manager_change(trusted: bytes | None, old: bytes | None, new: bytes | None) -> bytes | None:
    """Applies a manager's change to the trusted policy, leaving out earlier untrusted edits to the file."""
    if old == trusted:
        return new
    try:
        return merge_file(MANIFEST, old if try_parse_manifest(old) else trusted, new, trusted)
    except Unmergeable as error:
        return error.fallback
