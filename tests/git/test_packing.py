import random

import pytest

from gitjournal.git import packing


@pytest.fixture(autouse=True)
def low_threshold(monkeypatch):
    monkeypatch.setattr(packing, "_MAX_LOOSE_BYTES", 400_000)


def write_attachments(developer, count):
    generator = random.Random(count)
    for number in range(count):
        developer.write(f"attachments/{number}", generator.randbytes(20))


def object_count(developer, kind):
    counts = dict(line.split(": ") for line in developer.git("count-objects", "-v").splitlines())
    return int(counts[kind])


def test_a_write_packs_loose_objects_once_they_are_large(alice):
    write_attachments(alice, 600)
    alice.commit()
    entry = alice.add("First")
    assert object_count(alice, "count") < 10
    assert object_count(alice, "in-pack") > 600
    assert alice.get(entry)["content"] == "First"
    alice.git("fsck", "--strict")


def test_unreachable_objects_do_not_cause_packing_after_every_write(alice):
    write_attachments(alice, 300)
    alice.git("add", ".")
    alice.git("reset", "--hard")
    first = alice.add("First")
    packs = object_count(alice, "packs")
    second = alice.add("Second")
    assert object_count(alice, "packs") == packs > 0
    assert [alice.get(entry)["content"] for entry in (first, second)] == ["First", "Second"]
    alice.git("fsck", "--strict")


def test_a_sync_has_git_combine_many_packs(alice):
    alice.git("config", "gc.autoDetach", "false")
    for number in range(51):
        blob = alice.git("hash-object", "-w", "--stdin", stdin=str(number))
        alice.git("pack-objects", "--quiet", ".git/objects/pack/pack", stdin=f"{blob}\n")
    alice.sync()
    assert object_count(alice, "packs") <= 2
