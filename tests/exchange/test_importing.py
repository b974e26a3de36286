import os
import subprocess
from types import SimpleNamespace

import pytest

from gitjournal.exchange import importing
from tests.exchange.samples import counts, folder_of, memory_journal, reasons
from tests.harness import GITJOURNAL, eventually, run, sync_all
from tests.rounds import rounds

TOKEN = "ghp_" + "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0hL2nR4"


def rows(*texts):
    return [{"content": text, "author": "Alice"} for text in texts]


def database_with_bad_rows(tmp_path):
    return memory_journal(tmp_path / "a.db", rows("Fine", f"Key {TOKEN}", "", ("🎉" * 999 + "\n") * 275))


def test_a_dry_run_changes_nothing(desk, tmp_path):
    source = database_with_bad_rows(tmp_path)
    desk.entries()
    before = desk.git("count-objects", "-v"), desk.git("rev-parse", "HEAD")
    desk.bring(source, dry_run=True)
    assert (desk.git("count-objects", "-v"), desk.git("rev-parse", "HEAD")) == before


def test_a_dry_run_reports_what_the_import_then_does(desk, tmp_path):
    source = database_with_bad_rows(tmp_path)
    predicted = desk.bring(source, dry_run=True)
    report = desk.bring(source)
    assert (counts(report), report["details"]) == (counts(predicted), predicted["details"])
    assert counts(report) == [2, 0, 1, 2]


def test_a_row_with_a_secret_is_skipped(desk, tmp_path):
    report = desk.bring(database_with_bad_rows(tmp_path))
    assert "GitHub token" in reasons(report, "skipped")["row 2"]
    assert TOKEN not in str(report) + desk.git("log", "--all", "--patch")


def test_an_oversized_row_is_skipped(desk, tmp_path):
    report = desk.bring(database_with_bad_rows(tmp_path))
    assert "1 MiB" in reasons(report, "skipped")["row 4"]


def test_allow_secrets_imports_a_row_that_was_skipped(desk, tmp_path):
    desk.bring(source := database_with_bad_rows(tmp_path))
    desk.use(allow_secrets=True)
    assert counts(desk.bring(source)) == [1, 2, 0, 1]
    assert "Allows-secret" in desk.git("log", "-1", "--format=%b")


def test_importing_again_leaves_the_journal_unchanged(desk, tmp_path):
    source = memory_journal(tmp_path / "a.db", [row | {"timestamp": "2026-01-01"} for row in rows(*"abcd")])
    desk.bring(source)
    found = {entry.record.content: entry for entry in desk.entries()}
    desk.call("team_update_entry", entry_id=found["a"].id, content="Rewritten")
    desk.call("team_delete_entry", entry_id=found["b"].id)
    desk.git("rm", "--quiet", found["c"].path)
    desk.git("commit", "--no-verify", "--message=Remove")
    head = desk.git("rev-parse", "HEAD")

    assert reasons(desk.bring(source), "already_there") == {
        "row 1": " the journal has another version of it, which is kept",
        "row 2": " it was deleted here, and stays so",
        "row 3": " it was deleted here, and stays so",
        "row 4": " the journal has it",
    }
    assert (desk.git("rev-parse", "HEAD"), desk.contents()) == (head, ["Rewritten", "d"])


def test_an_id_collision_gives_the_imported_entry_a_new_id(desk, tmp_path):
    def database(name, *texts):
        dated = [row | {"timestamp": "2026-01-01"} for row in rows(*texts)]
        return memory_journal(tmp_path / name, dated, [(2, 1, "clarifies", None)])

    desk.bring(database("shop.db", "Carts expire", "After a week"))
    other = database("bank.db", "Ledgers balance", "Every night")
    assert counts(desk.bring(other)) == [2, 0, 2, 0]
    assert counts(desk.bring(other)) == [0, 2, 0, 0]
    found = {entry.record.content: entry for entry in desk.entries()}
    assert found["After a week"].record.links[0].to == found["Carts expire"].id
    assert found["Every night"].record.links[0].to == found["Ledgers balance"].id


