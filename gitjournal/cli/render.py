"""Formats answers for the terminal. Stored text is always indented, so it cannot be mistaken for a heading."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeGuard, cast

from click import style

from gitjournal.calls.entry_status import format_attribution, format_objections, format_status
from gitjournal.calls.entry_view import CitationView, EntryDetails, EntryPage, EntryView, FlagView
from gitjournal.cli.text import indented, one_line, pluralize
from gitjournal.records import times
from gitjournal.records.rating import HELPED
from gitjournal.records.vocabulary import BLOCKER, DONE

if TYPE_CHECKING:
    from gitjournal.operations.entries import Created
    from gitjournal.operations.links import LinkView
    from gitjournal.operations.sync import SyncCounts

LIST_LINES = 6
DIFF_COLORS = {"-": "red", "+": "green"}
_CITATION_COLORS = {"current": "green", "moved": "cyan", "changed": "yellow", "gone": "red"}


def heading(text: object) -> str:
    return style(one_line(text), bold=True)


def dim(text: object) -> str:
    return style(one_line(text), dim=True)


def colored(*parts: tuple[object, str | None]) -> str:
    """One line of the texts that are not empty, each in its colour."""
    return "  ".join(style(one_line(text), fg=color) for text, color in parts if text)


def paragraphs(*blocks: str | None) -> str:
    return "\n\n".join(filter(None, blocks))


def section(title: str, blocks: Iterable[str]) -> str:
    """The blocks under a title, or nothing if there are none."""
    text = paragraphs(*blocks)
    return text and paragraphs(style(title, bold=True, underline=True), text)


def listing(blocks: Iterable[str], when_empty: str, next_offset: int | None = None) -> str:
    more = dim(f"More with --offset {next_offset}") if next_offset else None
    return paragraphs(paragraphs(*blocks) or when_empty, more)


def table(rows: Iterable[tuple[str, object]]) -> str:
    filled_rows = [(label, one_line(value)) for label, value in rows if value not in (None, "")]
    width = max((len(label) for label, _ in filled_rows), default=0)
    return "\n".join(f"{style(label.ljust(width), dim=True)}  {value}" for label, value in filled_rows)


def entry(item: EntryView | FlagView, max_lines: int | None = LIST_LINES) -> str:
    """Formats an entry or a flag from any operation's answer."""
    if _is_flag_view(item):
        text, stamp = item["message"], item["createdAt"]
    else:
        item = cast(EntryView, item)
        text, stamp = item["content"], item["timestamp"]
    kind, kind_color = item.get("label"), "magenta"
    if flag_type := item.get("flag_type"):
        kind = f"{flag_type} (resolved)" if item["resolved"] else flag_type
        kind_color = "green" if item["resolved"] else "red" if flag_type == BLOCKER else "yellow"
    person = item.get("target_user") or item.get("assignee")
    parts = [
        colored((item["id"], "cyan"), (kind, kind_color)),
        heading(f"{item['author']} → {person}" if person else item["author"]),
        dim(times.local_text(stamp)),
        *(style(phrase, italic=True) for phrase in format_attribution(item, one_line)),
        colored((" ".join(f"#{tag}" for tag in item.get("tags", ())), "blue")),
        dim(f"similarity {item['similarity']:.2f}") if "similarity" in item else "",
        _status_labels(item),
    ]
    return "\n".join(["  ".join(filter(None, parts)), indented(text, max_lines), *_detail_lines(item)])


def _is_flag_view(item: EntryView | FlagView) -> TypeGuard[FlagView]:
    return "message" in item


