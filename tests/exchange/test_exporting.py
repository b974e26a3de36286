import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from gitjournal.catalog.entries import Entry
from gitjournal.exchange import exporting
from gitjournal.exchange.sources import own
from gitjournal.exchange.sources.note import read_note
from gitjournal.records.record import Link, Record
from tests.exchange.samples import counts, files_in, folder_of
from tests.harness import git, refused, run
from tests.rounds import rounds

HOSTILE = (
    "---\nid: 1\n---\n## 2026-01-01 00:00 UTC, entry 1\n```\n<script>x</script>\n````yaml\n![a](b)\r\n\n"
)
BY_HAND = """timestamp: 2026-01-01
author: Old Name
entry_type: todo
status: done
due: 2026-02-01
citations: [{path: a.py, lines: 1-2}]
own: {count: 3, text: '3', flag: true}
content: By hand
conflicts: {content: [By hand, By foot]}
"""


def fill(desk):
    first = desk.call("team_create_entry", content=HOSTILE, tags=["<b>x</b>", "a,b"], author="Al")["entry"][
        "id"
    ]
    flag = desk.call("pass_team_flag", flag_type="blocker", message=" Stuck ", target_user="bob")["entry"][
        "id"
    ]
    desk.call("resolve_team_flag", flag_id=flag, resolution="Done\n\n# <i>well</i>\n\n")
    desk.call("team_link_entries", from_entry_id=flag, to_entry_id=first, description="```\n---\n")
    return first


@pytest.mark.parametrize("name", ["all.json", "all.md", "folder"])
def test_an_export_comes_back_into_an_empty_journal_with_nothing_lost(desk, new_desk, tmp_path, name):
    fill(desk)
    written = desk.files()
    folder_of(desk.path, {"entries/note.yml": BY_HAND})
    desk.git("add", "--all")
    desk.git("commit", "--no-verify", "--message=By hand")
    exported = desk.export(tmp_path / name)

    other = new_desk("other")
    assert counts(other.bring(exported)) == [3, 0, 0, 0]
    assert written.items() < other.files().items()
    assert sorted(other.call("export_path")["data"].replace(",\n", "\n").split("\n")) == sorted(
        desk.call("export_path")["data"].replace(",\n", "\n").split("\n")
    )
    assert [group["reason"] for group in desk.bring(exported)["details"]] == ["the journal has it"]


@settings(max_examples=rounds(20, 60))
@given(*[st.text("`~-.#<[ \t\n\r\\\"'a:\x00\x85\u2028é", min_size=1, max_size=12)] * 2)
@example("a\n\n", "a\n\n")
def test_any_text_survives_markdown(tmp_path_factory, content, description):
    record = Record(10**14, "2026-01-01T00:00:00.000Z", "A", "learning", content=content + "x" + content)
    record = Record.from_fields(
        record.to_fields() | {"links": [Link(1, description=description).to_fields()]}
    )
    entry = Entry(record.id, "", "", "A", None, record.timestamp, record)
    file = tmp_path_factory.getbasetemp() / "entry.md"
    file.write_bytes(exporting.as_file(entry, personal=False).encode())
    assert own.from_note(read_note(file, "")).record == record
    document = own.from_document(exporting.as_document([entry], personal=False))
    assert [item.record for item in document.items] == [record]


def test_entry_text_stays_text_for_a_markdown_parser(desk):
    fill(desk)
    document = desk.call("team_export_entries", format="markdown")["data"]
    desk.call("team_export_markdown", output_dir="out")
    page = MarkdownIt().render(document)
    assert page.count("<h2>") == 2
    assert "&lt;script&gt;x&lt;/script&gt;" in page
    for text in (document, *(data.decode() for data in files_in(desk.project).values())):
        page = MarkdownIt().render(text)
        assert not [tag for tag in ("<script", "<img", "<b>", "<i>", "<h2>2026-01-01 00") if tag in page]


def test_the_export_tool_says_how_many_entries_it_left_out(desk):
    fill(desk)
    answer = desk.call("team_export_entries", limit=1)
    assert (answer["format"], answer["count"], answer["total"]) == ("json", 1, 2)
    assert json.loads(answer["data"])[0]["entry_type"] == "flag"


def test_the_export_tool_applies_filters(desk):
    first = fill(desk)
    assert [entry["id"] for entry in json.loads(desk.call("team_export_entries", tags=["a,b"])["data"])] == [
        first
    ]
    assert json.loads(desk.call("team_export_entries", end_date="2020-01-01")["data"]) == []


def export_private_journal(desk, tmp_path):
    desk.call("process_thoughts", reflections="Calm.", project_notes="Lock first.")
    return desk.export(tmp_path / ".private-journal", personal=True)


def test_a_private_journal_export_names_files_by_time(desk, tmp_path):
    folder = export_private_journal(desk, tmp_path)
    assert len(list(folder.glob("????-??-??/??-??-??-??????.md"))) == 2


