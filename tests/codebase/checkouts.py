"""A code checkout to cite, and to change afterwards."""

import tempfile
from functools import cache
from pathlib import Path

import pytest

from tests.harness import copy_tree, git, session_calls

PAY = """\
import tax

def charge(order):
    total = order.net + tax.of(order)
    return bank.take(total)

LIMIT = 5
"""


class Code:
    def __init__(self, root, call):
        self.root, self.call = root, call

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(text.encode())

    def git(self, *arguments):
        return git(self.root, "-c", "user.name=A", "-c", "user.email=a@example.com", *arguments)

    def commit(self, files=None):
        for name, text in (files or {}).items():
            self.write(name, text)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message=Work")
        return self.git("rev-parse", "HEAD")

    def cite(self, *cites, content="A note"):
        return self.call("team_create_entry", content=content, cites=cites)["entry"]["id"]

    def state(self, entry):
        (citation,) = self.call("team_get_entry_by_id", entry_id=entry)["entry"]["citations"]
        return {
            key: value
            for key, value in citation.items()
            if key not in ("path", "lines", "symbol", "repository")
        }

    def recalled(self, *paths, **options):
        return [
            entry["id"] for entry in self.call("team_recall_for_files", paths=paths, **options)["entries"]
        ]


@cache
def first_checkout(base):
    """The checkout that each test starts with a copy of."""
    code = Code(Path(tempfile.mkdtemp(prefix="shop", dir=base)), None)
    code.git("init", "--quiet", "--initial-branch=main")
    code.commit({"src/pay.py": PAY, "docs/a.md": "About paying\n"})
    return code.root


@pytest.fixture
def code(tmp_path, tmp_path_factory, alice):
    root = tmp_path.resolve() / "shop"
    copy_tree(first_checkout(tmp_path_factory.getbasetemp()), root)
    # A copied file is not the one that git's index describes.
    git(root, "update-index", "--refresh")
    with session_calls(home=alice.home, team=alice.path, folder=root) as call:
        yield Code(root, call)
