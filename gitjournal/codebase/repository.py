"""Identifies a code repository: its names, its cache folder and its private notes."""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gitjournal.git.checkout import Checkout
from gitjournal.git.disk import remove_tree
from gitjournal.git.repository import is_local, normalize_remote_url
from gitjournal.records.fields import without_empty

# Azure DevOps has this before the repository's name in an HTTPS address, and not in an SSH one.
_AZURE_SEGMENT = "_git"

_OWNER_FILE = "checkout"
# Raise the number to have existing folders deleted. Folders with no number may hold unmasked secrets.
_FOLDER_VERSION = "-2"

Marks = dict[str, str]


def repository_names(checkout: Checkout) -> list[str]:
    """The checkout's names. The first is the one to write in records.

    A fork is named after its `upstream`, so that all forks agree. A remote with another repository name does
    not indicate a fork: it may be the project's template, or a sibling project.
    """
    git_dir = checkout.common_dir
    folder = (git_dir.parent if git_dir and git_dir.name == ".git" else checkout.root).name
    remotes = {remote: name for remote, url in checkout.remote_urls.items() if (name := _remote_name(url))}
    origin_name = remotes.get("origin", folder)
    last_segment = name_segments(origin_name)[-1:]
    forks = {remote: name for remote, name in remotes.items() if name_segments(name)[-1:] == last_segment}
    upstream = forks.get("upstream", "")
    main_name = upstream if is_hosted(upstream) else origin_name
    return list(dict.fromkeys([main_name, origin_name, *forks.values(), folder]))


def is_hosted(name: str) -> bool:
    """Whether the name has a host, and so is unique. A folder's name is not."""
    return "/" in name


def names_agree(first: str, second: str) -> bool:
    """Whether two names have the same owner and repository, or the same repository where one has no owner.

    The host is left out, since SSH aliases, ports and mirrors spell it in many ways.
    """
    count = 2 if is_hosted(first) and is_hosted(second) else 1
    return name_segments(first)[-count:] == name_segments(second)[-count:]


def _remote_name(url: str) -> str:
    """A remote's host and path. For a local remote, only the last path segment, since the rest is private."""
    if not is_local(url):
        return normalize_remote_url(url)
    parts = [part.removesuffix(".git") for part in re.split(r"[/\\]", url)]
    return next((part for part in reversed(parts) if part.strip(".")), "")


def name_segments(name: str) -> list[str]:
    """The parts of a name, in the form in which they are compared."""
    return [part for part in name.casefold().split("/") if part != _AZURE_SEGMENT]


def derived_folder(home: Path, checkout: Checkout) -> Path:
    """The folder for a repository's indexes and caches, shared by its worktrees and outside the checkout.

    Removes folders of another version. Creating the folder also removes those of deleted checkouts.
    """
    owner = os.fsencode(checkout.common_dir or checkout.root)
    folder = home / "checkouts" / f"{hashlib.sha256(owner).hexdigest()[:16]}{_FOLDER_VERSION}"
    # The caller reports an unwritable folder when it uses it.
    with suppress(OSError):
        is_new = not (folder / _OWNER_FILE).exists()
        if is_new:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (folder / _OWNER_FILE).write_bytes(owner)
        for other in folder.parent.iterdir():
            if not other.name.endswith(_FOLDER_VERSION) or (is_new and _is_orphaned(other)):
                remove_tree(other, ignore_errors=True)
    return folder


def _is_orphaned(folder: Path) -> bool:
    try:
        return not Path(os.fsdecode((folder / _OWNER_FILE).read_bytes())).exists()
    except OSError:
        return False


def marks_of(checkout: Checkout) -> Marks:
    """The facts that identify a checkout in private notes, without writing a file into it.

    There are several because each can change: a project moves, is cloned again, or gets another remote.
    """
    git_dir = checkout.common_dir
    folder = git_dir.parent if git_dir and git_dir.name == ".git" else git_dir or checkout.root
    # git writes this file once, and its time survives a move.
    description = git_dir / "description" if git_dir else None
    marks = {
        "folder": str(folder),
        "remote": checkout.remote_url and normalize_remote_url(checkout.remote_url),
        "first_commit": checkout.first_commit,
        "created": str(description.stat().st_mtime_ns) if description and description.exists() else None,
        "inode": None if git_dir or not folder.exists() else str(folder.stat().st_ino),
    }
    return without_empty(marks)


def matching_projects(stored: Iterable[str], checkout: Checkout) -> tuple[str, ...]:
    """The catalog's `project` values that refer to this checkout."""
    here = marks_of(checkout)
    return tuple(marks for marks in stored if _is_same_project(json.loads(marks), here))


def _is_same_project(stored: Marks, current: Marks) -> bool:
    agree = {name: stored[name] == current[name] for name in stored.keys() & current.keys()}
    if agree.get("remote"):
        return True
    has_moved = not Path(stored.get("folder", "")).exists()
    if "remote" in agree and not agree.get("folder") and not has_moved:
        # A copy of a template keeps the times of its files.
        return False
    if agree.get("created") and agree.get("first_commit", True):
        return True
    if "first_commit" in agree:
        # Projects started from one template share their first commit, so it is not enough by itself.
        return agree["first_commit"] and agree.get("folder", False)
    if "created" in agree:
        return False
    # A removed folder's inode is soon given to a new one.
    same_name = Path(stored.get("folder", "")).name == Path(current["folder"]).name
    return agree.get("folder", False) or (has_moved and same_name and agree.get("inode", False))
