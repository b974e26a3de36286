import os
import shutil
import subprocess

import pytest

from gitjournal.calls.call import Call
from gitjournal.calls.perform import perform
from gitjournal.exchange import importing
from gitjournal.exchange.tools import import_path
from tests.exchange.samples import committed, folder_of
from tests.harness import GITJOURNAL, eventually, git, run, sync_all


def changes(report):
    return {name: report[name] for name in ("imported", "updated", "conflicts") if report[name]}


def edit_after_import(desk, tmp_path):
    folder = folder_of(tmp_path / "notes", {"pool.md": "---\ntags: [db, old]\n---\n# Pool\n\nTen."})
    desk.bring(folder)
    (entry,) = desk.entries()
    desk.call("team_update_entry", entry_id=entry.id, tags=["db", "old", "ours"])
    folder_of(folder, {"pool.md": "---\ntags: [db]\ndate: 2020-01-02\n---\n# Connections\n\nTwenty now."})
    return folder, entry


def test_an_edited_note_updates_its_entry(desk, tmp_path):
    folder, entry = edit_after_import(desk, tmp_path)
    assert changes(desk.bring(folder)) == {"updated": 1}
    (now,) = desk.entries()
    assert (now.id, now.record.content, now.record.tags, now.timestamp[:10]) == (
        entry.id,
        "# Connections\n\nTwenty now.",
        ("db", "ours"),
        "2020-01-02",
    )


def test_an_unchanged_note_commits_nothing(desk, tmp_path):
    folder, _ = edit_after_import(desk, tmp_path)
    desk.bring(folder)
    head = desk.git("rev-parse", "HEAD")
    assert changes(desk.bring(folder)) == changes(desk.bring(folder / "pool.md")) == {}
    assert desk.git("rev-parse", "HEAD") == head


def test_edits_on_both_sides_conflict_once(desk, tmp_path):
    desk.bring(folder := folder_of(tmp_path / "notes", {"a.md": "Ten."}))
    (entry,) = desk.entries()
    desk.call("team_update_entry", entry_id=entry.id, content="Fifteen.")
    assert changes(desk.bring(folder)) == {}
    assert changes(desk.bring(folder_of(folder, {"a.md": "Twenty."}))) == {"conflicts": 1}
    assert desk.entries()[0].record.conflicts == {"content": ("Fifteen.", "Twenty.")}
    assert changes(desk.bring(folder)) == {}
    digest = desk.call("team_list_conflicts")["conflicts"][0]["digest"]
    desk.call("team_resolve_conflict", entry_id=entry.id, digest=digest, content="Eighteen.")
    assert changes(desk.bring(folder)) == {}
    assert (desk.contents(), desk.entries()[0].record.conflicts) == (["Eighteen."], {})


def import_two_notes(desk, tmp_path):
    desk.bring(folder := folder_of(tmp_path / "notes", {"Pool.md": "Ten at most.", "b.md": "Gone soon."}))
    committed(folder, {}, "Ann", "2021-02-03")
    return folder


def test_committing_or_copying_a_note_adds_no_entry(desk, tmp_path):
    folder = import_two_notes(desk, tmp_path)
    assert changes(desk.bring(folder)) == {}
    assert changes(desk.bring(shutil.copytree(folder, tmp_path / "copy"))) == {}


def test_a_renamed_note_updates_its_entry_without_restoring_a_deleted_one(desk, tmp_path):
    folder = import_two_notes(desk, tmp_path)
    desk.call("team_delete_entry", entry_id=desk.call("team_search", query="gone")["entries"][0]["id"])
    (folder / "Pool.md").rename(folder / "Pool size.md")
    assert changes(desk.bring(folder_of(folder, {"b.md": "Gone, though edited."}))) == {"updated": 1}
    assert desk.contents() == ["# Pool size\n\nTen at most."]


def test_the_order_of_merged_tags_is_not_a_change(desk, tmp_path):
    desk.bring(folder_of(tmp_path / "notes", {"a.md": "Ten at most."}))
    desk.call("team_update_entry", entry_id=desk.entries()[0].id, tags=["mine"])
    folder = folder_of(tmp_path / "notes", {"a.md": "---\ntags: [pool, db]\n---\nTen at most."})
    assert changes(desk.bring(folder)) == {"updated": 1}
    assert desk.bring(folder)["already_there"] == 1


def test_an_edited_note_in_a_copied_folder_updates_its_entry(desk, tmp_path):
    folder = folder_of(tmp_path / "notes", {"a.md": "Ten at most.", "b.md": "Unchanged."})
    desk.bring(folder)
    copy = folder_of(shutil.copytree(folder, tmp_path / "copy"), {"a.md": "Ten at most, for now."})
    assert changes(desk.bring(copy)) == {"updated": 1}


def test_an_edited_copy_conflicts_with_an_entry_that_was_rewritten(desk, tmp_path):
    folder = folder_of(tmp_path / "notes", {"a.md": "Ten at most.", "b.md": "Unchanged."})
    desk.bring(folder)
    (entry,) = (entry for entry in desk.entries() if "Ten" in entry.record.content)
    desk.call("team_update_entry", entry_id=entry.id, content="No limit.")
    copy = folder_of(shutil.copytree(folder, tmp_path / "copy"), {"a.md": "Ten at most, for now."})
    assert changes(desk.bring(copy)) == {"conflicts": 1}


