"""An open page in real browsers, while a teammate works in another clone."""

import re
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from gitjournal.git.repository import STATE
from tests.harness import eventually, sync_all
from tests.loopback import give_credentials, http_remote
from tests.web.console import console

pytestmark = pytest.mark.programs
SECRET = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL3oRx"


def card(page, entry_id):
    return page.locator(f"[data-key='{entry_id}']")


def place(locator):
    return pytest.approx(locator.bounding_box(), abs=1)


def test_live_board_updates_do_not_disturb_the_user(site, alice, bob, tab):
    flag, todo = alice.flag("Stuck"), alice.add("Drain it", entry_type="todo")
    sync_all(alice, bob)
    page = tab()
    page.goto(site.url("/board"))
    note, tick = card(page, flag).get_by_label("How was it settled?"), page.get_by_label("Mark as done")
    note.click()
    page.keyboard.type("Restarted")
    before = place(note)
    raised = bob.flag("Disk full")
    sync_all(bob, alice)
    expect(card(page, raised)).to_be_visible()
    expect(page.locator(".count.board")).to_have_text("2")
    assert note.bounding_box() == before
    page.keyboard.type(" it")
    expect(note).to_have_value("Restarted it")

    tick.hover()
    expect(page.locator("#flags .title")).to_have_text(["Disk full", "Stuck"])
    before = place(tick)
    bob.add("A plan, which pushes the columns down", entry_type="plan")
    bob.update(todo, status="cancelled")
    bob.operate("resolve_team_flag", flag_id=flag, resolution="Fixed")
    sync_all(bob, alice)
    expect(page.locator("#plans")).to_be_visible()
    assert tick.bounding_box() == before
    # In Firefox, `tick.click()` first scrolls the card from under the pointer, and the page may then drop it.
    page.mouse.down()
    page.mouse.up()
    expect(page.get_by_role("alert")).to_contain_text("is now in Cancelled")
    assert alice.get(todo)["status"] == "cancelled"

    card(page, flag).get_by_role("button").click()
    expect(page.get_by_role("status")).to_contain_text("Bob had resolved “Stuck” already. Your note is kept")
    expect(page.locator("#flags .title")).to_have_text(["Disk full"])
    assert "Restarted it" in alice.contents()


def test_typed_text_is_kept_until_it_is_saved(site, alice, bob, contested, tab):
    flag, other = alice.flag("Stuck"), alice.flag("Slow")
    page = tab()
    page.goto(site.url("/board"))
    note = card(page, flag).get_by_label("How was it settled?")
    note.fill(SECRET)
    note.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("That looks like a secret")
    expect(note).to_have_value(SECRET)
    assert page.evaluate("localStorage.length") == 0
    note.fill("Half a thought")
    card(page, other).get_by_role("button").click()
    expect(page.get_by_role("status")).to_have_text("Resolved “Slow”.")
    page.get_by_label("Dark").click()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    expect(note).to_have_value("Half a thought")
    page.reload()
    expect(note).to_have_value("Half a thought")

    page.get_by_role("link", name="Conflicts").click()
    page.get_by_text("Write a version that combines them").click()
    page.locator("main textarea").fill("Retry 6 times.")
    alice.update(contested, content="Retry 7 times.")
    expect(page.locator(".candidate")).to_have_count(3)
    page.reload()
    page.get_by_text("Save this version").click()
    expect(page.get_by_role("alert")).to_contain_text("has changed since")
    expect(page.locator("[aria-busy]")).to_have_count(0)
    page.get_by_text("Save this version").click()
    expect(page.get_by_text("No conflicts")).to_be_visible()
    assert alice.get(contested)["content"] == "Retry 6 times."
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("main textarea")).to_have_value("Retry 7 times.")

    alice.operate("resolve_team_flag", flag_id=flag)
    page.get_by_role("link", name="Board").click()
    expect(page.get_by_label("You typed this here")).to_have_value("Half a thought")
    page.get_by_text("Discard").click()
    assert "Half a thought" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_a_page_speeds_up_polling_only_while_someone_uses_it(site, alice, bob, tab):
    page, active = tab(), alice.path / ".git" / STATE / "active"
    page.goto(site.url("/"))
    alice.add("First")
    expect(page.locator(".row")).to_have_count(1)
    alice.sync()
    bob.add("Second")
    bob.sync()
    active.unlink()
    alice.git("pull", "--quiet", "--no-rebase", "--no-edit", "origin", "main")
    expect(page.locator(".row")).to_have_count(2)
    assert not active.exists()
    page.keyboard.press("j")
    eventually(active.exists)


