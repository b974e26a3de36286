import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from gitjournal.git import locks
from tests.harness import refused


def test_probes_do_not_mistake_each_other_for_the_holder(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        assert not any(pool.map(locks.is_held, [tmp_path / "job.lock"] * 400))


def test_a_probe_sees_the_holder(tmp_path):
    with locks.exclusively(tmp_path / "job.lock", 0, "working"):
        assert locks.is_held(tmp_path / "job.lock")


def test_a_foreign_lock_is_waited_for(alice):
    lock = alice.path / ".git/index.lock"
    lock.touch()
    release = threading.Timer(0.3, lock.rename, [alice.path / ".git/released"])
    release.start()
    alice.add("After the wait")
    assert (alice.path / ".git/released").exists()
    release.join()


@pytest.mark.parametrize("name", ["index.lock", "refs/heads/main.lock"])
def test_a_foreign_lock_is_never_removed(alice, monkeypatch, name):
    monkeypatch.setattr(locks, "FOREIGN_LOCK_SECONDS", 0.2)
    (lock := alice.path / ".git" / name).touch()
    with refused("CONFLICT", "Another git program"):
        alice.add("Refused")
    lock.unlink()
    assert alice.contents() == []
    alice.assert_healthy()
