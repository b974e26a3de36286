"""An open page keeps its rows, and withdraws the notice of a change that the remote refuses."""

import html
import re

import pytest
from playwright.sync_api import expect

from tests.harness import sync_all
from tests.loopback import hook
from tests.web.console import follow, rows, write

SCANNER = "read old new ref; git diff $old $new | grep -q Rebooted || exit 0; echo No reboots >&2; exit 1"


def refreshed(site, page, path, **query):
    """The page as its script loads it again."""
    keys = html.unescape(re.search('data-rows="(.*?)"', page.html)[1])
    return site.get(path, {"X-Console": "refresh", "X-Rows": keys}, **query)


def dated(count, fields="", year=2024):
    return [
        f"timestamp: {year}-01-01T10:{n // 60:02}:{n % 60:02}Z\ncontent: queue {year} {n}\n{fields}"
        for n in range(count)
    ]


@pytest.mark.parametrize("added", [3, 100])
@pytest.mark.parametrize(
    ("path", "query", "fields"),
    [
        ("/", {}, ""),
        ("/", {"q": "queue"}, ""),
        ("/board", {}, "entry_type: flag\nflag_type: blocker\n"),
        ("/board", {}, "entry_type: todo\nstatus: open\n"),
        ("/board", {}, "entry_type: plan\n"),
        ("/inbox", {}, "entry_type: todo\nstatus: open\nassignee: Alice\n"),
    ],
)
def test_new_rows_push_none_off_an_open_page(site, alice, bob, path, query, fields, added):
    write(bob, dated(40, fields))
    sync_all(bob, alice)
    page = site.get(path, **query)
    write(bob, dated(added, fields + ("due: 2025-01-01\n" if "todo" in fields else ""), 2025), 100)
    sync_all(bob, alice)
    before, after = rows(page), rows(refreshed(site, page, path, **query))
    assert 0 < len(before) < 40
    assert after[-len(before) :] == before


@pytest.mark.parametrize("query", [None, "queue"])
def test_show_more_goes_on_from_the_last_row_after_rows_are_archived(site, alice, query):
    ids = write(alice, dated(40))
    page = site.get("/", q=query)
    shown = rows(page)
    alice.call("team_archive_entries", entry_ids=[*shown[:11], shown[-1]])
    page = refreshed(site, page, "/", q=query)
    assert rows(page) == shown[11:-1]
    while "Show more" in page.text:
        page = follow(site, page, "Show more")
        # Search results grow in place, and the timeline has pages.
        shown += [row for row in rows(page) if not (query and row in shown)]
    assert sorted(shown) == ids


def test_a_to_do_that_is_put_off_stays_on_an_open_board(site, alice):
    write(alice, dated(30, "entry_type: todo\nstatus: open\ndue: 2025-01-01\n"))
    page = site.get("/board")
    alice.update(rows(page)[0], due="2025-06-01")
    assert rows(refreshed(site, page, "/board"))[-1] == rows(page)[0]


def test_a_whole_thread_shows_a_reply_at_its_end(site, alice):
    entry = alice.add("Which queue?")
    link = f"links: [{{to: {entry}, type: response_to}}]\n"
    write(alice, dated(30, link))
    page = site.get(f"/entries/{entry}")
    write(alice, dated(1, link, 2025), 100)
    assert refreshed(site, page, f"/entries/{entry}").html.count('class="card reply') == 31


@pytest.mark.programs
def test_show_more_after_a_refresh_repeats_nothing(site, alice, bob, tab):
    write(alice, dated(35))
    sync_all(alice, bob)
    page = tab()
    page.goto(site.url("/"))
    write(bob, dated(3, year=2025), 100)
    sync_all(bob, alice)
    expect(page.locator(".row")).to_have_count(33)
    page.get_by_role("link", name="Show more").click()
    expect(page.locator(".row .title")).to_have_text([f"queue 2024 {n}" for n in range(4, -1, -1)])


@pytest.mark.programs
def test_a_flag_that_is_pushed_down_stays_open_with_its_note(site, alice, bob, tab):
    oldest_shown = write(alice, dated(21, "entry_type: flag\nflag_type: blocker\n"))[1]
    sync_all(alice, bob)
    page = tab()
    page.goto(site.url("/board"))
    note = page.locator(f"[data-key='{oldest_shown}']").get_by_label("How was it settled?")
    note.fill("Restarted")
    bob.flag("Disk full")
    sync_all(bob, alice)
    expect(page.locator("#flags .title").first).to_have_text("Disk full")
    assert (page.locator("#flags .ticket").count(), page.locator(".gone").count()) == (21, 0)
    expect(note).to_have_value("Restarted")


@pytest.mark.programs
def test_a_refused_change_loses_its_notice_and_is_on_the_sync_page(site, team, alice, bob, tab):
    flag = bob.flag("Stuck")
    sync_all(bob, alice)
    hook(team.remote, "pre-receive", SCANNER)
    page = tab()
    page.goto(site.url("/board"))
    page.get_by_label("How was it settled?").fill("Rebooted it")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("Resolved “Stuck”.")
    bob.add("Written meanwhile")
    sync_all(bob, alice)
    expect(page.get_by_role("alert")).to_contain_text("No reboots")
    assert page.get_by_role("status").count() == 0
    expect(page.locator(f"#flags [data-key='{flag}']")).to_be_visible()
    page.get_by_role("link", name="See what is not shared").click()
    expect(page.locator("#set_aside")).to_contain_text(
        re.compile("No reboots.*Stuck.*Rebooted it", re.DOTALL)
    )


def test_the_sync_page_gives_the_note_of_a_refused_rating(site, team, alice, bob):
    entry = bob.add("Retry 3 times.")
    sync_all(bob, alice)
    hook(team.remote, "pre-receive", SCANNER)
    alice.call("team_rate_entry", entry_id=entry, rating="wrong", note="Rebooted instead")
    page = site.follow(site.post("/sync"))
    assert re.search("No reboots.*Rebooted instead", page.text)
    assert "Sync is complete" not in page.text


def test_unpushed_changes_are_named_while_the_remote_refuses_every_push(site, team, alice):
    flag = alice.flag("Stuck")
    alice.sync()
    hook(team.remote, "pre-receive", "echo 'Protected branch: use a pull request.' >&2; exit 1")
    notice = site.follow(site.post(f"/entries/{flag}"))
    commit = re.search('class="notice done[^>]*data-commits="(.+?)"', notice.html)[1]
    page = site.follow(site.post("/sync"))
    assert re.search(f'<template data-commits="[^"]*{commit}', page.html)
    assert "Sync is complete" not in page.text


@pytest.mark.programs
def test_enter_keeps_the_focus_in_the_search_box(site, alice, tab):
    alice.add("The queue is long")
    page = tab()
    page.goto(site.url("/"))
    page.keyboard.type("/queue\n")
    expect(page).to_have_url(re.compile("q=queue$"))
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.goto(site.url("/files"))
    page.keyboard.type("/pay.py\n")
    expect(page).to_have_url(re.compile("path=pay.py"))
    expect(page.get_by_role("searchbox")).to_be_focused()
