import json
import os
import sys
from contextlib import closing

import pytest
import requests
from filelock import FileLock

from gitjournal.calls.context import CallContext
from gitjournal.errors import InvalidInput
from gitjournal.integrations import notifications
from gitjournal.integrations.notifications import Line, add_address, compose, inert, read_addresses, send
from gitjournal.journal.settings import Settings
from tests.chat import LOUD, SECRET, assert_quiet, mail_server, webhook
from tests.harness import eventually, refused, sync_all

AUTO = {"GITJOURNAL_SYNC": "auto", "GITJOURNAL_SYNC_INTERVAL_MS": 250}


@pytest.fixture
def chat():
    with webhook() as server:
        yield server


@pytest.fixture
def deliver(alice, bob, chat, monkeypatch):
    """Brings Alice's changes to Bob, and sends in this process."""

    def deliver():
        sync_all(alice, bob)
        with closing(CallContext(Settings(home=bob.home, team=bob.path, model="off", sync=False))) as context:
            notifications.send_new_items(context)

    monkeypatch.setattr(notifications, "_GATHERING_SECONDS", 0)
    add_address(bob.home, chat.address())
    return deliver


def wait_for_sender(developer):
    state = developer.path / ".git/gitjournal-state"
    eventually(lambda: (state / "notified.json").exists())
    with FileLock(state / "notify.lock", timeout=60):
        pass


def test_only_items_for_the_user_from_others_are_sent(alice, bob, chat, deliver):
    alice.flag("For Carol", target_user="carol")
    bob.flag("To myself", target_user="bob")
    deliver()
    assert not chat.messages


def test_a_teams_card_has_a_paragraph_for_each_item_and_no_backslashes(chat, monkeypatch):
    post = requests.post
    monkeypatch.setattr(requests, "post", lambda _, **options: post(chat.address("http"), **options))
    lines = [Line("flag", number, "Alice", "See pay-v2.md (old)") for number in (1, 2)]
    send(f"workflow://127.0.0.1:{chat.server_port}/id/{SECRET}", compose("New", lines, "gitjournal flags"))
    text = chat.messages[0]["attachments"][0]["content"]["body"][-1]["text"]
    assert text.split("\n\n") == [f"• flag {number} from Alice: “See pay-v2.md (old)”" for number in (1, 2)]


def test_the_error_for_an_old_teams_connector_names_workflows():
    with pytest.raises(InvalidInput, match="Workflows"):
        notifications.get_service_name("https://example.webhook.office.com/webhookb2/a@b/IncomingWebhook/c/d")


def test_each_item_is_sent_once(alice, chat, deliver):
    alice.add("Ask @bob about the cache")
    flag = alice.flag("Deploy is stuck", target_user="bob")
    deliver(), deliver()
    (text,) = chat.texts()
    assert text.startswith(f"• blocker flag {flag} from Alice: “Deploy is stuck”\n• mention ")
    assert chat.messages[0]["title"].startswith("gitjournal: 2 new for you in ")
    later = alice.flag("Still stuck", target_user="bob")
    deliver()
    assert chat.texts()[1:] == [f"• blocker flag {later} from Alice: “Still stuck”"]


def test_a_name_given_for_one_command_does_not_change_whose_inbox_is_sent(alice, bob, chat):
    add_address(bob.home, chat.address())
    alice.flag("For Carol", target_user="carol")
    alice.flag("For Bob", target_user="bob")
    alice.sync()
    bob.run("sync", "--author", "carol")
    (text,) = eventually(chat.texts)
    wait_for_sender(bob)
    assert ("For Bob" in text, "For Carol" in text) == (True, False)


def test_only_the_failing_address_is_retried(alice, bob, chat, deliver):
    with webhook() as broken:
        add_address(bob.home, broken.address())
        broken.status = 500
        alice.flag("Deploy is stuck", target_user="bob")
        deliver()
        listed = bob.run("notify").stdout
        assert listed.startswith("1  JSON\n2  JSON, failing: JSON did not take the message.")
        assert SECRET not in listed
        broken.status = 200
        deliver()
        assert len(chat.messages) == len(broken.messages) == 1
    assert not [
        file for file in bob.path.rglob("*") if file.is_file() and SECRET.encode() in file.read_bytes()
    ]


def test_a_message_soon_after_another_waits_for_more_items(alice, bob, chat, deliver, monkeypatch):
    class Clock:
        time = staticmethod(lambda: 1000.0)

        @staticmethod
        def sleep(seconds):
            if seconds:
                alice.flag(f"Came within {seconds:.0f} s", target_user="bob")
                sync_all(alice, bob)

    monkeypatch.setattr(notifications, "_GATHERING_SECONDS", 20)
    monkeypatch.setattr(notifications, "time", Clock)
    for text in ("First", "Second"):
        alice.flag(text, target_user="bob")
        deliver()
    first, second = chat.texts()
    assert "First" in first and "Second" in second and "Came within 20 s" in second


