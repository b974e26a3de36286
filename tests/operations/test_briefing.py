import json

import pytest

from tests.harness import sync_all


@pytest.fixture
def crowded_briefing(alice):
    def flag(day, kind, text, extra=""):
        return f"timestamp: {day}\nflag_type: {kind}\ncontent: {text}\n{extra}"

    files = {
        f"flags/{n}.yaml": flag("2026-06-01", "fyi", "🎉 long" * 900, f"link: {'x' * 3000}\n")
        for n in range(150)
    }
    files["flags/mine.yaml"] = flag("2020-01-01", "fyi", "Mine", "target_user: alice\n")
    files["flags/old.yaml"] = flag("2021-01-01", "blocker", "Old blocker")
    files |= {f"entries/bad{n}.yaml": "[" for n in range(20)}
    files["entries/summary.yaml"] = f"tags: session-summary\ncontent: {'手' * 9000}\n"
    alice.commit(files)
    return alice.call("get_briefing")


def test_the_briefing_has_a_size_limit(crowded_briefing):
    assert len(json.dumps(crowded_briefing)) <= 8000


def test_a_truncated_briefing_counts_everything(crowded_briefing):
    assert crowded_briefing["activeFlags"]["count"] == 152
    assert "| Team DB | 153 entries, 152 active flags |" in crowded_briefing["userMessage"]


def test_the_briefing_lists_own_flags_first_then_blockers(crowded_briefing):
    assert [item["message"] for item in crowded_briefing["activeFlags"]["flags"][:2]] == [
        "Mine",
        "Old blocker",
    ]


def test_the_briefing_tells_what_arrived_since_the_last_one_however_old(alice, bob):
    alice.add("Seen")
    sync_all(alice, bob)
    assert bob.call("get_briefing")["newFromTeammates"]["count"] == 1
    alice.commit({"entries/old.yaml": "timestamp: 2020-01-01\ncontent: Written offline\n"})
    bob.add("His own")
    sync_all(alice, bob)
    updates = bob.call("get_briefing")["newFromTeammates"]
    assert (updates["count"], updates["entries"][0]["content"]) == (1, "Written offline")
    assert bob.call("get_briefing")["newFromTeammates"] == {"count": 0, "entries": []}


def test_a_flag_with_many_citations_leaves_room_for_the_others(alice):
    other = alice.flag("Review the queue", "fyi")
    cited = alice.flag("Read these", cites=[f"https://example.com/{n}/{'page/' * 100}" for n in range(20)])
    assert [flag["id"] for flag in alice.call("get_briefing")["activeFlags"]["flags"]] == [cited, other]


def test_a_flag_in_the_briefing_has_only_what_a_reader_acts_on(alice):
    extras = "workflow_name: CI\nwhen_error: [timeout]\nissue_url: https://example.com/1\n"
    alice.commit({"flags/a.yaml": f"flag_type: fyi\ncontent: Look\n{extras}"})
    (flag,) = alice.call("get_briefing")["activeFlags"]["flags"]
    assert flag.keys() == {"id", "message", "author", "createdAt", "target_user", "flag_type", "resolved"}
