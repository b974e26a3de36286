"""Finds which commits revert which: by what a message names, or by an inverse patch."""

from collections import defaultdict
from collections.abc import Collection

from gitjournal.catalog.commits import Commit
from gitjournal.codebase.history.commit_index import MAX_REVERTED_WITH_A_MERGE, History
from gitjournal.git import code_log

_MAX_CHAIN = 8
_MAX_COMPARED_FILES = 20
_MAX_COMPARED_COMMITS = 40


def reverted_by(history: History, revert: Commit) -> list[Commit]:
    """The commits of this history that `revert` reverts, newest first."""
    by_hash, by_title = {}, []
    for name in history.store.reverted_names(revert.number):
        for commit in history.store.named(name):
            if commit.number not in history or commit.number == revert.number:
                continue
            if name[0] not in '"#':
                by_hash[commit.number] = commit
            elif commit.time <= revert.time:
                by_title.append(commit)
    # A subject may have been used again, as when the change had a second try.
    return _newest_first(by_hash.values()) or _newest_first(by_title)[:1]


def revert_of(history: History, commit: Commit, depth: int = _MAX_CHAIN) -> Commit | None:
    """The commit of this history that reverts this one, unless it was itself reverted."""
    for revert in history.store.reverts_of(commit) if depth else ():
        is_match = revert.number in history and commit in reverted_by(history, revert)
        if is_match and not revert_of(history, revert, depth - 1):
            return revert
    return None


def link_reverts(history: History, commits: Collection[Commit]) -> None:
    """Stores the reverts that a message alone does not show, for commits that may be about to be shown."""
    store, checkout = history.store, history.index.checkout
    # The revert of a pull request also reverts the commits that came with its merge.
    for revert, merge in store.unlinked_merges() if commits else ():
        merged = checkout.rev_list(f"--max-count={MAX_REVERTED_WITH_A_MERGE}", f"{merge}^..{merge}^2")
        store.add_reverts([(revert, commit) for commit in (merge, *merged)])

    compared = _with_same_files(history, commits)
    patches = code_log.patch_fingerprints(checkout, compared.keys() - store.fingerprinted(compared))
    links = []
    for commit_hash, (_, inverse) in patches.items():
        commit, stored = compared[commit_hash], store.with_patch(inverse)
        opposites = [compared[other] for other, (forward, _) in patches.items() if forward == inverse]
        links += _nearest_link(history, commit, [*opposites, *stored])
        for other in stored:
            links += _nearest_link(history, other, [commit])
    # The links are stored with the fingerprints, or an interrupted process would lose them for good.
    store.add_reverts(links, [(compared[commit].number, forward) for commit, (forward, _) in patches.items()])


def _with_same_files(history: History, commits: Collection[Commit]) -> dict[str, Commit]:
    """Reading every patch would take minutes, so only commits that changed the very same files are compared."""
    by_paths = defaultdict(list)
    for commit in commits:
        if 0 < commit.file_count <= _MAX_COMPARED_FILES:
            by_paths[tuple(commit.paths)].append(commit)
    compared: dict[str, Commit] = {}
    for paths, group in by_paths.items():
        others = [other for other in history.store.changing_only(paths) if other.number in history]
        for commit in group if len(others) > 1 else ():
            others.sort(key=lambda other: abs(other.time - commit.time))
            compared |= {other.hash: other for other in others[:_MAX_COMPARED_COMMITS]}
    return compared


def _nearest_link(history: History, revert: Commit, opposites: list[Commit]) -> list[tuple[int, str]]:
    """A link to the latest of the opposite changes that came before this one, if there is any."""
    checkout = history.index.checkout
    for other in _newest_first(opposites):
        if other.time <= revert.time and code_log.is_ancestor(checkout, other.hash, revert.hash):
            return [(revert.number, other.hash)]
    return []


def _newest_first(commits: Collection[Commit]) -> list[Commit]:
    return sorted(commits, key=lambda commit: -commit.time)
