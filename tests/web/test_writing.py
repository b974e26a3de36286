"""Triggers in the editor, the near-duplicate warning, shortcuts, tags and dates with no time."""

import re

import pytest
from playwright.sync_api import expect

from tests.harness import sync_all
from tests.web.console import console, rows, write
from tests.web.test_editor import NOTE, form_on, head, saved
from tests.web.test_editor_in_a_browser import button

TRIGGERS = {"when_running": "npm install\ngit push --force", "when_error": "No module named mpmath"}


@pytest.mark.parametrize(
    ("typed", "outcome"),
    [
        ({"try_command": "cd a && git push origin --force"}, "matches git push --force · It would be held"),
        ({"try_command": "npm install", "enforce": "block"}, "matches npm install · It would be refused"),
        ({"try_command": "echo 'npm install'"}, "The command matches no trigger."),
        (
            {"try_error": "ImportError: No module named 'mpmath'", "enforce": "block"},
            "matches No module named mpmath · The agent would be shown",
        ),
        ({"when_editing": "src/gen/**", "try_path": "./src/gen/a.py"}, "The edit matches src/gen/**"),
        (
            {"when_editing": "*.py", "when_adding": "utcnow(", "try_path": "a.py"},
            "The edit matches no trigger.",
        ),
        (
            {
                "when_editing": "*.py",
                "when_adding": "utcnow(",
                "try_path": "a.py",
                "try_added": "t = utcnow()",
            },
            "The edit matches utcnow(",
        ),
        ({"when_editing": "*.py", "when_adding": "utcnow(", "try_added": "utcnow()"}, "Give a path too."),
        ({"try_path": "../a.py"}, "is outside the project"),
        ({}, "Type a command"),
    ],
)
def test_a_trial_says_what_would_happen_and_saves_nothing(site, alice, typed, outcome):
    before = head(alice)
    assert outcome in site.post("/new", **TRIGGERS, **typed, **{"try": "1"}).text
    assert head(alice) == before


def test_a_broad_trigger_is_refused_beside_its_field(site):
    page = site.post("/new", content=NOTE, when_running="npm install\ngit")
    assert re.search('id="about-when_running" class="mistake".*git.* is too broad', page.html)


def test_removing_a_blocks_last_trigger_is_refused_beside_enforcement(site, alice):
    entry = saved(site, alice, site.post("/new", content=NOTE, when_running="npm install", enforce="block"))
    path = f"/entries/{entry['id']}/edit"
    form = form_on(site.get(path)) | {"when_running": ""}
    assert re.search('id="about-enforce" class="mistake".*needs a trigger', site.post(path, **form).html)
    assert "when_running" not in saved(site, alice, site.post(path, **form | {"enforce": "warn"}))


def test_a_flag_is_not_saved_in_place_of_an_entry(site, alice):
    page = site.post("/new", kind="flag", flag_type="fyi", content=NOTE, supersedes=alice.add(NOTE))
    assert "cannot replace an entry" in page.text
    assert alice.contents() == [NOTE]


def test_steps_keep_the_marker_that_they_were_typed_with(site, alice):
    entry = saved(
        site, alice, site.post("/new", kind="handoff", content="Half", steps="- one\n2. two\n-v three")
    )
    assert entry["content"].endswith("\n- one\n2. two\n- -v three")


def test_a_tag_typed_in_two_cases_is_saved_once(site, alice):
    assert saved(site, alice, site.post("/new", content=NOTE, tags="Zed,zed"))["tags"] == ["Zed"]


def test_a_tag_stored_in_two_cases_counts_once(site, alice):
    write(alice, ["content: A note\ntags: [Zed, zed]\n"])
    assert re.search(r"Zed 1\b", site.get("/activity").text)


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Pacific/Kiritimati"])
def test_a_date_with_no_time_is_shown_as_that_day_alone(alice, tmp_path, zone):
    (entry_id,) = write(alice, ["content: A note\ntimestamp: 2024-03-05\n"])
    env = {"TZ": zone, "GITJOURNAL_MODEL": "off", "GITJOURNAL_SYNC": "off"}
    with console("--team", alice.path, env=env, cwd=tmp_path) as site:
        for page in (site.get("/"), site.get("/", q="note"), site.get(f"/entries/{entry_id}")):
            assert "5 Mar 2024" in page.text
            assert not re.search(r"[46] Mar 2024|2024-03-0[46]|\b00:00\b", page.text)


def test_a_date_with_no_time_does_not_split_the_day_before(alice, tmp_path):
    stamps = ["2024-03-05", "2024-03-05T03:00Z", "2024-03-04T20:00Z"]
    ids = write(alice, [f"content: A note\ntimestamp: {stamp}\n" for stamp in stamps])
    env = {"TZ": "America/Los_Angeles", "GITJOURNAL_MODEL": "off", "GITJOURNAL_SYNC": "off"}
    with console("--team", alice.path, env=env, cwd=tmp_path) as site:
        assert rows(site.get("/")) == ids


@pytest.mark.programs
def test_triggers_are_tried_unsaved_and_then_reach_a_teammate(tab, site, alice, bob):
    entry_id = alice.add("Use **pnpm**, not *npm*")
    page = tab()
    page.goto(site.url(f"/entries/{entry_id}/edit"))
    page.get_by_label("When running").fill("npm install\nnpm ci")
    page.get_by_label("Enforcement").select_option("block")
    bob.flag("Look here", target_user=alice.name)
    sync_all(bob, alice)
    expect(page.locator(".count.inbox")).to_have_text("1")
    page.get_by_text("Try the triggers").click()
    page.get_by_label("A command").fill("sudo npm ci")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".outcomes")).to_contain_text("npm ci · It would be refused")
    assert "when_running" not in alice.get(entry_id)

    page.get_by_label("Tags").press("Enter")
    expect(page.locator("h1")).to_have_text("Use pnpm, not *npm*")
    expect(page.locator(".notice")).to_contain_text("Saved")
    sync_all(alice, bob)
    assert bob.get(entry_id)["when_running"] == ["npm install", "npm ci"]


@pytest.mark.programs
def test_a_near_duplicate_can_be_rewritten_and_saved(tab, site, alice, bob):
    bob.add(NOTE)
    sync_all(bob, alice)
    page = tab()
    page.goto(site.url("/new"))
    text = page.get_by_label("Text", exact=True)
    text.fill(NOTE)
    button(page, "Save").click()
    expect(button(page, "Save in place of this one")).to_be_visible()
    page.get_by_label("Flag", exact=True).check()
    expect(button(page, "Save in place of this one")).to_be_hidden()
    page.get_by_label("Entry", exact=True).check()
    text.fill("Deploy on Tuesdays only.")
    button(page, "Save").click()
    expect(page.locator(".notice")).to_contain_text("Saved “Deploy on Tuesdays only.”")


@pytest.mark.programs
def test_ctrl_enter_saves_a_combined_version(tab, site, alice, contested):
    page = tab()
    page.goto(site.url("/conflicts"))
    page.locator("summary", has_text="combines them").click()
    page.locator("main textarea").fill("Retry 7 times.")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("No conflicts")).to_be_visible()
    assert alice.get(contested)["content"] == "Retry 7 times."
