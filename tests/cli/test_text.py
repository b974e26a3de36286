import json
from pathlib import Path

from tests.cli.interactive import at_terminal, editor, editor_writing, on_screen
from tests.harness import GITJOURNAL


def test_a_bom_and_crlf_are_removed_from_standard_input(alice):
    assert alice.json("add", "-", stdin="\ufeffGröße\r\ntwo\r\n".encode())["entry"]["content"] == "Größe\ntwo"


def test_standard_input_must_be_utf8(alice):
    assert "UTF-8" in alice.run("add", "-", stdin="x".encode("utf-16"), status=1).stderr


def test_add_does_not_open_the_editor_without_a_terminal(alice):
    assert "Missing argument" in alice.run("add", env=editor_writing("Unseen"), status=2).stderr
    assert alice.contents() == []


def test_add_refuses_empty_text_from_the_editor(alice):
    assert "You wrote nothing" in at_terminal(alice, "add", env=editor_writing("\n")).stderr
    assert alice.contents() == []


def test_add_reports_an_editor_that_fails(alice):
    assert "Set EDITOR" in at_terminal(alice, "add", env=editor("raise SystemExit(1)")).stderr
    assert alice.contents() == []


def test_add_saves_the_text_from_the_editor(alice):
    assert at_terminal(alice, "add", env=editor_writing("# Größe\n\nText\n")).returncode == 0
    assert alice.contents() == ["# Größe\n\nText"]


def test_edit_opens_the_editor(alice):
    entry = alice.add("One")
    alice.run("edit", entry, env=editor("import sys; open(sys.argv[1], 'a').write('Two\\n')"))
    assert alice.get(entry)["content"] == "One\nTwo"


def test_a_failed_add_saves_the_draft(alice):
    done = at_terminal(
        alice, "add", "--type", "nonsense", env=editor_writing("Long") | {"TMPDIR": alice.home}
    )
    assert Path(done.stderr.split("What you typed is in ")[1].strip(".\n")).read_text() == "Long"


def test_a_failed_edit_saves_the_draft(alice):
    entry = alice.add("One")
    meanwhile = [*GITJOURNAL, "edit", str(entry), "Changed meanwhile"]
    script = f"import subprocess, sys; subprocess.run({meanwhile!r}); open(sys.argv[1], 'w').write('Typed')"
    failed = alice.run("edit", entry, env=editor(script) | {"TMPDIR": alice.home}, status=1)
    assert Path(failed.stderr.split("What you typed is in ")[1].strip(".\n")).read_text() == "Typed"
    assert alice.get(entry)["content"] == "Changed meanwhile"


def test_control_characters_in_stored_text_are_replaced(alice):
    alice.add("\x1b]0;title\x07text\n123  fake heading")
    assert alice.run("recent").stdout.splitlines()[1:] == ["  �]0;title�text", "  123  fake heading"]


def test_json_escapes_control_characters_and_loses_none(alice):
    entry = alice.add(text := "Größe \x1b[2J \x9b2J \u202eend")
    printed = alice.run("show", entry, "--json").stdout
    assert r"Größe \u001b[2J \u009b2J \u202eend" in printed
    assert json.loads(printed)["entry"]["content"] == text


def test_an_export_has_control_characters_replaced_only_on_a_terminal(alice):
    alice.add("Clear \x9b2J it")
    assert "Clear �2J it" in on_screen(alice, "export")
    assert "Clear \x9b2J it" in alice.run("export").stdout
