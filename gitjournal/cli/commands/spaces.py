"""Commands for starting and joining team journals, and managing the joined ones (spaces)."""

import shlex
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import NotRequired

import click

from gitjournal.calls.declaration import Answer
from gitjournal.calls.searching import prepare_search
from gitjournal.cli import render
from gitjournal.cli.settings import absolute
from gitjournal.cli.terminal import ANY_JOURNAL, Terminal, command, command_group, with_notices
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

space = command_group("space", "Choose and set up the team journals that you have joined.", default="list")


class _SpaceView(Answer):
    name: str
    path: str
    remote: str | None
    branch: str | None
    automatic: bool | None
    interval_ms: int | None
    default: NotRequired[bool]
    in_use: NotRequired[bool]
    file: NotRequired[str]
    unpushed: NotRequired[int]


class _SpaceList(Answer):
    spaces: list[_SpaceView]


@command("list", space, refuses="personal")
def list_spaces(terminal: Terminal) -> None:
    """Show each space, and which one is in use here.

    Example: gitjournal space list
    """
    spaces = Spaces(terminal.settings.home)
    path_in_use = None
    with suppress(JournalError):
        path_in_use = locate_team(terminal.settings)
    views: list[_SpaceView] = [
        {
            **_space_view(joined),
            "default": joined == spaces.default(may_be_missing=True),
            "in_use": joined.path == path_in_use,
        }
        for joined in spaces.all()
    ]
    terminal.show(
        _SpaceList(success=True, spaces=views),
        lambda result: render.listing(
            result["spaces"], _format_space, "No spaces. Join one: gitjournal join URL"
        ),
    )


@command("use", space, refuses=ANY_JOURNAL)
@click.argument("name")
def use(terminal: Terminal, name: str) -> None:
    """Make a space the default, for folders that name none.

    Example: gitjournal space use payments
    """
    spaces = Spaces(terminal.settings.home)
    selected_space = spaces.named(name)
    spaces.use(selected_space)
    terminal.show(
        _space_answer(selected_space), lambda result: f"The default space is {one_line(selected_space.name)}."
    )


@command("configure", space, refuses="personal")
@click.argument("name", required=False)
@click.option("--automatic", metavar="true|false", help="Whether it syncs automatically.")
def configure(terminal: Terminal, name: str | None, automatic: str | None) -> None:
    """Set how a space syncs: --automatic, and --interval-ms from 250 to 300000.

    Example: gitjournal space configure payments --interval-ms 2000 --automatic true
    """
    selected_space = _select_space(terminal, name)
    if "interval_ms" in terminal.flags:
        selected_space = replace(selected_space, interval_ms=terminal.settings.interval_ms)
    if automatic is not None:
        try:
            selected_space = replace(selected_space, automatic=SETTING_READERS["sync"](automatic))
        except ValueError:
            raise click.UsageError("--automatic: expected true or false.") from None
    Spaces(terminal.settings.home).add(selected_space)
    terminal.show(_space_answer(selected_space), _format_space)


@command("bind", space, refuses="personal")
@click.argument("name", required=False)
def bind(terminal: Terminal, name: str | None) -> None:
    """Write .gitjournal.yaml, so that this project uses this space and teammates can join with no address.

    Example: gitjournal space bind payments
    """
    view = _space_answer(_select_space(terminal, name))
    file = terminal.context.checkout.root / BINDING
    try:
        binding_yaml = with_settings(
            file.read_bytes() if file.exists() else b"",
            {"remote": view["remote"], "branch": view["branch"], "name": view["name"]},
        )
    except BadFile as error:
        raise InvalidInput(f"{file} cannot be read: {error}.", "Fix or remove it.") from None
    file.write_bytes(binding_yaml)
    view["file"] = str(file)
    bound = one_line(f"{view['name']} ({view['remote']})" if view["remote"] else view["name"])
    terminal.show(
        view, lambda result: f"Wrote {file}, which names the journal {bound}. Commit it with your code."
    )


@command("leave", space, refuses=ANY_JOURNAL)
@click.argument("name")
def leave(terminal: Terminal, name: str) -> None:
    """Stop using a space. Its folder stays, with any work that is not pushed.

    Example: gitjournal space leave payments
    """
    spaces = Spaces(terminal.settings.home)
    notices: list[str] = []
    selected_space = spaces.named(name, may_be_missing=True)
    if not selected_space.is_present:
        spaces.remove(selected_space)
        terminal.show(
            _space_answer(selected_space),
            lambda result: f"Left {one_line(selected_space.name)}, whose folder is missing.",
        )
        return
    clone = terminal.context.open_team(selected_space.name)
    if sync_state.has_unpushed(clone.repository):
        push_now(clone, notices)
    state = sync_state.describe(clone)
    unshared_count = (
        state["unpushed"] + state.get("setAside", 0) + len(clone.repository.worktree.uncommitted_paths())
    )
    spaces.remove(selected_space)
    if not selected_space.remote:
        advice = "It has no remote, so that is the only copy."
    elif unshared_count:
        advice = (
            f"It holds {pluralize(unshared_count, 'change')} that the team does not have. To share it all:\n"
        )
        advice += shlex.join(
            [
                "gitjournal",
                "join",
                selected_space.remote,
                str(selected_space.path),
                "--branch",
                clone.repository.branch,
            ]
        )
    else:
        advice = "The team has everything in it, so you may remove it."
    answer = with_notices(_space_answer(selected_space), notices)
    answer["unpushed"] = unshared_count
    terminal.show(
        answer,
        lambda result: (
            f"Left {one_line(selected_space.name)}. Its folder stays: {selected_space.path}\n{advice}"
        ),
    )


