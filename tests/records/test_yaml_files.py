import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from gitjournal.records.record import Link, Record, parse_record
from gitjournal.records.yaml_files import BadFile
from tests.rounds import rounds

DECISION = b"""\
id: 483920117204551
timestamp: 2026-03-05T19:00:00.000Z
author: Alice
entry_type: project_decision
significance_type: decision
tags:
- architecture
- queues
issue_number: 42
links:
- to: 208114793350172
  type: implements
  description: The queue from the March plan
content: |-
  Orders move to an event queue.
  Checkout must not wait for invoicing.
"""
AWKWARD = st.lists(
    st.sampled_from(
        [*" \t\n\r#:-|>'\"\\a1", "\x85", "\u2028", "\ufeff", "\x00", "🎉", "é", "---", "...", "no"]
    ),
    max_size=12,
).map("".join)


def test_a_canonical_file_is_written_back_byte_for_byte():
    record = parse_record(DECISION)
    assert record.links == (Link(208114793350172, "implements", "The queue from the March plan"),)
    assert record.to_yaml() == DECISION


@settings(max_examples=rounds(150, 1500))
@given(AWKWARD | st.text())
@example("null")
@example("see #42")
def test_every_string_round_trips_through_yaml(text):
    record = Record(
        content=text if text.strip() else f"{text}x{text}", link=text or None, unknown={"note": text}
    )
    assert parse_record(record.to_yaml()) == record
    assert yaml.safe_load(record.to_yaml())["content"] == record.content


def test_unusual_characters_are_written_unescaped():
    written = Record(content="Größe 🎉 \n\tindented").to_yaml().decode()
    assert written == "content: |-\n  Größe 🎉 \n  \tindented\n"


@pytest.mark.parametrize(
    "text", ["a\nb", "a\nb\n", "a \nb", "a\nb ", "a\n\n", "\na", " a\nb", "a\n\tb", "é\n中", "a\n🎉"]
)
def test_a_text_is_written_the_same_whatever_else_is_in_its_file(text):
    alone, beside_an_emoji = (Record(author=author, content=text).to_yaml() for author in ("X", "🎉"))
    assert b"content: |" in alone
    assert alone == beside_an_emoji.replace("🎉".encode(), b"X", 1)


@pytest.mark.parametrize("typed", ["no", "1.10", "12:30", "0123", "null", "2026-13-45"])
def test_scalars_stay_as_typed(typed):
    assert parse_record(f"content: {typed}\n".encode()).content == typed


def test_unknown_keys_keep_their_meaning_for_other_readers():
    source = b"content: x\nrank: 3\nversion: '3'\nowner: {team: pay, on: true}\nlinks: [{to: 5, weight: 2}]\n"
    written = yaml.safe_load(parse_record(source).to_yaml())
    assert written == yaml.safe_load(source) | {"links": [{"to": 5, "type": "references", "weight": 2}]}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"\n", b"\r\n"),
        (b"id:", b"\xef\xbb\xbfid:"),
        (b"id:", b"---\n# A comment\nid:"),
        (b"tags:\n- architecture\n- queues", b"tags: architecture, queues"),
        (b"tags:\n- architecture\n- queues", b"Tags: [architecture, queues]  # two"),
        (b"entry_type: project_decision", b"Entry Type: Project Decision"),
        (b"issue_number: 42", b'issue_number: "#42"'),
        (b"issue_number: 42", b"issue_number: 42\npr_number:\nlink: null"),
        (b"2026-03-05T19:00:00.000Z", b"2026-03-05 19:00"),
        (b"2026-03-05T19:00:00.000Z", b"2026-03-05 21:00:00 +02:00"),
        (b"2026-03-05T19:00:00.000Z", b"March 5, 2026 7:00 PM"),
    ],
)
def test_a_file_as_people_type_it_reads_like_a_clean_one(old, new):
    assert parse_record(DECISION.replace(old, new)) == parse_record(DECISION)


def test_a_utf16_file_reads_like_a_clean_one():
    assert parse_record(DECISION.decode().encode("utf-16")) == parse_record(DECISION)


@pytest.mark.parametrize(
    ("data", "line", "cause"),
    [
        (b"content: a\ncontent: b\n", 2, "twice"),
        (b"content: a\nContent: b\n", 2, "twice"),
        (b"tags: &t [a]\nmore: *t\ncontent: x\n", 2, "aliases"),
        (b"content: x\ntimestamp: 03/04/2026\n", 2, "ambiguous"),
        (b"content: x\ntimestamp: 2026-02-30\n", 2, "not a valid date"),
        (b"content: x\nissue_number: many\n", 2, "whole number"),
        (b"content: fixed in #42 yesterday\n", 1, "starts a comment"),
        (b"content: x\nissue_number: #42\n", 2, "starts a comment"),
        (b"content: !important note\n", 1, "first word"),
        (b"content: Decision: use queues\n", 1, "in quotes"),
        (b"author: a\ncontent: caf\xe9 au lait\n", 2, "UTF-8"),
        (b"author: a\ncontent: \x1b[31mred\n", 2, "control character U"),
        (b"id: 1\n<<<<<<< HEAD\ncontent: a\n=======\ncontent: b\n>>>>>>> x\n", 2, "conflict markers"),
        (b"content: a\n---\ncontent: b\n", 3, "second document"),
        (b"just text\n", 1, "key: value"),
        (b"content: x\ndeep: " + b"[" * 30 + b"]" * 30, 2, "limit of 20"),
        (b"content: x\ndeep: " + b"[" * 5000 + b"]" * 5000, 2, "nest"),
        (b"content: " + b"x" * 2**20, None, "1 MiB"),
        (b"", None, "`content` is missing"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_a_located_error(data, line, cause):
    with pytest.raises(BadFile, match=cause) as refusal:
        parse_record(data)
    assert refusal.value.line == line


def test_a_flag_file_needs_its_type():
    with pytest.raises(BadFile, match="flag_type"):
        parse_record(b"content: x\n", "flags/mine.yaml")
