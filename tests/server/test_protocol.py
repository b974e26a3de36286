import json
import shutil
import socket

import pytest
from mcp import MCPError, types

from gitjournal.journal.settings import Settings
from gitjournal.server.backend import Backend
from tests.harness import agent, eventually, run


def test_the_server_describes_its_tools_in_a_form_that_clients_accept(alice):
    with alice.agent() as server:
        tools = server.tools()
        assert len(server.client.instructions) < 2000
    for tool in tools.values():
        assert not any(word in json.dumps(tool.input_schema) for word in ("$ref", "anyOf", '"type": ['))
        assert tool.description
    assert tools["team_create_entry"].input_schema["required"] == ["content"]
    assert tools["team_search"].annotations.read_only_hint
    assert tools["team_delete_entry"].annotations.destructive_hint
    assert not tools["team_create_entry"].annotations.destructive_hint
    assert "team_pass_flag" not in tools


def test_resources_answer_with_the_journals_data(alice):
    entry = alice.add("A note", entry_type="learning")
    with alice.agent("--flag-vocabulary", "Urgent, needs-info") as server:
        flag = server.call("team_pass_flag", flag_type="urgent", message="Now")["entry"]["id"]
        assert [item["id"] for item in server.read("memory://team/recent")["entries"]] == [flag, entry]
        assert server.read("memory://team/recent")["source"] == "team"
        assert server.read("memory://team/statistics")["entriesByType"] == {"flag": 1, "learning": 1}
        assert server.read("memory://flags")["activeFlags"][0]["message"] == "Now"
        assert server.read("memory://flags/vocabulary")["vocabulary"] == ["urgent", "needs-info"]
        assert server.read(f"memory://team/entries/{entry}")["entry"]["content"] == "A note"
        health = server.read("memory://health")
        assert (health["teamDatabase"]["entryCount"], health["model"]["state"]) == (2, "off")
        for listed in server.ask(server.client.list_resources).resources:
            assert server.read(listed.uri)["success"]


def test_a_failed_call_does_not_stop_the_server(alice):
    with alice.agent() as server:
        failure = server.call("pass_team_flag", flag_type="panic", message="x")
        assert failure.keys() == {"success", "error", "code", "suggestion", "recoverable"}
        assert "blocker, needs_review, help_requested, fyi" in failure["error"]
        assert server.call("team_get_recent")["count"] == 0


def test_an_unknown_tool_or_resource_is_an_error_of_the_protocol(alice):
    def refusal(request, name):
        with pytest.raises(MCPError) as raised:
            request(name)
        assert raised.value.code == -32602
        return raised.value.data

    with alice.agent("--tool-filter", "readonly") as server:
        assert "team_search" in refusal(server.call, "no_such_tool")["suggestion"]
        for uri in ("memory://nothing", "memory://team/entries/5", "memory://team/entries/five"):
            assert refusal(server.read, uri)["uri"] == uri
        assert server.call("team_create_entry", content="Left out")["code"] == "PERMISSION_DENIED"


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_long_call_reports_rising_progress_until_it_answers(team, alice, tmp_path, mode):
    reports, released = [], tmp_path / "released"
    (hook := team.remote / "hooks/pre-receive").parent.mkdir(exist_ok=True)
    wait = f"for _ in $(seq 200); do test -e '{released.as_posix()}' && break; sleep 0.1; done"
    hook.write_text(f"#!/bin/sh\n{wait}\n", newline="\n")
    hook.chmod(0o755)
    alice.add("Waiting to be pushed")

    async def on_progress(progress, total, message):
        reports.append((progress, message))
        if len(reports) > 1 and message == "Syncing":
            released.touch()

    with agent("--team", alice.path, env={"GITJOURNAL_SYNC": "off"}, mode=mode) as server:
        result = server.ask(lambda: server.client.call_tool("team_sync", progress_callback=on_progress))

    assert (result.is_error, released.exists()) == (False, True)
    assert [number for number, _ in reports] == list(range(1, len(reports) + 1))


