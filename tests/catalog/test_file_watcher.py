import shutil
import tempfile
import time
from contextlib import closing

import watchfiles

from gitjournal.catalog.file_watcher import Watcher
from tests.harness import eventually


def test_edits_are_seen_in_folders_that_come_later_or_are_made_again(tmp_path):
    def is_told_of_an_edit(name):
        (tmp_path / name).write_text("content: New")
        return name in (watcher.take() or ())

    with closing(Watcher(tmp_path)) as watcher:
        watcher.start()
        for folder in ("entries", "flags", "flags"):
            shutil.rmtree(tmp_path / folder, ignore_errors=True)
            (tmp_path / folder).mkdir()
            eventually(lambda: watcher.take() is None)
            eventually(lambda folder=folder: is_told_of_an_edit(f"{folder}/new.yaml"))
        eventually(lambda: is_told_of_an_edit(".mailmap"))


def test_an_edit_is_seen_at_once_though_its_event_comes_late(tmp_path, monkeypatch):
    watch = watchfiles.watch

    def delayed(*folders, **options):
        pending = []
        for changes in watch(*folders, **options):
            pending.append((time.monotonic() + 0.05, changes))
            yield pending.pop(0)[1] if pending[0][0] < time.monotonic() else set()
            pending = [batch for batch in pending if batch[1]]

    monkeypatch.setattr(watchfiles, "watch", delayed)
    (tmp_path / "entries").mkdir()
    with closing(Watcher(tmp_path)) as watcher:
        watcher.start()
        assert watcher.take() is None
        (tmp_path / "entries/first.yaml").write_text("content: New")
        assert watcher.take() == {"entries/first.yaml"}


def test_a_closed_watcher_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with closing(Watcher(tmp_path)) as watcher:
        watcher.start()
        assert list(tmp_path.iterdir())
    assert not list(tmp_path.iterdir())
