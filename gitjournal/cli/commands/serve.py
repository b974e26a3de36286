"""The commands that run servers: `serve` for MCP, and `web` for the console.

Heavy modules are imported late, so that an MCP client's handshake is answered quickly.
"""

import os
import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from gitjournal.cli.settings import absolute
from gitjournal.cli.terminal import Terminal, command
from gitjournal.journal.settings import Settings

if TYPE_CHECKING:
    from gitjournal.calls.context import CallContext
    from gitjournal.server.listener import SendAnswer


_HOST = "127.0.0.1"
_MCP_PORT = 7420
_WEB_PORT = 7421
_PORTS = click.IntRange(0, 65535)


# --allow-secret is for one command typed by a person, not for a process that keeps running.
@command("serve", example=None, refuses="json allow_secret")
@click.option(
    "--transport", type=click.Choice(["stdio", "http"]), default="stdio", help="How clients connect."
)
@click.option(
    "--host",
    metavar="ADDRESS",
    help=f"For http; {_HOST} by default. Beyond loopback it needs GITJOURNAL_HTTP_TOKEN.",
)
@click.option("--port", type=_PORTS, metavar="N", help=f"For http; {_MCP_PORT} by default, and 0 for any.")
@click.option(
    "--team-db", metavar="PATH", help="As --team, but a missing folder becomes a new journal. [TEAM_DB_PATH]"
)
@click.option("--db", metavar="PATH", help="The personal journal's folder. [DB_PATH]")
@click.option(
    "--tool-filter", metavar="A,-B", help="Groups, presets or tools to offer. [GITJOURNAL_TOOL_FILTER]"
)
def serve(terminal: Terminal, transport: str, host: str | None, port: int | None, **options: Any) -> None:
    """Run the MCP server for an agent.

    Example: claude mcp add gitjournal -- gitjournal serve
    """
    from pydantic import BaseModel

    # The MCP SDK defines hundreds of models and uses few. Building each on first use saves 6 MB and 0.2 s.
    BaseModel.model_config["defer_build"] = True
    from gitjournal.server.app import serve_stdio
    from gitjournal.server.heap import keep_heap_small

    if transport == "stdio" and (host, port) != (None, None):
        raise click.UsageError("--host and --port go with --transport http.")
    if "personal" in terminal.flags:
        raise click.UsageError(
            "A server does not take --personal. To offer only the personal journal, use --tool-filter personal."
        )
    settings = _settings(terminal, **options)
    if settings.tool_filter:
        from gitjournal.registry.tools import offered_tools

        # A mistyped filter must stop the server, not leave it with other tools than were meant.
        offered_tools(settings)
    keep_heap_small()
    if transport == "http":
        _serve_http(settings, (host or _HOST).strip("[]"), _MCP_PORT if port is None else port)
    else:
        serve_stdio(settings, _serve_request)


def _settings(terminal: Terminal, team_db: str | None, db: str | None, tool_filter: str | None) -> Settings:
    names_journal = bool(terminal.flags.keys() & {"team", "space"})
    if team_db and names_journal:
        raise click.UsageError("Give only one of --team-db, --team and --space: each names the journal.")
    # Only `serve` reads TEAM_DB_PATH and DB_PATH, since in a shell they often belong to another program.
    if not (team_db or names_journal or os.environ.get("GITJOURNAL_TEAM")):
        team_db = os.environ.get("TEAM_DB_PATH")
    if team_db:
        terminal.flags["team"] = team_db
    if tool_filter:
        terminal.flags["tool_filter"] = tool_filter
    personal = absolute(path) if (path := db or os.environ.get("DB_PATH")) else None
    return replace(terminal.settings, for_agent=True, creates_team=bool(team_db), personal=personal)


def _serve_request(resolve: "Callable[[], CallContext]", request: dict[str, Any], send: "SendAnswer") -> None:
    from gitjournal.cli.served import serve_request

    serve_request(resolve, request, send)


def _serve_http(settings: Settings, host: str, port: int) -> None:
    from gitjournal.server import http
    from gitjournal.server.app import serving

    # Removed from the environment, so that git and its hooks do not inherit it.
    endpoint = http.Endpoint(host, port, os.environ.pop(http.TOKEN_VARIABLE, "").strip() or None)
    with endpoint.listen() as listener, serving(settings, _serve_request, has_one_client=False) as server:
        address, *other_addresses = endpoint.addresses(listener)
        click.echo(f"Serving on {address}", err=True)
        for other_address in other_addresses:
            click.echo(f"If your client runs under another account: {other_address}", err=True)
        http.run(http.application(server, endpoint), listener)


@command("web", example="--port 8000", refuses="allow_secret")
@click.option(
    "--port", type=_PORTS, default=_WEB_PORT, metavar="N", help=f"{_WEB_PORT} by default; 0 for any."
)
def web(terminal: Terminal, port: int) -> None:
    """Browse the journal in a web console, for your account on this machine only."""
    from gitjournal.web.app import serve as serve_console

    def announce(url: str, with_token: str) -> None:
        terminal.report(url, url=url)
        click.secho("Open that address in your browser. Ctrl+C stops the console.", dim=True, err=True)
        if url != with_token:
            click.secho(f"If your browser runs under another account: {with_token}", dim=True, err=True)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        serve_console(terminal.settings, port, personal="personal" in terminal.flags, announce=announce)
