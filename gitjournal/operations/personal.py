"""Tools on the personal journal: searching it together with the team's, its entries, and an agent's private notes."""

import heapq
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from gitjournal.calls import arguments as p
from gitjournal.calls.arguments import Arg, Parameter
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Answer, AnswerT, Effect, Offer, Operation, Scope, operation
from gitjournal.calls.entry_arguments import NO_FILTERS, ListFilters
from gitjournal.calls.entry_view import (
    BRIEF_BYTES,
    EntryDetails,
    EntryPage,
    EntryView,
    SearchKeys,
    content_share,
    entry_view,
    listed_view,
    matched_in,
    page_of,
)
from gitjournal.catalog.documents import details_of
from gitjournal.catalog.entries import Entry
from gitjournal.catalog.filters import Filter
from gitjournal.codebase import repository
from gitjournal.errors import InvalidInput, JournalError, Misconfigured, NotFound, disk_errors
from gitjournal.journal.spaces import NoTeamJournal
from gitjournal.operations import entries, search
from gitjournal.operations.search import by_meaning, by_relevance
from gitjournal.records import limits, times, vocabulary
from gitjournal.records.limits import clean_tags
from gitjournal.records.paths import id_of_path
from gitjournal.records.record import private_note
from gitjournal.records.text import excerpt
from gitjournal.search.comparison import comparable_scores

_IncludeTeam = Annotated[bool, Arg("False: only the personal journal.")]
_SHARE = Parameter("share_with_team", bool, Arg("Also give the team a copy."), False, False)
_Type = Annotated[
    str, Arg("Notes on this project, the user's own, or both.", choices=("both", "project", "user"))
]


@operation("search_entries", "search", scope=Scope.BOTH)
def search_entries(
    call: Call,
    query: search.Query = None,
    filters: Annotated[
        ListFilters,
        Offer("tags entry_type start_date end_date project_number issue_number pr_number reviewed_only"),
    ] = NO_FILTERS,
    include_team: _IncludeTeam = True,
    limit: p.Limit = 10,
    offset: p.Offset = 0,
) -> EntryPage:
    """Search the personal journal and the team's at once. Each hit names its `source`."""
    hits_by_journal = []
    totals: list[int | None] = []
    search_keys: SearchKeys = {}
    journals = _journals_to_search(call, include_team)
    if query is not None:
        query, search_keys = search.correct_spelling(query, *journals)
    for journal in journals:
        own_filters = replace(filters, reviewed_only=None) if journal.personal else filters
        entry_filter = own_filters.for_catalog(journal)
        if query is None:
            hits = journal.entries.select(entry_filter, offset + limit + 1)
            totals.append(journal.entries.count(entry_filter))
        else:
            hits, ranking = by_relevance(journal, query, entry_filter, offset + limit + 1)
            totals.append(ranking.pop("total", None))
            search_keys |= ranking
            search.count_best_hits(journal, hits[:limit], offset)
        hits_by_journal.append([(journal, entry) for entry in hits])
    if None not in totals:
        search_keys["total"] = sum(filter(None, totals))
    found = [hit for hits in hits_by_journal for hit in hits]
    scores: Sequence[Any] = [entry.listed_at for _, entry in found]
    if query is not None:
        texts = [_searchable_text(entry) for _, entry in found]
        scores = comparable_scores(query, texts, call.context.model.wait(0))
    score_of = {
        (journal.personal, entry.id): score for (journal, entry), score in zip(found, scores, strict=True)
    }
    # Each list keeps its own order, and the score decides which of the two comes next.
    merged = heapq.merge(*hits_by_journal, key=lambda hit: score_of[hit[0].personal, hit[1].id], reverse=True)
    rest = list(merged)[offset:]
    max_bytes = content_share(len(rest[:limit]), 10 if query else search.DATE_RANGE_LIMIT)
    views: list[EntryView] = [
        {
            **listed_view(journal, entry, query or "", max_bytes),
            **matched_in(entry, query or ""),
            "source": "personal" if journal.personal else "team",
        }
        for journal, entry in rest[:limit]
    ]
    return {**page_of(views, rest, limit, offset), **search_keys}


@operation("search_by_date_range", "search", scope=Scope.BOTH)
def search_by_date_range(
    call: Call,
    filters: Annotated[ListFilters, search.DATE_RANGE_FILTERS],
    include_team: _IncludeTeam = True,
    limit: p.Limit = search.DATE_RANGE_LIMIT,
    offset: p.Offset = 0,
) -> EntryPage:
    """List personal and team entries between two days, both included. Each names its `source`."""
    return search_entries.run(call, None, filters, include_team, limit, offset)


