"""Loads ahead of time what a hook could not wait for. Each step may raise `JournalError` or `OSError`."""

from gitjournal.calls.context import CallContext
from gitjournal.recall.files import commit_index
from gitjournal.server import shared_transformer


def warm_history(context: CallContext) -> None:
    if index := commit_index(context):
        index.complete_in_background()
    # Load the renames now, since the first search for them would exceed a hook's time limit.
    _ = context.findings.project().committed_renames


def warm_gate(context: CallContext) -> None:
    """Sets up the transformer, and so waits for the model and for any download."""
    if context.settings.recall == "auto" and shared_transformer.set_up(context.model, context.settings.home):
        # This caches the vectors of a small journal, so that the first prompt does not wait for them.
        context.open_team().search.recall("transformer", limit=1, for_hook=True)
