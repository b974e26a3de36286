"""Decides which team journal a call uses, and raises if that is ambiguous.

A code repository names its journal in `.gitjournal.yaml`, which is called a binding. This module also
distinguishes a journal's clone from a code checkout, which is never written to, configured, pushed or pruned.
"""

import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gitjournal.errors import Misconfigured
from gitjournal.git.checkout import Checkout, owning_folder, versions_on_other_branches
from gitjournal.git.repository import JOINED_MARKER, STATE, absolute_remote, same_remote
from gitjournal.git.roots import enclosing_checkout
from gitjournal.journal.settings import Settings, check_keys, parse_settings
from gitjournal.journal.spaces import NoTeamJournal, Space, Spaces, UncertainJournal
from gitjournal.records import fields
from gitjournal.records.paths import BINDING, MANIFEST
from gitjournal.records.text import excerpt
from gitjournal.records.yaml_files import BadFile, read_yaml

# A mistake in the list of decision records must not keep anyone from the journal. Recall reports it.
_READERS: dict[str, fields.Reader] = dict.fromkeys(("remote", "branch", "name"), fields.text)
_READERS["decisions"] = bool
CheckoutAt = Callable[[Path], Checkout]
_MISNAMED_BINDINGS = (MANIFEST, ".gitjournal.yml", "gitjournal.yml")
_HOW_TO_CHOOSE = "name the journal with --space NAME, or with the tool's `space` argument"


@dataclass(frozen=True)
class Binding:
    """The journal that a binding file names. Anyone may have written the file, so it never triggers a clone."""

    file: Path
    remote: str | None = None
    branch: str | None = None
    name: str | None = None

    def __str__(self) -> str:
        place = excerpt(self.remote or self.name or "", 200)
        return f"{place}, branch {excerpt(self.branch)}" if self.branch else place

    def matches(self, space: Space) -> bool:
        if not self.remote:
            return self.name == space.name
        has_branch = self.branch in (None, space.branch, space.former_branch)
        return has_branch and same_remote(self.remote, space.remote)


def find_binding(start: Path) -> Binding | None:
    """The nearest binding at or above a folder, within its checkout.

    A submodule that has none takes its superproject's, and a linked worktree its main checkout's.
    """
    for folder, _ in project_folders(start):
        file = folder / BINDING
        if file.is_file() and (binding := parse_binding(file, file.read_bytes())):
            return binding
    return None


def parse_binding(file: Path, data: bytes) -> Binding | None:
    """Reads a binding. None if it only lists decision records. Raises `Misconfigured`."""
    values, unknown = parse_settings(file, data, _READERS)
    check_keys(str(file), unknown, _READERS, required=_READERS)
    if values.pop("decisions", None) is not None and not values:
        return None
    if not values.keys() & {"remote", "name"}:
        raise Misconfigured(f"{file} names no journal.", "Add `remote: URL` to it, or remove it.")
    if remote := values.get("remote"):
        values["remote"] = absolute_remote(remote, file.parent)
    return Binding(file, **values)


def project_folders(start: Path) -> Iterator[tuple[Path, Path | None]]:
    """The folders in which a binding counts for `start`, nearest first, each with the root of its checkout."""
    seen = set()
    current: Path | None = start
    while current and (checkout := enclosing_checkout(current)) not in seen:
        seen.add(checkout)
        for folder in (current, *current.parents):
            yield folder, checkout
            if folder == checkout:
                break
        current = owning_folder(checkout) if checkout else None


def is_joined(root: Path, home: Path) -> bool:
    """Whether gitjournal made the clone at `root`, or the user joined it."""
    is_our_folder = root == home / "personal" or root.parent == home / "clones"
    if is_our_folder or (root / ".git" / JOINED_MARKER).exists():
        return True
    # Another repository may have taken the place of a listed clone.
    return (root / ".git" / STATE).is_dir() and Spaces(home).at(root) is not None


def is_code_checkout(root: Path) -> bool:
    """Whether this repository holds, or has had checked out, anything other than a journal."""
    if is_misnamed_binding(root / MANIFEST):
        return True
    checkout = Checkout(root)
    commits = {
        *checkout.run("rev-list", "--no-walk", "--branches").output.split(),
        *checkout.run("rev-list", "--walk-reflogs", "HEAD", "--").output.split(),
    }
    names = b"".join(commit + os.fsencode(f":{MANIFEST}\n") for commit in commits)
    return b" missing\n" in checkout.run("cat-file", "--batch-check", stdin=names).output


def refuse_code_checkout(root: Path, home: Path) -> None:
    """Raises if a folder that the user named as a journal is a checkout of code."""
    if (root / ".git").is_dir() and not is_joined(root, home) and is_code_checkout(root):
        raise Misconfigured(
            f"{root} is a code checkout, and a journal needs a clone of its own.",
            f"Run `gitjournal join URL`. To name a project's journal, use {BINDING}: see `gitjournal space bind`.",
        )


def is_misnamed_binding(file: Path) -> bool:
    """Whether a file with the manifest's name is no manifest, such as a binding whose dot was forgotten."""
    try:
        keys = read_yaml(file.read_bytes()).fields.keys()
    except (OSError, BadFile):
        return False
    return bool(keys) and "format" not in keys


def is_clone_of_journal(root: Path) -> bool:
    """Whether `root` is safe to repair: false for the user's code, or the remains of a deleted clone."""
    git_dir = root / ".git"
    return git_dir.is_dir() and (
        (root / MANIFEST).is_file() or all((git_dir / name).is_dir() for name in (STATE, "objects"))
    )


