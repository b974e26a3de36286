"""Commands for adding, showing, editing, rating, deleting, searching and archiving entries."""

from collections.abc import Mapping
from typing import Any

import click

from gitjournal.cli import render
from gitjournal.cli.operation_options import Option, options
from gitjournal.cli.terminal import IdPrefix, Terminal, command
from gitjournal.cli.text import count_entries, edited_text, one_line, text_or_editor, text_or_stdin
from gitjournal.operations.archive import archive_entries
from gitjournal.operations.entries import create_entry, delete_entry, get_entry, get_recent, update_entry
from gitjournal.operations.ratings import rate_entry
from gitjournal.operations.search import search as team_search
from gitjournal.operations.search import semantic_search
from gitjournal.records.rating import RATINGS, WITHDRAWN
from gitjournal.records.record import FILTERS, INPUTS, SHOWN_INPUTS

_INPUTS = " ".join(INPUTS)
_FILTERS = " ".join(name for name in FILTERS if name != "project_number")


@command("add", example='"Orders move to a queue" --type project_decision --tag orders')
@click.argument("text", required=False)
@options(
    create_entry,
    f"entry_type tags significance_type cites parent_id supersedes {_INPUTS} issue_number pr_number",
    significance_type=Option("--significance", "KIND", "Such as decision or lesson_learned."),
    parent_id=Option("--reply-to", "ID", "The entry that it answers."),
)
def add(terminal: Terminal, text: str | None, **fields: Any) -> None:
    """Save an entry. TEXT may be `-`, for standard input; without it, your editor opens."""
    with text_or_editor(text) as content:
        answer = terminal.run(create_entry.for_people(), content=content, **fields)
    terminal.show(answer, render.added(answer))


@command("show", example="4839", reads=True)
@click.argument("entry_id", metavar="ID", type=IdPrefix)
@options(get_entry, "limit offset")
def show(terminal: Terminal, **arguments: Any) -> None:
    """Print an entry or flag in full. The first digits of an ID are enough.

    Its replies, steps and links come a page at a time.
    """
    answer = terminal.run(get_entry, **arguments)
    item, offset = answer["entry"], answer.get("next_offset")
    links = [("link", render.format_link(link)) for link in answer.get("relationships", ())]
    text = render.paragraphs(
        render.entry(item, None),
        render.table([*_field_rows(item), *links]),
        render.section("Steps", map(render.entry, answer.get("steps", ()))),
        render.section("Replies", map(render.entry, answer.get("thread", ()))),
        f"There is more: gitjournal show {item['id']} --offset {offset}" if offset else None,
    )
    terminal.show(answer, text)


def _field_rows(item: Mapping[str, Any]) -> list[tuple[str, object]]:
    """The fields that `render.entry` leaves out."""
    rows = [
        ("significance", item.get("significance_type")),
        ("issue", item.get("issueUrl") or item.get("issue_number")),
        ("pull request", None if "flag_type" in item else item.get("prUrl") or item.get("pr_number")),
        ("project", item.get("project_number")),
        ("branch", None if "repository" in item else item.get("branch")),
        ("author stated in the file", item.get("recorded_author")),
    ]
    for name in SHOWN_INPUTS:
        value = item.get(name)
        rows += ((name.replace("_", " "), text) for text in (value if isinstance(value, list) else [value]))
    for resolution in item.get("resolutions", ())[1:]:
        rows.append(("also resolved", f"{resolution.get('by', '')}: {resolution.get('note', '')}"))
    for name, values in item.get("conflicts", {}).items():
        rows += ((f"conflicting {one_line(name)}", value) for value in values)
    return rows


@command("edit", example='4839 "Retry 5 times" --tag orders,retries')
@click.argument("entry_id", metavar="ID", type=IdPrefix)
@click.argument("text", required=False)
@click.option("--content", metavar="TEXT", help="The same as TEXT.")
@options(
    update_entry,
    f"entry_type tags cites supersedes target_user {_INPUTS}",
    tags=Option(help="Replaces all its tags; '' removes them."),
    cites=Option(help="Replaces its citations."),
    target_user=Option(help="Whom a flag or hand-off is for, or none."),
    expires=Option(help="The last day on which it holds, or none."),
)
def edit(terminal: Terminal, entry_id: int, text: str | None, content: str | None, **changes: Any) -> None:
    """Change an entry. Given only an ID, it opens the text in your editor."""
    if text is None:
        text = content
    if text is None and changes["entry_type"] is None and not any(changes.values()):
        entry = terminal.call().live_entry(entry_id)
        with edited_text(entry.record.content) as text:
            answer = terminal.run(update_entry, entry_id=entry_id, content=text, revision=entry.revision)
    else:
        text = text and text_or_stdin(text)
        answer = terminal.run(update_entry.for_people(), entry_id=entry_id, content=text, **changes)
    terminal.show(answer, f"Saved {entry_id}." if answer["changed"] else "Nothing changed.")


