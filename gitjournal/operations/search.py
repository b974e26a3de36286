"""Searching entries by keywords, by meaning and by date."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Annotated

from gitjournal.calls.arguments import IMPORTANCE, Arg, Limit, Offset, QueryArg, SortBy
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Offer, operation
from gitjournal.calls.entry_arguments import NO_FILTERS, ListFilters
from gitjournal.calls.entry_status import current_versions
from gitjournal.calls.entry_view import (
    BRIEF_BYTES,
    EntryPage,
    SearchKeys,
    entry_page,
    filtered_page,
    listed_view,
)
from gitjournal.calls.searching import AsOf, correct_query, journal_at, missing_model_reason, prepare_search
from gitjournal.catalog.documents import details_of
from gitjournal.catalog.entries import Entry
from gitjournal.catalog.filters import Filter
from gitjournal.codebase.position import parse_moment
from gitjournal.records.record import FILTERS
from gitjournal.search.passages import best_passage
from gitjournal.search.query import Query, Results

RELEVANCE = "relevance"
DATE_RANGE_LIMIT = 50
DATE_RANGE_FILTERS = Offer(
    "start_date end_date entry_type tags project_number reviewed_only", required="start_date end_date"
)
_COMMON_FILTERS = (
    f"tags entry_type author start_date end_date {' '.join(FILTERS)} reviewed_only include_archived"
)
_MAX_TIED = 30
_MIN_SIMILARITY = 0.25
# Later hits may share only one word with the query.
_MAX_COUNTED_HITS = 3
_PASSAGE_CHARACTERS = 200
# A server's searches wait for the model only this long after its start, so a slow hub cannot hold them up.
_KEYWORD_WARM_UP_SECONDS = 4.0
_SEMANTIC_WARM_UP_SECONDS = 30.0

Words = Annotated[str | None, QueryArg('Words or a question. "Quotes" mean a phrase.')]
AnyWords = Annotated[str, QueryArg("What you are looking for, in any words.")]
_SORT_BY = Arg("Except by relevance, every word must match.", (RELEVANCE, "timestamp", IMPORTANCE))


@operation("team_search", "team")
def search(
    call: Call,
    query: Words = None,
    filters: Annotated[ListFilters, Offer(f"{_COMMON_FILTERS} status assignee")] = NO_FILTERS,
    sort_by: Annotated[str, _SORT_BY] = RELEVANCE,
    limit: Limit = 10,
    offset: Offset = 0,
    as_of: AsOf = None,
) -> EntryPage:
    """Browse or filter entries; for a question, use team_recall. `entries` share a word with the query, and
    `related` only its meaning. With no query, it lists the newest that pass the filters."""
    if not as_of:
        return _search(call, query, filters, sort_by, limit, offset)
    moment = parse_moment(as_of, call.context.checkout)
    if query:
        prepare_search(call, _KEYWORD_WARM_UP_SECONDS)
    with journal_at(call, moment) as past_call:
        return {**_search(past_call, query, filters, sort_by, limit, offset), "as_of": moment.stamp}


def _search(
    call: Call, query: str | None, filters: ListFilters, sort_by: str, limit: int, offset: int
) -> EntryPage:
    entry_filter = filters.for_catalog(call)
    if query is None:
        page = filtered_page(call, entry_filter, limit, offset, sort_by)
        return {**page, "total": call.entries.count(entry_filter)}
    spelling: SearchKeys = {}
    # Only sorting by relevance and correcting a typo need the model.
    if sort_by == RELEVANCE or correct_query(query, call) != query:
        query, spelling = correct_spelling(query, call)
    if sort_by != RELEVANCE:
        hits, ranking = _match_all_words(call, query, entry_filter, limit + 1, offset, sort_by)
        return {**_page(call, hits, limit, offset, query, sort_by), **ranking, **spelling}
    hits, ranking = by_relevance(call, query, entry_filter, limit + 1, offset)
    answer: EntryPage = {**_page(call, hits, limit, offset, query), **ranking, **spelling}
    if not offset and (related := _related(call, query, entry_filter, hits[:limit])):
        answer["related"] = [listed_view(call, entry, query, BRIEF_BYTES) for entry in related]
    if not hits and not offset and not ranking.get("partial"):
        answer["hint"] = _no_match_hint(call, query, entry_filter, ranking["keywords_only"])
    return answer


def _no_match_hint(call: Call, query: str, entry_filter: Filter, keywords_only: bool) -> str:
    archived = replace(entry_filter, is_archived=True)
    hides_some = entry_filter.is_archived is False and call.entries.select(archived, 1)
    if hides_some and by_relevance(call, query, archived, 1)[0]:
        return "Only archived or expired entries match. Add include_archived (--archived) to see them."
    among = "reviewed entry" if entry_filter.is_reviewed else "entry"
    if replace(entry_filter, is_reviewed=None, is_archived=None) != Filter():
        among += " that passes the filters"
    parsed = Query.parse(query)
    if parsed.phrases and not parsed.is_sentence():
        return f"No {among} has the quoted words in a row. Without quotes, one word is enough."
    advice = "" if keywords_only else " A semantic search needs no shared word."
    return f"No {among} shares a word with the query.{advice}"


@operation("team_semantic_search", "team")
def semantic_search(
    call: Call,
    query: AnyWords,
    similarity_threshold: Annotated[
        float, Arg("The least similarity to give.", minimum=0, maximum=1)
    ] = _MIN_SIMILARITY,
    filters: Annotated[ListFilters, Offer(f"{_COMMON_FILTERS} is_personal")] = NO_FILTERS,
    limit: Limit = 10,
    offset: Offset = 0,
) -> EntryPage:
    """Search the team's memory by meaning alone. Use it when the entry may be worded quite differently."""
    entry_filter = filters.for_catalog(call)
    searched, spelling = correct_spelling(query, call, warm_up_seconds=_SEMANTIC_WARM_UP_SECONDS)
    scored, results = by_meaning(call, searched, entry_filter, offset + limit + 1, similarity_threshold)
    page = _page(call, [entry for entry, _ in scored[offset:]], limit, offset, searched)
    if results.used_model:
        for view, (_, similarity) in zip(page["entries"], scored[offset:], strict=False):
            view["similarity"] = round(similarity, 3)
        if results.weak or not results.hits:
            verdict = "Even the best match is weak" if results.hits else "Nothing is similar enough"
            page["hint"] = f"{verdict}: the team may have recorded nothing on this. Other words may help."
    return {"query": query, **page, **spelling, **_ranking_keys(call, results)}


