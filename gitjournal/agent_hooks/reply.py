"""Builds the reply to a hook: notes, the briefing, or a reminder to write something down.

It runs in a server or in the hook's own process.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from gitjournal.agent_hooks import reminder, wording
from gitjournal.agent_hooks.briefing_text import format_briefing
from gitjournal.agent_hooks.messages import Note, Reply, Request, Touch
from gitjournal.agent_hooks.trigger_reply import error_reply, hold_reply
from gitjournal.agent_hooks.wording import quote
from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.calls.entry_status import attribution_keys, format_attribution
from gitjournal.calls.perform import perform
from gitjournal.catalog.entries import Entry
from gitjournal.catalog.filters import Filter
from gitjournal.git.locks import exclusively
from gitjournal.journal.spaces import NoTeamJournal
from gitjournal.journal.usage import log_folder
from gitjournal.operations.briefing import briefing_state, get_briefing
from gitjournal.recall import answer as recall
from gitjournal.recall.answer import path_in
from gitjournal.recall.files import citing
from gitjournal.recall.sources.inbox import inbox_keys
from gitjournal.recall.sources.journal import entry_key
from gitjournal.recall.sources.triggers import triggered
from gitjournal.sync.background import record_call
from gitjournal.triggers.matcher import Action

_MAX_ERRORS = 3
_MAX_FILES = 5
_MAX_STALE = 3
_MAX_UNRATED = 5
_MAX_CHECKED = 50
_UNSEEN_SECONDS = 3_600


def reply_to(context: CallContext, request: Request) -> Reply:
    """The reply to a hook's request. Raises `JournalError`."""
    call = Call(context)
    try:
        reply = _reply(call, request)
        if call.state.opened:
            reply["usage_folder"] = log_folder(call.unrefreshed_clone)
        return reply
    except NoTeamJournal:
        # A folder with neither a journal nor git has no memory, which is not an error.
        return {}
    finally:
        for clone in set(call.state.opened):
            record_call(clone)


def _reply(call: Call, request: Request) -> Reply:
    settings = call.context.settings
    reply = Reply()
    if "check" in request:
        reply = hold_reply(call, request) if "may_warn" in request else error_reply(call, request)
        if reply.get("notes") or not request.get("touches"):
            return reply
    reply["head"] = call.context.checkout.head()
    if "edited" in request:
        text = _reminder(call, request) if settings.remind else None
        return {"reminder": text} if text else {}
    if request.get("wants_briefing") and settings.briefing and call.has_journal():
        reply |= briefing_reply(call)
        # Otherwise notes wait for the next hook, since a client takes little more than the briefing at once.
        if not request.get("notes_with_briefing"):
            return reply
    if (ids := request.get("seen_ids")) and call.has_journal():
        entries = call.entries.select(Filter(ids=ids))
        reply["known"] = [*reply.get("known", ()), *map(entry_key, entries), *inbox_keys(call, ids)]
        return reply
    if settings.recall == "off" or (settings.recall == "files" and "prompt" in request):
        return reply
    return reply | notes_for(call, request, with_history=settings.history)


def notes_for(call: Call, request: Request, *, with_history: bool) -> Reply:
    """Recall's notes for the request, worded and cut to what is left of the session's budget."""
    if sum(request["shown"].values()) >= recall.BUDGET:
        return {}
    prompt = request.get("prompt", "")
    catalog_only = request.get("catalog_only", False)
    found = recall.notes_for(
        call,
        prompt=prompt,
        files=[_file_use(touch) for touch in request.get("touches", ())],
        shown=request["shown"],
        session_started=request["session_started"],
        seconds=request["seconds"],
        catalog_only=catalog_only,
        with_history=with_history,
    )
    lines = wording.lines_for([match.result for match in found.matches], "" if catalog_only else prompt)
    notes = [
        Note(
            key=match.key, entry_key=match.content_key, id=match.result["id"], line=opening + text, text=text
        )
        for match, (opening, text) in zip(found.matches, lines, strict=False)
    ]
    return {
        "preface": wording.PREFACE,
        "notes": wording.within_budget(notes, request["shown"]),
        "is_recalled": True,
    }


def _file_use(touch: Touch) -> recall.FileUse:
    if "changed" in touch:
        return recall.FileUse(touch["path"], edit_texts=touch.get("texts", ()))
    lines = touch.get("lines")
    return recall.FileUse(touch["path"], (lines[0], lines[1]) if lines else None)


