"""Keeps agents from setting or lifting a block, whichever tool they write through."""

from dataclasses import replace

from gitjournal.catalog.entries import Entries, Entry
from gitjournal.catalog.filters import Filter
from gitjournal.errors import PermissionDenied
from gitjournal.records.manifest import Manifest
from gitjournal.records.paths import id_of_path
from gitjournal.records.record import Record, try_parse_record
from gitjournal.records.text import quoted


def who_may_change(manifest: Manifest, entry: Entry) -> str:
    """A sentence that says who can lift this entry's block, and how."""
    who = "a person who is an editor or manager of the journal" if manifest.has_policy else "a person"
    # Agents read this, and would run a command that it named.
    return f"Only {who} can lift it, such as its author, {quoted(entry.author, 60)}, in the web console."


def check_agent_change(
    entries: Entries, manifest: Manifest, path: str, old: bytes | None, new: bytes | None
) -> None:
    """Raises `PermissionDenied` if this change would set, alter or lift a block."""
    before, after = (try_parse_record(data, path) or Record(deleted=True) for data in (old, new))
    affected = _superseded_ids(after) - _superseded_ids(before)
    if before.blocks:
        # Any edit makes an entry unreviewed, which hides it from agents where the team has chosen that.
        needs_review = manifest.review and manifest.review.reviewed_only
        if _effect(before) != _effect(after) or (
            needs_review and replace(before, dismissed=after.dismissed) != after
        ):
            affected.add(id_of_path(path))
    elif after.blocks:
        raise PermissionDenied(
            "This would set `enforce: block`, which only a person can do.",
            "Leave it out, or ask the user to set it in the console or with `gitjournal edit ID --enforce block`.",
        )
    for entry in entries.select(Filter(ids=affected)) if affected else ():
        if entry.record.blocks:
            raise PermissionDenied(
                f"The entry {entry.id} is a block, which an agent cannot change or lift. "
                + who_may_change(manifest, entry),
                "Tell the user. Nothing was changed.",
            )


def _effect(record: Record) -> tuple[object, ...]:
    """What decides whether, where and until when a record blocks."""
    return (
        record.blocks,
        [set(texts) for texts in record.triggers],
        record.archived,
        record.expires,
        record.is_finished,
        {(place.repository, place.first_commit, place.commit) for place in record.scope},
    )


def _superseded_ids(record: Record) -> set[int]:
    return {link.to for link in record.links if link.type == "supersedes"}
