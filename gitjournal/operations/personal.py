"""Tools on the personal journal: searching it together with the team's, its entries, and an agent's private notes."""

import heapq
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Annotated, Any, NotRequired, cast

from gitjournal.calls import entry_view as views
from gitjournal.calls.arguments import Arg, Limit, LinkArg, Offset, Parameter
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Answer, AnswerT, Effect, Offer, Operation, Scope, only_set, operation
from gitjournal.calls.entry_arguments import NO_FILTERS, ListFilters
from gitjournal.calls.entry_view import BRIEF_BYTES, EntryDetails, EntryPage, EntryView, SearchKeys
from gitjournal.catalog.documents import details_of
from gitjournal.catalog.entries import Entry
from gitjournal.catalog.filters import Filter
from gitjournal.codebase import repository
from gitjournal.errors import InvalidInput, JournalError, Misconfigured, NotFound, disk_errors
from gitjournal.journal.spaces import NoTeamJournal
from gitjournal.operations import entries, search
from gitjournal.records import limits, times, vocabulary
from gitjournal.records.limits import clean_tags
from gitjournal.records.paths import id_of_path
from gitjournal.records.record import Record, private_note
from gitjournal.records.text import excerpt
from gitjournal.search.comparison import comparable_scores

_IncludeTeam = Annotated[bool, Arg("False: only the personal journal.")]
_SHARE = Parameter("share_with_team", bool, Arg("Also give the team a copy."), default=False)
_Type = Annotated[str, Arg("Notes on this project, the user's own, or both.", ("both", "project", "user"))]
_FILTERS = Offer("tags entry_type start_date end_date project_number issue_number pr_number reviewed_only")


@operation("search_entries", "search", scope=Scope.BOTH)
def search_entries(
    call: Call,
    query: search.Words = None,
    filters: Annotated[ListFilters, _FILTERS] = NO_FILTERS,
    include_team: _IncludeTeam = True,
    limit: Limit = 10,
    offset: Offset = 0,
) -> EntryPage:
    """Search the personal journal and the team's at once. Each hit names its `source`."""
    hits: list[tuple[Call, Entry]] = []
    totals: list[int | None] = []
    keys: SearchKeys = {}
    journals = _journals_to_search(call, include_team)
    if query:
        query, keys = search.correct_spelling(query, *journals)
    for journal in journals:
        own_filters = replace(filters, reviewed_only=None) if journal.personal else filters
        entry_filter = own_filters.for_catalog(journal)
        if query:
            found, ranking = search.by_relevance(journal, query, entry_filter, offset + limit + 1)
            totals.append(ranking.pop("total", None))
            keys |= ranking
            search.count_best_hits(journal, found[:limit], offset)
        else:
            found = journal.entries.select(entry_filter, offset + limit + 1)
            totals.append(journal.entries.count(entry_filter))
        hits += [(journal, entry) for entry in found]
    if None not in totals:
        keys["total"] = sum(filter(None, totals))
    rest = _interleave(call, hits, query)[offset:]
    max_bytes = views.content_share(len(rest[:limit]), 10 if query else search.DATE_RANGE_LIMIT)
    page: list[EntryView] = [
        {
            **views.listed_view(journal, entry, query or "", max_bytes),
            **only_set(EntryDetails(matched_in=search.matched_in(entry, query or ""))),
            "source": "personal" if journal.personal else "team",
        }
        for journal, entry in rest[:limit]
    ]
    return {**views.page_of(page, rest, limit, offset), **keys}


def _interleave(call: Call, hits: list[tuple[Call, Entry]], query: str | None) -> list[tuple[Call, Entry]]:
    """Each journal's hits keep their order, and the score or the time decides which of the two comes next."""
    scores: Sequence[Any] = [entry.listed_at for _, entry in hits]
    if query:
        texts = [_searchable_text(entry.record) for _, entry in hits]
        scores = comparable_scores(query, texts, call.context.model.wait(0))
    by_journal = [list(group) for _, group in groupby(range(len(hits)), lambda at: hits[at][0].personal)]
    return [hits[at] for at in heapq.merge(*by_journal, key=scores.__getitem__, reverse=True)]


@operation("search_by_date_range", "search", scope=Scope.BOTH)
def search_by_date_range(
    call: Call,
    filters: Annotated[ListFilters, search.DATE_RANGE_FILTERS],
    include_team: _IncludeTeam = True,
    limit: Limit = search.DATE_RANGE_LIMIT,
    offset: Offset = 0,
) -> EntryPage:
    """List personal and team entries between two days, both included. Each names its `source`."""
    return search_entries.run(call, None, filters, include_team, limit, offset)


def _searchable_text(record: Record) -> str:
    return " ".join(
        [record.content, *record.tags, *(detail.text for detail in details_of(record.to_fields()))]
    )


def _journals_to_search(call: Call, include_team: bool) -> list[Call]:
    """Returns a call for each journal to search, the team's first."""
    try:
        if include_team and call.clone:
            return [call, call.on_personal()]
    except NoTeamJournal:
        pass
    except Misconfigured as error:
        if call.space:
            raise
        call.notices.append(f"Only the personal journal was searched. {error}")
    return [call.on_personal()]


