"""Formats answers for the terminal. Stored text is always indented, so it cannot be mistaken for a heading."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, TypeGuard, TypeVar, cast

from click import style

from gitjournal.calls.entry_status import format_attribution, format_objections, format_status
from gitjournal.calls.entry_view import CitationView, EntryDetails, EntryPage, EntryView, FlagView
from gitjournal.cli.text import count_entries, indented, one_line, pluralize
from gitjournal.records import times
from gitjournal.records.rating import HELPED
from gitjournal.records.record import SHOWN_INPUTS
from gitjournal.records.vocabulary import BLOCKER, DONE
from gitjournal.sync.sync_state import format_state

if TYPE_CHECKING:
    from gitjournal.operations.briefing import Briefing
    from gitjournal.operations.entries import Created, WholeEntry
    from gitjournal.operations.links import LinkView
    from gitjournal.operations.sync import SyncCounts

_LIST_LINES = 6
_BAR_WIDTH = 30
_DIFF_COLORS = {"-": "red", "+": "green"}
_CITATION_COLORS = {"current": "green", "moved": "cyan", "changed": "yellow", "gone": "red"}

Item = TypeVar("Item")


def heading(text: str) -> str:
    return style(text, bold=True)


def table(rows: Iterable[tuple[str, object]]) -> str:
    filled_rows = [(label, one_line(value)) for label, value in rows if value not in (None, "")]
    width = max((len(label) for label, _ in filled_rows), default=0)
    return "\n".join(f"{style(label.ljust(width), dim=True)}  {value}" for label, value in filled_rows)


def entry(item: EntryView | FlagView, max_lines: int | None = _LIST_LINES) -> str:
    """Formats an entry or a flag from any operation's answer."""
    if _is_flag_view(item):
        text, stamp = item["message"], item["createdAt"]
    else:
        item = cast(EntryView, item)
        text, stamp = item["content"], item["timestamp"]
    if flag_type := item.get("flag_type"):
        color = "green" if item["resolved"] else "red" if flag_type == BLOCKER else "yellow"
        kind = style(one_line(flag_type) + (" (resolved)" if item["resolved"] else ""), fg=color, bold=True)
    else:
        kind = style(one_line(item["label"]), fg="magenta") if "label" in item else ""
    person = item.get("target_user") or item.get("assignee")
    target = f" → {one_line(person)}" if person else ""
    tags = " ".join(f"#{one_line(tag)}" for tag in item.get("tags", ()))
    parts = [
        style(str(item["id"]), fg="cyan"),
        kind,
        heading(one_line(item["author"]) + target),
        style(times.local_text(stamp), dim=True),
        *(style(phrase, italic=True) for phrase in format_attribution(item, one_line)),
        tags and style(tags, fg="blue"),
        style(f"similarity {item['similarity']:.2f}", dim=True) if "similarity" in item else "",
        *_status_labels(item),
    ]
    lines = ["  ".join(filter(None, parts)), indented(text, max_lines)]
    lines += (style(f"  {phrase}", fg="red") for phrase in format_objections(item, one_line))
    lines += map(_format_citation, item.get("citations", ()))
    if flag_type:
        lines += _flag_subjects(item)
    if parent_id := item.get("reply_to"):
        lines.append(f"  ↳ answers {parent_id}")
    if item.get("repository"):
        place = (item["repository"], item.get("branch"), (item.get("commit") or "")[:10])
        lines.append(style(f"  in {one_line(', '.join(filter(None, place)))}", dim=True))
    if files := item.get("changed_files"):
        lines.append(style(f"  changed: {one_line(', '.join(files))}", dim=True))
    if item.get("link"):
        lines.append(style(f"  {one_line(item['link'])}", dim=True))
    if item.get("resolved"):
        note = f": {one_line(item['resolution'])}" if item.get("resolution") else ""
        by = one_line(item.get("resolved_by", "someone"))
        if committer := item.get("resolution_committed_by"):
            by += f" (committed by {one_line(committer)})"
        lines.append(style(f"  resolved by {by}{note}", fg="green"))
    for detail, passage in item.get("matched_in", {}).items():
        if not any(one_line(passage) in line for line in lines[2:]):
            lines.append(style(f"  {detail.replace('_', ' ')}: {one_line(passage)}", dim=True))
    return "\n".join(lines)


