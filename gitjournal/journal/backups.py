"""Lists a clone's backups, and restores one as a new clone under the team's current policy."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from gitjournal.errors import InvalidInput, Misconfigured
from gitjournal.git import cloning, history, remote
from gitjournal.git.cloning import bundle_head, restore_bundle
from gitjournal.git.command import Timeouts
from gitjournal.git.committing import UNKNOWN, read_identity, store_commit
from gitjournal.git.objects import CommitData
from gitjournal.git.repository import PERSONAL, Repository, absolute_remote
from gitjournal.git.transaction import transaction
from gitjournal.journal.clone import Clone
from gitjournal.journal.settings import Settings
from gitjournal.journal.spaces import Spaces
from gitjournal.journal.write_permission import policy_at
from gitjournal.records.manifest import parse_manifest, try_parse_manifest
from gitjournal.records.paths import MANIFEST

BACKUP = "backup"
SUFFIX = ".bundle"


def backup_folder(clone: Clone) -> Path:
    """The folder for a clone's backups. It is outside the clone, so that they survive its deletion."""
    root = clone.repository.root
    digest = hashlib.sha256(os.fsencode(root)).hexdigest()[:8]
    return clone.settings.home / "backups" / f"{root.name}-{digest}"


def backup_files(clone: Clone) -> list[Path]:
    """This clone's backups, newest first."""
    files = filter(Path.is_file, backup_folder(clone).glob(f"*{SUFFIX}"))
    return sorted(files, key=lambda file: (file.stat().st_mtime_ns, file.name), reverse=True)


@dataclass(frozen=True)
class Restored:
    """What a restore brought back, and where its policy came from."""

    branch: str
    commit: str
    """The backup's last commit."""
    policy_from: str
    policy_changed: bool
    personal: bool = False


def restore(
    settings: Settings, bundle: Path, path: Path, url: str | None, policy_from: str | None
) -> Restored:
    """Makes a clone at `path` from a bundle.

    Nothing is left at `path` unless all went well. `policy_from` is a clone, a remote or `BACKUP`.
    """
    if not cloning.is_vacant(path):
        raise InvalidInput(
            f"{path} is not empty, and a restore only ever writes a new folder.", "Choose another path."
        )
    branch, head = bundle_head(bundle)
    url = url and absolute_remote(url, settings.folder)
    with cloning.new_clone(path, branch, url) as repository:
        restore_bundle(repository, bundle, head)
        backup_policy = repository.objects.read_file(head, MANIFEST)
        if backup_policy is None:
            raise InvalidInput(f"{bundle} is not a backup of a journal.", "`gitjournal backup` makes one.")
        if (manifest := try_parse_manifest(backup_policy)) and manifest.personal:
            if url:
                raise InvalidInput(
                    f"{bundle} is a personal journal, which is never shared.", "Leave out --remote."
                )
            path.chmod(0o700)
            repository.configure(PERSONAL, "true")
            return Restored(branch, head, BACKUP, policy_changed=False, personal=True)
        source, policy = BACKUP, backup_policy
        if policy_from != BACKUP:
            source, policy = _current_policy(settings, repository, head, url, policy_from)
        if policy != backup_policy:
            _commit_policy(repository, head, policy)
    return Restored(branch, head, source, policy != backup_policy)


def _current_policy(
    settings: Settings, restored: Repository, head: str, url: str | None, policy_from: str | None
) -> tuple[str, bytes]:
    """Where the current policy was found, and its manifest.

    Reads `policy_from` if given. Otherwise takes the newest among `url`, this user's clones and their remotes.
    """
    spaces = Spaces(settings.home).all()
    places = [url, *(space.remote for space in spaces), *(space.path for space in spaces), settings.team]
    if policy_from:
        places = [absolute_remote(policy_from, settings.folder)]
    root_commits = history.first_commits(restored, head)
    best: tuple[str, str] | None = None
    for source in dict.fromkeys(str(place) for place in places if place):
        source_head = remote.try_fetch(restored, source, Timeouts(10))
        if (
            not source_head
            or not root_commits & history.first_commits(restored, source_head)
            or not try_parse_manifest(restored.objects.read_file(source_head, MANIFEST))
        ):
            continue
        if best is None or _is_later(restored, source_head, best[1]):
            best = source, source_head
    # A copy that is older than the backup cannot have the current policy.
    if best is None or (best[1] != head and history.is_ancestor(restored, best[1], head)):
        raise Misconfigured(
            "The journal's current policy cannot be found, and the backup's may hold grants that were since revoked.",
            f"Give --policy-from with an up-to-date clone or remote, or --policy-from {BACKUP} to accept the old one.",
        )
    policy = restored.objects.read_file(best[1], MANIFEST) or b""
    backup_policy = try_parse_manifest(restored.objects.read_file(head, MANIFEST))
    if parse_manifest(policy).epoch > (backup_policy.epoch if backup_policy else 0):
        raise Misconfigured(
            "This backup is from before a purge, and would bring the purged text back.",
            f"Use a later backup, or push from {best[0]}, which has the journal.",
        )
    return best[0], policy


def _is_later(repository: Repository, commit: str, other: str) -> bool:
    is_after_purge = policy_at(repository, commit).epoch > policy_at(repository, other).epoch
    return is_after_purge or history.is_ancestor(repository, other, commit)


def _commit_policy(repository: Repository, head: str, policy: bytes) -> None:
    objects, identity = repository.objects, read_identity(repository.root)
    tree = objects.put_tree(objects.tree_of(head), {MANIFEST: policy})
    author = identity.author(identity.name or UNKNOWN)
    message = "Keep the current policy after a restore\n"
    data = CommitData(tree, (head,), author, identity.committer(), message)
    commit, _ = store_commit(repository, data, sign=identity.signs)
    with transaction(repository) as current:
        current.move_branch(head, commit, data.committer, "restore")