@operation("team_search_by_date_range", "team")
def search_by_date_range(
    call: Call,
    filters: Annotated[ListFilters, DATE_RANGE_FILTERS],
    sort_by: SortBy = "timestamp",
    limit: Limit = DATE_RANGE_LIMIT,
    offset: Offset = 0,
) -> EntryPage:
    """List the team's entries between two days, both included."""
    return filtered_page(call, filters.for_catalog(call), limit, offset, sort_by, DATE_RANGE_LIMIT)


def correct_spelling(
    query: str, *journals: Call, warm_up_seconds: float = _KEYWORD_WARM_UP_SECONDS
) -> tuple[str, SearchKeys]:
    """Returns the query with typos corrected, and the `corrected` answer key if there were any."""
    for call in journals:
        prepare_search(call, warm_up_seconds)
    searched = correct_query(query, *journals)
    return searched, {} if searched == query else {"corrected": searched}


def by_relevance(
    call: Call, query: str, entry_filter: Filter, count: int, offset: int = 0
) -> tuple[list[Entry], SearchKeys]:
    """The entries that share a word with the query, and the keys that say how they were ranked."""
    prepare_search(call, _KEYWORD_WARM_UP_SECONDS)

    def read() -> tuple[list[Entry], SearchKeys, Results]:
        scored, results = _ranked(
            call, entry_filter, partial(call.clone.search.search, query), offset + count
        )
        return [entry for entry, _ in scored], _total_key(call, results, entry_filter), results

    hits, total, results = call.clone.catalog.in_one_generation(read)
    hits = _put_successors_first(call, hits, entry_filter)
    return hits[offset : offset + count], {**total, **_ranking_keys(call, results)}


def by_meaning(
    call: Call, query: str, entry_filter: Filter, count: int, threshold: float = _MIN_SIMILARITY
) -> tuple[list[tuple[Entry, float]], Results]:
    """The entries that are closest in meaning, each with its similarity."""
    prepare_search(call, _SEMANTIC_WARM_UP_SECONDS)
    rank = partial(call.clone.search.similar, query, threshold=threshold)
    scored, results = call.clone.catalog.in_one_generation(lambda: _ranked(call, entry_filter, rank, count))
    scores = {entry.id: score for entry, score in scored}
    # Only successors that are similar enough themselves: every hit reports a true similarity.
    hits = _put_successors_first(call, [entry for entry, _ in scored], replace(entry_filter, ids=scores))
    return [(entry, scores[entry.id]) for entry in hits], results


def count_best_hits(call: Call, hits: Sequence[Entry], offset: int) -> None:
    if not offset:
        call.count_use(asked=[entry.id for entry in hits[:_MAX_COUNTED_HITS]])


def _page(
    call: Call, hits: Sequence[Entry], limit: int, offset: int, query: str, sort_by: str | None = None
) -> EntryPage:
    count_best_hits(call, hits[:limit], offset)
    page = entry_page(call, hits, limit, offset, query=query, sort_by=sort_by)
    for view, entry in zip(page["entries"], hits, strict=False):
        if passages := matched_in(entry, query):
            view["matched_in"] = passages
    return page