def _is_flag_view(item: EntryView | FlagView) -> TypeGuard[FlagView]:
    return "message" in item


def _flag_subjects(flag: EntryDetails) -> list[str]:
    targets = [
        ("entry", flag.get("entry_id")),
        ("pull request", flag.get("prUrl") or flag.get("pr_number")),
    ]
    return [f"  ↳ {kind} {one_line(target)}" for kind, target in targets if target]


def _status_labels(item: EntryDetails) -> list[str]:
    progress, helped = item.get("progress"), item.get("ratings", {}).get(HELPED)
    labels = [
        (item.get("status"), "green" if item.get("status") == DONE else "yellow"),
        (
            item.get("due") and f"due {item['due']}{', overdue' if item.get('overdue') else ''}",
            "red" if item.get("overdue") else None,
        ),
        (progress and f"{progress['done']}/{progress['total']} done", None),
        (item.get("taken") and "taken", "green"),
        (helped and f"helped {helped:,}", "green"),
        (item.get("reviewed") and "reviewed", "green"),
        (item.get("verified") is False and "unverified", "red"),
        (
            item.get("superseded_by") and f"superseded by {', '.join(map(str, item['superseded_by']))}",
            "yellow",
        ),
        (
            item.get("contradicted_by") and f"contradicted by {', '.join(map(str, item['contradicted_by']))}",
            "yellow",
        ),
        *((phrase, "yellow") for phrase in format_status(item, one_line)),
        (item.get("has_conflicts") and "conflict", "red"),
    ]
    return [style(one_line(text), fg=color) for text, color in labels if text]


def _format_citation(citation: CitationView) -> str:
    if "url" in citation:
        return style(f"  ↳ {one_line(citation['url'])}", dim=True)
    place = _format_place(citation["path"], citation.get("symbol"), citation["lines"])
    new_place = _format_place(citation.get("new_path"), citation.get("new_symbol"), citation.get("new_lines"))
    details = [
        new_place and f"now {new_place}",
        (citation.get("changed_in") or "")[:10],
        citation.get("repository"),
    ]
    status = style(citation["status"], fg=_CITATION_COLORS.get(citation["status"]))
    if citation.get("minor"):
        status = "changed (minor)"
    head = f"  ↳ {one_line(place)}  {status}  {one_line(', '.join(filter(None, details)))}".rstrip()
    diff = (citation.get("diff") or "").splitlines()
    return "\n".join(
        [head, *(style(f"      {one_line(line)}", fg=_DIFF_COLORS.get(line[:1])) for line in diff)]
    )


def _format_place(path: str | None, symbol: str | None, lines: str | None) -> str:
    return ":".join(filter(None, ["#".join(filter(None, [path, symbol])), lines]))


def added(answer: "Created") -> str:
    entry_id = answer["entry"]["id"]
    blocks = [f"Added {entry_id}."]
    if "similar" in answer:
        blocks += [heading("Very similar entries:"), *map(entry, answer["similar"])]
        blocks.append(f"If it replaces one: gitjournal edit {entry_id} --supersedes ID")
    return "\n\n".join(blocks)


def listing(
    items: Iterable[Item], show: Callable[[Item], str], when_empty: str, next_offset: int | None = None
) -> str:
    blocks = [show(item) for item in items] or [when_empty]
    if next_offset:
        blocks.append(style(f"More with --offset {next_offset}", dim=True))
    return "\n\n".join(blocks)


