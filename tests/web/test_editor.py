"""Writing and editing through the console's forms, as a browser without JavaScript sends them."""

import html
import re

import pytest

from gitjournal.web.draft import Draft, merge_drafts
from tests.harness import git, sync_all
from tests.web.console import console

CHINESE = {"Accept-Language": "zh"}
TOKEN = "ghp_" + "aB3dE5gH7jK9mN1pQ2sT4vW6yZ8cF0hJ2lM4"
NOTE = "Retry payments three times, with a growing pause, because the bank drops the first call."


def form_on(page):
    """What the editor's fields hold."""
    form = re.search(r'<form[^>]*class="editor".*?</form>', page.html, re.DOTALL)[0]
    found = [
        *re.findall(r'<input(?![^>]*"radio")[^>]* name="(\w+)"[^>]* value="([^"]*)"', form),
        *re.findall(r'<textarea[^>]* name="(\w+)"[^>]*>\n(.*?)</textarea>', form, re.DOTALL),
        *re.findall(r'<select[^>]* name="(\w+)"(?:(?!</select>).)*?value="(\w+)" selected', form, re.DOTALL),
    ]
    return {name: html.unescape(value) for name, value in found}


def saved(site, alice, reply):
    assert reply.status == 303, reply.text
    return alice.get(int(re.search(r"/entries/(\d+)", reply.headers["location"])[1]))


def head(developer):
    return developer.git("rev-parse", "HEAD")


def test_undo_leaves_an_entrys_page_only_if_it_removed_the_entry(site, alice):
    def undone(reply):
        page = site.follow(reply)
        return site.follow(site.post("/undo", commits=page.field("commits"), back=page.field("back")))

    kept = alice.add("Stays")
    assert "Write a reply" in undone(site.post("/new", kind="reply", parent=kept, content="Oops")).html
    page = undone(site.post("/new", kind="entry", entry_type="learning", content=NOTE))
    assert page.status == 200
    assert "timeline-page" in page.html
    assert alice.contents() == ["Stays"]


def test_a_new_entry_has_the_same_type_as_one_from_the_command(site, alice):
    entry = saved(site, alice, site.post("/new", **form_on(site.get("/new")) | {"content": NOTE}))
    assert entry["entry_type"] == alice.json("add", "Deploy on Tuesdays")["entry"]["entry_type"]


def test_each_kind_is_saved_with_only_its_own_fields(site, alice, bob):
    typed = {
        "to": "me",
        "due": "2999-01-02",
        "tags": "pay，bank, pay",
        "steps": "Test\nShip",
        "flag_type": "fyi",
    }

    def write(kind, **more):
        return saved(site, alice, site.post("/new", **typed, kind=kind, content=f"A {kind}", **more))

    entry = write("entry", entry_type="bug_fix", cites="https://example.com/a,b")
    assert (entry["entry_type"], entry["tags"], entry.get("due")) == ("bug_fix", ["pay", "bank"], None)
    assert entry["citations"][0]["url"] == "https://example.com/a,b"
    flag = write("flag", parent=entry["id"])
    assert (flag["flag_type"], flag["target_user"]) == ("fyi", alice.name)
    todo = write("todo")
    assert (todo["status"], todo["assignee"], todo["due"]) == ("open", alice.name, "2999-01-02")
    assert write("handoff")["content"] == "A handoff\n\nNext steps:\n- Test\n- Ship"
    assert write("reply", parent=entry["id"])["id"] == entry["id"]
    assert "A reply" in site.get(f"/entries/{entry['id']}").text
    again = site.post("/new", **typed, kind="flag", content="A flag", parent=entry["id"])
    assert "open already" in site.follow(again).text
    sync_all(alice, bob)
    assert bob.get(todo["id"])["author"] == alice.name


@pytest.mark.parametrize(
    ("field", "value", "english", "chinese"),
    [
        ("content", " \n", "Write something first", "请先输入"),
        ("content", "x" * 50_001, "50,001 characters", "50,001 个字符"),
        ("content", f"Deploy\nwith {TOKEN}", "“ghp_…” on line 2", "第 2 行"),
        ("tags", TOKEN, "looks like a secret", "疑似密钥"),
        ("due", "2026-02-30", "not a valid date", "不是有效日期"),
        ("cites", "missing.py:3", "missing.py is not a file", "中的文件"),
    ],
    ids=["blank", "long", "secret", "secret tag", "day", "citation"],
)
def test_a_refused_form_comes_back_with_the_error_at_its_field(site, alice, field, value, english, chinese):
    typed = {"content": "\n<b>Ship</b>", "to": "Bob", "steps": "Rest", "tags": "pay", field: value}
    before = head(alice)
    for headers, words in ((None, english), (CHINESE, chinese)):
        page = site.post("/new", headers, kind="todo", **typed)
        assert page.status == 422
        assert words in re.search(rf'id="about-{field}" class="mistake".*', page.html)[0]
        assert typed.items() <= form_on(page).items()
    assert head(alice) == before


def preview_flag(site):
    return site.post(
        "/new", kind="flag", flag_type="fyi", content="Look\n\nat **this**", to="Alise", preview="1"
    )


def test_a_preview_renders_markdown(site):
    page = preview_flag(site)
    assert "<strong>this</strong>" in page.html


def test_a_preview_warns_of_a_wrong_name(site, alice):
    page = preview_flag(site)
    assert f'Did you mean "{alice.name}"?' in page.text


def test_a_preview_saves_nothing(site, alice):
    before = head(alice)
    preview_flag(site)
    assert head(alice) == before


