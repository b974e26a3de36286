"""The merge driver that plain `git pull` and `git merge` run."""

import os
from contextlib import closing
from pathlib import Path

import click

from gitjournal.cli.terminal import Terminal, command
from gitjournal.errors import Conflict
from gitjournal.records.merge import Unmergeable, are_different_records, merge_file
from gitjournal.records.paths import ENTRIES, id_of_path, is_record_path
from gitjournal.records.record import purge_tombstone, try_parse_record

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_ADVICE = "Run `gitjournal doctor --fix` to call off the merge, then `gitjournal sync`, which needs no help."


@command("merge-driver", example="%O %A %B %P")
@click.argument("base", type=_FILE)
@click.argument("ours", type=_FILE)
@click.argument("theirs", type=_FILE)
@click.argument("path", default=f"{ENTRIES}/record.yaml")
def merge_driver(terminal: Terminal, base: Path, ours: Path, theirs: Path, path: str) -> None:
    """Merge two versions of a record into OURS."""
    base_data, our_data, their_data = (file.read_bytes() for file in (base, ours, theirs))
    if _involves_purge(path, our_data, their_data):
        raise Conflict(
            f"{path} was purged, and this merge would bring its text back.",
            "Run `gitjournal sync`, which takes the merge back and keeps your work.",
        )
    if are_different_records(our_data, their_data):
        raise Conflict(f"{path}: git took two different records for one renamed file.", _ADVICE)
    try:
        ours.write_bytes(merge_file(path, base_data or None, our_data, their_data) or b"")
    except Unmergeable as refusal:
        from gitjournal.git.hooks import merge_by_line

        if not merge_by_line(base, ours, theirs) or is_record_path(path):
            raise Conflict(
                f"{path} was not merged: {refusal}.", f"Settle it by hand. Or: {_ADVICE}"
            ) from None


def _involves_purge(path: str, ours: bytes, theirs: bytes) -> bool:
    """Whether one side is the tombstone of a known purge. git runs the driver at the root of the clone."""
    record_id = id_of_path(path)
    if all(try_parse_record(side, path) != purge_tombstone(record_id) for side in (ours, theirs)):
        return False
    from gitjournal.git.repository import Repository
    from gitjournal.journal.purged_history import known_purges

    if not (Path.cwd() / ".git").is_dir():
        return False
    # git names each commit that it is merging in a GITHEAD_<commit> environment variable.
    merging_commits = [name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_")]
    with closing(Repository(Path.cwd())) as repository:
        return record_id in known_purges(repository, *merging_commits).ids
