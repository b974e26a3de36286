"""Setting triggers, and who may set or lift a block."""

import json

import pytest

from tests.harness import refused, sync_all
from tests.web.console import console

AGENT = {"for_agent": True}
TRIGGERS = {
    "when_running": ["npm install"],
    "when_error": ["expected foo, got bar"],
    "when_editing": ["src/gen/**"],
    "when_adding": ["round(total, 2)"],
    "enforce": "block",
}


def triggers_of(entry):
    return {name: entry.get(name) for name in TRIGGERS}


@pytest.fixture
def block(alice):
    return alice.add("Use pnpm", tags=["all-repos"], **TRIGGERS)


def test_commas_do_not_split_a_trigger(alice):
    added = alice.json("add", "Use cents", "--when-adding", "round(total, 2)")
    assert added["entry"]["when_adding"] == ["round(total, 2)"]


@pytest.mark.parametrize(
    "written", ["'KeyError: total, tax'", "['KeyError: total, tax']", "\n- KeyError: total, tax"]
)
def test_a_hand_written_trigger_is_one_text(alice, written):
    alice.write("entries/100000000000001.yaml", f"content: Add totals\nwhen_error: {written}\n")
    assert alice.get(100000000000001)["when_error"] == ["KeyError: total, tax"]


def test_sync_names_a_misspelt_trigger_key(alice):
    alice.write("entries/a.yaml", "content: Use pnpm\nwhen_runing: npm install\n")
    assert "Did you mean `when_running`?" in str(alice.sync()["notices"])


@pytest.mark.parametrize(
    "trigger", [{"when_running": "git"}, {"when_error": "Error"}, {"when_editing": "**"}]
)
def test_a_broad_trigger_is_refused(alice, trigger):
    with refused("VALIDATION_ERROR", "too broad"):
        alice.add("Careful", **trigger)


def test_a_secret_in_a_trigger_is_refused(alice):
    with refused("SECRET_DETECTED"):
        alice.add("Careful", when_adding=["ghp_" + "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0hJ2lM4"])


def test_a_block_needs_a_trigger_that_holds_an_action(alice):
    with refused("VALIDATION_ERROR", "needs a trigger"):
        alice.add("Careful", when_error=["No module named mpmath"], enforce="block")


def test_triggers_added_on_two_clones_are_merged(alice, bob):
    entry = alice.add("Use pnpm", when_running=["npm install"])
    sync_all(alice, bob)
    alice.update(entry, when_running=["npm install", "npm ci"])
    bob.update(entry, when_running=["yarn add"])
    sync_all(alice, bob)
    assert sorted(alice.get(entry)["when_running"]) == ["npm ci", "yarn add"]


@pytest.mark.parametrize(("kind", "name"), [("json", "out.json"), ("markdown-folder", "out")])
def test_triggers_survive_export_and_import(alice, bob, block, tmp_path, kind, name):
    alice.run("export", "--output", tmp_path / name, "--format", kind)
    bob.run("import", tmp_path / name)
    assert triggers_of(bob.get(block)) == TRIGGERS


def test_superseding_says_that_triggers_stop(alice, block):
    assert "no longer fire" in str(alice.journal.add("Use yarn", supersedes=block)["notices"])


def test_equal_texts_with_other_triggers_are_no_duplicates(alice):
    for command in ("npm install", "yarn add"):
        alice.add("Use pnpm for every package in this repository", when_running=[command])
    assert alice.call("team_tidy")["findings"] == []


def test_the_console_shows_triggers(alice, block):
    with console("--team", alice.path, env=alice.env | {"GITJOURNAL_MODEL": "off"}) as site:
        for page in (f"/entries/{block}", f"/entries/{block}/edit"):
            assert "round(total, 2)" in site.get(page).text


def test_tools_cannot_set_enforce(alice):
    arguments = {"content": "Use pnpm", **TRIGGERS}
    with alice.agent() as agent:
        answer = agent.call("team_create_entry", **arguments)
        code = f"await mj.team.create({json.dumps(arguments)})"
        assert agent.call("mj_execute_code", code=code)["success"]
    assert "Only a person can set enforce" in str(answer["notices"])
    assert [entry.get("enforce") for entry in alice.call("team_get_recent")["entries"]] == [None, None]


