"""The rules with which `install` lets a client call our tools without asking."""

import json
from pathlib import Path

import pytest

from gitjournal.integrations.clients.known import known_clients
from gitjournal.journal.settings import Settings
from gitjournal.server.backend import Backend
from tests.integrations.client_files import files_in, invoke, load, project, write

__all__ = ["project"]

CLAUDE, CODEX = ".claude/settings.json", ".codex/config.toml"
CODEX_SERVER = '[mcp_servers.gitjournal]\ncommand = "gitjournal"\nargs = ["serve"]\n'


def allowed():
    return {rule.removeprefix("mcp__gitjournal__") for rule in load(CLAUDE)["permissions"]["allow"]}


def test_exactly_the_read_only_tools_are_allowed():
    assert "--allow-writes" in invoke("install", "claude-code").stderr
    assert allowed() == {tool.name for tool in Backend(Settings()).tools if tool.annotations.read_only_hint}


def test_allowing_writes_adds_nothing_that_deletes_syncs_or_runs_code():
    invoke("install", "claude-code")
    reads = allowed()
    invoke("install", "claude-code", "--allow-writes")
    assert allowed() - reads == {
        *("team_create_entry", "team_update_entry", "team_link_entries", "team_hand_off"),
        *("pass_team_flag", "resolve_team_flag", "team_rate_entry"),
    }


@pytest.mark.parametrize("kind", ["deny", "ask"])
@pytest.mark.parametrize("pattern", ["mcp__gitjournal__team_recall", "mcp__gitjournal", "mcp__gitjournal__*"])
def test_a_tool_that_the_user_restricts_is_not_allowed(kind, pattern):
    write(CLAUDE, json.dumps({"permissions": {"allow": [], kind: [pattern]}}))
    invoke("install", "claude-code")
    assert "team_recall" not in allowed()
    assert ("team_recall_for_files" in allowed()) == pattern.endswith("team_recall")


@pytest.mark.parametrize(
    ("client", "scope", "text"),
    [
        ("claude-code", [], '{"permissions": {"allow": ["Bash", "mcp__gitjournal__team_recall"]}}'),
        ("claude-code", [], '{"permissions": {"allow": []}}'),
        ("claude-code", ["--user"], '{"permissions": {}}'),
        ("gemini", ["--user"], None),
        ("gemini", ["--user"], '[[rule]]\ntoolName = "glob"\ndecision = "deny"\npriority = 5\n'),
        ("codex", [], None),
        ("codex", [], CODEX_SERVER),
    ],
)
def test_rules_are_added_once_and_only_those_are_removed(project, sealed, client, scope, text):
    files = known_clients()[client].files(None if scope else project)
    if text:
        write(files.rules or files.server, text)
    before = files_in(project) | files_in(sealed)
    invoke("install", client, *scope)
    invoke("install", client, *scope, "--allow-writes")
    assert "team_update_entry" in (files.rules or files.server).read_text()
    for options in ([], ["--allow-writes"]):
        assert "Already set up" in invoke("install", client, *scope, *options).stdout
    invoke("uninstall", client, *scope)
    assert files_in(project) | files_in(sealed) == before


@pytest.mark.parametrize(
    "setting", ['default_tools_approval_mode = "prompt"', 'tools.team_update_entry.approval_mode = "prompt"']
)
def test_codex_keeps_the_users_approval_mode(setting):
    write(CODEX, f"{CODEX_SERVER}{setting}\n")
    invoke("install", "codex", "--allow-writes")
    assert '"approve"' not in Path(CODEX).read_text()


def test_cursors_allowlist_is_left_to_the_user():
    assert "allowlist" in invoke("install", "cursor", "--allow-writes").stderr
    assert not Path(".cursor/permissions.json").exists()
