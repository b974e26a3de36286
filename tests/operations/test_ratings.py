"""Ratings on real clones: how they are stored, counted and shown, and what they stop."""

import pytest

from tests.harness import Developer, git, refused, sync_all

NOTE = "Use npm for the storefront."


def rate(developer, entry_id, rating, note=None):
    return developer.call("team_rate_entry", entry_id=entry_id, rating=rating, note=note)


def inbox(developer):
    return [
        (item["kind"], item["author"], item["content"]) for item in developer.call("team_get_inbox")["items"]
    ]


def rating_files(developer):
    return sorted(developer.path.glob("ratings/*/*.yaml"))


@pytest.fixture
def note(alice, bob):
    entry_id = alice.add(NOTE, when_running=["pnpm install"])
    sync_all(alice, bob)
    return entry_id


def test_a_rating_is_no_edit(alice, bob, note):
    before = alice.get(note)
    rate(bob, note, "helped")
    sync_all(bob, alice)
    assert "ratings" not in before
    assert alice.get(note) == {**before, "ratings": {"helped": 1}}
    assert len(alice.git("log", "--format=%h", "--", alice.file(note)).split()) == 1
    assert inbox(alice) == []


def test_only_a_persons_latest_rating_counts(bob, note):
    rate(bob, note, "helped")
    assert rate(bob, note, "wrong")["ratings"] == {"wrong": 1}
    assert "ratings" not in rate(bob, note, "none")


@pytest.mark.parametrize("ratings", [["none"], ["helped", "helped"], ["wrong", "none", "none"]])
def test_a_repeated_rating_makes_no_commit(bob, note, ratings):
    answers = [rate(bob, note, rating) for rating in ratings]
    assert (answers[-1]["changed"], len(rating_files(bob))) == (False, len(ratings) - 1)


def test_one_person_on_two_clones_merges_with_plain_git_and_counts_once(team, alice, bob, note):
    laptop = team.join("Laptop")
    laptop.git("config", "user.name", "Bob")
    rate(bob, note, "wrong")
    rate(laptop, note, "helped")
    rate(alice, note, "helped")
    for developer in (bob, laptop, alice):
        developer.git("pull", "--quiet", "--no-rebase", "--no-edit")
        developer.git("push", "--quiet")
    assert alice.get(note)["ratings"] == {"helped": 2}


@pytest.mark.parametrize(
    "files",
    [
        {".mailmap": "Bob <carol@example.com>\n"},
        {
            "gitjournal.yaml": "format: 1\nmembers:\n- {name: Alice, role: manager}\n- {name: Bob, aliases: [Carol]}\n"
        },
    ],
)
def test_two_names_of_one_person_count_once(team, alice, bob, note, files):
    carol = team.join("Carol")
    rate(bob, note, "helped"), rate(carol, note, "helped")
    sync_all(bob, carol, alice)
    assert alice.get(note)["ratings"] == {"helped": 2}
    alice.commit(files)
    assert alice.get(note)["ratings"] == {"helped": 1}


def test_a_rating_from_a_fast_clock_can_be_withdrawn(bob, note):
    rate(bob, note, "wrong")
    (file,) = rating_files(bob)
    bob.commit({file: file.read_text().replace("timestamp: 20", "timestamp: 29")})
    assert rate(bob, note, "none")["stopped"] is False


def test_search_and_recall_give_a_wrong_entry_with_the_objection(alice, bob, note):
    rate(bob, note, "wrong", "We moved.")
    sync_all(bob, alice)
    for command in (["search", "storefront"], ["why", "--about", "pnpm install"], ["show", note]):
        assert "rated wrong by Bob: We moved." in alice.run(*command).stdout


def test_the_author_is_told_of_a_teammates_objection_only(alice, bob, note):
    rate(alice, note, "wrong", "Mine.")
    assert inbox(alice) == []
    rate(bob, note, "wrong", "We moved.")
    sync_all(bob, alice)
    assert (inbox(alice), inbox(bob)) == ([("wrong", "Bob", "We moved.")], [])


@pytest.mark.parametrize(
    ("change", "is_lifted"),
    [({"content": "Use pnpm."}, True), ({"when_running": ["npm ci"]}, True), ({"tags": ["web"]}, False)],
)
def test_only_a_new_text_or_trigger_lifts_an_objection(alice, note, change, is_lifted):
    rate(alice, note, "wrong")
    alice.update(note, **change)
    assert ("objections" not in alice.get(note)) == is_lifted


def test_the_briefing_leaves_out_a_wrong_entry(bob, note):
    rate(bob, note, "wrong")
    assert NOTE not in str(bob.call("get_briefing"))


