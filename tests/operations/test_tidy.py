"""What tidy finds, that each of its calls settles the finding, and how a dismissal lasts."""

import shlex

import pytest
import yaml

from gitjournal.records import times
from tests.codebase.checkouts import PAY, code  # noqa: F401
from tests.harness import refused, sync_all

NOTE = "The search index must be rebuilt whenever the analyzer settings change."
REWORDED = "Whenever the analyzer settings change, the whole search index must be rebuilt."
OLD_FLAG = 100000000000001


def findings(developer, **arguments):
    return developer.call("team_tidy", **arguments)["findings"]


def kinds(developer, **arguments):
    return [finding["kind"] for finding in findings(developer, **arguments)]


def dismiss(developer, *found):
    return developer.call("team_dismiss_findings", keys=[finding["key"] for finding in found])


@pytest.fixture
def untidy(alice, code):  # noqa: F811
    """A journal with one finding of each kind."""
    alice.add("Sign-in uses the company directory.", tags=["Auth"])
    alice.add("Tokens are rotated by the gateway.", tags=["auth"])
    alice.add("Deploys are frozen for the sale.", expires="2020-01-01")
    alice.add(NOTE)
    alice.add(REWORDED)
    flag = "timestamp: 2020-01-01T00:00:00Z\nflag_type: blocker\ncontent: The runner is down\n"
    alice.commit({f"flags/{OLD_FLAG}.yaml": flag})
    alice.add("Renew the certificate.", entry_type="todo", due="2020-01-01")
    code.cite("src/pay.py#charge", "docs/a.md", "https://example.com/tax", content="Tax is added last.")
    code.commit({"src/pay.py": PAY.replace("order.net", "order.gross")})
    alice.add("Cache the cart total in the session.")
    alice.add("Do not cache the cart total in the session.")
    return code


def test_findings_are_listed_most_harmful_first_without_writing(alice, untidy):
    head = alice.git("rev-parse", "HEAD")
    answer = untidy.call("team_tidy")
    order = ["contradiction", "stale", "overdue", "old_flag", "duplicates", "expired", "similar_tags"]
    assert [finding["kind"] for finding in answer["findings"]] == order
    assert answer["totals"] == dict.fromkeys(order, 1)
    stale = answer["findings"][1]
    assert stale["reason"] == 'It cites "src/pay.py#charge", which has changed.'
    assert "order.gross" in stale["entries"][0]["citations"][0]["diff"]
    page = untidy.call("team_tidy", limit=2, offset=1)
    assert (page["findings"], page["next_offset"]) == (answer["findings"][1:3], 3)
    assert (alice.git("rev-parse", "HEAD"), alice.git("status", "--porcelain")) == (head, "")


@pytest.mark.parametrize("choice", [0, 1, -1])
@pytest.mark.parametrize("route", ["tool", "command"])
def test_every_call_settles_its_finding(alice, untidy, route, choice):
    for finding in untidy.call("team_tidy")["findings"]:
        calls = [finding["call"], *finding["other_calls"]]
        call = calls[min(choice, len(calls) - 1)]
        if route == "tool":
            untidy.call(call["tool"], **call["arguments"])
        else:
            alice.run(*shlex.split(call["command"])[1:], cwd=untidy.root)
    assert untidy.call("team_tidy")["findings"] == []


def test_citing_again_updates_citations_to_the_current_code(code):  # noqa: F811
    entry = code.cite("src/pay.py:3-5", "src/pay.py:7", "docs/a.md", "https://example.com/tax")
    (code.root / "docs/a.md").unlink()
    code.commit({"src/pay.py": "import os\n" + PAY.replace("order.net", "order.gross")})
    (found,) = code.call("team_tidy")["findings"]
    cites = ["src/pay.py:4-6", "src/pay.py:8", "https://example.com/tax"]
    assert found["call"]["arguments"] == {"entry_id": entry, "cites": cites}


