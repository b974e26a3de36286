import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import gitjournal
from gitjournal import channel
from gitjournal.cli import background_server
from gitjournal.cli.background_start import ProcessFiles
from tests.agent_hooks.client import Client
from tests.agent_hooks.test_channel import ABOUT_POOL, POOL, imports_of
from tests.codebase.checkouts import code  # noqa: F401
from tests.harness import eventually, git


def processes(client):
    """The background processes of this test's home."""
    parents = {}
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cmdline()[-2:] == [background_server.__name__, str(client.developer.home)]:
                parents[process] = process.parent()
    # A child has the same arguments until it becomes git, and so has the launcher of a virtual environment on Windows.
    return [process for process, parent in parents.items() if parent not in parents]


def cards(client):
    return list(client.developer.home.glob(f"servers/*{channel.BACKGROUND_SUFFIX}"))


def start(client, **options):
    client.prompt("hello there", session_id="starter", **options)
    eventually(lambda: cards(client))
    (process,) = processes(client)
    return process


def served(client, *arguments):
    """What a command prints, or None if it worked by itself."""
    printed, modules = imports_of(client, *arguments)
    return None if "click" in modules else printed


@pytest.fixture
def client(alice, code, monkeypatch):  # noqa: F811
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.delenv("GITJOURNAL_BACKGROUND")
    client = Client(alice, code.root)
    yield client
    for process in processes(client):
        with suppress(psutil.Error):
            process.terminate()


def test_the_first_prompt_is_answered_alone_and_later_ones_by_the_process(client, alice):
    alice.add(POOL)
    assert (POOL in client.prompt(ABOUT_POOL), "no server" in client.route("prompt")) == (True, True)
    eventually(lambda: cards(client))
    assert POOL in client.prompt(ABOUT_POOL, session_id="two")
    assert "through a server" in client.route("prompt")


def test_concurrent_starters_leave_one_process(client):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda session: client.prompt(ABOUT_POOL, session_id=session), "abc"))
    eventually(lambda: cards(client) and len(processes(client)) == 1)


def test_it_keeps_neither_the_starters_folder_nor_its_secrets_and_settings(client):
    secrets = {"GITHUB_TOKEN": "hidden", "HF_TOKEN": "hidden", "API_KEY": "hidden", "SSH_AUTH_SOCK": "hidden"}
    process = start(client, env=secrets | {"TEAM_AUTHOR": "Starter"})
    assert not any("hidden" in value for value in process.environ().values())
    assert Path(process.cwd()) == Path(Path(sys.executable).anchor)
    client.developer.flag("Only for the starter", target_user="Starter")
    assert "No open flags" in eventually(lambda: served(client, "flags", "--to", "me"))


def test_commands_print_what_they_would_alone(client, alice):
    entry_id = alice.add(POOL)
    commands = (
        ["search", "pool"],
        ["--json", "recent"],
        ["why", "--about", ABOUT_POOL],
        ["show", str(entry_id)],
    )
    alone = [client.command(*command).stdout.decode() for command in commands]
    start(client)
    assert [eventually(lambda command=command: served(client, *command)) for command in commands] == alone


def test_a_hand_edit_is_seen_at_once(client, alice):
    entry_id = alice.add(POOL)
    start(client)
    eventually(lambda: served(client, "recent"))
    alice.file(entry_id).write_text("content: Edited by hand\n")
    assert "Edited by hand" in served(client, "recent")


def test_it_answers_for_another_checkout_and_journal(client, bob, tmp_path):
    bob.add(POOL)
    start(client)
    git(tmp_path, "init", "--quiet", "other")
    other = Client(client.developer, tmp_path / "other")
    assert "twenty" in eventually(lambda: served(other, "recent", "--team", str(bob.path)))


def test_it_never_syncs_and_leaves_a_due_fetch_to_the_caller(client, alice, bob, team):
    bob.add("From Bob"), bob.sync(), alice.add("Not for pushing")
    remote_head = git(team.remote, "rev-parse", "HEAD")
    start(client, env={"GITJOURNAL_SYNC": "auto"})
    assert "From Bob" not in eventually(lambda: served(client, "recent"))
    (alice.path / ".git/gitjournal-state/sync.json").unlink()
    client.env |= {"GITJOURNAL_SYNC": "auto", "GITJOURNAL_SYNC_INTERVAL_MS": 300_000}
    assert served(client, "recent") is None
    assert "From Bob" in served(client, "recent")
    assert git(team.remote, "rev-parse", "HEAD") == remote_head