def _searchable_text(entry: Entry) -> str:
    record = entry.record
    return " ".join(
        [record.content, *record.tags, *(detail.text for detail in details_of(record.to_fields()))]
    )


def _journals_to_search(call: Call, include_team: bool) -> list[Call]:
    """Returns a call for each journal to search, the team's first."""
    journals = [call.on_personal()]
    if include_team:
        try:
            _ = call.clone
            journals.insert(0, call)
        except NoTeamJournal:
            pass
        except Misconfigured as error:
            if call.space:
                raise
            call.notices.append(f"Only the personal journal was searched. {error}")
    return journals


class CreatedPersonal(entries.Created):
    sharedWithTeam: bool


class CreatedInBoth(CreatedPersonal):
    teamEntry: EntryView


def _for_personal_journal(team: Operation[AnswerT], name: str, description: str) -> Operation[AnswerT]:
    return replace(team, name=name, group="personal", scope=Scope.PERSONAL, description=description)


def _create(call: Call, share_with_team: bool, **arguments: Any) -> CreatedPersonal:
    private = call.on_personal()
    if not share_with_team:
        return {**entries.create_entry.run(private, **arguments), "sharedWithTeam": False}
    # Fail before writing the team's copy if the personal journal is not writable.
    with private.writing():
        pass
    shared = entries.create_entry.run(call, **arguments)
    try:
        with disk_errors():
            # A parent or a superseded entry belongs to the team's journal.
            copy = entries.create_entry.run(private, **arguments | {"parent_id": None, "supersedes": None})
    except JournalError as error:
        # An error would make the caller retry, and give the team a second copy.
        copy = shared
        call.notices.append(
            f"The team has this entry, so do not share it again. Only your personal copy is missing: {error}"
        )
    both: CreatedInBoth = {**copy, "sharedWithTeam": True, "teamEntry": shared["entry"]}
    return both


create_entry = Operation(
    "create_entry",
    "personal",
    entries.create_entry.effect,
    Scope.BOTH,
    _create,
    "Save a note in this user's personal journal, which no teammate sees unless share_with_team is set.",
    [*entries.create_entry.parameters, _SHARE],
    entries.create_entry.bundles,
)
get_entry = _for_personal_journal(entries.get_entry, "get_entry_by_id", "Read one personal entry in full.")
get_recent = _for_personal_journal(
    entries.get_recent, "get_recent_entries", "List the newest personal entries."
)
update_entry = _for_personal_journal(
    entries.update_entry, "update_entry", "Correct a personal entry. A shared copy is not changed."
)
delete_entry = _for_personal_journal(
    entries.delete_entry, "delete_entry", "Remove a personal entry. A shared copy stays."
)


def create_entry_without_sharing() -> Operation[CreatedPersonal]:
    """`create_entry`, for a server that may not write to the team."""
    return replace(
        create_entry,
        scope=Scope.PERSONAL,
        run=partial(_create, share_with_team=False),
        description="Save a note in this user's personal journal, which no teammate sees.",
        parameters=entries.create_entry.parameters,
    )


class AddedNote(EntryDetails):
    id: int


class NotesAdded(Answer):
    message: str
    entries: list[AddedNote]


class WholeNote(Answer):
    entry: EntryView


@operation("process_thoughts", "private", Effect.ADDS, Scope.PERSONAL)
def process_thoughts(
    call: Call,
    reflections: Annotated[str | None, Arg("What you think or feel about the work.")] = None,
    observations: Annotated[str | None, Arg("Short things that you noticed.")] = None,
    project_notes: Annotated[str | None, Arg("About this codebase; found again only here.")] = None,
    user_context: Annotated[str | None, Arg("How this user likes to work.")] = None,
    technical_insights: Annotated[str | None, Arg("Lessons that hold beyond this project.")] = None,
    world_knowledge: Annotated[str | None, Arg("Other facts worth keeping.")] = None,
    feelings: Annotated[str | None, Arg("The older name of reflections.")] = None,
) -> NotesAdded:
    """Write private notes for your own later sessions. No teammate sees them. Give at least one section."""
    reflections = "\n\n".join(filter(None, [reflections, feelings]))
    given = (reflections, observations, project_notes, user_context, technical_insights, world_knowledge)
    sections = {name: text for name, text in zip(vocabulary.SECTIONS, given, strict=True) if text}
    if not sections:
        raise InvalidInput(
            "No section has any text.", f"Give at least one of: {', '.join(vocabulary.SECTIONS)}."
        )
    records = []
    if notes := sections.pop(vocabulary.PROJECT_NOTES, None):
        marks = repository.marks_of(call.context.checkout)
        records.append(private_note({vocabulary.PROJECT_NOTES: notes}, marks))
    if sections:
        records.append(private_note(sections))
    for record in records:
        limits.check_length("A note", record.content, limits.MAX_CONTENT_CHARACTERS)
    with call.writing() as writer:
        added = writer.add_all(records, "Add private notes")
    return {
        "message": "Thoughts recorded.",
        "entries": [{"id": entry.id, **_note_details(entry)} for entry in added],
    }


