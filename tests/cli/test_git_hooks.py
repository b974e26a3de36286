from tests.harness import sync_all


def test_purged_history_cannot_be_pushed_to_a_branch_with_a_unicode_space(alice, bob):
    leak = alice.add("The password is xylophone")
    sync_all(alice, bob)
    alice.operate("purge", entry_id=leak)
    bob.git("fetch")
    pushed = bob.git("push", "origin", "HEAD:refs/heads/old\u00a0notes", check=False)
    assert "from before a purge" in pushed.stderr
