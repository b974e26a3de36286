from contextlib import closing

import pytest

from gitjournal.git.repository import Repository
from gitjournal.purge.rewrite import HistoryRewrite
from tests.harness import git

LEAK = "entries/2025/123456789012345.yaml"
PERSON = "Carol <carol@example.com> 1700000000 +0530"


class History:
    """Makes commits that git's own commands would refuse."""

    def __init__(self, root):
        self.root = root
        self.repository = Repository(root)

    def commit(self, files, *parents, author=PERSON):
        objects = self.repository.objects
        stored = {path: objects.put_blob(text.encode()) for path, text in files.items()}
        headers = [f"tree {objects.put_tree(None, stored)}", *(f"parent {parent}" for parent in parents)]
        file = self.root / "commit"
        file.write_bytes(
            "\n".join([*headers, f"author {author}", f"committer {PERSON}", "", "Änd\n"]).encode()
        )
        return git(self.root, "hash-object", "-w", "--literally", "-t", "commit", file)

    def rewritten(self, head):
        return HistoryRewrite(self.repository, [LEAK]).copy_of(head)

    def describe(self, head):
        """Each commit's people, number of parents and files."""
        return [
            (
                git(self.root, "log", "-1", "--format=%an %ae %ai %cn %ce %ci", commit),
                len(parents),
                [line for line in git(self.root, "ls-tree", "-r", commit).splitlines() if LEAK not in line],
            )
            for commit, *parents in map(
                str.split, git(self.root, "rev-list", "--topo-order", "--parents", head).splitlines()
            )
        ]

    def assert_only_the_leak_goes(self, head):
        copy = self.rewritten(head)
        assert self.describe(copy) == self.describe(head)
        assert "123456789012345" not in git(self.root, "rev-list", "--objects", copy)


@pytest.fixture
def history(tmp_path):
    git(tmp_path, "init", "--quiet")
    history = History(tmp_path)
    with closing(history.repository):
        yield history


@pytest.mark.parametrize(
    "steps",
    [
        [{"a": "1"}, {"a/b": "1"}, {"a": "2"}],
        [{"a": "1"}, {"a": "1"}, {}],
        [{'"x\\y\nz': "1", ":é": "2", " a b ": "3"}, {}],
        [{".git/config": "1", "entries/../x": "1"}, {".git/config": "2", "b": "1"}, {"b": "1"}],
    ],
    ids=["file and folder", "empty commit", "quoted names", "unsafe names"],
)
def test_a_rewrite_keeps_every_other_file_of_every_commit(history, steps):
    head = history.commit({LEAK: "content: Secret"})
    for files in steps:
        head = history.commit({LEAK: "content: Secret"} | files, head)
    history.assert_only_the_leak_goes(head)


@pytest.mark.parametrize("order", [1, -1])
def test_a_rewrite_keeps_merges_and_unrelated_roots(history, order):
    base = history.commit({"a": "1"})
    sides = [
        history.commit({"a": "2"}, base),
        history.commit({LEAK: "Secret"}, base),
        history.commit({LEAK: "Too"}),
    ]
    history.assert_only_the_leak_goes(history.commit({"a": "3", LEAK: "Secret"}, *sides[::order]))


def test_commits_before_the_entry_stay_as_they_are(history):
    base = history.commit({"a": "1"})
    copy = history.rewritten(history.commit({"a": "1", LEAK: "Secret"}, base))
    assert git(history.root, "rev-parse", f"{copy}^") == base


@pytest.mark.parametrize("author", ["<> 0 +0000", "A>B <a<b> 5 +9999", "Nobody", "Carol <c@d> -5 +0000"])
def test_a_malformed_author_does_not_stop_a_rewrite(history, author):
    head = history.commit({"a": "1", LEAK: "Secret"}, history.commit({LEAK: "Secret"}), author=author)
    assert git(history.root, "ls-tree", "-r", "--name-only", history.rewritten(head)) == "a"
