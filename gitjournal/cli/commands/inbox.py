"""Commands for what needs a person's attention: the inbox, the briefing, hand-offs and to-dos."""

from typing import Any

import click

from gitjournal.calls.entry_arguments import UNFINISHED
from gitjournal.calls.entry_status import format_attribution
from gitjournal.calls.inbox import ABOUT_OWN_ENTRY, KIND_LABELS
from gitjournal.cli import render
from gitjournal.cli.operation_options import Option, options
from gitjournal.cli.terminal import IdPrefix, Terminal, command, command_group
from gitjournal.cli.text import count_entries, indented, pluralize, text_or_editor, text_or_stdin
from gitjournal.errors import InvalidInput
from gitjournal.operations.entries import create_entry, update_entry
from gitjournal.operations.inbox import ItemView, get_inbox
from gitjournal.operations.todos_and_handoffs import hand_off, list_todos
from gitjournal.records import times, vocabulary
from gitjournal.sync.sync_state import format_state

todo = command_group("todo", "Keep the team's to-dos.", default="list")


@command("inbox", reads=True)
@click.option("--keep-unread", is_flag=True, help="Do not mark what is shown as read.")
@options(get_inbox, "limit offset")
def inbox(terminal: Terminal, keep_unread: bool, **arguments: Any) -> None:
    """Show what is for you, most urgent first.

    Flags, to-dos and hand-offs stay until they are done. Other items leave once shown.
    """
    page = terminal.run(get_inbox, mark_read=not keep_unread, **arguments)
    text = render.listing(map(_format_item, page["items"]), "Your inbox is empty.", page["next_offset"])
    more = render.dim("For more, run it again.") if page["next_offset"] == 0 else None
    terminal.show(page, render.paragraphs(text, more))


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
        render.colored((item["id"], "cyan"), (KIND_LABELS.get(item["kind"], item["kind"]), "magenta")),
        render.heading(item["author"]),
        render.dim(times.local_text(item["timestamp"])),
        render.colored((item["unread"] and "new", "green"), *((detail, "yellow") for detail in details)),
    ]
    return f"{'  '.join(filter(None, parts))}\n{indented(item['content'], render.LIST_LINES)}".rstrip()


@command("handoff", example='"Full refunds work" --to bob --next "Round partial ones once"')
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
    """
    if (prefix := take or close) is None:
        with text_or_editor(text) as summary:
            created = terminal.run(hand_off, summary=summary, to=to, **fields)
        terminal.show(created, f"Handed off {created['entry']['id']}.")
        return
    if text is not None or any(fields.values()) or (close and (take or to)):
        raise click.UsageError("Give only one of TEXT, --take and --close.")
    entry = terminal.call().live_entry(terminal.full_id(prefix))
    if not entry.record.is_handoff:
        raise InvalidInput(f"{entry.id} is not a hand-off.", "`gitjournal briefing` lists those for you.")
    changes = {"status": vocabulary.DONE} if close else {"target_user": to or "me"}
    answer = terminal.run(update_entry, entry_id=entry.id, **changes)
    terminal.show(answer, render.entry(answer["entry"], None))


@command("list", todo, example="--mine", reads=True)
@options(
    list_todos,
    "assignee mine status",
    mine=Option(help="Only yours: assigned to you, or written by you and assigned to nobody."),
    status=Option(help="By default all that are unfinished.", completions=vocabulary.STATUSES),
)
@click.option("--all", "everything", is_flag=True, help="Finished ones too.")
@options(list_todos, "limit offset")
def show_todos(terminal: Terminal, status: str | None, everything: bool, **arguments: Any) -> None:
    """List to-dos."""
    if arguments["mine"]:
        arguments["assignee"] = None
    answer = terminal.run(list_todos, status=status or (None if everything else UNFINISHED), **arguments)
    terminal.show(answer, render.entry_list(answer, 'No to-dos. Add one: gitjournal todo add "…"'))


@command("add", todo, example='"Index the orders table" --to bob --due 2027-03-01')
@click.argument("text")
@options(
    create_entry,
    "assignee due parent_id tags cites",
    parent_id=Option("--plan", "ID", "The plan that it is a step of."),
)
def add_todo(terminal: Terminal, text: str, **fields: Any) -> None:
    """Add a to-do. A plan is an entry: gitjournal add TEXT --type plan."""
    if fields["parent_id"]:
        _check_kind(terminal, fields["parent_id"], vocabulary.PLAN)
    answer = terminal.run(create_entry, content=text_or_stdin(text), entry_type=vocabulary.TODO, **fields)
    terminal.show(answer, render.added(answer))


@command("set", todo, example="4839 --status in_progress --to alice")
@click.argument("entry_id", metavar="ID", type=IdPrefix)
@options(update_entry, "status assignee due", status=Option(help=f"{', '.join(vocabulary.STATUSES)}."))
def set_todo(terminal: Terminal, entry_id: int, **changes: Any) -> None:
    """Change a to-do. `none` removes its assignee or its day."""
    _update_todo(terminal, entry_id, **changes)


@command("done", todo, example="4839")
@click.argument("entry_id", metavar="ID", type=IdPrefix)
def done(terminal: Terminal, entry_id: int) -> None:
    """Mark a to-do as done."""
    _update_todo(terminal, entry_id, status=vocabulary.DONE)


def _update_todo(terminal: Terminal, entry_id: int, **changes: Any) -> None:
    _check_kind(terminal, entry_id, vocabulary.TODO)
    answer = terminal.run(update_entry, entry_id=entry_id, **changes)
    terminal.show(answer, render.entry(answer["entry"]))


def _check_kind(terminal: Terminal, entry_id: int, kind: str) -> None:
    record = terminal.call().live_entry(entry_id).record
    # A file from elsewhere may have a status under another type, and is then listed as a to-do.
    if record.kind != kind and not (kind == vocabulary.TODO and record.status):
        raise InvalidInput(f"{entry_id} is not a {kind}.", f"`gitjournal search --type {kind}` lists those.")


@command("briefing", reads=True)
def briefing(terminal: Terminal) -> None:
    """Show open flags, and what is new since your last briefing."""
    # Imported late, since it imports recall, which the other commands here do not need.
    from gitjournal.operations.briefing import get_briefing, sections

    answer = terminal.run(get_briefing)
    handoff_ids = {handoff["id"] for handoff in answer["handoffs"]}
    flags = pluralize(answer["activeFlags"]["count"], "open flag")
    text = f"{render.heading(answer['journal'])}: {count_entries(answer['entryCount'])}, {flags}"
    text += f"\nSync: {format_state(answer['sync'])}"
    if answer["inbox"]:
        text += f"\nInbox: {answer['inbox']:,} unread. See `gitjournal inbox`."
    for title, total, items in sections(answer):
        blocks = [
            render.entry(item, None if item["id"] in handoff_ids else render.LIST_LINES) for item in items
        ]
        if total > len(items) > 0:
            blocks.append(render.dim(f"{total - len(items):,} not shown"))
        text = render.paragraphs(text, render.section(title, blocks))
    terminal.show(answer, text)
