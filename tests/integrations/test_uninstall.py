"""`uninstall` takes out what `install` added, and nothing else."""

import json
import shutil
from pathlib import Path

import pytest

from gitjournal.integrations.clients.known import known_clients
from tests.integrations.client_files import PROJECT_CLIENTS, SERVER, invoke, load, posix_only, project, write

__all__ = ["project"]
SCOPES = [*((name, ()) for name in PROJECT_CLIENTS), *((name, ("--user",)) for name in known_clients())]
JSON_TEXTS = [
    *("", "\n", "{}", "{ }\n", "\ufeff{\r\n}\r\n", '{"a": 1}'),
    '{\n  "KEY": {}\n}\n',
    '{ "KEY": { "docs": {\n  "command": "docs" } } }',
    '{\n\t"KEY": {\n\t},\n\t"hooks": { }\n}',
    '{"version": 1, "hooks": {"Stop": [], "stop": [ ]}}',
    json.dumps({"KEY": {"gitjournal": SERVER}}, indent=2),
    json.dumps({"KEY": {"gitjournal": {"command": "/opt/gitjournal", "env": {}}}}, indent=4),
    json.dumps({"KEY": {"gitjournal": {"url": "http://localhost:1/mcp"}}}),
]
TOML_TEXTS = [
    *("", "\n", "# Mine", "[mcp_servers]\n", "mcp_servers = {}\n", 'model = "a"\r\n'),
    '[mcp_servers.gitjournal]\ncommand = "gitjournal"\nargs = ["serve"]\n\n[other]\na = 1\n',
]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (folder := tmp_path.resolve() / "user").mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder / ".config"))
    monkeypatch.setenv("GITJOURNAL_HOME", str(folder / "data"))
    return folder


def state(*folders):
    return {path: path.is_file() and path.read_bytes() for folder in folders for path in folder.rglob("*")}


def assert_round_trip(folders, *arguments):
    before = state(*folders)
    invoke("install", *arguments)
    invoke("install", *arguments)
    invoke("uninstall", *arguments)
    assert state(*folders) == before


@pytest.mark.parametrize(("name", "flags"), SCOPES)
def test_uninstall_restores_files_byte_for_byte(project, home, name, flags):
    client = known_clients()[name]
    files = client.files(None if flags else project)
    for number, text in enumerate(JSON_TEXTS):
        for path in filter(None, (files.server, files.hook, files.preferred)):
            is_toml = path.suffix == ".toml"
            write(
                path,
                TOML_TEXTS[number % len(TOML_TEXTS)] if is_toml else text.replace("KEY", client.servers_key),
            )
        assert_round_trip((project, home), name, *flags)


@pytest.mark.parametrize(("name", "flags"), SCOPES)
def test_only_the_folders_that_install_made_are_removed(project, home, name, flags):
    assert_round_trip((project, home), name, *flags)
    files = known_clients()[name].files(None if flags else project)
    for path in filter(None, (files.server, files.hook, files.skill)):
        path.parent.mkdir(parents=True, exist_ok=True)
    assert_round_trip((project, home), name, *flags)


def test_a_hook_that_the_user_wrote_stays(project):
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": "gitjournal hook stop claude-code"}]}]}
    write(".claude/settings.json", json.dumps({"hooks": hooks}, indent=2))
    assert_round_trip([project], "claude-code")


@pytest.mark.parametrize("order", [PROJECT_CLIENTS, PROJECT_CLIENTS[::-1]])
def test_clients_that_share_files_can_leave_one_by_one(project, home, order):
    write(".mcp.json", '{"mcpServers": {}}')
    before = state(project, home)
    for name in PROJECT_CLIENTS:
        invoke("install", name)
    for name in order:
        invoke("uninstall", name)
    assert state(project, home) == before


def test_a_server_that_the_user_wrote_stays_without_any_install():
    file = write(".mcp.json", json.dumps({"mcpServers": {"gitjournal": {"command": "gitjournal"}}}))
    assert "did not add" in invoke("uninstall").stderr
    assert "gitjournal" in load(file)["mcpServers"]


def test_what_a_teammate_installed_is_removed(project, home):
    for name in PROJECT_CLIENTS:
        invoke("install", name)
    shutil.rmtree(home / "data")
    invoke("uninstall")
    assert list(project.iterdir()) == [project / ".git"]


def test_the_log_has_no_copy_of_the_users_settings(home):
    write(".mcp.json", json.dumps({"mcpServers": {"other": {"env": {"TOKEN": "hush"}}}}))
    invoke("install", "claude-code")
    (log,) = Path(home, "data/installs").iterdir()
    assert "hush" not in log.read_text()


def test_rules_are_removed_after_the_user_has_added_one_before_them():
    invoke("install", "claude-code")
    settings = load(".claude/settings.json")
    settings["permissions"]["allow"].insert(0, "Bash")
    file = write(".claude/settings.json", json.dumps(settings))
    invoke("uninstall")
    assert load(file) == {"permissions": {"allow": ["Bash"]}}


@posix_only
def test_a_server_in_a_linked_file_stays_for_the_other_client(project):
    invoke("install", "claude-code")
    Path(".cursor").mkdir()
    Path(".cursor/mcp.json").symlink_to(project / ".mcp.json")
    invoke("install", "cursor")
    invoke("uninstall", "cursor")
    assert "gitjournal" in load(".mcp.json")["mcpServers"]


@pytest.mark.parametrize("inside", ["", " ", "\n  ", "\n\n  ", "\n    // None yet\n  "])
def test_an_empty_container_is_filled_cleanly_and_restored(inside):
    file = write(".vscode/mcp.json", before := f'{{\n  "servers": {{{inside}}}\n}}\n')
    invoke("install", "vscode")
    assert file.read_text().endswith("\n    }\n  }\n}\n")
    invoke("uninstall", "vscode")
    assert file.read_text() == before
