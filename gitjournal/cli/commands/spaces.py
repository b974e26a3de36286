"""Commands for starting and joining team journals, and managing the joined ones (spaces)."""

import shlex
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from gitjournal.calls.searching import prepare_search
from gitjournal.cli import render
from gitjournal.cli.settings import absolute
from gitjournal.cli.terminal import ANY_JOURNAL, Terminal, command, command_group
from gitjournal.cli.text import count_entries, one_line, pluralize
from gitjournal.errors import InvalidInput, JournalError
from gitjournal.git.command import Timeouts
from gitjournal.git.repository import Repository
from gitjournal.journal import joining
from gitjournal.journal.locating import locate_team
from gitjournal.journal.settings import SETTING_READERS
from gitjournal.journal.spaces import Space, Spaces
from gitjournal.records.fields import with_settings
from gitjournal.records.paths import BINDING
from gitjournal.records.yaml_files import BadFile
from gitjournal.sync import rounds, sync_state
from gitjournal.sync.background import push_now

group = command_group("space", "Choose and set up the team journals that you have joined.", default="list")


@command("list", group, refuses="personal")
def list_spaces(terminal: Terminal) -> None:
    """Show each space, and which one is in use here."""
    spaces = Spaces(terminal.settings.home)
    path_in_use = None
    with suppress(JournalError):
        path_in_use = locate_team(terminal.settings)
    views = [
        _view(space, default=space == spaces.default(may_be_missing=True), in_use=space.path == path_in_use)
        for space in spaces.all()
    ]
    text = render.listing(map(_format_space, views), "No spaces. Join one: gitjournal join URL")
    terminal.report(text, spaces=views)


@command("use", group, example="payments", refuses=ANY_JOURNAL)
@click.argument("name")
def use(terminal: Terminal, name: str) -> None:
    """Make a space the default, for folders that name none."""
    spaces = Spaces(terminal.settings.home)
    space = spaces.named(name)
    spaces.use(space)
    terminal.report(f"The default space is {one_line(space.name)}.", **_view(space))


@command("configure", group, example="payments --interval-ms 2000 --automatic true", refuses="personal")
@click.argument("name", required=False)
@click.option("--automatic", metavar="true|false", help="Whether it syncs automatically.")
def configure(terminal: Terminal, name: str | None, automatic: str | None) -> None:
    """Set how a space syncs: --automatic, and --interval-ms from 250 to 300000."""
    space = _select_space(terminal, name)
    if "interval_ms" in terminal.flags:
        space = replace(space, interval_ms=terminal.settings.interval_ms)
    if automatic is not None:
        try:
            space = replace(space, automatic=SETTING_READERS["sync"](automatic))
        except ValueError:
            raise click.UsageError("--automatic: expected true or false.") from None
    Spaces(terminal.settings.home).add(space)
    view = _view(space)
    terminal.report(_format_space(view), **view)


@command("bind", group, example="payments", refuses="personal")
@click.argument("name", required=False)
def bind(terminal: Terminal, name: str | None) -> None:
    """Write .gitjournal.yaml, so that this project uses this space and teammates can join with no address."""
    space = _select_space(terminal, name)
    file = terminal.context.checkout.root / BINDING
    view = _view(space, file=str(file))
    binding = {key: view[key] for key in ("remote", "branch", "name")}
    try:
        file.write_bytes(with_settings(file.read_bytes() if file.exists() else b"", binding))
    except BadFile as error:
        raise InvalidInput(f"{file} cannot be read: {error}.", "Fix or remove it.") from None
    bound = one_line(f"{space.name} ({view['remote']})" if view["remote"] else space.name)
    terminal.report(f"Wrote {file}, which names the journal {bound}. Commit it with your code.", **view)


@command("leave", group, example="payments", refuses=ANY_JOURNAL)
@click.argument("name")
def leave(terminal: Terminal, name: str) -> None:
    """Stop using a space. Its folder stays, with any work that is not pushed."""
    spaces = Spaces(terminal.settings.home)
    space = spaces.named(name, may_be_missing=True)
    if not space.is_present:
        spaces.remove(space)
        terminal.report(f"Left {one_line(space.name)}, whose folder is missing.", **_view(space))
        return
    clone = terminal.context.open_team(space.name)
    repository = clone.repository
    notices: list[str] = []
    if sync_state.has_unpushed(repository):
        push_now(clone, notices)
    state = sync_state.describe(clone)
    unshared = state["unpushed"] + state.get("setAside", 0) + len(repository.worktree.uncommitted_paths())
    spaces.remove(space)
    if not space.remote:
        advice = "It has no remote, so that is the only copy."
    elif unshared:
        advice = f"It holds {pluralize(unshared, 'change')} that the team does not have. To share it all:\n"
        advice += shlex.join(
            ["gitjournal", "join", space.remote, str(space.path), "--branch", repository.branch]
        )
    else:
        advice = "The team has everything in it, so you may remove it."
    text = f"Left {one_line(space.name)}. Its folder stays: {space.path}\n{advice}"
    terminal.report(text, notices, **_view(space, unpushed=unshared))