def matched_in(entry: Entry, query: str) -> dict[str, str]:
    """Explains a match: per kind of detail, the passage with the most query words that the text and tags lack."""
    record = entry.record
    if not query or not (details := details_of(record.to_fields())):
        return {}
    text = " ".join([record.content, *record.tags])
    matcher = Query.parse(query).matcher(" ".join([text, *(detail.text for detail in details)]))

    def terms_in(passage: str) -> set[str]:
        return set().union(*map(matcher, set(passage.split())))

    matches = [(detail, terms) for detail in details if (terms := terms_in(detail.text))]
    # Most hits match in no detail, and then their text need not be read.
    visible = terms_in(text) if matches else set()
    matches.sort(key=lambda match: len(match[1] - visible))
    best = {detail.kind: detail.text for detail, terms in matches if terms - visible}
    return {kind: best_passage(passage, query, _PASSAGE_CHARACTERS) for kind, passage in best.items()}


def _total_key(call: Call, results: Results, entry_filter: Filter) -> SearchKeys:
    """Counts the matches, and the successors that are listed with them."""
    if (matches := results.matches) is None:
        return {}
    pairs = [pair for pair in call.entries.successions(entry_filter) if max(pair) < len(matches)]
    listed = bytearray(matches)
    while added := [new for old, new in pairs if listed[old] and not listed[new]]:
        for number in added:
            listed[number] = 1
    return {"total": listed.count(1)}


def _related(call: Call, query: str, entry_filter: Filter, shown: list[Entry]) -> list[Entry]:
    """Returns close semantic matches that are not among the keyword matches shown."""

    def read() -> dict[int, Entry]:
        results = call.clone.search.related(query, allowed=call.entries.numbers(entry_filter))
        return call.entries.by_number([hit.number for hit in results.hits])

    hits = call.clone.catalog.in_one_generation(read).values()
    current = {version.id: version for hit in hits for version in current_versions(call, hit, entry_filter)}
    return [entry for entry in current.values() if entry not in shown]


def _put_successors_first(call: Call, ranked: list[Entry], entry_filter: Filter) -> list[Entry]:
    """Reorders hits so that each superseded entry comes directly after its successors."""
    placed: dict[int, Entry] = {}
    seen: set[int] = set()
    waiting = ranked[::-1]
    while waiting:
        entry = waiting.pop()
        ids = set(entry.successors) - seen
        ids = ids if entry_filter.ids is None else ids.intersection(entry_filter.ids)
        seen.add(entry.id)
        successors = call.entries.select(replace(entry_filter, ids=ids)) if ids else []
        if successors:
            waiting += [entry, *successors]
        else:
            placed.setdefault(entry.id, entry)
    return list(placed.values())


def _ranked(
    call: Call, entry_filter: Filter, rank: Callable[..., Results], limit: int
) -> tuple[list[tuple[Entry, float]], Results]:
    """Runs `rank` on the entries that pass the filter, and gives the best with their scores. Needs one generation.

    Of equal hits, those that helped more people come first.
    """
    helped = call.entries.helped_counts()
    results = rank(allowed=call.entries.numbers(entry_filter), limit=limit + (_MAX_TIED if helped else 0))
    hits = [
        hit
        for _, tied in groupby(results.hits, key=lambda hit: round(hit.score, 6))
        for hit in sorted(tied, key=lambda hit: -helped.get(hit.number, 0))
    ][:limit]
    by_number = call.entries.by_number([hit.number for hit in hits])
    return [(by_number[hit.number], hit.score) for hit in hits if hit.number in by_number], results


def _match_all_words(
    call: Call, query: str, entry_filter: Filter, count: int, offset: int, sort_by: str
) -> tuple[list[Entry], SearchKeys]:
    def read() -> tuple[list[Entry], SearchKeys]:
        results = call.clone.search.matching(query)
        matches = replace(entry_filter, numbers=[hit.number for hit in results.hits])
        hits = call.entries.select(matches, count, offset, by_importance=sort_by == IMPORTANCE)
        return hits, {"total": call.entries.count(matches), **_partial_key(call, results)}

    return call.clone.catalog.in_one_generation(read)


def _ranking_keys(call: Call, results: Results) -> SearchKeys:
    if not results.used_model:
        call.notices.append(f"Searched by keywords only: {missing_model_reason(call)}")
    return {"keywords_only": not results.used_model, **_partial_key(call, results)}


def _partial_key(call: Call, results: Results) -> SearchKeys:
    if not results.partial:
        return {}
    call.notices.append("The search index is still being built, so results are partial. Ask again shortly.")
    return {"partial": True}
