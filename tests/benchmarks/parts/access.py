"""What the pre-receive hook adds to a push of 100 entries, and how long a purge takes."""

import os
import subprocess
from dataclasses import replace

from gitjournal.records.paths import derived_id
from tests.benchmarks import journals
from tests.benchmarks.bench import Member
from tests.benchmarks.figures import Figure, elapsed_ms, median_ms, medians_ms
from tests.harness import git, run

_PUSHED = 100
_ROUNDS = 5
_PURGE_TIMES_THE_LOG = 60


def measure(bench):
    records = journals.team_records(bench.notes)
    hooked, manager = bench.remote_of(records, "hooked"), Member(bench.folder / "manager")
    key = bench.folder / "signing-key"
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key], check=True)
    manager.run("join", hooked, manager.path)
    manager.run("member", "add", "Alice", "--role=manager", "--login=alice", f"--key=laptop={key}.pub")
    manager.run("sync")
    plain = bench.folder / "unhooked.git"
    git(bench.folder, "clone", "--quiet", "--bare", hooked, plain)
    run("hook", "install", hooked)

    start = git(manager.path, "rev-parse", "HEAD")
    signing = ("-c", "gpg.format=ssh", "-c", f"user.signingKey={key}", "-c", "commit.gpgSign=true")
    for kind, options, login in (("unsigned", (), "alice"), ("signed", signing, "")):
        _commit_entries(bench, manager.path, options)
        # Or the hook might be quick because it judges nothing.
        assert kind == "signed" or _push(manager.path, hooked, "stranger").returncode

        def push_and_rewind(remote, login=login):
            pushed = _push(manager.path, remote, login)
            assert pushed.returncode == 0, pushed.stderr
            git(remote, "update-ref", "refs/heads/main", start)

        with_hook, without = medians_ms(
            lambda: push_and_rewind(hooked), lambda: push_and_rewind(plain), rounds=_ROUNDS
        )
        added, baseline = (with_hook - without) / 1000, ("the push with no hook", without / 1000)
        yield Figure(f"the hook adds to {_PUSHED} {kind} commits", added, "s", baseline, bench.target(1))
        git(manager.path, "reset", "--quiet", "--hard", start)

    for setting in signing[1::2]:
        git(manager.path, "config", *setting.split("=", 1))
    oldest = records[0]
    log = median_ms(git, manager.path, "log", "--name-status", "--no-renames", rounds=3) / 1000
    baseline, at_most = ("`git log --name-status`", log), bench.target(_PURGE_TIMES_THE_LOG * log)
    seconds = elapsed_ms(manager.run, "purge", oldest.id, "--yes", sync="auto") / 1000
    # Only the last commit, which leaves the tombstone, may touch its file.
    assert git(hooked, "rev-list", "main", "--", journals.path_of(oldest)) == git(hooked, "rev-parse", "main")
    yield Figure("purge the oldest entry, through the hook", seconds, "s", baseline, at_most)


def _commit_entries(bench, clone, options):
    for number in range(_PUSHED):
        note = bench.next_note()
        record = replace(journals.plain_records([note])[0], id=derived_id(f"pushed {number} {note.id}"))
        path = clone / journals.path_of(record)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(record.to_yaml())
        git(clone, "add", path)
        git(clone, *options, "-c", f"core.hooksPath={os.devnull}", "commit", "-qm", f"Add {record.id}")


def _push(clone, remote, login):
    command = ["git", "-C", clone, "push", "--quiet", remote, "HEAD:main"]
    return subprocess.run(command, env=os.environ | {"REMOTE_USER": login}, capture_output=True, text=True)
