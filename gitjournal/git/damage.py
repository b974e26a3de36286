"""Detects damage to a clone's `.git`. Every call runs these checks; `git/repair/` is loaded only if one fails."""

import hashlib
import os
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path

from dulwich.config import ConfigFile

from gitjournal.git import history
from gitjournal.git.command import try_git
from gitjournal.git.disk import (
    files_under,
    flush,
    make_folders,
    read_if_exists,
    replace_file,
    replace_flushed,
    stamp_of,
)
from gitjournal.git.repository import SET_ASIDE, STATE, Repository

CONFIG_COPY = f"{STATE}/config-copy"
_HASH_BYTES = 20
_REFLOG_TAIL_BYTES = 16_384
_HEAD = re.compile(rb"(ref: refs/[^\0\s]*[^\0\s/]|[0-9a-f]{40}|[0-9a-f]{64})\s*")
_REF = re.compile(rb"(?!0{40})[0-9a-f]{40}\s*|ref: refs/[^\0\s]+\n")
_PACKED_REFS = re.compile(rb"(?:#[^\0\n]*\n|\^[0-9a-f]{40,64}\r?\n|[0-9a-f]{40,64} refs/[^\0\s]+\r?\n)+")
_REFLOG_LINE = re.compile("^([0-9a-f]{40}) (?!0{40})([0-9a-f]{40}) [^\t\n]*\t?(.*)", re.MULTILINE)


def damaged_files(git_dir: Path) -> Iterator[str]:
    """The corrupt or missing files and folders in `.git` without which a clone cannot be opened."""
    yield from (name for name in ("objects", "refs") if not (git_dir / name).is_dir())
    packed = read_if_exists(git_dir / "packed-refs")
    if packed is not None and not _PACKED_REFS.fullmatch(packed):
        yield "packed-refs"
    if _is_head_corrupt(git_dir):
        yield "HEAD"
    if _is_config_corrupt(git_dir, read_if_exists(git_dir / "config"), read_if_exists(git_dir / CONFIG_COPY)):
        yield "config"


def damaged_refs(repository: Repository) -> Iterator[str]:
    """The refs that are corrupt or missing. The working branch comes last."""
    git_dir, branch = repository.git_dir, repository.branch_ref
    corrupt = {ref for ref in ref_names(git_dir, "refs") if is_ref_valid(git_dir / ref) is False}
    missing = {ref for ref in ref_names(git_dir / "logs", SET_ASIDE) - corrupt if not repository.resolve(ref)}
    yield from sorted((corrupt | missing) - {branch})
    if branch in corrupt or _is_branch_missing(repository):
        yield branch


def is_ref_valid(file: Path) -> bool | None:
    """Whether a loose ref can be read. None if there is none."""
    content = read_if_exists(file)
    return None if content is None else bool(_REF.fullmatch(content))


def is_index_valid(repository: Repository) -> bool:
    """Checks the index's checksum, once for each version of the file. git itself does so only in `fsck`."""
    file = repository.git_dir / "index"
    if (stamp := stamp_of(file)) == repository.valid_index_stamp:
        return True
    data = memoryview(read_if_exists(file) or b"")
    if bytes(data[:4]) != b"DIRC":
        return False
    if bytes(data[-_HASH_BYTES:]) == bytes(_HASH_BYTES):
        # Either index.skipHash is set, or the end of the file never reached the disk.
        skips_checksum = repository.is_enabled("index.skipHash") or repository.is_enabled("feature.manyFiles")
        is_valid = skips_checksum and try_git(repository.root, "ls-files", "--unmerged").status == 0
    else:
        is_valid = hashlib.sha1(data[:-_HASH_BYTES], usedforsecurity=False).digest() == data[-_HASH_BYTES:]
    if is_valid:
        repository.valid_index_stamp = stamp
    return is_valid


def fsck_error(repository: Repository) -> str | None:
    """Runs `git fsck` and returns its first error, if any."""
    result = try_git(repository.root, "fsck", "--no-dangling", "--no-progress")
    lines = (result.errors + "\n" + result.text).splitlines()
    # An odd name or date in someone's commit is not damage, and could not be repaired here.
    harmless = ("warning", "notice", "error in ", "Checking ")
    errors = (line for line in lines if line and not line.startswith(harmless))
    return next(errors, None) if result.status else None


def is_complete(repository: Repository, start: str = "--all") -> bool:
    """Whether the clone has every object that a commit needs, or that any ref does."""
    return try_git(repository.root, "rev-list", "--objects", "--quiet", start, "--").status == 0