@pytest.mark.parametrize("words", [["red cedar oak", "tan maple elm", "sky birch fir"], ["red"] * 3])
def test_helped_breaks_ties(alice, words):
    ids = [alice.add(f"Restart the {word} invoice worker after a deploy.") for word in words]
    for entry_id in ids:
        rate(alice, entry_id, "helped")
        assert alice.found("invoice worker", limit=1) == [entry_id]
        results = alice.call("team_recall", query="restart invoice worker after deploy", limit=1)["results"]
        assert [result["id"] for result in results] == [entry_id]
        rate(alice, entry_id, "none")


def test_what_cannot_be_rated_is_refused(alice, note):
    with refused("RESOURCE_NOT_FOUND", "No entry"):
        rate(alice, 100000000000001, "helped")
    with refused("VALIDATION_ERROR", "open flag"):
        rate(alice, alice.flag("Down."), "wrong")
    with refused("VALIDATION_ERROR", "1,000"):
        rate(alice, note, "wrong", "x" * 1001)
    with refused("SECRET_DETECTED"):
        rate(alice, note, "wrong", "It is ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8")
    alice.delete(note)
    with refused("RESOURCE_NOT_FOUND", "deleted"):
        rate(alice, note, "helped")
    assert rating_files(alice) == []


@pytest.mark.parametrize(
    "text", [b"", b"\xff\0", b"- a\n", b"rating: [wrong\n", b"rating: wrong\n", b"note: {a: b}\n"]
)
def test_a_broken_rating_is_skipped(alice, bob, note, text):
    bob.commit({f"ratings/{note}/mine.yaml": text})
    sync_all(bob, alice)
    assert rate(alice, note, "helped")["ratings"] == {"helped": 1}


def test_a_rating_in_another_name_than_its_commit_is_skipped(bob, note):
    rate(bob, note, "wrong")
    bob.commit({}, "--amend", "--author=Alice <alice@example.com>")
    assert "ratings" not in bob.get(note)


def test_a_purge_removes_ratings_from_history_and_from_unpushed_work(team, alice, bob, note):
    other = alice.add("Keep this.")
    rate(alice, other, "helped"), rate(bob, note, "wrong", NOTE)
    sync_all(bob, alice)
    rate(bob, note, "wrong", f"Again: {NOTE}")
    alice.operate("purge", entry_id=note)
    sync_all(bob, alice)
    assert "storefront" not in git(team.remote, "log", "--all", "--patch")
    for folder in (alice.path, bob.path):
        assert "storefront" not in git(folder, "cat-file", "--batch-all-objects", "--batch")
    assert bob.get(other)["ratings"] == {"helped": 1}


def test_undoing_a_rating_lifts_it(bob, note):
    rate(bob, note, "wrong")
    bob.call("team_undo", commit=bob.git("rev-parse", "HEAD"))
    assert "ratings" not in bob.get(note)


def test_the_command_rates_a_private_note(alice):
    entry_id = alice.json("--personal", "add", "Mine.")["entry"]["id"]
    assert (
        alice.run("--personal", "rate", str(entry_id)[:8], "helped").stdout == f"Rated {entry_id}: helped.\n"
    )
    assert "helped 1" in alice.run("--personal", "show", entry_id).stdout
    assert rating_files(alice) == []


def test_check_names_a_broken_rating(bob, note):
    bob.commit({f"ratings/{note}/mine.yaml": "rating: wrong\n"})
    assert f"ratings/{note}/mine.yaml" in bob.run("check", status=1).stdout


def test_sync_commits_a_rating_that_was_edited_by_hand(alice, bob, note):
    rate(bob, note, "wrong", "Typo.")
    (file,) = rating_files(bob)
    bob.write(file, "\ufeff" + file.read_text().replace("Typo", "Fixed").replace("\n", "\r\n"))
    sync_all(bob, alice)
    assert inbox(alice) == [("wrong", "Bob", "Fixed.")]


def test_a_backup_keeps_ratings(team, bob, note):
    rate(bob, note, "helped")
    bob.run("backup")
    (bundle,) = bob.home.rglob("*.bundle")
    bob.run("restore", bundle, team.folder / "restored")
    assert Developer("Restored", team.folder).get(note)["ratings"] == {"helped": 1}


def test_repeating_a_rating_keeps_its_reason(bob, note):
    rate(bob, note, "wrong", "We use pnpm.")
    assert rate(bob, note, "wrong")["objections"][0]["note"] == "We use pnpm."


def test_an_objection_with_a_reason_comes_first(alice, bob, note):
    rate(bob, note, "wrong", "We use pnpm.")
    sync_all(bob, alice)
    assert [objection["author"] for objection in rate(alice, note, "wrong")["objections"]] == ["Bob", "Alice"]