def test_a_notice_is_kept_for_a_caller_that_hung_up_and_then_given_once(client, alice, bob, monkeypatch):
    start(client)
    eventually(lambda: served(client, "recent"))
    bob.flag("The deploy is stuck", target_user="alice")
    bob.sync(), alice.git("pull", "--quiet")
    monkeypatch.setenv("GITJOURNAL_SYNC", "off")
    request = channel.describe_caller(["recent"], str(client.root)) | {"colors": [False] * 2, "columns": None}

    def hang_up(answer):
        raise TimeoutError(answer["err"])

    with pytest.raises(TimeoutError, match="New blocker"):
        channel.ask(str(alice.home), request, channel.time.monotonic() + 30, hang_up)
    eventually(lambda: b"New blocker" in client.command("recent").stderr)
    assert b"New blocker" not in client.command("recent").stderr


def remove_under_the_process(client, folder):
    start(client)
    eventually(lambda: served(client, "recent"))
    # In one step, since the process may still be writing an index there.
    folder.rename(folder.with_name("removed"))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not remove open files.")
def test_it_ends_when_its_home_is_removed(client, alice):
    remove_under_the_process(client, alice.home)
    eventually(lambda: not processes(client))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not remove open files.")
def test_it_ends_when_its_journal_is_removed_and_does_not_recreate_it(client, alice):
    remove_under_the_process(client, alice.path)
    eventually(lambda: not processes(client))
    assert not alice.path.exists()


def test_it_ends_when_idle(client, alice):
    program = (
        "import pathlib, sys; from gitjournal.cli import background_server as module; module.IDLE_SECONDS = 0.1\n"
        "caller = {'arguments': [], 'purpose': 'files', 'variables': {}, 'folder': '.'}\n"
        "module.BackgroundServer(pathlib.Path(sys.argv[1])).run(caller); module.os._exit(0)"
    )
    (alice.home / "servers").mkdir(exist_ok=True)
    subprocess.run([sys.executable, "-c", program, alice.home], check=True, timeout=60)
    assert cards(client) == []


def test_changed_code_is_never_answered_by_the_old_process(client, tmp_path):
    installed = shutil.copytree(Path(gitjournal.__file__).parent, tmp_path / "site/gitjournal")
    client.env["PYTHONPATH"] = installed.parent
    old = start(client)
    eventually(lambda: served(client, "flags"))
    file = installed / "cli/commands/flags.py"
    file.write_text(file.read_text(encoding="utf-8").replace("No open flags.", "None."), encoding="utf-8")
    assert client.command("flags").stdout.strip() == b"None."
    eventually(lambda: old not in processes(client))


def test_it_ends_once_an_mcp_server_takes_its_place(client):
    start(client)
    eventually(lambda: served(client, "flags"))
    with client.server():
        eventually(lambda: not processes(client))


def test_a_failed_start_is_not_repeated_by_the_next_hook(client, alice):
    start(client).kill()
    eventually(lambda: not processes(client))
    alice.add(POOL)
    assert POOL in client.prompt(ABOUT_POOL)
    assert processes(client) == []
    os.utime(ProcessFiles(alice.home).attempt, (0, 0))
    client.prompt(ABOUT_POOL)
    eventually(lambda: len(processes(client)) == 1)


@pytest.mark.parametrize(
    "variable", [{"CI": "true"}, {"GITJOURNAL_BACKGROUND": "off"}, {"GITJOURNAL_RECALL": "off"}]
)
def test_a_variable_keeps_it_from_starting(client, variable):
    client.prompt(ABOUT_POOL, env=variable)
    assert processes(client) == []


def test_the_config_file_turns_it_off_even_while_it_runs(client, alice):
    start(client)
    with (alice.home / "config.yaml").open("a") as config:
        config.write("background: off\n")
    assert served(client, "flags") is None


def test_a_command_starts_it_only_in_a_large_journal(client, alice):
    client.command("flags")
    assert processes(client) == []
    alice.commit({f"entries/{number}.yaml": f"content: Note {number}\n" for number in range(1, 1_001)})
    client.command("flags")
    assert "No open flags" in eventually(lambda: served(client, "flags"))


def test_doctor_says_that_it_runs(client, alice):
    start(client)
    checks = json.loads(alice.run("doctor", "--json").stdout)["checks"]
    assert next(check for check in checks if check["name"] == "background")["detail"].startswith("running")


def test_it_leaves_no_temporary_files(client, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    process = start(client, env={"TMPDIR": temporary})
    eventually(lambda: served(client, "recent"))
    process.terminate()
    eventually(lambda: not processes(client))
    assert list(temporary.iterdir()) == []
