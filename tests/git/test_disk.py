"""Windows and macOS are played here: their refusals are raised by hand, around real files."""

import errno
import os
import stat
import sys
from types import SimpleNamespace

import pytest

from gitjournal.git import disk


def play(monkeypatch, platform):
    monkeypatch.setattr(disk, "sys", SimpleNamespace(platform=platform))


def refuse(monkeypatch, name, times):
    """Has a function of `os` fail as on a file that is in use. Gives the list of its calls."""
    real, calls = getattr(os, name), []

    def refusing(*arguments, **options):
        calls.append(arguments)
        if len(calls) <= times:
            raise PermissionError(errno.EACCES, "In use by another process")
        return real(*arguments, **options)

    monkeypatch.setattr(os, name, refusing)
    return calls


def test_on_windows_a_file_in_use_is_replaced_once_it_is_free(tmp_path, monkeypatch):
    play(monkeypatch, "win32")
    refuse(monkeypatch, "replace", 3)
    (file := tmp_path / "state").write_bytes(b"old")
    disk.replace_flushed(file, b"new")
    assert file.read_bytes() == b"new"


def test_on_windows_a_file_in_use_is_removed_once_it_is_free(tmp_path, monkeypatch):
    play(monkeypatch, "win32")
    refuse(monkeypatch, "unlink", 3)
    (file := tmp_path / "state").write_bytes(b"old")
    disk.remove_file(file)
    assert not file.exists()


@pytest.mark.parametrize("platform", ["win32", "linux"])
def test_a_failed_replace_keeps_the_old_file(tmp_path, monkeypatch, platform):
    play(monkeypatch, platform)
    monkeypatch.setattr(disk, "IN_USE_SECONDS", 0.02)
    calls = refuse(monkeypatch, "replace", 10_000)
    (folder := tmp_path / "folder").mkdir()
    (file := folder / "state").write_bytes(b"old")

    with pytest.raises(PermissionError):
        disk.replace_flushed(file, b"new")

    assert [path.read_bytes() for path in folder.iterdir()] == [b"old"]
    assert platform == "win32" or len(calls) == 1


@pytest.mark.parametrize("removed", ["clone", "clone/objects/pack"])
def test_on_windows_read_only_objects_are_removed(tmp_path, monkeypatch, removed):
    play(monkeypatch, "win32")
    (pack := tmp_path / "clone/objects/pack").parent.mkdir(parents=True)
    pack.touch(0o444)
    real = os.unlink

    def unlink(path, *, dir_fd=None):
        if not os.stat(path, dir_fd=dir_fd).st_mode & stat.S_IWRITE:
            raise PermissionError(errno.EACCES, "Access is denied")
        real(path, dir_fd=dir_fd)

    monkeypatch.setattr(os, "unlink", unlink)
    disk.remove_tree(tmp_path / removed)

    assert not (tmp_path / removed).exists()


def test_remove_tree_raises_unless_errors_are_ignored(tmp_path, monkeypatch):
    play(monkeypatch, "linux")
    (file := tmp_path / "index/segment").parent.mkdir()
    file.touch()
    disk.remove_tree(tmp_path / "missing/index")
    refuse(monkeypatch, "unlink", 10_000)

    disk.remove_tree(file.parent, ignore_errors=True)
    with pytest.raises(PermissionError):
        disk.remove_tree(file.parent)


@pytest.mark.skipif(sys.platform == "win32", reason="Links need a privilege there.")
def test_removing_a_link_leaves_what_it_points_to(tmp_path):
    (kept := tmp_path / "real/file").parent.mkdir()
    kept.touch()
    (link := tmp_path / "link").symlink_to(kept.parent)

    disk.remove_tree(link)

    assert kept.exists() and not link.is_symlink()


@pytest.mark.parametrize(("is_supported", "expected"), [(True, ["full"]), (False, ["full", "fsync"])])
def test_on_macos_the_drive_is_flushed_where_the_volume_allows(tmp_path, monkeypatch, is_supported, expected):
    calls = []

    def control(descriptor, command):
        calls.append(command)
        if not is_supported:
            raise OSError(errno.ENOTSUP, "Not supported")

    play(monkeypatch, "darwin")
    monkeypatch.setitem(sys.modules, "fcntl", SimpleNamespace(F_FULLFSYNC="full", fcntl=control))
    monkeypatch.setattr(os, "fsync", lambda descriptor: calls.append("fsync"))

    disk.write_flushed(tmp_path / "file", b"text")

    assert calls == expected


def test_files_under_skips_folders_removed_during_the_walk(tmp_path):
    for name in ("0a", "1b", "2c"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "object").touch()
    files = disk.files_under(tmp_path)
    first = next(files)
    removed, kept = sorted(set(tmp_path.iterdir()) - {first.parent})
    disk.remove_tree(removed)
    assert list(files) == [kept / "object"]


@pytest.mark.skipif(sys.platform == "darwin", reason="The last file is flushed without fsync there.")
def test_every_file_is_flushed_before_the_first_is_replaced(tmp_path, monkeypatch):
    files = [disk.NewFile(tmp_path / name, name.encode()) for name in "abc"]
    flushed = set()

    def flush(descriptor):
        assert not any(file.path.exists() for file in files)
        flushed.add(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(os, "fsync", flush)
    with disk.flushed_drafts(files, tmp_path) as replace:
        for file in files:
            replace(file.path)

    assert flushed == {file.path.stat().st_ino for file in files}


def test_drafts_that_were_not_put_in_place_are_removed(tmp_path):
    files = [disk.NewFile(tmp_path / name, b"new") for name in "ab"]
    with disk.flushed_drafts(files, tmp_path) as replace:
        replace(tmp_path / "a")
    assert list(tmp_path.iterdir()) == [tmp_path / "a"]
