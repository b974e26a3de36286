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
from gitjournal.cli.doctor.findings import Finding, fault, note, ok, run_check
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


def check_git_version() -> Finding:
    version = git(Path.cwd(), "version").strip()
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _MIN_GIT_VERSION:
        return fault(f"{version} is too old.", "Install git 2.31 or later: https://git-scm.com/downloads")
    return ok(version)


def check_model(settings: Settings) -> list[Finding]:
    if ModelLoader(settings.model, settings.home).status().state == "off":
        return [ok("off: search runs on keywords")]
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
                return [fault(error.message, download if is_download else error.suggestion)]
        transformer = run_check("transformer", _check_transformer, cache, is_download)
        return [ok(f"{name}, {dimensions} dimensions"), *transformer]
    fix = "Run `gitjournal reindex` to download it, or set GITJOURNAL_MODEL to off."
    return [note(f"{names[0]} is not downloaded yet. Until it is, search runs on keywords.", fix)]


def _check_transformer(cache: "ModelCache", may_download: bool) -> Finding:
    if cache.load_transformer(may_download=False):
        return ok("hooks judge prompts by meaning as well as by words")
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
    return note(f"It {problem}, so hooks judge prompts by words alone.", fix)


def check_clients(settings: Settings) -> list[Finding]:
    project, findings = find_project_folder(settings), []
    for client in known_clients().values():
        findings += run_check(client.name, _check_client, client, project, settings.home)
    return findings or [
        note("No agent's client was found.", "Run `gitjournal install CLIENT` once you have one.")
    ]


def _check_client(client: Client, project: Path | None, home: Path) -> list[Finding]:
    scopes = dict.fromkeys((project, None))
    findings = [finding for scope in scopes if (finding := _check_registration(client, scope, home))]
    if [finding.status for finding in findings] == ["ok", "ok"] and client.user.hook:
        detail = "It is set up both in this project and for you, so its hooks may run twice."
        findings.append(note(detail, f"Run `gitjournal uninstall {client.name} --user`."))
    if not findings and client.is_found(project):
        return [note(f"{client.title} is not set up.", _how_to_install(client, project))]
    return findings


def _check_registration(client: Client, project: Path | None, home: Path) -> Finding | None:
    setup = Setup(project, home)
    server, hook, *_ = setup.config_files(client)
    if server is None or (server_program := entries.server_program(server, client)) is None:
        return None
    commands = entries.hook_commands(hook, client).values() if hook else ()
    for file, program in ((server, server_program), *((hook, command.program) for command in commands)):
        # Only the client knows what its variables stand for.
        if not file or not program or "$" in program:
            continue
        if not (shutil.which(program) or (project and shutil.which(project / program))):
            fix = HOW_TO_GET_ON_PATH if project and program == NAME else _how_to_install(client, project)
            return fault(f"{file.path} runs {program}, which is not found.", fix)
    setup.install(client)
    if outdated := setup.changed_files():
        return note(
            f"{outdated[0].path} is not as `install` would leave it.", _how_to_install(client, project)
        )
    return ok(f"set up in {server.path}")


def _how_to_install(client: Client, project: Path | None) -> str:
    return f"Run `gitjournal install {client.name}{'' if project and client.project else ' --user'}`."


def check_background(settings: Settings) -> Finding:
    if not is_allowed(settings):
        return ok("off: hooks and commands work by themselves where no server runs")
    state = "running" if ProcessFiles(settings.home).is_running else "starts when needed"
    return ok(f"{state}, to speed up hooks and commands; GITJOURNAL_BACKGROUND=off turns it off")


def check_hooks(home: Path) -> list[Finding]:
    runs = {(run.client, run.event): run for run in last_runs(home, "run")}
    findings = []
    for run in runs.values():
        findings.append(ok(f"{run.client} {run.event}: last ran {_time(run)}, and {run.detail}"))
    for problem in last_runs(home, "problem"):
        if time.time() - problem.time <= _MAX_PROBLEM_AGE_SECONDS:
            fix = "If it goes on failing, restart the client, and check that it lists gitjournal's server."
            hook = f"{problem.client} {problem.event}"
            findings.append(note(f"{hook} failed {_time(problem)}: {problem.detail}", fix))
    for late in last_runs(home, "timeout"):
        # A hook gives up rather than keep the agent waiting, so only the last run's timeout is reported.
        if runs.get((late.client, late.event), late).time <= late.time:
            hook = f"{late.client} {late.event}"
            cause = "as it may on a first run or a busy machine"
            findings.append(note(f"{hook} ran out of time {_time(late)}, {cause}. {late.detail}"))
    return findings or [ok("none has run yet")]


def _time(run: Run) -> str:
    return times.local_text(times.stamp(datetime.fromtimestamp(run.time, UTC)))


def check_code_checkouts(settings: Settings) -> Iterator[Finding]:
    for root in _misconfigured_checkouts(settings):
        fix = "Run `gitjournal doctor --fix`, which takes them out."
        yield fault(f"{root} is a code repository, but has a journal's git settings and hooks.", fix)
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
    set_up = [root for root in roots if is_set_up(root) and not is_joined(root, settings.home)]
    return list(filter(is_code_checkout, set_up))
