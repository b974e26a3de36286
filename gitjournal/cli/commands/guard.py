"""The `guard` command, which checks a change against the team's triggers."""

import os
import sys

import click

from gitjournal.cli import render
from gitjournal.cli.terminal import Terminal, command
from gitjournal.cli.text import one_line
from gitjournal.errors import JournalError, disk_errors, unexpected
from gitjournal.operations.guard import LessonView, guard, skipped


@command("guard", example="--base origin/main", reads=True, refuses="personal")
@click.option("--staged", is_flag=True, help="Only what is staged for the next commit.")
@click.option("--base", metavar="REV", help="All changes since the merge base with this branch or commit.")
def guard_command(terminal: Terminal, staged: bool, base: str | None) -> None:
    """Check changes against the team's lessons.

    By default it checks uncommitted changes, including untracked files. It exits with 1 if a lesson blocks them.
    """
    if staged and base is not None:
        raise click.UsageError("Give --staged or --base, not both.")
    if base == "":
        raise click.UsageError("--base is empty. Give a branch or commit, such as origin/main.")
    try:
        with disk_errors():
            answer = terminal.run(guard, staged=staged, base=base, index_file=os.getenv("GIT_INDEX_FILE"))
    except Exception as error:
        # This runs in commit hooks, where only a lesson may stop the commit.
        if not staged:
            raise
        answer = skipped(str(error if isinstance(error, JournalError) else unexpected(error)))
    if "skipped" in answer:
        text = f"Nothing was checked. {one_line(answer['skipped'])}"
    else:
        text = render.listing(map(_format_lesson, answer["lessons"]), "These changes set off no lesson.")
    terminal.show(answer, text)
    if answer["blocked"]:
        sys.exit(1)


def _format_lesson(lesson: LessonView) -> str:
    label = click.style(lesson["enforce"], fg="red" if lesson["enforce"] == "block" else "yellow", bold=True)
    places = [
        f"{one_line(place['path'])}{f':{line}' if (line := place['line']) else ''}: "
        f"{label}: matches {one_line(place['trigger'])}"
        for place in lesson["places"]
    ]
    text = "\n".join([*places, render.entry(lesson["entry"], None)])
    return f"{text}\n  {one_line(lesson['who_can_lift'])}" if lesson["who_can_lift"] else text