def test_citing_again_is_not_offered_if_it_would_lose_a_citation_of_another_repository(alice, code):  # noqa: F811
    entry = code.cite("src/pay.py")
    fields = yaml.safe_load(alice.file(entry).read_text())
    fields["citations"].append({"repository": "billing", "first_commit": "abc123", "path": "bill.py"})
    alice.commit({alice.file(entry): yaml.safe_dump(fields)})
    code.commit({"src/pay.py": "pass\n"})
    (found,) = code.call("team_tidy")["findings"]
    assert len(found["entries"][0]["citations"]) == 2
    assert (found["call"]["tool"], found["other_calls"]) == ("team_archive_entries", [])


def test_finished_work_is_not_stale(alice, code):  # noqa: F811
    def add(content, **fields):
        return code.call("team_create_entry", content=content, cites=["src/pay.py"], **fields)["entry"]["id"]

    waiting = add("Split the charge.", entry_type="todo")
    for status in ("done", "cancelled"):
        add("Round the tax.", entry_type="todo", status=status, due="2020-01-01")
    alice.add("Net is used.", supersedes=add("Gross is used."))
    alice.call("team_archive_entries", entry_ids=[add("Charges are slow.")])
    flag = code.call("pass_team_flag", flag_type="fyi", message="Look", cites=["src/pay.py"])["entry"]["id"]
    alice.call("resolve_team_flag", flag_id=flag)
    handoff = code.call("team_hand_off", summary="Half done.", cites=["src/pay.py"])["entry"]["id"]
    alice.update(handoff, status="done")
    code.commit({"src/pay.py": "pass\n"})
    assert [finding["ids"] for finding in code.call("team_tidy")["findings"]] == [[waiting]]


def test_todays_deadlines_or_new_flags_are_not_findings(alice):
    alice.add("Renew the certificate.", entry_type="todo", due=times.today())
    alice.add("Deploys are frozen.", expires=times.today())
    alice.flag("The runner is down")
    assert findings(alice) == []


def test_linked_contradictions_count_once_while_both_are_current(alice):
    older, newer = alice.add(NOTE), alice.add(REWORDED)
    for source, target in ((older, newer), (newer, older)):
        alice.call(
            "team_link_entries", from_entry_id=source, to_entry_id=target, relationship_type="contradicts"
        )
    assert [(finding["kind"], finding["ids"]) for finding in findings(alice)] == [
        ("contradiction", [newer, older])
    ]
    alice.call("team_archive_entries", entry_ids=[older])
    assert findings(alice) == []


def test_another_number_makes_a_contradiction_only_of_decisions(alice):
    for number in (3, 5):
        alice.add(f"A failed refund is retried {number} times by the worker.", entry_type="project_decision")
        alice.add(f"Shipped build {number} of the Android app to testers.", entry_type="milestone")
    (found,) = findings(alice)
    assert (found["kind"], found["entries"][0]["entry_type"]) == ("contradiction", "project_decision")


def test_the_same_words_in_another_setting_are_no_duplicates(alice):
    for number, name in enumerate(("Bob", "Carol"), 1):
        alice.add("Agreed, ship it.", parent_id=alice.add(f"Proposal by {name}"))
        alice.add("Rotate your keys.", entry_type="todo", assignee=name)
        alice.add("No blockers today.", entry_type="standup", author=name)
        alice.add("Reviewed, looks fine.", pr_number=number)
        alice.flag("The runner is down")
    assert findings(alice) == []