def _select_space(terminal: Terminal, name: str | None) -> Space:
    if name and terminal.flags.keys() & {"team", "space"}:
        raise click.UsageError("Name the space once: leave out --team and --space.")
    spaces = Spaces(terminal.settings.home)
    if space := spaces.named(name) if name else spaces.at(locate_team(terminal.settings)):
        return space
    raise InvalidInput("The journal in use is not a joined space.", "Name one from `gitjournal space list`.")


def _view(space: Space, **more: object) -> dict[str, Any]:
    """Describes a space. The remote is read from the clone, since the user may have changed it with git."""
    remote = space.remote
    if space.is_present:
        with closing(Repository(space.path)) as repository:
            remote = repository.remote_url
    location = {"name": space.name, "path": str(space.path), "remote": remote, "branch": space.branch}
    return {**location, "automatic": space.automatic, "interval_ms": space.interval_ms, **more}


def _format_space(view: dict[str, Any]) -> str:
    marks = [label for key, label in (("default", "default"), ("in_use", "in use here")) if view.get(key)]
    rows = [
        ("  Remote", f"{view['remote']} ({view['branch']})" if view["remote"] else "none"),
        ("  Folder", view["path"]),
        ("  Automatic", view["automatic"] if view["automatic"] is None else str(view["automatic"]).lower()),
        ("  Interval", view["interval_ms"] and f"{view['interval_ms']:,} ms"),
    ]
    return f"{render.heading(view['name'])}  {render.dim(', '.join(marks))}\n{render.table(rows)}"


_branch = click.option(
    "--branch", metavar="B", help="Such as `journal`, to share a code repository's remote."
)
_name = click.option("--name", metavar="N", help="Your name for this space; by default the journal's own.")


@command("init", example="--remote git@github.com:acme/memory.git", refuses="space personal")
@click.argument("path", required=False)
@click.option("--remote", metavar="URL", help="The git repository that the team shares.")
@_branch
@_name
@click.option("--public", is_flag=True, help="Allow a remote that anyone can read.")
def init(terminal: Terminal, path: str | None, remote: str | None, **options: Any) -> None:
    """Start a team journal, or give a remote to one that has none."""
    folder = _clone_folder(terminal, path)
    joined = joining.init(terminal.settings, folder, remote, progress=terminal.progress, **options)
    _finish_joining(terminal, joined)


@command("join", example="git@github.com:acme/memory.git", refuses="space personal")
@click.argument("url", required=False)
@click.argument("path", required=False)
@_branch
@_name
def join(terminal: Terminal, url: str | None, path: str | None, **options: Any) -> None:
    """Join a team's journal. With no URL, the one that .gitjournal.yaml names, or the clone that you are in."""
    folder = _clone_folder(terminal, path)
    joined = joining.join(terminal.settings, url, folder, progress=terminal.progress, **options)
    _finish_joining(terminal, joined)


def _clone_folder(terminal: Terminal, path: str | None) -> Path | None:
    if path and "team" in terminal.flags:
        raise click.UsageError("Give the folder as PATH or with --team, not both.")
    return absolute(path) if path else terminal.settings.team


def _finish_joining(terminal: Terminal, joined: joining.Joined) -> None:
    space = joined.space
    terminal.settings = replace(terminal.settings, team=space.path, space=None)
    call = terminal.call()
    if space.remote and (sync_state.has_unpushed(call.clone.repository) or call.clone.manifest.review):
        terminal.progress("Syncing", 0, 0)
        call.notices.extend(rounds.sync(call.clone, Timeouts()).notices)
    elif space.remote and joined.is_fresh_clone:
        sync_state.record_success(call.clone)
    if count := call.entries.count():
        prepare_search(call, 0)
    if (default := Spaces(terminal.settings.home).default(may_be_missing=True)) != space:
        call.notices.append(
            f"Your default space is still {default.name}. Choose this one with --space {shlex.quote(space.name)}."
        )
    if not (call.clone.settings.author or call.clone.identity.name):
        call.notices.append(
            "git has no name for you, so no flag counts as yours. "
            "Set TEAM_AUTHOR to your name, or give git a user.name."
        )
    view = _view(space, created=joined.is_new, entryCount=count)
    terminal.report(_format_joined(view), call.notices, **view)


def _format_joined(view: dict[str, Any]) -> str:
    title = f"Joined the journal {view['name']}, with {count_entries(view['entryCount'])}."
    if view["created"]:
        title = f"Started the journal {view['name']}."
    rows = [("Folder", view["path"])]
    if remote := view["remote"]:
        rows += [
            ("Remote", f"{remote} ({view['branch']})"),
            ("Readers", "Whoever can read that repository: a journal is as public as its remote."),
            ("Teammates", shlex.join(["gitjournal", "join", remote, "--branch", view["branch"] or ""])),
        ]
    else:
        rows.append(("To share it", f"gitjournal init {shlex.quote(view['path'])} --remote URL"))
    rows.append(("For agents", "gitjournal install, in your code checkout"))
    return f"{render.heading(title)}\n{render.table(rows)}"