def entry_list(page: EntryPage, when_empty: str) -> str:
    text = listing(page["entries"], entry, when_empty, page["next_offset"])
    if "corrected" in page:
        text = f"{style('Searched for:', fg='yellow')} {one_line(page['corrected'])}\n\n{text}"
    if page["next_offset"] and "total" in page:
        text += style(f" ({page['total']:,} in all)", dim=True)
    related = [heading("Close in meaning:"), *map(entry, page["related"])] if "related" in page else []
    return "\n\n".join([text, *related])


def whole_entry(answer: "WholeEntry") -> str:
    item = answer["entry"]
    rows = [
        ("significance", item.get("significance_type")),
        ("issue", item.get("issueUrl") or item.get("issue_number")),
        ("pull request", None if "flag_type" in item else item.get("prUrl") or item.get("pr_number")),
        ("project", item.get("project_number")),
        ("branch", None if "repository" in item else item.get("branch")),
        ("author stated in the file", item.get("recorded_author")),
        *_editable_field_rows(item),
        *(
            ("also resolved", f"{resolution.get('by', '')}: {resolution.get('note', '')}")
            for resolution in item.get("resolutions", ())[1:]
        ),
        *(
            (f"conflicting {one_line(name)}", value)
            for name, values in item.get("conflicts", {}).items()
            for value in values
        ),
        *(("link", format_link(link)) for link in answer.get("relationships", ())),
    ]
    blocks = [entry(item, None), table(rows)]
    for title, items in (("Steps", answer.get("steps")), ("Replies", answer.get("thread"))):
        if items:
            blocks += [style(title, bold=True, underline=True), *map(entry, items)]
    if offset := answer.get("next_offset"):
        blocks.append(f"There is more: gitjournal show {item['id']} --offset {offset}")
    return "\n\n".join(filter(None, blocks))


def _editable_field_rows(item: Mapping[str, object]) -> Iterator[tuple[str, object]]:
    for name in SHOWN_INPUTS:
        value = item.get(name)
        for text in value if isinstance(value, list) else [value]:
            yield name.replace("_", " "), text


def format_link(link: "LinkView") -> str:
    note = f" ({link['description']})" if link.get("description") else ""
    return f"{link['from_entry_id']} {link['relationship_type']} {link['to_entry_id']}{note}"


def briefing(answer: "Briefing") -> str:
    from gitjournal.operations.briefing import sections

    flags = answer["activeFlags"]
    handoff_ids = {handoff["id"] for handoff in answer["handoffs"]}
    counts = f"{count_entries(answer['entryCount'])}, {pluralize(flags['count'], 'open flag')}"
    blocks = [f"{heading(one_line(answer['journal']))}: {counts}\nSync: {format_state(answer['sync'])}"]
    if answer["inbox"]:
        blocks[0] += f"\nInbox: {answer['inbox']:,} unread. See `gitjournal inbox`."
    for title, total, items in sections(answer):
        if items:
            formatted_items = (
                entry(item, None if item["id"] in handoff_ids else _LIST_LINES) for item in items
            )
            blocks += [style(title, bold=True, underline=True), *formatted_items]
            if total > len(items):
                blocks.append(style(f"{total - len(items):,} not shown", dim=True))
    return "\n\n".join(blocks)


def synced(answer: "SyncCounts") -> str:
    text = f"Pulled {pluralize(answer['pulled'], 'commit')}, pushed {answer['pushed']:,}."
    if answer["hand_edits"]:
        text = f"Committed {pluralize(answer['hand_edits'], 'hand edit')}. {text}"
    if answer["conflicts"]:
        text += f" {pluralize(answer['conflicts'], 'entry has', 'entries have')} open conflicts."
    return text


def bar_chart(counts: Iterable[tuple[str, int]]) -> str:
    rows = list(counts)
    largest = max((count for _, count in rows), default=1)
    return table(
        (one_line(name)[:40], f"{'█' * max(1, count * _BAR_WIDTH // largest)} {count:,}")
        for name, count in rows
    )
