"""Hand-offs, replies, archives and ratings, under their own names on every page."""

import re

import pytest
from playwright.sync_api import expect

from gitjournal import usage_log
from gitjournal.git.repository import STATE
from tests.codebase.checkouts import Code
from tests.harness import sync_all
from tests.web.console import console, follow, write
from tests.web.test_browser import only_chromium


def page_of(site, entry_id):
    return site.get(f"/entries/{entry_id}")


def history_of(site, entry_id):
    return page_of(site, entry_id).text.partition("History")[2].partition("Details")[0]


def press(site, entry_id, action, **form):
    revision = page_of(site, entry_id).field("revision")
    return site.post(f"/entries/{entry_id}/{action}", revision=revision, **form)


@pytest.fixture
def handoff(alice, bob):
    entry_id = alice.operate("team_hand_off", summary="Half done")["entry"]["id"]
    sync_all(alice, bob)
    return entry_id


@pytest.mark.programs
@only_chromium
def test_an_open_timeline_shows_who_takes_a_handoff(site, alice, bob, handoff, tab):
    page = tab()
    page.goto(site.url("/"))
    expect(page.locator(".row .meta")).to_contain_text(re.compile(r"Hand-off\s+Not taken yet"))
    bob.update(handoff, status="in_progress")
    bob.add("Which half?", parent_id=handoff)
    sync_all(bob, alice)
    expect(page.locator(f".row[data-key='{handoff}']")).to_contain_text("Taken by Bob")
    page.get_by_role("link", name="to “Half done”").click()
    expect(page.locator("h1")).to_have_text("Half done")
    expect(page.locator(".history b")).to_have_text(["Taken by Bob", "Created"])


@pytest.mark.programs
@only_chromium
def test_an_entry_that_a_teammate_archives_or_deletes_can_be_restored(site, alice, bob, tab):
    entry_id = alice.add("Use cents")
    sync_all(alice, bob)
    page = tab()
    page.goto(site.url(f"/entries/{entry_id}"))
    bob.operate("team_archive_entries", entry_ids=[str(entry_id)])
    sync_all(bob, alice)
    page.get_by_role("button", name="Restore").click()
    expect(page.locator(".history b")).to_have_text(
        ["Restored it from the archive", "Archived it", "Created"]
    )
    sync_all(alice, bob)
    bob.delete(entry_id)
    sync_all(bob, alice)
    page.get_by_role("button", name="Restore").click()
    expect(page.locator("h1")).to_have_text("Use cents")
    assert "archived" not in alice.get(entry_id)


@pytest.mark.programs
@only_chromium
def test_a_reason_typed_before_a_refresh_is_saved_with_the_rating(site, alice, bob, tab):
    entry_id = bob.add("Use cents")
    sync_all(bob, alice)
    page = tab()
    page.goto(site.url(f"/entries/{entry_id}"))
    page.get_by_label("Why?").fill("Yen has none")
    page.keyboard.press("Enter")
    bob.operate("team_rate_entry", entry_id=entry_id, rating="helped", note="Saved an hour")
    sync_all(bob, alice)
    expect(page.locator("#ratings .card")).to_contain_text(["Saved an hour"])
    assert alice.get(entry_id)["ratings"] == {"helped": 1}
    page.get_by_role("button", name="It is wrong").click()
    expect(page.locator("#ratings .card").first).to_contain_text(
        re.compile(r"It is wrong.*Yen has none", re.S)
    )
    page.get_by_role("button", name="Withdraw my rating").click()
    expect(page.locator("#ratings .card")).to_have_count(1)
    assert alice.get(entry_id)["ratings"] == {"helped": 1}


def test_the_giver_reads_that_a_handoff_was_taken_and_closed(site, alice, bob, handoff):
    bob.update(handoff, status="in_progress")
    sync_all(bob, alice)
    assert "Bob took your hand-off" in site.get("/inbox").text
    bob.update(handoff, status="done")
    sync_all(bob, alice)
    assert "Bob closed your hand-off Taken by Bob Closed" in site.get("/inbox").text
    assert "Bob Closed" in history_of(site, handoff)


def test_a_reply_says_that_its_entry_was_deleted(site, alice):
    question = alice.add("Which queue?")
    reply = alice.add("The second", parent_id=question)
    alice.delete(question)
    deleted = follow(site, page_of(site, reply), "to a deleted entry")
    assert deleted.status == 404
    assert re.search("History.*Deleted.*Which queue", deleted.text)


