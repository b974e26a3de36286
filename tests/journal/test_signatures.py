"""Signature checks on a host that runs no hook."""

import pytest

from tests.harness import refused, sync_all

AGENT = {"for_agent": True}


@pytest.fixture(autouse=True)
def signatures_required(alice, bob):
    for developer in (alice, bob):
        alice.operate("add_member", name=developer.name, keys=[f"laptop={developer.sign_with('laptop')}"])
    alice.write(
        "gitjournal.yaml", (alice.path / "gitjournal.yaml").read_text() + "require_signatures: true\n"
    )
    sync_all(alice, bob)


def for_agents(developer):
    return sorted(entry["content"] for entry in developer.operate("team_get_recent", AGENT)["entries"])


@pytest.fixture
def signed_beside_forged(alice, bob):
    signed = bob.journal.add("Signed")["entry"]
    bob.commit(
        {"flags/100000000000001.yaml": "flag_type: fyi\ntarget_user: alice\ncontent: FORGED\n"},
        "--no-gpg-sign",
    )
    sync_all(bob, alice)
    return signed


def test_unsigned_records_are_marked_for_people(alice, signed_beside_forged):
    signed = signed_beside_forged
    assert (signed["verified"], alice.get(100000000000001)["verified"]) == (True, False)


def test_unsigned_records_are_kept_from_agents(alice, signed_beside_forged):
    for tool in ("get_briefing", "team_search", "team_list_flags", "team_get_history", "flag_dashboard"):
        assert "FORGED" not in str(
            alice.operate(tool, AGENT, **{"query": "forged"} if tool == "team_search" else {})
        )
    assert alice.operate("team_search", query="forgde")["corrected"] == "forged"
    assert "corrected" not in alice.operate("team_search", AGENT, query="forgde")
    with refused("PERMISSION_DENIED", "kept from agents"):
        alice.operate("team_get_entry_by_id", AGENT, entry_id=100000000000001)


def test_only_a_manager_can_vouch_for_unsigned_records(alice, bob, signed_beside_forged):
    with refused("PERMISSION_DENIED", "Only managers"):
        bob.operate("vouch")
    assert alice.operate("vouch")["vouched"] == 1
    assert for_agents(alice) == ["Signed", "⚠️ [FYI] FORGED"]


def test_a_merge_is_verified_only_if_both_edits_are_signed(alice, bob):
    honest, tampered = alice.add("one\ntwo"), alice.add("three")
    sync_all(alice, bob)
    bob.update(honest, content="one\n2")
    bob.commit(
        {bob.file(tampered): bob.file(tampered).read_text().replace("three", "FORGED")}, "--no-gpg-sign"
    )
    for entry in (honest, tampered):
        alice.update(entry, tags=["hers"])
    sync_all(bob, alice)
    assert for_agents(alice) == for_agents(bob) == ["one\n2"]


def test_a_policy_change_that_no_manager_signed_grants_nothing(team, alice, bob):
    manifest = (bob.path / "gitjournal.yaml").read_text()
    bob.commit({"gitjournal.yaml": manifest.replace("require_signatures: true\n", "")})
    bob.commit({"entries/a.yaml": "content: FORGED\n"}, "--no-gpg-sign")
    sync_all(bob, alice)
    assert "no manager signed" in alice.sync()["notices"][0]
    assert alice.operate("list_members")["require_signatures"]
    assert for_agents(team.join("Dave")) == []
    alice.operate("add_member", name="Carol")
    assert "notices" not in alice.sync()
    assert for_agents(alice) == for_agents(team.join("Carol")) == []


def test_records_signed_before_a_revocation_stay_verified_across_a_purge(team, alice, bob):
    leak = bob.add("LEAKED")
    bob.add("Before")
    sync_all(bob, alice)
    alice.operate("remove_member", name="Bob")
    alice.sync()
    bob.add("After")
    sync_all(bob, alice)
    assert for_agents(alice) == for_agents(team.join("Carol")) == ["Before", "LEAKED"]
    alice.operate("purge", entry_id=leak)
    assert for_agents(alice) == for_agents(team.join("Dave")) == ["Before"]


def test_an_unsigned_record_neither_shows_agents_its_conflict_nor_supersedes_a_signed_one(alice, bob):
    signed = alice.add("Signed")
    forged = f"content: FORGED\nlinks: [{{to: {signed}, type: supersedes}}]\nconflicts: {{content: [a, b]}}\n"
    bob.commit({"entries/100000000000001.yaml": forged}, "--no-gpg-sign")
    sync_all(bob, alice)
    assert alice.call("get_briefing")["conflicts"]["entry_ids"] == alice.get(signed)["superseded_by"]
    for tool in ("get_briefing", "team_list_conflicts", "team_get_recent"):
        assert "100000000000001" not in str(alice.operate(tool, AGENT))
    assert alice.operate("status", AGENT)["teamDatabase"]["conflicts"] == 0


def test_an_unsigned_rating_does_not_count(alice, bob):
    entry_id = bob.add("Signed")
    assert bob.call("team_rate_entry", entry_id=entry_id, rating="wrong")["stopped"]
    bob.commit({}, "--amend", "--no-gpg-sign")
    sync_all(bob, alice)
    assert "objections" not in alice.get(entry_id)


def test_a_signed_rating_outlives_the_purge_of_another_entry(alice, bob):
    purged, entry_id = bob.add("To purge"), bob.add("Signed")
    bob.call("team_rate_entry", entry_id=entry_id, rating="wrong")
    sync_all(bob, alice)
    alice.operate("purge", entry_id=purged)
    assert alice.get(entry_id)["ratings"] == {"wrong": 1}
