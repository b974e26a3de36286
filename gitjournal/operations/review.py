"""Enabling review for a journal and proposing records. The caller opens the pull request."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gitjournal.calls.call import Call
from gitjournal.catalog.entries import Entry
from gitjournal.catalog.filters import Filter
from gitjournal.errors import InvalidInput, Misconfigured
from gitjournal.git import history
from gitjournal.git.command import Timeouts
from gitjournal.git.objects import REGULAR, TreeFile
from gitjournal.git.remote import Remote
from gitjournal.git.repository import REVIEWED_REF
from gitjournal.journal.clone import Clone
from gitjournal.journal.writing import make_commit
from gitjournal.operations.sync import no_remote_error
from gitjournal.records import times
from gitjournal.records.manifest import Review, branch_name, try_parse_manifest
from gitjournal.records.paths import MANIFEST, id_of_path, is_record_path
from gitjournal.records.record import try_parse_record
from gitjournal.records.text import excerpt, headline
from gitjournal.sync import rounds, sync_state
from gitjournal.sync.review import (
    BRANCH_PREFIX,
    proposal_files,
    proposal_path,
    proposed_blobs,
    write_proposal,
)

_README = b"""\
# Reviewed entries

This branch holds the entries of a gitjournal that the team has reviewed. They arrive by pull request, from
`gitjournal propose`. Edit or remove an entry's file in that pull request, and the change reaches everyone once it
is merged. Leave the files under `proposals/` as they are, and never merge this branch into another.
"""


@dataclass(frozen=True)
class Proposal:
    branch: str
    base: str
    """The reviewed branch."""
    title: str
    author: str
    blobs: Mapping[str, str]
    """The version of each path that it proposes, tombstones included."""

    @property
    def entry_ids(self) -> list[int]:
        return list(map(id_of_path, self.blobs))


def enable(
    call: Call, branch: str | None, extra_files: Mapping[str, bytes], reviewed_only: bool | None
) -> Review:
    """Makes the reviewed branch, with `extra_files`, if it is not there. None keeps a setting as it is."""
    clone = _sync(call)
    repository, before = clone.repository, clone.manifest.review
    default = "reviewed" if repository.branch in ("main", "master") else f"{repository.branch}-reviewed"
    try:
        name = branch_name(branch or (before.branch if before else default))
    except ValueError as error:
        raise InvalidInput(f"branch: {error}.", "Choose another name.") from None
    review = Review(name, bool(before and before.reviewed_only) if reviewed_only is None else reviewed_only)
    setting = {"branch": name} | ({"reviewed_only": True} if review.reviewed_only else {})
    remote = Remote(repository, Timeouts(), name)
    existing = remote.fetch()
    is_known = before and before.branch == name
    if existing and not is_known and repository.objects.read_file(existing, "README.md") != _README:
        raise InvalidInput(
            f"The remote already has a branch named {name}, with other things on it.", "Choose another."
        )
    with call.writing() as writer:
        writer.change_settings({"review": setting}, f"Review entries on the branch {name}")
    # The setting goes first: the remote's hook checks the new branch against it.
    _sync(call)
    if existing is None:
        remote.push(_commit(call, None, {"README.md": _README, **extra_files}, "Start review"))
        _sync(call)
    return review


def disable(call: Call) -> Review | None:
    """Turns review off for everyone and returns the previous setting. The branch is kept, so review can resume."""
    if before := _sync(call).manifest.review:
        with call.writing() as writer:
            writer.change_settings({"review": None}, "Stop reviewing entries")
        _sync(call)
    return before


def all_review_branches(clone: Clone) -> list[str]:
    """Returns every name that the reviewed branch has had. An unused branch still holds copies of entries."""
    repository, head = clone.repository, clone.repository.head()
    commits = history.commits_changing(repository, MANIFEST, head) if head else ()
    earlier = (try_parse_manifest(repository.objects.read_file(commit, MANIFEST)) for commit in commits)
    reviews = (manifest.review for manifest in (clone.manifest, *earlier) if manifest)
    return list(dict.fromkeys(review.branch for review in reviews if review))


def unreviewed(call: Call) -> list[Entry]:
    """The entries that are not reviewed, newest first. Flags never wait for review."""
    _require_review(call.clone)
    return call.entries.select(Filter(is_flag=False, is_reviewed=False))


def pending(call: Call) -> list[Proposal]:
    """Returns the unmerged proposals on the remote. A closed proposal is listed until its branch is deleted."""
    clone, objects = call.clone, call.clone.repository.objects
    base = _require_review(clone).branch
    heads = Remote(clone.repository, Timeouts()).fetch_branches(base, f"{BRANCH_PREFIX}*")
    merged = proposal_files(objects, heads.pop(base, None))
    proposals = []
    for branch, head in sorted(heads.items()):
        path = proposal_path(branch.removeprefix(BRANCH_PREFIX))
        if path not in merged and (blobs := proposed_blobs(objects.read_file(head, path))):
            # The head may be a reviewer's commit.
            *_, first = history.commits_changing(clone.repository, path, head)
            data = objects.commit(first)
            proposals.append(Proposal(branch, base, data.message.partition("\n")[0], data.author.name, blobs))
    return proposals


def propose(call: Call, entry_ids: Sequence[int], title: str | None) -> Proposal:
    """Pushes a branch with these entries, or with all that are unreviewed and not yet proposed as they are now."""
    # Push first: teammates need this version as their merge base.
    clone = _sync(call)
    repository = clone.repository
    base = _require_review(clone).branch
    reviewed = repository.resolve(REVIEWED_REF)
    if reviewed is None:
        raise Misconfigured(f"The remote has no branch named {base}.", "Run `gitjournal review enable`.")
    files = _tombstones(clone, reviewed)
    if entry_ids:
        entries = [call.live_entry(entry_id) for entry_id in dict.fromkeys(entry_ids)]
        if flag := next((entry for entry in entries if entry.record.flag_type), None):
            raise InvalidInput(f"{flag.id} is a flag, and flags never wait for review.", "Leave it out.")
    else:
        already_proposed = {item for proposal in pending(call) for item in proposal.blobs.items()}
        entries = [entry for entry in unreviewed(call) if (entry.path, entry.blob) not in already_proposed]
        files = {path: file for path, file in files.items() if (path, file.blob) not in already_proposed}
    not_ready = {
        entry.id
        for entry in entries
        if entry.record.conflicts or not sync_state.is_shared(repository, entry.path, entry.blob)
    }
    if not_ready:
        id_list = ", ".join(map(str, sorted(not_ready)[:20]))
        refusal = InvalidInput(
            f"Not proposed, for an open conflict or an edit that is not shared yet: {id_list}.",
            "Settle it, or run `gitjournal sync`; then propose it.",
        )
        if entry_ids or len(not_ready) == len(entries):
            raise refusal
        call.notices.append(str(refusal))
    entries = [entry for entry in entries if entry.id not in not_ready and not entry.is_reviewed]
    files |= {entry.path: TreeFile(REGULAR, entry.blob) for entry in entries}
    if not files:
        raise InvalidInput(
            "There is nothing to propose.", "`gitjournal review list` shows what is unreviewed or pending."
        )

    now = times.now()
    author = clone.author_name()
    name = f"{''.join(filter(str.isdigit, now))}-{secrets.token_hex(2)}"
    blobs = {path: file.blob for path, file in files.items()}
    files[proposal_path(name)] = repository.objects.put_blob(write_proposal(author, now, blobs))
    about = headline(entries[0].record.content) if len(entries) == 1 else f"{len(blobs)} journal entries"
    title = excerpt(title or f"Review: {about}", 100)
    Remote(repository, Timeouts(), BRANCH_PREFIX + name).push(_commit(call, reviewed, files, title))
    return Proposal(BRANCH_PREFIX + name, base, title, author, blobs)


def _require_review(clone: Clone) -> Review:
    if clone.manifest.review is None:
        raise Misconfigured("This journal has no review.", "Run `gitjournal review enable`.")
    return clone.manifest.review


def _sync(call: Call) -> Clone:
    if not call.clone.repository.remote_url:
        raise no_remote_error(call.clone)
    call.notices.extend(rounds.sync(call.clone, Timeouts()).notices)
    return call.clone


def _tombstones(clone: Clone, reviewed: str) -> dict[str, TreeFile]:
    """Tombstones for the records that are live on the reviewed branch, and deleted here."""
    objects = clone.repository.objects
    tombstones = {}
    for path, change in objects.changes(reviewed, clone.repository.head()).items():
        if change.old and is_record_path(path):
            reviewed_record, local_record = (try_parse_record(objects.content(file), path) for file in change)
            is_deleted = change.new is None or (local_record and local_record.deleted)
            if is_deleted and reviewed_record and not reviewed_record.deleted:
                tombstones[path] = objects.put_blob(reviewed_record.tombstone().to_yaml())
    return tombstones


def _commit(call: Call, parent: str | None, files: Mapping[str, TreeFile | bytes], subject: str) -> str:
    clone, objects = call.clone, call.clone.repository.objects
    tree = objects.put_tree(objects.tree_of(parent), files)
    who = clone.identity.author(clone.author_name())
    return make_commit(clone, tree, (parent,) if parent else (), who, subject, call.notices)
