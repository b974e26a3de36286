"""The tidy page and the conflicts page."""

import html
import re

import pytest

from gitjournal.operations.findings import KINDS
from gitjournal.web.language import CHINESE
from tests.harness import git, sync_all
from tests.history_of_use import count, old_note, show_weekly

COPY = "The staging database is reset every night at two, so keep no test data there."


def cards(site, headers=None):
    """By kind: each finding's key, and its remedies by the words on their buttons."""
    found = re.findall(
        r'class="card finding" data-key="((\w+)-\w+)"(.*?)</section>',
        site.get("/tidy", headers).html,
        re.DOTALL,
    )
    return {
        kind: (
            key,
            [
                (html.unescape(words), seal)
                for seal, words in re.findall(r'name="remedy" value="(\w+)">([^<]*)', card)
            ],
        )
        for key, kind, card in found
    }


@pytest.fixture
def untidy(site, alice, home, tmp_path):
    """One finding of each kind."""
    cited = home / "code" / f"{tmp_path.name}.py"
    cited.write_text("def limit():\n    return 30\n")
    git(cited.parent, "add", cited.name)
    site.post("/new", content="The limit is thirty.", cites=f"{cited.name}#limit")
    cited.write_text("def limit():\n    return 45\n")
    alice.add(COPY, tags=["database"])
    alice.add(COPY, tags=["database"])
    alice.add("Deploy the payment service on Fridays.", tags=["data-base"])
    alice.add("Do not deploy the payment service on Fridays.")
    alice.add("Renew the certificate", entry_type="todo", due="2020-01-01")
    alice.add("Code freeze", expires="2020-01-01")
    alice.call("team_rate_entry", entry_id=alice.add("Builds need Java"), rating="wrong", note="Not now")
    warning = old_note(alice, 1, when_running=["npm install"])
    show_weekly(alice, warning)
    count(alice, 1, warning, *["held", "overridden"] * 5)
    old_note(alice, 2)
    alice.commit(
        {"flags/2020/01/77.yaml": "timestamp: 2020-01-01T12:00:00Z\nflag_type: blocker\ncontent: CI is red\n"}
    )


@pytest.mark.usefixtures("untidy")
def test_every_kind_of_finding_is_translated(site):
    assert set(KINDS) <= CHINESE["words"].keys()
    assert all(
        re.search("[一-鿿]", words)
        for _, buttons in cards(site, {"Accept-Language": "zh"}).values()
        for words, _ in buttons
    )


@pytest.mark.usefixtures("untidy")
def test_every_button_makes_an_undoable_fix(site):
    shown = cards(site)
    assert tuple(shown) == KINDS
    # An undo is a change too, so these are counted afresh after it.
    del shown["overridden"], shown["unused"]
    for kind, (key, buttons) in shown.items():
        assert buttons, kind
        for words, seal in buttons:
            reply = site.post("/tidy", key=key, remedy=seal)
            assert reply.status == 303, (words, reply.text)
            assert kind not in cards(site), words
            site.post("/undo", commits=site.follow(reply).field("commits"))
    assert shown.items() <= cards(site).items()


@pytest.mark.usefixtures("untidy")
@pytest.mark.parametrize(
    ("kind", "outcome"), [("overridden", "no longer holds actions"), ("unused", "Archived “Old note 2”")]
)
def test_the_first_button_settles_a_finding_from_the_counts(site, kind, outcome):
    key, [(_, seal), *_] = cards(site)[kind]
    assert outcome in site.follow(site.post("/tidy", key=key, remedy=seal)).text
    assert kind not in cards(site)


def test_a_button_that_removes_a_citation_says_so(site, home):
    files = [home / "code" / name for name in ("kept.py", "removed.py")]
    for file in files:
        file.write_text(f"NAME = {file.stem!r}\n")
        git(file.parent, "add", file.name)
    site.post("/new", content="Both have a name.", cites="kept.py\nremoved.py")
    git(home / "code", "rm", "--force", "--quiet", "removed.py")
    key, [(words, seal), _] = cards(site)["stale"]
    assert "remove citations of code that is gone" in words
    assert "no longer cites what is gone" in site.follow(site.post("/tidy", key=key, remedy=seal)).text


def test_a_new_journal_has_nothing_to_tidy(site):
    assert "Nothing needs a look" in site.get("/tidy").text


@pytest.fixture
def overdue_todo(site, alice):
    todo = alice.add("Renew the certificate", entry_type="todo", due="2020-01-01")
    key, [(_, seal), *_] = cards(site)["overdue"]
    return todo, key, seal


def test_an_overdue_finding_shows_the_due_date(site, overdue_todo):
    assert "It was due on 1 Jan 2020." in site.get("/tidy").text


def test_an_outdated_tidy_page_changes_nothing(site, alice, bob, overdue_todo):
    todo, key, seal = overdue_todo
    sync_all(alice, bob)
    bob.update(todo, tags=["urgent"])
    sync_all(bob, alice)
    assert site.post("/tidy", key=key, remedy=seal).status == 409
    assert alice.get(todo)["status"] == "open"


def test_a_dismissal_reaches_the_team(site, alice, bob, overdue_todo):
    todo, key, _ = overdue_todo
    sync_all(alice, bob)
    bob.update(todo, tags=["urgent"])
    sync_all(bob, alice)
    assert site.post("/tidy", key=key, dismiss="1").status == 303
    sync_all(alice, bob)
    assert bob.operate("team_tidy")["findings"] == []


def test_a_conflict_that_changed_meanwhile_is_not_settled(site, alice, contested):
    stale = site.get("/conflicts").field("digest")
    alice.update(contested, content="Retry 7 times.")
    refusal = site.post("/conflicts", entry=contested, digest=stale, text="Mine")
    assert (refusal.status, "has changed since" in refusal.text) == (409, True)
    site.post("/conflicts", entry=contested, digest=site.get("/conflicts").field("digest"), text="A\r\nB")
    assert alice.get(contested)["content"] == "A\nB"


def test_settling_what_is_shown_leaves_the_rest_in_view(site, alice, bob):
    first, second = alice.add("One"), alice.add("Two")
    sync_all(alice, bob)
    for developer in (alice, bob):
        for entry in (first, second):
            developer.update(entry, content=f"By {developer.name}")
    sync_all(alice, bob)
    page = site.get("/conflicts", conflicts_shown=1)
    assert "Show more (1 left)" in page.text
    form = {name: page.field(name) for name in ("back", "entry", "digest")}
    after = site.follow(site.post("/conflicts", choice=0, **form))
    assert {int(after.field("entry")), int(form["entry"])} == {first, second}
    assert "No conflicts" not in site.get("/conflicts", offset=5).text
    assert site.get("/conflicts", conflicts_shown="many").status == 400