def _select_space(terminal: Terminal, name: str | None) -> Space:
    if name and terminal.flags.keys() & {"team", "space"}:
        raise click.UsageError("Name the space once: leave out --team and --space.")
    spaces = Spaces(terminal.settings.home)
    selected_space = spaces.named(name) if name else spaces.at(locate_team(terminal.settings))
    if selected_space is None:
        raise InvalidInput(
            "The journal in use is not a joined space.", "Name one from `gitjournal space list`."
        )
    return selected_space


def _space_view(joined: Space) -> _SpaceView:
    """Describes a space. The remote is read from the clone, since the user may have changed it with git."""
    remote = joined.remote
    if joined.is_present:
        with closing(Repository(joined.path)) as repository:
            remote = repository.remote_url
    return _SpaceView(
        name=joined.name,
        path=str(joined.path),
        remote=remote,
        branch=joined.branch,
        automatic=joined.automatic,
        interval_ms=joined.interval_ms,
    )


def _space_answer(joined: Space) -> _SpaceView:
    return {"success": True, **_space_view(joined)}


def _format_space(view: _SpaceView) -> str:
    marks = [label for key, label in (("default", "default"), ("in_use", "in use here")) if view.get(key)]
    rows = [
        ("  Remote", f"{view['remote']} ({view['branch']})" if view["remote"] else "none"),
        ("  Folder", view["path"]),
        ("  Automatic", view["automatic"] if view["automatic"] is None else str(view["automatic"]).lower()),
        ("  Interval", view["interval_ms"] and f"{view['interval_ms']:,} ms"),
    ]
    return f"{render.heading(one_line(view['name']))}  {click.style(', '.join(marks), dim=True)}\n{render.table(rows)}"


_branch_option = click.option(
    "--branch", metavar="B", help="Such as `journal`, to share a code repository's remote."
)
_name_option = click.option(
    "--name", metavar="N", help="Your name for this space; by default the journal's own."
)


class _Joined(_SpaceView):
    created: bool
    entryCount: int


@command("init", refuses="space personal")
@click.argument("path", required=False)
@click.option("--remote", metavar="URL", help="The git repository that the team shares.")
@_branch_option
@_name_option
@click.option("--public", is_flag=True, help="Allow a remote that anyone can read.")
def init(
    terminal: Terminal,
    path: str | None,
    remote: str | None,
    branch: str | None,
    name: str | None,
    public: bool,
) -> None:
    """Start a team journal, or give a remote to one that has none.

    Example: gitjournal init --remote git@github.com:acme/memory.git
    """
    with terminal.progress:
        folder = _clone_folder(terminal, path)
        joined_space = joining.init(
            terminal.settings,
            folder,
            remote,
            branch=branch,
            name=name,
            public=public,
            progress=terminal.progress,
        )
    _finish_joining(terminal, joined_space)


@command("join", refuses="space personal")
@click.argument("url", required=False)
@click.argument("path", required=False)
@_branch_option
@_name_option
def join(terminal: Terminal, url: str | None, path: str | None, branch: str | None, name: str | None) -> None:
    """Join a team's journal. With no URL, the one that .gitjournal.yaml names, or the clone that you are in.

    Example: gitjournal join git@github.com:acme/memory.git
    """
    with terminal.progress:
        folder = _clone_folder(terminal, path)
        joined_space = joining.join(
            terminal.settings, url, folder, branch=branch, name=name, progress=terminal.progress
        )
    _finish_joining(terminal, joined_space)


def _clone_folder(terminal: Terminal, path: str | None) -> Path | None:
    if path and "team" in terminal.flags:
        raise click.UsageError("Give the folder as PATH or with --team, not both.")
    return absolute(path) if path else terminal.settings.team


def _finish_joining(terminal: Terminal, joined_space: joining.Joined) -> None:
    space = joined_space.space
    terminal.settings = replace(terminal.settings, team=space.path, space=None)
    with terminal.progress:
        call = terminal.call()
        if space.remote and (sync_state.has_unpushed(call.clone.repository) or call.clone.manifest.review):
            terminal.progress("Syncing", 0, 0)
            call.notices.extend(rounds.sync(call.clone, Timeouts()).notices)
        elif space.remote and joined_space.is_fresh_clone:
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
    answer: _Joined = {
        "success": True,
        "created": joined_space.is_new,
        **_space_view(space),
        "entryCount": count,
    }
    terminal.show(with_notices(answer, call.notices), _format_joined)


def _format_joined(answer: _Joined) -> str:
    name = one_line(answer["name"])
    entries = count_entries(answer["entryCount"])
    title = (
        f"Started the journal {name}." if answer["created"] else f"Joined the journal {name}, with {entries}."
    )
    rows = [("Folder", answer["path"])]
    if remote := answer["remote"]:
        rows += [
            ("Remote", f"{remote} ({answer['branch']})"),
            ("Readers", "Whoever can read that repository: a journal is as public as its remote."),
            (
                "Teammates",
                f"gitjournal join {shlex.quote(remote)} --branch {shlex.quote(answer['branch'] or '')}",
            ),
        ]
    else:
        rows.append(("To share it", f"gitjournal init {shlex.quote(answer['path'])} --remote URL"))
    rows.append(("For agents", "gitjournal install, in your code checkout"))
    return f"{render.heading(title)}\n{render.table(rows)}"
