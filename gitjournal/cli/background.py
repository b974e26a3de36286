"""Starts detached processes that index or push after the current command has returned."""

import subprocess
from contextlib import suppress

from gitjournal.git.locks import is_held
from gitjournal.integrations.detached import start_detached
from gitjournal.journal.clone import Clone
from gitjournal.sync import sync_state
from gitjournal.sync.background import is_automatic, is_polled

PUSH_LOCK = "last-push.lock"
_LOW_PRIORITY: int = getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0)


def index_journal_in_background(clone: Clone) -> None:
    """Starts `reindex --only-catalog`."""
    # Any command that needs the whole catalog does the work if this fails.
    with suppress(OSError):
        journal_options = (
            ["--personal"] if clone.repository.is_personal else ["--team", str(clone.repository.root)]
        )
        start_detached(
            "gitjournal",
            "reindex",
            "--only-catalog",
            *journal_options,
            variables={},
            windows_flags=_LOW_PRIORITY,
        )


def is_push_waiting(clone: Clone) -> bool:
    """Whether a push is due that no process has taken on, so that a call would start one."""
    return (
        is_automatic(clone)
        and sync_state.is_push_due(clone)
        and not (is_polled(clone) or is_held(clone.repository.state_dir / PUSH_LOCK))
    )


def start_push_if_due(clone: Clone) -> None:
    """Starts `background_push` if automatic sync is on and there are unpushed commits. Raises `OSError`."""
    repository, settings = clone.repository, clone.settings
    if not (is_automatic(clone) and sync_state.has_unpushed(repository)):
        return
    sync_state.mark_push_due(clone)
    if is_held(repository.state_dir / PUSH_LOCK):
        # A push process is already running, and will include these commits.
        return
    variables = {
        "GITJOURNAL_HOME": str(settings.home),
        "TEAM_AUTHOR": settings.author or "",
        "GITJOURNAL_SYNC": "auto" if "sync" in settings.given else "",
    }
    start_detached(
        "gitjournal.cli.background_push", str(repository.root), str(repository.state_dir), variables=variables
    )
