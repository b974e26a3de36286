"""Tracks which versions of records have a permitted signature, under `require_signatures`.

If the host runs no hook, anyone who can push can also edit the policy. So the trusted policy is built only from
changes that a manager signed, starting with the change that first required signatures.
"""

import sqlite3
from collections.abc import Iterable, Sequence

from gitjournal.git import committing, history
from gitjournal.git.objects import Change, TreeFile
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
                self._check_commits(
                    history.all_commits(self._repository, period_end, checked_heads), [earlier_policy, policy]
                )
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
                signers_by_policy = [
                    (policy, actor) for policy in policies if (actor := permissions.signer(policy, key))
                ]
                self._check_commit(commit, signers_by_policy)

    def _check_commit(self, commit: str, signers_by_policy: list[tuple[Manifest, Actor]]) -> None:
        data = self._objects.commit(commit)
        changes_from_other_parents = [self._objects.changes(parent, commit) for parent in data.parents[1:]]
        for path, change in history.changes_of(self._repository, commit).items():
            is_checked = is_rating_path(path) or (is_record_path(path) and path.isprintable())
            if not (
                change.new and is_checked and all(path in changes for changes in changes_from_other_parents)
            ):
                continue
            # Merges are automatic, so a merge's signature counts only if both sides were verified.
            parent_versions = (
                [change.old, *(changes[path].old for changes in changes_from_other_parents)]
                if changes_from_other_parents
                else []
            )
            is_permitted = self._permits(signers_by_policy, path, change) and self._are_verified(
                path, parent_versions
            )
            query = (
                "REPLACE INTO vouched VALUES (?, ?)"
                if is_permitted
                else "DELETE FROM vouched WHERE path = ? AND blob = ?"
            )
            self._database.execute(query, (path, change.new.blob))
        if any(actor.is_manager for _, actor in signers_by_policy):
            approved_versions = (
                line.partition(" ") for line in trailers.values(data.message, trailers.VOUCHES)
            )
            self._database.executemany(
                "REPLACE INTO vouched VALUES (?, ?)", ((path, blob) for blob, _, path in approved_versions)
            )

    def _permits(self, signers_by_policy: list[tuple[Manifest, Actor]], path: str, change: Change) -> bool:
        return any(
            not permissions.refusal(policy, actor, path, *map(self._objects.content, change))
            for policy, actor in signers_by_policy
        )

    def _are_verified(self, path: str, versions: Iterable[TreeFile | None]) -> bool:
        query = "SELECT 1 FROM vouched WHERE path = ? AND blob = ?"
        return all(self._database.execute(query, (path, file.blob)).fetchone() for file in versions if file)

    def _signers(self, commits: list[str]) -> dict[str, str | None]:
        query = "SELECT fingerprint FROM signers WHERE commit_name = ?"
        cached = {
            commit: row[0]
            for commit in commits
            if (row := self._database.execute(query, (commit,)).fetchone())
        }
        newly_checked = committing.signers(
            self._objects, (commit for commit in commits if commit not in cached)
        )
        self._database.executemany("INSERT INTO signers VALUES (?, ?)", newly_checked.items())
        return {commit: cached.get(commit) or newly_checked.get(commit) for commit in commits}


def _apply_manager_change(trusted: bytes | None, old: bytes | None, new: bytes | None) -> bytes | None:
    """Applies a manager's change to the trusted policy, leaving out earlier untrusted edits to the file."""
    if old == trusted:
        return new
    try:
        return merge_file(MANIFEST, old if try_parse_manifest(old) else trusted, new, trusted)
    except Unmergeable as error:
        return error.fallback
