"""Checks that need no journal: git, the model, agent clients, their hooks, and code checkouts."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from gitjournal.agent_hooks.client import Run, last_runs
from gitjournal.cli.background_start import ProcessFiles, is_allowed
from gitjournal.cli.doctor.diagnosis import Diagnosis, Status, fault, note, ok, run_check
from gitjournal.errors import Misconfigured
from gitjournal.git.checkout import Checkout
from gitjournal.git.command import git
from gitjournal.git.hooks import is_set_up, uninstall_merge_driver
from gitjournal.git.roots import enclosing_checkout
from gitjournal.integrations.clients import entries
from gitjournal.integrations.clients.hook_command import HOW_TO_GET_ON_PATH, NAME
from gitjournal.integrations.clients.known import Client, known_clients
from gitjournal.integrations.clients.setup import Setup, find_project_folder
from gitjournal.journal.locating import check_readable, is_code_checkout, is_joined
from gitjournal.journal.settings import Settings
from gitjournal.records import times
from gitjournal.search.model_loader import DEFAULT_MODEL, FALLBACK_MODEL, ModelLoader

if TYPE_CHECKING:
    from gitjournal.search.model_download import ModelCache

_MIN_GIT_VERSION = (2, 31)
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_MAX_PROBLEM_AGE_SECONDS = 7 * 86_400


def check_git_version() -> Iterator[Diagnosis]:
    version = git(Path.cwd(), "version").strip()
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _MIN_GIT_VERSION:
        raise Misconfigured(
            f"{version} is too old.", "Install git 2.31 or later: https://git-scm.com/downloads"
        )
    yield ok(version)


def check_model(settings: Settings) -> Iterator[Diagnosis]:
    if ModelLoader(settings.model, settings.home).status().state == "off":
        yield ok("off: search runs on keywords")
        return
    from gitjournal.search.model_download import ModelCache

    names = [settings.model] if settings.model else [DEFAULT_MODEL, FALLBACK_MODEL]
    cache = ModelCache(settings.home / "models")
    for name in names:
        is_download = bool(_HUB_NAME.fullmatch(name)) and not Path(name).is_dir()
        folder = cache.folder_of(name) if is_download else Path(name).absolute()
        if is_download and not folder.is_dir():
            continue
        # Load by path into a temporary cache, so that nothing is downloaded and no converted copy is kept.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            try:
                dimensions = ModelCache(Path(scratch)).load(str(folder)).dimensions
            except Misconfigured as error:
                download = "Run `gitjournal reindex`, which downloads it again."
                raise Misconfigured(error.message, download if is_download else error.suggestion) from None
        yield ok(f"{name}, {dimensions} dimensions")
        yield from run_check("transformer", _check_transformer(cache, may_download=is_download))
        return
    yield note(
        f"{names[0]} is not downloaded yet. Until it is, search runs on keywords.",
        "Run `gitjournal reindex` to download it, or set GITJOURNAL_MODEL to off.",
    )


def _check_transformer(cache: "ModelCache", *, may_download: bool) -> Iterator[Diagnosis]:
    if cache.load_transformer(may_download=False):
        yield ok("hooks judge prompts by meaning as well as by words")
        return
    if not find_spec("onnxruntime"):
        problem, fix = "needs onnxruntime", "Install onnxruntime, if it has a build for this system."
    elif may_download:
        problem, fix = (
            "is not downloaded yet, or is damaged",
            "Use your agent while online, which downloads it.",
        )
    else:
        problem = "is not downloaded while GITJOURNAL_MODEL names a folder"
        fix = "Start your agent once without that setting."
    yield note(f"It {problem}, so hooks judge prompts by words alone.", fix)


def check_clients(settings: Settings) -> list[Diagnosis]:
    project = find_project_folder(settings)
    findings = [
        finding
        for client in known_clients().values()
        for finding in run_check(client.name, _check_client(client, project))
    ]
    fix = "Run `gitjournal install CLIENT` once you have one."
    return findings or [Diagnosis("clients", Status.NOTE, "No agent's client was found.", fix)]


def _check_client(client: Client, project: Path | None) -> Iterator[Diagnosis]:
    findings = [
        finding for scope in dict.fromkeys((project, None)) if (finding := _check_registration(client, scope))
    ]
    yield from findings
    if [finding.status for finding in findings] == [Status.OK, Status.OK] and client.user.hook:
        detail = "It is set up both in this project and for you, so its hooks may run twice."
        yield note(detail, f"Run `gitjournal uninstall {client.name} --user`.")
    if not findings and client.is_found(project):
        fix = f"Run {_install_command(client, project if client.project else None)}."
        yield note(f"{client.title} is not set up.", fix)


def _check_registration(client: Client, project: Path | None) -> Diagnosis | None:
    setup = Setup(project)
    reinstall = f"Run {_install_command(client, project)}."
    server, hook = setup.config_files(client)
    if server is None or (program := entries.server_program(server, client)) is None:
        return None
    commands = entries.hook_commands(hook, client).values() if hook else ()
    for file, executable in ((server, program), *((hook, command.program) for command in commands)):
        # Only the client knows what its variables stand for.
        if file and executable and "$" not in executable and not _can_run(executable, project):
            fix = HOW_TO_GET_ON_PATH if project and executable == NAME else reinstall
            return fault(f"{file.path} runs {executable}, which is not found.", fix)
    setup.install(client)
    if outdated := setup.changed_files():
        return note(f"{outdated[0].path} is not as `install` would leave it.", reinstall)
    return ok(f"set up in {server.path}")


def _can_run(program: str, project: Path | None) -> bool:
    return bool(shutil.which(program) or (project and shutil.which(project / program)))


def _install_command(client: Client, project: Path | None) -> str:
    return f"`gitjournal install {client.name}{'' if project else ' --user'}`"


def check_background(settings: Settings) -> Iterator[Diagnosis]:
    if not is_allowed(settings):
        detail = "off: hooks and commands work by themselves where no server runs"
    else:
        state = "running" if ProcessFiles(settings.home).is_running else "starts when needed"
        detail = f"{state}, to speed up hooks and commands; GITJOURNAL_BACKGROUND=off turns it off"
    yield Diagnosis("background", Status.OK, detail)


def check_hooks(home: Path) -> Iterator[Diagnosis]:
    runs = list(last_runs(home, "run"))
    if not runs:
        yield ok("none has run yet")
    for run in runs:
        yield ok(f"{run.client} {run.event}: last ran {_format_time(run)}, and {run.detail}")
    for run in last_runs(home, "problem"):
        if time.time() - run.time < _MAX_PROBLEM_AGE_SECONDS:
            yield note(
                f"{run.client} {run.event} failed {_format_time(run)}: {run.detail}",
                "If it goes on failing, restart the client, and check that it lists gitjournal's server.",
            )


def _format_time(run: Run) -> str:
    return times.local_text(times.stamp(datetime.fromtimestamp(run.time, UTC)))


def check_code_checkouts(settings: Settings) -> Iterator[Diagnosis]:
    for root in _misconfigured_checkouts(settings):
        yield fault(
            f"{root} is a code repository, but has a journal's git settings and hooks.",
            "Run `gitjournal doctor --fix`, which takes them out.",
        )
    check_readable(Checkout.around(settings.project or settings.folder))


def repair_code_checkouts(settings: Settings) -> Iterator[str]:
    for root in _misconfigured_checkouts(settings):
        removed = uninstall_merge_driver(root)
        yield (
            f"Took gitjournal's hooks and settings out of the code repository {root}. "
            f"If you had values of your own for any of these, set them again: {', '.join(removed) or 'none'}."
        )


def _misconfigured_checkouts(settings: Settings) -> list[Path]:
    """Returns the current and previously indexed code checkouts that have a journal's git settings."""
    folders = [settings.folder, settings.project, settings.team]
    for path_file in sorted(settings.home.glob("checkouts/*/checkout")):
        with suppress(OSError):
            folders.append(Path(os.fsdecode(path_file.read_bytes())))
    checkouts = [Checkout(root) for folder in folders if folder and (root := enclosing_checkout(folder))]
    roots = dict.fromkeys(git_dir.parent for checkout in checkouts if (git_dir := checkout.common_dir))
    return [
        root
        for root in roots
        if is_set_up(root) and not is_joined(root, settings.home) and is_code_checkout(root)
    ]
