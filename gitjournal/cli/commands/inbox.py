"""Commands for what needs a person's attention: the inbox, the briefing, hand-offs and to-dos."""

from typing import Any

import click
from click import style

from gitjournal.calls.entry_arguments import UNFINISHED
from gitjournal.calls.entry_status import format_attribution
from gitjournal.calls.inbox import ABOUT_OWN_ENTRY, KIND_LABELS
from gitjournal.cli import render
from gitjournal.cli.operation_options import Option, options, page_options
from gitjournal.cli.terminal import Terminal, command, command_group
from gitjournal.cli.text import indented, one_line, save_draft_on_error, text_or_editor, text_or_stdin
from gitjournal.errors import InvalidInput
from gitjournal.operations.entries import create_entry, update_entry
from gitjournal.operations.inbox import InboxPage, ItemView, get_inbox
from gitjournal.operations.todos_and_handoffs import hand_off
from gitjournal.operations.todos_and_handoffs import list_todos as list_todos_operation
from gitjournal.records import times, vocabulary

_ITEM_LINES = 6


@command("inbox", reads=True)
@click.option("--keep-unread", is_flag=True, help="Do not mark what is shown as read.")
@page_options
def inbox(terminal: Terminal, keep_unread: bool, **page: Any) -> None:
    """Show what is for you, most urgent first.

    Flags, to-dos and hand-offs stay until they are done. Other items leave once shown.

    Example: gitjournal inbox
    """
    terminal.show(terminal.run(get_inbox, mark_read=not keep_unread, **page), _format_inbox)


def _format_inbox(page: InboxPage) -> str:
    text = render.listing(page["items"], _format_item, "Your inbox is empty.", page["next_offset"])
    return f"{text}\n\n{style('For more, run it again.', dim=True)}" if page["next_offset"] == 0 else text


def _format_item(item: ItemView) -> str:
    details = [
        item.get("flag_type"),
        item.get("status"),
        item.get("due") and f"due {item['due']}{', overdue' if 'overdue' in item else ''}",
        " ".join(filter(None, (item.get("repository"), item.get("branch")))),
        item.get("passed_by") and f"passed on by {item['passed_by']}",
        item.get("taken_by") and f"taken by {item['taken_by']}",
        item.get("reply_to") and f"to {item['reply_to']}",
        item.get("changed") and f"changed {', '.join(item['changed'])}",
        *(format_attribution(item, str) if item["kind"] not in ABOUT_OWN_ENTRY else ()),
        item.get("about") and f"about: {item['about']}",
    ]
    parts = [
        style(str(item["id"]), fg="cyan"),
        style(KIND_LABELS.get(item["kind"], item["kind"]), fg="magenta"),
        render.heading(one_line(item["author"])),
        style(times.local_text(item["timestamp"]), dim=True),
        *([style("new", fg="green")] if item["unread"] else []),
        *(style(one_line(detail), fg="yellow") for detail in details if detail),
    ]
    return "\n".join(filter(None, ["  ".join(parts), indented(item["content"], _ITEM_LINES)]))


@command("handoff")
@click.argument("text", required=False)
@options(
    hand_off,
    "to next_steps cites",
    to=Option(metavar="USER"),
    next_steps=Option("--next", "STEP", "A next step. Repeat it."),
)
@click.option("--take", metavar="ID", help="Take this hand-off, or with --to pass it on.")
@click.option("--close", metavar="ID", help="Close this hand-off.")
def handoff(
    terminal: Terminal, text: str | None, to: str | None, take: str | None, close: str | None, **fields: Any
) -> None:
    """Leave unfinished work for a teammate or for later, with its branch and changed files.

    TEXT may be `-`, for standard input; without it, your editor opens.

    Example: gitjournal handoff "Full refunds work" --to bob --next "Round partial ones once"
    """
    if (prefix := take or close) is None:
        summary = text_or_editor(text)
        with save_draft_on_error(summary if text is None else None):
            answer = terminal.run(hand_off, summary=summary, to=to, **fields)
        terminal.show(answer, lambda result: f"Handed off {result['entry']['id']}.")
        return
    if text is not None or any(fields.values()) or (close and (take or to)):
        raise click.UsageError("Give only one of TEXT, --take and --close.")
    entry = terminal.call().live_entry(terminal.full_id(prefix))
    if not entry.record.is_handoff:
        raise InvalidInput(f"{entry.id} is not a hand-off.", "`gitjournal briefing` lists those for you.")
    changes = {"status": vocabulary.DONE} if close else {"target_user": to or "me"}
    terminal.show(
        terminal.run(update_entry, entry_id=entry.id, **changes),
        lambda result: render.entry(result["entry"], None),
    )


