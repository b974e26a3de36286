"""The files that a change to a code checkout touches, and the lines that it adds.

It uses git's plumbing commands, which ignore the user's settings for `git diff`.
"""

import ast
import os
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from gitjournal.errors import InvalidInput
from gitjournal.git.checkout import Checkout, valid_text
from gitjournal.records.text import excerpt


class AddedLines(dict[int, str]):
    """A file's added lines by number, and the lines that the same change removes."""

    def __init__(self, added: Iterable[tuple[int, str]] = (), removed: Counter[str] | None = None) -> None:
        super().__init__(added)
        self.removed = removed or Counter()


Changes = dict[str, AddedLines]
"""Each touched path, with its added lines. A rename touches both of its paths."""

_MAX_TEXT_BYTES = 100 * 1024 * 1024
_OPTIONS = ("--patch", "--unified=0", "--no-prefix", "-M", "-D", "--ignore-submodules=dirty")
_RENAME = re.compile(rb"^rename from (.*)\nrename to (.*)$", re.MULTILINE)


def between(checkout: Checkout, old: str, new: str) -> Changes:
    return _diff(checkout, {}, "diff-tree", "-r", old, new)


def staged(checkout: Checkout, index: Path | None) -> Changes:
    """What the next commit changes. `index` replaces the checkout's own, as in a hook of `git commit -a`."""
    variables = {"GIT_INDEX_FILE": str(index)} if index else {}
    return _since_head(checkout, variables, "--cached", "--ita-invisible-in-index")


def in_working_tree(checkout: Checkout, base: str | None) -> Changes:
    """What has changed since HEAD, or since the merge base with `base`, including untracked files."""
    with _index_with_untracked_files(checkout) as variables:
        if base is None:
            return _since_head(checkout, variables)
        return _diff(checkout, variables, "diff-index", _merge_base(checkout, base))


def _merge_base(checkout: Checkout, base: str) -> str:
    if not (found := checkout.commit_and_time(base)):
        raise InvalidInput(
            f"{excerpt(base)!r} is not a commit in this checkout.",
            "Give a branch, tag or commit, such as origin/main. Fetch it first if it is missing.",
        )
    if not (commit := checkout.lookup("merge-base", "HEAD", found[0])):
        raise InvalidInput(
            f"HEAD and {excerpt(base)!r} have no commit in common.",
            "If the clone is shallow, run `git fetch --unshallow`.",
        )
    return commit


def _since_head(checkout: Checkout, variables: Mapping[str, str], *options: str) -> Changes:
    head = checkout.head() or checkout.lookup("hash-object", "-t", "tree", "--stdin")
    changes = _diff(checkout, variables, "diff-index", *options, head)
    if not (merged := checkout.commit_and_time("MERGE_HEAD")):
        return changes
    # What a merge brings from the other branch is not this user's change.
    other = _diff(checkout, variables, "diff-index", *options, merged[0])
    return {
        path: AddedLines(
            ((number, line) for number, line in lines.items() if number in other[path]),
            lines.removed & other[path].removed,
        )
        for path, lines in changes.items()
        if path in other
    }


@contextmanager
def _index_with_untracked_files(checkout: Checkout) -> Iterator[dict[str, str]]:
    """Yields git's variables for a temporary index and object store, since the checkout is only read."""
    index, objects = (
        checkout.root / os.fsdecode(_git(checkout, {}, "rev-parse", "--git-path", name)).removesuffix("\n")
        for name in ("index", "objects")
    )
    with tempfile.TemporaryDirectory(prefix="gitjournal-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / "info").mkdir()
        (folder / "info" / "alternates").write_bytes(os.fsencode(objects))
        with suppress(FileNotFoundError):
            shutil.copy2(index, folder / "index")
        variables = {"GIT_INDEX_FILE": str(folder / "index"), "GIT_OBJECT_DIRECTORY": name}
        settings = ("-c", "core.splitIndex=false", "-c", f"core.hooksPath={name}")
        # What git cannot add, such as a nested repository with no commit, cannot be committed either.
        checkout.run(*settings, "add", "--intent-to-add", "--ignore-errors", ".", variables=variables)
        yield variables


def _diff(checkout: Checkout, variables: Mapping[str, str], command: str, *arguments: str) -> Changes:
    changes: Changes = {}
    patch = _git(checkout, variables, command, *_OPTIONS, *arguments, "--")
    for section in (b"\n" + patch).split(b"\ndiff --git ")[1:]:
        header = section.partition(b"\n@@ ")[0]
        old, new = _paths(header)
        # git also calls a file binary if it is large, or has the attribute `-diff`.
        if b"\nBinary files " in header and _is_text(checkout.root / new):
            section = _git(checkout, variables, command, *_OPTIONS, "--text", *arguments, "--", old, new)
        changes.setdefault(valid_text(old), AddedLines())
        _read_lines(section, changes.setdefault(valid_text(new), AddedLines()))
    return changes


def _paths(header: bytes) -> tuple[str, str]:
    if rename := _RENAME.search(header):
        return _unquote(rename[1]), _unquote(rename[2])
    # The first line has the same path twice.
    names = header.partition(b"\n")[0]
    path = _unquote(names[: len(names) // 2])
    return path, path


def _unquote(name: bytes) -> str:
    """Reads a path in git's C-style quoting, which is also a valid bytes literal."""
    return os.fsdecode(ast.literal_eval(f"b{name.decode()}") if name.startswith(b'"') else name)


def _is_text(file: Path) -> bool:
    with suppress(OSError):
        if not file.is_symlink() and file.is_file() and file.stat().st_size <= _MAX_TEXT_BYTES:
            with file.open("rb") as stream:
                return b"\0" not in stream.read(8000)
    return False


def _read_lines(section: bytes, added: AddedLines) -> None:
    """Puts a patch's lines in `added`. A line is not new if only its ending or its BOM changed."""
    for hunk in section.decode("utf-8", "replace").split("\n@@ ")[1:]:
        ranges, *lines = hunk.split("\n")
        number = int(ranges.split()[1].partition(",")[0])
        removed: Counter[str] = Counter()
        for line in lines:
            text = line[1:].removeprefix("\ufeff").removesuffix("\r")
            if line.startswith("-"):
                removed[text] += 1
            elif line.startswith("+"):
                if removed.get(text):
                    removed[text] -= 1
                else:
                    added[number] = text
                number += 1
            elif not line.startswith("\\"):
                break
        added.removed.update(removed)


def _git(checkout: Checkout, variables: Mapping[str, str], *arguments: str) -> bytes:
    return checkout.checked(checkout.run("-c", "core.quotePath=true", *arguments, variables=variables))