def briefing_reply(call: Call) -> Reply:
    """The briefing's text, and the keys of the notes that it includes. Entries shown as headlines may come again."""
    with _keeping_updates_unseen(call):
        briefing = perform(replace(call, for_display=True), get_briefing, {})
    text, listed_ids = format_briefing(call, briefing)
    quoted = [*briefing["aboutChangedFiles"], *briefing["handoffs"]]
    shown_ids = [entry["id"] for entry in quoted if not entry.get("truncated")]
    shown_ids += [flag["id"] for flag in briefing["activeFlags"]["flags"]]
    entries = call.entries.select(Filter(ids=list(listed_ids.intersection(shown_ids))))
    # The briefing counts the inbox, and hooks bring what comes later.
    return {
        "briefing": text,
        "known": [*map(entry_key, entries), *inbox_keys(call)],
        "briefing_ids": sorted(listed_ids),
        "usage_folder": log_folder(call.clone),
    }


@contextmanager
def _keeping_updates_unseen(call: Call) -> Iterator[None]:
    """Keeps a briefing from marking its updates as seen, until no session has started for an hour.

    The agent's own first briefing must still list them, and a client may run this hook twice or drop
    its output. But an agent that never asks must not get the same updates forever.
    """
    clone, state = call.unrefreshed_clone, briefing_state(call)
    with exclusively(clone.repository.state_dir / "session-start.lock", 10, "preparing a briefing"):
        before = state.read()
        if "shown" in before and time.time() - before.get("shownAt", 0) > _UNSEEN_SECONDS:
            before = {"head": before["shown"]}
            state.write(before)
        shown = {"shown": clone.repository.head(), "shownAt": time.time()}
        try:
            yield
        finally:
            state.write(before | shown)


def _reminder(call: Call, request: Request) -> str | None:
    """The reminder for an agent that stops. None if notes already answer all that it had to learn."""
    if not call.has_journal():
        return None
    checkout = call.context.checkout
    paths = list(dict.fromkeys(filter(None, (path_in(checkout, path) for path in request["edited"]))))
    errors = [
        trigger
        for trigger, hashes in request["errors"].items()
        if not triggered(call, Action(output=trigger, hashed_output=hashes))
    ][:_MAX_ERRORS]
    if not (paths or errors or request["was_corrected"]):
        return None
    lines = [
        reminder.reminder_text(errors=errors, was_corrected=request["was_corrected"], has_edited=bool(paths))
    ]
    if paths:
        more = f" and {len(paths) - _MAX_FILES} more" if len(paths) > _MAX_FILES else ""
        lines.append(f"Files to cite: {', '.join(quote(path, 80) for path in paths[:_MAX_FILES])}{more}.")
        if stale := _stale_note_lines(call, paths[:_MAX_CHECKED], request.get("base")):
            lines += [reminder.STALE_NOTES_HEADING, *stale]
    if unrated := _unrated_note_lines(call, request["shown_ids"]):
        lines += [reminder.UNRATED_NOTES_HEADING, *unrated]
    return "\n".join(lines)


def _unrated_note_lines(call: Call, ids: Sequence[int]) -> list[str]:
    """A line for each of the first few notes that this user has not rated. Flags and tasks are not asked about."""
    entries = call.entries.select(replace(call.listed(), ids=ids, is_flag=False, is_todo=False))
    user = call.view.user
    return [
        _entry_line(call, entry, 60)
        for entry in sorted(entries, key=lambda entry: ids.index(entry.id))
        if not (entry.record.is_handoff or any(user.is_called(rating.author) for rating in entry.ratings))
    ][:_MAX_UNRATED]


def _stale_note_lines(call: Call, paths: Sequence[str], base: str | None) -> list[str]:
    """A line for each note that became stale in the working files, or in a commit since the first edit."""
    session_commits = {None, *(call.context.checkout.commits_since(base) if base else ())}
    start = base or call.citations.project.head or ""
    return [
        _entry_line(call, entry, 100)
        for entry in citing(call, paths, call.listed(), _MAX_CHECKED, stale_only=True)
        if any(
            (check := call.citations.check(citation)).is_stale(entry.record.content)
            and (check.path or citation.path) in paths
            and (
                check.commit in session_commits
                or not call.citations.was_stale_at(start, citation, entry.record.content)
            )
            for citation in entry.record.citations
        )
    ][:_MAX_STALE]


def _entry_line(call: Call, entry: Entry, characters: int) -> str:
    attribution = format_attribution(attribution_keys(call, entry), lambda name: quote(name, 30))
    about = "; ".join([f"entry {entry.id}", *attribution])
    return f"- {quote(entry.author, 30)} ({about}): {quote(entry.record.content, characters)}"
