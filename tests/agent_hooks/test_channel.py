import json
import os
import signal
import stat
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from functools import cache, partial
from pathlib import Path
from threading import Event

import pytest

from gitjournal import channel
from gitjournal.agent_hooks.run import HookRun
from gitjournal.calls.context import CallContext
from gitjournal.cli.served import serve_request
from gitjournal.journal.settings import Settings
from gitjournal.server import listener
from tests.agent_hooks.client import PROGRAM, Client
from tests.harness import GITJOURNAL, eventually, git

POOL = "Keep the connection pool at twenty: a larger pool exhausts the replica's memory."
ABOUT_POOL = "should we raise the connection pool size"
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="It needs signals and file modes.")


def run_timing_imports(*program, **options):
    """What a new Python prints, and the modules that it loads."""
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", *program], capture_output=True, **options
    )
    lines = done.stderr.decode().splitlines()[1:]
    return done.stdout.decode(), {line.rpartition("|")[2].strip() for line in lines if "|" in line}


@cache
def imports_of_json():
    return run_timing_imports("import json")[1]


def imports_of(client, *arguments, stdin=b""):
    """What a new Python prints, and the modules that it has loaded beyond what `import json` does."""
    variables = (
        os.environ | {name: str(value) for name, value in client.env.items()} | {"GITJOURNAL_DEBUG": "1"}
    )
    printed, names = run_timing_imports(PROGRAM, *arguments, input=stdin, env=variables, cwd=client.root)
    return printed, {name for name in names - imports_of_json() if not name.startswith("gitjournal")}


@contextmanager
def bare_server(client):
    """A server as a process of our own, to be signalled, and its card."""
    cards = client.developer.home / "servers"
    before = set(cards.glob("*.json"))
    variables = os.environ | {name: str(value) for name, value in client.env.items()} | {"WARM_PYTHON": ""}
    with subprocess.Popen(
        [*GITJOURNAL, "serve"], stdin=subprocess.PIPE, env=variables, cwd=client.root
    ) as server:
        try:
            yield server, eventually(lambda: set(cards.glob("*.json")) - before).pop()
        finally:
            server.kill()


def test_beside_a_server_a_command_loads_only_the_standard_library(client, alice):
    alice.add(POOL)
    commands = (
        ["search", "pool"],
        ["--json", "search", "pool"],
        ["why", "src/pay.py"],
        ["recent"],
        ["flags"],
    )
    alone = [client.command(*command) for command in commands]
    with client.server():
        for command, expected in zip(commands, alone, strict=True):
            printed, modules = imports_of(client, *command)
            assert printed == expected.stdout.decode()
            assert {name.partition(".")[0] for name in modules} <= sys.stdlib_module_names
        assert b"Usage:" in client.command("search", "--help").stdout
        client.command("--json", "add", "search")
        assert "search" in alice.contents()
    assert list(alice.home.glob("servers/*.json")) == []


def test_beside_a_server_a_hook_loads_only_json_and_the_socket_modules(client, alice):
    alice.add(POOL)
    event = {"session_id": "a", "cwd": str(client.root / "src"), "prompt": ABOUT_POOL}
    with client.server():
        shown, modules = imports_of(client, "hook", "prompt", "codex", stdin=json.dumps(event).encode())
    assert POOL in shown
    assert modules <= {"_socket", "select", "gc"}


def test_a_server_for_another_journal_or_checkout_is_not_used(client, alice, bob, tmp_path):
    alice.add(POOL)
    with client.server("--team", bob.path):
        assert (POOL in client.prompt(ABOUT_POOL), "no server" in client.route("prompt")) == (True, True)
        assert b"twenty" in client.command("search", "pool").stdout
    with client.server():
        git(client.root, "init", "--quiet", "inner")
        assert POOL in Client(alice, client.root / "inner", session="two").prompt(ABOUT_POOL)
        assert "no server" in client.route("prompt")


