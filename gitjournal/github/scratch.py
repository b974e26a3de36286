"""The Action's temporary clones: reading the journal or a pull request's code, and pushing to the journal."""

import random
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.errors import Misconfigured
from gitjournal.git.checkout import Checkout
from gitjournal.git.cloning import ScratchRemote, check_out, scratch_clone, set_remote_url
from gitjournal.git.committing import read_identity, store_commit
from gitjournal.git.objects import CommitData
from gitjournal.git.remote import FailureKind, RemoteFailure
from gitjournal.git.repository import REVIEWED_REF, Repository
from gitjournal.git.transaction import transaction
from gitjournal.github.job import Job
from gitjournal.journal.clone import check_format
from gitjournal.journal.opening import check_is_journal
from gitjournal.records.manifest import Manifest, parse_manifest, try_parse_manifest
from gitjournal.records.paths import MANIFEST
from gitjournal.records.record import Record
from gitjournal.records.text import excerpt
from gitjournal.records.yaml_files import BadFile

ACTION_AUTHOR = "GitHub Actions"
_EMAIL = "41898282+github-actions[bot]@users.noreply.github.com"
_RACE_SECONDS = 120


class Decision(NamedTuple):
    """What a job does to the journal: the records to write by path, and their commit's subject and author."""

    result: str
    reason: str
    """Markdown, with no stored text."""
    record_id: int | None = None
    records: Mapping[str, Record] = {}
    subject: str = ""
    author: str = ACTION_AUTHOR


READ_ONLY = Decision("read-only", "The token may not write to the journal, so it was not updated.")


def read_manifest_at(repository: Repository, commit: str) -> Manifest:
    """Reads the manifest at a commit, and refuses a journal that this version may not write to."""
    check_is_journal(repository, commit)
    try:
        manifest = parse_manifest(repository.objects.read_file(commit, MANIFEST) or b"")
    except BadFile as error:
        raise Misconfigured(
            f"{MANIFEST} cannot be read, so the journal is closed to writes: {error}.",
            "Fix that file, then run this job again.",
        ) from None
    check_format(manifest)
    return manifest


@contextmanager
def open_for_reading(job: Job, code: Repository) -> Iterator[Call]:
    """Opens the journal for this code, with no model, no sync, and nothing left outside the scratch clones."""
    with job.journal() as journal:
        check_out(journal, _fetch_journal(job, journal))
        settings = replace(job.settings, home=journal.git_dir / "home", model="off", sync=False)
        settings = replace(settings, team=journal.root, space=None, folder=code.root, project=code.root)
        with closing(CallContext(settings)) as context:
            yield Call(context)


def _fetch_journal(job: Job, journal: Repository) -> str:
    """Fetches the journal with its history and its reviewed branch, and returns the working branch's head."""
    remote = ScratchRemote(journal, job.journal_sign_in)
    head = remote.fetch_commit(journal.branch_ref, with_history=True)
    check_is_journal(journal, head)
    manifest = try_parse_manifest(journal.objects.read_file(head, MANIFEST))
    if manifest and manifest.review:
        for commit in remote.fetch_branches(manifest.review.branch).values():
            with transaction(journal) as current:
                current.set_ref(REVIEWED_REF, commit)
    return head


@contextmanager
def code_clone(job: Job, base: str, head: str) -> Iterator[Repository]:
    """Fetches the code into a scratch clone, since the job's checkout is only ever read.

    That checkout is the source if it has the history, and otherwise the server is.
    """
    source = job.repository_url
    if workspace := job.variables.get("GITHUB_WORKSPACE"):
        checkout = Checkout(Path(workspace).resolve())
        if checkout.first_commit and checkout.has_ancestor(base) and checkout.has_ancestor(head):
            source = str(checkout.root)
    with scratch_clone(source, "main") as code:
        remote = ScratchRemote(code, job.own_sign_in)
        for commit in dict.fromkeys((base, head)):
            remote.fetch_commit(commit, with_history=True)
        # Citations name a project by its remote.
        set_remote_url(code, job.repository_url)
        yield code


def decide_and_push(job: Job, journal: Repository, decide: Callable[[str], Decision]) -> Decision:
    """Calls `decide` with the remote's head, and pushes the records of its decision, if any.

    If another push wins the race, `decide` runs again. A merge would keep both jobs' duplicate records.
    """
    remote = ScratchRemote(journal, job.journal_sign_in)
    deadline, pause = time.monotonic() + _RACE_SECONDS, 0.1
    while True:
        head = remote.fetch_commit(journal.branch_ref, with_history=False)
        decision = decide(head)
        try:
            if decision.records:
                remote.push(_commit(job, journal, head, decision))
            return decision
        except RemoteFailure as failure:
            if failure.kind is not FailureKind.LOST_RACE or time.monotonic() > deadline:
                raise
        pause = min(2 * pause, 5)
        time.sleep(random.uniform(0, pause))


def _commit(job: Job, repository: Repository, head: str, decision: Decision) -> str:
    objects, git_identity = repository.objects, read_identity(repository.root)
    files = {path: record.to_yaml() for path, record in decision.records.items()}
    action_identity = replace(git_identity, name=ACTION_AUTHOR, email=_EMAIL)
    # A host verifies a signature against the committer's address, so keep the address that git is configured with.
    committer = (git_identity if git_identity.email else action_identity).committer()
    tree = objects.put_tree(objects.tree_of(head), files)
    author, message = action_identity.author(decision.author), excerpt(decision.subject, 100) + "\n"
    data = CommitData(tree, (head,), author, committer, message)
    commit, signing_error = store_commit(repository, data, sign=git_identity.signs)
    if signing_error:
        job.report.warn(f"The commit is unsigned: {excerpt(signing_error, 160)}")
    return commit
