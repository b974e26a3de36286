import json

PLAN = 100_000_000_000_000


def test_the_related_lists_of_an_entry_are_paged(alice):
    files = {f"entries/{PLAN}.yaml": "entry_type: plan\ncontent: The plan\n"}
    for number in range(1, 146):
        kind, link = ("todo", "implements") if number > 120 else ("discussion", "response_to")
        files[f"entries/{PLAN + number}.yaml"] = (
            f"entry_type: {kind}\nlinks: [{{to: {PLAN}, type: {link}}}]\ncontent: Number {number}\n"
        )
    alice.commit(files)
    pages, offset = [], 0
    while offset is not None:
        pages.append(alice.call("team_get_entry_by_id", entry_id=PLAN, offset=offset))
        offset = pages[-1]["next_offset"]
    assert pages[0]["totals"] == {"relationships": 145, "steps": 25, "thread": 120}
    assert max(len(json.dumps(page)) for page in pages) < 16_000
    for name, total in pages[0]["totals"].items():
        items = [json.dumps(item) for page in pages for item in page.get(name, ())]
        assert len(items) == len(set(items)) == total
    assert f"show {PLAN} --offset 30" in alice.run("show", PLAN, "--offset", 20, "--limit", 10).stdout


def test_a_discussion_is_read_as_a_thread(alice):
    topic = alice.add("Tabs?", entry_type="discussion")
    first, second = alice.add("No", parent_id=topic), alice.add("Yes", parent_id=topic)
    nested = alice.add("Why not", parent_id=first)
    alice.call("team_link_entries", from_entry_id=topic, to_entry_id=nested, relationship_type="response_to")
    thread = alice.journal.get(topic)["thread"]
    assert [(reply["id"], reply["reply_to"]) for reply in thread] == [
        (first, topic),
        (nested, first),
        (second, topic),
    ]


def test_a_listed_reply_names_what_it_answers(alice):
    question = alice.add("Which queue?")
    alice.add("The second", parent_id=question)
    assert alice.call("team_get_recent")["entries"][0]["reply_to"] == question
    assert f"answers {question}" in alice.run("recent").stdout