def test_moving_cards_keeps_the_readers_place(site, alice, tab):
    first, *_, last = [alice.add(f"Job {number}", entry_type="todo") for number in range(7)]
    page = tab(viewport={"width": 360, "height": 600})
    page.goto(site.url("/board"))
    for target in page.locator("main :is(.button, .title, .segments a):visible, .pages a").all():
        assert min(target.bounding_box()[side] for side in ("width", "height")) >= 44
    tick = page.locator("#open .tick").nth(3)
    tick.hover()
    scrolled = page.evaluate("scrollY")
    tick.click()
    expect(page.get_by_role("status")).to_have_text("Moved “Job 3” to Done.")
    # The second half of a double click, which hits the card that has moved up.
    tick.dispatch_event("click", {"detail": 2})
    expect(page.locator("#done .title")).to_have_text(["Job 3"])
    assert page.evaluate("scrollY") == scrolled > 0
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("status")).to_have_text("Taken back: Moved “Job 3” to Done.")
    expect(page.locator("#open .title")).to_have_count(7)

    page.set_viewport_size({"width": 1280, "height": 900})
    card(page, first).locator("summary").press("Enter")
    card(page, first).get_by_role("button", name="Blocked").press("Enter")
    expect(page.locator("#blocked summary")).to_be_focused()
    card(page, last).locator(".meta").drag_to(page.locator("#in_progress"))
    expect(page.locator("#in_progress .title")).to_have_text(["Job 6"])
    assert [alice.get(todo)["status"] for todo in (first, last)] == ["blocked", "in_progress"]


def test_the_focused_result_stays_focused_when_the_page_changes(site, alice, tab):
    alice.add("The queue is long")
    alice.add("The queue is slow")
    page = tab()
    page.goto(site.url("/"))
    page.keyboard.type("/queue")
    expect(page).to_have_url(re.compile("q=queue$"))
    page.keyboard.press("ArrowDown")
    page.keyboard.press("j")
    focused = page.locator(".row .title:focus")
    title = focused.inner_text()
    alice.add("Queue, queue, queue")
    expect(page.locator(".row")).to_have_count(3)
    expect(focused).to_have_text(title)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(title)
    page.wait_for_load_state()
    page.evaluate("history.back()")
    expect(page.locator(".row .title").filter(has_text=title)).to_be_focused()
    expect(page.get_by_role("searchbox")).to_have_value("queue")


def test_an_outage_is_shown_for_as_long_as_it_lasts(alice, bob, team, tab):
    page = tab()
    state, main = page.locator("#sync"), page.locator("main")
    with ExitStack() as host, ExitStack() as running:
        url = host.enter_context(http_remote(team.remote, {"alice": "open"}))
        alice.git("remote", "set-url", "origin", url)
        give_credentials(alice.path, "alice", "open")
        env = {"GITJOURNAL_HOME": alice.home, "GITJOURNAL_MODEL": "off", "GITJOURNAL_SYNC": "on"}
        site = running.enter_context(console("--interval-ms", 500, env=env))
        page.goto(site.url("/sync"))
        page.get_by_role("button", name="Sync now").click()
        expect(page.get_by_role("status")).to_have_text("Sync is complete.")

        host.close()
        expect(state).to_contain_text(re.compile(r"Sync is failing\s+Next try within \d+ s"))
        expect(main).to_contain_text("Offline")
        assert page.get_by_text("Sync is complete.").count() == 0
        bob.flag("Raised meanwhile")
        bob.sync()

        host.enter_context(http_remote(team.remote, {"alice": "open"}, port=urlsplit(url).port))
        expect(page.locator(".count.board")).to_have_text("1")
        expect(state).to_contain_text("Synced")
        expect(main).not_to_contain_text("Offline")
        running.close()
        expect(page.get_by_role("alert")).to_contain_text("The console does not answer")