def test_a_person_still_sees_what_is_kept_from_agents_and_the_agent_still_hears_of_a_flag(client, alice, bob):
    with client.server() as agent:
        bob.flag("The deploy is stuck", target_user="alice")
        bob.sync(), alice.git("pull", "--quiet")
        assert [b"New blocker" in client.command("search", "x").stderr for _ in range(2)] == [True, False]
        assert "New blocker" in agent.call("team_get_recent")["notices"][0]
        alice.add(POOL)
        alice.commit({"gitjournal.yaml": "format: 1\nreview: {branch: reviewed, reviewed_only: true}\n"})
        assert (client.prompt(ABOUT_POOL).count(POOL), "through a server" in client.route("prompt")) == (
            0,
            True,
        )
        assert b"twenty" in client.command("search", "pool").stdout


@posix_only
def test_only_this_user_can_open_the_channel(client, alice):
    with bare_server(client) as (_, card):
        address = json.loads(card.read_bytes())["address"]
        assert [stat.S_IMODE(item.stat().st_mode) for item in (card, Path(address).parent)] == [0o600, 0o700]
        with closing(channel.Card(str(card)).connect(30)) as stranger:
            stranger.sendall(b"a guess")
            assert stranger.recv(100) == b""
        with closing(channel.Card(str(card)).connect(30)):
            client.prompt(ABOUT_POOL)
            assert "through a server" in client.route("prompt")


@posix_only
def test_a_suspended_or_killed_server_is_skipped(client, alice):
    alice.add(POOL)
    with bare_server(client) as (first, card):
        folder = Path(json.loads(card.read_bytes())["address"]).parent
        eventually(lambda: POOL in client.prompt(ABOUT_POOL, session_id=str(time.time())))
        first.send_signal(signal.SIGSTOP)
        assert POOL in client.prompt(ABOUT_POOL, env={"TEST_SECONDS": 12})
        with client.server():
            assert POOL in client.prompt(ABOUT_POOL, session_id="two")
            assert "through a server" in client.route("prompt")
    assert POOL in client.prompt(ABOUT_POOL, session_id="three")
    with client.server():
        eventually(lambda: not (card.exists() or folder.exists()))


@contextmanager
def server_in_this_process(client, handle=serve_request):
    settings = Settings(home=client.developer.home, folder=client.root, sync=False, model="off")
    with (
        closing(CallContext(settings)) as context,
        listener.listening(settings.home, client.root, partial(handle, context.for_call)),
    ):
        yield


def test_a_note_is_not_used_up_by_a_server_that_answers_too_late(client, alice):
    alice.add(POOL)
    released, finished, outputs = Event(), Event(), []

    def serve_late(resolve, request, send):
        def send_late(answer):
            outputs.append(answer["output"])
            released.wait()
            send(answer)

        serve_request(resolve, request, send_late)
        finished.set()

    with server_in_this_process(client, serve_late):
        assert client.prompt(ABOUT_POOL, env={"TEST_SECONDS": 12}) == ""
        released.set()
        finished.wait()
    assert POOL in outputs[0]
    assert "server" in client.problems()[0]
    assert alice.json("hook", "log")["injections"] == []
    assert POOL in client.prompt(ABOUT_POOL)


def test_an_edit_counts_once_though_a_server_records_it_and_then_declines(client):
    def record_and_decline(resolve, request, send):
        HookRun(request).record_event()

    with server_in_this_process(client, record_and_decline):
        for number in range(3):
            client.write("notes.txt", f"{number}\n")
    assert client.stop() == ""


def test_without_unix_sockets_the_channel_is_a_loopback_port(client, alice, monkeypatch):
    alice.add(POOL)
    monkeypatch.setattr(listener, "_HAS_UNIX_SOCKETS", False)
    with server_in_this_process(client):
        assert POOL in client.prompt(ABOUT_POOL)
    assert "through a server" in client.route("prompt")


def test_a_listener_that_does_not_know_the_greeting_is_sent_no_request(client, alice):
    requests = []
    with server_in_this_process(client, lambda resolve, request, send: requests.append(request)):
        (card,) = alice.home.glob("servers/*.json")
        card.write_text(json.dumps(json.loads(card.read_text()) | {"greeting": "another server's"}))
        client.prompt(ABOUT_POOL)
    assert requests == []