def test_two_teammates_who_import_at_once_end_with_each_entry_once(alice, bob, tmp_path):
    source = memory_journal(tmp_path / "a.db", [{"content": "Kept", "author": "Carol"}])
    notes = folder_of(tmp_path / "notes", {"a.md": "No date, no author"})
    for developer in (alice, bob):
        for path in (source, notes):
            assert developer.json("import", path)["imported"] == 1
    sync_all(alice, bob)
    assert alice.contents() == bob.contents() == ["Kept", "No date, no author"]
    assert alice.call("team_list_conflicts")["conflicts"] == []
    assert bob.journal.search("kept")["entries"][0]["author"] == "Carol"
    bob.assert_healthy()


def test_the_command_prints_a_summary(alice, tmp_path):
    source = memory_journal(tmp_path / "a.db", rows("One", ""))
    shown = alice.run("import", source, env={"GITJOURNAL_SYNC": "auto"}).stdout
    assert "Imported 2 entries from a memory-journal database into the team journal." in shown
    assert "1 × its text is blank" in shown


def test_the_command_pushes_what_it_imports(alice, bob, tmp_path):
    source = memory_journal(tmp_path / "a.db", rows("One", ""))
    alice.run("import", source, env={"GITJOURNAL_SYNC": "auto"})
    assert counts(bob.json("import", source, env={"GITJOURNAL_SYNC": "auto"})) == [0, 2, 0, 0]


@pytest.mark.cold
def test_an_import_killed_while_it_writes_can_be_run_again_to_the_same_result(desk, tmp_path):
    notes = [f"Note {number}" for number in range(rounds(300, 1000))]
    source = memory_journal(tmp_path / "a.db", rows(*notes))
    desk.entries()
    command = [*GITJOURNAL, "--team", desk.path, "import", source]
    variables = os.environ | {"GITJOURNAL_MODEL": "off"}
    with subprocess.Popen(command, env=variables, stderr=subprocess.DEVNULL) as process:
        eventually(
            lambda: (desk.path / ".git/gitjournal-state/pending/intent").exists() or process.poll() == 0
        )
        process.kill()
    assert desk.bring(source)["imported"] in (0, len(notes))
    assert desk.contents() == sorted(notes)
    assert desk.git("status", "--porcelain") == ""


def test_imported_commits_are_signed_when_the_user_signs(desk, tmp_path):
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    desk.entries()
    settings = {
        "user.name": "Ida",
        "gpg.format": "ssh",
        "user.signingKey": str(key),
        "commit.gpgSign": "true",
    }
    for name, value in settings.items():
        desk.git("config", name, value)
    desk.bring(memory_journal(tmp_path / "a.db", rows("Signed")))
    assert "BEGIN SSH SIGNATURE" in desk.git("cat-file", "commit", "HEAD")
    assert desk.git("log", "-1", "--format=%an, by %cn") == "Alice, by Ida"


def test_share_cannot_be_combined_with_personal(tmp_path):
    assert "not both" in run("import", tmp_path, "--share", "--personal", status=2).stderr


def import_without_reading(desk, monkeypatch, count):
    """Imports notes in batches of two, and returns the report and the clones that were left to read later."""
    monkeypatch.setattr(importing, "BATCH_RECORDS", 2)
    monkeypatch.setattr(importing, "_MIN_RECORDS_TO_READ_LATER", 3)
    unread = []
    desk.context.read_later = unread.append
    notes = {f"{number}.md": f"Note {number}" for number in range(count)}
    return desk.bring(folder_of(desk.project / "notes", notes)), unread


def test_a_large_import_leaves_the_catalog_to_the_next_call(desk, monkeypatch):
    _, (clone,) = import_without_reading(desk, monkeypatch, 5)
    assert (clone.purges.ids, clone.all_entries.known_ids()) == (set(), set())
    assert desk.contents() == [f"Note {number}" for number in range(5)]


def test_repeating_an_import_that_the_catalog_has_not_read_adds_nothing(desk, monkeypatch):
    import_without_reading(desk, monkeypatch, 5)
    report, unread = import_without_reading(desk, monkeypatch, 5)
    assert (report["imported"], unread, len(desk.files())) == (0, [], 5)


def test_a_write_between_batches_reaches_the_catalog_before_the_next_batch(desk, monkeypatch):
    def commit_between_batches(seconds):
        if seconds:
            desk.git("commit", "--allow-empty", "-m", "Meanwhile")

    monkeypatch.setattr(importing, "time", SimpleNamespace(sleep=commit_between_batches))
    _, (clone,) = import_without_reading(desk, monkeypatch, 3)
    assert len(clone.all_entries.known_ids()) == 2
