"""The `gitjournal` command."""

import atexit
import gc
import importlib
import os
import stat
import sys
import threading
from contextlib import suppress

import click

from gitjournal.cli.shared_options import shared_options
from gitjournal.version import __version__

SECTIONS = {
    "Every day": "why search add show inbox flag resolve handoff sync web",
    "Start": "demo init join install uninstall completion doctor",
    "Entries": "edit rate delete archive recent recall guard todo link",
    "Overview": "briefing flags tidy graph tags stats usage reindex",
    "Sharing": "status check service notify propose review",
    "Team": "space member vouch",
    "Recovery": "conflicts history undo set-aside restore purge",
    "Moving": "import export backup",
    "Run by programs": "serve action merge-driver hook",
}
# A module is imported only when one of its commands runs.
_COMMANDS_OF_MODULE = {
    "demo": "demo",
    "doctor": "doctor",
    "entries": "add show edit rate delete recent search archive",
    "exchange": "import export backup restore",
    "flags": "flag flags resolve",
    "guard": "guard",
    "history": "set-aside history undo conflicts purge",
    "hooks": "hook",
    "inbox": "inbox handoff todo briefing",
    "install": "install uninstall completion",
    "merge_driver": "merge-driver",
    "notify": "notify service",
    "overview": "link graph stats tags",
    "recall": "why recall",
    "serve": "serve web",
    "spaces": "space init join",
    "sync": "sync status check reindex",
    "team": "member vouch review propose action",
    "tidy": "tidy",
    "usage": "usage",
}
_MODULES = {name: module for module, names in _COMMANDS_OF_MODULE.items() for name in names.split()}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return " ".join(SECTIONS.values()).split()

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = importlib.import_module(f"gitjournal.cli.commands.{_MODULES[cmd_name]}")
        commands = (value for value in vars(module).values() if isinstance(value, click.Command))
        return next(command for command in commands if command.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names.split()))
            rows = [(f"{command.name:12}", command.get_short_help_str(80)) for command in commands]
            with formatter.section(title):
                formatter.write_dl(rows)


@click.group(
    cls=_LazyGroup,
    params=shared_options(hidden=False),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, message="gitjournal %(version)s")
def cli() -> None:
    """Shared memory for a software team and its coding agents, kept in git.

    These options may also follow the command. Try `gitjournal demo` first.
    """


def main() -> None:
    # Most of a command's time is imports, whose objects are never freed, so collect garbage less often.
    gc.set_threshold(50_000)
    # Nothing here is large enough for BLAS threads, and starting them slows NumPy's import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    status = [1]
    atexit.register(_exit_without_teardown, status)
    arguments = sys.argv[1:]
    if _is_started_by_a_client(arguments):
        click.echo("No command was given, so this serves MCP on stdio. See `gitjournal --help`.", err=True)
        arguments = ["serve", *arguments]
    try:
        # On Windows click would expand `*` and `%NAME%` inside a note's text.
        cli.main(arguments, prog_name="gitjournal", windows_expand_args=False)
    except SystemExit as exit_request:
        code = exit_request.code
        status[0] = code if isinstance(code, int) else int(code is not None)
        raise


def _exit_without_teardown(status: list[int]) -> None:
    """Skips Python's teardown if a thread is still running (e.g. loading the model), since that can crash."""
    gc.freeze()
    if threading.active_count() > 1:
        with suppress(OSError, ValueError, AttributeError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(status[0])


def _is_started_by_a_client(arguments: list[str]) -> bool:
    """Whether an MCP client started us with no command, as configurations written for other servers do."""
    has_command = arguments and not arguments[0].startswith("-")
    if has_command or "_GITJOURNAL_COMPLETE" in os.environ:
        return False
    if {*_MODULES, "-h", "--help", "--version"}.intersection(arguments) or sys.stdin is None:
        return False
    return not stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode)
