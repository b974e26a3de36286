import difflib

from hypothesis import given
from hypothesis import strategies as st

from gitjournal.codebase.citations import project
from gitjournal.records import diff
from gitjournal.records.merge import merge_sets, merge_text
from gitjournal.web.markup import markdown

LINES = st.lists(st.sampled_from("abcdefghij"), max_size=40)


class Counted(str):
    """Text that counts how often it is compared."""

    comparisons = 0
    __hash__ = str.__hash__

    def __eq__(self, other):
        Counted.comparisons += 1
        return str.__eq__(self, other)


def comparisons(work, *sides):
    Counted.comparisons = 0
    work(*([Counted(item) for item in side] for side in sides))
    return Counted.comparisons


@given(LINES, LINES, st.sampled_from([1, 12]))
def test_ordinary_texts_diff_like_difflib(old, new, times):
    old, new = old * times + old[:3], new[:3] + new * min(times, 6)
    changes = difflib.SequenceMatcher(None, old, new).get_opcodes()
    assert diff.differences(old, new) == [change[1:] for change in changes if change[0] != "equal"]
    assert list(diff.unified(old, new, 2)) == list(difflib.unified_diff(old, new, lineterm="", n=2))[2:]


@given(LINES, LINES, st.integers(0, 300))
def test_with_any_budget_the_differences_turn_the_old_text_into_the_new(old, new, steps):
    patched = list(old)
    for span in reversed(diff.differences(old, new, steps)):
        patched[span.old_start : span.old_end] = new[span.new_start : span.new_end]
    assert patched == new


def test_without_a_budget_separate_edits_stay_separate():
    assert diff.differences("abcdefg", "aXcdeYg", steps=0) == [(1, 2, 1, 2), (5, 6, 5, 6)]


def repeating_lines():
    base = [str(number % 150) for number in range(8000)]
    edited = [line if number % 2 else f"{line}!" for number, line in enumerate(base)]
    return base, edited


def test_repeating_lines_merge_whichever_side_is_ours():
    base, edited = repeating_lines()
    old, ours, theirs = ("\n".join(lines) for lines in (base, edited, [*base, "end"]))
    assert merge_text(old, ours, theirs) == merge_text(old, theirs, ours) == f"{ours}\nend"


def test_repeating_lines_are_compared_within_the_step_limit():
    base, edited = repeating_lines()
    assert comparisons(diff.differences, base[:3000], edited[:3000]) < diff.MAX_STEPS


def test_merging_sets_compares_each_item_a_few_times():
    tags = [str(number) for number in range(1000)]
    assert comparisons(merge_sets, tags, tags[::-1], [*tags[1:], "new"]) < 10 * len(tags)


def test_cited_lines_are_found_among_equal_ones_without_hashing_every_run(monkeypatch):
    monkeypatch.setattr(project, "_MAX_HASHED_BYTES", 10_000)
    text = project.Text(b"0,\n" * 2000)
    places = text.find_all(text.fingerprint((1001, 1500)), near=(1001, 1500))
    assert (1001, 1500) in places
    assert len(places) <= 10


def test_markdown_that_is_mostly_punctuation_is_shown_verbatim():
    assert markdown("<b>" + "![" * 20_000).startswith("<p>&lt;b&gt;![![")
    assert (
        markdown("A **long** note with `code` and a [link](https://example.com).\n\n" * 700).count("<a ")
        == 700
    )