def locate_team(settings: Settings, checkout_at: CheckoutAt = Checkout) -> Path:
    """The folder of the team journal in use.

    In order: the named space, the given path, the joined clone in the current folder, the space that
    `.gitjournal.yaml` names, the default space. Raises `NoTeamJournal` or `UncertainJournal`.
    """
    spaces = Spaces(settings.home)
    if settings.space:
        return spaces.named(settings.space).path
    if settings.team:
        return settings.team
    is_project_bound = settings.project and find_binding(settings.project)
    if not is_project_bound and (clone := _enclosing_journal(settings)):
        return clone
    folders = [settings.project or settings.folder, *settings.other_folders]
    paths = {_space_for(folder, spaces, checkout_at).path for folder in folders}
    if len(paths) > 1:
        raise UncertainJournal(
            f"The agent works in several projects, and they use different journals: {', '.join(map(str, folders))}.",
            f"Start the server with --project PATH, or {_HOW_TO_CHOOSE}.",
        )
    return paths.pop()


def _enclosing_journal(settings: Settings) -> Path | None:
    root = enclosing_checkout(settings.folder)
    if root is None or not (root / MANIFEST).is_file():
        return None
    if is_joined(root, settings.home):
        return root
    checkout = Checkout(root)
    check_readable(checkout)
    if is_misnamed_binding(root / MANIFEST):
        return None
    if not is_code_checkout(root):
        raise UncertainJournal(
            f"{root} is a clone of a journal that you have not joined.",
            f"Run `gitjournal join` in {shlex.quote(str(root))} once.",
        )
    # The journal's branch is checked out in the code's repository. The user's own clone of it is meant.
    implied_binding = Binding(root / MANIFEST, checkout.remote_url, checkout.branch())
    if space := Spaces(settings.home).first(implied_binding.matches):
        return space.path
    if find_binding(settings.folder):
        return None
    raise UncertainJournal(
        f"{root} is a code checkout that has a journal's files, and a journal needs a clone of its own.",
        f"Run `gitjournal join URL --branch BRANCH`, or {_HOW_TO_CHOOSE}.",
    )


def _space_for(folder: Path, spaces: Spaces, checkout_at: CheckoutAt) -> Space:
    if not folder.is_dir():
        raise UncertainJournal(
            f"The project's folder, {folder}, no longer exists, so its journal is unknown.",
            f"Start the server again in the project, or {_HOW_TO_CHOOSE}.",
        )
    if root := enclosing_checkout(folder):
        check_readable(checkout_at(root))
    if binding := find_binding(folder):
        if space := spaces.first(binding.matches):
            return space
        raise UncertainJournal(
            f"{binding.file} names a team journal that you have not joined: {binding}.",
            f"Read that file, then run `gitjournal join` in {binding.file.parent}.",
        )
    default = None
    with suppress(NoTeamJournal):
        default = spaces.default()
    for other, problem, remedy in _bindings_not_in_force(folder, checkout_at):
        if not (default and other.matches(default)):
            raise UncertainJournal(problem, f"{remedy}, or {_HOW_TO_CHOOSE}.")
    return default or spaces.default()


def check_same_project(settings: Settings, path: Path, journal: Path) -> None:
    """Raises if a file that is cited or imported belongs to a project that is bound to another journal."""
    if settings.space or settings.team:
        return
    binding = find_binding(path if path.is_dir() else path.parent)
    space = Spaces(settings.home).at(journal)
    if binding and not (space and binding.matches(space)):
        raise UncertainJournal(
            f"{path} belongs to a project whose journal is {binding}, and another one is in use here.",
            f"Run this in {binding.file.parent}, or {_HOW_TO_CHOOSE}.",
        )


def check_readable(checkout: Checkout) -> None:
    """Raises if git refuses to read the checkout, since its binding and its identity are then unknown."""
    if checkout.has_dubious_owner:
        root = shlex.quote(checkout.root.as_posix())
        raise UncertainJournal(
            f"git refuses to read {checkout.root}, since it belongs to another user.",
            f"If you trust it, run `git config --global --add safe.directory {root}`.",
        )


def _bindings_not_in_force(start: Path, checkout_at: CheckoutAt) -> Iterator[tuple[Binding, str, str]]:
    """The journals that a project with no binding may belong to, each with the reason and a remedy."""
    folders = list(project_folders(start))
    for file in (folder / name for folder, _ in folders for name in _MISNAMED_BINDINGS):
        if file.is_file() and (binding := _readable_binding(file, file.read_bytes())):
            problem = f"{file} names the journal {binding}, but only a file called {BINDING} counts."
            yield binding, problem, f"Rename it to {BINDING}"
    # The last checkout is the outermost, and may itself lie in a bound checkout without being its submodule.
    outermost = folders[-1][1]
    if outermost and outermost.parent != outermost and (binding := find_binding(outermost.parent)):
        problem = (
            f"This checkout names no journal, but it lies in a project whose {binding.file} names {binding}."
        )
        yield binding, problem, "Choose one with `gitjournal space bind NAME`"
    for root in dict.fromkeys(root for _, root in folders if root):
        files = (folder / BINDING for folder, owner in folders if owner == root)
        paths = tuple(file.relative_to(root).as_posix() for file in files)
        for branch, path, data in versions_on_other_branches(checkout_at(root), paths):
            if binding := _readable_binding(root / path, data):
                yield (
                    binding,
                    f"This checkout has no {path}, but the one on {excerpt(branch)} names the journal {binding}.",
                    f"Bring that file here with `git restore --source {shlex.quote(branch)} {shlex.quote(path)}`, "
                    "choose a journal with `gitjournal space bind NAME`",
                )


def _readable_binding(file: Path, data: bytes) -> Binding | None:
    try:
        return parse_binding(file, data)
    except Misconfigured:
        return None