def test_a_near_copy_waits_for_a_choice(site, alice, bob):
    old = bob.add(NOTE)
    sync_all(bob, alice)
    page = site.post("/new", content=NOTE + " Always.")
    assert (page.status, page.field("supersedes")) == (200, str(old))
    assert alice.contents() == [NOTE]
    new = saved(site, alice, site.post("/new", **form_on(page), supersedes=old))
    assert alice.get(old)["superseded_by"] == [new["id"]]
    assert site.post("/new", content=NOTE, anyway="1").status == 303


def test_an_edit_is_merged_with_a_teammates(site, alice, bob):
    entry_id = alice.add("One\nTwo\nThree", tags=["a", "b", "x, y"])
    sync_all(alice, bob)
    path = f"/entries/{entry_id}/edit"
    form = form_on(site.get(path))
    bob.update(
        entry_id, content="One\nTwo\nThree, says Bob", tags=["a", "b", "x, y", "bob"], entry_type="learning"
    )
    sync_all(bob, alice)
    reply = site.post(path, **form | {"content": "First\r\nTwo\r\nThree", "tags": "a, x, y, mine"})
    entry = saved(site, alice, reply)
    assert entry["content"] == "First\nTwo\nThree, says Bob"
    assert (entry["tags"], entry["entry_type"]) == (["a", "x, y", "bob", "mine"], "learning")
    assert "merged with the changes" in site.follow(reply).text


def test_a_conflicting_edit_overwrites_only_the_version_that_was_shown(site, alice, bob):
    entry_id = alice.add("Retry 3 times.")
    path = f"/entries/{entry_id}/edit"
    form = form_on(site.get(path)) | {"content": "Retry 5 times."}
    for count in (9, 11):
        sync_all(alice, bob)
        bob.update(entry_id, content=f"Retry {count} times.")
        sync_all(bob, alice)
        page = site.post(path, **form)
        assert f"Retry {count} times" in page.text
        assert site.post(path, **form_on(page)).status == page.status == 422
        assert alice.contents() == [f"Retry {count} times."]
        form = form_on(page) | {"insist": page.field("insist")}
    assert saved(site, alice, site.post(path, **form))["content"] == "Retry 5 times."


def test_with_no_base_every_difference_collides():
    ours, theirs = Draft({"content": "a", "tags": "x"}), Draft({"content": "b", "tags": "x"})
    assert merge_drafts(None, ours, theirs, ())[1] == ["content"]


@pytest.fixture
def todo_form(site, alice):
    entry_id = alice.add("\nShip\r\nit\n", entry_type="todo", assignee="Bob", due="2999-01-01", tags=["a"])
    path = f"/entries/{entry_id}/edit"
    return path, form_on(site.get(path))


def test_an_untouched_form_changes_nothing(site, alice, todo_form):
    path, form = todo_form
    before = head(alice)
    assert "Nothing was changed" in site.follow(site.post(path, **form)).text
    assert head(alice) == before


def test_an_emptied_field_is_cleared(site, alice, todo_form):
    path, form = todo_form
    todo = saved(
        site, alice, site.post(path, **form | {"to": "", "due": "", "tags": "", "status": "blocked"})
    )
    assert (todo.get("assignee"), todo.get("due"), todo["tags"], todo["status"]) == (
        None,
        None,
        [],
        "blocked",
    )


def test_adding_a_citation_does_not_confirm_a_stale_one(site, alice, home):
    code = home / "code"
    (code / "fees.py").write_text("FEE = 3\nTAX = 7\n")
    git(code, "add", "fees.py")
    entry_id = saved(site, alice, site.post("/new", content="The fee is 3.", cites="fees.py:1"))["id"]
    (code / "fees.py").write_text("FEE = 4\nTAX = 7\n")
    path = f"/entries/{entry_id}/edit"
    before = re.findall("fingerprint: .*", alice.file(entry_id).read_text())
    saved(site, alice, site.post(path, **form_on(site.get(path)) | {"cites": "fees.py:1\nfees.py:2"}))
    first, _ = re.findall("fingerprint: .*", alice.file(entry_id).read_text())
    assert [first] == before


def test_text_for_an_entry_that_was_deleted_can_be_saved_as_a_new_one(site, alice):
    entry_id = alice.add("Doomed")
    form = form_on(site.get(f"/entries/{entry_id}/edit")) | {"content": "My edit"}
    alice.delete(entry_id)
    for page in (
        site.post(f"/entries/{entry_id}/edit", **form),
        site.post("/new", kind="reply", parent=entry_id, content="My reply"),
    ):
        assert "deleted meanwhile" in page.text
        saved(site, alice, site.post("/new", **form_on(page)))
    assert sorted(alice.contents()) == ["My edit", "My reply"]


def test_a_hand_off_warns_of_work_that_is_only_here(site, home):
    (home / "code" / "half.py").write_text("pass\n")
    git(home / "code", "add", "half.py")
    assert "only on this computer" in site.follow(site.post("/new", kind="handoff", content="Half done")).text


def test_what_is_written_in_the_personal_journal_stays_there(alice, tmp_path):
    env = {"GITJOURNAL_HOME": tmp_path / "home", "GITJOURNAL_MODEL": "off"}
    with console("--personal", env=env, cwd=tmp_path) as own:
        assert 'value="flag"' not in own.get("/new").html
        assert "My doubts" in own.follow(own.post("/new", content="My doubts")).text
        assert [own.get(path).status for path in ("/inbox", "/tidy")] == [200, 200]
    assert alice.contents() == []
