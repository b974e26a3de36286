import os
import subprocess
import sys

import pytest

from tests.harness import WARM_PYTHON, refused

# Dies, as by `kill -9`, just before the n-th step that changes the clone's files.
DYING_WRITER = """
import os, sys
from gitjournal import Journal
path, entry, steps = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
journal = Journal(path, model="off")
journal.get(entry)
def count(event, arguments):
    global steps
    if event in ("os.rename", "os.link", "os.remove"):
        steps -= 1
        if steps < 0:
            os._exit(9)
sys.addaudithook(count)
journal.call("team_update_entry", entry_id=entry, content=sys.argv[4])
os._exit(0)
"""


def test_a_write_is_atomic_when_killed_at_any_step(alice):
    entry = alice.add("Start")
    outcomes, every_outcome, step = set(), {(9, True), (9, False), (0, False)}, 0
    for attempt in range(100):
        before, text = alice.get(entry)["content"], f"Version {attempt}"
        status = subprocess.run(
            [*WARM_PYTHON, "-c", DYING_WRITER, alice.path, str(entry), str(step), text]
        ).returncode
        after = alice.get(entry)["content"]
        assert after in (before, text)
        assert after in alice.git("show", f"HEAD:{alice.file(entry).relative_to(alice.path).as_posix()}")
        alice.assert_healthy()
        outcomes.add((status, after == before))
        if outcomes == every_outcome:
            break
        # Writes differ a little in their number of steps, so the last ones may have been jumped over.
        step += 1 if status else -2
    assert outcomes == every_outcome


def test_no_write_happens_off_the_working_branch(alice):
    alice.git("switch", "--create", "experiment")
    with refused("CONFLICT", "gitjournal doctor --fix"):
        alice.add("Refused")


def test_no_write_happens_during_a_merge(alice, bob):
    alice.add("Hers")
    alice.sync()
    bob.add("His")
    bob.git("pull", "--no-commit")
    with refused("CONFLICT", "merge is under way"):
        bob.add("Refused")


def test_no_write_replaces_an_uncommitted_edit(alice):
    entry = alice.add("Committed")
    alice.file(entry).write_text("content: By hand\n")
    with refused("CONFLICT", "not committed"):
        alice.update(entry, tags=["x"])
    assert alice.json("show", entry)["entry"]["content"] == "By hand"


def test_a_write_leaves_other_uncommitted_work_alone(alice):
    alice.write("staged.txt", "x")
    alice.git("add", "staged.txt")
    alice.write("README.md", "Edited")
    alice.add("Mine")
    assert alice.git("status", "--porcelain").splitlines() == ["M README.md", "A  staged.txt"]


def test_writes_go_on_after_git_packs_everything(alice):
    alice.add("Before")
    alice.git("gc", "--prune=now")
    alice.add("After")
    assert (alice.contents(), alice.sync()["pushed"]) == (["After", "Before"], 2)
    alice.assert_healthy()


@pytest.mark.skipif(
    sys.platform != "linux", reason="Elsewhere git writes the index, or fsync is not the flush."
)
def test_all_that_a_write_needs_is_flushed_before_the_branch_moves(alice, monkeypatch):
    before = alice.git("rev-parse", "HEAD")
    flushed, fsync = set(), os.fsync

    def record(descriptor):
        if alice.git("rev-parse", "HEAD") == before:
            flushed.add(os.fstat(descriptor).st_ino)
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", record)
    entry = alice.add("Mine")

    objects = [line[:40] for line in alice.git("rev-list", "--objects", f"{before}..").splitlines()]
    names = [
        "index",
        alice.git("symbolic-ref", "HEAD"),
        *(f"objects/{name[:2]}/{name[2:]}" for name in objects),
    ]
    files = [alice.file(entry), *(alice.path / ".git" / name for name in names)]
    assert len(objects) == 7 and {file.stat().st_ino for file in files} <= flushed