def test_an_expired_entry_is_restored_without_its_last_day(site, alice):
    entry_id = alice.add("Frozen", expires="2020-01-02")
    assert "with no last day" in site.follow(press(site, entry_id, "restore")).text
    assert "expires" not in alice.get(entry_id)
    assert "Expires 2 Jan 2020" in history_of(site, entry_id)


def test_history_names_a_linked_entry_by_its_title(site, alice):
    old, new = alice.add("Retry"), alice.add("Never retry")
    alice.update(new, supersedes=old)
    assert "Links Supersedes “Retry”" in history_of(site, new)


def test_an_entry_shows_only_its_open_flags(site, alice):
    decision = alice.add("Use cents")
    alice.flag("Yen has none", entry_id=decision)
    alice.operate("resolve_team_flag", flag_id=alice.flag("Rounding", entry_id=decision))
    (callout,) = re.findall("Open flag .*?Use cents", page_of(site, decision).text)
    assert ("Yen has none" in callout, "Rounding" in callout) == (True, False)


def test_an_old_path_leads_to_the_new_one(site, home):
    code = Code(home / "code", None)
    code.commit({"first.py": "RENAMED_TWICE = True\n"})
    for old, new in (("first.py", "second.py"), ("second.py", "third.py")):
        code.git("mv", old, new)
        code.git("commit", "--message=Rename")
    assert "This was renamed to third.py" in site.get("/files", path="first.py").text


def test_a_block_is_marked_and_its_triggers_are_shown(site, alice):
    (block,) = write(alice, ["content: Use pnpm\nwhen_running: [npm install]\nenforce: block\n"])
    assert "Blocks actions" in site.get("/").text
    assert "When running npm install Enforcement Block:" in page_of(site, block).text


def test_an_archived_block_is_not_said_to_block(site, alice):
    (block,) = write(alice, ["content: Use pnpm\nwhen_running: [npm ci]\nenforce: block\narchived: true\n"])
    text = page_of(site, block).text
    assert ("Blocks actions" in text, "do not fire" in text) == (False, True)


def test_a_personal_entry_can_be_restored_but_not_rated(tmp_path):
    with console("--personal", env={"GITJOURNAL_HOME": tmp_path}, cwd=tmp_path) as site:
        saved = site.post("/new", kind="entry", content="Mine", expires="2020-01-02")
        entry_id = re.search(r"/entries/(\d+)", saved.headers["location"])[1]
        assert "Ratings" not in page_of(site, entry_id).text
        assert press(site, entry_id, "restore").status == 303
        assert "has expired" not in page_of(site, entry_id).text


def test_a_wrong_rating_is_in_lists_and_the_inbox_until_the_text_changes(site, alice, bob):
    entry_id = alice.add("Use cents")
    sync_all(alice, bob)
    bob.operate("team_rate_entry", entry_id=entry_id, rating="wrong", note="Yen has none")
    sync_all(bob, alice)
    assert "Rated wrong" in site.get("/").text
    assert re.search("Bob rated your entry wrong.*Use cents → Yen has none", site.get("/inbox").text)
    alice.update(entry_id, content="Use minor units")
    assert "Rated wrong" not in site.get("/").text
    assert "Bob An earlier version was wrong" in page_of(site, entry_id).text


def test_a_version_that_the_page_did_not_show_is_not_rated(site, alice):
    entry_id = alice.add("Use cents")
    old = page_of(site, entry_id).field("revision")
    alice.update(entry_id, content="Use minor units")
    assert site.post(f"/entries/{entry_id}/rating", revision=old, rating="wrong").status == 409
    assert "ratings" not in alice.get(entry_id)


def test_a_rating_can_be_undone(site, alice):
    entry_id = alice.add("Use cents")
    notice = site.follow(
        press(site, entry_id, "rating", rating="wrong", back=site.url("/").removeprefix(site.address))
    )
    assert site.post("/undo", commits=notice.field("commits")).status == 303
    assert "ratings" not in alice.get(entry_id)


def test_an_entry_shows_its_use(site, alice):
    entry_id = alice.add("Use pnpm")
    log = alice.path / ".git" / STATE / "usage" / usage_log.today()
    log.parent.mkdir(exist_ok=True)
    log.write_text(f"{entry_id} shown\n" * 2 + f"{entry_id} held\n")
    assert "Times shown 2 Actions held 1 Last shown" in page_of(site, entry_id).text
