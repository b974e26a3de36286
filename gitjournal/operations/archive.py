"""Archiving entries, folding duplicates into one, and bringing entries back."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Annotated, NotRequired

from gitjournal.calls.arguments import Arg
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Answer, Effect, operation
from gitjournal.catalog.entries import Entry
from gitjournal.catalog.filters import Filter
from gitjournal.errors import InvalidInput
from gitjournal.journal.writing import Writer
from gitjournal.messages import Argument, Message, message_of
from gitjournal.operations.findings import FOLDED, mark, with_marks
from gitjournal.records import fields, limits, vocabulary
from gitjournal.records.citation import Citation
from gitjournal.records.record import Link, Record
from gitjournal.records.text import headline

# Description of the link to a folded entry. Restoring the entry removes these links, but not those that a person made.
_FOLD_LINK_DESCRIPTION = "folded into this entry"


class Archived(Answer):
    archived: NotRequired[list[int]]
    restored: NotRequired[list[int]]
    replaced_by: NotRequired[int]
    dry_run: NotRequired[bool]


@operation("team_archive_entries", "team", Effect.CHANGES)
def archive_entries(
    call: Call,
    entry_ids: Annotated[list[str], Arg("The entries' ids.")],
    replaced_by: Annotated[
        int | None, Arg("The entry to keep in their place. It gains their tags, links and citations.")
    ] = None,
    restore: Annotated[bool, Arg("Bring archived or expired entries back instead.")] = False,
    dry_run: Annotated[bool, Arg("Only say what would change.")] = False,
) -> Archived:
    """Take outdated or duplicate entries out of recall, briefings and lists, in one commit. They can still be
    read by id, searched with include_archived, and restored."""
    if restore and replaced_by is not None:
        raise InvalidInput(
            Message(
                "{name} does not go with {other}.", name=Argument("restore"), other=Argument("replaced_by")
            ),
            "Give only one of them.",
        )
    ids = [entry_id for entry_id in _parse_ids(entry_ids) if entry_id != replaced_by]
    if not ids:
        raise InvalidInput(
            "No entry was named.", "Give at least one id, other than that of the entry to keep."
        )
    with call.writing() as writer:
        by_id = {entry.id: entry for entry in call.entries.select(Filter(ids=ids))}
        # `live_entry` raises the error that says why an entry is missing.
        entries = [by_id.get(entry_id) or call.live_entry(entry_id) for entry_id in ids]
        if restore:
            changing = [entry for entry in entries if entry.record.is_archived]
            changes = _restore(call, writer, changing)
        else:
            changing = [entry for entry in entries if not entry.record.archived]
            changes = {entry.path: replace(writer.committed(entry), archived=True) for entry in changing}
        if replaced_by is not None:
            replacement = call.live_entry(replaced_by)
            _check_can_replace(replacement, ids)
            for entry in entries:
                record = changes.get(entry.path) or writer.committed(entry)
                if (marker := mark(FOLDED, [entry])) not in record.dismissed:
                    changes[entry.path] = with_marks(record, marker)
            before = writer.committed(replacement)
            folded = _fold_into(call, replacement.id, before, entries)
            if folded != before:
                changes[replacement.path] = folded
                if replacement.is_reviewed:
                    call.notices.append(
                        f"Folding changes {replacement.id}, so agents that keep to reviewed entries lose it "
                        f"until the next review. Run `gitjournal propose {replacement.id}`."
                    )
        files = {path: record.to_yaml() for path, record in changes.items()}
        if dry_run:
            repository = call.clone.repository
            head = repository.head()
            for path, data in files.items():
                writer.check_change(path, data, repository.objects.read_file(head, path))
        elif files:
            writer.commit(files, _commit_subject(changing or entries, restore, replaced_by))
    if unchanged := len(entries) - len(changing):
        state = "not archived" if restore else "archived already"
        call.notices.append(
            f"{unchanged:,} of {len(entries):,} {'was' if unchanged == 1 else 'were'} {state}."
        )
    changed = [entry.id for entry in changing]
    answer = Archived(restored=changed) if restore else Archived(archived=changed)
    if replaced_by is not None:
        answer["replaced_by"] = replaced_by
    if dry_run:
        answer["dry_run"] = True
    return answer


def _parse_ids(typed: Iterable[str]) -> list[int]:
    try:
        return list(dict.fromkeys(fields.whole_number(text) for text in typed if text.strip()))
    except ValueError as error:
        raise InvalidInput(
            Message("{name}: {problem}.", name=Argument("entry_ids"), problem=message_of(error)),
            Message("Give a list of ids."),
        ) from None


def _restore(call: Call, writer: Writer, entries: Sequence[Entry]) -> dict[str, Record]:
    """Returns the records to write, by path: the restored entries, and their successors without the fold links."""
    changes = {
        entry.path: replace(
            writer.committed(entry),
            archived=False,
            expires=None if entry.record.is_expired else entry.record.expires,
            dismissed=tuple(marker for marker in entry.record.dismissed if not marker.startswith(FOLDED)),
        )
        for entry in entries
    }
    fold_links = {(entry.id, _FOLD_LINK_DESCRIPTION) for entry in entries}
    successors = Filter(ids={later for entry in entries for later in entry.successors})
    for successor in call.entries.select(successors):
        if any((link.to, link.description) in fold_links for link in successor.record.links):
            record = changes.get(successor.path) or writer.committed(successor)
            links = tuple(link for link in record.links if (link.to, link.description) not in fold_links)
            changes[successor.path] = replace(record, links=links)
    return changes


def _check_can_replace(replacement: Entry, ids: Sequence[int]) -> None:
    if replacement.record.is_archived:
        raise InvalidInput(
            Message("The entry {id} is archived or expired, so it cannot replace others.", id=replacement.id),
            Message("Restore it first, or keep another entry."),
        )
    if successor_ids := sorted(set(replacement.successors).intersection(ids)):
        raise InvalidInput(
            f"{successor_ids[0]} supersedes {replacement.id}, so {replacement.id} cannot replace it.",
            f"Keep {successor_ids[0]} instead, or remove that link.",
        )


def _fold_into(call: Call, replacement_id: int, replacement: Record, entries: Sequence[Entry]) -> Record:
    """Returns the replacement, superseding these entries and with their tags, links, citations and triggers."""
    records = [entry.record for entry in entries]
    group = {replacement_id, *(entry.id for entry in entries)}
    tags = {tag.casefold(): tag for record in records for tag in record.tags}
    # This tag would turn the replacement into a hand-off.
    tags.pop(vocabulary.HANDOFF_TAG, None)
    links = {
        (link.to, link.type): link for record in records for link in record.links if link.to not in group
    }
    for entry in entries:
        links[entry.id, "supersedes"] = Link(entry.id, "supersedes", _FOLD_LINK_DESCRIPTION)
    citations = {_citation_key(citation): citation for record in records for citation in record.citations}
    for tag in replacement.tags:
        tags.pop(tag.casefold(), None)
    for link in replacement.links:
        links.pop((link.to, link.type), None)
    for citation in replacement.citations:
        citations.pop(_citation_key(citation), None)
    tag_room = max(0, limits.MAX_TAGS - len(replacement.tags))
    citation_room = max(0, limits.MAX_CITATIONS - len(replacement.citations))
    if len(tags) > tag_room or len(citations) > citation_room:
        call.notices.append(
            f"{replacement_id} has no room for all of their tags and citations. The rest stay on the archived entries."
        )
    everything = [replacement, *records]
    # Paths and added texts restrict each other, so they come from one entry.
    edits = next((record for record in everything if record.when_editing or record.when_adding), replacement)
    return replace(
        replacement,
        when_running=limits.clean_tags(text for record in everything for text in record.when_running),
        when_error=limits.clean_tags(text for record in everything for text in record.when_error),
        when_editing=edits.when_editing,
        when_adding=edits.when_adding,
        tags=(*replacement.tags, *list(tags.values())[:tag_room]),
        links=(*replacement.links, *links.values()),
        citations=(*replacement.citations, *list(citations.values())[:citation_room]),
    )


def _citation_key(citation: Citation) -> Hashable:
    return citation.url, citation.repository, citation.shown_path, citation.symbol or citation.lines


def _commit_subject(entries: Sequence[Entry], restore: bool, replaced_by: int | None) -> str:
    what = f"{len(entries):,} entries" if len(entries) > 1 else str(entries[0].id)
    if replaced_by is not None:
        return f"Fold {what} into {replaced_by}"
    about = "" if len(entries) > 1 else f": {headline(entries[0].record.content)}"
    return f"{'Restore' if restore else 'Archive'} {what}{about}"