def test_an_agent_cannot_import_a_block(alice, bob, block, tmp_path):
    alice.run("export", "--output", tmp_path / "out", "--format", "markdown-folder")
    settings = AGENT | {"io_roots": (tmp_path,)}
    assert "only a person" in str(
        bob.operate("team_import_markdown", settings, source_dir=str(tmp_path / "out"))
    )
    assert bob.contents() == []


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("team_update_entry", lambda block: {"entry_id": block, "when_running": []}),
        ("team_update_entry", lambda block: {"entry_id": block, "expires": "2020-01-01"}),
        ("team_update_entry", lambda block: {"entry_id": block, "entry_type": "todo", "status": "done"}),
        ("team_delete_entry", lambda block: {"entry_id": block}),
        ("team_archive_entries", lambda block: {"entry_ids": [block]}),
        ("team_create_entry", lambda block: {"content": "npm is fine", "supersedes": block}),
    ],
)
def test_an_agent_cannot_lift_a_block(alice, block, tool, arguments):
    with refused("PERMISSION_DENIED", "Only a person can lift it.*Alice"):
        alice.operate(tool, AGENT, **arguments(block))


@pytest.mark.parametrize(("before", "after"), [("block", "warn"), ("warn", "block")])
def test_an_agent_cannot_undo_a_change_of_enforce(alice, before, after):
    alice.update(alice.add("Use pnpm", when_running=["npm install"], enforce=before), enforce=after)
    with refused("PERMISSION_DENIED", "nly a person"):
        alice.operate("team_undo", AGENT, commit=alice.git("rev-parse", "HEAD").strip())


def test_an_agent_cannot_restore_a_block_by_settling_a_conflict(alice, bob, block):
    sync_all(alice, bob)
    alice.delete(block)
    bob.update(block, content="Use pnpm 9")
    sync_all(alice, bob)
    digest = bob.call("team_list_conflicts")["conflicts"][0]["digest"]
    with refused("PERMISSION_DENIED", "only a person"):
        bob.operate("team_resolve_conflict", AGENT, entry_id=block, field="content", choice=0, digest=digest)


def test_an_entry_gains_the_triggers_of_one_that_is_folded_into_it(alice):
    old, kept = alice.add("Use pnpm", when_running=["npm install"]), alice.add("Always use pnpm")
    alice.call("team_archive_entries", entry_ids=[old], replaced_by=kept)
    assert alice.get(kept)["when_running"] == ["npm install"]


def test_search_finds_an_entry_by_its_trigger(alice):
    entry = alice.add("Activate the venv", when_error=["No module named mpmath"])
    assert alice.found("mpmath") == [entry]


def test_an_agent_can_correct_the_text_of_a_block(alice, block):
    updated = alice.operate("team_update_entry", AGENT, entry_id=block, content="Use pnpm 9")
    assert triggers_of(updated["entry"]) == TRIGGERS


def test_an_agent_cannot_make_a_block_unreviewed(alice, block):
    alice.run("review", "enable", "--reviewed-only")
    with refused("PERMISSION_DENIED", "is a block"):
        alice.operate("team_update_entry", AGENT, entry_id=block, content="Use pnpm 9")


def test_an_agents_sync_commits_a_block_that_was_set_by_hand(alice, bob):
    alice.write("entries/100000000000001.yaml", "content: No\nwhen_running: npm install\nenforce: block\n")
    alice.operate("team_sync", AGENT)
    bob.sync()
    assert bob.get(100000000000001)["enforce"] == "block"


@pytest.mark.parametrize("name", ["when_editing", "when_adding"])
def test_folding_keeps_the_edit_triggers_of_both_entries(alice, name):
    old, kept = (alice.add("Generated", **{name: [text]}) for text in ("api_client.py", "api_models.py"))
    alice.call("team_archive_entries", entry_ids=[old], replaced_by=kept)
    assert alice.get(kept)[name] == ["api_models.py", "api_client.py"]


@pytest.mark.parametrize(
    "other", [{"when_editing": ["web/**"]}, {"when_adding": ["utcnow("]}, {"when_editing": ["src/**"]}]
)
def test_folding_is_refused_if_it_would_lose_an_edit_trigger(alice, other):
    kept = alice.add("Use aware times", when_editing=["src/**"], when_adding=["utcnow("])
    with refused("VALIDATION_ERROR", "different edits"):
        alice.call("team_archive_entries", entry_ids=[alice.add("No naive times", **other)], replaced_by=kept)


def test_folding_a_block_into_a_plain_note_keeps_the_block(alice, block):
    kept = alice.add("Never use npm")
    alice.run("archive", block, "--replaced-by", kept)
    assert alice.get(kept)["enforce"] == "block"


@pytest.mark.parametrize("order", [1, -1])
def test_a_block_and_a_warning_are_not_folded(alice, block, order):
    old, kept = [block, alice.add("Avoid rebases", when_running=["git rebase"])][::order]
    assert "only warn" in alice.run("archive", old, "--replaced-by", kept, status=1).stderr
