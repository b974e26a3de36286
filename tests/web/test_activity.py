"""The activity page and its charts."""

import re
from datetime import date

import pytest

from gitjournal.operations.statistics import count_by_period
from gitjournal.web import activity
from tests.web.console import follow, rows


@pytest.fixture
def linked_ids(alice):
    names = ["Sam", "Sam Lee", *(f"Sara {letter}" for letter in "ABCDEFGH")]
    ids = [alice.add("x", author=name) for name in names]
    for entry_id in ids[1:]:
        alice.call("team_link_entries", from_entry_id=entry_id, to_entry_id=ids[0])
    return ids


def test_activity_charts_at_most_eight_people(site, linked_ids):
    page = site.get("/activity")
    assert len(set(re.findall('scope="col"><bdi>(.*?)<', page.html))) == 8


def test_an_activity_row_opens_the_entries_that_it_counts(site, linked_ids):
    page = site.get("/activity")
    assert rows(follow(site, page, 'class="share.*<bdi>Sam</bdi>')) == [linked_ids[0]]


def test_activity_lists_everyone_on_request(site, linked_ids):
    page = site.get("/activity")
    assert follow(site, page, "all=people.*Show all 10").html.count("author=") == 10
    assert follow(site, page, "all=ties").text.count("→") == 9


def test_tags_that_differ_in_case_count_together(site, alice):
    alice.add("Slow queue", tags=["db"])
    alice.add("Slow build", tags=["DB"])
    assert "Tags 1 DB 2" in site.get("/activity").text


def test_a_chart_of_an_old_journal_ends_at_its_last_activity():
    assert activity.chart_bars(count_by_period({"2003-12-09": 4, "2004-02-29": 7}, "month"), "month")[
        -3:
    ] == [
        activity.Bar(date(2003, 12, 1), date(2003, 12, 31), 4),
        activity.Bar(date(2004, 1, 1), date(2004, 1, 31), 0),
        activity.Bar(date(2004, 2, 1), date(2004, 2, 29), 7),
    ]


def test_the_axis_ends_at_a_round_even_number():
    assert [activity.scale_top(count) for count in (0, 1, 7, 33, 950)] == [2, 2, 8, 40, 1000]
