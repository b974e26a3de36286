"""Commands for history, undo, set-aside changes, conflicts and purging."""

import json
import sys
from typing import Any, cast

import click

from gitjournal.calls.arguments import MAX_LISTED
from gitjournal.calls.declaration import Answer
from gitjournal.cli import render
from gitjournal.cli.operation_options import page_options
from gitjournal.cli.terminal import ShownT, Terminal, command, command_group
from gitjournal.cli.text import indented, one_line, pluralize, text_or_stdin
from gitjournal.errors import InvalidInput, NotFound
from gitjournal.journal.merging import all_set_aside
from gitjournal.journal.revisions import time_of
from gitjournal.operations.conflicts import ConflictPage, ConflictView, resolve_conflict
from gitjournal.operations.conflicts import list_conflicts as team_list_conflicts
from gitjournal.operations.history import Edits, EditView, RevisionView, get_history, own_last_commit
from gitjournal.operations.history import undo as team_undo
from gitjournal.operations.purge import Purged
from gitjournal.operations.purge import purge as purge_operation
from gitjournal.operations.sync import SetAsideView
from gitjournal.operations.sync import drop_set_aside as drop_set_aside_operation
from gitjournal.operations.sync import list_set_aside as list_set_aside_operation
from gitjournal.operations.sync import restore_set_aside as restore_set_aside_operation
from gitjournal.operations.sync import show_set_aside as show_set_aside_operation
from gitjournal.records import times
from gitjournal.records.paths import ID_DIGITS, id_of_path

_DIFF_COLORS = {"+": "green", "-": "red"}

set_aside = command_group("set-aside", "Recover changes that the remote would not take.", default="list")


@command("history", reads=True)
@click.argument("entry_id", metavar="[ID]", required=False)
@page_options
def history(terminal: Terminal, entry_id: str | None, **page: Any) -> None:
    """Show who changed what, in one entry or in all.

    Example: gitjournal history 4839
    """
    answer = terminal.run(
        get_history, entry_id=entry_id and terminal.full_id(entry_id, or_removed=True), **page
    )
    terminal.show(
        answer,
        lambda result: render.listing(
            result["history"], _format_revision, "No changes yet.", result["next_offset"]
        ),
    )


@command("undo")
@click.argument("commit", required=False)
@click.option("--dry-run", is_flag=True, help="Only show what would change.")
@click.option("--yes", "-y", is_flag=True, help="With no COMMIT, do not ask first.")
def undo(terminal: Terminal, commit: str | None, dry_run: bool, yes: bool) -> None:
    """Reverse a commit with a new one, keeping later edits. With no COMMIT, it offers your own last change.

    Example: gitjournal undo 3f2a9c1 --dry-run
    """
    if commit is None:
        with terminal.progress:
            commit = own_last_commit(terminal.call())
        if not (yes or dry_run or _confirm_undo(terminal, commit)):
            return
    verb = "Would change" if dry_run else "Changed"
    terminal.show(
        terminal.run(team_undo, commit=commit, dry_run=dry_run), lambda result: _format_edits(result, verb)
    )


def _confirm_undo(terminal: Terminal, commit: str) -> bool:
    """Shows what undoing would change, and asks for confirmation if standard input is a terminal."""
    preview = terminal.run(team_undo, commit=commit, dry_run=True)
    commit_data = terminal.call().clone.repository.objects.commit(commit)
    subject = one_line(commit_data.message.partition("\n")[0])
    last_change = f"Your last change, {times.local_text(time_of(commit_data.author))}:\n{indented(subject)}"
    terminal.show(
        preview, lambda result: f"{last_change}\n\n{_format_edits(result, 'Undoing it would change')}"
    )
    if terminal.as_json or not preview["changed"]:
        return False
    if not sys.stdin.isatty():
        terminal.hint(f"Nothing was changed. To go ahead: gitjournal undo {commit[:10]}")
        return False
    return click.confirm("Undo it?", err=True)


