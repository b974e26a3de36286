"""The journal's entries that match a prompt, or that cite or mention some files."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import attrgetter

from gitjournal.calls.call import Call
from gitjournal.calls.declaration import only_set
from gitjournal.calls.entry_status import current_versions, status_keys
from gitjournal.calls.entry_view import citation_views, is_stale
from gitjournal.calls.searching import complete_index, journal_at
from gitjournal.catalog.entries import Entry
from gitjournal.catalog.filters import Filter
from gitjournal.codebase.scope import other_repository
from gitjournal.recall import reasons
from gitjournal.recall.files import citing, files_tested_by, is_among, mentioning, with_earlier_names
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
from gitjournal.recall.sources.triggers import by_trigger
from gitjournal.records import limits
from gitjournal.records.citation import Citation, Lines, lines_text
from gitjournal.records.text import excerpt
from gitjournal.search.comparison import TextSignature

_STALE_FACTOR = 0.6
_CONTRADICTED_FACTOR = 0.6
_CONTRADICTING_FACTOR = 0.9
_OTHER_REPOSITORY_FACTOR = 0.6
_MAX_CITING = 100
_MAX_MENTIONING = 25
_MAX_CHECKED = 50
_MAX_COPIES = 60
_MAX_DIFF_CHARACTERS = 200
_id_of = attrgetter("id")


def search(call: Call, question: Question) -> Found:
    if question.moment:
        with journal_at(call, question.moment) as past_call:
            return search(past_call, replace(question, moment=None))
    source = JournalSource(call, question)
    for candidate in source.best():
        if not question.delivery or _may_be_delivered(call, candidate):
            result = entry_result(call, candidate.item, candidate.reasons, candidate.paths)
            source.found.matches.append(
                Match(result, candidate.score, candidate.reasons, entry_key(candidate.item))
            )
    return source.found


class JournalSource:
    """Finds and ranks the entries for one question."""

    def __init__(self, call: Call, question: Question) -> None:
        self.call, self.question = call, question
        self.scope = question.scope or (call.listed_here() if question.delivery else call.listed())
        self.found = Found()

    def best(self) -> list[Candidate[Entry]]:
        """Lowers stale, contradicted and other repositories' entries, and keeps one of each set of near-copies.

        Of entries with equal scores, those that helped more people come first.
        """
        candidates = sorted(self.follow_successors(merged(self._find(), _id_of)), key=_best_first)
        # Checking citations is slow and can only lower a score, so the tail is not checked.
        count = max(_MAX_CHECKED, self.question.limit)
        for candidate in candidates[:count]:
            candidate.score *= _score_factor(self.call, candidate.item)
        ranked = sorted(candidates[:count], key=_best_first) + candidates[count:]
        return _without_copies(ranked, self.question.limit)

    def _find(self) -> list[Candidate[Entry]]:
        cited = citing(self.call, self.question.paths, self.scope, _MAX_CITING)
        candidates = list(self._by_citation(cited))
        candidates += self._by_tested_file(cited)
        if self.question.catalog_only:
            return candidates
        # Without a prompt only the newest entries are returned. A few extra are read, as some may be superseded.
        count = _MAX_MENTIONING if self.question.text else self.question.limit + 3
        candidates += map(self._mention, mentioning(self.call, self.question.paths, self.scope, cited, count))
        if not self.question.delivery:
            candidates += by_trigger(self.call, self.question, self.scope)
        if prompt := self.question.text:
            complete_index(self.call)
            if len(candidates) > 1:
                self._add_prompt_bonus(candidates, prompt)
            candidates += self.call.clone.catalog.in_one_generation(lambda: self._by_prompt(prompt))
        return candidates

    def list_for_files(self, *, stale_only: bool = False) -> list[Candidate[Entry]]:
        """The entries that cite the files, then those that mention them, unscored and including superseded ones."""
        paths, limit = self.question.paths, self.question.limit
        cited = citing(self.call, paths, self.scope, limit, stale_only=stale_only)
        listed = [Candidate(entry, reasons=[reasons.CITES()]) for entry in cited]
        if not stale_only and len(cited) < limit:
            for entry in mentioning(self.call, paths, self.scope, cited, limit):
                listed.append(replace(self._mention(entry), score=0.0))
        return listed

    def follow_successors(self, candidates: Iterable[Candidate[Entry]]) -> list[Candidate[Entry]]:
        return with_successors(candidates, _id_of, self._current_versions)

    def _current_versions(self, item: Entry) -> Iterator[tuple[Entry, ReasonKind | None]]:
        # A successor from another repository is not delivered here, but it still retires the entry.
        for entry in current_versions(self.call, item, replace(self.scope, without_ids=None)):
            if entry.id == item.id:
                yield entry, None
            elif entry.id not in (self.scope.without_ids or ()):
                yield entry, reasons.REPLACES

    def _by_citation(self, cited: list[Entry]) -> Iterator[Candidate[Entry]]:
        call, question = self.call, self.question
        places = question.places if cited else ()
        asked = [(with_earlier_names(call, [place.path or ""]), place.lines) for place in places]
        shown = question.delivery.shown if question.delivery else ()
        for entry in cited:
            closest = max(_citation_kinds(call, entry, asked), key=lambda pair: pair[0].weight, default=None)
            if not closest:
                yield found_by(reasons.CITES(), entry)
            elif shown and entry_key(entry) in shown and not entry.successors:
                # It only keeps its place in the ranking, so its citations are not checked again after every edit.
                yield found_by(
                    closest[0](place=""), replace(entry, record=replace(entry.record, citations=()))
                )
            else:
                yield found_by(closest[0](place=_place_text(call, closest[1])), entry)

    def _by_tested_file(self, cited: list[Entry]) -> Iterator[Candidate[Entry]]:
        """The entries on the files that the asked tests are for."""
        call = self.call
        found_ids = {entry.id for entry in cited}
        for path, test in files_tested_by(call, self.question.paths).items():
            reason = reasons.CITES_TESTED(place=excerpt(path, 120), test=excerpt(test.rpartition("/")[2], 80))
            for entry in call.entries.select(replace(self.scope, citing=[path]), _MAX_CITING):
                if entry.id not in found_ids and any(
                    citation.path == path and call.citations.project.is_cited_by(citation)
                    for citation in entry.record.citations
                ):
                    yield found_by(reason, entry)

    def _mention(self, entry: Entry) -> Candidate[Entry]:
        paths = self.question.paths
        named = (path for path in paths if path.rstrip("/").rpartition("/")[2] in entry.record.content)
        path = next(named, paths[0])
        return found_by(reasons.MENTIONS_FILE(path=excerpt(path, 80)), entry, paths=[path])

    def _by_prompt(self, prompt: str) -> list[Candidate[Entry]]:
        entries = self.call.entries
        # More than are asked for, since several may have one successor.
        hits, results = self.call.clone.search.recall(
            prompt,
            allowed=entries.numbers(self.scope),
            limit=self.question.limit + 2,
            for_hook=bool(self.question.delivery),
        )
        self.found = Found([], not results.used_model, results.partial)
        candidates = []
        confidences = [hit.confidence for hit in hits]
        for position, hit in enumerate(hits):
            # Equally good hits share a rank, so that ratings can break the tie.
            rank = position if hit.confidence is None else confidences.index(hit.confidence)
            copies = entries.by_number([hit.number, *hit.copies[:_MAX_COPIES]]).values()
            reason = reasons.words_reason(prompt, hit.terms)
            # The newest near-copy is the most up to date, so it comes first.
            for entry in sorted(copies, key=lambda entry: entry.timestamp, reverse=True):
                candidates.append(found_by(reason, entry, reasons.rank_factor(rank)))
        return candidates

    def _add_prompt_bonus(self, candidates: list[Candidate[Entry]], prompt: str) -> None:
        call = self.call
        by_id = {candidate.item.id: candidate for candidate in candidates}

        def ranked_ids() -> list[int]:
            allowed = call.entries.numbers(replace(self.scope, ids=list(by_id)))
            hits = call.clone.search.search(prompt, allowed=allowed, limit=len(by_id)).hits
            return [entry.id for entry in call.entries.by_number([hit.number for hit in hits]).values()]

        for rank, entry_id in enumerate(call.clone.catalog.in_one_generation(ranked_ids)):
            by_id[entry_id].score += reasons.prompt_bonus(rank)


def _may_be_delivered(call: Call, candidate: Candidate[Entry]) -> bool:
    """A note from a branch that is not merged here must be about a file that the user names or has changed."""
    if any(reason.names_file for reason in candidate.reasons):
        return True
    if status_keys(call, candidate.item).get("merged") is not False:
        return True
    citations = _file_citations(candidate.item)
    cited = [call.citations.check(citation).path or citation.shown_path or "" for citation in citations]
    return bool(cited) and any(is_among(path, cited) for path in call.citations.changed_on_branch)


def entry_key(entry: Entry) -> str:
    """The deduplication key of an entry. Changes to its tags, links or cited code do not count as new."""
    record = entry.record
    return key_of(entry.id, record.content, record.todo_status, bool(record.resolutions), entry.contradictors)


def entry_result(
    call: Call, entry: Entry, why: Sequence[reasons.Reason], paths: Sequence[str] = ()
) -> Result:
    record = entry.record
    contradicted = _contradicted_ids(entry)
    resolved = record.first_resolution
    cited = [_place_text(call, citation) for citation in _file_citations(entry)]
    stale = [view for view in citation_views(call, entry, _MAX_DIFF_CHARACTERS) if is_stale(view)]
    details = Details(
        repository=excerpt(other_repository(call.citations.project, record) or "", 200),
        flag_type=record.flag_type and excerpt(record.flag_type),
        resolution=excerpt(resolved.note or "resolved", 200) if resolved else None,
        status=record.todo_status and excerpt(record.todo_status),
        contradicts=contradicted and sorted(call.entries.ids(Filter(ids=contradicted, is_archived=False))),
        citations=stale[:2],
    )
    return {
        "source": "journal",
        "id": entry.id,
        "content": record.content,
        "author": excerpt(entry.author),
        "timestamp": entry.timestamp,
        "paths": list(dict.fromkeys([*cited, *paths]))[:MAX_PATHS_SHOWN],
        "matched": reasons.in_words(why),
        **status_keys(call, entry),
        **only_set(details),
    }


def _file_citations(entry: Entry) -> list[Citation]:
    return [citation for citation in entry.record.citations[: limits.MAX_CITATIONS] if citation.path]


def _place_text(call: Call, citation: Citation) -> str:
    """Where the cited code is now."""
    now = call.citations.check(citation)
    path, lines = now.path or citation.shown_path, lines_text(now.lines or citation.lines)
    return excerpt(":".join(filter(None, [path, lines])), 120)


def _best_first(candidate: Candidate[Entry]) -> tuple[float, int]:
    return -candidate.score, -candidate.item.helped


def _without_copies(ranked: Sequence[Candidate[Entry]], limit: int) -> list[Candidate[Entry]]:
    distinct: list[tuple[Candidate[Entry], TextSignature]] = []
    for candidate in ranked:
        signature = TextSignature.of(candidate.item.record.content)
        if len(distinct) == limit:
            break
        # Two sides of a contradiction may differ by only one word.
        contradictory = {*candidate.item.contradictors, *_contradicted_ids(candidate.item)}
        if not any(
            signature.is_copy_of(other_signature) and other.item.id not in contradictory
            for other, other_signature in distinct
        ):
            distinct.append((candidate, signature))
    return [candidate for candidate, _ in distinct]


def _score_factor(call: Call, entry: Entry) -> float:
    citations = entry.record.citations[: limits.MAX_CITATIONS]
    factor = 1.0
    if any(call.citations.check(citation).is_stale(entry.record.content) for citation in citations):
        factor *= _STALE_FACTOR
    if "contradicted_by" in status_keys(call, entry):
        factor *= _CONTRADICTED_FACTOR
    if _contradicted_ids(entry):
        factor *= _CONTRADICTING_FACTOR
    if other_repository(call.citations.project, entry.record):
        factor *= _OTHER_REPOSITORY_FACTOR
    return factor


def _contradicted_ids(entry: Entry) -> list[int]:
    return [link.to for link in entry.record.links if link.type == "contradicts"]


def _citation_kinds(
    call: Call, entry: Entry, asked: Sequence[tuple[set[str], Lines | None]]
) -> Iterator[tuple[ReasonKind, Citation]]:
    """How each of an entry's citations relates to the asked files and lines."""
    for citation in entry.record.citations:
        if not (citation.path and call.citations.project.is_cited_by(citation)):
            continue
        moved_to = call.citations.check(citation).path if citation.symbol else None
        for names, lines in asked:
            if citation.glob:
                if citation.glob_covers(names):
                    yield reasons.CITES_PATTERN, citation
            elif is_among(moved_to or citation.path, names):
                yield _kind_for_lines(call, citation, lines), citation
            elif is_among(citation.path, names):
                yield reasons.CITES_OTHER_LINES, citation
            elif any(is_among(name, [citation.path]) for name in names):
                yield reasons.CITES_FOLDER, citation


def _kind_for_lines(call: Call, citation: Citation, asked: Lines | None) -> ReasonKind:
    if not (asked and citation.lines):
        return reasons.CITES_FILE
    first, last = call.citations.check(citation).lines or citation.lines
    return reasons.CITES_LINES if first <= asked[1] and asked[0] <= last else reasons.CITES_OTHER_LINES
