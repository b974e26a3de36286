"""Archiving entries, folding duplicates into one, and bringing entries back."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Annotated, TypeVar

from gitjournal.calls.arguments import Arg
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Answer, Effect, only_set, operation
from gitjournal.catalog.entries import Entry
from gitjournal.catalog.filters import Filter
from gitjournal.errors import InvalidInput
from gitjournal.journal.writing import Writer
from gitjournal.messages import Argument, Message, message_of
from gitjournal.operations.findings import FOLDED, mark, with_mark
from gitjournal.records import fields, limits, vocabulary
from gitjournal.records.citation import Citation
from gitjournal.records.record import Link, Record
from gitjournal.records.text import headline

# Description of the link to a folded entry. Restoring the entry removes these links, but not those that a person made.
_FOLD_LINK_DESCRIPTION = "folded into this entry"
_REPLACED_BY = Arg("The entry to keep in their place. It gains their tags, links and citations.")
_Item = TypeVar("_Item")


class Archived(Answer, total=False):
    archived: list[int]
    restored: list[int]
    replaced_by: int | None
    dry_run: bool


@operation("team_archive_entries", "team", Effect.CHANGES)
def archive_entries(
    call: Call,
    entry_ids: Annotated[list[str], Arg("The entries' ids.")],
    replaced_by: Annotated[int | None, _REPLACED_BY] = None,
    restore: Annotated[bool, Arg("Bring archived or expired entries back instead.")] = False,
    dry_run: Annotated[bool, Arg("Only say what would change.")] = False,
) -> Archived:
    """Take outdated or duplicate entries out of recall, briefings and lists, in one commit. They can still be
    read by id, searched with include_archived, and restored."""
    if restore and replaced_by is not None:
        name, other = Argument("restore"), Argument("replaced_by")
        problem = Message("{name} does not go with {other}.", name=name, other=other)
        raise InvalidInput(problem, "Give only one of them.")
    ids = [entry_id for entry_id in _parse_ids(entry_ids) if entry_id != replaced_by]
    if not ids:
        raise InvalidInput("No entry was named.", "Give at least one id, besides that of the entry to keep.")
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
            _fold(call, writer, entries, call.live_entry(replaced_by), changes)
        files = {path: record.to_yaml() for path, record in changes.items()}
        if dry_run:
            objects, head = call.clone.repository.objects, call.clone.repository.head()
            for path, data in files.items():
                writer.check_change(path, data, objects.read_file(head, path))
        elif files:
            writer.commit(files, _commit_subject(changing or entries, restore, replaced_by))
    if unchanged := len(entries) - len(changing):
        state = "not archived" if restore else "archived already"
        call.notices.append(
            f"{unchanged:,} of {len(entries):,} {'was' if unchanged == 1 else 'were'} {state}."
        )
    changed = [entry.id for entry in changing]
    answer = Archived(restored=changed) if restore else Archived(archived=changed)
    return answer | only_set(Archived(replaced_by=replaced_by, dry_run=dry_run))


def _parse_ids(typed: Iterable[str]) -> list[int]:
    try:
        return list(dict.fromkeys(fields.whole_number(text) for text in typed if text.strip()))
    except ValueError as error:
        problem = Message("{name}: {problem}.", name=Argument("entry_ids"), problem=message_of(error))
        raise InvalidInput(problem, Message("Give a list of ids.")) from None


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


def _fold(call: Call, writer: Writer, entries: list[Entry], kept: Entry, changes: dict[str, Record]) -> None:
    """Adds to `changes` what folding needs: a mark on each entry, and the new version of the kept one."""
    if kept.record.is_archived:
        raise InvalidInput(
            Message("The entry {id} is archived or expired, so it cannot replace others.", id=kept.id),
            Message("Restore it first, or keep another entry."),
        )
    for entry in entries:
        if entry.id in kept.successors:
            problem = f"{entry.id} supersedes {kept.id}, so {kept.id} cannot replace it."
            raise InvalidInput(problem, f"Keep {entry.id} instead, or remove that link.")
        record = changes.get(entry.path) or writer.committed(entry)
        if (marker := mark(FOLDED, [entry])) not in record.dismissed:
            changes[entry.path] = with_mark(record, marker)
    before = writer.committed(kept)
    if (after := _combine(call, kept.id, before, entries)) != before:
        changes[kept.path] = after
        if kept.is_reviewed:
            call.notices.append(
                f"Folding changes {kept.id}, so agents that keep to reviewed entries lose it "
                f"until the next review. Run `gitjournal propose {kept.id}`."
            )


def _combine(call: Call, kept_id: int, kept: Record, entries: Sequence[Entry]) -> Record:
    """Returns the kept record, superseding these entries and with their tags, links, citations and triggers."""
    records = [entry.record for entry in entries]
    group = {kept_id, *(entry.id for entry in entries)}
    # The hand-off tag would turn the kept entry into a hand-off.
    tags = [tag for record in records for tag in record.tags if tag.casefold() != vocabulary.HANDOFF_TAG]
    tags = _extended(kept.tags, tags, str.casefold)
    citations = [citation for record in records for citation in record.citations]
    citations = _extended(kept.citations, citations, _citation_key)
    if len(tags) > limits.MAX_TAGS or len(citations) > limits.MAX_CITATIONS:
        call.notices.append(
            f"{kept_id} has no room for all of their tags and citations. The rest stay on the archived entries."
        )
    links = [link for record in records for link in record.links if link.to not in group]
    links += [Link(entry.id, "supersedes", _FOLD_LINK_DESCRIPTION) for entry in entries]
    everything = [kept, *records]
    editing, adding = _edit_triggers(everything)
    return replace(
        kept,
        when_running=limits.clean_tags(text for record in everything for text in record.when_running),
        when_error=limits.clean_tags(text for record in everything for text in record.when_error),
        when_editing=editing,
        when_adding=adding,
        enforce=_enforce(everything),
        tags=tuple(tags[: max(limits.MAX_TAGS, len(kept.tags))]),
        links=tuple(_extended(kept.links, links, lambda link: (link.to, link.type))),
        citations=tuple(citations[: max(limits.MAX_CITATIONS, len(kept.citations))]),
    )


def _edit_triggers(records: list[Record]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The paths and added texts that match what any of the records match. The two restrict each other."""
    pairs = [(old.when_editing, old.when_adding) for old in records if old.when_editing or old.when_adding]
    paths, texts = {frozenset(pair[0]) for pair in pairs}, {frozenset(pair[1]) for pair in pairs}
    differing = [lists for lists in (paths, texts) if len(lists) > 1]
    # An empty list matches anything, so adding to it would narrow it.
    if len(differing) > 1 or any(frozenset() in lists for lists in differing):
        raise InvalidInput(
            "These entries hold different edits, and one entry cannot have all of their triggers.",
            "Keep both, or first give them the same when_editing or the same when_adding.",
        )
    all_paths = limits.clean_tags(path for editing, _ in pairs for path in editing)
    return all_paths, limits.clean_tags(text for _, adding in pairs for text in adding)