@command("list", set_aside)
def list_set_aside(terminal: Terminal) -> None:
    """List the set-aside changes, with the reason for each.

    Example: gitjournal set-aside
    """
    answer = _without_notices(terminal.run(list_set_aside_operation))
    terminal.show(
        answer, lambda result: render.listing(result["set_aside"], _format_set_aside, "Nothing is set aside.")
    )


@command("show", set_aside)
@click.argument("name")
def show_set_aside(terminal: Terminal, name: str) -> None:
    """Print the files of a set-aside change in full.

    Example: gitjournal set-aside show 5be1
    """
    terminal.show(_without_notices(terminal.run(show_set_aside_operation, name=name)), _format_set_aside)


@command("restore", set_aside)
@click.argument("name")
def restore_set_aside(terminal: Terminal, name: str) -> None:
    """Reapply a set-aside change as a new commit, once the remote will accept it.

    Example: gitjournal set-aside restore 5be1
    """
    terminal.show(
        terminal.run(restore_set_aside_operation, name=name), lambda result: _format_edits(result, "Restored")
    )


@command("drop", set_aside)
@click.argument("name")
def drop_set_aside(terminal: Terminal, name: str) -> None:
    """Discard a set-aside change.

    Example: gitjournal set-aside drop 5be1
    """
    terminal.show(
        terminal.run(drop_set_aside_operation, name=name), lambda result: f"Dropped {result['name']}."
    )


def _without_notices(answer: ShownT) -> ShownT:
    """Drops the notices, which would list the set-aside changes a second time."""
    cast(Answer, answer).pop("notices", None)
    return answer


def _format_revision(revision: RevisionView) -> str:
    commit = click.style(revision["commit"][:10], fg="yellow")
    author = render.heading(one_line(revision["author"]))
    time = click.style(times.local_text(revision["timestamp"]), dim=True)
    return f"{commit}  {author}  {time}  {_format_edit(revision)}"


def _format_edit(edit: EditView) -> str:
    lines = [f"{edit['action']} {click.style(str(edit['entry_id']), fg='cyan')}"]
    for change in edit["changes"]:
        if "diff" in change:
            diff_lines = [
                line for line in indented(change["diff"]).split("\n") if not line.startswith("  @@")
            ]
            lines += [click.style(line, fg=_DIFF_COLORS.get(line[2:3])) for line in diff_lines]
        elif change["field"] == "content":
            lines.append(indented(change["after"] or change["before"], 6))
        elif change["before"] is True or change["after"] is True:
            negation = "" if change["after"] is True else "no longer "
            lines.append(click.style(f"  {negation}{one_line(change['field'])}", dim=True))
        else:
            values = [value for value in (change["before"], change["after"]) if value]
            text = one_line(" → ".join(json.dumps(value, ensure_ascii=False) for value in values))
            removed = "" if change["after"] else " (removed)"
            lines.append(click.style(f"  {one_line(change['field'])}: {text}{removed}", dim=True))
    return "\n".join(lines)


def _format_edits(answer: Edits, verb: str) -> str:
    if not answer["changed"]:
        return "Nothing to change: the journal is already in that state."
    return "\n".join(
        [f"{verb} {pluralize(answer['changed'], 'file')}.", *map(_format_edit, answer["entries"])]
    )


def _format_set_aside(change: SetAsideView) -> str:
    name = click.style(change["name"], fg="yellow")
    title = f"{name}  {one_line(change['author'])}  {times.local_text(change['timestamp'])}"
    paths = [f"  {one_line(path)}" for path in change.get("paths", ())]
    files = [
        f"{render.heading(one_line(path))}\n{indented(text or '(removed)')}"
        for path, text in change.get("files", {}).items()
    ]
    return "\n".join([title, indented(change["subject"]), indented(change["reason"]), *paths, *files])


conflicts = command_group("conflicts", "List and settle what two people changed at once.", default="list")


@command("list", conflicts, reads=True)
def list_conflicts(terminal: Terminal) -> None:
    """Show each open conflict, with its candidates and their authors.

    Example: gitjournal conflicts
    """
    terminal.show(terminal.run(team_list_conflicts, limit=MAX_LISTED), _format_conflicts)


