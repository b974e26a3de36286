"""An entry's page."""

import pytest

from tests.codebase.checkouts import Code
from tests.web.console import follow, rows, write


def test_an_entrys_page_truncates_nothing(site, alice):
    lines = [f"Line {n} of a long note, which goes on for a while." for n in range(200)]
    entry = alice.add("\n".join(lines))
    alice.update(
        entry, content="\n".join(line.replace("long", "short") for line in lines), entry_type="learning"
    )
    answer = f"links: [{{to: {entry}, type: response_to}}]\ncontent: {'word ' * 400}the end\n"
    replies = write(alice, [f"timestamp: 2024-01-01T00:00:{n:02}Z\n{answer}" for n in range(35)])
    page = site.get(f"/entries/{entry}")
    assert page.html.count("<mark>short</mark>") == 200
    assert ("<small>Type</small>" in page.html, page.text.count("the end")) == (True, 30)
    assert "Backlinks 35" in page.text
    assert follow(site, page, "backlinks_shown").html.count('class="linked"') == 35
    alice.delete(replies[0])
    assert follow(site, page, "replies_shown").html.count('class="card reply') == 34


def test_the_source_is_offered(site, alice):
    entry = alice.add("# Title\n\n**bold** <b>")
    page = follow(site, site.get(f"/entries/{entry}"), "Source")
    assert "\n# Title\n\n**bold** &lt;b&gt;</pre>" in page.html


@pytest.fixture
def superseded(alice, home):
    (home / "code" / "pay.py").write_text("charge(order)\n")
    cited = alice.operate(
        "team_create_entry", {"folder": home / "code"}, content="Retry 3 times.", cites=["pay.py"]
    )
    old, new = cited["entry"]["id"], alice.add("Never retry")
    alice.call("team_link_entries", from_entry_id=new, to_entry_id=old, relationship_type="supersedes")
    alice.update(old, content="Retry 5 times.")
    return old, new


def test_an_entry_shows_links_both_ways(site, superseded):
    old, new = superseded
    page = site.get(f"/entries/{str(old)[:9]}")
    assert "Superseded by Never retry" in page.text
    assert "Backlinks 1 Supersedes this Never retry" in page.text
    assert "Links 1 Supersedes Retry 5 times." in site.get(f"/entries/{new}").text


def test_an_entry_shows_what_changed(site, superseded):
    old, _ = superseded
    page = site.get(f"/entries/{str(old)[:9]}")
    assert '<div class="removed">Retry <mark>3</mark> times.</div>' in page.html
    assert '<div class="added">Retry <mark>5</mark> times.</div>' in page.html


def test_an_entry_shows_the_status_of_its_citations(site, home, superseded):
    old, _ = superseded
    page = site.get(f"/entries/{str(old)[:9]}")
    assert "pay.py Current" in page.text
    (home / "code" / "pay.py").write_text("refund(everything)\n")
    assert "pay.py Changed" in site.get(f"/entries/{old}").text


def test_a_changed_symbol_shows_its_diff_as_text(site, alice, home):
    code = Code(home / "code", None)
    code.git("init", "--quiet")
    code.commit({"pay.py": "LABEL = 'Pay'\n"})
    cited = alice.operate(
        "team_create_entry", {"folder": code.root}, content="Short.", cites=["pay.py#LABEL"]
    )
    code.write("pay.py", "LABEL = '<b>Pay</b>'\n")
    page = site.get(f"/entries/{cited['entry']['id']}")
    assert "pay.py#LABEL" in page.text
    assert '<div class="added">LABEL = &#39;&lt;b&gt;Pay&lt;/b&gt;&#39;</div>' in page.html


def test_review_state_is_shown_where_the_team_reviews(site, alice):
    seen = alice.add("Agreed")
    assert "eviewed" not in site.get(f"/entries/{seen}").text
    alice.commit({"gitjournal.yaml": "format: 1\nname: team\nreview:\n  branch: reviewed\n"})
    alice.git("push", "--quiet", "origin", "HEAD:refs/heads/reviewed")
    alice.sync()
    unseen = alice.add("Proposed")
    assert "Review Reviewed" in site.get(f"/entries/{seen}").text
    assert "Review Not reviewed" in site.get(f"/entries/{unseen}").text
    assert set(rows(site.get("/", reviewed="true"))) == {seen}


def test_replies_come_a_page_at_a_time(site, alice):
    entry = alice.add("Which queue?")
    reply = f"links: [{{to: {entry}, type: response_to}}]\ncontent: An answer\n"
    alice.commit({f"entries/r{number}.yaml": reply for number in range(35)})
    first = site.get(f"/entries/{entry}")
    assert "Replies 35" in first.text
    assert first.html.count('class="card reply') == 30
    assert follow(site, first, "replies_shown").html.count('class="card reply') == 35


def test_a_deleted_entrys_page_says_so_in_its_title(site, alice):
    entry = alice.add("Which queue?")
    alice.delete(entry)
    page = site.get(f"/entries/{entry}")
    assert "<title>Deleted entry · " in page.html
    assert "Not found" not in page.text


def test_history_shows_a_change_with_the_lines_around_it(site, alice):
    entry = alice.add("One\n2\n3\n4\n5\n6\n7\nEight")
    alice.update(entry, content="Won\n2\n3\n4\n5\n6\n7\nAte")
    assert "Text One Won 2 3 6 7 Eight Ate" in site.get(f"/entries/{entry}").text
