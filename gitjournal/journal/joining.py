"""Starts a journal or joins one, as a space with a name and a folder."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from gitjournal.errors import InvalidInput, Misconfigured
from gitjournal.git import cloning, remote
from gitjournal.git.checkout import Checkout
from gitjournal.git.command import Timeouts, without_credentials
from gitjournal.git.repository import Repository, absolute_remote, same_remote
from gitjournal.git.roots import enclosing_checkout
from gitjournal.git.transaction import transaction
from gitjournal.journal.locating import find_binding, is_code_checkout, refuse_code_checkout
from gitjournal.journal.opening import (
    DEFAULT_NAME,
    Source,
    create_clone,
    find_source,
    name_from,
    open_journal,
    refuse_personal,
    setup_lock,
)
from gitjournal.journal.settings import Settings
from gitjournal.journal.spaces import HOW_TO_START, Space, Spaces
from gitjournal.progress import Progress, no_progress
from gitjournal.records import limits
from gitjournal.records.manifest import try_parse_manifest
from gitjournal.records.paths import JOURNAL_BRANCH, MANIFEST
from gitjournal.records.text import excerpt


class Joined(NamedTuple):
    """The space that `init` or `join` ended with."""

    space: Space
    is_new: bool
    """False when the journal was there already, here or on the remote."""
    is_fresh_clone: bool


def init(
    settings: Settings,
    path: Path | None,
    url: str | None,
    *,
    branch: str | None = None,
    name: str | None = None,
    public: bool = False,
    progress: Progress = no_progress,
) -> Joined:
    """Starts a journal, or joins the one that exists. Pushes nothing."""
    progress("Asking the remote", 0, 0)
    source = find_source(absolute_remote(url, settings.folder) if url else None, branch)
    if source.url and not source.exists:
        if not public and remote.is_publicly_readable(source.url, Timeouts(10)):
            raise Misconfigured(
                f"Anyone can read {without_credentials(source.url)} without signing in, and so could read the journal.",
                "Use a private repository, or run `gitjournal init` with --public if that is what you want.",
            )
        if branch is None:
            _refuse_own_code_remote(settings, source.url, source.branch)
    spaces = Spaces(settings.home)
    listed = spaces.listed()
    joined = next((space for space in listed if _space_matches(space, source, name)), None)
    if joined and not joined.is_present:
        # The new clone takes the place of the missing one, whose folder may be on an unmounted disk.
        spaces.remove(joined)
        listed = spaces.listed()
        name = name or joined.name
    elif joined:
        path = path or joined.path
    if name is not None:
        name = _checked_name(name, [space for space in listed if space.path != path])
    title = name or (name_from(source.url) if source.url else path and path.name) or DEFAULT_NAME
    path = path or _default_folder(settings.home / "spaces", source, title)

    with setup_lock(settings, path):
        if was_vacant := cloning.is_vacant(path):
            progress("Fetching the journal", 0, 0)
            create_clone(settings, path, source, title)
        refuse_code_checkout(path, settings.home)
        with closing(open_journal(path)) as repository:
            refuse_personal(repository)
            if source.url:
                _attach_remote(repository, source.url, source.branch)
            repository.mark_joined()
            space = spaces.at(path) or Space(_free_name(_manifest_name(repository) or title, listed), path)
            space = replace(
                space, name=name or space.name, remote=repository.remote_url, branch=repository.branch
            )
    spaces.add(space)
    return Joined(space, was_vacant and not source.exists, was_vacant)


def join(
    settings: Settings,
    url: str | None,
    path: Path | None,
    *,
    branch: str | None = None,
    name: str | None = None,
    progress: Progress = no_progress,
) -> Joined:
    """Joins the journal at `url`. With None, joins the clone in the current folder, or the bound journal."""
    clone = _enclosing_clone(settings.folder)
    if url is None and clone:
        return init(settings, clone, None, name=name, progress=progress)
    if clone and path is None and url and _has_remote(clone, absolute_remote(url, settings.folder), branch):
        path = clone
    if url is None:
        binding = find_binding(settings.project or settings.folder)
        if binding is None or binding.remote is None:
            raise InvalidInput(
                "No address was given, and no .gitjournal.yaml here names a remote.", HOW_TO_START
            )
        if binding.branch and not branch:
            _check_branch_exists(binding.remote, binding.branch, binding.file)
        url, branch, name = binding.remote, branch or binding.branch, name or binding.name
    return init(settings, path, url, branch=branch, name=name, progress=progress)


def _refuse_own_code_remote(settings: Settings, url: str, branch: str) -> None:
    """Keeps a journal off the main branch of a new code repository, whose first push it would block."""
    code = Checkout.around(settings.project or settings.folder)
    if same_remote(url, code.remote_url) and not (code.root / MANIFEST).is_file() and code.head():
        shown = without_credentials(url)
        raise Misconfigured(
            f"{shown} is the remote of this code, and a journal there would take its branch {branch}.",
            f"Give the journal a repository of its own, or add `--branch {JOURNAL_BRANCH}`.",
        )


def _enclosing_clone(folder: Path) -> Path | None:
    root = enclosing_checkout(folder)
    if root and (root / MANIFEST).is_file() and (root / ".git").is_dir() and not is_code_checkout(root):
        return root
    return None


def _has_remote(clone: Path, url: str, branch: str | None) -> bool:
    with closing(Repository(clone)) as repository:
        return same_remote(url, repository.remote_url) and branch in (None, repository.branch)


def _check_branch_exists(url: str, branch: str, named_in: Path) -> None:
    """Refuses a branch that was renamed or deleted, on which joining would start a second journal."""
    heads = remote.list_branches(url, Timeouts()).heads
    if heads and branch not in heads:
        raise Misconfigured(
            f"{named_in} names the branch {excerpt(branch)}, which {without_credentials(url)} does not have.",
            "If it was renamed, correct that file. To start a journal there, give its name with --branch.",
        )


def _attach_remote(repository: Repository, url: str, branch: str) -> None:
    old_url = repository.remote_url
    if old_url and not (same_remote(old_url, url) and repository.branch == branch):
        raise Misconfigured(
            f"{repository.root} already holds the journal of {old_url}, branch {repository.branch}.",
            f"Choose another folder. If this journal has moved, change its url in {repository.git_dir / 'config'}.",
        )
    with transaction(repository):
        cloning.set_remote(repository, url, branch)


def _space_matches(space: Space, source: Source, name: str | None) -> bool:
    if source.url and space.remote:
        return same_remote(space.remote, source.url) and space.branch == source.branch
    return space.remote is None and space.name == (name or (None if source.url else DEFAULT_NAME))


def _default_folder(parent: Path, source: Source, title: str) -> Path:
    """An earlier clone of this source, since a space that was left may have unpushed work, or else a new folder."""
    for git_dir in sorted(parent.glob("*/.git")):
        if source.url and _has_remote(git_dir.parent, source.url, source.branch):
            return git_dir.parent
    stem = re.sub(r"[^\w-]+", "-", title).strip("-")[:60] or DEFAULT_NAME
    return next(parent / name for name in _numbered(stem) if cloning.is_vacant(parent / name))


def _manifest_name(repository: Repository) -> str | None:
    manifest = try_parse_manifest(repository.objects.read_file(repository.head(), MANIFEST))
    return excerpt(manifest.name) if manifest else None


def _checked_name(name: str, other_spaces: list[Space]) -> str:
    name = name.strip()
    if not name or not name.isprintable() or len(name) > limits.MAX_NAME_CHARACTERS:
        raise InvalidInput(f"{excerpt(name)!r} cannot name a space.", "Use a short name, such as `payments`.")
    if _free_name(name, other_spaces) != name:
        raise InvalidInput(f"You already have another space named {name!r}.", "Choose another --name.")
    return name


def _free_name(name: str, spaces: list[Space]) -> str:
    taken = {space.name.casefold() for space in spaces}
    return next(candidate for candidate in _numbered(name) if candidate.casefold() not in taken)


def _numbered(name: str) -> Iterator[str]:
    return chain([name], (f"{name}-{number}" for number in count(2)))
