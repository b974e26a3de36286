"""Links between entries, and the graph that they make."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, NamedTuple, NotRequired, TypedDict, cast

from gitjournal.calls.arguments import Arg, LinkArg
from gitjournal.calls.call import Call
from gitjournal.calls.declaration import Answer, Effect, operation
from gitjournal.calls.entry_arguments import ListFilters
from gitjournal.catalog.entries import Entry, Relationship
from gitjournal.catalog.filters import Filter
from gitjournal.errors import InvalidInput
from gitjournal.records import limits, vocabulary
from gitjournal.records.record import Link
from gitjournal.records.text import excerpt, headline

_MAX_NODES = 200
_LINK_TYPE = Arg("Read as: from, this word, to.", vocabulary.LINK_TYPES)
# Mermaid takes any line with `direction TB` in it for a statement, even inside quotes.
_NOT_PLAIN = re.compile(r"(?<=direction) |[^\w .,?!'/…-]|_", re.IGNORECASE)


class LinkView(TypedDict):
    from_entry_id: int
    to_entry_id: int
    relationship_type: str
    description: str | None


class Linked(Answer):
    relationship: LinkView
    duplicate: NotRequired[bool]
    removed: NotRequired[bool]


class Diagram(Answer):
    mermaid: str
    entry_count: int
    relationship_count: int
    root_entry: int | None
    depth: int
    truncated: bool


class Neighbourhood(NamedTuple):
    entries: list[Entry]
    """Nearest first."""
    links: list[Relationship]
    """Those among the entries."""
    is_cut: bool
    """Whether the limit left entries out."""
    undrawn: Counter[int]
    """For each entry, the number of its links to entries that were left out."""


def link_view(link: Relationship) -> LinkView:
    return cast(LinkView, link._asdict())


@operation("team_link_entries", "team", Effect.ADDS)
def link_entries(
    call: Call,
    from_entry_id: Annotated[int, Arg("The entry that refers.")],
    to_entry_id: Annotated[int, Arg("The entry referred to.")],
    relationship_type: Annotated[str, _LINK_TYPE] = vocabulary.DEFAULT_LINK_TYPE,
    description: Annotated[str | None, LinkArg("Why they are linked.")] = None,
    remove: Annotated[bool, Arg("Remove the link instead.")] = False,
) -> Linked:
    """Link two entries. Use `supersedes` when a new entry replaces an old one, `response_to` to reply."""
    if from_entry_id == to_entry_id:
        raise InvalidInput("An entry cannot link to itself.", "Give two different ids.")
    with call.writing() as writer:
        entry = call.live_entry(from_entry_id)
        record = writer.committed(entry)
        existing = [link for link in record.links if (link.to, link.type) == (to_entry_id, relationship_type)]
        if remove:
            links = tuple(link for link in record.links if link not in existing)
        else:
            call.live_entry(to_entry_id)
            new = Link(to_entry_id, relationship_type, description)
            links = record.links if existing else (*record.links, new)
        subject = f"{'Unlink' if remove else 'Link'} {from_entry_id} {relationship_type} {to_entry_id}"
        writer.rewrite(entry, replace(record, links=links), subject)
    if relationship_type == "supersedes" and not remove and to_entry_id in entry.successors:
        call.notices.append(
            f"{to_entry_id} also supersedes {from_entry_id}, so both now count as outdated. "
            "Remove the link that is wrong."
        )
    description = existing[0].description if existing else description
    link = Relationship(from_entry_id, to_entry_id, relationship_type, description)
    if remove:
        return {"relationship": link_view(link), "removed": bool(existing)}
    return {"relationship": link_view(link), "duplicate": bool(existing)}


@operation("team_visualize_relationships", "team")
def visualize_relationships(
    call: Call,
    entry_id: Annotated[int | None, Arg("Start here; omit for the newest linked entries.")] = None,
    tag: Annotated[str | None, Arg("Only entries with this tag.", maximum=limits.MAX_TAG_CHARACTERS)] = None,
    depth: Annotated[int, Arg("How many links to follow.", minimum=1, maximum=5)] = 2,
    limit: Annotated[int, Arg("The most entries to draw.", minimum=1, maximum=_MAX_NODES)] = 50,
) -> Diagram:
    """Draw linked entries as a Mermaid diagram."""
    entry_filter = ListFilters(tags=[tag] if tag else None).for_catalog(call)
    seeds = call.entries.linked_ids(entry_filter, limit + 1) if entry_id is None else [entry_id]
    if tag and entry_id is None:
        seeds += [entry.id for entry in call.entries.select(entry_filter, limit + 1)]
    entries, links, truncated, undrawn = neighbourhood(call, seeds, entry_filter, depth, limit)
    if undrawn and not truncated:
        call.notices.append("These entries have links that were not followed. Raise depth, or leave out tag.")
    lines = ["graph TD"]
    for entry in entries:
        lines.append(f'  E{entry.id}["{entry.id}<br/>{_escape_label(headline(entry.record.content))}"]')
    for source, target, link_type, _ in links:
        # A hand-written link may have any text for its type.
        label = link_type if link_type in vocabulary.LINK_TYPES else _escape_label(excerpt(link_type) or "?")
        lines.append(f'  E{source} -->|"{label}"| E{target}')
    return {
        "mermaid": "\n".join(lines),
        "entry_count": len(entries),
        "relationship_count": len(links),
        "root_entry": entry_id,
        "depth": depth,
        "truncated": truncated,
    }


def neighbourhood(
    call: Call, seeds: Sequence[int], entry_filter: Filter, depth: int, limit: int
) -> Neighbourhood:
    """Returns the seeds, and the entries that pass the filter and are within `depth` links of a seed."""
    entries = call.entries
    reached: dict[int, Entry] = {}
    followed: set[int] = set()
    # Expand one seed at a time, so that the limit keeps whole clusters instead of fragments.
    for seed in seeds:
        frontier = [] if seed in followed else [reached.get(seed) or call.live_entry(seed)]
        for distance in range(depth + 1):
            reached |= {entry.id: entry for entry in frontier}
            if not frontier or distance == depth or len(reached) > limit:
                break
            ids = [entry.id for entry in frontier]
            followed.update(ids)
            ends = {end for link in entries.relationships(ids) for end in link[:2]} - reached.keys()
            frontier = entries.select(replace(entry_filter, ids=ends), limit + 1 - len(reached))
        if len(reached) > limit:
            break
    drawn = dict(list(reached.items())[:limit])
    links = []
    undrawn: Counter[int] = Counter()
    for link in entries.relationships(drawn):
        source, target = link.from_entry_id, link.to_entry_id
        if source in drawn and target in drawn:
            links.append(link)
        else:
            undrawn[source if source in drawn else target] += 1
    return Neighbourhood(list(drawn.values()), links, len(reached) > limit, undrawn)


def _escape_label(text: str) -> str:
    return _NOT_PLAIN.sub(lambda match: f"#{ord(match[0])};", text)
