"""The list of lessons, the counts of use, and the frame on a phone."""

import re

import pytest
from playwright.sync_api import expect

from gitjournal import usage_log
from tests.harness import sync_all
from tests.web.console import follow, rows, write

only_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)


def count(developer, **ids_by_kind):
    usage_log.record(str(developer.path / ".git/gitjournal-state/usage"), **ids_by_kind)


def block(developer, entry_id):
    developer.run("edit", str(entry_id), "--enforce", "block")


def test_only_lessons_that_can_hold_an_action_are_listed(site, alice):
    listed, _, superseded, _ = write(
        alice,
        [
            f"content: A\nwhen_running: [npm ci]\n{more}"
            for more in ("", "archived: true", "", "status: done")
        ],
    )
    successor = alice.add("Run the migration", when_error=["no such column: total"])
    alice.call(
        "team_link_entries", from_entry_id=successor, to_entry_id=superseded, relationship_type="supersedes"
    )
    assert rows(site.get("/lessons")) == [listed]


def test_a_block_comes_first_and_names_who_made_it_one(site, alice, bob):
    entry_id = alice.add("Never push by force", when_running=["git push --force"])
    sync_all(alice, bob)
    block(bob, entry_id)
    sync_all(bob, alice)
    alice.run("edit", str(entry_id), "--when-running", "git push -f")
    warning = alice.add("Use pnpm", when_running=["npm install"])
    page = site.get("/lessons")
    assert rows(page) == [entry_id, warning]
    assert re.findall(r"(Block|Warn) .*? Set by . (\w+)", page.text) == [
        ("Block", "Bob"),
        ("Warn", "Alice"),
    ]


def test_a_rating_marks_a_warning_as_stopped_and_a_block_as_in_force(site, alice):
    ids = [alice.add(f"Avoid {tool}", when_running=[f"{tool} install"]) for tool in ("npm", "pip")]
    block(alice, ids[0])
    for entry_id in ids:
        alice.run("rate", str(entry_id), "wrong")
    assert re.search("Block Rated wrong, still in force.*Warn Stopped by a rating", site.get("/lessons").text)


def test_a_long_list_of_lessons_grows_on_request(site, alice):
    ids = write(alice, [f"content: A\nwhen_editing: [src/{number}.py]" for number in range(45)])
    assert sorted(rows(follow(site, site.get("/lessons"), "Show more .5 left"))) == ids


def test_activity_opens_with_this_machines_use_and_the_ratings(site, alice):
    entry_id = alice.add("Use pnpm", when_running=["npm install"])
    count(alice, shown=[entry_id] * 5, held=[entry_id] * 3, answered=[entry_id] * 2)
    alice.run("rate", str(entry_id), "helped")
    assert " 5 3 0 2 1 0 These are the counts of this machine alone." in site.get("/activity").text


@pytest.mark.programs
@only_chromium
def test_an_open_list_follows_local_and_shared_counts(site, alice, bob, tab):
    entry_id = alice.add("Use pnpm", when_running=["npm install"])
    alice.operate("share_usage", enabled=True)
    sync_all(alice, bob)
    page = tab()
    page.goto(site.url("/lessons"))
    count(alice, held=[entry_id])
    expect(page.locator(".lessons dd")).to_have_text(["1", "0"])
    count(bob, held=[entry_id] * 2, overridden=[entry_id])
    sync_all(bob, alice)
    expect(page.locator(".lessons dd")).to_have_text(["3", "1"])
    page.get_by_role("link", name="Use pnpm").click()
    expect(page).to_have_url(site.url(f"/entries/{entry_id}"))


@pytest.mark.programs
@only_chromium
def test_a_narrow_chinese_page_shows_the_whole_menu_and_separate_dates(site, alice, tab):
    count(alice, shown=[alice.add("Use pnpm")])
    page = tab(locale="zh-CN", viewport={"width": 320, "height": 640})
    page.goto(site.url("/activity"))
    for link in page.locator(".pages a").all():
        expect(link).to_be_in_viewport(ratio=1)
    left, right = (label.bounding_box() for label in page.locator(".chart > text:not(.level):visible").all())
    assert left["x"] + left["width"] < right["x"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


@pytest.mark.programs
@only_chromium
def test_no_chinese_table_label_stands_vertically_on_a_phone(site, alice, tab):
    first, *others = [alice.add("Use pnpm", author=name) for name in ("王小明", "李晓华", "欧阳修文", "张伟")]
    for other in others:
        alice.call("team_link_entries", from_entry_id=other, to_entry_id=first)
    count(alice, shown=[first])
    page = tab(locale="zh-CN", viewport={"width": 320, "height": 640})
    page.goto(site.url("/activity"))
    cells = page.locator(".weeks :is(th, td):visible, .ties [scope=col] bdi").all()
    assert len(cells) == 11
    assert all(cell.bounding_box()["width"] > cell.bounding_box()["height"] for cell in cells)
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


@pytest.mark.programs
@only_chromium
def test_the_last_button_can_be_scrolled_clear_of_the_notices(site, alice, bob, tab):
    ids = [alice.add(f"Retry job {number} 3 times.") for number in range(4)]
    sync_all(alice, bob)
    for entry_id in ids:
        alice.update(entry_id, content="Retry 5 times.")
        bob.update(entry_id, content="Retry 9 times.")
    sync_all(alice, bob)
    page = tab(viewport={"width": 800, "height": 400})
    page.goto(site.url("/conflicts"))
    for settled in (1, 2, 3):
        page.locator(".conflict:not(.gone) .candidate button").first.click()
        expect(page.locator("#notices .done")).to_have_count(settled)
    page.wait_for_function(
        """() => {
            scrollTo(0, document.body.scrollHeight);
            const box = (selector) => [...document.querySelectorAll(selector)].at(-1).getBoundingClientRect();
            return box(".conflict").bottom <= box("#notices").top;
        }"""
    )


def test_a_search_in_the_console_counts_no_use(site, alice):
    entry_id = alice.add("Retries need a cap")
    assert rows(site.get("/", q="retries")) == [entry_id]
    assert alice.operate("usage")["never_used"] == [entry_id]