def _detail_lines(item: EntryDetails) -> list[str]:
    lines = [style(phrase, fg="red") for phrase in format_objections(item, one_line)]
    lines += map(_format_citation, item.get("citations", ()))
    targets = {
        "entry": item.get("flag_type") and item.get("entry_id"),
        "pull request": item.get("flag_type") and (item.get("prUrl") or item.get("pr_number")),
        "answers": item.get("reply_to"),
    }
    lines += (f"↳ {kind} {one_line(target)}" for kind, target in targets.items() if target)
    if item.get("repository"):
        place = (item["repository"], item.get("branch"), (item.get("commit") or "")[:10])
        lines.append(dim(f"in {', '.join(filter(None, place))}"))
    if files := item.get("changed_files"):
        lines.append(dim(f"changed: {', '.join(files)}"))
    if item.get("link"):
        lines.append(dim(item["link"]))
    if item.get("resolved"):
        note = f": {item['resolution']}" if item.get("resolution") else ""
        by = f" by {item['resolved_by']}" if item.get("resolved_by") else ""
        if committer := item.get("resolution_committed_by"):
            by += f" (committed by {committer})"
        lines.append(colored((f"resolved{by}{note}", "green")))
    for detail, passage in item.get("matched_in", {}).items():
        if not any(one_line(passage) in line for line in lines):
            lines.append(dim(f"{detail.replace('_', ' ')}: {passage}"))
    return [f"  {line}" for line in lines]


def _status_labels(item: EntryDetails) -> str:
    progress, helped = item.get("progress"), item.get("ratings", {}).get(HELPED)
    successors = ", ".join(map(str, item.get("superseded_by", ())))
    contradictions = ", ".join(map(str, item.get("contradicted_by", ())))
    due = item.get("due") and f"due {item['due']}"
    return colored(
        (item.get("status"), "green" if item.get("status") == DONE else "yellow"),
        (f"{due}, overdue", "red") if item.get("overdue") else (due, None),
        (progress and f"{progress['done']}/{progress['total']} done", None),
        (item.get("taken") and "taken", "green"),
        (helped and f"helped {helped:,}", "green"),
        (item.get("reviewed") and "reviewed", "green"),
        (item.get("verified") is False and "unverified", "red"),
        (successors and f"superseded by {successors}", "yellow"),
        (contradictions and f"contradicted by {contradictions}", "yellow"),
        *((phrase, "yellow") for phrase in format_status(item, one_line)),
        (item.get("has_conflicts") and "conflict", "red"),
    )


def _format_citation(citation: CitationView) -> str:
    if "url" in citation:
        return dim(f"↳ {citation['url']}")
    place = _format_place(citation["path"], citation.get("symbol"), citation["lines"])
    new_place = _format_place(citation.get("new_path"), citation.get("new_symbol"), citation.get("new_lines"))
    commit = (citation.get("changed_in") or "")[:10]
    details = ", ".join(filter(None, [new_place and f"now {new_place}", commit, citation.get("repository")]))
    status = "changed (minor)" if citation.get("minor") else citation["status"]
    head = colored((f"↳ {place}", None), (status, _CITATION_COLORS.get(status)), (details, None))
    diff = (citation.get("diff") or "").splitlines()
    return "\n      ".join([head, *(style(one_line(line), fg=DIFF_COLORS.get(line[:1])) for line in diff)])


def _format_place(path: str | None, symbol: str | None, lines: str | None) -> str:
    return ":".join(filter(None, ["#".join(filter(None, [path, symbol])), lines]))


def added(answer: "Created") -> str:
    entry_id = answer["entry"]["id"]
    similar = section("Very similar entries:", map(entry, answer.get("similar", ())))
    advice = f"If it replaces one: gitjournal edit {entry_id} --supersedes ID"
    return paragraphs(f"Added {entry_id}.", similar, similar and advice)


def entry_list(page: EntryPage, when_empty: str) -> str:
    text = listing(map(entry, page["entries"]), when_empty, page["next_offset"])
    if "corrected" in page:
        text = f"{style('Searched for:', fg='yellow')} {one_line(page['corrected'])}\n\n{text}"
    if page["next_offset"] and "total" in page:
        text += style(f" ({page['total']:,} in all)", dim=True)
    return paragraphs(text, section("Close in meaning:", map(entry, page.get("related", ()))))


def format_link(link: "LinkView") -> str:
    note = f" ({link['description']})" if link.get("description") else ""
    return f"{link['from_entry_id']} {link['relationship_type']} {link['to_entry_id']}{note}"


def synced(answer: "SyncCounts") -> str:
    text = f"Pulled {pluralize(answer['pulled'], 'commit')}, pushed {answer['pushed']:,}."
    if answer["hand_edits"]:
        text = f"Committed {pluralize(answer['hand_edits'], 'hand edit')}. {text}"
    if answer["conflicts"]:
        text += f" {pluralize(answer['conflicts'], 'entry has', 'entries have')} open conflicts."
    return text
