"""Prepares a search: waits for the model and index, corrects the query, and opens the journal at a past time."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import Annotated, TypeVar

from gitjournal.calls.arguments import Arg
from gitjournal.calls.call import Call
from gitjournal.catalog.entries import Entries
from gitjournal.catalog.filters import EVERYTHING
from gitjournal.catalog.snapshots import PastCatalog
from gitjournal.codebase.position import Moment
from gitjournal.errors import Misconfigured
from gitjournal.journal.clone import Clone
from gitjournal.records import times
from gitjournal.search.query import with_corrections

_DOWNLOAD_SECONDS = 180.0
T = TypeVar("T")
AsOf = Annotated[str | None, Arg("A past day, commit or tag.")]


def prepare_search(call: Call, warm_up_seconds: float) -> None:
    """Waits for the model and builds the index, with progress. A server builds it in the background instead."""
    # A journal that cannot be opened is reported before any wait.
    if call.clone not in call.state.indexed:
        wait_for_search_model(call, warm_up_seconds)
        complete_index(call)


def wait_for_search_model(call: Call, warm_up_seconds: float) -> None:
    """Waits for the model. A server does so only for some seconds after its start."""
    context = call.context
    if context.long_running:
        context.model.wait(max(0.0, context.started + warm_up_seconds - time.monotonic()))
    else:
        wait_for_model(call)


def complete_index(call: Call) -> None:
    """Builds what the journal's index lacks, unless a server does that in the background."""
    if not call.context.long_running and call.clone not in call.state.indexed:
        call.clone.search.update(call.progress)
        call.state.indexed.add(call.clone)


def wait_for_model(call: Call) -> None:
    if call.context.model.wait(0.7) is None and call.context.model.status().state == "loading":
        call.progress("Loading the search model", 0, 0)
        call.context.model.wait(_DOWNLOAD_SECONDS)


def missing_model_reason(call: Call) -> str:
    model = call.context.model.status()
    return "the model is off." if model.state == "off" else model.problem or "the model is still loading."


def correct_query(query: str, *journals: Call) -> str:
    """Corrects typos in a query. A word that occurs in any of the journals is kept, regardless of filters."""
    proposals = [
        _with_visible_entries(call, partial(call.clone.search.corrections, query)) for call in journals
    ]
    corrections = {
        word: correction
        for proposal in reversed(proposals)
        for word, correction in proposal.items()
        if correction != word and all(word in other for other in proposals)
    }
    return with_corrections(query, corrections)


def complete_query(call: Call, typed: str) -> str:
    """The text completed, if it is the start of one word, for a search box in which someone is still typing."""
    return _with_visible_entries(call, partial(call.clone.search.complete_last_word, typed))


def _with_visible_entries(call: Call, query: Callable[..., T]) -> T:
    return call.clone.catalog.in_one_generation(lambda: query(allowed=call.entries.numbers(EVERYTHING)))


@contextmanager
def journal_at(call: Call, moment: Moment) -> Iterator[Call]:
    """Yields the same call on the journal as it was at `moment`. It is for reading only."""
    complete_index(call)
    # Whatever is committed has happened by now, even if its clock was fast.
    with closing(_PastClone(call.clone, moment.second if moment.is_over else times.LAST_SECOND)) as past:
        past_call = replace(call, snapshot=past, is_past=True)
        past_call.refresh_view(past)
        call.state.indexed.add(past)
        try:
            with times.on_day(moment.day):
                yield past_call
        finally:
            del call.state.views[past]
            call.state.indexed.remove(past)


class _PastClone(Clone):
    """A clone with its records as of a past time. Settings and visibility are the current ones."""

    def __init__(self, present: Clone, second: int) -> None:
        # Imported late: NumPy and Whoosh are slow to import.
        from gitjournal.search.engine import PastSearch

        repository = present.repository
        oldest_commits = map(repository.objects.commit, repository.shallow_commits())
        if any(commit.author.time > second for commit in oldest_commits):
            raise Misconfigured(
                f"{repository.root} is a shallow clone, and its history does not reach back so far.",
                "Run `gitjournal doctor --fix` to get the rest.",
            )
        super().__init__(repository, present.settings, present.model)
        while True:
            self.catalog = catalog = PastCatalog(present.catalog, repository, second)
            self._search = PastSearch(present.search, catalog)
            # After a write in between, the present index would use the copy's numbers for other texts.
            if present.catalog.version() == catalog.copied_version:
                break
            catalog.close()
        self.all_entries = Entries(catalog)

    def close(self) -> None:
        """The repository stays open for the present clone."""
        self.catalog.close()
