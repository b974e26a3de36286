"""Shares a clone's usage counts, in a commit that is pushed before the clone's own branch moves.

Counts therefore never wait unpushed: they cannot conflict or be set aside, and a clone that may not push is unharmed.
"""

import secrets
from collections import defaultdict

from gitjournal import usage_log
from gitjournal.errors import JournalError
from gitjournal.git.disk import stamp_of
from gitjournal.git.objects import TreeFile
from gitjournal.git.remote import FailureKind, Remote, RemoteFailure
from gitjournal.journal.clone import Clone
from gitjournal.journal.settings import SETTING_READERS, read_user_config
from gitjournal.journal.usage import SHAREABLE_LOGS, logged_counts, own_shared_counts, shared_months
from gitjournal.journal.writing import make_commit
from gitjournal.records.usage_file import SHARE_SUBJECT, USAGE, Counts, format_counts, without_entries

_FIRST_TIME_NOTICE = (
    "The team has turned on usage counts, so this clone now shares how often each entry is shown each day. "
    "To opt out, set `usage: off` in your config.yaml."
)


def has_opted_out(clone: Clone) -> bool:
    """The config file is read each time, so that it also stops a running server and the Python API."""
    configured = read_user_config(clone.settings.home, {"usage": SETTING_READERS["usage"]})
    return not (clone.settings.usage and configured.get("usage", True))


def push_counts(
    clone: Clone, remote: Remote, head: str, notices: list[str], *, is_requested: bool
) -> str | None:
    """Pushes a commit of new counts on top of `head`, which the remote has, and returns it.

    Unless it `is_requested`, this is tried once a day. Only a lost race is raised. The caller holds the sync lock.
    """
    if not clone.manifest.share_usage or clone.repository.is_personal:
        return None
    state, today = clone.state("usage"), usage_log.today()
    before = state.read()
    logs = f"{today} {stamp_of(clone.repository.state_dir / SHAREABLE_LOGS / today)}"
    if not is_requested and (before.get("pushedOn") == today or before.get("checked") == logs):
        return None
    before.setdefault("file", f"{secrets.token_hex(6)}.yaml")
    state.write(before | {"checked": logs})
    try:
        # Under a name that could not be saved, the same counts would be shared twice.
        if state.read().get("file") != before["file"] or not (commit := _commit(clone, head, before["file"])):
            return None
        state.write(before | {"pushedOn": today})
        remote.push(commit)
    except JournalError as error:
        if isinstance(error, RemoteFailure) and error.kind is FailureKind.LOST_RACE:
            state.write(before)
            raise
        return None
    if "pushedOn" not in before:
        notices.append(_FIRST_TIME_NOTICE)
    return commit


def _commit(clone: Clone, head: str, own_name: str) -> str | None:
    if has_opted_out(clone) or not clone.write_check.policy.share_usage:
        return None
    clone.check_open_to_writes()
    clone.write_check.check_may_write()
    if not (files := _changed_files(clone, own_name)):
        return None
    objects = clone.repository.objects
    tree = objects.put_tree(objects.tree_of(head), files)
    return make_commit(clone, tree, (head,), clone.identity.author(clone.author_name()), SHARE_SUBJECT, [])


def _changed_files(clone: Clone, own_name: str) -> dict[str, TreeFile | None]:
    """This clone's files that are out of date, and everyone's that are too old."""
    objects, months, purged = clone.repository.objects, shared_months(clone), clone.purges.ids
    logged: defaultdict[str, Counts] = defaultdict(Counts)
    for key, count in logged_counts(clone, SHAREABLE_LOGS).items():
        logged[key[0][:7]][key] = count
    files: dict[str, TreeFile | None] = {}
    for month in {*months, *logged}:
        if month < usage_log.oldest_month():
            files |= {f"{USAGE}/{month}/{name}": None for name in objects.names_in(months.get(month))}
            continue
        shared = own_shared_counts(clone.repository, month, months.get(month), own_name)
        # A copy of this clone writes the same file, so the larger of two counts is kept.
        if (counts := without_entries(shared | logged[month], purged)) != shared:
            files[f"{USAGE}/{month}/{own_name}"] = objects.put_blob(format_counts(counts)) if counts else None
    return files
