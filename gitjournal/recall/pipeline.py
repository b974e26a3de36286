"""Sends a question to the sources, and chooses among their matches.

For a hook, the commits are searched on a thread. An answer that misses the deadline is dropped.
"""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import partial
from importlib import import_module

from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.calls.searching import wait_for_search_model
from gitjournal.recall.source import Delivery, Found, Match, Question
from gitjournal.recall.sources import SOURCES

_MAX_THREADS = 3
_WARM_UP_SECONDS = 4.0
_MAX_NOTES_ON_A_FILE = 12


def ask(call: Call, question: Question, sources: Sequence[str] = SOURCES) -> Found:
    """The best matches of these sources, at most `question.limit`."""
    if "journal" in sources and not call.has_journal():
        sources = [name for name in sources if name != "journal"]
    if question.delivery:
        return _for_hook(call, question, question.delivery, sources)
    if "journal" in sources and question.places and not question.moment:
        call.citations.wait_for_older_renames()
    if question.text:
        wait_for_search_model(call, _WARM_UP_SECONDS)
    found = _search(call, question, sources)
    return replace(found, matches=_top_matches(found.matches, question.limit))


def _search(call: Call, question: Question, sources: Sequence[str]) -> Found:
    # A source is imported on first use, since some need NumPy and Whoosh, which take long to import.
    return _combine(import_module(f"{__package__}.sources.{name}").search(call, question) for name in sources)


def _for_hook(call: Call, question: Question, delivery: Delivery, sources: Sequence[str]) -> Found:
    """The matches that the agent has not seen, and the user's inbox."""

    def is_wanted(match: Match) -> bool:
        return match.key not in delivery.shown and (match.is_urgent or not delivery.urgent_only)

    search_commits = partial(_search, Call(call.context), question, ["commits"])
    start_commits = partial(call.context.cached(SlowSearches).start, search_commits, delivery.deadline)
    # With no server they start last, since they may index for longer than the hook has.
    commits = start_commits() if "commits" in sources and call.context.long_running else None
    quick = [name for name in sources if name != "commits"]
    found = _search(call, question, quick)
    top = _top_matches(found.matches, question.limit)
    if not question.text and len(top) == question.limit and not all(map(is_wanted, top)):
        found = _search(call, replace(question, limit=_MAX_NOTES_ON_A_FILE), quick)
    if "commits" in sources and (not question.text or len(top) < question.limit):
        commits = commits or start_commits()
        is_in_time = wait([commits], _seconds_until(delivery.deadline)).done
        found = _combine([found, commits.result() if is_in_time else Found(partial=True)])

    notes = _top_matches(found.matches, question.limit)
    if not question.text:
        # Only an urgent note takes the place of one that was shown before.
        notes += [match for match in found.matches if match.is_urgent]
    inbox = _search(call, question, ["inbox"]).matches if "journal" in sources else []
    items = {item.content_key: item for item in inbox}
    # Only the first inbox item goes before the notes: the others can come with any later hook.
    ordered = [*inbox[:1], *(items.get(note.key, note) for note in notes if is_wanted(note)), *inbox]
    return replace(found, matches=list({match.key: match for match in ordered}.values())[: question.limit])


def _combine(answers: Iterable[Found]) -> Found:
    combined = Found()
    for found in answers:
        combined.matches += found.matches
        combined.keywords_only |= found.keywords_only
        combined.partial |= found.partial
    combined.matches.sort(key=lambda match: -match.score)
    return combined


def _top_matches(best_first: Iterable[Match], limit: int) -> list[Match]:
    """The first matches, each followed by its partner. A pair is split only if the limit is 1."""
    top: list[Match] = []
    for match in best_first:
        group = [match, match.partner] if match.partner else [match]
        if not top or len(top) + len(group) <= limit:
            top += group
    return top[:limit]


def _seconds_until(deadline: float) -> float:
    return max(0.0, deadline - time.monotonic())


class SlowSearches:
    """Runs a few slow searches at a time. Thread-safe."""

    def __init__(self, context: CallContext) -> None:
        self._slots = threading.BoundedSemaphore(_MAX_THREADS)

    def close(self) -> None:
        """Its threads are daemons, which end by themselves."""

    def start(self, search: Callable[[], Found], deadline: float) -> Future[Found]:
        """Runs the search on a thread, unless other searches keep it waiting until the deadline."""
        answer: Future[Found] = Future()

        def run() -> None:
            if not self._slots.acquire(timeout=_seconds_until(deadline)):
                answer.set_result(Found(partial=True))
                return
            try:
                answer.set_result(search())
            except Exception as error:  # noqa: BLE001 - raised again by whoever takes the answer
                answer.set_exception(error)
            finally:
                self._slots.release()

        # A daemon, unlike a pool's thread, lets the process end.
        threading.Thread(target=run, name="gitjournal-recall", daemon=True).start()
        return answer
