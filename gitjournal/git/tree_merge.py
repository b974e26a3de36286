"""Merges trees by path. There is no rename detection, so a change is never applied to the wrong record."""

from dataclasses import dataclass

from gitjournal.git import history
from gitjournal.git.objects import REGULAR, Change, Objects, TreeFile
from gitjournal.git.repository import Repository
from gitjournal.git.worktree import folders_of
from gitjournal.records.merge import Unmergeable, merge_file
from gitjournal.records.paths import is_record_path


@dataclass
class TreeMerge:
    """A merged tree, with the reason for each path that could not be merged."""

    tree: str
    displaced: dict[str, TreeFile | None]
    """Our version of each file that could not be merged, and that their side replaced."""
    reasons: dict[str, str]

    @property
    def reason(self) -> str:
        reasons = "; ".join(f"{path}: {why}" for path, why in self.reasons.items())
        return f"The remote's version stands. {reasons}"


def merge_commits(repository: Repository, ours: str, theirs: str) -> TreeMerge:
    """Merges the trees of two commits against their common ancestor. It makes no commit."""
    objects = repository.objects
    base = _common_tree(repository, theirs, [ours])
    return merge_trees(objects, base, objects.tree_of(ours), objects.tree_of(theirs))


def merge_trees(objects: Objects, base: str | None, ours: str | None, theirs: str | None) -> TreeMerge:
    """Their tree with our changes applied."""
    our_changes, their_changes = objects.tree_changes(base, ours), objects.tree_changes(base, theirs)
    their_files = {path for path, change in their_changes.items() if change.new}
    their_folders = {folder for path in their_files for folder in folders_of(path)}
    files: dict[str, TreeFile | None] = {}
    reasons = {}
    for path, change in our_changes.items():
        # A record wins over a stray file such as `entries/2027`, which `put_tree` renames.
        in_the_way = their_files.intersection(folders_of(path))
        if is_record_path(path):
            in_the_way = set(filter(is_record_path, in_the_way))
        if change.new and (path in their_folders or in_the_way):
            reasons[path] = "one side has a file where the other has a folder"
        elif path not in their_changes:
            files[path] = change.new
        elif change.new != their_changes[path].new:
            files[path], reason = _merge_path(objects, path, change, their_changes[path].new)
            if reason:
                reasons[path] = reason
    displaced = {path: our_changes[path].new for path in reasons}
    return TreeMerge(objects.put_tree(theirs, files), displaced, reasons)


def _merge_path(
    objects: Objects, path: str, ours: Change, theirs: TreeFile | None
) -> tuple[TreeFile | None, str]:
    reason = ""
    try:
        data = merge_file(path, *map(objects.content, (*ours, theirs)))
    except Unmergeable as refusal:
        data, reason = refusal.fallback, str(refusal)
    if data == objects.content(theirs) and (reason or theirs is None or theirs.mode == REGULAR):
        return theirs, reason
    return None if data is None else objects.put_blob(data), reason


def _common_tree(repository: Repository, commit: str, others: list[str]) -> str | None:
    """The tree to merge against.

    A criss-cross history has several best ancestors, and their own merge is then the base.
    """
    objects, bases = repository.objects, history.merge_bases(repository, commit, others)
    tree = objects.tree_of(bases[0]) if bases else None
    for index, base in enumerate(bases[1:], 1):
        older = _common_tree(repository, base, bases[:index])
        tree = merge_trees(objects, older, tree, objects.tree_of(base)).tree
    return tree