def _enforce(records: list[Record]) -> str | None:
    """The `enforce` of the records that hold an action. It applies to a whole entry, so they must agree."""
    lessons = [old for old in records if old.when_running or old.when_editing or old.when_adding]
    if len({record.blocks for record in lessons}) > 1:
        raise InvalidInput(
            "Some of these entries block an action and others only warn, and one entry cannot do both.",
            "Keep both, or first give them the same `enforce`.",
        )
    return (lessons or records)[0].enforce


def _extended(own: Sequence[_Item], others: list[_Item], key: Callable[[_Item], Hashable]) -> list[_Item]:
    """`own`, then one of `others` for each key that it lacks."""
    own_keys = set(map(key, own))
    return [*own, *{key(item): item for item in others if key(item) not in own_keys}.values()]


def _citation_key(citation: Citation) -> Hashable:
    return citation.url, citation.repository, citation.shown_path, citation.symbol or citation.lines


def _commit_subject(entries: Sequence[Entry], restore: bool, replaced_by: int | None) -> str:
    what = f"{len(entries):,} entries" if len(entries) > 1 else str(entries[0].id)
    if replaced_by is not None:
        return f"Fold {what} into {replaced_by}"
    about = "" if len(entries) > 1 else f": {headline(entries[0].record.content)}"
    return f"{'Restore' if restore else 'Archive'} {what}{about}"