todo = command_group("todo", "Keep the team's to-dos.", default="list")


@command("list", todo, reads=True)
@options(
    list_todos_operation,
    "assignee mine status",
    mine=Option(help="Only yours: assigned to you, or written by you and assigned to nobody."),
    status=Option(help="By default all that are unfinished.", completions=vocabulary.STATUSES),
)
@click.option("--all", "everything", is_flag=True, help="Finished ones too.")
@page_options
def list_todos(
    terminal: Terminal, assignee: str | None, status: str | None, everything: bool, **arguments: Any
) -> None:
    """List to-dos.

    Example: gitjournal todo list --mine
    """
    answer = terminal.run(
        list_todos_operation,
        status=status or (None if everything else UNFINISHED),
        assignee=None if arguments["mine"] else assignee,
        **arguments,
    )
    terminal.show(
        answer, lambda result: render.entry_list(result, 'No to-dos. Add one: gitjournal todo add "…"')
    )


@command("add", todo)
@click.argument("text")
@options(create_entry, "assignee due")
@click.option("--plan", metavar="ID", help="The plan that it is a step of.")
@options(create_entry, "tags cites")
def add_todo(terminal: Terminal, text: str, plan: str | None, **fields: Any) -> None:
    """Add a to-do. A plan is an entry: gitjournal add TEXT --type plan.

    Example: gitjournal todo add "Index the orders table" --to bob --due 2027-03-01
    """
    fields["parent_id"] = plan and _find_id_of_kind(terminal, plan, vocabulary.PLAN)
    answer = terminal.run(create_entry, content=text_or_stdin(text), entry_type=vocabulary.TODO, **fields)
    terminal.show(answer, render.added)


@command("set", todo)
@click.argument("entry_id", metavar="ID")
@options(update_entry, "status assignee due", status=Option(help=f"{', '.join(vocabulary.STATUSES)}."))
def set_todo(terminal: Terminal, entry_id: str, **changes: Any) -> None:
    """Change a to-do. `none` removes its assignee or its day.

    Example: gitjournal todo set 4839 --status in_progress --to alice
    """
    _update_todo(terminal, entry_id, **changes)


@command("done", todo)
@click.argument("entry_id", metavar="ID")
def done(terminal: Terminal, entry_id: str) -> None:
    """Mark a to-do as done.

    Example: gitjournal todo done 4839
    """
    _update_todo(terminal, entry_id, status=vocabulary.DONE)


def _update_todo(terminal: Terminal, prefix: str, **changes: Any) -> None:
    answer = terminal.run(
        update_entry, entry_id=_find_id_of_kind(terminal, prefix, vocabulary.TODO), **changes
    )
    terminal.show(answer, lambda result: render.entry(result["entry"]))


def _find_id_of_kind(terminal: Terminal, prefix: str, kind: str) -> int:
    entry = terminal.call().live_entry(terminal.full_id(prefix))
    # A file from elsewhere may have a status under another type, and is then listed as a to-do.
    if entry.record.kind != kind and not (kind == vocabulary.TODO and entry.record.status):
        raise InvalidInput(f"{entry.id} is not a {kind}.", f"`gitjournal search --type {kind}` lists those.")
    return entry.id


@command("briefing", reads=True)
def briefing(terminal: Terminal) -> None:
    """Show open flags, and what is new since your last briefing.

    Example: gitjournal briefing
    """
    # Imported late, since it imports recall, which the other commands here do not need.
    from gitjournal.operations.briefing import get_briefing

    terminal.show(terminal.run(get_briefing), render.briefing)