@operation("search_journal", "private", scope=Scope.PERSONAL)
def search_journal(
    call: Call,
    query: Annotated[
        str, Arg("What you are looking for, in any words.", maximum=limits.MAX_QUERY_CHARACTERS)
    ],
    limit: p.Limit = 10,
    type: _Type = "both",
    sections: Annotated[list[str] | None, Arg("Only notes with any of these sections.")] = None,
    offset: p.Offset = 0,
) -> EntryPage:
    """Search your private notes, by words and by meaning."""
    names = (vocabulary.section_named(name) for name in clean_tags(sections or ()))
    tags = tuple(vocabulary.choose("section", name, vocabulary.SECTIONS) for name in names)
    entry_filter = replace(_type_filter(type), tags=tags)
    count = offset + limit + 1
    hits, ranking = by_relevance(call, query, entry_filter, count)
    # The total counts keyword matches only, and semantic matches are added below.
    ranking.pop("total", None)
    if len(hits) < count:
        hits += [entry for entry, _ in by_meaning(call, query, entry_filter, count)[0] if entry not in hits]
    return {**_notes_page(call, hits[offset:], limit, offset, content_share(limit, 10), query), **ranking}


@operation("list_recent_entries", "private", scope=Scope.PERSONAL)
def list_recent_entries(
    call: Call,
    limit: p.Limit = 10,
    type: _Type = "both",
    days: Annotated[int, Arg("How far back to look.", minimum=1, maximum=36_500)] = 30,
    offset: p.Offset = 0,
) -> EntryPage:
    """List your newest private notes, each with its start and its path."""
    entry_filter = replace(_type_filter(type), first_day=times.days_ago(days))
    return _notes_page(call, call.entries.select(entry_filter, limit + 1, offset), limit, offset, BRIEF_BYTES)


@operation("read_recent_entries", "private", scope=Scope.PERSONAL)
def read_recent_entries(
    call: Call, limit: p.Limit = 5, type: _Type = "both", offset: p.Offset = 0
) -> EntryPage:
    """Read your newest private notes in full."""
    notes = call.entries.select(_type_filter(type), limit + 1, offset)
    return _notes_page(call, notes, limit, offset, limits.MAX_FILE_BYTES)


@operation("read_journal_entry", "private", scope=Scope.PERSONAL)
def read_journal_entry(
    call: Call, path: Annotated[str, Arg("As a search or list gave it.", maximum=limits.MAX_LINK_CHARACTERS)]
) -> WholeNote:
    """Read one private note in full."""
    # Only a key into the catalog: no file is ever opened by this path.
    notes = call.entries.select(Filter(ids=[id_of_path(path)]))
    entry = next((entry for entry in notes if entry.path == path), None)
    if entry is None:
        raise NotFound(
            f"No private note has the path {excerpt(path)!r}.",
            "Take a path from search_journal or list_recent_entries.",
        )
    return {"entry": {**entry_view(call, entry), **_note_details(entry)}}


def _type_filter(kind: str) -> Filter:
    return Filter(has_project=None if kind == "both" else kind == "project")


def _notes_page(
    call: Call, page_and_next: Sequence[Entry], limit: int, offset: int, max_bytes: int, query: str = ""
) -> EntryPage:
    views: list[EntryView] = [
        {**listed_view(call, entry, query, max_bytes), **_note_details(entry)}
        for entry in page_and_next[:limit]
    ]
    return page_of(views, page_and_next, limit, offset)


def _note_details(entry: Entry) -> EntryDetails:
    sections = [vocabulary.heading_of(tag) for tag in entry.record.tags if tag in vocabulary.SECTIONS]
    return {"path": entry.path, "type": "project" if entry.record.project else "user", "sections": sections}
