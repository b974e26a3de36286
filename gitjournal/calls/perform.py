"""Runs an operation, pushes what it wrote, and adds notices about the journal's status to its answer."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

from gitjournal.calls.call import Call, JournalView
from gitjournal.calls.declaration import SPACE, Answer, AnswerT, Effect, Operation, Scope
from gitjournal.calls.inbox import notices_of, take_unannounced
from gitjournal.errors import JournalError, disk_errors
from gitjournal.journal import hand_edits
from gitjournal.journal.clone import Clone
from gitjournal.journal.locating import check_readable
from gitjournal.journal.merging import all_set_aside
from gitjournal.journal.spaces import Spaces
from gitjournal.messages import Message
from gitjournal.records.manifest import FORMAT, try_parse_manifest
from gitjournal.records.paths import MANIFEST
from gitjournal.records.text import excerpt, quoted
from gitjournal.sync import sync_state, unpushed
from gitjournal.sync.background import is_automatic, push_now, record_call

_MAX_NAMED = 3
_STILL_READING = (
    "This clone's index is still being built, so the list is partial: it has only the newest records. "
    "Ask again shortly."
)


def perform(call: Call, operation: Operation[AnswerT], arguments: Mapping[str, Any]) -> AnswerT:
    """Runs an operation on the journal of its scope, pushes what it wrote, and adds the notices.

    If a damaged clone makes it fail before any write, it runs again after a repair. Raises `JournalError`.
    """
    try:
        return _perform(call, operation, arguments)
    except Exception as error:
        # Code Mode's inner calls are retried individually, and may already have written.
        if call.state.commits or operation.effect is Effect.CALLS_OTHER_TOOLS:
            raise
        repaired = [clone.repair_after(error) for clone in dict.fromkeys(call.state.opened)]
        if not any(repaired):
            raise
        call.state.views.clear()
        call.state.has_status_notices = False
    return _perform(call, operation, arguments)


def _perform(call: Call, operation: Operation[AnswerT], arguments: Mapping[str, Any]) -> AnswerT:
    if operation.scope is Scope.PERSONAL:
        call = call.on_personal()
    elif operation.takes_space and SPACE.name in arguments:
        call = replace(call, space=SPACE.parse(arguments[SPACE.name]))
    extra_keys = Answer()
    commits = call.state.commits
    commits.clear()
    try:
        with disk_errors():
            if operation.has_preview and (preview := call.context.preview_of(call.unrefreshed_clone)):
                call = replace(call, snapshot=preview, gives_status_notices=False)
                call.notices.append(_STILL_READING)
                extra_keys = cast(Answer, {"partial": True})
            answer = operation.run(call, **operation.parse(arguments, call.notices))
    except JournalError as error:
        if commits:
            error.add_suggestion(Message("The change itself was saved, so do not make it again."))
        raise
    if not call.is_automatic_call:
        for clone in set(call.state.opened):
            record_call(clone)
    for clone, commit in commits.items():
        sharing = _push(clone, commit, call.notices)
        if not clone.repository.is_personal:
            extra_keys = cast(Answer, sharing)
            with suppress(JournalError), disk_errors():
                if name := Spaces(clone.settings.home).name_if_several_joined(clone.repository.root):
                    extra_keys["space"] = name
    if call.state.hid_unreviewed:
        extra_keys["reviewed_only"] = True
    try:
        with disk_errors():
            notices = all_notices(call)
    except JournalError:
        # After a saved write, an error would make the caller write it again.
        if not commits:
            raise
        notices = call.notices
    if notices:
        extra_keys["notices"] = notices
    return cast(AnswerT, {"success": True, **answer, **extra_keys})


def _push(clone: Clone, commit: str, notices: list[str]) -> sync_state.Sharing:
    """Pushes a commit and returns its sharing status. A server pushes in the background."""
    if clone.background_sync:
        clone.background_sync.push_soon()
    shared, paragraphs = False, ""
    with suppress(JournalError), disk_errors():
        if clone.background_sync:
            has_waited = clone.background_sync.wait_for_first_push()
            shared = has_waited and sync_state.is_commit_shared(clone.repository, commit)
        else:
            push_now(clone, notices)
            shared = is_automatic(clone) and sync_state.is_commit_shared(clone.repository, commit)
        paragraphs = "" if shared else unpushed.take_paragraphs(clone, commit)
    sharing = sync_state.sharing(clone, shared=shared, in_background=clone.background_sync is not None)
    if paragraphs:
        sharing |= {"sharing": f"{sharing['sharing']} {unpushed.ADVICE}", "remember": paragraphs}
    elif not shared and not clone.repository.is_personal and sync_state.is_refused(clone):
        sharing["sharing"] = f"{sharing['sharing']} {unpushed.NO_PARAGRAPH}"
    return sharing


def all_notices(call: Call) -> list[str]:
    """The call's own notices, then the status notices of the first journal that it wrote to or else read."""
    state, settings = call.state, call.context.settings
    if call.gives_status_notices:
        if state.views and not state.has_status_notices:
            state.has_status_notices = True
            is_personal = next(iter(state.commits or state.views)).repository.is_personal
            call.notices.extend(_status_notices(call.on_personal() if is_personal else call))
        call.notices.extend([*settings.warnings, *settings.variable_warnings])
        try:
            check_readable(call.context.checkout)
        except JournalError as error:
            call.notices.append(str(error))
    return list(dict.fromkeys(call.notices))


