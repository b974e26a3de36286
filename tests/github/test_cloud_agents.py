"""A note's way from a container that cannot push, through a merged pull request, to the team."""

import shutil
from types import SimpleNamespace

import pytest

from gitjournal.cli.background import PUSH_LOCK
from gitjournal.git.locks import exclusively
from tests.agent_hooks.client import Client
from tests.github.gitea import PASSWORD, Refused
from tests.github.runner import REPOSITORY, pull_request_event
from tests.github.test_recall_mode import Shop
from tests.github.test_remember_mode import TOKEN
from tests.harness import agent, eventually, git, run, run_json, stop_retrying
from tests.loopback import give_credentials

TEXT = "Retry twice.\n\n# Why\nThe bank is slow."
ADD = ("add", TEXT, "--cite", "pay.py:1-2", "--when-running", "npm install")
BOB = ("-c", "user.name=Bob", "-c", "user.email=bob@example.com")


@pytest.fixture
def shop(team, github, alice):
    shop = Shop(team)
    git(shop.path, "remote", "add", "origin", f"{github.url}/{REPOSITORY}.git")
    return shop


@pytest.fixture
def cloud(github, shop, tmp_path):
    """The options for a process of a nameless user who has joined, and may only read."""
    github.passwords["cloud"], github.read_only = "password", ("cloud",)
    give_credentials(None, "cloud", "password")
    (shop.path / ".gitjournal.yaml").write_text(f"remote: {github.url}/{REPOSITORY}.git\nbranch: journal\n")
    options = {"env": {"GITJOURNAL_HOME": tmp_path / "cloud", "GITJOURNAL_SYNC": "auto"}, "cwd": shop.path}
    run("join", **options)
    # With this held, no process is started to retry a refused push.
    (state,) = (tmp_path / "cloud").glob("spaces/*/.git/gitjournal-state")
    with exclusively(state / PUSH_LOCK, 0, "pushing"):
        yield options


@pytest.fixture
def merge(github, runner, alice, shop):
    github.permissions = {"bob-gh": "write", "carol-gh": "admin", "reader": "read"}

    def merge(body, message="Change", **request):
        head = git(shop.path, "rev-parse", "HEAD")
        github.pull_commits = [{"sha": head, "commit": {"message": message}}]
        event = pull_request_event(head, head) | {"action": "closed"}
        event["pull_request"] |= {"merged": True, "merged_by": {"login": "carol-gh"}, "body": body, **request}
        report = runner.run(event, mode="remember")
        assert not report.has_failed, report.commands
        alice.sync()
        return report.outputs["result"]

    return merge


def entries(developer):
    return [developer.get(entry["id"]) for entry in developer.call("team_get_recent")["entries"]]


def test_a_refused_note_reaches_the_team_once_after_its_home_is_gone(alice, shop, cloud, merge):
    answer = run_json(*ADD, "--enforce", "block", **cloud)
    assert (answer["shared"], "refuses" in answer["sharing"]) == (False, True)
    shutil.rmtree(cloud["env"]["GITJOURNAL_HOME"], ignore_errors=True)
    text = f"Change\n\n{answer['remember']}"
    assert [merge(text, text), merge(text, text)] == ["remembered", "unchanged"]
    (entry,) = entries(alice)
    assert (entry["content"], entry["author"], entry["when_running"]) == (TEXT, "bob-gh", ["npm install"])
    stored = alice.file(entry["id"]).read_text()
    assert "path: pay.py" in stored and "enforce" not in stored
    assert [line.endswith(REPOSITORY) for line in stored.splitlines() if line.startswith("repository:")] == [
        True
    ]


@pytest.mark.parametrize("pushes_first", [True, False])
def test_a_note_that_is_also_pushed_stays_one_entry(github, alice, cloud, merge, pushes_first):
    paragraph = run_json(*ADD, **cloud)["remember"]
    if not pushes_first:
        assert merge(paragraph) == "remembered"
    github.read_only = ()
    run("sync", **cloud)
    assert merge(paragraph) == "unchanged"
    (entry,) = entries(alice)
    assert (entry["content"], entry.get("conflicts")) == (TEXT, None)


def test_a_server_gives_each_write_its_paragraph(cloud):
    with agent(**cloud) as server:
        for text in ("First.", "Second."):
            paragraph = server.call("team_create_entry", content=text)["remember"]
            assert (paragraph.count("/remember"), text in paragraph) == (1, True)


def test_a_server_reports_a_later_refusal_with_a_later_answer(github, cloud):
    github.read_only = ()
    run("add", "Pushed.", **cloud)
    github.read_only = ("cloud",)
    with agent(**cloud) as server:
        answer = server.call("team_create_entry", content="Late.")
        eventually(lambda: '/remember "Late."' in str([answer, server.call("team_get_recent")]))


def test_a_hook_that_refuses_the_branch_gives_a_printed_paragraph(team, github, cloud):
    github.read_only = ()
    (hook := team.remote / "hooks" / "pre-receive").parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\necho Only your own branch >&2\nexit 1\n", newline="\n")
    hook.chmod(0o755)
    assert '\n\n/remember "Mine."\n' in run("add", "Mine.", **cloud).stdout


def test_a_refused_hand_off_says_that_it_may_be_lost(cloud):
    assert "will be lost" in run("handoff", "Half done.", **cloud).stderr


