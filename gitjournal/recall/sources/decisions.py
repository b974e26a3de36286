"""The checkout's decision records that match a prompt or mention some files."""

import re
from functools import partial

from gitjournal.calls.call import Call
from gitjournal.calls.context import CallContext
from gitjournal.calls.declaration import only_set
from gitjournal.codebase.decisions.log import DecisionLog, DecisionTracker
from gitjournal.codebase.decisions.record import SUPERSEDED, Decision
from gitjournal.recall import reasons
from gitjournal.recall.files import with_vacated_names
from gitjournal.recall.reasons import ReasonKind
from gitjournal.recall.source import (
    MAX_PATHS_SHOWN,
    Candidate,
    Details,
    Found,
    Match,
    Question,
    Result,
    found_by,
    key_of,
    merged,
    with_successors,
)
from gitjournal.records.text import excerpt
from gitjournal.search.passages import best_passage
from gitjournal.search.query import Query

_OUTDATED_FILE = ReasonKind("outdated_file", "the file in hand", reasons.MENTIONS_FILE.weight)
_WEIGHT_RELATIVE_TO_ENTRY = 0.9
_INACTIVE_FACTOR = 0.85
_MAX_PROBLEMS = 3
_OUTCOME_CHARACTERS = 520
_CONTEXT_CHARACTERS = 260
_LAST_HEADING = re.compile(r"^#{1,6} .*+\s*+\Z", re.MULTILINE)
_LINK = re.compile(r"\[([^][\n]+)\]\([^()\s]*\)")


def search(call: Call, question: Question) -> Found:
    """The candidates' items are the records' paths."""
    tracker, moment = call.context.cached(_tracker), question.moment
    log, problems = tracker.at(moment.commit_in(call.context.checkout)) if moment else tracker.current()
    call.notices.extend(problems[:_MAX_PROBLEMS])
    found = Found()
    if not log.records:
        return found
    by_file = _by_files(log, question.paths if moment else with_vacated_names(call, question.paths))
    candidates = list(by_file.values())
    if prompt := question.text:
        for rank, path in enumerate(log.search.ranked(prompt, by_file) if len(by_file) > 1 else ()):
            by_file[path].score += reasons.prompt_bonus(rank)
        # More than are asked for, since several may have one successor.
        hits, results = log.search.recall(prompt, question.limit + 2, for_hook=bool(question.delivery))
        found = Found([], not results.used_model, results.partial)
        for rank, hit in enumerate(hits):
            # Among near-copies, the latest active one is the most up to date.
            latest = max(
                hit.paths, key=lambda path: (log.is_active(path), log.records[path].date or "", path)
            )
            candidates.append(
                found_by(reasons.words_reason(prompt, hit.terms), latest, reasons.rank_factor(rank))
            )
    candidates = with_successors(merged(candidates, str), str, partial(_current_versions, log))
    for candidate in candidates:
        candidate.score *= _WEIGHT_RELATIVE_TO_ENTRY
        if not log.is_active(candidate.item):
            candidate.score *= _INACTIVE_FACTOR
    candidates.sort(key=lambda candidate: -candidate.score)
    found.matches = [_match(log, candidate, prompt or "") for candidate in candidates[: question.limit]]
    return found


def _by_files(log: DecisionLog, paths: list[str]) -> dict[str, Candidate[str]]:
    """The records that name the files, and those among the files that are outdated records themselves."""
    candidates: dict[str, Candidate[str]] = {}
    for path in paths:
        if path in log.records and log.current(path) != [path]:
            candidates[path] = found_by(_OUTDATED_FILE(), path)
        for record, named in log.mentioning(path):
            kind = reasons.MENTIONS_FILE if named == path else reasons.MENTIONS_FOLDER
            candidate = candidates.setdefault(record, Candidate(record))
            if kind.weight > candidate.score:
                candidate.score, candidate.reasons = kind.weight, [kind(path=excerpt(named, 80))]
            candidate.paths.append(named)
    return candidates


def _current_versions(log: DecisionLog, path: str) -> list[tuple[str, ReasonKind | None]]:
    if path not in (current := log.current(path)):
        return [(successor, reasons.REPLACES) for successor in current]
    # If both have the same status, the amendment comes first.
    return [*((amendment, reasons.AMENDS) for amendment in log.amendments(path)), (path, None)]


def _match(log: DecisionLog, candidate: Candidate[str], prompt: str) -> Match:
    path = candidate.item
    record, status = log.records[path], log.status(path)
    author, timestamp = log.author_and_time(path)
    # A rejected record still reads "we will", so the text itself must warn.
    heading = f"{status.capitalize()}: {record.title}" if status and not log.is_active(path) else record.title
    if status == SUPERSEDED and record.successor:
        heading += f" (by {excerpt(record.successor, 120)})"
    paths = list(dict.fromkeys(candidate.paths))[:MAX_PATHS_SHOWN]
    passage = _passage(record, " ".join([*(named.rstrip("/").rpartition("/")[2] for named in paths), prompt]))
    details = Details(
        title=record.title, status=status, truncated=passage != _without_link_targets(record.body)
    )
    result: Result = {
        "source": "document",
        "id": path,
        "content": f"{heading}\n{passage}",
        "author": excerpt(author),
        "timestamp": timestamp,
        "paths": paths,
        "matched": reasons.in_words(candidate.reasons),
        **only_set(details),
    }
    # The result's `content` depends on the question, so the key is of the whole record.
    return Match(result, candidate.score, candidate.reasons, key_of(path, record.title, record.body, status))


def _tracker(context: CallContext) -> DecisionTracker:
    return DecisionTracker(context.checkout, lambda: context.derived_folder / "decisions", context.model)


def _passage(record: Decision, query: str) -> str:
    """What was decided, then the best of the rest if the decision is brief or leaves some of the query out."""
    body, outcome = _without_link_targets(record.body), _without_link_targets(record.outcome)
    if not outcome:
        return best_passage(body, query, _OUTCOME_CHARACTERS + _CONTEXT_CHARACTERS)
    shown = best_passage(outcome, "", _OUTCOME_CHARACTERS)
    before, _, after = body.partition(shown.removesuffix("…"))
    rest = f"{_LAST_HEADING.sub('', before)}{after.strip()}".strip()
    parsed = Query.parse(query)
    whole = record.title + body
    if parsed.terms_in(rest.split(), whole) - parsed.terms_in(f"{record.title} {shown}".split(), whole):
        return f"{shown}\n\n{best_passage(rest, query, _CONTEXT_CHARACTERS)}"
    if rest and len(shown) < _CONTEXT_CHARACTERS:
        return f"{shown}\n\n{best_passage(rest, '', _CONTEXT_CHARACTERS)}"
    return shown


def _without_link_targets(markdown: str) -> str:
    """The text without the targets of links, which take room and say little."""
    return _LINK.sub(r"\1", markdown)
