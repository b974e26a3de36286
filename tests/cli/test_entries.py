import pytest

from tests.harness import refused


@pytest.mark.parametrize(
    "python", [pytest.param("new", marks=[pytest.mark.cold, pytest.mark.programs]), "forked"]
)
def test_entry_lifecycle(alice, python):
    entry = alice.json("add", "Cache *prices* [red]", "--type", "bug_fix", "--tag", "a,b", "--tag", "c")[
        "entry"
    ]
    prefix = str(entry["id"])[:4]
    assert alice.json("show", prefix) == alice.journal.get(entry["id"])
    heading, text = alice.run("search", "cached", "price").stdout.splitlines()
    assert (heading.split("  ")[:3], text) == (
        [str(entry["id"]), "bug_fix", "Alice"],
        "  Cache *prices* [red]",
    )
    assert heading.endswith("#a #b #c")
    assert alice.json("edit", prefix, "Changed", "--tag", "")["entry"]["tags"] == []
    alice.run("delete", prefix)
    assert "was deleted" in alice.run("show", prefix, status=1).stderr


def test_an_ambiguous_prefix_lists_the_ids(alice):
    alice.commit({f"entries/12345678901234{digit}.yaml": "content: x\n" for digit in "01"})
    assert "123456789012340, 123456789012341" in alice.run("show", "1234", status=1).stderr


def test_searching_by_an_author_does_not_make_you_that_author(alice):
    alice.flag("For Bob's eyes", target_user="Bob")
    answer = alice.json("search", "--by", "Bob", "eyes")
    assert not any("for you" in notice for notice in answer["notices"])
    assert answer["hint"] == "No entry that passes the filters shares a word with the query."
    assert alice.json("search", "--author", "Bob", "eyes")["count"] == 1


def test_a_phrase_with_no_match_gets_a_hint(alice):
    alice.add("Unrelated")
    assert "No entry has the quoted words in a row" in alice.json("search", '"lazy walrus"')["hint"]


def test_an_entry_that_a_hand_edit_broke_is_named_with_the_cause(alice):
    alice.commit({"entries/123456789012345.yaml": "content: One\ncontent: Two\n"})
    assert '123456789012345.yaml" cannot be read: line 2' in alice.run("show", "1234", status=1).stderr
    with refused("RESOURCE_NOT_FOUND", "cannot be read: line 2"):
        alice.get(123456789012345)