def back_up_config(git_dir: Path) -> None:
    """Keeps a copy of a valid configuration, since nothing else knows the clone's own settings."""
    with suppress(OSError):
        config, copy = (git_dir / "config").read_bytes(), read_if_exists(git_dir / CONFIG_COPY)
        if config != copy and configured_branch(config) and not _is_config_corrupt(git_dir, config, copy):
            replace_flushed(git_dir / CONFIG_COPY, config, mode=0o600)


def configured_branch(config: bytes | None) -> str | None:
    with suppress(ValueError, KeyError):
        return os.fsdecode(ConfigFile.from_file(BytesIO(config or b"")).get("gitjournal", "branch"))
    return None


def has_branch(git_dir: Path, name: str) -> bool:
    ref = f"refs/heads/{name}"
    packed = read_if_exists(git_dir / "packed-refs") or b""
    return (git_dir / ref).is_file() or os.fsencode(f" {ref}\n") in packed


def ref_names(top: Path, prefix: str) -> set[str]:
    """The names of the loose refs, or of the reflogs, below a prefix."""
    return {
        file.relative_to(top).as_posix()
        for file in files_under(top / prefix)
        if not file.name.endswith(".lock") and not file.name.startswith(".")
    }


def reflog(git_dir: Path, ref: str, start: int = 0) -> list[tuple[str, str, str]]:
    """The old commit, new commit and reason of each valid line in a reflog from a byte offset, oldest first."""
    logged = (read_if_exists(git_dir / "logs" / ref) or b"")[start:]
    return _REFLOG_LINE.findall(logged.decode("utf-8", "surrogateescape"))


def last_logged(git_dir: Path, ref: str) -> str | None:
    """The commit that a ref named last, according to its reflog."""
    return next((new for _, new, _ in reversed(reflog(git_dir, ref, -_REFLOG_TAIL_BYTES))), None)


def stored_commits(repository: Repository) -> list[str]:
    """Every commit that the clone has, whether or not a ref leads to it."""
    listed = try_git(repository.root, "cat-file", "--batch-all-objects", "--batch-check", "--unordered")
    return [line[:40] for line in listed.text.splitlines() if line[41:].startswith("commit ")]


def _is_config_corrupt(git_dir: Path, config: bytes | None, copy: bytes | None) -> bool:
    if not config or b"\0" in config:
        return True
    if config == copy:
        return False
    # A prefix of the backup means truncation, unless the user only unset the last settings.
    if copy and copy.startswith(config) and not (config.endswith(b"\n") and configured_branch(config)):
        return True
    try:
        ConfigFile.from_file(BytesIO(config))
    except ValueError:
        return try_git(Path(git_dir.anchor), "config", "--file", str(git_dir / "config"), "-l").status != 0
    return False


def _is_head_corrupt(git_dir: Path) -> bool:
    head = read_if_exists(git_dir / "HEAD")
    if not head or not _HEAD.fullmatch(head):
        return True
    # Truncated within the branch's name, it still reads as a ref.
    is_truncated = head.startswith(b"ref: ") and not head.endswith(b"\n")
    return is_truncated and not has_branch(git_dir, os.fsdecode(head).removeprefix("ref: refs/heads/"))


def _is_branch_missing(repository: Repository) -> bool:
    ref = repository.branch_ref
    if (repository.git_dir / ref).is_file():
        return False
    logged, packed = last_logged(repository.git_dir, ref), repository.resolve(ref)
    if logged and packed:
        # Without its own file, a ref silently falls back to where it was when git last packed it.
        return logged != packed and history.is_continued_by(repository, packed, logged)
    if logged or packed:
        return not packed
    # A clone before its first commit has no branch either.
    was_used = repository.resolve(repository.tracking_ref) or stored_commits(repository)
    return repository.checked_out_branch == repository.branch and bool(was_used)


class Quarantine:
    """A folder under `damaged/` that keeps what one repair replaces. It is created on first use; a purge deletes it."""

    def __init__(self, git_dir: Path) -> None:
        self._git_dir = git_dir
        self.folder = git_dir / STATE / "damaged" / f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"

    def keep(self, name: str, data: bytes) -> None:
        target = self._prepare_path(name)
        replace_flushed(target, data, mode=0o600)
        flush(target.parent)

    def take(self, file: Path) -> None:
        """Moves a file or folder of `.git` here."""
        replace_file(file, self._prepare_path(file.relative_to(self._git_dir).as_posix()))

    def _prepare_path(self, name: str) -> Path:
        make_folders(self._git_dir, (self.folder / name).parent)
        return self.folder / name