def test_a_server_without_a_journal_asks_for_one_until_it_exists(tmp_path):
    with agent() as server:
        failure = server.call("team_get_recent")
        assert (failure["code"], "gitjournal join" in failure["suggestion"]) == ("CONFIGURATION_ERROR", True)
        assert server.read("memory://health")["teamDatabase"]["configured"] is False
        run("init")
        assert server.call("team_get_recent")["success"]


def test_a_missing_team_db_path_becomes_a_journal(tmp_path):
    with agent(env={"TEAM_DB_PATH": "./data/team.db", "TEAM_AUTHOR": "Alice"}, cwd=tmp_path) as server:
        assert server.call("team_create_entry", content="First")["author"] == "Alice"
    assert (tmp_path / "data/team.db/gitjournal.yaml").is_file()


def test_tools_answer_while_the_model_hub_hangs(alice, tmp_path):
    entry = alice.add("Retry five times")
    with socket.create_server(("127.0.0.1", 0)) as silent_hub:
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{silent_hub.getsockname()[1]}", "HF_HOME": tmp_path / "hub"}
        hub |= {"HF_HUB_ETAG_TIMEOUT": 600, "HF_HUB_DOWNLOAD_TIMEOUT": 600}
        with alice.agent(env=hub | {"GITJOURNAL_MODEL": "some/model"}) as server:
            assert "team_search" in server.tools()
            found = server.call("team_search", query="retry")
            assert ([item["id"] for item in found["entries"]], found["keywords_only"]) == ([entry], True)
            assert server.read("memory://health")["model"]["state"] == "loading"


def test_a_running_server_sees_changes_made_outside_it(alice):
    entry = alice.add("Before")
    with alice.agent() as server:

        def contents():
            return sorted(item["content"] for item in server.call("team_get_recent")["entries"])

        assert contents() == ["Before"]
        for text in ("After", "Again", "Once more"):
            alice.file(entry).write_text(f"content: {text}\n")
            eventually(lambda text=text: contents() == [text])
        alice.git("restore", ".")
        alice.write("entries/new/folder/note.yml", "content: New\n")
        eventually(lambda: contents() == ["Before", "New"])
        alice.commit({"entries/other.yaml": "content: Other\n"})
        assert contents() == ["Before", "New", "Other"]


def test_a_running_server_survives_the_removal_of_its_indexes(alice):
    entry = alice.add("Retry five times")
    with alice.agent() as server:
        assert server.call("team_search", query="retry")["count"] == 1
        shutil.rmtree(alice.path / ".git/gitjournal", ignore_errors=True)
        assert [item["id"] for item in server.call("team_search", query="retry")["entries"]] == [entry]


@pytest.mark.parametrize(("preset", "most_bytes"), [("all", 40_000), ("essential", 13_000)])
def test_the_tool_list_is_small(preset, most_bytes):
    listed = types.ListToolsResult(tools=Backend(Settings(tool_filter=(preset,))).tools)
    assert len(listed.model_dump_json(by_alias=True, exclude_none=True).encode()) <= most_bytes


@pytest.mark.parametrize(("preset", "reads", "destroys"), [("all", None, True), ("readonly", True, None)])
def test_code_modes_hints_are_those_of_the_tools_on_offer(preset, reads, destroys):
    tools = {tool.name: tool for tool in Backend(Settings(tool_filter=(preset,))).tools}
    hints = tools["mj_execute_code"].annotations
    assert (hints.read_only_hint, hints.destructive_hint) == (reads, destroys)


def test_initialize_works_after_discovery_timed_out(alice):
    client = {"name": "impatient", "version": "1"}
    envelope = {"protocolVersion": "2026-07-28", "clientInfo": client, "clientCapabilities": {}}
    requests = {
        "server/discover": {
            "_meta": {f"io.modelcontextprotocol/{key}": value for key, value in envelope.items()}
        },
        "initialize": {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client},
    }
    lines = [
        json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}) + "\n"
        for number, (method, params) in enumerate(requests.items())
    ]
    discovered, greeted = map(
        json.loads, alice.run("serve", stdin="".join(lines).encode()).stdout.splitlines()
    )
    assert "2026-07-28" in discovered["result"]["supportedVersions"]
    assert greeted["result"]["protocolVersion"] == "2025-11-25"
