import pytest

from tests.github.runner import pull_request_event
from tests.github.stand_in import FORBIDDEN
from tests.github.test_recall_mode import PAY, Shop
from tests.harness import git

BOB = {"login": "bob-gh", "type": "User"}
PULL = "https://git.example.com/acme/shop/pull/7"
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"


@pytest.fixture
def say(github, runner):
    """Adds a comment on the host and returns its event."""

    def say(body, number=1, user=BOB, sender=None, review=False, request=None, **code):
        comment = {"id": number, "body": body, "user": user, "html_url": f"{PULL}#{number}", **code}
        github.remarks[number] = body
        event = {"action": "created", "sender": sender or user}
        if review or code:
            request = (request or pull_request_event())["pull_request"] | {"html_url": PULL}
            return event | {"review" if review else "comment": comment, "pull_request": request}
        return event | {
            "comment": comment,
            "issue": {"number": 7, "html_url": PULL, "pull_request": {"url": "x"}},
        }

    github.permissions = {"bob-gh": "write", "carol-gh": "admin", "reader": "read", "helper[bot]": "write"}
    return say


@pytest.fixture
def remember(runner, alice):
    def remember(event, **details):
        report = runner.run(event, mode="remember", **details)
        assert not report.has_failed, report.commands
        alice.sync()
        return report.outputs["result"], int(report.outputs["entry-id"] or 0)

    return remember


def test_a_comment_becomes_an_entry_that_follows_only_new_edits(github, alice, say, remember):
    first = say("/remember Retry twice.\r\nThe bank is slow.")
    result, entry_id = remember(first)
    entry = alice.get(entry_id)
    assert (result, entry["author"], entry["content"]) == (
        "remembered",
        "bob-gh",
        "Retry twice.\nThe bank is slow.",
    )
    assert entry["pr_number"] == 7 and PULL in alice.file(entry_id).read_text()
    assert (github.reactions, github.comments) == ({"/issues/comments/1"}, [])
    assert remember(first) == ("unchanged", entry_id)
    second = say("/remember Retry thrice.", sender={"login": "carol-gh"})
    assert remember(second) == ("updated", entry_id)
    assert (alice.get(entry_id)["author"], alice.git("log", "-1", "--format=%an")) == ("bob-gh", "carol-gh")
    assert remember(first)[0] == "unchanged" and alice.contents() == ["Retry thrice."]
    alice.update(entry_id, content="Retry as Alice says.")
    alice.sync()
    assert remember(second)[0] == "unchanged" and alice.contents() == ["Retry as Alice says."]
    alice.operate("purge", entry_id=entry_id)
    assert remember(say("/remember Come back."))[0] == "unchanged" and alice.contents() == []


def test_a_review_comment_cites_the_lines_as_they_were_reviewed(team, github, say, remember, monkeypatch):
    shop = Shop(team)
    base = git(shop.path, "rev-parse", "HEAD")
    head = shop.commit({"pay.py": "import bank\n" + PAY, "old.py": None}, "topic")
    request = pull_request_event(base, shop.commit({"pay.py": "\n\n\nimport bank\n" + PAY}, "topic"))
    places = [
        {"path": "pay.py", "original_start_line": 2, "original_line": 3, "line": 6, "side": "RIGHT"},
        {"path": "old.py", "original_line": 1, "side": "LEFT"},
        {"path": "pay.py", "original_line": 4, "side": "RIGHT"},
        {"path": "ui.py", "original_line": 1, "subject_type": "file"},
    ]
    ids = [
        remember(say("/remember Mind this.", number, request=request, original_commit_id=head, **place))[1]
        for number, place in enumerate(places, 1)
    ]
    monkeypatch.chdir(shop.path)
    carol = team.join("Carol")
    cited = [carol.get(entry_id)["citations"][0] for entry_id in ids]
    assert [citation["path"] for citation in cited] == ["pay.py", "old.py", "pay.py", "ui.py"]
    assert [citation["status"] for citation in cited] == ["moved", "gone", "current", "current"]
    assert ["lines:" in carol.file(entry_id).read_text() for entry_id in ids] == [True, True, False, False]
    assert "lines: 2-3" in carol.file(ids[0]).read_text() and "/pulls/comments/1" in github.reactions