@pytest.mark.parametrize(
    ("usual", "rare", "is_found"),
    [
        *(("code-review", rare, True) for rare in ("Code Review", "code_reviews", "codereview")),
        *(("database", rare, True) for rare in ("databse", "datbaase", "databbase", "databases")),
        ("query", "queries", True),
        ("cache", "caches", True),
        ("café", "cafe", True),
        ("http", "https", False),
        ("v1.2", "v12", False),
        ("c", "c++", False),
        ("locking", "mocking", False),
        ("sprint-11", "sprint-1", False),
        ("session-summary", "session_summary", False),
    ],
)
def test_tags_are_similar_only_in_spelling(alice, usual, rare, is_found):
    tags = [usual, usual, usual, rare]
    alice.commit(
        {
            f"entries/{OLD_FLAG + at}.yaml": f"tags: ['{tag}']\ncontent: Note {at}\n"
            for at, tag in enumerate(tags)
        }
    )
    merges = [finding["call"]["arguments"] for finding in findings(alice)]
    assert merges == [{"source_tag": rare, "target_tag": usual}] * is_found


def dismiss_all(developer, checkout):
    found = developer.operate("team_tidy", {"folder": checkout.root})["findings"]
    developer.operate(
        "team_dismiss_findings", {"folder": checkout.root}, keys=[finding["key"] for finding in found]
    )
    return found


def test_dismissals_take_one_commit(alice, bob, untidy):
    sync_all(alice, bob)
    head = bob.git("rev-parse", "HEAD")
    found = dismiss_all(bob, untidy)
    assert (len(found), bob.git("rev-parse", "HEAD~")) == (7, head)


def test_dismissals_reach_the_team(alice, bob, untidy):
    sync_all(alice, bob)
    dismiss_all(bob, untidy)
    sync_all(bob, alice)
    answer = untidy.call("team_tidy")
    assert answer["findings"] == []


def test_a_dismissal_is_not_shown_as_an_edit(alice, bob, untidy):
    sync_all(alice, bob)
    found = dismiss_all(bob, untidy)
    sync_all(bob, alice)
    answer = untidy.call("team_tidy")
    assert "Bob" not in str(answer.get("notices"))
    assert not any("edited_by" in alice.get(entry) for finding in found for entry in finding["ids"])
    assert [item for item in alice.call("team_get_inbox")["items"] if item["kind"] == "edit"] == []


def test_a_dismissal_lasts_until_one_of_its_entries_says_something_else(alice):
    shorter, longer = alice.add(NOTE), alice.add(REWORDED)
    dismiss(alice, *findings(alice))
    alice.update(shorter, tags=["search"])
    assert findings(alice) == []
    third = alice.add(NOTE)
    (found,) = findings(alice)
    assert found["ids"] == [longer, third]
    alice.update(longer, content=REWORDED.replace("whole", "entire"))
    assert findings(alice)[0]["ids"] == [longer, shorter, third]
    with refused("RESOURCE_NOT_FOUND", "nothing was dismissed"):
        dismiss(alice, found)


def test_a_dismissed_todo_returns_when_it_misses_another_day(alice):
    todo = alice.add("Renew the certificate.", entry_type="todo", due="2020-01-01")
    dismiss(alice, *findings(alice))
    alice.update(todo, due="2021-01-01")
    assert kinds(alice) == ["overdue"]


def test_dismissals_survive_changes_by_teammates(alice, bob):
    alice.add("Tokens are rotated.", tags=["auth"])
    alice.add("Sessions are short.", tags=["auth"])
    todo = alice.add("Renew the certificate.", entry_type="todo", due="2020-01-01", tags=["Auth"])
    sync_all(alice, bob)
    dismiss(alice, *findings(alice, kind="overdue"))
    dismiss(bob, *findings(bob, kind="similar_tags"))
    sync_all(alice, bob)
    bob.update(todo, tags=["Auth", "tls"])
    sync_all(bob, alice)
    assert findings(alice) == findings(bob) == []
    assert alice.get(todo)["tags"] == ["Auth", "tls"]
    assert "has_conflicts" not in alice.get(todo)


@pytest.mark.parametrize(
    ("keys", "error"), [([" "], "VALIDATION_ERROR"), (["nonsense"], "RESOURCE_NOT_FOUND")]
)
def test_a_key_that_names_no_finding_is_refused(alice, keys, error):
    with refused(error):
        alice.call("team_dismiss_findings", keys=keys)