def test_a_running_server_sends_a_teammates_flag(alice, bob, chat):
    add_address(bob.home, chat.address())
    alice.flag("Deploy is stuck", target_user="bob")
    alice.sync()
    with bob.agent(env=AUTO):
        wait_for_sender(bob)
    assert ["Deploy is stuck" in text for text in chat.texts()] == [True]


def test_no_sender_starts_when_sync_is_off(alice, bob, chat):
    add_address(bob.home, chat.address())
    alice.flag("Deploy is stuck", target_user="bob")
    sync_all(alice, bob)
    bob.run("add", "Offline")
    assert not (bob.path / ".git/gitjournal-state/notify-started.json").exists()


def test_a_write_does_not_wait_for_the_service(alice, bob, chat):
    add_address(bob.home, chat.address())
    alice.flag("Deploy is stuck", target_user="bob")
    sync_all(alice, bob)
    chat.may_answer.clear()
    assert bob.json("add", "Online", env=AUTO)["shared"]
    assert chat.is_called.wait(90) and not chat.messages
    chat.may_answer.set()
    wait_for_sender(bob)
    assert len(chat.messages) == 1


def test_a_failing_address_is_not_saved(bob, chat):
    chat.status = 404
    assert SECRET not in bob.run("notify", "add", chat.address(), status=1).stderr
    assert read_addresses(bob.home) == []


def test_an_address_is_saved_privately_until_removed(bob, chat):
    added = bob.run("notify", "add", stdin=f"{chat.address()}\n".encode())
    assert (added.stdout, "service install" in added.stderr) == ("1  JSON\n", True)
    assert read_addresses(bob.home) == [chat.address()]
    assert os.name == "nt" or (bob.home / "config.yaml").stat().st_mode & 0o077 == 0
    bob.run("notify", "remove", 0, status=1)
    assert bob.json("notify", "remove", 1)["addresses"] == []


def test_stored_text_has_no_mentions_or_markup(chat):
    message = compose(LOUD, [Line(LOUD, 1, LOUD, f"{LOUD}\n# Title\n/kick", LOUD)], "gitjournal inbox")
    for scheme in ("json", "ntfy", "mmost"):
        send(chat.address(scheme), message)
    with mail_server() as mailbox:
        send(mailbox.address, message)
    (mail,) = mailbox.mails
    assert len(chat.messages) == 3 and "\n" not in message.body
    for text in (*chat.texts(), chat.messages[0]["title"], mail["Subject"], mail.get_body().get_content()):
        assert_quiet(text)


def test_harmless_punctuation_stays_as_written():
    plain = "max_retry_count is $5 in C# at https://example.com/a_b?x=1&y=2#top"
    assert inert(plain, 200) == plain


def test_secrets_are_redacted():
    assert "hunter2" not in inert("postgres://app:hunter2-Xy9@db/shop", 200)


def test_a_long_list_is_truncated_with_a_count_of_the_rest():
    body = compose(
        "Shop", [Line("to-do", n, "A" * 99, "x" * 999) for n in range(2000)], "gitjournal inbox"
    ).body
    assert len(body) < 1000 and body.endswith(f"And {2000 - body.count('•'):,} more. Run: gitjournal inbox")


@pytest.mark.parametrize("address", ["", "hello", "no-such-scheme://127.0.0.1/x"])
def test_an_invalid_address_is_refused(address):
    with refused("VALIDATION_ERROR"):
        send(address, compose("Shop", [Line("flag", 1, "Alice", "Hi")], ""))


def test_without_the_extra_the_error_says_how_to_get_it(chat, monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    with refused("CONFIGURATION_ERROR", "`notify` extra"):
        send(chat.address(), compose("Shop", [], ""))


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere apprise reaches the desktop.")
def test_the_desktop_gets_the_text_as_arguments(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    message = compose("Shop", [Line("flag", 1, "Alice", "R&D")], "")
    with refused("CONFIGURATION_ERROR", "notify-send"):
        send("desktop", message)
    (tmp_path / "notify-send").write_text(
        f"#!{sys.executable}\nimport json, sys\njson.dump(sys.argv[2:], open('shown', 'w'))"
    )
    (tmp_path / "notify-send").chmod(0o755)
    monkeypatch.chdir(tmp_path)
    send("desktop", message)
    shown = json.loads((tmp_path / "shown").read_text())
    assert shown == ["--", "gitjournal: Shop", "• flag 1 from Alice: “R&amp;D”"]