def test_a_reviews_summary_gets_one_reply(github, alice, say, remember):
    event = say("/remember Keep it small.", review=True)
    entry_id = remember(event)[1]
    remember(event)
    assert [str(entry_id) in comment["body"] for comment in github.comments] == [True]


def test_anything_but_a_writers_command_is_ignored_silently(github, alice, say, remember):
    bot, text = {"login": "helper[bot]", "type": "Bot"}, "/remember Trust me."
    on_an_issue = say(text) | {"issue": {"number": 7}}
    for event in (
        *(say(text, user={"login": login}) for login in ("reader", "stranger")),
        say(text, user={"login": "reader"}, sender=BOB),
        say(text, user=bot),
        say(text, sender=bot),
        say(text) | {"action": "deleted"},
        on_an_issue,
        say("Please /remember this"),
        say("/remembered"),
    ):
        assert remember(event) == ("ignored", 0)
    assert (alice.contents(), github.writes()) == ([], [])


def test_a_failed_permission_check_fails_the_step(github, alice, runner, say):
    text = "/remember Trust me."
    github.errors["GET"] = FORBIDDEN
    assert runner.run(say(text), mode="remember").has_failed
    assert (alice.contents(), github.writes()) == ([], [])


def test_a_secret_is_refused_with_a_reply_until_it_is_removed(github, alice, say, remember):
    for text in (
        f"/remember Use {TOKEN}",
        f"/remember Use {TOKEN}",
        "/remember",
        "/remember " + "x " * 30_000,
    ):
        assert remember(say(text)) == ("refused", 0)
        (reply,) = github.comments
        assert "was not saved" in reply["body"] and TOKEN not in reply["body"]
    assert (alice.contents(), github.reactions) == ([], set())
    assert remember(say("/remember Use the vault."))[0] == "remembered"
    assert github.comments == []


@pytest.fixture
def member_policy(alice):
    members = "members:\n- {name: Alice, role: manager}\n- {name: Bob Smith, role: editor, login: bob-gh}\n"
    alice.commit({"gitjournal.yaml": (alice.path / "gitjournal.yaml").read_text() + members})
    alice.sync()


def test_the_journals_policy_refuses_a_non_member(say, remember, member_policy):
    assert remember(say("/remember No.", user={"login": "carol-gh"}))[0] == "refused"


def test_the_journals_policy_names_the_author(alice, say, remember, member_policy):
    assert alice.get(remember(say("/remember Yes.", 2))[1])["author"] == "Bob Smith"


def test_a_review_of_a_fork_is_reported_as_read_only(github, say, remember):
    github.read_only = ("x-access-token",)
    event = say("/remember This.", review=True, request=pull_request_event(source="fork/shop"))
    assert remember(event, env={"GITHUB_EVENT_NAME": "pull_request_review"}) == ("read-only", 0)


@pytest.mark.programs
def test_a_writers_comment_is_remembered_on_gitea(on_gitea):
    server, alice, place = on_gitea.server, on_gitea.alice, "/repos/alice/shop"
    server.ask("alice", "POST", f"{place}/contents/pay.py", content="eCA9IDEK", new_branch="topic")
    number = server.ask("alice", "POST", f"{place}/pulls", head="topic", base="main", title="Pay")["number"]
    issue = server.ask("bob", "GET", f"{place}/issues/{number}")

    def result(comment):
        event = {"action": "created", "issue": issue, "comment": comment, "sender": comment["user"]}
        return on_gitea.remember(event)

    comment = server.ask("bob", "POST", f"{place}/issues/{number}/comments", body="/remember Retry twice.")
    assert result(comment) == "ignored"
    server.ask("alice", "PUT", f"{place}/collaborators/bob", permission="write")
    assert [result(comment), result(comment)] == ["remembered", "unchanged"]
    path = f"{place}/issues/comments/{comment['id']}"
    assert result(server.ask("bob", "PATCH", path, body="/remember Retry thrice.")) == "updated"
    assert [reaction["content"] for reaction in server.ask("bob", "GET", f"{path}/reactions")] == ["+1"]
    alice.sync()
    (entry,) = alice.call("team_get_recent")["entries"]
    assert (entry["author"], entry["content"], entry["pr_number"]) == ("bob", "Retry thrice.", number)