@pytest.mark.parametrize("value", ["12", "{a: b}", "[[1], {a: b}]", "null"])
def test_a_file_with_a_foreign_dismissed_key_is_still_checked(alice, value):
    alice.commit({f"entries/{OLD_FLAG}.yaml": f"dismissed: {value}\nexpires: 2020-01-01\ncontent: Frozen\n"})
    dismiss(alice, *findings(alice))
    assert findings(alice) == []


def test_the_tidy_prompt_asks_to_check_the_findings_against_the_code(alice):
    entries = [alice.add(NOTE), alice.add(NOTE)]
    with alice.agent() as server:
        text = server.ask(server.client.get_prompt, "tidy-journal").messages[0].content.text
        (found,) = server.call("team_tidy")["findings"]
    assert "read the cited code as it is now" in text
    assert f'{{"key": "{found["key"]}", "ids": {entries}' in text


def test_undo_takes_a_dismissal_back(alice):
    alice.add("Renew the certificate.", entry_type="todo", due="2020-01-01")
    dismiss(alice, *findings(alice))
    alice.run("undo", "--yes")
    assert kinds(alice) == ["overdue"]


@pytest.mark.parametrize("settling", ["restore", "dismiss"])
def test_an_edit_concurrent_with_a_fold_is_reported(alice, bob, settling):
    copy, kept = alice.add(NOTE), alice.add(REWORDED)
    sync_all(alice, bob)
    alice.call("team_archive_entries", entry_ids=[str(copy)], replaced_by=kept)
    assert findings(alice) == []
    bob.update(copy, content="The index now rebuilds itself.")
    sync_all(alice, bob)
    (found,) = findings(alice)
    assert (found["kind"], found["ids"]) == ("contradiction", [copy, kept])
    if settling == "dismiss":
        dismiss(alice, found)
    else:
        alice.call(found["call"]["tool"], **found["call"]["arguments"])
    assert findings(alice) == []
    assert ("The index now rebuilds itself." in alice.contents()) is (settling == "restore")


@pytest.fixture
def restricted_findings(alice, bob):
    """An overdue to-do that Bob may not update, and an expired note that he may update but not delete."""
    alice.add("Renew the certificate.", entry_type="todo", due="2020-01-01")
    alice.add("Deploys are frozen.", expires="2020-01-01")
    alice.run("member", "add", "Alice", "--role", "manager", "--email", "alice@example.com")
    alice.run("member", "add", "Bob", "--email", "bob@example.com")
    alice.run("member", "deny", "Bob", "--kind", "todo", "--action", "update")
    alice.run("member", "deny", "Bob", "--action", "delete")
    sync_all(alice, bob)
    return findings(bob)


def test_a_dismissal_with_a_forbidden_finding_dismisses_nothing(bob, restricted_findings):
    overdue, expired = restricted_findings
    with refused("PERMISSION_DENIED"):
        dismiss(bob, expired, overdue)
    assert kinds(bob) == ["overdue", "expired"]


def test_dismissing_needs_only_the_right_to_update(alice, bob, restricted_findings):
    _, expired = restricted_findings
    dismiss(bob, expired)
    sync_all(bob, alice)
    assert kinds(alice) == ["overdue"]


def test_duplicates_follow_a_teammates_changes_in_a_running_process(alice, bob):
    alice.add(NOTE)
    copy = bob.add("Lunch is at noon.")
    sync_all(bob, alice)
    assert kinds(alice) == []
    for changes, expected in [
        ({"content": REWORDED}, ["duplicates"]),
        ({"tags": ["search"]}, ["duplicates"]),
        ({"content": "Lunch is at one."}, []),
    ]:
        bob.update(copy, **changes)
        sync_all(bob, alice)
        assert kinds(alice) == expected