def test_a_private_journal_export_imports_as_the_same_notes(desk, new_desk, tmp_path):
    folder = export_private_journal(desk, tmp_path)
    assert counts(desk.bring(folder)) == [0, 2, 0, 0]
    other = new_desk("other")
    other.use(project=other.project)
    other.bring(folder)
    assert {(entry.id, entry.timestamp, entry.record.content) for entry in other.entries(personal=True)} == {
        (entry.id, entry.timestamp, entry.record.content) for entry in desk.entries(personal=True)
    }


def test_an_export_replaces_only_an_earlier_export(desk):
    fill(desk)
    for _ in range(2):
        assert desk.call("team_export_markdown", output_dir="out")["count"] == 2
        desk.export(desk.project / "a.json")
        desk.export(desk.project / "a.md")
    first, other = sorted((desk.project / "out").iterdir())
    first.unlink()
    other.write_text("Mine")
    with refused("CONFLICT", "in the way"):
        desk.call("team_export_markdown", output_dir="out")
    assert files_in(desk.project / "out") == {other.name: b"Mine"}
    other.unlink()
    other.symlink_to(desk.project / "a.md")
    with refused("CONFLICT"):
        desk.call("team_export_markdown", output_dir="out")
    with refused("VALIDATION_ERROR", "inside the journal"):
        desk.export(desk.path / "out")


@pytest.fixture
def outside(desk, tmp_path):
    """A folder outside the project, with symlinks to it from inside."""
    outside = folder_of(tmp_path.resolve() / "outside", {"a.md": "Outside", "b.md": "More"})
    git(desk.project, "init", "--quiet")
    (desk.project / "door").symlink_to(outside)
    (desk.project / "peek.md").symlink_to(outside / "a.md")
    return outside


def test_tools_stay_inside_the_project(desk, outside):
    for folder in (str(outside), "..", "a/../../x", "door", "door/new", ".git", ".GIT/hooks", "~"):
        with refused("PERMISSION_DENIED"):
            desk.call("team_export_markdown", output_dir=folder)
        with refused("PERMISSION_DENIED"):
            desk.call("team_import_markdown", source_dir=folder)
    assert counts(desk.call("team_import_markdown", source_dir=".")) == [0, 0, 0, 1]


def test_tools_refuse_paths_when_there_is_no_project(desk, sealed):
    for no_project in (sealed, sealed.parents[-1]):
        desk.use(folder=no_project)
        with refused("PERMISSION_DENIED", "no project"):
            desk.call("team_export_markdown", output_dir=str(sealed / "out"))


def test_tools_can_read_an_allowed_root(desk, outside):
    desk.use(io_roots=(outside,))
    assert counts(desk.call("team_import_markdown", source_dir=str(outside), limit=1)) == [1, 0, 0, 1]
    assert counts(desk.call("team_import_markdown", source_dir="door", limit=1)) == [1, 1, 0, 0]


def test_a_backup_name_must_be_a_plain_file_name(desk):
    for name in ("../up", "/abs", "a/b", "a\\b", "..", "-x", "NUL", "a\nb", "x" * 300):
        with refused("VALIDATION_ERROR"):
            desk.call("team_backup", name=name)


def test_a_backup_never_replaces_another(desk):
    desk.call("team_backup", name="before cleanup")
    with refused("CONFLICT"):
        desk.call("team_backup", name="before cleanup.bundle")


def test_backups_are_listed_newest_first(desk):
    desk.call("team_backup", name="before cleanup")
    latest = desk.call("team_backup")
    listed = desk.call("team_list_backups")
    assert [backup["filename"] for backup in listed["backups"]] == [
        latest["filename"],
        "before cleanup.bundle",
    ]


def test_a_backup_is_a_git_bundle_outside_the_journal(desk, tmp_path):
    fill(desk)
    made = desk.call("team_backup", name="before cleanup")
    assert not made["path"].startswith(str(desk.path))
    git(tmp_path, "clone", "--quiet", made["path"], "restored")
    assert files_in(tmp_path / "restored") == files_in(desk.path)


def test_the_export_command_prints_json(desk):
    desk.call("team_create_entry", content="Grüße \x1b[31m")
    team = ("--team", desk.path)
    assert json.loads(run(*team, "export").stdout)[0]["content"] == "Grüße \x1b[31m"


def test_exporting_a_folder_needs_an_output_path(desk):
    team = ("--team", desk.path)
    assert "--output" in run(*team, "export", "--format", "markdown-folder", status=2).stderr


def test_the_backup_command_lists_what_it_saved(desk):
    desk.call("team_create_entry", content="A note")
    team = ("--team", desk.path)
    path = run(*team, "backup").stdout.removeprefix("Saved ")
    assert run(*team, "backup", "--list").stdout.endswith(path)
