"""A row in the table is all that a new field needs. These tests add two to a copy of the package, and run it."""

import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

import gitjournal
from tests.harness import GITJOURNAL, sync_all
from tests.warm_python import fork_server
from tests.web.console import console
from tests.web.test_editor import form_on

LAST_ROW = "    conflicts: Annotated["
NEW_ROWS = """\
    seen_with: Annotated[
        tuple[str, ...],
        Field(
            _texts,
            is_set=True,
            is_shown=True,
            filter="Only those seen with this.",
            input=Input("Where it was seen.", check=lambda text: limits.check_length("A place", text, 60)),
        ),
    ] = ()
    urgency: Annotated[
        str | None,
        Field(
            _term,
            is_shown=True,
            filter="Only this urgency.",
            input=Input("How urgent it is.", choices=("low", "high"), in_tools=False),
        ),
    ] = None
"""
TOKEN = "ghp_" + "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0hJ2lM4"


@pytest.fixture(scope="module")
def extended_package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extended")
    shutil.copytree(Path(gitjournal.__file__).parent, folder / "gitjournal")
    table = folder / "gitjournal/records/record.py"
    table.write_text(table.read_text("utf-8").replace(LAST_ROW, NEW_ROWS + LAST_ROW), "utf-8")
    return folder


@pytest.fixture(scope="module", autouse=True)
def use_extended_package(extended_package):
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        patch.setenv("PYTHONPATH", str(extended_package))
        if "WARM_PYTHON" in os.environ:
            # The run's own fork server has imported the plain package.
            python = stack.enter_context(fork_server())
            patch.setenv("WARM_PYTHON", python)
            patch.setattr(sys, "executable", python)
            for module in ("tests.harness", "tests.web.console"):
                patch.setattr(f"{module}.GITJOURNAL", [python, *GITJOURNAL[1:]])
        yield


@pytest.fixture
def entry_id(alice):
    return alice.json("add", "Slow", "--seen-with=f(a, b)", "--seen-with=g", "--urgency=high")["entry"]["id"]


@pytest.fixture
def site(alice):
    with console("--team", alice.path, env=alice.env | {"GITJOURNAL_MODEL": "off"}) as running:
        yield running


def new_fields(developer, entry_id):
    entry = developer.json("show", entry_id)["entry"]
    return entry.get("seen_with"), entry.get("urgency")


def test_show_lists_what_add_was_given(alice, entry_id):
    rows = [line.split(None, 2) for line in alice.run("show", entry_id).stdout.splitlines()[-3:]]
    assert rows == [["seen", "with", "f(a, b)"], ["seen", "with", "g"], ["urgency", "high"]]


def test_edit_keeps_the_fields_that_it_is_not_given(alice, entry_id):
    alice.run("edit", entry_id, "--seen-with=h")
    assert new_fields(alice, entry_id) == (["h"], "high")


def test_resetting_a_field_removes_its_key(alice, entry_id):
    alice.run("edit", entry_id, "--seen-with=", "--urgency=low")
    assert new_fields(alice, entry_id) == (None, None)


@pytest.mark.parametrize(
    ("text", "cause"), [("x" * 61, "A place"), (TOKEN, "looks like")], ids=["check", "secret"]
)
def test_a_bad_item_is_refused(alice, text, cause):
    assert cause in alice.run("add", "Slow", "--seen-with", text, status=1).stderr


def test_a_tool_can_set_only_the_field_that_is_in_tools(alice):
    with alice.agent() as agent:
        offered = agent.tools()["team_create_entry"].input_schema["properties"]
        entry = agent.call("team_create_entry", content="Slow", seen_with="f(a, b)", urgency="high")["entry"]
    assert offered.keys() & {"seen_with", "urgency"} == {"seen_with"}
    assert (entry["seen_with"], entry.get("urgency")) == (["f(a, b)"], None)


def test_search_filters_by_each_new_field(alice, entry_id):
    other = alice.add("Plain")
    for option, expected in {
        "--seen-with=g": entry_id,
        "--urgency=high": entry_id,
        "--urgency=low": other,
    }.items():
        assert [entry["id"] for entry in alice.json("search", option)["entries"]] == [expected]


def test_a_merge_keeps_the_changes_of_both_sides(alice, bob, entry_id):
    sync_all(alice, bob)
    alice.run("edit", entry_id, "--seen-with=g")
    bob.run("edit", entry_id, "--seen-with=f(a, b)", "--seen-with=g", "--seen-with=h")
    alice.run("sync")
    bob.run("sync")
    assert new_fields(bob, entry_id) == (["g", "h"], "high")


@pytest.mark.parametrize("name", ["all.json", "all.md"])
def test_an_export_carries_them_to_another_journal(alice, bob, entry_id, tmp_path, name):
    alice.run("export", "--output", tmp_path / name)
    bob.run("import", tmp_path / name)
    assert new_fields(bob, entry_id) == (["f(a, b)", "g"], "high")


def test_the_console_writes_them(alice, site):
    typed = {"content": "Slow", "seen_with": "f(a, b)\r\ng", "urgency": "high"}
    page = site.follow(site.post("/new", **form_on(site.get("/new")) | typed))
    assert "<code>f(a, b)</code> <code>g</code>" in page.html
    assert alice.json("recent")["entries"][0]["urgency"] == "high"


def test_the_console_edits_them(alice, entry_id, site):
    address = f"/entries/{entry_id}/edit"
    form = form_on(site.get(address))
    assert (form["seen_with"], form["urgency"]) == ("f(a, b)\ng", "high")
    site.post(address, **form | {"seen_with": "", "urgency": "low"})
    assert new_fields(alice, entry_id) == (None, None)


def test_the_console_puts_a_refusal_under_its_field(site):
    page = site.post("/new", content="Slow", seen_with="x" * 61)
    assert 'id="about-seen_with" class="mistake"' in page.html
