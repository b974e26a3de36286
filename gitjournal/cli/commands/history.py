"""Commands for history, undo, set-aside changes, conflicts and purging."""

import json
import sys
from contextlib import suppress
from typing import Any

import click

from gitjournal.calls.arguments import MAX_LISTED
from gitjournal.cli import render
from gitjournal.cli.operation_options import options
from gitjournal.cli.terminal import IdPrefix, Terminal, command, command_group
from gitjournal.cli.text import indented, one_line, pluralize, text_or_stdin
from gitjournal.errors import InvalidInput, NotFound
from gitjournal.journal.merging import all_set_aside
from gitjournal.journal.revisions import time_of
from gitjournal.operations import sync
from gitjournal.operations.conflicts import ConflictView, list_conflicts, resolve_conflict
from gitjournal.operations.history import Edits, EditView, RevisionView, get_history, own_last_commit, undo
from gitjournal.operations.purge import purge
from gitjournal.records import times
from gitjournal.records.paths import ID_DIGITS, id_of_path

set_aside = command_group("set-aside", "Recover changes that the remote would not take.", default="list")
conflicts = command_group("conflicts", "List and settle what two people changed at once.", default="list")


@command("history", example="4839", reads=True)
@click.argument("typed", metavar="[ID]", required=False)
@options(get_history, "limit offset")
def history(terminal: Terminal, typed: str | None, **page: Any) -> None:
    """Show who changed what, in one entry or in all."""
    # A file that was removed with `git rm` is only in history, and needs its whole id.
    is_in_history = typed and _is_whole_id(typed) and terminal.call().entries.touches(int(typed), 1)
    entry_id = terminal.full_id(typed) if typed and not is_in_history else typed
    answer = terminal.run(get_history, entry_id=entry_id, **page)
    revisions = map(_format_revision, answer["history"])
    terminal.show(answer, render.listing(revisions, "No changes yet.", answer["next_offset"]))


def _is_whole_id(typed: str) -> bool:
    return typed.isascii() and typed.isdigit() and len(typed) == ID_DIGITS


@command("undo", example="3f2a9c1 --dry-run")
@click.argument("commit", required=False)
@click.option("--dry-run", is_flag=True, help="Only show what would change.")
@click.option("--yes", "-y", is_flag=True, help="With no COMMIT, do not ask first.")
def undo_command(terminal: Terminal, commit: str | None, dry_run: bool, yes: bool) -> None:
    """Reverse a commit with a new one, keeping later edits. With no COMMIT, it offers your own last change."""
    if commit is None:
        commit = own_last_commit(terminal.call())
        if not (yes or dry_run or _confirm_undo(terminal, commit)):
            return
    answer = terminal.run(undo, commit=commit, dry_run=dry_run)
    terminal.show(answer, _format_edits(answer, "Would change" if dry_run else "Changed"))


def _confirm_undo(terminal: Terminal, commit: str) -> bool:
    """Shows what undoing would change, and asks for confirmation if standard input is a terminal."""
    preview = terminal.run(undo, commit=commit, dry_run=True)
    commit_data = terminal.call().clone.repository.objects.commit(commit)
    subject = one_line(commit_data.message.partition("\n")[0])
    last_change = f"Your last change, {times.local_text(time_of(commit_data.author))}:\n{indented(subject)}"
    terminal.show(preview, f"{last_change}\n\n{_format_edits(preview, 'Undoing it would change')}")
    if terminal.as_json or not preview["changed"]:
        return False
    if not sys.stdin.isatty():
        terminal.hint(f"Nothing was changed. To go ahead: gitjournal undo {commit[:10]}")
        return False
    return click.confirm("Undo it?", err=True)


def _format_revision(revision: RevisionView) -> str:
    commit = click.style(revision["commit"][:10], fg="yellow")
    time = render.dim(times.local_text(revision["timestamp"]))
    return f"{commit}  {render.heading(revision['author'])}  {time}  {_format_edit(revision)}"


def _format_edit(edit: EditView) -> str:
    lines = [f"{edit['action']} {click.style(str(edit['entry_id']), fg='cyan')}"]
    for change in edit["changes"]:
        field, before, after = change["field"], change.get("before"), change.get("after")
        if "diff" in change:
            diff = [line for line in indented(change["diff"]).split("\n") if not line.startswith("  @@")]
            lines += (click.style(line, fg=render.DIFF_COLORS.get(line[2:3])) for line in diff)
        elif field == "content":
            lines.append(indented(str(after or before), render.LIST_LINES))
        elif before is True or after is True:
            lines.append("  " + render.dim(field if after is True else f"no longer {field}"))
        else:
            text = " → ".join(json.dumps(value, ensure_ascii=False) for value in (before, after) if value)
            lines.append("  " + render.dim(f"{field}: {text}{'' if after else ' (removed)'}"))
    return "\n".join(lines)


def _format_edits(answer: Edits, verb: str) -> str:
    if not answer["changed"]:
        return "Nothing to change: the journal is already in that state."
    title = f"{verb} {pluralize(answer['changed'], 'file')}."
    return "\n".join([title, *map(_format_edit, answer["entries"])])


@command("list", set_aside)
def list_set_aside(terminal: Terminal) -> None:
    """List the set-aside changes, with the reason for each."""
    answer = terminal.run(sync.list_set_aside)
    # The notices would list the changes a second time.
    answer.pop("notices", None)
    changes = map(_format_set_aside, answer["set_aside"])
    terminal.show(answer, render.listing(changes, "Nothing is set aside."))