def test_a_reader_gets_the_teams_triggers_after_joining(alice, shop, cloud):
    alice.add("Use pnpm.", when_running=["npm install"], tags=["all-repos"])
    alice.sync()
    shutil.rmtree(home := cloud["env"]["GITJOURNAL_HOME"])
    run("join", **cloud)
    client = Client(SimpleNamespace(env=cloud["env"], home=home), shop.path)
    assert "Use pnpm." in str(
        client.fire("before-tool", tool_name="Bash", tool_input={"command": "npm install"})
    )


@pytest.mark.parametrize("has_pushed", [True, False])
def test_an_offline_clone_gives_a_paragraph_only_if_it_has_never_pushed(team, has_pushed):
    team.join("Carol")
    bob = team.join("Bob")
    if has_pushed:
        bob.add("Pushed.")
        bob.sync()
    team.remote.rename(team.folder / "away")
    assert ("remember" in bob.json("add", "Offline.", env={"GITJOURNAL_SYNC": "auto"})) is not has_pushed


def test_a_personal_note_gets_no_paragraph(cloud):
    run(*ADD, **cloud)
    assert "/remember" not in run("add", "Private.", "--personal", "--json", **cloud).stdout


@pytest.mark.parametrize(
    "details",
    [
        {"merged": False},
        {"user": {"login": "reader"}},
        {"user": {"login": "Copilot", "type": "Bot"}, "merged_by": {"login": "merger[bot]"}},
    ],
)
def test_a_paragraph_needs_a_merge_and_a_person_with_write_access(alice, merge, details):
    assert (merge("/remember No.", **details), alice.contents()) == ("ignored", [])


def test_a_bots_paragraph_is_by_whoever_merged(alice, merge):
    merge(None, "Change\n\n/remember Yes.", user={"login": "Copilot", "type": "Bot"})
    assert [entry["author"] for entry in entries(alice)] == ["carol-gh"]


def test_a_refused_paragraph_gets_a_reply_and_the_others_are_saved(github, alice, merge):
    assert (
        merge(f"/remember Use {TOKEN}\n\n/remember A\nB.", "/remember A B.\ncites: gone.py") == "remembered"
    )
    (comment,) = github.comments
    assert (alice.contents(), "not saved" in comment["body"], TOKEN in comment["body"]) == (
        ["A B."],
        True,
        False,
    )


def test_each_commits_paragraph_cites_the_code_of_that_commit(github, runner, alice, shop, merge):
    cites = {"a.py:2": {"a.py": "x = 1\ny = 2\n"}, "a.py:3": {"a.py": "z = 3\n"}}
    github.pull_commits = [
        {"sha": shop.commit(files), "commit": {"message": f"/remember On {cited}\ncites: {cited}"}}
        for cited, files in cites.items()
    ]
    event = pull_request_event(head=github.pull_commits[-1]["sha"]) | {"action": "closed"}
    event["pull_request"]["merged"] = True
    runner.run(event, mode="remember")
    alice.sync()
    lines = {entry["content"]: entry["citations"][0].get("lines") for entry in entries(alice)}
    assert lines == {"On a.py:2": "2", "On a.py:3": None}


def test_a_paragraph_supersedes_an_entry_but_not_a_block(alice, merge):
    old = alice.add("Old.")
    block = alice.json("add", "Never.", "--when-running", "npm ci", "--enforce", "block")["entry"]["id"]
    alice.sync()
    merge(f"/remember New.\nsupersedes: {old}\nsupersedes: {block}")
    (new,) = (alice.file(entry["id"]).read_text() for entry in entries(alice) if entry["content"] == "New.")
    assert (str(old) in new, str(block) in new) == (True, False)


@pytest.mark.programs
def test_a_readers_note_arrives_through_a_squash_merge_on_gitea(on_gitea, tmp_path):
    server, alice, place = on_gitea.server, on_gitea.alice, "/repos/alice/shop"
    server.ask("alice", "PUT", f"{place}/collaborators/bob", permission="write")
    server.ask("alice", "PUT", "/repos/alice/memory/collaborators/bob", permission="read")
    give_credentials(None, "bob", PASSWORD)
    git(tmp_path, "clone", "--quiet", f"{server.url}/alice/shop.git", code := tmp_path / "code")
    (code / "pay.py").write_text("def pay():\n    return 1\n")
    cloud = {"env": {"GITJOURNAL_HOME": tmp_path / "cloud", "GITJOURNAL_SYNC": "auto"}, "cwd": code}
    run("join", on_gitea.journal, **cloud)
    paragraph = run_json(*ADD, **cloud)["remember"]
    stop_retrying(*(tmp_path / "cloud").glob("spaces/*"))
    shutil.rmtree(tmp_path / "cloud")
    git(code, "add", "--all")
    git(code, *BOB, "commit", "--quiet", "-m", "Pay", "-m", paragraph)
    git(code, "push", "--quiet", "origin", "HEAD:refs/heads/topic")
    number = server.ask("bob", "POST", f"{place}/pulls", head="topic", base="main", title="Pay")["number"]

    def is_merged():
        try:
            server.ask(
                "alice", "POST", f"{place}/pulls/{number}/merge", Do="squash", delete_branch_after_merge=True
            )
        except Refused:
            return False
        return True

    eventually(is_merged)
    give_credentials(None, "alice", PASSWORD)
    event = {"action": "closed", "pull_request": server.ask("alice", "GET", f"{place}/pulls/{number}")}
    assert [on_gitea.remember(event), on_gitea.remember(event)] == ["remembered", "unchanged"]
    alice.sync()
    (entry,) = entries(alice)
    assert (entry["author"], entry["content"], entry["citations"][0]["path"]) == ("bob", TEXT, "pay.py")
