"""The GitHub Action once installed, as a whole process, with git and the API over loopback HTTP."""

from itertools import count
from statistics import median

from tests.benchmarks.figures import Figure, elapsed_ms
from tests.github.runner import REPOSITORY, Runner, pull_request_event, push_event
from tests.github.stand_in import job, stand_in
from tests.harness import git, run

_ROUNDS = 3
_CHECK_TIMES_BY_HAND = 2.5


def measure(bench):
    root = bench.folder / "github"
    remote, work = root / f"{REPOSITORY}.git", bench.folder / "action-by-hand"
    git(bench.folder, "clone", "--quiet", "--bare", bench.remote, remote)
    with stand_in(root) as server:
        server.jobs, runner, runs = [job("test", "failure", "pytest")], Runner(server, root), count(1)

        def seconds(event, result, **inputs):
            def work():
                variables = runner.variables(event, run=next(runs), **inputs)
                assert f"result={result}\n" in run("action", env=variables).stdout

            return elapsed_ms(work) / 1000

        def by_hand(folder):
            git(root, "clone", "--quiet", "--depth=1", remote.as_uri(), folder)
            (folder / f"{folder.name}.txt").write_text("CI failed.")
            git(folder, "add", "--all")
            git(folder, "commit", "--quiet", "--message=CI failed")
            git(folder, "push", "--quiet")

        rounds = [
            (
                seconds(push_event(), "flagged", status="failure"),
                seconds(push_event(), "resolved", status="success"),
                elapsed_ms(by_hand, work / str(number)) / 1000,
            )
            for number in range(_ROUNDS)
        ]
        failure, success, plain = map(median, zip(*rounds, strict=True))
        baseline = ("shallow `git clone`, commit and push", plain)
        yield Figure("Action: pass a flag", failure, "s", baseline, bench.target(10))
        yield Figure("Action: resolve it", success, "s", baseline, bench.target(10))

        last = work / str(_ROUNDS - 1)
        base = git(last, "rev-parse", "HEAD")
        (last / "entries" / "new.yaml").write_text("content: Orders move to an event queue.\n")
        git(last, "add", "--all")
        git(last, "commit", "--quiet", "--message=Add an entry")
        git(last, "push", "--quiet", "origin", "HEAD:topic")
        event = pull_request_event(base, git(last, "rev-parse", "HEAD"))
        check = seconds(event, "passed", mode="check")
        at_most = bench.target(_CHECK_TIMES_BY_HAND * plain)
        yield Figure("Action: check a new entry, with duplicates", check, "s", baseline, at_most)
