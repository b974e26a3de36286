"""Sends a question to the sources, and chooses among their matches.

For a hook, slow sources run on threads. An answer that misses the deadline is dropped.
"""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, wait
from dataclasses import replace
from typing import Any

from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.calls.searching import wait_for_search_model
from gitjournal.recall.source import Delivery, Found, Match, Question, Source
from gitjournal.recall.sources import SOURCES, load

_MAX_THREADS = 3
_WARM_UP_SECONDS = 4.0
_MAX_NOTES_ON_A_FILE = 12


def ask(call: Call, question: Question, sources: Sequence[str] = SOURCES) -> Found:
    """The best matches of these sources, at most `question.limit`."""
    delivery = question.delivery
    classes = [load(name) for name in sources]
    has_journal = any(source.needs_journal for source in classes) and call.has_journal()
    classes = [source for source in classes if has_journal or not source.needs_journal]
    if question.text and not delivery:
        wait_for_search_model(call, _WARM_UP_SECONDS)
    if not delivery:
        found = _combine(source(call, question).search() for source in classes)
        return replace(found, matches=_top_matches(found.matches, question.limit))

    found = _for_hook(call, question, delivery, classes)
    notes = found.matches
    if has_journal:
        notes = _merge_inbox_items(notes, load("inbox")(call, question).search().matches)
    return replace(found, matches=notes[: question.limit])


def _for_hook(
    call: Call, question: Question, delivery: Delivery, sources: Sequence[type[Source[Any]]]
) -> Found:
    """The matches that the agent has not seen."""
    searches = call.context.cached(SlowSearches)
    slow_answers: Iterable[Future[Found]] = (
        searches.start(source(Call(call.context), question).search, delivery.deadline)
        for source in sources
        if source.is_slow
    )
    # With no server they start last, since they may index for longer than the hook has.
    if call.context.long_running:
        slow_answers = list(slow_answers)
    quick = [source for source in sources if not source.is_slow]
    found = _combine(source(call, question).search() for source in quick)
    if _has_more_on_files(found, question, delivery):
        wider = replace(question, limit=_MAX_NOTES_ON_A_FILE)
        found = _combine(source(call, wider).search() for source in quick)
    needs_more = not question.text or len(found.matches) < question.limit
    for answer in slow_answers if needs_more else ():
        if wait([answer], _seconds_until(delivery.deadline)).done:
            found = _combine([found, answer.result()])
        else:
            found.partial = True
    return replace(found, matches=_new_notes(found, question, delivery))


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


def _is_wanted(match: Match, delivery: Delivery) -> bool:
    return match.key not in delivery.shown and (match.is_urgent or not delivery.urgent_only)


def _has_more_on_files(found: Found, question: Question, delivery: Delivery) -> bool:
    """Whether some top notes on the files cannot be given, and others might take their place."""
    top = _top_matches(found.matches, question.limit)
    return (
        not question.text
        and len(top) == question.limit
        and not all(_is_wanted(match, delivery) for match in top)
    )


def _new_notes(found: Found, question: Question, delivery: Delivery) -> list[Match]:
    """The matches that the agent has not seen yet. Only an urgent note takes the place of one that was shown before."""
    matches = [
        *_top_matches(found.matches, question.limit),
        *(match for match in found.matches if match.is_urgent and not question.text),
    ]
    return _unique(match for match in matches if _is_wanted(match, delivery))


def _merge_inbox_items(notes: list[Match], inbox: list[Match]) -> list[Match]:
    """Only the first inbox item goes before the notes: the others can come with any later hook."""
    items = {item.content_key: item for item in inbox}
    return _unique([*inbox[:1], *(items.get(note.key, note) for note in notes), *inbox])


def _unique(matches: Iterable[Match]) -> list[Match]:
    unique: dict[str, Match] = {}
    for match in matches:
        unique.setdefault(match.key, match)
    return list(unique.values())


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