def test_a_note_that_was_moved_and_edited_in_git_updates_its_entry(desk, tmp_path):
    text = "One\ntwo\nthree\nfour\n"
    committed(code := tmp_path / "code", {"old/a.md": text}, "Ann", "2021-02-03")
    desk.bring(code)
    git(code, "rm", "--quiet", "old/a.md")
    committed(code, {"new/b.md": f"{text}five"}, "Ann", "2021-03-03")
    assert changes(desk.bring(code)) == {"updated": 1}


def test_a_teammates_edited_copy_of_a_note_updates_its_entry(alice, bob, tmp_path):
    alice.run("import", folder_of(tmp_path / "ours/notes", {"a.md": "Ten at most."}))
    sync_all(alice, bob)
    copy = folder_of(tmp_path / "theirs/notes", {"a.md": "Ten at most, for now."})
    assert changes(bob.json("import", copy)) == {"updated": 1}


def test_a_teammates_stale_checkout_does_not_revert_an_edit(alice, bob, tmp_path):
    committed(tmp_path / "code", {"a.md": "Ten."}, "Ann", "2021-02-03")
    git(tmp_path, "clone", "code", "stale")
    alice.run("import", tmp_path / "code")
    committed(tmp_path / "code", {"a.md": "Twenty."}, "Ann", "2021-03-03")
    alice.run("import", tmp_path / "code")
    sync_all(alice, bob)
    assert changes(bob.json("import", tmp_path / "stale")) == {}
    git(tmp_path / "stale", "pull")
    committed(tmp_path / "stale", {"a.md": "Thirty."}, "Bob", "2021-04-03")
    assert changes(bob.json("import", tmp_path / "stale")) == {"updated": 1}
    assert bob.contents() == ["Thirty."]


def test_another_process_writes_between_the_batches_of_an_import(desk, tmp_path, monkeypatch):
    monkeypatch.setattr(importing, "BATCH_RECORDS", 2)
    folder = folder_of(tmp_path / "notes", {f"{number}.md": f"Note {number}" for number in range(3)})
    root = Call(desk.context).clone.repository.root

    def write_before_second_batch(activity, done, total):
        if (activity, done) == ("Importing", 2):
            run("--team", root, "--sync=off", "add", "Meanwhile")

    perform(Call(desk.context, write_before_second_batch), import_path, {"source": str(folder)})
    subjects = git(root, "log", "-3", "--format=%s").splitlines()
    assert [subject.split()[0] for subject in subjects] == ["Import", "Add", "Import"]
    assert len(desk.entries()) == 4


@pytest.mark.programs
def test_a_write_during_a_big_import_loses_nothing(alice, tmp_path):
    folder = folder_of(tmp_path / "notes", {f"{number}.md": f"Note {number}" for number in range(11_000)})
    variables = os.environ | {name: str(value) for name, value in alice.env.items()}
    command = [*GITJOURNAL, "--team", alice.path, "--model=off", "import", folder]
    alice.add("Before")
    with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL) as process:
        eventually(lambda: "Import" in alice.git("log", "-1", "--format=%s"))
        alice.add("Meanwhile")
    subjects = alice.git("log", "--format=%s").splitlines()
    assert process.returncode == 0
    assert sum("Meanwhile" in subject for subject in subjects) == 1
    assert len(alice.git("ls-files", "entries").splitlines()) == 11_002


def made_from_template(tmp_path, name, remote):
    """A repository that shares its first commit with the others made here."""
    if not (tmp_path / "template").exists():
        committed(tmp_path / "template", {"docs/deploy.md": "Fill this in."}, "Ann", "2021-02-03")
    git(tmp_path, "clone", "template", name)
    git(tmp_path / name, "remote", "remove", "origin")
    if remote:
        git(tmp_path / name, "remote", "add", "origin", f"https://git.example/{remote}.git")
    return tmp_path / name


@pytest.mark.parametrize("is_committed", [True, False])
@pytest.mark.parametrize("remotes", [("acme/billing", "acme/search"), ("pay/api", "find/api"), (None, None)])
def test_repositories_from_one_template_each_keep_their_own_entry(desk, tmp_path, remotes, is_committed):
    for name, remote in zip(("billing", "search"), remotes, strict=True):
        code = folder_of(made_from_template(tmp_path, name, remote), {"docs/deploy.md": f"Restart {name}."})
        if is_committed:
            committed(code, {}, "Ann", "2021-03-03")
        assert changes(desk.bring(code / "docs")) == {"imported": 1}
    folder_of(code, {"docs/deploy.md": "Drain search."})
    assert changes(desk.bring(code / "docs")) == {"updated": 1}
    assert sorted(text.splitlines()[-1] for text in desk.contents()) == ["Drain search.", "Restart billing."]


def test_a_note_updates_its_entry_after_its_repository_moved(desk, tmp_path):
    code = made_from_template(tmp_path, "billing", "acme/billing")
    committed(code, {"docs/deploy.md": "Restart it."}, "Ann", "2021-03-03")
    desk.bring(code / "docs")
    code = code.rename(tmp_path / "payments")
    git(code, "remote", "set-url", "origin", "https://git.example/acme/payments.git")
    committed(code, {"docs/deploy.md": "Drain first."}, "Ann", "2021-04-03")
    assert changes(desk.bring(code / "docs")) == {"updated": 1}