@command("resolve", conflicts)
@click.argument("entry_id", metavar="ID")
@click.option("--choice", type=int, metavar="N", help="The candidate to keep.")
@click.option("--content", metavar="TEXT", help="New text that combines them; `-` for standard input.")
@click.option(
    "--digest", metavar="D", help="As listed. Refuses the choice if the conflict has changed since."
)
def resolve(
    terminal: Terminal, entry_id: str, choice: int | None, content: str | None, digest: str | None
) -> None:
    """Settle a conflict.

    Example: gitjournal conflicts resolve 4839 --choice 1
    """
    full_id = terminal.full_id(entry_id)
    answer = terminal.run(
        resolve_conflict,
        entry_id=full_id,
        digest=digest or _single_conflict_digest(terminal, full_id),
        choice=choice,
        content=content and text_or_stdin(content),
    )
    terminal.show(answer, lambda result: f"Settled {one_line(result['field'])} of {full_id}.")


def _single_conflict_digest(terminal: Terminal, entry_id: int) -> str:
    open_conflicts = terminal.run(team_list_conflicts, limit=MAX_LISTED)["conflicts"]
    digests = [str(conflict["digest"]) for conflict in open_conflicts if conflict["entry_id"] == entry_id]
    if not digests:
        raise NotFound(f"{entry_id} has no open conflict.", "`gitjournal conflicts` lists them.")
    if len(digests) > 1:
        raise InvalidInput(
            f"{entry_id} has several conflicts.", "Name one with --digest, from `gitjournal conflicts`."
        )
    return digests[0]


def _format_conflicts(answer: ConflictPage) -> str:
    return "\n\n".join(map(_format_conflict, answer["conflicts"])) or "No open conflicts."


def _format_conflict(conflict: ConflictView) -> str:
    lines = [
        f"{click.style(str(conflict['entry_id']), fg='cyan')}  {render.heading(one_line(conflict['field']))}"
    ]
    for candidate in conflict["candidates"]:
        value = candidate["value"]
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        title = render.heading(f"[{candidate['choice']}] {one_line(candidate['author'])}")
        if candidate["choice"] == conflict["standing"]:
            title += click.style("  (stands for now)", dim=True)
        if candidate.get("deleted"):
            text = "(deleted the entry)"
        lines += [title, indented(text or "(removed this field)")]
    resolve_command = (
        f"gitjournal conflicts resolve {conflict['entry_id']} --digest {conflict['digest']} --choice N"
    )
    return "\n".join([*lines, click.style(resolve_command, dim=True)])


@command("purge")
@click.argument("entry_id", metavar="ID")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def purge(terminal: Terminal, entry_id: str, yes: bool) -> None:
    """Remove an entry from all history, for a leaked secret. It cannot be undone.

    Example: gitjournal purge 4839
    """
    full_id = _find_id_to_purge(terminal, entry_id)
    question = f"This removes {full_id} for good and, if it was shared, rewrites history for everyone. Go on?"
    try:
        is_confirmed = yes or click.confirm(question, err=True)
    except click.Abort:
        is_confirmed = False
    if not is_confirmed:
        raise InvalidInput("Nothing was purged, since it was not confirmed.", "Answer y, or add --yes.")
    terminal.show(terminal.run(purge_operation, entry_id=full_id), _format_purged)


def _find_id_to_purge(terminal: Terminal, typed: str) -> int:
    """Resolves an id prefix. A full id is not looked up, since its entry may be only in history or set aside."""
    if typed.isascii() and typed.isdigit() and len(typed) == ID_DIGITS:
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


def _format_purged(answer: Purged) -> str:
    other_ids = ", ".join(str(purged_id) for purged_id in answer["ids"] if purged_id != answer["entry_id"])
    lines = [
        f"Purged {answer['entry_id']}, rewriting {pluralize(answer['rewritten'], 'commit')}.",
        other_ids and f"Purged too, as its other file names or exact copies: {other_ids}.",
        *(f"This backup still holds the text: {one_line(path)}" for path in answer["backups"]),
        answer["warning"],
    ]
    return "\n".join(filter(None, lines))
