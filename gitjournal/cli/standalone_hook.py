"""Answers a hook with no server, from the catalog and keywords. The process ends soon, so nothing is closed."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click

from gitjournal.agent_hooks import dialects
from gitjournal.agent_hooks.messages import Reply
from gitjournal.agent_hooks.reply import briefing_reply, reply_to
from gitjournal.agent_hooks.run import HookRun, Question
from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.cli.settings import hook_settings
from gitjournal.cli.text import one_line
from gitjournal.errors import JournalError, Misconfigured, disk_errors, unexpected
from gitjournal.git.command import Timeouts
from gitjournal.journal.settings import Settings
from gitjournal.journal.spaces import NoTeamJournal
from gitjournal.records.text import excerpt
from gitjournal.sync import rounds
from gitjournal.sync.background import is_automatic

# The sync must end within two seconds, and its deadline is checked only ten times a second.
_SYNC_SECONDS = 1.8


def replies(run: HookRun, question: Question) -> Iterator[Reply]:
    """Yields successively better replies, so that one is available if time runs out."""
    if run.event.name == dialects.START:
        yield _briefing(run.options, question.folder, report_no_journal=run.event.client is None)
        return
    context = CallContext(_settings(run.options, question.folder), runs_for_other_process=True)
    reply = reply_to(context, question.request | {"catalog_only": True, "seconds": 0})
    yield reply
    # Triggers need nothing more than the catalog.
    if not reply.get("is_recalled"):
        return
    if has_files := bool(question.request.get("touches")):
        yield reply_to(context, question.request | {"catalog_only": True, "seconds": run.seconds_left()})
    reply = reply_to(context, question.request | {"seconds": run.seconds_left()})
    # A late reply lacks the commits that the one before it had.
    if run.seconds_left() > 0 or not has_files:
        yield reply


def _briefing(options: list[str], folder: Path, *, report_no_journal: bool) -> Reply:
    """The briefing after a short sync, or one line on why there is none.

    Having no journal at all is not an error, so it is only mentioned if `report_no_journal`.
    """
    try:
        with disk_errors():
            settings = _settings(options, folder)
            return briefing_reply(_sync_briefly(Call(CallContext(settings)))) if settings.briefing else {}
    except Exception as error:  # noqa: BLE001 - an internal error must not break the client's session
        if isinstance(error, NoTeamJournal) and not report_no_journal:
            return {}
        problem = excerpt(one_line(error if isinstance(error, JournalError) else unexpected(error)), 600)
        return {"briefing": f"gitjournal has no briefing. {problem}", "problem": problem}


def _settings(options: list[str], folder: Path) -> Settings:
    try:
        settings = hook_settings(options, os.environ, folder)
    except click.UsageError as error:
        raise Misconfigured(error.format_message(), "Correct the hook's command.") from None
    return replace(settings, model="off")


def _sync_briefly(call: Call) -> Call:
    clone = call.unrefreshed_clone
    if is_automatic(clone):
        try:
            call.notices.extend(rounds.sync(clone, Timeouts().end_within(_SYNC_SECONDS)).notices)
        except JournalError:
            call.notices.append("Sync did not finish, so the team's latest updates may be missing.")
    return call