@command("delete", example="4839")
@click.argument("entry_id", metavar="ID", type=IdPrefix)
def delete(terminal: Terminal, entry_id: int) -> None:
    """Remove an entry for everyone. Its text stays in git history."""
    answer = terminal.run(delete_entry, entry_id=entry_id)
    terminal.show(answer, str(answer["message"]))


@command("rate", example='4839 wrong "We moved to pnpm in March"')
@click.argument("entry_id", metavar="ID", type=IdPrefix)
@click.argument("rating", type=click.Choice(RATINGS, case_sensitive=False))
@click.argument("note", required=False)
def rate(terminal: Terminal, entry_id: int, rating: str, note: str | None) -> None:
    """Say that an entry helped, or is wrong. `none` withdraws your rating.

    A wrong entry is not delivered automatically until it is edited. NOTE may be `-`, for standard input.
    """
    answer = terminal.run(rate_entry, entry_id=entry_id, rating=rating, note=note and text_or_stdin(note))
    done = f"Withdrew your rating of {entry_id}." if rating == WITHDRAWN else f"Rated {entry_id}: {rating}."
    text = done if answer["changed"] else "Nothing changed."
    if answer["stopped"]:
        text += " It is not delivered automatically while anyone rates this version wrong."
    terminal.show(answer, text)


@command("recent", example="-n 5", reads=True)
@options(get_recent, "limit offset sort_by", sort_by=Option(help="timestamp or importance."))
def recent(terminal: Terminal, **arguments: Any) -> None:
    """List the newest entries."""
    answer = terminal.run(get_recent, **arguments)
    terminal.show(answer, render.entry_list(answer, 'No entries. Add one: gitjournal add "…"'))


@command("search", example="why is checkout slow --since 2026-01-01", reads=True)
@click.argument("words", metavar="[QUERY]", nargs=-1)
@click.option("--semantic", is_flag=True, help="By meaning alone: no word need be shared.")
@options(
    team_search,
    f"tags entry_type author {_FILTERS} reviewed_only include_archived start_date end_date "
    "sort_by as_of limit offset",
    sort_by=Option(help="relevance, timestamp or importance."),
    as_of=Option(help="The journal on a day, or at a commit or tag of the code."),
)
def search(terminal: Terminal, words: tuple[str, ...], semantic: bool, **filters: Any) -> None:
    """Find journal entries by words and filters, best first.

    "Double quotes" in the query mean a phrase. It lists weak matches and superseded entries too. For only the best
    current results, with commits and decision records, use `why`; to list the entries about a file, use `recall`.
    """
    if semantic and filters["sort_by"]:
        raise click.UsageError("--semantic always sorts by similarity; leave out --sort.")
    if semantic and filters["as_of"]:
        raise click.UsageError("--semantic searches only today's journal; leave out --semantic or --as-of.")
    given = {name: value for name, value in filters.items() if value is not None}
    if words and not filters["sort_by"]:
        # Load the model while git checks for updates and hand edits.
        terminal.context.model.start()
    answer = terminal.run(semantic_search if semantic else team_search, query=" ".join(words), **given)
    terminal.show(answer, render.entry_list(answer, "Nothing found."))
    if "hint" in answer:
        semantic_could_help = not (semantic or answer["keywords_only"] or filters["as_of"])
        terminal.hint(f"{answer['hint']} Try --semantic." if semantic_could_help else answer["hint"])


@command("archive", example="4839 7710 --replaced-by 9052")
@click.argument("entry_ids", metavar="ID...", type=IdPrefix, nargs=-1, required=True)
@options(
    archive_entries,
    "replaced_by restore dry_run",
    replaced_by=Option(metavar="ID", help="The entry to keep. It gains their tags, links and citations."),
    restore=Option(help="Bring archived or expired entries back."),
)
def archive(terminal: Terminal, **arguments: Any) -> None:
    """Take entries out of recall and lists. `show` and `search --archived` still find them."""
    answer = terminal.run(archive_entries, **arguments)
    verb, ids = ("restore", answer["restored"]) if "restored" in answer else ("archive", answer["archived"])
    action = f"Would {verb}" if answer.get("dry_run") else f"{verb.capitalize()}d"
    replacement = f", replaced by {answer['replaced_by']}" if "replaced_by" in answer else ""
    terminal.show(answer, "\n  ".join([f"{action} {count_entries(len(ids))}{replacement}.", *map(str, ids)]))