@command("show", set_aside, example="5be1")
@click.argument("name")
def show_set_aside(terminal: Terminal, name: str) -> None:
    """Print the files of a set-aside change in full."""
    answer = terminal.run(sync.show_set_aside, name=name)
    answer.pop("notices", None)
    terminal.show(answer, _format_set_aside(answer))


@command("restore", set_aside, example="5be1")
@click.argument("name")
def restore_set_aside(terminal: Terminal, name: str) -> None:
    """Reapply a set-aside change as a new commit, once the remote will accept it."""
    answer = terminal.run(sync.restore_set_aside, name=name)
    terminal.show(answer, _format_edits(answer, "Restored"))


@command("drop", set_aside, example="5be1")
@click.argument("name")
def drop_set_aside(terminal: Terminal, name: str) -> None:
    """Discard a set-aside change."""
    answer = terminal.run(sync.drop_set_aside, name=name)
    terminal.show(answer, f"Dropped {answer['name']}.")


def _format_set_aside(change: sync.SetAsideView) -> str:
    name = click.style(change["name"], fg="yellow")
    title = f"{name}  {one_line(change['author'])}  {times.local_text(change['timestamp'])}"
    lines = [title, indented(change["subject"]), indented(change["reason"])]
    lines += (f"  {one_line(path)}" for path in change.get("paths", ()))
    for path, text in change.get("files", {}).items():
        lines += [render.heading(path), indented(text or "(removed)")]
    return "\n".join(lines)


@command("list", conflicts, reads=True)
def show_conflicts(terminal: Terminal) -> None:
    """Show each open conflict, with its candidates and their authors."""
    answer = terminal.run(list_conflicts, limit=MAX_LISTED)
    terminal.show(answer, render.listing(map(_format_conflict, answer["conflicts"]), "No open conflicts."))


@command("resolve", conflicts, example="4839 --choice 1")
@click.argument("entry_id", metavar="ID", type=IdPrefix)
@click.option("--choice", type=int, metavar="N", help="The candidate to keep.")
@click.option("--content", metavar="TEXT", help="New text that combines them; `-` for standard input.")
@click.option("--digest", metavar="D", help="As listed. Refuses the choice if the conflict has changed.")
def resolve(terminal: Terminal, entry_id: int, **arguments: Any) -> None:
    """Settle a conflict."""
    arguments["digest"] = arguments["digest"] or _single_conflict_digest(terminal, entry_id)
    arguments["content"] = arguments["content"] and text_or_stdin(arguments["content"])
    answer = terminal.run(resolve_conflict, entry_id=entry_id, **arguments)
    terminal.show(answer, f"Settled {one_line(answer['field'])} of {entry_id}.")


def _single_conflict_digest(terminal: Terminal, entry_id: int) -> str:
    open_conflicts = terminal.run(list_conflicts, limit=MAX_LISTED)["conflicts"]
    digests = [str(conflict["digest"]) for conflict in open_conflicts if conflict["entry_id"] == entry_id]
    if not digests:
        raise NotFound(f"{entry_id} has no open conflict.", "`gitjournal conflicts` lists them.")
    if len(digests) > 1:
        advice = "Name one with --digest, from `gitjournal conflicts`."
        raise InvalidInput(f"{entry_id} has several conflicts.", advice)
    return digests[0]


def _format_conflict(conflict: ConflictView) -> str:
    entry_id = conflict["entry_id"]
    lines = [f"{click.style(str(entry_id), fg='cyan')}  {render.heading(conflict['field'])}"]
    for candidate in conflict["candidates"]:
        value = "(deleted the entry)" if candidate.get("deleted") else candidate["value"]
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        title = render.heading(f"[{candidate['choice']}] {candidate['author']}")
        if candidate["choice"] == conflict["standing"]:
            title += click.style("  (stands for now)", dim=True)
        lines += [title, indented(text or "(removed this field)")]
    how_to_settle = f"gitjournal conflicts resolve {entry_id} --digest {conflict['digest']} --choice N"
    return "\n".join([*lines, render.dim(how_to_settle)])


@command("purge", example="4839")
@click.argument("typed", metavar="ID")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def purge_command(terminal: Terminal, typed: str, yes: bool) -> None:
    """Remove an entry from all history, for a leaked secret. It cannot be undone."""
    full_id = _find_id_to_purge(terminal, typed)
    question = f"This removes {full_id} for good and, if it was shared, rewrites history for everyone. Go on?"
    with suppress(click.Abort):
        yes = yes or click.confirm(question, err=True)
    if not yes:
        raise InvalidInput("Nothing was purged, since it was not confirmed.", "Answer y, or add --yes.")
    answer = terminal.run(purge, entry_id=full_id)
    other_ids = ", ".join(str(purged_id) for purged_id in answer["ids"] if purged_id != answer["entry_id"])
    lines = [
        f"Purged {answer['entry_id']}, rewriting {pluralize(answer['rewritten'], 'commit')}.",
        other_ids and f"Purged too, as its other file names or exact copies: {other_ids}.",
        *(f"This backup still holds the text: {one_line(path)}" for path in answer["backups"]),
        answer["warning"],
    ]
    terminal.show(answer, "\n".join(filter(None, lines)))


def _find_id_to_purge(terminal: Terminal, typed: str) -> int:
    """Resolves an id prefix. A full id is not looked up, since its entry may be only in history or set aside."""
    if _is_whole_id(typed):
        return int(typed)
    try:
        return terminal.full_id(typed)
    except NotFound:
        changes = all_set_aside(terminal.call().clone.repository)
        all_ids = {id_of_path(path) for change in changes for path in change.changes}
        ids = {entry_id for entry_id in all_ids if str(entry_id).startswith(typed)}
        if len(ids) != 1:
            raise
        return ids.pop()