class CreatedPersonal(entries.Created):
    sharedWithTeam: bool
    teamEntry: NotRequired[EntryView]


def _personal(team: Operation[AnswerT], name: str, description: str) -> Operation[AnswerT]:
    """A team's operation as a tool on the personal journal."""
    return replace(team, name=name, group="personal", scope=Scope.PERSONAL, description=description)


def _create(call: Call, share_with_team: bool, **arguments: Any) -> CreatedPersonal:
    private = call.on_personal()
    if not share_with_team:
        created = entries.create_entry.run(private, **arguments)
        return cast(CreatedPersonal, {**created, "sharedWithTeam": False})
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
    return {**copy, "sharedWithTeam": True, "teamEntry": shared["entry"]}


create_entry = Operation(
    "create_entry",
    "personal",
    Effect.ADDS,
    Scope.BOTH,
    _create,
    "Save a note in this user's personal journal, which no teammate sees unless share_with_team is set.",
    [*entries.create_entry.parameters, _SHARE],
    entries.create_entry.bundles,
)
get_entry = _personal(entries.get_entry, "get_entry_by_id", "Read one personal entry in full.")
get_recent = _personal(entries.get_recent, "get_recent_entries", "List the newest personal entries.")
update_entry = _personal(
    entries.update_entry, "update_entry", "Correct a personal entry. A shared copy is not changed."
)
delete_entry = _personal(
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


class NotesAdded(Answer):
    message: str
    entries: list[dict[str, object]]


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
        "entries": [{"id": note.id, **_note_details(note)} for note in added],
    }


@operation("search_journal", "private", scope=Scope.PERSONAL)
def search_journal(
    call: Call,
    query: search.AnyWords,
    limit: Limit = 10,
    type: _Type = "both",
    sections: Annotated[list[str] | None, Arg("Only notes with any of these sections.")] = None,
    offset: Offset = 0,
) -> EntryPage:
    """Search your private notes, by words and by meaning."""
    names = (vocabulary.section_named(name) for name in clean_tags(sections or ()))
    tags = tuple(vocabulary.choose("section", name, vocabulary.SECTIONS) for name in names)
    entry_filter = replace(_type_filter(type), tags=tags)
    count = offset + limit + 1
    hits, ranking = search.by_relevance(call, query, entry_filter, count)
    # The total counts keyword matches only, and semantic matches are added below.
    ranking.pop("total", None)
    if len(hits) < count:
        similar, _ = search.by_meaning(call, query, entry_filter, count)
        hits += [entry for entry, _ in similar if entry not in hits]
    return {
        **_notes_page(call, hits[offset:], limit, offset, views.content_share(limit, 10), query),
        **ranking,
    }


@operation("list_recent_entries", "private", scope=Scope.PERSONAL)
def list_recent_entries(
    call: Call,
    limit: Limit = 10,
    type: _Type = "both",
    days: Annotated[int, Arg("How far back to look.", minimum=1, maximum=36_500)] = 30,
    offset: Offset = 0,
) -> EntryPage:
    """List your newest private notes, each with its start and its path."""
    entry_filter = replace(_type_filter(type), first_day=times.days_ago(days))
    return _notes_page(call, call.entries.select(entry_filter, limit + 1, offset), limit, offset, BRIEF_BYTES)


@operation("read_recent_entries", "private", scope=Scope.PERSONAL)
def read_recent_entries(call: Call, limit: Limit = 5, type: _Type = "both", offset: Offset = 0) -> EntryPage:
    """Read your newest private notes in full."""
    notes = call.entries.select(_type_filter(type), limit + 1, offset)
    return _notes_page(call, notes, limit, offset, limits.MAX_FILE_BYTES)


@operation("read_journal_entry", "private", scope=Scope.PERSONAL)
def read_journal_entry(
    call: Call, path: Annotated[str, LinkArg("As a search or list gave it.")]
) -> entries.WholeEntry:
    """Read one private note in full."""
    # Only a key into the catalog: no file is ever opened by this path.
    notes = call.entries.select(Filter(ids=[id_of_path(path)]))
    entry = next((entry for entry in notes if entry.path == path), None)
    if entry is None:
        raise NotFound(
            f"No private note has the path {excerpt(path)!r}.",
            "Take a path from search_journal or list_recent_entries.",
        )
    return {"entry": {**views.entry_view(call, entry), **_note_details(entry)}}


def _type_filter(kind: str) -> Filter:
    return Filter(has_project=None if kind == "both" else kind == "project")


def _notes_page(
    call: Call, found: Sequence[Entry], limit: int, offset: int, max_bytes: int, query: str = ""
) -> EntryPage:
    notes: list[EntryView] = [
        {**views.listed_view(call, note, query, max_bytes), **_note_details(note)} for note in found[:limit]
    ]
    return views.page_of(notes, found, limit, offset)


def _note_details(entry: Entry) -> EntryDetails:
    sections = [vocabulary.heading_of(tag) for tag in entry.record.tags if tag in vocabulary.SECTIONS]
    return {"path": entry.path, "type": "project" if entry.record.project else "user", "sections": sections}