def _status_notices(call: Call) -> list[str]:
    """Problems are repeated while they last. An inbox item is announced once."""
    clone, view = call.clone, call.view
    notices: list[str] = []
    if not call.context.runs_for_other_process:
        notices += clone.pending_notices
        clone.pending_notices.clear()
    notices += notices_of(call, take_unannounced(call))
    notices += conflict_notices(view) + sync_notices(clone) + _file_notices(view)
    # A server may learn of a refusal only after it has answered the write.
    is_agent = call.context.settings.for_agent and not call.is_automatic_call
    if is_agent and (paragraphs := unpushed.take_paragraphs(clone)):
        notices.append(f"The remote refuses your earlier notes. {unpushed.ADVICE}\n\n{paragraphs}")
    if lost := hand_edits.mass_deletion_on_disk(clone):
        notices.append(f"{hand_edits.describe(lost)} {hand_edits.REMEDY}")
    return notices


def conflict_notices(view: JournalView) -> list[str]:
    if not (ids := view.entries.conflicted_ids()):
        return []
    named = ", ".join(map(str, ids[:_MAX_NAMED]))
    if len(ids) > _MAX_NAMED:
        named += f" and {len(ids) - _MAX_NAMED} more"
    return [
        f"Open conflicts in {named}: two people changed the same thing, and both versions are kept. "
        "See team_list_conflicts, or `gitjournal conflicts`."
    ]


def sync_notices(clone: Clone) -> list[str]:
    notices = []
    if failure := sync_state.last_failure(clone):
        notices.append(
            f"Sync is failing ({failure['kind']}); changes are saved here and wait. "
            f"{excerpt(failure['message'], 360)} {excerpt(failure['remedy'], 240)}"
        )
    if set_aside := all_set_aside(clone.repository):
        newest = set_aside[0]
        more_hint = f" `gitjournal set-aside` lists {len(set_aside) - 1} more." if set_aside[1:] else ""
        notices.append(
            f"Your change {quoted(newest.subject, 80)} was set aside, and is not shared: {quoted(newest.reason, 240)} "
            f"`gitjournal set-aside show {newest.name}` has its text. Write it again, restore it or drop it.{more_hint}"
        )
    return notices


def _file_notices(view: JournalView) -> list[str]:
    notices = [
        f"{MANIFEST} has the unknown key {excerpt(key)!r}. Did you mean `{nearest}`?"
        for key, nearest in view.manifest.misspelt_keys
    ]
    if problem := view.manifest_problem:
        notices.append(
            f"{MANIFEST} cannot be read, so the journal is closed to writes: {excerpt(problem, 160)}."
        )
    elif view.manifest.format > FORMAT:
        notices.append(f"This journal has format {view.manifest.format}. Upgrade gitjournal to write to it.")
    if (trusted := try_parse_manifest(view.trusted_policy)) and not problem and trusted != view.manifest:
        notices.append(
            f"{MANIFEST} has changes that no manager signed, and those grant nothing. "
            "A manager takes them back with any `gitjournal member add`, such as of their own name."
        )
    files = list(view.entries.unreadable().items())
    # Paths and errors may contain unverified text.
    named = [] if view.entries.hides_unverified else files[:_MAX_NAMED]
    notices += [f"Skipped {quoted(path, 100)}: {excerpt(cause, 160)}." for path, cause in named]
    if len(files) > len(named):
        notices.append(f"{len(files)} files were skipped; `gitjournal status` names them.")
    return notices
